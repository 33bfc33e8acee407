// The formats. Each cuts its text into rows; a BadFile may escape it.
#pragma once

#include <deque>
#include <functional>

#include "lists/row.hpp"

namespace profiler::lists {

// Collects what the readers find, so that each row ends as a problem or as an error.
class ListBuilder : public List {
 public:
  double expanded = 0;  // Rows are counted before they are made, so that a refusal is quick.

  // Runs `read`, or reports the BadRow that it throws and returns false.
  bool attempt(const Line& line, const std::function<void()>& read) try {
    read();
    return true;
  } catch (const BadRow& bad) {
    report(errors, line, bad.what());
    return false;
  }

  // Adds the problem that was made of a row, with the row's weight and notes. Throws BadRow.
  void add(const Line& line, Problem problem, const Row& row) {
    if (const ck::Status status = validate(problem); !status) throw BadRow(status.message());
    const std::int64_t calls = row.integer("call_count", 1);
    if (calls < 0 || __builtin_mul_overflow(problem.calls, calls, &problem.calls)) {
      row.refuse("call_count", "a count");
    }
    max_problems.check(problems.size() + 1, line.origin);
    problem.origin = line.origin;
    problems.push_back(std::move(problem));
    for (const std::string& cause : row.notes) report(notes, line, cause);
  }

  // A line that expands into many problems makes each complaint once.
  void report(std::vector<ListError>& to, const Line& line, const std::string& cause) {
    if (is_new(line.origin + cause)) to.push_back({line.origin, cause});
  }
  bool is_new(const std::string& complaint) { return said_.insert(complaint).second; }

 private:
  std::set<std::string> said_;
};

// YAML as a tree that knows its lines, with aliases and `<<` merges resolved.
// Keys and scalars are in lower case, and untyped: a bare N is no boolean.
struct Node {
  enum Kind : std::uint8_t { null, scalar, list, mapping };
  struct Child {
    std::string key;  // Empty in a list.
    const Node* node;
  };

  Kind kind = null;
  const Line* line = nullptr;
  std::string text;
  std::vector<Child> children;

  // The last value under `key`, or a null node.
  const Node& operator[](std::string_view key) const;
};

struct BadYaml : BadFile {};

// Owns the nodes. Anchors and limits carry over from one call of parse() to the next.
class YamlParser {
 public:
  // The documents in `text`, which was cut from `lines`. Throws BadYaml, or BadFile at a limit.
  std::vector<const Node*> parse(std::string text, LineSpan lines);

 private:
  class Events;
  struct Anchor {
    const Node* node;
    std::int64_t values;  // How many an alias stands for.
  };

  const Node* read_node(Events& events, int depth);
  void read_mapping(Events& events, int depth, Node& mapping);

  std::deque<Node> nodes_;
  std::map<std::string, Anchor> anchors_;
  std::int64_t values_ = 0;
};

// Suites and Tensile configs are YAML documents.
void read_suite(const Node& document, ListBuilder& list);
void read_tensile(const Node& document, ListBuilder& list);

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

// A line of shell, less its comment, and the values that earlier lines gave to variables.
std::string_view without_comment(std::string_view text);
using Variables = std::map<std::string, std::string>;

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

}  // namespace profiler::lists
