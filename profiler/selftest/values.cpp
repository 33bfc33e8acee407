#include "selftest/values.hpp"

#include <cmath>

#include "harness/numbers.hpp"
#include "selftest/draws.hpp"

namespace profiler::selftest {
namespace {

int significand_bits(DataType type) {
  return is_integer(type) ? 8 * info(type).bytes - 1 : 1 - std::ilogb(epsilon_of(type));
}

// Multiples of 2^-bits from -1 up to 1, or integers of so many bits.
Values values_at(const Offsets& offsets, DataType type, int bits, std::uint64_t seed) {
  bits = std::clamp(bits, 1, significand_bits(type));
  const double unit = is_integer(type) ? 1 : std::ldexp(1.0, -bits);
  // Without their lowest, small integers have a mean of 0, and their sums grow only as K's root.
  const bool centred = is_integer(type) && bits < significand_bits(DataType::i8);
  const int parts = parts_of(type);
  Values values(offsets.size() * parts);
  double* next = values.data();
  for (const std::int64_t offset : offsets) {
    for (int part = 0; part < parts; ++part) {
      const auto random = static_cast<std::int64_t>(scramble(seed + offset * parts + part));
      const std::int64_t value = random >> (63 - bits);
      *next++ = centred && value == -(1 << bits) ? 0 : static_cast<double>(value) * unit;
    }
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

}  // namespace

Offsets offsets_of(int rank, const ck::detail::Dimensions& lengths,
                   const ck::detail::Dimensions& strides) {
  Offsets offsets{0};
  for (int i = 0; i < rank; ++i) {
    Offsets longer(offsets.size() * lengths[i]);
    std::int64_t* next = longer.data();
    for (const std::int64_t offset : offsets) {
      for (std::int64_t index = 0; index < lengths[i]; ++index) {
        *next++ = offset + index * strides[i];
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

Offsets offsets_of(const Storage& storage, std::int64_t batch, std::int64_t rows, std::int64_t cols,
                   std::int64_t outer_batch) {
  const bool by_rows = storage.order == Order::row_major;
  return offsets_of(4, {outer_batch, batch, rows, cols},
                    {storage.outer_stride, storage.batch_stride, by_rows ? storage.ld : 1,
                     by_rows ? 1 : storage.ld});
}

ck::detail::Dimensions lengths_of_extra(const GemmProblem& p, int index) {
  const ck::detail::Extra& extra = p.extras[index];
  return {extra.outer_stride == 0 ? 1 : p.outer_batch, extra.batch_stride == 0 ? 1 : p.batch_of_b(),
          extra.row_stride == 0 ? 1 : p.m, extra.col_stride == 0 ? 1 : p.n};
}

Offsets offsets_of_extra(const GemmProblem& p, int index) {
  const ck::detail::Extra& extra = p.extras[index];
  return offsets_of(4, lengths_of_extra(p, index),
                    {extra.outer_stride, extra.batch_stride, extra.row_stride, extra.col_stride});
}

GemmValues random_values(const GemmProblem& p, int seed) {
  const auto stream = [seed](int operand) { return scramble(8 * seed + operand); };
  const int bits = bits_of_products(p);
  const int a_bits = is_integer(p.input) ? bits / 2 : 1 + static_cast<int>(stream(0) % (bits - 1));
  GemmValues values;
  if (p.alpha != 0) {
    values.a = operand_at(offsets_of(p.a, p.batch, p.m, p.k, p.outer_batch), p.type_a(), p.input,
                          a_bits, stream(1));
    values.b = operand_at(offsets_of(p.b, p.batch_of_b(), p.k, p.n, p.outer_batch), p.type_b(),
                          p.input, bits - a_bits, stream(2));
  }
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

}  // namespace profiler::selftest
