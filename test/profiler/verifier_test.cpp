// The verifier passes what is right, and can fail.
#include <algorithm>

#include "ck/kernel/common/functors.hpp"
#include "plain_gemm.hpp"
#include "support.hpp"
#include "verify/fixture.hpp"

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

TEST(Numbers, Float8AgreesWithTheLibrarys) {
  const auto compare = []<class T>(T) {
    constexpr DataType type = ck::detail::data_type<T>;
    for (int code = 0; code < 256; ++code) {
      const auto bits = static_cast<std::byte>(code);
      const auto value = static_cast<float>(ck::detail::bit_cast<T>(bits));
      ASSERT_EQ(std::isnan(decode(type, &bits, 0)), std::isnan(value)) << code;
      if (std::isnan(value)) continue;
      ASSERT_EQ(decode(type, &bits, 0), value) << code;
      // Steps of 1/32 meet ties, and pass the largest number.
      for (int step = 8; step <= 48; ++step) {
        const float x = value * (static_cast<float>(step) / 32);
        ASSERT_EQ(int(encode(type, std::array{double{x}})[0]), T(x).bits) << x;
      }
    }
  };
  compare(ck::float8_e4m3_t{});
  compare(ck::float8_e5m2_t{});
  compare(ck::float8_e4m3_fnuz_t{});
  compare(ck::float8_e5m2_fnuz_t{});
}

// Computes a problem's sums in plain loops, and stores what `epilogue` makes of them.
Kernel plain_fused(const Problem& problem, const std::function<double(double)>& epilogue) {
  return {PlainGemm{problem, false, [=](Number x, Number, bool) { return epilogue(x.real()); }}};
}

TEST_F(Verifier, TellsEachActivationFromTheOthers) {
  const std::pair<Activation, double (*)(double)> activations[] = {
      {Activation::none, [](double x) { return x; }},
      {Activation::relu, [](double x) -> double { return ck::Relu{}(x); }},
      {Activation::gelu, [](double x) -> double { return ck::Gelu{}(float(x)); }},
      {Activation::fast_gelu, [](double x) -> double { return ck::FastGelu{}(float(x)); }},
      {Activation::silu, [](double x) -> double { return ck::Silu{}(float(x)); }},
      {Activation::sigmoid, [](double x) -> double { return ck::Sigmoid{}(float(x)); }},
  };
  for (const Distribution values : {integers(-2, 2), reals(-1, 1)}) {
    for (const auto& wanted : activations) {
      Problem problem = packed_gemm(f16, 12, 12, 32);
      set_activation(problem, wanted.first);
      Fixture fixture(problem, {.inputs = {values}});
      for (const auto& [given, function] : activations) {
        EXPECT_EQ(fixture.run(plain_fused(problem, function)).ok(), given == wanted.first)
            << int(given) << " for " << int(wanted.first);
      }
    }
  }
}

TEST_F(Verifier, CatchesAMissingStepAndADroppedProductBehindAnEpilogue) {
  Problem problem = packed_gemm(f16, 6, 6, 256);
  add_step(problem, {f32}, {.multiplies = true});  // The fixture makes this scale 2.
  add_step(problem, {f16, 0, 1}, {.factor = 0.5});
  set_activation(problem, Activation::fast_gelu);
  const auto gelu = [](double x) -> double { return ck::FastGelu{}(float(x)); };
  Fixture fixture(problem, {.inputs = {.a = reals(-1, 1), .other_extras = constant(3)}});
  EXPECT_TRUE(fixture.run(plain_fused(problem, [&](double x) { return gelu(2 * x + 1.5); })).ok());
  EXPECT_FALSE(fixture.run(plain_fused(problem, [&](double x) { return gelu(2 * x); })).ok());
  EXPECT_FALSE(
      fixture.run(plain_fused(problem, [&](double x) { return gelu(2 * (x + 1.5)); })).ok());
  const auto drop = [&](Number x, Number product, bool) {
    return gelu(2 * (x - product).real() + 1.5);
  };
  EXPECT_FALSE(fixture.run({PlainGemm{problem, false, drop}}).ok());
}

// A sum of exact products, times a scale of 2, plus half of a bias of 3 or 3 + 3i. The faulty
// result is off by far less than the next narrower type could show.
TEST_F(Verifier, HoldsAnEpilogueToThePrecisionOfItsTypes) {
  const struct {
    DataType input, tensors, output;
    double fault;
  } cases[] = {{f64, f64, f64, 1e-10}, {f32, f64, f64, 1e-10}, {c32, c32, c32, 1e-3},
               {c64, c64, c64, 1e-10}, {f32, c32, c32, 1e-3},  {f16, i8, f32, 1e-3}};
  for (const auto& one : cases) {
    Problem problem = packed_gemm(one.input, 3, 4, 5);
    problem.gemm().output = one.output;
    add_step(problem, {one.tensors}, {.multiplies = true});
    add_step(problem, {one.tensors, 0, 1}, {.factor = 0.5});
    ASSERT_TRUE(validate(problem));
    const Number unit(1, is_complex(one.tensors) ? 1 : 0);
    const auto off_by = [&](Number fault) -> Kernel {
      return {PlainGemm{problem, false, [=](Number x, Number, bool last) {
                          return x * 2.0 * unit + 1.5 * unit + (last ? fault : 0.0);
                        }}};
    };
    Fixture fixture(problem, {.inputs = {.other_extras = constant(3)}});
    SCOPED_TRACE(std::string(info(one.input).name) + " with " +
                 std::string(info(one.tensors).name));
    EXPECT_EQ(fixture.run(off_by(0)).verdict, Verdict::verified);
    EXPECT_EQ(fixture.run(off_by(one.fault)).verdict, Verdict::wrong);
    EXPECT_EQ(fixture.run(off_by({0, one.fault})).ok(), !is_complex(one.output));
  }
}

// The sums have more bits than a float.
TEST_F(Verifier, WantsAnIntegerEpilogueExact) {
  Problem problem = packed_gemm(i8, 2, 2, 4161);
  problem.gemm().output = i32;
  add_step(problem, {i32, 0, 1}, {});
  Fixture fixture(problem, {.inputs = {.a = constant(127), .c = constant(4)}});
  EXPECT_TRUE(fixture.run(plain_fused(problem, [](double x) { return x + 4; })).ok());
  EXPECT_FALSE(fixture.run(plain_fused(problem, [](double x) { return x + 5; })).ok());
}

TEST_F(Verifier, WantsInputsRoundedToFloat8AndTakesNoFnuzNanForZero) {
  const Problem rounded = parse("gemm_splitk 6 1 1 2 0 0 6 6 16 -1 -1 -1 1").problem;
  EXPECT_FALSE(Fixture(rounded, {.inputs = {reals(-1, 1)}}).run({PlainGemm{rounded}}).ok());
  EXPECT_TRUE(Fixture(rounded).run({PlainGemm{rounded}}).ok());  // Small integers survive it.

  const Problem zeros = packed_gemm(e4m3_fnuz, 2, 2, 2);
  Fixture fixture(zeros, {.inputs = {constant(0)}});
  EXPECT_TRUE(fixture.run({PlainGemm{zeros}}).ok());
  EXPECT_FALSE(fixture.run({[](const Operands&) { return ck::Status{}; }}).ok());
}

TEST_F(Verifier, ChecksEveryGroupAndTheSpaceBetweenThem) {
  // All are f16 or bf16, and so two bytes wide.
  const auto each = [](const std::vector<Group>& groups) -> Kernel {
    return {[=](const Operands& x) {
      for (const Group& group : groups) {
        const ck::Status status =
            PlainGemm{{group.gemm}}(Operands{.problem = group.gemm,
                                             .a = static_cast<const char*>(x.a) + 2 * group.a,
                                             .b = static_cast<const char*>(x.b) + 2 * group.b,
                                             .d = static_cast<char*>(x.d) + 2 * group.d});
        if (!status) return status;
      }
      return ck::Status{};
    }};
  };
  for (const char* line : {"grouped_gemm 1 1 1 1 0 0 3,2,4 5,6,7 8,8,8 -1,9,-1 -1,-1,-1 -1,8,-1",
                           "expert_gemm 2 2 1 1 0 0 3,0,2,4 5 8"}) {
    const Problem problem = parse(line).problem;
    const std::vector<Group> groups = groups_of(problem);
    Fixture fixture(problem);
    EXPECT_EQ(fixture.run(each(groups)).verdict, Verdict::verified) << line;
    EXPECT_FALSE(fixture.run(each({groups[0], groups[2]})).ok()) << line;
    std::vector<Group> confused = groups;
    confused[1].b = groups[0].b;
    EXPECT_FALSE(fixture.run(each(confused)).ok()) << line;
    if (!problem.expert_rows.empty()) continue;
    std::vector<Group> spilling = groups;
    ++spilling[0].gemm.m;
    EXPECT_TRUE(holds(fixture.run(each(spilling)).message, "out[15] was written"));
  }
}

// With inputs of int8's whole range, nearly every result would saturate, right or wrong.
TEST_F(Verifier, SeesALostProductBehindASaturatingOutput) {
  for (const double alpha : {1.0, 0.01}) {
    Problem problem = packed_gemm(i8, 6, 6, 1024);
    problem.gemm().alpha = alpha;
    Fixture fixture(problem, {.inputs = {reals(-1, 1)}});
    EXPECT_EQ(fixture.run({PlainGemm{problem}}).verdict, Verdict::verified);
    const auto short_of_one = [=](Number x, Number last, bool) { return x - alpha * last; };
    EXPECT_EQ(fixture.run({PlainGemm{problem, false, short_of_one}}).verdict, Verdict::wrong);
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
                    .beta = {form % 7 == 0 ? 0.0 : -2.0},
                    .wraps = true};
      ASSERT_TRUE(validate(p));
      const Problem problem{p, !separate};
      Fixture fixture(problem, {.inputs = {form < 8 ? integers(-5, 5) : normal()}});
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
  shortened.gemm().k = 64;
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
  auto& p = problem.gemm();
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

TEST_F(Verifier, ChecksAPermuteOfEveryType) {
  for (const DataType type : {f16, bf16, f64, i8, i32, c32, c64, e4m3, e5m2_fnuz}) {
    const Problem problem{PermuteProblem{type, 2, {2, 3}, {3, 1}, {1, 2}, 2}};
    const int parts = parts_of(type);
    const auto transpose = [=](double last_scale) -> Kernel {
      return {[=](const Operands& x) {
        std::vector<std::byte> bytes(6 * info(type).bytes);
        copy_bytes(bytes.data(), static_cast<const std::byte*>(x.a), bytes.size(),
                   hipMemcpyDeviceToHost);
        Values out(6 * parts);
        for (int i = 0; i < 6 * parts; ++i) {
          const int from = i / parts, to = from / 3 + from % 3 * 2;
          out[to * parts + i % parts] =
              (i + 1 == 6 * parts ? last_scale : 2) * decode(type, bytes.data(), i);
        }
        bytes = encode(type, out);
        copy_bytes(static_cast<std::byte*>(x.d), bytes.data(), bytes.size(), hipMemcpyHostToDevice);
        return ck::Status{};
      }};
    };
    Fixture fixture(problem, {.inputs = {integers(1, 100)}});
    EXPECT_EQ(fixture.run(transpose(2)).verdict, Verdict::verified) << info(type).name;
    EXPECT_EQ(fixture.run(transpose(1)).verdict, Verdict::wrong) << info(type).name;
  }
}

TEST_F(Verifier, ASampleChecksItsWindowsAndNothingElse) {
  if (!ck::detail::emulated) GTEST_SKIP() << "only the emulator samples";
  // A window's rows are the columns of a column-major output.
  Problem problem = packed_gemm(f32, 6, 4, 5);
  auto& p = problem.gemm();
  p.c = p.d = {Order::col_major, 6};
  const auto off = [](Number x, Number, bool last) { return last ? x + 1.0 : x; };
  const Kernel spoiled{PlainGemm{problem, false, off}};
  EXPECT_EQ(Fixture(problem, {}, {{0, 0, 2, 3, 4}}).run(spoiled).verdict, Verdict::verified);
  EXPECT_EQ(Fixture(problem, {}, {{0, 1, 2, 3, 4}}).run(spoiled).verdict, Verdict::wrong);
}

TEST(Sample, CoversTheCornersAndTheLastBatchOfLargeProblemsOnly) {
  if (!ck::detail::emulated) GTEST_SKIP() << "only the emulator samples";
  EXPECT_TRUE(choose_sample(packed_gemm(f16, 384, 4096, 1024)).empty());

  Problem problem = packed_gemm(f16, 5000, 3000, 8192);
  problem.gemm().batch = 3;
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
