// The views of one call with their types erased: how they must fit each other, and the GemmCall
// that they make. ck::gemm fills this from its template arguments, and the C API from its structs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "ck/host/operand_views.hpp"
#include "ck/host/quantized_output.hpp"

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
  bool round_scales_up = false;  // For an output that is a ck::scaled view: see QuantizeOptions.
};

namespace detail {

// What the types of a call's views say.
struct ViewTypes {
  DataType a{}, b{}, d{};
  Order order_a{}, order_b{}, order_d{};
  ViewForm form_a{}, form_b{}, form_d{};
  bool fused = false;

  [[nodiscard]] constexpr bool gated() const { return form_b.gating != Gating::none; }
  [[nodiscard]] constexpr bool quantizes() const { return form_d.block_rows != 0; }
  // Whether each view is nothing but a matrix.
  [[nodiscard]] constexpr bool are_plain() const {
    return form_a == ViewForm{} && form_b == ViewForm{} && form_d == ViewForm{};
  }

  // An empty problem of these types.
  [[nodiscard]] constexpr GemmProblem problem() const {
    return GemmProblem{
        .input = common_input(a, b),
        .output = d,
        .a = {order_a},
        .b = {order_b},
        .d = {order_d},
        .stored_a = a,
        .stored_b = b,
        .fused = fused,
        .a_scales = {scale_format_of(form_a, true)},
        .b_scales = {scale_format_of(form_b, false)},
        .source_rows = form_a.gathered ? std::optional<std::int64_t>(0) : std::nullopt,
        .gated = gated(),
        .b_in_halves = is_in_halves(form_b),
        .d_scales = {scale_format_of(form_d, true)},
        .by_pointer = form_d.by_pointer};
  }
};

// A program whose views are all plain has no use for most of this code, and with AllPlain does not
// spend the time to compile it.
template <bool AllPlain = false>
struct AnyViews {
  // One of an epilogue's.
  struct Tensor {
    DataType type{};
    AnyMatrix matrix{};
  };

  ViewTypes types;
  AnyMatrix a, b, c, d;
  ViewParts of_a{}, of_b{};
  AnyMatrix d_scales{};
  int tensor_count = 0;
  Tensor tensors[max_extras]{};

  // A fused call still needs its `functor`.
  [[nodiscard]] GemmCall call(const GemmOptions& options) const {
    GemmCall call{.problem = types.problem(),
                  .a = a.data,
                  .b = b.data,
                  .c = c.data,
                  .d = const_cast<void*>(d.data),
                  .split_k = options.split_k,
                  .workspace = options.workspace,
                  .workspace_bytes = options.workspace_bytes,
                  .stream = options.stream,
                  .may_allocate = options.may_allocate,
                  .batch_invariant = options.batch_invariant};
    GemmProblem& p = call.problem;
    p.m = d.rows;
    p.n = p.gated ? stride_times(d.cols, 2) : d.cols;
    p.k = a.cols;
    p.batch = d.batch;
    p.outer_batch = d.outer_batch;
    p.a = a.storage;
    p.b = b.storage;
    p.c = c.storage;
    p.d = d.storage;
    p.alpha = options.alpha;
    p.beta = options.beta;
    p.precision = options.precision;
    for (; p.extra_count < tensor_count; ++p.extra_count) {
      const auto& [type, tensor] = tensors[p.extra_count];
      Extra& extra = p.extras[p.extra_count] = extra_of(type, tensor.storage);
      if (tensor.rows == 1) extra.row_stride = 0;
      if (tensor.cols == 1) extra.col_stride = 0;
      call.extras[p.extra_count] = tensor.data;
    }
    if constexpr (!AllPlain) add_forms(call, options);
    return call;
  }

  // Checks what a GemmCall no longer tells: the shapes, and the levels of batches.
  Status check(const GemmOptions& options) const {
    Status status = check_batch_levels();
    if constexpr (!AllPlain) {
      if (status) status = check_routes_and_halves();
    }
    if (status) status = check_shapes();
    if constexpr (!AllPlain) {
      if (status) status = check_all_scales(options);
    }
    return status;
  }

 private:
  [[nodiscard]] std::int64_t batch_of_b() const {
    return types.form_a.by_expert ? b.batch : d.batch;
  }

  void add_forms(GemmCall& call, const GemmOptions& options) const {
    GemmProblem& p = call.problem;
    p.a_scales = {p.a_scales.format, of_a.scales.storage, of_a.zeros.storage};
    p.b_scales = {p.b_scales.format, of_b.scales.storage, of_b.zeros.storage};
    p.d_scales.storage = d_scales.storage;
    call.a_scales = {of_a.scales.data, of_a.zeros.data};
    call.b_scales = {of_b.scales.data, of_b.zeros.data};
    call.d_scales = d_scales.data;
    call.rounds_scales_up = options.round_scales_up;
    if (types.form_a.gathered) p.source_rows = a.rows;
    call.row_indices = of_a.indices;
    Halves(types.form_b, types.b, b, of_b).add_to(call);
    if (types.form_a.by_expert) {
      call.expert_rows = of_a.expert_rows;
      p.experts = b.batch;
      if (b.batch == 0) p.m = 0;
    }
    if (p.by_pointer) {
      call.arrays = {std::exchange(call.a, nullptr), std::exchange(call.b, nullptr),
                     std::exchange(call.c, nullptr), std::exchange(call.d, nullptr)};
    }
  }

  Status check_batch_levels() const {
    int levels = max_of(of_a.scale_batch_levels(), of_b.scale_batch_levels());
    for (const AnyMatrix* matrix : {&a, &b, &c, &d}) levels = max_of(levels, matrix->batch_levels);
    for (const Tensor& tensor : tensors) levels = max_of(levels, tensor.matrix.batch_levels);
    if (types.form_d.by_pointer &&
        (levels > 1 || a.batch != d.batch || b.batch != d.batch || c.batch != d.batch)) {
      return failure({"give all arrays of pointers the same count, and no other batch"});
    }
    if (levels <= 2) return {};
    return failure({"a matrix has ", levels, " levels of batches, but at most 2 can be"});
  }

  Status check_routes_and_halves() const {
    if (types.form_a.by_expert && b.batch == 1 && b.batch_levels == 0 && b.rows != 0 &&
        b.cols != 0) {
      return failure({"with experts, give B a matrix for each: b.batched(experts, stride)"});
    }
    const Status status = check_routed(of_a, a.rows, b.batch);
    return status && types.gated() ? Halves(types.form_b, types.b, b, of_b).check() : status;
  }

  Status check_shapes() const {
    // The shapes of the product are those of one half of a gated layer.
    const bool has_both = types.gated() && types.form_b.gating != Gating::apart;
    const std::int64_t rows = types.form_a.gathered ? of_a.gathered_rows : a.rows;
    const BatchShape as_a{a.outer_batch, a.batch, rows, a.cols};
    const BatchShape as_b{b.outer_batch, b.batch, b.rows, has_both ? b.cols / 2 : b.cols};
    if (!as_a.serves(BatchShape{d.outer_batch, d.batch, d.rows, a.cols}) ||
        !as_b.serves(BatchShape{d.outer_batch, batch_of_b(), a.cols, d.cols})) {
      return no_product(as_a, as_b, shape_of(d), types.gated());
    }
    Status status = expect_shape("C", shape_of(c), shape_of(d));
    for (int i = 0; i < tensor_count && status; ++i) {
      const AnyMatrix& tensor = tensors[i].matrix;
      if (tensor.storage.conjugate) return failure({"only A and B can be conjugated"});
      status = expect_shape("an epilogue's tensor", shape_of(tensor),
                            {d.outer_batch, batch_of_b(), tensor.rows == 1 ? 1 : d.rows,
                             tensor.cols == 1 ? 1 : d.cols});
    }
    return status;
  }

  Status check_all_scales(const GemmOptions& options) const {
    Status status = check_scales("A", types.form_a, {d.outer_batch, d.batch, a.rows, a.cols},
                                 of_a.scales, of_a.zeros);
    if (status) {
      status = check_scales("B", types.form_b, {d.outer_batch, batch_of_b(), b.rows, b.cols},
                            of_b.scales, of_b.zeros);
    }
    if (!status || !types.quantizes()) return status;
    const QuantizedOutput output(types.form_d, types.d, d, d_scales);
    status = output.check();
    return status ? output.check_apart_from(call(options)) : status;
  }
};

}  // namespace detail
}  // namespace ck::inline v1
