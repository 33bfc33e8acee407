// The programs and the scripts, as a user runs them.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "runtime/key.hpp"
#include "shell.hpp"

namespace profiler {
namespace {

using CommandLine = DeviceTest;
using Json = nlohmann::json;

TEST(Help, NeedsNoDevice) {
  const Output bare = profiler("");
  EXPECT_EQ(bare.status, 0);
  EXPECT_TRUE(bare.out.starts_with("arg1: tensor operation {\n\tbatched_gemm: "));
  EXPECT_TRUE(holds(profiler("--help").out, "sweep"));
  EXPECT_TRUE(holds(profiler("--version").out, ", commit "));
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
      {"sweep onnx --resume", "--db"},
      {"report no-such.db", "no-such.db: No such file"},
      {"report x.db --all", "--all"},
      {"compare x.db", "NEW"},
      {"merge x.db", "SOURCE"},
      {"explain 8 8", "K"},
      {"explain 8 8 8 --precision split", "only f32"},
      {"sweep onnx --layout 4", "--layout"},
      {"explain 8 8 8 --layout RC", "R or C for each of A, B and C"},
      {"tune 8 8", "M N K"},
      {"tune 64 64", "three sizes"},
      {"sweep onnx --type f9", "--type"},
      {"sweep onnx --jobs 0", "--jobs"},
      {"explain 8 8 8 --type int32", "there is no GEMM from int32"},
      {"compile", "give compile a LIST"},
      {"compile onnx --target gfx803", "--target is \"gfx803\", but this ckProfiler is built for"},
      {"compile --kernels f16-f16-f16", "--kernels is \"f16-f16-f16\""},
      {"compile --kernels f64-f64-f64-RC-fused-silu", "names no kernels"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Output output = profiler(arguments);
    EXPECT_EQ(output.status, 2) << arguments;
    EXPECT_TRUE(holds(output.err, cause));
    EXPECT_EQ(lines_with(output.err).size(), 1U) << output.err;
    EXPECT_EQ(output.out, "");
  }
}

TEST(List, TakesOverrides) {
  const auto lines = lines_with(profiler("sweep onnx --list --layout 2 --type bf16").out);
  ASSERT_EQ(lines.size(), 16U);
  EXPECT_EQ(lines[0], "gemm bf16 CRR 384x768x768 lda=384 ldb=768 ldc=768");
  const std::string by_letters = "gemm f16 CRC 384x768x768 lda=384 ldb=768 ldc=384\n";
  EXPECT_TRUE(profiler("sweep onnx --list --layout crc").out.starts_with(by_letters));
}

// Databases hold these rows under these very texts.
TEST(List, KeepsTheStoredNamesOfFp8AndInt8RowsWithABeta) {
  const TemporaryFile list(".csv",
                           "M,N,K,type,out_type,beta\n4,5,6,e4m3,f16,0.1\n4,5,6,int8,f32,1\n4,5,6,"
                           "e4m3,bf16,2\n4,5,6,e4m3,f16,0\n");
  EXPECT_EQ(profiler("sweep --list " + list.path).out,
            "gemm e4m3>f16 RCR 4x5x6 epilogue=+0.1*f16[5,1] lda=6 ldb=6 ldc=5 ldd=5\n"
            "gemm int8>f32 RCR 4x5x6 epilogue=+f32[5,1] lda=6 ldb=6 ldc=5 ldd=5\n"
            "gemm e4m3>bf16 RCR 4x5x6 lda=6 ldb=6 ldc=5 beta=2\n"
            "gemm e4m3>f16 RCR 4x5x6 lda=6 ldb=6 ldc=5\n");
}

TEST(Instances, NameTheirFormAndTheirKernels) {
  std::set<std::string> forms;
  for (const std::string& line : lines_with(profiler("instances --json").out)) {
    const Json instance = Json::parse(line);
    forms.insert(instance["form"].get<std::string>());
    EXPECT_TRUE(runtime::key_named(instance["kernels"].get<std::string>())) << line;
    EXPECT_FALSE(instance["targets"].empty()) << line;
  }
  EXPECT_EQ(forms.size(), 9U);  // Plain, fused or interpreted; alone, for a list or for experts.
}

TEST_F(CommandLine, EveryOperationVerifiesAndPrintsOneBestLine) {
  for (const char* arguments : {
           "gemm 1 1 1 1 0 1 70 40 72 -1 -1 -1 1 3",
           "gemm 0 2 1 2 0 1 33 17 9 40 -1 19",
           "gemm 2 0 1 0 0 0 0 8 8 -1 -1 -1",
           "gemm_splitk 1 3 1 2 0 1 16 16 300 -1 -1 -1 3",
           "gemm_streamk 1 0 1 2 0 1 70 40 520 0 0 0",
           "gemm_streamk 0 3 1 1 0 1 9 9 99 -1 -1 -1 4294967295",
           "gemm_universal 2 1 1 1 0 1 7 7 130 -1 -1 -1 0",
           "batched_gemm 3 1 1 2 0 1 16 16 16 -1 -1 32 0 -1 16 2",
           "permute_scale 1 1 2 0 1 8 3 40 0 1 2 1 2 0",
           "gemm 4 1 1 2 0 1 33 17 48 -1 -1 19",
           "gemm_splitk 4 0 1 2 0 1 16 24 144 -1 -1 -1 2",
           "gemm_splitk 6 3 1 2 0 1 16 24 70 -1 -1 -1 2",
           "gemm_universal 7 1 1 1 0 1 16 24 144 -1 -1 -1 1",
           "gemm_bilinear 1 0 1 2 0 1 33 24 16 -1 -1 0 -1 0.5 -1.25",
           "gemm_bilinear 3 2 1 1 0 1 9 9 9 -1 -1 11 -1 3 -2",
           "gemm_fastgelu 1 2 1 2 0 1 33 17 9 -1 -1 19",
           "gemm_add_relu 1 0 1 1 0 1 33 17 9 -1 -1 0 -1",
           "gemm_add_fastgelu 4 0 1 2 0 1 33 17 9 -1 -1 18 -1",
           "gemm_add_add_fastgelu 1 0 1 2 0 1 33 24 16 -1 -1 0 -1 -1",
           "gemm_add_multiply 1 3 1 1 0 1 33 17 9 -1 -1 -1 0 -1",
           "gemm_multiply_multiply 7 1 1 2 0 1 33 17 144 -1 -1 0 40 -1 2 1 3 1",
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): one command on two lines.
           "grouped_gemm 1 1 1 2 0 1 0,5,130,7 64,9,24,8 64,72,16,0 -1,80,-1,-1 -1,-1,-1,8 "
           "-1,11,-1,-1 2",
           "grouped_gemm 5 2 1 1 0 1 3,40 9,8 5,33 -1,41 -1,-1 -1,-1",
           "expert_gemm 2 0 1 2 0 1 0,5,0,130,0 24 40",
       }) {
    const Output output = profiler(arguments);
    EXPECT_EQ(output.status, 0) << arguments << "\n" << output.err;
    const auto best = lines_with(output.out, "Best ");
    ASSERT_EQ(best.size(), 1U) << output.out;
    EXPECT_EQ(bool(holds(output.out, "(emulated)")), ck::detail::emulated);
  }
}

// By the rules of Composable Kernel's script/process_perf_data.py, which counts words from 0.
TEST_F(CommandLine, ComposableKernelsLogParserFindsItsFields) {
  const TemporaryFile database(".db");
  const auto best_words = [&](const std::string& arguments) {
    const Output output = profiler(arguments + " --peer --db " + database.path);
    for (const char* header : {"On branch", "Branch name", "Node name", "GPU_arch", "Compute Unit",
                               "HIP version", "Environment type", "InstalledDir"}) {
      EXPECT_FALSE(holds(output.out + output.err, header));
    }
    const auto lines = lines_with(output.out, "Best Perf");
    EXPECT_EQ(lines.size(), 1U);
    return words_of(lines.at(0));
  };
  const auto expect_tflops = [](const std::vector<std::string>& words, int field, double flop) {
    const double tflops = flop / 1e9 / std::stod(words.at(field - 2));
    EXPECT_NEAR(std::stod(words.at(field)), tflops, 1e-4 * tflops);
  };
  const auto gemm = best_words("gemm 1 1 1 1 0 1 16 24 32 40 48 56");
  const std::pair<int, const char*> fields[] = {{5, "f16"}, {8, "RowMajor"}, {11, "ColumnMajor"},
                                                {14, "16"}, {17, "24"},      {20, "32"},
                                                {23, "40"}, {26, "48"},      {29, "56"}};
  for (const auto& [field, word] : fields) EXPECT_EQ(gemm.at(field), word);
  EXPECT_TRUE(holds(gemm.at(37), "_f16_"));
  const double flop = 2 * 16 * 24 * 32;
  expect_tflops(gemm, 33, flop);
  expect_tflops(best_words("gemm_splitk 1 1 1 1 0 1 16 24 32 -1 -1 -1 2"), 36, flop);
  expect_tflops(best_words("batched_gemm 1 1 1 1 0 1 16 24 32 -1 -1 -1 -1 -1 -1 3"), 4, 3 * flop);
}

TEST_F(CommandLine, GroupsAreVerifiedInSamplesToo) {
  const std::string sizes =
      " 300,0,5000,70 130,8,4000,900 64,8,128,64 -1,-1,-1,-1 -1,-1,-1,-1 -1,-1,-1,-1";
  const Output list = profiler("grouped_gemm 1 3 1 1 0 1" + sizes);
  EXPECT_TRUE(holds(list.out, "verification SUCCEED"));
  for (const Output& output : {list, profiler("expert_gemm 2 3 1 1 0 1 70,0,5000,300 4000 128")}) {
    EXPECT_EQ(output.status, 0) << output.err;
    EXPECT_EQ(bool(holds(output.out, "% of workgroups")), ck::detail::emulated);
    EXPECT_EQ(bool(holds(output.out, "% of the output checked")), ck::detail::emulated);
  }
}

// The large output is 256 windows, of which the sample takes five to ten.
TEST_F(CommandLine, SaysHowMuchASampleChecked) {
  if (!ck::detail::emulated) GTEST_SKIP() << "only the emulator samples";
  const TemporaryFile list(".csv", "M,N,K,type\n4096,4096,256,int8\n8,8,8,int8\n"), stored(".db");
  const Output sweep = profiler("sweep " + list.path + " --no-time --db " + stored.path);
  const auto runs = lines_with(profiler("report --json " + stored.path).out);
  ASSERT_EQ(runs.size(), 2U) << sweep.err;
  const double windows = 256 * Json::parse(runs[0])["checked"].get<double>();
  EXPECT_TRUE(windows >= 5 && windows <= 10 && windows == std::floor(windows)) << windows;
  EXPECT_EQ(Json::parse(runs[1])["checked"], 1);

  const std::string percent = fmt::format("{:.3g}%", windows / 2.56);
  EXPECT_TRUE(holds(sweep.err, percent + " of the output checked"));
  EXPECT_TRUE(holds(sweep.out, percent + "  verified"));
  const std::string summary = "sampled: 1 of 2 problems, with " + percent;
  EXPECT_TRUE(holds(sweep.out, summary));
  EXPECT_TRUE(holds(profiler("report --html /dev/stdout " + stored.path).out, summary));
}

TEST_F(CommandLine, ASweepRunsEpiloguesAndStoresEachApart) {
  const std::string call = "hipblaslt-bench -m 24 -n 17 -k 32 --transA T --batch_count 2 ";
  const std::string fp8 = "--a_type f8_r --b_type f8_r ";
  std::string text;
  for (const std::string& options : std::vector<std::string>{
           "", "--bias_vector", "--bias_vector --bias_type f32_r", "--activation_type gelu",
           "--activation_type silu --alpha 0.125", "--activation_type gelu_erf --beta 0.5",
           "--a_type f8_r", fp8, fp8 + "--scaleA 1", fp8 + "--scaleA 2 --scaleB 2 --bias_vector"}) {
    text += call + options + "\n";
  }
  const TemporaryFile list(".sh", text + call + "-r f64_r --activation_type gelu\n"),
      database(".db");
  const std::string sweep = "sweep " + list.path + " --init reals --resume --db " + database.path;
  const Output first = profiler(sweep);
  EXPECT_EQ(first.status, 2);
  EXPECT_TRUE(holds(first.err, ":11: error: GELU, SiLU and the sigmoid have"));
  EXPECT_TRUE(holds(first.out, "10 problems: 10 verified"));
  EXPECT_FALSE(holds(first.err, "as before") || holds(first.err, "stored: "));
  EXPECT_EQ(lines_with(profiler(sweep).err, "stored: verified").size(), 10U);
  const auto stored = lines_with(profiler("report --json " + database.path).out);
  EXPECT_EQ(Json::parse(stored.at(1))["epilogue"], "+f16[0,1,0]");
}

TEST_F(CommandLine, ExplainGivesEstimatesRefusalsAndThePick) {
  const Output skinny = profiler("explain 16 16 65536 --type bf16");
  EXPECT_EQ(skinny.status, 0) << skinny.err;
  const auto pick = lines_with(skinny.out, "pick: ");
  ASSERT_EQ(pick.size(), 1U) << skinny.out;
  EXPECT_TRUE(holds(pick[0], "_bf16_"));
  EXPECT_FALSE(holds(pick[0], "with 0 bytes"));
  EXPECT_FALSE(holds(skinny.out, "refused"));

  const Output odd = profiler("explain 512 512 511 --workspace 0 --no-scratch");
  EXPECT_TRUE(holds(odd.out, "must be multiples of 16 bytes"));
  EXPECT_TRUE(holds(odd.out, "_unaligned, with 0 bytes"));
  const Output copied = profiler("explain 512 512 511 --workspace 0");
  EXPECT_TRUE(holds(copied.out, "on aligned copies"));
  EXPECT_FALSE(holds(copied.out, "refused"));
}

TEST_F(CommandLine, SweepVerifiesEachPrecision) {
  const TemporaryFile list(".csv", "M,N,K,type\n40,24,136,f32\n");
  for (const std::string precision : {"split", "tf32"}) {
    const Output output =
        profiler("sweep " + list.path + " --json --init normal --no-time --precision " + precision);
    EXPECT_EQ(output.status, 0) << output.err;
    EXPECT_TRUE(holds(output.out, "\"precision\":\"" + precision));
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
  const Output copied = profiler("gemm 1 1 1 1 0 1 8 8 9 -1 -1 -1" + only);
  EXPECT_EQ(copied.status, 0);
  EXPECT_TRUE(holds(copied.out, "_realigned"));
  const Output refused = profiler("gemm 1 1 1 1 0 1 8 8 8 0 -1 -1" + only);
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
  const std::string upstream = read_file(CK_SHARED_DIR "/workloads/ckprofiler_commands.txt");
  for (const auto& [arguments, count] :
       {std::pair{"profile_grouped_gemm.sh grouped_gemm 1 1 1 1 0 1", 4U},
        {"profile_gemm_bilinear.sh gemm_bilinear 1 1 1 1 0 1", 20U},
        {"profile_mixed_gemm.sh gemm_splitk 4 0 1 2 0 1 16", 27U}}) {
    const std::string lines = script("/bin/echo", arguments).out;
    EXPECT_EQ(lines_with(lines).size(), count) << arguments;
    EXPECT_TRUE(upstream.empty() || holds(upstream, lines)) << arguments;
  }
}

}  // namespace
}  // namespace profiler
