// Scaled, 4-bit and gated problems: their numbers, their verifier, and the commands that run them.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "lists/lists.hpp"
#include "problem/text.hpp"
#include "runtime/runtime.hpp"
#include "shell.hpp"
#include "time/profile.hpp"

namespace profiler {
namespace {

constexpr const char* quantised_header = "M,N,K,a_type,b_type,out_type,scaling,zero_points,gated\n";

Problem quantised(const std::string& row) {
  return read_list_text(quantised_header + row, "list").problems.at(0);
}

TEST(Numbers, NarrowCodesAreThoseOfTheirSpecifications) {
  const double magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  for (int code = 0; code < 16; ++code) {
    const auto pair = static_cast<std::byte>(code | (15 - code) << 4);
    const double value = code < 8 ? magnitudes[code] : -magnitudes[code - 8];
    EXPECT_EQ(decode(DataType::e2m1, &pair, 0), value);
    EXPECT_EQ(int(encode(DataType::e2m1, std::array{value})[0]), code);
    EXPECT_EQ(decode(DataType::i4, &pair, 0), code - 8);
    EXPECT_EQ(decode(DataType::i4, &pair, 1), 7 - code);
  }
  EXPECT_EQ(rounded_to(DataType::e2m1, {0.25, 0.75, 2.5, 5, -100}), (Values{0, 1, 2, 4, -6}));
  const std::array codes{std::byte{0}, std::byte{127}, std::byte{254}, std::byte{255}};
  EXPECT_EQ(decode(DataType::e8m0, codes.data(), 0), 0x1p-127);
  EXPECT_EQ(decode(DataType::e8m0, codes.data(), 1), 1);
  EXPECT_EQ(decode(DataType::e8m0, codes.data(), 2), 0x1p127);
  EXPECT_TRUE(std::isnan(decode(DataType::e8m0, codes.data(), 3)));
}

TEST(Numbers, RandomWeightsTakeEveryCode) {
  for (const DataType type : {DataType::i4, DataType::e2m1}) {
    std::array<std::byte, 200> bytes{};
    RandomValues(type, reals(0, 1), 1).write(bytes.data(), 0, 2 * bytes.size());
    std::set<std::byte> low, high;
    for (const std::byte pair : bytes) {
      low.insert(pair & std::byte{15});
      high.insert(pair >> 4);
    }
    EXPECT_EQ(low.size() + high.size(), 32);
  }
}

// Otherwise nearly every result would be infinite, which hides any error.
TEST(Numbers, AGatedLayersActivationsAreSmallInEveryDistribution) {
  const Problem layer = quantised("4,8,4096,f16,int8,,channel,,yes");
  for (const Distribution values : {integers(-5, 5), reals(-1, 1), Distribution{}}) {
    EXPECT_LT(InputValues(layer, {values}).a.largest(), 0.1);
  }
}

TEST(QuantisedWork, CountsTheStoredBitsAndTheScales) {
  const Work weights = work_of(quantised("3,10,300,f16,int4,,group128,yes"));
  EXPECT_EQ(weights.flop, 2 * 3 * 10 * 300);
  EXPECT_EQ(weights.bytes, 3 * 300 * 2 + 3000 / 2 + 30 * 2 + 30 / 2 + 3 * 10 * 2);
  EXPECT_EQ(work_of(quantised("3,130,300,e4m3,e4m3,,block128")).bytes,
            900 + 39000 + (3 * 3 + 3 * 2) * 4 + 390 * 2);
  const Work layer = work_of(quantised("3,10,64,bf16,e2m1,,mx32,,yes"));
  EXPECT_EQ(layer.flop, 2 * 3 * 10 * 64);
  EXPECT_EQ(layer.bytes, 3 * 64 * 2 + 640 / 2 + 20 + 3 * 5 * 2);
}

using QuantisedVerifier = DeviceTest;

// The library's kernel, on operands of which `spoil` has changed a copy of one.
template <class Choose>
Kernel on_spoiled(const Problem& problem, const Extent& extent, const Choose& pointer_in,
                  const std::function<void(std::vector<std::byte>&)>& spoil) {
  return {[=](Operands x) {
    const void*& pointer = pointer_in(x);
    std::vector<std::byte> bytes(extent.bytes());
    copy_bytes(bytes.data(), static_cast<const std::byte*>(pointer), bytes.size(),
               hipMemcpyDeviceToHost);
    spoil(bytes);
    const DeviceBuffer copy(bytes.size());
    copy_bytes(copy.data(), bytes.data(), bytes.size(), hipMemcpyHostToDevice);
    pointer = copy.data();
    x.problem = problem.gemm();
    x.functor = &problem.formula;
    ck::Status status = run_best(runtime::instances(key_of(problem)), x);
    require(hipStreamSynchronize(x.stream), "running the kernel");
    return status;
  }};
}

TEST_F(QuantisedVerifier, CatchesOneWrongScaleOrZeroPointAndSwappedNibbles) {
  using Bytes = std::vector<std::byte>;
  // NOLINTBEGIN(*-return-const-ref-from-parameter): each names a pointer that is to be replaced.
  const auto b = [](Operands& x) -> const void*& { return x.b; };
  const auto a_scales = [](Operands& x) -> const void*& { return x.a_scales.scales; };
  const auto b_scales = [](Operands& x) -> const void*& { return x.b_scales.scales; };
  const auto up_zeros = [](Operands& x) -> const void*& { return x.up_scales.zeros; };
  // NOLINTEND(*-return-const-ref-from-parameter)
  const auto swap_nibbles = [](Bytes& bytes) {
    for (std::byte& pair : std::span(bytes).first(8)) pair = pair << 4 | pair >> 4;
  };
  for (const Distribution values : {integers(-5, 5), reals(-1, 1)}) {
    for (const char* row : {"9,10,320,e4m3,e4m3,f32,block128", "9,10,320,e4m3,e4m3,f32,mx32",
                            "9,10,320,e2m1,e2m1,f16,mx32", "9,10,320,f16,int4,f32,group128",
                            "9,10,320,bf16,int4,bf16,group32,yes,yes"}) {
      SCOPED_TRACE(row);
      const Problem problem = quantised(row);
      const Extents extents = extents_of(problem);
      Fixture fixture(problem, {.inputs = {values}});
      const auto verdict = [&](const Extent& extent, const auto& pointer, const auto& spoil) {
        return fixture.run(on_spoiled(problem, extent, pointer, spoil)).verdict;
      };
      EXPECT_EQ(verdict(extents.b, b, [](Bytes&) {}), Verdict::verified);
      for (const Part part : {Part::a_scales, Part::b_scales}) {
        if (!extents.parts.contains(part)) continue;
        const Extent& scales = extents.parts.at(part);
        // The second scale doubles if it is E8M0, and else grows by an eighth.
        const auto grow = [&](Bytes& bytes) {
          const double factor = scales.type == DataType::e8m0 ? 2 : 1.125;
          const std::array grown{factor * decode(scales.type, bytes.data(), 1)};
          std::ranges::copy(encode(scales.type, grown), &bytes[info(scales.type).bytes]);
        };
        EXPECT_EQ(part == Part::a_scales ? verdict(scales, a_scales, grow)
                                         : verdict(scales, b_scales, grow),
                  Verdict::wrong);
      }
      if (is_4_bit(extents.b.type)) {
        EXPECT_EQ(verdict(extents.b, b, swap_nibbles), Verdict::wrong);
      }
      if (!extents.parts.contains(Part::up_zeros)) continue;
      const auto flip = [](Bytes& bytes) { bytes[0] ^= std::byte{1}; };
      EXPECT_EQ(verdict(extents.parts.at(Part::up_zeros), up_zeros, flip), Verdict::wrong);
    }
  }
}

// The second window lies beyond the first tile's columns, of which a gated layer has twice as many.
TEST_F(QuantisedVerifier, ASampleOfAGatedLayerRunsTheWorkgroupsOfItsWindows) {
  if (!emulated) GTEST_SKIP() << "only the emulator runs samples";
  const Problem problem = quantised("3,1200,32,bf16,int4,,group32,yes,yes");
  const Kernel kernel = candidates_of(problem, runtime::instances(key_of(problem))).back().kernel;
  const Outcome outcome = Fixture(problem, {}, {{0, 0, 0, 3, 8}, {0, 0, 512, 3, 88}}).run(kernel);
  EXPECT_EQ(outcome.verdict, Verdict::verified) << outcome.message;
  EXPECT_LT(outcome.share, 1);
}

// One row of A by one group of weights, on the host, with each weight rounded to a type.
Kernel with_weights_in(DataType type) {
  return {[=](const Operands& x) {
    constexpr int n = 16, k = 32;
    const auto fetch = [](const void* from, std::size_t size) {
      std::vector<std::byte> bytes(size);
      copy_bytes(bytes.data(), static_cast<const std::byte*>(from), size, hipMemcpyDeviceToHost);
      return bytes;
    };
    const auto a = fetch(x.a, 2 * k), b = fetch(x.b, n * k / 2);
    const auto scales = fetch(x.b_scales.scales, 2 * n);
    Values sums(n);
    for (int i = 0; i < n * k; ++i) {
      const double weight =
          decode(DataType::i4, b.data(), i) * decode(DataType::f16, scales.data(), i / k);
      sums[i / k] += decode(DataType::f16, a.data(), i % k) * rounded_to(type, {weight})[0];
    }
    copy_bytes(static_cast<std::byte*>(x.d), encode(DataType::f32, sums).data(), 4 * n,
               hipMemcpyHostToDevice);
    return ck::Status{};
  }};
}

TEST_F(QuantisedVerifier, AllowsWeightsThatAreRoundedOnceToTheInputsTypeAndNoCoarser) {
  Fixture fixture(quantised("1,16,32,f16,int4,f32,group32"), {.inputs = {reals(-1, 1)}});
  EXPECT_EQ(fixture.run(with_weights_in(DataType::f64)).verdict, Verdict::verified);
  EXPECT_EQ(fixture.run(with_weights_in(DataType::f16)).verdict, Verdict::verified);
  EXPECT_EQ(fixture.run(with_weights_in(DataType::bf16)).verdict, Verdict::wrong);
}

TEST_F(QuantisedVerifier, EachCopyForTimingHasItsOwnScalesWithTheSameValues) {
  const Problem problem = quantised("4,8,64,bf16,int4,,group32,yes,yes");
  const DeviceOperands operands(problem, InputValues(problem, {normal()}), 3);
  const auto pointers = [&](int copy) {
    const Operands x = operands.at(copy);
    return std::array{x.b_scales.scales, x.b_scales.zeros, x.up, x.up_scales.scales,
                      x.up_scales.zeros};
  };
  const auto first_byte = [](const void* from) {
    std::byte byte{};
    copy_bytes(&byte, static_cast<const std::byte*>(from), 1, hipMemcpyDeviceToHost);
    return byte;
  };
  for (std::size_t i = 0; i < pointers(0).size(); ++i) {
    EXPECT_NE(pointers(0)[i], pointers(2)[i]);
    EXPECT_EQ(first_byte(pointers(0)[i]), first_byte(pointers(2)[i]));
  }
}

class QuantisedCommands : public InEmptyFolder {
  void SetUp() override {
    InEmptyFolder::SetUp();
    if (const ck::Status& status = current_device().status; !status) {
      GTEST_SKIP() << status.message();
    }
  }
};

TEST_F(QuantisedCommands, ASweepVerifiesEachFormatAndStoresItApart) {
  std::ofstream("a.csv") << "M,N,K,a_type,b_type,out_type,scaling,zero_points,gated,layout,batch\n"
                            "5,136,200,e4m3,e4m3,,block128,,,,2\n"
                            "5,136,200,fp8,fp8,,mx32,,,,2\n"
                            "5,9,77,e2m1,e2m1,f16,mx32,,,CRC\n"
                            "9,5,256,int4,f16,,group128,,,RCC\n"
                            "5,18,99,bf16,int4,,group32,yes,yes,RRR,2\n";
  ASSERT_TRUE(gives(profiler("sweep a.csv --init reals --db a.db"), 0, "5 problems: 5 verified"));
  const std::vector<std::string> runs = lines_with(profiler("report a.db --json").out);
  ASSERT_EQ(runs.size(), 5);
  EXPECT_EQ(nlohmann::json::parse(runs[1])["scaling"], "mx32");
  const auto layer = nlohmann::json::parse(runs[4]);
  EXPECT_TRUE(layer["b_type"] == "int4" && layer["zero_points"] == true &&
              layer["gated"] == "apart")
      << layer;
  EXPECT_TRUE(gives(profiler("report a.db --csv"), 0, "5x136x200 batch=2 scaling=block128"));
  EXPECT_EQ(
      lines_with(profiler("sweep a.csv --init reals --db a.db --resume").err, "stored: ").size(),
      5);
}

TEST_F(QuantisedCommands, NoInterpretedKernelStandsInForScales) {
  // The package has a stand-in for these types without scales.
  std::ofstream("a.csv") << quantised_header << "4,8,64,f16,int8,,group64\n";
  const Output output = profiler("sweep a.csv");
  EXPECT_TRUE(gives(output, 2, "the kernels f16-int8-f16-RC-b_64x1_f16 are missing"));
}

TEST_F(QuantisedCommands, ComposableKernelsPrintTheirOwnLines) {
  const struct {
    const char *arguments, *scales, *best;
  } commands[] = {
      {"gemm_ab_scale 7 1 1 1 1 0 1 3 136 256 -1 -1 -1",
       "b1_k_n: dim 2, lengths {2, 2}, strides {1, 2}\ne_m_n: ",
       "bf16 ALayout =  RowMajor BLayout =  ColumnMajor M = 3 N = 136 K = 256 StrideA = 256 "
       "StrideB = 256 StrideE = 136 : "},
      {"gemm_b_scale 8 1 1 1 2 0 1 3 8 256 -1 -1 -1 2",
       "b1_k_n: dim 2, lengths {2, 8}, strides {1, 2}\nc_m_n: ",
       "f16 ALayout =  RowMajor BLayout =  ColumnMajor M = 3 N = 8 K = 256 StrideA = 256 StrideB = "
       "256 StrideC = 8 KBatch = 2 : "},
      {"gemm_mx 0 2 1 0 0 1 3 8 64", "a_m_k_scale: dim 2, lengths {3, 2}, strides {2, 1}\nb_k_n: ",
       "f16 ALayout = RowMajor BLayout = ColumnMajor CLayout = RowMajor M = 3 N = 8 K = 64 StrideA "
       "= 64 StrideB = 64 StrideC = 8 KBatch = 1 : "}};
  for (const auto& [arguments, scales, best] : commands) {
    const Output output = profiler(arguments);
    EXPECT_TRUE(gives(output, 0, scales));
    EXPECT_TRUE(holds(output.out, std::string("\nBest Perf for datatype = ") + best));
    EXPECT_TRUE(holds(output.out, ", KBatch "));
  }
}

TEST(QuantisedOperation, ReadsItsBlocksAndEitherFormOfItsCounts) {
  const auto text = [](const char* line) { return shape_text(parse(line).problem); };
  EXPECT_EQ(text("gemm_ab_scale 7 1 1 1 1 0 1 3 5 7 -1 -1 -1"), "3x5x7 scaling=block128");
  EXPECT_EQ(text("gemm_ab_scale 7 1 0 1 1 0 1 3 5 7 -1 -1 -1"),
            "3x5x7 scaling=A:f32[128x128],B:f32[128x128]");
  EXPECT_EQ(text("gemm_b_scale 8 1 0 1 1 0 1 3 5 7 -1 -1 -1 1"), "3x5x7 scaling=group64");
  EXPECT_EQ(type_text(parse("gemm_mx 2 1 1 1 0 1 3 5 7 8 9 10").problem), "e4m3>bf16");
  const Request older = parse("gemm_ab_scale 7 1 1 1 1 0 1 3 5 7 -1 -1 -1 4 20 8");
  EXPECT_TRUE(older.problem.split_k == 1 && older.method.timer.warmup == 4);
  const Request newer = parse("gemm_ab_scale 7 1 1 1 1 0 1 3 5 7 -1 -1 -1 4 20 8 2");
  EXPECT_TRUE(newer.problem.split_k == 4 && newer.method.timer.warmup == 20);
  EXPECT_TRUE(gives(profiler("gemm_b_scale 8 1 2 1 1 0 1 3 5 7 -1 -1 -1 1"), 2, "block is 2"));
  EXPECT_TRUE(gives(profiler("gemm_mx 3 1 1 1 0 1 3 5 7"), 2, "is not implemented"));
}

TEST(QuantisedModel, ExplainAndPredictAgreeOnAnyChip) {
  const Output output = profiler(
      "explain 16 4096 4096 --type bf16 --b-type int4 --scaling group128 --zero-points --target "
      "gfx950 --json");
  ASSERT_TRUE(gives(output, 0, "bf16xint4>bf16 RCR 16x4096x4096 scaling=group128 zero_points"));
  const Output predicted = shell(
      R"(echo '{"problems": [{"m": 16, "n": 4096, "k": 4096, "a_type": "bf16", "b_type": "int4", )"
      R"("scaling": "group128", "zero_points": true}]}' | )" +
      ck_profiler + "predict gfx950");
  EXPECT_EQ(nlohmann::json::parse(predicted.out)["picks"][0][0],
            nlohmann::json::parse(output.out)["us"]);
  EXPECT_TRUE(gives(profiler("explain 8 8 64 --type fp8 --scaling mx32 --target gfx942"), 0,
                    "gemm e4m3>bf16 "));
  EXPECT_TRUE(gives(profiler("explain 8 8 64 --scaling mx32 --target gfx942"), 2, "A is f16"));
}

}  // namespace
}  // namespace profiler
