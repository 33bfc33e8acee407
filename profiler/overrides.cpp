#include "overrides.hpp"

#include "ck/host/validate.hpp"
#include "text.hpp"

namespace profiler {

ck::Status Overrides::apply_to(Problem& problem) const {
  if (auto* p = std::get_if<PermuteProblem>(&problem.what)) {
    if (layout) return ck::Status::error("--layout does not apply to a permute");
    if (precision) return ck::Status::error("--precision does not apply to a permute");
    p->type = type.value_or(p->type);
    if (p->type == DataType::f16 || p->type == DataType::f32) return {};
    return ck::Status::error("--type must be f16 or f32 for a permute");
  }
  if (is_grouped(problem)) {
    if (!type && !layout && !precision) return {};
    return ck::Status::error("--type, --layout and --precision do not apply to a grouped GEMM");
  }
  auto& p = std::get<GemmProblem>(problem.what);
  if (type) {
    p.fused = !epilogue_text(problem).empty();
    set_types(p, {*type});
  }
  p.precision = precision.value_or(p.precision);
  if (layout) {
    const auto packed = [](Order order, std::int64_t rows, std::int64_t cols, const Storage& old) {
      Storage storage = lay_out(order, rows, cols);
      storage.conjugate = old.conjugate;
      return storage;
    };
    p.a = packed((*layout)[0], p.m, p.k, p.a);
    p.b = packed((*layout)[1], p.k, p.n, p.b);
    p.c = p.d = packed((*layout)[2], p.m, p.n, p.d);
  }
  return validate(p);
}

}  // namespace profiler
