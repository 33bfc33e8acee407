// The built-in list that is drawn from a seed.
#include <map>
#include <numeric>

#include "problem/text.hpp"
#include "support.hpp"

namespace profiler {
namespace {

Texts identities(const List& list) {
  Texts texts;
  for (const Problem& problem : list.problems) texts.push_back(identity_of(problem));
  return texts;
}

TEST(Broad, EverySeedGivesValidProblemsInTheSameFamilies) {
  const std::map<std::string, int> expected = {{"layers-small-m", 24},
                                               {"layers-middle-m", 32},
                                               {"layers-large-m", 8},
                                               {"input-gradients", 8},
                                               {"weight-gradients", 8},
                                               {"weight-gradients-f32", 8},
                                               {"beta", 24},
                                               {"bias", 24},
                                               {"fp8", 24},
                                               {"int8", 24},
                                               {"attention", 12},
                                               {"random-aligned", 50},
                                               {"random-odd", 27},
                                               {"f32", 9},
                                               {"f64", 9},
                                               {"c32", 9},
                                               {"c64", 9},
                                               {"tiny", 12},
                                               {"onnx", 8},
                                               {"onnx-relu", 8},
                                               {"experts", 5}};
  for (const char* name : {"broad", "broad:0", "broad:2", "broad:18446744073709551615"}) {
    const List list = read_list(name);
    EXPECT_TRUE(says(list.errors, {}));
    EXPECT_EQ(list.problems.size(), 342U);
    std::map<std::string, int> counts;
    for (const Problem& problem : list.problems) {
      ++counts[problem.family];
      EXPECT_TRUE(validate(problem)) << problem.origin << ": " << validate(problem).message();
    }
    EXPECT_EQ(counts, expected) << name;
  }
}

TEST(Broad, FamiliesKeepToTheirRanges) {
  for (int seed = 1; seed <= 10; ++seed) {
    for (const Problem& problem : read_list("broad:" + std::to_string(seed)).problems) {
      const GemmProblem& p = problem.gemm();
      const std::string& family = problem.family;
      const bool in_eights = (p.m | p.n | p.k) % 8 == 0;
      const std::map<std::string, bool> rules = {
          {"layers-small-m", p.m >= 1 && p.m <= 32},
          {"layers-middle-m", p.m >= 96 && p.m <= 1000},
          {"weight-gradients", p.k >= 2048 && p.k <= 8192 && p.beta == 1},
          {"bias", summary(problem).ends_with(" +bf16-")},
          {"fp8", summary(problem).ends_with(" *f32| *f32-")},
          {"int8", p.m > 16 && in_eights},
          {"random-aligned", in_eights},
          {"random-odd", (p.a.ld | p.b.ld | p.d.ld) % 8 != 0},
          {"tiny", p.m >= 8 && p.m <= 32 && p.batch == 20000},
          {"experts", p.m == std::reduce(problem.expert_rows.begin(), problem.expert_rows.end())}};
      EXPECT_TRUE(!rules.contains(family) || rules.at(family)) << family << summary(problem);
      EXPECT_EQ(problem.between == Between::nothing, family == "onnx");
      EXPECT_EQ(problem.between == Between::relu, family == "onnx-relu");
    }
  }
}

// Published figures name a seed, so its list must not change by accident or with the platform.
TEST(Broad, ASeedFixesTheList) {
  const List list = read_list("broad");
  EXPECT_EQ(identities(list), identities(read_list("broad:1")));
  std::int64_t sum = 0;
  for (const Problem& problem : list.problems) {
    const GemmProblem& p = problem.gemm();
    sum += p.m + 3 * p.n + 5 * p.k + 7 * p.batch;
  }
  EXPECT_EQ(sum, 17177303);
}

TEST(Broad, AnotherSeedGivesOtherShapesInAllButTheOnnxFamilies) {
  const List first = read_list("broad:1"), second = read_list("broad:2");
  const Texts known = identities(first);
  std::set<std::string> renewed;
  int repeated_problems = 0;
  for (const Problem& problem : second.problems) {
    if (std::ranges::count(known, identity_of(problem)) == 0) {
      renewed.insert(problem.family);
    } else {
      ++repeated_problems;
    }
  }
  EXPECT_EQ(renewed.size(), 19U);
  EXPECT_LE(repeated_problems, 16 + 15);
}

TEST(Broad, ABadSeedIsAnError) {
  for (const std::string seed : {"", "x", "-1", "1.5", "1:2", "18446744073709551616"}) {
    const List list = read_list("broad:" + seed);
    EXPECT_TRUE(list.problems.empty());
    ASSERT_EQ(list.errors.size(), 1U);
    EXPECT_TRUE(
        list.errors[0].cause.starts_with("the seed is \"" + seed + "\", but must be a whole"));
  }
}

TEST(Broad, TwoSeedsAreTwoLists) {
  const List both =
      read_lists({.names = {"broad:1", "broad:2"}, .include_dirs = {}, .overrides = {}});
  ASSERT_EQ(both.problems.size(), 684U);
  EXPECT_EQ(both.problems.back().list_name, "broad:2");
  EXPECT_EQ(both.problems.back().origin, "broad:2:342");
}

}  // namespace
}  // namespace profiler
