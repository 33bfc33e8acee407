// An odd stride or pointer would leave a large product to the slow, unaligned kernels. Given a
// workspace, it is faster to copy that operand there first, with its lines padded.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/kernel/permute/call.hpp"

namespace ck::inline v1::detail {

// The copies, and the call that follows them with what is left of the workspace.
struct Realignment {
  GemmCall call;
  PermuteCall copies[2]{};  // Of A and of B; one with no input is not needed.
  int copy_count = 0;       // 0 if none is needed, or they do not fit.
  std::size_t bytes = 0;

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
      copy_count = 0;
    }
  }

 private:
  // False if the operand needs a copy that does not fit.
  bool move(PermuteCall& copy, const void*& data, DataType type, Storage& storage,
            std::int64_t matrices, std::int64_t rows, std::int64_t cols) {
    constexpr int line_bytes = 128;
    const int element_bytes = info(type).bytes;
    if (in_whole_chunks(data, storage, element_bytes)) return true;

    const auto [lines, length] = lines_of(storage.order, rows, cols);
    const std::int64_t batch = storage.batch_stride == 0 ? 1 : matrices;
    const std::int64_t outer = storage.outer_stride == 0 ? 1 : call.problem.outer_batch;
    const std::int64_t ld = round_up(length, line_bytes / element_bytes);
    std::size_t size = 0;
    if (__builtin_mul_overflow(ld * lines, batch * outer * element_bytes, &size) ||
        size > call.workspace_bytes || static_cast<double>(size) > max_span) {
      return false;
    }
    ++copy_count;
    copy = {{type,
             4,
             {length, lines, batch, outer},
             {1, storage.ld, storage.batch_stride, storage.outer_stride},
             {1, ld, ld * lines, ld * lines * batch}},
            data,
            call.workspace,
            call.stream,
            true};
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
