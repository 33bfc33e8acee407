// The number types, their run-time names, and conversions between them.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "ck/core/float8.hpp"
#include "ck/core/math.hpp"
#include "ck/core/narrow_types.hpp"

#if defined(CK_BACKEND_CUDA)
#include <cuda_fp16.h>
#elif !defined(__FLT16_MAX__) && !defined(__HIP__)
#error "ckgemm needs the type _Float16: use GCC 16, clang 15 or a later one"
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

namespace detail {

// Our type with the same bits as one of HIP's or the standard's: see arch/foreign_types.hpp.
template <class T>
struct SameBits : std::type_identity<T> {};

template <class T>
using OwnType = typename SameBits<std::remove_const_t<T>>::type;

template <class T>
struct Parts : std::type_identity<T> {};

template <class T>
struct Parts<complex<T>> : std::type_identity<T> {};

// These two take any type, as a functor may return any.
template <class T>
using RealOf = typename Parts<OwnType<T>>::type;

template <class T>
inline constexpr bool is_complex_v = !std::is_same_v<RealOf<T>, OwnType<T>>;

}  // namespace detail

// How fp32 inputs may be multiplied. Each allows those before it, and the fastest is taken.
enum class Precision : std::uint8_t {
  full,   // In fp32 arithmetic.
  split,  // As sums of three bf16 parts, on the 16-bit matrix units, about as accurately.
  tf32,   // Rounded to 11 significant bits.
};

namespace detail {

constexpr std::string_view name_of(Precision precision) {
  constexpr std::string_view names[] = {"full", "split", "tf32"};
  return names[static_cast<int>(precision)];
}

// A float that was rounded to 11 significant bits, ties away from zero. Only LDS holds these.
struct tf32_t {
  std::uint32_t bits;

  tf32_t() = default;
  CK_HOST_DEVICE explicit tf32_t(float value) {
    const auto word = bit_cast<std::uint32_t>(value);
    bits = (value != value ? word | 0x400000U : word + 0x1000U) & ~0x1fffU;
  }
  CK_HOST_DEVICE explicit operator float() const { return bit_cast<float>(bits); }
};

// c32 and c64 are named by the width of one part, as in rocBLAS's f32_c and f64_c.
enum class DataType : std::uint8_t {
  f16,
  bf16,
  f32,
  f64,
  i8,
  i32,
  c32,
  c64,
  tf32,
  e4m3,
  e5m2,
  e4m3_fnuz,
  e5m2_fnuz,
  i4,
  e2m1,
  e8m0
};

struct TypeInfo {
  std::string_view name;
  int bytes;  // Of the C++ type.
  DataType accumulator;
  DataType real;  // The type of one part of a complex number; else the type itself.
  int pack = 1;   // The elements that the C++ type holds.

  [[nodiscard]] constexpr int bits() const { return 8 * bytes / pack; }
};

namespace type_rows {
using enum DataType;
inline constexpr TypeInfo table[] = {
    {.name = "f16", .bytes = 2, .accumulator = f32, .real = f16},
    {.name = "bf16", .bytes = 2, .accumulator = f32, .real = bf16},
    {.name = "f32", .bytes = 4, .accumulator = f32, .real = f32},
    {.name = "f64", .bytes = 8, .accumulator = f64, .real = f64},
    {.name = "int8", .bytes = 1, .accumulator = i32, .real = i8},
    {.name = "int32", .bytes = 4, .accumulator = i32, .real = i32},
    {.name = "c32", .bytes = 8, .accumulator = c32, .real = f32},
    {.name = "c64", .bytes = 16, .accumulator = c64, .real = f64},
    {.name = "tf32", .bytes = 4, .accumulator = f32, .real = tf32},
    {.name = "e4m3", .bytes = 1, .accumulator = f32, .real = e4m3},
    {.name = "e5m2", .bytes = 1, .accumulator = f32, .real = e5m2},
    {.name = "e4m3fnuz", .bytes = 1, .accumulator = f32, .real = e4m3_fnuz},
    {.name = "e5m2fnuz", .bytes = 1, .accumulator = f32, .real = e5m2_fnuz},
    {.name = "int4", .bytes = 1, .accumulator = f32, .real = i4, .pack = 2},
    {.name = "e2m1", .bytes = 1, .accumulator = f32, .real = e2m1, .pack = 2},
    {.name = "e8m0", .bytes = 1, .accumulator = f32, .real = e8m0},
};
}  // namespace type_rows

constexpr const TypeInfo& info(DataType type) { return type_rows::table[static_cast<int>(type)]; }

constexpr bool is_complex(DataType type) { return info(type).real != type; }
constexpr bool is_float8(DataType type) {
  return type >= DataType::e4m3 && type <= DataType::e5m2_fnuz;
}
constexpr bool is_4_bit(DataType type) { return info(type).pack == 2; }
// Whether outputs and an epilogue's tensors can have this type too, and not just inputs or scales.
constexpr bool is_number(DataType type) { return type < DataType::i4; }

template <class... T>
struct TypeList {
  template <int I>
  using Nth = std::tuple_element_t<I, std::tuple<T...>>;

  // -1 if the list lacks U.
  template <class U>
  static constexpr int index_of() {
    int index = 0;
    return ((std::is_same_v<U, T> || ++index < 0) || ...) ? index : -1;
  }
};

using AllTypes =
    TypeList<half_t, bfloat16_t, float, double, std::int8_t, std::int32_t, complex<float>,
             complex<double>, tf32_t, float8_e4m3_t, float8_e5m2_t, float8_e4m3_fnuz_t,
             float8_e5m2_fnuz_t, int4x2_t, float4_e2m1x2_t, float8_e8m0_t>;

template <DataType Type>
using TypeOf = AllTypes::Nth<static_cast<int>(Type)>;

template <class T>
inline constexpr int type_index = AllTypes::index_of<OwnType<T>>();

template <class T>
inline constexpr bool is_supported = type_index<T> >= 0 && is_number(DataType(type_index<T>));

// Not a template on the type, so that a file gets this error once.
template <bool Supported>
constexpr void require_supported() {
  static_assert(Supported,
                "use one of these element types: ck::half_t or __half; ck::bfloat16_t, "
                "hip_bfloat16 or __hip_bfloat16; float; double; std::int8_t; std::int32_t; "
                "ck::float8_* or __hip_fp8_*; ck::complex or std::complex of float or double, "
                "hipFloatComplex or hipDoubleComplex");
}

// After that error, f16 stands in for the type, so that no others follow.
template <class T>
inline constexpr DataType data_type = [] {
  if constexpr (type_index<T> >= 0) {
    return static_cast<DataType>(type_index<T>);
  } else {
    static_cast<void>(&require_supported<is_supported<T>>);
    return DataType::f16;
  }
}();

template <class T>
using AccumulatorOf = TypeOf<info(data_type<T>).accumulator>;

// Rounds to nearest, and a real number goes through float to a narrower one. To an integer, a real
// number saturates and NaN gives 0. Any integer saturates to int8, and a 64-bit one to int32.
template <class To, class From>
CK_HOST_DEVICE To convert(From from) {
  [[maybe_unused]] constexpr bool is_int64 = std::is_integral_v<From> && sizeof(From) == 8;
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (!std::is_same_v<From, OwnType<From>>) {
    return convert<To>(bit_cast<OwnType<From>>(from));
  } else if constexpr (is_complex_v<From>) {
    static_assert(is_complex_v<To>, "give a complex result a complex output");
    To to{};
    if constexpr (is_complex_v<To>) {
      to = {convert<RealOf<To>>(from.real), convert<RealOf<To>>(from.imag)};
    }
    return to;
  } else if constexpr (is_complex_v<To>) {
    return {convert<RealOf<To>>(from), 0};
  } else if constexpr (std::is_same_v<To, std::int8_t>) {
    using Whole = std::conditional_t<std::is_unsigned_v<From>, std::int64_t, std::int32_t>;
    return static_cast<To>(max_of(min_of(convert<Whole>(from), 127), -128));
  } else if constexpr (std::is_same_v<To, std::int32_t> && is_int64) {
    return static_cast<To>(max_of(min_of(static_cast<std::int64_t>(from), INT32_MAX), INT32_MIN));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From> &&
                       sizeof(From) >= 4) {  // From C++23 on, half_t is floating-point too.
    const From whole = sizeof(From) == 4 ? __builtin_rintf(from) : __builtin_rint(from);
    if (whole >= From{0x1p31}) return INT32_MAX;
    if (whole > From{-0x1p31}) return static_cast<To>(whole);
    return whole < 0 ? INT32_MIN : 0;
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    return convert<To>(static_cast<float>(from));
  } else if constexpr (std::is_class_v<To> || std::is_class_v<From> || std::is_same_v<To, half_t>) {
    return static_cast<To>(static_cast<float>(from));
  } else {
    return static_cast<To>(from);  // NOLINT(*-char-misuse)
  }
}

template <class To, class From, int N>
CK_DEVICE Vec<To, N> converted(const Vec<From, N>& from) {
  Vec<To, N> to;
  CK_UNROLL
  for (int i = 0; i < N; ++i) to[i] = convert<To>(from[i]);
  return to;
}

// A Stored number that is rounded to Input before it is multiplied.
template <class Stored, class Input>
struct Rounded {
  Stored value;

  CK_HOST_DEVICE explicit operator float() const { return convert<float>(convert<Input>(value)); }
};

template <class Stored, class Input>
inline constexpr DataType data_type<Rounded<Stored, Input>> = data_type<Stored>;

}  // namespace detail

// A factor such as alpha, in a form that holds any type's exactly: 1.5, or {0, -1}.
struct Scalar {
  double real;
  double imag;

  constexpr Scalar(double real_part = 0, double imag_part = 0)  // NOLINT(*-explicit-*)
      : real(real_part), imag(imag_part) {}

  template <class T, class Own = detail::OwnType<T>>
    requires detail::is_complex_v<T>
  constexpr Scalar(const T& value)  // NOLINT(*-explicit-*)
      : Scalar(__builtin_bit_cast(Own, value).real, __builtin_bit_cast(Own, value).imag) {}

  template <class T>
    requires(std::is_class_v<T> && detail::is_supported<T> && !detail::is_complex_v<T>)
  Scalar(const T& value) : Scalar(detail::convert<float>(value)) {}  // NOLINT(*-explicit-*)

  friend constexpr bool operator==(const Scalar&, const Scalar&) = default;
};

namespace detail {

// Whether it is real and its magnitude is below a bound. That is tested on the bits, since
// -ffast-math would let a NaN through a comparison.
inline bool is_real_below(Scalar value, double bound) {
  return value.imag == 0 &&
         bit_cast<std::uint64_t>(value.real) << 1 < bit_cast<std::uint64_t>(bound) << 1;
}

inline bool is_int32(Scalar value) {
  return is_real_below(value, 0x1p31) && value.real == static_cast<std::int32_t>(value.real);
}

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
    using Unsigned = std::make_unsigned_t<decltype(a * b)>;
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
