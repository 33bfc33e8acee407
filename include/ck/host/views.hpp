// From a caller's typed views to a call with its types erased, and the instances that can run it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>

#include "ck/host/chain.hpp"
#include "ck/host/op.hpp"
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
constexpr Storage storage_of(const Matrix<T, StorageOrder>& matrix) {
  return {StorageOrder, matrix.ld, matrix.batch == 1 ? 0 : matrix.batch_stride, matrix.conjugate,
          matrix.outer_batch == 1 ? 0 : matrix.outer_stride};
}

template <class T, Order StorageOrder>
constexpr Extra extra_of(const Matrix<T, StorageOrder>& matrix) {
  Extra extra = extra_of(data_type<T>, storage_of(matrix));
  if (matrix.rows == 1) extra.row_stride = 0;
  if (matrix.cols == 1) extra.col_stride = 0;
  return extra;
}

struct BatchShape {
  std::int64_t outer_count, count, rows, cols;

  // An input that is not batched at a level serves all of that level.
  [[nodiscard]] bool serves(BatchShape needed) const {
    return rows == needed.rows && cols == needed.cols && (count == 1 || count == needed.count) &&
           (outer_count == 1 || outer_count == needed.outer_count);
  }

  [[nodiscard]] bool is_batched() const { return count != 1 || outer_count != 1; }

  // Such as "2 batches of 8 of 64 x 32".
  [[nodiscard]] std::string text() const {
    return joined({outer_count == 1 ? "" : joined({outer_count, " batches of "}),
                   is_batched() ? joined({count, " of "}) : "", rows, " x ", cols});
  }
};

template <class T, Order StorageOrder>
BatchShape shape_of(const Matrix<T, StorageOrder>& matrix) {
  return {matrix.outer_batch, matrix.batch, matrix.rows, matrix.cols};
}

[[gnu::noinline]] inline Status expect_shape(const char* name, BatchShape given,
                                             BatchShape needed) {
  if (given.serves(needed)) return {};
  return failure({name, " is ", given.text(), ", but the other matrices need ", needed.text()});
}

// Any of the three may be the one at fault.
[[gnu::noinline, gnu::cold]] inline Status no_product(BatchShape a, BatchShape b, BatchShape d) {
  const bool batched = a.is_batched() || b.is_batched();
  return failure({"A is ", a.text(), ", B is ", b.text(), " and the output is ", d.text(),
                  ", but they must be M x K, K x N and M x N",
                  batched ? ", and a batched input must have the output's counts" : ""});
}

// The matrices of a call, with their types.
template <class A, Order OrderA, class B, Order OrderB, class C, Order OrderC, class D,
          Order OrderD, class Fusion, Grouping G>
struct GemmViews {
  static constexpr bool fused = !std::is_same_v<Fusion, Linear>;
  static constexpr DataType input = common_input(data_type<A>, data_type<B>);
  static constexpr GemmProblem types{.input = input,
                                     .output = data_type<D>,
                                     .a = {OrderA},
                                     .b = {OrderB},
                                     .d = {OrderD},
                                     .stored_a = data_type<A>,
                                     .stored_b = data_type<B>,
                                     .fused = fused};
  static_assert(input != DataType::i32 && converts_to(data_type<A>, input) &&
                    converts_to(data_type<B>, input),
                "give A and B one element type, two fp8 types, or an 8-bit and a 16-bit type");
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
  const std::int32_t* expert_rows;

  // It points into these views.
  [[nodiscard]] GemmCall call(const GemmOptions& options) const {
    GemmCall call{{input, data_type<D>, d.rows, d.cols, a.cols, d.batch, storage_of(a),
                   storage_of(b), storage_of(c), storage_of(d), options.alpha, options.beta,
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
    if constexpr (G == Grouping::experts) {
      call.expert_rows = expert_rows;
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
    if (levels > 2)
      return failure({"a matrix has ", levels, " levels of batches, but at most 2 can be"});
    if constexpr (fused && input == DataType::i8) {
      if (!KernelEpilogue::widening.allowed && !is_int32(options.alpha)) {
        return failure(
            {"alpha must be a 32-bit integer, unless each functor of the epilogue has one "
             "operator(), which takes its sum as float"});
      }
    }
    if (G == Grouping::experts && b.batch == 1 && b.batch_stride == 0 && b.rows != 0 &&
        b.cols != 0) {
      return failure({"with experts, give B a matrix for each: b.batched(experts, stride)"});
    }
    const std::int64_t batch_of_b = G == Grouping::experts ? b.batch : d.batch;
    if (!shape_of(a).serves({d.outer_batch, d.batch, d.rows, a.cols}) ||
        !shape_of(b).serves({d.outer_batch, batch_of_b, a.cols, d.cols})) {
      return no_product(shape_of(a), shape_of(b), shape_of(d));
    }
    Status status = expect_shape("C", shape_of(c), shape_of(d));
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
    const Dispatch untuned{instances<G, Config...>(), call_for<Config...>(options)};
    return sizeof...(Config) == 0 ? apply_tuning(untuned, chain, unused) : untuned;
  }

 private:
  static LinearEpilogueFor<input, signature.output>* epilogue_for(Linear);
  template <class F, class... T, Order... Orders>
  static FusedEpilogue<AccumulatorOf<TypeOf<input>>, F, OwnType<D>, OwnType<T>...>* epilogue_for(
      Epilogue<F, Matrix<T, Orders>...>);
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

template <Grouping G = Grouping::none, class A, Order OrderA, class B, Order OrderB, class C,
          Order OrderC, class D, Order OrderD, class Fusion>
auto views(Matrix<A, OrderA> a, Matrix<B, OrderB> b, Matrix<C, OrderC> c, Matrix<D, OrderD> d,
           const Fusion& fusion, const std::int32_t* expert_rows = nullptr) {
  constexpr bool supported = is_supported<A> && is_supported<B> && is_supported<C> &&
                             is_supported<D> && is_supported<Fusion>;
  if constexpr (supported) {
    return GemmViews<A, OrderA, B, OrderB, C, OrderC, D, OrderD, Fusion, G>{a, b,      c,
                                                                            d, fusion, expert_rows};
  } else {
    // After this error, valid views keep any others from following.
    require_supported<supported>();
    return GemmViews<half_t, OrderA, half_t, OrderB, half_t, OrderD, half_t, OrderD, Linear, G>{};
  }
}

template <class A, Order OrderA, class... Rest>
auto views(ExpertRows<A, OrderA> a, const Rest&... rest) {
  return detail::views<Grouping::experts>(a.matrix, rest..., a.rows);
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
