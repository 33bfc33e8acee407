// The parts for an operand that bypasses LDS. Each lane loads the very chunks that it would read of
// an LDS tile, for all steps of a K tile. No two waves may need the same.
#pragma once

#include "ck/tile/chunk_map.hpp"
#include "ck/tile/fragment.hpp"

namespace ck::inline v1::detail {

// BlockProduct leaves it to the main loop to fill this fragment.
template <concepts::Fragment Read>
struct BypassFragment : Read {
  static constexpr bool bypasses_lds = true;

  // From a K tile that a copy with a BypassMap has loaded.
  template <class Copy>
  CK_DEVICE void take(const typename Copy::Staged& staged, int step) {
    CK_UNROLL
    for (int i = 0; i < Read::reads; ++i)
      this->pieces[i] = Copy::chunk_of(staged, step, i, Read::reads);
  }
};

// This map replaces a ChunkMap. The fragment's tile exists only to give each chunk its row and
// its k, and must not be swizzled.
template <concepts::Fragment Fragment, class WavePlace, Side S>
struct BypassMap {
  using Tile = typename Fragment::Tile;
  static constexpr int chunks =
      Tile::depth / (WavePlace::waves_k * Fragment::depth) * Fragment::reads;
  static constexpr int loads_in_a_row = 1, parts_per_round = 0;

  CK_DEVICE static bool has(int /*thread*/, int /*chunk*/) { return true; }

  CK_DEVICE static TileCoord coord_of(unsigned thread, int chunk) {
    const WavePlace own(thread);
    const int first =
        Fragment::first_offset(own.lane, S == Side::a ? own.wave_m : own.wave_n, own.wave_k);
    const int step = chunk / Fragment::reads * WavePlace::waves_k;
    const auto element =
        static_cast<unsigned>(Fragment::offset(first, step, chunk % Fragment::reads)) /
        Tile::element_bytes;
    return {static_cast<int>(element / Tile::depth), static_cast<int>(element % Tile::depth)};
  }

  CK_DEVICE static int elements_within(TileCoord at, int rows, int depth) {
    return ChunkMap<Tile, typename Tile::Element, true, 1>::elements_within(at, rows, depth);
  }
};

}  // namespace ck::inline v1::detail
