// Finds the fastest right kernel for one problem, among the built-in instances and others.
#pragma once

#include "time/profile.hpp"
#include "tune/journal.hpp"
#include "tune/search.hpp"
#include "tune/supervisor.hpp"

namespace profiler::tune {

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
