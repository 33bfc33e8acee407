#include "operation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

namespace profiler {
namespace {

using ck::detail::max_size;
constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

// The words of one command line, each under the name that its position gives it.
class Arguments {
 public:
  Arguments(const Operation& operation, std::vector<std::string> names,
            std::span<const std::string> values)
      : operation_(operation), names_(std::move(names)), values_(values) {}

  [[noreturn]] void fail(std::string_view cause) const {
    throw UsageError(fmt::format("{}: {}", operation_.name, cause));
  }

  void check_count() const {
    if (values_.size() > names_.size()) {
      fail(fmt::format("{:?} is one argument too many; usage: {}", values_[names_.size()],
                       operation_.usage()));
    }
    if (values_.size() < names_.size()) {
      fail(fmt::format("{} is missing; usage: {}", names_[values_.size()], operation_.usage()));
    }
  }

  [[nodiscard]] bool has(std::string_view name) const { return index(name) < names_.size(); }

  [[nodiscard]] std::int64_t get(std::string_view name, std::int64_t low = least,
                                 std::int64_t high = most) const {
    const std::string& word = values_[index(name)];
    const char* end = word.data() + word.size();
    std::int64_t value = 0;
    const auto [stop, error] = std::from_chars(word.data(), end, value);
    if (error == std::errc::result_out_of_range) {
      fail(fmt::format("{} is {:?}, which is out of range", name, word));
    }
    if (error != std::errc{} || stop != end) {
      fail(fmt::format("{} is {:?}, but must be an integer", name, word));
    }
    if (value < low) fail(fmt::format("{} is {}, but must be at least {}", name, value, low));
    if (value > high) fail(fmt::format("{} is {}, but must be at most {}", name, value, high));
    return value;
  }

  [[nodiscard]] std::optional<int> count_if_given(std::string_view name, int low) const {
    if (!has(name)) return std::nullopt;
    return static_cast<int>(get(name, low, 1'000'000));
  }

  [[nodiscard]] DataType type() const {
    const std::int64_t code = get("type");
    std::vector<std::string> offered;
    std::string_view cause = "an unknown code";
    for (const auto& [known, type] : operation_.types) {
      if (type && known == code) return *type;
      if (type) offered.push_back(fmt::format("{} ({})", known, info(*type).name));
      if (known == code) cause = "an fp8 code";
    }
    fail(fmt::format("type is {}, {}: this data_type is not implemented; use {}", code, cause,
                     fmt::join(offered, ", ")));
  }

 private:
  [[nodiscard]] std::size_t index(std::string_view name) const {
    return std::find(names_.begin(), names_.end(), name) - names_.begin();
  }

  const Operation& operation_;
  std::vector<std::string> names_;
  std::span<const std::string> values_;
};

// A negative stride means packed. Zero repeats a row, a column or a matrix, as only an input may.
Storage parse_storage(const Arguments& arguments, char matrix, Order order, std::int64_t rows,
                      std::int64_t cols) {
  const std::int64_t length = order == Order::row_major ? cols : rows;
  const std::int64_t lines = order == Order::row_major ? rows : cols;
  const std::string name = fmt::format("Stride{}", matrix);
  std::int64_t ld = arguments.get(name, least, (std::int64_t{1} << 56) / std::max(lines, 1L));
  if (ld < 0) ld = length;
  if (ld < length && (ld != 0 || matrix == 'C')) {
    arguments.fail(
        fmt::format("{} is {}, but must be at least {}, or -1 for packed", name, ld, length));
  }
  const std::int64_t stride = arguments.has("Batch" + name) ? arguments.get("Batch" + name) : -1;
  return {order, ld, stride < 0 ? ld * lines : stride};
}

Problem parse_gemm(const Arguments& arguments) {
  GemmProblem p;
  p.input = p.output = arguments.type();
  const std::int64_t layout = arguments.get("layout", 0, 3);
  p.m = arguments.get("M", 0, max_size);
  p.n = arguments.get("N", 0, max_size);
  p.k = arguments.get("K", 0, max_size);
  if (arguments.has("BatchCount")) p.batch = arguments.get("BatchCount", 0, max_size);
  p.a = parse_storage(arguments, 'A', a_order(layout), p.m, p.k);
  p.b = parse_storage(arguments, 'B', b_order(layout), p.k, p.n);
  p.c = p.d = parse_storage(arguments, 'C', Order::row_major, p.m, p.n);
  if (const ck::Status status = validate(p); !status) {
    arguments.fail(fmt::format("BatchStrideA, B, C are {}, {}, {}: {}", p.a.batch_stride,
                               p.b.batch_stride, p.c.batch_stride, status.message()));
  }
  const std::int64_t slices =
      arguments.has("KBatch") ? arguments.get("KBatch", least, max_size) : 1;
  return {.what = p, .split_k = static_cast<int>(std::max<std::int64_t>(slices, 0))};
}

std::string indexed(std::string_view list, int i) { return fmt::format("{}[{}]", list, i); }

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

Problem parse_permute(const Arguments& arguments, int rank) {
  PermuteProblem p{.type = arguments.type(), .rank = rank, .scale = 2};
  for (int i = 0; i < rank; ++i) p.lengths[i] = arguments.get(indexed("lengths", i), 0, max_size);
  p.in_strides = parse_order(arguments, "input-order", p);
  p.out_strides = parse_order(arguments, "output-order", p);
  return {.what = p};
}

}  // namespace

std::span<const Operation> operations() {
  using enum DataType;
  using Names = std::vector<std::string_view>;
  const auto gemm_and = [](const Names& more) {
    Names names = {"type", "layout", "verify", "init",    "log",     "time",
                   "M",    "N",      "K",      "StrideA", "StrideB", "StrideC"};
    names.insert(names.end(), more.begin(), more.end());
    return names;
  };
  constexpr Inputs zeros{constant(0)};
  constexpr Inputs fractions{reals(0, 1), reals(-0.5, 0.5)};

  static const Operation table[] = {
      {.name = "batched_gemm",
       .description = "Batched GEMM",
       .format = Format::batched,
       .required = gemm_and({"BatchStrideA", "BatchStrideB", "BatchStrideC", "BatchCount"}),
       .optional = {},
       .types = {{0, f32}, {1, f16}, {2, bf16}, {3, i8}},
       .inits = {zeros, {integers(-5, 4)}, fractions}},
      {.name = "gemm",
       .description = "GEMM",
       .format = Format::gemm,
       .required = gemm_and({}),
       .optional = {"warmup", "iters"},
       .types = {{0, f32}, {1, f16}, {2, bf16}, {3, i8}, {4, {}}},
       .inits = {Inputs{constant(1)}, {integers(-5, 5)}, {reals(-1, 1)}}},
      {.name = "gemm_splitk",
       .description = "Split-K GEMM",
       .format = Format::split_k,
       .required = gemm_and({"KBatch"}),
       .optional = {"warmup", "iters"},
       .types = {{0, f32}, {1, f16}, {4, {}}, {5, {}}, {6, {}}},
       .inits = {zeros, {integers(-1, 1)}, fractions},
       .split_ks = {1, 2, 4, 8, 12, 16, 19, 20, 32, 38}},
      {.name = "gemm_universal",
       .description = "Universal GEMM",
       .format = Format::split_k,
       .required = gemm_and({"KBatch"}),
       .optional = {"warmup", "iters", "rotMiB"},
       .types = {{1, f16}, {2, bf16}, {4, {}}, {5, {}}, {7, {}}},
       .inits = {zeros, {integers(-1, 1)}, fractions},
       .split_ks = {1, 2, 4, 8, 16, 19, 32, 38}},
      {.name = "permute_scale",
       .description = "Permute and scale",
       .format = Format::permute,
       .required = {"type", "verify", "init", "log", "time"},
       .optional = {},
       .types = {{0, f32}, {1, f16}},
       .inits = {zeros, {integers(-1, 1)}, fractions}},
  };
  return table;
}

std::string Operation::usage() const {
  std::string text = fmt::format("{} {}", name, fmt::join(required, " "));
  if (format == Format::permute) text += " lengths... input-order... output-order...";
  if (!optional.empty()) text += fmt::format(" [{}]", fmt::join(optional, " "));
  return text;
}

const Operation* find_operation(std::string_view name) {
  for (const Operation& operation : operations()) {
    if (operation.name == name) return &operation;
  }
  return nullptr;
}

Request parse_operation(std::span<const std::string> words) {
  if (words.empty()) throw UsageError("the operation is missing");
  const Operation* operation = find_operation(words[0]);
  if (operation == nullptr) throw UsageError("cannot find operation: " + words[0]);
  const bool is_permute = operation->format == Format::permute;

  const auto values = words.subspan(1);
  std::vector<std::string> names(operation->required.begin(), operation->required.end());
  const auto extra = static_cast<int>(std::ssize(values) - std::ssize(names));
  const int rank = std::clamp((extra + 2) / 3, 1, ck::detail::max_rank);
  if (is_permute) {
    for (const char* list : {"lengths", "input-order", "output-order"}) {
      for (int i = 0; i < rank; ++i) names.push_back(indexed(list, i));
    }
  } else if (extra > 0) {
    names.insert(names.end(), operation->optional.begin(), operation->optional.end());
  }
  const Arguments arguments(*operation, std::move(names), values);
  arguments.check_count();

  const std::int64_t init = arguments.get("init");
  return {.operation = operation,
          .problem = is_permute ? parse_permute(arguments, rank) : parse_gemm(arguments),
          .inputs = operation->inits[init == 0 || init == 1 ? init : 2],
          .verify = arguments.get("verify") != 0,
          .log = arguments.get("log") != 0,
          .time = arguments.get("time") != 0,
          .warmup = arguments.count_if_given("warmup", 0),
          .iterations = arguments.count_if_given("iters", 1),
          .rotate_mib = arguments.count_if_given("rotMiB", 0)};
}

}  // namespace profiler
