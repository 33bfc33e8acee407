#include "support.hpp"

namespace profiler {
namespace {

TEST(Csv, SizesAloneMeanALinearLayerInF16) {
  const List list = parse("K,M,N\n30,10,20\n");
  EXPECT_EQ(describe(list), "f16>f16 1*10x20x30 row/30/0 col/30/0 row/20/0 row/20/0 1 0");
  EXPECT_TRUE(list.problems[0].in_place);
  EXPECT_EQ(list.problems[0].origin, "list:2");
}

TEST(Csv, ReadsOptionalColumns) {
  const List list = parse(
      "M,N,K,type,out type,layout,batch,lda,stride_b,ldd,alpha,beta,calls,split_k,owner\n"
      "4,5,6,bf16,f32,CRC,3,8,0,7,0.5,-1,12,2,me\n");
  EXPECT_EQ(describe(list), "bf16>f32 3*4x5x6 col/8/48 row/5/0 col/4/20 col/7/35 0.5 -1");
  EXPECT_FALSE(list.problems[0].in_place);
  EXPECT_EQ(list.problems[0].calls, 12);
  EXPECT_EQ(list.problems[0].split_k, 2);
  EXPECT_TRUE(says(list.notes, {}));
}

TEST(Csv, TransposesMakeItColumnMajor) {
  const List list = parse("type,transA,transB,M,N,K\nc64,C,N,4,5,6\nf32,N,C,4,5,6\n");
  EXPECT_EQ(gemm(list, 0).a, (Storage{by_rows, 6, 0, true}));
  EXPECT_EQ(gemm(list, 0).d, (Storage{by_cols, 4}));
  EXPECT_EQ(gemm(list, 1).b, (Storage{by_rows, 5, 0, false}));
}

TEST(Csv, TheWayAFileWasSavedChangesNothing) {
  for (const char* text : {
           "M,N,K\r\n1,2,3\r\n4,5,6",
           "M,N,K\r1,2,3\r4,5,6\r",
           "\xef\xbb\xbfm,n,k\n1,2,3\n4,5,6\n",
           "Our shapes;;\n\nM;N;K\n1;2;3\n;;\n4,0;5;6;\n",
           "M\tN\tK\n1\t2\t3\n4\t5\t6\n",
           "# M,N\n\"M\", \"N\", \"K\"\n 1 , 2 , 3 # small, odd\n#7,8,9\n4.0,5e0,+6\n",
           "name,M,N,K\n\"a, b\",1,2,3\nname,M,N,K\nlayer #2,4,5,6\nTotal,5,7,9\n",
       }) {
    const List list = parse(text);
    EXPECT_EQ(sizes(list), (Texts{"1x2x3", "4x5x6"})) << text;
    EXPECT_TRUE(says(list.errors, {})) << text;
  }
  const std::u16string wide = u"\ufeffM,N,K\r\n1,2,3\r\n";
  EXPECT_EQ(sizes(parse({reinterpret_cast<const char*>(wide.data()), wide.size() * 2})),
            Texts{"1x2x3"});
}

TEST(Csv, ABadRowIsReportedAndTheOthersStay) {
  const std::pair<const char*, const char*> cases[] = {
      {"1,2", "k is missing"},
      {"-1,2,3", "M is -1"},
      {"4.000,2,3", "m is '4.000'"},
      {"4,096,3", "n is '096'"},
      {"99999999999999999999,2,3", "m is '9999"},
      {"#REF!,2,3", "m is '#ref!'"},
      {"1,2,3,,,,,#N/A", "call_count is '#n/a'"},
      {"1,2,3,,,,,,9", "the row has 9 cells"},
      {"1,2,3,fp6", "precision is 'fp6'"},
      {"1,2,3,,2", "lda is '2'; give at least 3"},
      {"1,2,3,,,nan", "alpha is 'nan'"},
      {"1,2,3,,,,tanh", "activation is 'tanh'"},
      {"1,2,3,,,,,-1", "call_count is '-1'"},
  };
  for (const auto& [row, cause] : cases) {
    const List list =
        parse(std::string("M,N,K,type,lda,alpha,activation,calls\n") + row + "\n7,8,9\n");
    EXPECT_EQ(sizes(list), Texts{"7x8x9"}) << row;
    EXPECT_TRUE(says(list.errors, {std::string("list:2: ") + cause}));
  }
}

TEST(Csv, RefusesAColumnGivenTwice) {
  EXPECT_TRUE(says(parse("M,N,K,m\n1,2,3,4\n").errors, {"list:1: two columns give 'm'"}));
}

TEST(Csv, AColumnIsUnderstoodOrHarmlessOrRefusesItsRows) {
  EXPECT_EQ(reading("Batch size,m,n,k,Input type,Output type\n6,1,2,3,half,float\n"),
            Texts{"f16>f32 RCR 6*1x2x3"});
  EXPECT_EQ(reading(",Unnamed: 0,Layer name,M,N,K,time (s),torch_ms,TFLOP/s,GB/s,kernel id,us,us\n"
                    "0,0,fc,1,2,3,1,1,1,1,1,1,1\n"),
            Texts{"f16>f16 RCR 1x2x3"});
  for (const std::string name : {"heads", "dtype name", "time steps", "S", "批", "batch id"}) {
    EXPECT_TRUE(is_refused("M,N,K," + name + "\n1,2,3,4\n", "list:2: '"));
  }
  EXPECT_TRUE(is_refused("M,N,K,,name\n1,2,3,8,fc\n", "list:2: 'column 4' is unknown"));
  EXPECT_EQ(reading("M,N,K,heads\n1,2,3,\n"), Texts{"f16>f16 RCR 1x2x3"});
}

TEST(Csv, YesAndNoAreReadAsPeopleAndPandasWriteThem) {
  for (const std::string yes : {"1", "1.0", "True", "TRUE", "yes", "Y", "t", "on"}) {
    EXPECT_EQ(reading("M,N,K,bias\n1,2,3," + yes), Texts{"f16>f16 RCR 1x2x3 +f16-"}) << yes;
    EXPECT_TRUE(parse("M,N,K,ldd,in_place\n1,2,3,2," + yes).problems.at(0).in_place) << yes;
  }
  for (const std::string no : {"0", "0.0", "False", "no", "N", "f", "off", "None"}) {
    EXPECT_EQ(reading("M,N,K,bias,scaleA,gradient\n1,2,3" + repeated("," + no, 3)),
              Texts{"f16>f16 RCR 1x2x3"});
    EXPECT_FALSE(parse("M,N,K,in_place\n1,2,3," + no).problems.at(0).in_place) << no;
  }
  for (const std::string other : {"2", "0.5", "nan", "maybe", "-"}) {
    EXPECT_TRUE(is_refused("M,N,K,bias\n1,2,3," + other, "list:2: bias is '" + other));
    EXPECT_TRUE(is_refused("M,N,K,in_place\n1,2,3," + other, "list:2: c_equal_d is"));
  }
  EXPECT_EQ(reading("m,n,k,a_t,b_t\n1,2,3,true,false\n"), Texts{"f16>f16 RCC 1x2x3"});
}

TEST(Csv, ReadsAitersTables) {
  EXPECT_EQ(reading("gfx,cu_num,B,M,N,K,kernelId,splitK,us,kernelName,tflops,bw,errRatio\n"
                    "gfx942,304,4,1,2,3,7,2,1.5,some_kernel,0.1,2.0,0.0\n"),
            Texts{"f16>f16 RCR 4*1x2x3"});
  EXPECT_EQ(parse("M,N,K,splitK\n1,2,3,2\n").problems.at(0).split_k, 0);
  EXPECT_EQ(reading("M,N,K,q_dtype_w\n1,2,3,torch.int8\n1,2,3,torch.float8_e4m3fn\n"),
            (Texts{"int8>int8 RCR 1x2x3", "e4m3>e4m3 RCR 1x2x3"}));
  const std::string header = "M,N,K,bias,dtype,outdtype,scaleAB,bpreshuffle,libtype,solidx\n";
  EXPECT_EQ(reading(header + "1,2,3,True,torch.float8_e4m3fnuz,torch.bfloat16,True,False,asm,5"),
            Texts{"e4m3fnuz>bf16 RCR 1x2x3 *f32 *f32 +bf16-"});
  EXPECT_TRUE(is_refused(header + "1,2,3,False,torch.half,torch.half,False,True,asm,5",
                         "list:2: swizzleb is 'true', which is not supported"));
}

TEST(Csv, AHashStartsANameOnlyWhereItCannotStartAComment) {
  const List list = parse("name,M,N,K\n#7,1,2,3\n# old,9,9,9\n\"#fc\",4,5,6\n#fc,9,9,9\n#prose\n");
  EXPECT_EQ(sizes(list), (Texts{"1x2x3", "4x5x6"}));
  EXPECT_TRUE(says(list.errors, {"list:5: the # may start a name or a comment"}));
  EXPECT_TRUE(is_refused("name,M,N,K\n#2,1,3 072,3\n", "list:2: n is"));
}

TEST(Csv, AStrayQuoteSwallowsNoCells) {
  const std::string header = "M,N,K,name,type,note\n";
  EXPECT_TRUE(is_refused(header + "1,2,3,5\" disk,f32\n", "list:2: a cell has a stray quote"));
  EXPECT_TRUE(is_refused(header + "1,2,3,5\",f32,3\"\n", "list:2: a cell has a stray quote"));
  EXPECT_EQ(reading(header + "1,2,3,\"5\"\", or so\",f32\n"), Texts{"f32>f32 RCR 1x2x3"});
}

TEST(Csv, NumPysHeaderIsAComment) {
  EXPECT_EQ(reading("# K,M,N\n3.0e+00,1.0e+00,2.0e+00\n# M N K\n4.000000 5.000000 6.000000\n"),
            (Texts{"f16>f16 RCR 1x2x3", "f16>f16 RCR 4x5x6"}));
  EXPECT_EQ(sizes(parse("# K,N,M\nM,N,K\n# N,K,M\n1,2,3\n")), Texts{"1x2x3"});
  EXPECT_EQ(sizes(parse("# M,N,K\nhipblaslt-bench -m 1 -n 2 -k 3\n")), Texts{"1x2x3"});
}

TEST(Csv, JoinedFilesEachKeepTheirHeader) {
  EXPECT_EQ(reading("M,N,K\n1,2,3\nK,N,M,type\n1,2,3,f32\n"),
            (Texts{"f16>f16 RCR 1x2x3", "f32>f32 RCR 3x2x1"}));
}

TEST(Csv, RowsAboveTheHeaderAreNoTitle) {
  EXPECT_TRUE(
      says(parse("fc,1,2,3\nname,M,N,K\nqkv,4,5,6\n").errors, {"list:2: rows stand above"}));
}

TEST(Csv, RowsWithoutAHeaderAskForOne) {
  const List list = parse("\n1, 2, 3\n4, 5, 6\n");
  ASSERT_TRUE(says(list.errors, {"list:2: holds no problems"}));
  EXPECT_TRUE(list.errors[0].cause.ends_with("add a header such as M,N,K"));
}

TEST(Csv, Int8TakesFloatOutputsAndRealFactors) {
  EXPECT_EQ(reading("M,N,K,type,out_type,alpha,bias\n"
                    "1,2,3,int8,bf16,1,0\n1,2,3,int8,f32,0.5,0\n1,2,3,int8,f16,0.5,1\n"),
            (Texts{"int8>bf16 RCR 1x2x3", "int8>f32 RCR 1x2x3", "int8>f16 RCR 1x2x3 +f16-"}));
}

TEST(Csv, ReadsPermutes) {
  const List list =
      parse("type,lengths,in_order,out_order\nf32,2 3 5,0 1 2,1 2 0\nf32,2 3,0 0,0 1\n");
  EXPECT_EQ(std::get<PermuteProblem>(list.problems.at(0).what),
            (PermuteProblem{DataType::f32, 3, {2, 3, 5}, {15, 5, 1}, {1, 10, 2}, 2}));
  EXPECT_TRUE(says(list.errors, {"list:3: permute_scale: input-order names"}));
  EXPECT_TRUE(
      is_refused("lengths,in_order,out_order,batch\n2,0,0,4\n", "list:2: a permute has no"));
}

}  // namespace
}  // namespace profiler
