// What a tuning table names. `ckProfiler tune` writes such tables: see docs/tuning.md.
// Tables outlive releases, so nothing public here may be renamed, reordered or removed.
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <utility>

#include "ck/host/op.hpp"
#include "ck/host/tuned.hpp"

// The newest format that this release reads. A macro, so that a table can hide from older releases.
#define CK_TUNING_FORMAT 1

namespace ck::inline v1 {

struct TunedGemm {
  std::string_view chip;    // "gfx942"
  std::string_view type;    // Of A and B: "f16", "bf16", "f32", "f64", "int8", "c32" or "c64".
  std::string_view layout;  // Row- or column-major for A, B and the output: "RCR".
  std::int64_t m, n, k, batch;
  GemmConfig config;
  int split_k;
};

namespace detail {

constexpr GemmProblem problem_of(const TunedGemm& row) {
  return tuned_problem(row.type, row.layout, row.m, row.n, row.k, row.batch);
}

// A plan for each family that may serve the row's chip. There is none for a chip outside the build,
// or a config that has since become illegal.
template <GemmConfig Config, Signature S, TargetSet Targets>
inline constexpr PlanList tuned_plans = [] {
  static_assert(S.input != DataType::i32,
                "give each row of a tuning table a type such as f16 and a layout such as RCR");
  PlanList list;
  if (S.input != DataType::i32) list.add(Config, Targets, S);
  return list;
}();

// The rule that a row breaks is for gemm_kernel_name to tell, and must not stop the compiler.
template <const auto& Rows, std::size_t I>
TunedRow tuned_row() {
  constexpr GemmConfig config = Rows[I].config;
  constexpr Signature signature = problem_of(Rows[I]).signature();
  constexpr const PlanList& list = tuned_plans<config, signature, targets_serving(Rows[I].chip)>;
  return {tuning_key(problem_of(Rows[I])),
          Rows[I].chip,
          legal_instances_of<list>(),
          config.precision,
          Rows[I].split_k,
          advice_for(list.broken)};
}

template <const auto& Rows, std::size_t... I>
auto sorted_rows(std::index_sequence<I...> /*all*/) {
  const TunedRow rows[] = {tuned_row<Rows, I>()...};
  const TunedRow* order[] = {&rows[I]...};
  // Of two rows for one problem, the first serves. std::stable_sort would warn with libstdc++ 12.
  std::sort(std::begin(order), std::end(order), [](const TunedRow* a, const TunedRow* b) {
    return a->key != b->key ? a->key < b->key : a < b;
  });
  return std::array<TunedRow, sizeof...(I)>{*order[I]...};
}

}  // namespace detail

// Compiles the kernels of an array of TunedGemm, and makes ck::gemm run them for the rest of the
// program. Define one at namespace scope, or at least before any thread calls ck::gemm.
template <const auto& Rows>
class TuningTable {
 public:
  TuningTable() {
    static const auto rows = detail::sorted_rows<Rows>(std::make_index_sequence<std::size(Rows)>{});
    static const detail::TunedRows link{rows, std::exchange(detail::tuning_tables, &link)};
  }
};

}  // namespace ck::inline v1

#include "ck/core/restore_macros.hpp"
