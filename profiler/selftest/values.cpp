#include "selftest/values.hpp"

#include <cmath>

#include "harness/numbers.hpp"
#include "selftest/draws.hpp"

namespace profiler::selftest {
namespace {

int significand_bits(DataType type) {
  return is_integer(type) ? 8 * info(type).bytes - 1 : 1 - std::ilogb(epsilon_of(type));
}

// Multiples of 2^-bits from -1 up to 1. Integers take their type's whole range.
Values values_at(const Offsets& offsets, DataType type, int bits, std::uint64_t seed) {
  bits = is_integer(type) ? significand_bits(type) : std::clamp(bits, 1, significand_bits(type));
  const double unit = is_integer(type) ? 1 : std::ldexp(1.0, -bits);
  const int parts = parts_of(type);
  Values values(offsets.size() * parts);
  double* next = values.data();
  for (const std::int64_t offset : offsets) {
    for (int part = 0; part < parts; ++part) {
      const auto random = static_cast<std::int64_t>(scramble(seed + offset * parts + part));
      *next++ = static_cast<double>(random >> (63 - bits)) * unit;
    }
  }
  return values;
}

// What the factors of a sum of `terms` products may have between them. The rest is for alpha (2),
// complex products (2), beta * C (1), and one to spare.
int exact_bits(DataType input, std::int64_t terms) {
  return significand_bits(info(input).accumulator) - ck::detail::ceil_log2(terms) - 6;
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

Offsets offsets_of(const Storage& storage, std::int64_t batch, std::int64_t rows,
                   std::int64_t cols) {
  const bool by_rows = storage.order == Order::row_major;
  return offsets_of(3, {batch, rows, cols},
                    {storage.batch_stride, by_rows ? storage.ld : 1, by_rows ? 1 : storage.ld});
}

GemmValues random_values(const GemmProblem& p, int seed) {
  const auto stream = [seed](int operand) { return scramble(4 * seed + operand); };
  const int bits = std::max(exact_bits(p.input, p.k), 2);
  const int a_bits = 1 + static_cast<int>(stream(0) % (bits - 1));
  GemmValues values;
  if (p.alpha != 0) {
    values.a = values_at(offsets_of(p.a, p.batch, p.m, p.k), p.input, a_bits, stream(1));
    values.b = values_at(offsets_of(p.b, p.batch, p.k, p.n), p.input, bits - a_bits, stream(2));
  }
  if (p.beta != 0) {
    values.c = values_at(offsets_of(p.c, p.batch, p.m, p.n), p.output, bits, stream(3));
  }
  return values;
}

Values random_values(const PermuteProblem& p, int seed) {
  return values_at(offsets_of(p.rank, p.lengths, p.in_strides), p.type, exact_bits(p.type, 1),
                   scramble(seed));
}

}  // namespace profiler::selftest
