// Chooses an instance and a split of K for a problem, by the cost model.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>

#include "ck/host/cost.hpp"
#include "ck/host/instance.hpp"

namespace ck::inline v1::detail {

struct Choice {
  const GemmInstance* instance = nullptr;  // Null if all refuse.
  int split_k = 1;
  bool realigns = false;
  std::size_t workspace_bytes = 0;
  double cycles = 0;

  [[nodiscard]] std::string name() const {
    if (instance == nullptr) return {};
    return joined({instance->name(), realigns ? "_realigned" : "",
                   split_k == 1 ? "" : joined({" ", split_text(split_k)})});
  }
};

// A call, and the instances among which it is to choose.
struct Dispatch {
  std::span<const GemmInstance> instances;
  GemmCall call;
};

// Over a shorter K, plain fp32 has less than half the error of split precision.
inline constexpr int shortest_split_precision_k = 64;

// Whether a kernel in split precision should leave a problem to one of the others.
inline bool yields_to_plain_fp32(const Plan& plan, const GemmProblem& p,
                                 std::span<const GemmInstance> instances) {
  if (plan.planes() == 1 || p.k >= shortest_split_precision_k) return false;
  for (const GemmInstance& other : instances) {
    if (other.plan.planes() == 1) return true;
  }
  return false;
}

// For a canonical call, on its operands as they are. Only a kernel under `limit` cycles will do.
inline Choice choose_kernel(std::span<const GemmInstance> instances, const GemmCall& call,
                            const Device& device, std::optional<double> limit = {}) {
  const GemmProblem& p = call.problem;
  const CostModel model(p, device);
  Choice best;
  const auto consider = [&](const GemmInstance& instance, const CostModel::Load& load,
                            int split_k) {
    const double cycles = model.cycles(load, split_k);
    if (limit && cycles >= *limit) return;
    const std::size_t bytes = split_k != stream_k
                                  ? workspace_bytes(p, split_k)
                                  : stream_k_bytes(instance.plan, p, device.compute_units);
    if (split_k != call.split() && bytes > call.workspace_bytes) return;
    best = {&instance, split_k, false, bytes, cycles};
    limit = cycles;
  };
  const auto might_win = [&](const CostModel::Load& load, bool is_split) {
    return !limit || model.might_beat(load, is_split, *limit);
  };
  // Tables run from large tiles to small ones, and an early good choice spares most estimates.
  const bool small = min_of(p.m, p.n) < 512;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    const GemmInstance& instance = instances[small ? instances.size() - 1 - i : i];
    const Plan& plan = instance.plan;
    if (instance.refusal(call, device.target) != nullptr) continue;
    if (p.empty()) return {.instance = &instance};
    if (yields_to_plain_fp32(plan, p, instances)) continue;

    const CostModel::Load load = model.load_of(plan, instance.costs);
    if (call.split() != 1 || might_win(load, false)) consider(instance, load, call.split());
    const bool may_split = call.split_k == 0 && call.workspace_bytes != 0;
    if (!may_split || !might_win(load, true)) continue;
    int last = 1;
    for (int per_unit = 1; per_unit <= instance.costs.kernel.workgroups_per_unit; per_unit *= 2) {
      const int split_k = CostModel::split_to_fill(load, per_unit);
      if (split_k > last) consider(instance, load, last = split_k);
    }
    if (3 * load.tiles_per_unit > 1) consider(instance, load, stream_k);
  }
  return best;
}

// For a valid call. A split_k of 0 leaves the split open, within the workspace given.
inline Choice choose(std::span<const GemmInstance> instances, const GemmCall& given,
                     const Device& device) {
  const GemmCall call = canonical(given);
  const Choice plain = choose_kernel(instances, call, device);
  if (!Realignment::is_needed(call)) return plain;
  const Realignment realignment(call);
  if (realignment.copy_count == 0) return plain;

  const double copying =
      realignment.copy_count * cost::copy +
      2 * static_cast<double>(realignment.bytes) / (cost::workspace_bytes * device.compute_units);
  std::optional<double> limit;
  if (plain.instance != nullptr) limit = plain.cycles - copying;
  Choice copied = choose_kernel(instances, realignment.call, device, limit);
  copied.realigns = true;
  copied.workspace_bytes += realignment.bytes;
  copied.cycles += copying;
  const bool fits = copied.workspace_bytes <= call.workspace_bytes;
  return copied.instance != nullptr && fits ? copied : plain;
}

// What `choose` would use of a workspace of any size. 0 for a call that will be refused.
inline std::size_t best_workspace_bytes(std::span<const GemmInstance> instances, GemmCall call) {
  const Device& device = current_device();
  if (!validate(call.problem) || !device.status) return 0;
  call.workspace = nullptr;
  call.workspace_bytes = std::numeric_limits<std::size_t>::max();
  return choose(instances, call, device).workspace_bytes;
}

// Why none of the instances runs some canonical calls. It is always a failure.
[[gnu::cold]] inline Status refusal_of_all(std::span<const GemmInstance> instances,
                                           std::span<const GemmCall> calls, const Device& device) {
  for (const GemmInstance& instance : instances) {
    if (!instance.plan.targets.has(device.target)) continue;
    for (const GemmCall& call : calls) {
      if (const char* reason = instance.refusal(call, device.target)) {
        return failure({instance.name(), " refuses on ", device.chip, ": ", reason});
      }
    }
  }
  return failure({"no kernel for this config and type was built for ", device.chip});
}

// Checks the call, and enqueues it on the instance that should be fastest.
inline Status run_best(std::span<const GemmInstance> instances, const GemmCall& call) {
  if (Status status = validate(call); !status) return status;
  const Device& device = current_device();
  if (!device.status || call.problem.empty()) return device.status;
  const Choice choice = choose(instances, call, device);
  GemmCall chosen = canonical(call);
  if (choice.instance == nullptr) return refusal_of_all(instances, {&chosen, 1}, device);
  if (choice.realigns) {
    const Realignment realignment(chosen);
    const GemmInstance::Copy copy[] = {choice.instance->copy_a, choice.instance->copy_b};
    for (int i = 0; i < 2; ++i) {
      if (realignment.copies[i].in == nullptr || call.dry_run) continue;
      if (Status status = copy[i](realignment.copies[i]); !status) return status;
    }
    chosen = realignment.call;
  }
  chosen.split_k = choice.split_k;
  return choice.instance->launch(chosen, device);
}

}  // namespace ck::inline v1::detail
