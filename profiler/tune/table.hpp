// Tuning tables as files. A run adds its rows to those that the file holds.
#pragma once

#include <set>
#include <string>

#include "ck/device/tuned.hpp"
#include "files.hpp"
#include "tune/configs.hpp"

namespace profiler::tune {

// Gives a problem's row. Without a config, it only takes away the row that the problem had.
struct TableRow {
  std::string chip;
  GemmProblem problem;
  std::string config;  // From config_text().
  int split_k = 1;
  std::string remark;
  bool estimated = false;  // Such a row never replaces a measured one.
};

// Throws UsageError unless the path can be written and holds nothing, or a table that this release
// reads.
void check_table(const fs::path& path);

std::set<ck::detail::TuningKey> keys_in_table(const fs::path& path, const std::string& chip);

// Atomic, and safe beside other processes that do the same. False if a measured row had to stay.
bool update_table(const fs::path& path, const TableRow& row);

}  // namespace profiler::tune
