// What a ck::scaled view must be like for ck::quantize or ck::gemm to write it.
#pragma once

#include <type_traits>

#include "ck/host/matrix_checks.hpp"

namespace ck::inline v1::detail {

// Of a GEMM's quantised output. The next product takes no shorter block, and in a gated layer a
// wave's lanes hold no longer one.
inline constexpr int shortest_output_block = 32, longest_output_block = 128;

constexpr bool can_quantize_to(DataType element, DataType scale) {
  return (is_float8(element) || element == DataType::e2m1) &&
         (scale == DataType::f32 || scale == DataType::e8m0);
}

// This gives one error for a view whose types do not fit.
template <class T, ViewForm Form>
constexpr bool require_quantized() {
  constexpr bool is_scaled_alone =
      Form.block_rows != 0 && !Form.gathered && !Form.by_expert && Form.gating == Gating::none;
  constexpr bool has_types = can_quantize_to(data_type<T>, Form.scale_type);
  constexpr bool fits = is_scaled_alone && has_types && !std::is_const_v<T> && !Form.const_scales;
  static_assert(fits,
                "quantise into a ck::scaled view of writable fp8 or E2M1 elements, with writable "
                "scales that are float or ck::float8_e8m0_t");
  return fits;
}

// The two matrices of such a view.
struct QuantizedOutput {
  ViewForm form;
  Argument elements, scales;

  QuantizedOutput(ViewForm its_form, DataType type, const AnyMatrix& matrix,
                  const AnyMatrix& its_scales)
      : form(its_form),
        elements{"the output", type, matrix},
        scales{"the output's matrix of scales", its_form.scale_type, its_scales} {}

  [[nodiscard]] Status check() const {
    const AnyMatrix& matrix = elements.matrix;
    Status status = check_matrices({elements, scales});
    if (status) status = check_scales("the output", form, shape_of(matrix), scales.matrix, {});
    if (!status) return status;
    const BatchShape batches{matrix.outer_batch, matrix.batch, scales.matrix.rows,
                             scales.matrix.cols};
    status = expect_exactly(scales, batches, "the output needs");
    if (status && is_4_bit(elements.type)) status = check_written_in(2, elements);
    if (status) status = check_apart(elements.written(), {});
    // A whole side of a block has a scale even if the matrix is empty, but nothing is written then.
    return status && !elements.empty() ? check_apart(scales.written(), {elements.written()})
                                       : status;
  }

  // Whether both lie apart from another tensor of the call.
  [[nodiscard]] Status check_apart_from(const Access& other) const {
    const Status status = check_apart(elements.written(), {other});
    return status ? check_apart(scales.written(), {other}) : status;
  }

  // For a GEMM, whose own checks take in the elements, but not the scales.
  [[nodiscard]] Status check_apart_from(const GemmCall& call) const {
    Status status = validate(call);
    if (!status || elements.empty()) return status;
    status = check_apart(scales.written(), {{"the workspace", workspace_footprint(call)}});
    for_each_access(call, [&](const Access& other) {
      if (status) status = check_apart(scales.written(), {other});
    });
    return status;
  }
};

}  // namespace ck::inline v1::detail
