#include "tune/tasks.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "ck/host/select.hpp"

namespace profiler::tune {
namespace {

// Only which of their two ranges is set matters.
constexpr TunedRange along_m{.m = {1, 1}}, along_n{.n = {1, 1}};

RowKey key_on_any_chip(const Problem& problem) { return row_for("", problem).key(); }

// A kernel takes no longer for a smaller M than for the one that it won on, so a row reaches down.
// It stops short of a quarter of that M, where a smaller tile is likely to do better. Up to 64
// rows, the time is mostly that of reading B.
std::int64_t least_size_covered_by(std::int64_t size) { return size <= 64 ? 1 : size / 4 + 1; }

// Tasks that differ only in one size share out the values below and between theirs. Returns those
// that are left, for having fewer than `least_family` members in their family.
std::vector<Task*> share_out(const std::vector<Task*>& tasks, const TunedRange& along,
                             std::size_t least_family) {
  std::map<RowKey, std::map<std::int64_t, Task*>> families;
  for (Task* task : tasks) {
    RowKey key = key_on_any_chip(task->problem);
    key.sizes = along.widen(key.sizes);
    families[key][size_along(along, task->problem)] = task;
  }
  std::vector<Task*> left;
  for (const auto& [key, family] : families) {
    std::int64_t previous = 0;
    for (const auto& [size, task] : family) {
      if (family.size() < least_family) {
        left.push_back(task);
      } else {
        task->range =
            with_sizes(along, {std::max(previous + 1, least_size_covered_by(size)), size});
      }
      previous = size;
    }
  }
  return left;
}

// A key's M counts the tokens: they are N in a BLAS call, whose output is column-major. If only the
// list's own M varies in such calls, that gets the range.
void give_ranges(std::vector<Task>& tasks, Ranges ranges) {
  if (ranges == Ranges::never) return;
  std::vector<Task*> all, by_rows, by_columns;
  all.reserve(tasks.size());
  for (Task& task : tasks) all.push_back(&task);
  for (Task* task : share_out(all, along_m, 2)) {
    (task->problem.gemm().d.order == Order::row_major ? by_rows : by_columns).push_back(task);
  }
  by_columns = share_out(by_columns, along_n, 2);
  if (ranges != Ranges::always) return;
  share_out(by_rows, along_m, 1);
  share_out(by_columns, along_m, 1);
}

// The problem as a program would call it.
Problem as_called(Problem problem, List& list) {
  // expert_gemm has no KBatch, so its split_k of 1 is no choice of the user's.
  if (problem.gemm().experts != 0) problem.split_k = 0;
  for (Formula::Step& step : problem.formula.steps) {
    if (std::exchange(step.factor, 1) == 1) continue;
    list.notes.push_back(
        {problem.origin, "it is tuned with a beta of 1, as an epilogue adds C by ck::plus"});
  }
  return problem;
}

std::vector<Task> heaviest_first(const std::vector<Task>& tasks) {
  std::multimap<double, Task, std::greater<>> by_weight;
  for (const Task& task : tasks) {
    by_weight.emplace(static_cast<double>(task.problem.calls) * work_of(task.problem).flop, task);
  }
  std::vector<Task> sorted;
  sorted.reserve(tasks.size());
  for (const auto& [weight, task] : by_weight) sorted.push_back(task);
  return sorted;
}

}  // namespace

std::vector<Task> tasks_of(List& list, Ranges ranges) {
  std::vector<Task> tasks;
  std::map<RowKey, std::size_t> places;
  for (const Problem& listed : list.problems) {
    if (listed.is_permute()) {
      list.errors.push_back({listed.origin, "a permute has nothing to tune"});
    } else if (std::ranges::none_of(listed.gemms(), &GemmProblem::reads_inputs)) {
      list.notes.push_back({listed.origin, "it multiplies nothing, and is not tuned"});
    } else if (listed.gemm().precision == ck::Precision::split &&
               listed.gemm().k < ck::detail::shortest_split_precision_k) {
      list.notes.push_back(
          {listed.origin,
           "it is skipped: over so short a K, ck::gemm prefers full precision to split"});
    } else {
      const Problem problem = as_called(listed, list);
      const auto [place, is_new] = places.try_emplace(key_on_any_chip(problem), tasks.size());
      Task& task = is_new ? tasks.emplace_back(Task{problem}) : tasks[place->second];
      if (problem.calls > task.problem.calls) task.problem = problem;
      if (std::ranges::count(task.spaces, problem.space) == 0) task.spaces.push_back(problem.space);
    }
  }
  give_ranges(tasks, ranges);
  return heaviest_first(tasks);
}

std::int64_t size_along(const TunedRange& range, const Problem& problem) {
  const TuningKey key = key_on_any_chip(problem).sizes;
  return range.m != ck::SizeRange{} ? key.m : key.n;
}

Problem shrunk_along(const TunedRange& range, Problem problem, std::int64_t size) {
  const double scale = static_cast<double>(size) / static_cast<double>(size_along(range, problem));
  // Rounding the running sum makes the parts add up to the whole.
  const auto scaler = [scale, sum = 0.0](std::int64_t part) mutable {
    const std::int64_t before = std::llround(sum * scale);
    sum += static_cast<double>(part);
    return std::llround(sum * scale) - before;
  };
  const bool is_m = range.for_output(problem.gemm().d.order).m != ck::SizeRange{};
  auto scale_problem = scaler;
  for (GemmProblem& p : problem.gemms()) {
    std::int64_t& varied = is_m ? p.m : p.n;
    varied = range.m != ck::SizeRange{} ? scale_problem(varied) : std::min(varied, size);
  }
  if (!is_m) return problem;
  auto scale_expert = scaler;
  for (std::int32_t& rows : problem.expert_rows) rows = static_cast<int>(scale_expert(rows));
  return problem;
}

TunedRange with_sizes(const TunedRange& range, ck::SizeRange sizes) {
  if (sizes.first >= sizes.last) return {};
  return range.m != ck::SizeRange{} ? TunedRange{.m = sizes} : TunedRange{.n = sizes};
}

TunedRange sound_range(const Task& task, const std::function<bool(const Problem&)>& holds_up) {
  constexpr int most_tries = 3;
  if (task.range == TunedRange{}) return {};
  const std::int64_t own = size_along(task.range, task.problem);
  ck::SizeRange sizes = task.range.sizes();
  for (int tries = 1; sizes.first < own; ++tries) {
    if (holds_up(shrunk_along(task.range, task.problem, sizes.first))) break;
    sizes.first = tries < most_tries ? (sizes.first + own + 1) / 2 : own;
  }
  return with_sizes(task.range, sizes);
}

}  // namespace profiler::tune
