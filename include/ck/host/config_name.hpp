// The name of a kernel whose config is known only at run time. No kernel is compiled for it.
#pragma once

#include <string>

#include "ck/host/plans.hpp"
#include "ck/host/select.hpp"

namespace ck::inline v1::detail {

// Empty if the config is illegal on the current device, or its kernel would not run the call.
[[gnu::noinline, gnu::cold]] inline std::string config_name(const GemmConfig& config,
                                                            const GemmCall& given) {
  const Device& device = current_device();
  if (!device.status || !validate(given) || given.problem.empty()) return {};
  if (!has_instruction(device.target, config)) return {};
  const GemmCall call = canonical(given);
  const Plan plan = make_plan(config, call.problem.signature(), device.target);
  if (first_broken_rule(plan, device.target) != Rule::none) return {};
  const GemmInstance instance(plan, nullptr);
  return choose({&instance, 1}, given, device).name();
}

}  // namespace ck::inline v1::detail
