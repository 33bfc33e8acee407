// Gathers the plans that ck::gemm chooses among, from the tables of the kernels' families.
#pragma once

#include "ck/host/instance.hpp"
#include "ck/host/plans.hpp"

namespace ck::inline v1::detail {

// Which rows of the tables serve a signature on a target.
constexpr Inputs inputs_of(Signature signature, Target target) {
  if (is_float8(signature.input)) {
    return multiplies_float8(signature, target) ? Inputs::float8 : Inputs::converted;
  }
  if (signature.mixed()) return Inputs::converted;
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

// The plans that ck::gemm chooses among, for some of the build's targets.
constexpr PlanList table_for(Signature signature, Grouping grouping, bool fused,
                             TargetSet targets = targets::all) {
  PlanList list;
  for_each_built_target([&](Target target) {
    if (!targets.has(target)) return;
    for_each_table_row(inputs_of(signature, target), target, grouping, fused,
                       [&](const TableRow& row) {
                         if (row.serves_layout(signature)) list.add(row.config, target, signature);
                       });
  });
  return list;
}

template <Signature S, Grouping G, bool Fused>
inline constexpr PlanList table_plans = table_for(S, G, Fused);

}  // namespace ck::inline v1::detail
