// From the type of a call's epilogue to the Chain that names it in a tuning table, and back.
#pragma once

#include <type_traits>
#include <utility>

#include "ck/host/tuning_key.hpp"
#include "ck/kernel/common/functors.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"

namespace ck::inline v1::detail {

// In the order of Activation.
using ActivationFunctors = TypeList<void, Relu, Gelu, FastGelu, Silu, Sigmoid>;

template <class Functor>
constexpr void extend(Chain& chain, std::type_identity<Functor> /*next*/) {
  constexpr int activation = ActivationFunctors::index_of<Functor>();
  constexpr bool multiplies = std::is_same_v<Functor, held::Times>;
  constexpr bool is_step = multiplies || std::is_same_v<Functor, held::Plus>;
  if (chain.activation != Activation::none || (!is_step && activation < 0)) {
    chain.is_other = true;
  } else if (is_step) {
    chain.steps[chain.count++].multiplies = multiplies;
  } else {
    chain.activation = static_cast<Activation>(activation);
  }
}

template <class First, int Count, class Second>
constexpr void extend(Chain& chain, std::type_identity<held::Then<First, Count, Second>> /*both*/) {
  detail::extend(chain, std::type_identity<First>{});
  detail::extend(chain, std::type_identity<Second>{});
}

// It is empty for a call without an epilogue.
template <class Fusion>
inline constexpr Chain chain_for{};

template <class Functor, class... T, Order... Orders>
inline constexpr Chain chain_for<Epilogue<Functor, Matrix<T, Orders>...>> = [] {
  if (sizeof...(T) > max_extras) return Chain{.is_other = true};  // Epilogue has the error for it.
  Chain chain;
  detail::extend(chain, std::type_identity<Functor>{});
  [[maybe_unused]] int step = 0;
  ((chain.steps[step++].type = data_type<T>), ...);
  return chain;
}();

// The functor that `a | b | c` makes of a chain's first Links, of which the activation is the last.
// It holds no data, so it can stand in for a call's own however that was bracketed.
template <Chain C, int Links = C.count + (C.activation == Activation::none ? 0 : 1)>
constexpr auto functor_of() {
  constexpr int last = Links - 1;
  using Step =
      std::conditional_t<C.steps[min_of(last, max_extras - 1)].multiplies, held::Times, held::Plus>;
  using Last = std::conditional_t<last == C.count,
                                  ActivationFunctors::Nth<static_cast<int>(C.activation)>, Step>;
  if constexpr (last == 0) {
    return Last{};
  } else {
    return held::Then<decltype(functor_of<C, last>()), last, Last>{};
  }
}

template <DataType Input, DataType Output, Chain C, bool Gated, int... Step>
constexpr auto chain_epilogue(std::integer_sequence<int, Step...> /*steps*/) {
  if constexpr (C.empty()) {
    return std::type_identity<LinearEpilogueFor<Input, Output>>{};
  } else {
    return std::type_identity<
        FusedEpilogue<AccumulatorOf<TypeOf<Input>>, GatedIf<Gated, decltype(functor_of<C>())>,
                      TypeOf<Output>, TypeOf<C.steps[Step].type>...>>{};
  }
}

// The epilogue of a kernel that runs a chain, or alpha and beta if the chain is empty.
template <DataType Input, DataType Output, Chain C, bool Gated>
using ChainEpilogue = typename decltype(chain_epilogue<Input, Output, C, Gated>(
    std::make_integer_sequence<int, C.count>{}))::type;

}  // namespace ck::inline v1::detail
