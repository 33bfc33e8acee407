#include "problem/problem.hpp"

#include <algorithm>

#include "runtime/package.hpp"

namespace profiler {
namespace {

std::optional<Flavour> assumed_flavour;

Extent long_row(DataType type, std::int64_t length) { return {type, {.ld = length}, 1, 1, length}; }

Extent tensor_extent(const PermuteProblem& p, const ck::detail::Dimensions& strides) {
  std::int64_t span = 1;
  for (int i = 0; i < p.rank; ++i) {
    if (p.lengths[i] == 0) return {p.type};
    span += (p.lengths[i] - 1) * strides[i];
  }
  return long_row(p.type, span);
}

Extent extra_extent(const GemmProblem& p, const Extra& extra) {
  const bool by_rows = extra.col_stride <= 1;
  return {extra.type,
          {by_rows ? Order::row_major : Order::col_major,
           by_rows ? extra.row_stride : extra.col_stride, extra.batch_stride},
          extra.batch_stride == 0 ? 1 : p.batch_of_b(),
          extra.row_stride == 0 ? 1 : p.m,
          extra.col_stride == 0 ? 1 : p.cols_of_d()};
}

std::map<Part, Extent> parts_of(const GemmProblem& p, const Extent& b) {
  std::map<Part, Extent> parts;
  const auto add = [&](bool of_a, Part scales, Part zeros) {
    const ck::detail::Scales& its = of_a ? p.a_scales : p.b_scales;
    if (its.format.empty()) return;
    const Extent blocks = parts[scales] = scale_extent(p, of_a);
    if (!its.format.has_zeros) return;
    parts[zeros] = {DataType::i4, its.zeros, blocks.batch, blocks.rows, blocks.cols};
  };
  add(true, Part::a_scales, Part::a_zeros);
  add(false, Part::b_scales, Part::b_zeros);
  if (!p.b_in_halves) return parts;
  parts[Part::up] = b;
  add(false, Part::up_scales, Part::up_zeros);
  return parts;
}

// Each operand is as well aligned as an allocation of its own.
std::vector<Group> groups_of(const GemmList& list) {
  const auto room = [](const Extent& extent) { return ck::detail::round_up(extent.span(), 256); };
  std::vector<Group> groups;
  Group next;
  for (const GemmProblem& p : list) {
    next.gemm = p;
    groups.push_back(next);
    const Extents extents = next.extents();
    next.a += room(extents.a);
    next.b += room(extents.b);
    next.d += room(extents.d);
    ++next.first_matrix;
  }
  return groups;
}

std::vector<Group> groups_of(const GemmProblem& p, const std::vector<std::int32_t>& expert_rows) {
  std::vector<Group> groups;
  std::int64_t row = 0;
  for (std::int64_t expert = 0; expert < p.experts; row += expert_rows[expert++]) {
    Group group{p, p.a.offset(0, row, 0), p.b.offset(expert, 0, 0), p.d.offset(0, row, 0), 0, row};
    group.gemm.m = expert_rows[expert];
    group.gemm.experts = 0;
    if (group.gemm.m != 0) groups.push_back(group);
  }
  return groups;
}

}  // namespace

std::span<GemmProblem> Problem::gemms() {
  if (auto* list = std::get_if<GemmList>(&what)) return *list;
  return {std::get_if<GemmProblem>(&what), is_permute() ? 0U : 1U};
}

std::span<const GemmProblem> Problem::gemms() const { return const_cast<Problem*>(this)->gemms(); }

ck::Status validate(const Problem& problem) {
  if (problem.is_permute()) {
    if (ck::Status status = validate(*problem.permute()); !status) return status;
  }
  for (const GemmProblem& p : problem.gemms()) {
    if (ck::Status status = validate(p); !status) return status;
  }
  return validate(key_of(problem));
}

Key key_of(const Problem& problem) {
  if (problem.is_permute()) return runtime::permute_key(problem.permute()->type);
  return runtime::key_of(problem.gemm(), problem.formula, problem.is_list());
}

std::vector<Key> distinct_keys(std::span<const Problem> problems) {
  std::vector<Key> keys;
  for (const Problem& problem : problems) {
    if (const Key key = key_of(problem); std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  return keys;
}

std::optional<Orders> orders_named(std::string_view name) {
  if (name.size() == 1 && name[0] >= '0' && name[0] <= '3') {
    return Orders{a_order(name[0] - '0'), b_order(name[0] - '0'), Order::row_major};
  }
  if (name.size() != 3 || name.find_first_not_of("RCrc") != std::string_view::npos) return {};
  const auto order = [](char c) {
    return c == 'R' || c == 'r' ? Order::row_major : Order::col_major;
  };
  return Orders{order(name[0]), order(name[1]), order(name[2])};
}

void set_types(GemmProblem& p, const Types& types) {
  const auto [a, b, output, multiplied] = types;
  p.input = multiplied.value_or(ck::detail::common_input(a, b));
  p.output = output;
  p.stored_a = a == p.input ? std::nullopt : std::optional(a);
  p.stored_b = b == p.input ? std::nullopt : std::optional(b);
}

DataType own_flavour(DataType type) {
  if (type != DataType::e4m3 && type != DataType::e5m2) return type;
  using ck::detail::chip_named, ck::detail::current_device;
  const bool is_fnuz = assumed_flavour
                           ? assumed_flavour == Flavour::fnuz
                           : runtime::fnuz_targets.has(chip_named(current_device().chip).target);
  if (!is_fnuz) return type;
  return type == DataType::e4m3 ? DataType::e4m3_fnuz : DataType::e5m2_fnuz;
}

void assume_flavour(Flavour flavour) { assumed_flavour = flavour; }

void add_step(Problem& problem, const Extra& tensor, const Formula::Step& step) {
  auto& p = problem.gemm();
  p.fused = true;
  problem.formula.steps[p.extra_count] = step;
  p.extras[p.extra_count++] = tensor;
}

void set_activation(Problem& problem, Activation activation) {
  problem.formula.activation = activation;
  if (activation != Activation::none) problem.gemm().fused = true;
}

std::vector<Extent> Extents::all() const {
  std::vector<Extent> extents = {a, b, c, d};
  extents.insert(extents.end(), extras.begin(), extras.end());
  for (const auto& [part, extent] : parts) extents.push_back(extent);
  return extents;
}

std::size_t Extents::bytes() const {
  std::size_t sum = 0;
  for (const Extent& extent : all()) sum += extent.bytes();
  return sum;
}

Extents extents_of(const Problem& problem) {
  if (const auto* p = problem.permute()) {
    return {tensor_extent(*p, p->in_strides), {}, {}, tensor_extent(*p, p->out_strides)};
  }
  if (const auto* list = problem.list()) {
    const Group last = groups_of(*list).back();
    const Extents its = last.extents();
    return {.a = long_row(its.a.type, last.a + its.a.span()),
            .b = long_row(its.b.type, last.b + its.b.span()),
            .c = {},
            .d = long_row(its.d.type, last.d + its.d.span())};
  }
  const auto& p = problem.gemm();
  Extents extents{.a = {p.type_a(), p.a, p.batch, p.m, p.k},
                  .b = {p.type_b(), p.b, p.batch_of_b(), p.k, p.cols_of_b()},
                  .c = {p.output, p.c, p.reads_c() ? p.batch : 0, p.m, p.cols_of_d()},
                  .d = {p.output, p.d, p.batch, p.m, p.cols_of_d()}};
  for (int i = 0; i < p.extra_count; ++i) extents.extras.push_back(extra_extent(p, p.extras[i]));
  extents.parts = parts_of(p, extents.b);
  return extents;
}

Extent scale_extent(const GemmProblem& p, bool of_a) {
  const auto& [format, storage, zeros] = of_a ? p.a_scales : p.b_scales;
  const auto blocks = [](std::int64_t size, std::int64_t side) {
    return side == ck::whole ? 1 : (size + side - 1) / side;
  };
  const std::int64_t along_k = blocks(p.k, format.k);
  if (of_a) return {format.type, storage, p.batch, blocks(p.m, format.rows), along_k};
  return {format.type, storage, p.batch_of_b(), along_k, blocks(p.cols_of_b(), format.rows)};
}

std::vector<Group> groups_of(const Problem& problem) {
  if (const auto* list = problem.list()) return groups_of(*list);
  if (problem.is_permute()) return {};
  const GemmProblem& p = problem.gemm();
  return p.experts == 0 ? std::vector<Group>{{p}} : groups_of(p, problem.expert_rows);
}

std::vector<int> dimension_order(const ck::detail::Dimensions& strides, int rank) {
  std::vector<int> order(rank);
  for (int i = 0; i < rank; ++i) order[i] = i;
  std::ranges::sort(order, {}, [&](int i) { return std::pair(-strides[i], i); });
  return order;
}

bool overwrites_c(const Problem& problem) {
  const auto* p = std::get_if<GemmProblem>(&problem.what);
  return p != nullptr && problem.in_place && p->c == p->d;
}

Work work_of(const Problem& problem) {
  if (const auto* p = problem.permute()) {
    double elements = 1;
    for (int i = 0; i < p->rank; ++i) elements *= static_cast<double>(p->lengths[i]);
    return {2 * elements / info(p->type).bytes, 2 * elements * info(p->type).bytes};
  }
  Work work{};
  for (const Group& group : groups_of(problem)) {
    const GemmProblem& p = group.gemm;
    const auto [a, b, c, d, extras, parts] = group.extents();
    const double sums = (p.gated ? 2 : 1) * d.elements();
    work.flop += (is_complex(p.input) ? 8 : 2) * sums * static_cast<double>(p.k);
    for (const Extent& extent : {a, b, d}) work.bytes += extent.bytes_of(extent.elements());
    for (const auto& [part, extent] : parts) work.bytes += extent.bytes_of(extent.elements());
  }
  return work;
}

}  // namespace profiler
