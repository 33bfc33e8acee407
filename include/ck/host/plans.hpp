// Resolves configs to plans: one for each distinct kernel among the targets of the build.
#pragma once

#include "ck/host/kernels.hpp"

namespace ck::inline v1::detail {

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

  constexpr void merge(const Plan& plan) {
    for (int i = 0; i < count; ++i) {
      // Most plans differ in their tile, and copying each is slow in constant evaluation.
      if (plans[i].config.tile != plan.config.tile) continue;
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

template <GemmConfig Config, Signature S>
inline constexpr PlanList config_plans = [] {
  PlanList list;
  list.add(Config, targets::all, S);
  return list;
}();

}  // namespace ck::inline v1::detail
