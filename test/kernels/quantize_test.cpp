// ck::quantize and ck::repack, bit for bit.
#include "ck/quantize.hpp"

#include "quantized.hpp"

namespace profiler::selftest::layers {
namespace {

using ck::bfloat16_t;
using ck::half_t;
using E2m1 = ck::float4_e2m1x2_t;
using E4m3 = ck::float8_e4m3_t;
using E8m0 = ck::float8_e8m0_t;
constexpr ck::Order by_rows = ck::Order::row_major, by_cols = ck::Order::col_major;

using Quantize = DeviceTest;

// The input's gaps hold NaN, which would spoil any block that took them in.
template <class Output, class In, ck::Order InOrder = by_rows>
void expect_quantized(Shape shape, std::vector<float> values) {
  SCOPED_TRACE(testing::Message() << shape.rows << " x " << shape.cols << ", gap " << shape.gap);
  for (float& value : values) value = static_cast<float>(static_cast<In>(value));
  const OnDevice<In> input(shape.laid_out<In>(InOrder, values, NAN));
  for (const bool up : {false, true}) {
    const Output output(shape);
    ASSERT_TRUE(succeeds(ck::quantize(shape.view<InOrder, const In>(input.get()), output.view(),
                                      {.stream = thread_stream(), .round_scales_up = up})));
    EXPECT_TRUE(output.holds(values, up)) << (up ? "with scales rounded up" : "");
  }
}

// The numbers' sizes differ widely, so that neighbouring blocks have different scales.
template <class Output, class In, ck::Order InOrder = by_rows>
void expect_quantized(std::initializer_list<Shape> shapes) {
  std::normal_distribution<float> normal;
  for (const Shape shape : shapes) {
    expect_quantized<Output, In, InOrder>(
        shape, drawn<float>(shape.size(), shape.cols, [&](std::mt19937& engine) {
          return std::ldexp(normal(engine), static_cast<int>(engine() % 16) - 8);
        }));
  }
}

TEST_F(Quantize, TakesAnySizesOrdersAndStrides) {
  for_each_wave_size([] {
    expect_quantized<Quantized<E4m3, float, 1, 128>, bfloat16_t>(
        {{19, 384}, {3, 296, 8, 2}, {17, 333}, {2, 128, 1}, {1, 1}});
    expect_quantized<Quantized<E4m3, float, 1, 128, by_rows, by_cols>, bfloat16_t, by_cols>(
        {{16, 136, 0, 2}});
    expect_quantized<Quantized<E2m1, E8m0, 1, 32, by_rows, by_cols>, half_t>(
        {{18, 288}, {5, 72, 8, 2}, {5, 77, 1}, {3, 34}});
    expect_quantized<Quantized<E2m1, E8m0, 32, 1, by_cols>, half_t, by_cols>({{72, 5}, {37, 3, 1}});
  });
}

TEST_F(Quantize, TakesBlocksOfAnyShape) {
  for_each_wave_size([] {
    expect_quantized<Quantized<E4m3, float, 128, 128, by_cols>, bfloat16_t, by_cols>(
        {{136, 200}, {130, 3, 1, 2}});
    expect_quantized<Quantized<E4m3, float, 1, ck::whole>, float>({{2, 8200}, {3, 77, 0, 2}});
    expect_quantized<Quantized<E4m3, E8m0, 32, 1>, float>({{35, 3}});
  });
}

TEST_F(Quantize, TakesTwoLevelsOfBatches) {
  const Shape shape{2, 40, 0, 6};
  const std::vector<float> values = whole_numbers<float>(shape.size(), 1000, 1);
  const OnDevice<float> input(shape.laid_out<float>(by_rows, values, NAN));
  const Quantized<E4m3, E8m0, 1, 32> output(shape);
  const auto nested = [](auto matrix) {
    matrix.batch = 3;
    return matrix.batched(2, 3 * matrix.batch_stride);
  };
  ASSERT_TRUE(
      succeeds(ck::quantize(nested(shape.view<by_rows>(input.get())),
                            ck::scaled<1, 32>(nested(output.elements()), nested(output.scales())),
                            {.stream = thread_stream()})));
  EXPECT_TRUE(output.holds(values));
}

// Blocks of 32, which hold: each of a type's numbers, each tie between two, and the floats next to
// those ties, under several scales; then the ends of fp32's range; and what is not finite.
std::vector<float> edge_cases(const Format& format) {
  std::vector<float> values;
  const auto add_block = [&](std::initializer_list<float> some) {
    for (const float value : some) values.insert(values.end(), {value, -value});
    values.resize((values.size() + 31) / 32 * 32, 0);
  };
  const auto largest = static_cast<float>(format.largest());
  for (const float scale : {1.0F, 0x1p-127F, 0x1p100F, 0.3F, 1.9999999F, 7.0F}) {
    for (int code = 0; code < format.largest_code; ++code) {
      const auto tie =
          static_cast<float>(format.value_of(code) + format.value_of(code + 1)) / 2 * scale;
      add_block({largest * scale, static_cast<float>(format.value_of(code)) * scale, tie,
                 std::nextafter(tie, 0.0F), std::nextafter(tie, INFINITY)});
    }
  }
  for (const float amax : {0.0F, FLT_TRUE_MIN, FLT_MIN / 3, FLT_MIN, 0x1p-120F, 9e-5F, 1e-4F, 2e-4F,
                           std::nextafter(largest, INFINITY), std::nextafter(512.0F, 0.0F), 512.0F,
                           FLT_MAX, INFINITY, NAN}) {
    add_block({1e-45F * (amax > 0 ? 1.0F : 0.0F), amax, amax / 3, std::min(1.0F, amax / 100)});
  }
  return values;
}

template <class... T>
void expect_edge_cases() {
  const auto expect = []<class Element>(std::type_identity<Element> /*type*/) {
    const std::vector<float> values = edge_cases(format_of<Element>);
    const Shape shape{1, static_cast<int>(values.size())};
    SCOPED_TRACE(ck::detail::info(ck::detail::data_type<Element>).name);
    expect_quantized<Quantized<Element, E8m0, 1, 32>, float>(shape, values);
    expect_quantized<Quantized<Element, float, 1, 32>, float>(shape, values);
  };
  (expect(std::type_identity<T>{}), ...);
}

TEST_F(Quantize, RoundsEveryCodeAndTheExtremeScales) {
  expect_edge_cases<E2m1, E4m3, ck::float8_e5m2_t, ck::float8_e4m3_fnuz_t,
                    ck::float8_e5m2_fnuz_t>();
}

// These were worked out from the rules, and so check the reference too.
TEST_F(Quantize, GivesKnownCodes) {
  const OnDevice<float> input({7, -0.0F, 2.5F, -0.75F, 0.25F, 5});
  const auto x = ck::row_major(input.get(), 1, 6);
  const auto codes_of = [&](const auto& output, bool up, std::size_t bytes) {
    EXPECT_TRUE(succeeds(ck::quantize(x, output.view(), {thread_stream(), up})));
    const std::vector<std::uint8_t> codes = output.read_codes();
    std::vector<std::uint32_t> all(codes.begin(), codes.begin() + static_cast<int>(bytes));
    all.push_back(output.read_scales()[0]);
    return all;
  };
  using Codes = std::vector<std::uint32_t>;
  const Quantized<E2m1, E8m0, 1, 32> mxfp4({1, 6});
  EXPECT_EQ(codes_of(mxfp4, false, 3), (Codes{0x87, 0xa4, 0x60, 127}));
  EXPECT_EQ(codes_of(mxfp4, true, 3), (Codes{0x86, 0x92, 0x40, 128}));
  const Quantized<E4m3, float, 1, 32> fp8({1, 6});
  EXPECT_EQ(codes_of(fp8, false, 6), (Codes{0x7e, 0x80, 0x72, 0xe4, 0x58, 0x7a, 0x3c800000}));
}

TEST_F(Quantize, BadCallsAreRefusedAndWriteNothing) {
  const OnDevice<float> input(std::vector<float>(4 * 70, 1));
  const auto x = ck::row_major(input.get(), 4, 70);
  const Quantized<E2m1, E8m0, 1, 32> output({4, 70});
  const auto q = output.elements();
  const auto s = output.scales();
  const auto refusal = [](const auto& from, const auto& elements, const auto& scales,
                          const char* cause) {
    return is_refused(ck::quantize(from, ck::scaled<1, 32>(elements, scales), {thread_stream()}),
                      cause);
  };
  EXPECT_TRUE(refusal(x, q, ck::row_major(s.data, 4, 2), "in blocks of 1 x 32 need 4 x 3"));
  EXPECT_TRUE(refusal(ck::row_major(x.data, 3, 70), q, s, "but the input is 3 x 70"));
  EXPECT_TRUE(refusal(x.batched(2, 0), q.batched(2, 280), s, "the output needs 2 of 4 x 3"));
  EXPECT_TRUE(refusal(ck::row_major(x.data, -4, 70), q, s, "sizes must be from 0"));
  EXPECT_TRUE(refusal(x, ck::row_major(q.data, 4, 70, 71), s, "must be multiples of 2"));
  EXPECT_TRUE(
      refusal(x, ck::row_major(q.data, 4, 70, 72).packed_as(ck::Packing::awq), s, "plainly"));
  EXPECT_TRUE(refusal(x, ck::row_major(q.data, 4, 70, 68), s, "elements overlap"));
  EXPECT_TRUE(refusal(x, q, ck::row_major(s.data, 4, 3, 0), "elements overlap"));
  EXPECT_TRUE(refusal(x, q, ck::row_major<E8m0>(nullptr, 4, 3), "scales is a null pointer"));
  EXPECT_TRUE(
      refusal(x, q, ck::row_major(reinterpret_cast<E8m0*>(q.data), 4, 3), "overlaps the output"));
  EXPECT_TRUE(
      refusal(x, ck::row_major(reinterpret_cast<E2m1*>(x.data), 4, 70), s, "overlaps the input"));
  EXPECT_TRUE(succeeds(
      ck::quantize(ck::row_major<float>(nullptr, 0, 70),
                   ck::scaled<1, 32>(ck::row_major(q.data, 0, 70), ck::row_major(s.data, 0, 3)))));
  EXPECT_TRUE(output.holds({}));
}

// A checkpoint's words, from the code of each k and n, as GPTQ's and AWQ's own packers make them.
TEST_F(Quantize, RepackGivesThePlainOrderAlongK) {
  using Words = std::vector<std::uint32_t>;
  constexpr int experts = 2, k = 268, n = 72, ld = 288, padded_k = 272;
  const auto codes =
      drawn<std::uint32_t>(experts * k * n, 1, [](auto& engine) { return engine() % 16; });
  Words gptq(experts * padded_k * n / 8), awq(experts * k * n / 8), plain(awq.size());
  Words expected(experts * n * ld / 8, ~0U);
  for (int i = 0; i < experts * k * n; ++i) {
    constexpr int awq_place[] = {0, 4, 1, 5, 2, 6, 3, 7};
    const int expert = i / n / k, row = i / n % k, col = i % n;
    gptq[(expert * padded_k + row) / 8 * n + col] |= codes[i] << 4 * (row % 8);
    awq[i / 8] |= codes[i] << 4 * awq_place[col % 8];
    plain[i / 8] |= codes[i] << 4 * (col % 8);
    std::uint32_t& word = expected[((expert * n + col) * ld + row) / 8];
    word = (row % 8 == 0 ? 0 : word) | codes[i] << 4 * (row % 8);
  }
  const auto as_int4 = [](const OnDevice<std::uint32_t>& words) {
    return reinterpret_cast<ck::int4x2_t*>(words.get());
  };

  for_each_wave_size([&] {
    for (const auto& [packing, words] : {std::pair{ck::Packing::gptq, gptq},
                                         {ck::Packing::awq, awq},
                                         {ck::Packing::plain, plain}}) {
      const OnDevice<std::uint32_t> source(words), copy(Words(expected.size(), ~0U));
      const auto from = ck::row_major<const ck::int4x2_t>(as_int4(source), k, n)
                            .packed_as(packing)
                            .batched(experts, std::ssize(words) * 8 / experts);
      const auto to = [&](ck::int4x2_t* data, int cols, int its_ld) {
        return ck::repack(from, ck::col_major(data, k, cols, its_ld).batched(experts, n * ld),
                          thread_stream());
      };
      EXPECT_TRUE(is_refused(to(as_int4(copy), n, k), "strides must be multiples of 8"));
      EXPECT_TRUE(is_refused(to(as_int4(copy) + 2, n, ld), "not aligned to 4 bytes"));
      EXPECT_TRUE(is_refused(to(as_int4(copy), n - 1, ld), "the source is 2 of 268 x 72"));
      EXPECT_TRUE(is_refused(to(as_int4(source), n, ld), "the copy overlaps the source"));
      ASSERT_TRUE(succeeds(to(as_int4(copy), n, ld)));
      EXPECT_TRUE(has_bits(copy.read(), expected));
    }
  });
}

}  // namespace
}  // namespace profiler::selftest::layers
