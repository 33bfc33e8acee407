// The formats. Each cuts its text into rows; a BadFile may escape it.
#pragma once

#include "lists/builder.hpp"
#include "lists/yaml_tree.hpp"

namespace profiler::lists {

// Suites and Tensile configs are YAML documents.
void paste_includes(Lines& lines, const std::vector<std::filesystem::path>& include_dirs);
void read_suite(const Node& document, ListBuilder& list);
void read_tensile(const Node& document, ListBuilder& list);
SearchSpace read_forks(const Node& group, ListBuilder& list);  // A Tensile group's kernels.

// Any other file is a log, which is read line by line. It may hold all that is declared below.
void read_log(LineSpan lines, ListBuilder& list);

// CSV, or the results that rocblas-bench or hipblaslt-bench printed.
struct Table {
  char separator = ',';
  Words keys;
  bool is_commented = false;
  std::string tool{};  // Whose results these are: "rocblas" or "hipblaslt".
};
std::optional<Table> table_headed_by(LineSpan lines);
bool looks_like_row(const Table& table, const Line& line);
void read_csv_row(const Table& table, const Line& line, ListBuilder& list);
std::optional<Row> result_row(const Table& table, const std::string& text);
Problem result_problem(const Table& table, Row& row);

// The commands on a line of shell, as words. Nothing is expanded, and a redirection starts with
// ">".
std::vector<Words> split_commands(std::string_view text);
std::string_view without_comment(std::string_view text);
// Empties the words that set a variable, and writes those that use one as "$NAME=value".
using Variables = std::map<std::string, std::string>;
void track_variables(Words& words, Variables& variables);

// A call of rocblas-bench, hipblaslt-bench or ckProfiler.
struct Command {
  std::string program{};
  Words arguments{};
  std::string fault{};  // Why it is refused, if it is.
};
// Takes the first line off `lines`, and those that continue it.
std::vector<Command> take_commands(LineSpan& lines, Variables& variables);
Problem command_problem(const Command& command, Row& row);
Problem operation_problem(Words arguments);  // ckProfiler's.

// The YAML of the calls that start on the first line. It takes their lines off `lines`.
Words take_profile_items(LineSpan& lines);
Row profile_row(const std::string& item, LineSpan lines, YamlParser& parser);
Row row_of(const Node& mapping);

bool is_tunable_op(std::string_view text);
Problem tunable_op_problem(const Line& line, Row& row);

}  // namespace profiler::lists
