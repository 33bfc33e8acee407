// Whole files: the built-in lists, includes, limits, and AMD's own lists.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "support.hpp"

namespace profiler {
namespace {

namespace fs = std::filesystem;

TEST(BuiltIn, ListsAreWholeAndNeedNoAdjusting) {
  for (const auto& [name, count] :
       {std::pair{"onnx", 16U}, {"bert", 144U}, {"zgemm", 54U}, {"permute", 11U}}) {
    const List list = read_list(name, {});
    EXPECT_EQ(list.problems.size(), count) << name;
    EXPECT_TRUE(says(list.errors, {}));
    EXPECT_TRUE(says(list.notes, {}));
  }
  EXPECT_EQ(describe(read_list("onnx", {}), 9),
            "f16>f16 1*24576x768x2304 row/2304/0 col/2304/0 row/768/0 row/768/0 1 0");
}

TEST(Limits, AFilePastOneIsRefusedWhole) {
  std::string aliases = "Tests: [{function: matmul, transA: N, transB: N}]\nlevel: &x [1, 1]\n";
  aliases += repeated("level: &x [*x, *x]\n", 40);
  const std::pair<std::string, const char*> cases[] = {
      {std::string(17 << 20, 'x'), "16777216 bytes"},
      {std::string(2 << 20, 'x'), "bytes in a line"},
      {"M,N,K\n" + repeated("1,1,1\n", 250'000), "lines"},
      {"Tests: " + std::string(10'000, '['), "nesting"},
      {aliases, "aliases expanded"},
      {"Tests: [{M: 1..1000, N: 1..1000}]", "problems"},
      {"Tests: [{function: matmul, M: 0..999999999999999999}]", "problems"},
      {"BenchmarkProblems: [[{DataType: s}, {BenchmarkFinalParameters: [{ProblemSizes: [{Range: "
       "[[1, 999], [1, 999]]}]}]}]]",
       "problems"},
  };
  for (const auto& [text, unit] : cases) {
    const List list = parse(text);
    EXPECT_TRUE(list.problems.empty()) << unit;
    ASSERT_EQ(list.errors.size(), 1) << unit;
    EXPECT_TRUE(list.errors[0].cause.starts_with("past the limit")) << list.errors[0].cause;
    EXPECT_NE(list.errors[0].cause.find(unit), std::string::npos) << list.errors[0].cause;
  }
}

class Files : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(dir); }

  std::string write(const fs::path& name, std::string_view text) {
    fs::create_directories((dir / name).parent_path());
    std::ofstream(dir / name) << text;
    return dir / name;
  }

  const fs::path dir = fs::path(testing::TempDir()) / ("ck_lists_" + std::to_string(getpid()));
};

TEST_F(Files, OneWithoutProblemsIsAnError) {
  for (const auto& [path, cause] : {
           std::pair{write("empty", ""), "holds no problems"},
           {write("header", "M,N,K\n"), "holds no problems"},
           {write("prose", "Dear reader,\n"), "holds no problems"},
           {write("binary", {"a\0b", 3}), "is not UTF-8 text"},
           {dir / "absent", "cannot be read"},
           {dir, "cannot be read"},
       }) {
    EXPECT_TRUE(says(read_list(path, {}).errors, {path + ": " + cause}));
  }
}

TEST_F(Files, IncludesAreSoughtBesideTheSuiteAndByName) {
  write("near.yaml", "near: &near {function: gemm, transA: N, transB: N}\n");
  write("common/far.yaml", "far: &far {M: 1, N: 2, K: 3}\n");
  const std::string suite =
      write("suite.yaml",
            "include: near.yaml\ninclude: ../gone/far.yaml # sizes\nTests:\n- <<: [*near, *far]\n");
  const List list = read_list(suite, {dir / "common"});
  EXPECT_EQ(sizes(list), Texts{"1x2x3"});
  EXPECT_EQ(list.problems.at(0).origin, suite + ":4");
  EXPECT_TRUE(
      says(read_list(suite, {}).errors, {suite + ":2: cannot find the included 'far.yaml'"}));
}

TEST_F(Files, OneThatIncludesItselfIsRefused) {
  const std::string suite = write("loop.yaml", "include: loop.yaml\nTests: []\n");
  EXPECT_TRUE(says(read_list(suite, {}).errors, {suite + ":1: past the limit of 100 includes"}));
}

class AmdLists : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(dir)) GTEST_SKIP() << "AMD's lists are not in " << dir;
  }
  [[nodiscard]] List load(const std::string& name) const {
    return read_list(dir / name, {dir / "public/include"});
  }

  const fs::path dir = fs::path(CK_SHARED_DIR) / "workloads";
};

bool same(const Problem& a, const Problem& b) {
  return a.what == b.what && a.in_place == b.in_place && a.split_k == b.split_k &&
         a.calls == b.calls;
}

TEST_F(AmdLists, BuiltInListsEqualTheirSources) {
  EXPECT_TRUE(std::ranges::equal(read_list("bert", {}).problems,
                                 load("sgemm_onnx_bert.yaml").problems, same));
  EXPECT_TRUE(
      std::ranges::equal(read_list("zgemm", {}).problems, load("zgemm.yaml").problems, same));
  std::vector<Problem> permutes = load("ckprofiler_commands.txt").problems;
  std::erase_if(permutes, [](const Problem& p) { return !p.is_permute(); });
  EXPECT_TRUE(
      std::ranges::equal(read_list("permute", {}).problems, permutes,
                         [](const Problem& a, const Problem& b) { return a.what == b.what; }));
}

TEST_F(AmdLists, EachGivesItsPublishedCounts) {
  struct Counts {
    const char* name;
    std::size_t problems, distinct, errors;
  };
  for (const Counts& expected : {
           Counts{"sgemm_onnx_bert.yaml", 144, 132, 0},
           {"zgemm.yaml", 54, 48, 0},
           {"public/sgemm_bert3.sh", 47, 47, 1},
           {"public/inception_1x1_list2.sh", 48, 48, 0},
           {"public/Qwen3-32B_hipblaslt.log", 65, 13, 0},
           {"public/gemm_problems.yaml", 624, 624, 0},
           {"public/matmul_probset1_bench.yaml", 35, 35, 0},
           {"public/workload.yaml", 2, 2, 0},
           {"public/sgemm_exact_dict.yaml", 4, 2, 0},
           {"public/rocblas_dgemm_nt_asm_full.yaml", 873, 873, 0},
           {"public/hgemm_gsu.yaml", 90, 90, 0},
       }) {
    const List list = load(expected.name);
    std::vector<GemmProblem> distinct;
    for (std::size_t i = 0; i < list.problems.size(); ++i) {
      if (std::ranges::count(distinct, gemm(list, i)) == 0) distinct.push_back(gemm(list, i));
    }
    EXPECT_EQ(list.problems.size(), expected.problems) << expected.name;
    EXPECT_EQ(distinct.size(), expected.distinct) << expected.name;
    EXPECT_EQ(list.errors.size(), expected.errors) << expected.name;
  }
  EXPECT_TRUE(load("public/sgemm_bert3.sh").errors.at(0).origin.ends_with(":48"));
}

TEST(ReportedLists, EachIsReadOrRefusedWithItsRemedy) {
  const fs::path dir = fs::path(CK_SHARED_DIR) / "cases/lists";
  if (!fs::exists(dir)) GTEST_SKIP() << "The reported lists are not in " << dir;
  const std::map<std::string, std::string> remedies = {
      {"deepbench_no_header.csv", "add a header"},
      {"hipblaslt_trace.log", "HIPBLASLT_LOG_MASK"},
      {"inch.csv", "put the cell in quotes"},
      {"shell_loops.sh", "bash -x"},
      {"trace_layer1.log", "ROCBLAS_LAYER"},
      {"var_with_flags.sh", "bash -x"},
      {"wrapped.sh", "join them"}};
  for (const fs::path& path : fs::directory_iterator(dir)) {
    const List list = read_list(path, {});
    const auto remedy = remedies.find(path.filename());
    if (remedy == remedies.end()) {
      EXPECT_TRUE(says(list.errors, {}));
    } else {
      EXPECT_TRUE(list.problems.empty()) << path;
      EXPECT_NE(list.errors.at(0).cause.find(remedy->second), std::string::npos) << path;
    }
  }
}

}  // namespace
}  // namespace profiler
