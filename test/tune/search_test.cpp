// The search's parts: spaces, the choice of kernels, and a timed race.
#include <fmt/format.h>

#include <set>

#include "runtime/package.hpp"
#include "runtime/runtime.hpp"
#include "support.hpp"
#include "tune/search.hpp"
#include "tune/space.hpp"
#include "tune/words.hpp"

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
  EXPECT_TRUE(has(DataType::bf16, true, Target::cdna3,
                  [](Config c) { return c.tile.m == 160 && c.tile.n == 224; }));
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
      all.insert(kernel_key(key_of(task.problem), plan));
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

TEST(Search, AChipThatLacksAPrecisionSearchesTheNearestFinerOne) {
  const Problem problem = read_list_text("M,N,K,type\n8,8,64,tf32\n", "list").problems.at(0);
  if (runtime::describe(key_of(problem), Target::cdna3).empty()) GTEST_SKIP() << "no gfx942";
  EXPECT_EQ(searched_precision(problem, Target::cdna3), ck::Precision::tf32);
  EXPECT_EQ(searched_precision(problem, Target::cdna2), ck::Precision::full);
}

TEST(Tasks, AnEpiloguesBetaIsTunedAsOne) {
  List list = read_list_text("M,N,K,bias,beta\n8,8,8,1,2\n8,8,8,1,1\n8,8,8,1,0\n", "list");
  list.notes.clear();
  EXPECT_EQ(tasks_of(list).size(), 2);
  ASSERT_EQ(list.notes.size(), 1);
  EXPECT_TRUE(holds(list.notes[0].cause, "a beta of 1"));
}

// In the terms of the list's own problems.
Names ranges_of(const std::string& rows, Ranges ranges = Ranges::automatic) {
  List list = read_list_text("M,N,K,layout\n" + rows, "list");
  Names found;
  for (const Task& task : tasks_of(list, ranges)) {
    const auto [m, n] = task.range.for_output(task.problem.gemm().d.order);
    if (m.last != 0) found.insert(fmt::format("M {}-{}", m.first, m.last));
    if (n.last != 0) found.insert(fmt::format("N {}-{}", n.first, n.last));
  }
  return found;
}

TEST(Tasks, SizesOfOneLayerShareOutTheMsBelowThem) {
  const std::string steps = "1,8,8,RCR\n16,8,8,RCR\n256,8,8,RCR\n64,8,8,RCR\n";
  EXPECT_EQ(ranges_of(steps), (Names{"M 2-16", "M 17-64", "M 65-256"}));
  EXPECT_EQ(ranges_of(steps, Ranges::never), Names{});
  EXPECT_EQ(ranges_of("384,8,8,RCR\n24576,8,8,RCR\n"), (Names{"M 97-384", "M 6145-24576"}));

  const std::string layers = "32,8,8,RCR\n32,16,8,RCR\n48,8,16,RCR\n40,8,8,RRR\n";
  EXPECT_EQ(ranges_of(layers), Names{});
  EXPECT_EQ(ranges_of(layers, Ranges::always), (Names{"M 1-32", "M 1-40", "M 1-48"}));

  EXPECT_EQ(ranges_of("64,1,8,CCC\n64,8,8,CCC\n96,1,8,CCC\n96,8,8,CCC\n"), Names{"N 2-8"});
  EXPECT_EQ(ranges_of("4,8,8,CCC\n32,8,8,CCC\n"), (Names{"M 1-4", "M 5-32"}));
}

TEST(Tasks, ASmallerGroupedProblemKeepsItsProportions) {
  const TunedRange range{.m = {1, 40}};
  const Problem experts =
      shrunk_along(range, parse("expert_gemm 2 1 1 1 0 1 10,0,30 8 8").problem, 9);
  EXPECT_EQ(experts.gemm().m, 9);
  EXPECT_EQ(experts.expert_rows, (std::vector{2, 0, 7}));
  const Problem list = shrunk_along(
      range, parse("grouped_gemm 1 1 1 1 0 1 10,30 8,8 8,8 -1,-1 -1,-1 -1,-1").problem, 9);
  EXPECT_EQ(list.gemms()[0].m, 2);
  EXPECT_EQ(list.gemms()[1].m, 7);
}

// The emulator's clock stands in for a GPU's.
class TimedRace : public InFolder {
 protected:
  void SetUp() override {
    if (!ck::detail::emulated) GTEST_SKIP() << "its kernels run on the host";
    task_.problem.gemm().a.ld = 1 << 14;  // So that a few copies fill the rotation.
    options_.method.emulated = false;
    options_.method.timer = {.warmup = 0, .iterations = 1, .rotate_mib = 1};
    const auto all = runtime::instances(key_of(task_.problem));
    real_ =
        &*std::ranges::find(all, false, [](const auto& its) { return its.plan.config.aligned; });
  }

  // A kernel that no table has, and that runs the real one so many times for a given M.
  template <int Prefetch, int (*Launches)(std::int64_t)>
  static GemmInstance fake() {
    GemmInstance instance = *real_;
    instance.plan.config.prefetch = Prefetch;
    instance.launch = [](const ck::detail::GemmCall& call, const ck::detail::Device& device) {
      for (int i = 0; i < Launches(call.problem.m); ++i) EXPECT_TRUE(real_->launch(call, device));
      return ck::Status{};
    };
    return instance;
  }

  // Makes a kernel win, whatever the clock says.
  void reject_built_in_kernels() {
    for (const GemmInstance& built : runtime::instances(key_of(task_.problem))) {
      journal_.set(key(built), "is kept out");
    }
  }

  [[nodiscard]] std::string key(const GemmInstance& instance) const {
    return kernel_key(key_of(task_.problem), instance.plan);
  }

  static inline const GemmInstance* real_ = nullptr;
  Task task_{read_list_text("M,N,K,type\n16,16,16,f64\n", "list").problems.at(0)};
  RaceOptions options_;
  Journal journal_{folder_ / "journal"};
};

int never_runs(std::int64_t /*m*/) { return 0; }
int runs_slowly(std::int64_t /*m*/) { return 20; }
int runs_from_four_rows(std::int64_t m) { return m >= 4 ? 1 : 0; }

TEST_F(TimedRace, AFastWrongKernelAndASlowRightOneLoseToTheBuiltIn) {
  const GemmInstance compiled[] = {fake<7, never_runs>(), fake<8, runs_slowly>()};
  const auto [result, plan, range] = race(task_, compiled, options_, journal_);

  ASSERT_TRUE(plan && result.pick);
  EXPECT_LT(plan->config.prefetch, 7);
  EXPECT_LE(result.best->ms, result.pick->ms);
  EXPECT_TRUE(holds(journal_.get(key(compiled[0])), "is wrong"));
  EXPECT_FALSE(journal_.has(key(compiled[1])));
}

TEST_F(TimedRace, AWinnerThatIsWrongAtTheStartOfItsRangeLoses) {
  reject_built_in_kernels();
  const GemmInstance compiled[] = {fake<7, runs_from_four_rows>(), fake<8, runs_slowly>()};
  task_.range = {.m = {2, 16}};
  const auto [result, plan, range] = race(task_, compiled, options_, journal_);
  EXPECT_EQ(plan, compiled[1].plan);
  EXPECT_EQ(range, task_.range);
}

TEST_F(TimedRace, ARangeGivesUpTheSizesWhereItsWinnerDoesNotHoldUp) {
  task_.range = {.m = {2, 20}};
  const auto from = [&](std::int64_t least) {
    return sound_range(task_, [=](const Problem& p) { return p.gemm().m >= least; }).m;
  };
  EXPECT_EQ(from(1), (ck::SizeRange{2, 20}));
  EXPECT_EQ(from(3), (ck::SizeRange{9, 20}));
  EXPECT_EQ(from(14), (ck::SizeRange{16, 20}));
}

TEST_F(TimedRace, ThePeerMeetsTheWinnerAndIsNoCandidate) {
  options_.peer = [](const Problem& problem) {
    Kernel kernel = candidates_of(problem, {real_, 1}).at(0).kernel;
    kernel.name = "theirs";
    return Peer{.tuned = {kernel}};
  };
  const Standings standings = race(task_, {}, options_, journal_);
  ASSERT_TRUE(standings.plan && standings.result.peer);
  const std::string line = standings_line(task_.problem, standings);
  EXPECT_TRUE(holds(line, "; theirs takes ") && holds(line, " us, best/peer "));
  EXPECT_FALSE(holds(winner_text(standings.result), "theirs"));
}

TEST_F(InFolder, TheJournalDropsATornLine) {
  write("journal", "a\tone\nb\ttw");
  Journal(folder_ / "journal").set("c", "three\nfour");
  EXPECT_EQ(read("journal"), "a\tone\nc\tthree four\n");
}

}  // namespace
}  // namespace profiler::tune
