#include "tune/tune.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <set>

#include "commands.hpp"
#include "instances.hpp"
#include "json.hpp"
#include "named_lists.hpp"
#include "results/database.hpp"
#include "text.hpp"
#include "tune/compiler.hpp"
#include "tune/digest.hpp"
#include "tune/progress.hpp"
#include "tune/race.hpp"
#include "tune/table.hpp"
#include "tune/tasks.hpp"

namespace profiler::tune {
namespace {

using ck::detail::emulated;
using ck::detail::GemmInstance;

constexpr double compiling_share = 0.6;  // Of the budget: the rest is for racing what there is.

// A container sees all of its host's cores, and memory is the limit well before that.
int default_jobs() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? std::min(CPU_COUNT(&cores), 16) : 16;
}

// The lists of the command line, or its three sizes as a list of one problem.
std::vector<NamedList> lists_of(const Options& options) {
  const std::vector<std::string>& words = options.lists;
  const auto is_size = [](const std::string& word) {
    return word.find_first_not_of("0123456789") == std::string::npos;
  };
  if (words.size() == 1 || !std::ranges::all_of(words, is_size)) {
    return read_lists(words, {options.include_dirs.begin(), options.include_dirs.end()});
  }
  if (words.size() != 3) throw UsageError("give tune lists, or the three sizes M N K");
  const std::string name = fmt::to_string(fmt::join(words, "x"));
  return {{name, read_list_text(fmt::format("M,N,K\n{}", fmt::join(words, ",")), name)}};
}

// One table serves all the lists, so they are tuned as one.
List joined(const std::vector<NamedList>& lists) {
  const auto append = [](auto& all, const auto& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  List all;
  for (const auto& [name, list] : lists) {
    append(all.problems, list.problems);
    append(all.errors, list.errors);
    append(all.notes, list.notes);
    append(all.spaces, list.spaces);
    append(all.space_errors, list.space_errors);
    append(all.space_notes, list.space_notes);
  }
  return all;
}

// Where a task's problem stands in its own list.
ListRow row_of(const Task& task, const std::vector<NamedList>& lists) {
  std::size_t position = task.position;
  auto own = lists.begin();
  for (; position >= own->list.problems.size(); ++own) position -= own->list.problems.size();
  return {task.problem, own->name, static_cast<std::int64_t>(position)};
}

// Runs that differ in any of this may go on side by side.
std::string journal_name(const Options& options, const ck::detail::Device& device) {
  const Overrides& overrides = options.overrides;
  std::string run = fmt::format("{} {} {} {} {}/{} ", fs::absolute(options.table).string(),
                                fmt::join(options.lists, "x"), device.product, device.chip,
                                options.shard.index, options.shard.count);
  if (overrides.type) run += info(*overrides.type).name;
  if (overrides.precision) run += ck::detail::name_of(*overrides.precision);
  if (overrides.layout) {
    for (const Order order : *overrides.layout) run += letter_of(order);
  }
  return digest(run) + ".journal";
}

// "xdl_f16_64x64x64_w2x2_s2 split_k=4, 12.3 us, 1.25 times the untuned speed"
std::string winner_text(const Result& result) {
  const Finalist& best = *result.best;
  std::string text = best.name;
  if (best.split_k != 1) text += " " + ck::detail::split_text(best.split_k);
  if (const std::string sample = sample_text(result.checked); !sample.empty())
    text += ", " + sample;
  if (result.emulated) return text + ", by the model alone";
  text += fmt::format(", {:.4g} us", 1000 * best.ms);
  if (const std::optional<double> gain = ratio(result.best, result.pick)) {
    text += fmt::format(", {:.2f} times the untuned speed", *gain);
  }
  return text;
}

// What one process does. The journal tells it what those before it did.
class Tuner {
 public:
  Tuner(const Options& options, const std::vector<NamedList>& lists, const Compiler& compiler,
        Clock::time_point start)
      : options_(options),
        lists_(lists),
        compiler_(compiler),
        start_(start),
        device_(select_device(options.shard)),
        database_(Database::to_write(options.database)),
        journal_(compiler.folder() / journal_name(options, device_)) {
    race_options_.timeout = options.timeout.value_or(race_options_.timeout);
  }

  int run(std::vector<Task> all, const Death& death) {
    record_death(journal_, death);
    // All shards choose alike, so that together they do what one run would.
    choose_plans(all, device_, options_.candidates, options_.kernels);
    std::vector<Problem> problems;
    problems.reserve(all.size());
    for (const Task& task : all) problems.push_back(task.problem);
    for (const std::size_t i : share_of(problems, options_.shard)) tasks_.push_back(all[i]);
    if (death.suspect.empty()) {
      fmt::print(stderr, "Tuning {} problem{} on {}{}\n", tasks_.size(),
                 tasks_.size() == 1 ? "" : "s", device_.product,
                 emulated ? ": winners are estimated, as emulated times rank nothing" : "");
    }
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

  // Every task's first choice, then every second one, and so on.
  [[nodiscard]] std::vector<Plan> wanted() const {
    std::vector<Plan> plans;
    std::set<std::string> seen;
    for (int rank = 0; rank < options_.candidates; ++rank) {
      for (const Task& task : tasks_) {
        if (rank < std::ssize(task.plans) && seen.insert(kernel_key(task.plans[rank])).second) {
          plans.push_back(task.plans[rank]);
        }
      }
    }
    return plans;
  }

  [[nodiscard]] std::vector<Plan> uncompiled() const {
    std::vector<Plan> plans = wanted();
    std::erase_if(plans, [&](const Plan& plan) {
      return journal_.has(kernel_key(plan)) || compiler_.is_cached(plan, device_.chip);
    });
    return plans;
  }

  // Before any timing, which busy cores would disturb.
  void compile() {
    const std::vector<Plan> plans = uncompiled();
    Progress progress("compiling", plans.size());
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    const auto work = [&] {
      for (std::size_t i = next++; i < plans.size() && has_time(compiling_share); i = next++) {
        const std::string failure = compiler_.compile(plans[i], device_.chip);
        const std::scoped_lock lock(mutex);
        if (!failure.empty()) reject(journal_, kernel_key(plans[i]), failure);
        progress.step(kernel_key(plans[i]));
      }
    };
    std::vector<std::future<void>> workers(options_.jobs.value_or(default_jobs()));
    for (auto& worker : workers) worker = std::async(std::launch::async, work);
    for (auto& worker : workers) worker.get();

    for (const Task& task : tasks_) {
      for (const Plan& plan : task.plans) {
        if (compiler_.is_cached(plan, device_.chip)) compiled_.insert(kernel_key(plan));
      }
    }
  }

  // It names the kernels too, so that a problem runs again once there are more.
  [[nodiscard]] std::string winner_key(const Task& task) const {
    std::string kernels = fmt::to_string(fmt::join(task.split_ks, " "));
    for (const Plan& plan : task.plans) {
      if (compiled_.contains(kernel_key(plan))) kernels += kernel_key(plan);
    }
    return fmt::format("winner of {} among {}", identity_of(task.problem), digest(kernels));
  }

  [[nodiscard]] std::vector<const Task*> unfinished() const {
    const auto in_table = keys_in_table(options_.table);
    std::vector<const Task*> tasks;
    for (const Task& task : tasks_) {
      if (const std::string key = winner_key(task); journal_.has(key)) {
        const std::string& winner = journal_.at(key);
        const bool has_row =
            in_table.contains(row_key(device_.chip, std::get<GemmProblem>(task.problem.what)));
        if (winner == untuned || winner == failed || winner == too_large) continue;
        if (has_row && !journal_.has(winner)) continue;
      }
      tasks.push_back(&task);
    }
    return tasks;
  }

  std::vector<GemmInstance> load(const Task& task) {
    std::vector<GemmInstance> instances;
    for (const Plan& plan : task.plans) {
      const std::string key = kernel_key(plan);
      if (!compiled_.contains(key) || journal_.has(key)) continue;
      try {
        const Suspect suspect(key, 10 * race_options_.timeout);
        instances.push_back(compiler_.load(plan, device_.chip));
      } catch (const std::runtime_error& error) {
        reject(journal_, key, std::string("does not load: ") + error.what());
      }
    }
    return instances;
  }

  void tune(const Task& task) {
    const Problem& problem = task.problem;
    const Standings standings = race(problem, load(task), task.split_ks, race_options_, journal_);
    const Result& result = standings.result;
    Progress::erase();
    // The outcome is stored before it is printed, as printing may fail.
    database_.store(
        row_of(task, lists_), result,
        method_text(race_options_.profile) + (emulated ? "; tuned by estimate" : "; tuned"));
    if (result.best) store_winner(task, standings);
    fmt::print(stderr, "{}", failure_text(result, problem.origin + ": "));
    if (options_.json) fmt::print("{}", json_line(problem, result));
    if (result.best && !options_.json) {
      fmt::print("{} {} {}: {}{}\n", type_text(problem), layout_text(problem), shape_text(problem),
                 emulated ? "estimated: " : "", winner_text(result));
    }
    // Only now is the problem done: after a failed write, the next run prints its line.
    if (result.best) {
      journal_.set(winner_key(task), standings.plan ? kernel_key(*standings.plan) : untuned);
    } else {
      journal_.set(winner_key(task), result.too_large ? too_large : failed);
    }
  }

  void store_winner(const Task& task, const Standings& standings) {
    const Problem& problem = task.problem;
    const auto& [result, plan] = standings;
    const TableRow row{
        device_.chip,
        std::get<GemmProblem>(problem.what),
        plan ? config_text(plan->config) : "",
        result.best->split_k,
        fmt::format("{}; {}", winner_text(result), fs::path(problem.origin).filename().string()),
        emulated};
    if (update_table(options_.table, row)) return;
    fmt::print(stderr, "{}: note: the table keeps its measured row, or one with an expression\n",
               problem.origin);
  }

  // Says how it went, and returns the exit status.
  int conclude() {
    if (!fs::exists(options_.table)) update_table(options_.table, TableRow());
    bool any_failed = false, any_too_large = false;
    for (const Task& task : tasks_) {
      const std::string key = winner_key(task);
      any_failed = any_failed || (journal_.has(key) && journal_.at(key) == failed);
      any_too_large = any_too_large || (journal_.has(key) && journal_.at(key) == too_large);
      const auto signature = std::get<GemmProblem>(task.problem.what).signature();
      for (const GemmInstance& built : built_instances(signature)) {
        any_failed = any_failed || (built.plan.targets.has(device_.target) &&
                                    journal_.has(kernel_key(built.plan)));
      }
    }
    const std::vector<Plan> plans = wanted();
    const auto skipped = std::count_if(plans.begin(), plans.end(), [&](const Plan& plan) {
      return journal_.has(kernel_key(plan));
    });
    const std::size_t problems_left = unfinished().size(), kernels_left = uncompiled().size();
    fmt::print(stderr, "{}: {} of {} problems {}, with {} more kernels, of which {} were skipped\n",
               options_.table, tasks_.size() - problems_left, tasks_.size(),
               emulated ? "estimated" : "tuned", plans.size() - kernels_left, skipped);
    if (problems_left + kernels_left != 0) {
      fmt::print(
          stderr,
          "The budget is spent, with {} problems and {} kernels left: the same command goes on\n",
          problems_left, kernels_left);
    } else if (const fs::path log = journal_.retire(); skipped != 0) {
      fmt::print(stderr, "The reasons are in {}\n", log.string());
    }
    // If no candidate at all works, the fault is more likely the toolchain's than theirs.
    if (any_failed || (skipped != 0 && skipped == std::ssize(plans))) return exit_failed;
    return any_too_large ? exit_usage : exit_ok;
  }

  // In the journal, in place of a winner.
  static constexpr const char *untuned = "untuned", *failed = "failed", *too_large = "too large";

  const Options& options_;
  const std::vector<NamedList>& lists_;
  const Compiler& compiler_;
  Clock::time_point start_;
  const ck::detail::Device& device_;
  Database database_;
  Journal journal_;
  RaceOptions race_options_;
  std::vector<Task> tasks_;
  std::set<std::string> compiled_;
};

}  // namespace

int run(const Options& options) {
  const Clock::time_point start = Clock::now();
  print_reports(check_table(options.table), "warning");
  const std::vector<NamedList> lists = lists_of(options);
  List list = joined(lists);
  const std::vector<Task> tasks = tasks_of(list, options.overrides);
  if (tasks.empty() && list.errors.empty()) {
    for (const NamedList& one : lists)
      list.errors.push_back({one.name, "it holds no problem that can be tuned"});
  }
  print_reports(list.notes, "note");
  print_reports(list.space_notes, "note");
  print_reports(list.errors, "error");
  print_reports(list.space_errors, "error");
  if (!list.space_errors.empty() || tasks.empty()) return exit_usage;

  const Compiler compiler({options.compiler, options.headers, options.cache});
  const int status = supervise(
      [&](const Death& death) { return Tuner(options, lists, compiler, start).run(tasks, death); });
  return status == exit_ok && !list.errors.empty() ? exit_usage : status;
}

}  // namespace profiler::tune
