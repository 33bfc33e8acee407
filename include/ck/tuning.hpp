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
#include <span>
#include <string_view>
#include <utility>

#include "ck/host/chain.hpp"
#include "ck/host/op.hpp"
#include "ck/host/tuned.hpp"
#include "ck/host/tuning_text.hpp"

// The newest format that this release reads. A macro, so that a table can hide from older releases.
#define CK_TUNING_FORMAT 2

namespace ck::inline v1 {

// Since format 2: which calls a row serves, if not just the plain ones of its own sizes.
struct TunedCalls {
  SizeRange m{}, n{};           // One of these may stand in place of the row's own size.
  std::string_view epilogue{};  // As in a call, but with the tensors' types: "plus(f16) | relu()".
  std::int64_t experts = 0;     // The count of ck::by_expert's experts.
  std::int64_t list = 0;        // The count of ck::grouped_gemm's problems.
  Precision precision = Precision::full;  // What the calls allow, if more than the config needs.
  // What goes round each matrix, with the scales' type: "scaled<128, 1>(f16) | gated()".
  std::string_view a{}, b{};
};

struct TunedGemm {
  std::string_view chip;    // "gfx942"
  std::string_view type;    // As ckProfiler prints it: "f16", "e4m3>bf16" or "f16xint8>f16".
  std::string_view layout;  // Row- or column-major for A, B and the output: "RCR".
  std::int64_t m, n, k, batch;
  GemmConfig config;
  int split_k;
  TunedCalls calls{};
};

namespace detail {

constexpr GemmProblem problem_of(const TunedGemm& row) {
  GemmProblem p = tuned_problem(row.type, row.layout, row.m, row.n, row.k, row.batch,
                                !chain_named(row.calls.epilogue).empty());
  p.experts = row.calls.experts;
  if (!add_views(p, row.calls.a, true) || !add_views(p, row.calls.b, false))
    p.input = DataType::i32;
  return p;
}

// A plan for each family that may serve the row's chip. There is none for a chip outside the build,
// or a config that has since become illegal.
template <GemmConfig Config, Signature S, TargetSet Targets>
inline constexpr PlanList tuned_plans = [] {
  static_assert(S.input != DataType::i32,
                "give each row of a tuning table a type such as f16, a layout such as RCR, and in "
                ".a and .b only views that a call can have");
  PlanList list;
  if (S.input != DataType::i32) list.add(Config, Targets, S);
  return list;
}();

// `ckProfiler tune` compiles its candidates through this too, so a program gets what was timed.
template <const PlanList& List, DataType Output, Chain C, Grouping G, bool Gated>
std::span<const GemmInstance> tuned_instances() {
  static_assert(!C.is_other, "write a row's epilogue as in \"times(f32) | plus(f16) | gelu()\"");
  if constexpr (List.count == 0 || C.is_other) {
    return {};
  } else {
    return legal_instances_of<List, ChainEpilogue<List.plans[0].signature.input, Output, C, Gated>,
                              G>();
  }
}

// The rule that a row breaks is for gemm_kernel_name to tell, and must not stop the compiler.
template <const auto& Rows, std::size_t I>
TunedRow tuned_row() {
  constexpr TunedGemm row = Rows[I];
  static_assert(row.calls.m == SizeRange{} || row.calls.n == SizeRange{},
                "give a row a range of .m or of .n, not both");
  constexpr GemmProblem problem = problem_of(row);
  constexpr TuningKey key = tuning_key(problem, row.calls.list);
  constexpr TunedRange range = TunedRange{row.calls.m, row.calls.n}.for_output(problem.d.order);
  constexpr GemmConfig config = row.config;
  constexpr Signature signature = problem.signature();
  constexpr Chain epilogue = chain_named(row.calls.epilogue);
  constexpr const PlanList& list = tuned_plans<config, signature, targets_serving(row.chip)>;
  return {range.widen(key),
          range.sizes(),
          epilogue,
          row.chip,
          tuned_instances<list, key.output, epilogue, key.grouping(), key.gated>(),
          max_of(config.precision, row.calls.precision),
          row.split_k,
          advice_for(list.broken)};
}

template <const auto& Rows, std::size_t... I>
auto sorted_rows(std::index_sequence<I...> /*all*/) {
  const TunedRow rows[] = {tuned_row<Rows, I>()...};
  const TunedRow* order[] = {&rows[I]...};
  // Of two rows for one problem, the first serves. std::stable_sort would warn with libstdc++ 12.
  std::sort(std::begin(order), std::end(order), [](const TunedRow* a, const TunedRow* b) {
    if (a->key != b->key) return a->key < b->key;
    return a->range != b->range ? goes_before(a->range, b->range) : a < b;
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
