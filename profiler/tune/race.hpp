// Finds the fastest right kernel for one problem, among the built-in instances and others.
#pragma once

#include <span>
#include <string>

#include "profile.hpp"
#include "tune/configs.hpp"
#include "tune/journal.hpp"
#include "tune/supervisor.hpp"

namespace profiler::tune {

struct RaceOptions {
  ProfileOptions profile{.inputs = {integers(-5, 5)}};
  double timeout =
      ck::detail::emulated ? 120 : 10;  // Seconds for a launch, besides its arithmetic.
};

// A kernel's key in the journal, where it stands only if it must not run again, with the reason.
std::string kernel_key(const Plan& plan);

// Notes the reason, and says so.
void reject(Journal& journal, const std::string& key, const std::string& reason);

// Takes note of how the process before this one died.
void record_death(Journal& journal, const Death& death);

struct Standings {
  Result result;  // `best` is the winner; if there is none, `errors` says why.
  // The winner's, unless it must first copy its inputs or has another precision than the problem.
  std::optional<Plan> plan{};
};

// The compiled instances run with each of `split_ks`, or if there are none, with those that might
// pay. Whatever fails or is wrong is rejected.
Standings race(const Problem& problem, std::span<const ck::detail::GemmInstance> compiled,
               std::span<const int> split_ks, const RaceOptions& options, Journal& journal);

}  // namespace profiler::tune
