// What one row of a tuning table says, and whether a program can use it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "runtime/package.hpp"
#include "runtime/sources.hpp"
#include "support/words.hpp"
#include "tune/table_reader.hpp"

namespace profiler::tune {
namespace {

using namespace ck::detail;
using runtime::family_names;

constexpr std::string_view precision_names[] = {
    name_of(ck::Precision::full), name_of(ck::Precision::split), name_of(ck::Precision::tf32)};

// Each ends the reading of a row.
struct Fault {
  std::string cause;
};
struct Unread {
  std::string expression;
};

struct Field {
  std::string_view name;
  std::function<void(const Initializer&)> read;
};

// Gives each item to its field, by designator or by place, as the compiler does.
void read_fields(const Initializer& list, const std::vector<Field>& fields) {
  if (!list.value.empty()) throw Unread{list.value};
  auto next = fields.begin();
  for (const Initializer& item : list.items) {
    if (!item.field.empty()) next = std::ranges::find(next, fields.end(), item.field, &Field::name);
    if (next == fields.end()) {
      std::vector<std::string_view> names(fields.size());
      std::ranges::transform(fields, names.begin(), &Field::name);
      throw Fault{fmt::format("{} has no place among the fields, which are {}, in this order",
                              item.field.empty() ? "a value" : "." + item.field,
                              fmt::join(names, ", "))};
    }
    next++->read(item);
  }
}

std::int64_t integer_of(const Initializer& item) {
  if (item.value == "true" || item.value == "false") return item.value == "true" ? 1 : 0;
  if (item.value == "ck::stream_k") return ck::stream_k;
  std::string digits = item.value;
  std::erase(digits, '\'');
  char* end = nullptr;
  const std::int64_t value = std::strtoll(digits.c_str(), &end, 0);
  if (digits.empty() || std::string_view(end).find_first_not_of("uUlL") != digits.npos)
    throw Unread{item.value};
  return value;
}

Field number(std::string_view name, auto& place, std::int64_t least, std::int64_t most) {
  return {name, [=, &place](const Initializer& item) {
            const std::int64_t value = integer_of(item);
            if (value < least || value > most) {
              throw Fault{fmt::format("{} is {}, but must be from {} to {}", name, item.value,
                                      least, most)};
            }
            place = static_cast<std::remove_reference_t<decltype(place)>>(value);
          }};
}

Field text(std::string_view name, std::string& place) {
  return {name, [&place](const Initializer& item) {
            const std::string& value = item.value;
            if (!value.starts_with('"') || value.find('"', 1) != value.size() - 1) {
              throw Unread{value};
            }
            place = value.substr(1, value.size() - 2);
          }};
}

// `names` are the enumeration's, in order.
template <class Enum>
Field choice(std::string_view name, Enum& place, std::string_view scope,
             std::span<const std::string_view> names) {
  return {name, [=, &place](const Initializer& item) {
            const std::size_t at = item.value.find(scope);
            if (at == std::string::npos) throw Unread{item.value};
            const auto found = std::ranges::find(names, item.value.substr(at + scope.size()));
            if (found == names.end()) {
              throw Fault{fmt::format(".{} is {}, but must be one of {}", name, item.value,
                                      fmt::join(names, ", "))};
            }
            place = static_cast<Enum>(found - names.begin());
          }};
}

// The rules judge a config's numbers. This bound only keeps their arithmetic from overflowing.
Field count(std::string_view name, int& place) {
  return {name, [=, &place](const Initializer& item) {
            const std::int64_t value = integer_of(item);
            if (value > 4096) throw Fault{item.value + " is too large for any field of a config"};
            place = static_cast<int>(std::max<std::int64_t>(value, -1));
          }};
}

Field shape(std::string_view name, ck::GemmShape& x) {
  return {name, [&x](const Initializer& item) {
            read_fields(item, {count("m", x.m), count("n", x.n), count("k", x.k)});
          }};
}

void read_config(const Initializer& item, ck::GemmConfig& c) {
  read_fields(item, {shape("tile", c.tile), shape("waves", c.waves), count("stages", c.stages),
                     count("prefetch", c.prefetch), number("direct", c.direct, 0, 1),
                     number("ping_pong", c.ping_pong, 0, 1),
                     choice("family", c.family, "Family::", family_names),
                     count("xdl_size", c.xdl_size), number("aligned", c.aligned, 0, 1),
                     count("occupancy", c.occupancy), shape("cluster", c.cluster),
                     choice("precision", c.precision, "Precision::", precision_names)});
}

// The family of the kernels that a chip runs, in this build or else in a build for that chip. A
// device reports neither features nor a generic name, so a row must not hold those.
Target target_of(const std::string& chip) {
  const std::string_view built = built_chip_for(chip);
  if (chip.ends_with("generic") || (built.empty() && chip_named(chip).name != chip)) {
    throw Fault{fmt::format("the chip is {}, but must be a known device's name, such as \"gfx942\"",
                            in_quotes(chip))};
  }
  return chip_named(built.empty() ? chip : built).target;
}

// A misspelt type or layout stops the compiler as well.
GemmProblem problem_of(const std::string& type, const std::string& layout, const GemmProblem& p) {
  if (tuned_problem("f16", layout, 1, 1, 1, 1).input == DataType::i32) {
    throw Fault{fmt::format("the layout is {}, but must be R or C for each of A, B and the output",
                            in_quotes(layout))};
  }
  const GemmProblem problem = tuned_problem(type, layout, p.m, p.n, p.k, p.batch);
  if (problem.input == DataType::i32) {
    std::vector<std::string_view> names;
    for (const DataType input : runtime::plain_types) names.push_back(info(input).name);
    throw Fault{fmt::format("the type is {}, but must be one of {}", in_quotes(type),
                            fmt::join(names, ", "))};
  }
  return problem;
}

// Why a chip of that family cannot run the config, in a build for any back end. Empty if it can.
std::string config_fault(const ck::GemmConfig& config, Signature signature, Target target,
                         const std::string& chip) {
  const bool is_on_hopper = config.family == ck::Family::wgmma && target == Target::sm_90;
  if (!is_on_hopper && !has_instruction(target, {.tile = {}, .family = config.family})) {
    return joined({chip, " lacks the family ", family_names[static_cast<int>(config.family)]});
  }
  if (config.precision == ck::Precision::tf32 &&
      !has_instruction(target, {.tile = {}, .precision = config.precision})) {
    return chip + " lacks the precision tf32";
  }
  const Rule rule = first_broken_rule(make_plan(config, signature, target), target);
  if (rule == Rule::none) return {};
  return joined({"its config is illegal on ", chip, ": ", advice_for(rule)});
}

}  // namespace

RowMeaning meaning_of(const Initializer& row) {
  RowMeaning meaning;
  try {
    std::string chip, type, layout;
    GemmProblem p{};
    const Initializer* config_item = nullptr;
    int split_k = 0;
    read_fields(row, {text("chip", chip),
                      text("type", type),
                      text("layout", layout),
                      number("m", p.m, 1, max_size),
                      number("n", p.n, 1, max_size),
                      number("k", p.k, 1, max_size),
                      number("batch", p.batch, 1, max_size),
                      {"config", [&](const Initializer& item) { config_item = &item; }},
                      number("split_k", split_k, ck::stream_k, max_size)});
    if (config_item == nullptr || std::min({p.m, p.n, p.k, p.batch}) == 0) {
      throw Fault{"it lacks a field: give chip, type, layout, m, n, k, batch, config and split_k"};
    }
    const Target target = target_of(chip);
    p = problem_of(type, layout, p);
    meaning.key = row_key(chip, p);  // It stands if the config cannot be read.

    ck::GemmConfig config{};
    read_config(*config_item, config);
    p.precision = config.precision;
    meaning.key = row_key(chip, p);
    meaning.fault = config_fault(config, p.signature(), target, chip);
  } catch (const Fault& fault) {
    meaning.fault = fault.cause;
  } catch (const Unread& unread) {
    meaning.unread = unread.expression.empty() ? "a list in braces" : unread.expression;
  }
  return meaning;
}

}  // namespace profiler::tune
