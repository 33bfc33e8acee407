// The parts for an operand that bypasses LDS. Each lane loads the very chunks that it would read of
// an LDS tile, for all steps of a K tile. All waves must lie along that operand.
#pragma once

#include "ck/tile/chunk_map.hpp"
#include "ck/tile/fragment.hpp"

namespace ck::inline v1::detail {

// BlockProduct leaves it to the main loop to fill this fragment.
template <concepts::Fragment Read>
struct BypassFragment : Read {
  static constexpr bool bypasses_lds = true;
};

// This map replaces a ChunkMap. The fragment's tile exists only to give each chunk its row and
// its k, and must not be swizzled.
template <concepts::Fragment Fragment, int WaveSize>
struct BypassMap {
  using Tile = typename Fragment::Tile;
  static constexpr int chunks = Tile::depth / Fragment::depth * Fragment::reads;
  static constexpr int loads_in_a_row = 1, parts_per_round = 0;

  CK_DEVICE static bool has(int /*thread*/, int /*chunk*/) { return true; }

  CK_DEVICE static TileCoord coord_of(unsigned thread, int chunk) {
    const int first = Fragment::first_offset(static_cast<int>(thread % WaveSize),
                                             static_cast<int>(thread / WaveSize), 0);
    const auto element = static_cast<unsigned>(Fragment::offset(first, chunk / Fragment::reads,
                                                                chunk % Fragment::reads)) /
                         Tile::element_bytes;
    return {static_cast<int>(element / Tile::depth), static_cast<int>(element % Tile::depth)};
  }

  CK_DEVICE static int elements_within(TileCoord at, int rows, int depth) {
    return ChunkMap<Tile, typename Tile::Element, true, WaveSize>::elements_within(at, rows, depth);
  }
};

}  // namespace ck::inline v1::detail
