// Tuning tables as files. A run edits the rows that it tunes, and leaves the rest of the text.
#pragma once

#include <map>

#include "lists/lists.hpp"
#include "support/files.hpp"
#include "tune/row.hpp"

namespace profiler::tune {

inline constexpr std::size_t npos = std::string_view::npos;

inline constexpr int table_format = 2;  // Raise it, and CK_TUNING_FORMAT, when rows can name more.
inline constexpr std::string_view first_words = "// ckgemm tuning table, format ";
inline constexpr std::string_view no_rows = "// No problem needs a row.";
inline constexpr std::string_view namespace_prefix = "ck_tuning_table_";

// Every view below is a part of the text that was read.
struct Passage {
  std::string_view text;
  std::vector<std::string_view> comments{};  // All that the text holds.
};

struct Row {
  RowMeaning meaning;
  int line = 0;
  std::string_view braces{};  // From the opening one to the closing one.
  bool has_comma = false;     // The last row may lack it.
  Passage whole{};            // With the comma, and the comments that end its line.
};

struct Table {
  std::string_view id;         // What ends the names of its namespace and include guard.
  bool is_shut_out = false;    // An earlier table of the file has the same guard.
  std::string_view opening{};  // The array's brace, and the comments that end its line.
  std::vector<Row> rows{};
};

// Of the name, or the number such as 16'384, that the text starts with.
std::size_t word_length(std::string_view rest);

// Throws UsageError unless the text is empty, or holds tables of a known format that can be edited
// safely. The name is for that message.
std::vector<Table> read_tables(std::string_view text, const std::string& name);

// Returns the rows that a program cannot use, each with the cause. Throws unless the path can be
// written and holds nothing, or tables that this release can edit.
std::vector<ListError> check_table(const fs::path& path);

// Of the rows that may be in use, each with its range.
std::map<RowKey, TunedRange> keys_in_table(const fs::path& path);

// Atomic, and safe beside other processes that do the same. An estimate gives way to measured rows,
// whichever comes first. False if nothing is written: a measured row serves the estimate's problem,
// or the old row holds an expression.
bool update_table(const fs::path& path, const TableRow& row);

}  // namespace profiler::tune
