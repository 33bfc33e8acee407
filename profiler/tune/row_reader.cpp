// What a row says, and whether a program can use it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "lists/text.hpp"
#include "runtime/package.hpp"
#include "runtime/sources.hpp"
#include "tune/row.hpp"

namespace profiler::tune {
namespace {

using namespace ck::detail;
using runtime::family_names;

constexpr std::string_view precision_names[] = {ck::detail::name_of(ck::Precision::full),
                                                ck::detail::name_of(ck::Precision::split),
                                                ck::detail::name_of(ck::Precision::tf32)};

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
            const lists::Words literal = lists::match(item.value, R"re("([^"]*)")re");
            if (literal.empty()) throw Unread{item.value};
            place = literal[1];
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

Field size_range(std::string_view name, ck::SizeRange& x) {
  return {name, [name, &x](const Initializer& item) {
            read_fields(item, {number("first", x.first, 1, max_size),
                               number("last", x.last, 1, INT64_MAX)});
            if (x.first > x.last) throw Fault{joined({"its range of .", name, " is empty"})};
          }};
}

// The texts of a ck::TunedCalls's .a and .b.
using Views = std::array<std::string, 2>;

// Reads a ck::TunedCalls. The range is still in the terms of the row's own problem.
void read_calls(const Initializer& item, TableRow& row, Views& views) {
  std::string epilogue;
  GemmProblem& p = row.problem;
  read_fields(
      item, {size_range("m", row.range.m), size_range("n", row.range.n), text("epilogue", epilogue),
             number("experts", p.experts, 0, max_size), number("list", row.listed, 0, max_size),
             choice("precision", p.precision, "Precision::", precision_names), text("a", views[0]),
             text("b", views[1])});
  if (row.range.m != ck::SizeRange{} && row.range.n != ck::SizeRange{}) {
    throw Fault{"it has a range of both .m and .n"};
  }
  row.epilogue = chain_named(epilogue);
  if (row.epilogue.is_other) {
    throw Fault{fmt::format(
        "the epilogue is {}, but must be up to four of plus(TYPE) and times(TYPE), and then "
        "perhaps one of {}(), joined by |",
        in_quotes(epilogue), fmt::join(std::span(activation_functions).subspan(1), "(), "))};
  }
  p.fused = !row.epilogue.empty();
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
  GemmProblem problem = tuned_problem(type, layout, p.m, p.n, p.k, p.batch, p.fused);
  if (problem.input == DataType::i32) {
    std::vector<std::string_view> names;
    for (const DataType input : runtime::plain_types) names.push_back(info(input).name);
    throw Fault{fmt::format(
        "the type is {}, but must be one of {}, or name a GEMM's types as in e4m3>bf16 and "
        "f16xint8>f16",
        in_quotes(type), fmt::join(names, ", "))};
  }
  problem.experts = p.experts;
  problem.precision = p.precision;
  return problem;
}

// A misspelt view stops the compiler too.
void read_views(const Views& views, GemmProblem& p) {
  for (const bool is_a : {true, false}) {
    if (add_views(p, views[is_a ? 0 : 1], is_a)) continue;
    throw Fault{fmt::format(
        ".{} is {}, but must name views that a call of this type, layout and epilogue can have, as "
        "in {}",
        is_a ? 'a' : 'b', in_quotes(views[is_a ? 0 : 1]),
        is_a ? "scaled<1, 128>(f32) | gathered()" : "scaled<128, 1>(f16, int4) | gated()")};
  }
  if (const ck::Status status = check_forms(p); !status) throw Fault{status.message()};
}

// Throws unless a program can make a call that the row is for.
void check_calls(const TableRow& row) {
  const GemmProblem& p = row.problem;
  if (row.listed != 0 && (p.experts != 0 || p.batch != 1)) {
    throw Fault{"a row for a list has no experts, and a batch of 1"};
  }
  if (p.precision != ck::Precision::full && p.input != DataType::f32) {
    throw Fault{"only f32 inputs have a choice of precision"};
  }
  if (const ck::Status status = check_experts(p); !status) throw Fault{status.message()};
  Problem fused{.what = p};
  for (const auto [type, multiplies] : std::span(row.epilogue.steps, row.epilogue.count)) {
    add_step(fused, {type}, {multiplies});
  }
  set_activation(fused, row.epilogue.activation);
  if (const ck::Status status = validate(key_of(fused)); !status) throw Fault{status.message()};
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
    TableRow read{};
    std::string type, layout;
    Views views;
    GemmProblem& p = read.problem;
    const Initializer* config_item = nullptr;
    read_fields(row, {text("chip", read.chip),
                      text("type", type),
                      text("layout", layout),
                      number("m", p.m, 1, max_size),
                      number("n", p.n, 1, max_size),
                      number("k", p.k, 1, max_size),
                      number("batch", p.batch, 1, max_size),
                      {"config", [&](const Initializer& item) { config_item = &item; }},
                      number("split_k", read.split_k, ck::stream_k, max_size),
                      {"calls", [&](const Initializer& item) { read_calls(item, read, views); }}});
    if (config_item == nullptr || std::min({p.m, p.n, p.k, p.batch}) == 0) {
      throw Fault{"it lacks a field: give chip, type, layout, m, n, k, batch, config and split_k"};
    }
    const Target target = target_of(read.chip);
    p = problem_of(type, layout, p);
    read_views(views, p);
    check_calls(read);
    meaning.range = read.range.for_output(p.d.order);
    meaning.key = read.key();  // It stands if the config cannot be read.

    ck::GemmConfig config{};
    read_config(*config_item, config);
    p.precision = std::max(p.precision, config.precision);
    meaning.key = read.key();
    meaning.fault = config_fault(config, p.signature(), target, read.chip);
  } catch (const Fault& fault) {
    meaning.fault = fault.cause;
  } catch (const Unread& unread) {
    meaning.unread = unread.expression.empty() ? "a list in braces" : unread.expression;
  }
  return meaning;
}

}  // namespace profiler::tune
