// An operand in global memory, as a copy sees it.
//
// A copy moves a panel's K tiles into an LdsTile. It has a type Staged, for a tile in registers,
// and
//
//   load_last(staged, first_k, depth)   the last tile, which may be ragged and end where memory
//   does store_last(staged, depth, tile)     writes it, with zeros past the end of K
//   load_next(staged, exists)           the next whole tile, from the first on, or else zeros
//   store(staged, tile)
//
// Rows past the matrix's edge arrive as zeros or as junk, and only reach outputs that are dropped.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"

namespace ck::inline v1::detail {

// The part of A, or of B's transpose, that one workgroup multiplies.
template <class T>
struct Panel {
  const T* origin;
  std::int64_t ld;
  int rows;  // From the origin to the matrix's edge: may be more or fewer than a tile's.
  bool conjugate;

  [[nodiscard]] CK_DEVICE Chunk conjugated_if_asked(Chunk chunk) const {
    if constexpr (is_complex_v<T>) {
      constexpr int words = sizeof(T) / 4;  // The last of which holds the imaginary sign.
      CK_UNROLL
      for (int word = words - 1; word < 4; word += words) chunk[word] ^= conjugate ? 1U << 31 : 0;
    }
    return chunk;
  }
};

// Zeros all but the first `bytes` of a chunk.
CK_DEVICE Chunk keep_first(Chunk chunk, int bytes) {
  CK_UNROLL
  for (int word = 0; word < 4; ++word) {
    const int kept = max_of(bytes - 4 * word, 0);
    if (kept < 4) chunk[word] &= (1U << 8 * kept) - 1;
  }
  return chunk;
}

struct Place {
  int row, k;
};

// Writes a run of T along K, `step` on from the tile's offset `from`, in the tile's element type.
template <class Tile, class T, int Words>
CK_DEVICE void store_run(std::byte* tile, int from, Place step,
                         const Vec<std::uint32_t, Words>& run) {
  using Element = typename Tile::Element;
  if constexpr (std::is_same_v<Element, T>) {
    arch::lds_store(tile + Tile::advance(from, step.row, step.k), run);
  } else {
    constexpr int count = 4 * Words / int{sizeof(T)}, width = min_of(count, Tile::per_chunk);
    const auto values = bit_cast<Vec<T, count>>(run);
    CK_UNROLL
    for (int first = 0; first < count; first += width) {
      Vec<Element, width> wide;
      CK_UNROLL
      for (int i = 0; i < width; ++i) wide[i] = static_cast<Element>(values[first + i]);
      arch::lds_store(tile + Tile::advance(from, step.row, step.k + first), wide);
    }
  }
}

// Whether a thread has an item in a round, when Threads threads take Items items in turn.
template <int Items, int Threads>
CK_DEVICE constexpr bool has_item(int thread, int round) {
  return (round + 1) * Threads <= Items || thread + round * Threads < Items;
}

}  // namespace ck::inline v1::detail
