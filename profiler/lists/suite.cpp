// The entries of rocBLAS and hipBLASLt YAML, in which every list and range multiplies the entry.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>

#include "lists/readers.hpp"
#include "lists/row_problem.hpp"

namespace profiler::lists {
namespace {

// These hold mappings, which are laid over the entry's own keys in this order.
constexpr std::array<std::string_view, 7> groups = {"arguments",    "transa_transb", "alpha_beta",
                                                    "alphai_betai", "matrix_size",   "precision",
                                                    "function"};

// Other keys come after the groups.
std::ptrdiff_t turn_of(std::string_view key) {
  return std::ranges::find(groups, key) - groups.begin();
}
bool is_group(std::string_view key) { return turn_of(key) < std::ssize(groups); }
bool matters(std::string_view key) { return is_group(key) || is_known(key); }

// `A..B` or `A..B..step`, with B included.
struct Range {
  std::int64_t first;
  std::int64_t step;
  std::int64_t count;
};

// What is not a range stays a word, and is refused wherever a number is needed.
std::optional<Range> to_range(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(dots + 2);
  const std::size_t more_dots = rest.find("..");
  const auto first = to_integer(trim(text.substr(0, dots)));
  const auto last = to_integer(trim(rest.substr(0, more_dots)));
  const auto step =
      more_dots == std::string_view::npos ? 1 : to_integer(trim(rest.substr(more_dots + 2)));
  std::int64_t span = 0;
  if (!first || !last || !step || *step <= 0 || *last < *first ||
      __builtin_sub_overflow(*last, *first, &span)) {
    return std::nullopt;
  }
  return Range{*first, *step, std::min(span / *step, max_problems.most) + 1};
}

// At most so many problems come of a value, found without making them.
double count_problems(const Node& node, std::string_view key = "") {
  if (const auto range = to_range(node.text)) return static_cast<double>(range->count);
  double sum = 0;
  double product = 1;
  for (const auto& [name, child] : node.children) {
    if (node.kind == Node::list || key == "function") {
      sum += count_problems(*child, node.kind == Node::list ? key : "precision");
    } else if (const std::string child_key = key_of(name); matters(child_key)) {
      product *= count_problems(*child, child_key);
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
    if (value.kind == Node::scalar && !to_range(value.text) && is_known(key)) {
      row.values[key] = value.text;
    } else if (value.kind != Node::null) {
      choices.push_back({key, &value});
    }
  }

  void merge(const Node& mapping) {
    for (const auto& [name, value] : mapping.children) {
      if (const std::string key = key_of(name); matters(key)) set(key, *value);
    }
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
      branch(
          [&](Record& r) { r.row.values[key] = std::to_string(range->first + i * range->step); });
    }
  } else if (value.children.empty() || (value.kind == Node::mapping && !is_group(key))) {
    list.error(record.line->origin, fmt::format("{} has no usable value", key));
  } else if (value.kind == Node::list) {
    for (const Node::Child& item : value.children) {
      branch([&](Record& r) { r.set(key, *item.node); });
    }
  } else if (key == "function") {  // {routine: precision, ...}
    for (const Node::Child& routine : value.children) {
      branch([&](Record& r) {
        r.row.values[key] = routine.key;
        r.set("precision", *routine.node);
      });
    }
  } else {
    // Sizes written out in the entry are its rows. Those that an alias brings lie above it.
    if (key == "matrix_size") record.line = std::max(record.line, value.line);
    branch([&](Record& r) { r.merge(value); });
  }
}

void expand_all(std::span<const Node* const> entries, const Node& defaults, ListBuilder& list,
                const Visitor& visit) {
  const double per_entry = count_problems(defaults);
  double total = 0;
  for (const Node* entry : entries) {
    max_problems.check(total += per_entry * count_problems(*entry), entry->line->origin);
  }
  Record start;
  start.merge(defaults);
  for (const Node* entry : entries) {
    if (entry->kind == Node::mapping) {
      Record record = start;
      record.line = entry->line;
      record.merge(*entry);
      expand(std::move(record), 0, list, visit);
    } else if (entry->kind != Node::null) {
      list.error(entry->line->origin, "expected a call, as a mapping of keys to values");
    }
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

void read_log(std::span<const Node* const> calls, ListBuilder& list) {
  expand_all(calls, Node{}, list, [&](Record& record) {
    list.add(record.line->origin, std::move(record.row), record_problem);
  });
}

void read_suite(const Node& document, ListBuilder& list) {
  std::vector<const Node*> entries;
  for (const auto& [key, tests] : document.children) {
    if (key != "tests") continue;  // An included file may have tests of its own.
    if (tests->kind != Node::list)
      entries.push_back(tests);
    else
      for (const Node::Child& entry : tests->children) entries.push_back(entry.node);
  }
  std::unordered_set<std::string> seen;
  expand_all(entries, document["defaults"], list, [&](Record& record) {
    std::string fields;
    for (const auto& [key, value] : record.row.values)
      fields.append(key).append("=").append(value).append("\n");
    if (seen.insert(std::move(fields)).second) {
      list.add(record.line->origin, std::move(record.row), record_problem);
    } else {
      list.note(record.line->origin, "records that are the same in every field run once");
    }
  });
}

}  // namespace profiler::lists
