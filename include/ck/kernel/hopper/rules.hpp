// What makes a config legal for the Hopper kernel, and which calls it refuses.
// kernel/common/config.hpp has each rule's message.
#pragma once

#include <cstdint>

#include "ck/kernel/common/rules.hpp"
#include "ck/kernel/hopper/plan.hpp"

namespace ck::inline v1::detail {

// Whether arch/nvidia/wgmma.hpp has an instruction for each consumer's share of the tile, and a row
// of a stage is as long as the swizzle that the kernel uses.
constexpr bool has_wgmma_shape(const HopperPlan& plan) {
  const GemmShape tile = plan.tile, warpgroups = plan.warpgroups;
  if (warpgroups.m < 1 || warpgroups.n < 1 || warpgroups.k != 1 || plan.consumers() > 3) {
    return false;
  }
  if (tile.m % (16 * warpgroups.m) != 0 || tile.n % (16 * warpgroups.n) != 0) return false;
  if (plan.transposes() && plan.consumer_cols() % wgmma_rows != 0) return false;
  const int bytes = info(plan.lds_type).bytes;
  return bytes <= 2 && ((bytes == 2 && !plan.transposes()) || plan.is_plain_k_major()) &&
         tile.k * bytes == (plan.planes > 1 ? 64 : 128) && tile.m <= 256 && tile.n <= 256;
}

// The blocks that share a tile each load a part of it with TMA, in whole groups of the swizzle's 8
// rows.
constexpr bool cluster_divides_tile(const HopperPlan& plan) {
  const GemmShape tile = plan.tile, cluster = plan.cluster;
  return is_power_of_two(cluster.m) && is_power_of_two(cluster.n) && cluster.k == 1 &&
         plan.cluster_size() <= 4 && (cluster.n == 1 || plan.by_tma(plan.a)) &&
         (cluster.m == 1 || plan.by_tma(plan.b)) && tile.m % (8 * cluster.n) == 0 &&
         tile.n % (8 * cluster.m * plan.matrices_of_b()) == 0;
}

// A folded scale rounds each element to the wide type, as the makers of these formats do. That type
// must hold the scale itself. The other operand must have no scales, which might cancel this one.
constexpr bool wgmma_takes(const HopperPlan& plan, Operand operand) {
  if (plan.decodes(operand) && operand.order != Major::k) return false;
  const DataType scale = operand.scales.type;
  return !plan.folds_scales(operand) ||
         (max_of(plan.a.bits, plan.b.bits) == 16 &&
          (scale == plan.lds_type || (scale == DataType::e8m0 && plan.lds_type == DataType::bf16)));
}

// A lane must hold the sums of both halves of B.
constexpr bool wgmma_takes_halves(const HopperPlan& plan) {
  return plan.warpgroups.n == 1 && !plan.transposes() && plan.tile.n % 32 == 0;
}

constexpr bool has_wgmma_registers(const HopperPlan& plan) {
  constexpr int besides_sums = 16;
  if (plan.consumers() == 3 && plan.wgmma_cols() > max_wgmma_n_with_four_warpgroups) return false;
  return plan.scale_bytes() == 0 ||
         plan.accumulator_registers() + plan.scale_registers() + besides_sums <=
             plan.consumer_registers();
}

// Each rule may assume that those before it hold.
constexpr Rule first_broken_hopper_rule(const Plan& given, Target target) {
  if (const Rule rule = first_broken_common_rule(given); rule != Rule::none) return rule;
  const HopperPlan plan = hopper_plan(given);
  if (plan.tile.m % 16 != 0 || plan.tile.n % 16 != 0) return Rule::tile_rows;
  if (given.waves() * given.wave > max_threads) return Rule::threads;
  if (plan.ring_stages < 2) return Rule::stages;
  if (plan.ping_pong && plan.consumers_per_tile() != 1) return Rule::two_halves;
  if (given.config.prefetch < 1 || given.config.prefetch > max_prefetch) return Rule::prefetch;
  if (!given.config.aligned || !has_wgmma_shape(plan)) return Rule::wgmma_shape;
  if (!wgmma_takes(plan, plan.a) || !wgmma_takes(plan, plan.b)) return Rule::wgmma_operands;
  if (plan.b.halves && !wgmma_takes_halves(plan)) return Rule::wgmma_halves;
  if (!given.signature.has_whole_blocks_in(plan.transposes() ? warp_rows : plan.consumer_cols()))
    return Rule::output_blocks;
  if (!has_wgmma_registers(plan)) return Rule::wgmma_registers;
  if (!cluster_divides_tile(plan)) return Rule::wgmma_cluster;
  if (plan.occupancy != 1 && plan.consumers() != 1) return Rule::wgmma_occupancy;
  return plan.lds_bytes() <= info(target).lds_bytes ? Rule::none : Rule::lds;
}

// In elements of up to two bytes. A tensor map's strides must be below 2^40 bytes.
inline constexpr std::int64_t tensor_map_stride_limit = std::int64_t{1} << 39;

// Why the kernel cannot take an operand that is otherwise fit; null if it can.
constexpr const char* hopper_refusal(const Storage& storage) {
  if (max_of(storage.batch_stride, storage.outer_stride) < tensor_map_stride_limit) return nullptr;
  return "tensor maps cannot describe the strides of A or B";
}

}  // namespace ck::inline v1::detail
