// What the Hopper kernel tells the cost model. The constants were fitted to its times.
#pragma once

#include "ck/kernel/common/costs.hpp"
#include "ck/kernel/hopper/plan.hpp"

namespace ck::inline v1::detail {

constexpr KernelCosts hopper_costs(const HopperPlan& plan) {
  // Each wgmma reads its 64 rows of A anew, which holds up the narrow ones.
  constexpr double wide_slowness = 0.96, cols_to_read_a = 45;
  constexpr double load_latency = 670, promotion_wait = 93, cluster_wait = 54, box_wait = 250;

  const int consumers = plan.consumers();
  double slowness = info(plan.lds_type).bytes / 2.0;
  if (plan.planes > 1) slowness *= split_products;
  if (consumers == 3) slowness *= 1.05;
  slowness *= max_of(wide_slowness, cols_to_read_a / plan.wgmma_cols());

  const bool clustered = plan.cluster_size() > 1;
  const int boxes_per_warp = plan.strips() * plan.boxes_per_strip();
  // The more warps, the more of their loads and stores are in flight.
  const double team_factor = consumers == 3 ? 0.65 : 1;
  // TMA's time goes by the lines that it loads, however short they are.
  const int b_lines = plan.tile.n / min_of(largest_pow2_divisor(plan.consumer_cols()), 64);
  // Such a consumer has no registers left to keep several slices' loads in flight.
  const bool crowded = plan.consumer_rows() * plan.consumer_cols() > 128 * warpgroup_threads;
  // What a CopyingProducer adds: for each element that it widens, and for the sums' scales.
  const int widened = (plan.a.is_converted_for(plan.lds_type) ? plan.tile.m : 0) +
                      (plan.b.is_converted_for(plan.lds_type) ? plan.tile.n : 0);
  const bool widens_one = plan.converts() && plan.copied_operands() == 1;
  const bool scales_stages = plan.promotes_each_stage() && plan.scale_bytes() != 0;
  const double copying_wait = widens_one ? 0.0135 * widened * plan.tile.k : scales_stages ? 50 : 0;
  // The least time between two stages of one team of producers, which waits for their loads.
  const bool gathers = plan.a.gathered && !plan.converts();
  const double team_latency = gathers ? 1150 : scales_stages ? 860 : 0;
  return {
      .product = {.peak = &PeakRates::fp16, .slowness = slowness},
      .workgroups_per_unit = plan.occupancy,
      .launch_wait = clustered ? 210.0 : 0,
      .k_tile_wait = 26 + copying_wait + load_latency / plan.ring_stages +
                     (clustered ? cluster_wait : 0) +
                     (is_float8(plan.lds_type) ? promotion_wait / (consumers * consumers) : 0),
      .k_tile_latency = team_latency / plan.teams(),
      .b_load_factor = plan.b.order == Major::mn ? 1.0 * b_lines / ceil_div(plan.tile.n, 64) : 1,
      .straddling_factors = {2.6, 1.91, 1.35},
      .rows_per_load = 64,
      .tile_wait = (widens_one || scales_stages ? 1130 : 420) + box_wait * boxes_per_warp,
      .plain_store_work = plan.transposes() ? 0.14 : 0.036,
      .store_work = 0.1 * team_factor,
      .fused_output_work = 0.19,
      .team_factor = team_factor,
      .overlaps_epilogue = plan.ping_pong,
      .level_wait = 6300,
      .slice_load_factor = crowded ? 9.1 : 1.0,
      .on_chip_wait = plan.adds_slices_on_chip() ? 810.0 + 740 * boxes_per_warp : 0,
      .on_chip_byte_work = 0.016};
}

}  // namespace ck::inline v1::detail
