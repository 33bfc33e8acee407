// Runs the candidates on one problem: verifies each, times them, and names the best.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "candidates.hpp"
#include "harness/fixture.hpp"
#include "harness/timer.hpp"
#include "peer.hpp"

namespace profiler {

struct ProfileOptions {
  Inputs inputs{};
  bool verify = true;
  bool time = true;
  bool full = false;  // Emulate every workgroup, however long that takes.
  bool log = false;   // Keep the values of each attempt.
  TimerOptions timer{};
  // There is no timer: a time is the host's, from the one launch that verifies, and ranks nothing.
  bool emulated = ck::detail::emulated;
};

struct Attempt {
  Candidate candidate;
  Outcome outcome{};
  double ms = 0;  // 0 if it was not timed.
  std::optional<Fixture::Contents> contents{};

  [[nodiscard]] bool refused() const { return !candidate.refusal.empty(); }
  [[nodiscard]] bool ok() const { return !refused() && outcome.ok(); }
};

// A winner, with the time that it took afresh after it was picked; 0 if it was not timed.
struct Finalist {
  std::string name;
  int split_k = 1;
  double ms = 0;
  double share = 1;
  std::optional<double> spread{};  // As in Timing.
};

struct Result {
  std::vector<Attempt> attempts{};
  std::optional<Finalist> best{};        // Never one that failed or was wrong.
  std::optional<Finalist> pick{};        // What ck::gemm runs.
  std::optional<Finalist> peer{};        // To compare with `best`.
  std::optional<Finalist> plain_peer{};  // To compare with `pick`.
  std::string peer_absence{};
  std::vector<std::string> errors{};  // Besides those of the attempts.
  bool too_large = false;             // Nothing was allocated or run; `errors` says why.
  bool emulated = ck::detail::emulated;
  double checked = 0;  // The part of the output's elements that was verified.
  int copies = 1;      // Of the operands, in timing.

  // The worst that happened.
  [[nodiscard]] Verdict verdict() const;
};

// Above 1 if ours is the faster. None unless both were timed.
std::optional<double> ratio(const std::optional<Finalist>& ours,
                            const std::optional<Finalist>& peer);

// The device must be usable. A failure on it goes into the result.
Result profile(const Problem& problem, std::vector<Candidate> candidates, const Peer& peer,
               const ProfileOptions& options);

}  // namespace profiler
