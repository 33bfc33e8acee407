// What `ckProfiler versus` prints.
#pragma once

#include "results/results.hpp"
#include "time/default_call.hpp"

namespace profiler {

struct VersusRow {
  Problem problem;
  DefaultCall call{};

  // The problem's, or else its list's name.
  [[nodiscard]] const std::string& family() const {
    return problem.family.empty() ? problem.list_name : problem.family;
  }
  [[nodiscard]] std::string_view verdict() const {
    return call.result.too_large ? "too large" : name_of(call.result.verdict());
  }
};

// The verdict, and the two ratios if there are any.
std::string progress_text(const VersusRow& row);

std::string json_line(const VersusRow& row);
std::string versus_csv_header();
std::string csv_line(const VersusRow& row);

// A line for each problem.
std::string problem_table(std::span<const VersusRow> rows);

// A line for each family, then the figures over all problems, the peers and the count of verdicts.
std::string family_table(std::span<const VersusRow> rows);

}  // namespace profiler
