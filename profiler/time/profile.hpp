// Runs the candidates on one problem: verifies each, times them, and names the best.
#pragma once

#include "ck/host/instance.hpp"
#include "peers/peer.hpp"
#include "verify/fixture.hpp"

namespace profiler {

struct Timing {
  ck::Status status;
  double ms = 0;  // Of one launch, in the median replay.
  // The replays' interquartile range over their median. Fewer than three have none.
  std::optional<double> spread{};
};

// From the times of at least one replay, each of so many launches.
Timing timing_of(std::vector<float> replays, int launches);

// Times kernels on a real device, side by side and all by one method.
class Timer {
 public:
  enum class Effort : std::uint8_t { rank, report };

  // Fills the copies with random normal values. Throws std::runtime_error if the device fails.
  Timer(const Problem& problem, const TimerOptions& options);

  // The kernels take turns, so that a drifting clock treats them alike.
  std::vector<Timing> measure(std::span<const Kernel> kernels, Effort effort);

  [[nodiscard]] int copies() const { return copies_; }

  // The device memory that a timer takes, workspaces aside.
  static double bytes_for(const Problem& problem, const TimerOptions& options);

 private:
  TimerOptions options_;
  int copies_;
  DeviceOperands operands_;
  DeviceBuffer workspace_;
  DeviceBuffer eviction_;  // Overwritten before each replay, if the copies would fit in the cache.
};

using ck::detail::GemmInstance;

// A kernel to try on a problem.
struct Candidate {
  Kernel kernel;
  int split_k = 1;
  double estimate = 0;    // The library's own, in cycles.
  bool picked = false;    // It is what ck::gemm runs.
  std::string refusal{};  // Why it cannot take the problem, if it cannot.
};

// Each instance, with the problem's split_k. If that is 0: with each of `split_ks`, or, if there
// are none, with those that might pay; and always the library's pick. A permute has one candidate.
// If the pick for a list is two launches, it is a further candidate, with both names and a plus.
std::vector<Candidate> candidates_of(const Problem& problem,
                                     std::span<const GemmInstance> instances,
                                     std::span<const int> split_ks = {});
inline constexpr const char* permute_name = "permute";

// The host's time for ck::gemm's choice among the instances.
double nanoseconds_to_choose(std::span<const GemmInstance> instances,
                             const ck::detail::GemmCall& call, const ck::detail::Device& device);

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

// Times the result's attempts, of which at least one is sound, beside the peer.
using Contest = void (*)(const Problem&, const Peer&, const Method&, Fixture&, Result&);

// The device must be usable. A failure on it goes into the result. Unless a contest is given,
// each side has heats, and their winners meet.
Result profile(const Problem& problem, std::vector<Candidate> candidates, const Peer& peer,
               const Method& method, Contest contest = nullptr);

}  // namespace profiler
