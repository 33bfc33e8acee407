#include "selftest/fixed_cases.hpp"

#include <utility>

namespace profiler::selftest {
namespace {

using enum DataType;

GemmCase packed(GemmProblem p, std::int64_t m, std::int64_t n, std::int64_t k) {
  p.m = m;
  p.n = n;
  p.k = k;
  p.a = lay_out(p.a.order, m, k);
  p.b = lay_out(p.b.order, k, n);
  p.c = p.d = lay_out(Order::row_major, m, n);
  return {.problem = p, .in_place = true};
}

// A scale for each row, a bias for each matrix, a residual and a scale for all.
GemmCase with_extras(GemmCase gemm, ck::detail::Activation activation) {
  GemmProblem& p = gemm.problem;
  p.fused = true;
  for (const ck::detail::Extra extra :
       {ck::detail::Extra{f32, 1, 0}, {bf16, 0, 1, p.n}, {f16, p.n, 1}, {f32, 0, 0}}) {
    p.extras[p.extra_count++] = extra;
  }
  gemm.recipe = {{{true}, {false}, {false, -1}, {true}}, activation};
  return gemm;
}

// In the form that the kernel takes. An empty problem or expert comes between the others.
Case grouped_for(const Kernel& kernel, const GemmCase& gemm, bool several) {
  const auto m = static_cast<double>(gemm.problem.m);
  if (kernel.grouping == Grouping::none) return gemm;
  if (kernel.grouping == Grouping::experts) {
    return by_experts(gemm, several ? Values{2, 0, m - 3} : Values{m});
  }
  ListCase list{{gemm}, kernel.instance, gemm.split_k};
  if (several) {
    list.gemms = {gemm, gemm, gemm};
    list.gemms[0].problem.m = 2;
    list.gemms[1].problem.m = 0;
    ++list.gemms[0].data_seed;
  }
  return list;
}

}  // namespace

GemmCase packed(DataType type, std::int64_t m, std::int64_t n, std::int64_t k, int layout,
                std::int64_t batch) {
  GemmCase gemm = packed(problem_of({type, a_order(layout), b_order(layout)}), m, n, k);
  gemm.problem.batch = batch;
  return gemm;
}

GemmCase fitted_to(const GemmInstance& instance, std::int64_t m, std::int64_t n, std::int64_t k) {
  GemmCase gemm = packed(problem_of(instance.plan.signature), m, n, k);
  gemm.instance = &instance;
  gemm.problem.precision = instance.plan.config.precision;
  return instance.plan.config.aligned ? with_aligned_inputs(gemm) : gemm;
}

GemmCase with_aligned_inputs(GemmCase gemm) {
  GemmProblem& p = gemm.problem;
  const auto align = [&p](Storage& storage, DataType type, std::int64_t rows, std::int64_t cols) {
    const std::int64_t ld = ck::detail::round_up(lay_out(storage.order, rows, cols).ld,
                                                 ck::detail::chunk_bytes / info(type).bytes);
    const Storage padded = lay_out(storage.order, rows, cols, ld);
    storage.ld = padded.ld;
    if (storage.batch_stride != 0) storage.batch_stride = padded.batch_stride;
    if (storage.outer_stride != 0) storage.outer_stride = padded.batch_stride * p.batch;
  };
  align(p.a, p.type_a(), p.m, p.k);
  align(p.b, p.type_b(), p.k, p.n);
  gemm.shifts.a = gemm.shifts.b = 0;
  return gemm;
}

GemmCase split(GemmCase gemm, int slices) {
  gemm.split_k = gemm.workspace_slices = slices;
  return gemm;
}

GemmCase by_experts(GemmCase gemm, Values rows) {
  gemm.problem.experts = std::ssize(rows);
  gemm.problem.a.batch_stride = 0;
  gemm.expert_rows = std::move(rows);
  return gemm;
}

std::vector<Case> brief_cases_for(const Kernel& kernel) {
  using enum ck::detail::Activation;
  const auto [m, n, k] = kernel.instance->plan.worker_tile();
  GemmCase whole = fitted_to(*kernel.instance, m, n, 2 * k);
  GemmCase ragged = split(fitted_to(*kernel.instance, m + 3, n - 3, 2 * k - 1), 2);
  GemmCase corner = fitted_to(*kernel.instance, 5, 11, k - 1);
  ragged.problem.alpha = corner.problem.alpha = -2;
  if (corner.problem.input == i8) corner.problem.alpha = -0.5;
  if (kernel.fusion == Fusion::bias_gelu) {
    for (GemmCase* gemm : {&whole, &ragged, &corner}) {
      gemm->problem.fused = true;
      gemm->problem.extras[gemm->problem.extra_count++] = {gemm->problem.input, 0, 1};
      gemm->recipe = Recipe::bias_gelu();
    }
  } else if (kernel.fusion == Fusion::fused) {
    whole = with_extras(whole, fast_gelu);
    ragged = with_extras(ragged, gelu);
    corner = with_extras(corner, silu);
    corner.problem.output = corner.problem.input;
  } else {
    ragged.problem.beta = corner.problem.beta = 2;
  }
  return {grouped_for(kernel, whole, false), grouped_for(kernel, ragged, true),
          grouped_for(kernel, corner, false)};
}

// A shift off the chunks narrows that side's accesses.
std::vector<Case> brief_permutes() {
  std::vector<Case> cases;
  for (const DataType type : {f16, f32}) {
    for (const int in_shift : {0, 4}) {
      for (const int out_shift : {0, 4}) {
        cases.emplace_back(PermuteCase{.problem = {type, 2, {72, 104}, {104, 1}, {1, 72}, -2},
                                       .in_shift = in_shift,
                                       .out_shift = out_shift});
      }
    }
  }
  return cases;
}

}  // namespace profiler::selftest
