// Random problems against plain loops, from the generator of `ckProfiler selftest`. A failure is
// shrunk before it is shown. --gtest_random_seed=N tries other problems.
#include <rapidcheck.h>

#include <map>
#include <set>
#include <sstream>

#include "selftest/selftest.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using Property = DeviceTest;
using Choices = std::vector<int>;

Case replay(const Choices& choices) {
  Draws draws(choices);
  return draw_case(draws);
}

// The choices that make a case of this kind. Each shrinks towards 0.
template <class Kind>
rc::Gen<Choices> choices_for() {
  return [](const rc::Random& random, int /*size*/) {
    const std::uint64_t seed = rc::Random(random).next();
    for (std::uint64_t index = 0;; ++index) {
      Draws draws(seed, index);
      if (!std::holds_alternative<Kind>(draw_case(draws))) continue;
      return rc::shrinkable::shrinkRecur(draws.made(), [](const Choices& choices) {
        return rc::shrink::eachElement(choices, [](int x) { return rc::shrink::towards(x, 0); });
      });
    }
  };
}

// The simplest failure found, with the command that repeats it; empty if all cases pass.
std::string counterexample(const rc::Gen<Choices>& generator, int cases,
                           const std::function<std::string(const Case&)>& fault_of) {
  const auto property = [&] {
    const Choices choices = *generator;
    const Case any = replay(choices);
    const std::string fault = fault_of(any);
    if (!fault.empty()) RC_FAIL(fault + "\n" + describe(any) + "\n" + repeat_command(choices));
  };
  const rc::detail::TestParams params{
      .seed = static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed)), .maxSuccess = cases};
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params);
  if (result.is<rc::detail::SuccessResult>()) return {};
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  return message.str();
}

template <class Kind>
void expect_no_fault(int cases) {
  const std::string found =
      counterexample(choices_for<Kind>(), cases, [](const Case& any) { return fault_in(any); });
  EXPECT_TRUE(found.empty()) << found;
}

TEST_F(Property, GemmEqualsPlainLoops) { expect_no_fault<GemmCase>(1500); }
TEST_F(Property, PermuteEqualsPlainLoops) { expect_no_fault<PermuteCase>(600); }

TEST_F(Property, AFailureShrinksAndItsCommandRepeatsIt) {
  const std::string found = counterexample(choices_for<GemmCase>(), 100, [](const Case& any) {
    const auto* gemm = std::get_if<GemmCase>(&any);
    return gemm != nullptr && gemm->problem.beta != 0 ? "pretended" : "";
  });
  const std::string command = "ckProfiler selftest --draws ";
  ASSERT_TRUE(contains(found, command));
  Options options;
  std::istringstream numbers(found.substr(found.find(command) + command.size()));
  do {
    numbers >> options.draws.emplace_back();
  } while (numbers.get() == ',');

  const std::string simplest = describe(replay(options.draws));
  EXPECT_TRUE(contains(simplest, "1x1x1, batch 1, alpha 1, beta 1, split_k 1"));
  EXPECT_TRUE(contains(found, simplest));
  std::ostringstream out;
  EXPECT_TRUE(run(options, out));
  EXPECT_TRUE(contains(out.str(), simplest));
}

TEST_F(Property, GeneratorGivesEveryInstanceWholeAndRaggedTiles) {
  std::map<const GemmInstance*, std::set<std::pair<char, bool>>> kinds;
  for_each_device([&] {
    for (int index = 0; index < 20000; ++index) {
      Draws draws(0, index);
      const GemmCase gemm = draw_gemm(draws);
      if (gemm.instance == nullptr) continue;
      const GemmProblem p = canonical(ck::detail::GemmCall{gemm.problem}).problem;
      const auto [m, n, k] = gemm.instance->plan.config.tile;
      kinds[gemm.instance].insert({{'m', p.m % m == 0}, {'n', p.n % n == 0}, {'k', p.k % k == 0}});
    }
    for (const DataType type : gemm_inputs) {
      for (const GemmInstance* instance : instances_here(type)) {
        EXPECT_EQ(kinds[instance].size(), 6) << instance->name();
      }
    }
  });
}

TEST_F(Property, SelftestRunsAsManyProblemsAsAsked) {
  Options options;
  options.count = 40;
  std::ostringstream out;
  EXPECT_TRUE(run(options, out));
  EXPECT_TRUE(contains(out.str(), "PASSED: 40 of 40 problems"));
  options.count = 0;
  EXPECT_FALSE(run(options, out)) << "a run that checked nothing must not pass";
}

}  // namespace
}  // namespace profiler::selftest
