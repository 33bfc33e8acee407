// Compiles the kernels of a key. Built-in kernels and those of the cache both come from here.
#pragma once

#include <utility>

#include "ck/host/experts.hpp"
#include "ck/host/op.hpp"
#include "ck/host/permute.hpp"
#include "ck/host/quantize.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "ck/kernel/common/linear_epilogue.hpp"
#include "ck/kernel/common/quantizing_epilogue.hpp"
#include "ck/tuning.hpp"
#include "runtime/interpreted.hpp"
#include "runtime/kernels.hpp"

namespace ck::inline v1::runtime {

// Whether a step multiplies or adds, and whether its factor counts.
template <bool Multiplies, bool Scaled>
struct StepOperator {
  template <class T>
  static constexpr bool multiplies_integers = Multiplies && !Scaled && std::is_integral_v<T>;

  template <class X, class T>
  CK_DEVICE static auto apply(X x, T element, [[maybe_unused]] double factor) {
    using Operator = std::conditional_t<Multiplies, detail::held::Times, detail::held::Plus>;
    if constexpr (Scaled) {
      using Factor = std::common_type_t<detail::RealOf<T>, float>;
      return Operator{}(x, detail::held::Times{}(static_cast<Factor>(factor), element));
    } else {
      return Operator{}(x, element);
    }
  }
};

// The functor of a fused key. It calls the functors of ck::plus, ck::times and the activations as
// a program's chain of them would, so the code is the same. Only the factors are read at run time.
// The activation comes after the first Before steps.
template <Activation Function, int Before, class... Steps>
struct FormulaFunctor {
  Formula formula;  // Being the only member, it is what a call's `functor` points to.

  template <class Accumulator, class... T>
  CK_DEVICE auto operator()(Accumulator x, T... elements) const {
    return from_step<0>(x, elements...);
  }

 private:
  template <int I, class X, class T, class... Rest>
  [[nodiscard]] CK_DEVICE auto from_step(X x, T element, Rest... rest) const {
    using Step = typename detail::TypeList<Steps...>::template Nth<I>;
    return from_step<I + 1>(Step::apply(from_step<I>(x), element, formula.steps[I].factor),
                            rest...);
  }

  // What goes into step I, or after the last step into the output.
  template <int I, class X>
  [[nodiscard]] CK_DEVICE auto from_step(X x) const {
    if constexpr (Function == Activation::none || I != Before) {
      return x;
    } else {
      return detail::ActivationFunctors::Nth<static_cast<int>(Function)>{}(x);
    }
  }
};

}  // namespace ck::inline v1::runtime

namespace ck::inline v1::detail {

template <runtime::Activation Function, int Before, class... Steps, class... T>
inline constexpr SumWidening
    sum_widening<runtime::FormulaFunctor<Function, Before, Steps...>, T...>{
        .allowed = true, .needed = (Steps::template multiplies_integers<T> || ...)};

}  // namespace ck::inline v1::detail

namespace ck::inline v1::runtime {

template <Key K, int... Step>
constexpr auto epilogue_of(std::integer_sequence<int, Step...> /*steps*/) {
  using detail::TypeOf;
  constexpr DataType input = K.signature.input;
  if constexpr (K.kind == Key::Kind::fused) {
    using Formula = FormulaFunctor<K.activation, K.step_count - K.steps_after,
                                   StepOperator<K.steps[Step].multiplies, K.steps[Step].scaled>...>;
    using Functor = detail::GatedIf<K.gated, Formula>;
    using Accumulator = detail::AccumulatorOf<TypeOf<input>>;
    constexpr int block = K.signature.output_block / (K.gated ? 2 : 1);
    return std::conditional<
        block == 0,
        detail::FusedEpilogue<Accumulator, Functor, TypeOf<K.output>,
                              TypeOf<K.steps[Step].type>...>,
        detail::QuantizingEpilogue<Accumulator, Functor, TypeOf<K.output>, TypeOf<K.output_scale>,
                                   block, TypeOf<K.steps[Step].type>...>>{};
  } else if constexpr (K.kind == Key::Kind::interpreted) {
    return std::type_identity<InterpretedEpilogue<input>>{};
  } else {
    constexpr DataType output = K.signature.output;
    return std::type_identity<detail::LinearEpilogueFor<input, output>>{};
  }
}

template <Key K, TargetSet Targets>
inline constexpr detail::PlanList key_plans = plans_of(K, Targets);

template <Key K, TargetSet Targets>
Kernels instantiate() {
  using detail::TypeOf;
  [[maybe_unused]] constexpr DataType input = K.signature.input, a = K.signature.type_a;
  [[maybe_unused]] constexpr DataType b = K.signature.type_b, output = K.signature.output;
  if constexpr (K.kind == Key::Kind::permute) {
    return {.permute = detail::run_permute_of<TypeOf<input>>};
  } else if constexpr (K.kind == Key::Kind::quantize) {
    constexpr ScaleFormat scales = K.signature.form_a.scales;
    constexpr DataType scale = scales.type;
    constexpr int rows = scales.rows, cols = scales.k;
    return {.quantize = detail::run_quantize<TypeOf<input>, TypeOf<a>, TypeOf<scale>, rows, cols>};
  } else if constexpr (K.kind == Key::Kind::repack) {
    return {.repack = detail::run_repack<>};
  } else if constexpr (K.kind == Key::Kind::route) {
    return {.route_int32 = detail::run_route<std::int32_t>,
            .route_int64 = detail::run_route<std::int64_t>};
  } else if constexpr (K.kind == Key::Kind::combine) {
    return {.combine = detail::run_combine<TypeOf<input>, TypeOf<b>, TypeOf<output>>};
  } else {
    using Steps = std::make_integer_sequence<int, K.step_count>;
    using Epilogue = typename decltype(epilogue_of<K>(Steps{}))::type;
    return {detail::instances_of<key_plans<K, Targets>, Epilogue, K.grouping>()};
  }
}

// One kernel, by the way that a tuning table's row takes: a program gets what was timed.
template <Key K, TargetSet Targets, GemmConfig Config>
Kernels instantiate_config() {
  constexpr DataType output = K.kind == Key::Kind::fused ? K.output : K.signature.output;
  return {detail::tuned_instances<detail::tuned_plans<Config, K.signature, Targets>, output,
                                  chain_of(K), K.grouping, K.gated>()};
}

}  // namespace ck::inline v1::runtime
