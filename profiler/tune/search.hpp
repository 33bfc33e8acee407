// Turns a list into the problems to tune, and chooses the kernels to compile for them.
#pragma once

#include "ck/host/instance.hpp"
#include "lists/lists.hpp"

namespace profiler::tune {

using ck::detail::Plan, ck::detail::Target;

// Such as "xdl_f16_64x64x64_w2x2_s2 (layout 1)": it tells a kernel from all others of the device.
std::string kernel_key(const std::string& name, ck::detail::Signature signature);
std::string kernel_key(const Plan& plan);

// False only if a lane's share of the tiles is more than its registers.
bool may_fit_registers(const Plan& plan, Target target);

// The legal plans within a space that may fit the registers. Of the problem, only the types, the
// orders and the precision count.
std::vector<Plan> plans_in(const SearchSpace& space, const GemmProblem& problem, bool aligned,
                           Target target);

// One row of the table.
struct Task {
  Problem problem;  // The most called of those that share the row.
  std::vector<std::shared_ptr<const SearchSpace>> spaces{};
  std::vector<Plan> plans{};    // To try beside the built-in instances, best first.
  std::vector<int> split_ks{};  // For those; empty if open.
};

// The heaviest first. Problems that no table can hold are added to the list's errors or notes.
std::vector<Task> tasks_of(List& list);

// Gives each task up to `candidates` plans, and all of them together up to `kernels`.
void choose_plans(std::vector<Task>& tasks, const ck::detail::Device& device, int candidates,
                  int kernels);

}  // namespace profiler::tune
