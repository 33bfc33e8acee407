// Compiles the variants of one part.
#pragma once

#include "ck/host/op.hpp"
#include "ck/host/tables.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "instances.hpp"

namespace ck::inline v1::detail {

template <int Index, int Layout>
inline constexpr PlanList variant_plans = [] {
  const Variant& v = variants[Index];
  const Signature signature = v.signature(a_order(Layout), b_order(Layout));
  const char breadth = v.layouts[Layout];
  PlanList list;
  for_each_built_target([&](Target target) {
    auto rows = instance_rows::rows_for(signature, target);
    if (breadth != 'W' && info(v.input).bytes == 2) rows = instance_rows::for_converted;
    for (const auto& row : rows) {
      const bool wanted =
          breadth == 'W' || !row.config.aligned || (breadth == 'B' && row.config.tile.n <= 128);
      if (wanted && row.serves(signature))
        list.add(row.config_for(v.grouping),
                 row.targets_for(v.fusion != Fusion::plain, v.grouping) & v.targets & target,
                 signature);
    }
  });
  return list;
}();

template <class... Byte>
using RecipeTypes = OneOf<half_t, bfloat16_t, float, Byte...>;

template <DataType Input>
using RecipeEpilogue = FusedEpilogue<
    AccumulatorOf<TypeOf<Input>>, Recipe,
    std::conditional_t<info(Input).bytes == 1, RecipeTypes<TypeOf<Input>>, RecipeTypes<>>,
    RecipeTypes<>, RecipeTypes<>, RecipeTypes<>, RecipeTypes<>>;

// Four indices for each variant, one for each layout.
template <int Part, int Index>
std::span<const GemmInstance> instances_at() {
  constexpr Variant v = variant_rows::table[Index / 4];
  if constexpr (v.part == Part && v.layouts[Index % 4] != '-') {
    constexpr DataType output = v.signature({}, {}).output;
    using Out = TypeOf<output>;
    using Epilogue =
        std::tuple_element_t<static_cast<int>(v.fusion),
                             std::tuple<LinearEpilogueFor<v.input, output>, RecipeEpilogue<v.input>,
                                        FusedEpilogue<float, Recipe, Out, Out>>>;
    return instances_of<variant_plans<Index / 4, Index % 4>, Epilogue, v.grouping>();
  } else {
    return {};
  }
}

template <int Part, int... Index>
constexpr auto getters(std::integer_sequence<int, Index...> /*all*/) {
  return std::array{instances_at<Part, Index>...};
}

template <int Part>
std::span<const GemmInstance> instances_of_part(const Variant& variant, int layout) {
  constexpr auto all = getters<Part>(std::make_integer_sequence<int, 4 * variants.size()>{});
  return all.at(4 * (&variant - variants.data()) + layout)();
}

}  // namespace ck::inline v1::detail
