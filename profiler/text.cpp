#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace profiler {
namespace {

std::string joined(const ck::detail::Dimensions& values, int rank, const char* separator) {
  return fmt::to_string(fmt::join(values.begin(), values.begin() + rank, separator));
}

// The dimensions from slowest to fastest.
std::string order_text(const ck::detail::Dimensions& strides, int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int i, int j) { return std::pair(-strides[i], i) < std::pair(-strides[j], j); });
  return fmt::to_string(fmt::join(order, ""));
}

std::string scalar_text(Scalar x) {
  return x.imag == 0 ? fmt::format("{}", x.real) : fmt::format("{}{:+}i", x.real, x.imag);
}

std::string values_text(const Distribution& values) {
  if (values.kind == Distribution::Kind::normal) return "normal values";
  return fmt::format("{} {}..{}", values.kind == Distribution::Kind::reals ? "reals" : "integers",
                     values.low, values.high);
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view names[] = {"verified", "unverified", "wrong", "failed"};
  return names[static_cast<int>(verdict)];
}

std::vector<std::string_view> chip_names(ck::detail::TargetSet targets) {
  std::vector<std::string_view> names;
  ck::detail::for_each_built_chip([&](std::string_view chip) {
    if (targets.has(ck::detail::chip_named(chip).target)) names.push_back(chip);
  });
  return names;
}

std::string type_text(const Problem& problem) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what))
    return std::string(info(p->type).name);
  const GemmProblem& p = first_gemm(problem);
  std::string text(info(p.type_a()).name);
  if (p.type_b() != p.type_a()) text += fmt::format("x{}", info(p.type_b()).name);
  if (p.stored_a && p.stored_b) text += fmt::format("_as_{}", info(p.input).name);
  const std::string_view output = info(p.output).name;
  return text == output ? text : fmt::format("{}>{}", text, output);
}

std::string epilogue_text(const Problem& problem) {
  const GemmProblem& p = first_gemm(problem);
  std::vector<std::string> steps;
  for (int i = 0; i < p.extra_count; ++i) {
    const auto [multiplies, factor] = problem.recipe.steps[i];
    const Extra& extra = p.extras[i];
    steps.push_back(fmt::format(
        "{}{}{}[{}{},{}]", multiplies ? '*' : '+', factor == 1 ? "" : fmt::format("{}*", factor),
        info(extra.type).name, p.batch == 1 ? "" : fmt::format("{},", extra.batch_stride),
        extra.row_stride, extra.col_stride));
  }
  constexpr const char* activations[] = {"", "relu", "gelu_erf", "fast_gelu", "silu", "sigmoid"};
  if (problem.recipe.activation != Activation::none) {
    steps.emplace_back(activations[static_cast<int>(problem.recipe.activation)]);
  }
  return fmt::to_string(fmt::join(steps, ","));
}

std::string layout_text(const Problem& problem) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    return fmt::format("{}>{}", order_text(p->in_strides, p->rank),
                       order_text(p->out_strides, p->rank));
  }
  const GemmProblem& p = first_gemm(problem);
  std::string text;
  for (const Storage& storage : {p.a, p.b, p.d}) {
    text += letter_of(storage.order);
    if (storage.conjugate) text += '*';
  }
  return text;
}

std::string shape_text(const Problem& problem) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    return joined(p->lengths, p->rank, "x");
  }
  if (const auto* list = std::get_if<GemmList>(&problem.what)) {
    return fmt::format("groups={}", list->size());
  }
  const auto& p = std::get<GemmProblem>(problem.what);
  std::string text = fmt::format("{}x{}x{}", p.m, p.n, p.k);
  if (p.batch != 1) text += fmt::format(" batch={}", p.batch);
  if (p.experts != 0) text += fmt::format(" experts={}", p.experts);
  const std::string epilogue = epilogue_text(problem);
  return epilogue.empty() ? text : text + " epilogue=" + epilogue;
}

std::string describe(const Problem& problem) {
  std::string text =
      fmt::format("{} {} {}", type_text(problem), layout_text(problem), shape_text(problem));
  if (const auto* permute = std::get_if<PermuteProblem>(&problem.what)) {
    text =
        fmt::format("permute {} in_strides={} out_strides={} scale={}", text,
                    joined(permute->in_strides, permute->rank, ","),
                    joined(permute->out_strides, permute->rank, ","), scalar_text(permute->scale));
  } else if (const auto* list = std::get_if<GemmList>(&problem.what)) {
    text = "grouped_gemm " + text;
    for (const GemmProblem& p : *list) {
      text += fmt::format(" {}x{}x{} ld={},{},{}", p.m, p.n, p.k, p.a.ld, p.b.ld, p.d.ld);
    }
  } else {
    const auto& p = std::get<GemmProblem>(problem.what);
    text = fmt::format("gemm {}", text);
    const auto add = [&](char name, const Storage& storage) {
      text += fmt::format(" ld{}={}", name, storage.ld);
      if (p.batch != 1) text += fmt::format(" stride_{}={}", name, storage.batch_stride);
    };
    add('a', p.a);
    add('b', p.b);
    add('c', p.c);
    if (!overwrites_c(problem)) add('d', p.d);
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

std::string method_text(const ProfileOptions& options) {
  std::string text = options.verify ? "checked on " + values_text(options.inputs.a) : "not checked";
  if (options.emulated) {
    text += options.full ? "; emulated in full" : "; emulated, sampled if large";
  }
  if (!options.time) return text + "; not timed";
  if (options.emulated) return text + "; host time of one launch";
  text += "; median of graph replays on rotated normal inputs";
  const auto& [warmup, iterations, rotate_mib] = options.timer;
  if (warmup) text += fmt::format(", {} untimed", *warmup);
  if (iterations) text += fmt::format(", {} timed", *iterations);
  if (rotate_mib > 0) text += fmt::format(", in {} MiB", *rotate_mib);
  return text;
}

std::string emulation_text(double share) {
  return share >= 1 ? "emulated" : fmt::format("emulated, {:.2g}% of workgroups", 100 * share);
}

std::string sample_text(double checked) {
  if (checked <= 0 || checked >= 1) return {};
  return fmt::format("{:.3g}% of the output checked", 100 * checked);
}

std::string progress_text(const Result& result) {
  if (result.too_large) return "too large";
  const auto ran = std::count_if(result.attempts.begin(), result.attempts.end(),
                                 [](const Attempt& attempt) { return !attempt.refused(); });
  std::string text =
      fmt::format("{}, {} kernel{}", name_of(result.verdict()), ran, ran == 1 ? "" : "s");
  if (const std::string sample = sample_text(result.checked); !sample.empty())
    text += ", " + sample;
  if (result.emulated && result.best) text += ", " + emulation_text(result.best->share);
  if (const std::optional<double> speedup = ratio(result.best, result.peer)) {
    text += fmt::format(", {:.3f} times the peer's speed", *speedup);
  }
  return text;
}

std::string failure_text(const Result& result, std::string_view prefix) {
  std::string text;
  for (const Attempt& attempt : result.attempts) {
    if (attempt.outcome.ok()) continue;
    const bool wrong = attempt.outcome.verdict == Verdict::wrong;
    text += fmt::format("{}{}, KBatch {}, {}{}\n", prefix, attempt.candidate.kernel.name,
                        attempt.candidate.split_k,
                        wrong ? "is wrong:\n" : "failed: ", attempt.outcome.message);
  }
  for (const std::string& error : result.errors) text += fmt::format("{}{}\n", prefix, error);
  return text;
}

}  // namespace profiler
