#include "results/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "commands.hpp"
#include "printable.hpp"
#include "results/database.hpp"
#include "results/table.hpp"

namespace profiler {
namespace {

struct Change {
  std::string kind;
  std::string detail;
  bool regression = false;
};

std::string kernel_text(const Finalist& kernel) {
  if (kernel.split_k == 1) return kernel.name;
  return fmt::format("{} with {}", kernel.name, ck::detail::split_text(kernel.split_k));
}

std::string kernel_change(const Finalist& before, const Finalist& after) {
  if (kernel_text(before) == kernel_text(after)) return {};
  return kernel_text(before) + " -> " + kernel_text(after);
}

std::optional<Change> time_change(std::string_view role, const std::optional<Finalist>& before,
                                  const std::optional<Finalist>& after, double tolerance) {
  const std::optional<double> slowdown = ratio(before, after);
  if (!slowdown) return std::nullopt;
  const double noise = std::max(tolerance, before->spread.value_or(0) + after->spread.value_or(0));
  if (std::abs(*slowdown - 1) <= noise) return std::nullopt;
  const std::string kernels = kernel_change(*before, *after);
  return Change{*slowdown > 1 ? "slower" : "faster",
                fmt::format("{} {} -> {} ms, {:+.1f}% against noise of {:.1f}%{}{}", role,
                            number_text(before->ms), number_text(after->ms), 100 * (*slowdown - 1),
                            100 * noise, kernels.empty() ? "" : "; ", kernels),
                *slowdown > 1};
}

// The gravest change, if there is any.
std::optional<Change> change_of(const Run& before, const Run& after, double tolerance) {
  const std::string verdicts = before.verdict + " -> " + after.verdict;
  if (!after.ok() && (before.ok() || (after.verdict == "wrong" && before.verdict != "wrong"))) {
    return Change{"broken", verdicts, true};
  }
  if (!after.ok()) return Change{"still broken", verdicts};

  if (!after.emulated) {
    // Users get the pick, which can get slower while the best instance stays as it was.
    auto best = time_change("best", before.best, after.best, tolerance);
    auto pick = time_change("pick", before.pick, after.pick, tolerance);
    if (best && best->regression) return best;
    if (pick && pick->regression) return pick;
    if (before.ok() && (best || pick)) return best ? best : pick;
  }
  if (after.verdict == "unverified" && before.verdict != after.verdict) {
    return Change{"unchecked", verdicts};
  }
  if (!before.ok()) return Change{"fixed", verdicts};
  if (!after.emulated && !ratio(before.best, after.best)) return Change{"untimed", "in OLD or NEW"};
  if (before.pick && after.pick) {
    const std::string kernels = kernel_change(*before.pick, *after.pick);
    if (!kernels.empty()) return Change{"new pick", kernels};
  }
  return std::nullopt;
}

std::vector<Run> read_runs(const std::string& path) {
  std::vector<Run> runs = Database::to_read(path).runs();
  if (runs.empty()) throw UsageError(path + " holds no runs");
  return runs;
}

bool on_one_device(std::span<const Run> runs) { return runs.front().device == runs.back().device; }

// Each problem's latest run, whichever list it came from, by the text that names it in the output.
std::map<std::string, const Run*> latest_runs(std::span<const Run> runs, bool by_device) {
  std::map<std::string, const Run*> latest;
  for (const Run& run : runs) {
    const Run*& place = latest[by_device ? run.problem + " on " + run.device : run.problem];
    if (place == nullptr || place->finished <= run.finished) place = &run;
  }
  return latest;
}

void refuse_mixture(const Run& before, const Run& after) {
  if (before.emulated == after.emulated) return;
  const auto kind = [](const Run& run) { return run.emulated ? "emulated" : "measured"; };
  throw UsageError(fmt::format("OLD is {} and NEW is {}: emulated times compare with nothing",
                               kind(before), kind(after)));
}

void print_setups(std::string_view side, std::span<const Run> runs) {
  std::set<std::string> lines;
  for (const Run& run : runs) lines.insert(printable(run.device + "; " + run.setup()));
  for (const std::string& line : lines) fmt::print("{}: {}\n", side, line);
}

}  // namespace

int run_compare(const CompareOptions& options) {
  if (std::isnan(options.tolerance_percent)) throw UsageError("--tolerance is not a number");
  const std::vector<Run> old_runs = read_runs(options.old_database);
  const std::vector<Run> new_runs = read_runs(options.new_database);
  const bool by_device = !on_one_device(old_runs) || !on_one_device(new_runs);
  auto unmatched = latest_runs(old_runs, by_device);

  std::map<std::string, Change> changes;
  int matched = 0;
  int unchanged = 0;
  bool emulated = false;
  for (const auto& [name, after] : latest_runs(new_runs, by_device)) {
    const auto before = unmatched.extract(name);
    if (before.empty()) {
      changes[name] = {after->ok() ? "only in NEW" : "broken", after->verdict, !after->ok()};
      continue;
    }
    refuse_mixture(*before.mapped(), *after);
    ++matched;
    emulated = emulated || after->emulated;
    const auto change = change_of(*before.mapped(), *after, options.tolerance_percent / 100);
    if (change) changes[name] = *change;
    if (!change) ++unchanged;
  }
  if (matched == 0) {
    refuse_mixture(old_runs[0], new_runs[0]);
    throw UsageError(fmt::format("OLD and NEW have no problem in common{}",
                                 by_device ? " on the same device" : ""));
  }
  for (const auto& [name, before] : unmatched) changes[name] = {"only in OLD", before->verdict};

  print_setups("OLD", old_runs);
  print_setups("NEW", new_runs);
  std::map<std::string, int> counts;
  int regressions = 0;
  for (const bool regression : {false, true}) {  // The regressions last, where the eye is.
    for (const auto& [name, change] : changes) {
      if (change.regression != regression) continue;
      fmt::print("{:<12}  {}\n", change.kind, printable(name + ": " + change.detail));
      ++counts[change.kind];
      if (regression) ++regressions;
    }
  }
  if (emulated) fmt::print("Emulated times rank nothing: only verdicts and picks are compared.\n");
  fmt::print("{} unchanged", unchanged);
  for (const auto& [kind, count] : counts) fmt::print(", {} {}", count, kind);
  fmt::print("; {} regression{}\n", regressions, regressions == 1 ? "" : "s");
  return regressions == 0 ? exit_ok : exit_failed;
}

}  // namespace profiler
