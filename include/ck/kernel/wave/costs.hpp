// What the wave kernel tells the cost model. Nothing was measured on AMD: DL and mma.sync use
// overheads that were fitted on an NVIDIA GPU, and XDL and WMMA use estimates derived from those.
// plan.hpp has both sets.
#pragma once

#include "ck/kernel/wave/families.hpp"

namespace ck::inline v1::detail {

constexpr KernelCosts wave_costs(const WavePlan& plan) {
  constexpr ProductCost fp32{.peak = &PeakRates::fp32, .slowness = 4 / 3.47};
  constexpr ProductCost fp64{.peak = &PeakRates::fp64, .slowness = 1.05};
  // What the workgroups on one compute unit share.
  constexpr int accumulator_capacity = 128 << 10, lds_bytes_per_bank = 2048, most_workgroups = 4;

  const FamilyCosts family = visit_family(plan.family, [](auto one) { return one.costs; });
  const DataType type = info(plan.lds_type).real;
  ProductCost product{.peak = family.peak, .slowness = info(type).bytes / family.bytes_at_peak};
  if (type == DataType::f32) product = fp32;
  if (type == DataType::f64) product = fp64;
  if (is_complex(plan.a.input)) product.slowness *= 4;
  if (plan.planes > 1) product.slowness *= split_products;

  const int by_registers =
      accumulator_capacity / (plan.tile.m * plan.tile.n * plan.accumulator_bytes());
  const int by_lds = lds_bytes_per_bank * plan.lds_banks / (plan.stages * plan.stage_bytes());
  const int fitting = min_of(min_of(by_registers, by_lds), most_workgroups);
  return {.product = product,
          .overheads = family.overheads,
          .unroll = plan.unroll(),
          .workgroups_per_unit = max_of(fitting, plan.occupancy)};
}

}  // namespace ck::inline v1::detail
