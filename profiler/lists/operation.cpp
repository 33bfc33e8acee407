#include "lists/operation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "lists/text.hpp"
#include "problem/scaling.hpp"

namespace profiler {
namespace {

using ck::detail::max_size, lists::split, lists::Words;
constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

std::string indexed(std::string_view list, int i) { return fmt::format("{}[{}]", list, i); }

// The words of one command line, each under the name that its position gives it.
class Arguments {
 public:
  // The first word is the operation's name.
  Arguments(const Operation& its, std::span<const std::string> words)
      : operation(its), values_(words.begin(), words.end()) {
    const bool is_older =
        !operation.older_arguments.empty() && split(operation.usage(true)).size() == values_.size();
    for (const std::string& group : split(operation.usage(is_older), "[]")) {
      if (!names_.empty() && values_.size() <= names_.size()) break;
      for (const std::string& name : split(group)) add_name(name);
    }
    if (values_.size() == names_.size()) return;
    const std::string cause = values_.size() < names_.size()
                                  ? names_[values_.size()] + " is missing"
                                  : in_quotes(values_[names_.size()]) + " is one argument too many";
    fail(cause + "; usage: " + operation.usage());
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw UsageError(fmt::format("{}: {}", operation.name, cause));
  }

  // Of a permute, whose three lists share the words after the first six.
  [[nodiscard]] int rank() const {
    return std::clamp(static_cast<int>(std::ssize(values_) - 4) / 3, 1, ck::detail::max_rank);
  }

  [[nodiscard]] bool has(std::string_view name) const { return index(name) < names_.size(); }

  [[nodiscard]] std::int64_t get(std::string_view name, std::int64_t low = least,
                                 std::int64_t high = most) const {
    const std::string& word = values_[index(name)];
    if (!to_number<std::int64_t>(word)) {
      const bool is_large = word.size() > 18 && word.find_first_not_of("-0123456789") == word.npos;
      fail(fmt::format("{} is {}, {}", name, in_quotes(word),
                       is_large ? "which is out of range" : "but must be an integer"));
    }
    const std::int64_t value = std::stoll(word);
    if (value < low) fail(fmt::format("{} is {}, but must be at least {}", name, value, low));
    if (value > high) fail(fmt::format("{} is {}, but must be at most {}", name, value, high));
    return value;
  }

  [[nodiscard]] float real(std::string_view name) const {
    const std::string& word = values_[index(name)];
    if (const auto value = to_number<float>(word); value && std::isfinite(*value)) return *value;
    fail(fmt::format("{} is {}, but must be a finite number", name, in_quotes(word)));
  }

  // These arguments for each place in some comma-separated lists: a list "Ms" gives an "M".
  [[nodiscard]] std::vector<Arguments> groups(const Words& lists) const {
    const std::size_t count = std::ranges::count(values_[index(lists[0])], ',') + 1;
    Arguments rest = *this;
    for (const std::string& list : lists) {
      const std::size_t its = std::ranges::count(values_[index(list)], ',') + 1;
      if (its != count) fail(fmt::format("{} has {} items, but {} {}", list, its, lists[0], count));
      rest.names_[index(list)].pop_back();
      rest.values_[index(list)] = {};
    }
    std::vector<Arguments> all(count, rest);
    for (const std::string& list : lists) {
      std::string_view items = values_[index(list)];
      for (Arguments& group : all) {
        const std::size_t comma = items.find(',');
        group.values_[index(list)] = items.substr(0, comma);
        items.remove_prefix(comma + 1);
      }
    }
    return all;
  }

  [[nodiscard]] std::optional<int> count_if_given(std::string_view name, int low) const {
    if (!has(name)) return std::nullopt;
    return static_cast<int>(get(name, low, 1'000'000));
  }

  [[nodiscard]] Types types() const {
    const std::int64_t code = get("type");
    for (const Operation::TypeCode& known : operation.types) {
      if (known.code != code) continue;
      if (operation.format == Format::mx) return known.types;
      const auto [a, b, output, multiplied] = known.types;
      return {own_flavour(a), own_flavour(b), own_flavour(output),
              multiplied ? std::optional(own_flavour(*multiplied)) : std::nullopt};
    }
    fail(fmt::format("type is {}, an unknown code: this data_type is not implemented; use {}", code,
                     operation.type_codes()));
  }

  const Operation& operation;

 private:
  void add_name(const std::string& name) {
    if (!name.ends_with("...")) return names_.push_back(name);
    for (int i = 0; i < rank(); ++i) names_.push_back(indexed(name.substr(0, name.find('.')), i));
  }

  [[nodiscard]] std::size_t index(std::string_view name) const {
    return std::find(names_.begin(), names_.end(), name) - names_.begin();
  }

  Words names_, values_;
};

// A negative stride means packed. Zero repeats a row, a column or a matrix, as only an input may.
Storage parse_storage(const Arguments& arguments, std::string_view matrix, Order order,
                      std::int64_t rows, std::int64_t cols) {
  const auto [lines, length] = lines_of(order, rows, cols);
  const std::string name = fmt::format("Stride{}", matrix);
  const std::int64_t widest = (std::int64_t{1} << 56) / std::max(lines, 1L);
  std::int64_t ld = arguments.has(name) ? arguments.get(name, least, widest) : -1;
  if (ld < 0 || (ld == 0 && arguments.operation.streams)) ld = length;
  if (ld < length && (ld != 0 || matrix == "C" || matrix == "E")) {
    arguments.fail(
        fmt::format("{} is {}, but must be at least {}, or -1 for packed", name, ld, length));
  }
  const std::int64_t stride = arguments.has("Batch" + name) ? arguments.get("Batch" + name) : -1;
  return {order, ld, stride < 0 ? ld * lines : stride};
}

GemmProblem parse_product(const Arguments& arguments, std::int64_t m) {
  GemmProblem p{.m = m, .wraps = true};
  set_types(p, arguments.types());
  std::int64_t layout = arguments.get("layout", 0, 3);
  // There 2 is layout 1 with B in the order that the kernels like best. Ours like it as it is.
  if (arguments.operation.format == Format::mx && layout == 2) layout = 1;
  p.n = arguments.get("N", 0, max_size);
  p.k = arguments.get("K", 0, max_size);
  if (arguments.has("BatchCount")) p.batch = arguments.get("BatchCount", 0, max_size);
  p.a = parse_storage(arguments, "A", a_order(layout), p.m, p.k);
  p.b = parse_storage(arguments, "B", b_order(layout), p.k, p.n);
  p.c = p.d =
      parse_storage(arguments, arguments.has("StrideE") ? "E" : "C", Order::row_major, p.m, p.n);
  return p;
}

void check_valid(const Arguments& arguments, const GemmProblem& p) {
  const ck::Status status = validate(p);
  if (status) return;
  if (!arguments.has("BatchCount")) arguments.fail(status.message());
  arguments.fail(fmt::format("BatchStrideA, B, C are {}, {}, {}: {}", p.a.batch_stride,
                             p.b.batch_stride, p.c.batch_stride, status.message()));
}

int parse_split_k(const Arguments& arguments) {
  if (arguments.operation.streams) {
    return arguments.has("numSKBlocks") && arguments.get("numSKBlocks") == 0 ? 1 : ck::stream_k;
  }
  if (!arguments.has("KBatch")) return 1;
  return static_cast<int>(std::max<std::int64_t>(arguments.get("KBatch", least, max_size), 0));
}

Problem parse_gemm(const Arguments& arguments) {
  Problem problem{.what = parse_product(arguments, arguments.get("M", 0, max_size)),
                  .split_k = parse_split_k(arguments)};
  auto& p = problem.gemm();
  if (arguments.has("beta")) {  // The bilinear form needs no epilogue: its D is BLAS's C.
    p.c = parse_storage(arguments, "D", Order::row_major, p.m, p.n);
    p.alpha = arguments.real("alpha");
    p.beta = arguments.real("beta");
    problem.in_place = false;
  }
  for (const Operation::Step& step : arguments.operation.steps) {
    Storage storage =
        parse_storage(arguments, fmt::format("D{}", p.extra_count), step.order, p.m, p.n);
    storage.batch_stride = 0;
    add_step(problem, extra_of(step.type.value_or(p.output), storage), {step.multiplies});
  }
  set_activation(problem, arguments.operation.activation);
  if (const auto& blocks = arguments.operation.blocks; !blocks.empty()) {
    const auto chosen = blocks.size() == 1 ? 0 : arguments.get("block", 0, std::ssize(blocks) - 1);
    std::tie(p.a_scales.format, p.b_scales.format) = blocks[chosen];
    lay_out_scales(p, ScaleLayout::as_operand);
  }
  check_valid(arguments, p);
  return problem;
}

Problem parse_list(const Arguments& arguments) {
  GemmList list;
  double elements = 0;
  for (const Arguments& group :
       arguments.groups({"Ms", "Ns", "Ks", "StrideAs", "StrideBs", "StrideCs"})) {
    const GemmProblem& p = list.emplace_back(parse_product(group, group.get("M", 0, max_size)));
    check_valid(group, p);
    for (const Storage& one : {p.a, p.b, p.d}) elements += static_cast<double>(one.batch_stride);
  }
  if (elements > ck::detail::max_span) arguments.fail("the groups overflow the address space");
  return {.what = list, .split_k = parse_split_k(arguments)};
}

Problem parse_experts(const Arguments& arguments) {
  Problem problem{.what = {}, .split_k = 1};
  std::int64_t m = 0;
  for (const Arguments& expert : arguments.groups({"Ms"})) {
    m += problem.expert_rows.emplace_back(expert.get("M", 0, max_size));
  }
  if (m > max_size) arguments.fail(fmt::format("Ms add up to more than {}", max_size));
  GemmProblem p = parse_product(arguments, m);
  p.experts = std::ssize(problem.expert_rows);
  p.a.batch_stride = p.c.batch_stride = p.d.batch_stride = 0;
  check_valid(arguments, p);
  problem.what = p;
  return problem;
}

// An order names the dimensions from slowest to fastest.
ck::detail::Dimensions parse_order(const Arguments& arguments, std::string_view list,
                                   const PermuteProblem& p) {
  ck::detail::Dimensions strides{};
  std::int64_t stride = 1;
  for (int i = p.rank - 1; i >= 0; --i) {
    const std::int64_t dimension = arguments.get(indexed(list, i), 0, p.rank - 1);
    if (strides[dimension] != 0) {
      arguments.fail(fmt::format("{} names dimension {} twice", list, dimension));
    }
    strides[dimension] = stride;
    const std::int64_t length = std::max<std::int64_t>(p.lengths[dimension], 1);
    if (stride > (std::int64_t{1} << 56) / length) {
      arguments.fail("the lengths overflow the address space");
    }
    stride *= length;
  }
  return strides;
}

Problem parse_permute(const Arguments& arguments) {
  PermuteProblem p{.type = arguments.types().a, .rank = arguments.rank(), .scale = 2};
  for (int i = 0; i < p.rank; ++i) p.lengths[i] = arguments.get(indexed("lengths", i), 0, max_size);
  p.in_strides = parse_order(arguments, "input-order", p);
  p.out_strides = parse_order(arguments, "output-order", p);
  return {.what = p};
}

}  // namespace

std::span<const Operation> operations() {
  using enum DataType;
  const std::vector<Operation::TypeCode> usual = {{0, {f32}}, {1, {f16}}, {2, {bf16}}, {3, {i8}}};
  constexpr Types fp8_by_f16{e4m3, f16, f16}, f16_by_fp8{f16, e4m3}, fp8_to_bf16{e4m3, e4m3, bf16};
  constexpr Operation::Step add{};
  constexpr ScaleFormat square{128, 128, f32};

  static const Operation table[] = {
      {.name = "batched_gemm",
       .description = "Batched GEMM",
       .format = Format::batched,
       .arguments =
           "M N K StrideA StrideB StrideC BatchStrideA BatchStrideB BatchStrideC BatchCount",
       .types = usual},
      {.name = "expert_gemm",
       .description = "Mixture of experts",
       .format = Format::experts,
       .arguments = "Ms N K",
       .types = {{2, {bf16}}}},
      {.name = "gemm",
       .description = "GEMM",
       .format = Format::gemm,
       .arguments = "M N K StrideA StrideB StrideC [warmup iters]",
       .types = {{0, {f32}}, {1, {f16}}, {2, {bf16}}, {3, {i8}}, {4, {e4m3}}},
       .integer_inputs = {integers(-5, 5)},
       .real_inputs = {reals(-1, 1)},
       .constant_input = 1},
      {.name = "gemm_ab_scale",
       .description = "GEMM with scales for blocks of A and B",
       .format = Format::ab_scale,
       .arguments = "M N K StrideA StrideB StrideE [KBatch [warmup iters rotMiB]]",
       .older_arguments = "M N K StrideA StrideB StrideE warmup iters rotMiB",
       .types = {{7, fp8_to_bf16}},
       .split_ks = {1, 2, 4, 8, 16, 19, 32, 38},
       .blocks = {{square, square}, {{1, 128, f32}, square}},
       .block_help = "M x N x K that share a pair of scales: 0 128x128x128; 1 1x128x128"},
      {.name = "gemm_add_add_fastgelu",
       .description = "GEMM+Add+Add+FastGeLU",
       .arguments = "M N K StrideA StrideB StrideD0 StrideD1 StrideE",
       .steps = {add, add},
       .activation = Activation::fast_gelu},
      {.name = "gemm_add_fastgelu",
       .description = "GEMM+Add+FastGeLU",
       .arguments = "M N K StrideA StrideB StrideD0 StrideE",
       .types = {{1, {f16}}, {4, {f16, i8}}, {5, {bf16, i8}}},
       .steps = {add},
       .activation = Activation::fast_gelu},
      {.name = "gemm_add_multiply",
       .description = "GEMM+Add+Multiply",
       .arguments = "M N K StrideA StrideB StrideD0 StrideD1 StrideE",
       .integer_inputs = {.a = integers(-5, 4), .other_extras = integers(-1, 0)},
       .steps = {add, {.multiplies = true}}},
      {.name = "gemm_add_relu",
       .description = "GEMM+Add+ReLU",
       .arguments = "M N K StrideA StrideB StrideD0 StrideE",
       .types = {{0, {f16, i8}}, {1, {bf16, i8}}},
       .steps = {add},
       .activation = Activation::relu},
      {.name = "gemm_b_scale",
       .description = "GEMM with scales for groups of B",
       .format = Format::b_scale,
       .arguments = "M N K StrideA StrideB StrideC KBatch [warmup iters rotMiB]",
       .types = {{8, {f16, i4}}, {9, {f16, i8}}},
       .split_ks = {1, 2, 4, 8, 16, 19, 32, 38},
       .blocks = {{{}, {1, 64, f16}}, {{}, {1, 128, f16}}},
       .block_help = "how much of K shares a scale: 0 64; 1 128"},
      {.name = "gemm_bilinear",
       .description = "GEMM+Bilinear",
       .arguments = "M N K StrideA StrideB StrideD StrideE alpha beta",
       .types = {{1, {f16}}, {3, {i8}}}},
      {.name = "gemm_fastgelu",
       .description = "GEMM+FastGeLU",
       .arguments = "M N K StrideA StrideB StrideE",
       .activation = Activation::fast_gelu},
      {.name = "gemm_multiply_multiply",
       .description = "GEMM+Multiply+Multiply",
       .format = Format::split_k,
       .arguments = "M N K StrideA StrideB StrideD0 StrideD1 StrideE [KBatch warmup iters rotMiB]",
       .types = {{7, fp8_to_bf16}},
       .integer_inputs = {integers(-1, 1), integers(-1, 1), integers(-5, 4), integers(-1, 0)},
       .split_ks = {1, 2, 4, 8, 16, 19, 32, 38},
       .steps = {{true, f32}, {true, f32, Order::col_major}}},
      {.name = "gemm_mx",
       .description = "GEMM of OCP's MX formats",
       .format = Format::mx,
       .arguments = "M N K [StrideA StrideB StrideC [KBatch warmup iters rotMiB]]",
       .types = {{0, {e2m1, e2m1, f16}}, {1, {e4m3, e4m3, f16}}, {2, fp8_to_bf16}},
       .constant_input = 1,
       .split_ks = {1, 2, 4, 8, 16, 19, 32, 38},
       .blocks = {{mx_scales, mx_scales}}},
      {.name = "gemm_splitk",
       .description = "Split-K GEMM",
       .format = Format::split_k,
       .arguments = "M N K StrideA StrideB StrideC KBatch [warmup iters]",
       .types =
           {{0, {f32}}, {1, {f16}}, {4, fp8_by_f16}, {5, f16_by_fp8}, {6, {f16, f16, f16, e4m3}}},
       .integer_inputs = {integers(-1, 1)},
       .split_ks = {1, 2, 4, 8, 12, 16, 19, 20, 32, 38}},
      {.name = "gemm_streamk",
       .description = "Stream-K GEMM",
       .format = Format::gemm,
       .arguments = "M N K StrideA StrideB StrideC [numSKBlocks]",
       .types = usual,
       .integer_inputs = {integers(-5, 4), integers(-3, 2)},
       .streams = true},
      {.name = "gemm_universal",
       .description = "Universal GEMM",
       .format = Format::split_k,
       .arguments = "M N K StrideA StrideB StrideC KBatch [warmup iters rotMiB]",
       .types = {{1, {f16}}, {2, {bf16}}, {4, fp8_by_f16}, {5, f16_by_fp8}, {7, fp8_to_bf16}},
       .integer_inputs = {integers(-1, 1)},
       .split_ks = {1, 2, 4, 8, 16, 19, 32, 38}},
      {.name = "grouped_gemm",
       .description = "Grouped GEMM",
       .format = Format::grouped,
       .arguments = "Ms Ns Ks StrideAs StrideBs StrideCs [KBatch [warmup iters]]",
       .types = {{1, {f16}}, {4, fp8_by_f16}, {5, f16_by_fp8}},
       .split_ks = {1, 2, 4, 8, 12, 16, 20, 24, 32, 48, 64}},
      {.name = "permute_scale",
       .description = "Permute and scale",
       .format = Format::permute,
       .arguments = "lengths... input-order... output-order...",
       .types = {{0, {f32}}, {1, {f16}}},
       .integer_inputs = {integers(-1, 1)}},
  };
  return table;
}

std::string Operation::usage(bool older) const {
  return fmt::format("{} type {}{}verify init log time {}", name,
                     format == Format::permute ? "" : "layout ", blocks.size() > 1 ? "block " : "",
                     older ? older_arguments : arguments);
}

std::string Operation::type_codes() const {
  std::string text;
  for (const auto& [code, its] : types) {
    text += fmt::format("{}{} ({}", text.empty() ? "" : ", ", code, upstream_name(its.a));
    if (its.b != its.a) text += fmt::format(" x {}", upstream_name(its.b));
    if (its.multiplied) text += fmt::format(" rounded to {}", upstream_name(*its.multiplied));
    if (its.b != its.a || its.output != its.a)
      text += fmt::format(" to {}", upstream_name(its.output));
    text += ")";
  }
  return text;
}

const Operation* find_operation(std::string_view name) {
  const auto found = std::ranges::find(operations(), name, &Operation::name);
  return found == operations().end() ? nullptr : &*found;
}

Request parse_operation(std::span<const std::string> words) {
  if (words.empty()) throw UsageError("the operation is missing");
  const Operation* operation = find_operation(words[0]);
  if (operation == nullptr) throw UsageError("cannot find operation: " + words[0]);
  const Arguments arguments(*operation, words);
  const std::int64_t init = arguments.get("init");
  Problem problem = operation->format == Format::permute   ? parse_permute(arguments)
                    : operation->format == Format::grouped ? parse_list(arguments)
                    : operation->format == Format::experts ? parse_experts(arguments)
                                                           : parse_gemm(arguments);
  problem.list_name = operation->name;
  const Method method{
      .inputs = init == 0   ? Inputs{constant(operation->constant_input)}
                : init == 1 ? operation->integer_inputs
                            : operation->real_inputs,
      .verify = arguments.get("verify") != 0,
      .time = arguments.get("time") != 0,
      .log = arguments.get("log") != 0 && operation->format != Format::fused,
      .timer = {arguments.count_if_given("warmup", 0), arguments.count_if_given("iters", 1),
                arguments.count_if_given("rotMiB", 0)}};
  return {operation, problem, method};
}

}  // namespace profiler
