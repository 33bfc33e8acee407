#include "problem/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "problem/scaling.hpp"

namespace profiler {
namespace {

std::string joined(const ck::detail::Dimensions& values, int rank, const char* separator) {
  return fmt::to_string(fmt::join(values.begin(), values.begin() + rank, separator));
}

std::string scalar_text(Scalar x) {
  return x.imag == 0 ? fmt::format("{}", x.real) : fmt::format("{}{:+}i", x.real, x.imag);
}

// A factor that fp32 holds has the fewest digits that give that float.
std::string factor_text(double factor) {
  const auto narrow = static_cast<float>(factor);
  if (factor == 1) return {};
  return narrow == factor ? fmt::format("{}*", narrow) : fmt::format("{}*", factor);
}

std::string values_text(const Distribution& values) {
  if (values.kind == Distribution::Kind::normal) return "normal values";
  return fmt::format("{} {}..{}", values.kind == Distribution::Kind::reals ? "reals" : "integers",
                     values.low, values.high);
}

// Empty where the scales lie as usual.
std::string scale_strides_text(const GemmProblem& p) {
  GemmProblem usual = p;
  lay_out_scales(usual);
  std::string text;
  const auto add = [&](char name, const Storage& its, const Storage& expected) {
    if (its.order == expected.order && its.ld == expected.ld) return;
    text += fmt::format(" scale_strides_{}={},{}", name, its.offset(0, 1, 0), its.offset(0, 0, 1));
  };
  add('a', p.a_scales.storage, usual.a_scales.storage);
  add('b', p.b_scales.storage, usual.b_scales.storage);
  return text;
}

}  // namespace

Problem as_named(Problem problem) {
  if (problem.is_permute() || problem.gemm().beta == 0) return problem;
  GemmProblem& p = problem.gemm();
  const bool is_bf16_or_f32 = p.output == DataType::bf16 || p.output == DataType::f32;
  const bool is_step = is_float8(p.type_a()) && is_float8(p.type_b())
                           ? p.type_a() != p.type_b() || !is_bf16_or_f32
                           : p.input == DataType::i8 && is_bf16_or_f32;
  if (!is_step) return problem;
  add_step(problem, extra_of(p.output, p.c), {.factor = static_cast<float>(p.beta.real)});
  p.beta = 0;
  problem.in_place = false;
  return problem;
}

std::string type_text(const Problem& problem) {
  if (problem.is_permute()) return std::string(info(problem.permute()->type).name);
  const GemmProblem& p = problem.gemm();
  std::string text(info(p.type_a()).name);
  if (p.type_b() != p.type_a()) text += fmt::format("x{}", info(p.type_b()).name);
  // The usual type goes without saying if it is an input's own, or one that 4-bit inputs widen to.
  const bool is_implied =
      p.input == common_input(p.type_a(), p.type_b()) &&
      (!p.stored_a || !p.stored_b || is_4_bit(p.type_a()) || is_4_bit(p.type_b()));
  if (!is_implied) text += fmt::format("_as_{}", info(p.input).name);
  const std::string_view output = info(p.output).name;
  return text == output ? text : fmt::format("{}>{}", text, output);
}

std::string epilogue_text(const Problem& given) {
  const Problem problem = as_named(given);
  const GemmProblem& p = problem.gemm();
  std::vector<std::string> steps;
  for (int i = 0; i < p.extra_count; ++i) {
    const auto [multiplies, factor] = problem.formula.steps[i];
    const Extra& extra = p.extras[i];
    steps.push_back(fmt::format("{}{}{}[{}{},{}]", multiplies ? '*' : '+', factor_text(factor),
                                info(extra.type).name,
                                p.batch == 1 ? "" : fmt::format("{},", extra.batch_stride),
                                extra.row_stride, extra.col_stride));
  }
  if (problem.formula.activation != Activation::none) {
    steps.emplace_back(runtime::activation_names[static_cast<int>(problem.formula.activation)]);
  }
  return fmt::to_string(fmt::join(steps, ","));
}

std::string layout_text(const Problem& problem) {
  if (const auto* p = problem.permute()) {
    return fmt::format("{}>{}", fmt::join(dimension_order(p->in_strides, p->rank), ""),
                       fmt::join(dimension_order(p->out_strides, p->rank), ""));
  }
  const GemmProblem& p = problem.gemm();
  std::string text;
  for (const Storage& storage : {p.a, p.b, p.d}) {
    text += letter_of(storage.order);
    if (storage.conjugate) text += '*';
  }
  return text;
}

std::string shape_text(const Problem& problem) {
  if (const auto* p = problem.permute()) {
    return joined(p->lengths, p->rank, "x");
  }
  if (const auto* list = problem.list()) {
    return fmt::format("groups={}", list->size());
  }
  const auto& p = problem.gemm();
  std::string text = fmt::format("{}x{}x{}", p.m, p.n, p.k);
  if (p.batch != 1) text += fmt::format(" batch={}", p.batch);
  if (p.experts != 0) text += fmt::format(" experts={}", p.experts);
  if (p.signature().has_scales()) text += " scaling=" + scaling_text(p);
  if (has_zero_points(p)) text += " zero_points";
  if (p.gated) text += fmt::format(" gated={}", gating_text(p));
  const std::string epilogue = epilogue_text(problem);
  return epilogue.empty() ? text : text + " epilogue=" + epilogue;
}

std::string describe(const Problem& given) {
  const Problem problem = as_named(given);
  std::string text =
      fmt::format("{} {} {}", type_text(problem), layout_text(problem), shape_text(problem));
  if (const auto* permute = problem.permute()) {
    text =
        fmt::format("permute {} in_strides={} out_strides={} scale={}", text,
                    joined(permute->in_strides, permute->rank, ","),
                    joined(permute->out_strides, permute->rank, ","), scalar_text(permute->scale));
  } else if (const auto* list = problem.list()) {
    text = "grouped_gemm " + text;
    for (const GemmProblem& p : *list) {
      text += fmt::format(" {}x{}x{} ld={},{},{}", p.m, p.n, p.k, p.a.ld, p.b.ld, p.d.ld);
    }
  } else {
    const auto& p = problem.gemm();
    text = fmt::format("gemm {}", text);
    const auto add = [&](char name, const Storage& storage) {
      text += fmt::format(" ld{}={}", name, storage.ld);
      if (p.batch != 1) text += fmt::format(" stride_{}={}", name, storage.batch_stride);
    };
    add('a', p.a);
    add('b', p.b);
    add('c', p.c);
    if (!overwrites_c(problem)) add('d', p.d);
    text += scale_strides_text(p);
    if (p.alpha != 1) text += " alpha=" + scalar_text(p.alpha);
    if (p.beta != 0) text += " beta=" + scalar_text(p.beta);
    if (p.precision != ck::Precision::full)
      text += fmt::format(" precision={}", ck::detail::name_of(p.precision));
    if (p.experts != 0) text += fmt::format(" rows={}", fmt::join(problem.expert_rows, ","));
  }
  if (problem.split_k != 0) text += fmt::format(" split_k={}", problem.split_k);
  return problem.calls == 1 ? text : fmt::format("{} calls={}", text, problem.calls);
}

std::string identity_of(Problem problem) {
  problem.calls = 1;
  return describe(problem);
}

std::string method_text(const Method& method) {
  std::string text = method.verify ? "checked on " + values_text(method.inputs.a) : "not checked";
  if (method.emulated) {
    text += method.full ? "; emulated in full" : "; emulated, sampled if large";
  }
  if (!method.time) return text + "; not timed";
  if (method.emulated) return text + "; host time of one launch";
  text += "; median of graph replays on rotated normal inputs";
  const auto& [warmup, iterations, rotate_mib] = method.timer;
  if (warmup) text += fmt::format(", {} untimed", *warmup);
  if (iterations) text += fmt::format(", {} timed", *iterations);
  if (rotate_mib > 0) text += fmt::format(", in {} MiB", *rotate_mib);
  return text;
}

}  // namespace profiler
