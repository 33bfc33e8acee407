// Kinds of input on which GEMM libraries have failed their users, each with its right result.
#include <bit>
#include <cmath>
#include <random>
#include <thread>

#include "ck/arch/emu/settings.hpp"
#include "support.hpp"
#include "verify/numbers.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using KnownFault = DeviceTest;

Case widened(Case problem) {
  problem.gemm().output = info(problem.gemm().input).accumulator;
  return problem;
}

// For long runs, which other tests cover in checked mode.
void skip_the_emulators_checks() { ck::detail::emu::settings.checked = false; }

// CTest gives each test its own process, so nothing of the library has run before the capture.
TEST_F(KnownFault, FirstCallInsideAGraphCapture) {
  const Case problem = split(packed(f16, 64, 64, 4096), 4);
  Trial trial(problem, GemmValues{});
  const Captured captured([&] { return trial.launch(); });
  for (int seed = 0; seed < 3; ++seed) {
    const GemmValues values = random_values(problem.gemm(), seed);
    trial.write(values);
    captured.replay();
    EXPECT_EQ(trial.difference(plain_gemm(problem.gemm(), values)), "");
  }
}

TEST_F(KnownFault, OddTailInA16BitType) {
  for (const DataType type : {f16, bf16}) {
    const Case all_column_major = transposed(packed(type, 1, 3, 5, 0));
    const Values a{1, 4, 7, 10, 13, 2, 5, 8, 11, 14, 3, 6, 9, 12, 15};  // 1 to 15 in memory.
    expect_everywhere(all_column_major, {a, {5, 4, 3, 2, 1}}, {75, 90, 105});
  }
}

TEST_F(KnownFault, OddStrideOrPointer) {
  for (const Shifts shifts : {Shifts{}, {.a = 2}, {.b = 2}, {.c = 2}, {.d = 2}}) {
    Case problem = packed(f16, 2, 4, 3);
    problem.gemm().beta = 1;
    problem.in_place = false;
    problem.shifts = {shifts};
    expect_right_everywhere(problem);
  }
}

TEST_F(KnownFault, OneOddStrideAmongAlignedOnes) {
  for (const auto operand : {&GemmProblem::a, &GemmProblem::b}) {
    for (const auto stride : {&Storage::ld, &Storage::batch_stride}) {
      Case problem = packed(f16, 8, 8, 16, 1, 2);
      ++(problem.gemm().*operand.*stride);
      expect_right_everywhere(problem);
    }
  }
}

// An exact fit ends the allocation with the operand; guards and padding are NaN.
TEST_F(KnownFault, ReadPastAnOperand) {
  for (int layout = 0; layout < 4; ++layout) {
    Case problem = packed(bf16, 16, 16, 94, layout);
    expect_right_everywhere(problem, Fit::exact);
    problem.gemm().a.ld += 10;
    problem.gemm().b.ld += 10;
    expect_right_everywhere(problem, Fit::guarded);
  }
}

// With a stride of 0, no later line covers the rest of a line's last chunk.
TEST_F(KnownFault, ReadPastARepeatedLine) {
  Case problem = packed(f16, 7, 7, 136, 2);
  problem.gemm().a.ld = problem.gemm().b.ld = 0;
  expect_right_everywhere(problem, Fit::exact);
}

TEST_F(KnownFault, CallersStridesIgnored) {
  for (const Storage output : {Storage{Order::row_major, 32, 16}, {Order::row_major, 17, 300}}) {
    Case problem = packed(f16, 16, 16, 16, 1, 2);
    problem.gemm().c = problem.gemm().d = output;
    expect_right_everywhere(problem, Fit::guarded);
  }
}

TEST_F(KnownFault, BroadcastBatch) {
  const Values one{1, 2, 3, 4}, two{1, 0, 0, 1, 0, 1, 1, 0};
  Values twice = one;
  twice.insert(twice.end(), one.begin(), one.end());
  for (const DataType type : {f32, f16}) {
    Case same_a = packed(type, 2, 2, 2, 1, 2), same_b = same_a;
    same_a.gemm().a.batch_stride = same_b.gemm().b.batch_stride = 0;
    expect_everywhere(same_a, {twice, two}, {1, 2, 3, 4, 2, 1, 4, 3});
    expect_everywhere(same_b, {two, twice}, {1, 2, 3, 4, 3, 4, 1, 2});
  }
}

// The halves of K sum to 257, which bf16 cannot hold, and to -256.
TEST_F(KnownFault, PartialSumsRoundedTo16Bits) {
  Values a(512, -1);
  std::fill_n(a.begin(), 256, 1);
  a[0] = 2;
  expect_everywhere(split(packed(bf16, 1, 2, 512), 2), {a, Values(1024, 1)}, {1, 1});
}

TEST_F(KnownFault, SplitKDiffersFromRunToRun) {
  skip_the_emulators_checks();
  std::mt19937 engine(1);  // NOLINT(*-random-generator-seed)
  GemmValues values{Values(4 * 4096), Values(4096 * 128)};
  for (Values* operand : {&values.a, &values.b}) {
    for (double& value : *operand) value = std::normal_distribution<>()(engine);
  }
  const Case problem = split(packed(bf16, 4, 128, 4096), 8);
  for (const Case& one : {problem, widened(problem)}) {  // A float output shows every bit.
    const Trial trial(one, values);
    ASSERT_TRUE(succeeds(trial.launch()));
    const Values first = trial.output();
    for (int call = 1; call < 20; ++call) {
      ASSERT_TRUE(succeeds(trial.launch()));
      ASSERT_EQ(trial.output(), first);
    }
  }
}

// From the first slice on, both ones are lost to rounding: the sum is 5. Backwards it is 7.
TEST_F(KnownFault, SlicesAddedOutOfOrder) {
  constexpr int depth = 512;  // No K tile is deeper.
  const Values slices{0x1p24, 1, 1, -0x1p24, 5};
  Values a(5 * depth);
  for (int i = 0; i < 5; ++i) a[i * depth] = slices[i];
  const Case problem = widened(split(packed(bf16, 1, 1, 5 * depth), 5));
  for_each_device([&] { expect_result(problem, {a, Values(5 * depth, 1)}, {5}); });
}

// With beta 0, a case leaves C full of NaN.
TEST_F(KnownFault, BetaZeroReadsC) {
  expect_right_everywhere(packed(f32, 1, 1, 1));
  expect_right_everywhere(packed(f32, 129, 129, 8));
  expect_right_everywhere(split(packed(f32, 129, 129, 8), 2));
  expect_right_everywhere(split(packed(f32, 1, 1, 136), 2));  // Deep enough to be split.
}

TEST_F(KnownFault, AlphaLostWhenBetaIsSet) {
  Case problem = packed(f32, 64, 257, 64);
  problem.gemm().alpha = 1.2;
  problem.gemm().beta = 1;
  const GemmValues values = random_values(problem.gemm(), 0);
  const Values expected = plain_gemm(problem.gemm(), values);
  for_each_kernel(problem, [&](const Case& one) {
    const Trial trial(one, values);
    ASSERT_TRUE(succeeds(trial.launch()));
    const Values output = trial.output();
    for (std::size_t i = 0; i < expected.size(); ++i) ASSERT_NEAR(output[i], expected[i], 1e-5);
  });
}

TEST_F(KnownFault, EmptyKOrZeroAlpha) {
  for (const DataType type : plain_types) {
    const auto all = [type](double value) { return Values(16 * parts_of(type), value); };
    Case problem = packed(type, 4, 4, 0);
    expect_everywhere(problem, {}, all(0));
    problem.gemm().beta = 2;
    expect_everywhere(problem, {.c = all(3)}, all(6));
    problem = packed(type, 4, 4, 4);
    problem.gemm().alpha = 0;
    problem.gemm().beta = 2;
    expect_everywhere(problem, {.c = all(3)}, all(6));  // A and B are NaN.
  }
}

TEST_F(KnownFault, EmptyOutput) {
  for (const auto size : {&GemmProblem::m, &GemmProblem::n, &GemmProblem::batch}) {
    for_each_kernel(packed(f16, 4, 4, 4), [size](const Case& one) {
      Trial trial(one, {.c = Values(16, 3)});
      trial.call().problem.*size = 0;
      EXPECT_TRUE(succeeds(trial.launch()));
      EXPECT_EQ(trial.difference(Values(16, 3)), "");
    });
  }
}

TEST_F(KnownFault, EmptyGroups) {
  const Case some = list_of({0, 5, 0, 130, 0});
  Case without_k = some;
  without_k.gemms()[1].k = 0;  // Its output must become zeros.
  for (Case list : {some, list_of({0, 0, 0}), without_k}) {
    for_each_device([&] {
      for (const GemmInstance& instance : table_for(list)) {
        list.instance = &instance;
        EXPECT_TRUE(is_right(list));
      }
      list.instance = nullptr;
      EXPECT_TRUE(is_right(list));
    });
  }
}

TEST_F(KnownFault, EmptyExperts) {
  expect_right_everywhere(by_experts(packed(bf16, 135, 64, 64), {0, 5, 0, 130, 0}));
  expect_right_everywhere(by_experts(packed(bf16, 135, 64, 64), {0, 0, 0}));
  expect_everywhere(by_experts(packed(bf16, 5, 8, 0), {0, 5}), {.expert_rows = {0, 5}}, Values(40));
}

// The bytes 0x40 are 2 in OCP and 1 in FNUZ, and 0x80 is -0 or NaN.
TEST_F(KnownFault, Fp8FlavoursConfused) {
  for (const DataType type : {e4m3, e4m3_fnuz}) {
    const auto check = [type](const Case& one) {
      const Array<std::int8_t> x40({0x40}), x80({-0x80});
      Trial trial(one, GemmValues{});
      trial.call().a = trial.call().b = x40.get();
      ASSERT_TRUE(succeeds(trial.launch()));
      EXPECT_EQ(trial.output()[0], type == e4m3 ? 4 : 1);
      trial.call().a = x80.get();
      ASSERT_TRUE(succeeds(trial.launch()));
      EXPECT_TRUE(type == e4m3 ? trial.output()[0] == 0 : std::isnan(trial.output()[0]));
    };
    // The package has the whole table only in a chip's own flavour.
    const Case problem = widened(packed(type, 1, 1, 1));
    for_each_kernel(interpreted(problem), check);
    for_each_device([&] {
      if (own_flavour(e4m3) != type) return;
      for (const GemmInstance& instance : table_for(problem)) {
        check(widened(fitted_to(instance, 1, 1, 1)));
      }
    });
  }
}

// gfx90a's matrix instructions turn subnormal inputs and results into zero.
TEST_F(KnownFault, Fp16SubnormalsFlushed) {
  for_each_kernel(packed(f16, 16, 16, 16), [](const Case& one) {
    const double sum = current_device().chip == "gfx90a" ? 0 : 0x1p-6;
    expect_result(one, {Values(256, 0x1p-20), Values(256, 1024)}, Values(256, sum));
  });
}

TEST_F(KnownFault, SubnormalResultsFlushed) {
  for_each_kernel(widened(packed(bf16, 1, 1, 1)), [](const Case& one) {
    expect_result(one, {{0x1p-100}, {0x1p-30}}, {current_device().chip == "gfx90a" ? 0 : 0x1p-130});
  });
}

// 8 columns, so that wide stores and Hopper's copy engine round too.
TEST_F(KnownFault, RoundingByTruncation) {
  for (const int n : {1, 8}) {
    const auto expect_sum = [n](DataType type, const Values& terms, double sum) {
      expect_everywhere(packed(type, 1, n, 2), {terms, Values(2 * n, 1)}, Values(n, sum));
    };
    expect_sum(bf16, {256, 3}, 260);
    expect_sum(bf16, {256, 1}, 256);
    expect_sum(f16, {2048, 3}, 2052);
    expect_sum(f16, {2048, 1}, 2048);
    expect_sum(f16, {65504, 16}, INFINITY);
  }
}

TEST_F(KnownFault, IntegersPassThroughFloat) {
  const Case problem = packed(i8, 1, 1, 1041);
  const GemmValues values{Values(1041, 127), Values(1041, 127)};
  expect_everywhere(widened(problem), values, {16790289});
  expect_everywhere(widened(split(problem, 3)), values, {16790289});
  expect_everywhere(problem, values, {127});
}

TEST_F(KnownFault, NanOrInfinityLost) {
  for (const DataType type : {f16, bf16, f32, f64}) {
    for_each_kernel(packed(type, 3, 8, 1), [](const Case& one) {
      const Trial trial(one, {{std::nan(""), -HUGE_VAL, 2}, Values(8, 1)});
      ASSERT_TRUE(succeeds(trial.launch()));
      const Values output = trial.output();
      EXPECT_TRUE(std::isnan(output[7]));
      EXPECT_EQ(output[15], -HUGE_VAL);
      EXPECT_EQ(output[23], 2);
    });
  }
}

// Rounded as numbers are, these would become -0 and infinity.
TEST(Bfloat16, KeepsEveryNan) {
  for (const std::uint32_t nan : {0x7fffffffU, 0x7f800001U}) {
    EXPECT_TRUE(std::isnan(static_cast<float>(ck::bfloat16_t(std::bit_cast<float>(nan)))));
  }
}

TEST_F(KnownFault, SkinnyShapePicksAWideTile) {
  for_each_device([] {
    if (current_device().compute_units < 32) return;  // Its tiles fill so small a chip unsplit.
    // Slices of K may spread it over the chip, or else tiles that are small enough.
    ck::detail::GemmCall call{.problem = packed(bf16, 32, 512, 7168).gemm(), .split_k = 0};
    const auto instances = runtime::instances({call.problem.signature()});
    const ck::detail::Choice choice = choose(instances, call, current_device());
    const ck::detail::Plan& plan = choice.instance->plan;
    const auto jobs =
        k_split_for(plan, call.problem, choice.split_k, current_device().compute_units).jobs();
    EXPECT_GE(jobs * plan.cluster_size(), 32) << choice.name();
    call.problem = packed(bf16, 32, 32, 1 << 17).gemm();
    EXPECT_GT(best_workspace_bytes(instances, call), 0);
  });
}

// The rates are a benchmark's matter. Here: odd strides reach the aligned kernels, by way of
// copies.
TEST_F(KnownFault, SpeedCliffAtOddStrides) {
  for_each_device([] {
    for (int layout = 0; layout < 4; ++layout) {
      ck::detail::GemmCall call{.problem = packed(f16, 8193, 8193, 8193, layout).gemm(),
                                .split_k = 0};
      const auto instances = runtime::instances({call.problem.signature()});
      call.workspace_bytes = best_workspace_bytes(instances, call);
      const ck::detail::Choice choice = choose(instances, call, current_device());
      EXPECT_TRUE(choice.realigns && choice.instance->plan.config.aligned);
    }
  });
}

// With only an aligned kernel to choose from, copying is the only way.
TEST_F(KnownFault, OddStridesThroughTheWorkspace) {
  for (const DataType type : plain_types) {
    for (int layout = 0; layout < 4; ++layout) {
      Case problem = packed(type, 37, 43, 71, layout, 3);
      problem.gemm().a.batch_stride *= layout % 2;
      problem.gemm().b.conjugate = true;
      problem.shifts[0].a = problem.shifts[0].b = info(info(type).real).bytes;
      problem.split_k = 1 + layout / 2;
      problem.workspace_slices = 16;
      for (const GemmInstance& instance : table_for(problem)) {
        if (!instance.plan.config.aligned) continue;
        problem.gemm().precision = instance.plan.config.precision;
        const GemmValues values = random_values(problem.gemm(), layout);
        const Trial trial(problem, values);
        ASSERT_FALSE(instance.supports(trial.call()));
        ASSERT_TRUE(succeeds(run_best({&instance, 1}, trial.call())));
        EXPECT_EQ(trial.difference(plain_gemm(problem.gemm(), values)), "") << instance.name();
      }
    }
  }
}

TEST_F(KnownFault, StreamsShareState) {
  const Case problem = split(packed(bf16, 32, 512, 7168), 8);
  const auto multiply_often = [&](int seed) {
    use_device(0);
    skip_the_emulators_checks();
    const GemmValues values = random_values(problem.gemm(), seed);
    const Values expected = plain_gemm(problem.gemm(), values);
    const Trial trial(problem, values);
    for (int call = 0; call < (emulated ? 3 : 2000); ++call) {
      ASSERT_TRUE(succeeds(trial.launch()));
      ASSERT_TRUE(succeeds(trial.launch()));  // Back to back, on one workspace.
      ASSERT_EQ(trial.difference(expected), "");
    }
  };
  const std::jthread one(multiply_often, 1), other(multiply_often, 2);
}

// On Hopper, such a thread has no context yet, which a tensor map needs.
TEST_F(KnownFault, FirstCallOfANewThread) {
  for (const GemmInstance* instance : instances_here(f16)) {
    const Case problem = fitted_to(*instance, 64, 64, 64);
    const GemmValues values = values_of(problem);
    const Trial trial(problem, values);
    ck::Status status = ck::Status::error("the thread did not run");
    std::jthread([&] { status = instance->run(trial.call()); }).join();
    ASSERT_TRUE(succeeds(status)) << instance->name();
    EXPECT_EQ(trial.difference(plain_gemm(problem.gemm(), values)), "") << instance->name();
  }
}

TEST_F(KnownFault, RadeonLeftOut) {
  EXPECT_EQ(ck::detail::chip_named("gfx1010").target, ck::detail::Target::rdna1);
  EXPECT_EQ(ck::detail::chip_named("gfx1031").target, ck::detail::Target::rdna2);
  EXPECT_EQ(ck::detail::chip_named("gfx1103").target, ck::detail::Target::rdna3);
  expect_right_everywhere(packed(f16, 16, 16, 16));
  expect_right_everywhere(packed(f32, 16, 16, 16));
}

}  // namespace
}  // namespace profiler::selftest
