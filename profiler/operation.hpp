// Composable Kernel's positional command lines, such as `gemm 1 1 1 1 0 1 384 768 768 -1 -1 -1`.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harness/distribution.hpp"
#include "problem.hpp"

namespace profiler {

// Its text is one line, which names the argument at fault.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The shape of an operation's output, which scripts parse by field position.
enum class Format : std::uint8_t { gemm, split_k, batched, permute };

struct Operation {
  struct TypeCode {
    int code;
    std::optional<DataType> type;  // None for the codes that involve fp8.
  };

  std::string_view name;
  std::string_view description;
  Format format;
  std::vector<std::string_view> required;  // The arguments, by name.
  std::vector<std::string_view> optional;  // Given whole or left out.
  std::vector<TypeCode> types;
  std::array<Inputs, 3> inits;  // For init 0, 1 and any other.
  std::vector<int> split_ks{};  // What a KBatch of 0 or less tries.

  [[nodiscard]] std::string usage() const;
  [[nodiscard]] bool rotates() const { return !optional.empty() && optional.back() == "rotMiB"; }
};

// In order of name.
std::span<const Operation> operations();

// Null if there is none.
const Operation* find_operation(std::string_view name);

struct Request {
  const Operation* operation = nullptr;
  Problem problem;
  Inputs inputs;
  bool verify = true;
  bool log = false;
  bool time = true;
  std::optional<int> warmup;
  std::optional<int> iterations;
  std::optional<int> rotate_mib;
};

// words[0] names the operation. Throws UsageError.
Request parse_operation(std::span<const std::string> words);

}  // namespace profiler
