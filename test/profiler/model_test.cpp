// The cost model, and `explain` and `predict`, which show it for any chip.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "model/prediction.hpp"
#include "runtime/runtime.hpp"
#include "shell.hpp"

namespace profiler {
namespace {

nlohmann::json explained(const std::string& arguments) {
  const Output output = profiler("explain --json " + arguments);
  EXPECT_EQ(output.status, 0) << arguments << ": " << output.err;
  return nlohmann::json::parse(output.out);
}

double predicted_us(const std::string& arguments) { return explained(arguments)["us"]; }

GemmProblem packed_problem(DataType type, std::int64_t m, std::int64_t n, std::int64_t k) {
  GemmProblem p{.input = type, .output = ck::detail::usual_output(type), .m = m, .n = n, .k = k};
  p.a = lay_out(Order::row_major, m, k);
  p.b = lay_out(Order::col_major, k, n);
  p.c = p.d = lay_out(Order::row_major, m, n);
  return p;
}

ck::detail::Device card_with(std::string_view name, int compute_units = 0) {
  const ck::detail::Chip& chip = ck::detail::chip_named(name);
  ck::detail::Device device;
  device.target = chip.target;
  device.compute_units = compute_units != 0 ? compute_units : chip.compute_units;
  return device;
}

ck::detail::Choice open_choice(std::span<const ck::detail::GemmInstance> table,
                               const GemmProblem& p, const ck::detail::Device& device) {
  return choose(
      table, ck::detail::GemmCall{.problem = p, .split_k = 0, .workspace_bytes = SIZE_MAX}, device);
}

// The choice skips most estimates, by bounds that must never hide a better kernel.
TEST(Model, ThePickIsTheFastestPredictedAndNeverBeatsTheRoofline) {
  for (const auto& device :
       {card_with("gfx950"), card_with("gfx942"), card_with("gfx942", 80), card_with("gfx90a"),
        card_with("gfx1100"), card_with("gfx1151"), card_with("gfx1030")}) {
    const ck::detail::CardRates& rates = ck::detail::rates_of(device.target);
    const auto table = table_of(packed_problem(DataType::f16, 1, 1, 1).signature(), device.target);
    for (const int m : {1, 16, 100, 512, 3000, 16384}) {
      for (const int n : {8, 200, 1024, 7168}) {
        for (const int k : {64, 1001, 4096, 65536}) {
          SCOPED_TRACE(fmt::format("{}x{}x{} on {} units", m, n, k, device.compute_units));
          const GemmProblem p = packed_problem(DataType::f16, m, n, k);
          const double us = prediction_of(open_choice(table, p, device), p, device).us;
          const Predictor predictor(p, table, device, rates);
          double least = INFINITY;
          for (const auto& instance : table) least = std::min(least, predictor.of(instance, 0).us);
          EXPECT_LE(us, least * (1 + 1e-9));
          EXPECT_GT(us, 1.0 * m * n * k /
                            (1.0 * info(device.target).peak.fp16 * device.compute_units *
                             rates.clock_mhz));
          EXPECT_GT(us, rates.launch_us + 2.0 * (m + n) * k / (rates.memory_tb_per_s * 1e6));
        }
      }
    }
  }
}

TEST(Model, AbsurdTilesAndSplitsLose) {
  for (const char* chip : {"gfx950", "gfx942", "gfx90a", "gfx1100"}) {
    SCOPED_TRACE(chip);
    const ck::detail::Device device = card_with(chip);
    const auto us = [&](int m, int n, int k, ck::GemmShape tile, int split_k) {
      const GemmProblem p = packed_problem(DataType::bf16, m, n, k);
      const auto table = table_of(p.signature(), device.target);
      return Predictor(p, table, device, ck::detail::rates_of(device.target)).of(tile, split_k).us;
    };
    const double large = us(8192, 8192, 8192, {256, 128, 64}, 1);
    EXPECT_GT(us(8192, 8192, 8192, {16, 16, 256}, 1), 3 * large);
    EXPECT_GT(us(8192, 8192, 8192, {256, 128, 2}, 1), 1.3 * large);
    EXPECT_GT(us(8192, 8192, 8192, {256, 128, 64}, 16), 1.3 * large);
    EXPECT_GT(us(4, 4096, 4096, {256, 256, 64}, 1), 2 * us(4, 4096, 4096, {16, 32, 256}, 1));
    EXPECT_GT(us(16, 16, 65536, {16, 16, 256}, 1), 2 * us(16, 16, 65536, {16, 16, 256}, 32));
    EXPECT_GT(us(64, 64, 128, {16, 16, 64}, 2), us(64, 64, 128, {16, 16, 64}, 1));
  }
}

// These were fitted on an H200. Work on AMD's constants must leave them alone.
TEST(Model, KeepsItsEstimatesForSm90) {
  const ck::detail::Device device = card_with("sm_90");
  const auto cycles = [&](DataType type, int m, int n, int k) {
    const GemmProblem p = packed_problem(type, m, n, k);
    return open_choice(table_of(p.signature(), device.target), p, device).cycles;
  };
  EXPECT_NEAR(cycles(DataType::f16, 4096, 4096, 4096), 335940.8, 0.1);
  EXPECT_NEAR(cycles(DataType::f16, 16, 4096, 7168), 31358.8, 0.1);
  EXPECT_NEAR(cycles(DataType::f16, 1000, 1000, 1001), 19262.1, 0.1);
  EXPECT_NEAR(cycles(DataType::f64, 64, 64, 65536), 58196.2, 0.1);
}

TEST(Model, TheTableForAnyChipIsThatOfABuildForIt) {
  ck::detail::for_each_built_target([](ck::detail::Target target) {
    if (ck::detail::emulated && target == ck::detail::Target::sm_90)
      return;  // It lacks the wgmma kernels.
    for (const DataType type :
         {DataType::f16, DataType::i8, DataType::e4m3, DataType::f32, DataType::c64}) {
      const Key key = runtime::key_of(packed_problem(type, 8, 8, 8));
      std::vector<std::string> built, any;
      for (const auto& one : runtime::describe(key, target)) built.push_back(one.name());
      for (const auto& one : table_of(key.signature, target)) any.push_back(one.name());
      EXPECT_EQ(any, built);
    }
  });
}

TEST(Explain, AnswersForEveryChip) {
  for (const ck::detail::Chip& chip : ck::detail::chip_rows::table) {
    const auto json = explained(fmt::format("300 4096 1024 --type fp8 --target {}", chip.name));
    EXPECT_EQ(json["target"], std::string(chip.name));
    EXPECT_EQ(json["predicted"], true);
    EXPECT_GT(json["us"], 1) << chip.name;
    EXPECT_EQ(json["us"], json["pick"]["us"]);
    EXPECT_EQ(std::count(json["tiles"].begin(), json["tiles"].end(), json["tile"]), 1) << chip.name;
  }
  EXPECT_TRUE(gives(profiler("explain 8 8 8 --type fp8 --target gfx942"), 0, "e4m3fnuz"));
  EXPECT_TRUE(gives(profiler("explain 8 8 8 --type fp8 --target gfx950"), 0, "gemm e4m3 "));
  EXPECT_TRUE(gives(profiler("explain 8 8 8 --target gfx950"), 0, "predicted us"));
}

TEST(Explain, PredictsForAnyTileSplitAndCard) {
  const std::string problem = "256 2048 8192 --type bf16 --target gfx950 ";
  const auto pick = explained(problem);
  const std::vector<int> tile = pick["tile"];
  EXPECT_DOUBLE_EQ(
      predicted_us(problem + fmt::format("--tile {}x{}x{} --split-k {}", tile[0], tile[1], tile[2],
                                         pick["split_k"].get<int>())),
      pick["us"].get<double>());

  const auto foreign = explained(problem + "--tile 240X304x48");
  EXPECT_EQ(foreign["instance"], nullptr);
  EXPECT_EQ(foreign["split_k"], 1);
  EXPECT_EQ(foreign["tiles"], pick["tiles"]);
  EXPECT_LT(predicted_us(problem + "--tile 240x304x48 --split-k 8"),
            foreign["us"].get<double>() / 2);
  EXPECT_GT(explained(problem + "--tile 240x304x48 --split-k 0")["split_k"], 1);
  EXPECT_EQ(explained(problem + "--split-k 3")["split_k"], 3);
  EXPECT_TRUE(
      gives(profiler("explain " + problem + "--tile 1x1x1"), 0, "tile: 1x1x1, K uncut; predicted"));
  for (const char* chip : {"gfx950", "gfx1030", "sm_90"}) {
    EXPECT_GT(predicted_us(fmt::format("9 9 9 --type c64 --tile 4096x4096x4096 --target {}", chip)),
              1e3);
  }
  const std::string large = "8192 8192 8192 --target gfx942";
  EXPECT_GT(predicted_us(large + " --cus 80"), 2 * predicted_us(large));
}

TEST(Explain, TakesTheSpellingsOfLists) {
  for (const auto& [options, type] : {std::pair{"f8 --target gfx942", "gemm e4m3fnuz "},
                                      {"f8 --target gfx950", "gemm e4m3 "},
                                      {"i8 --target gfx950", "gemm int8 "},
                                      {"FP16 --target gfx950", "gemm f16 "}}) {
    EXPECT_TRUE(gives(profiler(std::string("explain 8 8 8 --type ") + options), 0, type));
  }
  EXPECT_TRUE(gives(profiler("explain 8 8 8 --type tf32"), 2, "--precision tf32"));
}

TEST(Explain, GivesTheSplitThatRuns) {
  const std::string cube = "4096 4096 4096 --target gfx950 ", tile = "--tile 256x256x64 ";
  const auto most = explained(cube + tile + "--split-k 65536");
  EXPECT_EQ(most["split_k"], 64);
  EXPECT_TRUE(holds(most["notes"].dump(), "split_k=65536 gives only 64"));
  EXPECT_EQ(most["us"], explained(cube + tile + "--split-k 64")["us"]);
  const auto pick = explained(cube + "--split-k 65536");
  EXPECT_EQ(pick["split_k"], ck::detail::ceil_div(4096, pick["tile"][2].get<int>()));

  for (const std::string& problem : {cube, cube + tile, cube + "--tile 240x304x64 "}) {
    SCOPED_TRACE(problem);
    EXPECT_EQ(explained(problem + "--split-k 8")["split_k"], 8);
    const auto forbidden = explained(problem + "--split-k 8 --workspace 0");
    EXPECT_EQ(forbidden["split_k"], 1);
    EXPECT_TRUE(holds(forbidden["notes"].dump(), "the workspace forbids split_k=8"));
    const std::size_t needed = forbidden["with_more_workspace"]["workspace_bytes"];
    const std::string given = "explain " + problem + "--split-k 8 --workspace ";
    EXPECT_TRUE(gives(profiler(given + std::to_string((needed >> 20) + 1)), 0, "split_k=8"));
    EXPECT_TRUE(gives(profiler(given + "511"), 1, "MiB of workspace, but the call has 511"));
  }

  const std::string thin = "256 7168 4096 --target gfx950 --split-k 0 " + tile;
  EXPECT_GT(explained(thin)["split_k"], 1);
  const auto bare = explained(thin + "--workspace 0 --no-scratch");
  EXPECT_EQ(bare["split_k"], 1);
  EXPECT_EQ(bare["with_more_workspace"]["us"], explained(thin)["us"]);
}

TEST(Explain, SaysWhatMoreWorkspaceWouldGain) {
  const std::string odd = "8193 8193 8193 --target gfx950";
  const auto more = explained(odd)["with_more_workspace"];
  EXPECT_LT(more["us"], predicted_us(odd));
  const std::size_t mib = (more["workspace_bytes"].get<std::size_t>() + (1 << 20) - 1) >> 20;
  EXPECT_TRUE(gives(profiler("explain " + odd), 0, fmt::format("note: {} MiB of workspace", mib)));
  const auto roomy = explained(fmt::format("{} --workspace {}", odd, mib));
  EXPECT_EQ(roomy["us"], more["us"]);
  EXPECT_TRUE(roomy["notes"].empty());
  EXPECT_TRUE(gives(profiler("explain " + odd + " --tile 256x256x64 --no-scratch"), 1,
                    "aligned copies would need"));
}

TEST(Explain, RefusesWhatIsNoChipOrTile) {
  for (const auto& [option, cause] : {std::pair{"--target gfx999", "there is no chip \"gfx999\""},
                                      {"--target ''", "no chip"},
                                      {"--tile 64x64", "MxNxK"},
                                      {"--tile 64x64x64x", "MxNxK"},
                                      {"--tile 64x0x64", "from 1 to"},
                                      {"--tile 99999x1x1", "from 1 to"},
                                      {"--split-k -2", "--split-k"},
                                      {"--cus 0", "--cus"}}) {
    const Output output = profiler(std::string("explain 8 8 8 --json ") + option);
    EXPECT_TRUE(gives(output, 2, cause));
    EXPECT_EQ(output.out, "");
  }
}

TEST(Predict, AgreesWithExplainAndNamesBadRequests) {
  const auto ask = [](const std::string& lines) {
    const TemporaryFile requests(".jsonl", lines);
    return profiler("predict gfx942 <" + requests.path);
  };
  const Output output = ask(
      R"({"problems": [{"m": 70, "n": 900, "k": 4096, "cus": 80, "tile": [48, 80, 64], "split_k": 3}]})"
      "\n"
      R"({"rates": {"launch_us": 100}})");
  const std::vector<std::string> replies = lines_with(output.out);
  ASSERT_EQ(replies.size(), 2U) << output.err;
  const auto first = nlohmann::json::parse(replies[0]), second = nlohmann::json::parse(replies[1]);
  const double us = first["us"][0];
  EXPECT_EQ(us, predicted_us("70 900 4096 --target gfx942 --cus 80 --tile 48x80x64 --split-k 3"));
  EXPECT_NEAR(second["us"][0].get<double>(), us + 100 - first["rates"]["launch_us"].get<double>(),
              1e-9);

  EXPECT_TRUE(gives(ask("{"), 2, "bad request"));
  EXPECT_TRUE(gives(ask(R"({"problems": [{"m": 1, "n": 1}]})"), 2, "k must be a whole number"));
  EXPECT_TRUE(
      gives(ask(R"({"rates": {"clock_mhz": 0}})"), 2, "no rate \"clock_mhz\" that can be 0"));
}

}  // namespace
}  // namespace profiler
