// Turns configs into instances: one for each distinct plan among the targets of the build.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "ck/device/instance.hpp"
#include "ck/gemm/reduce_kernel.hpp"
#include "ck/gemm/rules.hpp"
#include "ck/gemm/uniform_kernel.hpp"
#include "ck/permute/kernel.hpp"

#if defined(CK_BACKEND_CUDA)
#include "ck/gemm/hopper_kernel.hpp"
#endif

namespace ck::inline v1::detail {

template <Plan P, class Epilogue>
class HopperKernel;

template <class Input>
using KernelLauncher = Status (*)(const GemmCall&, KSlices, const LinearEpilogue<Input>&,
                                  const Device&);

// One kernel; or with split-K, one that leaves partial sums in the workspace and one that adds
// them. A K of 0 has no slices, and needs only the second.
template <class Input>
Status launch_gemm(KernelLauncher<Input> launch_kernel, GemmShape tile, const GemmCall& call,
                   const Device& device) {
  using Epilogue = LinearEpilogue<Input>;
  using Reduce = ReduceKernel<Epilogue>;
  const GemmProblem& p = call.problem;
  const Epilogue epilogue(p, call.c, call.d);
  const KSlices slices = slice_k(p.k, tile.k, call.slices());
  const bool reduces = slices.count != 1;
  if (TileScheduler::count_for(p, tile, slices.count) > max_size ||
      (reduces && TileScheduler::count_for(p, Reduce::tile, 1) > max_size)) {
    return Status::error("the output has more tiles than one launch can count");
  }
  if (!reduces) return launch_kernel(call, slices, epilogue, device);
  if (slices.count == 0) return Reduce::launch(call, 0, epilogue);

  const Epilogue to_workspace(partial_sums_of(p, slices.count), nullptr, call.workspace);
  if (Status status = launch_kernel(call, slices, to_workspace, device); !status) return status;
  return Reduce::launch(call, slices.count, epilogue);
}

template <Plan P>
Status launch_plan(const GemmCall& call, const Device& device) {
  using Input = TypeOf<P.signature.input>;
  using Kernel =
      std::conditional_t<P.config.family == Family::wgmma, HopperKernel<P, LinearEpilogue<Input>>,
                         UniformKernel<P, LinearEpilogue<Input>>>;
  return launch_gemm<Input>(Kernel::launch, P.config.tile, call, device);
}

template <class Input>
Status copy_operand(const PermuteCall& call) {
  return PermuteKernel<Input, false, false>::launch(call, PermuteTiler::tile(call));
}

struct PlanList {
  static constexpr int capacity = 96;
  Plan plans[capacity];
  int count = 0;
  Rule broken = Rule::none;

  // A target that lacks the config's family is left out, and refuses at run time.
  constexpr void add(const GemmConfig& config, TargetSet targets, Signature signature) {
    for (int i = 0; i < target_count; ++i) {
      const auto target = static_cast<Target>(i);
      if (!(targets & built_targets).has(target) || !has_family(target, config.family)) continue;
      const Plan plan = make_plan(config, signature, target);
      if (broken == Rule::none) broken = first_broken_rule(plan, target);
      merge(plan);
    }
  }

 private:
  static constexpr bool has_family(Target target, Family family) {
    if (family == Family::wgmma) return target == Target::sm_90 && !emulated;
    return find_mma(target, DataType::f16, family, 16) != no_mma;
  }

  constexpr void merge(const Plan& plan) {
    for (int i = 0; i < count; ++i) {
      Plan twin = plans[i];
      twin.targets = plan.targets;
      if (twin == plan) {
        plans[i].targets = plans[i].targets | plan.targets;
        return;
      }
    }
    plans[count++] = plan;
  }
};

template <const PlanList& List, int... I>
constexpr std::array<GemmInstance, sizeof...(I)> instantiate(
    std::integer_sequence<int, I...> /*all*/) {
  return {GemmInstance{List.plans[I], launch_plan<List.plans[I]>,
                       copy_operand<TypeOf<List.plans[I].signature.input>>}...};
}

template <const PlanList& List>
std::span<const GemmInstance> instances_of() {
  constexpr int count = RequireLegalConfig<List.broken>::value ? List.count : 0;
  static constexpr auto instances = instantiate<List>(std::make_integer_sequence<int, count>{});
  return instances;
}

template <GemmConfig Config, Signature S>
inline constexpr PlanList config_plans = [] {
  PlanList list;
  list.add(Config, targets::all, S);
  return list;
}();

}  // namespace ck::inline v1::detail
