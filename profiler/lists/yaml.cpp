// The YAML of rocBLAS and hipBLASLt. In a suite, every list and range multiplies its entry. Each
// item of a profile log is parsed alone, so that a line that was cut short, or the application's
// own output, takes no other call with it.
#include <yaml.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <unordered_set>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

std::string as_string(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

std::string repaired(std::string text) {
  // Some builds of hipBLASLt log nameless pairs, as in `M: 8, : , N: 8`.
  for (auto at = text.find(", : "); at != std::string::npos; at = text.find(", : ", at + 1)) {
    text[at + 1] = '_';
  }
  // Drops what is not UTF-8, such as a Latin-1 letter in a comment.
  return boost::locale::conv::utf_to_utf<char>(text);
}

// An application may print mappings of its own, but not with these keys.
bool may_be_call(std::string_view text) {
  std::string keys = lower(text);
  std::erase_if(keys, [](char c) { return c == ' ' || c == '"' || c == '\''; });
  static const Words signs = split(
      "{rocblas_ rocblas_function: function:matmul function:gemm transa: ,call_count: {m: <<:*");
  return std::ranges::any_of(signs, [&](const std::string& sign) { return keys.contains(sign); });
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

// These hold mappings, which are laid over the entry's own keys in this order.
const Words groups = split(
    "arguments transa_transb alpha_beta alphai_betai incx_incy matrix_size precision function "
    "threads_streams");

// Other keys come after the groups.
std::ptrdiff_t turn_of(std::string_view key) {
  return std::ranges::find(groups, key) - groups.begin();
}
bool is_group(std::string_view key) { return turn_of(key) < std::ssize(groups); }

// `A..B` or `A..B..step`, with B included.
struct Range {
  std::int64_t first;
  std::int64_t step;
  std::int64_t count;
};

// What is not a range stays a word, and is refused wherever a number is needed.
std::optional<Range> to_range(std::string_view text) {
  const Words parts =
      match(text, R"((-?\d{1,18}) *\.\. *(-?\d{1,18})(?: *\.\. *(\d{1,18}))?)", "..");
  if (parts.empty()) return std::nullopt;
  const std::int64_t first = std::stoll(parts[1]), last = std::stoll(parts[2]);
  const std::int64_t step = parts[3].empty() ? 1 : std::stoll(parts[3]);
  if (step == 0 || last < first) return std::nullopt;
  return Range{first, step, (last - first) / step + 1};
}

// At most so many problems come of a value, found without making them.
double count_problems(const Node& node, std::string_view key = "") {
  if (const auto range = to_range(node.text)) return static_cast<double>(range->count);
  double sum = 0;
  double product = 1;
  for (const auto& [name, child] : node.children) {
    if (node.kind == Node::list || key == "function") {
      sum += count_problems(*child, node.kind == Node::list ? key : "precision");
    } else {
      product *= count_problems(*child, key_of(name));
    }
  }
  return std::max(sum, product);
}

// An entry on its way to being a single problem.
struct Record {
  const Line* line = nullptr;
  Row row;
  std::vector<Node::Child> choices;  // The keys that have no single value yet.

  void set(const std::string& key, const Node& value) {
    std::erase_if(choices, [&](const Node::Child& choice) { return choice.key == key; });
    row.values.erase(key);
    max_fields.check(row.values.size() + choices.size(), value.line->origin);
    if (value.kind == Node::scalar && !to_range(value.text)) {
      row.set(key, value.text);
    } else if (value.kind != Node::null) {
      choices.push_back({key, &value});
    }
  }

  void merge(const Node& mapping) {
    for (const auto& [name, value] : mapping.children) set(key_of(name), *value);
  }
};

using Visitor = std::function<void(Record&)>;

void expand(Record record, int depth, ListBuilder& list, const Visitor& visit) {
  max_nesting.check(depth, record.line->origin);
  if (record.choices.empty()) return visit(record);
  const auto first = std::ranges::min_element(
      record.choices, {}, [](const Node::Child& choice) { return turn_of(choice.key); });
  const std::string key = first->key;
  const Node& value = *first->node;
  record.choices.erase(first);
  const auto branch = [&](const auto& choose) {
    Record chosen = record;
    choose(chosen);
    expand(std::move(chosen), depth + 1, list, visit);
  };

  if (const auto range = to_range(value.text)) {
    for (std::int64_t i = 0; i < range->count; ++i) {
      branch([&](Record& r) { r.row.set(key, std::to_string(range->first + i * range->step)); });
    }
  } else if (value.children.empty() || (value.kind == Node::mapping && !is_group(key))) {
    list.report(list.errors, *record.line, quote(key) + " has no usable value; give it one");
  } else if (value.kind == Node::list) {
    for (const Node::Child& item : value.children) {
      branch([&](Record& r) { r.set(key, *item.node); });
    }
  } else if (key == "function") {  // {routine: precision, ...}
    for (const Node::Child& routine : value.children) {
      branch([&](Record& r) {
        r.row.set(key, routine.key);
        r.set("precision", *routine.node);
      });
    }
  } else {
    // Sizes written out in the entry are its rows. Those that an alias brings lie above it.
    if (key == "matrix_size") record.line = std::max(record.line, value.line);
    branch([&](Record& r) { r.merge(value); });
  }
}

Problem record_problem(Row& row) {
  // A scan moves every value that is set to this mark.
  const std::string scan = row.text("scan", "-999");
  for (auto& [key, value] : row.values) {
    if (value == "-999") value = scan;
  }
  return blas_problem(row, Source::yaml);
}

}  // namespace

// libyaml's stream of events, with the current one in view.
class YamlParser::Events {
 public:
  Events(std::string text, LineSpan lines) : lines_(lines), text_(repaired(std::move(text))) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()),
                                 text_.size());
  }
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  yaml_event_type_t next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) fail();
    return event_.type;
  }
  const yaml_event_t* operator->() const { return &event_; }
  [[nodiscard]] const Line& line() const { return line_at(event_.start_mark.line); }

  // A cut makes no number valid, and keeps a long text cheap to copy into every problem.
  [[nodiscard]] std::string scalar() const {
    constexpr std::size_t longest = 200;
    const std::string text = lower(as_string(event_.data.scalar.value));
    return text.size() > longest ? text.substr(0, longest) + "..." : text;
  }

 private:
  [[nodiscard]] const Line& line_at(std::size_t index) const {
    return lines_[std::min(index, lines_.size() - 1)];
  }

  [[noreturn]] void fail() const {
    const std::string_view read = std::string_view(text_).substr(0, parser_.problem_offset);
    const std::size_t index = parser_.error == YAML_READER_ERROR ? std::ranges::count(read, '\n')
                                                                 : parser_.problem_mark.line;
    const std::string problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
    throw BadYaml{{{line_at(index).origin, "not valid YAML: " + problem}}};
  }

  LineSpan lines_;
  std::string text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

const Node& Node::operator[](std::string_view key) const {
  static const Node none;
  const auto found = std::find_if(children.rbegin(), children.rend(),
                                  [&](const Child& child) { return child.key == key; });
  return found == children.rend() ? none : *found->node;
}

std::vector<const Node*> YamlParser::parse(std::string text, LineSpan lines) {
  Events events(std::move(text), lines);
  std::vector<const Node*> documents;
  while (events.next() != YAML_STREAM_END_EVENT) {
    if (events->type != YAML_DOCUMENT_START_EVENT) continue;
    events.next();
    documents.push_back(read_node(events, 0));
  }
  return documents;
}

const Node* YamlParser::read_node(Events& events, int depth) {
  const Line& line = events.line();
  max_nesting.check(depth, line.origin);
  if (events->type == YAML_ALIAS_EVENT) {
    const std::string name = as_string(events->data.alias.anchor);
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      throw BadYaml{{{line.origin, "no anchor " + quote(name) + " comes before this alias"}}};
    }
    max_values.check(values_ += found->second.values, line.origin);
    return found->second.node;
  }

  const std::int64_t values_before = values_;
  max_values.check(++values_, line.origin);
  Node& node = nodes_.emplace_back();
  node.line = &line;
  std::string anchor;
  if (events->type == YAML_SCALAR_EVENT) {
    anchor = as_string(events->data.scalar.anchor);
    node.text = events.scalar();
    if (!node.text.empty() && node.text != "~" && node.text != "null") node.kind = Node::scalar;
  } else if (events->type == YAML_SEQUENCE_START_EVENT) {
    anchor = as_string(events->data.sequence_start.anchor);
    node.kind = Node::list;
    while (events.next() != YAML_SEQUENCE_END_EVENT) {
      node.children.push_back({"", read_node(events, depth + 1)});
    }
  } else {
    anchor = as_string(events->data.mapping_start.anchor);
    node.kind = Node::mapping;
    read_mapping(events, depth + 1, node);
  }
  if (!anchor.empty()) anchors_[anchor] = {&node, values_ - values_before};
  return &node;
}

void YamlParser::read_mapping(Events& events, int depth, Node& mapping) {
  std::vector<Node::Child> merged;  // From the strongest to the weakest.
  const auto merge = [&](const Node& source) {
    if (source.kind != Node::mapping) throw BadYaml{{{events.line().origin, "<< needs a mapping"}}};
    merged.insert(merged.end(), source.children.rbegin(), source.children.rend());
  };
  while (events.next() != YAML_MAPPING_END_EVENT) {
    std::string key =
        events->type == YAML_SCALAR_EVENT ? events.scalar() : read_node(events, depth)->text;
    events.next();
    const Node* value = read_node(events, depth);
    if (key != "<<") {
      mapping.children.push_back({std::move(key), value});
    } else if (value->kind == Node::list) {
      for (const Node::Child& source : value->children) merge(*source.node);
    } else {
      merge(*value);
    }
  }
  mapping.children.insert(mapping.children.begin(), merged.rbegin(), merged.rend());
}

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

void read_suite(const Node& document, ListBuilder& list) {
  std::unordered_set<std::string> seen;
  const Visitor add_once = [&](Record& record) {
    std::string fields;
    for (const auto& [key, value] : record.row.values) fields.append(key + "=") += value + '\n';
    if (seen.insert(std::move(fields)).second) {
      list.attempt(*record.line,
                   [&] { list.add(*record.line, record_problem(record.row), record.row); });
    } else {
      list.report(list.notes, *record.line, "records that are the same in every field run once");
    }
  };
  Record defaults;
  defaults.merge(document["defaults"]);
  const double per_entry = count_problems(document["defaults"]);
  for (const auto& [key, tests] : document.children) {
    if (key != "tests") continue;  // An included file may have tests of its own.
    for (const auto& [name, entry] : tests->children) {
      max_problems.check(list.expanded += per_entry * count_problems(*entry), entry->line->origin);
      if (entry->kind == Node::mapping) {
        Record record{entry->line, defaults.row, defaults.choices};
        record.merge(*entry);
        expand(std::move(record), 0, list, add_once);
      } else if (entry->kind != Node::null) {
        list.report(list.errors, *entry->line, "expected a call, as a mapping of keys to values");
      }
    }
  }
}

}  // namespace profiler::lists
