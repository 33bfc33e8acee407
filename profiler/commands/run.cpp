// The commands that run problems: a sweep, and an operation.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ck/arch/emu/settings.hpp"
#include "commands/commands.hpp"
#include "problem/text.hpp"
#include "runtime/package.hpp"
#include "runtime/runtime.hpp"

namespace profiler {
namespace {

// Checks the options, and throws if there is no device to run on.
void check_options(const RunOptions& options, std::span<const Problem> problems) {
  if (!options.instance.empty()) {
    std::vector<Key> keys = distinct_keys(problems);
    for (const runtime::Packaged& row : runtime::package) keys.push_back(row.key);
    const auto has_it = [&](const Key& key) {
      if (key.kind == Key::Kind::permute) return options.instance == permute_name;
      const auto instances = runtime::describe(key, ck::detail::targets::all);
      return std::ranges::count(instances, options.instance, &GemmInstance::name) != 0;
    };
    if (std::ranges::none_of(keys, has_it)) {
      throw UsageError(fmt::format(
          "--instance is {}, which no problem has and `ckProfiler instances` does not list",
          in_quotes(options.instance)));
    }
  }
  if (options.checked && !emulated) {
    throw UsageError("--checked is a mode of the emulator, and this build runs on a GPU");
  }
  if (options.checked) ck::detail::emu::settings.checked = true;
  select_device(options.shard.local_rank);
}

// Throws runtime::MissingKernels.
Result run(const Problem& problem, std::span<const int> split_ks, const RunOptions& options) {
  const auto is_left_out = [&](const std::string& name) {
    return !options.instance.empty() && name != options.instance;
  };
  std::vector<GemmInstance> instances;
  for (const GemmInstance& instance : runtime::instances(key_of(problem))) {
    if (!is_left_out(instance.name())) instances.push_back(instance);
  }
  // The instance that was asked for may be among those that a stand-in lacks.
  const std::string why_interpreted = runtime::why_interpreted(key_of(problem));
  if (instances.empty() && !why_interpreted.empty()) throw runtime::MissingKernels(why_interpreted);
  std::vector<Candidate> candidates = candidates_of(problem, instances, split_ks);
  for (Candidate& candidate : candidates) {
    if (!why_interpreted.empty()) candidate.kernel.name += "_interpreted";
  }
  if (problem.is_permute() && is_left_out(permute_name)) candidates.clear();
  Peer peer{.absence = options.peer ? "timing is off" : ""};
  if (options.peer && options.method.time) peer = peer_of(problem);
  return profile(problem, std::move(candidates), peer, options.method);
}

// All that, besides the build and the device, decides what run() gives.
std::string method_of(const RunOptions& options) {
  std::string method = method_text(options.method);
  if (options.checked) method += "; checked for races";
  if (options.peer) method += "; beside the peer";
  if (!options.instance.empty()) method += "; only " + options.instance;
  return method;
}

// The times of a stand-in are stored apart from those of a problem's own kernels.
std::string method_of(const RunOptions& options, const Problem& problem) {
  const bool is_interpreted = !runtime::why_interpreted(key_of(problem)).empty();
  return method_of(options) + (is_interpreted ? "; interpreted" : "");
}

void print_peer_absence(const Result& result) {
  fmt::print(stderr, "{}: {}\n", result.peer ? "peer" : "no peer", result.peer_absence);
}

int exit_status(const Run& run) {
  if (run.ok()) return exit_ok;
  return run.verdict == "too large" ? exit_usage : exit_failed;
}

// This shard's part of all the lists together.
std::vector<Problem> rows_of(const List& list, const Shard& shard) {
  std::vector<Problem> rows;
  std::map<std::pair<std::string, std::string>, std::int64_t> repeats;
  for (const std::size_t i : share_of(list.problems, shard)) {
    Problem& row = rows.emplace_back(list.problems[i]);
    row.repeat = repeats[{row.list_name, identity_of(row)}]++;
  }
  return rows;
}

class Sweep {
 public:
  Sweep(const SweepOptions& sweep, const RunOptions& options) : sweep_(sweep), options_(options) {}

  // Compiles the kernels of the rows that will run before any is timed, which busy cores disturb.
  void prepare(std::vector<Problem> rows) const {
    std::erase_if(rows, [&](const Problem& row) { return stored(row).has_value(); });
    runtime::prepare(distinct_keys(rows));
  }

  // Ends the row's line of progress. A row that lacks its kernels is not stored, so that a later
  // sweep tries it again.
  std::optional<Run> run_row(const Problem& row) try {
    const RunOptions options = options_for(row);
    std::optional<Run> found = stored(row);
    if (!found && sweep_.resume) found = database_.find(row, method_of(options, row));
    if (found) {
      fmt::print(stderr, "stored: {}\n", found->verdict);
      return found;
    }
    // Some rows are named as if they were not in place, whether or not they are.
    const std::string identity = identity_of(row) + (row.in_place ? "" : " apart");
    const bool is_new = !results_.contains(identity);
    if (is_new) results_[identity] = run(row, {}, options);
    const Result& result = results_[identity];
    Run done = database_.store(row, result, method_of(options, row), sweep_.resume);
    fmt::print(stderr, "{}\n{}", is_new ? progress_text(result) : "as before",
               is_new ? failure_text(result, row.origin + ": ") : "");
    if (absences_.insert(result.peer_absence).second) print_peer_absence(result);
    return done;
  } catch (const runtime::MissingKernels& error) {
    fmt::print(stderr, "no kernels\n");
    print_reports({{row.origin, error.what()}}, "error");
    return std::nullopt;
  }

 private:
  // Integers are checked exactly, at half the cost. A permute is exact anyway, and with few
  // distinct values a misplaced element could pass.
  [[nodiscard]] RunOptions options_for(const Problem& row) const {
    RunOptions options = options_;
    const Distribution usual = row.is_permute() ? reals(-1, 1) : integers(-5, 5);
    options.method.inputs = {sweep_.init.value_or(usual)};
    return options;
  }

  [[nodiscard]] std::optional<Run> stored(const Problem& row) const {
    return sweep_.resume ? database_.find(row, method_of(options_for(row))) : std::nullopt;
  }

  const SweepOptions& sweep_;
  const RunOptions& options_;
  Database database_ = Database::to_write(options_.database);
  std::map<std::string, Result> results_;  // By identity, so that repeats run once.
  std::set<std::string> absences_ = {""};  // What has been said about the peer.
};

}  // namespace

int run_operation(const Request& request, RunOptions options) {
  const Problem& problem = request.problem;
  check_options(options, {&problem, 1});
  Database database = Database::to_write(options.database);
  if (options.shard.index != 0) return exit_ok;  // The one problem is the first shard's.
  const bool full = options.method.full;
  options.method = request.method;
  options.method.full = full;
  if (options.json) options.method.log = false;
  runtime::prepare(std::array{key_of(problem)});

  if (!options.json)
    fmt::print("{}{}", opening_lines(request), tensor_lines(problem, request.operation->format));
  const Result result = run(problem, request.operation->split_ks, options);
  // A run is stored before it is printed, as printing may fail.
  const Run stored = database.store(problem, result, method_of(options, problem));
  if (options.json) fmt::print("{}", json_line(problem, result));
  if (!options.json && !result.too_large) fmt::print("{}", result_lines(request, result));
  if (!result.peer_absence.empty()) print_peer_absence(result);
  fmt::print(stderr, "{}", failure_text(result, ""));
  return exit_status(stored);
}

int run_sweep(const SweepOptions& sweep, const RunOptions& options) {
  const List list = read_lists(sweep.lists);
  print_reports(list.notes, "note");
  print_reports(list.errors, "error");
  int status = list.errors.empty() ? exit_ok : exit_usage;
  const Shard& shard = options.shard;
  const std::vector<Problem> rows = rows_of(list, shard);
  if (sweep.only_list) {
    for (const Problem& row : rows) {
      const std::string label = row.family.empty() ? "" : " family=" + row.family;
      fmt::print("{}", options.json ? json_line(row) : describe(row) + label + "\n");
    }
    return status;
  }
  if (rows.empty() && status != exit_ok) return status;
  check_options(options, list.problems);
  Sweep runner(sweep, options);
  fmt::print(stderr, "Running {}on {}\n",
             shard.count > 1 ? fmt::format("shard {}/{} ", shard.index, shard.count) : "",
             current_device().product);
  if (sweep.resume) fmt::print(stderr, "Skipping rows stored by this device, build and method\n");
  runner.prepare(rows);

  std::vector<Run> runs;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    fmt::print(stderr, "[{}/{}] {} {} {} ... ", i + 1, rows.size(), type_text(rows[i]),
               layout_text(rows[i]), shape_text(rows[i]));
    const std::optional<Run> done = runner.run_row(rows[i]);
    if (done) runs.push_back(*done);
    if (done && options.json) fmt::print("{}\n", done->json);
    // A wrong result must not hide behind a bad row.
    const int its_status = done ? exit_status(*done) : exit_usage;
    if (status != exit_failed && its_status != exit_ok) status = its_status;
  }
  const bool is_one_list = sweep.lists.names.size() == 1;
  if (!options.json) fmt::print("{}", is_one_list ? table(runs) : titled_tables(runs));
  return status;
}

}  // namespace profiler
