// The items of rocBLAS's and hipBLASLt's profile logs. Each is parsed alone, so that a line that
// was cut short, or the application's own output, takes no other call with it.
#include <algorithm>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

// An application may print mappings of its own, but not with these keys.
bool may_be_call(std::string_view text) {
  std::string keys = lower(text);
  std::erase_if(keys, [](char c) { return c == ' ' || c == '"' || c == '\''; });
  static const Words signs = split(
      "{rocblas_ rocblas_function: function:matmul function:gemm transa: ,call_count: {m: <<:*");
  return std::ranges::any_of(signs, [&](const std::string& sign) { return holds(keys, sign); });
}

// How many lines an item takes that starts on the first: up to its closing brace, or as long as
// they are indented below its dash.
std::size_t length_of_item(LineSpan lines, bool is_block) {
  const auto indent = [](const Line& line) { return line.text.find_first_not_of(" \t"); };
  const auto brace = [](const Line& line) { return line.text.find_first_of("{}"); };
  const std::size_t last = lines[0].text.find_last_of("{}");
  if (!is_block && (last == std::string::npos || lines[0].text[last] == '}')) return 1;
  const auto end = std::find_if(lines.begin() + 1, lines.end(), [&](const Line& line) {
    if (!is_block) return brace(line) != std::string::npos;
    return !is_blank_or_comment(line.text) && indent(line) <= indent(lines[0]);
  });
  if (is_block) return end - lines.begin();
  return end != lines.end() && end->text[brace(*end)] == '}' ? end - lines.begin() + 1 : 1;
}

}  // namespace

Words take_profile_items(LineSpan& lines) {
  const std::string_view first = trim(without_comment(lines[0].text));
  // An item in block style has a dash, and then a key, an anchor or an alias in place of a brace.
  const bool is_block =
      first.starts_with('-') && !match(first, R"(-(\s+([&*]\w|<<:|\w+:(?!.*\{)).*)?)").empty();
  const std::size_t length = length_of_item(lines, is_block);
  std::string text;
  for (const Line& line : lines.first(length)) text.append(without_comment(line.text)) += '\n';
  Words items;
  if (is_block && (may_be_call(text) || first.starts_with("- *"))) items.push_back(text);
  // Text between the braces is kept too if it is a piece of a call, so that it is refused.
  for (std::size_t start = 0, end = 0; !is_block && start < text.size(); start = end) {
    end = std::min(text.find_first_of("{}", start + 1), text.size());
    if (text[end] == '}') ++end;
    const std::string piece = text.substr(start, end - start);
    if (may_be_call(piece)) items.push_back(piece.starts_with('{') ? "- " + piece : "");
  }
  if (!items.empty()) lines = lines.subspan(length);
  return items;
}

Row profile_row(const std::string& item, LineSpan lines, YamlParser& parser) try {
  const std::vector<const Node*> documents = parser.parse(item, lines);
  if (documents.size() != 1 || documents[0]->children.size() != 1) {
    throw BadRow("this is a piece of a call; join it to the rest, or remove it");
  }
  return row_of(*documents[0]->children[0].node);
} catch (const BadYaml& bad) {
  throw BadRow(bad.cause + "; repair the call, or remove it");
}

Row row_of(const Node& mapping) {
  Row row;
  for (const auto& [name, value] : mapping.children) {
    if (value->kind == Node::scalar) row.set(key_of(name), value->text);
    if (!value->children.empty()) row.set(key_of(name), "[...]");
    max_fields.check(row.values.size(), value->line->origin);
  }
  return row;
}

}  // namespace profiler::lists
