#include "candidates.hpp"

#include <algorithm>

#include "ck/host/list.hpp"
#include "ck/host/select.hpp"
#include "harness/extents.hpp"

namespace profiler {
namespace {

using ck::detail::ceil_div;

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
  const std::ptrdiff_t kept = ck::detail::emulated ? 1 : 4;
  splits.erase(splits.begin(), splits.end() - std::min(kept, std::ssize(splits)));
  splits.insert(splits.begin(), 1);
  return splits;
}

std::vector<ck::detail::GemmCall> calls_of(const std::vector<Group>& groups, const Operands& all) {
  const auto at = [](const void* start, std::int64_t offset, DataType type) {
    return static_cast<const std::byte*>(start) + offset * info(type).bytes;
  };
  std::vector<ck::detail::GemmCall> calls;
  calls.reserve(groups.size());
  for (const Group& group : groups) {
    const GemmProblem& p = group.gemm;
    calls.push_back({.problem = p,
                     .a = at(all.a, group.a, p.type_a()),
                     .b = at(all.b, group.b, p.type_b()),
                     .d = static_cast<std::byte*>(all.d) + group.d * info(p.output).bytes});
  }
  return calls;
}

}  // namespace

std::vector<Candidate> gemm_candidates(const GemmProblem& problem, int split_k,
                                       std::span<const ck::detail::GemmInstance> instances,
                                       std::span<const int> split_ks, const Recipe& recipe) {
  const ck::detail::Device& device = ck::detail::current_device();
  // Null pointers stand for the fixture's, which are as well aligned.
  const ck::detail::GemmCall call = canonical(ck::detail::GemmCall{
      .problem = problem,
      .split_k = split_k,
      .workspace_bytes = split_k <= 0 ? offered_workspace : workspace_bytes(problem, split_k)});
  const ck::detail::Choice pick = choose(instances, call, device);

  std::vector<Candidate> candidates;
  for (const ck::detail::GemmInstance& instance : instances) {
    if (!instance.plan.targets.has(device.target)) continue;
    if (const char* refusal = instance.refusal(call, device.target)) {
      candidates.push_back({.kernel = kernel_of(instance, problem), .refusal = refusal});
      continue;
    }
    std::vector<int> splits(split_ks.begin(), split_ks.end());
    if (split_k != 0) splits = {split_k};
    if (splits.empty()) {
      splits = useful_splits(call.problem, instance.plan.config.tile, device.compute_units);
      if (workspace_bytes(instance.plan, problem, ck::stream_k, device.compute_units) != 0 &&
          !ck::detail::emulated) {
        splits.push_back(ck::stream_k);
      }
    }
    const int picked = &instance != pick.instance || pick.realigns ? 0
                       : split_k != 0                              ? split_k
                                                                   : pick.split_k;
    if (picked != 0 && std::count(splits.begin(), splits.end(), picked) == 0) {
      splits.push_back(picked);
    }
    for (const int slices : splits) {
      candidates.push_back({kernel_of(instance, problem, slices, recipe), slices,
                            estimated_cycles(instance.plan, call.problem, slices, device),
                            slices == picked});
    }
  }
  if (pick.realigns) {
    const auto launch = [=, instance = *pick.instance](const Operands& operands) {
      return run_best({&instance, 1}, operands.call(problem, split_k, &recipe));
    };
    candidates.push_back({{launch, pick.workspace_bytes, pick.instance->name() + "_realigned"},
                          pick.split_k,
                          pick.cycles,
                          true});
  }
  return candidates;
}

std::vector<Candidate> list_candidates(const Problem& problem,
                                       std::span<const ck::detail::GemmInstance> instances,
                                       std::span<const int> split_ks) {
  const ck::detail::Device& device = ck::detail::current_device();
  const std::vector<Group> groups = groups_of(problem);
  std::vector<ck::detail::GemmCall> calls;  // With null pointers, as above.
  calls.reserve(groups.size());
  for (const Group& group : groups) calls.push_back({.problem = group.gemm});
  std::vector<int> splits(split_ks.begin(), split_ks.end());
  if (problem.split_k != 0 || splits.empty()) splits = {std::max(problem.split_k, 1)};
  const ck::detail::GemmInstance* pick =
      choose(instances, ck::detail::ListCall{calls, splits[0]}, device);

  std::vector<Candidate> candidates;
  for (const ck::detail::GemmInstance& instance : instances) {
    if (!instance.plan.targets.has(device.target)) continue;
    if (const char* reason = refusal(instance, {calls}, device.target)) {
      candidates.push_back({.kernel = {{}, 0, instance.name()}, .refusal = reason});
      continue;
    }
    for (const int slices : splits) {
      const auto launch = [=](const Operands& x) {
        const std::vector<ck::detail::GemmCall> placed = calls_of(groups, x);
        return run_best({&instance, 1}, ck::detail::ListCall{placed, slices, x.workspace,
                                                             x.workspace_bytes, x.stream});
      };
      const ck::detail::ListCall list{calls, slices};
      candidates.push_back({{launch, list.needed_bytes(), instance.name()},
                            slices,
                            estimated_cycles(instance.plan, list, device),
                            &instance == pick && slices == splits[0]});
    }
  }
  return candidates;
}

}  // namespace profiler
