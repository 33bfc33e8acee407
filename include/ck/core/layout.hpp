// Compile-time maps from an index to an offset.
#pragma once

#include "ck/core/math.hpp"

namespace ck::inline v1::detail {

// A flat CuTe layout, shape:stride, of up to three modes. It writes an index in mixed radix,
// fastest digit first, and weighs each digit by a stride. A stride of 0 broadcasts. For example,
// Layout{{{4, 1}, {2, 8}}} sends 0..7 to 0 1 2 3 8 9 10 11.
struct Layout {
  struct Mode {
    int extent = 1;
    int stride = 0;
  };
  static constexpr int max_rank = 3;
  Mode modes[max_rank];

  [[nodiscard]] constexpr int size() const {
    int size = 1;
    for (const Mode& mode : modes) size *= mode.extent;
    return size;
  }

  constexpr int operator()(int index) const {
    int offset = 0;
    for (const Mode& mode : modes) {
      offset += index % mode.extent * mode.stride;
      index /= mode.extent;
    }
    return offset;
  }

  // If this layout maps an index to row * width + col, these two return the layouts that map it to
  // just the row and just the column. No mode may carry from the column into the row.
  [[nodiscard]] constexpr Layout row(int width) const {
    Layout result = *this;
    for (Mode& mode : result.modes) mode.stride /= width;
    return result;
  }
  [[nodiscard]] constexpr Layout col(int width) const {
    Layout result = *this;
    for (Mode& mode : result.modes) mode.stride %= width;
    return result;
  }

  // Numbers the distinct offsets 0, 1, 2 ... in the order that they first appear.
  [[nodiscard]] constexpr Layout compact() const {
    Layout result = *this;
    int next = 1;
    for (Mode& mode : result.modes) {
      if (mode.stride == 0) continue;
      mode.stride = next;
      next *= mode.extent;
    }
    return result;
  }

  // The reverse: from such a number to its offset.
  [[nodiscard]] constexpr Layout distinct() const {
    Layout result{};
    int rank = 0;
    for (const Mode& mode : modes) {
      if (mode.stride != 0 && mode.extent != 1) result.modes[rank++] = mode;
    }
    return result;
  }

  [[nodiscard]] constexpr int distinct_offsets() const { return compact()(size() - 1) + 1; }
};

// L(index) for an index known only at run time, as plain arithmetic on constants.
template <Layout L>
CK_HOST_DEVICE constexpr int apply(int index) {
  static_assert(Layout::max_rank == 3);
  constexpr unsigned e0 = L.modes[0].extent, e1 = L.modes[1].extent, e2 = L.modes[2].extent;
  constexpr unsigned s0 = L.modes[0].stride, s1 = L.modes[1].stride, s2 = L.modes[2].stride;
  const auto i = static_cast<unsigned>(index);
  return static_cast<int>(i % e0 * s0 + i / e0 % e1 * s1 + i / (e0 * e1) % e2 * s2);
}

// The same, but the slowest digit does not wrap around. That saves a modulo in each LDS address.
template <Layout L>
CK_HOST_DEVICE constexpr int apply_unbounded(int index) {
  constexpr unsigned e0 = L.modes[0].extent, e1 = L.modes[1].extent;
  constexpr int s0 = L.modes[0].stride, s1 = L.modes[1].stride, s2 = L.modes[2].stride;
  const auto i = static_cast<unsigned>(index);
  if constexpr (s2 != 0) {
    return static_cast<int>(i % e0 * s0 + i / e0 % e1 * s1 + i / (e0 * e1) * s2);
  } else if constexpr (s1 != 0) {
    return static_cast<int>(i % e0 * s0 + i / e0 * s1);
  } else {
    return index * s0;
  }
}

// The layout that puts `extent` indices `stride` apart.
constexpr Layout strided(int extent, int stride) { return {{{extent, stride}}}; }

}  // namespace ck::inline v1::detail
