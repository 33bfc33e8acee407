// Tells profile logs, suites and Tensile configs apart.
#include <algorithm>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

// Whether the file is a suite or a Tensile config.
bool has_sections(const Lines& lines) {
  return std::ranges::any_of(lines, [](const Line& line) {
    const std::string_view key = std::string_view(line.text).substr(0, line.text.find(':'));
    return key.size() < line.text.size() && is_one_of(lower(trim(key)), "tests benchmarkproblems");
  });
}

bool is_log_row(const Line& line) {
  const std::string text = lower(trim(line.text));
  const auto holds = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  if (text.starts_with("function:") || text.starts_with("rocblas_function:")) return true;
  return text.find_first_of("-{[\"") == 0 && (holds("function:") || holds("function\":"));
}

// A log is parsed item by item: a line that was cut short, or the application's own output among
// the calls, must not take the other calls with it.
std::vector<const Node*> parse_log(const Lines& lines, YamlParser& parser, ListBuilder& list) {
  const auto indent = [](const Line& line) { return line.text.find_first_not_of(" \t"); };
  const auto is_content = [](const Line& line) {
    return !is_blank_or_comment(line.text) && !is_one_of(trim(line.text), "--- ...");
  };
  std::vector<const Node*> calls;
  for (auto start = std::ranges::find_if(lines, is_content); start != lines.end();) {
    const auto end = std::find_if(start + 1, lines.end(), [&](const Line& line) {
      const bool closes = trim(line.text).starts_with('}') || trim(line.text).starts_with(']');
      return !is_blank_or_comment(line.text) && indent(line) <= indent(*start) && !closes;
    });
    try {
      for (const Node* item : parser.parse({start, end})) {
        if (item->kind == Node::list) {
          for (const Node::Child& call : item->children) calls.push_back(call.node);
        } else if (item->kind == Node::scalar || is_log_row(*start)) {
          calls.push_back(item);
        } else if (item->kind == Node::mapping) {  // Perhaps anchors, which later calls use.
          list.note(start->origin, "not a call, and skipped");
        }
      }
    } catch (const BadYaml& bad) {
      list.error(bad.origin, bad.cause);
    }
    start = std::find_if(end, lines.end(), is_content);
  }
  return calls;
}

}  // namespace

bool is_yaml(const Lines& lines) {
  return has_sections(lines) || std::ranges::any_of(lines, is_log_row);
}

void read_yaml(const Lines& lines, ListBuilder& list) {
  YamlParser parser;
  if (!has_sections(lines)) return read_log(parse_log(lines, parser, list), list);
  for (const Node* document : parser.parse(lines)) {
    read_suite(*document, list);
    read_tensile(*document, list);
  }
}

}  // namespace profiler::lists
