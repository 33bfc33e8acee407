// From a caller's typed views to a call with its types erased, and the instances that can run it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>

#include "ck/host/chain.hpp"
#include "ck/host/op.hpp"
#include "ck/host/operand_views.hpp"
#include "ck/host/tables.hpp"
#include "ck/host/tuned.hpp"
#include "ck/kernel/common/functors.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"

namespace ck::inline v1 {

struct GemmOptions {
  Scalar alpha = 1;  // With 0, A and B are not read.
  Scalar beta = 0;   // With 0, C is not read.
  hipStream_t stream = nullptr;
  int split_k = 0;  // Slices of K to run side by side, or stream_k; 0 lets the library choose.
  void* workspace = nullptr;  // Optional device memory: see gemm_workspace_bytes().
  std::size_t workspace_bytes = 0;
  Precision precision = Precision::full;  // What fp32 inputs allow.
  bool may_allocate = true;  // Whether the call may borrow device memory in place of a workspace.
  // A row's bits then depend on neither M, the batch, the row's place nor the workspace.
  bool batch_invariant = false;
};

namespace detail {

template <class T, Order StorageOrder>
constexpr Extra extra_of(const Matrix<T, StorageOrder>& matrix) {
  Extra extra = extra_of(data_type<T>, storage_of(matrix));
  if (matrix.rows == 1) extra.row_stride = 0;
  if (matrix.cols == 1) extra.col_stride = 0;
  return extra;
}

// The matrices of a call, with their types.
template <class A, Order OrderA, ViewForm FormA, class B, Order OrderB, ViewForm FormB, class C,
          Order OrderC, class D, Order OrderD, class Fusion>
struct GemmViews {
  static constexpr Grouping grouping = FormA.by_expert ? Grouping::experts : Grouping::none;
  static constexpr bool gated = FormB.gating != Gating::none;
  static constexpr bool fused = !std::is_same_v<Fusion, Linear>;
  static constexpr DataType input = common_input(data_type<A>, data_type<B>);
  static constexpr GemmProblem types{
      .input = input,
      .output = data_type<D>,
      .a = {OrderA},
      .b = {OrderB},
      .d = {OrderD},
      .stored_a = data_type<A>,
      .stored_b = data_type<B>,
      .fused = fused,
      .a_scales = {scale_format_of(FormA, true)},
      .b_scales = {scale_format_of(FormB, false)},
      .source_rows = FormA.gathered ? std::optional<std::int64_t>(0) : std::nullopt,
      .gated = gated,
      .b_in_halves = is_in_halves(FormB)};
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
  static constexpr Signature signature = types.signature();
  static constexpr Chain chain = chain_for<Fusion>;

  Matrix<A, OrderA> a;
  Matrix<B, OrderB> b;
  Matrix<C, OrderC> c;
  Matrix<D, OrderD> d;
  Fusion fusion;
  ViewParts of_a, of_b;

  // It points into these views.
  [[nodiscard]] GemmCall call(const GemmOptions& options) const {
    GemmCall call{
        {input, data_type<D>, d.rows, gated ? stride_times(d.cols, 2) : d.cols, a.cols, d.batch,
         storage_of(a), storage_of(b), storage_of(c), storage_of(d), options.alpha, options.beta,
         options.precision, data_type<A>, data_type<B>, fused},
        a.data,
        b.data,
        c.data,
        d.data,
        options.split_k,
        options.workspace,
        options.workspace_bytes,
        options.stream};
    call.problem.outer_batch = d.outer_batch;
    call.may_allocate = options.may_allocate;
    call.batch_invariant = options.batch_invariant;
    if constexpr (fused) {
      call.functor = &fusion.functor;
      for_each_tensor([&](const auto& tensor) {
        call.extras[call.problem.extra_count] = tensor.data;
        call.problem.extras[call.problem.extra_count++] = extra_of(tensor);
      });
    }
    if constexpr (signature.has_scales()) {
      call.problem.a_scales = {types.a_scales.format, of_a.scales.storage, of_a.zeros.storage};
      call.problem.b_scales = {types.b_scales.format, of_b.scales.storage, of_b.zeros.storage};
      call.a_scales = {of_a.scales.data, of_a.zeros.data};
      call.b_scales = {of_b.scales.data, of_b.zeros.data};
    }
    if constexpr (FormA.gathered) {
      call.problem.source_rows = a.rows;
      call.row_indices = of_a.indices;
    }
    if constexpr (gated) {
      call.problem.gated = true;
      call.problem.b_in_halves = types.b_in_halves;
      Halves(FormB, data_type<B>, b, of_b).add_to(call);
    }
    if constexpr (grouping == Grouping::experts) {
      call.expert_rows = of_a.expert_rows;
      call.problem.experts = b.batch;
      if (b.batch == 0) call.problem.m = 0;
    }
    return call;
  }

  // Checks what only typed views tell: shapes, levels of batches, and what the functor takes.
  Status check(const GemmOptions& options) const {
    int levels =
        max_of(max_of(a.batch_levels, b.batch_levels), max_of(c.batch_levels, d.batch_levels));
    for_each_tensor([&](const auto& tensor) { levels = max_of(levels, tensor.batch_levels); });
    levels = max_of(levels, max_of(of_a.scale_batch_levels(), of_b.scale_batch_levels()));
    if (levels > 2)
      return failure({"a matrix has ", levels, " levels of batches, but at most 2 can be"});
    if constexpr (fused && input == DataType::i8) {
      if (!KernelEpilogue::widening.allowed && !is_int32(options.alpha)) {
        return failure(
            {"alpha must be a 32-bit integer, unless each functor of the epilogue has one "
             "operator(), which takes its sum as float"});
      }
    }
    if (grouping == Grouping::experts && b.batch == 1 && b.batch_stride == 0 && b.rows != 0 &&
        b.cols != 0) {
      return failure({"with experts, give B a matrix for each: b.batched(experts, stride)"});
    }
    const std::int64_t batch_of_b = grouping == Grouping::experts ? b.batch : d.batch;
    if constexpr (gated) {
      if (Status status = Halves(FormB, data_type<B>, b, of_b).check(); !status) return status;
    }
    // The shapes of the product are those of one half of a gated layer.
    constexpr bool gathered = FormA.gathered, has_both = gated && FormB.gating != Gating::apart;
    const BatchShape as_a{a.outer_batch, a.batch, gathered ? of_a.gathered_rows : a.rows, a.cols};
    const BatchShape as_b{b.outer_batch, b.batch, b.rows, has_both ? b.cols / 2 : b.cols};
    if (!as_a.serves(BatchShape{d.outer_batch, d.batch, d.rows, a.cols}) ||
        !as_b.serves(BatchShape{d.outer_batch, batch_of_b, a.cols, d.cols})) {
      return no_product(as_a, as_b, shape_of(d), gated);
    }
    Status status = expect_shape("C", shape_of(c), shape_of(d));
    if constexpr (signature.has_scales()) {
      if (status)
        status = check_scales("A", FormA, {d.outer_batch, d.batch, a.rows, a.cols}, of_a.scales,
                              of_a.zeros);
      if (status)
        status = check_scales("B", FormB, {d.outer_batch, batch_of_b, b.rows, b.cols}, of_b.scales,
                              of_b.zeros);
    }
    for_each_tensor([&](const auto& tensor) {
      if (!status) return;
      status = tensor.conjugate
                   ? failure({"only A and B can be conjugated"})
                   : expect_shape("an epilogue's tensor", shape_of(tensor),
                                  {d.outer_batch, batch_of_b, tensor.rows == 1 ? 1 : d.rows,
                                   tensor.cols == 1 ? 1 : d.cols});
    });
    return status;
  }

  // From the built-in table, or the one config given.
  template <Grouping Form, GemmConfig... Config>
  static std::span<const GemmInstance> instances() {
    static_assert(sizeof...(Config) <= 1, "give ck::gemm one config, or none");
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
    return sizeof...(Config) == 0 ? apply_tuning(untuned, chain, unused) : untuned;
  }

 private:
  static LinearEpilogueFor<input, signature.output>* epilogue_for(Linear);
  template <class F, class... T, Order... Orders>
  static FusedEpilogue<AccumulatorOf<TypeOf<input>>, GatedIf<gated, F>, OwnType<D>, OwnType<T>...>*
      epilogue_for(Epilogue<F, Matrix<T, Orders>...>);
  using KernelEpilogue = std::remove_pointer_t<decltype(epilogue_for(std::declval<Fusion>()))>;

  template <class F>
  void for_each_tensor([[maybe_unused]] const F& visit) const {
    if constexpr (fused) std::apply([&](const auto&... all) { (visit(all), ...); }, fusion.tensors);
  }
};

template <class F, class... T, Order... Orders>
inline constexpr bool is_supported<Epilogue<F, Matrix<T, Orders>...>> = (is_supported<T> && ...);
template <>
inline constexpr bool is_supported<Linear> = true;

template <class A, Order OrderA, ViewForm FormA, class B, Order OrderB, ViewForm FormB, class C,
          Order OrderC, class D, Order OrderD, class Fusion>
auto typed_views(const OperandView<A, OrderA, FormA>& a, const OperandView<B, OrderB, FormB>& b,
                 Matrix<C, OrderC> c, Matrix<D, OrderD> d, const Fusion& fusion) {
  constexpr bool supported = type_index<A> >= 0 && type_index<B> >= 0 && is_supported<C> &&
                             is_supported<D> && is_supported<Fusion>;
  if constexpr (supported) {
    return GemmViews<A, OrderA, FormA, B, OrderB, FormB, C, OrderC, D, OrderD, Fusion>{
        a.matrix, b.matrix, c, d, fusion, a.parts, b.parts};
  } else {
    // After this error, valid views keep any others from following.
    require_supported<supported>();
    constexpr ViewForm plain{};
    return GemmViews<half_t, OrderA, plain, half_t, OrderB, plain, half_t, OrderD, half_t, OrderD,
                     Linear>{};
  }
}

template <class A, class B, class... Rest>
auto views(const A& a, const B& b, const Rest&... rest) {
  return detail::typed_views(detail::operand_view(a), detail::operand_view(b), rest...);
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
  return run_best(instances, call);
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
  const auto [instances, call] = views.template dispatch<Config...>(options, &unused);
  const Device& device = current_device();
  if (!views.check(options) || !validate(call) || !device.status || call.problem.empty()) return {};
  std::string name = choose(instances, call, device).name();
  if (name.empty()) return name;
  name += unused.note();
  if (device.target != Target::unknown) return name;
  return joined({name, " (plain kernels: ", device.chip, " is an unknown chip)"});
}

}  // namespace detail
}  // namespace ck::inline v1
