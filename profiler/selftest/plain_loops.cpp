#include "selftest/plain_loops.hpp"

#include "harness/numbers.hpp"

namespace profiler::selftest {
namespace {

// sums += factor * terms, for `count` elements.
void add_scaled(double* sums, Scalar factor, const double* terms, std::int64_t count, int parts,
                bool conjugate_terms = false) {
  if (parts == 1) {
    for (std::int64_t i = 0; i < count; ++i) sums[i] += factor.real * terms[i];
    return;
  }
  const double sign = conjugate_terms ? -1 : 1;
  for (std::int64_t i = 0; i < 2 * count; i += 2) {
    sums[i] += factor.real * terms[i] - sign * factor.imag * terms[i + 1];
    sums[i + 1] += factor.imag * terms[i] + sign * factor.real * terms[i + 1];
  }
}

}  // namespace

Values plain_gemm(const GemmProblem& p, const GemmValues& values) {
  const int parts = parts_of(p.input);
  const std::int64_t count = p.batch * p.m * p.n;
  Values product(count * parts);
  for (std::int64_t row = 0; row < p.batch * p.m && p.alpha != 0; ++row) {
    for (std::int64_t k = 0; k < p.k; ++k) {
      const double* a = values.a.data() + (row * p.k + k) * parts;
      const double* b_row = values.b.data() + (row / p.m * p.k + k) * p.n * parts;
      const double imag = parts == 1 ? 0 : a[1];
      add_scaled(product.data() + row * p.n * parts, {a[0], p.a.conjugate ? -imag : imag}, b_row,
                 p.n, parts, p.b.conjugate);
    }
  }
  Values d(product.size());
  add_scaled(d.data(), p.alpha, product.data(), count, parts);
  if (p.beta != 0) add_scaled(d.data(), p.beta, values.c.data(), count, parts);
  return d;
}

// Values are listed by index, so the permuting is all in the offsets.
Values plain_permute(const PermuteProblem& p, const Values& in) {
  Values out(in.size());
  add_scaled(out.data(), p.scale, in.data(), std::ssize(in) / parts_of(p.type), parts_of(p.type));
  return out;
}

}  // namespace profiler::selftest
