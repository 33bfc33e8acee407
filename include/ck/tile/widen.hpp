// Converts 8-bit and 4-bit elements, a word at a time, to a type that a matrix instruction takes.
// Every conversion here is exact.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"

namespace ck::inline v1::detail {

template <int N>
using Words = Vec<std::uint32_t, N>;

// For two floats that bf16 holds exactly.
CK_DEVICE std::uint32_t as_bfloat16_pair(float low, float high) {
  return arch::permute_bytes<0x7632>(bit_cast<std::uint32_t>(low), bit_cast<std::uint32_t>(high));
}

// Bytes 2 * Pair and the next of `low`, each under the same byte of `high`.
template <int Pair>
CK_DEVICE std::uint32_t interleave_bytes(std::uint32_t low, std::uint32_t high) {
  return arch::permute_bytes<0x5140 + Pair * 0x2222>(low, high);
}

// In both halves of a word, the power of two whose last bit is worth 1. A small integer in its low
// bits is thus added to it.
template <class T>
inline constexpr std::uint32_t integer_base = std::is_same_v<T, half_t> ? 0x64006400 : 0x43004300;

template <class To, int Pair>
CK_DEVICE std::uint32_t widen_int4(std::uint32_t word, std::uint32_t zero) {
  if constexpr (arch::has_pair_arithmetic<To>) {
    const std::uint32_t codes = arch::permute_bytes<0x4400 + Pair * 0x1111>(word, word >> 4);
    return arch::subtract_pairs<To>(arch::masked_or<0x000f000f, integer_base<To>>(codes),
                                    zero * 0x10001 + integer_base<To>);
  } else {
    const auto value = [zero](std::uint32_t bytes) {
      return static_cast<float>(bytes >> 8 * Pair & 0xff) - static_cast<float>(zero);
    };
    return as_bfloat16_pair(value(word & 0x0f0f0f0f), value(word >> 4 & 0x0f0f0f0f));
  }
}

// The tables hold the high and the low byte of each magnitude.
template <class To, int Pair>
CK_DEVICE std::uint32_t widen_e2m1(std::uint32_t word) {
  constexpr bool to_half = std::is_same_v<To, half_t>;
  constexpr int half = Pair / 2;
  const std::uint32_t signs = interleave_bytes<half>(word << 4, word) & 0x80808080U;
  const std::uint32_t high =
      arch::look_up<(to_half ? 0x464442403e3c3800 : 0x404040403f3f3f00), half>(word);
  const std::uint32_t low = to_half ? 0 : arch::look_up<0xc0804000c0800000, half>(word);
  return interleave_bytes<Pair % 2>(low, high | signs);
}

template <class To, int Pair>
CK_DEVICE std::uint32_t widen_int8(std::uint32_t word) {
  constexpr std::uint32_t base = integer_base<To>;
  if constexpr (std::is_same_v<To, half_t>) {
    return arch::subtract_pairs<To>(interleave_bytes<Pair>(word ^ 0x80808080U, 0x64646464),
                                    base | 0x00800080);
  } else if constexpr (arch::has_pair_arithmetic<To>) {
    // bf16 has room for only seven bits. The sign bit doubles the base that is subtracted.
    const std::uint32_t bytes = interleave_bytes<Pair>(word, 0x43434343);
    return arch::subtract_pairs<To>(bytes & 0xff7fff7f, bytes & 0xff80ff80);
  } else {
    const auto bytes = bit_cast<Vec<std::int8_t, 4>>(word);
    return as_bfloat16_pair(convert<float>(bytes[2 * Pair]), convert<float>(bytes[2 * Pair + 1]));
  }
}

// An E5M2 is a half's upper byte already. An E4M3's bits move into a half's fields, and a
// multiplication then corrects the exponent's bias, for subnormals too.
template <class T, int Pair>
CK_DEVICE std::uint32_t float8_as_halves(std::uint32_t bytes) {
  if constexpr (T::mantissa_bits == 2) {
    return interleave_bytes<Pair>(0, bytes);
  } else {
    constexpr std::uint32_t signs = 0x80808080U;
    const std::uint32_t magnitudes = bytes & ~signs;
    const std::uint32_t nans =
        (T::fnuz ? bytes & ~(magnitudes + ~signs) : magnitudes + 0x01010101U) & signs;
    const std::uint32_t upper = (bytes & signs) | (bytes >> 1 & 0x3f3f3f3fU) | (nans - (nans >> 6));
    return arch::multiply_pairs<half_t>(interleave_bytes<Pair>(bytes << 7 & signs, upper),
                                        (30 - T::bias) * 0x04000400U);
  }
}

// Elements 2 * Pair and the next of a word, as a word of a 16-bit type. The calls for one word
// repeat some of each other's work, which the compiler does only once.
template <class To, class From, int Pair>
CK_DEVICE std::uint32_t widen_pair(std::uint32_t word,
                                   [[maybe_unused]] std::uint32_t zero = default_zero_point) {
  if constexpr (arch::has_widening<To, From>) {
    return arch::widen_pair<To, From, Pair>(word);
  } else if constexpr (std::is_same_v<From, int4x2_t>) {
    return widen_int4<To, Pair>(word, zero);
  } else if constexpr (std::is_same_v<From, float4_e2m1x2_t>) {
    return widen_e2m1<To, Pair>(word);
  } else if constexpr (std::is_same_v<From, std::int8_t>) {
    return widen_int8<To, Pair>(word);
  } else if constexpr (std::is_same_v<From, float8_e5m2_fnuz_t>) {
    const auto bytes = bit_cast<Vec<From, 4>>(word);
    return bit_cast<std::uint32_t>(
        converted<To>(Vec<From, 2>{bytes[2 * Pair], bytes[2 * Pair + 1]}));
  } else if constexpr (std::is_same_v<To, half_t>) {
    return float8_as_halves<From, Pair>(word);
  } else {
    const auto halves = bit_cast<Vec<half_t, 2>>(widen_pair<half_t, From, Pair>(word));
    return as_bfloat16_pair(convert<float>(halves[0]), convert<float>(halves[1]));
  }
}

// To bf16, with the block's scale. Only a value that is too large for a float is not exact.
template <int Pair>
CK_DEVICE std::uint32_t widen_mxfp4(std::uint32_t word, float scale) {
  if constexpr (arch::has_widening<bfloat16_t, float4_e2m1x2_t>) {
    return arch::widen_pair<bfloat16_t, float4_e2m1x2_t, Pair>(word, scale);
  } else {
    return arch::multiply_pairs<bfloat16_t>(widen_e2m1<bfloat16_t, Pair>(word),
                                            as_bfloat16_pair(scale, scale));
  }
}

// A byte under a byte of zeros is a tiny float, in proportion to its code. One FMA with the type's
// largest power of two subtracts the zero point too, and leaves the value so many times too small.
// That takes fewer integer instructions, which limit a thin product. It is 1 where it saves none.
template <class To, class From>
inline constexpr int subnormal_shrinkage =
    std::is_same_v<To, half_t> ? (std::is_same_v<From, int4x2_t> ? 512 : 1)
    : arch::has_pair_arithmetic<To> &&
            (std::is_same_v<From, int4x2_t> || std::is_same_v<From, std::int8_t>)
        ? 64
        : 1;

template <class To, class From, int Pair>
CK_DEVICE std::uint32_t widen_through_subnormals(std::uint32_t word, std::uint32_t zero) {
  constexpr bool to_half = std::is_same_v<To, half_t>, is_int4 = std::is_same_v<From, int4x2_t>;
  constexpr std::uint32_t largest = to_half ? 0x78007800 : 0x7f007f00, signs = 0x80008000;
  // An odd code stays in the upper half of its byte, and is multiplied by a sixteenth as much.
  constexpr std::uint32_t factors = !is_int4 ? largest : to_half ? 0x68007800 : 0x7d007f00;
  const std::uint32_t codes = is_int4
                                  ? arch::spread_bytes<Pair>(word & 0x0f0f0f0f, word & 0xf0f0f0f0)
                                  : interleave_bytes<Pair % 2>(word ^ 0x80808080U, 0);
  const std::uint32_t offset =
      arch::multiply_pairs<To>((is_int4 ? zero : 128) * 0x10001, largest | signs);
  return arch::multiply_add_pairs<To>(codes, factors, offset);
}

// All of a word's elements.
template <class To, class From, int Pairs = 2 * info(data_type<From>).pack>
CK_DEVICE Words<Pairs> widen_word(std::uint32_t word, std::uint32_t zero = default_zero_point) {
  Words<Pairs> pairs;
  static_for<Pairs>([&](auto i)
                        CK_INLINE { pairs[i.value] = widen_pair<To, From, i.value>(word, zero); });
  return pairs;
}

// Read as FNUZ, a byte of OCP's E4M3 is worth half as much, but for three codes: -0 would be NaN,
// and the two NaNs would be numbers. This mends those, in a vector of consecutive k of one row. One
// NaN spoils all of a row's sums, so it is enough that some element of the vector becomes one.
template <int N>
CK_DEVICE Words<N> as_halved_fnuz(const Words<N>& ocp) {
  constexpr std::uint32_t signs = 0x80808080U;
  Words<N> magnitudes, fnuz;
  // The compiler would otherwise rewrite the and-or below as two instructions.
  CK_UNROLL
  for (int i = 0; i < N; ++i) magnitudes[i] = arch::as_it_is(ocp[i] & ~signs);
  std::uint32_t nans = 0;
  CK_UNROLL
  for (int i = 0; i < N; ++i) {
    fnuz[i] = (ocp[i] & (magnitudes[i] + ~signs)) | magnitudes[i];
    nans |= magnitudes[i] + 0x01010101U;
  }
  if ((nans & signs) != 0) fnuz[0] = signs;
  return fnuz;
}

}  // namespace ck::inline v1::detail
