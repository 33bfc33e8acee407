// An operand's tile in LDS.
#pragma once

#include "ck/core/math.hpp"

namespace ck::inline v1::detail {

// Split precision: a float is exactly the sum of three bf16 numbers, each in a plane of its own.
inline constexpr int split_planes = 3;
inline constexpr int split_products = 6;

// A swizzled tile's advance(from, row, k) is offset(r + row, c + k), given offset(r, c), where
// neither sum carries. With constant row and k this costs few registers: most of the step goes into
// the instruction's immediate offset.
CK_HOST_DEVICE constexpr int add_swizzled(int from, int step, int line_bytes = 128) {
  return (from ^ step % line_bytes) + step / line_bytes * line_bytes;
}

// Rows x Depth elements with K contiguous, whatever the order in global memory. Chunks trade places
// within each line of banks, by an XOR with higher address bits, so that lanes that access
// neighbouring rows at once reach different banks. Transposed writes touch rows a whole chunk of
// elements apart, and so mix in a second group of bits.
template <class T, int Rows, int Depth, int Banks, bool Transposed, int Planes = 1>
struct LdsTile {
  using Element = T;
  static constexpr int rows = Rows, depth = Depth, planes = Planes;
  static constexpr bool along_k = true;
  static constexpr int cell_depth = 1;
  static constexpr int per_chunk = chunk_bytes / int{sizeof(T)};
  static constexpr int row_bytes = Depth * int{sizeof(T)};
  static constexpr int line_bytes = 4 * Banks;
  static constexpr int bytes = Planes * Rows * row_bytes;

  CK_HOST_DEVICE static constexpr unsigned swizzle(unsigned plain) {
    unsigned mix = plain / span;
    if (Transposed && per_chunk * row_bytes > span) mix ^= plain / far_span * spread;
    return plain ^ mix * chunk_bytes % line_bytes;
  }

  CK_HOST_DEVICE static constexpr int offset(int row, int k) {
    return static_cast<int>(swizzle(row * row_bytes + k * int{sizeof(T)}));
  }

  CK_HOST_DEVICE static constexpr int advance(int from, int row, int k) {
    return add_swizzled(from, offset(row, k), line_bytes);
  }

 private:
  // With fewer than 8 chunks of rows, each such write covers several chunks along K.
  static constexpr int spread = 8 / min_of(power_of_two_in(max_of(Rows / per_chunk, 1)), 8);
  static constexpr int span = max_of(row_bytes, line_bytes);
  // The second group starts above the three bits of the first that reads depend on.
  static constexpr int far_span = max_of(per_chunk * row_bytes, 8 * span);
};

// For mma.sync's doubles: the tile as it lies in global memory, so that a direct copy serves every
// layout. A line is a row if K is contiguous, and else one k. The swizzle spreads the 4 x 4 doubles
// or 2 x 4 complex ones that LDS serves at once over all banks.
template <class T, int Rows, int Depth, bool AlongK>
struct OrderedTile {
  using Element = T;
  static constexpr int rows = Rows, depth = Depth, planes = 1;
  static constexpr bool along_k = AlongK;
  static constexpr int cell_depth = 1;
  static constexpr int bytes = Rows * Depth * int{sizeof(T)};

  CK_HOST_DEVICE static constexpr unsigned swizzle(unsigned plain) {
    constexpr unsigned span = max_of((AlongK ? Depth : Rows) * int{sizeof(T)}, 128);
    return plain ^ plain / span * (AlongK ? 4 * int{sizeof(T)} : 32) % 128;
  }

  CK_HOST_DEVICE static constexpr int offset(int row, int k) {
    return static_cast<int>(swizzle((AlongK ? row * Depth + k : k * Rows + row) * int{sizeof(T)}));
  }

  CK_HOST_DEVICE static constexpr int advance(int from, int row, int k) {
    return add_swizzled(from, offset(row, k));
  }
};

// In a DotTile, each chunk's worth of K is followed by a gap, so that lanes that write the chunks
// of one row reach different banks.
constexpr int dot_tile_gap(int chunks_per_row) { return max_of(128 / chunks_per_row, chunk_bytes); }

// DL's tile. A cell is what one instruction takes of one row, and the cells of consecutive rows are
// contiguous. A lane so needs few registers for many rows, and each row stays in one register bank
// from step to step, which FMAs need to issue at their full rate. A direct copy leaves no Gaps.
template <class T, int Rows, int Depth, bool Gaps = true>
struct DotTile {
  using Element = T;
  static constexpr int rows = Rows, depth = Depth, planes = 1;
  static constexpr bool along_k = false;
  static constexpr int cell_depth = max_of(4 / int{sizeof(T)}, 1);
  static constexpr int cell_bytes = cell_depth * int{sizeof(T)};
  static constexpr int per_chunk = chunk_bytes / int{sizeof(T)};
  static constexpr int gap = Gaps ? dot_tile_gap(Depth / per_chunk) : 0;
  static constexpr int bytes = Depth / per_chunk * (Rows * chunk_bytes + gap);

  CK_HOST_DEVICE static constexpr unsigned swizzle(unsigned plain) { return plain; }

  // `k` starts a cell.
  CK_HOST_DEVICE static constexpr int offset(int row, int k) {
    const auto along = static_cast<unsigned>(k);
    return static_cast<int>((along / cell_depth * Rows + row) * cell_bytes +
                            along / per_chunk * gap);
  }

  CK_HOST_DEVICE static constexpr int advance(int from, int row, int k) {
    return from + offset(row, k);
  }
};

struct Slab {
  int rows;
  int cols;
  int element_bytes;
  int layers = 1;  // Waves that share K out leave a layer each.

  [[nodiscard]] constexpr int bytes() const { return layers * rows * cols * element_bytes; }
};

}  // namespace ck::inline v1::detail
