// The default call against the vendor's. No test depends on how long a kernel takes.
#include "results/versus.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "plain_gemm.hpp"
#include "runtime/runtime.hpp"
#include "shell.hpp"
#include "time/relu.hpp"

namespace profiler {
namespace {

using Versus = DeviceTest;

// A time of 0 stands for a side that is missing.
VersusRow timed_row(const char* family, int m, double with, double without, double peer) {
  const auto side = [](const char* name, double ms) {
    return ms > 0 ? std::optional(Finalist{name, 1, ms}) : std::nullopt;
  };
  VersusRow row{packed_gemm(DataType::f32, m, 8, 8)};
  row.problem.family = family;
  row.call = {{}, side("ours", with), side("ours", without), side("theirs", peer)};
  return row;
}

TEST(FamilyTable, GivesGeometricMeansAndTheWorstOfEachSide) {
  const std::string text = family_table(std::vector{
      timed_row("a", 1, 1, 2, 8), timed_row("b", 2, 1, 1, 1), timed_row("a", 3, 2, 16, 1),
      timed_row("b", 4, 10, 10, 9), timed_row("b", 5, 1, 1, 0)});
  const std::vector<std::string> lines = lines_with(text);
  ASSERT_EQ(lines.size(), 12U) << text;
  EXPECT_EQ(words_of(lines[1]), words_of("a 2 2.000 0.500 0.500 0.062"));
  EXPECT_EQ(words_of(lines[2]), words_of("b 2 of 3 0.949 0.900 0.949 0.900"));
  EXPECT_EQ(words_of(lines[3]), words_of("all 4 of 5 1.377 0.500 0.689 0.062"));
  EXPECT_EQ(lines[4],
            "With a workspace: geometric mean 1.377 over 4 problems; 1 under 0.90 (25.0%)");
  EXPECT_EQ(lines[5], "  worst family: 0.949, b");
  EXPECT_TRUE(holds(lines[6], "worst problem: 0.500, f32 "));
  EXPECT_TRUE(holds(lines[6], " 3x8x8 in a"));
  EXPECT_EQ(lines[8], "  worst family: 0.500, a");
  EXPECT_EQ(lines[10], "peer: none on 1, theirs on 4");
}

TEST_F(Versus, JsonAndCsvHoldTheThreeTimes) {
  const VersusRow row = timed_row("a", 1, 1, 2, 8);
  const auto json = nlohmann::json::parse(json_line(row));
  EXPECT_EQ(json["family"], "a");
  EXPECT_EQ(json["with_workspace_ratio"], 8);
  EXPECT_EQ(json["without_workspace_ms"], 2);
  EXPECT_EQ(json["peer"], "theirs");
  EXPECT_TRUE(holds(csv_line(row), R"("ours",1.0,8.0,"ours",2.0,4.0,"theirs",8.0)"));
  EXPECT_EQ(std::ranges::count(csv_line(row), ','), std::ranges::count(versus_csv_header(), ','));
}

// With inputs of zero, a kernel that clears the output is right.
TEST_F(Versus, APeerThatFailsOrIsWrongIsLeftOut) {
  Problem small = packed_gemm(DataType::f32, 16, 16, 16);
  const auto fills = [](const char* name, int byte) {
    const auto launch = [=](const Operands& x) {
      return ck::detail::check(hipMemsetAsync(x.d, byte, 16 * 16 * 4, x.stream), "filling");
    };
    return Kernel{launch, 0, name};
  };
  int launches = 0;
  const auto fails_when_timed = [&](const Operands& x) {
    return ++launches > 1 ? ck::Status::error("no luck") : fills("", 0).launch(x);
  };
  const Peer peer{.tuned = {fills("wrong", 1), {fails_when_timed, 0, "flaky"}, fills("right", 0)}};
  const Method method{.inputs = {constant(0)},
                      .timer = {.warmup = 0, .iterations = 1, .rotate_mib = 1},
                      .emulated = false};
  for (const Between between : {Between::unrelated, Between::nothing, Between::relu}) {
    launches = 0;
    small.between = between;
    const DefaultCall call =
        profile_default_call(small, runtime::instances(key_of(small)), peer, method);
    EXPECT_EQ(call.result.verdict(), Verdict::verified);
    EXPECT_EQ(call.peer.value().name, "right");
    EXPECT_TRUE(ratio(call.with_workspace, call.peer) && ratio(call.without_workspace, call.peer));
    EXPECT_TRUE(holds(call.result.peer_absence, "wrong: Error: Incorrect results!"));
    EXPECT_TRUE(holds(call.result.peer_absence, "flaky: no luck"));
  }
}

TEST_F(Versus, TheKernelBetweenLaunchesIsARelu) {
  Values values(2400), expected(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<double>(i * 5 % 13) - 6;
    expected[i] = std::max(values[i], 0.0);
  }
  for (const DataType type : {DataType::i8, DataType::f16, DataType::f32, DataType::f64}) {
    const std::vector<std::byte> bytes = encode(type, values);
    DeviceBuffer buffer(bytes.size());
    buffer.write(0, bytes.size(), [&](std::byte* host) { std::ranges::copy(bytes, host); });
    EXPECT_TRUE(launch_relu(buffer.data(), bytes.size(), info(type).bytes, thread_stream()));
    const std::byte* result = buffer.read(0, bytes.size());
    EXPECT_EQ(std::memcmp(result, encode(type, expected).data(), bytes.size()), 0);
  }
}

TEST_F(Versus, VerifiesBothCallsOfEachProblem) {
  const TemporaryFile list("versus.txt",
                           "gemm 1 1 1 1 0 1 16 16 4096 -1 -1 -1\n"
                           "gemm_add_fastgelu 1 1 1 1 0 1 24 40 32 -1 -1 0 -1\n"
                           "expert_gemm 2 1 1 1 0 1 7,0,20 32 64\n");
  EXPECT_TRUE(gives(profiler("versus " + list.path), 0, "3 problems: 3 verified"));
  EXPECT_EQ(lines_with(profiler("versus --csv " + list.path).out).size(), 4U);

  const Output output = profiler("versus --json --back-to-back " + list.path);
  EXPECT_TRUE(holds(output.err, "3 problems: 3 verified"));
  const auto deep = nlohmann::json::parse(lines_with(output.out).at(0));
  EXPECT_EQ(deep["between"], "nothing");
  EXPECT_TRUE(deep["with_workspace"].is_string() && deep["without_workspace"].is_string());
  EXPECT_EQ(deep["with_workspace_ms"].is_null(), emulated);
}

// A tiny output over a huge K is split wherever that is allowed.
TEST_F(Versus, SetsTheOptionsOfTheCalls) {
  const TemporaryFile list("deep.txt", "gemm 1 1 1 1 0 1 8 8 32768 -1 -1 -1\n");
  const auto splits_with = [&](const std::string& options) {
    const Output output = profiler("versus --json --no-time " + options + list.path);
    EXPECT_TRUE(holds(output.err, "1 verified"));
    const auto row = nlohmann::json::parse(output.out);
    const auto splits = [&](const char* side) {
      return row[side].get<std::string>().contains(' ');
    };
    return std::pair(splits("with_workspace"), splits("without_workspace"));
  };
  EXPECT_EQ(splits_with(""), std::pair(true, true));
  EXPECT_EQ(splits_with("--no-scratch "), std::pair(true, false));
  EXPECT_EQ(splits_with("--batch-invariant "), std::pair(false, false));
}

TEST_F(Versus, RefusesWhatItCannotRun) {
  EXPECT_TRUE(gives(profiler("versus broad:x"), 2, "the seed is \"x\""));
  EXPECT_TRUE(gives(profiler("versus broad --family huge"), 2, "must be one of attention, beta"));
  EXPECT_TRUE(gives(profiler("versus permute"), 2, "takes no permute"));
  EXPECT_TRUE(gives(profiler("versus broad --json --csv"), 2, "excludes"));
}

TEST_F(Versus, ASweepListsEachProblemsFamily) {
  EXPECT_EQ(lines_with(profiler("sweep broad --list").out, " family=tiny").size(), 12U);
  EXPECT_EQ(lines_with(profiler("sweep broad --list --json").out, R"("family":"tiny")").size(),
            12U);
}

}  // namespace
}  // namespace profiler
