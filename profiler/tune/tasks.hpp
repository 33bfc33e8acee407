// Turns a list into the problems to tune, each with the sizes that its row is to cover.
#pragma once

#include <functional>

#include "lists/lists.hpp"
#include "tune/row.hpp"

namespace profiler::tune {

using ck::detail::Plan, ck::detail::Target;

// One row of the table.
struct Task {
  Problem problem;  // The most called of those that share the row.
  std::vector<std::shared_ptr<const SearchSpace>> spaces{};
  TunedRange range{};           // What the row may cover, if its winner holds up there.
  std::vector<Plan> plans{};    // To try beside the built-in instances, best first.
  std::vector<int> split_ks{};  // For those; empty if open.
};

// Which rows get a range. `automatic` gives one where the list has several Ms for a problem.
enum class Ranges : std::uint8_t { automatic, always, never };

// The heaviest first. Problems that no table can hold are added to the list's errors or notes.
std::vector<Task> tasks_of(List& list, Ranges ranges = Ranges::automatic);

// The problem's value of the size that a range varies.
std::int64_t size_along(const TunedRange& range, const Problem& problem);

// The same problem, strides included, with a smaller value of that size. Experts and the problems
// of a list keep their proportions.
Problem shrunk_along(const TunedRange& range, Problem problem, std::int64_t size);

// The same range with other ends. There is none if it would hold just one size.
TunedRange with_sizes(const TunedRange& range, ck::SizeRange sizes);

// A winner suits the smallest size of its range least, so it is tried there. Where it does not hold
// up, the range loses its lower half.
TunedRange sound_range(const Task& task, const std::function<bool(const Problem&)>& holds_up);

}  // namespace profiler::tune
