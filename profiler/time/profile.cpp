#include "time/profile.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "time/timer.hpp"

namespace profiler {
namespace {

// cuBLAS and rocBLAS may add the slices of K in the output's type.
constexpr int peer_roundings = 8;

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
  // Two bounds for each element; then the device's own memory, or the buffer that copies go
  // through.
  double host =
      method.verify && !sampled ? 2 * extents.d.elements() * info(extents.d.type).bytes : 0;
  host += ck::detail::emulated
              ? device
              : static_cast<double>(std::max(
                    {extents.a.bytes(), extents.b.bytes(), extents.c.bytes(), extents.d.bytes()}));
  if (method.log) {
    host += 8 * static_cast<double>(attempts.size()) * static_cast<double>(extents.bytes());
  }

  std::size_t free = 0;
  std::size_t total = 0;
  require(hipMemGetInfo(&free, &total), "asking for the free memory");
  const auto installed = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const auto shortage = [](const char* where, double needed, double available) {
    return fmt::format("the problem needs {:.1f} GiB of {} memory, but there are {:.1f}",
                       needed / 0x1p30, where, available / 0x1p30);
  };
  if (host > installed) return shortage("host", host, installed);
  if (device > static_cast<double>(free))
    return shortage("device", device, static_cast<double>(free));
  return {};
}

Finalist finalist_of(const Attempt& attempt) {
  return {attempt.candidate.kernel.name, attempt.candidate.split_k, attempt.ms,
          attempt.outcome.share};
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
  std::vector<Timing> timings = timer.measure(kernels, Timer::Effort::rank);
  std::vector<std::size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  const auto by_time = [](const std::vector<Timing>& times) {
    return [&](std::size_t a, std::size_t b) {
      return std::pair(!times[a].status, times[a].ms) < std::pair(!times[b].status, times[b].ms);
    };
  };
  std::sort(order.begin(), order.end(), by_time(timings));
  std::vector<Kernel> leaders;
  for (const std::size_t i : order) {
    const bool close = timings[i].status && timings[i].ms <= margin * timings[order[0]].ms;
    if (close && leaders.size() < most_leaders) leaders.push_back(kernels[i]);
  }
  if (leaders.size() > 1) {
    const std::vector<Timing> again = timer.measure(leaders, Timer::Effort::report);
    std::vector<Timing> longer(kernels.size());
    for (std::size_t place = 0; place < again.size(); ++place) {
      longer[order[place]] = again[place];
      timings[order[place]].status = again[place].status;
    }
    std::sort(order.begin(), order.begin() + std::ssize(again), by_time(longer));
  }
  const auto winner = std::find_if(order.begin(), order.end(),
                                   [&](std::size_t i) { return bool(timings[i].status); });
  return {timings, winner == order.end() ? std::nullopt : std::optional(*winner)};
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

void run_attempts(const Problem& problem, const Peer& peer, const Method& method, Result& result) {
  const Sample sample = method.full ? Sample{} : choose_sample(problem, method.inputs.seed);
  if (std::string shortage = memory_shortage(problem, result.attempts, method, !sample.empty());
      !shortage.empty()) {
    result.attempts.clear();
    result.errors.push_back(std::move(shortage));
    result.too_large = true;
    return;
  }

  const bool timed = method.time && extents_of(problem).d.span() != 0;
  Fixture fixture(problem, {method.inputs, method.verify, sample});
  if (method.verify) result.checked = share_of_output(problem, sample);
  for (Attempt& attempt : result.attempts) {
    if (attempt.refused()) continue;
    attempt.outcome = fixture.run(attempt.candidate.kernel);
    if (timed && method.emulated && attempt.ok()) attempt.ms = attempt.outcome.host_ms;
    if (method.log && method.verify) attempt.contents = fixture.contents();
  }

  const Attempt* best = preferred(result.attempts);
  if (best == nullptr) return;
  if (timed && !method.emulated) return race(problem, peer, method, fixture, result);
  result.best = finalist_of(*best);
  if (best->candidate.picked) result.pick = result.best;
}

}  // namespace

Verdict Result::verdict() const {
  const auto any = [&](Verdict verdict) {
    return std::any_of(attempts.begin(), attempts.end(), [&](const Attempt& attempt) {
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
               const Method& method) {
  Result result{.peer_absence = peer.absence, .emulated = method.emulated};
  for (Candidate& candidate : candidates) result.attempts.push_back({std::move(candidate)});
  if (std::all_of(result.attempts.begin(), result.attempts.end(), std::mem_fn(&Attempt::refused))) {
    result.errors.emplace_back("no instance supports this problem");
    return result;
  }
  try {
    run_attempts(problem, peer, method, result);
  } catch (const std::exception& error) {
    result.errors.emplace_back(error.what());
    result.best = result.pick = result.peer = result.plain_peer = std::nullopt;
  }
  return result;
}

}  // namespace profiler
