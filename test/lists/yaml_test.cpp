#include "support.hpp"

namespace profiler {
namespace {

TEST(Log, KeepsRepeatsAndCallCounts) {
  const List list = parse(repeated(
      "- {rocblas_function: \"rocblas_dgemm_batched\", transA: 'T', transB: N, M: 4, N: 5, K: 6,\n"
      "   batch_count: 2, call_count: 9, tags: [a, b]}\n",
      2));
  ASSERT_EQ(list.problems.size(), 2);
  EXPECT_EQ(describe(list, 1), "f64>f64 2*4x5x6 row/6/24 col/6/30 col/4/20 col/4/20 1 0");
  EXPECT_EQ(list.problems[1].calls, 9);
  EXPECT_EQ(list.problems[1].origin, "list:3");
}

TEST(Log, ABadLineTakesNoOtherWithIt) {
  const List list = parse(R"(---
- {function: matmul, M: 1, : , : , N: 1, K: 1, transA: N, transB: N, scaleA: 0, use_e: false}
- {function: matmul, M: 2, N:
Epoch 1 done
- {rocblas_function: rocblas_saxpy, N: 3}
- {function: matmul, M: 4}
- {function: matmul, transA: N, transB: N, gradient: true}
- {function: matmul, M: 5, N: 5, K: 5, transA: N, transB: N}
...
)");
  EXPECT_EQ(sizes(list), (Texts{"1x1x1", "5x5x5"}));
  EXPECT_TRUE(says(list.errors, {"list:3: not valid YAML", "list:5: function is 'rocblas_saxpy'",
                                 "list:6: transa is missing", "list:7: gradient is 'true'"}));
}

TEST(Log, ItemsMayBeBlocksOrJson) {
  const Texts both{"f16>f16 CRC 1x2x3", "f16>f16 CRC 4x2x3"};
  EXPECT_EQ(reading("- &first\n  function: matmul\n  M: 1\n  N: 2\n\n  K: 3\n  transA: N\n"
                    "  transB: T\n- {<<: *first, M: 4}\n"),
            both);
  const std::string rest = R"("function": "matmul", "N": 2, "K": 3, "transA": "N", "transB": "T")";
  EXPECT_EQ(reading("[{\"M\": 1, " + rest + "}, {\"M\": 4, " + rest + "}]"), both);
  EXPECT_EQ(reading("[\n{\n\"M\": 1,\n" + rest + "\n},\n{\n\"M\": 4,\n" + rest + "\n}\n]"), both);
}

TEST(Log, AnUnknownKeyRefusesItsCall) {
  const std::string call = "{function: matmul, transA: N, transB: N, heads: 8}";
  EXPECT_TRUE(is_refused("- " + call, "list:1: 'heads' is unknown"));
  EXPECT_TRUE(is_refused("Tests:\n- " + call, "list:2: 'heads' is unknown"));
}

const std::string suite_start = R"(Definitions:
- &plain {function: gemm, transA: N, transB: N, M: 1, N: 1, K: 1}
- &mixed {a_type: f16_r, b_type: f16_r, c_type: f32_r, d_type: f32_r, compute_type: c_f32_r}
- &scanned [[-999]]
Tests:
)";

TEST(Suite, ListsAndRangesMultiply) {
  EXPECT_EQ(sizes(parse(suite_start + "- {K: 1..2, <<: *plain, M: [2, 4..8..3]}")),
            (Texts{"2x1x1", "4x1x1", "7x1x1", "2x1x2", "4x1x2", "7x1x2"}));
}

TEST(Suite, GroupsOverrideTheEntry) {
  const List list = parse(suite_start + R"(- <<: *plain
  function: {matmul: *mixed}
  N: [8, 9]
  matrix_size:
  - {M: 2, N: 3}
  - {M: -2}
  alpha_beta: {alpha: 3, beta: 4}
)");
  EXPECT_EQ(sizes(list), Texts{"2x3x1"});
  EXPECT_EQ(gemm(list).output, DataType::f32);
  EXPECT_EQ(gemm(list).beta, 4);
  EXPECT_TRUE(says(list.errors, {"list:11: M is -2"}));
}

TEST(Suite, AScanMovesSizesTogether) {
  EXPECT_EQ(sizes(parse(suite_start + "- {<<: *plain, scan: [2..4..2], M: *scanned, K: *scanned}")),
            (Texts{"2x1x2", "4x1x4"}));
}

TEST(Suite, IdenticalRecordsRunOnce) {
  const List list = parse(suite_start + "- *plain\n- {<<: *plain}\n- {<<: *plain, name: other}");
  EXPECT_EQ(list.problems.size(), 2);
  EXPECT_TRUE(says(list.notes, {"list:7: records that are the same"}));
}

TEST(Suite, DefaultsFillWhatAnEntryLacks) {
  EXPECT_EQ(sizes(parse("Defaults: {K: 7, M: 9, transA: N, transB: N, compute_type: -1}\nTests:\n- "
                        "{function: gemm_ex, M: 2}")),
            Texts{"2x128x7"});
}

TEST(Suite, ValuesThatGiveNothingAreReported) {
  const List list = parse(suite_start +
                          "- {<<: *plain, M: []}\n- {<<: *plain, M: 1..9..0}\n- {<<: *plain, M: "
                          "9..1}\n- {<<: *plain, matrix_size: 4}\n- *plain");
  EXPECT_EQ(list.problems.size(), 1);
  EXPECT_TRUE(says(list.errors, {"list:6: 'm' has no usable value", "list:7: m is '1..9..0'",
                                 "list:8: m is '9..1'", "list:9: 'matrix_size' is unknown"}));
}

TEST(Suite, BrokenYamlRefusesTheFile) {
  EXPECT_TRUE(
      says(parse(suite_start + "- *plain\n- *absent").errors, {"list:7: no anchor 'absent'"}));
  EXPECT_TRUE(says(parse("Tests: &loop [*loop]").errors, {"list:1: no anchor 'loop'"}));
  EXPECT_TRUE(says(parse("Tests:\n- {M: 1]\n").errors, {"list:2: not valid YAML"}));
}

// The sizes start on line 6.
List tensile(const std::string& type, const Texts& items, const std::string& globals = "") {
  std::string text = "GlobalParameters: {" + globals + "}\nBenchmarkProblems:\n- - {" + type +
                     "}\n  - BenchmarkFinalParameters:\n    - ProblemSizes:\n";
  for (const std::string& item : items) text += "      - " + item + "\n";
  return parse(text);
}

TEST(Tensile, DefaultsToNTWithFactorsOfTwo) {
  const List list = tensile("DataType: S", {"Exact: [4, 5, 6]"});
  EXPECT_EQ(describe(list), "f32>f32 1*4x5x6 col/4/0 row/5/0 col/4/0 col/4/0 2 2");
  EXPECT_FALSE(list.problems[0].in_place);
}

TEST(Tensile, TheBatchIsThirdAndLeadingDimensionsStartWithD) {
  const List list =
      tensile("DataType: z, Batched: 1, TransposeB: True, ComplexConjugateB: True, UseBeta: False",
              {"Exact: [4, 5, 2, 6, 10, 11, 12, 13]",
               "Exact: {sizes: [4, 5, 2, 6], stridesA: [-1, 64, 4]}"},
              "DataInitTypeAlpha: 1");
  EXPECT_EQ(describe(list), "c64>c64 2*4x5x6 col/12/72 row/13/78* col/11/55 col/10/50 1 0");
  EXPECT_EQ(gemm(list, 1).a, (Storage{by_cols, 64, 4}));
}

TEST(Tensile, ExpandsEachFormOfRange) {
  const auto expanded = [](const std::string& range) {
    return sizes(tensile("DataType: h", {"Range: " + range}));
  };
  EXPECT_EQ(expanded("[[3, 7], [1], [2]]"), (Texts{"3x1x2", "6x1x2"}));
  EXPECT_EQ(expanded("[[1, 2, 3], 0, [8, 1, 9]]"), (Texts{"1x1x8", "3x3x8", "1x1x9", "3x3x9"}));
  EXPECT_EQ(expanded("[[1], [2, 2, 3, 17], 1]"), (Texts{"1x2x2", "1x4x4", "1x9x9", "1x17x17"}));
  EXPECT_EQ(expanded("[[5]]"), Texts{"5x5x5"});
}

TEST(Tensile, ABadSizeIsReportedAndTheOthersStay) {
  const List list = tensile(
      "DataType: s", {"Exact: [1, 2]", "Range: [[1, 0, 9]]", "Range: [0, 0]", "Range: [[1], 7]",
                      "Exact: {sizes: [1, 1, 1], stridesB: [2]}", "Exact: [7, 8, 9]"});
  EXPECT_EQ(sizes(list), Texts{"7x8x9"});
  EXPECT_TRUE(says(list.errors, {"list:6: this problem type needs 3", "list:7: a range does not",
                                 "list:8: a bare number", "list:9: a bare number",
                                 "list:10: 'stridesb' is not supported"}));
}

TEST(Tensile, DataTypeIsWhatIsMultiplied) {
  const GemmProblem p = gemm(
      tensile("DataType: H, DataTypeB: F8N, HighPrecisionAccumulate: True", {"Exact: [1, 2, 3]"}));
  EXPECT_TRUE(p.input == DataType::f16 && !p.stored_a && p.stored_b == DataType::e4m3_fnuz);
}

// The keys stand beside ProblemSizes. Beta is 0.
Texts epilogues(const std::string& type, const std::string& keys) {
  return reading("GlobalParameters: {DataInitTypeBeta: 0}\nBenchmarkProblems:\n- - {" + type +
                 "}\n  - BenchmarkFinalParameters: [ProblemSizes: [Exact: [1, 2, 3]], " + keys +
                 "]");
}

TEST(Tensile, AGroupRunsEachEpilogueThatItNames) {
  EXPECT_EQ(epilogues("DataType: h, UseBias: 1, Activation: True, ActivationType: hipblaslt_all",
                      "BiasTypeArgs: [s, h], ActivationArgs: [[Enum: none], [Enum: Gelu]]"),
            (Texts{"f16>f16 CRC 1x2x3 +f32|", "f16>f16 CRC 1x2x3 +f16|",
                   "f16>f16 CRC 1x2x3 +f32| gelu", "f16>f16 CRC 1x2x3 +f16| gelu"}));
  EXPECT_EQ(epilogues("DataType: b, UseBias: 2, BiasDataTypeList: [s], Activation: 1,"
                      " ActivationType: relu, SetConstStrideBias: [[2, 0]]",
                      ""),
            Texts{"bf16>bf16 CRC 1x2x3 +f32- relu"});
  EXPECT_EQ(epilogues("DataType: h, UseBias: 3, UseScaleAlphaVec: 3", "FactorDimArgs: [0, 1]"),
            (Texts{"f16>f16 CRC 1x2x3 *f32| +f16|", "f16>f16 CRC 1x2x3 *f32- +f16-"}));
  EXPECT_EQ(epilogues("DataType: h, UseBias: 0, Activation: False, ActivationType: all",
                      "BiasTypeArgs: [s, h], ActivationArgs: [[Enum: Relu]]"),
            Texts{"f16>f16 CRC 1x2x3"});
}

TEST(Tensile, ReadsScalesTwoFloat8TypesAndXf32) {
  EXPECT_EQ(epilogues("DataType: F8B8N, DestDataType: s, UseScaleAB: Vector", ""),
            Texts{"e4m3fnuz,e5m2fnuz>f32 CRC 1x2x3 *f32| *f32-"});
  EXPECT_EQ(epilogues("DataType: s, F32XdlMathOp: X, UseScaleAB: ''", ""),
            Texts{"f32>f32 CRC 1x2x3 tf32"});
}

TEST(Tensile, ReportsProblemTypesThatAreNotComputed) {
  const std::pair<const char*, const char*> cases[] = {
      {"Batched: True", "list:3: the problem type has no DataType"},
      {"DataType: s, OperationType: TensorContraction", "list:3: operationtype is"},
      {"DataType: h, UseE: 1", "list:6: use_e is '1'"},
      {"DataType: h, MirrorDimsA: [0]", "list:6: 'mirrordimsa' is unknown"},
      {"DataType: h, UseBias: 1, SetConstStrideBias: [[2, -1]]", "list:6: 'setconststridebias'"},
      {"DataType: z, ComplexConjugateA: True", "list:3: a conjugate needs"},
      {"DataType: h, Activation: True", "list:3: the group names no activation"},
      {"DataType: F6", "list:6: precision is 'f6'"},
      {"DataType: h, DataTypeA: s", "list:6: there is no GEMM from f32 and f16"},
  };
  for (const auto& [type, error] : cases) {
    const List list = tensile(type, {"Exact: [1, 2, 3]"});
    EXPECT_TRUE(list.problems.empty()) << type;
    EXPECT_TRUE(says(list.errors, {error}));
  }
}

}  // namespace
}  // namespace profiler
