#include "problem.hpp"

#include "../instances/instances.hpp"

namespace profiler {

std::optional<Orders> orders_named(std::string_view name) {
  if (name.size() == 1 && name[0] >= '0' && name[0] <= '3') {
    return Orders{a_order(name[0] - '0'), b_order(name[0] - '0'), Order::row_major};
  }
  if (name.size() != 3 || name.find_first_not_of("RCrc") != std::string_view::npos) return {};
  const auto order = [](char c) {
    return c == 'R' || c == 'r' ? Order::row_major : Order::col_major;
  };
  return Orders{order(name[0]), order(name[1]), order(name[2])};
}

void set_types(GemmProblem& p, const Types& types) {
  const auto [a, b, output, multiplied] = types;
  p.input = multiplied.value_or(ck::detail::common_input(a, b));
  p.output = output;
  p.stored_a = a == p.input ? std::nullopt : std::optional(a);
  p.stored_b = b == p.input ? std::nullopt : std::optional(b);
  const bool is_bf16_or_f32 = output == DataType::bf16 || output == DataType::f32;
  if (is_float8(a) && is_float8(b) && (a != b || !is_bf16_or_f32)) p.fused = true;
  if (p.input == DataType::i8 && is_bf16_or_f32) p.fused = true;
}

DataType own_flavour(DataType type) {
  if (type != DataType::e4m3 && type != DataType::e5m2) return type;
  const ck::detail::Chip& chip = ck::detail::chip_named(ck::detail::current_device().chip);
  if (!ck::detail::fnuz_targets.has(chip.target)) return type;
  return type == DataType::e4m3 ? DataType::e4m3_fnuz : DataType::e5m2_fnuz;
}

void add_step(Problem& problem, const Extra& tensor, const Recipe::Step& step) {
  auto& p = std::get<GemmProblem>(problem.what);
  p.fused = true;
  problem.recipe.steps[p.extra_count] = step;
  p.extras[p.extra_count++] = tensor;
}

void set_activation(Problem& problem, Activation activation) {
  problem.recipe.activation = activation;
  if (activation != Activation::none) std::get<GemmProblem>(problem.what).fused = true;
}

}  // namespace profiler
