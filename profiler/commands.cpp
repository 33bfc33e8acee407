#include "commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <unordered_map>

#include "ck/arch/emu/settings.hpp"
#include "instances.hpp"
#include "json.hpp"
#include "named_lists.hpp"
#include "operation_output.hpp"
#include "printable.hpp"
#include "results/database.hpp"
#include "results/table.hpp"
#include "text.hpp"

namespace profiler {
namespace {

using ck::detail::GemmInstance;

constexpr const char* permute_name = "permute";

struct BuiltInstance {
  const GemmInstance* instance;
  std::string form;  // "plain", "fused_list" and so on.
};

std::vector<BuiltInstance> all_instances() {
  std::vector<BuiltInstance> all;
  for (const ck::detail::Variant& variant : ck::detail::variants) {
    constexpr const char* groupings[] = {"", "_experts", "_list"};
    constexpr const char* fusions[] = {"plain", "fused", "bias_gelu"};
    const std::string form = fmt::format("{}{}", fusions[static_cast<int>(variant.fusion)],
                                         groupings[static_cast<int>(variant.grouping)]);
    for (int layout = 0; layout < 4; ++layout) {
      for (const GemmInstance& one : built_instances(variant, layout)) all.push_back({&one, form});
    }
  }
  return all;
}

std::span<const GemmInstance> instances_for(const Problem& problem) {
  return built_instances(first_gemm(problem), ck::detail::current_device().target,
                         std::holds_alternative<GemmList>(problem.what), problem.recipe);
}

// Checks the options, and throws if there is no device to run on.
void prepare(const RunOptions& options) {
  const auto named = [&](const BuiltInstance& one) {
    return one.instance->name() == options.instance;
  };
  if (!options.instance.empty() && options.instance != permute_name &&
      std::ranges::none_of(all_instances(), named)) {
    throw UsageError(fmt::format("--instance is {}, which `ckProfiler instances` does not list",
                                 in_quotes(options.instance)));
  }
  if (options.checked && !ck::detail::emulated) {
    throw UsageError("--checked is a mode of the emulator, and this build runs on a GPU");
  }
  if (options.checked) ck::detail::emu::settings.checked = true;
  select_device(options.shard);
}

std::vector<Candidate> candidates_of(const Problem& problem, std::span<const int> split_ks,
                                     const std::string& only) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    if (!only.empty() && only != permute_name) return {};
    const auto launch = [p = *p](const Operands& x) { return run_permute(x.call(p)); };
    return {{.kernel = {launch, 0, permute_name}, .picked = true}};
  }
  std::vector<GemmInstance> instances;
  for (const GemmInstance& instance : instances_for(problem)) {
    if (only.empty() || instance.name() == only) instances.push_back(instance);
  }
  if (std::holds_alternative<GemmList>(problem.what))
    return list_candidates(problem, instances, split_ks);
  return gemm_candidates(first_gemm(problem), problem.split_k, instances, split_ks, problem.recipe);
}

Peer peer_of(const Problem& problem) {
  if (ck::detail::emulated) return {.absence = "emulated times compare with nothing"};
  if (is_grouped(problem)) return {.absence = "grouped GEMMs are compared with no library"};
  if (std::holds_alternative<GemmProblem>(problem.what)) return vendor_gemm(problem);
  const Extents extents = extents_of(problem);
  const std::size_t bytes = std::min(
      {extents.a.bytes(), extents.d.bytes(), static_cast<std::size_t>(work_of(problem).bytes / 2)});
  const auto copy = [bytes](const Operands& x) {
    return ck::detail::check(hipMemcpyAsync(x.d, x.a, bytes, hipMemcpyDeviceToDevice, x.stream),
                             "copying");
  };
  return {.tuned = {{copy, 0, "device-to-device copy"}}};
}

void print_peer_absence(const Result& result) {
  fmt::print(stderr, "{}: {}\n", result.peer ? "peer" : "no peer", result.peer_absence);
}

Result run(const Problem& problem, std::span<const int> split_ks, const RunOptions& options) {
  Peer peer;
  if (options.peer)
    peer = options.profile.time ? peer_of(problem) : Peer{.absence = "timing is off"};
  return profile(problem, candidates_of(problem, split_ks, options.instance), peer,
                 options.profile);
}

// All that, besides the build and the device, decides what run() gives.
std::string method_of(const RunOptions& options) {
  std::string method = method_text(options.profile);
  if (options.checked) method += "; checked for races";
  if (options.peer) method += "; beside the peer";
  if (!options.instance.empty()) method += "; only " + options.instance;
  return method;
}

int exit_status(const Run& run) {
  if (run.ok()) return exit_ok;
  return run.verdict == "too large" ? exit_usage : exit_failed;
}

ck::Status check_built(const Problem& problem) {
  if (std::holds_alternative<PermuteProblem>(problem.what) || !instances_for(problem).empty())
    return {};
  const std::string epilogue = epilogue_text(problem);
  return ck::Status::error(fmt::format("ckProfiler is built without kernels for {}{}",
                                       type_text(problem),
                                       epilogue.empty() ? "" : " with the epilogue " + epilogue));
}

// The problems that can run. Prints what is wrong with the list, and sets `status` if anything is.
std::vector<Problem> usable_problems(List list, const Overrides& overrides, int& status) {
  std::vector<Problem> problems;
  for (Problem& problem : list.problems) {
    ck::Status valid = overrides.apply_to(problem);
    if (valid) valid = check_built(problem);
    if (!valid) {
      list.errors.push_back({problem.origin, valid.message()});
    } else {
      problems.push_back(std::move(problem));
    }
  }
  print_reports(list.notes, "note");
  print_reports(list.errors, "error");
  if (!list.errors.empty()) status = exit_usage;
  return problems;
}

// This shard's part of all the lists together. A row's position and repeat count in its own list.
std::vector<ListRow> rows_of(const SweepOptions& sweep, const Shard& shard, int& status) {
  std::vector<Problem> problems;
  std::vector<std::pair<std::string, std::int64_t>> places;
  for (auto& [name, list] : read_lists(sweep.lists, sweep.include_dirs)) {
    std::int64_t position = 0;
    for (Problem& problem : usable_problems(std::move(list), sweep.overrides, status)) {
      problems.push_back(std::move(problem));
      places.emplace_back(name, position++);
    }
  }
  std::vector<ListRow> rows;
  std::map<std::pair<std::string, std::string>, std::int64_t> repeats;
  for (const std::size_t i : share_of(problems, shard)) {
    const auto& [list, position] = places[i];
    rows.push_back({problems[i], list, position, repeats[{list, identity_of(problems[i])}]++});
  }
  return rows;
}

// Integers are checked exactly, at half the cost. A permute is exact anyway, and with few distinct
// values a misplaced element could pass.
Distribution default_init(const Problem& problem) {
  return std::holds_alternative<PermuteProblem>(problem.what) ? reals(-1, 1) : integers(-5, 5);
}

// The self-test prints to a std::ostream, partly from threads that must not throw. This buffer
// keeps the first failed write until they have ended.
class SelftestOutput : public std::stringbuf {
 public:
  void finish() {
    if (sync() != 0) std::rethrow_exception(failure_);
  }

 private:
  int sync() override {
    try {
      if (!failure_) fmt::print("{}", str());
    } catch (const std::system_error&) {
      failure_ = std::current_exception();
    }
    str("");
    return failure_ ? -1 : 0;
  }

  std::exception_ptr failure_;
};

}  // namespace

int run_operation(const Request& request, RunOptions options) {
  prepare(options);
  Database database = Database::to_write(options.database);
  if (options.shard.index != 0) return exit_ok;  // The one problem is the first shard's.
  ProfileOptions& profile = options.profile;
  profile.inputs = request.inputs;
  profile.verify = request.verify;
  profile.time = request.time;
  profile.log = request.log && !options.json;
  profile.timer = {request.warmup, request.iterations, request.rotate_mib};

  if (!options.json) fmt::print("{}", tensor_lines(request.problem, request.operation->format));
  const Result result = run(request.problem, request.operation->split_ks, options);
  // A run is stored before it is printed, as printing may fail.
  const ListRow row{request.problem, std::string(request.operation->name)};
  const Run stored = database.store(row, result, method_of(options));
  if (options.json) fmt::print("{}", json_line(request.problem, result));
  if (!options.json && !result.too_large) fmt::print("{}", result_lines(request, result));
  if (!result.peer_absence.empty()) print_peer_absence(result);
  fmt::print(stderr, "{}", failure_text(result, ""));
  return exit_status(stored);
}

int run_sweep(const SweepOptions& sweep, RunOptions options) {
  int status = exit_ok;
  const std::vector<ListRow> rows = rows_of(sweep, options.shard, status);
  if (sweep.only_list) {
    for (const ListRow& row : rows) {
      fmt::print("{}", options.json ? json_line(row.problem) : describe(row.problem) + "\n");
    }
    return status;
  }
  if (rows.empty() && status != exit_ok) return status;
  prepare(options);
  Database database = Database::to_write(options.database);
  const Shard& shard = options.shard;
  fmt::print(stderr, "Running {}on {}\n",
             shard.count > 1 ? fmt::format("shard {}/{} ", shard.index, shard.count) : "",
             ck::detail::current_device().product);
  if (sweep.resume) fmt::print(stderr, "Skipping rows stored by this device, build and method\n");

  std::unordered_map<std::string, Result> results;  // Repeats run once.
  std::set<std::string> absences = {""};
  const auto run_row = [&](const ListRow& row) {
    const Problem& problem = row.problem;
    options.profile.inputs = {sweep.init.value_or(default_init(problem))};
    const std::string method = method_of(options);
    if (const auto stored = sweep.resume ? database.find(row, method) : std::nullopt) {
      fmt::print(stderr, "stored: {}\n", stored->verdict);
      return *stored;
    }
    const auto [entry, is_new] = results.try_emplace(identity_of(problem));
    Result& result = entry->second;
    if (is_new) result = run(problem, {}, options);
    Run done = database.store(row, result, method, sweep.resume);
    fmt::print(stderr, "{}\n{}", is_new ? progress_text(result) : "as before",
               is_new ? failure_text(result, problem.origin + ": ") : "");
    if (absences.insert(result.peer_absence).second) print_peer_absence(result);
    return done;
  };

  std::vector<Run> runs;
  for (const ListRow& row : rows) {
    fmt::print(stderr, "[{}/{}] {} {} {} ... ", runs.size() + 1, rows.size(),
               type_text(row.problem), layout_text(row.problem), shape_text(row.problem));
    const Run& done = runs.emplace_back(run_row(row));
    if (options.json) fmt::print("{}\n", done.json);
    // A wrong result must not hide behind a bad row.
    if (status != exit_failed && !done.ok()) status = exit_status(done);
  }
  if (!options.json) fmt::print("{}", sweep.lists.size() == 1 ? table(runs) : titled_tables(runs));
  return status;
}

int run_selftest(const selftest::Options& options) {
  SelftestOutput buffer;
  std::ostream out(&buffer);
  const bool passed = selftest::run(options, out << std::unitbuf);
  buffer.finish();
  return passed ? exit_ok : exit_failed;
}

int list_instances(bool json) {
  constexpr std::string_view columns = "{:<8} {:<6} {:<13} {:<52} {}\n";
  if (!json) fmt::print(columns, "type", "layout", "form", "instance", "targets");
  for (const auto& [instance, form] : all_instances()) {
    const ck::detail::Plan& plan = instance->plan;
    if (json) {
      fmt::print("{}", json_line(*instance, form));
    } else {
      fmt::print(columns, info(plan.signature.input).name, layout_code(plan.signature), form,
                 instance->name(), fmt::join(chip_names(plan.targets), " "));
    }
  }
  return exit_ok;
}

}  // namespace profiler
