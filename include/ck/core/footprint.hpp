// The memory that a tensor takes.
#pragma once

#include <cstdint>

#include "ck/core/math.hpp"

namespace ck::inline v1::detail {

template <int Rank>
class Footprint {
 public:
  // Of a tensor that has elements, and valid strides. Those count elements.
  Footprint(const void* data, int element_bytes, const std::int64_t* lengths,
            const std::int64_t* strides, int rank = Rank)
      : start_(reinterpret_cast<std::uintptr_t>(data)),
        element_(element_bytes),
        line_(element_),
        span_(element_) {
    for (int i = 0; i < rank; ++i) {
      if (lengths[i] == 1 || strides[i] == 0) continue;
      axes_[i] = {static_cast<std::uint64_t>(lengths[i] - 1), strides[i] * element_};
      span_ += axes_[i].last * axes_[i].step;
      if (strides[i] == 1) line_ = lengths[i] * element_;
    }
  }

  // Never true of tensors that only interleave, as blocks of one matrix do. Just the first line of
  // the later one is tried, which misses nothing between two such blocks.
  [[nodiscard]] bool overlaps(const Footprint& other) const {
    return start_ <= other.start_ ? meets(other.start_ - start_, other.line_)
                                  : other.meets(start_ - other.start_, line_);
  }

  // Whether each index has the same address in both, so that one may replace the other in place.
  friend bool operator==(const Footprint&, const Footprint&) = default;

 private:
  struct Axis {
    std::uint64_t last = 0, step = 0;
    friend bool operator==(const Axis&, const Axis&) = default;
  };

  // Steps towards the end of those bytes, with the longest steps first.
  [[nodiscard]] bool meets(std::uint64_t offset, std::uint64_t bytes) const {
    if (offset >= span_) return false;
    Footprint rest = *this;
    std::uint64_t at = 0;
    while (true) {
      Axis* longest = rest.axes_;
      for (Axis& axis : rest.axes_) longest = axis.step > longest->step ? &axis : longest;
      if (longest->step == 0) return at + element_ > offset;
      at += min_of((offset + bytes - 1 - at) / longest->step, longest->last) * longest->step;
      *longest = {};
    }
  }

  std::uintptr_t start_;
  std::uint64_t element_, line_, span_;  // In bytes, like the steps.
  Axis axes_[Rank];
};

}  // namespace ck::inline v1::detail
