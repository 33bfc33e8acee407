// Under GemmOptions::batch_invariant, a row's bits depend only on that row and on B.
#include "ck/arch/emu/settings.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using BatchInvariant = DeviceTest;

constexpr int all_rows = emulated ? 260 : 3000, invariant_n = emulated ? 24 : 264;

// A layout from 4 on has a column-major output. No rounding of the output hides the sums' last
// bits.
Case invariant(DataType type, std::int64_t m, std::int64_t n, std::int64_t k, int layout = 1,
               std::int64_t batch = 1) {
  Case gemm = layout < 4 ? packed(type, m, n, k, layout, batch)
                         : transposed(packed(type, n, m, k, layout - 4, batch));
  gemm.gemm().output = info(type).accumulator;
  gemm.split_k = 0;
  gemm.batch_invariant = true;
  return gemm;
}

Values rows_among(const Values& all, int first, int count) {
  const std::ptrdiff_t length = std::ssize(all) / all_rows;
  return {all.begin() + first * length, all.begin() + (first + count) * length};
}

// Runs all rows at once, and then some of them in other places and with other memory. make(m,
// batch) gives a case, whose epilogue may have one tensor with a value for each element.
void expect_invariant_rows(const std::function<Case(int, int)>& make) {
  ck::detail::emu::settings.checked = false;
  const Case whole = make(all_rows, 1);
  const GemmValues all = inexact_values(whole);
  const Values expected = output_of(whole, all);
  int turn = 0;
  for (const auto [first, m, batch] :
       std::initializer_list<std::array<int, 3>>{{0, 1, 1},
                                                 {all_rows - 1, 1, 1},
                                                 {5, 2, 3},
                                                 {101, 16, 1},
                                                 {33, 17, 2},
                                                 {9, all_rows / 4, 1}}) {
    Case part = make(m, batch);
    part.workspace_slices = ++turn % 3 == 0 ? as_queried : 1;
    part.may_allocate = turn % 3 != 1;
    GemmValues values{.a = rows_among(all.a, first, m * batch),
                      .c = rows_among(all.c, first, m * batch),
                      .extras = {rows_among(all.extras[0], first, m * batch)},
                      .expert_rows = part.expert_rows};
    for (int i = 0; i < part.gemm().batch_of_b(); ++i) {
      values.b.insert(values.b.end(), all.b.begin(), all.b.end());
    }
    EXPECT_TRUE(output_of(part, values) == rows_among(expected, first, m * batch))
        << describe(part);
  }
}

TEST_F(BatchInvariant, HoldsInEveryLayoutWithOddKAndBeta) {
  for_each_device([] {
    for (int layout = 0; layout < 8; ++layout) {
      for (const DataType type : {f16, f32, c64}) {
        if (emulated && type == c64 && layout != 3) continue;
        expect_invariant_rows([=](int m, int batch) {
          const int k = (emulated ? 272 : 2064) - (layout + layout / 4 + (type == f16 ? 1 : 0)) % 2;
          Case gemm = invariant(type, m, invariant_n, k, layout, batch);
          if (layout % 3 == 0) gemm.gemm().beta = 0.3;
          if (layout % 2 == 0) gemm.gemm().alpha = 1.7;
          return gemm;
        });
      }
    }
  });
}

TEST_F(BatchInvariant, HoldsWithAnEpilogueAndWithExperts) {
  for_each_device([] {
    for (const Key& key : tables_here()) {
      const ck::detail::Signature& s = key.signature;
      if (key.kind != Key::Kind::fused || key.step_count != 1 || is_float8(s.input)) continue;
      if (!s.is_plain()) continue;
      expect_invariant_rows([&](int m, int batch) {
        Case gemm =
            with_epilogue(invariant(s.input, m, invariant_n, 272, layout_code(s), batch), key, 2);
        gemm.gemm().extras[0].batch_stride = m * invariant_n;
        return gemm;
      });
    }
    expect_invariant_rows([](int m, int experts) {
      return by_experts(invariant(bf16, m * experts, invariant_n, 528), Rows(experts, m));
    });
  });
}

// Large problems cannot be run here, so this and the next test take the promise in two steps.
TEST_F(BatchInvariant, ChoosesKernelsThatAddInOneOrderAtAnySize) {
  for_each_device([] {
    for (const DataType type : plain_types) {
      for (int layout = 0; layout < 8; ++layout) {
        for (const auto [n, k] : {std::array{8, 65536}, {4096, 4096}, {1000, 777}, {32, 32}}) {
          const GemmInstance* first = nullptr;
          int turn = 0;
          for (const int m : {1, 2, 8, 17, 64, 255, 256, 1000, 4096, 65537}) {
            for (const int batch : {1, 48}) {
              const Case gemm = invariant(type, m, n, k, layout, batch);
              const ck::detail::GemmCall call{.problem = gemm.gemm(),
                                              .split_k = 0,
                                              .workspace_bytes = ++turn % 3 == 0 ? 1U << 30 : 0,
                                              .may_allocate = turn % 3 != 1,
                                              .batch_invariant = true};
              const ck::detail::Choice choice = choose(table_for(gemm), call, current_device());
              ASSERT_NE(choice.instance, nullptr) << describe(gemm);
              if (first == nullptr) first = choice.instance;
              ASSERT_TRUE(choice.split_k == 1 &&
                          adds_in_same_order(choice.instance->plan, first->plan))
                  << choice.name() << " after " << first->name() << ", " << describe(gemm);
            }
          }
        }
      }
    }
  });
}

TEST_F(BatchInvariant, KernelsThatClaimOneOrderGiveTheSameBits) {
  int pairs = 0;
  for_each_device([&] {
    for (const DataType type : plain_types) {
      for (int layout = 0; layout < 4; ++layout) {
        const auto table = runtime::instances({{type, a_order(layout), b_order(layout)}});
        for (const GemmInstance& instance : table) {
          const GemmInstance& like = *std::ranges::find_if(table, [&](const GemmInstance& other) {
            return adds_in_same_order(other.plan, instance.plan);
          });
          if (&like == &instance) continue;
          const auto bits_of = [&](const GemmInstance& one) {
            Case gemm = fitted_to(one, 13, 19, 3 * one.plan.config.tile.k + 5);
            gemm.gemm().output = info(type).accumulator;
            return output_of(gemm, inexact_values(gemm));
          };
          EXPECT_TRUE(bits_of(instance) == bits_of(like))
              << instance.name() << " and " << like.name() << ", layout " << layout;
          ++pairs;
        }
      }
    }
  });
  if (pairs == 0) GTEST_SKIP() << "no two kernels of this build add in the same order";
}

// A tiny output over a huge K is split wherever there is memory for that.
// The aligned kernel keeps its sums 512 times too small, and so may round tiny ones otherwise.
TEST(AddsInSameOrder, TellsNarrowWeightsFromWidenedOnes) {
  using namespace ck::detail;
  Signature weights{f16, ck::Order::row_major, ck::Order::col_major, f16, i4, f16};
  weights.form_b.scales = {1, 32, f32};
  const auto plan = [&](const ck::GemmConfig& config) {
    return make_plan(config, weights, Target::cdna3);
  };
  const Plan large = plan({.tile = {128, 256, 64}, .waves = {2, 4}, .stages = 1});
  EXPECT_TRUE(adds_in_same_order(large, plan({.tile = {64, 128, 64}, .waves = {2, 2}})));
  EXPECT_FALSE(adds_in_same_order(
      large, plan({.tile = {32, 64, 64}, .waves = {2, 2}, .stages = 1, .aligned = false})));
}

TEST_F(BatchInvariant, IsNotWhatADefaultCallGives) {
  Case gemm = invariant(f32, 2, 8, 1 << 13);
  const GemmValues values = inexact_values(gemm);
  for (const bool is_invariant : {true, false}) {
    gemm.batch_invariant = is_invariant;
    Case without_memory = gemm;
    without_memory.may_allocate = false;
    EXPECT_EQ(output_of(gemm, values) == output_of(without_memory, values), is_invariant);
  }
}

TEST_F(BatchInvariant, RefusesToSplitK) {
  Case gemm = invariant(f32, 2, 8, 256);
  for (const int split_k : {2, ck::stream_k}) {
    gemm.split_k = split_k;
    EXPECT_TRUE(contains(fault_in(gemm), "batch_invariant does not split K"));
  }
  gemm.split_k = 1;
  EXPECT_TRUE(is_right(gemm));
}

}  // namespace
}  // namespace profiler::selftest
