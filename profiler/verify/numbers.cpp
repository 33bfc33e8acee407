#include "verify/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "ck/arch/device.hpp"

namespace profiler {
namespace {

using enum DataType;

// Without F16C, a compiler's own conversion is a library call several times as slow.
std::uint16_t to_half(float value) {
  const auto magnitude = std::bit_cast<std::uint32_t>(std::abs(value));
  std::uint32_t bits = std::isnan(value) ? 0x7e00 : 0x7c00;
  if (std::abs(value) < 0x1p-14F) {
    // Floats next to 0.5 lie 2^-24 apart, as subnormal halves do, so the addition rounds.
    bits = std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) & 0xffff;
  } else if (std::abs(value) < 0x1p16F) {
    bits = (magnitude - ((127U - 15U) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  }
  return static_cast<std::uint16_t>(std::signbit(value) ? bits | 0x8000 : bits);
}

double from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = fraction * 0x1p-24;
  if (exponent != 0) magnitude = (1024 + fraction) * 0x1p-25 * (1U << exponent);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -magnitude : magnitude;
}

// By the formats' definitions, so that the library's conversions are not checked against
// themselves.
struct Float8Format {
  DataType type;
  int fraction_bits;
  int least_exponent;  // Of a normal number.
  double largest;

  [[nodiscard]] std::uint8_t encode(float value) const {
    const int sign = std::signbit(value) ? 0x80 : 0;
    if (std::isinf(value) && type == e5m2) return sign | 0x7c;
    if (!std::isfinite(value)) return poison_of(type);
    const double magnitude = std::min<double>(std::abs(value), largest);
    const int exponent = std::max(std::ilogb(magnitude), least_exponent);
    const int code = ((exponent - least_exponent) << fraction_bits) +
                     static_cast<int>(std::rint(std::ldexp(magnitude, fraction_bits - exponent)));
    return code == 0 && is_fnuz(type) ? 0 : sign | code;
  }

  [[nodiscard]] double decode(std::uint8_t bits) const {
    const int code = bits & 0x7f;
    const int doublings = std::max((code >> fraction_bits) - 1, 0);
    double magnitude =
        std::ldexp(code - (doublings << fraction_bits), least_exponent + doublings - fraction_bits);
    if (magnitude > largest || (bits == 0x80 && is_fnuz(type))) magnitude = NAN;
    if (code == 0x7c && type == e5m2) magnitude = INFINITY;
    return bits >= 0x80 ? -magnitude : magnitude;
  }
};

Float8Format format_of(DataType type) {
  constexpr Float8Format formats[] = {{e4m3, 3, -6, 448},
                                      {e5m2, 2, -14, 57344},
                                      {e4m3_fnuz, 3, -7, 240},
                                      {e5m2_fnuz, 2, -15, 57344}};
  return *std::ranges::find(formats, type, &Float8Format::type);
}

// A sign, two bits of exponent with a bias of 1, and one bit of fraction.
double from_e2m1(int code) {
  const int exponent = code >> 1 & 3, fraction = code & 1;
  const double magnitude = exponent == 0 ? fraction / 2.0 : std::ldexp(2 + fraction, exponent - 2);
  return code >= 8 ? -magnitude : magnitude;
}

double from_4_bits(DataType type, int code) { return type == i4 ? code - 8 : from_e2m1(code); }

// The nearest code, and of two the even one.
std::uint8_t to_4_bits(DataType type, double x) {
  const auto distance = [&](int code) {
    const double value = from_4_bits(type, code);
    return std::tuple(std::abs(value - x), code % 2, std::signbit(value) != std::signbit(x));
  };
  int best = 0;
  for (int code = 1; code < 16; ++code) best = distance(code) < distance(best) ? code : best;
  return static_cast<std::uint8_t>(best);
}

std::uint8_t to_e8m0(double x) {
  return std::isnan(x) ? 255
                       : static_cast<std::uint8_t>(std::clamp(std::ilogb(x), -127, 127) + 127);
}

template <class T>
T saturated(double x) {
  using Limits = std::numeric_limits<T>;
  return static_cast<T>(std::clamp<double>(std::rint(x), Limits::min(), Limits::max()));
}

template <class F>
std::vector<std::byte> convert(std::span<const double> parts, const F& round) {
  std::vector<std::byte> bytes(parts.size() * sizeof(round(0.0)));
  std::byte* out = bytes.data();
  for (std::int64_t i = 0; i < std::ssize(parts); ++i) store(out, i, round(parts[i]));
  return bytes;
}

}  // namespace

double epsilon_of(DataType type) {
  if (is_float8(type)) return std::ldexp(1, -format_of(type).fraction_bits);
  if (type == f16) return 0x1p-10;
  if (type == bf16) return 0x1p-7;
  return is_integer(type) ? 0 : info(type).real == f32 ? 0x1p-23 : 0x1p-52;
}

bool device_may_round_exact_sums(DataType input) {
  return !ck::detail::emulated && (info(input).bytes == 2 || is_float8(input)) &&
         ck::detail::current_device().chip.starts_with("gfx1");
}

std::vector<std::byte> encode(DataType type, std::span<const double> parts) {
  if (is_float8(type))
    return convert(parts, [in = format_of(type)](float x) { return in.encode(x); });
  if (is_4_bit(type)) return convert(parts, [type](double x) { return to_4_bits(type, x); });
  if (type == e8m0) return convert(parts, to_e8m0);
  if (type == f16) return convert(parts, [](float x) { return to_half(x); });
  if (type == bf16) return convert(parts, [](float x) { return ck::bfloat16_t(x).bits; });
  if (type == i8) return convert(parts, saturated<std::int8_t>);
  if (type == i32) return convert(parts, saturated<std::int32_t>);
  if (info(type).real == f32) return convert(parts, [](double x) { return static_cast<float>(x); });
  return convert(parts, [](double x) { return x; });
}

Values rounded_to(DataType type, Values parts) {
  const std::vector<std::byte> encoded = encode(type, parts);
  for (std::int64_t i = 0; i < std::ssize(parts); ++i) {
    parts[i] = decode(type, encoded.data(), i * info(type).pack);
  }
  return parts;
}

double decode(DataType type, const std::byte* parts, std::int64_t index) {
  if (is_float8(type)) return format_of(type).decode(load<std::uint8_t>(parts, index));
  if (is_4_bit(type)) {
    return from_4_bits(type, load<std::uint8_t>(parts, index / 2) >> 4 * (index % 2) & 15);
  }
  if (type == e8m0) {
    const int code = load<std::uint8_t>(parts, index);
    return code == 255 ? NAN : std::ldexp(1, code - 127);
  }
  if (type == f16) return from_half(load<std::uint16_t>(parts, index));
  if (type == bf16) return std::bit_cast<float>(load<std::uint16_t>(parts, index) * 0x10000U);
  if (type == i8) return load<std::int8_t>(parts, index);
  if (type == i32) return load<std::int32_t>(parts, index);
  return info(type).real == f32 ? load<float>(parts, index) : load<double>(parts, index);
}

}  // namespace profiler
