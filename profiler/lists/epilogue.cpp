// D = activation(alpha * scales * A * B + beta * C + bias), as the steps of a Recipe.
#include "lists/row.hpp"

namespace profiler::lists {
namespace {

// ROCm 6.3 writes s and v for a scale's form, later versions count from 0, and earlier ones have
// only a flag, for one number.
std::optional<Extra> scale_of(const Row& row, std::string_view key, const Extra& as_vector) {
  if (!row.has(key)) key = "scaleab";
  if (row.is_off(key)) return std::nullopt;
  const std::string form = row.text(key);
  if (to_integer(form) == 2 || is_one_of(form, "v vector")) return as_vector;
  if (to_integer(form) > 2) row.refuse(key, "1 for one number or 2 for a vector, not block scales");
  return is_one_of(form, "s scalar") || row.is_on(key) ? std::optional(Extra{}) : std::nullopt;
}

DataType bias_type(const Row& row, const GemmProblem& p) {
  if (row.text("bias_type", "default") != "default") return row.type("bias_type");
  if (!is_float8(p.type_a()) || !is_float8(p.type_b())) return p.output;
  return p.output == DataType::f16 || is_float8(p.output) ? DataType::f16 : DataType::bf16;
}

Activation activation_of(const Row& row) {
  const std::string name = row.text("activation");
  if (row.is_off("activation")) return Activation::none;
  if (name == "relu") return Activation::relu;
  if (is_one_of(name, "gelu fast_gelu")) return Activation::fast_gelu;  // The libraries' is tanh's.
  if (name == "gelu_erf") return Activation::gelu;
  if (is_one_of(name, "silu swish")) return Activation::silu;
  if (name == "sigmoid") return Activation::sigmoid;
  row.refuse("activation", "none, relu, gelu, gelu_erf, silu or sigmoid");
}

}  // namespace

void read_epilogue(Row& row, Problem& problem) {
  auto& p = std::get<GemmProblem>(problem.what);
  const auto add = [&](const std::optional<Extra>& tensor, const Recipe::Step& step) {
    if (tensor && p.extra_count == ck::detail::max_extras) {
      throw BadRow("the scales, C and the bias are more than an epilogue's four tensors; drop one");
    }
    if (tensor) add_step(problem, *tensor, step);
  };
  // A vector runs along a line of the output, which is a column in a BLAS call, or across it.
  const auto has_vector = [&](const char* key) {
    return row.text(key) == "across" || row.is_on(key);
  };
  const auto vector = [&](const char* key, DataType type) {
    return extra_of(type, {row.text(key) == "across" ? ck::detail::flipped(p.d.order) : p.d.order});
  };

  constexpr Recipe::Step multiply{.multiplies = true};
  add(scale_of(row, "scalea", {DataType::f32, 1, 0}), multiply);
  add(scale_of(row, "scaleb", {DataType::f32, 0, 1}), multiply);
  if (has_vector("scalealpha_vector")) add(vector("scalealpha_vector", DataType::f32), multiply);
  set_activation(problem, activation_of(row));
  if ((p.fused || has_vector("bias")) && p.beta.real != 0) {
    if (problem.in_place) row.notes.emplace_back("D does not overwrite C, which an epilogue reads");
    add(extra_of(p.output, p.c), {.factor = static_cast<float>(p.beta.real)});
    p.beta.real = 0;
    problem.in_place = false;
  }
  if (has_vector("bias")) add(vector("bias", bias_type(row, p)), {});
}

}  // namespace profiler::lists
