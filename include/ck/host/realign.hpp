// An odd stride or pointer would leave a large product to the slow, unaligned kernels. It is faster
// to copy that operand to the workspace first, with its lines padded.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/kernel/common/call.hpp"
#include "ck/kernel/common/operand_copy.hpp"

namespace ck::inline v1::detail {

// The copies, and the call that follows them with what is left of the workspace.
struct Realignment {
  GemmCall call;
  OperandCopy copies[2]{};  // Of A and of B.
  std::size_t bytes = 0;    // Of the copies. 0 if none is needed, or they do not fit.

  // This and the constructor take a valid, canonical call.
  static bool is_needed(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    return !in_whole_chunks(call.a, p.a, info(p.type_a()).bytes) ||
           !in_whole_chunks(call.b, p.b, info(p.type_b()).bytes);
  }

  explicit Realignment(const GemmCall& original) : call(original) {
    GemmProblem& p = call.problem;
    if (!p.reads_inputs() || !move(copies[0], call.a, p.type_a(), p.a, p.batch, p.m, p.k) ||
        !move(copies[1], call.b, p.type_b(), p.b, p.batch_of_b(), p.k, p.n) ||
        call.workspace_bytes < workspace_bytes(p, call.split_k)) {
      bytes = 0;
    }
  }

 private:
  // False if the operand needs a copy that does not fit.
  bool move(OperandCopy& copy, const void*& data, DataType type, Storage& storage,
            std::int64_t matrices, std::int64_t rows, std::int64_t cols) {
    constexpr int line_bytes = 128;
    const int element_bytes = info(type).bytes;
    if (in_whole_chunks(data, storage, element_bytes)) return true;

    const auto [lines, length] = lines_of(storage.order, rows, cols);
    const std::int64_t batch = storage.batch_stride == 0 ? 1 : matrices;
    const std::int64_t outer = storage.outer_stride == 0 ? 1 : call.problem.outer_batch;
    // Long lines are padded to whole cache lines, and short ones only to whole chunks.
    const int multiple = length * element_bytes > 4 * line_bytes ? line_bytes : chunk_bytes;
    const std::int64_t ld = round_up(length, multiple / element_bytes);
    std::size_t size = 0;
    if (__builtin_mul_overflow(ld * lines, batch * outer * element_bytes, &size) ||
        size > call.workspace_bytes || size > max_size * std::size_t{chunk_bytes} ||
        ld * element_bytes > max_size) {
      return false;
    }
    const auto* const from = static_cast<const std::byte*>(data);
    const std::int64_t span =
        (outer - 1) * storage.outer_stride + span_of(storage, batch, rows, cols);
    copy = {.from = {from, from == nullptr ? from : from + span * element_bytes},
            .to = static_cast<std::byte*>(call.workspace),
            .chunks = static_cast<int>(size / chunk_bytes),
            .line_bytes = static_cast<int>(length * element_bytes),
            .ld = storage.ld * element_bytes,
            .batch_strides = {storage.batch_stride * element_bytes,
                              storage.outer_stride * element_bytes},
            .chunks_per_line = Divisor(static_cast<int>(ld * element_bytes / chunk_bytes)),
            .lines = Divisor(static_cast<int>(lines)),
            .batch = Divisor(static_cast<int>(batch))};
    data = call.workspace;
    storage = {storage.order, ld, batch == 1 ? 0 : ld * lines, storage.conjugate,
               outer == 1 ? 0 : ld * lines * batch};
    // A query for the workspace's size has no pointer.
    if (call.workspace != nullptr) call.workspace = static_cast<std::byte*>(call.workspace) + size;
    call.workspace_bytes -= size;
    bytes += size;
    return true;
  }
};

}  // namespace ck::inline v1::detail
