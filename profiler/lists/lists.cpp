#include "lists/lists.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lists/readers.hpp"

namespace profiler {
namespace {

using namespace lists;

// A suite or a Tensile config has a list under one of two keys. "Tests: 5 passed" is no such key.
bool is_document(const Lines& lines) {
  bool follows_key = false;
  for (const Line& line : lines) {
    std::string_view text = trim(line.text);
    const std::size_t colon = text.find(':');
    if (holds(text, ":") &&
        is_one_of(lower(trim(text.substr(0, colon))), "tests benchmarkproblems")) {
      follows_key = true;
      text = trim(text.substr(colon + 1));
    }
    if (is_blank_or_comment(text)) continue;
    const bool starts_list = follows_key && text.find_first_of("-[{&*") == 0;
    if (starts_list && match(text, R"(- \w[^:]*)").empty()) return true;  // That would be prose.
    follows_key = false;
  }
  return false;
}

BadFile without_problems(const Lines& lines, const std::string& name) {
  const auto numbers = std::ranges::find_if(lines, [](const Line& line) {
    const Words cells = split(without_comment(line.text), " \t,;");
    return std::ranges::count_if(cells, [](const auto& cell) { return !!to_integer(cell); }) >= 3;
  });
  return {{numbers == lines.end() ? name : numbers->origin,
           "holds no problems: no benchmark commands, no rocBLAS, hipBLASLt, Tensile or TunableOp "
           "entries, and no rows under a header; if it is a table, add a header such as M,N,K"}};
}

}  // namespace

List read_list(const std::string& name_or_path,
               const std::vector<std::filesystem::path>& include_dirs) try {
  const auto built_in = built_in_lists().find(name_or_path);
  if (built_in != built_in_lists().end()) return read_list_text(built_in->second, name_or_path);
  return read_list_text(read_file(name_or_path), name_or_path, include_dirs);
} catch (const BadFile& bad) {
  return {{}, {bad}, {}};
}

List read_list_text(std::string_view bytes, const std::string& name,
                    const std::vector<std::filesystem::path>& include_dirs) try {
  Lines lines = split_lines(bytes, name);
  ListBuilder list;
  if (is_document(lines)) {
    paste_includes(lines, include_dirs);
    YamlParser parser;
    for (const Node* document : parser.parse(join_lines(lines), lines)) {
      read_suite(*document, list);
      read_tensile(*document, list);
    }
  } else {
    read_log(lines, list);
  }
  if (list.problems.empty() && list.errors.empty()) throw without_problems(lines, name);
  return std::move(static_cast<List&>(list));
} catch (const BadFile& bad) {
  return {{}, {bad}, {}};
}

void print_reports(const std::vector<ListError>& reports, const char* kind) {
  for (const auto& [origin, cause] : reports) {
    fmt::print(stderr, "{}: {}: {}\n", origin, kind, cause);
  }
}

}  // namespace profiler
