// Composable Kernel's element-wise operations. The compiled kernels only take their parameters;
// clients call them for their own references.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "ck/client/types.hpp"
#include "ck/core/macros.hpp"

namespace ck {
inline namespace v1 {
namespace detail::client {

template <class T>
CK_HOST_DEVICE auto widened(T x) {
  static_assert(!std::is_same_v<T, f8_t>, "convert f8_t yourself, or use a ck::float8 type");
  if constexpr (std::is_same_v<T, bhalf_t>) {
    const std::uint32_t word = std::uint32_t{x} << 16;
    float value = 0;
    __builtin_memcpy(&value, &word, sizeof value);
    return value;
  } else if constexpr (std::is_same_v<T, half_t>) {
    return static_cast<float>(x);
  } else {
    return x;
  }
}

// To bf16 it rounds to nearest, as the kernels do.
template <class T, class U>
CK_HOST_DEVICE void store(T& out, U x) {
  static_assert(!std::is_same_v<T, f8_t>, "convert f8_t yourself, or use a ck::float8 type");
  if constexpr (std::is_same_v<T, bhalf_t>) {
    const auto value = static_cast<float>(x);
    std::uint32_t word = 0;
    __builtin_memcpy(&word, &value, sizeof word);
    out = (value != value ? word | 0x400000U : word + 0x7fffU + (word >> 16 & 1U)) >> 16;
  } else {
    out = static_cast<T>(x);
  }
}

// The sum of all inputs, through GELU's approximation by tanh.
template <int Tensors>
struct SumThenFastGelu {
  template <class Out, class... In>
  CK_HOST_DEVICE void operator()(Out& out, const In&... in) const {
    static_assert(sizeof...(In) == Tensors + 1, "pass the product, and then each tensor's element");
    const float x = (... + widened(in));
    store(out, x / (1 + expf(-2 * x * (0.035677F * x * x + 0.797885F))));
  }
};

}  // namespace detail::client

namespace tensor_operation::element_wise {

struct PassThrough {
  template <class Y, class X>
  CK_HOST_DEVICE void operator()(Y& y, const X& x) const {
    if constexpr (std::is_same_v<X, Y>) {
      y = x;
    } else {
      detail::client::store(y, detail::client::widened(x));
    }
  }
};

struct Scale {
  CK_HOST_DEVICE Scale(float scale = 1) : scale_(scale) {}  // NOLINT(*-explicit-*)

  template <class Y, class X>
  CK_HOST_DEVICE void operator()(Y& y, const X& x) const {
    using namespace detail::client;
    store(y, scale_ * widened(x));
  }

  float scale_;
};

struct Bilinear {
  CK_HOST_DEVICE Bilinear(float alpha = 1, float beta = 1)  // NOLINT(*-explicit-*)
      : alpha_(alpha), beta_(beta) {}

  template <class E, class C, class D>
  CK_HOST_DEVICE void operator()(E& e, const C& c, const D& d) const {
    using namespace detail::client;
    store(e, alpha_ * widened(c) + beta_ * widened(d));
  }

  float alpha_;
  float beta_;
};

struct Add {
  template <class E, class C, class D>
  CK_HOST_DEVICE void operator()(E& e, const C& c, const D& d) const {
    using namespace detail::client;
    store(e, widened(c) + widened(d));
  }
};

struct AddRelu {
  template <class E, class C, class D>
  CK_HOST_DEVICE void operator()(E& e, const C& c, const D& d) const {
    using namespace detail::client;
    const auto sum = widened(c) + widened(d);
    store(e, sum < 0 ? 0 : sum);
  }
};

struct FastGelu : detail::client::SumThenFastGelu<0> {};
struct AddFastGelu : detail::client::SumThenFastGelu<1> {};
struct AddAddFastGelu : detail::client::SumThenFastGelu<2> {};

struct AddMultiply {
  template <class E, class C, class D0, class D1>
  CK_HOST_DEVICE void operator()(E& e, const C& c, const D0& d0, const D1& d1) const {
    using namespace detail::client;
    store(e, (widened(c) + widened(d0)) * widened(d1));
  }
};

struct MultiplyMultiply {
  template <class E, class C, class D0, class D1>
  CK_HOST_DEVICE void operator()(E& e, const C& c, const D0& d0, const D1& d1) const {
    using namespace detail::client;
    store(e, widened(c) * widened(d0) * widened(d1));
  }
};

}  // namespace tensor_operation::element_wise
}  // namespace v1
}  // namespace ck
