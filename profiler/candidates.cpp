#include "candidates.hpp"

#include <algorithm>

#include "ck/device/select.hpp"

namespace profiler {
namespace {

using ck::detail::ceil_div;

// What ck::gemm is offered when it picks, and so what an application is taken to spare.
constexpr std::size_t offered_workspace = std::size_t{256} << 20;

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

}  // namespace

std::vector<Candidate> gemm_candidates(const GemmProblem& problem, int split_k,
                                       std::span<const ck::detail::GemmInstance> instances,
                                       std::span<const int> split_ks) {
  const ck::detail::Device& device = ck::detail::current_device();
  // Null pointers stand for the fixture's, which are as well aligned.
  const ck::detail::GemmCall call = canonical(ck::detail::GemmCall{
      .problem = problem,
      .split_k = split_k,
      .workspace_bytes = split_k == 0 ? offered_workspace : workspace_bytes(problem, split_k)});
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
    }
    const int picked = &instance != pick.instance || pick.realigns ? 0
                       : split_k != 0                              ? split_k
                                                                   : pick.split_k;
    if (picked != 0 && std::count(splits.begin(), splits.end(), picked) == 0) {
      splits.insert(std::lower_bound(splits.begin(), splits.end(), picked), picked);
    }
    for (const int slices : splits) {
      candidates.push_back(
          {kernel_of(instance, problem, slices), slices,
           estimated_cycles(instance.plan, call.problem, slices, device.compute_units),
           slices == picked});
    }
  }
  if (pick.realigns) {
    const auto launch = [problem, split_k, instance = *pick.instance](const Operands& operands) {
      return run_best({&instance, 1}, operands.call(problem, split_k));
    };
    candidates.push_back({{launch, pick.workspace_bytes, pick.instance->name() + "_realigned"},
                          pick.split_k,
                          pick.cycles,
                          true});
  }
  return candidates;
}

}  // namespace profiler
