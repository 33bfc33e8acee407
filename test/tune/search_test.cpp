// The search's parts: spaces, the choice of kernels, and a timed race.
#include <set>

#include "runtime/package.hpp"
#include "runtime/runtime.hpp"
#include "support.hpp"
#include "tune/search.hpp"

namespace profiler::tune {
namespace {

using Names = std::set<std::string>;

List tensile(const std::string& forks) {
  return read_list_text(
      "BenchmarkProblems:\n- - {DataType: Z}\n  - ForkParameters:\n" + forks +
          "    BenchmarkFinalParameters:\n    - ProblemSizes: [Exact: [64, 64, 64]]\n",
      "list");
}

Names names_in(const List& list, Target target) {
  Names names;
  const auto& problem = list.problems.at(0).gemm();
  for (const Plan& plan : plans_in(*list.problems[0].space, problem, true, target)) {
    if (plan.config.family != ck::Family::dl && plan.config.occupancy == 1) {
      names.insert(GemmInstance{plan, nullptr}.name());
    }
  }
  return names;
}

TEST(Forks, MapToConfigsOnEitherWaveSize) {
  const List list = tensile(
      "    - MatrixInstruction: [[16, 16, 4, 1, 1, 2, 1, 2, 1]]\n"
      "    - DepthU: [4, 16]\n"
      "    - WorkGroup: [[16, 4, 2]]\n"
      "    - 1LDSBuffer: [0]\n"
      "    - 1LDSBuffer: [1]\n"
      "    - PrefetchGlobalRead: [2]\n"
      "    - GlobalSplitU: [1, 3]\n"
      "    - StaggerU: [0]\n"
      "    - StaggerU: [4]\n");
  // The macro tile is 64 x 16, of a column-major output. Two waves cannot split a K of 4.
  EXPECT_EQ(names_in(list, Target::cdna3), Names{"xdl_c64_16x64x16_w1x2x2_s1_p2"});
  EXPECT_EQ(names_in(list, Target::sm_90),
            (Names{"mma_c64_16x64x16_w1x2x2_s1_p2", "mma_c64_16x64x16_w1x4x2_s1_p2",
                   "mma_c64_16x64x16_w2x2x2_s1_p2"}));
  EXPECT_EQ(list.problems[0].space->split_k, (std::set{1, 3}));
  ASSERT_EQ(list.space_notes.size(), 1);
  EXPECT_TRUE(holds(list.space_notes[0].cause, "'StaggerU' has no meaning"));
  EXPECT_TRUE(list.notes.empty());
}

TEST(Forks, AThreadTileAndAWorkGroupGiveTheTile) {
  const Names names = names_in(
      tensile("    - ThreadTile: [[4, 2]]\n    - WorkGroup: [[16, 8, 1]]\n"), Target::cdna3);
  EXPECT_FALSE(names.empty());
  for (const std::string& name : names) EXPECT_TRUE(holds(name, "_16x64x"));
}

TEST(Forks, ABadValueConcernsOnlyTuning) {
  for (const std::string fork : {"DepthU: [deep]", "DepthU: 8", "WorkGroup: [[1, 2]]",
                                 "MatrixInstruction: [[16, 16, 4, 1, 0, 1, 1, 1, 1]]"}) {
    const List list = tensile("    - " + fork + "\n");
    EXPECT_TRUE(list.errors.empty());
    ASSERT_EQ(list.space_errors.size(), 1) << fork;
    EXPECT_EQ(list.space_errors[0].origin, "list:4");
    EXPECT_TRUE(holds(list.space_errors[0].cause, fork.substr(0, fork.find(':'))));
  }
}

TEST(Search, TheRegisterCountPassesEveryBuiltInKernel) {
  const Target target = ck::detail::current_device().target;
  for (const DataType type : runtime::plain_types) {
    for (const GemmInstance& built :
         runtime::describe({{type, Order::row_major, Order::col_major}}, target)) {
      EXPECT_TRUE(may_fit_registers(built.plan, target)) << built.name();
    }
  }
  const Plan huge = make_plan({.tile = {256, 256, 32}}, ck::detail::Signature{}, Target::cdna3);
  EXPECT_FALSE(may_fit_registers(huge, Target::cdna3));
}

TEST(Search, HoldsDeepPipelinesAndNarrowTilesButNoIdleFields) {
  const auto has = [](DataType type, bool aligned, Target target, const auto& wanted) {
    const GemmProblem p{.input = type, .output = type, .b = {Order::col_major}};
    return std::ranges::any_of(plans_in({.tile_k = {64}}, p, aligned, target), wanted,
                               &Plan::config);
  };
  using Config = const ck::GemmConfig&;
  EXPECT_TRUE(has(DataType::f16, true, Target::cdna4, [](Config c) { return c.stages == 4; }));
  EXPECT_TRUE(has(DataType::f32, false, Target::rdna3, [](Config c) { return c.tile.m == 8; }));
  EXPECT_FALSE(has(DataType::f16, false, Target::cdna4,
                   [](Config c) { return c.ping_pong || c.prefetch > 1 || c.stages > 2; }));
}

TEST(Search, ProblemsShareABoundedAndVariedSetOfKernels) {
  List list = read_list("onnx", {});
  std::vector<Task> tasks = tasks_of(list);
  choose_plans(
      tasks,
      {.status = {}, .product = {}, .chip = {}, .target = Target::cdna3, .compute_units = 304}, 16,
      40);
  Names all;
  for (const Task& task : tasks) {
    std::set<std::pair<int, int>> tiles;
    for (const Plan& plan : task.plans) {
      all.insert(kernel_key(plan));
      tiles.emplace(plan.config.tile.m, plan.config.tile.n);
    }
    EXPECT_EQ(task.plans.size(), 16);
    EXPECT_GE(tiles.size(), 3);
  }
  EXPECT_LE(all.size(), 40);
}

TEST(Search, ProblemsShareATaskOnlyIfTheyShareARow) {
  List list = read_list_text("M,N,K,type\n8,8,8,f32\n8,8,8,f32\n8,8,8,f32\n", "list");
  list.problems.at(1).gemm().precision = ck::Precision::tf32;
  EXPECT_EQ(tasks_of(list).size(), 2);
}

TEST(Search, Int8WithAFloatOutputIsSkipped) {
  List list = read_list_text("M,N,K,type\n8,8,8,int8\n", "list");
  set_types(list.problems.at(0).gemm(), {DataType::i8, DataType::i8, DataType::f32});
  EXPECT_TRUE(tasks_of(list).empty());
  EXPECT_TRUE(holds(list.notes.at(0).cause, "int8 GEMMs with a float output"));
}

using TimedRace = InFolder;

// The emulator's clock stands in for a GPU's.
TEST_F(TimedRace, AFastWrongKernelAndASlowRightOneLoseToTheBuiltIn) {
  if (!ck::detail::emulated) GTEST_SKIP() << "its kernels run on the host";
  const Problem problem = read_list_text("M,N,K,type\n16,16,16,f64\n", "list").problems.at(0);
  const auto all = runtime::instances(key_of(problem));
  static const GemmInstance real = *std::find_if(
      all.begin(), all.end(), [](const auto& built) { return !built.plan.config.aligned; });
  GemmInstance idle = real, slow = real;
  idle.plan.config.prefetch = 7;
  idle.launch = [](const ck::detail::GemmCall&, const ck::detail::Device&) { return ck::Status{}; };
  slow.plan.config.prefetch = 8;
  slow.launch = [](const ck::detail::GemmCall& call, const ck::detail::Device& device) {
    for (int i = 0; i < 20; ++i) static_cast<void>(real.launch(call, device));
    return real.launch(call, device);
  };
  RaceOptions options;
  options.method.emulated = false;
  options.method.timer = {.warmup = 0, .iterations = 1, .rotate_mib = 1};
  Problem padded = problem;  // So that a few copies fill the rotation.
  padded.gemm().a.ld = 1 << 14;
  Journal journal(folder_ / "journal");
  const GemmInstance compiled[] = {idle, slow};
  const auto [result, plan] = race(padded, compiled, {}, options, journal);

  ASSERT_TRUE(plan && result.pick);
  EXPECT_LT(plan->config.prefetch, 7);
  EXPECT_LE(result.best->ms, result.pick->ms);
  EXPECT_TRUE(holds(journal.get(kernel_key(idle.plan)), "is wrong"));
  EXPECT_FALSE(journal.has(kernel_key(slow.plan)));
}

TEST_F(InFolder, TheJournalDropsATornLine) {
  write("journal", "a\tone\nb\ttw");
  Journal(folder_ / "journal").set("c", "three\nfour");
  EXPECT_EQ(read("journal"), "a\tone\nc\tthree four\n");
}

}  // namespace
}  // namespace profiler::tune
