// When the wave kernel loads its weights non-temporally, so that they do not push all else out of
// the caches. The weights are the operand on the longer side of a thin tile.
#pragma once

#include "ck/kernel/common/call.hpp"
#include "ck/kernel/wave/plan.hpp"

namespace ck::inline v1::detail {

constexpr bool has_weights(const WavePlan& plan) {
  return plan.aligned && min_of(plan.tile.m, plan.tile.n) <= 32;
}

// On NVIDIA the hint concerns only L1, which is of no use to weights that are streamed.
constexpr bool always_reads_weights_once(const WavePlan& plan) {
  return plan.family == Family::mma_sync && plan.streams();
}

// Each weight must be read by one workgroup alone. And they must be many: fewer may well stay in a
// cache until the next call. The limit is that above which hipBLASLt's winners on gfx950 do this.
constexpr bool reads_weights_once(const WavePlan& plan, const GemmProblem& p) {
  constexpr double least_bytes = 32e6;
  if (!has_weights(plan)) return false;
  const bool b = weights_are_b(plan);
  const std::int64_t experts = max_of(p.experts, 1);
  const bool spans_short_side = b ? ceil_div(p.m, experts) <= plan.tile.m : p.n <= plan.tile.n;
  const Storage& weights = b ? p.b : p.a;
  const bool is_broadcast = (p.batch > 1 && weights.batch_stride == 0) ||
                            (p.outer_batch > 1 && weights.outer_stride == 0);
  const double lines = static_cast<double>(b ? p.n * experts : p.m);
  const double bytes = lines * static_cast<double>(p.k) * static_cast<double>(p.matrices()) *
                       info(b ? p.type_b() : p.type_a()).bits() / 8;
  return spans_short_side && !is_broadcast && bytes > least_bytes;
}

}  // namespace ck::inline v1::detail
