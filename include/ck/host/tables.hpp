// Gathers the plans that ck::gemm chooses among, from the tables of the kernels' families.
#pragma once

#include <utility>

#include "ck/host/instance.hpp"
#include "ck/host/plans.hpp"
#include "ck/host/whole_blocks.hpp"

namespace ck::inline v1::detail {

// Which rows of the tables serve a signature on a target.
constexpr Inputs inputs_of(Signature signature, Target target) {
  if (has_scaled_mma(signature, target)) return Inputs::mx;
  if (signature.has_scales() || is_4_bit(signature.type_a) || is_4_bit(signature.type_b)) {
    return multiplies_float8(signature, target) ? Inputs::scaled_float8 : Inputs::widened;
  }
  if (is_float8(signature.input)) {
    return multiplies_float8(signature, target) ? Inputs::float8 : Inputs::converted;
  }
  if (signature.mixed()) {
    const Operand a = signature.operand_a(), b = signature.operand_b();
    const Operand weights = a.bits < b.bits ? a : b;
    return weights.bits == 8 && weights.order == Major::k ? Inputs::widened : Inputs::converted;
  }
  switch (signature.input) {
    case DataType::i8:
      return Inputs::int8;
    case DataType::f32:
      return Inputs::f32;
    case DataType::f64:
      return Inputs::f64;
    case DataType::c32:
      return Inputs::c32;
    case DataType::c64:
      return Inputs::c64;
    default:
      return Inputs::bits16;
  }
}

// The tables are written for weights in B, and for one matrix of them. This adapts a row's config
// to other signatures, as far as it can. The result may be illegal.
constexpr GemmConfig adapted_to_inputs(const TableRow& row, Signature signature, Target target) {
  signature.output_block = 0;
  GemmConfig config = row.config;
  if (row.inputs == Inputs::widened &&
      info(signature.type_a).bits() < info(signature.type_b).bits()) {
    std::swap(config.tile.m, config.tile.n);
    std::swap(config.waves.m, config.waves.n);
  }
  const auto broken = [&] {
    return first_broken_rule(make_plan(config, signature, target), target);
  };
  if (signature.form_b.halves && is_power_of_two(config.tile.n) && broken() == Rule::halves)
    config.tile.n *= 2;
  if (broken() != Rule::none) config.cluster = {};
  return config;
}

constexpr GemmConfig adapted(const TableRow& row, const Signature& signature, Target target) {
  const GemmConfig config = adapted_to_inputs(row, signature, target);
  return with_whole_blocks(config, signature.output_block, [&](const GemmConfig& wider) {
    return first_broken_rule(make_plan(wider, signature, target), target);
  });
}

// Calls visit(config) for each config of the tables for a signature on a target. All rows must be
// legal for a plain signature that the chip takes as it is. For others, those that do not fit are
// left out.
template <class F>
constexpr void for_each_table_config(Signature signature, Target target, Grouping grouping,
                                     bool fused, const F& visit) {
  const Inputs inputs = inputs_of(signature, target);
  bool has_aligned = false;
  const auto offer = [&](const TableRow& row) {
    if (!row.serves(signature)) return;
    const bool is_halved =
        native_float8(signature, target, Family::automatic).value_or(signature.input) !=
        signature.input;
    if (signature.is_plain() && !is_halved && inputs != Inputs::widened &&
        signature.output_block == 0)
      return visit(row.config);
    const GemmConfig config = adapted(row, signature, target);
    if (first_broken_rule(make_plan(config, signature, target), target) != Rule::none) return;
    has_aligned = has_aligned || config.aligned;
    visit(config);
  };
  for_each_table_row(inputs, target, grouping, fused, offer);
  // If no aligned row can hold a block of the output, those for other narrow inputs stand in.
  if (signature.output_block == 0 || has_aligned) return;
  for_each_table_row(Inputs::widened, target, grouping, fused, [&](const TableRow& row) {
    if (row.config.aligned) offer(row);
  });
}

// The plans that ck::gemm chooses among, for some of the build's targets.
constexpr PlanList table_for(Signature signature, Grouping grouping, bool fused,
                             TargetSet targets = targets::all) {
  PlanList list;
  for_each_built_target([&](Target target) {
    if (!targets.has(target)) return;
    for_each_table_config(signature, target, grouping, fused,
                          [&](const GemmConfig& config) { list.add(config, target, signature); });
  });
  return list;
}

template <Signature S, Grouping G, bool Fused>
inline constexpr PlanList table_plans = table_for(S, G, Fused);

}  // namespace ck::inline v1::detail
