// Integer helpers and small fixed-size containers, for host and device code alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ck/core/macros.hpp"

namespace ck::inline v1::detail {

template <class T>
CK_HOST_DEVICE constexpr T min_of(T a, std::type_identity_t<T> b) {
  return b < a ? b : a;
}

template <class T>
CK_HOST_DEVICE constexpr T max_of(T a, std::type_identity_t<T> b) {
  return a < b ? b : a;
}

template <class T>
CK_HOST_DEVICE constexpr T ceil_div(T a, std::type_identity_t<T> b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <class T>
CK_HOST_DEVICE constexpr T round_up(T a, std::type_identity_t<T> b) {
  return ceil_div(a, b) * b;
}

CK_HOST_DEVICE constexpr bool is_power_of_two(int x) { return x > 0 && (x & (x - 1)) == 0; }

// The largest power of two that divides x.
CK_HOST_DEVICE constexpr int largest_pow2_divisor(int x) { return x & -x; }

CK_HOST_DEVICE constexpr int ceil_log2(std::int64_t x) {
  int bits = 0;
  while ((std::int64_t{1} << bits) < x) ++bits;
  return bits;
}

template <class To, class From>
CK_HOST_DEVICE To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

// N values that move together, aligned so that one access of up to 16 bytes can carry them.
template <class T, int N>
struct alignas(min_of(largest_pow2_divisor(int{sizeof(T)} * N), 16)) Vec {
  T values[N];

  CK_HOST_DEVICE constexpr T& operator[](int i) { return values[i]; }
  CK_HOST_DEVICE constexpr const T& operator[](int i) const { return values[i]; }
};

// A chunk is a vector of 16 bytes: the widest access on every target, and the unit in which
// operands move from global memory to LDS and on to registers.
inline constexpr int chunk_bytes = 16;
using Chunk = Vec<std::uint32_t, chunk_bytes / 4>;

// A multiple of a stride. That of a single line may be any number, so this wraps on overflow.
CK_HOST_DEVICE std::int64_t stride_times(std::uint64_t stride, int factor) {
  return static_cast<std::int64_t>(stride * factor);
}

// Whether a pointer and its strides are all multiples of 16 bytes. `strides` are in elements, and
// ORed together.
CK_HOST_DEVICE bool in_whole_chunks(const void* data, std::uint64_t strides, int element_bytes) {
  return (reinterpret_cast<std::uintptr_t>(data) | strides * element_bytes) % chunk_bytes == 0;
}

template <int I>
struct Constant {
  static constexpr int value = I;
};

template <class F, int... I>
CK_HOST_DEVICE void for_each_constant(const F& body, std::integer_sequence<int, I...> /*all*/) {
  (body(Constant<I>{}), ...);
}

// Calls body(Constant<0>{}) ... body(Constant<N - 1>{}), for loops whose index must be constexpr.
template <int N, class F>
CK_HOST_DEVICE void static_for(const F& body) {
  for_each_constant(body, std::make_integer_sequence<int, N>{});
}

// A tuple that device code may use.
template <int I, class T>
struct Slot {
  T value;
};

template <class Indices, class... T>
struct SlotsOf;

template <int... I, class... T>
struct SlotsOf<std::integer_sequence<int, I...>, T...> : Slot<I, T>... {};

template <class... T>
using Slots = SlotsOf<std::make_integer_sequence<int, sizeof...(T)>, T...>;

template <int I, class T>
CK_HOST_DEVICE constexpr T& slot(Slot<I, T>& slots) {
  return slots.value;
}

template <int I, class T>
CK_HOST_DEVICE constexpr const T& slot(const Slot<I, T>& slots) {
  return slots.value;
}

// Divides numbers below 2^31 with a multiply and a shift: GPUs have no integer divider.
class Divisor {
 public:
  constexpr Divisor() = default;
  explicit constexpr Divisor(int value)
      : value_(value),
        shift_(31 + ceil_log2(value)),
        multiplier_(static_cast<std::uint32_t>(ceil_div(std::uint64_t{1} << shift_, value))) {}

  [[nodiscard]] CK_HOST_DEVICE constexpr int value() const { return value_; }

  [[nodiscard]] CK_HOST_DEVICE constexpr int quotient(int x) const {
    return static_cast<int>(std::uint64_t{multiplier_} * static_cast<std::uint32_t>(x) >> shift_);
  }

  // Returns x % value(), and replaces x by x / value().
  CK_HOST_DEVICE constexpr int take_digit(int& x) const {
    const int whole = x;
    x = quotient(whole);
    return whole - x * value_;
  }

 private:
  int value_ = 1;
  int shift_ = 31;
  std::uint32_t multiplier_ = 1U << 31;
};

}  // namespace ck::inline v1::detail
