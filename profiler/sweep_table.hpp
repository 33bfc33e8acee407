// The table that ends a sweep.
#pragma once

#include <span>
#include <string>

#include "profile.hpp"

namespace profiler {

struct SweepRow {
  Problem problem;
  Result result;
};

// A line for each row, then the means of the ratios, the weighted total and the count of verdicts.
std::string sweep_table(std::span<const SweepRow> rows);

}  // namespace profiler
