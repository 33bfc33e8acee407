#include "support.hpp"

namespace profiler {
namespace {

TEST(Commands, RocblasCallsAreColumnMajor) {
  const List list = parse(
      "./rocblas-bench -f gemm_strided_batched_ex -r z --transposeA C --transposeB N -m 4 -n 5 -k 6"
      " --lda 7 --ldb 6 --ldc 4 --ldd 9 --stride_a 0 --stride_b 30 --stride_c 20 --stride_d 50"
      " --batch 2 --alpha -1 --alphai .5 --beta 2");
  EXPECT_EQ(describe(list), "c64>c64 2*4x5x6 row/7/0* col/6/30 col/4/20 col/9/50 -1+0.5i 2");
  EXPECT_FALSE(list.problems[0].in_place);
  EXPECT_TRUE(says(list.notes, {}));
}

TEST(Commands, EachToolHasItsOwnDefaults) {
  const List list = parse(
      "rocblas-bench -f gemm_strided_batched -m 200 -k 8 --batch_count 2\n"
      "hipblaslt-bench -m 200 -k 8 --batch_count 2\n");
  EXPECT_EQ(describe(list, 0),
            "f32>f32 2*200x128x8 col/200/16384 col/128/16384 col/200/25600 col/200/25600 1 0");
  EXPECT_EQ(describe(list, 1),
            "f16>f16 2*200x128x8 col/200/1600 col/8/1024 col/200/25600 col/200/25600 1 0");
  EXPECT_TRUE(list.problems[0].in_place);
  EXPECT_FALSE(list.problems[1].in_place);
}

TEST(Commands, EveryAdjustmentIsNoted) {
  const List list = parse(
      "rocblas-bench -f gemm -m 8 --lda 2\n"
      "rocblas-bench -f gemm --batch_count 4\n"
      "rocblas-bench -f gemm -r h\n"
      "hipblaslt-bench -m 2 -k 3 --batch_count 2 --stride_a 0\n"
      "hipblaslt-bench -m 2 -k 3 --batch_count 2 --stride_a 0 --any_stride --ldaa 4\n");
  EXPECT_TRUE(says(list.notes,
                   {"list:1: lda is raised from 2 to 8", "list:2: batch_count is set to 1",
                    "list:3: f16 is accumulated in f32", "list:4: stride_a is raised from 0 to 6",
                    "list:5: the flag '--ldaa' is ignored"}));
  EXPECT_EQ(gemm(list, 0).a.ld, 8);
  EXPECT_EQ(gemm(list, 1).batch, 1);
  EXPECT_EQ(gemm(list, 3).a.batch_stride, 6);
  EXPECT_EQ(gemm(list, 4).a.batch_stride, 0);
}

TEST(Commands, FindsCallsAmongOrdinaryShell) {
  const List list = parse(R"(#!/bin/bash
set -e; cd /opt/rocblas-bench && echo rocblas-bench -f gemm -m 99
export BENCH="$ROOT/hipblaslt-bench"
DEVICE=1 time "${BENCH}" -m 1 -n=1 -k1 >out.txt 2>&1 | tee log # -m 99
# rocblas-bench -f gemm -m 99
ROCBLAS-BENCH -F GEMM --sizem 2 \
  --sizen=2 -k '2'; $OUTSIDE -f gemm -m 3 -n 3 -k 3;
it's the log's turn
[rank 0] hipblaslt-bench -m 4 -n 4 -k 4 --bias_type f32_r --activation_type none
)");
  EXPECT_EQ(sizes(list), (Texts{"1x1x1", "2x2x2", "3x3x3", "4x4x4"}));
  EXPECT_TRUE(says(list.errors, {}));
  EXPECT_EQ(gemm(list, 0).input, DataType::f16);
  EXPECT_EQ(list.problems.at(1).origin, "list:6");
}

TEST(Commands, ReadsCkProfilerLinesWithOrWithoutTheProgram) {
  const List list = parse(
      "gemm 1 1 1 1 0 1 4 5 6 -1 -1 -1\n"
      "../bin/ckProfiler gemm_splitk 0 0 1 1 0 1 7 8 9 -1 -1 -1 3\n"
      "$DRIVER GEMM 1 1 1 1 0 1 1 2 3 -1 -1 -1\n");
  EXPECT_EQ(sizes(list), (Texts{"4x5x6", "7x8x9", "1x2x3"}));
  EXPECT_EQ(list.problems.at(1).split_k, 3);
}

TEST(Commands, ABadLineIsReportedAndTheOthersStay) {
  const std::pair<const char*, const char*> cases[] = {
      {"rocblas-bench -f gemv -m 4", "the routine 'gemv'"},
      {"rocblas-bench -m 4", "the row names no function"},
      {"rocblas-bench -f gemm -m $M", "m is '$m'"},
      {"rocblas-bench -f gemm -m", "m is ''"},
      {"rocblas-bench -f gemm -m 4 5", "'5' is neither a flag"},
      {"rocblas-bench -f gemm --transposeA X", "transa is 'x'"},
      {"rocblas-bench -f gemm --lda -1", "lda is negative"},
      {"rocblas-bench -f gemm --alphai 1", "alpha is complex"},
      {"rocblas-bench -f gemm_ex --a_type f16_r", "A and B differ in type"},
      {"rocblas-bench -f gemm_ex --compute_type f64_r", "f32 is accumulated in f32, not in f64"},
      {"rocblas-bench -f gemm_strided_batched --batch 2 --stride_c 0", "the output's strides"},
      {"rocblas-bench --yaml more.yaml", "the problems are in another file"},
      {"hipblaslt-bench --batch_count 2 --lda 9000000000000000000", "lda is too large"},
      {"hipblaslt-bench --a_type f8_r", "a_type is 'f8_r'"},
      {"hipblaslt-bench -r f32_r --compute_type xf32_r", "compute_type is 'xf32_r'"},
      {"hipblaslt-bench --bias_vector -m 4", "bias_vector is on"},
      {"hipblaslt-bench --activation_type relu", "activation_type is 'relu'"},
      {"hipblaslt-bench --scaleA 1", "scalea is '1'"},
      {"hipblaslt-bench --version", "'--version' runs no problem"},
      {"conv_fwd 1 1 1 1 0 1 4", "cannot find operation"},
      {"gemm 1 1", ""},
  };
  for (const auto& [line, cause] : cases) {
    const List list = parse(line + std::string("\nhipblaslt-bench -m 7 -n 8 -k 9\n"));
    EXPECT_EQ(sizes(list), Texts{"7x8x9"}) << line;
    EXPECT_TRUE(says(list.errors, {std::string("list:1: ") + cause})) << line;
  }
}

}  // namespace
}  // namespace profiler
