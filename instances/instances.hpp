// The kernels that are compiled once for ckProfiler and the tests.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ck/host/list.hpp"
#include "ck/host/select.hpp"
#include "ck/kernel/permute/call.hpp"
#include "layouts.hpp"
#include "recipe.hpp"

namespace ck::inline v1::detail {

// The inputs of plain GEMM that have their whole tables, in all layouts.
inline constexpr DataType gemm_inputs[] = {DataType::f16, DataType::bf16, DataType::f32,
                                           DataType::f64, DataType::i8,   DataType::c32,
                                           DataType::c64};

// The chips on which ckProfiler's "fp8" means FNUZ, and not OCP.
inline constexpr TargetSet fnuz_targets = Target::cdna1 | Target::cdna2 | Target::cdna3;

// `bias_gelu` takes only that Recipe, with one tensor and the output in the inputs' type.
enum class Fusion : std::uint8_t { plain, fused, bias_gelu };

// A program that calls ck::gemm gets the whole table for whatever it asks. To keep this build
// short, most of these have less, by a letter for each layout: the Whole table, a Brief one,
// just the Unaligned kernel, or nothing.
struct Variant {
  int part;  // The source file that holds it.
  std::string_view layouts;
  DataType input, type_a, type_b;
  Fusion fusion = Fusion::plain;
  Grouping grouping = Grouping::none;
  TargetSet targets = targets::all;
  std::optional<DataType> output{};  // By default its operands' type, or bf16 for fp8.

  // Unless it is fused, it writes that output or the accumulator's type.
  [[nodiscard]] constexpr Signature signature(Order a, Order b) const {
    const DataType usual = usual_output(type_a == type_b ? type_a : input);
    return {input, a, b, type_a, type_b, output.value_or(usual)};
  }
};

namespace variant_rows {
using enum DataType;
using enum Fusion;
using enum Grouping;
// The generic CDNA target runs on a chip of each flavour, so it is in both sets.
inline constexpr TargetSet fnuz = fnuz_targets | Target::cdna_generic;
inline constexpr TargetSet ocp = targets::all.without(fnuz_targets);

inline constexpr Variant table[] = {
    {0, "WWWW", f16, f16, f16},
    {1, "WWWW", bf16, bf16, bf16},
    {2, "WWWW", f32, f32, f32},
    {3, "WWWW", f64, f64, f64},
    {3, "WWWW", i8, i8, i8},
    {4, "WWWW", c32, c32, c32},
    {4, "WWWW", c64, c64, c64},

    {2, "UWUU", i8, i8, i8, plain, none, targets::all, f16},
    {2, "UWUU", i8, i8, i8, fused},
    {5, "-W--", f16, f16, f16, bias_gelu},
    {5, "BWUU", f16, f16, f16, fused},
    {5, "UBUU", bf16, bf16, bf16, fused},
    {5, "UUUU", f32, f32, f32, fused},
    {6, "UUUU", f16, f16, i8, fused},
    {6, "UBUU", bf16, bf16, i8, fused},
    {6, "BBUU", f16, f16, f16, plain, list},
    {6, "UUUU", bf16, bf16, bf16, fused, list},
    {6, "UWUU", bf16, bf16, bf16, plain, experts},
    {6, "UUUU", f16, f16, f16, fused, experts},

    {7, "BWUU", e4m3, e4m3, e4m3, plain, none, ocp},
    {7, "UBUU", e5m2, e5m2, e5m2, plain, none, ocp},
    {7, "UBUU", e4m3, e4m3, e4m3, fused, none, ocp},
    {7, "UUUU", bf16, e4m3, e5m2, fused, none, ocp},
    {7, "UUUU", bf16, e5m2, e4m3, fused, none, ocp},
    {7, "UUUU", e4m3, f16, f16, plain, none, ocp},
    {7, "BUUU", f16, e4m3, f16, plain, none, ocp},
    {7, "BBUU", f16, f16, e4m3, plain, none, ocp},
    {7, "UUUU", f16, e4m3, f16, plain, list, ocp},
    {7, "UUUU", f16, f16, e4m3, plain, list, ocp},
    {7, "UUUU", e4m3, e4m3, e4m3, plain, none, fnuz.without(ocp)},

    {8, "BWUU", e4m3_fnuz, e4m3_fnuz, e4m3_fnuz, plain, none, fnuz},
    {8, "UBUU", e5m2_fnuz, e5m2_fnuz, e5m2_fnuz, plain, none, fnuz},
    {8, "UBUU", e4m3_fnuz, e4m3_fnuz, e4m3_fnuz, fused, none, fnuz},
    {8, "UUUU", bf16, e4m3_fnuz, e5m2_fnuz, fused, none, fnuz},
    {8, "UUUU", bf16, e5m2_fnuz, e4m3_fnuz, fused, none, fnuz},
    {8, "UUUU", e4m3_fnuz, f16, f16, plain, none, fnuz},
    {8, "BUUU", f16, e4m3_fnuz, f16, plain, none, fnuz},
    {8, "BBUU", f16, f16, e4m3_fnuz, plain, none, fnuz},
    {8, "UUUU", f16, e4m3_fnuz, f16, plain, list, fnuz},
    {8, "UUUU", f16, f16, e4m3_fnuz, plain, list, fnuz},
    {8, "UUUU", e4m3_fnuz, e4m3_fnuz, e4m3_fnuz, plain, none, ocp.without(fnuz)},
};
}  // namespace variant_rows

inline constexpr std::span<const Variant> variants = variant_rows::table;

// Of one of `variants`, in a layout from 0 to 3, for all targets of the build.
std::span<const GemmInstance> built_instances(const Variant& variant, int layout);

// The instances of plain GEMM, for all targets of the build.
std::span<const GemmInstance> built_instances(Signature signature);

// Those of the variant that takes a problem on a target, alone or in a list. Empty if there is
// none. A fused call's functor must be a Recipe.
std::span<const GemmInstance> built_instances(const GemmProblem& problem, Target target,
                                              bool in_list = false,
                                              const Recipe& recipe = Recipe());

// ck::permute, for f16 and f32 alone.
Status run_permute(const PermuteCall& call);

// Defined in one source file for each part.
template <int Part>
std::span<const GemmInstance> instances_of_part(const Variant& variant, int layout);

}  // namespace ck::inline v1::detail
