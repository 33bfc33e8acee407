// Tuning tables as files. A run edits the rows that it tunes, and leaves the rest of the text.
#pragma once

#include "lists/lists.hpp"
#include "support/files.hpp"
#include "tune/table_reader.hpp"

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

// Returns the rows that a program cannot use, each with the cause. Throws unless the path can be
// written and holds nothing, or tables that this release can edit.
std::vector<ListError> check_table(const fs::path& path);

// Of the rows that may be in use.
std::set<RowKey> keys_in_table(const fs::path& path);

// Atomic, and safe beside other processes that do the same. False if the old row had to stay: it is
// measured and this one is not, or it holds an expression.
bool update_table(const fs::path& path, const TableRow& row);

}  // namespace profiler::tune
