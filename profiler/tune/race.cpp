// Finds the fastest right kernel for one problem, among the built-in instances and others.
#include <fmt/format.h>

#include <utility>

#include "problem/text.hpp"
#include "runtime/progress.hpp"
#include "runtime/runtime.hpp"
#include "tune/search.hpp"
#include "tune/space.hpp"

namespace profiler::tune {
namespace {

constexpr std::size_t finalists = 8;
constexpr std::size_t peer_kernels = 16;  // About so many meet the finalists.
constexpr double noise = 1.05;            // Times within this factor count as equal.
constexpr double slowest_flop_per_second = 1e11;

void die_if_device_is_lost() {
  const ck::Status status = ck::detail::check(hipDeviceSynchronize(), "running the kernel");
  if (!status) Suspect::die(status.message());
}

class Race {
 public:
  Race(const Problem& problem, const RaceOptions& options, Journal& journal)
      : problem_(problem), options_(options), journal_(journal) {}

  void enter(std::span<const GemmInstance> instances, std::span<const int> split_ks,
             bool built_in) {
    for (Candidate& candidate : candidates_of(problem_, instances, split_ks)) {
      const auto instance =
          std::ranges::find(instances, candidate.kernel.name, &GemmInstance::name);
      const bool is_plain = instance != instances.end();
      // A row has the precision that is searched, so a finer kernel runs only as the pick.
      if (is_plain && instance->plan.config.precision != precision_ && !candidate.picked) continue;
      const bool is_greedy =
          problem_.split_k == 0 && candidate.kernel.workspace_bytes > offered_workspace;
      const bool is_untuned_choice = built_in && candidate.picked;
      if (!candidate.refusal.empty() || (!is_untuned_choice && (!is_plain || is_greedy))) continue;
      // With no times to go by, the estimates alone decide.
      candidate.picked = is_untuned_choice && !options_.method.emulated;
      watch_first_launch(candidate);
      field_.push_back(std::move(candidate));
    }
  }

  // A fault among many kernels' graphs names none of them; so each then runs alone.
  void find_culprits() {
    for (const Candidate& candidate : field_) {
      if (journal_.has(key(candidate))) continue;
      const Suspect suspect(key(candidate), patience(1));
      run({candidate}, options_.method);
    }
  }

  Result finish(const std::string& problem_key) {
    const Suspect suspect(problem_key, patience(field_.size() + peer_kernels));
    // Verifying costs far more than timing, so only the fastest are verified.
    std::size_t admitted = field_.size();
    if (!options_.method.emulated) {
      if (Result heat = order_by_time(); !heat.errors.empty() && !heat.best) return heat;
      admitted = finalists;
    }
    const Peer peer = options_.peer ? options_.peer(problem_) : Peer{};
    while (true) {
      std::vector<Candidate> final;
      for (const Candidate& candidate : field_) {
        const bool has_place = final.size() < admitted || candidate.picked;
        if (has_place && !journal_.has(key(candidate))) final.push_back(candidate);
      }
      Result result = run(std::move(final), options_.method, peer);
      if (!std::ranges::all_of(result.attempts, &Attempt::ok)) continue;
      if (result.best && result.pick && result.pick->ms <= result.best->ms)
        result.best = result.pick;
      return result;
    }
  }

  // Whether the winner of a larger problem is right on this one, and as fast as the untuned choice.
  bool holds_up(const GemmInstance& winner, int split_k, std::span<const GemmInstance> built_in,
                const std::string& problem_key) {
    const Suspect suspect(problem_key, patience(2));
    enter({&winner, 1}, {&split_k, 1}, false);
    std::erase_if(field_, [&](const Candidate& its) { return its.split_k != split_k; });
    if (field_.empty()) return false;
    enter(built_in, {}, true);
    const auto is_no_rival = [&](const Candidate& its) {
      const bool is_winner = its.kernel.name == winner.name() && its.split_k == split_k;
      return !its.picked || is_winner || journal_.has(key(its));
    };
    field_.erase(std::remove_if(field_.begin() + 1, field_.end(), is_no_rival), field_.end());

    const Result result = run(field_, options_.method);
    if (!result.best || !result.attempts.front().ok()) return false;
    const Attempt &tuned = result.attempts.front(), &untuned = result.attempts.back();
    return !untuned.ok() || tuned.ms <= noise * untuned.ms;
  }

 private:
  [[nodiscard]] std::string key(const Candidate& candidate) const {
    return kernel_key(key_of(problem_), candidate.kernel.name);
  }

  [[nodiscard]] double launch_seconds() const {
    return work_of(problem_).flop / slowest_flop_per_second;
  }

  // For verifying and timing so many candidates.
  [[nodiscard]] double patience(std::size_t candidates) const {
    return 10 * options_.timeout + static_cast<double>(candidates) * (1 + 30 * launch_seconds());
  }

  // The first launch is never inside a graph, so it can be waited for.
  void watch_first_launch(Candidate& candidate) const {
    candidate.kernel.launch = [launch = candidate.kernel.launch, name = key(candidate),
                               seconds = options_.timeout + launch_seconds(),
                               has_run = std::make_shared<bool>()](const Operands& operands) {
      if (std::exchange(*has_run, true)) return launch(operands);
      const Suspect suspect(name, seconds);
      ck::Status status = launch(operands);
      die_if_device_is_lost();
      return status;
    };
  }

  Result run(std::vector<Candidate> candidates, const Method& method, const Peer& peer = {}) {
    Result result = profile(problem_, std::move(candidates), peer, method);
    die_if_device_is_lost();
    for (const Attempt& attempt : result.attempts) {
      if (attempt.ok()) continue;
      const bool is_wrong = attempt.outcome.verdict == Verdict::wrong;
      const std::string& message = attempt.outcome.message;
      reject(journal_, key(attempt.candidate),
             fmt::format("{} on {}: {}", is_wrong ? "is wrong" : "fails", shape_text(problem_),
                         message.substr(0, message.find('\n'))));
    }
    return result;
  }

  Result order_by_time() {
    std::erase_if(field_, [&](const Candidate& candidate) { return journal_.has(key(candidate)); });
    Method unverified = options_.method;
    unverified.verify = false;
    Result heat = run(field_, unverified);
    std::multimap<double, const Candidate*> by_time;
    for (const Attempt& attempt : heat.attempts) by_time.emplace(attempt.ms, &attempt.candidate);
    field_.clear();
    for (const auto& [ms, candidate] : by_time) field_.push_back(*candidate);
    return heat;
  }

  const Problem& problem_;
  ck::Precision precision_ = searched_precision(problem_, current_device().target);
  const RaceOptions& options_;
  Journal& journal_;
  std::vector<Candidate> field_;
};

// Null unless a row can hold the kernel of that name.
const GemmInstance* instance_named(const std::string& name, const Problem& problem,
                                   std::initializer_list<std::span<const GemmInstance>> tables) {
  const ck::Precision precision = searched_precision(problem, current_device().target);
  for (const auto instances : tables) {
    const auto found = std::ranges::find(instances, name, &GemmInstance::name);
    if (found != instances.end() && found->plan.config.precision == precision) return &*found;
  }
  return nullptr;
}

}  // namespace

void reject(Journal& journal, const std::string& key, const std::string& reason) {
  if (journal.has(key)) return;
  journal.set(key, reason);
  runtime::Progress::erase();
  fmt::print(stderr, "skipped: {} {}\n", key, reason);
}

void record_death(Journal& journal, const Death& death) {
  if (death.suspect.empty()) return;
  reject(journal, death.suspect + (journal.has(death.suspect) ? ", again," : ""), death.cause);
}

Standings race(const Task& task, std::span<const GemmInstance> compiled, const RaceOptions& options,
               Journal& journal) {
  const Problem& problem = task.problem;
  const std::string key = "the race on " + identity_of(problem);
  if (journal.has(key + ", again,")) return {{.errors = {"it " + journal.get(key + ", again,")}}};

  const Key table = key_of(problem);
  const auto built_in = runtime::instances(table);
  // A stand-in's times say nothing about the kernels that a row would name.
  if (const std::string why = runtime::why_interpreted(table); !why.empty())
    throw runtime::MissingKernels(why);
  Race race(problem, options, journal);
  race.enter(built_in, problem.is_list() ? task.split_ks : std::vector<int>(), true);
  race.enter(compiled, task.split_ks, false);
  if (journal.has(key)) race.find_culprits();

  // A winner that is wrong on a smaller size is rejected, and the others then meet again.
  while (true) {
    Standings standings{race.finish(key)};
    const std::optional<Finalist>& best = standings.result.best;
    const GemmInstance* winner =
        best ? instance_named(best->name, problem, {built_in, compiled}) : nullptr;
    if (winner == nullptr) return standings;
    const auto is_rejected = [&] { return journal.has(kernel_key(table, winner->plan)); };
    standings.plan = winner->plan;
    standings.range = sound_range(task, [&](const Problem& smaller) {
      return !is_rejected() &&
             Race(smaller, options, journal).holds_up(*winner, best->split_k, built_in, key);
    });
    if (!is_rejected()) return standings;
  }
}

}  // namespace profiler::tune
