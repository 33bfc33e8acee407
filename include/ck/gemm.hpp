// D = alpha * A * B + beta * C on the current device.
//
//   ck::Status status = ck::gemm(ck::row_major(a, m, k), ck::col_major(b, k, n),
//                                ck::row_major(c, m, n), {.stream = stream});
//
// A call checks its arguments and enqueues kernels. It allocates no device memory and never waits.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "ck/device/select.hpp"
#include "ck/device/tables.hpp"

namespace ck::inline v1 {

struct GemmOptions {
  Scalar alpha = 1;  // With 0, A and B are not read.
  Scalar beta = 0;   // With 0, C is not read.
  hipStream_t stream = nullptr;
  int split_k = 0;            // Slices of K to run side by side; 0 lets the library choose.
  void* workspace = nullptr;  // Optional device memory: see gemm_workspace_bytes().
  std::size_t workspace_bytes = 0;
};

namespace detail {

template <class T, Order StorageOrder>
constexpr Storage storage_of(const Matrix<T, StorageOrder>& matrix) {
  return {StorageOrder, matrix.ld, matrix.batch == 1 ? 0 : matrix.batch_stride, matrix.conjugate};
}

// The four matrices of a call, with their types.
template <class A, Order OrderA, class B, Order OrderB, class C, class D, Order OrderD>
struct GemmViews {
  static_assert(data_type<A> == data_type<B>, "give A and B the same element type");
  static_assert(std::is_same_v<std::remove_const_t<C>, D>, "give C and D the same, writable type");
  static_assert(
      data_type<A> != DataType::i32 &&
          (data_type<D> == data_type<A> || data_type<D> == info(data_type<A>).accumulator),
      "give the output the inputs' type, or float for 16-bit and int32_t for int8_t inputs");
  static constexpr Signature signature =
      GemmProblem{.input = data_type<A>, .a = {OrderA}, .b = {OrderB}, .d = {OrderD}}.signature();

  Matrix<A, OrderA> a;
  Matrix<B, OrderB> b;
  Matrix<C, OrderD> c;
  Matrix<D, OrderD> d;

  [[nodiscard]] GemmCall call(const GemmOptions& options) const {
    const GemmProblem problem{data_type<A>,  data_type<D>,  d.rows,        d.cols,
                              a.cols,        d.batch,       storage_of(a), storage_of(b),
                              storage_of(c), storage_of(d), options.alpha, options.beta};
    return {problem,
            a.data,
            b.data,
            c.data,
            d.data,
            options.split_k,
            options.workspace,
            options.workspace_bytes,
            options.stream};
  }

  Status run(std::span<const GemmInstance> instances, const GemmOptions& options) const {
    if (Status s = expect_shape("A", a, d.rows, a.cols); !s) return s;
    if (Status s = expect_shape("B", b, a.cols, d.cols); !s) return s;
    if (Status s = expect_shape("C", c, d.rows, d.cols); !s) return s;
    return run_best(instances, call(options));
  }

 private:
  // An input that is not batched serves the whole batch.
  template <class View>
  Status expect_shape(const char* name, const View& view, std::int64_t rows,
                      std::int64_t cols) const {
    if (view.rows == rows && view.cols == cols && (view.batch == 1 || view.batch == d.batch)) {
      return {};
    }
    const auto text = [](std::int64_t count, std::int64_t height, std::int64_t width) {
      return (count == 1 ? "" : std::to_string(count) + " of ") + std::to_string(height) + " x " +
             std::to_string(width);
    };
    return Status::error(std::string(name) + " is " + text(view.batch, view.rows, view.cols) +
                         ", but the other matrices need " + text(d.batch, rows, cols));
  }
};

template <class A, Order OrderA, class B, Order OrderB, class C, class D, Order OrderD>
GemmViews<A, OrderA, B, OrderB, C, D, OrderD> views(Matrix<A, OrderA> a, Matrix<B, OrderB> b,
                                                    Matrix<C, OrderD> c, Matrix<D, OrderD> d) {
  return {a, b, c, d};
}

// The built-in table, or the one config given.
template <Signature S, GemmConfig... Config>
std::span<const GemmInstance> instances_for() {
  static_assert(sizeof...(Config) <= 1, "give ck::gemm one config, or none");
  if constexpr (sizeof...(Config) == 0) {
    return instances_of<table_plans<S>>();
  } else {
    return instances_of<config_plans<Config..., S>>();
  }
}

}  // namespace detail

// D = alpha * A * B + beta * C. gemm(...) chooses a kernel; gemm<config>(...) builds that one.
template <GemmConfig... Config, class A, class B, class C, class D, Order OrderD>
Status gemm(const A& a, const B& b, const C& c, const Matrix<D, OrderD>& d,
            const GemmOptions& options = {}) {
  const auto views = detail::views(a, b, c, d);
  return views.run(detail::instances_for<views.signature, Config...>(), options);
}

// C = alpha * A * B + beta * C.
template <GemmConfig... Config, class A, class B, class C>
Status gemm(const A& a, const B& b, const C& c, const GemmOptions& options = {}) {
  return gemm<Config...>(a, b, c, c, options);
}

// The workspace with which the same call runs fastest, or as `options.split_k` asks. Often 0.
// It holds the sums of K's slices, and aligned copies of inputs with odd strides or pointers.
template <GemmConfig... Config, class A, class B, class C>
std::size_t gemm_workspace_bytes(const A& a, const B& b, const C& c,
                                 const GemmOptions& options = {}) {
  const auto views = detail::views(a, b, c, c);
  return detail::best_workspace_bytes(detail::instances_for<views.signature, Config...>(),
                                      views.call(options));
}

}  // namespace ck::inline v1
