#include "selftest/plain_loops.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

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

Values as_multiplied(Values values, DataType stored, DataType input) {
  if (info(stored).bytes <= info(input).bytes) return values;
  const std::vector<std::byte> rounded = encode(input, values);
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = decode(input, rounded.data(), i);
  return values;
}

// Which matrix of B each row of the output takes.
std::vector<std::int64_t> matrices_by_row(const GemmProblem& p, const Values& expert_rows) {
  std::vector<std::int64_t> matrices;
  for (std::int64_t matrix = 0; matrix < p.batch_of_b() * p.outer_batch; ++matrix) {
    std::int64_t rows = p.m;
    if (p.experts != 0) {
      rows = std::clamp<std::int64_t>(std::llround(expert_rows.at(matrix)), 0,
                                      p.m - std::ssize(matrices));
    }
    matrices.insert(matrices.end(), rows, matrix);
  }
  return matrices;
}

void apply_recipe(const ck::detail::Recipe& recipe, const GemmProblem& p, const GemmValues& values,
                  std::int64_t matrix, std::int64_t row, double* line) {
  for (int i = 0; i < p.extra_count; ++i) {
    const auto lengths = lengths_of_extra(p, i);
    const std::int64_t outer = matrix / p.batch_of_b(), inner = matrix % p.batch_of_b();
    const std::int64_t its_matrix = outer % lengths[0] * lengths[1] + inner % lengths[1];
    const std::int64_t first = (its_matrix * lengths[2] + row % lengths[2]) * lengths[3];
    for (std::int64_t col = 0; col < p.n; ++col) {
      const double term = recipe.steps[i].factor * values.extras[i][first + col % lengths[3]];
      line[col] = recipe.steps[i].multiplies ? line[col] * term : line[col] + term;
    }
  }
  for (std::int64_t col = 0; col < p.n; ++col) {
    line[col] = plain_activation(recipe.activation, line[col]);
  }
}

}  // namespace

double plain_activation(ck::detail::Activation activation, double x) {
  using enum ck::detail::Activation;
  switch (activation) {
    case relu:
      return std::max(x, 0.0);
    case gelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case fast_gelu:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case silu:
      return x / (1 + std::exp(-x));
    case sigmoid:
      return 1 / (1 + std::exp(-x));
    case none:
      break;
  }
  return x;
}

Values plain_gemm(const GemmProblem& p, const GemmValues& values,
                  const ck::detail::Recipe& recipe) {
  const int parts = parts_of(p.input);
  const Values all_a = as_multiplied(values.a, p.type_a(), p.input);
  const Values all_b = as_multiplied(values.b, p.type_b(), p.input);
  const std::vector<std::int64_t> matrices = matrices_by_row(p, values.expert_rows);
  const std::int64_t rows = std::ssize(matrices), count = rows * p.n;
  Values product(count * parts);
  for (std::int64_t row = 0; row < rows && p.alpha != 0; ++row) {
    for (std::int64_t k = 0; k < p.k; ++k) {
      const double* a = all_a.data() + (row * p.k + k) * parts;
      const double* b_row = all_b.data() + (matrices[row] * p.k + k) * p.n * parts;
      const double imag = parts == 1 ? 0 : a[1];
      add_scaled(product.data() + row * p.n * parts, {a[0], p.a.conjugate ? -imag : imag}, b_row,
                 p.n, parts, p.b.conjugate);
    }
  }
  Values d(product.size());
  add_scaled(d.data(), p.alpha, product.data(), count, parts);
  if (p.beta != 0) add_scaled(d.data(), p.beta, values.c.data(), count, parts);
  for (std::int64_t row = 0; row < rows && p.fused && !p.empty(); ++row) {
    apply_recipe(recipe, p, values, matrices[row], row % p.m, d.data() + row * p.n);
  }
  if (wraps_around(p)) {
    for (double& value : d) value = low_bits(p.output, std::llround(value));
  }
  return d;
}

// Values are listed by index, so the permuting is all in the offsets.
Values plain_permute(const PermuteProblem& p, const Values& in) {
  Values out(in.size());
  add_scaled(out.data(), p.scale, in.data(), std::ssize(in) / parts_of(p.type), parts_of(p.type));
  return out;
}

}  // namespace profiler::selftest
