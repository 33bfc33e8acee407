// The verifier passes what is right, and can fail.
#include <algorithm>

#include "harness/fixture.hpp"
#include "plain_gemm.hpp"
#include "support.hpp"

namespace profiler {
namespace {

using enum DataType;
using Number = PlainGemm::Number;
using Verifier = DeviceTest;

// Runs the right kernel, and then clears one byte, counted from the start of the output.
Kernel with_stray_write(const Problem& problem, std::ptrdiff_t offset) {
  return {[=](const Operands& x) {
    ck::Status status = PlainGemm{problem}(x);
    set_bytes(static_cast<std::byte*>(x.d) + offset, 0, 1);
    return status;
  }};
}

TEST(Numbers, HalvesRoundAsTheCompilersDo) {
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const double value = decode(f16, reinterpret_cast<const std::byte*>(&bits), 0);
    ASSERT_EQ(value, static_cast<float>(ck::detail::bit_cast<ck::half_t>(bits)));
    // At the half itself; before, at and after the tie with the next one.
    const double step = std::exp2(std::max(bits >> 10, 1) - 25);
    for (const double fraction : {0.0, 0.49, 0.5, 0.51}) {
      const auto x = static_cast<float>(-(value + fraction * step));
      ASSERT_EQ(load<std::uint16_t>(encode(f16, std::array{double{x}}).data(), 0),
                ck::detail::bit_cast<std::uint16_t>(ck::half_t(x)))
          << x;
    }
  }
}

TEST_F(Verifier, PassesRightResultsOfEveryTypeAndForm) {
  for (const DataType type : {f16, bf16, f32, f64, i8, c32, c64}) {
    for (int form = 0; form < 16; ++form) {
      const Order order = (form & 4) != 0 ? Order::col_major : Order::row_major;
      const bool separate = form % 3 == 0;
      const bool integral = type == i8 || form < 8;
      GemmProblem p{.input = type,
                    .output = form % 5 < 2 ? info(type).accumulator : type,
                    .m = 5,
                    .n = 7,
                    .k = form == 6 ? 0 : 9,
                    .batch = 2,
                    .a = {a_order(form % 4), 11, 0, form % 2 == 0},
                    .b = {b_order(form % 4), 10, 100, form % 3 == 1},
                    .c = {order, 20, separate ? 200 : 8},
                    .d = {order, 20, 8},
                    .alpha = {integral ? 3 : 1.2, is_complex(type) ? -2.0 : 0.0},
                    .beta = {form % 7 == 0 ? 0.0 : -2.0}};
      ASSERT_TRUE(validate(p));
      const Problem problem{p, !separate};
      Fixture fixture(problem, {.inputs = {form < 8 ? integers(-5, 5) : normal()}, .offset = 1});
      const Outcome outcome = fixture.run({PlainGemm{problem}});
      EXPECT_EQ(outcome.verdict, Verdict::verified)
          << info(type).name << ", form " << form << ": " << outcome.message;
      const auto off = [](Number x, Number, bool last) { return last ? x + x + 7.0 : x; };
      EXPECT_EQ(fixture.run({PlainGemm{problem, false, off}}).verdict, Verdict::wrong);
    }
  }
}

TEST_F(Verifier, FailsZerosNegationAndOneNanAtAnyK) {
  const decltype(PlainGemm::spoil) faults[] = {
      [](Number, Number, bool) { return Number{}; },
      [](Number x, Number, bool) { return -x; },
      [](Number x, Number, bool last) { return last ? Number{NAN} : x; },
      [](Number x, Number, bool last) { return last ? Number{-NAN} : x; },
  };
  for (const DataType type : {f16, bf16, f32}) {
    for (const int k : {64, 65536}) {
      for (const Distribution values : {integers(-5, 5), reals(-1, 1)}) {
        const Problem problem = packed_gemm(type, 1, 2, k);
        Fixture fixture(problem, {.inputs = {values}});
        EXPECT_EQ(fixture.run({PlainGemm{problem}}).verdict, Verdict::verified);
        for (const auto& fault : faults) {
          EXPECT_EQ(fixture.run({PlainGemm{problem, false, fault}}).verdict, Verdict::wrong)
              << info(type).name << ", K = " << k << ", fault " << &fault - faults;
        }
      }
    }
  }
}

TEST_F(Verifier, PassesTruncatedSumsEvenWhenAllProductsArePositive) {
  for (const int k : {3, 64, 16384}) {
    for (const Distribution values : {reals(0, 1), normal()}) {
      const Problem problem = packed_gemm(f32, 6, 6, k);
      const Outcome outcome =
          Fixture(problem, {.inputs = {values}}).run({PlainGemm{problem, true}});
      EXPECT_EQ(outcome.verdict, Verdict::verified) << "K = " << k << ": " << outcome.message;
    }
  }
}

TEST_F(Verifier, CatchesOneDroppedProduct) {
  // The product is at least 0.25, beside a sum of 4096 with either sign.
  const Problem problem = packed_gemm(f16, 4, 4, 4096);
  for (const Distribution values : {integers(-5, 5), reals(-1, 1)}) {
    int dropped = 0;
    const auto drop = [&](Number x, Number product, bool) {
      return std::abs(product) >= 0.25 && dropped++ == 0 ? x - product : x;
    };
    const Outcome outcome =
        Fixture(problem, {.inputs = {values}}).run({PlainGemm{problem, false, drop}});
    ASSERT_GT(dropped, 0);
    EXPECT_TRUE(holds(outcome.message, "Error: Incorrect results! out["));
    EXPECT_TRUE(holds(outcome.message, "number of errors: 1, 6.25% wrong values"));
  }
}

TEST_F(Verifier, CatchesADroppedKTailAndShowsFourErrors) {
  const Problem problem = packed_gemm(bf16, 8, 8, 67);
  Problem shortened = problem;
  std::get<GemmProblem>(shortened.what).k = 64;
  const Outcome outcome = Fixture(problem).run({PlainGemm{shortened}});
  EXPECT_EQ(outcome.verdict, Verdict::wrong);
  EXPECT_EQ(lines_with(outcome.message, "Incorrect results").size(), 4U);
}

TEST_F(Verifier, AnEarlierResultDoesNotCoverForAKernelThatDoesNothing) {
  const Problem problem = packed_gemm(i8, 4, 4, 4);
  Fixture fixture(problem);
  EXPECT_EQ(fixture.run({PlainGemm{problem}}).verdict, Verdict::verified);
  EXPECT_EQ(fixture.run({[](const Operands&) { return ck::Status{}; }}).verdict, Verdict::wrong);
}

TEST_F(Verifier, CatchesStrayWrites) {
  Problem problem = packed_gemm(f32, 3, 4, 5);
  auto& p = std::get<GemmProblem>(problem.what);
  p.c.ld = p.d.ld = 6;
  Fixture fixture(problem);
  EXPECT_TRUE(holds(fixture.run(with_stray_write(problem, -1)).message, "before the start"));
  EXPECT_TRUE(holds(fixture.run(with_stray_write(problem, 16 * 4)).message, "past the end"));
  EXPECT_TRUE(holds(fixture.run(with_stray_write(problem, 11 * 4)).message, "out[11] was written"));

  const auto overrun = [&](const Operands& x) {
    set_bytes(static_cast<std::byte*>(x.workspace), 0, x.workspace_bytes + 1);
    return PlainGemm{problem}(x);
  };
  EXPECT_TRUE(holds(fixture.run({overrun, 64}).message, "past the end of the workspace"));
}

TEST_F(Verifier, ChecksAPermuteAndItsGaps) {
  const Problem problem{PermuteProblem{f32, 2, {2, 3}, {3, 1}, {1, 3}, 2}};
  const auto transpose = [](int ld) -> Kernel {
    return {[=](const Operands& x) {
      float in[6]{};
      require(hipMemcpy(in, x.a, sizeof(in), hipMemcpyDeviceToHost), "copying");
      for (int i = 0; i < 6; ++i) {
        const float value = 2 * in[i];
        float* out = static_cast<float*>(x.d) + i / 3 + i % 3 * ld;
        require(hipMemcpy(out, &value, sizeof(value), hipMemcpyHostToDevice), "copying");
      }
      return ck::Status{};
    }};
  };
  Fixture fixture(problem, {.inputs = {reals(0, 1)}});
  EXPECT_EQ(fixture.run(transpose(3)).verdict, Verdict::verified);
  EXPECT_EQ(fixture.run(transpose(2)).verdict, Verdict::wrong);
}

TEST_F(Verifier, ASampleChecksItsWindowsAndNothingElse) {
  if (!ck::detail::emulated) GTEST_SKIP() << "only the emulator samples";
  // A window's rows are the columns of a column-major output.
  Problem problem = packed_gemm(f32, 6, 4, 5);
  auto& p = std::get<GemmProblem>(problem.what);
  p.c = p.d = {Order::col_major, 6};
  const auto off = [](Number x, Number, bool last) { return last ? x + 1.0 : x; };
  const Kernel spoiled{PlainGemm{problem, false, off}};
  EXPECT_EQ(Fixture(problem, {.sample = {{0, 0, 2, 3, 4}}}).run(spoiled).verdict,
            Verdict::verified);
  EXPECT_EQ(Fixture(problem, {.sample = {{0, 1, 2, 3, 4}}}).run(spoiled).verdict, Verdict::wrong);
}

TEST(Sample, CoversTheCornersAndTheLastBatchOfLargeProblemsOnly) {
  if (!ck::detail::emulated) GTEST_SKIP() << "only the emulator samples";
  EXPECT_TRUE(choose_sample(packed_gemm(f16, 384, 4096, 1024)).empty());

  Problem problem = packed_gemm(f16, 5000, 3000, 8192);
  std::get<GemmProblem>(problem.what).batch = 3;
  const Sample sample = choose_sample(problem);
  const auto covered = [&](int batch, int row, int col) {
    return std::ranges::any_of(sample, [&](Region window) {
      if (batch < 0) window.batch = batch;
      return window.overlaps({batch, row, col, 1, 1});
    });
  };
  EXPECT_TRUE(covered(0, 0, 0) && covered(2, 4999, 2999));
  EXPECT_TRUE(covered(-1, 0, 2999) && covered(-1, 4999, 0));
  EXPECT_FALSE(covered(-1, 5000, 2999) || covered(-1, 4999, 3000));
}

}  // namespace
}  // namespace profiler
