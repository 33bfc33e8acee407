// The positional command lines, and the lines that they print.
#include <fstream>

#include "commands/commands.hpp"
#include "problem/text.hpp"
#include "support.hpp"

namespace profiler {
namespace {

GemmProblem gemm_of(const std::string& line) { return parse(line).problem.gemm(); }

TEST(Operation, NegativeStridesArePackedAndZeroIsLiteral) {
  const GemmProblem p = gemm_of("batched_gemm 2 2 1 1 0 1 3 5 7 -1 0 8 -1 0 -1 4");
  EXPECT_EQ(p.input, DataType::bf16);
  EXPECT_EQ(p.batch, 4);
  EXPECT_EQ(p.a, (Storage{Order::col_major, 3, 21}));
  EXPECT_EQ(p.b, (Storage{Order::row_major, 0, 0}));
  EXPECT_EQ(p.d, (Storage{Order::row_major, 8, 24}));
}

TEST(Operation, ReadsKBatchAndTheOptionalGroup) {
  EXPECT_EQ(parse("gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1").problem.split_k, 1);
  EXPECT_EQ(parse("gemm_splitk 1 1 1 1 0 1 8 8 8 -1 -1 -1 -1").problem.split_k, 0);
  const Request request = parse("gemm_universal 1 1 0 1 7 0 8 8 8 -1 -1 -1 4 2 30 64");
  EXPECT_EQ(request.problem.split_k, 4);
  EXPECT_EQ(request.method.timer.warmup, 2);
  EXPECT_EQ(request.method.timer.iterations, 30);
  EXPECT_EQ(request.method.timer.rotate_mib, 64);
  EXPECT_TRUE(!request.method.verify && request.method.log && !request.method.time);
}

TEST(Operation, GroupsKeepTheirKBatchBeforeTheCounts) {
  const std::string line = "grouped_gemm 1 2 1 1 0 1 3,0 5,6 7,8 -1,9 -1,-1 11,-1 4";
  EXPECT_EQ(parse(line).problem.split_k, 4);
  const Request request = parse(line + " 2 30");
  EXPECT_EQ(request.method.timer.iterations, 30);
  EXPECT_EQ(describe(request.problem),
            "grouped_gemm f16 CRR groups=2 3x5x7 ld=3,5,11 0x6x8 ld=9,6,6 split_k=4");
}

// The reference follows the problem, so only this holds an operation to its formula.
TEST(Operation, EachHasItsTypesAndItsEpilogue) {
  const std::string fp8(info(own_flavour(DataType::e4m3)).name);
  const std::pair<const char*, std::string> cases[] = {
      {"gemm 4 % -1", fp8 + " "},
      {"gemm_splitk 4 % -1 1", fp8 + "xf16>f16 "},
      {"gemm_splitk 5 % -1 1", "f16x" + fp8 + ">f16 "},
      {"gemm_splitk 6 % -1 1", "f16_as_" + fp8 + ">f16 "},
      {"gemm_universal 7 % -1 1", fp8 + ">bf16 "},
      {"gemm_fastgelu 1 % -1", "f16 fast_gelu"},
      {"gemm_add_relu 0 % 0 -1", "f16xint8>f16 +f16[0,1],relu"},
      {"gemm_add_relu 1 % -1 -1", "bf16xint8>bf16 +bf16[5,1],relu"},
      {"gemm_add_fastgelu 5 % 6 -1", "bf16xint8>bf16 +bf16[6,1],fast_gelu"},
      {"gemm_add_add_fastgelu 1 % 0 -1 -1", "f16 +f16[0,1],+f16[5,1],fast_gelu"},
      {"gemm_add_multiply 1 % 0 -1 -1", "f16 +f16[0,1],*f16[5,1]"},
      {"gemm_multiply_multiply 7 % -1 -1 -1", fp8 + ">bf16 *f32[5,1],*f32[1,3]"},
  };
  for (const auto& [pattern, expected] : cases) {
    std::string line = pattern;
    const Problem problem = parse(line.replace(line.find('%'), 1, "1 1 1 0 1 3 5 7 -1 -1")).problem;
    EXPECT_EQ(type_text(problem) + " " + epilogue_text(problem), expected) << line;
  }
  const GemmProblem p = gemm_of("gemm_bilinear 1 1 1 1 0 1 3 5 7 -1 -1 0 9 0.5 -2");
  EXPECT_TRUE(p.alpha == 0.5 && p.beta == -2 && p.c.ld == 0 && p.d.ld == 9);
}

TEST(Operation, AnOrderNamesDimensionsFromSlowestToFastest) {
  const Problem problem = parse("permute_scale 1 1 1 0 1 8 1024 8192 2 1 0 1 2 0").problem;
  EXPECT_EQ(tensor_lines(problem, Format::permute),
            "A: dim 3, lengths {8, 1024, 8192}, strides {1, 8, 8192}\n"
            "B: dim 3, lengths {8, 1024, 8192}, strides {1, 65536, 8}\n");
}

TEST(Operation, ABadArgumentIsNamedOnOneLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"conv 1", "cannot find operation: conv"},
      {"gemm 9 1 1 1 0 1 8 8 8 -1 -1 -1", "type is 9"},
      {"gemm_add_relu 2 1 1 1 0 1 8 8 8 -1 -1 -1 -1", "0 (f16 x int8 to f16)"},
      {"gemm_add_relu 0 1 1 1 0 1 8 8 8 -1 -1 7 -1", "StrideD0 is 7"},
      {"gemm_fastgelu 1 1 1 1 0 1 8 8 8 -1 -1 0", "StrideE is 0"},
      {"gemm_bilinear 1 1 1 1 0 1 8 8 8 -1 -1 -1 -1 nan 1", "alpha is \"nan\""},
      {"gemm_bilinear 3 1 1 1 0 1 8 8 8 -1 -1 -1 -1 1 0.5", "beta must be a 32-bit integer"},
      {"grouped_gemm 1 1 1 1 0 1 8,8 8 8,8 8,8 8,8 8,8", "Ns has 1 items, but Ms 2"},
      {"grouped_gemm 1 1 1 1 0 1 8, 8,8 8,8 8,8 8,8 8,8", "M is \"\""},
      {"grouped_gemm 1 1 1 1 0 1 8,8 8,8 8,8 8,7 8,8 8,8", "StrideA is 7"},
      {"grouped_gemm 1 1 1 1 0 1 8 8 8 8 8 8 2 5", "iters is missing"},
      {"expert_gemm 2 1 1 1 0 1 4,-1 8 8", "M is -1"},
      {"expert_gemm 2 1 1 1 0 1 2000000000,2000000000 8 8", "Ms add up to more"},
      {"gemm_universal 0 1 1 1 0 1 8 8 8 -1 -1 -1 1", "type is 0"},
      {"gemm 1 4 1 1 0 1 8 8 8 -1 -1 -1", "layout is 4"},
      {"gemm 1 1 1 1 0 1 -8 8 8 -1 -1 -1", "M is -8"},
      {"gemm 1 1 1 1 0 1 8 8x 8 -1 -1 -1", "N is \"8x\""},
      {"gemm 1 1 1 1 0 1 8 8 99999999999999999999 -1 -1 -1", "K is"},
      {"gemm 1 1 1 1 0 1 8 8 8 7 -1 -1", "StrideA is 7"},
      {"gemm 1 1 1 1 0 1 8 8 8 -1 9223372036854775807 -1", "StrideB is"},
      {"gemm 1 1 1 1 0 1 8 8 8 -1 -1 0", "StrideC is 0"},
      {"gemm 1 1 1 1 0 1 8 8 8 -1 -1", "StrideC is missing"},
      {"gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1 5", "iters is missing"},
      {"gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1 5 0", "iters is 0"},
      {"gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1 5 5 6", "\"6\" is one argument too many"},
      {"gemm 1 1 1 1 0 1 8\x1b 8 8 -1 -1 -1", "M is \"8?\", but must be an integer"},
      {"batched_gemm 1 1 1 1 0 1 8 8 8 -1 -1 -1 -1 -1 5 2", "BatchStride"},
      {"permute_scale 1 1 1 0 1 4 4 0 0 1 0", "input-order names dimension 0 twice"},
      {"permute_scale 1 1 1 0 1 4 4 0 1 1 2", "output-order[1] is 2"},
      {"permute_scale 1 1 1 0 1 4 4 0 1 1", "output-order[1] is missing"},
  };
  for (const auto& [line, cause] : cases) {
    try {
      parse(line);
      ADD_FAILURE() << "accepted: " << line;
    } catch (const UsageError& error) {
      EXPECT_TRUE(holds(error.what(), cause));
      EXPECT_EQ(lines_with(error.what()).size(), 1U);
    }
  }
}

TEST(Operation, AcceptsTheLinesOfComposableKernelsScripts) {
  std::ifstream file(CK_SHARED_DIR "/workloads/ckprofiler_commands.txt");
  if (!file) GTEST_SKIP() << "the shared workloads are not beside the checkout";
  int count = 0;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = words_of(line);
    if (words.empty() || words[0].starts_with('#')) continue;
    EXPECT_NO_THROW(parse_operation(words)) << line;
    ++count;
  }
  EXPECT_EQ(count, 163);
}

std::string output_of(const std::string& line, double ms) {
  const Result result{.attempts = {{{.kernel = {{}, 0, "fast"}, .split_k = 4}, {}, ms},
                                   {{.kernel = {{}, 0, "picky"}, .refusal = "no"}}},
                      .best = Finalist{"fast", 4, ms},
                      .emulated = false};
  const Request request = parse(line);
  return tensor_lines(request.problem, request.operation->format) + result_lines(request, result);
}

TEST(OperationOutput, Gemm) {
  const std::string text = output_of("gemm 1 1 1 1 0 1 384 768 768 -1 -1 -1", 0.0125);
  EXPECT_EQ(text,
            "a_m_k: dim 2, lengths {384, 768}, strides {768, 1}\n"
            "b_k_n: dim 2, lengths {768, 768}, strides {1, 768}\n"
            "c_m_n: dim 2, lengths {384, 768}, strides {768, 1}\n"
            "found 2 instances\n"
            "Perf:     0.0125 ms, 36.2388 TFlops, 188.744 GB/s, fast\n"
            "picky does not support this problem\n"
            "Best Perf for datatype = f16 ALayout =  RowMajor BLayout =  ColumnMajor M = 384 "
            "N = 768 K = 768 StrideA = 768 StrideB = 768 StrideC = 768 : 0.0125 ms, 36.2388 "
            "TFlops, 188.744 GB/s, fast\n");
  EXPECT_EQ(words_of(lines_with(text, "Best Perf").at(0)).at(33), "36.2388");
}

TEST(OperationOutput, SplitK) {
  const std::string text = output_of("gemm_universal 1 1 1 1 0 1 384 768 768 -1 -1 -1 4", 0.0125);
  EXPECT_TRUE(holds(text, "rotating count: 1\nfound 2 instances\n"));
  EXPECT_TRUE(holds(text, "GB/s, fast, KBatch 4\n"));
  EXPECT_TRUE(holds(text, "StrideC = 768 KBatch = 4 : "));
  EXPECT_EQ(words_of(lines_with(text, "Best Perf").at(0)).at(36), "36.2388");
}

TEST(OperationOutput, Batched) {
  const std::string text =
      output_of("batched_gemm 1 1 1 1 0 1 384 768 768 -1 -1 -1 -1 -1 -1 2", 0.025);
  EXPECT_TRUE(holds(text, "a_g_m_k: dim 3, lengths {2, 384, 768}, strides {294912, 768, 1}\n"));
  EXPECT_TRUE(holds(text, "\nPerf: 0.025 ms, "));
  EXPECT_TRUE(holds(text, "\nBest Perf: 0.025 ms, 36.2388 TFlops, 188.744 GB/s, fast\n"));
}

TEST(OperationOutput, Fused) {
  const std::string rates = "0.0125 ms, 36.2388 TFlops, 188.744 GB/s, fast\n";
  const std::string bilinear =
      output_of("gemm_bilinear 1 1 1 1 0 1 384 768 768 -1 -1 0 -1 1 1", 0.0125);
  EXPECT_TRUE(holds(bilinear,
                    "\nd_m_n: dim 2, lengths {384, 768}, strides {0, 1}\n"
                    "e_m_n: dim 2, lengths {384, 768}, strides {768, 1}\nfound 2 instances\n"));
  EXPECT_TRUE(bilinear.ends_with("\nBest Perf: " + rates)) << bilinear;

  const std::string scaled =
      output_of("gemm_multiply_multiply 7 1 1 1 0 1 384 768 768 -1 -1 0 0 -1", 0.0125);
  EXPECT_TRUE(holds(scaled, "\nd1_m_n: dim 2, lengths {384, 768}, strides {1, 0}\ne_m_n: "));
  EXPECT_TRUE(holds(scaled, "rotating count: 1\n"));
  EXPECT_TRUE(holds(scaled, "StrideE = 768 KBatch = 4 : 0.0125 ms, 36.2388 TFlops, 117.965 GB/s"));
  EXPECT_TRUE(holds(output_of("gemm 4 1 1 1 0 1 8 8 8 -1 -1 -1", 1), "datatype = fp8 ALayout"));
}

TEST(OperationOutput, Grouped) {
  const std::string lists = " 384,384 768,768 768,768 800,-1 -1,-1 -1,-1";
  EXPECT_EQ(output_of("grouped_gemm 1 1 0 1 0 1" + lists, 0.025),
            "Perf:      0.025 ms, 36.2388 TFlops, 188.744 GB/s, fast, KBatch 4\n"
            "Instance: picky, does not support this GEMM problem\n"
            "Best Perf: 0.025 ms, 36.2388 TFlops, 188.744 GB/s, fast, KBatch = 4\n");
  EXPECT_FALSE(holds(output_of("grouped_gemm 1 1 0 1 0 0" + lists, 0), "Perf"));
}

TEST(OperationOutput, Permute) {
  EXPECT_TRUE(holds(output_of("permute_scale 1 1 1 0 1 67108864 0 0", 0.25),
                    "\nBest perf = 0.25 ms, 1073.74 GB/s, fast\n"));
  EXPECT_FALSE(holds(output_of("permute_scale 1 1 1 0 0 67108864 0 0", 0), "Best"));
}

TEST(OperationOutput, WithoutTimesNoRateIsInfiniteAndNothingIsBest) {
  const std::string text = output_of("gemm 1 1 1 1 0 0 384 768 768 -1 -1 -1", 0);
  EXPECT_TRUE(holds(text, " : 0 ms, 0 TFlops, 0 GB/s, (not timed)\n"));
}

}  // namespace
}  // namespace profiler
