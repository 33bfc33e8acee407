// What a call writes must lie apart from what it reads, or workgroups would read what others have
// overwritten.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "ck/core/footprint.hpp"
#include "ck/core/status.hpp"
#include "ck/kernel/common/call.hpp"

namespace ck::inline v1::detail {

// Of `batch` matrices in each of the problem's outer batches.
[[gnu::noinline]] inline Footprint footprint_of(const GemmProblem& p, const void* data,
                                                const Extra& tensor, std::int64_t batch,
                                                std::int64_t rows, std::int64_t cols) {
  const std::int64_t lengths[] = {p.outer_batch, batch, rows, cols};
  const std::int64_t strides[] = {tensor.outer_stride, tensor.batch_stride, tensor.row_stride,
                                  tensor.col_stride};
  return {data, info(tensor.type).bytes, 4, lengths, strides};
}

// A matrix of 4-bit elements is written in whole bytes, with which each of its lines begins.
inline Footprint written_footprint(const GemmProblem& p, const void* data, DataType type,
                                   const Storage& storage, std::int64_t batch, std::int64_t rows,
                                   std::int64_t cols) {
  if (!is_4_bit(type)) return footprint_of(p, data, extra_of(type, storage), batch, rows, cols);
  const auto [lines, length] = lines_of(storage.order, rows, cols);
  const Extra in_bytes{type, storage.ld / 2, 1, storage.batch_stride / 2, storage.outer_stride / 2};
  return footprint_of(p, data, in_bytes, batch, lines, ceil_div(length, 2));
}

inline Footprint output_footprint(const GemmProblem& p, const void* data) {
  if (p.empty()) return {};
  return written_footprint(p, data, p.output, p.d, p.by_pointer ? 1 : p.batch, p.m, p.cols_of_d());
}

// One of 4-bit elements is taken to fill all that it spans.
inline Footprint footprint_of(const GemmProblem& p, const InputMatrix& input) {
  if (is_4_bit(input.type)) return {input.data, ceil_div(span_of(input, p.outer_batch), 2)};
  return footprint_of(p, input.data, extra_of(input.type, input.storage), input.batch, input.rows,
                      input.cols);
}

// A tensor that a call reads or writes.
struct Access {
  const char* name = nullptr;
  Footprint footprint{};
  // Set if the output may replace it in place, as each element is read by the thread that then
  // stores there. It is how a message refers back to the tensor.
  const char* in_place = nullptr;
};

// Calls visit(Access) for each tensor of a call whose problem is valid.
template <class F>
void for_each_access(const GemmCall& call, const F& visit) {
  const GemmProblem& p = call.problem;
  if (p.empty()) return;
  visit({"the output", output_footprint(p, call.d), "itself"});
  if (p.reads_inputs()) {
    for_each_input(p, call.inputs(),
                   [&](const InputMatrix& input) { visit({input.name, footprint_of(p, input)}); });
    if (p.source_rows)
      visit({"the indices of A's rows", {call.row_indices, p.m * info(DataType::i32).bytes}});
  }
  if (p.reads_c()) {
    visit({"C", footprint_of(p, call.c, extra_of(p.output, p.c), p.batch, p.m, p.n), "C"});
  }
  for (int i = 0; i < p.extra_count; ++i) {
    // One matrix for all experts has the output's own footprint, and so may be the output.
    const std::int64_t batch = p.extras[i].batch_stride == 0 ? 1 : p.batch_of_b();
    visit({"an epilogue's tensor",
           footprint_of(p, call.extras[i], p.extras[i], batch, p.m, p.cols_of_d()), "that tensor"});
  }
  if (p.experts != 0) {
    visit({"the row counts", {call.expert_rows, p.experts * info(DataType::i32).bytes}});
  }
}

inline Footprint workspace_footprint(const GemmCall& call) {
  constexpr std::size_t all_memory = std::size_t{1} << 60;
  return {call.workspace, static_cast<std::int64_t>(min_of(call.workspace_bytes, all_memory))};
}

inline Status check_overlaps(const GemmCall& call) {
  const Footprint workspace = workspace_footprint(call);
  const Footprint output = output_footprint(call.problem, call.d);
  Status status;
  for_each_access(call, [&](const Access& access) {
    const auto& [name, footprint, in_place] = access;
    if (!status) return;
    if (workspace.overlaps(footprint)) {
      status = failure({"the workspace overlaps ", name});
    } else if ((in_place == nullptr || footprint != output) && output.overlaps(footprint)) {
      status = in_place == nullptr
                   ? failure({"the output overlaps ", name})
                   : failure({"the output overlaps ", name, " without being ", in_place});
    }
  });
  return status;
}

// Between the problems of a list, which may run in any order. Two quick tests keep nearly all pairs
// from the exact one: tensors that lie apart have disjoint spans, and blocks that lie side by side
// in one matrix have disjoint columns.
inline Status check_overlaps(std::span<const GemmCall> calls) {
  std::vector<Footprint> footprints;
  footprints.reserve(calls.size());
  std::int64_t pitch = 0;
  for (const GemmCall& call : calls) {
    pitch =
        std::gcd(pitch, footprints.emplace_back(output_footprint(call.problem, call.d)).pitch());
  }
  pitch = max_of(pitch, 1);

  struct Output {
    std::uintptr_t start, furthest_end;  // The end is that of this or any earlier output.
    Footprint::Columns columns;
    std::size_t problem;
  };
  std::vector<Output> outputs;
  outputs.reserve(calls.size());
  for (const Footprint& one : footprints) {
    outputs.push_back({one.start(), one.end(), one.columns(pitch), outputs.size()});
  }
  Output* const end = outputs.data() + outputs.size();
  std::sort(outputs.data(), end,
            [](const Output& x, const Output& y) { return x.start < y.start; });
  for (std::size_t i = 1; i < outputs.size(); ++i) {
    outputs[i].furthest_end = max_of(outputs[i].furthest_end, outputs[i - 1].furthest_end);
  }

  Status status;
  for (std::size_t i = 0; i < calls.size() && status; ++i) {
    for_each_access(calls[i], [&](const Access& access) {
      const Footprint& tensor = access.footprint;
      const Footprint::Columns columns = tensor.columns(pitch);
      const Output* output = std::partition_point(outputs.data(), end, [&](const Output& one) {
        return one.furthest_end <= tensor.start();
      });
      for (; status && output != end && output->start < tensor.end(); ++output) {
        if (output->problem == i || !output->columns.meet(columns, pitch) ||
            !footprints[output->problem].overlaps(tensor)) {
          continue;
        }
        status = failure({"the output of problem ", output->problem, " overlaps ", access.name,
                          " of problem ", i});
      }
    });
  }
  return status;
}

}  // namespace ck::inline v1::detail
