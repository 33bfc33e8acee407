// One problem as named values. Every format only cuts its text into this form.
#pragma once

#include <map>
#include <stdexcept>

#include "lists/text.hpp"

namespace profiler::lists {

// Refuses one row; the others still run.
struct BadRow : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The one spelling of a column, flag or YAML key: "--sizem" and "M" both give "m".
std::string key_of(std::string_view name);

enum class Role : std::uint8_t { defines_problem, must_be_off, harmless, unknown };
Role role_of(const std::string& key);

// From any spelling in lower case, such as "f16", "f16_r" or "torch.float16".
std::optional<DataType> type_named(std::string word);

// Reads the values. Those that are not of the kind asked for throw BadRow.
struct Row {
  std::map<std::string, std::string, std::less<>> values;  // In lower case, by key_of().
  std::vector<std::string> notes{};                        // What reading it adjusted.

  void set(const std::string& key, std::string_view value);
  [[nodiscard]] bool has(std::string_view key) const { return values.contains(key); }
  [[nodiscard]] std::string text(std::string_view key, std::string_view fallback = "") const;
  [[nodiscard]] std::int64_t integer(std::string_view key,
                                     std::optional<std::int64_t> fallback = {}) const;
  [[nodiscard]] double real(std::string_view key, double fallback) const;
  [[nodiscard]] DataType type(std::string_view key, std::optional<DataType> fallback = {}) const;
  [[nodiscard]] bool is_on(std::string_view key, bool fallback = false) const;
  // Whether the key is absent or says no. A key that also takes other values asks this first.
  [[nodiscard]] bool is_off(std::string_view key) const;

  [[noreturn]] void refuse(std::string_view key, std::string_view expected) const;
  // Refuses a field that is unknown, or that asks for more than ckProfiler computes.
  void check_fields() const;
};

// What a format does with absent and small values.
struct Conventions {
  std::int64_t default_ld = 0;      // Or the minimum, if that is more.
  std::int64_t default_stride = 0;  // Between the matrices of a batch; 0 is packed.
  bool raises_ld = true;            // A small leading dimension is raised; else it is refused.
  bool packs_strides = false;       // A small batch stride is raised to the packed one.
  bool in_place = false;
};

// A row with `layout` has the orders it names. Any other is a column-major BLAS call.
Problem gemm_problem(Row& row, const Conventions& conventions);

// A call of rocBLAS or hipBLASLt, as the row's `function` says.
enum class Source : std::uint8_t { command_line, yaml, table };
Problem blas_problem(Row& row, Source source);

}  // namespace profiler::lists
