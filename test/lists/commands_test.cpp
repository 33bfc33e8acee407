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
      "hipblaslt-bench -m 2 -k 3 --batch_count 2 --stride_a 0 --any_stride\n");
  EXPECT_TRUE(says(
      list.notes, {"list:1: lda is raised from 2 to 8", "list:2: batch_count is set to 1",
                   "list:3: f16 is accumulated in f32", "list:4: stride_a is raised from 0 to 6"}));
  EXPECT_EQ(gemm(list, 0).a.ld, 8);
  EXPECT_EQ(gemm(list, 1).batch, 1);
  EXPECT_EQ(gemm(list, 3).a.batch_stride, 6);
  EXPECT_EQ(gemm(list, 4).a.batch_stride, 0);
}

TEST(Commands, FindsCallsAmongOrdinaryShell) {
  const List list = parse(R"(#!/bin/bash
set -e; cd /opt/rocblas-bench && echo rocblas-bench -f gemm -m 99
export BENCH="$ROOT/hipblaslt-bench"
DEVICE=1 time "${BENCH}" -i $N -m 1 -n=1 -k1 >out.txt 2>&1 | tee log # -m 99
# rocblas-bench -f gemm -m 99
ROCBLAS-BENCH -F GEMM --sizem 2 \
  --sizen=2 -k '2'; $OUTSIDE -f gemm -m 3 -n 3 -k 3;
it's the log's turn
[rank 0] $(which hipblaslt-bench) -m 4 -n 4 -k 4 --bias_type f32_r --activation_type none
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

TEST(Commands, AnEpilogueScalesAndThenAddsCAndTheBias) {
  const List list = parse(
      "hipblaslt-bench -m 4 -n 5 -k 6 --ldc 7 --scaleA 2 --scaleB 1 --beta 3 --bias_vector"
      " --bias_type f32_r --activation_type gelu\n"
      "hipblaslt-bench --scaleB 2 --scaleAlpha_vector\n");
  using enum DataType;
  const GemmProblem p = gemm(list);
  EXPECT_TRUE(p.fused && p.beta == 0);
  EXPECT_EQ(std::vector(p.extras, p.extras + p.extra_count),
            (std::vector<Extra>{{f32, 1, 0}, {f32, 0, 0}, {f16, 1, 7}, {f32, 1, 0}}));
  EXPECT_EQ(list.problems[0].formula,
            (Formula{{{true}, {true}, {false, 3}, {}}, Activation::fast_gelu}));
  EXPECT_EQ(gemm(list, 1).extras[0], (Extra{f32, 0, 1}));
  EXPECT_EQ(gemm(list, 1).extras[1], (Extra{f32, 1, 0}));
  // In a row-major output, a bias runs along the rows.
  EXPECT_EQ(gemm(parse("M,N,K,bias\n4,5,6,1\n")).extras[0], (Extra{f16, 0, 1}));
}

TEST(Commands, Float8IsTheDevicesOwnUnlessItsFlavourIsNamed) {
  const List list = parse(
      "hipblaslt-bench --a_type f8_r --compute_type f32_f16_r\n"
      "hipblaslt-bench -r f32_r --a_type bf8_ocp_r --b_type bf8_ocp_r --bias_vector\n"
      "hipblaslt-bench -r bf16_r --a_type f8_fnuz_r --b_type f8_fnuz_r\n"
      "rocblas-bench -f gemm_ex3 -r f16_r --composite_compute_type f8_f8_f32\n");
  using enum DataType;
  ASSERT_TRUE(says(list.errors, {}));
  EXPECT_TRUE(gemm(list, 0).input == f16 && gemm(list, 0).stored_a == own_flavour(e4m3));
  EXPECT_TRUE(gemm(list, 1).input == e5m2 && gemm(list, 1).extras[0].type == bf16);
  EXPECT_TRUE(gemm(list, 2).input == e4m3_fnuz && !gemm(list, 2).fused);
  EXPECT_TRUE(gemm(list, 3).input == own_flavour(e4m3) && gemm(list, 3).stored_b == f16);
}

TEST(Commands, ReadsTheSpellingsOfEachRocm) {
  const std::string call = "hipblaslt-bench -m 1 -n 2 -k 3 ";
  const std::string fp8 = call + "-r bf16_r --a_type f8_ocp_r --b_type f8_ocp_r ";
  EXPECT_EQ(reading(fp8 + "--scaleA s --scaleB v"), Texts{"e4m3>bf16 CCC 1x2x3 *f32 *f32-"});
  EXPECT_EQ(reading(fp8 + "--scaleA=2 --scaleB=0"), Texts{"e4m3>bf16 CCC 1x2x3 *f32|"});
  EXPECT_EQ(reading(fp8 + "--b_type bf8_ocp_r --compute_input_typeA f8_ocp_r"
                          " --compute_input_typeB bf8_ocp_r"),
            Texts{"e4m3,e5m2>bf16 CCC 1x2x3"});
  EXPECT_EQ(reading(call + "-r f32_r --compute_type xf32_r --activation_type sigmoid --batch_mode 0"
                           " --algo_method index --solution_index 7 --any_stride --rotating 0"),
            Texts{"f32>f32 CCC 1x2x3 tf32 sigmoid"});
  EXPECT_EQ(reading(call + "-r f32_c --compute_type f32_r"), Texts{"c32>c32 CCC 1x2x3"});
  EXPECT_EQ(reading("rocblas-bench -f gemm -m 1 -n 2 -k 3 --math_mode 1 --atomics_allowed"),
            Texts{"f32>f32 CCC 1x2x3 tf32"});
}

TEST(Commands, AVariableThatHoldsFlagsRefusesItsUses) {
  for (const std::string script : {
           "B='rocblas-bench -r d'\n$B -f gemm",
           "B=(rocblas-bench -r d)\n\"${B[@]}\" -f gemm",
           "B=./rocblas-bench; B+=' -r d'\n$B -f gemm",
           "A=$X; B=\"$A -r d\"\n${B} -f gemm",
           "A='rocblas-bench -r d'; B=$A\neval $B -f gemm",
           "F='-r d'\nrocblas-bench -f gemm $F",
           "for m in 1 2; do\nrocblas-bench -f gemm -m $m; done",
       }) {
    EXPECT_TRUE(is_refused(script, "list:2: "));
  }
}

TEST(Commands, AScriptsTraceGivesEachCallOnce) {
  EXPECT_EQ(reading("+ B='rocblas-bench -r d'\n+ for m in 1 2\n+ run -f gemm -m 1\n"
                    "+ eval rocblas-bench -r d -f gemm -m 1\n++ rocblas-bench -r d -f gemm -m 1\n"),
            Texts{"f64>f64 CCC 1x128x128"});
}

TEST(Commands, AnEpilogueTakesAnyTypesButNoComplexBeta) {
  const std::string call = "hipblaslt-bench -m 1 -n 2 -k 3 --bias_vector -r ";
  EXPECT_EQ(reading(call + "f64_c --beta 2"), Texts{"c64>c64 CCC 1x2x3 +c64# +c64|"});
  EXPECT_EQ(parse(call + "f64_r --beta 0.1").problems.at(0).formula.steps[0].factor, 0.1);
  EXPECT_TRUE(is_refused(call + "f32_c --betai 1", "list:1: betai is '1'; give 0"));
  EXPECT_TRUE(
      is_refused(call + "f32_c --activation_type relu", "list:1: an activation needs real"));
}

TEST(Commands, OneThatIsWrappedIsRefused) {
  for (const std::string rest :
       {"\n -k 3", "\n\n--bias_vector", "\n4 -k 3", "\n0: -k 3", "\n> -k 3",
        " --algo_method in\ndex --activation_type relu", "\n-i 5\n-k 3"}) {
    EXPECT_TRUE(is_refused("hipblaslt-bench -m 1 -n 2" + rest, "list:1: the next line"));
  }
  EXPECT_TRUE(
      is_refused("hipblaslt-bench" + std::string(60, ' ') + "-k 51\n2", "list:1: the next"));
  EXPECT_EQ(reading("hipblaslt-bench -m 1 -n 2 \\\n> --bias_vector -k 3\nhead -n 5 log\n"),
            Texts{"f16>f16 CCC 1x2x3 +f16|"});
}

TEST(Commands, ABadLineIsReportedAndTheOthersStay) {
  const std::pair<const char*, const char*> cases[] = {
      {"rocblas-bench -f gemv -m 4", "function is 'gemv'"},
      {"rocblas-bench -m 4", "function is missing"},
      {"rocblas-bench -f gemm -m $M", "'$M' is a variable"},
      {"rocblas-bench -f gemm -m", "m is ''"},
      {"rocblas-bench -f gemm -m 4 5", "'5' is neither a flag"},
      {"rocblas-bench -f gemm --transposeA X", "transa is 'x'"},
      {"rocblas-bench -f gemm --lda -1", "lda is '-1'"},
      {"rocblas-bench -f gemm --alphai 1", "alpha is complex"},
      {"rocblas-bench -f gemm_ex --a_type f16_r", "there is no GEMM from f16 and f32"},
      {"rocblas-bench -f gemm_ex --compute_type f64_r", "f32 is accumulated in f32, not in f64"},
      {"rocblas-bench -f gemm_strided_batched --batch 2 --stride_c 0", "the output's strides"},
      {"rocblas-bench --yaml more.yaml", "the problems are in another file"},
      {"hipblaslt-bench --batch_count 2 --lda 9000000000000000000", "lda is too large"},
      {"hipblaslt-bench --a_type f6_r", "a_type is 'f6_r'"},
      {"rocblas-bench -f gemm_ex3 --composite_compute_type f8_bf8_f32", "compute_input_typeb is"},
      {"hipblaslt-bench --compute_type xf32_r", "only f32 inputs"},
      {"hipblaslt-bench --ldaa 4", "'ldaa' is unknown"},
      {"hipblaslt-bench --bias_vector --bias_stride 128", "bias_stride is '128'"},
      {"hipblaslt-bench --swizzleA", "swizzlea is on"},
      {"hipblaslt-bench --flush $MORE", "'$MORE' is a variable"},
      {"bash -c 'hipblaslt-bench -m 4'", "the call is inside quotes"},
      {"alias b='hipblaslt-bench -r d'", "the call is inside quotes"},
      {"cat sizes | xargs rocblas-bench -f gemm", "the call takes more flags"},
      {"./old-bench -f gemm -m 4", "these flags follow no bench tool"},
      {"-m 1 -n 2 -k 3", "these flags follow no bench tool"},
      {"$B -m 1 -n 2 -k 3", "'$B' may hold any program"},
      {"hipblaslt-bench --gradient -m 4", "gradient is on"},
      {"hipblaslt-bench --activation_type clamp", "activation is 'clamp'"},
      {"hipblaslt-bench --scaleA 4", "scalea is 4"},
      {"hipblaslt-bench --scaleD 1", "scaled is '1'"},
      {"hipblaslt-bench --scaleA --scaleB --scaleAlpha_vector --beta 1 --bias_vector",
       "the scales, C and"},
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
