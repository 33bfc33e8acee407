// Finds the fastest right kernel for one problem, among the built-in instances and others.
#include <fmt/format.h>

#include <utility>

#include "problem/text.hpp"
#include "runtime/progress.hpp"
#include "runtime/runtime.hpp"
#include "tune/search.hpp"

namespace profiler::tune {
namespace {

constexpr std::size_t finalists = 8;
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
      // A row serves only calls of its own precision, so a finer kernel runs only as the pick.
      if (is_plain && instance->plan.config.precision != gemm_.precision && !candidate.picked)
        continue;
      const bool is_greedy =
          problem_.split_k == 0 && candidate.kernel.workspace_bytes > offered_workspace;
      if (!candidate.refusal.empty() || (!built_in && (!is_plain || is_greedy))) continue;
      // With no times to go by, the estimates alone decide.
      candidate.picked = candidate.picked && built_in && !options_.method.emulated;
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
    const Suspect suspect(problem_key, patience(field_.size()));
    // Verifying costs far more than timing, so only the fastest are verified.
    std::size_t admitted = field_.size();
    if (!options_.method.emulated) {
      if (Result heat = order_by_time(); !heat.errors.empty() && !heat.best) return heat;
      admitted = finalists;
    }
    while (true) {
      std::vector<Candidate> final;
      for (const Candidate& candidate : field_) {
        const bool has_place = final.size() < admitted || candidate.picked;
        if (has_place && !journal_.has(key(candidate))) final.push_back(candidate);
      }
      Result result = run(std::move(final), options_.method);
      if (!std::ranges::all_of(result.attempts, &Attempt::ok)) continue;
      if (result.best && result.pick && result.pick->ms <= result.best->ms)
        result.best = result.pick;
      return result;
    }
  }

 private:
  [[nodiscard]] std::string key(const Candidate& candidate) const {
    return kernel_key(candidate.kernel.name, gemm_.signature());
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

  Result run(std::vector<Candidate> candidates, const Method& method) {
    Result result = profile(problem_, std::move(candidates), {}, method);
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
  const GemmProblem& gemm_ = problem_.gemm();
  const RaceOptions& options_;
  Journal& journal_;
  std::vector<Candidate> field_;
};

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

Standings race(const Problem& problem, std::span<const GemmInstance> compiled,
               std::span<const int> split_ks, const RaceOptions& options, Journal& journal) {
  const std::string key = "the race on " + identity_of(problem);
  if (journal.has(key + ", again,")) return {{.errors = {"it " + journal.get(key + ", again,")}}};

  const auto built_in = runtime::instances(key_of(problem));
  Race race(problem, options, journal);
  race.enter(built_in, {}, true);
  race.enter(compiled, split_ks, false);
  if (journal.has(key)) race.find_culprits();

  Standings standings{race.finish(key)};
  for (const auto instances : {built_in, compiled}) {
    for (const GemmInstance& instance : instances) {
      if (standings.result.best && instance.name() == standings.result.best->name &&
          instance.plan.config.precision == problem.gemm().precision) {
        standings.plan = instance.plan;
      }
    }
  }
  return standings;
}

}  // namespace profiler::tune
