#include "encoding.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace c_test {
namespace {

using Code = std::uint64_t;

// A sign, an exponent and a fraction.
struct FloatFormat {
  int exponent_bits, fraction_bits;

  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] Code sign() const { return Code{1} << (exponent_bits + fraction_bits); }

  [[nodiscard]] double decode(Code code) const {
    const Code magnitude = code & (sign() - 1);
    if (magnitude == sign() - 1 && exponent_bits > 2) return NAN;  // E2M1 has none.
    const int exponent = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
    const Code digits = magnitude - (static_cast<Code>(exponent - 1) << fraction_bits);
    const double value = std::ldexp(static_cast<double>(digits), exponent - bias() - fraction_bits);
    return code == magnitude ? value : -value;
  }

  [[nodiscard]] Code encode(double value) const {
    const int exponent = value == 0 ? 1 : std::max(std::ilogb(value) + bias(), 1);
    const double digits = std::ldexp(std::abs(value), fraction_bits + bias() - exponent);
    return (std::signbit(value) ? sign() : 0) + (static_cast<Code>(exponent - 1) << fraction_bits) +
           static_cast<Code>(digits);
  }
};

FloatFormat format_of(ckgemm_type type) {
  if (type == CKGEMM_F16) return {5, 10};
  if (type == CKGEMM_BF16) return {8, 7};
  if (type == CKGEMM_F32 || type == CKGEMM_C32) return {8, 23};
  if (type == CKGEMM_F64 || type == CKGEMM_C64) return {11, 52};
  if (type == CKGEMM_E4M3) return {4, 3};
  if (type == CKGEMM_E2M1) return {2, 1};
  throw std::logic_error("the tests know no such format");
}

bool is_integer(ckgemm_type type) {
  return type == CKGEMM_INT8 || type == CKGEMM_INT32 || type == CKGEMM_INT64;
}

int bits_of_part(ckgemm_type type) { return bits_of(type) / (is_complex(type) ? 2 : 1); }

double load_part(ckgemm_type type, const Bytes& bytes, int index) {
  const int bits = bits_of_part(type), unused = 64 - bits;
  Code code = 0;
  std::memcpy(&code, &bytes.at(index * bits / 8), (bits + 7) / 8);
  if (bits == 4) code = code >> (index % 2 * 4) & 15;
  if (type == CKGEMM_INT4) return static_cast<double>(code) - 8;
  if (type == CKGEMM_E8M0) return std::ldexp(1, static_cast<int>(code) - 127);
  if (!is_integer(type)) return format_of(type).decode(code);
  return static_cast<double>(std::bit_cast<std::int64_t>(code << unused) >> unused);
}

void store_part(ckgemm_type type, double value, Bytes& bytes, int index) {
  const int bits = bits_of_part(type);
  Code code = type == CKGEMM_INT4   ? static_cast<Code>(value + 8)
              : type == CKGEMM_E8M0 ? static_cast<Code>(std::ilogb(value) + 127)
              : is_integer(type)    ? static_cast<Code>(static_cast<std::int64_t>(value))
                                    : format_of(type).encode(value);
  std::uint8_t& first = bytes.at(index * bits / 8);
  if (bits == 4) code = index % 2 == 0 ? (first & 0xf0) | code : (first & 0xf) | code << 4;
  std::memcpy(&first, &code, (bits + 7) / 8);
}

}  // namespace

int bits_of(ckgemm_type type) {
  if (type == CKGEMM_INT4 || type == CKGEMM_E2M1) return 4;
  if (type == CKGEMM_F16 || type == CKGEMM_BF16) return 16;
  if (type == CKGEMM_F32 || type == CKGEMM_INT32) return 32;
  if (type == CKGEMM_F64 || type == CKGEMM_C32 || type == CKGEMM_INT64) return 64;
  return type == CKGEMM_C64 ? 128 : 8;
}

Number load(ckgemm_type type, const Bytes& bytes, int index) {
  if (!is_complex(type)) return load_part(type, bytes, index);
  return {load_part(type, bytes, 2 * index), load_part(type, bytes, 2 * index + 1)};
}

void store(ckgemm_type type, Number number, Bytes& bytes, int index) {
  store_part(type, number.real(), bytes, is_complex(type) ? 2 * index : index);
  if (is_complex(type)) store_part(type, number.imag(), bytes, 2 * index + 1);
}

}  // namespace c_test
