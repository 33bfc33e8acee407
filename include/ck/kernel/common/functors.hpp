// What ck::gemm can do to each accumulator before it is stored, in the same kernel. The public API
// and its messages call an accumulator's value, scaled by alpha, the "sum".
//
//   ck::gemm(a, b, e, ck::plus(ck::row_major(bias, 1, n)) | ck::gelu());
//   ck::gemm(a, b, e, ck::fuse(MyFunctor{}, d0, d1));
//
// A tensor with one row, one column or one matrix is repeated over the rest.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ck/arch/math.hpp"
#include "ck/core/matrix.hpp"
#include "ck/core/types.hpp"

namespace ck::inline v1 {

template <class Functor, class... Tensors>
struct Epilogue {
  static_assert(sizeof...(Tensors) <= 4, "give an epilogue at most four tensors");
  static_assert(std::is_class_v<Functor> && std::is_trivially_copyable_v<Functor>,
                "make the functor a trivially copyable struct: it is copied to the device");

  Functor functor;
  std::tuple<Tensors...> tensors;
};

// Stores functor(sum, elements of the tensors...). Its operator() is const and CK_HOST_DEVICE.
// Narrow types reach it as float, and int8_t as int32_t.
template <class Functor, class... T, Order... Orders>
Epilogue<Functor, Matrix<T, Orders>...> fuse(Functor functor, Matrix<T, Orders>... tensors) {
  return {functor, {tensors...}};
}

namespace detail {

// The type in which our functors compute. It widens the narrow type that a user's functor may
// return to the next one in a chain.
template <class T>
using Widened =
    std::conditional_t<is_supported<T> && sizeof(T) <= 2 && !std::is_integral_v<T>, float, T>;

}  // namespace detail

// The activations, as functors that users' own may call.

struct Relu {
  template <class T>
  CK_HOST_DEVICE detail::Widened<T> operator()(T sum) const {
    static_assert(!detail::is_complex_v<T>, "ReLU needs real sums");
    auto x = detail::convert<detail::Widened<T>>(sum);
    if constexpr (!detail::is_complex_v<T>) x = x < 0 ? 0 : x;
    return x;
  }
};

namespace detail {

template <class T>
CK_HOST_DEVICE float to_float(T x) {
  static_assert(std::is_same_v<Widened<T>, float> || std::is_integral_v<T>,
                "GELU, SiLU and the sigmoid have fp32's accuracy: for other sums, write a functor");
  return convert<float>(x);
}

}  // namespace detail

// x times the normal distribution's share below x, to within 1e-6 and fp32's rounding.
struct Gelu {
  template <class T>
  CK_HOST_DEVICE float operator()(T sum) const {
    // A fit to the logarithm of the tail beyond |x|. Past 6, the tail is too small to matter.
    const float x = detail::to_float(sum), a = detail::min_of(x < 0 ? -x : x, 6);
    const float fit[] = {2.90900698e-5F,
                         -7.19880336e-4F,
                         7.8852158e-3F,
                         -5.30803353e-2F,
                         -0.459023118F,
                         -1.15112376F,
                         -1};
    float log_tail = 0;
    CK_UNROLL
    for (const float coefficient : fit) log_tail = detail::multiply_add(log_tail, a, coefficient);
    return Relu{}(x)-a * detail::arch::exp2(log_tail);
  }
};

// GELU's usual approximation by tanh, to within 2e-5 of that formula.
struct FastGelu {
  template <class T>
  CK_HOST_DEVICE float operator()(T sum) const {
    return detail::arch::gated_by_tanh(detail::to_float(sum), 0.797884561F, 0.0356774081F);
  }
};

struct Silu {
  template <class T>
  CK_HOST_DEVICE float operator()(T sum) const {
    const float x = detail::to_float(sum);
    return detail::arch::gated(x, -1.44269504F * x);
  }
};

struct Sigmoid {
  template <class T>
  CK_HOST_DEVICE float operator()(T sum) const {
    return detail::arch::gated(1, -1.44269504F * detail::to_float(sum));
  }
};

namespace detail {

// Calls a functor, or gives one error if it does not fit. This is a device function alone, because
// nvcc only warns where a function for both sides calls one that is for the host.
template <class Functor, class Sum, class... T>
CK_DEVICE auto apply_functor(const Functor& functor, Sum sum, T... elements) {
  constexpr bool fits = requires { requires !std::is_void_v<decltype(functor(sum, elements...))>; };
  static_assert(fits,
                "give the functor a const CK_HOST_DEVICE operator() that takes the sum and an "
                "element of each tensor, and returns the result");
  if constexpr (fits) {
    return functor(sum, elements...);
  } else {
    return sum;
  }
}

// The type of a result from two operands. An integer with a float gives a float, and a real number
// with a complex one gives a complex one.
template <class T, class U, class Real = std::common_type_t<RealOf<Widened<T>>, RealOf<U>>>
using Common = std::conditional_t<is_complex_v<T> || is_complex_v<U>, complex<Real>, Real>;

// Integers are combined in 64 bits, so that a result too large for their own type saturates.
template <class T>
using Exact = std::conditional_t<std::is_integral_v<T>, std::int64_t, T>;

// Whether a functor has a single operator(), which takes both sums of a gated layer.
template <class Functor, class... T>
inline constexpr bool takes_both_sums = [] {
  if constexpr (requires { &Functor::operator(); }) {
    return requires(const Functor functor, float sum, T... elements) {
      functor(sum, sum, elements...);
    };
  } else {
    return false;
  }
}();

// Users hold objects of these types. The namespace has no functions, which argument-dependent
// lookup would offer to users' own calls.
namespace held {

// Stands in place of an Epilogue for a call that has only alpha and beta.
struct Linear {};

struct Plus {
  template <class T, class U, class Both = Common<T, U>>
  CK_HOST_DEVICE Both operator()(T x, U y) const {
    return convert<Both>(add(convert<Exact<Both>>(x), convert<Exact<Both>>(y)));
  }
};

struct Times {
  template <class T, class U, class Both = Common<T, U>>
  CK_HOST_DEVICE Both operator()(T x, U y) const {
    return convert<Both>(multiply(convert<Exact<Both>>(x), convert<Exact<Both>>(y)));
  }
};

// Chains two functors. The first takes Count of the tensors' elements, and the second takes the
// first's result and the remaining elements.
template <class First, int Count, class Second>
struct Then {
  First first;
  Second second;

  template <class Sum, class... T>
  CK_DEVICE auto operator()(Sum sum, T... elements) const {
    return split(sum, Slots<T...>{{elements}...}, std::make_integer_sequence<int, Count>{},
                 std::make_integer_sequence<int, sizeof...(T) - Count>{});
  }

 private:
  template <class Sum, class Elements, int... I, int... J>
  [[nodiscard]] CK_DEVICE auto split(Sum sum, [[maybe_unused]] const Elements& elements,
                                     std::integer_sequence<int, I...> /*its*/,
                                     std::integer_sequence<int, J...> /*others*/) const {
    return apply_functor(second, apply_functor(first, sum, slot<I>(elements)...),
                         slot<Count + J>(elements)...);
  }
};

// Makes a functor that of a gated layer, which gets two sums for each output. Unless the functor
// takes both, it gets the gate's, and its result is multiplied by the other.
template <class Functor>
struct Gated {
  Functor functor;

  explicit Gated(const Functor& given) : functor(given) {}

  template <class... T>
  CK_DEVICE auto operator()(float gate, float up, T... elements) const {
    if constexpr (takes_both_sums<Functor, T...>) {
      return functor(gate, up, elements...);
    } else {
      return Times{}(apply_functor(functor, gate, elements...), up);
    }
  }
};

}  // namespace held

using held::Linear;

template <bool IsGated, class Functor>
using GatedIf = std::conditional_t<IsGated, held::Gated<Functor>, Functor>;

// The functor as a call points to it, without the Gated.
template <class Functor>
Functor ungated(const Functor&);
template <class Functor>
Functor ungated(const held::Gated<Functor>&);
template <class Functor>
using GivenFunctor = decltype(detail::ungated(std::declval<Functor>()));

// How many of a row's neighbouring accumulators a functor turns into one output.
template <class Functor>
inline constexpr int sums_per_output = 1;
template <class Functor>
inline constexpr int sums_per_output<held::Gated<Functor>> = 2;

// Whether a functor gets the int32 accumulators of int8 inputs in a wider type: see Scaling.
struct SumWidening {
  bool allowed;  // It can take them as int64 and as float.
  bool needed;   // It multiplies them by integers, which would overflow 32 bits.
};

// The widening for a functor whose tensors have the types T. A user's functor allows it only if it
// has a single operator(), since a template might not compile for other types. The braces rule out
// an operator() that takes an integer, and so would drop a fraction.
template <class Functor, class... T>
inline constexpr SumWidening sum_widening{
    requires(const Functor functor, float real, T... elements) {
      &Functor::operator();
      functor({real}, elements...);
    }, false};

template <class Functor, class... T>
  requires(TypeList<Relu, Gelu, FastGelu, Silu, Sigmoid, held::Plus>::index_of<Functor>() >= 0)
inline constexpr SumWidening sum_widening<Functor, T...>{true, false};

template <class T>
inline constexpr SumWidening sum_widening<held::Times, T>{true, std::is_integral_v<T>};

template <class Functor, int First, class... T, int... I>
constexpr SumWidening sum_widening_from(std::integer_sequence<int, I...> /*its*/) {
  return sum_widening<Functor, typename TypeList<T...>::template Nth<First + I>...>;
}

template <class First, int Count, class Second, class... T>
inline constexpr SumWidening sum_widening<held::Then<First, Count, Second>, T...> = [] {
  const auto first = sum_widening_from<First, 0, T...>(std::make_integer_sequence<int, Count>{});
  const auto second = sum_widening_from<Second, Count, T...>(
      std::make_integer_sequence<int, sizeof...(T) - Count>{});
  return SumWidening{first.allowed && second.allowed, first.needed || second.needed};
}();

}  // namespace detail

// One epilogue, and then the other.
template <class F, class... Its, class G, class... Others>
Epilogue<detail::held::Then<F, sizeof...(Its), G>, Its..., Others...> operator|(
    const Epilogue<F, Its...>& first, const Epilogue<G, Others...>& second) {
  return {{first.functor, second.functor}, std::tuple_cat(first.tensors, second.tensors)};
}

// Adds a bias or a residual.
template <class T, Order StorageOrder>
auto plus(Matrix<T, StorageOrder> tensor) {
  return fuse(detail::held::Plus{}, tensor);
}

// Multiplies by a scale for the whole tensor, for each row or column, or for each element.
template <class T, Order StorageOrder>
auto times(Matrix<T, StorageOrder> tensor) {
  return fuse(detail::held::Times{}, tensor);
}

inline Epilogue<Relu> relu() { return {}; }
inline Epilogue<Gelu> gelu() { return {}; }
inline Epilogue<FastGelu> fast_gelu() { return {}; }
inline Epilogue<Silu> silu() { return {}; }
inline Epilogue<Sigmoid> sigmoid() { return {}; }

}  // namespace ck::inline v1
