// The programs and the scripts, as a user runs them.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support.hpp"

namespace profiler {
namespace {

using CommandLine = DeviceTest;
using Json = nlohmann::json;

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& name, const std::string& text = "")
      : path(testing::TempDir() + std::to_string(getpid()) + name) {
    std::ofstream(path) << text;
  }
  ~TemporaryFile() { unlink(path.c_str()); }

  [[nodiscard]] std::string read() const {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::string path;
};

struct Output {
  int status;
  std::string out, err;
};

Output shell(const std::string& command) {
  const TemporaryFile out(".out"), err(".err");
  // NOLINTNEXTLINE(concurrency-mt-unsafe, bugprone-command-processor): the tests' own commands.
  const int status = std::system((command + " >" + out.path + " 2>" + err.path).c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, out.read(), err.read()};
}

Output program(const std::string& name, const std::string& arguments) {
  return shell(CK_LAUNCHER " '" CK_BIN_DIR "/" + name + "' " + arguments);
}

Output profiler(const std::string& arguments) { return program("ckProfiler", arguments); }

TEST(Help, NeedsNoDevice) {
  const Output bare = profiler("");
  EXPECT_EQ(bare.status, 0);
  EXPECT_TRUE(bare.out.starts_with("arg1: tensor operation {\n\tbatched_gemm: "));
  EXPECT_TRUE(holds(profiler("--help").out, "sweep"));
  EXPECT_TRUE(holds(profiler("gemm_splitk --help").out, "StrideC KBatch [warmup iters]"));
  EXPECT_TRUE(holds(profiler("instances").out, "_f16_"));
  EXPECT_EQ(lines_with(profiler("sweep onnx --list").out, "gemm f16 RCR").size(), 16U);
}

TEST(Usage, ErrorsTakeOneLineAndExit2) {
  const std::pair<const char*, const char*> cases[] = {
      {"conv", "cannot find operation: conv"},
      {"gemm 1 1 1 1 0 1 8 8 eight -1 -1 -1", "K is"},
      {"gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1 --fast", "--fast"},
      {"gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1 --instance none", "--instance"},
      {"sweep", "LIST"},
      {"sweep no-such-list", "no-such-list"},
      {"sweep onnx --shard 2/2", "--shard"},
      {"sweep onnx --layout 4", "--layout"},
      {"sweep onnx --type f8", "--type"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Output output = profiler(arguments);
    EXPECT_EQ(output.status, 2) << arguments;
    EXPECT_TRUE(holds(output.err, cause));
    EXPECT_EQ(lines_with(output.err).size(), 1U) << output.err;
    EXPECT_EQ(output.out, "");
  }
}

TEST(List, TakesOverridesAndShards) {
  const auto lines = lines_with(profiler("sweep onnx --list --layout 2 --type bf16").out);
  ASSERT_EQ(lines.size(), 16U);
  EXPECT_EQ(lines[0], "gemm bf16 CRR 384x768x768 lda=384 ldb=768 ldc=768");
  const auto shard =
      lines_with(profiler("sweep onnx --list --layout 2 --type bf16 --shard 1/8").out);
  EXPECT_EQ(shard, (std::vector{lines[1], lines[9]}));
}

TEST_F(CommandLine, EveryOperationVerifiesAndPrintsOneBestLine) {
  for (const char* arguments : {
           "gemm 1 1 1 1 0 1 70 40 72 -1 -1 -1 1 3",
           "gemm 0 2 1 2 0 1 33 17 9 40 -1 19",
           "gemm 2 0 1 0 0 0 0 8 8 -1 -1 -1",
           "gemm_splitk 1 3 1 2 0 1 16 16 300 -1 -1 -1 3",
           "gemm_universal 2 1 1 1 0 1 7 7 130 -1 -1 -1 0",
           "batched_gemm 3 1 1 2 0 1 16 16 16 -1 -1 32 0 -1 16 2",
           "permute_scale 1 1 2 0 1 8 3 40 0 1 2 1 2 0",
       }) {
    const Output output = profiler(arguments);
    EXPECT_EQ(output.status, 0) << arguments << "\n" << output.err;
    const auto best = lines_with(output.out, "Best ");
    ASSERT_EQ(best.size(), 1U) << output.out;
    EXPECT_EQ(bool(holds(output.out, "(emulated)")), ck::detail::emulated);
  }
}

TEST_F(CommandLine, LogPrintsTheValues) {
  EXPECT_TRUE(holds(profiler("gemm 0 0 1 0 1 0 1 2 3 -1 -1 -1").out,
                    "a : 1,1,1\nb: 1,1,1,1,1,1\nc_host  : 3,3\nc_device: 3,3\n"));
}

TEST_F(CommandLine, InstanceRunsThatOneAndItsRefusalExits1) {
  const Json all = Json::parse(profiler("gemm 1 1 1 1 0 1 8 8 9 -1 -1 -1 --json").out);
  ASSERT_EQ(all["attempts"][0]["verdict"], "refused");
  const std::string only = " --instance " + all["attempts"][0]["instance"].get<std::string>();
  const Output refused = profiler("gemm 1 1 1 1 0 1 8 8 9 -1 -1 -1" + only);
  EXPECT_EQ(refused.status, 1);
  EXPECT_FALSE(holds(refused.out, "Best"));
  const Output accepted = profiler("gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1" + only);
  EXPECT_EQ(accepted.status, 0);
  EXPECT_TRUE(holds(accepted.out, "found 1 instances"));
}

TEST_F(CommandLine, ASweepRunsTheGoodRowsOfABadList) {
  const TemporaryFile list(".csv", "M,N,K\n16,24,32\n16,-1,32\n16,24,32\n4000000,4000000,8\n");
  const Output output = profiler("sweep " + list.path + " --json");
  EXPECT_EQ(output.status, 2);
  EXPECT_TRUE(holds(output.err, list.path + ":3: error: "));
  EXPECT_TRUE(holds(output.err, list.path + ":5: the problem needs"));
  const auto lines = lines_with(output.out);
  ASSERT_EQ(lines.size(), 3U);
  const Json first = Json::parse(lines[0]);
  EXPECT_EQ(std::vector({first["m"], first["n"], first["k"], first["batch"]}),
            std::vector<Json>({16, 24, 32, 1}));
  EXPECT_EQ(first["verified"], true);
  EXPECT_EQ(first["emulated"], ck::detail::emulated);
  EXPECT_TRUE(first["instance"].is_string() && first["ms"] > 0 && first.at("peer_ms").is_null());
  EXPECT_EQ(Json::parse(lines[1])["ms"], first["ms"]);  // A repeat is not run again.
  EXPECT_EQ(Json::parse(lines[2])["verified"], false);
}

TEST_F(CommandLine, ASweepEndsWithATable) {
  const TemporaryFile list(".csv", "M,N,K\n16,24,32\n");
  const Output output = profiler("sweep " + list.path);
  EXPECT_EQ(output.status, 0);
  EXPECT_TRUE(holds(output.err, "[1/1] "));
  EXPECT_TRUE(lines_with(output.out, "16x24x32").at(0).ends_with(" verified"));
  const Output unchecked = profiler("sweep " + list.path + " --no-verify --no-time");
  EXPECT_EQ(unchecked.status, 0);
  EXPECT_TRUE(holds(unchecked.out, "1 problem: 1 unverified"));
}

TEST_F(CommandLine, ExamplesCheckTheirResults) {
  for (const char* name : {"example_gemm_xdl", "example_gemm_dl_int8"}) {
    const Output aligned = program(name, "1 1 5 64 48 32 -1 -1 -1");
    EXPECT_EQ(aligned.status, 0) << aligned.err;
    EXPECT_TRUE(holds(aligned.out, "The result is right."));
    const Output odd = program(name, "1 2 0 33 17 9 -1 -1 19");
    EXPECT_EQ(odd.status, 0) << odd.err;
    EXPECT_TRUE(holds(lines_with(odd.out, "Perf: 0 ms, 0 TFlops").at(0), "_unaligned"));
    EXPECT_EQ(program(name, "1 1").status, 2);
    EXPECT_TRUE(holds(program(name, "1 1 1 8 8 8 -1 -1 7").err, "StrideC is 7"));
  }
}

TEST(Scripts, RunEveryShapeAndPassOnFailures) {
  const auto script = [](const std::string& stand_in, const std::string& arguments) {
    return shell("cd / && CK_PROFILER=" + stand_in + " '" CK_SOURCE_DIR "/script'/" + arguments);
  };
  const Output onnx = script("/bin/echo", "profile_onnx_gemm.sh gemm 1 1 1 1 0 1 --peer");
  EXPECT_EQ(onnx.status, 0);
  ASSERT_EQ(lines_with(onnx.out).size(), 16U);
  EXPECT_EQ(lines_with(onnx.out)[1], "gemm 1 1 1 1 0 1 384 768 2304 -1 -1 -1 --peer");
  EXPECT_EQ(script("/bin/false", "profile_onnx_gemm.sh gemm 1 1 1 1 0 1").status, 1);
  const Output short_of_one = script("/bin/echo", "profile_onnx_gemm.sh gemm 1 1 1 1 0");
  EXPECT_EQ(short_of_one.status, 2);
  EXPECT_TRUE(holds(short_of_one.err, "TIME is missing"));

  for (const char* arguments :
       {"profile_gemm.sh gemm 1 1 1 1 0 1", "profile_splitK_gemm.sh gemm_splitk 1 1 1 1 0 1 4",
        "profile_batched_gemm.sh batched_gemm 1 1 1 1 0 1",
        "profile_permute_scale.sh permute_scale 1 1 1 0 1"}) {
    const auto lines = lines_with(script("/bin/echo", arguments).out);
    EXPECT_GE(lines.size(), 11U) << arguments;
    for (const std::string& line : lines) EXPECT_NO_THROW(parse(line)) << line;
  }
}

}  // namespace
}  // namespace profiler
