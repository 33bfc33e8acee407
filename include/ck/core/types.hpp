// The number types, their run-time names, and conversions between them.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "ck/core/math.hpp"

#if defined(CK_BACKEND_CUDA)
#include <cuda_fp16.h>
#endif

namespace ck::inline v1 {

#if defined(CK_BACKEND_CUDA)
using half_t = __half;
#else
using half_t = _Float16;
#endif

// The upper half of a float. Conversion rounds to nearest, ties to even.
struct bfloat16_t {
  std::uint16_t bits;

  bfloat16_t() = default;
  CK_HOST_DEVICE explicit bfloat16_t(float value) {
    const auto word = detail::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    const std::uint32_t rounded = word + 0x7fffU + (word >> 16 & 1U);
    bits = static_cast<std::uint16_t>((is_nan ? word | 0x400000U : rounded) >> 16);
  }
  CK_HOST_DEVICE explicit operator float() const {
    return detail::bit_cast<float>(std::uint32_t{bits} << 16);
  }
};

// Laid out as std::complex and the BLAS complex types are.
template <class T>
struct complex {
  T real;
  T imag;

  CK_HOST_DEVICE friend constexpr complex operator+(complex a, complex b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  CK_HOST_DEVICE friend constexpr complex operator*(complex a, complex b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  CK_HOST_DEVICE friend constexpr bool operator==(complex a, complex b) {
    return a.real == b.real && a.imag == b.imag;
  }
};

// A factor such as alpha, in a form that holds any type's exactly: 1.5, or {0, -1}.
struct Scalar {
  double real;
  double imag;

  constexpr Scalar(double real_part = 0, double imag_part = 0)  // NOLINT(*-explicit-*)
      : real(real_part), imag(imag_part) {}
  friend constexpr bool operator==(const Scalar&, const Scalar&) = default;
};

namespace detail {

// c32 and c64 are named by the width of one part, as in rocBLAS's f32_c and f64_c.
enum class DataType : std::uint8_t { f16, bf16, f32, f64, i8, i32, c32, c64 };

struct TypeInfo {
  std::string_view name;
  int bytes;
  DataType accumulator;
  DataType real;  // The type of one part of a complex number; else the type itself.
};

constexpr TypeInfo info(DataType type) {
  using enum DataType;
  constexpr TypeInfo table[] = {
      {"f16", 2, f32, f16}, {"bf16", 2, f32, bf16}, {"f32", 4, f32, f32}, {"f64", 8, f64, f64},
      {"int8", 1, i32, i8}, {"int32", 4, i32, i32}, {"c32", 8, c32, f32}, {"c64", 16, c64, f64},
  };
  return table[static_cast<int>(type)];
}

constexpr bool is_complex(DataType type) { return info(type).real != type; }

// Calls visitor(T{}) with the C++ type that `type` names.
template <class F>
constexpr decltype(auto) visit_type(DataType type, const F& visitor) {
  switch (type) {
    case DataType::f16:
      return visitor(half_t{});
    case DataType::bf16:
      return visitor(bfloat16_t{});
    case DataType::f32:
      return visitor(float{});
    case DataType::f64:
      return visitor(double{});
    case DataType::i8:
      return visitor(std::int8_t{});
    case DataType::i32:
      return visitor(std::int32_t{});
    case DataType::c32:
      return visitor(complex<float>{});
    case DataType::c64:
      break;
  }
  return visitor(complex<double>{});
}

template <class... T>
struct TypeList {
  template <int I>
  using Nth = std::tuple_element_t<I, std::tuple<T...>>;

  template <class U>
  static constexpr DataType find() {
    static_assert((std::is_same_v<U, T> || ...),
                  "use ck::half_t, ck::bfloat16_t, float, double, std::int8_t, std::int32_t or "
                  "ck::complex as the element type");
    int index = 0;
    static_cast<void>(((!std::is_same_v<U, T> && ++index > 0) && ...));
    return static_cast<DataType>(index);
  }
};

using AllTypes = TypeList<half_t, bfloat16_t, float, double, std::int8_t, std::int32_t,
                          complex<float>, complex<double>>;

template <DataType Type>
using TypeOf = AllTypes::Nth<static_cast<int>(Type)>;

template <class T>
inline constexpr DataType data_type = AllTypes::find<std::remove_const_t<T>>();

template <class T>
using AccumulatorOf = TypeOf<info(data_type<T>).accumulator>;

template <class T>
using RealOf = TypeOf<info(data_type<T>).real>;

template <class T>
inline constexpr bool is_complex_v = is_complex(data_type<T>);

// `value` as an accumulator's type.
template <class T>
constexpr T from_scalar(Scalar value) {
  if constexpr (is_complex_v<T>) {
    return {static_cast<RealOf<T>>(value.real), static_cast<RealOf<T>>(value.imag)};
  } else {
    return static_cast<T>(value.real);
  }
}

// a * b + c, with one rounding for real numbers. Integers wrap, as the matrix instructions do.
template <class T>
CK_HOST_DEVICE constexpr T multiply_add(T a, T b, T c) {
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::uint32_t;
    return static_cast<T>(Unsigned(a) * Unsigned(b) + Unsigned(c));
  } else if constexpr (std::is_same_v<T, float>) {
    return __builtin_fmaf(a, b, c);
  } else if constexpr (std::is_same_v<T, double>) {
    return __builtin_fma(a, b, c);
  } else {
    return a * b + c;
  }
}

// a * b. Integers wrap.
template <class T>
CK_HOST_DEVICE constexpr T multiply(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return multiply_add<T>(a, b, 0);
  } else {
    return a * b;
  }
}

// a + b. Integers wrap.
template <class T>
CK_HOST_DEVICE constexpr T add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return multiply_add<T>(a, 1, b);
  } else {
    return a + b;
  }
}

}  // namespace detail
}  // namespace ck::inline v1
