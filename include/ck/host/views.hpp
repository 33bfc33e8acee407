// From a caller's typed views to a call with its types erased, and the instances that can run it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>

#include "ck/host/any_views.hpp"
#include "ck/host/chain.hpp"
#include "ck/host/op.hpp"
#include "ck/host/pointers.hpp"
#include "ck/host/tables.hpp"
#include "ck/host/tuned.hpp"
#include "ck/kernel/common/functors.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "ck/kernel/common/quantizing_epilogue.hpp"

namespace ck::inline v1::detail {

// The matrices of a call, with their types.
template <class A, Order OrderA, ViewForm FormA, class B, Order OrderB, ViewForm FormB, class C,
          Order OrderC, class D, Order OrderD, class Fusion, ViewForm FormD>
struct GemmViews {
  static constexpr ViewTypes view_types{
      data_type<A>, data_type<B>, data_type<D>, OrderA, OrderB,
      OrderD,       FormA,        FormB,        FormD,  !std::is_same_v<Fusion, Linear>};
  static constexpr GemmProblem types = view_types.problem();
  static constexpr Grouping grouping = FormA.by_expert ? Grouping::experts : types.grouping();
  static constexpr bool gated = types.gated, fused = types.fused;
  static constexpr bool quantizes = view_types.quantizes();
  static constexpr DataType input = types.input;
  static_assert(
      input != DataType::i32 && converts_to(data_type<A>, input) &&
          converts_to(data_type<B>, input),
      "give A and B one element type, two fp8 or E2M1 types, or a 16-bit type and a narrower one");
  static_assert(
      can_scale(types.a_scales.format, data_type<A>, input) &&
          can_scale(types.b_scales.format, data_type<B>, input),
      "make a block of scales at least 32 long along K, and scale an int8 product with ck::times");
  static_assert(FormA.gating == Gating::none && !FormB.gathered && !FormB.by_expert,
                "give ck::gated as B, and ck::gathered and ck::by_expert as A");
  static_assert(!FormA.gathered || (OrderA == Order::row_major && OrderD == Order::row_major),
                "with gathered rows, make A and the output row-major");
  static_assert(!gated || (fused && OrderD == Order::row_major && can_gate(input)),
                "give a gated layer an epilogue such as ck::silu(), a row-major output, and "
                "floating-point inputs of at most 16 bits");
  static_assert(data_type<C> == data_type<D> && !std::is_const_v<D>,
                "give C and D the same, writable type");
  static_assert(OrderC == OrderD, "give C and D the same order, or add C with ck::plus");
  static_assert(
      has_output(types),
      "give the output the inputs' type; or float for 16-bit inputs; or float or a 16-bit "
      "type for fp8 and int8_t inputs; or int32_t for int8_t inputs");
  static_assert(!quantizes || info(input).bytes <= 2 || input == DataType::f32,
                "give a product with a quantised output real inputs of at most 32 bits");
  static_assert(FormA.by_pointer == FormD.by_pointer && FormB.by_pointer == FormD.by_pointer &&
                    (!FormD.by_pointer || (!fused && types.signature().is_plain())),
                "with ck::by_pointer, give every matrix that way, no 4-bit type and no epilogue");
  static constexpr Signature signature = types.signature();
  static constexpr Chain chain = chain_for<Fusion>;

  AnyViews<view_types.are_plain()> erased;
  Fusion fusion;

  GemmViews() = default;
  GemmViews(const OperandView<A, OrderA, FormA>& a, const OperandView<B, OrderB, FormB>& b,
            Matrix<C, OrderC> c, Matrix<D, OrderD> d, const Fusion& its_fusion,
            const AnyMatrix& d_scales = {})
      : erased{view_types, a.matrix, b.matrix, c, d, a.parts, b.parts, d_scales},
        fusion(its_fusion) {
    if constexpr (fused) {
      [[maybe_unused]] const auto add = [&]<class T, Order O>(const Matrix<T, O>& tensor) {
        erased.tensors[erased.tensor_count++] = {data_type<T>, tensor};
      };
      std::apply([&](const auto&... all) { (add(all), ...); }, fusion.tensors);
    }
  }

  // It points into these views.
  [[nodiscard]] GemmCall call(const GemmOptions& options) const {
    GemmCall call = erased.call(options);
    if constexpr (fused) call.functor = &fusion.functor;
    return call;
  }

  Status check(const GemmOptions& options) const {
    if constexpr (fused && input == DataType::i8) {
      if (!KernelEpilogue::widening.allowed && !is_int32(options.alpha)) {
        return failure(
            {"alpha must be a 32-bit integer, unless each functor of the epilogue has one "
             "operator(), which takes its sum as float"});
      }
    }
    return erased.check(options);
  }

  // From the built-in table, or the one config given.
  template <Grouping Form, GemmConfig... Config>
  static std::span<const GemmInstance> instances() {
    static_assert(sizeof...(Config) <= 1, "give ck::gemm one config, or none");
    static_assert(Form != Grouping::pointers || (!Config.aligned && ...),
                  "with ck::by_pointer, name no config, or one with .aligned = false");
    if constexpr (sizeof...(Config) == 0) {
      return instances_of<table_plans<signature, Form, fused>, KernelEpilogue, Form>();
    } else {
      return instances_of<config_plans<Config..., signature>, KernelEpilogue, Form>();
    }
  }

  // To name a config is to allow its precision.
  template <GemmConfig... Config>
  [[nodiscard]] GemmCall call_for(GemmOptions options) const {
    ((options.precision = max_of(options.precision, Config.precision)), ...);
    return call(options);
  }

  // Tuning tables apply only where the caller names no config.
  template <GemmConfig... Config>
  [[nodiscard]] Dispatch dispatch(const GemmOptions& options, UnusedRow* unused = nullptr) const {
    const Dispatch untuned{instances<grouping, Config...>(), call_for<Config...>(options)};
    if constexpr (grouping == Grouping::pointers) {
      return {untuned.instances, first_launch_of(untuned.instances, untuned.call)};
    } else {
      return sizeof...(Config) == 0 ? apply_tuning(untuned, chain, unused) : untuned;
    }
  }

 private:
  using Accumulator = AccumulatorOf<TypeOf<input>>;
  static constexpr ScaleFormat of_d = scale_format_of(FormD, true);
  static constexpr DataType scale_of_d = of_d.type;
  static constexpr int block_of_d = of_d.k;
  static LinearEpilogueFor<input, signature.output>* epilogue_for(Linear);
  template <class F, class... T, Order... Orders>
  static std::conditional_t<
      quantizes,
      QuantizingEpilogue<Accumulator, GatedIf<gated, F>, OwnType<D>, TypeOf<scale_of_d>, block_of_d,
                         OwnType<T>...>,
      FusedEpilogue<Accumulator, GatedIf<gated, F>, OwnType<D>, OwnType<T>...>>*
      epilogue_for(Epilogue<F, Matrix<T, Orders>...>);
  using KernelEpilogue = std::remove_pointer_t<decltype(epilogue_for(std::declval<Fusion>()))>;
};

template <class F, class... T, Order... Orders>
inline constexpr bool is_supported<Epilogue<F, Matrix<T, Orders>...>> = (is_supported<T> && ...);
template <>
inline constexpr bool is_supported<Linear> = true;

// After an error about types, these valid views keep any others from following.
template <Order OrderA, Order OrderB, Order OrderD>
using StandInViews = GemmViews<half_t, OrderA, ViewForm{}, half_t, OrderB, ViewForm{}, half_t,
                               OrderD, half_t, OrderD, Linear, ViewForm{}>;

// Where C and D are matrices, or both arrays of pointers.
template <class A, Order OrderA, ViewForm FormA, class B, Order OrderB, ViewForm FormB, class C,
          Order OrderC, class D, Order OrderD, ViewForm FormD, class Fusion>
  requires(FormD == ViewForm{.by_pointer = FormD.by_pointer})
auto typed_views(const OperandView<A, OrderA, FormA>& a, const OperandView<B, OrderB, FormB>& b,
                 const OperandView<C, OrderC, FormD>& c, const OperandView<D, OrderD, FormD>& d,
                 const Fusion& fusion) {
  constexpr bool supported = type_index<A> >= 0 && type_index<B> >= 0 && is_supported<C> &&
                             is_supported<D> && is_supported<Fusion>;
  if constexpr (supported) {
    return GemmViews<A, OrderA, FormA, B, OrderB, FormB, C, OrderC, D, OrderD, Fusion, FormD>(
        a, b, c.matrix, d.matrix, fusion);
  } else {
    require_supported<supported>();
    return StandInViews<OrderA, OrderB, OrderD>{};
  }
}

// The same for a quantised output, which always has a fused epilogue.
template <class A, Order OrderA, ViewForm FormA, class B, Order OrderB, ViewForm FormB, class D,
          Order OrderD, ViewForm FormD, class Fusion>
  requires(FormD != ViewForm{.by_pointer = FormD.by_pointer})
auto typed_views(const OperandView<A, OrderA, FormA>& a, const OperandView<B, OrderB, FormB>& b,
                 const OperandView<D, OrderD, FormD>& c, const OperandView<D, OrderD, FormD>& d,
                 const Fusion& fusion) {
  constexpr bool supported = type_index<A> >= 0 && type_index<B> >= 0 && is_supported<Fusion>;
  constexpr bool has_short_blocks = OrderD == Order::row_major && FormD.block_rows == 1 &&
                                    FormD.block_cols >= shortest_output_block &&
                                    FormD.block_cols <= longest_output_block;
  static_assert(has_short_blocks,
                "make a quantised output row-major, in blocks of 1 x 32, 1 x 64 or 1 x 128; for "
                "others, use ck::quantize");
  require_supported<supported>();
  if constexpr (!require_quantized<D, FormD>() || !supported || !has_short_blocks) {
    return StandInViews<OrderA, OrderB, OrderD>{};
  } else if constexpr (std::is_same_v<Fusion, Linear> && FormB.gating == Gating::none) {
    return detail::typed_views(a, b, c, d, Epilogue<Unchanged>{});
  } else {
    return GemmViews<A, OrderA, FormA, B, OrderB, FormB, D, OrderD, D, OrderD, Fusion, FormD>(
        a, b, c.matrix, d.matrix, fusion, d.parts.scales);
  }
}

template <class A, class B, class C, class D, class Fusion>
auto views(const A& a, const B& b, const C& c, const D& d, const Fusion& fusion) {
  return detail::typed_views(detail::operand_view(a), detail::operand_view(b),
                             detail::operand_view(c), detail::operand_view(d), fusion);
}

// Instantiating the kernels checks a config too, but with a far longer trail of notes.
template <class Views, GemmConfig... Config>
using RequireLegal = RequireLegalConfig<static_cast<Rule>(
    (0 | ... | static_cast<int>(config_plans<Config, Views::signature>.broken)))>;

// The three things that a caller can ask of some views.

template <GemmConfig... Config, class Views>
Status run(const Views& views, const GemmOptions& options) {
  if (Status status = views.check(options); !status) return status;
  const auto [instances, call] = views.template dispatch<Config...>(options);
  if constexpr (Views::grouping == Grouping::pointers) {
    return run_by_pointer(instances, call);
  } else {
    return run_best(instances, call);
  }
}

template <GemmConfig... Config, class Views>
std::size_t workspace_for(const Views& views, GemmOptions options) {
  options.workspace_bytes = SIZE_MAX;
  const auto [instances, call] = views.template dispatch<Config...>(options);
  return best_workspace_bytes(instances, call);
}

template <GemmConfig... Config, class Views>
std::string kernel_name(const Views& views, const GemmOptions& options) {
  UnusedRow unused;
  const Dispatch dispatch = views.template dispatch<Config...>(options, &unused);
  const bool is_valid = views.check(options) && validate(dispatch.call);
  return is_valid ? kernel_name_of(dispatch, unused) : std::string();
}

}  // namespace ck::inline v1::detail
