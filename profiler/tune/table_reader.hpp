// Finds the tuning tables in a file's text, the rows in them, and what each row says.
#pragma once

#include <tuple>

#include "ck/host/tuned.hpp"
#include "problem/problem.hpp"

namespace profiler::tune {

// A C++ initializer, such as `.tile = {64, 64, 32}`.
struct Initializer {
  std::string field;               // Empty without a designator.
  std::string value;               // Its tokens run together. Empty for a list in braces.
  std::vector<Initializer> items;  // Of such a list.
};

// A call takes a row only if they agree in the chip, the problem and the precision.
using RowKey = std::tuple<std::string, ck::detail::TuningKey, ck::Precision>;

inline RowKey row_key(const std::string& chip, const GemmProblem& problem) {
  return {chip, tuning_key(problem), problem.precision};
}

struct RowMeaning {
  std::optional<RowKey> key{};  // There is none if the chip, type, layout or sizes are at fault.
  std::string fault{};          // Why no call can use it.
  std::string unread{};         // An expression that only a compiler can work out.
};

RowMeaning meaning_of(const Initializer& row);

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
