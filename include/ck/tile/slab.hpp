// Rows of sums in LDS, on their way from accumulators to the output.
#pragma once

#include "ck/arch/arch.hpp"
#include "ck/tile/lds_tile.hpp"

namespace ck::inline v1::detail {

// Row-major, but each row's chunks trade places so that a column falls in different banks.
template <Slab S>
CK_DEVICE int slab_offset(int layer, int row, int col) {
  constexpr unsigned row_bytes = S.cols * S.element_bytes;
  constexpr unsigned line_bytes = min_of(power_of_two_in(row_bytes), 128);
  const unsigned within = static_cast<unsigned>(col) * S.element_bytes;
  return static_cast<int>((layer * S.rows + row) * row_bytes +
                          (within ^ static_cast<unsigned>(row) * chunk_bytes % line_bytes));
}

// N consecutive sums of a row, in whole chunks, with the layers added in order.
template <Slab S, class T, int N>
CK_DEVICE Vec<T, N> read_slab(const std::byte* slab, int row, int col) {
  constexpr int per_chunk = chunk_bytes / int{sizeof(T)};
  Vec<T, N> sums{};
  CK_UNROLL
  for (int layer = 0; layer < S.layers; ++layer) {
    CK_UNROLL
    for (int first = 0; first < N; first += per_chunk) {
      const auto part =
          arch::lds_load<Vec<T, per_chunk>>(slab + slab_offset<S>(layer, row, col + first));
      CK_UNROLL
      for (int i = 0; i < per_chunk; ++i) {
        sums[first + i] = layer == 0 ? part[i] : add(sums[first + i], part[i]);
      }
    }
  }
  return sums;
}

}  // namespace ck::inline v1::detail
