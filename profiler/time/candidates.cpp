// The kernels to try on a problem.
#include <algorithm>
#include <chrono>

#include "ck/host/list.hpp"
#include "runtime/runtime.hpp"
#include "time/profile.hpp"

namespace profiler {
namespace {

using ck::detail::ceil_div, ck::detail::GemmCall, ck::detail::ListCall;

// Splitting K pays only while the output's tiles leave compute units idle.
std::vector<int> useful_splits(const GemmProblem& p, ck::GemmShape tile, int units) {
  const std::int64_t tiles = ceil_div(p.m, tile.m) * ceil_div(p.n, tile.n);
  std::vector<int> splits;
  if (p.empty() || tiles >= units || tiles * p.batch >= units) return {1};
  for (const int slices : {2, 3, 4, 8, 16, 32, 64}) {
    if (tiles * p.batch * slices <= 2 * units && p.k / slices >= 2 * tile.k) {
      splits.push_back(slices);
    }
  }
  // Emulated times rank nothing, so there one factor is enough to check the path.
  const std::ptrdiff_t kept = emulated ? 1 : 4;
  splits.erase(splits.begin(), splits.end() - std::min(kept, std::ssize(splits)));
  splits.insert(splits.begin(), 1);
  return splits;
}

std::vector<GemmCall> calls_of(const std::vector<Group>& groups, const Operands& all) {
  const auto at = [](const void* start, std::int64_t offset, DataType type) {
    auto* bytes = static_cast<std::byte*>(const_cast<void*>(start));
    return bytes == nullptr ? nullptr : bytes + offset * info(type).bytes;
  };
  std::vector<GemmCall> calls;
  calls.reserve(groups.size());
  for (const Group& group : groups) {
    const GemmProblem& p = group.gemm;
    calls.push_back({p, at(all.a, group.a, p.type_a()), at(all.b, group.b, p.type_b()), nullptr,
                     at(all.d, group.d, p.output)});
  }
  return calls;
}

// The call points into the problem, for its formula.
GemmCall call_of(const Problem& problem, int split_k, Operands operands) {
  operands.problem = problem.gemm();
  operands.split_k = split_k;
  operands.functor = &problem.formula;
  return operands;
}

std::vector<Candidate> gemm_candidates(const Problem& problem,
                                       std::span<const GemmInstance> instances,
                                       std::span<const int> split_ks) {
  const GemmProblem& p = problem.gemm();
  const int split_k = problem.split_k;
  const ck::detail::Device& device = current_device();
  // Null pointers stand for the fixture's, which are as well aligned.
  const GemmCall call = canonical(
      GemmCall{.problem = p,
               .split_k = split_k,
               .workspace_bytes = split_k <= 0 ? offered_workspace : workspace_bytes(p, split_k)});
  const ck::detail::Choice pick = choose(instances, call, device);

  std::vector<Candidate> candidates;
  for (const GemmInstance& instance : instances) {
    if (const char* refusal = instance.refusal(call, device.target)) {
      candidates.push_back({.kernel = {{}, 0, instance.name()}, .refusal = refusal});
      continue;
    }
    const auto workspace_for = [&](int slices) {
      return workspace_bytes(instance.plan, p, slices, device.compute_units);
    };
    std::vector<int> splits(split_ks.begin(), split_ks.end());
    if (split_k != 0) splits = {split_k};
    if (splits.empty()) {
      splits = useful_splits(call.problem, instance.plan.config.tile, device.compute_units);
      if (workspace_for(ck::stream_k) != 0 && !emulated) splits.push_back(ck::stream_k);
    }
    const bool is_pick = &instance == pick.instance && !pick.realigns;
    const int picked = !is_pick ? 0 : split_k != 0 ? split_k : pick.split_k;
    if (is_pick && std::ranges::count(splits, picked) == 0) splits.push_back(picked);
    for (const int slices : splits) {
      const auto launch = [=](const Operands& x) {
        return instance.run(call_of(problem, slices, x));
      };
      const Kernel kernel{launch, workspace_for(slices), instance.name()};
      const double cycles = estimated_cycles(instance.plan, call.problem, slices, device);
      candidates.push_back({kernel, slices, cycles, slices == picked});
    }
  }
  if (pick.realigns) {
    const auto launch = [=, instance = *pick.instance](const Operands& operands) {
      return run_best({&instance, 1}, call_of(problem, split_k, operands));
    };
    const Kernel kernel{launch, pick.workspace_bytes, pick.instance->name() + "_realigned"};
    candidates.push_back({kernel, pick.split_k, pick.cycles, true});
  }
  return candidates;
}

std::vector<Candidate> list_candidates(const Problem& problem,
                                       std::span<const GemmInstance> instances,
                                       std::span<const int> split_ks) {
  const ck::detail::Device& device = current_device();
  const std::vector<Group> groups = groups_of(problem);
  const std::vector<GemmCall> calls = calls_of(groups, Operands());  // Null pointers, as above.
  std::vector<int> splits(split_ks.begin(), split_ks.end());
  if (problem.split_k != 0 || splits.empty()) splits = {std::max(problem.split_k, 1)};
  const ListCall picked_list{calls, splits[0]};
  const auto parts = choose_parts(instances, picked_list, device);
  const bool in_two_launches = parts[1].instance != nullptr;
  const auto launch_on = [&](std::span<const GemmInstance> allowed, int slices) {
    return [=](const Operands& x) {
      const std::vector<GemmCall> placed = calls_of(groups, x);
      return run_best(allowed, ListCall{placed, slices, x.workspace, x.workspace_bytes, x.stream});
    };
  };

  std::vector<Candidate> candidates;
  for (const GemmInstance& instance : instances) {
    if (const char* reason = refusal(instance, {calls}, device.target)) {
      candidates.push_back({.kernel = {{}, 0, instance.name()}, .refusal = reason});
      continue;
    }
    for (const int slices : splits) {
      const ListCall list{calls, slices};
      candidates.push_back(
          {{launch_on({&instance, 1}, slices), list.needed_bytes(), instance.name()},
           slices,
           estimated_cycles(instance.plan, list, device),
           !in_two_launches && &instance == parts[0].instance && slices == splits[0]});
    }
  }
  if (in_two_launches) {
    double cycles = 0;
    for (const ck::detail::ListPart& part : parts) {
      std::vector<GemmCall> taken;
      for (std::size_t i = 0; i < calls.size(); ++i) {
        if (part.takes[i]) taken.push_back(calls[i]);
      }
      cycles += estimated_cycles(part.instance->plan, ListCall{taken, splits[0]}, device);
    }
    const Kernel kernel{launch_on(instances, splits[0]), picked_list.needed_bytes(),
                        parts[0].instance->name() + "+" + parts[1].instance->name()};
    candidates.push_back({kernel, splits[0], cycles, true});
  }
  return candidates;
}

}  // namespace

std::vector<Candidate> candidates_of(const Problem& problem,
                                     std::span<const GemmInstance> instances,
                                     std::span<const int> split_ks) {
  if (problem.is_list()) return list_candidates(problem, instances, split_ks);
  if (!problem.is_permute()) return gemm_candidates(problem, instances, split_ks);
  const auto launch = [p = *problem.permute()](const Operands& x) {
    return runtime::permute({p, x.a, x.d, x.stream});
  };
  return {{.kernel = {launch, 0, permute_name}, .picked = true}};
}

double nanoseconds_to_choose(std::span<const GemmInstance> instances, const GemmCall& call,
                             const ck::detail::Device& device) {
  constexpr int rounds = 20, calls = 200;
  // Through a pointer that the compiler cannot follow, or it would choose once.
  ck::detail::Choice (*const volatile choose_once)(decltype(instances), const GemmCall&,
                                                   decltype(device)) = &ck::detail::choose;
  std::chrono::duration<double, std::nano> least = std::chrono::seconds(1);
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) choose_once(instances, call, device);
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count() / calls;
}

}  // namespace profiler
