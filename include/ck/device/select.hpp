// Chooses an instance and a number of K slices for a problem, from an estimate of their times.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "ck/device/instance.hpp"

namespace ck::inline v1::detail {

// What one compute unit does in a cycle. Only the ratios between instances matter.
struct UnitRates {
  double multiply_adds;
  double load_bytes;
};

inline UnitRates unit_rates(const Plan& plan) {
  const double scale =
      (is_complex(plan.signature.input) ? 1.0 : 2.0) / info(plan.staged_type()).bytes;
  const double load_bytes = plan.config.aligned ? 32 : 4.0 * plan.element_bytes() - 1;
  switch (plan.config.family) {
    case Family::wgmma:
      return {2048 * scale, 64};
    case Family::dl:
      return {128 * scale, min_of(load_bytes, 32)};
    case Family::wmma:
      return {256 * scale, min_of(load_bytes, 32)};
    default:
      return {(plan.element_bytes() > 2 ? 256 : 1024) * scale, min_of(load_bytes, 32)};
  }
}

// Of one more kernel, which moves so many bytes through the workspace.
inline double extra_pass_cycles(std::size_t bytes, int units) {
  constexpr double launch = 4000, bytes_per_cycle = 8;
  return launch + static_cast<double>(bytes) / (bytes_per_cycle * units);
}

// A model's estimate, in cycles: the busiest compute unit's tiles, each bound by its arithmetic or
// its loads, and then the sum of the slices.
inline double estimated_cycles(const Plan& plan, const GemmProblem& p, int slices, int units) {
  constexpr double tile_latency = 1500;
  const GemmShape tile = plan.config.tile;
  const GemmShape cluster = plan.config.cluster;
  const UnitRates rates = unit_rates(plan);
  const auto count = [](std::int64_t size, int step, int group) {
    return static_cast<double>(round_up(ceil_div(size, step), group));
  };

  const double tiles = count(p.m, tile.m, cluster.m) * count(p.n, tile.n, cluster.n) *
                       static_cast<double>(p.batch) * slices;
  const double passes = count(ceil_div(p.k, slices), tile.k,
                              max_of(plan.config.prefetch, min_of(plan.config.stages, 2)));
  const double arithmetic = 1.0 * tile.m * tile.n * tile.k / rates.multiply_adds;
  // L2 keeps about three quarters of the units at their full rate.
  const double crowding = std::clamp(tiles / units, 0.75, 1.0) / 0.75;
  const double loads = plan.stage_bytes() / rates.load_bytes * crowding;
  // The two overlap, but never perfectly.
  const double pass = max_of(arithmetic, loads) + 0.25 * min_of(arithmetic, loads);
  const double store = 1.0 * tile.m * tile.n * plan.accumulator_bytes() / 64;
  const double product = tile_latency + std::ceil(tiles / units) * (passes * pass + store);
  if (slices == 1) return product;
  return product + extra_pass_cycles(workspace_bytes(p, slices), units);
}

struct Choice {
  const GemmInstance* instance = nullptr;  // Null if all refuse.
  int split_k = 1;
  bool realigns = false;
  std::size_t workspace_bytes = 0;
  double cycles = std::numeric_limits<double>::infinity();
};

// For a canonical call, on its operands as they are.
inline Choice choose_kernel(std::span<const GemmInstance> instances, const GemmCall& call,
                            const Device& device) {
  constexpr int most_slices = 64;
  const int first = call.slices();
  int last = first;
  while (call.split_k == 0 && last < most_slices && 2 * last <= call.problem.k &&
         workspace_bytes(call.problem, 2 * last) <= call.workspace_bytes) {
    last *= 2;
  }

  Choice best;
  for (const GemmInstance& instance : instances) {
    if (instance.refusal(call, device.target) != nullptr) continue;
    for (std::int64_t next = first; next <= last; next *= 2) {
      const auto slices = static_cast<int>(next);
      const double cycles =
          estimated_cycles(instance.plan, call.problem, slices, device.compute_units);
      if (cycles < best.cycles) best = {.instance = &instance, .split_k = slices, .cycles = cycles};
    }
  }
  best.workspace_bytes = workspace_bytes(call.problem, best.split_k);
  return best;
}

// For a valid call. A split_k of 0 leaves the number of slices open, within the workspace given.
inline Choice choose(std::span<const GemmInstance> instances, const GemmCall& given,
                     const Device& device) {
  const GemmCall call = canonical(given);
  const Choice plain = choose_kernel(instances, call, device);
  const Realignment realignment(call);
  if (realignment.copy_count == 0) return plain;

  Choice copied = choose_kernel(instances, realignment.call, device);
  copied.realigns = true;
  copied.workspace_bytes += realignment.bytes;
  copied.cycles += extra_pass_cycles(2 * realignment.bytes, device.compute_units);
  return copied.cycles < plain.cycles ? copied : plain;
}

// What `choose` would use of a workspace of any size. 0 for a call that will be refused.
inline std::size_t best_workspace_bytes(std::span<const GemmInstance> instances, GemmCall call) {
  const Device& device = current_device();
  if (!validate(call.problem) || !device.status) return 0;
  call.workspace = nullptr;
  call.workspace_bytes = std::numeric_limits<std::size_t>::max();
  return choose(instances, call, device).workspace_bytes;
}

// Checks the call, and enqueues it on the instance that should be fastest.
inline Status run_best(std::span<const GemmInstance> instances, const GemmCall& call) {
  if (Status status = validate(call); !status) return status;
  const Device& device = current_device();
  if (!device.status || call.problem.empty()) return device.status;
  const Choice choice = choose(instances, call, device);
  if (choice.instance == nullptr) {
    for (const GemmInstance& instance : instances) {
      if (instance.plan.targets.has(device.target)) return instance.supports(call);
    }
    return Status::error("no kernel for this config and type was built for " + device.chip);
  }
  GemmCall chosen = canonical(call);
  if (choice.realigns) {
    const Realignment realignment(chosen);
    for (const PermuteCall& copy : std::span(realignment.copies, realignment.copy_count)) {
      if (Status status = choice.instance->copy(copy); !status) return status;
    }
    chosen = realignment.call;
  }
  chosen.split_k = choice.split_k;
  return choice.instance->launch(chosen, device);
}

}  // namespace ck::inline v1::detail
