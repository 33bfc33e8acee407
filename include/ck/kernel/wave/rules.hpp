// What makes a config legal for the wave kernel. kernel/common/config.hpp has each rule's message.
#pragma once

#include "ck/kernel/common/rules.hpp"
#include "ck/kernel/wave/families.hpp"

namespace ck::inline v1::detail {

// Each rule may assume that those before it hold.
constexpr Rule first_broken_wave_rule(const Plan& given, Target target) {
  if (const Rule rule = first_broken_common_rule(given); rule != Rule::none) return rule;
  if (given.mma == no_mma) return Rule::instruction;

  const WavePlan plan = wave_plan(given);
  const GemmShape tile = plan.tile, waves = plan.waves;
  // A chunk of an operand that is not K-major holds one k of several rows, and the epilogue's
  // vectors have up to 8 real numbers.
  const auto least_rows = [](Operand op) {
    return op.bits == 8 && !op.stays_narrow ? 16 : is_complex(op.type) ? 4 : 8;
  };
  if (tile.m % least_rows(plan.a) != 0 || tile.n % least_rows(plan.b) != 0) return Rule::tile_rows;
  // advance_offset() relies on these, and on the tile's K, being powers of two.
  if (!is_power_of_two(waves.m) || !is_power_of_two(waves.n) || !is_power_of_two(waves.k)) {
    return Rule::wave_counts;
  }
  if (plan.threads() > max_threads) return Rule::threads;
  if (tile.m % (waves.m * instruction_rows(plan.mma, Side::a)) != 0 ||
      tile.n % (waves.n * instruction_rows(plan.mma, Side::b)) != 0) {
    return Rule::wave_tile;
  }

  const int half = tile.n / 2;
  if (plan.b.halves && (!is_power_of_two(half) || half % least_rows(plan.b) != 0 ||
                        half % (waves.n * instruction_rows(plan.mma, Side::b)) != 0)) {
    return Rule::halves;
  }

  // A row of each operand's K tile must hold a whole chunk, and each wave along K a whole step.
  const int step = plan.step;
  const int k_per_chunk = 8 * chunk_bytes / min_of(plan.a.bits, plan.b.bits);
  if (!is_power_of_two(tile.k) || tile.k < k_per_chunk || tile.k < waves.k * step) {
    return Rule::tile_depth;
  }

  const int most_stages = plan.direct && !plan.ping_pong ? most_direct_stages : 2;
  if (plan.stages < 1 || plan.stages > most_stages) return Rule::stages;
  if (plan.stages == 1 && (plan.direct || plan.ping_pong)) return Rule::two_stages;
  if (plan.ping_pong && plan.threads() == plan.wave_size) return Rule::two_halves;
  if (plan.prefetch < 1 || plan.prefetch > max_prefetch) return Rule::prefetch;
  if (given.config.cluster != GemmShape{}) return Rule::cluster;
  return plan.lds_bytes() <= info(target).lds_bytes ? Rule::none : Rule::lds;
}

}  // namespace ck::inline v1::detail
