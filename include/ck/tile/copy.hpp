// A copy moves the K tiles of one operand from global memory, through registers, into an LDS tile.
// This file has the concept, and what the two copies share.
#pragma once

#include <cstdint>

#include "ck/tile/convert_and_store.hpp"
#include "ck/tile/operand.hpp"

namespace ck::inline v1::detail {

// Which rows of a matrix a gathered operand has, from one workgroup's first on.
struct RowIndices {
  const std::int32_t* indices = nullptr;
  int source_rows = 0;

  // Negative for an index that is out of range, and for a row that is not among so many.
  [[nodiscard]] CK_DEVICE int source_of(int row, int rows) const {
    const int index = row < rows ? arch::global_load(indices + row) : -1;
    return index < source_rows ? index : -1;
  }
};

// The rows of A, or of B's transpose, that one workgroup multiplies, from its first k on. If they
// are gathered, the origin lies in the matrix's first row. 4-bit elements are counted in pairs.
template <class T>
struct Panel {
  const T* origin;
  std::int64_t ld;
  int rows;  // From the origin to the matrix's edge, which may be more or fewer than a tile's.
  bool conjugate;
  bool k_major;
  // For UnalignedCopy: the whole operand, and the stride again. If the compiler knew how the two
  // strides relate, it would factor each address anew, and spend a 64-bit product on every load.
  arch::Extent extent;
  std::int64_t ld_bytes;
  RowIndices gather{};

  [[nodiscard]] CK_DEVICE Chunk conjugated_if_asked(Chunk chunk) const {
    if constexpr (is_complex_v<T>) {
      // The last word of each number holds its imaginary sign.
      constexpr int words = sizeof(T) / 4;
      CK_UNROLL
      for (int word = words - 1; word < 4; word += words) chunk[word] ^= conjugate ? 1U << 31 : 0;
    }
    return chunk;
  }
};

namespace concepts {

// Each thread makes its own copy from a Panel and its index. Loads and stores are separate calls,
// so that the main loop can put MMAs between them. Rows past the matrix's edge arrive as zeros or
// as junk. Either will do, since they only reach outputs that are never stored.
template <class C>
concept Copy = requires {
  requires Tile<typename C::Tile>;
  typename C::Staged;  // A thread's share of one K tile in registers, not an LDS stage.
  requires std::is_constructible_v<C, const typename C::Panel&, int>;
  // load(staged, first_k, depth) loads a tile, of which only `depth` may lie within K.
  { &C::load } -> Method<C, void(typename C::Staged&, int, int) const>;
  // finish(staged, depth) must follow. It waits for the loads, and zeros what lies past K.
  { &C::finish } -> Method<C, void(typename C::Staged&, int) const>;
  // store(staged, tile) converts the elements and writes them to LDS.
  { &C::store } -> Method<C, void(const typename C::Staged&, std::byte*) const>;
};

}  // namespace concepts

// Zeros all but the first `bytes` of a chunk, which are a multiple of Unit.
template <int Unit>
CK_DEVICE Chunk keep_first(Chunk chunk, int bytes) {
  CK_UNROLL
  for (int word = 0; word < 4; ++word) {
    const int kept = max_of(bytes - 4 * word, 0);
    if (kept < 4) chunk[word] &= Unit < 4 ? (1U << 8 * kept) - 1 : 0;
  }
  return chunk;
}

// The same for so many 4-bit elements.
CK_DEVICE Chunk keep_first_codes(Chunk chunk, int codes) {
  CK_UNROLL
  for (int word = 0; word < 4; ++word) {
    const int kept = max_of(codes - 8 * word, 0);
    if (kept < 8) chunk[word] &= (1U << 4 * kept) - 1;
  }
  return chunk;
}

// Threads share out Items round-robin, and this says whether a thread gets one in a round. The
// first test is constant, so that only an incomplete last round costs a branch.
template <int Items, int Threads>
CK_DEVICE constexpr bool has_item(int thread, int round) {
  return (round + 1) * Threads <= Items || thread + round * Threads < Items;
}

}  // namespace ck::inline v1::detail
