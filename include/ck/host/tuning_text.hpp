// Reads the texts in a tuning table's row, for the compiler and for `ckProfiler tune` alike.
#pragma once

#include <iterator>
#include <string_view>

#include "ck/host/tuning_key.hpp"
#include "ck/host/validate.hpp"

namespace ck::inline v1::detail {

// The functions that make each Activation's epilogue.
inline constexpr std::string_view activation_functions[] = {"",          "relu", "gelu",
                                                            "fast_gelu", "silu", "sigmoid"};

// Takes words from the front of a text. Spaces before a word do not count.
class RowText {
 public:
  constexpr explicit RowText(std::string_view text) : rest_(text) {}

  constexpr bool take(std::string_view word) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // No matrix is stored as tf32, so that also stands for a name that is no type's. Going backwards
  // tries "e4m3fnuz" before "e4m3".
  constexpr DataType take_type() {
    for (int i = std::size(type_rows::table) - 1; i >= 0; --i) {
      if (take(type_rows::table[i].name)) return static_cast<DataType>(i);
    }
    return DataType::tf32;
  }

  // A side of a block of scales. It is 0 if the text has none.
  constexpr int take_side() {
    if (take("whole") || take("ck::whole")) return whole;
    int side = 0;
    for (; !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9' && side < whole / 10;
         rest_.remove_prefix(1)) {
      side = 10 * side + (rest_[0] - '0');
    }
    return side;
  }

  constexpr bool is_at_end() { return take("") && rest_.empty(); }

 private:
  std::string_view rest_;
};

// From a text such as "times(f32) | plus(bf16) | gelu()". If that is misspelt, `is_other` is set.
constexpr Chain chain_named(std::string_view name) {
  constexpr Chain misspelt{.is_other = true};
  Chain chain;
  for (RowText text(name); !text.is_at_end();) {
    if (chain.activation != Activation::none || (chain.count != 0 && !text.take("|")))
      return misspelt;
    if (const bool multiplies = text.take("times("); multiplies || text.take("plus(")) {
      const DataType type = text.take_type();
      if (type == DataType::tf32 || !is_number(type) || chain.count == max_extras ||
          !text.take(")"))
        return misspelt;
      chain.steps[chain.count++] = {type, multiplies};
      continue;
    }
    for (int i = 1; i < std::ssize(activation_functions) && chain.activation == Activation::none;
         ++i) {
      if (text.take(activation_functions[i])) chain.activation = static_cast<Activation>(i);
    }
    if (chain.activation == Activation::none || !text.take("()")) return misspelt;
  }
  return chain;
}

// What a row stands for. Its type reads "f16", "int8>bf16", "f16xe4m3>f16" or "f16_as_e4m3>f16". If
// that or the layout is misspelt, or no GEMM has such types, the input is int32, which none takes.
constexpr GemmProblem tuned_problem(std::string_view type, std::string_view layout, std::int64_t m,
                                    std::int64_t n, std::int64_t k, std::int64_t batch,
                                    bool fused = false) {
  const GemmProblem misspelt{.input = DataType::i32, .m = m, .n = n, .k = k, .batch = batch};
  if (layout.size() != 3 || layout.find_first_not_of("RC") != std::string_view::npos)
    return misspelt;
  const auto storage = [layout](int i) {
    return Storage{layout[i] == 'R' ? Order::row_major : Order::col_major};
  };
  RowText text(type);
  const DataType a = text.take_type();
  const DataType b = text.take("x") ? text.take_type() : a;
  const DataType input = text.take("_as_") ? text.take_type() : common_input(a, b);
  const GemmProblem p{.input = input,
                      .output = text.take(">") ? text.take_type() : input,
                      .m = m,
                      .n = n,
                      .k = k,
                      .batch = batch,
                      .a = storage(0),
                      .b = storage(1),
                      .d = storage(2),
                      .stored_a = a,
                      .stored_b = b,
                      .fused = fused};
  const bool is_named = text.is_at_end() && input != DataType::tf32 && p.output != DataType::tf32;
  return is_named && converts_to(a, input) && converts_to(b, input) && has_output(p) ? p : misspelt;
}

// Why ck::scaled would not compile with such blocks for elements of this type; null if it would.
constexpr const char* fault_of(const ScaleFormat& scales, DataType stored) {
  for (const int side : {scales.rows, scales.k}) {
    if (side != whole && (side <= 0 || !is_power_of_two(side))) {
      return "each side of a block of scales must be a power of two, or whole";
    }
  }
  if (scales.type != DataType::f32 && scales.type != DataType::e8m0 &&
      info(scales.type).bytes != 2) {
    return "scales must be f32, f16, bf16 or e8m0";
  }
  return scales.has_zeros && stored != DataType::i4 ? "only int4 has zero points" : nullptr;
}

// Gives a problem what a row says of its A or B: perhaps "scaled<128, 1>(f16)", with ", int4" after
// the type for zero points, and then perhaps "gathered()" for A, or "gated()" or
// "gated_interleaved()" for B, joined by "|". False if that is misspelt, or no call has such views.
constexpr bool add_views(GemmProblem& p, std::string_view views, bool is_a) {
  RowText text(views);
  if (text.take("scaled<")) {
    const int rows = text.take_side(), cols = text.take(",") ? text.take_side() : 0;
    const DataType type = text.take(">(") ? text.take_type() : DataType::tf32;
    const bool has_zeros = text.take(",");
    if ((has_zeros && !text.take("int4")) || !text.take(")")) return false;
    const ScaleFormat format{is_a ? rows : cols, is_a ? cols : rows, type, has_zeros};
    const DataType stored = is_a ? p.type_a() : p.type_b();
    if (fault_of(format, stored) != nullptr || !can_scale(format, stored, p.input)) return false;
    (is_a ? p.a_scales : p.b_scales).format = format;
    if (!text.is_at_end() && (!text.take("|") || text.is_at_end())) return false;
  }
  if (text.is_at_end()) return true;
  if (p.d.order != Order::row_major) return false;
  if (is_a) {
    p.source_rows = p.m;
    return text.take("gathered()") && text.is_at_end() && p.a.order == Order::row_major &&
           p.type_a() != DataType::i4;
  }
  p.gated = true;
  p.b_in_halves = text.take("gated()");
  return (p.b_in_halves || text.take("gated_interleaved()")) && text.is_at_end() && p.fused &&
         can_gate(p.input);
}

}  // namespace ck::inline v1::detail
