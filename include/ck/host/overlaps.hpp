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

inline Footprint output_footprint(const GemmProblem& p, const void* data) {
  return p.empty() ? Footprint{}
                   : footprint_of(p, data, extra_of(p.output, p.d), p.batch, p.m, p.n);
}

// A tensor that a call reads or writes.
struct Access {
  const char* name = nullptr;
  Footprint footprint{};
  // Set if the output may replace it in place, as each element is read by the thread that then
  // stores there. It is how a message refers back to the tensor.
  const char* in_place = nullptr;
};

// All tensors of a call whose problem is valid, the output first.
class Accesses {
 public:
  explicit Accesses(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    if (p.empty()) return;
    add({"the output", output_footprint(p, call.d), "itself"});
    if (p.reads_inputs()) {
      add({"A", footprint_of(p, call.a, extra_of(p.type_a(), p.a), p.batch, p.m, p.k)});
      add({"B", footprint_of(p, call.b, extra_of(p.type_b(), p.b), p.batch_of_b(), p.k, p.n)});
    }
    if (p.reads_c()) {
      add({"C", footprint_of(p, call.c, extra_of(p.output, p.c), p.batch, p.m, p.n), "C"});
    }
    for (int i = 0; i < p.extra_count; ++i) {
      // One matrix for all experts has the output's own footprint, and so may be the output.
      const std::int64_t batch = p.extras[i].batch_stride == 0 ? 1 : p.batch_of_b();
      add({"an epilogue's tensor", footprint_of(p, call.extras[i], p.extras[i], batch, p.m, p.n),
           "that tensor"});
    }
    if (p.experts != 0) {
      add({"the row counts", {call.expert_rows, p.experts * info(DataType::i32).bytes}});
    }
  }

  [[nodiscard]] const Access* begin() const { return all_; }
  [[nodiscard]] const Access* end() const { return all_ + count_; }

 private:
  void add(const Access& access) { all_[count_++] = access; }

  Access all_[5 + max_extras];
  int count_ = 0;
};

inline Status check_overlaps(const GemmCall& call) {
  constexpr std::size_t all_memory = std::size_t{1} << 60;
  const Footprint workspace(call.workspace,
                            static_cast<std::int64_t>(min_of(call.workspace_bytes, all_memory)));
  const Accesses accesses(call);
  const Footprint& output = accesses.begin()->footprint;
  for (const auto& [name, footprint, in_place] : accesses) {
    if (workspace.overlaps(footprint)) return failure({"the workspace overlaps ", name});
    if ((in_place != nullptr && footprint == output) || !output.overlaps(footprint)) continue;
    if (in_place == nullptr) return failure({"the output overlaps ", name});
    return failure({"the output overlaps ", name, " without being ", in_place});
  }
  return {};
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

  for (std::size_t i = 0; i < calls.size(); ++i) {
    for (const Access& access : Accesses(calls[i])) {
      const Footprint& tensor = access.footprint;
      const Footprint::Columns columns = tensor.columns(pitch);
      const Output* output = std::partition_point(outputs.data(), end, [&](const Output& one) {
        return one.furthest_end <= tensor.start();
      });
      for (; output != end && output->start < tensor.end(); ++output) {
        if (output->problem == i || !output->columns.meet(columns, pitch) ||
            !footprints[output->problem].overlaps(tensor)) {
          continue;
        }
        return failure({"the output of problem ", output->problem, " overlaps ", access.name,
                        " of problem ", i});
      }
    }
  }
  return {};
}

}  // namespace ck::inline v1::detail
