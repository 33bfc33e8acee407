// The wave kernel's families of instructions, and how a config becomes a plan for one of them.
//
// A family is a struct in a file of its own, beside its table. It has:
//
//   Tile<Plan, Operand, Rows>       an operand's LDS tile
//   Fragment<Plan, Tile, Side, Waves>
//                                   what a lane reads of that tile in one step
//   step_depth(plan)                the least K of such a step
//   can_load_directly(plan)         whether loads straight into LDS can fill the tiles
//   spreads_accesses                whether the main loop spreads memory accesses among its MMAs
//   costs                           its constants for the cost model
//
// These files hold no hardware primitives, so that plain C++ can use the rules and tables.
#pragma once

#include <optional>

#include "ck/kernel/wave/dl.hpp"
#include "ck/kernel/wave/mma_sync.hpp"
#include "ck/kernel/wave/wmma.hpp"
#include "ck/kernel/wave/xdl.hpp"

namespace ck::inline v1::detail {

template <Family F>
using FamilyOf =
    std::conditional_t<F == Family::dl, Dl,
                       std::conditional_t<F == Family::wmma, Wmma,
                                          std::conditional_t<F == Family::mma_sync, MmaSync, Xdl>>>;

// Returns visit(FamilyOf<family>{}), for a family that is known only at run time.
template <class F>
constexpr auto visit_family(Family family, const F& visit) {
  if (family == Family::dl) return visit(Dl{});
  if (family == Family::wmma) return visit(Wmma{});
  return family == Family::mma_sync ? visit(MmaSync{}) : visit(Xdl{});
}

// Whether a target's scaled MFMA takes both operands as they are, and their scales.
constexpr bool has_scaled_mma(const Signature& signature, Target target) {
  const auto takes = [](DataType type, ScaleFormat scales) {
    return scales.is_mx() &&
           (type == DataType::e4m3 || type == DataType::e5m2 || type == DataType::e2m1);
  };
  return targets::mx_products.has(target) && signature.a_k_major() && signature.b_k_major() &&
         takes(signature.type_a, signature.form_a.scales) &&
         takes(signature.type_b, signature.form_b.scales);
}

// A narrow operand is best widened in the fragments, which saves most of its way through LDS. But
// the waves that share it would each do that, so bytes stay narrow only where none do, or where
// they are few.
constexpr bool stays_narrow(const WavePlan& plan, Operand operand, int rows, int sharing_waves) {
  if (!plan.aligned || plan.family == Family::dl || operand.order != Major::k) return false;
  return plan.scaled_mma || (operand.bits < 16 && info(plan.lds_type).bytes == 2 &&
                             (operand.bits == 4 || sharing_waves == 1 || rows <= 16));
}

// Deeper steps apply scales less often, and read narrow elements in wider pieces.
constexpr int step_of(const WavePlan& plan, int scale_depth) {
  const int least = visit_family(plan.family, [&](auto family) { return family.step_depth(plan); });
  if (plan.family == Family::dl || plan.scaled_mma) return least;
  const Operand narrower = plan.a.bits < plan.b.bits ? plan.a : plan.b;
  if (plan.folds_scales(narrower)) return plan.chunk_depth(narrower);
  int wanted = plan.scales_in_loop() ? 128 : narrower.stays_narrow ? 64 : least;
  if (plan.streams()) wanted = max_of(plan.chunk_depth(narrower), 64);
  wanted = min_of(wanted, scale_depth);
  return max_of(min_of(wanted, plan.tile.k / max_of(plan.waves.k, 1)), least);
}

constexpr WavePlan wave_plan(const Plan& plan) {
  const GemmConfig& config = plan.config;
  WavePlan result{.a = plan.signature.operand_a(),
                  .b = plan.signature.operand_b(),
                  .lds_type = plan.lds_type,
                  .planes = plan.planes(),
                  .family = config.family,
                  .mma = plan.mma,
                  .tile = config.tile,
                  .waves = config.waves,
                  .stages = config.stages,
                  .prefetch = config.prefetch,
                  .direct = config.direct,
                  .ping_pong = config.ping_pong,
                  .aligned = config.aligned,
                  .occupancy = config.occupancy,
                  .wave_size = plan.wave,
                  .lds_banks = plan.lds_banks,
                  .targets = plan.targets,
                  .step = 0,
                  .scaled_mma = plan.signature.scale_depth() == 32 && is_float8(plan.lds_type)};
  // All four layouts share one unaligned kernel.
  if (!config.aligned) result.a.order = result.b.order = Major::run_time;
  if (result.a.gathered) result.a.order = Major::k;
  if (plan.mma == no_mma) return result;
  result.a.stays_narrow = stays_narrow(result, result.a, config.tile.m, config.waves.n);
  result.b.stays_narrow = stays_narrow(result, result.b, config.tile.n, config.waves.m);
  result.step = step_of(result, plan.signature.scale_depth());
  return result;
}

// Whether the main loop spreads its accesses among its MMAs. The wait for a tile's scales is also
// one for all direct loads, which in a K tile of one step would have had no time to arrive.
constexpr bool is_interleaved(const WavePlan& plan) {
  const bool waits_too_soon =
      plan.direct && plan.scales_in_loop() && plan.tile.k == plan.step * plan.waves.k;
  return plan.aligned && !plan.streams() && !waits_too_soon &&
         visit_family(plan.family, [](auto family) { return family.spreads_accesses; });
}

// For two plans with the same instruction and the same K tile. An operand that stays narrow may be
// widened to a fraction of its value, so that tiny sums round otherwise.
constexpr bool reads_k_in_same_order(const WavePlan& x, const WavePlan& y) {
  return x.step == y.step && x.streams() == y.streams() && x.a.stays_narrow == y.a.stays_narrow &&
         x.b.stays_narrow == y.b.stays_narrow &&
         (x.family != Family::mma_sync || MmaSync::interleave(x) == MmaSync::interleave(y));
}

// Whether a target has an instruction of this family for a type. `automatic` means any family.
constexpr bool has_wave_instruction(Target target, DataType type, Family family) {
  return find_mma(target, type, family, 16) != no_mma;
}

// The fp8 type as which a target's instructions take an input, if they take it at all.
constexpr std::optional<DataType> native_float8(const Signature& signature, Target target,
                                                Family family) {
  // Their steps are deeper than the shortest blocks of scales.
  if (!is_float8(signature.input) || signature.scale_depth() < 128) return {};
  if (has_wave_instruction(target, signature.input, family)) return signature.input;
  const bool halves_to_fnuz = signature.input == DataType::e4m3 && !signature.mixed() &&
                              has_wave_instruction(target, DataType::e4m3_fnuz, family);
  return halves_to_fnuz ? std::optional(DataType::e4m3_fnuz) : std::nullopt;
}

// Chooses the type in LDS and the instruction, and decides whether loads can be direct.
constexpr Plan resolve_for_wave_kernel(GemmConfig config, Signature signature, Target target) {
  DataType lds_type = lds_type_for(signature.input, config.precision, target, false);
  const int depth_per_wave = config.tile.k / max_of(config.waves.k, 1);
  const auto float8 = native_float8(signature, target, config.family);
  // A tile that is too shallow for FNUZ's instruction is widened, as on chips that have none.
  if (float8 && (float8 == signature.input || depth_per_wave >= 64)) lds_type = *float8;
  if (has_scaled_mma(signature, target) && config.aligned && config.xdl_size == 16 &&
      depth_per_wave >= 128 && has_wave_instruction(target, DataType::e4m3, config.family)) {
    lds_type = DataType::e4m3;
  }
  if (lds_type == DataType::bf16 && config.precision == Precision::full &&
      !has_wave_instruction(target, DataType::bf16, config.family)) {
    lds_type = DataType::f32;
  }
  // mma.sync has no fp32, but its fp64 is as fast as the vector unit's fp32.
  DataType multiplied = info(lds_type).real;
  if (config.family == Family::mma_sync && multiplied == DataType::f32) multiplied = DataType::f64;
  const MmaId mma = find_mma(target, multiplied, config.family, config.xdl_size,
                             config.tile.m / max_of(config.waves.m, 1),
                             config.tile.n / max_of(config.waves.n, 1));
  if (mma != no_mma) config.family = mma_info(mma).family;
  // Only the unaligned kernels' copy widens 4-bit elements, as DL needs.
  if (config.family == Family::dl && (is_4_bit(signature.type_a) || is_4_bit(signature.type_b)))
    config.aligned = false;
  Plan plan{signature, config, mma, info(target).wave, info(target).lds_banks, target, lds_type};
  plan.config.direct = config.direct && config.aligned && targets::direct_loads.has(target) &&
                       visit_family(config.family, [&](auto family) {
                         return family.can_load_directly(wave_plan(plan));
                       });
  // Only direct loads can fill more than two stages.
  if (config.direct && !plan.config.direct && config.stages <= most_direct_stages) {
    plan.config.stages = min_of(config.stages, 2);
  }
  return plan;
}

}  // namespace ck::inline v1::detail
