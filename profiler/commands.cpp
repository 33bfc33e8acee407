#include "commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <unordered_map>

#include "ck/arch/emu/settings.hpp"
#include "instances.hpp"
#include "json.hpp"
#include "lists/lists.hpp"
#include "operation_output.hpp"
#include "sweep_table.hpp"
#include "text.hpp"

namespace profiler {
namespace {

using ck::detail::GemmInstance;

constexpr const char* permute_name = "permute";

// At once, so that a run that is cut short has left what it finished.
void print(const std::string& text) {
  fmt::print("{}", text);
  std::fflush(stdout);
}

std::vector<GemmInstance> all_instances() {
  std::vector<GemmInstance> all;
  for (const DataType type : ck::detail::gemm_inputs) {
    for (int layout = 0; layout < 4; ++layout) {
      const auto built = ck::detail::built_instances({type, a_order(layout), b_order(layout)});
      all.insert(all.end(), built.begin(), built.end());
    }
  }
  return all;
}

// Checks the options, and throws if there is no device to run on.
void prepare(const RunOptions& options) {
  const auto named = [&](const GemmInstance& one) { return one.name() == options.instance; };
  if (!options.instance.empty() && options.instance != permute_name &&
      std::ranges::none_of(all_instances(), named)) {
    throw UsageError(fmt::format("--instance is {:?}, which `ckProfiler instances` does not list",
                                 options.instance));
  }
  if (options.checked && !ck::detail::emulated) {
    throw UsageError("--checked is a mode of the emulator, and this build runs on a GPU");
  }
  if (options.checked) ck::detail::emu::settings.checked = true;
  const ck::Status& status = ck::detail::current_device().status;
  if (!status) throw std::runtime_error(status.message());
}

std::vector<Candidate> candidates_of(const Problem& problem, std::span<const int> split_ks,
                                     const std::string& only) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    if (!only.empty() && only != permute_name) return {};
    const auto launch = [p = *p](const Operands& x) { return run_permute(x.call(p)); };
    return {{.kernel = {launch, 0, permute_name}, .picked = true}};
  }
  const auto& p = std::get<GemmProblem>(problem.what);
  std::vector<GemmInstance> instances;
  for (const GemmInstance& instance : built_instances(p.signature())) {
    if (only.empty() || instance.name() == only) instances.push_back(instance);
  }
  return gemm_candidates(p, problem.split_k, instances, split_ks);
}

Peer peer_of(const Problem& problem) {
  if (ck::detail::emulated) return {.absence = "emulated times compare with nothing"};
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

Result run(const Problem& problem, std::span<const int> split_ks, const RunOptions& options) {
  Peer peer;
  if (options.peer)
    peer = options.profile.time ? peer_of(problem) : Peer{.absence = "timing is off"};
  return profile(problem, candidates_of(problem, split_ks, options.instance), peer,
                 options.profile);
}

int exit_status(const Result& result) {
  if (result.too_large) return exit_usage;
  const Verdict verdict = result.verdict();
  return verdict == Verdict::wrong || verdict == Verdict::failed ? exit_failed : exit_ok;
}

// Applies --type and --layout. Returns why the problem is no longer valid, if it is not.
ck::Status apply_overrides(const SweepOptions& sweep, Problem& problem) {
  if (auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    if (sweep.layout) return ck::Status::error("--layout does not apply to a permute");
    p->type = sweep.type.value_or(p->type);
    if (p->type == DataType::f16 || p->type == DataType::f32) return {};
    return ck::Status::error("--type must be f16 or f32 for a permute");
  }
  auto& p = std::get<GemmProblem>(problem.what);
  if (sweep.type) p.input = p.output = *sweep.type;
  if (sweep.layout) {
    const auto packed = [](Order order, std::int64_t rows, std::int64_t cols, const Storage& old) {
      return Storage{order, order == Order::row_major ? cols : rows, rows * cols, old.conjugate};
    };
    p.a = packed(a_order(*sweep.layout), p.m, p.k, p.a);
    p.b = packed(b_order(*sweep.layout), p.k, p.n, p.b);
    p.c = p.d = packed(Order::row_major, p.m, p.n, p.d);
  }
  return validate(p);
}

// This shard's problems. Prints what is wrong with the list, and sets `status` if anything is.
std::vector<Problem> read_problems(const SweepOptions& sweep, const RunOptions& options,
                                   int& status) {
  List list = read_list(sweep.list, sweep.include_dirs);
  std::vector<Problem> problems;
  for (std::size_t i = options.shard; i < list.problems.size(); i += options.shards) {
    Problem& problem = list.problems[i];
    if (const ck::Status valid = apply_overrides(sweep, problem); !valid) {
      list.errors.push_back({problem.origin, valid.message()});
    } else {
      problems.push_back(std::move(problem));
    }
  }
  for (const auto& [origin, cause] : list.notes)
    fmt::print(stderr, "{}: note: {}\n", origin, cause);
  for (const auto& [origin, cause] : list.errors) {
    fmt::print(stderr, "{}: error: {}\n", origin, cause);
    status = exit_usage;
  }
  return problems;
}

// Integers are checked exactly, at half the cost. A permute is exact anyway, and with few distinct
// values a misplaced element could pass.
Distribution default_init(const Problem& problem) {
  return std::holds_alternative<GemmProblem>(problem.what) ? integers(-5, 5) : reals(-1, 1);
}

}  // namespace

int run_operation(const Request& request, RunOptions options) {
  prepare(options);
  if (options.shard != 0) return exit_ok;  // The one problem is the first shard's.
  ProfileOptions& profile = options.profile;
  profile.inputs = request.inputs;
  profile.verify = request.verify;
  profile.time = request.time;
  profile.log = request.log && !options.json;
  profile.timer = {request.warmup, request.iterations, request.rotate_mib};

  if (!options.json) print(tensor_lines(request.problem, request.operation->format));
  const Result result = run(request.problem, request.operation->split_ks, options);
  if (options.json) print(json_line(request.problem, result));
  if (!options.json && !result.too_large) print(result_lines(request, result));
  if (!result.peer_absence.empty()) fmt::print(stderr, "no peer: {}\n", result.peer_absence);
  fmt::print(stderr, "{}", failure_text(result, ""));
  return exit_status(result);
}

int run_sweep(const SweepOptions& sweep, RunOptions options) {
  int status = exit_ok;
  const std::vector<Problem> problems = read_problems(sweep, options, status);
  if (sweep.only_list) {
    for (const Problem& problem : problems) {
      fmt::print("{}", options.json ? json_line(problem) : describe(problem) + "\n");
    }
    return status;
  }
  if (problems.empty() && status != exit_ok) return status;
  prepare(options);
  fmt::print(stderr, "Running on {}\n", ck::detail::current_device().product);

  std::vector<SweepRow> rows;
  std::unordered_map<std::string, std::size_t> first_rows;  // Repeats run once.
  std::set<std::string> absences = {""};
  for (const Problem& problem : problems) {
    fmt::print(stderr, "[{}/{}] {} {} {} ... ", rows.size() + 1, problems.size(),
               type_text(problem), layout_text(problem), shape_text(problem));
    options.profile.inputs = {sweep.init.value_or(default_init(problem))};
    const std::string key = describe({problem.what, problem.in_place, problem.split_k});
    const auto [first, is_new] = first_rows.try_emplace(key, rows.size());
    rows.push_back({problem, is_new ? run(problem, {}, options) : rows[first->second].result});

    const Result& result = rows.back().result;
    fmt::print(stderr, "{}\n{}", is_new ? progress_text(result) : "as before",
               is_new ? failure_text(result, problem.origin + ": ") : "");
    if (absences.insert(result.peer_absence).second) {
      fmt::print(stderr, "no peer: {}\n", result.peer_absence);
    }
    if (options.json) print(json_line(problem, result));
    // A wrong result must not hide behind a bad row.
    if (status != exit_failed && exit_status(result) != exit_ok) status = exit_status(result);
  }
  if (!options.json) print(sweep_table(rows));
  return status;
}

int list_instances(bool json) {
  if (!json) fmt::print("{:<5} {:<6} {:<44} {}\n", "type", "layout", "instance", "targets");
  for (const GemmInstance& instance : all_instances()) {
    const ck::detail::Plan& plan = instance.plan;
    print(json ? json_line(instance)
               : fmt::format("{:<5} {:<6} {:<44} {}\n", info(plan.signature.input).name,
                             layout_code(plan.signature), instance.name(),
                             fmt::join(target_names(plan.targets), " ")));
  }
  return exit_ok;
}

}  // namespace profiler
