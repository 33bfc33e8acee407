// The rows of a program's tuning tables, and how a call finds its own.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ck/host/select.hpp"

namespace ck::inline v1::detail {

// What a row and a call must share: the sizes and the signature, as kernels see them.
struct TuningKey {
  std::int64_t m, n, k, matrices;
  DataType input;
  Order a, b;

  // nvcc does not define the == that a defaulted <=> implies.
  friend constexpr bool operator==(const TuningKey&, const TuningKey&) = default;
  friend constexpr std::strong_ordering operator<=>(const TuningKey&, const TuningKey&) = default;
};

constexpr TuningKey tuning_key(const GemmProblem& p) {
  const Signature signature = p.signature();
  const bool by_rows = p.d.order == Order::row_major;
  return {by_rows ? p.m : p.n, by_rows ? p.n : p.m, p.k,        p.matrices(),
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
  Precision precision;
  int split_k;
  const char* broken_rule;  // What to change, if the config is illegal; else null.
};

struct TunedRows {
  std::span<const TunedRow> sorted;
  const TunedRows* next;
};

// Only a TuningTable adds to it.
inline constinit const TunedRows* tuning_tables = nullptr;

// Why a call for a row's problem, on its chip, cannot run the row's kernel; null if it can.
inline const char* refusal(const TunedRow& row, GemmCall call, Target target) {
  const GemmInstance* instance = nullptr;
  for (const GemmInstance& one : row.instances) {
    if (instance == nullptr && one.plan.targets.has(target)) instance = &one;
  }
  if (instance == nullptr) {
    return row.broken_rule != nullptr ? row.broken_rule
                                      : "the chip lacks its config's family or precision";
  }
  if (row.split_k < stream_k) return "its split_k is negative, and not ck::stream_k";
  if (row.precision != call.problem.precision) {
    return "the call's precision is not its config's";
  }
  if (const char* reason = instance->refusal(canonical(call), target)) return reason;
  if (call.split_k != 0 && call.split_k != row.split_k) return "the call names another split_k";
  if (call.batch_invariant) return "the call is batch_invariant";
  const std::size_t room = room_for(call);
  call.split_k = row.split_k;
  const bool fits = row.split_k == 1 || best_workspace_bytes(row.instances, call) <= room;
  return fits ? nullptr : "it splits K, and the call has less workspace than that needs";
}

// A row for a call's problem that the call passed over.
struct UnusedRow {
  const TunedRow* row = nullptr;
  const char* cause = nullptr;  // Null if the row is for another chip.

  [[nodiscard]] std::string text() const {
    return cause != nullptr ? cause : joined({"it is for the chip ", row->chip});
  }
};

// Narrows the choice to a tuned kernel, if there is one that takes the call as it stands. Otherwise
// it sets `unused`, by the row that comes nearest: for this chip, and then in this precision.
inline Dispatch apply_tuning(const Dispatch& untuned, UnusedRow* unused) {
  const GemmProblem& p = untuned.call.problem;
  const Signature signature = p.signature();
  // Rows name one type, so none is for mixed inputs or for int8 inputs with a real output.
  if (signature.mixed() || signature.output != usual_output(p.input)) return untuned;
  const TuningKey key = tuning_key(p);
  UnusedRow passed;
  for (const TunedRows* table = tuning_tables; table != nullptr; table = table->next) {
    const TunedRow* const end = table->sorted.data() + table->sorted.size();
    const TunedRow* row = std::partition_point(
        table->sorted.data(), end, [&](const TunedRow& other) { return other.key < key; });
    for (; row != end && row->key == key; ++row) {
      const Device& device = current_device();
      if (row->chip != device.chip) {
        if (passed.row == nullptr) passed.row = row;
      } else if (const char* cause = refusal(*row, untuned.call, device.target)) {
        if (passed.cause == nullptr || row->precision == p.precision) passed = {row, cause};
      } else {
        Dispatch tuned{row->instances, untuned.call};
        tuned.call.split_k = row->split_k;
        // A call that names its split borrows scratch only if it has no workspace at all. This
        // split is the row's and not the caller's, so a workspace that is too small is dropped.
        std::size_t& given = tuned.call.workspace_bytes;
        if (given != 0 && row->split_k != 1 &&
            best_workspace_bytes(row->instances, tuned.call) > given)
          given = 0;
        return tuned;
      }
    }
  }
  if (unused != nullptr) *unused = passed;
  return untuned;
}

}  // namespace ck::inline v1::detail
