// Calls among other output: launchers' labels, counts, results, traces and TunableOp's entries.
#include "support.hpp"

namespace profiler {
namespace {

const std::string bench =
    "./rocblas-bench -f gemm -r d --transposeA T -m 4 -n 5 -k 6 --lda 6 --ldb 6 --ldc 4";
const std::string item =
    "- { rocblas_function: \"rocblas_dgemm\", transA: 'T', transB: 'N', M: 4, N: 5, K: 6,";
const std::string profile = item + " call_count: 1 }";
const std::string tuned = "GemmTunableOp_double_TN,tn_4_5_6,Default,0.5";
const std::string problem = "f64>f64 RCC 4x5x6";

TEST(Prefixes, WhateverStandsBeforeACallChangesNothing) {
  for (const std::string prefix : {"12: ",
                                   " 3: ",
                                   "[1,0]<stdout>:",
                                   "[rank0]: ",
                                   "app-1  | ",
                                   "[pod/a/b] ",
                                   "+ ",
                                   "$ ",
                                   "> ",
                                   "2025-03-04T05:06:07.123456789Z ",
                                   "Mar  4 05:06:07 host app[12]: ",
                                   "1741064767 ",
                                   "\x1b[36m(Worker pid=1)\x1b[0m ",
                                   " 50%|###   | 1/2 [00:01<00:01]\r",
                                   "[ ### ] 1it/s]",
                                   "root@host:/opt# ",
                                   "host:~ # ",
                                   "PS C:\\> ",
                                   "17:",
                                   "logs/a.log:17:",
                                   "    17\t",
                                   "  501  ",
                                   "worker #2 ",
                                   "it's here: ",
                                   "{'loss': 0.5}",
                                   "\t"}) {
    for (const std::string& call : {bench, profile, tuned}) {
      EXPECT_EQ(reading(prefix + call), Texts{problem}) << prefix << call;
    }
  }
}

TEST(Prefixes, ACommentIsNoCall) {
  for (const std::string prefix : {"# ", "  #", "run.sh:3:# ", "true # "}) {
    for (const std::string& call : {bench, profile, tuned}) {
      EXPECT_TRUE(is_refused(prefix + call, "list")) << prefix << call;
    }
  }
}

TEST(Prefixes, UniqsCountIsTheWeight) {
  for (const std::string prefix : {"     24 ", "  24 ", "     24 [rank0]: ", "     24  1: ",
                                   "a.log:     24 ", "     7\t     24 "}) {
    for (const std::string& call : {bench, profile, tuned}) {
      EXPECT_EQ(reading(prefix + call), Texts{problem + " x24"}) << prefix << call;
    }
  }
  EXPECT_EQ(reading("      2 " + item + " call_count: 3 }"), Texts{problem + " x6"});
  EXPECT_EQ(reading("      2 gemm 0 1 1 1 0 1 4 5 6 -1 -1 -1"), Texts{"f32>f32 RCR 4x5x6 x2"});
}

TEST(Prefixes, ANumberThatMayBeEitherIsRefused) {
  for (const std::string prefix : {"24 ", " 24 ", "24\t", "24,", "24x "}) {
    EXPECT_TRUE(is_refused(prefix + bench, "list:1: 24 may be a count or a line number"));
  }
}

TEST(Chatter, AnApplicationsOutputTakesNoCallWithIt) {
  for (const std::string line :
       {"Tests: 5 passed", "Tests:\n  5 passed", "Tests:\n- all passed",
        "INFO: --tensor-parallel-size 2 --dtype half", "reading tunableop_results0.csv for gemm",
        "  loss 0.5", "- loading", "loss function: mse", "main() {", "}",
        "{\"function\": \"main\"}", "step 1 2 3 4 5 6", "gemm took long", "1,2,3", "it's \"odd",
        "$ python run.py -m 8 -n 8 -k 8", "rocblas-bench: not found", "make hipblaslt-bench -j8"}) {
    for (const std::string& call : {bench, profile, tuned}) {
      const std::string text = std::string(call).append("\n").append(line).append("\n");
      EXPECT_EQ(reading(repeated(text, 2)), (Texts{problem, problem})) << text;
    }
  }
}

TEST(Chatter, AProgressBarKeepsItsLineOneLine) {
  EXPECT_EQ(parse("start\n1%\r2%\r" + bench).problems.at(0).origin, "list:2");
}

TEST(Chatter, APieceOfACallIsRefused) {
  EXPECT_TRUE(is_refused("0: " + item, "list:1: not valid YAML"));
  EXPECT_TRUE(is_refused("ldc: 4, call_count: 3 }", "list:1: this is a piece of a call"));
  EXPECT_TRUE(
      is_refused("hipblaslt-bench -m 4 --flush hipblaslt-bench -m 5", "list:1: 'hipblaslt"));
  EXPECT_TRUE(
      says(parse(bench + "\nM,N,K,ms\n4,5,6,1\n").errors, {"list:2: a table stands among"}));
}

TEST(Profiles, BenchLinesAndTheirProfileAreOneProblem) {
  const std::string twice = bench + " --alpha 0.25\n" + bench + " --alpha 0.25\n";
  const List list = parse(twice + item + " alpha: 2, call_count: 2 }");
  EXPECT_EQ(outcome(list), Texts{problem + " x2"});
  EXPECT_EQ(gemm(list).alpha, 0.25);
  EXPECT_EQ(reading(twice + profile), (Texts{problem, problem}));
  EXPECT_EQ(reading(bench + " -k 3\n" + profile), (Texts{"f64>f64 RCC 4x5x3", problem}));
}

const std::string rocblas_table =
    "transA,transB,M,N,K,alpha,lda,beta,ldb,ldc,rocblas-Gflops,us\nT,N,4,5,6,1,6,0,6,4, 1.5, 2\n";

// As hipblaslt-bench prints each kernel that it tries.
std::string hipblaslt_table(const std::string& type, const std::string& label = "") {
  return label +
         "[0]:transA,transB,batch_count,m,n,k,a_type,b_type,c_type,d_type,bias_vector,bias_type,"
         "hipblaslt-Gflops,us\n" +
         label + "    T,N,1,4,5,6" + repeated("," + type, 4) + ",1,f32_r,1.5,2\n" + label +
         "    --Solution index: 7\n";
}

TEST(Results, ACommandAndItsTableAreOneProblem) {
  EXPECT_EQ(reading("$ " + bench + "\nDevice ID 0\n" + rocblas_table), Texts{problem});
  EXPECT_EQ(reading(bench + "\n" + bench + " -m 3\n" + rocblas_table).size(), 2);
  const std::string command =
      "hipblaslt-bench --transA T -m 4 -n 5 -k 6 --bias_vector --bias_type s";
  EXPECT_EQ(
      reading(command + "\n" + repeated(hipblaslt_table("f16_r"), 2) + hipblaslt_table("bf16_r")),
      (Texts{"f16>f16 RCC 4x5x6 +f32|", "bf16>bf16 RCC 4x5x6 +f32|"}));
  EXPECT_TRUE(is_refused(command + " --gradient\n" + hipblaslt_table("f16_r"), "list:1: gradient"));
}

TEST(Results, ATableAloneIsReadIfItGivesTheTypes) {
  for (const std::string label : {"", "[1,0]<stdout>:", "05:06:07,123 app | "}) {
    EXPECT_EQ(reading(repeated(hipblaslt_table("bf16_r", label), 2)),
              Texts{"bf16>bf16 RCC 4x5x6 +f32|"});
  }
  EXPECT_EQ(reading("a_type,b_type,c_type,d_type,compute_type,transA,transB,M,N,K,ldd,batch_count,"
                    "rocblas-Gflops\nf16_r,f16_r,f32_r,f32_r,f32_r,T,N,4,5,6,4,3,1.5\n"),
            Texts{"f16>f32 RCC 3*4x5x6"});
  EXPECT_TRUE(is_refused(rocblas_table, "list:2: the table does not give the inputs' type"));
  EXPECT_TRUE(is_refused("transA,transB,m,n,k,a_type,hipblaslt-Gflops\nT,N,4,5,6\n",
                         "list:2: the row has 5"));
}

TEST(Traces, AreRefusedUnlessTheSameLibraryAlsoLoggedItsCalls) {
  const std::string rocblas = "0: rocblas_dgemm,T,N,4,5,6,1,0x10,6,0x20,6,0,0x30,4\n";
  const std::string hipblaslt = "[HIPBLASLT][9][Trace][rocblaslt_matmul] A=0x10\n";
  EXPECT_TRUE(is_refused(rocblas, "list:1: a trace is not read; log the calls with ROCBLAS_LAYER"));
  EXPECT_EQ(reading(rocblas + bench), Texts{problem});
  EXPECT_TRUE(says(parse(hipblaslt + bench).errors,
                   {"list:1: a trace is not read; log the calls with HIPBLASLT_LOG_MASK"}));
}

TEST(TunableOp, ReadsEachKindOfOperation) {
  EXPECT_EQ(reading("Validator,ROCBLAS_VERSION,4.0\n"
                    "GemmTunableOp_tf32_NT,nt_1_2_3\n"
                    "GemmTunableOp_c10::complex<float>_NN,nn_1_2_3,Default,0.1\n"
                    "GemmAndBiasTunableOp_Half_TN,tn_1_2_3_ld_3_3_1,Gemm_Hipblaslt_1,0.1\n"
                    "GemmStridedBatchedTunableOp_BFloat16_NN,nn_1_2_3_B_4\n"
                    "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e5m2_Half_TN,tn_1_2_3\n"
                    "ScaledGemmTunableOp_Float8_e4m3fnuz_Float8_e4m3fnuz_BFloat16_TN,"
                    "tn_1_2_3_ld_3_3_1_rw_1_bias_Half\n"
                    "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_float_TN,"
                    "tn_1_2_3_ld_3_3_1_rw_0_bias_None\n"),
            (Texts{"f32>f32 CRC 1x2x3 tf32", "c32>c32 CCC 1x2x3", "f16>f16 RCC 1x2x3 +f16|",
                   "bf16>bf16 CCC 4*1x2x3", "e4m3,e5m2>f16 RCC 1x2x3 *f32 *f32",
                   "e4m3fnuz>bf16 RCC 1x2x3 *f32| *f32- +f16|", "e4m3>f32 RCC 1x2x3 *f32 *f32"}));
  EXPECT_EQ(describe(parse("GemmTunableOp_float_NN,nn_1_2_3_ld_7_8_9")),
            "f32>f32 1*1x2x3 col/7/0 col/8/0 col/9/0 col/9/0 1 0");
}

TEST(TunableOp, BlasParametersAddWhatTheNamesLeaveOut) {
  EXPECT_EQ(
      describe(parse("GemmStridedBatchedTunableOp_float_NN,nn_1_2_3_B_4,Default,0.1,BLAS_PARAMS: "
                     "- { function: matmul, stride_a: 0, alpha: 0.5000, beta: 1.0000 }")),
      "f32>f32 4*1x2x3 col/1/0 col/3/6 col/1/2 col/1/2 0.5 1");
  EXPECT_EQ(reading("GemmAndBiasTunableOp_float_TN,tn_1_2_3,BLAS_PARAMS: - { function: matmul, "
                    "activation: GELU, scale_type: xf32_r, compute_type: xf32_r }"),
            Texts{"f32>f32 RCC 1x2x3 tf32 +f32| gelu"});
}

TEST(TunableOp, AnUnknownFormIsRefused) {
  for (const char* entry :
       {"GemmTunableOp_Half_NN,nn_1_2", "Op, Half,nn_1_2_3", "GemmTunableOp_Half_NN,nn_1_2_3_new_1",
        "GemmStridedBatchedTunableOp_Half_NN,nn_1_2_3", "GroupedGemmTunableOp_Half_NN,nn_1_2_3",
        "GemmNewTunableOp_Half_NN,nn_1_2_3"}) {
    EXPECT_TRUE(is_refused(entry, "list:1: this TunableOp entry has an unknown form"));
  }
}

}  // namespace
}  // namespace profiler
