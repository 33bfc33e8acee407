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
// filled the device a whole number of times.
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

// Elements from the first of a batch of matrices to just past the last.
constexpr std::int64_t span_of(const Storage& storage, std::int64_t batch, std::int64_t rows,
                               std::int64_t cols) {
  if (batch == 0 || rows == 0 || cols == 0) return 0;
  return storage.offset(batch - 1, rows - 1, cols - 1) + 1;
}

// An operand's scales, and any zero points. They are matrices that lie as it does: those of B have
// a row for each block of K.
struct Scales {
  ScaleFormat format{};
  Storage storage{}, zeros{};

  friend constexpr bool operator==(const Scales&, const Scales&) = default;
};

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

  Scales a_scales{}, b_scales{};
  // If set, the rows of A are gathered from a matrix of so many.
  std::optional<std::int64_t> source_rows{};
  // If gated, the problem is fused, and each even column of the product and the next give one
  // column of D. So `n` is twice D's width. If B comes in halves, its even and its odd columns are
  // two matrices with the same strides.
  bool gated = false, b_in_halves = false;
  // If it has these, the problem is fused, and D is row-major and quantised. The format's `k` is
  // the columns of a block, as it will be for the next product.
  Scales d_scales{};
  // If set, the call has arrays of pointers in place of its four pointers. The problem is plain,
  // and has one level of batches, whose strides are 0.
  bool by_pointer = false;

  [[nodiscard]] constexpr Grouping grouping() const {
    return by_pointer ? Grouping::pointers : experts != 0 ? Grouping::experts : Grouping::none;
  }
  [[nodiscard]] constexpr std::int64_t cols_of_d() const { return gated ? n / 2 : n; }
  // These two are of the matrices in memory.
  [[nodiscard]] constexpr std::int64_t rows_of_a() const { return source_rows.value_or(m); }
  [[nodiscard]] constexpr std::int64_t cols_of_b() const { return b_in_halves ? n / 2 : n; }
  [[nodiscard]] constexpr DataType type_a() const { return stored_a.value_or(input); }
  [[nodiscard]] constexpr DataType type_b() const { return stored_b.value_or(input); }
  [[nodiscard]] constexpr std::int64_t batch_of_b() const { return experts != 0 ? experts : batch; }
  // Unsigned, since a call looks for its tuning row before its counts are checked.
  [[nodiscard]] constexpr std::int64_t matrices() const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(batch) * outer_batch);
  }
  // Through both levels of batches, for a problem that reads its inputs.
  [[nodiscard]] constexpr std::int64_t span_of_a() const {
    return (outer_batch - 1) * a.outer_stride + span_of(a, batch, rows_of_a(), k);
  }
  [[nodiscard]] constexpr std::int64_t span_of_b() const {
    return (outer_batch - 1) * b.outer_stride + span_of(b, batch_of_b(), k, cols_of_b());
  }
  [[nodiscard]] constexpr bool wraps_int8() const { return wraps && output == DataType::i8; }
  [[nodiscard]] bool has_whole_factors() const { return is_int32(alpha) && is_int32(beta); }

  // Selects the kernels that serve the problem. A column-major output is computed as its transpose,
  // so A and B trade places.
  [[nodiscard]] constexpr Signature signature() const {
    const DataType narrow =
        fused || output == info(input).accumulator ? usual_output(input) : output;
    const OperandForm of_a{.scales = a_scales.format, .gathered = source_rows.has_value()};
    const OperandForm of_b{.scales = b_scales.format, .halves = b_in_halves};
    const int block = d_scales.format.k * (gated ? 2 : 1);
    if (d.order == Order::row_major)
      return {input, a.order, b.order, type_a(), type_b(), narrow, of_a, of_b, block};
    return {input, flipped(b.order), flipped(a.order), type_b(), type_a(), narrow, of_b, of_a};
  }
  [[nodiscard]] constexpr bool empty() const {
    return m == 0 || n == 0 || batch == 0 || outer_batch == 0;
  }
  [[nodiscard]] constexpr bool reads_inputs() const {
    return !empty() && k != 0 && alpha != 0 && rows_of_a() != 0;
  }
  [[nodiscard]] constexpr bool reads_c() const { return !empty() && beta != 0; }
  friend constexpr bool operator==(const GemmProblem&, const GemmProblem&) = default;
};

struct ScalePointers {
  const void* scales = nullptr;
  const void* zeros = nullptr;
};

// Of A, of B, and of B's second half if it has two.
struct InputPointers {
  const void* data[3]{};
  ScalePointers scales[3]{};
};

// In device memory. Each has a pointer for each matrix of the batch.
struct PointerArrays {
  const void *a = nullptr, *b = nullptr, *c = nullptr, *d = nullptr;
};

// Which products of such a batch a launch takes: all, or those whose A and B are both aligned to 16
// bytes, or the others.
enum class Takes : std::uint8_t { all, aligned, unaligned };

struct GemmCall {
  GemmProblem problem;
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  int split_k = 1;  // Slices of K, at most, or stream_k. 0 leaves it to choose().
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  hipStream_t stream = nullptr;
  // The functor is in host memory, and has the type that the instance was built for.
  const void* functor = nullptr;
  const void* extras[max_extras]{};
  const std::int32_t* expert_rows = nullptr;  // How many rows each expert has.
  bool may_allocate = true;                   // These two are as in GemmOptions.
  bool batch_invariant = false;
  bool dry_run = false;  // Goes through every check, and launches nothing.

  ScalePointers a_scales{}, b_scales{};
  const std::int32_t* row_indices = nullptr;  // If A's rows are gathered.
  const void* up = nullptr;                   // If B comes in halves: that of its odd columns.
  ScalePointers up_scales{};
  const void* d_scales = nullptr;  // These are written.
  bool rounds_scales_up = false;
  Takes takes = Takes::all;
  PointerArrays arrays{};

  [[nodiscard]] InputPointers inputs() const {
    return {{a, b, up}, {a_scales, b_scales, up_scales}};
  }

  // Without a workspace K is not split, unless the launch finds that the slices meet on the chip.
  [[nodiscard]] int split() const { return workspace_bytes == 0 || split_k == 0 ? 1 : split_k; }
};

// The "canonical" form of a call, which is what kernels see: D is row-major, K is 0 if the inputs
// are not to be read, and the stride of a batch of one is 0, so that it cannot look unaligned. It
// is out of line, as each inlined copy would move every field singly, and be slow to compile.
[[gnu::noinline]] inline GemmCall canonical(GemmCall call) {
  GemmProblem& p = call.problem;
  if (p.d.order == Order::col_major) {
    const DataType type_a = p.type_a(), type_b = p.type_b();
    std::swap(p.m, p.n);
    std::swap(p.a, p.b);
    p.stored_b = type_a;
    p.stored_a = type_b;
    std::swap(call.a, call.b);
    std::swap(call.arrays.a, call.arrays.b);
    for (Extra& extra : p.extras) std::swap(extra.row_stride, extra.col_stride);
    std::swap(p.a_scales, p.b_scales);
    std::swap(call.a_scales, call.b_scales);
    for (Storage* storage : {&p.a, &p.b, &p.c, &p.d, &p.a_scales.storage, &p.a_scales.zeros,
                             &p.b_scales.storage, &p.b_scales.zeros}) {
      storage->order = flipped(storage->order);
    }
  }
  if (!p.reads_inputs()) {
    p.k = 0;
    // An infinite alpha must not meet the empty sum. For int8 it is finite, and decides whether the
    // output wraps.
    if (p.input != DataType::i8) p.alpha = 0;
  }
  const auto clear_unused_strides = [&p](auto& tensor, std::int64_t batch) {
    if (batch <= 1) tensor.batch_stride = 0;
    if (p.outer_batch <= 1) tensor.outer_stride = 0;
  };
  // With experts, kernels index A and its scales by the expert too.
  for (Storage* storage : {&p.a, &p.a_scales.storage, &p.a_scales.zeros, &p.c, &p.d})
    clear_unused_strides(*storage, p.batch);
  clear_unused_strides(p.b, p.batch_of_b());
  for (Extra& extra : p.extras) clear_unused_strides(extra, p.batch_of_b());
  return call;
}

// One of the matrices in memory that make up A or B.
struct InputMatrix {
  const char* name;
  const void* data;
  DataType type;
  const Storage& storage;
  std::int64_t batch, rows, cols;
  bool is_operand = false;  // If not, it holds scales or zero points.
};

// Calls visit(InputMatrix) for A and for B, and for each matrix of scales or zero points.
template <class F>
void for_each_input(const GemmProblem& p, const InputPointers& pointers, const F& visit) {
  for (int i = 0; i < (p.b_in_halves ? 3 : 2); ++i) {
    const bool is_a = i == 0;
    const void* const data = pointers.data[i];
    const InputMatrix operand =
        is_a ? InputMatrix{"A", data, p.type_a(), p.a, p.batch, p.rows_of_a(), p.k, true}
             : InputMatrix{"B", data, p.type_b(), p.b, p.batch_of_b(), p.k, p.cols_of_b(), true};
    visit(operand);
    const auto& [format, storage, zeros] = is_a ? p.a_scales : p.b_scales;
    if (format.empty()) continue;
    const std::int64_t rows = blocks_in(operand.rows, is_a ? format.rows : format.k);
    const std::int64_t cols = blocks_in(operand.cols, is_a ? format.k : format.rows);
    visit({is_a ? "A's matrix of scales" : "B's matrix of scales", pointers.scales[i].scales,
           format.type, storage, operand.batch, rows, cols});
    if (!format.has_zeros) continue;
    visit({is_a ? "A's matrix of zero points" : "B's matrix of zero points",
           pointers.scales[i].zeros, DataType::i4, zeros, operand.batch, rows, cols});
  }
}

// The elements from an input's first to just past its last, with all of any word that it reaches
// into, unless its packing is plain.
constexpr std::int64_t span_of(const InputMatrix& matrix, std::int64_t outer_batch) {
  const Storage& storage = matrix.storage;
  const auto [lines, length] = lines_of(storage.order, matrix.rows, matrix.cols);
  const std::int64_t in_one =
      storage.packing == Packing::gptq
          ? (lines - 1) / 8 * 8 * storage.ld + 8 * length
          : (lines - 1) * storage.ld + round_up(length, storage.packing == Packing::awq ? 8 : 1);
  return (outer_batch - 1) * storage.outer_stride + (matrix.batch - 1) * storage.batch_stride +
         in_one;
}

// Whether an aligned kernel can load an operand as it is.
inline bool is_aligned(const void* data, DataType type, const Storage& storage, Order k_major) {
  if (!is_4_bit(type)) return in_whole_chunks(data, storage, info(type).bytes);
  return storage.order == k_major && storage.packing == Packing::plain &&
         in_whole_chunks(data, 0, 1) &&
         (storage.ld | storage.batch_stride | storage.outer_stride) %
                 (2 * std::int64_t{chunk_bytes}) ==
             0;
}

inline bool is_a_aligned(const GemmCall& call) {
  return is_aligned(call.a, call.problem.type_a(), call.problem.a, Order::row_major) &&
         (!call.problem.by_pointer || call.takes == Takes::aligned);
}

inline bool is_b_aligned(const GemmCall& call) {
  return is_aligned(call.b, call.problem.type_b(), call.problem.b, Order::col_major) &&
         in_whole_chunks(call.up, 0, 1);
}

// The largest size or count. It leaves room to round a size up to whole tiles in an int.
inline constexpr std::int64_t max_size = std::numeric_limits<int>::max() - 65535;

// Slices beyond this many would not be faster.
inline constexpr int max_slices = 1 << 16;

// What the workspace holds for one slice of K: its row-major partial sums, and then the counters by
// which the slices meet. There is a counter for each cell of 4 x 4 outputs, since no team of
// threads has fewer, and so the size is the same for all kernels. partials.hpp uses them.
struct SliceLayout {
  static constexpr int cell = 4, counter_bytes = 8, ld_multiple = 16, line_bytes = 128;

  int ld = 0;
  std::int64_t counters = 0;  // Where those begin, in bytes.
  std::int64_t bytes = 0;

  SliceLayout() = default;
  // An expert's rows may start within a cell, so each expert adds a row of counters.
  constexpr SliceLayout(const GemmProblem& p, std::int64_t rows, std::int64_t cols)
      : ld(static_cast<int>(round_up(cols, ld_multiple))),
        counters(min_of(rows * ld, too_many) * info(info(p.input).accumulator).bytes),
        bytes(round_up(counters + (ceil_div(rows, cell) + p.experts) * (ld / cell) * counter_bytes,
                       line_bytes)) {}

  [[nodiscard]] CK_HOST_DEVICE std::int64_t counter_of(unsigned row, unsigned col,
                                                       int expert) const {
    return counters +
           (std::int64_t{row / cell + expert} * (ld / cell) + col / cell) * counter_bytes;
  }

  // The bytes of so many slices, or SIZE_MAX if that overflows.
  [[nodiscard]] std::size_t bytes_for(std::int64_t outputs, std::int64_t slices) const {
    std::size_t total = 0;
    return __builtin_mul_overflow(outputs * slices, bytes, &total) ? SIZE_MAX : total;
  }

 private:
  static constexpr std::int64_t too_many = std::int64_t{1} << 57;  // Keeps `bytes` in range.
};

// The workspace that a call with so many slices of K needs.
inline std::size_t workspace_bytes(const GemmProblem& p, int split_k) {
  const std::int64_t slices = min_of<std::int64_t>(min_of(split_k, max_slices), p.k);
  if (slices <= 1 || !p.reads_inputs()) return 0;
  const Lines lines = lines_of(p.d.order, p.m, p.n);
  return SliceLayout(p, lines.count, lines.length).bytes_for(p.matrices(), slices);
}

}  // namespace detail
}  // namespace ck::inline v1
