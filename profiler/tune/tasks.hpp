// Turns a list into the problems to tune, and chooses the kernels to compile for them.
#pragma once

#include <memory>
#include <vector>

#include "lists/lists.hpp"
#include "overrides.hpp"
#include "tune/configs.hpp"

namespace profiler::tune {

// One row of the table.
struct Task {
  Problem problem;           // The most called of those that share the row.
  std::size_t position = 0;  // Its place among the list's problems.
  std::vector<std::shared_ptr<const SearchSpace>> spaces{};
  std::vector<Plan> plans{};    // To try beside the built-in instances, best first.
  std::vector<int> split_ks{};  // For those; empty if open.
};

// The heaviest first. Problems that no table can hold are added to the list's errors or notes.
std::vector<Task> tasks_of(List& list, const Overrides& overrides = {});

// Gives each task up to `candidates` plans, and all of them together up to `kernels`.
void choose_plans(std::vector<Task>& tasks, const ck::detail::Device& device, int candidates,
                  int kernels);

}  // namespace profiler::tune
