// A fragment is what one lane holds in registers of A or of B, for one step of the main loop.
//
// Three sizes nest along K. A K tile is what LDS holds. A step is the part of it that a wave reads
// into fragments at once. One step supplies one or more matrix instructions along K.
//
// Along M or N, an instruction covers a group of rows of the tile. The waves that share the tile
// take such groups round-robin, and each of a wave's groups is one of its "repeats".
#pragma once

#include <cstdint>

#include "ck/arch/mma.hpp"
#include "ck/tile/lds_tile.hpp"

namespace ck::inline v1::detail {

namespace concepts {

// A fragment says which pieces of a tile a lane needs, and BlockProduct reads them. It also has
//
//   first_offset(lane, wave, step)       the offset in the tile at which that lane starts
//   offset(first_offset, step, piece)    the offset of a piece, so many steps further on
//   input<Instruction, Part, Negate>(repeat)
//                                        the registers for one of the step's instructions along K,
//                                        with the real (0) or imaginary (1) Part
template <class F>
concept Fragment = requires(F fragment) {
  requires Tile<typename F::Tile>;
  typename F::Element;         // What is multiplied.
  typename F::Input;           // The registers that one instruction takes.
  { F::waves } -> Value<int>;  // That share the tile's rows.
  { F::repeats } -> Value<int>;
  { F::depth } -> Value<int>;         // The K of one step, in the tile's elements.
  { F::instructions } -> Value<int>;  // Along K, in one step.
  requires sizeof(fragment.pieces) == F::reads * sizeof(typename F::Piece);
};

}  // namespace concepts

enum class Side : std::uint8_t { a, b };

// Our A is the instruction's B, and the reverse. AMD's instructions give each lane consecutive rows
// of one column of their result. Swapped, those are a vector along a row of our row-major output.
constexpr LaneMap lane_map_of(MmaId id, Side side) {
  return side == Side::a ? mma_info(id).b : mma_info(id).a;
}

// How many rows of an operand's tile one instruction covers.
constexpr int instruction_rows(MmaId id, Side side) {
  return side == Side::a ? mma_info(id).n : mma_info(id).m;
}

// The K of one step of a ChunkFragment. A lane reads at least a whole chunk of consecutive k, which
// may supply several instructions. That reorders K, but in the same way for A and B, so the same
// products are summed. A 32 x 32 instruction has half as many lanes along K as a 16 x 16 one, so
// each reads two chunks, and the step is as deep.
constexpr int chunk_step_depth(const Mma& mma, int element_bytes) {
  const int per_lane = mma.a.values.col(mma.k).distinct_offsets();
  const int lane_bytes = mma.m == 32 ? 2 * chunk_bytes : chunk_bytes;
  return mma.k * max_of(lane_bytes / (per_lane * element_bytes), 1);
}

// The rows and the k that a lane supplies to an instruction, from its lane map.
template <MmaId Id, Side S>
struct LaneShare {
  static constexpr LaneMap map = lane_map_of(Id, S);
  static constexpr int mma_rows = instruction_rows(Id, S), mma_k = mma_info(Id).k;
  // These give a lane's row, and its rank among the lanes that share that row along K.
  static constexpr Layout lane_row = map.lanes.row(mma_k);
  static constexpr Layout lane_k_rank = map.lanes.col(mma_k).compact();
  // These say which of the lane's rows, and which of its k, each of its values belongs to.
  static constexpr Layout value_row = map.values.row(mma_k);
  static constexpr Layout value_row_index = value_row.compact();
  static constexpr Layout value_k_index = map.values.col(mma_k).compact();
  static constexpr int rows_per_lane = value_row.distinct_offsets();
  static constexpr int second_row = value_row(map.values.size() - 1);
  static constexpr int k_per_lane = value_k_index.distinct_offsets();
  static_assert(rows_per_lane <= 2);
};

// The fragment of a K-major tile, read in chunks along K. It derives all of its addresses from the
// instruction's lane map. With an Interleave of 2, the lanes of a row take every other chunk, and
// the next step takes the chunks between.
template <concepts::Tile LdsTile, MmaId Id, Side S, int Waves, int Interleave = 1,
          int Depth = chunk_step_depth(mma_info(Id), sizeof(typename LdsTile::Element))>
class ChunkFragment {
  using T = typename LdsTile::Element;
  using Lane = LaneShare<Id, S>;
  static constexpr int element_bytes = sizeof(T), per_chunk = chunk_bytes / element_bytes;
  static constexpr int part_bytes = sizeof(RealOf<T>);

  static constexpr int words = Lane::map.values.size() * part_bytes / 4;
  static_assert(LdsTile::k_major);

 public:
  using Tile = LdsTile;
  using Element = T;
  using Piece = Chunk;
  using Input = Vec<std::uint32_t, words>;
  static constexpr int waves = Waves;
  static constexpr int repeats = Tile::rows / (Waves * Lane::mma_rows);
  static constexpr int depth = Depth;
  static constexpr int instructions = depth / Lane::mma_k;
  static constexpr int chunks_per_row = instructions * Lane::k_per_lane / per_chunk;
  static constexpr int reads = repeats * Lane::rows_per_lane * chunks_per_row;

  Piece pieces[reads];

  CK_HOST_DEVICE static constexpr int first_offset(int lane, int wave, int step) {
    return tile_offset<Tile>(
        wave * Lane::mma_rows + apply<Lane::lane_row>(lane),
        first_k(step) + apply<Lane::lane_k_rank>(lane) * Interleave * chunks_per_row * per_chunk);
  }

  CK_HOST_DEVICE static constexpr int offset(int first_offset, int step, int piece) {
    const int repeat = piece / (Lane::rows_per_lane * chunks_per_row);
    const int row = piece / chunks_per_row % Lane::rows_per_lane * Lane::second_row;
    return advance_offset<Tile>(first_offset, repeat * Waves * Lane::mma_rows + row,
                                first_k(step) + piece % chunks_per_row * per_chunk);
  }

  // For real types this only renames registers, and costs no instruction.
  template <int Instruction, int Part, bool Negate = false>
  [[nodiscard]] CK_DEVICE Input input(int repeat) const {
    Input result;
    static_for<words>([&](auto word) {
      constexpr int value = 4 * word.value / part_bytes;
      constexpr int element = Instruction * Lane::k_per_lane + apply<Lane::value_k_index>(value);
      constexpr int byte =
          element * element_bytes + Part * part_bytes + 4 * word.value % part_bytes;
      constexpr std::uint32_t sign =
          Negate && 4 * (word.value + 1) % part_bytes == 0 ? 1U << 31 : 0;
      constexpr int own_row = apply<Lane::value_row_index>(value);
      const int row = repeat * Lane::rows_per_lane + own_row;
      result[word.value] =
          pieces[row * chunks_per_row + byte / chunk_bytes][byte % chunk_bytes / 4] ^ sign;
    });
    return result;
  }

 private:
  CK_HOST_DEVICE static constexpr int first_k(unsigned step) {
    return static_cast<int>(step / Interleave * Interleave * depth + step % Interleave * per_chunk);
  }
};

}  // namespace ck::inline v1::detail
