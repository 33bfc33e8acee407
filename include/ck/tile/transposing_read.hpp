// The tile and the fragment for CDNA 4's transposing LDS read, ds_read_b64_tr_b16. They let an
// operand of 16-bit elements that is not K-major go straight from global memory into LDS.
//
// The instruction works on groups of 16 lanes. A group reads a block of 4 k by 16 rows, of which
// each lane addresses four rows at one k. Each lane gets back all four k of one row:
//
//     addresses    rows 0-3  rows 4-7  rows 8-11  rows 12-15      results
//     k 0          lane 0    lane 1    lane 2     lane 3          lane 0: row 0, k 0-3
//     k 1          lane 4    lane 5    lane 6     lane 7          lane 1: row 1, k 0-3
//     ...                                                         ...
//
// Two such reads give a lane its 8 k for a 16 x 16 x 32 MFMA, where group g supplies k from 8 g on.
#pragma once

#include <type_traits>

#include "ck/tile/fragment.hpp"

namespace ck::inline v1::detail {

// The rows are cut into blocks whose width is a power of two, and a block has a line for each k.
//
// LDS serves two groups of lanes at once. They take 32 bytes from each of eight lines, whose k
// differ in bits 0, 1 and 3. Those of these bits that lie above the 256 bytes of all banks are
// XORed into the bits below, so that the eight pieces fall in different banks.
template <class T, int Rows, int Depth>
struct MnMajorTile : DenseTile<T, Rows, Depth, false> {
 private:
  static constexpr int width = largest_pow2_divisor(Rows);
  static constexpr int line_bytes = width * int{sizeof(T)}, k_bit_0 = ceil_log2(line_bytes);
  static constexpr int piece_bit = 5, all_banks_bit = 8;
  static constexpr int low_bits = max_of(min_of(k_bit_0 + 2 - all_banks_bit, 2), 0);
  // In lines of 32 bytes, bits 0 and 1 of k take the first two places by themselves.
  static constexpr int place_of_bit_3 = piece_bit + (k_bit_0 == piece_bit ? 2 : low_bits);

 public:
  static constexpr SwizzledLayout layout{
      .line = strided(Depth, line_bytes),
      .position = {{{width, sizeof(T)}, {Rows / width, Depth * line_bytes}}},
      .swizzles = {{{.bits = 1, .base = place_of_bit_3, .shift = k_bit_0 + 3 - place_of_bit_3},
                    {.bits = low_bits,
                     .base = piece_bit,
                     .shift = max_of(k_bit_0, all_banks_bit) - piece_bit}}}};
};

// Its registers end up with the same elements as those of a ChunkFragment.
template <concepts::Tile LdsTile, MmaId Id, Side S, int Waves>
class TransposingFragment {
  static constexpr int mma_rows = 16, k_per_read = 4, k_per_lane = 8;
  static_assert(LdsTile::element_bytes == 2 && instruction_rows(Id, S) == mma_rows &&
                mma_info(Id).k == 32);

 public:
  using Tile = LdsTile;
  using Element = typename Tile::Element;
  using Piece = Vec<std::uint32_t, 2>;
  using Input = Chunk;
  static constexpr bool transposes = true;
  static constexpr int waves = Waves;
  static constexpr int repeats = Tile::rows / (Waves * mma_rows);
  static constexpr int depth = mma_info(Id).k;
  static constexpr int instructions = 1;
  static constexpr int reads = 2 * repeats;

  Piece pieces[reads];

  CK_DEVICE static int first_offset(int lane, int wave, int step) {
    return tile_offset<Tile>(wave * mma_rows + lane % 4 * 4,
                             step * depth + lane / 16 * k_per_lane + lane / 4 % k_per_read);
  }

  CK_DEVICE static int offset(int first_offset, int step, int piece) {
    return advance_offset<Tile>(first_offset, piece / 2 * Waves * mma_rows,
                                step * depth + piece % 2 * k_per_read);
  }

  template <int Instruction, int Part, bool Negate = false>
  [[nodiscard]] CK_DEVICE Input input(int repeat) const {
    const Piece low = pieces[2 * repeat], high = pieces[2 * repeat + 1];
    return {low[0], low[1], high[0], high[1]};
  }
};

// The fragment with which a matrix instruction reads a tile of either order.
template <concepts::Tile T, MmaId Id, Side S, int Waves, int Depth>
using MatrixFragment = std::conditional_t<T::k_major, ChunkFragment<T, Id, S, Waves, 1, Depth>,
                                          TransposingFragment<T, Id, S, Waves>>;

}  // namespace ck::inline v1::detail
