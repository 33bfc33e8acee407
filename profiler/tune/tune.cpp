#include "tune/tune.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include "problem/text.hpp"
#include "results/results.hpp"
#include "runtime/progress.hpp"
#include "runtime/runtime.hpp"
#include "runtime/sources.hpp"
#include "support/usage.hpp"
#include "tune/search.hpp"
#include "tune/table.hpp"
#include "tune/words.hpp"

namespace profiler::tune {
namespace {

using runtime::TrialKernel, runtime::digest, runtime::Progress;
using Clock = Progress::Clock;

constexpr double compiling_share = 0.6;  // Of the budget: the rest is for racing what there is.

// The lists of the command line, or its three sizes as a list of one problem. One table serves them
// all, so they are tuned as one.
List list_of(const ListOptions& options) {
  const std::vector<std::string>& words = options.names;
  const auto is_size = [](const std::string& word) {
    return word.find_first_not_of("0123456789") == std::string::npos;
  };
  if (words.size() == 1 || !std::ranges::all_of(words, is_size)) return read_lists(options);
  if (words.size() != 3) throw UsageError("give tune lists, or the three sizes M N K");
  const std::string name = fmt::to_string(fmt::join(words, "x"));
  List list;
  append(list, read_list_text(fmt::format("M,N,K\n{}", fmt::join(words, ",")), name), name,
         options.overrides);
  return list;
}

std::vector<Problem> problems_of(const std::vector<Task>& tasks) {
  std::vector<Problem> problems(tasks.size());
  std::ranges::transform(tasks, problems.begin(), &Task::problem);
  return problems;
}

// Runs that differ in any of this may go on side by side.
std::string journal_name(const Options& options, const ck::detail::Device& device) {
  const Overrides& overrides = options.lists.overrides;
  std::string run = fmt::format("{} {} {} {} {}/{} {}", fs::absolute(options.table).string(),
                                fmt::join(options.lists.names, "x"), device.product, device.chip,
                                options.shard.index, options.shard.count, overrides.type);
  run += fmt::format(" {} {} ", static_cast<int>(options.ranges), options.peer);
  run += fmt::format("{} {} {} ", overrides.b_type, overrides.out_type, overrides.zero_points);
  if (overrides.scaling) run += scaling_names[static_cast<int>(*overrides.scaling)];
  if (overrides.precision) run += ck::detail::name_of(*overrides.precision);
  if (overrides.layout) {
    for (const Order order : *overrides.layout) run += letter_of(order);
  }
  return digest(run) + ".journal";
}

// A list's "fp8" is the device's own. A child asks for that, as a process that has used the device
// could not start children that use it.
Flavour flavour_of_device() {
  const int status = supervise([](const Death& /*never*/) -> int {
    std::_Exit(own_flavour(DataType::e4m3) == DataType::e4m3 ? 0 : 1);
  });
  return status == 0 ? Flavour::ocp : Flavour::fnuz;
}

// A kernel that some task wants to try.
struct Trial {
  std::string key;  // Its kernel_key().
  TrialKernel kernel;
};

// What one process does. The journal tells it what those before it did.
class Tuner {
 public:
  Tuner(const Options& options, Clock::time_point start) : options_(options), start_(start) {
    race_options_.timeout = options.timeout.value_or(race_options_.timeout);
    if (options.peer) race_options_.peer = peer_of;
  }

  int run(std::vector<Task> all, const Death& death) {
    record_death(journal_, death);
    // All shards choose alike, so that together they do what one run would.
    choose_plans(all, device_, options_.candidates, options_.kernels);
    for (const std::size_t i : share_of(problems_of(all), options_.shard)) tasks_.push_back(all[i]);
    if (options_.ranges != Ranges::never) keep_ranges();
    if (death.suspect.empty()) {
      fmt::print(stderr, "Tuning {} on {}{}\n", counted(tasks_.size(), "problem"), device_.product,
                 emulated ? ": winners are estimated, as emulated times rank nothing" : "");
    }
    runtime::prepare(distinct_keys(problems_of(tasks_)));
    compile();
    // A kernel that proves wrong on one problem loses what it has won on the others.
    for (auto tasks = unfinished(); !tasks.empty() && has_time(); tasks = unfinished()) {
      Progress progress("racing", tasks.size());
      for (const Task* task : tasks) {
        if (!has_time()) break;
        tune(*task);
        progress.step(shape_text(task->problem));
      }
    }
    return conclude();
  }

 private:
  [[nodiscard]] bool has_time(double share = 1) const {
    const std::chrono::duration<double> spent = Clock::now() - start_;
    return !options_.budget || spent.count() < share * *options_.budget;
  }

  // A problem that the list gives no range keeps the one that its row has.
  void keep_ranges() {
    const auto in_table = keys_in_table(options_.table);
    for (Task& task : tasks_) {
      const auto old = in_table.find(row_for(device_.chip, task.problem).key());
      if (task.range != TunedRange{} || old == in_table.end() || old->second == TunedRange{})
        continue;
      const std::int64_t own = size_along(old->second, task.problem);
      const auto [first, last] = old->second.sizes();
      task.range = with_sizes(old->second, {std::min(first, own), std::max(last, own)});
    }
  }

  [[nodiscard]] Trial trial_of(const Task& task, const Plan& plan) const {
    const Key key = key_of(task.problem);
    return {kernel_key(key, plan), TrialKernel(key, plan, device_.chip)};
  }

  // Every task's first choice, then every second one, and so on.
  [[nodiscard]] std::vector<Trial> wanted() const {
    std::vector<Trial> trials;
    std::set<std::string> seen;
    for (int rank = 0; rank < options_.candidates; ++rank) {
      for (const Task& task : tasks_) {
        if (rank >= std::ssize(task.plans)) continue;
        const Trial trial = trial_of(task, task.plans[rank]);
        if (seen.insert(trial.key).second) trials.push_back(trial);
      }
    }
    return trials;
  }

  [[nodiscard]] std::vector<Trial> uncompiled() const {
    std::vector<Trial> trials = wanted();
    std::erase_if(trials, [&](const Trial& trial) {
      return journal_.has(trial.key) || trial.kernel.is_ready();
    });
    return trials;
  }

  // Before any timing, which busy cores would disturb.
  void compile() {
    const std::vector<Trial> trials = uncompiled();
    std::mutex mutex;
    runtime::compile_in_parallel(trials.size(), options_.jobs, [&](std::size_t i) {
      if (!has_time(compiling_share)) return std::string();
      const std::string failure = trials[i].kernel.compile();
      const std::scoped_lock lock(mutex);
      if (!failure.empty()) reject(journal_, trials[i].key, failure);
      return trials[i].key;
    });
    for (const Trial& trial : wanted()) {
      if (trial.kernel.is_ready()) compiled_.insert(trial.key);
    }
  }

  // It names the kernels too, so that a problem runs again once there are more.
  [[nodiscard]] std::string winner_key(const Task& task) const {
    std::string kernels = fmt::to_string(fmt::join(task.split_ks, " "));
    for (const Plan& plan : task.plans) {
      const std::string key = kernel_key(key_of(task.problem), plan);
      if (compiled_.contains(key)) kernels += key;
    }
    return fmt::format("winner of {} among {}", identity_of(task.problem), digest(kernels));
  }

  [[nodiscard]] std::vector<const Task*> unfinished() const {
    const auto in_table = keys_in_table(options_.table);
    std::vector<const Task*> tasks;
    for (const Task& task : tasks_) {
      const std::string winner = journal_.get(winner_key(task));
      if (winner == untuned || winner == failed || winner == refused) continue;
      const bool has_row = in_table.contains(row_for(device_.chip, task.problem).key());
      if (winner.empty() || !has_row || journal_.has(winner)) tasks.push_back(&task);
    }
    return tasks;
  }

  std::vector<GemmInstance> load(const Task& task) {
    std::vector<GemmInstance> instances;
    for (const Plan& plan : task.plans) {
      const auto [key, kernel] = trial_of(task, plan);
      if (!compiled_.contains(key) || journal_.has(key)) continue;
      try {
        const Suspect suspect(key, 10 * race_options_.timeout);
        instances.push_back(kernel.load());
      } catch (const std::runtime_error& error) {
        reject(journal_, key, std::string("does not load: ") + error.what());
      }
    }
    return instances;
  }

  void tune(const Task& task) try {
    const Problem& problem = task.problem;
    Standings standings = race(task, load(task), race_options_, journal_);
    const Result& result = standings.result;
    Progress::erase();
    // The outcome is stored before it is printed, as printing may fail.
    std::string method = method_text(race_options_.method);
    if (options_.peer) method += "; beside the peer";
    method += emulated ? "; tuned by estimate" : "; tuned";
    runs_.push_back(database_.store(problem, result, method));
    const bool is_stored = result.best && store_winner(problem, standings);
    fmt::print(stderr, "{}", failure_text(result, problem.origin + ": "));
    if (absences_.insert(result.peer_absence).second) {
      fmt::print(stderr, "{}: {}\n", result.peer ? "peer" : "no peer", result.peer_absence);
    }
    if (options_.json) fmt::print("{}", json_line(problem, result));
    if (result.best && !options_.json) fmt::print("{}", standings_line(problem, standings));
    // Only now is the problem done: after a failed write, the next run prints its line.
    const std::string no_row = result.best ? untuned : result.too_large ? refused : failed;
    journal_.set(winner_key(task), is_stored && standings.plan
                                       ? kernel_key(key_of(problem), *standings.plan)
                                       : no_row);
  } catch (const runtime::MissingKernels& error) {
    Progress::erase();
    print_reports({{task.problem.origin, error.what()}}, "error");
    journal_.set(winner_key(task), refused);
  }

  // Leaves the range as the table has it, since an estimate's gives way to measured rows.
  bool store_winner(const Problem& problem, Standings& standings) {
    auto& [result, plan, range] = standings;
    TableRow row = row_for(device_.chip, problem);
    if (plan) {
      row.config = runtime::config_text(plan->config);
      row.config_precision = plan->config.precision;
    }
    row.split_k = result.best->split_k;
    row.range = range;
    row.remark = winner_text(result) + "; " + fs::path(problem.origin).filename().string();
    row.estimated = emulated;
    const bool is_stored = update_table(options_.table, row);
    if (plan) range = is_stored ? keys_in_table(options_.table)[row.key()] : TunedRange{};
    if (is_stored) return true;
    fmt::print(stderr, "{}: note: the table keeps its measured row, or one with an expression\n",
               problem.origin);
    return false;
  }

  // Says how it went, and returns the exit status.
  int conclude() {
    if (!fs::exists(options_.table)) update_table(options_.table, TableRow());
    bool any_failed = false, any_refused = false;
    for (const Task& task : tasks_) {
      const std::string winner = journal_.get(winner_key(task));
      any_failed = any_failed || winner == failed;
      any_refused = any_refused || winner == refused;
      const Key key = key_of(task.problem);
      for (const GemmInstance& built : runtime::describe(key, device_.target)) {
        any_failed = any_failed || journal_.has(kernel_key(key, built.plan));
      }
    }
    if (options_.peer && !emulated && !runs_.empty()) fmt::print(stderr, "{}", summary(runs_));
    const std::vector<Trial> trials = wanted();
    const auto skipped =
        std::ranges::count_if(trials, [&](const Trial& trial) { return journal_.has(trial.key); });
    const std::size_t problems_left = unfinished().size(), kernels_left = uncompiled().size();
    fmt::print(stderr, "{}: {} of {} problems {}, with {} more kernels, of which {} were skipped\n",
               options_.table, tasks_.size() - problems_left, tasks_.size(),
               emulated ? "estimated" : "tuned", trials.size() - kernels_left, skipped);
    if (problems_left + kernels_left != 0) {
      fmt::print(stderr,
                 "The budget is spent, with {} problems and {} kernels left: the same "
                 "command goes on\n",
                 problems_left, kernels_left);
    } else if (const fs::path log = journal_.retire(); skipped != 0) {
      fmt::print(stderr, "The reasons are in {}\n", log.string());
    }
    // If no candidate at all works, the fault is more likely the toolchain's than theirs.
    if (any_failed || (skipped != 0 && skipped == std::ssize(trials))) return exit_failed;
    return any_refused ? exit_usage : exit_ok;
  }

  // In the journal, in place of a winner. A problem is refused if it lacks memory or its kernels.
  static constexpr const char *untuned = "untuned", *failed = "failed", *refused = "refused";

  const Options& options_;
  Clock::time_point start_;
  const ck::detail::Device& device_ = select_device(options_.shard.local_rank);
  Database database_ = Database::to_write(options_.database);
  Journal journal_{fs::path(TrialKernel::folder()) / journal_name(options_, device_)};
  RaceOptions race_options_;
  std::vector<Task> tasks_;
  std::set<std::string> compiled_;
  std::vector<Run> runs_;
  std::set<std::string> absences_ = {""};  // What has been said about the peer.
};

}  // namespace

int run(const Options& options) {
  const Clock::time_point start = Clock::now();
  print_reports(check_table(options.table), "warning");
  assume_flavour(flavour_of_device());
  List list = list_of(options.lists);
  const std::vector<Task> tasks = tasks_of(list, options.ranges);
  if (tasks.empty() && list.errors.empty()) {
    for (const std::string& name : options.lists.names) {
      list.errors.push_back({name, "it holds no problem that can be tuned"});
    }
  }
  print_reports(list.notes, "note");
  print_reports(list.space_notes, "note");
  print_reports(list.errors, "error");
  print_reports(list.space_errors, "error");
  if (!list.space_errors.empty() || tasks.empty()) return exit_usage;

  const int status =
      supervise([&](const Death& death) { return Tuner(options, start).run(tasks, death); });
  return status == exit_ok && !list.errors.empty() ? exit_usage : status;
}

}  // namespace profiler::tune
