// One wave's share of an operand in registers, for one step along K.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"

namespace ck::inline v1::detail {

// Map is the instruction's lane map for this operand, which covers Extent rows of the tile. The
// Waves that share the tile's rows take such groups in turn.
template <class Tile, MmaId Id, LaneMap Map, int Extent, int Waves>
class Fragment {
  using T = typename Tile::Element;
  static constexpr int mma_k = mma_info(Id).k;
  static constexpr int element_bytes = sizeof(T);
  static constexpr int part_bytes = sizeof(RealOf<T>);
  static constexpr Layout lane_row = Map.lanes.row(mma_k);
  static constexpr Layout lane_group = Map.lanes.col(mma_k).compact();
  static constexpr Layout value_row = Map.values.row(mma_k);
  static constexpr Layout value_row_index = value_row.compact();
  static constexpr Layout value_k_index = Map.values.col(mma_k).compact();
  static constexpr int rows_per_lane = value_row.distinct_offsets();
  static constexpr int second_row = value_row(Map.values.size() - 1);
  static constexpr int k_per_lane = value_k_index.distinct_offsets();
  static constexpr int words = Map.values.size() * part_bytes / 4;
  static_assert(rows_per_lane <= 2);
  // LDS serves two of mma.sync's rows at once, four lanes each. If a row fills the banks, those
  // lanes take every other chunk, and the swizzle sends the second row to the chunks between.
  static constexpr int weave =
      mma_info(Id).family == Family::mma_sync && Tile::depth * element_bytes >= 128 ? 2 : 1;

 public:
  static constexpr int repeats = Tile::rows / (Waves * Extent);
  static constexpr int depth = step_depth(mma_info(Id), element_bytes);
  static constexpr int instructions = depth / mma_k;
  static constexpr int chunks = instructions * k_per_lane / Tile::per_chunk;
  static constexpr int reads = repeats * rows_per_lane * chunks;
  using Operand = Vec<std::uint32_t, words>;

  // Where in the tile a lane starts.
  CK_DEVICE static int first_offset(int lane, int wave, int step) {
    return Tile::offset(wave * Extent + apply<lane_row>(lane),
                        k_of(step) + apply<lane_group>(lane) * weave * chunks * Tile::per_chunk);
  }

  CK_DEVICE void read(const std::byte* tile, int first_offset, int step) {
    CK_UNROLL
    for (int i = 0; i < reads; ++i) {
      const int repeat = i / (rows_per_lane * chunks), half = i / chunks % rows_per_lane;
      const int offset = Tile::advance(first_offset, repeat * Waves * Extent + half * second_row,
                                       k_of(step) + i % chunks * Tile::per_chunk);
      chunks_[repeat][half][i % chunks] = arch::lds_load<Chunk>(tile + offset);
    }
  }

  // The operands of repeats First and up: their real (0) or imaginary (1) Part, perhaps negated.
  template <int First, int Part, bool Negate = false, int Count>
  CK_DEVICE void unpack(Operand (&operands)[instructions][Count]) const {
    CK_UNROLL
    for (int repeat = 0; repeat < Count; ++repeat) {
      static_for<instructions * words>([&](auto index) {
        constexpr int instruction = index.value / words, word = index.value % words;
        constexpr int value = 4 * word / part_bytes;
        constexpr int element = instruction * k_per_lane + apply<value_k_index>(value);
        constexpr int byte = element * element_bytes + Part * part_bytes + 4 * word % part_bytes;
        constexpr std::uint32_t sign = Negate && 4 * (word + 1) % part_bytes == 0 ? 1U << 31 : 0;
        const auto& row = chunks_[First + repeat][apply<value_row_index>(value)];
        operands[instruction][repeat][word] =
            row[byte / chunk_bytes][byte % chunk_bytes / 4] ^ sign;
      });
    }
  }

 private:
  CK_DEVICE static constexpr int k_of(unsigned step) {
    return static_cast<int>(step / weave * weave * depth + step % weave * Tile::per_chunk);
  }

  Chunk chunks_[repeats][rows_per_lane][chunks];
};

}  // namespace ck::inline v1::detail
