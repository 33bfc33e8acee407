// How the wave kernel uses LDS.
#pragma once

#include "ck/kernel/common/config.hpp"

namespace ck::inline v1::detail {

// The sums leave in slabs of as many bands as fit in the LDS that the pipeline had.
constexpr Slab slab_for(const Plan& plan) {
  const GemmConfig& config = plan.config;
  Slab slab{config.waves.m * mma_info(plan.mma).n, config.tile.n, plan.accumulator_bytes(),
            config.waves.k};
  while (config.tile.m % (2 * slab.rows) == 0 &&
         2 * slab.bytes() <= config.stages * plan.stage_bytes()) {
    slab.rows *= 2;
  }
  return slab;
}

constexpr int uniform_lds_bytes(const Plan& plan) {
  return max_of(plan.config.stages * plan.stage_bytes(), slab_for(plan).bytes());
}

}  // namespace ck::inline v1::detail
