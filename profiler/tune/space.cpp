#include "tune/space.hpp"

#include <algorithm>

#include "ck/host/select.hpp"
#include "runtime/runtime.hpp"

namespace profiler::tune {
namespace {

using ck::Family, ck::GemmConfig, ck::GemmShape;
using namespace ck::detail;
using Choices = std::set<int>;

Choices or_else(const Choices& given, const Choices& open) { return given.empty() ? open : given; }
Choices or_else(int given, const Choices& open) { return given == 0 ? open : Choices{given}; }

// Builds a cross product a field at a time: set(config, choice) for each config and each choice.
void vary(std::vector<GemmConfig>& configs, const Choices& choices, const auto& set) {
  for (GemmConfig config : std::exchange(configs, {})) {
    for (const int choice : choices) {
      set(config, choice);
      configs.push_back(config);
    }
  }
}

// The tile's M and N, and the waves that share them.
std::vector<GemmConfig> tilings_of(GemmConfig base, SearchSpace::Tiling tiling, Target target) {
  Choices sides{16, 32, 48, 64, 96, 128, 160, 192, 224, 256};
  if (base.family == Family::dl) sides.insert(8);
  std::vector configs{base};
  vary(configs, or_else(tiling.m, sides), [](auto& c, int x) { c.tile.m = x; });
  vary(configs, or_else(tiling.n, sides), [](auto& c, int x) { c.tile.n = x; });
  if (base.family == Family::xdl) {
    vary(configs, or_else(tiling.xdl_size, {16, 32}), [](auto& c, int x) { c.xdl_size = x; });
  }
  if (base.family == Family::wgmma) {
    vary(configs, {1, 2, 3}, [](auto& c, int x) { c.waves.m = x; });
    vary(configs, {1, 2}, [](auto& c, int x) { c.waves.n = x; });
    return configs;
  }
  // Where waves are half as wide, twice as many have the same threads.
  const int more = 64 / info(target).wave;
  const auto counts = [&](int given) {
    return given == 0 ? Choices{1, 2, 4, 8} : Choices{given, more * given};
  };
  vary(configs, counts(tiling.waves_m), [](auto& c, int x) { c.waves.m = x; });
  vary(configs, counts(tiling.waves_n), [](auto& c, int x) { c.waves.n = x; });
  std::erase_if(configs, [&](const GemmConfig& c) {
    return tiling.waves_m != 0 && c.waves.m * c.waves.n > more * tiling.waves_m * tiling.waves_n;
  });
  return configs;
}

// Every pipeline for one tiling.
std::vector<GemmConfig> pipelines_of(const GemmConfig& tiling, const SearchSpace& space,
                                     int element_bits, Target target) {
  std::vector configs{tiling};
  const int line = 128 * 8 / element_bits;
  Choices depths{line / 4, line / 2, line, 2 * line, 4 * line};
  if (tiling.tile.m + tiling.tile.n <= 64)
    depths.insert(8 * line);  // A thin tile has LDS to spare.
  vary(configs, or_else(space.tile_k, depths), [](auto& c, int x) { c.tile.k = x; });
  if (target == Target::sm_90) vary(configs, {1, 2}, [](auto& c, int x) { c.occupancy = x; });
  if (tiling.family == Family::wgmma) {
    vary(configs, {3, 4, 5, 6, 8, 10, 12, 14, 16}, [](auto& c, int x) { c.stages = x; });
    vary(configs, {0, 1}, [](auto& c, int x) { c.ping_pong = x != 0; });
    vary(configs, {1, 2}, [](auto& c, int x) { c.cluster.m = x; });
    vary(configs, {1, 2}, [](auto& c, int x) { c.cluster.n = x; });
    return configs;
  }
  // Waves split K only where the tile is too small to share.
  const bool is_small = tiling.tile.m * tiling.tile.n <= 64 * 64;
  vary(configs, or_else(space.waves_k, is_small ? Choices{1, 2, 4} : Choices{1}),
       [](auto& c, int x) { c.waves.k = x; });
  vary(configs, or_else(space.stages, {1, 2, 3, 4}), [](auto& c, int x) { c.stages = x; });
  vary(configs, or_else(space.prefetch, {1, 2, 4}), [](auto& c, int x) { c.prefetch = x; });
  vary(configs, or_else(space.direct, {0, 1}), [](auto& c, int x) { c.direct = x != 0; });
  vary(configs, or_else(space.ping_pong, {0, 1}), [](auto& c, int x) { c.ping_pong = x != 0; });
  return configs;
}

// Whether each field that is set can have an effect.
bool is_sensible(const Plan& plan, Target target) {
  const GemmConfig& config = plan.config;
  const int lds_in_use = config.occupancy * config.stages * stage_bytes(plan);
  if (lds_in_use > info(target).lds_bytes) return false;
  if (!config.aligned && (config.ping_pong || config.prefetch > 1)) return false;
  if (config.family != Family::wgmma) {
    return (!config.ping_pong || plan.waves() >= 8) && (!config.direct || config.prefetch == 1);
  }
  if (config.occupancy > 1 && config.cluster != GemmShape{}) return false;
  return 2 * lds_in_use > info(target).lds_bytes;
}

// Whether the built-in tables would keep such a kernel for this kind of call.
bool suits_call(const GemmConfig& config, Grouping grouping, bool fused) {
  if (config.family != Family::wgmma) return true;
  const auto adapted =
      hopper_row_for({.inputs = {}, .targets = Target::sm_90, .config = config}, grouping, fused);
  return !adapted.targets.empty() && adapted.config == config;
}

}  // namespace

bool may_fit_registers(const Plan& plan, Target target) {
  constexpr int addresses = 32, simds = 4;
  const GemmConfig& config = plan.config;
  const bool wgmma = config.family == Family::wgmma;
  const int waves = plan.waves() * (wgmma ? 4 : 1);
  const int threads = waves * plan.wave;
  const int layers = wgmma ? 1 : wave_plan(plan).layers();
  const int accumulator_bytes = info(info(plan.lds_type).accumulator).bytes;
  int bytes = config.tile.m * config.tile.n * layers * accumulator_bytes / threads;
  if (!wgmma) {
    const Mma& mma = mma_info(plan.mma);
    bytes += (config.ping_pong ? 1 : 2) * chunk_bytes *
             (config.tile.m / (config.waves.m * mma.n) + config.tile.n / (config.waves.n * mma.m));
    if (!config.direct) bytes += config.prefetch * stage_bytes(plan) / threads;
  }
  const int in_a_simd = targets::amd_wave32.has(target) ? 1024 : 512;
  const int addressable = targets::cdna.has(target) ? 512 : 256;
  const int neighbours = (waves * config.occupancy + simds - 1) / simds;
  return bytes / 4 + addresses <= std::min(addressable, in_a_simd / neighbours);
}

std::vector<Plan> plans_in(const SearchSpace& space, const GemmProblem& problem, bool aligned,
                           Target target, Grouping grouping) {
  const Signature signature = problem.signature();
  // Scaled and 4-bit operands may reach the matrix unit as they are stored, in deeper tiles.
  const bool stays_narrow =
      signature.has_scales() || is_4_bit(problem.type_a()) || is_4_bit(problem.type_b());
  const int element_bits = stays_narrow ? 8 : info(problem.input).bits();
  std::vector<Plan> plans;
  std::set<std::string> names;
  const auto plan_for = [&](Family family, int xdl_size) {
    return make_plan(
        {.tile = {}, .family = family, .xdl_size = xdl_size, .precision = problem.precision},
        signature, target);
  };
  using enum Family;
  for (const Family family : {wgmma, xdl, wmma, mma_sync, dl}) {
    const GemmConfig base{
        .tile = {}, .family = family, .aligned = aligned, .precision = problem.precision};
    if (!has_instruction(target, base)) continue;
    // DL never beats a matrix instruction.
    if (family == Family::dl && plan_for(Family::automatic, 16).config.family != family) continue;
    for (SearchSpace::Tiling tiling :
         space.tilings.empty() ? std::set{SearchSpace::Tiling{}} : space.tilings) {
      if (problem.d.order == Order::col_major) {  // Kernels compute its transpose.
        tiling = {tiling.n, tiling.m, tiling.waves_n, tiling.waves_m, tiling.xdl_size};
      }
      if (plan_for(family, 32).mma == no_mma) tiling.xdl_size = 16;
      if (std::max(tiling.m, tiling.n) > 1024) continue;
      for (const GemmConfig& tiled : tilings_of(base, tiling, target)) {
        for (const GemmConfig& config : pipelines_of(tiled, space, element_bits, target)) {
          const Plan plan = make_plan(config, signature, target);
          if (first_broken_rule(plan, target) == Rule::none && is_sensible(plan, target) &&
              suits_call(config, grouping, problem.fused) && may_fit_registers(plan, target) &&
              names.insert(GemmInstance{plan, nullptr}.name()).second) {
            plans.push_back(plan);
          }
        }
      }
    }
  }
  return plans;
}

ck::Precision searched_precision(const Problem& problem, Target target) {
  const GemmProblem& p = problem.gemm();
  if (has_instruction(target, {.tile = {}, .precision = p.precision})) return p.precision;
  const std::vector<GemmInstance> built_in = runtime::describe(key_of(problem), target);
  ck::Precision nearest = ck::Precision::full;
  for (const GemmInstance& instance : built_in) {
    const ck::Precision its = instance.plan.config.precision;
    if (its <= p.precision && !yields_to_plain_fp32(instance.plan, p, built_in))
      nearest = std::max(nearest, its);
  }
  return nearest;
}

}  // namespace profiler::tune
