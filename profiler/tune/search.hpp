// Turns a list into the problems to tune, chooses the kernels to compile for them, and finds the
// fastest right kernel for each.
#pragma once

#include "lists/lists.hpp"
#include "time/profile.hpp"
#include "tune/recovery.hpp"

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

struct RaceOptions {
  Method method{};
  double timeout = emulated ? 120 : 10;  // Seconds for a launch, besides its arithmetic.
};

// Notes the reason, and says so. A kernel_key() is in the journal only if it must not run again.
void reject(Journal& journal, const std::string& key, const std::string& reason);

// Takes note of how the process before this one died.
void record_death(Journal& journal, const Death& death);

struct Standings {
  Result result;  // `best` is the winner; if there is none, `errors` says why.
  // The winner's, unless it must first copy its inputs or has another precision than the problem.
  std::optional<Plan> plan{};
};

// The compiled instances run with each of `split_ks`, or if there are none, with those that might
// pay. Whatever fails or is wrong is rejected. Throws runtime::MissingKernels.
Standings race(const Problem& problem, std::span<const GemmInstance> compiled,
               std::span<const int> split_ks, const RaceOptions& options, Journal& journal);

}  // namespace profiler::tune
