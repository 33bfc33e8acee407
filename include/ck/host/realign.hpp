// An odd stride or pointer would leave a large product to the slow, unaligned kernels, and so would
// 4-bit elements that are not packed along K. It is faster to copy that operand to the workspace
// first, with its lines padded.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/kernel/common/call.hpp"
#include "ck/kernel/common/operand_copy.hpp"

namespace ck::inline v1::detail {

// The copies, and the call that follows them with what is left of the workspace.
struct Realignment {
  GemmCall call;
  // Of A, of B, and of B's second half. Each has at most one of the two kinds.
  OperandCopy copies[3]{};
  Repacking repackings[3]{};
  std::size_t bytes = 0;  // Of the copies. 0 if none is needed, or they do not fit.

  // This and the constructor take a valid, canonical call.
  static bool is_needed(const GemmCall& call) { return !is_a_aligned(call) || !is_b_aligned(call); }

  explicit Realignment(const GemmCall& original) : call(original) {
    const GemmProblem& p = original.problem;
    bool fits = p.reads_inputs() && !p.by_pointer;
    if (fits && !is_a_aligned(original)) {
      fits = copy(0, {"A", call.a, p.type_a(), p.a, p.batch, p.rows_of_a(), p.k}, call.a,
                  call.problem.a);
    }
    for (int half = 0; half < (p.b_in_halves ? 2 : 1) && fits && !is_b_aligned(original); ++half) {
      const void*& data = half == 0 ? call.b : call.up;
      fits = copy(1 + half, {"B", data, p.type_b(), p.b, p.batch_of_b(), p.k, p.cols_of_b()}, data,
                  call.problem.b);
    }
    if (!fits || call.workspace_bytes < workspace_bytes(p, call.split_k)) bytes = 0;
  }

 private:
  // Sets `data` and `to` to those of the copy. False if that does not fit.
  bool copy(int index, const InputMatrix& input, const void*& data, Storage& to) {
    constexpr int line_bytes = 128;
    const Storage& from = input.storage;
    const TypeInfo type = info(input.type);
    const Order k_major = index == 0 ? Order::row_major : Order::col_major;
    const Order order = type.pack == 1 ? from.order : k_major;
    const auto [lines, length] = lines_of(order, input.rows, input.cols);
    const std::int64_t batch = from.batch_stride == 0 ? 1 : input.batch;
    const std::int64_t outer = from.outer_stride == 0 ? 1 : call.problem.outer_batch;
    // Long lines are padded to whole cache lines, and short ones only to whole chunks.
    const std::int64_t length_bytes = ceil_div(length, type.pack) * type.bytes;
    const std::int64_t ld_bytes =
        round_up(length_bytes, length_bytes > 4 * line_bytes ? line_bytes : chunk_bytes);
    std::size_t size = 0;
    if (ld_bytes > max_size || __builtin_mul_overflow(ld_bytes * lines, batch * outer, &size) ||
        size > call.workspace_bytes || size > max_size * std::size_t{chunk_bytes}) {
      return false;
    }

    auto* const workspace = static_cast<std::byte*>(call.workspace);
    if (type.pack == 1) {
      const auto* const start = static_cast<const std::byte*>(data);
      const std::int64_t span = span_of(input, call.problem.outer_batch);
      copies[index] = {
          .from = {start, start == nullptr ? start : start + span * type.bytes},
          .to = workspace,
          .chunks = static_cast<int>(size / chunk_bytes),
          .line_bytes = static_cast<int>(length_bytes),
          .ld = from.ld * type.bytes,
          .batch_strides = {from.batch_stride * type.bytes, from.outer_stride * type.bytes},
          .chunks_per_line = Divisor(static_cast<int>(ld_bytes / chunk_bytes)),
          .lines = Divisor(static_cast<int>(lines)),
          .batch = Divisor(static_cast<int>(batch))};
    } else {
      repackings[index] = {.from = {static_cast<const std::uint8_t*>(data), from.ld,
                                    from.order == k_major, from.packing},
                           .batch_strides = from.batch_strides(),
                           .to = workspace,
                           .to_ld = ld_bytes,
                           .to_batch_strides = {ld_bytes * lines, ld_bytes * lines * batch},
                           .rows = static_cast<int>(lines),
                           .k = static_cast<int>(length),
                           .batch = static_cast<int>(batch),
                           .outer_batch = static_cast<int>(outer)};
    }
    const std::int64_t ld = ld_bytes / type.bytes * type.pack;
    data = workspace;
    to = {order, ld, batch == 1 ? 0 : ld * lines, from.conjugate,
          outer == 1 ? 0 : ld * lines * batch};
    // A query for the workspace's size has no pointer.
    if (workspace != nullptr) call.workspace = workspace + size;
    call.workspace_bytes -= size;
    bytes += size;
    return true;
  }
};

}  // namespace ck::inline v1::detail
