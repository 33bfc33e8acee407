// Joins the two GEMM kernels for host code. Each function here passes a question about a config or
// a plan on to the kernel that it belongs to, so that the rest of host/ need not know which that
// is. No kernel code is included: launch.hpp does that.
#pragma once

#include "ck/arch/device.hpp"
#include "ck/kernel/common/call.hpp"
#include "ck/kernel/hopper/costs.hpp"
#include "ck/kernel/hopper/rules.hpp"
#include "ck/kernel/hopper/table.hpp"
#include "ck/kernel/wave/costs.hpp"
#include "ck/kernel/wave/rules.hpp"

namespace ck::inline v1::detail {

constexpr bool uses_hopper_kernel(const GemmConfig& config) {
  return config.family == Family::wgmma;
}

// Whether a target has the family of instructions and the precision that a config names.
constexpr bool has_instruction(Target target, const GemmConfig& config) {
  if (uses_hopper_kernel(config)) return target == Target::sm_90 && !emulated;
  constexpr DataType typical[] = {DataType::f16, DataType::bf16, DataType::tf32};
  return has_wave_instruction(target, typical[static_cast<int>(config.precision)], config.family);
}

// The plan may be illegal: first_broken_rule() tells.
constexpr Plan make_plan(const GemmConfig& config, Signature signature, Target target) {
  return uses_hopper_kernel(config) ? resolve_for_hopper_kernel(config, signature, target)
                                    : resolve_for_wave_kernel(config, signature, target);
}

constexpr Rule first_broken_rule(const Plan& plan, Target target) {
  return uses_hopper_kernel(plan.config) ? first_broken_hopper_rule(plan, target)
                                         : first_broken_wave_rule(plan, target);
}

// The LDS that one K tile of A and B takes.
constexpr int stage_bytes(const Plan& plan) {
  return uses_hopper_kernel(plan.config) ? hopper_plan(plan).stage_bytes()
                                         : wave_plan(plan).stage_bytes();
}

constexpr KernelCosts kernel_costs(const Plan& plan) {
  return uses_hopper_kernel(plan.config) ? hopper_costs(hopper_plan(plan))
                                         : wave_costs(wave_plan(plan));
}

constexpr int raster_group_rows(const Plan& plan, const GemmProblem& p) {
  if (!uses_hopper_kernel(plan.config)) return wave_raster_group_rows;
  return hopper_raster_group_rows(plan.worker_tile().m, p.m, p.n, p.experts != 0);
}

// Whether two plans for one signature and target add an output's products in the same order, and
// so give the same bits if K is not split. Neither the tile's M and N nor the loads matter.
constexpr bool adds_in_same_order(const Plan& x, const Plan& y) {
  return x.config.family == y.config.family && x.mma == y.mma && x.lds_type == y.lds_type &&
         x.config.tile.k == y.config.tile.k && x.config.waves.k == y.config.waves.k &&
         (uses_hopper_kernel(x.config) || reads_k_in_same_order(wave_plan(x), wave_plan(y)));
}

// Why a plan's kernel cannot take an aligned operand, by limits of its own; null if it can.
constexpr const char* kernel_refusal(const Plan& plan, const Storage& storage) {
  return uses_hopper_kernel(plan.config) ? hopper_refusal(storage) : nullptr;
}

// Whether a target's fastest kernel multiplies an fp8 problem without widening it.
constexpr bool multiplies_float8(Signature signature, Target target) {
  if (target == Target::sm_90) return wgmma_multiplies_float8(signature);
  return native_float8(signature, target, Family::automatic).has_value();
}

// Calls visit(row) for each row of the built-in tables that is for these inputs on this target.
// The order breaks ties between equal estimates.
template <class F>
constexpr void for_each_table_row(Inputs inputs, Target target, Grouping grouping, bool fused,
                                  const F& visit) {
  const auto offer = [&](const TableRow& row) {
    if (row.inputs == inputs && row.targets.has(target)) visit(row);
  };
  for (const TableRow& row : xdl_rows::table) offer(row);
  for (const TableRow& row : wmma_rows::table) offer(row);
  for (const TableRow& row : dl_rows::table) offer(row);
  if (target != Target::sm_90) return;  // The last two tables are NVIDIA's alone.
  for (const TableRow& row : hopper_rows::table) {
    // TMA needs each matrix's address on the host.
    if (grouping != Grouping::pointers) offer(hopper_row_for(row, grouping, fused));
  }
  for (const TableRow& row : mma_sync_rows::table) offer(row);
}

}  // namespace ck::inline v1::detail
