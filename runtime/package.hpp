// The kernels that are compiled ahead for an installed package. This list refuses nothing: whatever
// it lacks is compiled on first use. It holds the common tables, a table of each further form so
// that `ckProfiler selftest` reaches every part of the kernels, and the interpreted stand-ins.
#pragma once

#include <initializer_list>

#include "runtime/key.hpp"

namespace ck::inline v1::runtime {

// The types that plain GEMM takes in both operands, besides fp8.
inline constexpr DataType plain_types[] = {DataType::f16, DataType::bf16, DataType::f32,
                                           DataType::f64, DataType::i8,   DataType::c32,
                                           DataType::c64};

// The families whose own fp8 is FNUZ. On the others it is OCP.
inline constexpr TargetSet fnuz_targets =
    detail::Target::cdna1 | detail::Target::cdna2 | detail::Target::cdna3;

struct Packaged {
  Key key;
  TargetSet targets;
  int group = 0;  // The tables of a group share kernels, so they are compiled together.
};

class Package {
 public:
  // Group 0 is the few kernels that every build holds.
  constexpr Package() {
    using enum DataType;
    add(permute_key(f16));
    add(permute_key(f32));
    for (const DataType type : plain_types) {
      for (const Order a : {row, col}) {
        for (const Order b : {row, col}) add({{type, a, b}});
      }
      ++group_;
    }
    add({{i8, row, col, i8, i8, f16}});
    add({{f16, row, col}, Grouping::list});
    add({{bf16, row, col}, Grouping::experts});
    ++group_;

    add(fused({{f16, row, col}}, f16, {plus(f16)}, Activation::fast_gelu));
    add(fused({{f16, row, row}}, f32, {times(f32), plus(bf16), plus_scaled(f16), times(f32)},
              Activation::gelu));
    ++group_;
    add(fused({{f32, col, row}}, f32, {plus(f32)}, Activation::sigmoid));
    add(fused({{i8, row, col}}, i8, {times(f32), times(f32)}, Activation::relu));
    add(fused({{c32, row, col}}, c32, {plus(c32)}));
    add(fused({mixed(bf16, i8), Grouping::list}, bf16, {times(bf16), plus(bf16)}));
    ++group_;

    add_quantised();

    for (const DataType type : {f16, bf16, f32, i8}) add_interpreted({type, row, col});
    for (const DataType type : {f16, bf16}) {
      add_interpreted(mixed(type, i8));
      add_interpreted({type, row, col}, Grouping::list);
      add_interpreted({type, row, col}, Grouping::experts);
    }
    // ckProfiler's lists and the client API can both name the flavour that a chip does not have.
    add_interpreted({e4m3, row, col});
    add_interpreted({e4m3_fnuz, row, col});

    // The generic CDNA target runs on a chip of each flavour.
    add_float8(e4m3, e5m2, detail::targets::all.without(fnuz_targets));
    add_float8(e4m3_fnuz, e5m2_fnuz, fnuz_targets | detail::Target::cdna_generic);
  }

  [[nodiscard]] constexpr const Packaged* begin() const { return rows_; }
  [[nodiscard]] constexpr const Packaged* end() const { return rows_ + count_; }
  [[nodiscard]] constexpr int size() const { return count_; }
  constexpr const Packaged& operator[](int index) const { return rows_[index]; }

 private:
  static constexpr Order row = Order::row_major, col = Order::col_major;

  static constexpr Key::Step plus(DataType type) { return {.type = type}; }
  static constexpr Key::Step plus_scaled(DataType type) { return {.type = type, .scaled = true}; }
  static constexpr Key::Step times(DataType type) { return {.type = type, .multiplies = true}; }

  static constexpr Signature mixed(DataType a, DataType b, Order order_of_b = col) {
    const DataType input = detail::common_input(a, b);
    return {input, row, order_of_b, a, b, input};
  }

  static constexpr Key fused(Key key, DataType output, std::initializer_list<Key::Step> steps,
                             Activation activation = Activation::none) {
    key.kind = Key::Kind::fused;
    key.output = output;
    for (const Key::Step& step : steps) key.steps[key.step_count++] = step;
    key.activation = activation;
    return key;
  }

  static constexpr Key scaled(DataType a, ScaleFormat of_a, DataType b, ScaleFormat of_b,
                              DataType output, Grouping grouping = Grouping::none) {
    return {{detail::common_input(a, b), row, col, a, b, output, {of_a}, {of_b}}, grouping};
  }

  static constexpr Key in_blocks(DataType fp8) {
    return scaled(fp8, {1, 128, DataType::f32}, fp8, {128, 128, DataType::f32}, DataType::bf16);
  }

  // Each format once. Those that Composable Kernel's commands run stand alone, and the others each
  // bring further forms. Checkpoints hold OCP's fp8 whatever the chip.
  constexpr void add_quantised() {
    using enum DataType;
    constexpr ScaleFormat none{}, mx{1, 32, e8m0};
    add(in_blocks(e4m3));
    add(scaled(f16, none, i4, {1, 128, f16}, f16));
    add(scaled(bf16, none, i8, {1, whole, bf16}, bf16, Grouping::list));
    ++group_;
    add(scaled(e4m3, mx, e4m3, mx, bf16));
    add(scaled(e2m1, mx, e2m1, mx, f16));
    add(scaled(e4m3, {1, whole, f32}, f16, none,
               f16));  // Weights as a column-major output has them.
    ++group_;

    Key layer =
        fused(scaled(bf16, none, i4, {1, 32, bf16, true}, bf16), bf16, {}, Activation::silu);
    layer.gated = layer.signature.form_b.halves = true;
    add(layer);
    Key experts = fused(scaled(bf16, none, e2m1, mx, bf16, Grouping::experts), bf16, {plus(bf16)},
                        Activation::silu);
    experts.gated = experts.signature.form_a.gathered = true;
    add(experts);
    ++group_;
  }

  constexpr void add_float8(DataType e4m3, DataType e5m2, TargetSet targets) {
    constexpr DataType f16 = DataType::f16, bf16 = DataType::bf16, f32 = DataType::f32;
    ++group_;
    targets_ = targets;
    add({{e4m3, row, col}});
    add({{e4m3, row, row}});
    add({{e5m2, row, col}});
    add({mixed(f16, e4m3)});
    add({mixed(e4m3, f16, row)});
    add(fused({{e4m3, row, col}}, bf16, {times(f32), times(f32)}));
    add(fused({{e4m3, row, col}, Grouping::experts}, e4m3, {times(f32)}, Activation::silu));
    if (e4m3 != DataType::e4m3) add(in_blocks(e4m3));  // add_quantised() has OCP's.

    add_interpreted({e5m2, row, col});
    add_interpreted(mixed(e4m3, e5m2));
    add_interpreted(mixed(e5m2, e4m3));
    add_interpreted({e4m3, row, col, f16, f16, bf16});
    for (const Grouping grouping : {Grouping::none, Grouping::list}) {
      add_interpreted(mixed(e4m3, f16), grouping);
      add_interpreted(mixed(f16, e4m3), grouping);
    }
  }

  constexpr void add_interpreted(const Signature& signature, Grouping grouping = Grouping::none) {
    add(interpreted_key(signature, grouping));
  }

  constexpr void add(const Key& key) { rows_[count_++] = {key, targets_, group_}; }

  Packaged rows_[96]{};
  int count_ = 0;
  int group_ = 0;
  TargetSet targets_ = detail::targets::all;
};

inline constexpr Package package;

}  // namespace ck::inline v1::runtime
