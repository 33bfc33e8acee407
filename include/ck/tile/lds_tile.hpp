// An operand's tile in LDS.
#pragma once

#include "ck/core/math.hpp"

namespace ck::inline v1::detail {

// Rows x Depth elements with K contiguous, whatever the order in global memory. Chunks trade places
// within each line of banks, by an XOR with higher address bits, so that lanes that access
// neighbouring rows at once reach different banks. Transposed writes touch rows a whole chunk of
// elements apart, and so mix in a second group of bits.
template <class T, int Rows, int Depth, int Banks, bool Transposed>
struct LdsTile {
  using Element = T;
  static constexpr int rows = Rows;
  static constexpr int depth = Depth;
  static constexpr bool transposed = Transposed;
  static constexpr int per_chunk = chunk_bytes / int{sizeof(T)};
  static constexpr int row_bytes = Depth * int{sizeof(T)};
  static constexpr int line_bytes = 4 * Banks;
  static constexpr int bytes = Rows * row_bytes;

  CK_HOST_DEVICE static constexpr unsigned swizzle(unsigned plain) {
    unsigned mix = plain / span;
    if (Transposed && per_chunk * row_bytes > span) mix ^= plain / far_span * spread;
    return plain ^ mix * chunk_bytes % line_bytes;
  }

  CK_HOST_DEVICE static constexpr int offset(int row, int k) {
    return static_cast<int>(swizzle(row * row_bytes + k * int{sizeof(T)}));
  }

  // offset(r + row, c + k), given offset(r, c), where neither sum carries. With constant row and k
  // this costs few registers: most of the step goes into the instruction's immediate offset.
  CK_HOST_DEVICE static constexpr int advance(int from, int row, int k) {
    const int step = offset(row, k);
    return (from ^ step % line_bytes) + step / line_bytes * line_bytes;
  }

 private:
  // With fewer than 8 chunks of rows, each such write covers several chunks along K.
  static constexpr int spread = 8 / min_of(power_of_two_in(max_of(Rows / per_chunk, 1)), 8);
  static constexpr int span = max_of(row_bytes, line_bytes);
  // The second group starts above the three bits of the first that reads depend on.
  static constexpr int far_span = max_of(per_chunk * row_bytes, 8 * span);
};

}  // namespace ck::inline v1::detail
