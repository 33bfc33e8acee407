// Turns configs into instances: one for each distinct plan among the targets of the build.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "ck/device/launch.hpp"
#include "ck/gemm/rules.hpp"
#include "ck/permute/kernel.hpp"

namespace ck::inline v1::detail {

template <class Input>
Status copy_operand(const PermuteCall& call) {
  return PermuteKernel<Input, false, false>::launch(call, PermuteTiler::tile(call));
}

struct PlanList {
  static constexpr int capacity = 96;
  Plan plans[capacity];
  int count = 0;
  Rule broken = Rule::none;

  // A target that lacks the config's family or precision is left out, and refuses at run time.
  constexpr void add(const GemmConfig& config, TargetSet targets, Signature signature) {
    for_each_built_target([&](Target target) {
      if (!targets.has(target) || !has_instruction(target, config)) return;
      const Plan plan = make_plan(config, signature, target);
      const Rule rule = first_broken_rule(plan, target);
      if (rule == Rule::none) merge(plan);
      if (broken == Rule::none && is_in_use(target)) broken = rule;
    });
  }

 private:
  // Without a list of chips, host code is built for all families. A config then need be legal only
  // on those that the compiler makes a device pass for.
  static constexpr bool is_in_use(Target target) {
    return !built_chips.empty() || compiling_for_any(target);
  }

  static constexpr bool has_instruction(Target target, const GemmConfig& config) {
    if (config.family == Family::wgmma) return target == Target::sm_90 && !emulated;
    constexpr DataType typical[] = {DataType::f16, DataType::bf16, DataType::tf32};
    return find_mma(target, typical[static_cast<int>(config.precision)], config.family, 16) !=
           no_mma;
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

// Types of one size share their copy.
template <DataType Type>
constexpr GemmInstance::Copy copy_for() {
  constexpr DataType like = info(Type).bytes == 1   ? DataType::i8
                            : info(Type).bytes == 2 ? DataType::f16
                                                    : Type;
  return copy_operand<TypeOf<like>>;
}

template <Plan P, class Epilogue, Grouping G>
constexpr GemmInstance instance_of() {
  using Scheduler = std::conditional_t<G == Grouping::experts, ExpertScheduler, TileScheduler>;
  if constexpr (G == Grouping::list) {
    GemmInstance instance{P, nullptr};
    instance.launch_list = launch_list<kernel_plan(P), Epilogue>;
    return instance;
  } else {
    return {P, launch_plan<kernel_plan(P), Epilogue, Scheduler>, copy_for<P.signature.type_a>(),
            copy_for<P.signature.type_b>()};
  }
}

template <const PlanList& List, class Epilogue, Grouping G, int... I>
constexpr std::array<GemmInstance, sizeof...(I)> instantiate(
    std::integer_sequence<int, I...> /*all*/) {
  return {instance_of<List.plans[I], Epilogue, G>()...};
}

template <const PlanList& List>
using PlainEpilogue =
    LinearEpilogueFor<List.plans[0].signature.input, List.plans[0].signature.output>;

// The instances of the first Count plans. A list holds only the plans that break no rule.
template <const PlanList& List, class Epilogue = PlainEpilogue<List>, Grouping G = Grouping::none,
          int Count = List.count>
std::span<const GemmInstance> legal_instances_of() {
  static constexpr auto instances =
      instantiate<List, Epilogue, G>(std::make_integer_sequence<int, Count>{});
  return instances;
}

// The same, but a config that breaks a rule on any target is a compiler error.
template <const PlanList& List, class Epilogue = PlainEpilogue<List>, Grouping G = Grouping::none>
std::span<const GemmInstance> instances_of() {
  constexpr int count = RequireLegalConfig<List.broken>::value ? List.count : 0;
  return legal_instances_of<List, Epilogue, G, count>();
}

template <GemmConfig Config, Signature S>
inline constexpr PlanList config_plans = [] {
  PlanList list;
  list.add(Config, targets::all, S);
  return list;
}();

}  // namespace ck::inline v1::detail
