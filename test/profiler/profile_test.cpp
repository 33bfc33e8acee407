// Which kernel is named best, and how kernels are timed. No test depends on how long one takes.
#include "time/profile.hpp"

#include <set>

#include "plain_gemm.hpp"
#include "results/results.hpp"
#include "runtime/runtime.hpp"
#include "support.hpp"

namespace profiler {
namespace {

using Profile = DeviceTest;

// With inputs of zero, a kernel that clears the output is right.
const Problem problem = packed_gemm(DataType::f32, 128, 128, 128);

Kernel filling(const char* name, int byte) {
  const auto launch = [=](const Operands& x) {
    return ck::detail::check(hipMemsetAsync(x.d, byte, 128 * 128 * 4, x.stream), "filling");
  };
  return {launch, 0, name};
}

Kernel failing() {
  return {[](const Operands&) { return ck::Status::error("no luck"); }, 0, "failing"};
}

Method options_for(bool emulated) {
  return {.inputs = {constant(0)}, .timer = {.rotate_mib = 1}, .emulated = emulated};
}

TEST_F(Profile, AFailedOrWrongKernelIsNeverBest) {
  for (const bool emulated : {false, true}) {
    const Candidate wrong{.kernel = filling("wrong", 1), .picked = true};
    const Candidate right{.kernel = filling("right", 0), .estimate = 1};
    const Result result = profile(problem, {wrong, {failing()}, right}, {}, options_for(emulated));
    EXPECT_EQ(result.best.value().name, "right");
    EXPECT_FALSE(result.pick);
    EXPECT_EQ(result.verdict(), Verdict::wrong);

    const Result failed = profile(problem, {{failing()}}, {}, options_for(emulated));
    EXPECT_FALSE(failed.best);
    EXPECT_EQ(failed.verdict(), Verdict::failed);
  }
}

TEST_F(Profile, AKernelThatFailsOnlyWhenTimedIsNotBest) {
  int launches = 0;
  const Kernel flaky{
      [&](const Operands& x) { return (++launches > 4 ? failing() : filling("", 0)).launch(x); }};
  const Result result = profile(problem, {{flaky}, {filling("right", 0)}}, {}, options_for(false));
  EXPECT_EQ(result.best.value().name, "right");
  EXPECT_EQ(result.verdict(), Verdict::failed);
}

TEST_F(Profile, EmulatedTimesDoNotRank) {
  const Candidate pick{.kernel = filling("pick", 0), .estimate = 2, .picked = true};
  const Candidate other{.kernel = filling("other", 0), .estimate = 1};
  const Result result = profile(problem, {other, pick, other}, {}, options_for(true));
  EXPECT_EQ(result.best.value().name, "pick");
  EXPECT_EQ(result.verdict(), Verdict::verified);
}

TEST_F(Profile, RefusalByAllIsAFailure) {
  const Result result = profile(problem, {{.kernel = failing(), .refusal = "no"}}, {}, {});
  EXPECT_EQ(result.verdict(), Verdict::failed);
  EXPECT_TRUE(holds(result.errors.at(0), "no instance supports"));
}

TEST_F(Profile, OnlyAPeerWithTheRightResultCounts) {
  const Peer peer{.tuned = {failing(), filling("tuned", 0)}, .plain = filling("plain", 1)};
  const Result result =
      profile(problem, {{.kernel = filling("ours", 0), .picked = true}}, peer, options_for(false));
  EXPECT_EQ(result.peer.value().name, "tuned");
  EXPECT_TRUE(ratio(result.best, result.peer));
  EXPECT_FALSE(result.plain_peer);
  EXPECT_TRUE(holds(result.errors.at(0), "the peer, plain: Error: Incorrect results!"));
}

TEST_F(Profile, AProblemTooLargeIsRefusedBeforeItIsAllocated) {
  const Result result =
      profile(packed_gemm(DataType::f64, 1 << 22, 1 << 22, 1), {{failing()}}, {}, {});
  EXPECT_TRUE(result.too_large);
  EXPECT_TRUE(holds(result.errors.at(0), "GiB of"));
}

TEST_F(Profile, TimingRotatesThroughTheMemoryAskedFor) {
  std::set<const void*> inputs;
  const Kernel spy{[&](const Operands& x) {
    inputs.insert(x.a);
    return filling("", 0).launch(x);
  }};
  Timer timer(problem, {.warmup = 0, .iterations = 2, .rotate_mib = 3});
  EXPECT_TRUE(timer.measure({&spy, 1}, Timer::Effort::report).at(0).status);
  EXPECT_EQ(inputs.size(), 16U);  // Of 192 KiB each.
}

TEST_F(Profile, TimingPassesAnEpiloguesTensorsAndTheExpertsRows) {
  const auto launches_of = [](const std::string& line, const auto& look) {
    const Kernel spy{[&](const Operands& x) {
      look(x);
      return ck::detail::check(hipMemsetAsync(x.d, 0, 2, x.stream), "filling");
    }};
    Timer timer(parse(line).problem, {.warmup = 0, .iterations = 1, .rotate_mib = 1});
    EXPECT_TRUE(timer.measure({&spy, 1}, Timer::Effort::report).at(0).status);
  };
  std::set<const void*> residuals;
  launches_of("gemm_add_multiply 1 1 1 1 0 1 128 128 128 -1 -1 0 -1 -1",
              [&](const Operands& x) { residuals.insert(x.extras[1]); });
  EXPECT_EQ(residuals.size(), 8U);  // Of 128 KiB and a row each.

  std::vector<std::int32_t> rows;
  launches_of("expert_gemm 2 1 1 1 0 1 70,0,9 128 128", [&](const Operands& x) {
    if (!rows.empty()) return;  // Later launches are inside a capture.
    rows.resize(3);
    require(hipMemcpy(rows.data(), x.expert_rows, 12, hipMemcpyDeviceToHost), "copying");
  });
  EXPECT_EQ(rows, (std::vector<std::int32_t>{70, 0, 9}));
}

// The first problem is large enough for an aligned kernel, which the second cannot have.
TEST_F(Profile, AListsPickMayBeTwoLaunches) {
  const Problem list =
      parse("grouped_gemm 1 1 1 1 0 1 2048,5 2048,7 1024,33 -1,-1 -1,-1 -1,-1").problem;
  std::vector<Candidate> picks = candidates_of(list, runtime::instances(key_of(list)));
  std::erase_if(picks, [](const Candidate& candidate) { return !candidate.picked; });
  ASSERT_EQ(picks.size(), 1U);
  const std::string name = picks[0].kernel.name;
  EXPECT_TRUE(holds(name, "+") && name.find("_unaligned") > name.find('+')) << name;
  const Result result = profile(list, picks, {}, {.time = false});
  EXPECT_EQ(result.verdict(), Verdict::verified);
  EXPECT_EQ(result.pick.value().name, name);
}

TEST(Timing, IsTheMedianWithASpreadThatIgnoresOutliers) {
  const Timing timing = timing_of({100, 9, 8, 1, 7}, 4);
  EXPECT_EQ(timing.ms, 2);
  EXPECT_EQ(timing.spread, 0.25);
  EXPECT_FALSE(timing_of({8}, 4).spread);
}

TEST(Table, GivesGeometricMeansAndTotalsWeightedByCalls) {
  const auto run = [](int calls, double ms, double peer_ms) {
    return profiler::Run{
        .calls = calls, .best = Finalist{"ours", 1, ms}, .peer = Finalist{"", 1, peer_ms}};
  };
  const std::string text = table(std::vector{run(3, 1, 8), run(1, 2, 1)});
  EXPECT_TRUE(holds(text, "geometric mean 2.000 over 2 problems, lowest 0.500"));
  EXPECT_TRUE(holds(text, "weighted by calls 5.000 (5.000 ms against 25.00 ms)"));
  EXPECT_TRUE(holds(text, "total weighted by 4 calls: 5.000 ms"));
  EXPECT_FALSE(holds(text, "mulated"));
}

}  // namespace
}  // namespace profiler
