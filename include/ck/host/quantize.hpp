// Checks the calls of ck::quantize and ck::repack, and enqueues their kernels.
#pragma once

#include <utility>

#include "ck/host/quantized_output.hpp"
#include "ck/kernel/common/launch_whole.hpp"
#include "ck/kernel/common/repack_kernel.hpp"
#include "ck/kernel/quantize/kernel.hpp"

namespace ck::inline v1::detail {

inline AnyMatrix transposed(AnyMatrix matrix) {
  std::swap(matrix.rows, matrix.cols);
  matrix.storage.order = flipped(matrix.storage.order);
  return matrix;
}

inline Status check_quantize(const Argument& input, const QuantizedOutput& output) {
  Status status = check_matrix(input);
  if (status) status = output.check();
  if (status) status = expect_exactly(output.elements, shape_of(input.matrix), "the input is");
  if (status) status = output.check_apart_from(input.read());
  return status ? current_device().status : status;
}

// The blocks are those of the output's transpose, if that is column-major.
template <class In, class Element, class Scale, int BlockRows, int BlockCols>
Status run_quantize(const Argument& input, const QuantizedOutput& output, bool rounds_scales_up,
                    hipStream_t stream) {
  if (Status status = check_quantize(input, output); !status || input.empty()) return status;
  QuantizeCall call{input.matrix, output.elements.matrix, output.scales.matrix, rounds_scales_up};
  if (call.output.storage.order == Order::col_major) {
    for (AnyMatrix* matrix : {&call.input, &call.output, &call.scales})
      *matrix = transposed(*matrix);
  }
  if (call.is_in_vectors(sizeof(In))) {
    return launch_whole(QuantizeKernel<In, Element, Scale, true, BlockRows, BlockCols>(call),
                        stream);
  }
  return launch_whole(QuantizeKernel<In, Element, Scale, false, BlockRows, BlockCols>(call),
                      stream);
}

// The copy is written in whole words, so that is what must lie apart from the source.
inline Status check_repack(const Argument& from, const Argument& to) {
  Status status = check_matrices({from, to});
  if (status) status = expect_exactly(to, shape_of(from.matrix), "the source is");
  if (status) status = check_written_in(8, to);
  if (!status) return status;
  Argument in_words = to;
  AnyMatrix& matrix = in_words.matrix;
  std::int64_t& length = matrix.storage.order == Order::row_major ? matrix.cols : matrix.rows;
  length = round_up(length, 8);
  status = check_apart(in_words.written(), {from.read()});
  return status ? current_device().status : status;
}

// This is a template so that only programs that repack hold the kernel.
template <class Kernel = RepackKernel<>>
Status run_repack(const Argument& from, const Argument& to, hipStream_t stream) {
  if (Status status = check_repack(from, to); !status || from.empty()) return status;
  const Storage &source = from.matrix.storage, &copy = to.matrix.storage;
  const auto [lines, length] = lines_of(copy.order, to.matrix.rows, to.matrix.cols);
  Repacking repacking;
  repacking.from = {static_cast<const std::uint8_t*>(from.matrix.data), source.ld,
                    source.order == copy.order, source.packing};
  repacking.batch_strides = source.batch_strides();
  repacking.to = static_cast<std::byte*>(const_cast<void*>(to.matrix.data));
  repacking.to_ld = copy.ld / 2;
  repacking.to_batch_strides = {copy.batch_stride / 2, copy.outer_stride / 2};
  repacking.rows = static_cast<int>(lines);
  repacking.k = static_cast<int>(length);
  repacking.batch = static_cast<int>(to.matrix.batch);
  repacking.outer_batch = static_cast<int>(to.matrix.outer_batch);
  return launch_whole(Kernel(repacking), stream);
}

}  // namespace ck::inline v1::detail
