// A case is a problem, the kernel to run it on, and where its operands lie. Cases are drawn at
// random or laid out by hand.
#pragma once

#include <algorithm>

#include "runtime/runtime.hpp"
#include "verify/operands.hpp"

namespace profiler::selftest {

// The choices that make a random case. Any list of numbers replays as a valid case, and 0 is always
// the simplest choice. So a failing case shrinks by making its numbers smaller.
class Draws {
 public:
  Draws(std::uint64_t seed, std::uint64_t index) : state_(scramble(scramble(seed) + index)) {}
  explicit Draws(std::vector<int> replayed) : replayed_(std::move(replayed)) {}

  int below(std::int64_t count) { return record(next() % count, count); }
  bool one_in(int count) { return record(next() % count == 0 ? 1 : 0, 2) == 1; }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  [[nodiscard]] const std::vector<int>& made() const { return made_; }

 private:
  std::uint64_t next() { return state_ = scramble(state_); }

  int record(std::uint64_t random, std::int64_t count) {
    auto choice = static_cast<int>(random);
    if (replayed_) choice = made_.size() < replayed_->size() ? (*replayed_)[made_.size()] : 0;
    return made_.emplace_back(std::clamp(choice, 0, static_cast<int>(count - 1)));
  }

  std::uint64_t state_ = 0;
  std::optional<std::vector<int>> replayed_;
  std::vector<int> made_;
};

using ck::detail::GemmInstance, ck::detail::Grouping;
using Rows = std::vector<std::int32_t>;  // Of each expert.

// A workspace of the size that ck::gemm_workspace_bytes gives.
inline constexpr int as_queried = 0;

// Bytes past an aligned address. A permute reads `a` and writes `d`.
struct Shifts {
  int a = 0, b = 0, c = 0, d = 0;
  int extras[ck::detail::max_extras]{};
  int up = 0, a_scales = 0, b_scales = 0;  // Zero points are shifted as their scales are.
};

// What a workspace holds when the call gets it.
enum class Garbage : std::uint8_t { poison, zeros, random };

// Its split_k is as in ck::GemmOptions.
struct Case : Problem {
  explicit Case(decltype(what) its)
      : Problem{.what = std::move(its), .in_place = false, .split_k = 1},
        shifts(is_list() ? list()->size() : 1) {}

  const GemmInstance* instance = nullptr;  // Null leaves the choice to the library.
  bool interpreted = false;                // It runs on the runtime's interpreted kernels.
  int workspace_slices = 1;    // What a GEMM's workspace has room for; with 1 there is none.
  std::vector<Shifts> shifts;  // Of each of its GEMMs, or of its permute.
  Garbage garbage = Garbage::poison;
  // These two are as in ck::GemmOptions, for one GEMM whose kernel the library chooses.
  bool may_allocate = true;
  bool batch_invariant = false;
  int data_seed = 0;
  ck::Status (*run_permute)(const ck::detail::PermuteCall&) = runtime::permute;
};

// The instances among which the library chooses for a GEMM or a list.
std::span<const GemmInstance> table_for(const Case& any);

std::string describe(const Case& any);

// The devices to test: every chip of the emulator, or else the first GPU.
int device_count();

// Makes it this thread's device; in the emulator, in checked mode. Throws if it cannot run kernels.
const ck::detail::Device& use_device(int index);

// The GEMM tables of runtime::package for the current device, with an interpreted one in each of
// the four layouts. This compiles nothing.
std::vector<Key> tables_here();

// Whether the table is for one of runtime::plain_types, and nothing more.
bool is_plain(const Key& key);

// An instance to test, and the table that it is from.
struct Subject {
  const GemmInstance* instance;
  Key key{instance->plan.signature};
};

// These draw valid cases for the current device. The first keeps to what `subject` must accept.
Case draw_for(const Subject& subject, Draws& draws);
Case draw_gemm(const Key& table, Draws& draws);
Case draw_permute(DataType type, Draws& draws);

// Moves this thread to a random device, and draws a GEMM, a list or a permute for it.
Case draw_case(Draws& draws);

// With packed strides and a row-major output; `layout` is as a_order() and b_order() take it.
Case packed(DataType type, std::int64_t m, std::int64_t n, std::int64_t k, int layout = 1,
            std::int64_t batch = 1);

// The same, for one instance, with strides that it accepts.
Case fitted_to(const GemmInstance& instance, std::int64_t m, std::int64_t n, std::int64_t k);

// The same, with the epilogue and the grouping of a subject's table.
Case case_for(const Subject& subject, std::int64_t m, std::int64_t n, std::int64_t k);

// Gives a GEMM a fused key's output and epilogue. From the `first` of these on, its tensors have a
// value for each row, for each column of each matrix, for each element, and one for all.
Case with_epilogue(Case gemm, const Key& key, int first = 0);

Case with_aligned_inputs(Case gemm);
Case split(Case gemm, int slices);
Case by_experts(Case gemm, Rows rows);  // Of a case with one matrix.
Case as_list(Case gemm, int count);     // So many copies of its GEMM.

// The same products with transposed outputs: (A B)' = B' A'. Not for gathered rows or gated layers.
Case transposed(Case any);

// Few enough tiles for an ISA emulator: a whole one; ragged ones with all that the epilogue can do,
// and split-K; and a corner of one, whose epilogue takes its sums straight from the accumulators.
inline constexpr int brief_case_count = 3;
std::array<Case, brief_case_count> brief_cases_for(const Subject& subject);

// One for each kernel of ck::permute.
std::vector<Case> brief_permutes();

}  // namespace profiler::selftest
