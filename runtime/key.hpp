// What a program fixes at compile time when it calls ck::gemm or another of our functions, as
// a value.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "ck/host/tables.hpp"
#include "runtime/formula.hpp"

namespace ck::inline v1::runtime {

using detail::DataType;
using detail::GemmInstance;
using detail::GemmProblem;
using detail::Grouping;
using detail::OperandForm;
using detail::ScaleFormat;
using detail::Signature;
using detail::TargetSet;

// Names one table of kernels. It is also a template argument, so it holds no floating-point number.
struct Key {
  enum class Kind : std::uint8_t {
    plain,        // alpha and beta.
    fused,        // One Formula, compiled in.
    interpreted,  // A slow stand-in for both, where there is no compiler: see interpreted.hpp.
    // The rest are no GEMMs. The functions that make their keys say which fields they use.
    permute,
    quantize,
    repack,
    route,
    combine,
  };

  // The part of a Formula's step that shapes the code.
  struct Step {
    DataType type{};
    bool multiplies = false;
    bool scaled = false;  // The factor is not 1.

    friend constexpr bool operator==(const Step&, const Step&) = default;
  };

  Signature signature{};
  Grouping grouping = Grouping::none;
  Kind kind = Kind::plain;

  // These are for a fused key alone.
  DataType output{};
  int step_count = 0;
  std::array<Step, detail::max_extras> steps{};
  Activation activation = Activation::none;
  bool gated = false;  // The Formula gets the gate's sum, and the other sum multiplies its result.
  int steps_after = 0;
  DataType output_scale{};  // If the signature has an output_block.

  [[nodiscard]] constexpr bool is_gemm() const { return kind < Kind::permute; }
  friend constexpr bool operator==(const Key&, const Key&) = default;
};

// The key of a problem that runs alone, or as one of a list. Only a fused problem uses `formula`.
constexpr Key key_of(const GemmProblem& p, const Formula& formula = Formula(),
                     bool in_list = false) {
  Key key{p.signature(), in_list ? Grouping::list : p.grouping()};
  if (!p.fused) return key;
  key.kind = Key::Kind::fused;
  key.output = p.output;
  key.step_count = p.extra_count;
  for (int i = 0; i < p.extra_count; ++i) {
    key.steps[i] = {p.extras[i].type, formula.steps[i].multiplies, formula.steps[i].factor != 1};
  }
  key.activation = formula.activation;
  key.gated = p.gated;
  key.steps_after = formula.steps_after;
  key.output_scale = p.d_scales.format.type;
  return key;
}

// A key's epilogue as a tuning table names it. That leaves out the steps' factors.
constexpr detail::Chain chain_of(const Key& key) {
  detail::Chain chain{
      .count = key.step_count, .activation = key.activation, .is_other = key.steps_after != 0};
  for (int i = 0; i < key.step_count; ++i) {
    chain.steps[i] = {key.steps[i].type, key.steps[i].multiplies};
  }
  return chain;
}

constexpr Key permute_key(DataType type) {
  return {.signature = {type, Order::row_major, Order::row_major}, .kind = Key::Kind::permute};
}

// The format's `k` is the length of a block along the lines of the output.
constexpr Key quantize_key(DataType input, DataType element, ScaleFormat scales) {
  return {.signature = {input, Order::row_major, Order::col_major, element, {}, {}, {scales}},
          .kind = Key::Kind::quantize};
}

constexpr Key combine_key(DataType rows, DataType weights, DataType output) {
  return {.signature = {rows, Order::row_major, Order::col_major, {}, weights, output},
          .kind = Key::Kind::combine};
}

inline constexpr Key repack_key{.kind = Key::Kind::repack}, route_key{.kind = Key::Kind::route};

// The interpreted kernels of two operand types serve every layout and output, so those are left
// out of their key. They take only plain matrices.
constexpr Key interpreted_key(const Signature& s, Grouping grouping) {
  const Signature any_layout{s.input,  Order::row_major, Order::col_major,
                             s.type_a, s.type_b,         detail::usual_output(s.input)};
  return {any_layout, grouping, Key::Kind::interpreted};
}

// Whether a plan of the table gets an interpreted kernel. The unaligned one takes every problem.
// The commonest types also get the wave kernel's middle tile, for the layout of a model's weights.
constexpr bool is_interpreted_too(const detail::Plan& plan, Grouping grouping) {
  const GemmConfig& config = plan.config;
  const bool is_common = grouping == Grouping::none && !plan.signature.mixed() &&
                         info(plan.signature.input).bytes <= 2;
  return !config.aligned || (is_common && !detail::uses_hopper_kernel(config) &&
                             config.tile.m == 128 && config.tile.n == 128);
}

// The plans of a GEMM key, for some of the build's targets.
constexpr detail::PlanList plans_of(const Key& key, TargetSet targets) {
  detail::PlanList list =
      table_for(key.signature, key.grouping, key.kind != Key::Kind::plain, targets);
  if (key.kind != Key::Kind::interpreted) return list;
  detail::PlanList kept;
  for (int i = 0; i < list.count; ++i) {
    if (is_interpreted_too(list.plans[i], key.grouping)) kept.plans[kept.count++] = list.plans[i];
  }
  return kept;
}

// An empty problem that has a GEMM key's types, orders and forms, and one expert if it needs any.
GemmProblem problem_of(const Key& key);

// Fails, with the reason, if a program's call with these types would not compile.
Status validate(const Key& key);

// Such as "f16-f16-f16-RC-fused-plus_f16-relu" or "f16-int4-f16-RC-b_128x1_f16_zeros": A, B, the
// output, the orders of A and B, and then what else there is to say. A block of scales has the rows
// and columns that ck::scaled is given. Other kinds read "quantize-bf16-e4m3-1x128_f32" or "route".
// It is safe in a file's name and in a shell.
std::string name_of(const Key& key);

// The inverse of name_of(), for valid keys.
std::optional<Key> key_named(std::string_view name);

// The key as a C++ expression.
std::string expression_of(const Key& key);

}  // namespace ck::inline v1::runtime
