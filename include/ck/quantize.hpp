// Makes the operands of quantised products: it quantises activations, and repacks 4-bit weights.
//
//   // fp8 with a float scale for each 128 columns of each row, as DeepSeek-V3 takes it.
//   const int blocks = (k + 127) / 128;
//   auto q = ck::scaled<1, 128>(ck::row_major(codes, m, k), ck::row_major(scales, m, blocks));
//   ck::Status status = ck::quantize(ck::row_major(x, m, k), q, {.stream = stream});
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <type_traits>

#include "ck/host/quantize.hpp"

namespace ck::inline v1 {

struct QuantizeOptions {
  hipStream_t stream = nullptr;
  // Makes each scale the least power of two with which no element saturates. Otherwise an E8M0
  // scale follows OCP's rule, and a float takes the block's amax to the type's largest number.
  bool round_scales_up = false;
};

// Writes the elements and the scales of a ck::scaled view, so that it stands for the input.
template <class In, Order InOrder, class T, Order OutOrder, detail::ViewForm Form>
Status quantize(const Matrix<In, InOrder>& input, const OperandView<T, OutOrder, Form>& output,
                const QuantizeOptions& options = {}) {
  using namespace detail;
  constexpr bool by_rows = OutOrder == Order::row_major;
  constexpr int across = by_rows ? Form.block_rows : Form.block_cols;
  constexpr int along = by_rows ? Form.block_cols : Form.block_rows;
  constexpr bool has_bytes = along != 1 || !is_4_bit(data_type<T>);
  static_assert(is_float_or_16_bit(data_type<In>), "quantise a matrix of float or a 16-bit type");
  static_assert(has_bytes, "give 4-bit elements the order in which their blocks are contiguous");
  if constexpr (require_quantized<T, Form>() && is_float_or_16_bit(data_type<In>) && has_bytes) {
    constexpr DataType scale = Form.scale_type;
    return run_quantize<OwnType<In>, OwnType<T>, TypeOf<scale>, across, along>(
        detail::argument("the input", input),
        {Form, data_type<T>, output.matrix, output.parts.scales}, options.round_scales_up,
        options.stream);
  } else {
    return {};
  }
}

// Copies a matrix of 4-bit elements from any order and packing to a plainly packed one. If that is
// contiguous along K, and aligned to 16 bytes, ck::gemm reads it as it is. Each of its lines is
// filled up with zeros to a multiple of 8 elements.
template <class From, Order FromOrder, class To, Order ToOrder>
Status repack(const Matrix<From, FromOrder>& from, const Matrix<To, ToOrder>& to,
              hipStream_t stream = nullptr) {
  static_assert(
      std::is_same_v<std::remove_const_t<From>, To> && detail::is_4_bit(detail::data_type<To>),
      "give ck::repack two matrices of one 4-bit type, of which the second is writable");
  return detail::run_repack(detail::argument("the source", from), detail::argument("the copy", to),
                            stream);
}

}  // namespace ck::inline v1

#include "ck/core/restore_macros.hpp"
