// The memory that a strided tensor takes, and whether two elements share any of it.
#pragma once

#include <cstdint>
#include <numeric>
#include <utility>

#include "ck/core/math.hpp"

namespace ck::inline v1::detail {

inline constexpr int max_rank = 8;

// Only shared bytes count as an overlap, so a matrix's blocks or attention's heads may interleave.
class Footprint {
 public:
  Footprint() = default;  // Of nothing.

  // Of a tensor that has elements, and valid strides. Those count elements.
  Footprint(const void* data, std::int64_t element_bytes, int rank = 0,
            const std::int64_t* lengths = nullptr, const std::int64_t* strides = nullptr)
      : start_(reinterpret_cast<std::uintptr_t>(data)),
        element_(element_bytes),
        span_(element_bytes) {
    for (int i = 0; i < rank; ++i) {
      if (lengths[i] == 1) continue;
      axes_[i] = {lengths[i] - 1, strides[i] * element_};
      span_ += axes_[i].reach();
    }
  }

  [[nodiscard]] std::uintptr_t start() const { return start_; }
  [[nodiscard]] std::uintptr_t end() const { return start_ + span_; }

  [[nodiscard]] bool overlaps(const Footprint& other) const {
    return max_of(start_, other.start_) < min_of(end(), other.end()) && shares_a_byte_with(other);
  }

  // Two elements differ first along some axis: so try each axis's first slice against its others.
  [[nodiscard]] bool overlaps_itself() const {
    Footprint first = *this;
    for (int i = 0; i < max_rank; ++i) {
      const Axis axis = axes_[i];
      if (axis.last == 0) continue;
      Footprint others = first;
      others.start_ += axis.step;
      others.span_ -= axis.step;
      --others.axes_[i].last;
      first.span_ -= axis.reach();
      first.axes_[i] = {};
      if (first.overlaps(others)) return true;
    }
    return false;
  }

  // The greatest common divisor of the steps between its lines, in bytes; 0 if it is one line.
  [[nodiscard]] std::int64_t pitch() const {
    std::int64_t divisor = 0;
    for (const Axis& axis : axes_)
      divisor = std::gcd(divisor, axis.step == element_ ? 0 : axis.step);
    return divisor;
  }

  // With all memory seen as rows of `pitch` bytes, a range of columns that holds a whole tensor.
  // The range may wrap around from the last column to the first.
  struct Columns {
    std::int64_t first, count;

    [[nodiscard]] bool meet(Columns other, std::int64_t pitch) const {
      const std::int64_t ahead = other.first - first + (other.first < first ? pitch : 0);
      return ahead < count || pitch - ahead < other.count;
    }
  };

  [[nodiscard]] Columns columns(std::int64_t pitch) const {
    Columns all{static_cast<std::int64_t>(start_ % pitch), element_};
    for (const Axis& axis : axes_)
      all.count += axis.last == 0 ? 0 : axis.last * (axis.step % pitch);
    return all;
  }

  // Whether each index has the same address in both, so that one may replace the other in place.
  friend bool operator==(const Footprint&, const Footprint&) = default;

 private:
  struct Axis {
    std::int64_t last = 0;  // Its highest index.
    std::int64_t step = 0;

    [[nodiscard]] std::int64_t reach() const { return last * step; }
    friend bool operator==(const Axis&, const Axis&) = default;
  };

  // Steps up from this tensor's first byte and down from the other's last must meet, to within the
  // two elements' sizes. So both tensors' axes add up to one sum, which has to hit a small range.
  [[nodiscard, gnu::noinline]] bool shares_a_byte_with(const Footprint& other) const {
    Axis sorted[2 * max_rank];  // By falling step, and with equal steps merged.
    int count = 0;
    for (int i = 0; i < 2 * max_rank; ++i) {
      Axis axis = i < max_rank ? axes_[i] : other.axes_[i - max_rank];
      for (int j = 0; j < count; ++j) {
        if (sorted[j].step == axis.step) sorted[j].last += std::exchange(axis, {}).last;
        if (sorted[j].step < axis.step) std::swap(sorted[j], axis);
      }
      if (axis.reach() != 0) sorted[count++] = axis;
    }
    const auto high = static_cast<std::int64_t>(other.end() - 1 - start_);
    std::int64_t low = high - (element_ - 1) - (other.element_ - 1);
    // A step that cannot jump over the range only widens it.
    while (count > 0 && sorted[count - 1].step <= high - low + 1) low -= sorted[--count].reach();
    return can_reach(sorted, count, low, high);
  }

  // Whether some index along each axis gives an offset from `low` to `high`.
  static bool can_reach(const Axis* axes, int count, std::int64_t low, std::int64_t high) {
    if (count == 0) return low <= 0;
    const auto [last, step] = axes[0];
    std::int64_t rest = 0, divisor = step;
    for (int i = 1; i < count; ++i) {
      rest += axes[i].reach();
      divisor = std::gcd(divisor, axes[i].step);
    }
    if (high / divisor * divisor < low) return false;
    for (std::int64_t i = min_of(high / step, last); i >= 0 && i * step + rest >= low; --i) {
      if (can_reach(axes + 1, count - 1, low - i * step, high - i * step)) return true;
    }
    return false;
  }

  std::uintptr_t start_ = 0;
  std::int64_t element_ = 0, span_ = 0;  // In bytes, like the steps.
  Axis axes_[max_rank];
};

}  // namespace ck::inline v1::detail
