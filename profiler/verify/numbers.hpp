// Elements as the host sees them: one real part, or two, each of which a double holds exactly.
#pragma once

#include "problem/problem.hpp"

namespace profiler {

using Values = std::vector<double>;  // The parts of some elements.

constexpr int parts_of(DataType type) { return is_complex(type) ? 2 : 1; }
constexpr int part_bytes(DataType type) { return info(info(type).real).bytes; }
constexpr bool is_integer(DataType type) { return type == DataType::i8 || type == DataType::i32; }
constexpr bool is_fnuz(DataType type) {
  return type == DataType::e4m3_fnuz || type == DataType::e5m2_fnuz;
}

// The byte that fills whatever must not be read or written: NaN, or an unlikely integer.
constexpr std::uint8_t poison_of(DataType type) {
  if (is_fnuz(type)) return 0x80;
  return is_integer(type) ? 0xa5 : 0xff;
}

// The distance from 1 to the next number of the type; 0 for integers.
double epsilon_of(DataType type);

// RDNA 3's WMMA and dot2 can be a unit in the last place off even where no rounding is needed, and
// the other Radeons may be. Most multiply fp8 as 16-bit numbers.
bool device_may_round_exact_sums(DataType input);

// What GELU's tanh form may be off by, as a chip's own tanh is less exact than its exp2.
inline constexpr double fast_gelu_error = 2e-5;

// Rounds as a kernel does: through the accumulator's type, to nearest even. Integers and fp8
// saturate. A 4-bit part takes a byte here, and E8M0 takes the power of two at or below a number.
std::vector<std::byte> encode(DataType type, std::span<const double> parts);

// What is left of the parts after that rounding.
Values rounded_to(DataType type, Values parts);

// Whether a problem's output keeps only the low bits of its result, and those of a whole number.
inline bool wraps_around(const GemmProblem& p) {
  return p.wraps_int8() || (p.output == DataType::i32 && !p.fused && p.has_whole_factors());
}
constexpr double low_bits(DataType type, std::int64_t whole) {
  return type == DataType::i8 ? static_cast<std::int8_t>(whole) : static_cast<std::int32_t>(whole);
}

// 4-bit parts are two to a byte, the first in its low half. An int4 one is its code less 8.
double decode(DataType type, const std::byte* parts, std::int64_t index);

// Calls visit(U{}) with the unsigned type that is as wide as one part.
template <class F>
void visit_bits(DataType type, const F& visit) {
  if (part_bytes(type) == 1) return visit(std::uint8_t{});
  if (part_bytes(type) == 2) return visit(std::uint16_t{});
  return part_bytes(type) == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
}

template <class T>
T load(const std::byte* array, std::int64_t index) {
  T value;
  __builtin_memcpy(&value, array + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void store(std::byte* array, std::int64_t index, T value) {
  __builtin_memcpy(array + index * sizeof(T), &value, sizeof(T));
}

}  // namespace profiler
