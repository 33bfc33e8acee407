// What the Hopper kernel tells the cost model. The constants were fitted to its times.
#pragma once

#include "ck/kernel/common/costs.hpp"
#include "ck/kernel/hopper/plan.hpp"

namespace ck::inline v1::detail {

constexpr KernelCosts hopper_costs(const HopperPlan& plan) {
  constexpr double cycles_to_store_box = 40, cycles_for_box_of_c = 700;
  // Each wgmma reads its 64 rows of A anew, which holds up the narrow ones.
  constexpr double wide_slowness = 0.94, narrow_slowness = 0.57, cols_to_read_a = 42.5;

  double slowness = info(plan.lds_type).bytes / 2.0;
  if (plan.planes > 1) slowness *= split_products;
  slowness *=
      max_of(wide_slowness, narrow_slowness + cols_to_read_a * plan.warpgroups.n / plan.tile.n);

  const int boxes_per_warp =
      plan.consumer_rows() / wgmma_rows * plan.consumer_cols() / plan.box_cols();
  // TMA takes as long for half of a 128-byte line as for a whole one.
  const bool loads_half_lines = plan.b.order == Major::mn && plan.tile.n % 64 != 0;
  return {
      .product = {.peak = &PeakRates::fp16, .slowness = slowness},
      .overheads = {.k_tile_wait = 20,
                    .tile_wait = 310 + cycles_to_store_box * boxes_per_warp,
                    .plain_store_bytes = 44,
                    .store_bytes = plan.consumers() == 1 ? 7.0 : 14.0},
      .workgroups_per_unit = plan.occupancy,
      .c_wait = cycles_for_box_of_c * boxes_per_warp * plan.consumers_per_tile() / plan.consumers(),
      .b_load_factor = loads_half_lines ? 2.0 : 1.0,
      .overlaps_epilogue = plan.ping_pong};
}

}  // namespace ck::inline v1::detail
