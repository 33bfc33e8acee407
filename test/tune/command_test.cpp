// `ckProfiler tune` as a user runs it.
#include <sys/wait.h>

#include <cstdlib>

#include "support.hpp"

namespace profiler::tune {
namespace {

class Tune : public InFolder {
 protected:
  void SetUp() override {
    if (!ck::detail::emulated || CK_CROSS_COMPILED) GTEST_SKIP() << "it needs a native emulator";
    write("one.csv", "M,N,K,type\n32,32,32,f64\n");
    write("three.csv", "M,N,K,type\n32,32,32,f64\n16,48,32,f64\n48,16,16,f64\n");
  }

  int shell(const std::string& command) {
    const std::string line = "cd '" + folder_.string() + "' && (" + command + ") >out 2>err";
    // NOLINTNEXTLINE(concurrency-mt-unsafe, bugprone-command-processor): the tests' own commands.
    const int status = std::system(line.c_str());
    out_ = read("out");
    err_ = read("err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  static std::string command(const std::string& arguments) {
    return "'" CK_PROFILER "' tune --cache cache --output table.hpp " + arguments;
  }
  int tune(const std::string& arguments) { return shell(command(arguments)); }

  int tune_with_faults(const std::string& faults, const std::string& arguments) {
    return shell("FAULTS='" + faults + "' COUNT=\"$PWD/count\" COMPILER='" CK_COMPILER "' " +
                 command("--jobs 1 --compiler '" CK_SOURCE_DIR "/test/tune/faulty_compiler.sh' " +
                         arguments));
  }

  int check_syntax(const std::string& file) {
    return shell("'" CK_COMPILER "' -std=c++20 -fsyntax-only -I'" CK_SOURCE_DIR
                 "/include' -I'" CK_SOURCE_DIR "/include/ck/arch/emu/shim' -x c++ " +
                 file);
  }

  [[nodiscard]] std::vector<std::string> rows() const {
    return lines_with(read("table.hpp"), "    {\"");
  }

  std::string out_, err_;
};

TEST_F(Tune, ATensileConfigGivesATableThatAProgramRuns) {
  const std::string config = CK_SHARED_DIR "/workloads/zgemm.yaml";
  if (!fs::exists(config)) GTEST_SKIP() << config << " is absent";
  ASSERT_EQ(tune("'" + config + "' --kernels 1"), 0) << err_;
  for (const char* name : {"ScheduleIterAlg", "MIArchVgpr", "KernelLanguage"}) {
    EXPECT_EQ(lines_with(err_, name).size(), 1) << err_;
  }
  EXPECT_EQ(lines_with(err_, "note:").size(), 3) << err_;
  EXPECT_TRUE(holds(err_, "18 of 18 problems estimated, with 1 more kernels, of which 0 were"));
  EXPECT_EQ(lines_with(out_, "estimated").size(), 18);
  EXPECT_EQ(lines_with(read("table.hpp"), "// estimated").size(), 18);

  // Built-in kernels may win all those, but their tiles are far too large for this one.
  write("tiny.csv", "M,N,K,type,transA,transB,batch\n16,16,4,c64,T,N,1000\n");
  ASSERT_EQ(tune("tiny.csv --kernels 1"), 0) << err_;
  const std::string winner = words_of(out_.substr(0, out_.find(','))).back();
  ASSERT_EQ(shell("'" CK_PROFILER "' instances"), 0);
  ASSERT_TRUE(lines_with(out_, winner + " ").empty()) << winner;

  ASSERT_EQ(
      shell("'" CK_CMAKE "' -S '" CK_SOURCE_DIR "/test/tune/program' -B build -G '" CK_GENERATOR
            "' -DCMAKE_CXX_COMPILER='" CK_COMPILER "' -DCK_BACKEND=emu -DGPU_TARGETS=" +
            ck::detail::current_device().chip +
            " -DTABLE=\"$PWD/table.hpp\" && '" CK_CMAKE "' --build build"),
      0)
      << out_ << err_;
  EXPECT_EQ(shell("build/program table.hpp"), 0) << out_;
  EXPECT_TRUE(holds(out_, "19 of 19 rows ran their winner"));
  EXPECT_TRUE(holds(out_, "16x16x4: " + winner));
}

TEST_F(Tune, BadCandidatesAreNamedAndSkipped) {
  EXPECT_EQ(tune_with_faults("error spill crash hang wrong", "one.csv --candidates 6 --timeout 2"),
            0)
      << err_;
  for (const char* reason : {"does not compile: see ", "spills registers", "crashes with signal 6",
                             "hangs", "is wrong on 32x32x32"}) {
    const std::vector<std::string> lines = lines_with(err_, reason);
    ASSERT_EQ(lines.size(), 1) << reason << '\n' << err_;
    EXPECT_TRUE(lines_with(read("table.hpp"), words_of(lines[0]).at(1) + ",").empty());
  }
  EXPECT_TRUE(holds(err_, "with 6 more kernels, of which 5 were skipped"));
  EXPECT_EQ(rows().size(), 1);
  EXPECT_EQ(read("count").size(), 6);  // Starting again after a crash compiles nothing twice.
}

TEST_F(Tune, AKilledRunKeepsWhatItKnew) {
  const std::string faults = "error interrupt error";
  EXPECT_EQ(tune_with_faults(faults, "one.csv --candidates 2"), 1);
  EXPECT_TRUE(holds(err_, "ended by signal 9"));
  EXPECT_EQ(tune_with_faults(faults, "one.csv --candidates 2"), 1);  // No candidate works.
  EXPECT_TRUE(holds(err_, "1 of 1 problems estimated, with 2 more kernels, of which 2 were"));
  EXPECT_EQ(read("count").size(), 3);
}

TEST_F(Tune, BudgetedRunsTuneEachProblemOnce) {
  constexpr std::size_t problems = 12;
  std::string list = "M,N,K,type\n";
  for (std::size_t i = 0; i < problems; ++i) list += std::to_string(128 + i) + ",128,128,f64\n";
  write("list.csv", list);
  std::size_t tuned = 0;
  int partial_runs = 0;
  for (int ms = 1; tuned < problems && ms < 100000; ms *= 2) {
    ASSERT_EQ(tune("list.csv --kernels 0 --budget " + std::to_string(ms / 1000.0)), 0) << err_;
    tuned += lines_with(out_).size();
    ASSERT_TRUE(holds(read("table.hpp"), "ckgemm tuning table"));
    ASSERT_EQ(rows().size(), tuned);
    EXPECT_EQ(lines_with(err_, "The budget is spent").size(), tuned < problems ? 1 : 0);
    if (tuned > 0 && tuned < problems) ++partial_runs;
  }
  EXPECT_EQ(tuned, problems);
  EXPECT_GT(partial_runs, 0);
}

TEST_F(Tune, ShardsAtOnceGiveTheTableOfOneRun) {
  ASSERT_EQ(tune("three.csv --kernels 0"), 0) << err_;
  const std::string whole = read("table.hpp");
  fs::remove(folder_ / "table.hpp");
  const std::string shard = command("three.csv --kernels 0 --db runs.db --shard ");
  ASSERT_EQ(shell(shard + "0/2 & " + shard + "1/2; wait"), 0);
  EXPECT_EQ(lines_with(out_).size(), 3) << err_;
  EXPECT_EQ(read("table.hpp"), whole);
  ASSERT_EQ(shell("'" CK_PROFILER "' report runs.db --csv"), 0) << err_;
  EXPECT_EQ(lines_with(out_, "tuned by estimate").size(), 3) << out_;
}

TEST_F(Tune, OtherRowsStayAndAnEstimateReplacesNoMeasurement) {
  fs::copy(CK_SOURCE_DIR "/test/tune/format_1.hpp", folder_ / "table.hpp");
  std::vector<std::string> before = rows();
  ASSERT_EQ(tune("one.csv --kernels 0"), 0) << err_;
  std::string table = read("table.hpp");
  for (const std::string& row : before) EXPECT_TRUE(holds(table, row));
  EXPECT_EQ(rows().size(), before.size() + 1);

  table.replace(table.find("estimated", table.find("32, 32, 32, 1,")), 9, "measured");
  write("table.hpp", table);
  ASSERT_EQ(tune("one.csv --kernels 0"), 0) << err_;
  EXPECT_TRUE(holds(err_, "keeps its measured row"));
  EXPECT_EQ(read("table.hpp"), table);

  // The same holds, and the run ends, if the row was measured on a larger M and covers this one.
  const std::size_t sizes = table.find("32, 32, 32, 1,");
  table.replace(sizes, 2, "64");
  table.insert(table.find("},  // measured", sizes), ", {.m = {17, 64}}");
  write("table.hpp", table);
  ASSERT_EQ(tune("one.csv --kernels 0"), 0) << err_;
  EXPECT_TRUE(holds(err_, "keeps its measured row"));
  EXPECT_EQ(read("table.hpp"), table);
}

// The first release's `tune` wrote this fixture: never edit it.
TEST_F(Tune, AReleasedTableKeepsItsRowsAndStillCompiles) {
  fs::copy(CK_SOURCE_DIR "/test/tune/released_table.hpp", folder_ / "table.hpp");
  const std::vector<std::string> before = rows();
  ASSERT_EQ(tune("one.csv --kernels 0"), 0) << err_;
  EXPECT_FALSE(holds(err_, "warning"));
  ASSERT_EQ(rows().size(), 3);
  for (const std::string& row : before) EXPECT_TRUE(holds(read("table.hpp"), row));
  write("both.cpp",
        "#include \"" CK_SOURCE_DIR "/test/tune/released_table.hpp\"\n#include \"table.hpp\"\n");
  EXPECT_EQ(check_syntax("both.cpp"), 0) << err_;
}

TEST_F(Tune, ARowOfNoUseIsNamedAndStays) {
  ASSERT_EQ(tune("one.csv --kernels 0"), 0) << err_;
  ASSERT_EQ(shell("sed -i 's/.tile = {[0-9]*/.tile = {17/' table.hpp"), 0);
  const std::string illegal = rows().at(0);
  EXPECT_EQ(tune("one.csv --kernels 0"), 0) << err_;
  EXPECT_TRUE(holds(lines_with(err_, "table.hpp:15: warning: ").at(0), "multiples of 16"));
  EXPECT_EQ(rows().at(1), illegal);
}

TEST_F(Tune, AFailedWriteEndsTheRunAndLosesNothing) {
  EXPECT_EQ(tune("three.csv --kernels 0 --db runs.db >/dev/full"), 2);
  EXPECT_TRUE(holds(err_, "cannot write to standard output: No space left on device"));
  ASSERT_EQ(rows().size(), 1);

  const std::string table = read("table.hpp") + std::string(4096, '\n');
  write("table.hpp", table);
  EXPECT_EQ(shell("ulimit -f 4; " + command("three.csv --kernels 0")), 2);
  EXPECT_TRUE(holds(err_, "cannot write table.hpp: File too large"));
  EXPECT_EQ(read("table.hpp"), table);
  EXPECT_NE(shell("ls .ckProfiler*"), 0);

  EXPECT_EQ(tune_with_faults("full", "one.csv --candidates 1"), 2);
  EXPECT_TRUE(holds(lines_with(err_, "the compiler cannot write").at(0), "No space left"));

  write("table.hpp.draft", "mine");
  EXPECT_EQ(tune("three.csv --kernels 0"), 0) << err_;
  EXPECT_EQ(lines_with(out_).size(), 2);
  EXPECT_EQ(read("table.hpp.draft"), "mine");
}

TEST_F(Tune, SeveralListsShareATableAndKeepTheirNames) {
  write("two.csv", "M,N,K,type\n32,32,32,f64\n8,8,8,f64\n");
  EXPECT_EQ(tune("one.csv absent.csv two.csv --kernels 0 --db runs.db"), 2);
  EXPECT_TRUE(holds(err_, "absent.csv: error"));
  EXPECT_EQ(rows().size(), 2);
  ASSERT_EQ(shell("'" CK_PROFILER "' report runs.db --csv"), 0) << err_;
  EXPECT_TRUE(holds(out_, "\n\"one.csv\",\"one.csv:2\","));
  EXPECT_TRUE(holds(out_, "\n\"two.csv\",\"two.csv:3\","));
}

TEST_F(Tune, EachPrecisionHasItsOwnRow) {
  if (ck::detail::current_device().target != ck::detail::Target::cdna3) GTEST_SKIP() << "no tf32";
  const std::string problem = "16 16 64 --type f32 ";
  ASSERT_EQ(tune(problem + "--kernels 0"), 0) << err_;
  const std::string full = rows().at(0);
  ASSERT_EQ(tune(problem + "--precision tf32 --kernels 1"), 0) << err_;
  EXPECT_TRUE(holds(err_, "with 1 more kernels, of which 0 were skipped"));
  ASSERT_EQ(rows().size(), 2) << out_;
  EXPECT_EQ(rows()[0], full);
  EXPECT_TRUE(holds(rows()[1], ".precision = ck::Precision::tf32}"));
}

TEST_F(Tune, AListsNameStaysAComment) {
  write("a\n#error b\\", read("one.csv"));
  ASSERT_EQ(tune("a?#error* --kernels 0"), 0) << err_;
  EXPECT_TRUE(holds(rows().at(0), "; a_#error b_:2"));
}

TEST_F(Tune, ANewerTableIsRefusedInOneSentence) {
  ASSERT_EQ(tune("one.csv --kernels 0"), 0) << err_;
  ASSERT_EQ(shell("sed -i 's/format 1/format 99/; s/>= 1/>= 99/; s/{.tile/{.novelty = 1, .tile/' "
                  "table.hpp"),
            0);
  const std::string newer = read("table.hpp");
  EXPECT_EQ(tune("one.csv"), 2);
  EXPECT_TRUE(holds(err_, "table.hpp has format 99, newer than"));
  EXPECT_EQ(read("table.hpp"), newer);

  check_syntax("table.hpp");
  ASSERT_EQ(lines_with(err_, "error:").size(), 1) << err_;
  EXPECT_TRUE(holds(lines_with(err_, "error:")[0], "this tuning table is newer than ckgemm"));
}

TEST_F(Tune, EachKindOfProblemGetsARowThatItReadsBack) {
  write("kinds.txt",
        "gemm_add_fastgelu 1 1 1 1 0 1 16 16 16 -1 -1 -1 -1\n"
        "gemm_splitk 5 1 1 1 0 1 16 16 16 -1 -1 -1 1\n"
        "gemm_universal 7 1 1 1 0 1 16 16 16 -1 -1 -1 1\n"
        "grouped_gemm 1 1 1 1 0 1 8,16 16,8 8,32 -1,-1 -1,-1 -1,-1 0\n"
        "expert_gemm 2 1 1 1 0 1 8,8 16 16\n"
        "gemm 1 1 1 1 0 1 16 16 16 -1 -1 -1\n");
  write("int8.csv", "M,N,K,type,out_type\n16,16,16,int8,f16\n16,16,16,int8,int32\n");
  ASSERT_EQ(tune("kinds.txt int8.csv --kernels 0"), 0) << err_;
  EXPECT_EQ(rows().size(), 8) << err_;
  const std::string table = read("table.hpp");
  for (const char* part : {R"t({.epilogue = "plus(f16) | fast_gelu()"}})t", R"("f16xe4m3)",
                           R"(>bf16", "RCR")", R"("f16", "RCR", 24, 16, 32, 1,)", "{.list = 2}}",
                           "{.experts = 2}}", R"("int8>f16")", R"("int8",)"}) {
    EXPECT_EQ(lines_with(table, part).size(), 1) << part << '\n' << table;
  }
  ASSERT_EQ(tune("kinds.txt int8.csv --kernels 0"), 0) << err_;
  EXPECT_FALSE(holds(err_, "warning"));
  EXPECT_EQ(read("table.hpp"), table);
}

TEST_F(Tune, RangesRaiseAReleasedTablesFormatAndOutliveASingleProblem) {
  fs::copy(CK_SOURCE_DIR "/test/tune/released_table.hpp", folder_ / "table.hpp");
  const std::vector<std::string> before = rows();
  write("steps.csv", "M,N,K,type\n1,8,16,f64\n16,8,16,f64\n64,8,16,f64\n");
  ASSERT_EQ(tune("steps.csv --kernels 0 --m-ranges never"), 0) << err_;
  EXPECT_FALSE(holds(read("table.hpp"), ".m = "));
  EXPECT_FALSE(holds(read("table.hpp"), "format 2"));

  ASSERT_EQ(tune("steps.csv --kernels 0"), 0) << err_;
  EXPECT_TRUE(holds(out_, "for M from 17 to 64"));
  const std::string table = read("table.hpp");
  for (const std::string& row : before) EXPECT_TRUE(holds(table, row));
  EXPECT_EQ(rows().size(), before.size() + 3);
  EXPECT_TRUE(holds(table, "{.m = {2, 16}}}") && holds(table, "format 2"));
  EXPECT_EQ(lines_with(table, "CK_TUNING_FORMAT >= 2").size(), 2);

  ASSERT_EQ(tune("64 8 16 --type f64 --kernels 0 --peer"), 0) << err_;
  EXPECT_TRUE(holds(err_, "no peer: "));
  EXPECT_EQ(lines_with(read("table.hpp"), "{.m = {17, 64}}}").size(), 1);
}

TEST_F(Tune, TakesOneProblemsSizesWithATypeAndALayout) {
  EXPECT_EQ(tune("16 24 32 --type f32 --layout CRC --kernels 0"), 0) << err_;
  ASSERT_EQ(rows().size(), 1);
  EXPECT_TRUE(holds(read("table.hpp"), R"("f32", "CRC", 16, 24, 32, 1,)"));
}

TEST_F(Tune, BadInputIsRefusedAndNothingIsLost) {
  const std::string start =
      "// ckgemm tuning table, format 1\nconstexpr ck::TunedGemm rows[] = {\n";
  const std::pair<std::string, const char*> files[] = {
      {"int main() {}\n", "is not a tuning table"},
      {start, "rows that never end"},
      {start + "{\"gfx942\", \"f16\", \"RCR\", 1, 2, 3, 1,\n};\n", "no whole row in line 3"}};
  for (const auto& [text, cause] : files) {
    write("table.hpp", text);
    EXPECT_EQ(tune("one.csv"), 2);
    EXPECT_TRUE(holds(err_, cause));
    EXPECT_EQ(read("table.hpp"), text);
  }
  fs::remove(folder_ / "table.hpp");
  write("idle.csv", "M,N,K\n8,8,0\n");
  const std::pair<const char*, const char*> lines[] = {
      {"idle.csv", "no problem that can be tuned"},
      {"one.csv --m-ranges some", "auto|always|never"},
      {"permute", "a permute has nothing to tune"},
      {"one.csv --budget -1", "--budget"},
      {"one.csv --compiler ./absent", "cannot run the compiler"},
      {"one.csv --headers .", "cannot find ckgemm's headers in"},
      {"one.csv --db one.csv", "one.csv"}};
  for (const auto& [arguments, cause] : lines) {
    EXPECT_EQ(tune(arguments), 2) << arguments;
    EXPECT_TRUE(holds(err_, cause));
    EXPECT_FALSE(fs::exists(folder_ / "table.hpp"));
  }
}

}  // namespace
}  // namespace profiler::tune
