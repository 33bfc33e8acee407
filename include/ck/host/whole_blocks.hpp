// The tables are written for outputs without scales, and most of their tiles are narrower than a
// block of a quantised one. This widens a config until its tile holds whole blocks. A kernel that
// needs them within each wave's share may still refuse it.
#pragma once

#include "ck/kernel/common/config.hpp"

namespace ck::inline v1::detail {

// Each wave keeps the size of its share if that is possible. The new columns go to waves that lay
// along K, or along M, or else to new waves.
constexpr GemmConfig twice_as_wide(GemmConfig config) {
  constexpr int most_waves = 8;
  GemmShape &tile = config.tile, &waves = config.waves;
  tile.n *= 2;
  if (waves.k > 1) {
    waves.k /= 2;
    tile.k /= 2;
  } else if (waves.m > 1) {
    waves.m /= 2;
    tile.m /= 2;
  } else if (waves.n >= most_waves) {
    return config;
  }
  waves.n *= 2;
  config.occupancy = max_of(config.occupancy / 2, 1);
  return config;
}

// broken(config) gives the first rule that a config breaks. The result may be illegal.
template <class F>
constexpr GemmConfig with_whole_blocks(GemmConfig config, int block_cols, const F& broken) {
  if (!is_power_of_two(config.tile.n) || config.tile.n >= block_cols) return config;
  while (config.tile.n < block_cols) config = twice_as_wide(config);
  // B's tiles are larger now, so only one is held in registers, unless LDS has no second stage.
  if (config.stages > 1) config.prefetch = 1;
  while (broken(config) == Rule::lds) config.tile.k /= 2;
  return config;
}

}  // namespace ck::inline v1::detail
