// One GEMM call with its types erased.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "ck/kernel/common/config.hpp"

namespace ck::inline v1 {

// A value for split_k: split K only for the output tiles that are left over once the others have
// filled the device a whole number of times. Unlike classic Stream-K, it adds the slices in a
// second kernel.
inline constexpr int stream_k = -1;

namespace detail {

// A tensor that a fused epilogue reads beside each accumulator. A stride of 0 broadcasts it.
struct Extra {
  DataType type = DataType::f32;
  std::int64_t row_stride = 0;
  std::int64_t col_stride = 0;
  std::int64_t batch_stride = 0;
  std::int64_t outer_stride = 0;

  friend constexpr bool operator==(const Extra&, const Extra&) = default;
};
inline constexpr int max_extras = 4;

constexpr Extra extra_of(DataType type, const Storage& storage) {
  return {type, storage.offset(0, 1, 0), storage.offset(0, 0, 1), storage.batch_stride,
          storage.outer_stride};
}

// D = alpha * A * B + beta * C for each matrix of a batch. C and D have one type and one order.
struct GemmProblem {
  DataType input = DataType::f16;
  DataType output = DataType::f16;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  Storage a{}, b{}, c{}, d{};
  Scalar alpha = 1;
  Scalar beta = 0;
  Precision precision = Precision::full;
  std::optional<DataType> stored_a{}, stored_b{};  // Where memory holds another type than `input`.

  // If fused, D = f(alpha * A * B, extras...), and there is no C.
  bool fused = false;
  int extra_count = 0;
  Extra extras[max_extras]{};

  // If not 0, the rows of A and D fall into so many groups. The batch is 1, but B and the extras
  // have a matrix for each group.
  std::int64_t experts = 0;

  std::int64_t outer_batch = 1;  // So many batches of `batch` matrices.
  bool wraps = false;  // As in Composable Kernel, an int8 output keeps the low bits of its result.

  [[nodiscard]] constexpr DataType type_a() const { return stored_a.value_or(input); }
  [[nodiscard]] constexpr DataType type_b() const { return stored_b.value_or(input); }
  [[nodiscard]] constexpr std::int64_t batch_of_b() const { return experts != 0 ? experts : batch; }
  // Unsigned, since a call looks for its tuning row before its counts are checked.
  [[nodiscard]] constexpr std::int64_t matrices() const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(batch) * outer_batch);
  }
  [[nodiscard]] constexpr bool wraps_int8() const { return wraps && output == DataType::i8; }
  [[nodiscard]] bool has_whole_factors() const { return is_int32(alpha) && is_int32(beta); }

  // Selects the kernels that serve the problem. A column-major output is computed as its transpose,
  // so A and B trade places.
  [[nodiscard]] constexpr Signature signature() const {
    const DataType narrow =
        fused || output == info(input).accumulator ? usual_output(input) : output;
    if (d.order == Order::row_major) return {input, a.order, b.order, type_a(), type_b(), narrow};
    return {input, flipped(b.order), flipped(a.order), type_b(), type_a(), narrow};
  }
  [[nodiscard]] constexpr bool empty() const {
    return m == 0 || n == 0 || batch == 0 || outer_batch == 0;
  }
  [[nodiscard]] constexpr bool reads_inputs() const { return !empty() && k != 0 && alpha != 0; }
  [[nodiscard]] constexpr bool reads_c() const { return !empty() && beta != 0; }
  friend constexpr bool operator==(const GemmProblem&, const GemmProblem&) = default;
};

struct GemmCall {
  GemmProblem problem;
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  int split_k = 1;  // Slices of K, at most, or stream_k. Without a workspace K is not split.
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  hipStream_t stream = nullptr;
  // The functor is in host memory, and has the type that the instance was built for.
  const void* functor = nullptr;
  const void* extras[max_extras]{};
  const std::int32_t* expert_rows = nullptr;  // How many rows each expert has.
  bool dry_run = false;                       // Goes through every check, and launches nothing.

  [[nodiscard]] int split() const { return workspace_bytes == 0 || split_k == 0 ? 1 : split_k; }
};

// The "canonical" form of a call, which is what kernels see: D is row-major, K is 0 if the inputs
// are not to be read, and the stride of a batch of one is 0, so that it cannot look unaligned.
inline GemmCall canonical(GemmCall call) {
  GemmProblem& p = call.problem;
  if (p.d.order == Order::col_major) {
    const DataType type_a = p.type_a(), type_b = p.type_b();
    std::swap(p.m, p.n);
    std::swap(p.a, p.b);
    p.stored_b = type_a;
    p.stored_a = type_b;
    std::swap(call.a, call.b);
    for (Extra& extra : p.extras) std::swap(extra.row_stride, extra.col_stride);
    for (Storage* storage : {&p.a, &p.b, &p.c, &p.d}) storage->order = flipped(storage->order);
  }
  if (!p.reads_inputs()) {
    p.k = 0;
    p.alpha = 0;
  }
  const auto clear_unused_strides = [&p](auto& tensor, std::int64_t batch) {
    if (batch <= 1) tensor.batch_stride = 0;
    if (p.outer_batch <= 1) tensor.outer_stride = 0;
  };
  for (Storage* storage : {&p.a, &p.c, &p.d}) clear_unused_strides(*storage, p.batch);
  clear_unused_strides(p.b, p.batch_of_b());
  for (Extra& extra : p.extras) clear_unused_strides(extra, p.batch_of_b());
  return call;
}

// Elements from the first of a batch of matrices to just past the last.
constexpr std::int64_t span_of(const Storage& storage, std::int64_t batch, std::int64_t rows,
                               std::int64_t cols) {
  if (batch == 0 || rows == 0 || cols == 0) return 0;
  return storage.offset(batch - 1, rows - 1, cols - 1) + 1;
}

// The largest size or count. It leaves room to round a size up to whole tiles in an int.
inline constexpr std::int64_t max_size = std::numeric_limits<int>::max() - 65535;

// Each slice of K leaves a row-major partial result, with rows padded to whole chunks.
constexpr std::int64_t partial_ld(std::int64_t n) { return round_up(n, chunk_bytes / 4); }

// The workspace that a call with so many slices of K needs.
inline std::size_t workspace_bytes(const GemmProblem& p, int split_k) {
  const std::int64_t slices = min_of<std::int64_t>(split_k, p.k);
  if (slices <= 1 || !p.reads_inputs()) return 0;
  const Lines lines = lines_of(p.d.order, p.m, p.n);
  const std::int64_t elements = p.matrices() * lines.count * partial_ld(lines.length);
  std::size_t bytes = 0;
  const bool overflows =
      __builtin_mul_overflow(elements, slices * info(info(p.input).accumulator).bytes, &bytes);
  return overflows ? std::numeric_limits<std::size_t>::max() : bytes;
}

}  // namespace detail
}  // namespace ck::inline v1
