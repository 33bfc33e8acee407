// What the wave kernel tells the cost model, besides what host/rates.hpp says of the card. These
// constants were fitted to this kernel's times on an NVIDIA GPU, unless they name another source.
#pragma once

#include "ck/kernel/wave/families.hpp"

namespace ck::inline v1::detail {

constexpr bool on_amd_matrix_unit(const WavePlan& plan) {
  return plan.family == Family::xdl || plan.family == Family::wmma;
}

constexpr ProductCost wave_product_cost(const WavePlan& plan) {
  const FamilyCosts family = visit_family(plan.family, [](auto one) { return one.costs; });
  const DataType type = mma_info(plan.mma).input;
  ProductCost product{.peak = family.peak, .slowness = info(type).bytes / family.bytes_at_peak};
  if (on_amd_matrix_unit(plan) && info(type).bytes == 1) product = {.peak = &PeakRates::int8};
  if (type == DataType::f32) product = {.peak = &PeakRates::fp32, .slowness = 1.12};
  if (type == DataType::f64) product = {.peak = &PeakRates::fp64, .slowness = 1};
  if (is_complex(plan.a.input)) product.slowness *= 4;
  if (plan.planes > 1) product.slowness *= split_products;
  // On an MI350X, hipBLASLt's kernels are this much slower with MFMAs of 32 x 32 than of 16 x 16.
  if (plan.family == Family::xdl && mma_info(plan.mma).n == 32) product.slowness *= 1.067;
  // Only a tile that is asked about, and that no kernel has, can be shallower than an instruction.
  if (on_amd_matrix_unit(plan))
    product.slowness *= 1.0 * round_up(plan.tile.k, mma_info(plan.mma).k) / plan.tile.k;
  return product;
}

// A K tile may take only a part of each cache line. On an MI350X, hipBLASLt's large kernels are 15%
// faster with whole lines than with halves, and this price gives the model the same gain.
constexpr double short_line_factor(const WavePlan& plan, Operand operand) {
  constexpr double line_bits = 1024, price = 0.21;
  if (plan.family != Family::xdl || operand.order != Major::k) return 1;
  return 1 + price * max_of(line_bits / (plan.tile.k * operand.bits) - 1, 0);
}

// The cycles to widen one K tile in the fragments, which each wave does for itself. AMD's constant
// is an estimate, from about ten instructions for eight elements.
constexpr double widening_work(const WavePlan& plan) {
  const double per_element = plan.scaled_mma ? 0 : on_amd_matrix_unit(plan) ? 0.02 : 0.005;
  return per_element * plan.tile.k *
         ((plan.a.stays_narrow ? plan.tile.m * plan.waves.n : 0) +
          (plan.b.stays_narrow ? plan.tile.n * plan.waves.m : 0));
}

constexpr int wave_workgroups_per_unit(const WavePlan& plan) {
  if (plan.streams()) return plan.occupancy;  // Its K tiles fill the registers.
  // What the workgroups on one compute unit share.
  constexpr int accumulator_capacity = 128 << 10, lds_bytes_per_bank = 2048, most = 4;
  const int by_registers =
      accumulator_capacity / (plan.tile.m * plan.tile.n * plan.accumulator_bytes());
  const int by_lds = lds_bytes_per_bank * plan.lds_banks / (plan.stages * plan.stage_bytes());
  return max_of(min_of(min_of(by_registers, by_lds), most), plan.occupancy);
}

constexpr KernelCosts wave_costs(const WavePlan& plan) {
  constexpr double load_latency = 710, streaming_latency = 1260, wave_start = 20, straddling = 1.76;
  constexpr double lds_latency = 60;  // Of an MI355X. The first reads after a barrier wait for it.
  // In cycles for each byte.
  constexpr double unaligned_staging = 0.017, shifting = 0.051, clearing_and_adding = 0.02;

  // That InterleavedLoop hides its memory instructions is an estimate, and was not measured.
  const bool hides_loads = is_interleaved(plan);
  const int k_tiles_in_flight = plan.direct ? plan.stages - 1 : plan.aligned ? plan.prefetch : 1;
  const double latency =
      (plan.streams() ? streaming_latency : load_latency) / max_of(k_tiles_in_flight, 1);
  const double wait = hides_loads ? lds_latency : plan.streams() ? latency / 2 : 120 + latency;
  // The AMD cards' rates of stores were fitted to whole epilogues, with one layer of accumulators.
  const int layers = plan.layers() - (on_amd_matrix_unit(plan) ? 1 : 0);
  const int accumulators = plan.tile.m * plan.tile.n * layers;
  const bool widens_on_nvidia = plan.family == Family::mma_sync && widening_work(plan) > 0;
  // With narrow weights, all workgroups load the same few rows of activations, and queue for them.
  const double queueing = widens_on_nvidia ? 2 : 1;
  return {
      .product = wave_product_cost(plan),
      .lone_wave_factor = hides_loads ? 1.0 : 1.14,
      // To the model, each of a workgroup's tiles is a workgroup.
      .workgroups_per_unit = wave_workgroups_per_unit(plan) * plan.tiles_per_workgroup(),
      .k_tile_multiple = plan.unroll() == 2 && !plan.streams() ? 2 : 1,
      .k_tile_work = plan.aligned ? widening_work(plan) : unaligned_staging * plan.stage_bytes(),
      // Only types narrower than a register are shifted into place.
      .odd_byte_work = !plan.aligned && info(plan.a.input).bytes < 4 ? shifting : 0,
      .k_tile_wait = wait,
      .k_tile_latency = latency,
      .a_load_factor = short_line_factor(plan, plan.a) * (weights_are_b(plan) ? queueing : 1),
      .b_load_factor = short_line_factor(plan, plan.b) * (weights_are_b(plan) ? 1 : queueing),
      .straddling_factors = {straddling, straddling, straddling},
      .tile_work = (widens_on_nvidia ? 2.5 : 1) *
                   (wave_start * plan.threads() / plan.wave_size +
                    clearing_and_adding * accumulators * plan.accumulator_bytes()),
      .level_wait = widens_on_nvidia ? 2500.0 : 0};
}

}  // namespace ck::inline v1::detail
