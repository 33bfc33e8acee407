// Runs a batch that is given by arrays of pointers. Those lie in device memory, where the host
// cannot see whether they are aligned. So if an aligned kernel is the fastest, it takes the
// products whose A and B are, and a second launch takes any others. Usually all of its workgroups
// end at once.
#pragma once

#include <span>

#include "ck/host/select.hpp"

namespace ck::inline v1::detail {

// The call of the first launch, or of the only one.
inline GemmCall first_launch_of(std::span<const GemmInstance> instances, const GemmCall& call) {
  const Device& device = current_device();
  if (!validate(call.problem) || !device.status || !call.problem.reads_inputs()) return call;
  if (call.batch_invariant) return call;  // Two kernels would add in two orders.
  GemmCall aligned = call;
  aligned.takes = Takes::aligned;
  const GemmInstance* best = choose(instances, aligned, device).instance;
  return best != nullptr && best->plan.config.aligned ? aligned : call;
}

// As run_best(), for a call from first_launch_of().
inline Status run_by_pointer(std::span<const GemmInstance> instances, const GemmCall& first) {
  if (first.takes == Takes::all) return run_best(instances, first);
  GemmCall second = first;
  second.takes = Takes::unaligned;
  second.split_k = 1;
  second.dry_run = true;  // A refusal must come before anything is written.
  Status status = run_best(instances, second);
  if (status) status = run_best(instances, first);
  second.dry_run = first.dry_run;
  return status ? run_best(instances, second) : status;
}

}  // namespace ck::inline v1::detail
