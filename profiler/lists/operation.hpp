// Composable Kernel's positional command lines, such as `gemm 1 1 1 1 0 1 384 768 768 -1 -1 -1`.
#pragma once

#include "problem/method.hpp"
#include "problem/problem.hpp"
#include "support/usage.hpp"

namespace profiler {

// The shape of an operation's output, which scripts parse by field position.
enum class Format : std::uint8_t {
  gemm,
  split_k,
  batched,
  grouped,
  experts,
  fused,
  permute,
  ab_scale,
  b_scale,
  mx
};

// Composable Kernel has one name for the flavours of fp8.
constexpr std::string_view upstream_name(DataType type) {
  return is_float8(type) ? "fp8" : info(type).name;
}

struct Operation {
  struct TypeCode {
    int code;
    Types types;  // An fp8 type stands for the device's own flavour, but in an MX format for OCP's.
  };

  // What the epilogue does with D0, D1 and so on.
  struct Step {
    bool multiplies = false;
    std::optional<DataType> type{};  // Or the output's.
    Order order = Order::row_major;
  };

  // The scales of A and of B.
  using Blocks = std::pair<ScaleFormat, ScaleFormat>;

  std::string_view name;
  std::string_view description;
  Format format = Format::fused;
  // Those that follow `time`. A group in brackets is given whole, or left out with all that follow.
  std::string_view arguments;
  std::string_view older_arguments{};  // Another form, which is told by its count of words.
  std::vector<TypeCode> types{{1, {DataType::f16}}};
  Inputs integer_inputs{integers(-5, 4)};             // For init 1.
  Inputs real_inputs{reals(0, 1), reals(-0.5, 0.5)};  // For any init but 0 and 1.
  int constant_input = 0;                             // For init 0.
  std::vector<int> split_ks{};                        // What a KBatch of 0 or less tries.
  bool streams = false;  // It runs stream-K, and reads a stride of 0 as packed.
  std::vector<Step> steps{};
  Activation activation = Activation::none;
  // If there are several, an argument `block` after the layout chooses, as `block_help` explains.
  std::vector<Blocks> blocks{};
  std::string_view block_help{};

  [[nodiscard]] std::string usage(bool older = false) const;
  [[nodiscard]] std::string type_codes() const;  // "1 (f16), 4 (fp8 x f16 to f16)"
  [[nodiscard]] bool rotates() const { return arguments.contains("rotMiB"); }
};

// In order of name.
std::span<const Operation> operations();

// Null if there is none.
const Operation* find_operation(std::string_view name);

// What one such line asks for.
struct Request {
  const Operation* operation = nullptr;
  Problem problem;
  Method method;
};

// words[0] names the operation. Throws UsageError.
Request parse_operation(std::span<const std::string> words);

}  // namespace profiler
