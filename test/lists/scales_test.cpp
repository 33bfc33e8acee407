// Block scales, 4-bit types and gated layers, in each format that can name them.
#include "problem/text.hpp"
#include "support.hpp"

namespace profiler {
namespace {

// Each problem's types and all of its shape but the sizes, and then each error.
Texts scaled_outcome(const List& list) {
  Texts texts;
  for (const Problem& problem : list.problems) {
    const std::string shape = shape_text(problem) + " ";
    texts.push_back(type_text(problem) + shape.substr(shape.find(' ')));
    texts.back().pop_back();
  }
  for (const ListError& error : list.errors) texts.push_back(error.cause);
  return texts;
}
Texts scaled_reading(const std::string& text) { return scaled_outcome(parse(text)); }

std::string scaled_csv(const std::string& cells) {
  return "M,N,K,a_type,b_type,scaling,zero_points,gated,activation,bias\n3,260,300," + cells;
}

TEST(Scaling, HasAMeaningForEachPairOfTypes) {
  using enum DataType;
  constexpr ScaleFormat none{}, mx{1, 32, e8m0}, square{128, 128, f32};
  const struct {
    const char* cells;
    ScaleFormat a, b;
    DataType output;
  } rows[] = {{"e4m3,e4m3,block128", {1, 128, f32}, square, bf16},
              {"e4m3fnuz,e5m2fnuz,Block128", {1, 128, f32}, square, bf16},
              {"f16,e4m3,block128", none, square, f16},
              {"e4m3,f16,block128", square, none, f16},
              {"e2m1,,mx32", mx, mx, bf16},
              {"e5m2,fp4,mx32", mx, mx, bf16},
              {"f16,e2m1,mx32", none, mx, f16},
              {"f16,int4,group32", none, {1, 32, f16}, f16},
              {"bf16,int8,group64", none, {1, 64, bf16}, bf16},
              {"int4,bf16,group128,yes", {1, 128, bf16, true}, none, bf16},
              {"bf16,e4m3,channel", none, {1, ck::whole, bf16}, bf16},
              {"f16,int4,", none, none, f16},
              {"e4m3,e4m3,none", none, none, e4m3}};
  for (const auto& [cells, a, b, output] : rows) {
    const GemmProblem p = gemm(parse(scaled_csv(cells)));
    EXPECT_TRUE(p.a_scales.format == a && p.b_scales.format == b && p.output == output) << cells;
  }
  EXPECT_EQ(scaled_reading(scaled_csv("fp8,bf8,mx32")),
            Texts{"e4m3xe5m2_as_bf16>bf16 scaling=mx32"});
}

TEST(Scaling, TheScalesOfBlockFp8LieAsCublasLtNeedsThem) {
  const GemmProblem p = gemm(parse(scaled_csv("e4m3,e4m3,block128")));
  EXPECT_EQ(p.a_scales.storage, (Storage{by_cols, 3}));
  EXPECT_EQ(p.b_scales.storage, (Storage{by_cols, 4}));
}

TEST(Scaling, WhatMakesNoSenseIsRefusedWithItsCause) {
  const std::pair<const char*, const char*> rows[] = {
      {"f16,f16,group128", "the scaling group128 needs one input of int4"},
      {"e4m3,e4m3,group128", "the scaling group128 needs"},
      {"int8,int8,channel", "the scaling channel needs"},
      {"f32,int4,group32", "the scaling group32 needs"},
      {"bf16,int4,block128", "the scaling block128 needs two fp8 inputs"},
      {"e4m3,e2m1,block128", "the scaling block128 needs"},
      {"bf16,int4,mx32", "the scaling mx32 needs two inputs of e4m3"},
      {"e4m3fnuz,,mx32", "the scaling mx32 needs"},
      {"int4,,group128", "int4 is for weights"},
      {"f16,int4,group96", "scaling is 'group96'; give one of none, block128, mx32"},
      {"f16,int4,,yes", "zero points need"},
      {"f16,int8,group32,yes", "zero points need"},
      {"f16,f16,,,maybe", "gated is 'maybe'"},
      {"f32,f32,,,yes", "a gated layer has"},
      {"f16,f16,,,yes,none", "activation is 'none'"},
      {"f16,f16,,,yes,,yes", "a gated layer takes no bias"}};
  for (const auto& [cells, cause] : rows) {
    EXPECT_TRUE(is_refused(scaled_csv(cells), std::string("list:2: ") + cause));
  }
  EXPECT_TRUE(is_refused("M,N,K,gated\n1,3,1,yes", "list:2: n is '3'"));
  EXPECT_TRUE(is_refused("M,N,K,type,out_type\n1,3,1,e2m1,e2m1", "list:2: there is no GEMM"));
  EXPECT_TRUE(is_refused("lengths,in_order,out_order,type\n4,0,0,int4", "list:2: there is no"));
}

TEST(Scaling, AGatedLayersNCountsBothMatrices) {
  const List list =
      parse("M,N,K,layout,gated,activation\n3,10,7,RRR,yes\n3,10,7,RRR,interleaved,relu");
  EXPECT_EQ(scaled_outcome(list),
            (Texts{"f16 gated=apart epilogue=silu", "f16 gated=interleaved epilogue=relu"}));
  EXPECT_TRUE(gemm(list, 0).b.ld == 5 && gemm(list, 0).d.ld == 5);
  EXPECT_TRUE(gemm(list, 1).b.ld == 10 && gemm(list, 1).d.ld == 5);
}

TEST(Scaling, OptionsGiveItOrTakeItAway) {
  const auto with = [](const std::string& cells, const Overrides& overrides) {
    List all;
    append(all, parse(scaled_csv(cells)), "list", overrides);
    return scaled_outcome(all).at(0);
  };
  const auto options = [](const char* type, const char* b_type, std::optional<Scaling> scaling) {
    return Overrides{type, {}, {}, b_type, "", scaling};
  };
  EXPECT_EQ(with("f16", options("e4m3", "", Scaling::block128)), "e4m3>bf16 scaling=block128");
  EXPECT_EQ(with("f16,int4,group32,yes", options("bf16", "int4", {})),
            "bf16xint4>bf16 scaling=group32 zero_points");
  EXPECT_EQ(with("f16,int4,group32,yes", options("bf16", "", Scaling::none)), "bf16");
  EXPECT_TRUE(with("f16,int4,group32", options("bf16", "", {})).starts_with("the scaling group32"));
}

TEST(Scaling, AProblemsNameSaysWhatItsInputsAreRoundedTo) {
  const std::string header = "M,N,K,a_type,b_type,compute_input_typeA,compute_input_typeB\n";
  List all;
  append(all, parse(header + "1,2,3,f16,e4m3\n1,2,3,f16,e4m3,e4m3,e4m3\n1,2,3,f16,f16,e4m3,e4m3"),
         "list", {"", {}, {}, "", "f16"});
  EXPECT_EQ(scaled_outcome(all),
            (Texts{"f16xe4m3>f16", "f16xe4m3_as_e4m3>f16", "f16_as_e4m3>f16"}));
  EXPECT_TRUE(
      is_refused(header + "1,2,3,f16,int4,f32,f32",
                 "list:2: there is no GEMM from f16 and int4 to f16 that multiplies them as f32"));
}

TEST(Scaling, HipblasltAndTensileNameMxFormats) {
  const std::string types = "a_type: f4_r, b_type: f8_r, c_type: f32_r, d_type: f32_r";
  const std::string fields =
      "function: matmul, transA: T, transB: N, scaleA: 3, scaleB: 3, " + types;
  const std::string bench =
      "hipblaslt-bench --transA T --transB N --a_type f4_r --b_type f8_r --c_type f32_r --d_type "
      "f32_r --compute_type f32_r ";
  const auto tensile = [](const std::string& keys) {
    return "BenchmarkProblems:\n- - {DestDataType: s, ComputeDataType: s, " + keys +
           "}\n  - BenchmarkFinalParameters: [ProblemSizes: [Exact: [8, 8, 64]]]";
  };
  for (const std::string& text :
       {bench + "--scaleA 3 --scaleB 3",
        bench + "--scaleA b --scaleB b --scaleABlockRowSize 32 --scaleABlockColSize 1 "
                "--scaleBBlockRowSize 1 --scaleBBlockColSize 32",
        bench + "--scaleA 3 --scaleB 3\n[0]:transA,transB,m,n,k,a_type,b_type,scaleA,scaleB,"
                "hipblaslt-Gflops\n T,N,128,128,128,f4_r,f8_r,3,3,9",
        "- { " + fields + " }", "Tests:\n- {" + fields + "}",
        tensile("DataType: F4F8, MXBlockA: 32, MXBlockB: 32"),
        tensile("DataType: F8, DataTypeA: F4, MXBlockA: 32, MXBlockB: 32"),
        tensile("DataType: F8, MacDataTypeA: F4, MXBlockA: 32, MXBlockB: 32, DataTypeMXSA: E8")}) {
    EXPECT_EQ(scaled_reading(text), Texts{"e2m1xe4m3>f32 scaling=mx32"}) << text;
  }
  EXPECT_EQ(scaled_reading(bench + "--scaleA 3 --scaleB  --alpha 1"),
            Texts{"e2m1xe4m3>f32 scaling=A:e8m0[1x32]"});
  EXPECT_EQ(scaled_reading(bench + "--scaleA 3 --scaleB 1"),
            Texts{"e2m1xe4m3>f32 scaling=A:e8m0[1x32] epilogue=*f32[0,0]"});

  const std::pair<std::string, const char*> refused[] = {
      {bench + "--scaleA 4", "scalea is 4, for E8M0 scales for each 16"},
      {bench + "--scaleA 3 --scaleB 6", "scaleb is 6, for E4M3 scales"},
      {bench + "--scaleA 1001", "scalea is 1001, for swizzled scales"},
      {bench + "--scaleA 3 --scaleABlockRowSize 16", "scalea_block_row_size is '16'"},
      {bench + "--scaleA 3 --scaling mx32", "give scaling or"},
      {"hipblaslt-bench --scaleB 3",
       "block scales need an input of e4m3, e5m2 or e2m1, but b_type"},
      {tensile("DataType: F4, MXBlockA: 16"), "mx_block_a is '16'"},
      {tensile("DataType: F4, MXBlockB: 32, DataTypeMXSB: F8"), "data_type_mxsb is 'f8'"}};
  for (const auto& [text, cause] : refused) {
    const Texts found = scaled_reading(text);
    EXPECT_TRUE(found.size() == 1 && found[0].starts_with(cause)) << found.at(0);
  }
}

TEST(Scaling, AProfileDoesNotCoverABenchLineWithOtherScales) {
  const std::string sizes =
      "transA: T, transB: N, a_type: e4m3, b_type: e4m3, c_type: f32_r, d_type: f32_r";
  EXPECT_EQ(scaled_reading("hipblaslt-bench --transA T --a_type e4m3 --b_type e4m3 --c_type f32_r "
                           "--d_type f32_r --scaleA 3 --scaleB 3\n- { function: matmul, " +
                           sizes + " }"),
            (Texts{"e4m3>f32 scaling=mx32", "e4m3>f32"}));
}

}  // namespace
}  // namespace profiler
