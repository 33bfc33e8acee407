// The formats. Each only cuts its text into rows, which hold one problem as named values. A BadFile
// may escape a reader.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "lists/text.hpp"

namespace profiler::lists {

// Refuses one row; the others still run.
struct BadRow : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The one spelling of a column, flag or YAML key: "--sizem" and "M" both give "m".
std::string key_of(std::string_view name);

enum class Role : std::uint8_t { defines_problem, must_be_off, harmless, unknown };
Role role_of(const std::string& key);

// From any spelling in lower case, such as "f16", "f16_r" or "torch.float16".
std::optional<DataType> type_named(std::string word);
// The same word, but OCP's name for a spelling of the device's own fp8: MX formats have no other.
std::string as_ocp(const std::string& word);
// Whether it is such a spelling. This does not ask the device which flavour its fp8 has.
bool is_type_name(const std::string& word);

// Reads the values. Those that are not of the kind asked for throw BadRow.
struct Row {
  std::map<std::string, std::string, std::less<>> values;  // In lower case, by key_of().
  std::vector<std::string> notes{};                        // What reading it adjusted.

  void set(const std::string& key, std::string_view value);
  [[nodiscard]] bool has(std::string_view key) const { return values.contains(key); }
  [[nodiscard]] std::string text(std::string_view key, std::string_view fallback = "") const;
  [[nodiscard]] std::int64_t integer(std::string_view key,
                                     std::optional<std::int64_t> fallback = {}) const;
  [[nodiscard]] double real(std::string_view key, double fallback) const;
  [[nodiscard]] DataType type(std::string_view key, std::optional<DataType> fallback = {}) const;
  [[nodiscard]] bool is_on(std::string_view key, bool fallback = false) const;
  // Whether the key is absent or says no. A key that also takes other values asks this first.
  [[nodiscard]] bool is_off(std::string_view key) const;

  [[noreturn]] void refuse(std::string_view key, std::string_view expected) const;
  // Refuses a field that is unknown, or that asks for more than ckProfiler computes.
  void check_fields() const;
};

// What a format does with absent and small values.
struct Conventions {
  std::int64_t default_ld = 0;      // Or the minimum, if that is more.
  std::int64_t default_stride = 0;  // Between the matrices of a batch; 0 is packed.
  bool raises_ld = true;            // A small leading dimension is raised; else it is refused.
  bool packs_strides = false;       // A small batch stride is raised to the packed one.
  bool in_place = false;
};

// Whether a row asks for the scales of OCP's MX formats, on either input.
bool has_mx_scales(const Row& row);
// For a problem whose types and storage are set. The row keeps the scales that an epilogue applies.
void read_block_scales(Row& row, GemmProblem& p);

// A row with `layout` has the orders it names. Any other is a column-major BLAS call.
Problem gemm_problem(Row& row, const Conventions& conventions);

// A call of rocBLAS or hipBLASLt, as the row's `function` says.
enum class Source : std::uint8_t { command_line, yaml, table };
Problem blas_problem(Row& row, Source source);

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
