// What makes a plan legal. One list serves both static_assert and code that searches configs.
#pragma once

#include "ck/kernel/hopper/layout.hpp"
#include "ck/kernel/wave/plan.hpp"

namespace ck::inline v1::detail {

// Each rule may assume those before it. In scope: what first_broken_rule() defines.
#define CK_GEMM_RULES(RULE)                                                                        \
  RULE(positive, tile.m > 0 && tile.n > 0 && tile.k > 0 && config.occupancy > 0,                   \
       "make .tile's three sizes and .occupancy positive")                                         \
  RULE(xdl_size, config.xdl_size == 16 || config.xdl_size == 32, "set .xdl_size to 16 or 32")      \
  RULE(precision, config.precision == Precision::full || plan.signature.input == DataType::f32,    \
       "leave .precision unset: only float inputs have a choice")                                  \
  RULE(instruction, wgmma || plan.mma != no_mma,                                                   \
       "no instruction of this .family and .xdl_size takes this type and .precision: leave them "  \
       "at their defaults")                                                                        \
  RULE(tile_rows, tile.m % 16 == 0 && tile.n % 16 == 0, "make .tile's M and N multiples of 16")    \
  RULE(                                                                                            \
      wave_counts,                                                                                 \
      wgmma || (is_power_of_two(waves.m) && is_power_of_two(waves.n) && is_power_of_two(waves.k)), \
      "make each of .waves a power of two")                                                        \
  RULE(threads, plan.waves() * plan.wave <= 1024,                                                  \
       "use fewer .waves: a workgroup has at most 1024 threads")                                   \
  RULE(wave_tile,                                                                                  \
       wgmma || (tile.m % (waves.m * mma_info(plan.mma).n) == 0 &&                                 \
                 tile.n % (waves.n * mma_info(plan.mma).m) == 0),                                  \
       "give each wave whole instructions: make .tile's M and N multiples of 16 times those of "   \
       ".waves, or of 32 times for DL and an .xdl_size of 32")                                     \
  RULE(tile_depth,                                                                                 \
       wgmma || (is_power_of_two(tile.k) && tile.k * narrowest >= chunk_bytes &&                   \
                 tile.k >= waves.k * step_depth(mma_info(plan.mma), info(plan.staged).bytes)),     \
       "make .tile's K a larger power of two: each lane of each wave reads 16 bytes of it")        \
  RULE(stages, wgmma ? config.stages >= 2 : config.stages == 1 || config.stages == 2,              \
       "set .stages to 1 or 2 (with wgmma, 2 or more)")                                            \
  RULE(two_stages, wgmma || config.stages == 2 || !(config.direct || config.ping_pong),            \
       "set .stages to 2 for .direct and .ping_pong")                                              \
  RULE(two_halves, !config.ping_pong || (plan.waves() == 1) == wgmma,                              \
       "give .ping_pong at least two .waves, or with wgmma just one")                              \
  RULE(prefetch, config.prefetch >= 1 && config.prefetch <= 8, "set .prefetch from 1 to 8")        \
  RULE(cluster, wgmma || config.cluster == GemmShape{},                                            \
       "leave .cluster unset: only wgmma has clusters")                                            \
  RULE(wgmma_shape, !wgmma || HopperLayout{plan}.has_instruction(),                                \
       "wgmma needs aligned inputs, a .tile K of 64 (128 for its own fp8, 32 if split), and 1 to " \
       "3 warpgroups in .waves, each with a multiple of 64 rows and a column count that "          \
       "ck/arch/nvidia/wgmma.hpp lists")                                                           \
  RULE(wgmma_registers,                                                                            \
       !wgmma || plan.waves() < 3 || tile.n / waves.n <= HopperLayout::widest_of_four,             \
       "give each of three warpgroups at most 192 columns of .tile")                               \
  RULE(wgmma_cluster, !wgmma || HopperLayout{plan}.cluster_divides(),                              \
       "use a .cluster of 1, 2 or 4 along M and N that splits .tile into multiples of 8 rows, "    \
       "and none with inputs that are converted")                                                  \
  RULE(wgmma_occupancy, !wgmma || config.occupancy == 1 || HopperLayout{plan}.consumers() == 1,    \
       "leave .occupancy at 1: several warpgroups share out all of a multiprocessor's registers")  \
  RULE(lds, (wgmma ? HopperLayout{plan}.bytes() : uniform_lds_bytes(plan)) <= lds_limit,           \
       "the tiles do not fit in LDS: shrink .tile or use fewer .stages")

#define CK_RULE_NAME(name, condition, advice) name,
enum class Rule { none, CK_GEMM_RULES(CK_RULE_NAME) };
#undef CK_RULE_NAME

constexpr Rule first_broken_rule(const Plan& plan, Target target) {
  const GemmConfig& config = plan.config;
  const GemmShape tile = config.tile;
  const GemmShape waves = config.waves;
  const bool wgmma = config.family == Family::wgmma;
  const int narrowest =
      min_of(info(plan.signature.type_a).bytes, info(plan.signature.type_b).bytes);
  const int lds_limit = info(target).lds_bytes;
#define CK_RULE_TEST(name, condition, advice) \
  if (const bool holds = (condition); !holds) return Rule::name;
  CK_GEMM_RULES(CK_RULE_TEST)
#undef CK_RULE_TEST
  return Rule::none;
}

// What to change in a config that breaks a rule; null for none.
constexpr const char* advice_for(Rule broken) {
#define CK_RULE_ADVICE(name, condition, advice) \
  if (broken == Rule::name) return advice;
  CK_GEMM_RULES(CK_RULE_ADVICE)
#undef CK_RULE_ADVICE
  return nullptr;
}

template <Rule Broken>
struct RequireLegalConfig {
#define CK_RULE_ASSERT(name, condition, advice) static_assert(Broken != Rule::name, advice);
  CK_GEMM_RULES(CK_RULE_ASSERT)
#undef CK_RULE_ASSERT
  static constexpr bool value = Broken == Rule::none;
};

#undef CK_GEMM_RULES

}  // namespace ck::inline v1::detail
