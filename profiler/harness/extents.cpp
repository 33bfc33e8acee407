#include "harness/extents.hpp"

namespace profiler {
namespace {

Extent tensor_extent(const PermuteProblem& p, const ck::detail::Dimensions& strides) {
  std::int64_t span = 1;
  for (int i = 0; i < p.rank; ++i) {
    if (p.lengths[i] == 0) return {p.type};
    span += (p.lengths[i] - 1) * strides[i];
  }
  return {.type = p.type, .storage = {.ld = span}, .rows = 1, .cols = span};
}

}  // namespace

Extents extents_of(const Problem& problem) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    return {.a = tensor_extent(*p, p->in_strides),
            .b = {},
            .c = {},
            .d = tensor_extent(*p, p->out_strides)};
  }
  const auto& p = std::get<GemmProblem>(problem.what);
  return {.a = {p.input, p.a, p.batch, p.m, p.k},
          .b = {p.input, p.b, p.batch, p.k, p.n},
          .c = {p.output, p.c, p.reads_c() ? p.batch : 0, p.m, p.n},
          .d = {p.output, p.d, p.batch, p.m, p.n}};
}

bool overwrites_c(const Problem& problem) {
  const auto* p = std::get_if<GemmProblem>(&problem.what);
  return p != nullptr && problem.in_place && p->c == p->d;
}

Work work_of(const Problem& problem) {
  if (const auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    double elements = 1;
    for (int i = 0; i < p->rank; ++i) elements *= static_cast<double>(p->lengths[i]);
    return {.flop = 2 * elements / info(p->type).bytes,
            .bytes = 2 * elements * info(p->type).bytes};
  }
  const auto& p = std::get<GemmProblem>(problem.what);
  const auto [a, b, c, d] = extents_of(problem);
  return {.flop = (is_complex(p.input) ? 8 : 2) * d.elements() * static_cast<double>(p.k),
          .bytes = (a.elements() + b.elements()) * info(p.input).bytes +
                   d.elements() * info(p.output).bytes};
}

}  // namespace profiler
