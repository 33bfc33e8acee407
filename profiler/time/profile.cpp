#include "time/profile.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>

namespace profiler {
namespace {

// Why the problem does not fit in memory; empty if it does.
std::string memory_shortage(const Problem& problem, const std::vector<Attempt>& attempts,
                            const Method& method, bool sampled) {
  const Extents extents = extents_of(problem);
  double workspace = 0;
  for (const Attempt& attempt : attempts) {
    workspace = std::max(workspace, static_cast<double>(attempt.candidate.kernel.workspace_bytes));
  }
  double device = static_cast<double>(extents.bytes()) + workspace;
  if (method.time && !method.emulated) {
    device += Timer::bytes_for(problem, method.timer) + workspace;
  }
  // The host holds two bounds for each element, and the emulator's memory or a buffer for copies.
  double host =
      method.verify && !sampled ? 2 * extents.d.elements() * info(extents.d.type).bytes : 0;
  const std::size_t largest = std::ranges::max(extents.all(), {}, &Extent::bytes).bytes();
  host += emulated ? device : static_cast<double>(largest);
  if (method.log) {
    host += 8 * static_cast<double>(attempts.size()) * static_cast<double>(extents.bytes());
  }

  std::size_t free = 0, total = 0;
  require(hipMemGetInfo(&free, &total), "asking for the free memory");
  const auto installed = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const bool on_host = host > installed;
  if (!on_host && device <= static_cast<double>(free)) return {};
  return fmt::format("the problem needs {:.1f} GiB of {} memory, but there are {:.1f}",
                     (on_host ? host : device) / 0x1p30, on_host ? "host" : "device",
                     (on_host ? installed : static_cast<double>(free)) / 0x1p30);
}

// The library's pick if that went well, or else its next choice; null if none did.
const Attempt* preferred(const std::vector<Attempt>& attempts) {
  const auto key = [](const Attempt& attempt) {
    return std::pair(!attempt.candidate.picked, attempt.candidate.estimate);
  };
  const Attempt* best = nullptr;
  for (const Attempt& attempt : attempts) {
    if (attempt.ok() && (best == nullptr || key(attempt) < key(*best))) best = &attempt;
  }
  return best;
}

struct Heat {
  std::vector<Timing> timings;  // The brief ones.
  std::optional<std::size_t> winner;
};

// Times all kernels briefly, and the leaders again at length: at the power limit, one replay's time
// depends by a few percent on the kernel before it.
Heat run_heat(Timer& timer, std::span<const Kernel> kernels) {
  constexpr std::size_t most_leaders = 4;
  constexpr double margin = 1.1;
  Heat heat{timer.measure(kernels, Timer::Effort::rank), {}};
  std::multimap<double, std::size_t> by_time;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (heat.timings[i].status) by_time.emplace(heat.timings[i].ms, i);
  }
  std::vector<Kernel> leaders;
  for (const auto& [ms, i] : by_time) {
    const bool is_close = ms <= margin * by_time.begin()->first;
    if (is_close && leaders.size() < most_leaders) leaders.push_back(kernels[i]);
  }
  // The longer times decide. If every leader fails now, the fastest of the others wins.
  std::vector<Timing> longer;
  if (leaders.size() > 1) longer = timer.measure(leaders, Timer::Effort::report);
  double fastest = INFINITY;
  for (std::size_t place = 0; const auto& [brief_ms, i] : by_time) {
    const Timing timing = place < longer.size() ? longer[place++] : Timing{{}, DBL_MAX};
    heat.timings[i].status = timing.status;
    if (!timing.status || timing.ms >= fastest) continue;
    fastest = timing.ms;
    heat.winner = i;
  }
  return heat;
}

// Times our sound attempts, and returns the winner if there is one.
const Attempt* rank(Timer& timer, std::vector<Attempt>& attempts) {
  std::vector<Attempt*> sound;
  std::vector<Kernel> kernels;
  for (Attempt& attempt : attempts) {
    if (!attempt.ok()) continue;
    sound.push_back(&attempt);
    kernels.push_back(attempt.candidate.kernel);
  }
  const auto [timings, winner] = run_heat(timer, kernels);
  for (std::size_t i = 0; i < sound.size(); ++i) {
    sound[i]->ms = timings[i].ms;
    if (!timings[i].status) sound[i]->outcome = {Verdict::failed, timings[i].status.message()};
  }
  return winner ? sound[*winner] : nullptr;
}

// The winners of the heats meet afresh, so that the luckiest of many noisy runs does not count.
void race(const Problem& problem, const Peer& peer, const Method& method, Fixture& fixture,
          Result& result) {
  Timer timer(problem, method.timer);
  result.copies = timer.copies();
  const Attempt* best = rank(timer, result.attempts);
  const std::optional<std::size_t> fastest_peer = run_heat(timer, peer.tuned).winner;
  if (!fastest_peer && !peer.tuned.empty()) result.peer_absence = "none of its kernels ran";
  if (best == nullptr) return;
  const Attempt* pick = preferred(result.attempts);

  std::vector<Kernel> kernels;
  std::vector<std::optional<Finalist>*> places;
  const auto enter = [&](std::optional<Finalist>& place, const Kernel& kernel, int split_k) {
    place = Finalist{kernel.name, split_k};
    kernels.push_back(kernel);
    places.push_back(&place);
  };
  // A peer that computes something else must not pass for a slow one. A copy is not a permute.
  const auto enter_peer = [&](std::optional<Finalist>& place, const Kernel& kernel) {
    const bool checked = method.verify && !problem.is_permute();
    const Outcome outcome = checked ? fixture.run(kernel, peer_roundings) : Outcome{};
    if (outcome.ok()) return enter(place, kernel, 1);
    result.errors.push_back(fmt::format("the peer, {}: {}", kernel.name, outcome.message));
  };
  enter(result.best, best->candidate.kernel, best->candidate.split_k);
  if (fastest_peer) enter_peer(result.peer, peer.tuned[*fastest_peer]);
  if (pick != best && pick->candidate.picked) {
    enter(result.pick, pick->candidate.kernel, pick->candidate.split_k);
  }
  if (peer.plain) enter_peer(result.plain_peer, *peer.plain);

  const std::vector<Timing> timings = timer.measure(kernels, Timer::Effort::report);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    (*places[i])->ms = timings[i].ms;
    (*places[i])->spread = timings[i].spread;
    if (timings[i].status) continue;
    places[i]->reset();
    result.errors.push_back(fmt::format("{}: {}", kernels[i].name, timings[i].status.message()));
  }
  if (best->candidate.picked) result.pick = result.best;
}

void run_attempts(const Problem& problem, const Peer& peer, const Method& method, Contest contest,
                  Result& result) {
  if (std::ranges::all_of(result.attempts, &Attempt::refused)) {
    throw std::runtime_error("no instance supports this problem");
  }
  const Sample sample = method.full ? Sample{} : choose_sample(problem, method.inputs.seed);
  const std::string shortage = memory_shortage(problem, result.attempts, method, !sample.empty());
  result.too_large = !shortage.empty();
  if (result.too_large) {
    result.attempts.clear();
    throw std::runtime_error(shortage);
  }

  const bool timed = method.time && extents_of(problem).d.span() != 0;
  Fixture fixture(problem, method, sample);
  if (method.verify) result.checked = share_of_output(problem, sample);
  for (Attempt& attempt : result.attempts) {
    if (attempt.refused()) continue;
    attempt.outcome = fixture.run(attempt.candidate.kernel);
    if (timed && method.emulated && attempt.ok()) attempt.ms = attempt.outcome.host_ms;
    if (method.log && method.verify) attempt.contents = fixture.contents();
  }

  const Attempt* best = preferred(result.attempts);
  if (best == nullptr) return;
  if (timed && !method.emulated) return contest(problem, peer, method, fixture, result);
  result.best = {best->candidate.kernel.name, best->candidate.split_k, best->ms,
                 best->outcome.share};
  if (best->candidate.picked) result.pick = result.best;
}

}  // namespace

Verdict Result::verdict() const {
  const auto any = [&](Verdict verdict) {
    return std::ranges::any_of(attempts, [&](const Attempt& attempt) {
      return !attempt.refused() && attempt.outcome.verdict == verdict;
    });
  };
  if (any(Verdict::wrong)) return Verdict::wrong;
  if (any(Verdict::failed) || !errors.empty()) return Verdict::failed;
  return any(Verdict::unverified) ? Verdict::unverified : Verdict::verified;
}

std::optional<double> ratio(const std::optional<Finalist>& ours,
                            const std::optional<Finalist>& peer) {
  if (!ours || !peer || ours->ms <= 0 || peer->ms <= 0) return std::nullopt;
  return peer->ms / ours->ms;
}

Result profile(const Problem& problem, std::vector<Candidate> candidates, const Peer& peer,
               const Method& method, Contest contest) {
  Result result{.peer_absence = peer.absence, .emulated = method.emulated};
  for (Candidate& candidate : candidates) result.attempts.push_back({std::move(candidate)});
  try {
    run_attempts(problem, peer, method, contest != nullptr ? contest : race, result);
  } catch (const std::exception& error) {
    result.errors.emplace_back(error.what());
    result.best = result.pick = result.peer = result.plain_peer = std::nullopt;
  }
  return result;
}

}  // namespace profiler
