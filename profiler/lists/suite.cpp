// The entries of rocBLAS and hipBLASLt suites, in which every list and range multiplies the entry.
#include <algorithm>
#include <unordered_set>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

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
