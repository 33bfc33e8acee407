// The command that times the default call against the vendor's.
#include "results/versus.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands/commands.hpp"
#include "problem/text.hpp"
#include "runtime/runtime.hpp"

namespace profiler {
namespace {

// The rows of the wanted families. A problem that the command does not take becomes an error.
std::vector<VersusRow> versus_rows(List& list, const VersusOptions& options) {
  const std::vector<std::string>& wanted = options.families;
  std::set<std::string> families;
  std::vector<VersusRow> rows;
  for (const Problem& problem : list.problems) {
    VersusRow row{problem};
    families.insert(row.family());
    if (!wanted.empty() && std::ranges::count(wanted, row.family()) == 0) continue;
    if (options.back_to_back) row.problem.between = Between::nothing;
    if (problem.is_permute() || problem.is_list()) {
      list.errors.push_back({problem.origin, "versus takes no permute and no list of GEMMs"});
    } else {
      rows.push_back(std::move(row));
    }
  }
  for (const std::string& name : wanted) {
    if (families.empty() || families.contains(name)) continue;
    throw UsageError(fmt::format("--family is {}, but must be one of {}", in_quotes(name),
                                 printable(fmt::to_string(fmt::join(families, ", ")))));
  }
  return rows;
}

// Throws runtime::MissingKernels.
DefaultCall run_default_call(const Problem& problem, const Method& method, CallOptions options) {
  const Key key = key_of(problem);
  const std::span<const GemmInstance> instances = runtime::instances(key);
  const Peer peer = method.time ? usual_peer_of(problem) : Peer{};
  DefaultCall call = profile_default_call(problem, instances, peer, method, options);
  for (std::optional<Finalist>* ours : {&call.with_workspace, &call.without_workspace}) {
    if (*ours && !runtime::why_interpreted(key).empty()) (*ours)->name += "_interpreted";
  }
  return call;
}

}  // namespace

int run_versus(const VersusOptions& options) {
  List list = read_lists(options.lists);
  std::vector<VersusRow> rows = versus_rows(list, options);
  print_reports(list.notes, "note");
  print_reports(list.errors, "error");
  int status = list.errors.empty() ? exit_ok : exit_usage;
  if (rows.empty()) return status;
  fmt::print(stderr, "Running on {}\n", usable_device().product);
  std::vector<Problem> problems(rows.size());
  std::ranges::transform(rows, problems.begin(), &VersusRow::problem);
  runtime::prepare(distinct_keys(problems));

  if (options.csv) fmt::print("{}", versus_csv_header());
  std::set<std::string> notes = {""};  // What has been said about the peer.
  std::size_t place = 0;
  for (VersusRow& row : rows) {
    const Problem& problem = row.problem;
    fmt::print(stderr, "[{}/{}] {}: {} {} {} ... ", ++place, rows.size(), printable(row.family()),
               type_text(problem), layout_text(problem), shape_text(problem));
    const Result& result = row.call.result;
    int on_failure = exit_failed;
    try {
      row.call = run_default_call(problem, options.method, options.call);
      if (result.too_large) on_failure = exit_usage;
    } catch (const runtime::MissingKernels& error) {
      row.call.result.errors.emplace_back(error.what());
      on_failure = exit_usage;
    }
    fmt::print(stderr, "{}\n{}", progress_text(row), failure_text(result, problem.origin + ": "));
    if (notes.insert(result.peer_absence).second) {
      fmt::print(stderr, "{}: {}\n", row.call.peer ? "peer" : "no peer", result.peer_absence);
    }
    if (options.json) fmt::print("{}", json_line(row));
    if (options.csv) fmt::print("{}", csv_line(row));
    if (status != exit_failed && !Outcome{result.verdict()}.ok()) status = on_failure;
  }
  if (options.json || options.csv) {
    fmt::print(stderr, "{}", family_table(rows));
  } else {
    fmt::print("{}\n{}", problem_table(rows), family_table(rows));
  }
  return status;
}

}  // namespace profiler
