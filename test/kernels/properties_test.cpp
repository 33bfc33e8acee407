// Random problems against plain loops, from the generator of `ckProfiler selftest`. A failure is
// shrunk before it is shown. --gtest_random_seed=N tries other problems.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // It uses std::aligned_storage.
#include <rapidcheck.h>
#pragma GCC diagnostic pop

#include <map>
#include <numeric>
#include <set>
#include <sstream>

#include "selftest/selftest.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using Property = DeviceTest;
using Choices = std::vector<int>;

enum Kind : std::uint8_t { one_gemm, a_permute, a_list };  // As in Problem::what.

Case replay(const Choices& choices) {
  Draws draws(choices);
  return draw_case(draws);
}

// The choices that make a case of this kind. Each shrinks towards 0.
rc::Gen<Choices> choices_for(Kind kind) {
  return [kind](const rc::Random& random, int /*size*/) {
    const std::uint64_t seed = rc::Random(random).next();
    for (std::uint64_t index = 0;; ++index) {
      Draws draws(seed, index);
      if (draw_case(draws).what.index() != kind) continue;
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

void expect_no_fault(Kind kind, int cases) {
  const std::string found =
      counterexample(choices_for(kind), cases, [](const Case& any) { return fault_in(any); });
  EXPECT_TRUE(found.empty()) << found;
}

TEST_F(Property, GemmEqualsPlainLoops) { expect_no_fault(one_gemm, 2000); }
TEST_F(Property, ListEqualsPlainLoops) { expect_no_fault(a_list, 150); }
TEST_F(Property, PermuteEqualsPlainLoops) { expect_no_fault(a_permute, 600); }

// What `ckProfiler selftest` prints, if it ends so.
std::string selftest_output(const Options& options, bool passes) {
  testing::internal::CaptureStdout();
  const bool passed = run(options);
  std::string output = testing::internal::GetCapturedStdout();
  EXPECT_EQ(passed, passes) << output;
  return output;
}

TEST_F(Property, AFailureShrinksAndItsCommandRepeatsIt) {
  const std::string found = counterexample(choices_for(one_gemm), 100, [](const Case& any) {
    return any.what.index() == one_gemm && any.gemm().beta != 0 ? "pretended" : "";
  });
  const std::string command = "ckProfiler selftest --draws ";
  ASSERT_TRUE(contains(found, command));
  Options options;
  std::istringstream numbers(found.substr(found.find(command) + command.size()));
  do {
    numbers >> options.draws.emplace_back();
  } while (numbers.get() == ',');

  const std::string simplest = describe(replay(options.draws));
  EXPECT_TRUE(contains(simplest, " 1x1x1 lda="));
  EXPECT_TRUE(contains(simplest, " beta=1 split_k=1\n") && !contains(simplest, "alpha"));
  EXPECT_TRUE(contains(found, simplest));
  EXPECT_TRUE(contains(selftest_output(options, true), simplest));
}

TEST_F(Property, GeneratorGivesEveryInstanceWholeAndRaggedTiles) {
  for_each_device([] {
    std::map<const GemmInstance*, std::set<std::pair<char, bool>>> kinds;
    for (const Key& table : tables_here()) {
      for (std::size_t left = 80 * subjects_of(table).size(); left > 0; --left) {
        Draws draws(0, left);
        const Case problem = draw_gemm(table, draws);
        if (problem.instance == nullptr) continue;
        const GemmProblem p = canonical(ck::detail::GemmCall{problem.gemm()}).problem;
        const auto [m, n, k] = problem.instance->plan.config.tile;
        kinds[problem.instance].insert(
            {{'m', p.m % m == 0}, {'n', p.n % n == 0}, {'k', p.k % k == 0}});
      }
    }
    for (const Subject& subject : subjects_here()) {
      EXPECT_EQ(kinds[subject.instance].size(), 6) << subject.instance->name();
    }
  });
}

TEST_F(Property, GeneratorGivesEveryKindOfFusionAndGroup) {
  std::map<std::string, int> counts;
  const auto note = [&](const std::string& kind, bool holds) { counts[kind] += holds ? 1 : 0; };
  for (int index = 0; index < 5000; ++index) {
    Draws draws(0, index);
    const Case any = draw_case(draws);
    const GemmList* list = any.list();
    note("a long list", list != nullptr && list->size() > 64);
    note("a split list", list != nullptr && any.split_k > 1);
    const bool is_chosen = any.instance == nullptr && !any.is_permute();
    const bool lacks_workspace = is_chosen && list == nullptr && any.workspace_slices == 1;
    note("scratch for a split", lacks_workspace && any.may_allocate && any.split_k != 1);
    note("neither a workspace nor scratch", lacks_workspace && !any.may_allocate);
    note("a batch-invariant call", any.batch_invariant);
    note("a split among zeros", any.split_k > 1 && any.garbage == Garbage::zeros);
    note("a split among random bytes", any.split_k > 1 && any.garbage == Garbage::random);
    const auto is_odd = [](const GemmProblem& p) {
      return ck::detail::Realignment::is_needed(canonical(ck::detail::GemmCall{p}));
    };
    note("a list with odd and aligned problems", is_chosen &&
                                                     std::ranges::any_of(any.gemms(), is_odd) &&
                                                     !std::ranges::all_of(any.gemms(), is_odd));
    for (const GemmProblem& p : any.gemms()) {
      const bool is_pinned_with_room = any.instance != nullptr && any.workspace_slices > 1;
      const int slices =
          is_pinned_with_room ? k_split_for(any.instance->plan, p, any.split_k, 1).slices : 0;
      note("two levels of slices", slices > 8 && slices <= 64);
      note("three levels of slices", slices > 64);
      note("one row", p.m == 1 && p.n > 64 && p.k > 64);
      note("one column", p.n == 1 && p.m > 64 && p.k > 64);
      note("many tiny matrices", p.matrices() > 8 && std::max({p.m, p.n, p.k}) <= 32);
      note("a C of one line", p.reads_c() && p.c.ld == 0 && p.m > 1 && p.n > 1);
      const double rows = std::reduce(any.expert_rows.begin(), any.expert_rows.end(), 0.0);
      note("an empty problem in a list", list != nullptr && p.empty());
      note("no K in a list", list != nullptr && p.k == 0);
      note("only empty experts", p.experts != 0 && p.m > 0 && rows == 0);
      note("rows without an expert", rows > 0 && rows < static_cast<double>(p.m));
      note("split experts", p.experts != 0 && any.split_k > 1);
      note("a split, batched fusion", p.extra_count > 0 && p.batch > 1 && any.split_k > 1);
      const bool nested = p.batch > 1 && p.outer_batch > 1;
      note("B shared by each inner batch", nested && p.b.batch_stride == 0 && p.b.outer_stride > 0);
      note("B shared by the outer batch", nested && p.b.batch_stride > 0 && p.b.outer_stride == 0);
      note("an outer batch within the rows", nested && p.m > 1 && p.d.outer_stride < p.d.ld);
      note("two split levels with an epilogue", nested && p.extra_count > 0 && any.split_k > 1);
      note("an interpreted alpha and beta", any.interpreted && p.beta != 0);
      note("a compiled epilogue", !any.interpreted && p.fused);
      note("a complex epilogue", p.fused && is_complex(p.output));
      for (const DataType type : {DataType::i4, DataType::e2m1, DataType::i8, DataType::e4m3}) {
        note("scaled " + std::string(info(type).name),
             p.type_b() == type && !p.b_scales.format.empty());
      }
      for (int i = 0; i < 4; ++i) {
        const auto packing = static_cast<ck::Packing>(i);
        note("zero points in packing " + std::to_string(i),
             p.b_scales.format.has_zeros && p.b_scales.zeros.packing == packing);
        if (packing == ck::Packing::minus_one) continue;
        note("weights in packing " + std::to_string(i),
             is_4_bit(p.type_b()) && p.b.packing == packing);
      }
      note("MX scales on both sides", p.a_scales.format.is_mx() && p.b_scales.format.is_mx());
      note("scales in square blocks", p.b_scales.format.rows == 128);
      note("scales and a split", p.signature().has_scales() && any.split_k > 1);
      note("scales and a column-major output",
           p.signature().has_scales() && p.d.order == Order::col_major);
      note("a gated layer in halves", p.b_in_halves);
      note("an interleaved layer on gathered rows", p.gated && !p.b_in_halves && p.source_rows);
      note("a wrapping int8 output", p.wraps_int8());
      note("a real factor of int8 sums", p.input == DataType::i8 && !p.has_whole_factors());
      if (p.output == DataType::i8 && !p.wraps) {
        const Values results = plain_gemm(p, values_of(any), any.formula);
        const auto beyond = std::ranges::count_if(results, [](double x) { return x > 127; });
        note("results that saturate in part", beyond > 0 && 4 * beyond < std::ssize(results));
      }
      for (int i = 0; i <= ck::detail::max_extras; ++i) {
        note(std::to_string(i) + " extras", p.fused && p.extra_count == i);
      }
      for (const int along_rows : {0, 1}) {
        for (const int along_cols : {0, 1}) {
          note("strides " + std::to_string(along_rows) + " and " + std::to_string(along_cols),
               p.extra_count > 0 && (p.extras[0].row_stride > 0) == (along_rows > 0) &&
                   (p.extras[0].col_stride > 0) == (along_cols > 0));
        }
      }
    }
  }
  for (const auto& [kind, count] : counts) EXPECT_GE(count, 5) << kind;
}

TEST_F(Property, SelftestEachRunsItsNumberedCases) {
  Options options;
  options.each = true;
  options.only_case = 3 * std::ssize(subjects_here()) - 1;
  const std::string last = describe(brief_cases_for(subjects_here().back()).back());
  EXPECT_TRUE(contains(selftest_output(options, true), last));
  options.only_case = 1 << 30;
  selftest_output(options, false);
}

TEST_F(Property, SelftestRunsAsManyProblemsAsAsked) {
  Options options;
  options.count = 40;
  EXPECT_TRUE(contains(selftest_output(options, true), "PASSED: 40 of 40 problems"));
  options.count = 0;
  selftest_output(options, false);  // A run that checked nothing must not pass.
}

}  // namespace
}  // namespace profiler::selftest
