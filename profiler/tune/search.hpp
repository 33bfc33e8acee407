// Chooses the kernels to compile for some tasks, and finds the fastest right kernel for each.
#pragma once

#include <functional>

#include "time/profile.hpp"
#include "tune/recovery.hpp"
#include "tune/tasks.hpp"

namespace profiler::tune {

// Such as "xdl_f16_64x64x64_w2x2_s2 (f16-f16-f16-RC)": it tells a kernel from all others of the
// device.
std::string kernel_key(const Key& key, const std::string& name);
std::string kernel_key(const Key& key, const Plan& plan);

// Gives each task up to `candidates` plans, and all of them together up to `kernels`.
void choose_plans(std::vector<Task>& tasks, const ck::detail::Device& device, int candidates,
                  int kernels);

struct RaceOptions {
  Method method{};
  double timeout = emulated ? 120 : 10;        // Seconds for a launch, besides its arithmetic.
  std::function<Peer(const Problem&)> peer{};  // If it is set, its library meets the finalists.
};

// Notes the reason, and says so. A kernel_key() is in the journal only if it must not run again.
void reject(Journal& journal, const std::string& key, const std::string& reason);

// Takes note of how the process before this one died.
void record_death(Journal& journal, const Death& death);

struct Standings {
  Result result;  // `best` is the winner; if there is none, `errors` says why.
  // The winner's, unless it is two launches or has a finer precision than was searched.
  std::optional<Plan> plan{};
  TunedRange range{};  // The part of the task's range in which the winner holds up.
};

// The compiled instances run with each of the task's split_ks, or if there are none, with those
// that might pay. Whatever fails or is wrong is rejected. Throws runtime::MissingKernels.
Standings race(const Task& task, std::span<const GemmInstance> compiled, const RaceOptions& options,
               Journal& journal);

}  // namespace profiler::tune
