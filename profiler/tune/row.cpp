// From a problem to the text of its row.
#include "tune/row.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "problem/text.hpp"
#include "runtime/package.hpp"

namespace profiler::tune {
namespace {

std::string chain_text(const Chain& chain) {
  std::vector<std::string> links;
  for (const auto [type, multiplies] : std::span(chain.steps, chain.count)) {
    links.push_back(fmt::format("{}({})", multiplies ? "times" : "plus", info(type).name));
  }
  if (chain.activation != Activation::none) {
    links.push_back(
        fmt::format("{}()", ck::detail::activation_functions[static_cast<int>(chain.activation)]));
  }
  return fmt::to_string(fmt::join(links, " | "));
}

// What ck::detail::add_views() reads.
std::string views_text(const GemmProblem& p, bool of_a) {
  const auto side = [](int size) { return size == ck::whole ? "whole" : std::to_string(size); };
  std::vector<std::string> views;
  if (const ScaleFormat& scales = (of_a ? p.a_scales : p.b_scales).format; !scales.empty()) {
    views.push_back(fmt::format("scaled<{}, {}>({}{})", side(of_a ? scales.rows : scales.k),
                                side(of_a ? scales.k : scales.rows), info(scales.type).name,
                                scales.has_zeros ? ", int4" : ""));
  }
  if (of_a && p.source_rows) views.emplace_back("gathered()");
  if (!of_a && p.gated) views.emplace_back(p.b_in_halves ? "gated()" : "gated_interleaved()");
  return fmt::to_string(fmt::join(views, " | "));
}

// Plain kernels also write the accumulator's type, so both outputs have one row.
std::string row_type_text(const GemmProblem& p) {
  Problem named{.what = GemmProblem{}};
  set_types(named.gemm(), {p.type_a(), p.type_b(), tuning_key(p).output, p.input});
  return type_text(named);
}

// The fields of ck::TunedCalls that are not at their defaults.
std::vector<std::string> calls_fields(const TableRow& row) {
  std::vector<std::string> fields;
  const auto add_range = [&](char name, ck::SizeRange sizes) {
    if (sizes == ck::SizeRange{}) return;
    fields.push_back(fmt::format(".{} = {{{}, {}}}", name, sizes.first, sizes.last));
  };
  const GemmProblem& p = row.problem;
  add_range('m', row.range.for_output(p.d.order).m);
  add_range('n', row.range.for_output(p.d.order).n);
  if (p.fused) fields.push_back(fmt::format(R"(.epilogue = "{}")", chain_text(row.epilogue)));
  if (p.experts != 0) fields.push_back(fmt::format(".experts = {}", p.experts));
  if (row.listed != 0) fields.push_back(fmt::format(".list = {}", row.listed));
  if (row.config_precision != p.precision) {
    fields.push_back(
        fmt::format(".precision = ck::Precision::{}", ck::detail::name_of(p.precision)));
  }
  for (const char name : {'a', 'b'}) {
    const std::string views = views_text(p, name == 'a');
    if (!views.empty()) fields.push_back(fmt::format(R"(.{} = "{}")", name, views));
  }
  return fields;
}

}  // namespace

Served::Served(RowKey key, const TunedRange& range)
    : key_(std::move(key)),
      range_(range),
      m_(range.m != ck::SizeRange{} ? range.m : ck::SizeRange{key_.sizes.m, key_.sizes.m}),
      n_(range.n != ck::SizeRange{} ? range.n : ck::SizeRange{key_.sizes.n, key_.sizes.n}) {}

bool Served::overlaps(const Served& other) const {
  const auto meet = [](ck::SizeRange x, ck::SizeRange y) {
    return x.first <= y.last && y.first <= x.last;
  };
  if (!meet(m_, other.m_) || !meet(n_, other.n_)) return false;
  RowKey resized = other.key_;
  resized.sizes.m = key_.sizes.m;
  resized.sizes.n = key_.sizes.n;
  return resized == key_;
}

// A call looks for its very sizes, then for a range of M, and then for one of N.
bool Served::takes_calls_from(const Served& other) const {
  const auto turn = [](const TunedRange& range) {
    return range == TunedRange{} ? 0 : range.m != ck::SizeRange{} ? 1 : 2;
  };
  if (!overlaps(other)) return false;
  if (turn(range_) != turn(other.range_)) return turn(range_) < turn(other.range_);
  return !ck::detail::goes_before(other.range_.sizes(), range_.sizes());
}

std::optional<TunedRange> Served::range_beside(const Served& other) const {
  // A row without a range goes first anyway.
  if (other.range_ == TunedRange{} || !overlaps(other)) return range_;
  if (Served(key_, {}).overlaps(other)) return std::nullopt;
  const bool is_m = range_.m != ck::SizeRange{};
  const ck::SizeRange taken = is_m ? other.m_ : other.n_;
  TunedRange range = range_;
  ck::SizeRange& sizes = is_m ? range.m : range.n;
  if (taken.last < (is_m ? key_.sizes.m : key_.sizes.n)) {
    sizes.first = taken.last + 1;
  } else {
    sizes.last = taken.first - 1;
  }
  return sizes.first < sizes.last ? range : TunedRange{};
}

RowKey TableRow::key() const {
  return {chip, tuning_key(problem, listed), problem.precision, chain_text(epilogue)};
}

int TableRow::format() const {
  const auto is_its_type = [&](DataType type) { return info(type).name == row_type_text(problem); };
  return calls_fields(*this).empty() && std::ranges::any_of(runtime::plain_types, is_its_type) ? 1
                                                                                               : 2;
}

std::string TableRow::text() const {
  const GemmProblem& p = problem;
  const std::string layout = {letter_of(p.a.order), letter_of(p.b.order), letter_of(p.d.order)};
  const std::vector<std::string> calls = calls_fields(*this);
  return fmt::format(R"({{"{}", "{}", "{}", {}, {}, {}, {}, {}, {}{}}})", chip, row_type_text(p),
                     layout, p.m, p.n, p.k, p.matrices(), config, split_k,
                     calls.empty() ? "" : fmt::format(", {{{}}}", fmt::join(calls, ", ")));
}

TableRow row_for(const std::string& chip, const Problem& problem) {
  TableRow row{.chip = chip, .problem = problem.gemm(), .epilogue = chain_of(key_of(problem))};
  if (!problem.is_list()) return row;
  std::vector<ck::detail::GemmCall> calls;
  for (const GemmProblem& p : problem.gemms()) calls.push_back({p});
  const TuningKey whole = ck::detail::tuning_key(calls);
  GemmProblem& p = row.problem;
  const bool by_rows = p.d.order == Order::row_major;
  p.m = by_rows ? whole.m : whole.n;
  p.n = by_rows ? whole.n : whole.m;
  p.k = whole.k;
  p.batch = whole.matrices;
  row.listed = whole.listed;
  return row;
}

}  // namespace profiler::tune
