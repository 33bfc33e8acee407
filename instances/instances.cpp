#include "instances.hpp"

#include <algorithm>

namespace ck::inline v1::detail {
namespace {

template <int... Part>
std::span<const GemmInstance> instances_in(const Variant& variant, int layout,
                                           std::integer_sequence<int, Part...> /*all*/) {
  constexpr std::array parts{instances_of_part<Part>...};
  return parts.at(variant.part)(variant, layout);
}

std::span<const GemmInstance> find(Signature s, Fusion fusion, Grouping grouping,
                                   TargetSet targets) {
  for (const Variant& v : variants) {
    if (v.signature(s.a, s.b) == s && v.fusion == fusion && v.grouping == grouping &&
        !(v.targets & targets).empty()) {
      return built_instances(v, layout_code(s));
    }
  }
  return {};
}

bool recipe_takes(const GemmProblem& p) {
  const auto is_usual = [](DataType type) { return type <= DataType::f32; };
  return (is_usual(p.output) ||
          (p.output == p.input && info(p.input).bytes == 1 && !p.wraps_int8())) &&
         std::all_of(p.extras, p.extras + p.extra_count,
                     [&](const Extra& extra) { return is_usual(extra.type); });
}

}  // namespace

std::span<const GemmInstance> built_instances(const Variant& variant, int layout) {
  return instances_in(variant, layout, std::make_integer_sequence<int, variants.back().part + 1>{});
}

std::span<const GemmInstance> built_instances(Signature signature) {
  return find(signature, Fusion::plain, Grouping::none, targets::all);
}

std::span<const GemmInstance> built_instances(const GemmProblem& problem, Target target,
                                              bool in_list, const Recipe& recipe) {
  if (problem.fused && !recipe_takes(problem)) return {};
  const Grouping alone = problem.experts != 0 ? Grouping::experts : Grouping::none;
  const auto with = [&](Fusion fusion) {
    return find(problem.signature(), fusion, in_list ? Grouping::list : alone, target);
  };
  if (!problem.fused) return with(Fusion::plain);
  const bool is_bias_gelu = recipe == Recipe::bias_gelu() && problem.extra_count == 1 &&
                            problem.extras[0].type == problem.input &&
                            problem.output == problem.input;
  const auto own = with(Fusion::bias_gelu);
  return is_bias_gelu && !own.empty() ? own : with(Fusion::fused);
}

}  // namespace ck::inline v1::detail
