#include "text.hpp"

#include <fmt/format.h>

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

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view names[] = {"verified", "unverified", "wrong", "failed"};
  return names[static_cast<int>(verdict)];
}

std::vector<std::string_view> target_names(ck::detail::TargetSet targets) {
  std::vector<std::string_view> names;
  for (int i = 0; i < ck::detail::target_count; ++i) {
    const auto target = static_cast<ck::detail::Target>(i);
    if (targets.has(target)) names.push_back(info(target).name);
  }
  return names;
}

std::string type_text(const Problem& problem) {
  const Extents extents = extents_of(problem);
  const std::string_view input = info(extents.a.type).name;
  const std::string_view output = info(extents.d.type).name;
  return input == output ? std::string(input) : fmt::format("{}>{}", input, output);
}

std::string layout_text(const Problem& problem) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    return fmt::format("{}>{}", order_text(p->in_strides, p->rank),
                       order_text(p->out_strides, p->rank));
  }
  const auto& p = std::get<GemmProblem>(problem.what);
  std::string text;
  for (const Storage& storage : {p.a, p.b, p.d}) {
    text += storage.order == Order::row_major ? 'R' : 'C';
    if (storage.conjugate) text += '*';
  }
  return text;
}

std::string shape_text(const Problem& problem) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    return joined(p->lengths, p->rank, "x");
  }
  const auto& p = std::get<GemmProblem>(problem.what);
  const std::string shape = fmt::format("{}x{}x{}", p.m, p.n, p.k);
  return p.batch == 1 ? shape : fmt::format("{} batch={}", shape, p.batch);
}

std::string describe(const Problem& problem) {
  std::string text =
      fmt::format("{} {} {}", type_text(problem), layout_text(problem), shape_text(problem));
  if (const auto* permute = std::get_if<PermuteProblem>(&problem.what)) {
    text =
        fmt::format("permute {} in_strides={} out_strides={} scale={}", text,
                    joined(permute->in_strides, permute->rank, ","),
                    joined(permute->out_strides, permute->rank, ","), scalar_text(permute->scale));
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
    if (problem.split_k != 0) text += fmt::format(" split_k={}", problem.split_k);
  }
  return problem.calls == 1 ? text : fmt::format("{} calls={}", text, problem.calls);
}

std::string emulation_text(double share) {
  return share >= 1 ? "emulated" : fmt::format("emulated, {:.2g}% of workgroups", 100 * share);
}

std::string progress_text(const Result& result) {
  if (result.too_large) return "too large";
  const auto ran = std::count_if(result.attempts.begin(), result.attempts.end(),
                                 [](const Attempt& attempt) { return !attempt.refused(); });
  std::string text =
      fmt::format("{}, {} kernel{}", name_of(result.verdict()), ran, ran == 1 ? "" : "s");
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
