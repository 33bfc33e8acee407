// What a row of a tuning table and a call must have in common.
#pragma once

#include <compare>
#include <cstdint>
#include <span>

#include "ck/kernel/common/call.hpp"

namespace ck::inline v1 {

// Both ends are included. The default stands for no range.
struct SizeRange {
  std::int64_t first = 0, last = 0;

  friend constexpr bool operator==(const SizeRange&, const SizeRange&) = default;
};

namespace detail {

enum class Activation : std::uint8_t { none, relu, gelu, fast_gelu, silu, sigmoid };

// An epilogue that a row can name: some of ck::plus and ck::times, and then perhaps an activation.
// It is a value, since a table is compiled apart from the calls that it serves.
struct Chain {
  struct Step {
    DataType type{};  // Of its tensor.
    bool multiplies = false;

    friend constexpr bool operator==(const Step&, const Step&) = default;
  };

  int count = 0;
  Step steps[max_extras]{};
  Activation activation = Activation::none;
  bool is_other = false;  // The epilogue has a user's functor, or a step after its activation.

  [[nodiscard]] constexpr bool empty() const { return *this == Chain{}; }
  friend constexpr bool operator==(const Chain&, const Chain&) = default;
};

// The sizes and types of a call as kernels see them, so that a row serves the transposed product.
struct TuningKey {
  // A row with a range has this in place of the size that varies.
  static constexpr std::int64_t any_size = -1;

  std::int64_t m, n, k, matrices;
  DataType input;
  Order a, b;
  DataType type_a, type_b, output;
  bool fused;
  std::int64_t experts, listed;  // The experts of a mixture and the problems of a list, or else 0.
  OperandForm form_a{}, form_b{};
  bool gated = false;

  [[nodiscard]] constexpr Grouping grouping() const {
    return listed != 0 ? Grouping::list : experts != 0 ? Grouping::experts : Grouping::none;
  }

  // nvcc does not define the == that a defaulted <=> implies.
  friend constexpr bool operator==(const TuningKey&, const TuningKey&) = default;
  friend constexpr std::strong_ordering operator<=>(const TuningKey&, const TuningKey&) = default;
};

constexpr TuningKey tuning_key(const GemmProblem& p, std::int64_t listed = 0) {
  const Signature signature = p.signature();
  const bool by_rows = p.d.order == Order::row_major;
  return {.m = by_rows ? p.m : p.n,
          .n = by_rows ? p.n : p.m,
          .k = p.k,
          .matrices = p.matrices(),
          .input = signature.input,
          .a = signature.a,
          .b = signature.b,
          .type_a = signature.type_a,
          .type_b = signature.type_b,
          .output = p.fused ? p.output : signature.output,
          .fused = p.fused,
          .experts = p.experts,
          .listed = listed,
          .form_a = signature.form_a,
          .form_b = signature.form_b,
          .gated = p.gated};
}

// A list, which must not be empty, goes by the sum of its Ms and by its largest N and K. So a row
// still serves when the same tokens fall otherwise among the problems.
inline TuningKey tuning_key(std::span<const GemmCall> list) {
  TuningKey whole = tuning_key(list[0].problem, static_cast<std::int64_t>(list.size()));
  std::uint64_t rows = 0;  // It is unsigned, since the sizes have not been checked yet.
  for (const GemmCall& call : list) {
    const TuningKey one = tuning_key(call.problem);
    rows += static_cast<std::uint64_t>(one.m) * static_cast<std::uint64_t>(one.matrices);
    whole.n = max_of(whole.n, one.n);
    whole.k = max_of(whole.k, one.k);
  }
  whole.m = static_cast<std::int64_t>(rows);
  whole.matrices = 1;
  return whole;
}

// The values of a key's M or N that a row covers. Neither is set if it serves one problem.
struct TunedRange {
  SizeRange m{}, n{};

  [[nodiscard]] constexpr SizeRange sizes() const { return m != SizeRange{} ? m : n; }

  // Between the terms of a problem with such an output and those of its key, in either direction.
  [[nodiscard]] constexpr TunedRange for_output(Order order) const {
    return order == Order::row_major ? *this : TunedRange{n, m};
  }

  // The key under which calls look for the row.
  [[nodiscard]] constexpr TuningKey widen(TuningKey key) const {
    if (m != SizeRange{}) key.m = TuningKey::any_size;
    if (n != SizeRange{}) key.n = TuningKey::any_size;
    return key;
  }

  friend constexpr bool operator==(const TunedRange&, const TunedRange&) = default;
};

// Of two ranges that hold a size, the one that ends first serves it, or else the narrower.
constexpr bool goes_before(SizeRange x, SizeRange y) {
  return x.last != y.last ? x.last < y.last : x.first > y.first;
}

}  // namespace detail
}  // namespace ck::inline v1
