#include "selftest/plain_loops.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "verify/operands.hpp"

namespace profiler::selftest {
namespace {

int significand_bits(DataType type) {
  return is_integer(type) ? 8 * info(type).bytes - 1 : 1 - std::ilogb(epsilon_of(type));
}

// Multiples of 2^-bits from -1 up to 1, or integers of so many bits.
Values values_at(const Offsets& offsets, DataType type, int bits, std::uint64_t seed) {
  bits = std::clamp(bits, 1, significand_bits(type));
  const double reach = std::ldexp(1.0, bits);
  const double unit = is_integer(type) ? 1 : 1 / reach;
  // Without their lowest, small integers have a mean of 0, and their sums grow only as K's root.
  const bool centred = is_integer(type) && bits < significand_bits(DataType::i8);
  const RandomValues random(
      type, {Distribution::Kind::integers, centred ? 1 - reach : -reach, reach - 1, unit}, seed);
  const int parts = parts_of(type);
  Values values(offsets.size() * parts);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = random.part(offsets[i / parts] * parts + i % parts);
  }
  return values;
}

// What the factors of a sum of `terms` products may have between them. The rest is for alpha (2),
// complex products (2), beta * C (1), and one to spare.
int exact_bits(DataType input, std::int64_t terms) {
  return significand_bits(info(input).accumulator) - ck::detail::ceil_log2(terms) - 6;
}

constexpr int all_bits = 64;

int bits_of_products(const GemmProblem& p) {
  // An int32 holds any sum of int8 products. Other outputs get sums of about 100 times alpha, so
  // that an int8 has some that saturate and some that do not.
  if (wraps_around(p) || p.output == DataType::i32) return all_bits;
  if (is_integer(p.input)) return std::max(8 - ck::detail::ceil_log2(p.k) / 2, 2);
  constexpr int tf32_bits = 11;
  constexpr int float8_bits = 5;  // Hopper's wgmma keeps only 13 bits of a sum of 128 products.
  const int most = p.precision == ck::Precision::tf32 ? tf32_bits
                   : is_float8(p.input)               ? float8_bits
                                                      : all_bits;
  return std::clamp(exact_bits(p.input, p.k), 2, most);
}

// An operand that is rounded as it is loaded lies a little off the numbers that are multiplied.
Values operand_at(const Offsets& offsets, DataType stored, DataType input, int bits,
                  std::uint64_t seed) {
  if (info(stored).bytes <= info(input).bytes) return values_at(offsets, stored, bits, seed);
  Values values = values_at(offsets, input, bits, seed);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] *= scramble(offsets[i]) % 2 == 0 ? 1 + 0x1p-6 : 1 - 0x1p-6;
  }
  return values;
}

// Each is one of the choices, by its offset.
Values choices_at(const Offsets& offsets, const Values& choices, std::uint64_t seed) {
  Values values;
  values.reserve(offsets.size());
  for (const std::int64_t offset : offsets) {
    values.push_back(choices[scramble(seed + offset) % choices.size()]);
  }
  return values;
}

Values codes_at(const Offsets& offsets, std::uint64_t seed) {
  return choices_at(offsets, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, seed);
}

// Scales take two bits, and 4-bit elements take all of theirs. Other elements get what is left of
// `bits`, but so few that a 16-bit type holds their products with the scales.
Values elements_of(const StoredOperand& operand, DataType input, int bits, std::uint64_t seed) {
  if (is_4_bit(operand.type)) return codes_at(operand.element_offsets(), seed);
  if (operand.block_rows != 0) bits = std::min(bits, 6);
  return operand_at(operand.element_offsets(), operand.type, input, bits, seed);
}

int fixed_bits_of(const StoredOperand& operand) {
  return (is_4_bit(operand.type) ? 4 : 0) + (operand.block_rows != 0 ? 2 : 0);
}

ScaleValues scales_of(const StoredOperand& operand, std::uint64_t seed) {
  const Values choices = operand.scales.format.type == DataType::e8m0
                             ? Values{125, 126, 127}
                             : Values{-1, -0.75, -0.5, -0.25, 0.25, 0.5, 0.75, 1};
  return {choices_at(operand.scale_offsets(), choices, scramble(seed)),
          codes_at(operand.zero_offsets(), scramble(seed + 1))};
}

// One in eight is out of range.
std::vector<std::int32_t> random_row_indices(const GemmProblem& p, std::uint64_t seed) {
  const auto rows = static_cast<std::int32_t>(p.rows_of_a());
  const std::int32_t outside[] = {-1, rows, INT32_MIN, INT32_MAX};
  std::vector<std::int32_t> indices(p.m);
  for (std::int32_t& index : indices) {
    seed = scramble(seed);
    index = seed % 8 == 0 || rows == 0 ? outside[seed / 8 % 4]
                                       : static_cast<std::int32_t>(seed / 8 % rows);
  }
  return indices;
}

// The numbers of A as it is multiplied, with M rows in each matrix.
Values numbers_of_a(const GemmProblem& p, const GemmValues& values) {
  // Only inputs that are multiplied as fp8 can be wider in memory.
  Values source = stored_a(p).dequantised(
      is_float8(p.input) ? rounded_to(p.input, values.a) : values.a, values.a_scales);
  if (!p.source_rows) return source;
  const std::int64_t length = p.k * parts_of(p.input);
  Values gathered(p.matrices() * p.m * length);
  for (std::int64_t row = 0; row < p.matrices() * p.m; ++row) {
    const std::int64_t index = values.row_indices.at(row % p.m);
    if (index < 0 || index >= *p.source_rows) continue;
    std::copy_n(source.begin() + (row / p.m * *p.source_rows + index) * length, length,
                gathered.begin() + row * length);
  }
  return gathered;
}

// The same of B. The columns of two halves alternate.
Values numbers_of_b(const GemmProblem& p, const GemmValues& values) {
  const auto numbers_of = [&p](const Values& elements, const ScaleValues& scales) {
    return stored_b(p).dequantised(is_float8(p.input) ? rounded_to(p.input, elements) : elements,
                                   scales);
  };
  Values gate = numbers_of(values.b, values.b_scales);
  if (!p.b_in_halves) return gate;
  const Values up = numbers_of(values.up, values.up_scales);
  Values both;
  for (std::size_t i = 0; i < gate.size(); ++i) both.insert(both.end(), {gate[i], up.at(i)});
  return both;
}

// An epilogue tensor's batches, matrices, rows and columns.
ck::detail::Dimensions lengths_of_extra(const GemmProblem& p, int index) {
  const Extra& extra = p.extras[index];
  return {extra.outer_stride == 0 ? 1 : p.outer_batch, extra.batch_stride == 0 ? 1 : p.batch_of_b(),
          extra.row_stride == 0 ? 1 : p.m, extra.col_stride == 0 ? 1 : p.cols_of_d()};
}

ck::detail::Dimensions strides_of(const Extra& x) {
  return {x.outer_stride, x.batch_stride, x.row_stride, x.col_stride};
}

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

// Which matrix of B each row of the output takes.
std::vector<std::int64_t> matrices_by_row(const GemmProblem& p, const GemmValues& values) {
  std::vector<std::int64_t> matrices;
  for (std::int64_t matrix = 0; matrix < p.batch_of_b() * p.outer_batch; ++matrix) {
    std::int64_t rows = p.m;
    if (p.experts != 0) {
      rows = std::clamp<std::int64_t>(values.expert_rows.at(matrix), 0, p.m - std::ssize(matrices));
    }
    matrices.insert(matrices.end(), rows, matrix);
  }
  return matrices;
}

void apply_formula(const Formula& formula, const GemmProblem& p, const GemmValues& values,
                   std::int64_t matrix, std::int64_t row, double* line) {
  const int parts = parts_of(p.input);
  for (int i = 0; i < p.extra_count; ++i) {
    const auto lengths = lengths_of_extra(p, i);
    const std::int64_t outer = matrix / p.batch_of_b(), inner = matrix % p.batch_of_b();
    const std::int64_t its_matrix = outer % lengths[0] * lengths[1] + inner % lengths[1];
    const std::int64_t first = (its_matrix * lengths[2] + row % lengths[2]) * lengths[3];
    const auto [multiplies, factor] = formula.steps[i];
    const int its_parts = parts_of(p.extras[i].type);
    for (std::int64_t col = 0; col < p.cols_of_d(); ++col) {
      const double* element = &values.extras[i][(first + col % lengths[3]) * its_parts];
      const Scalar term{factor * element[0], its_parts == 1 ? 0 : factor * element[1]};
      double result[] = {multiplies ? 0 : term.real, multiplies ? 0 : term.imag};
      add_scaled(result, multiplies ? term : 1, line + col * parts, 1, parts);
      std::copy_n(result, parts, line + col * parts);
    }
  }
  for (std::int64_t col = 0; col < p.cols_of_d(); ++col) {
    line[col] = plain_activation(formula.activation, line[col]);
  }
}

}  // namespace

Offsets offsets_of_extra(const GemmProblem& p, int index) {
  return offsets_of(4, lengths_of_extra(p, index), strides_of(p.extras[index]));
}

GemmValues random_values(const GemmProblem& p, int seed) {
  const auto stream = [seed](int operand) { return scramble(8 * seed + operand); };
  const StoredOperand a = stored_a(p), b = stored_b(p);
  const int bits = std::max(bits_of_products(p) - fixed_bits_of(a) - fixed_bits_of(b), 2);
  const int a_bits = is_integer(p.input) ? bits / 2 : 1 + static_cast<int>(stream(0) % (bits - 1));
  GemmValues values;
  if (p.alpha != 0) {
    values.a = elements_of(a, p.input, a_bits, stream(1));
    values.b = elements_of(b, p.input, bits - a_bits, stream(2));
    values.a_scales = scales_of(a, stream(1));
    values.b_scales = scales_of(b, stream(2));
  }
  if (p.alpha != 0 && p.b_in_halves) {
    values.up = elements_of(b, p.input, bits - a_bits, ~stream(2));
    values.up_scales = scales_of(b, ~stream(2));
  }
  if (p.source_rows) values.row_indices = random_row_indices(p, ~stream(1));
  if (p.beta != 0) {
    values.c = values_at(offsets_of(p.c, p.batch, p.m, p.n, p.outer_batch), p.output,
                         is_integer(p.output) ? all_bits : bits, stream(3));
  }
  for (int i = 0; i < p.extra_count; ++i) {
    values.extras[i] = values_at(offsets_of_extra(p, i), p.extras[i].type, 10, stream(4 + i));
  }
  return values;
}

Values random_values(const PermuteProblem& p, int seed) {
  return values_at(offsets_of(p.rank, p.lengths, p.in_strides), p.type, exact_bits(p.type, 1),
                   scramble(seed));
}

double plain_activation(Activation activation, double x) {
  using enum Activation;
  if (activation == relu) return std::max(x, 0.0);
  if (activation == gelu) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  if (activation == silu) return x / (1 + std::exp(-x));
  if (activation == sigmoid) return 1 / (1 + std::exp(-x));
  if (activation == none) return x;
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

Values plain_gemm(const GemmProblem& p, const GemmValues& values, const Formula& formula) {
  const int parts = parts_of(p.input);
  const Values all_a = p.alpha == 0 ? Values{} : numbers_of_a(p, values);
  const Values all_b = p.alpha == 0 ? Values{} : numbers_of_b(p, values);
  const std::vector<std::int64_t> matrices = matrices_by_row(p, values);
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
  // The formula of a gated layer gets the even columns, and the odd ones multiply its results.
  Values factors;
  if (p.gated) {
    for (std::int64_t i = 0; i < count / 2; ++i) {
      factors.push_back(d[2 * i + 1]);
      d[i] = d[2 * i];
    }
    d.resize(count / 2);
  }
  for (std::int64_t row = 0; row < rows && p.fused && !p.empty(); ++row) {
    apply_formula(formula, p, values, matrices[row], row % p.m,
                  d.data() + row * p.cols_of_d() * parts);
  }
  for (std::size_t i = 0; i < factors.size(); ++i) d[i] *= factors[i];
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
