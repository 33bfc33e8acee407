// What the Hopper kernel tells the cost model. The constants were fitted to its times.
#pragma once

#include "ck/kernel/common/costs.hpp"
#include "ck/kernel/hopper/plan.hpp"

namespace ck::inline v1::detail {

constexpr KernelCosts hopper_costs(const HopperPlan& plan) {
  // Each wgmma reads its 64 rows of A anew, which holds up the narrow ones.
  constexpr double wide_slowness = 0.9, cols_to_read_a = 30;
  constexpr double load_latency = 630, promotion_wait = 78, cluster_wait = 46, box_wait = 370;
  // By the number of consumers: the more warps, the more of their loads and stores are in flight.
  constexpr double team_factors[] = {1.41, 1, 0.82};

  const int consumers = plan.consumers();
  double slowness = info(plan.lds_type).bytes / 2.0;
  if (plan.planes > 1) slowness *= split_products;
  if (consumers == 3) slowness *= 1.16;
  slowness *= max_of(wide_slowness, cols_to_read_a / plan.consumer_cols());

  const bool clustered = plan.cluster_size() > 1;
  const int boxes_per_warp = plan.consumer_rows() / wgmma_rows * plan.consumer_cols() /
                             min_of(largest_pow2_divisor(plan.consumer_cols()), 64);
  const double team_factor = team_factors[min_of(consumers, 3) - 1];
  // Such a consumer has no registers left to keep several slices' loads in flight.
  const bool crowded = plan.consumer_rows() * plan.consumer_cols() > 128 * warpgroup_threads;
  return {.product = {.peak = &PeakRates::fp16, .slowness = slowness},
          .workgroups_per_unit = plan.occupancy,
          .launch_wait = plan.cluster_size() > 2 ? 400.0 : clustered ? 320.0 : 0,
          .k_tile_wait = 30.0 + load_latency / plan.ring_stages + (clustered ? cluster_wait : 0) +
                         (is_float8(plan.lds_type) ? promotion_wait / (consumers * consumers) : 0),
          // TMA is limited by the lines that it loads, however short they are.
          .straddling_factors = {2.75, 1.6, 1.35},
          .rows_per_load = 64,
          .tile_wait = 515.0 + box_wait * boxes_per_warp,
          .plain_store_work = 0.024,
          .store_work = 0.11 * team_factor,
          .fused_output_work = 0.17,
          .team_factor = team_factor,
          .overlaps_epilogue = plan.ping_pong,
          .level_wait = 4500.0,
          .slice_load_factor = crowded ? 8.7 : 1.0};
}

}  // namespace ck::inline v1::detail
