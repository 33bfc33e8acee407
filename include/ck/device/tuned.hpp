// The rows of a program's tuning tables, and how a call finds its own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>

#include "ck/device/select.hpp"

namespace ck::inline v1::detail {

// What a row and a call must share: the sizes and the signature, as kernels see them.
using TuningKey =
    std::tuple<std::int64_t, std::int64_t, std::int64_t, std::int64_t, DataType, Order, Order>;

constexpr TuningKey tuning_key(const GemmProblem& p) {
  const Signature signature = p.signature();
  const bool by_rows = p.d.order == Order::row_major;
  return {by_rows ? p.m : p.n, by_rows ? p.n : p.m, p.k,        p.batch,
          signature.input,     signature.a,         signature.b};
}

// What a row stands for. If that is misspelt, the input is int32, which no GEMM takes.
constexpr GemmProblem tuned_problem(std::string_view type, std::string_view layout, std::int64_t m,
                                    std::int64_t n, std::int64_t k, std::int64_t batch) {
  GemmProblem p{.input = DataType::i32, .m = m, .n = n, .k = k, .batch = batch};
  if (layout.size() != 3) return p;
  Storage* const storages[] = {&p.a, &p.b, &p.d};
  for (int i = 0; i < 3; ++i) {
    if (layout[i] != 'R' && layout[i] != 'C') return p;
    storages[i]->order = layout[i] == 'R' ? Order::row_major : Order::col_major;
  }
  for (int i = 0; i <= static_cast<int>(DataType::c64); ++i) {
    if (info(static_cast<DataType>(i)).name == type) p.input = static_cast<DataType>(i);
  }
  p.output = usual_output(p.input);
  return p;
}

struct TunedRow {
  TuningKey key;
  std::string_view chip;
  std::span<const GemmInstance> instances;  // For the families that may serve the chip.
  int split_k;
};

struct TunedRows {
  std::span<const TunedRow> sorted;
  const TunedRows* next;
};

// Only a TuningTable adds to it.
inline constinit const TunedRows* tuning_tables = nullptr;

// A call, and the instances among which it is to choose.
struct Dispatch {
  std::span<const GemmInstance> instances;
  GemmCall call;
};

// Narrows the choice to a tuned kernel, if there is one that takes the call as it stands.
inline Dispatch apply_tuning(const Dispatch& untuned) {
  const GemmCall& call = untuned.call;
  const TuningKey key = tuning_key(call.problem);
  for (const TunedRows* table = tuning_tables; table != nullptr; table = table->next) {
    auto row = std::partition_point(table->sorted.begin(), table->sorted.end(),
                                    [&](const TunedRow& other) { return other.key < key; });
    for (; row != table->sorted.end() && row->key == key; ++row) {
      const Device& device = current_device();
      const auto takes_call = [&](const GemmInstance& instance) {
        return instance.plan.config.precision == call.problem.precision &&
               instance.refusal(canonical(call), device.target) == nullptr;
      };
      if (row->chip != device.chip || std::ranges::none_of(row->instances, takes_call)) continue;
      if (call.split_k != 0 && call.split_k != row->split_k) continue;
      Dispatch tuned{row->instances, call};
      tuned.call.split_k = row->split_k;
      if (row->split_k == 1 ||
          best_workspace_bytes(tuned.instances, tuned.call) <= call.workspace_bytes) {
        return tuned;
      }
    }
  }
  return untuned;
}

}  // namespace ck::inline v1::detail
