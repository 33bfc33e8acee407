// Finds the tuning tables in a file's text, and the rows in them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tune/row.hpp"

namespace profiler::tune {

inline constexpr int table_format = 1;  // Raise it, and CK_TUNING_FORMAT, when rows can name more.
inline constexpr std::string_view first_words = "// ckgemm tuning table, format ";
inline constexpr std::string_view no_rows = "// No problem needs a row.";
inline constexpr std::string_view namespace_prefix = "ck_tuning_table_";

// Every view below is a part of the text that was read.
struct Row {
  RowMeaning meaning;
  int line = 0;
  std::string_view braces{};                 // From the opening one to the closing one.
  bool has_comma = false;                    // The last row may lack it.
  std::string_view whole{};                  // With the comma, and the comments that end its line.
  std::vector<std::string_view> comments{};  // All that `whole` holds.
};

struct Table {
  std::string_view id;         // What ends the names of its namespace and include guard.
  bool is_shut_out = false;    // An earlier table of the file has the same guard.
  std::string_view opening{};  // The array's brace, and the comments that end its line.
  std::vector<Row> rows{};
};

// Throws UsageError unless the text is empty, or holds tables of a known format that can be edited
// safely. The name is for that message.
std::vector<Table> read_tables(std::string_view text, const std::string& name);

}  // namespace profiler::tune
