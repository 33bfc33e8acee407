// The quantising epilogue. The inputs are small whole numbers and powers of two, so the fp32
// results are exact, and their codes and scales must be the reference's, bit for bit.
#include <numeric>

#include "ck/gemm.hpp"
#include "ck/kernel/common/launch_whole.hpp"
#include "quantized.hpp"

namespace profiler::selftest::layers {

// Stores its tile as the wgmma kernel does, in parts of 16 x 32, and so lets the emulator run that
// way too. It takes B for the identity, and its accumulators from A. In the unnamed namespace, nvcc
// would warn of the members that only other back ends read.
template <class Epilogue>
class NarrowPartsKernel {
  static constexpr ck::detail::EpilogueTile part{.rows = 16, .cols = 32, .element_bytes = 4};

 public:
  static constexpr ck::GemmShape tile{32, 256, 32};
  static constexpr ck::detail::TargetSet targets = ck::detail::targets::all;
  static constexpr int threads = 64, lds_bytes = part.bytes(), occupancy = 1;

  NarrowPartsKernel(const ck::detail::GemmCall& call, const ck::detail::KSplit& split)
      : scheduler_(call, split, {}),
        epilogue_(call),
        partials_(call, split),
        a_(static_cast<const float*>(call.a)) {}

  [[nodiscard]] int workgroups() const { return scheduler_.count(); }
  static ck::detail::Region output_of(int /*workgroup*/) { return {}; }

  CK_DEVICE void run() const {
    using namespace ck::detail;
    using Store = TeamStore<part, threads, false, 8, Epilogue>;
    const auto work = scheduler_.work(arch::block_index());
    std::byte* const lds = arch::shared_memory<lds_bytes>();
    const int thread = arch::thread_index(), n = epilogue_.cols();
    arch::begin_kernel();
    const auto write = [&](int /*pass*/, OutputCorner at) {
      for (int i = thread; i < 16 * 32; i += threads) {
        const int row = at.row + i / 32, col = at.col + i % 32;
        const bool is_own =
            row < at.end_row && col >= work.first_k && col < work.first_k + work.depth;
        write_epilogue_tile<part>(
            lds, 0, epilogue_tile_offset<part>(i / 32, i % 32),
            Vec<float, 1>{is_own ? arch::global_load(a_ + (row * n + col)) : 0});
      }
    };
    Store(epilogue_, {work.batch, work.row, work.col, work.end_row, n}, lds, thread)
        .run(
            partials_, work, 16,
            [](int pass) { return typename Store::Part{pass / 8 * 16, pass % 8 * 32}; }, write);
  }

 private:
  ck::detail::TileScheduler scheduler_;
  Epilogue epilogue_;
  ck::detail::Partials<float> partials_;
  const float* a_;
};

namespace {

using ck::col_major;
using ck::half_t;
using ck::row_major;
using ck::detail::Target;

using QuantizedOutput = DeviceTest;

// Of a row of one packed matrix with a row of another.
template <class A, class B>
float dot_of_rows(const std::vector<A>& a, int a_row, const std::vector<B>& b, int b_row, int k) {
  float sum = 0;
  for (int i = 0; i < k; ++i)
    sum += static_cast<float>(a[a_row * k + i]) * static_cast<float>(b[b_row * k + i]);
  return sum;
}

template <class F>
std::vector<float> table_of(int rows, int cols, const F& value_at) {
  std::vector<float> values(static_cast<std::size_t>(rows) * cols);
  for (int i = 0; i < rows * cols; ++i) values[i] = value_at(i / cols, i % cols);
  return values;
}

// The last block and the last vector of a row are partial, and the bias ends its allocation.
TEST_F(QuantizedOutput, CombinesWithBatchesABiasAndSplits) {
  static constexpr ck::GemmConfig config{.tile = {32, 64, 64}, .waves = {1, 1, 2}, .stages = 1};
  constexpr int batch = 2, m = 35, n = 107, k = 704;
  const auto a = whole_numbers<half_t>(batch * m * k, 3, 1), b = whole_numbers<half_t>(n * k, 3, 2);
  const auto bias = whole_numbers<half_t>(n, 100, 3);
  const auto results = [&](float alpha) {
    return table_of(batch * m, n, [&](int row, int col) {
      return alpha * dot_of_rows(a, row, b, col, k) + static_cast<float>(bias[col]);
    });
  };
  const std::vector<float> usual = results(0.5F), without_product = results(0);
  for_each_device([&] {
    const OnDevice<half_t> given_a(a), given_b(b), given_bias(bias);
    const auto run = [&](int gap, ck::GemmOptions options, const std::vector<float>& expected) {
      const Quantized<ck::float4_e2m1x2_t, ck::float8_e8m0_t, 1, 32> output({m, n, gap, batch});
      options.stream = thread_stream();
      const ck::Status status = ck::gemm<config>(
          row_major(given_a.get(), m, k).batched(batch, m * k), col_major(given_b.get(), k, n),
          output.view(), ck::plus(row_major(given_bias.get(), 1, n)), options);
      return status ? output.holds(expected, options.round_scales_up) : succeeds(status);
    };
    EXPECT_TRUE(run(5, {.alpha = 0.5, .split_k = 1}, usual));
    EXPECT_TRUE(run(1, {.alpha = 0.5, .split_k = 11, .round_scales_up = true}, usual));
    EXPECT_TRUE(run(5, {.alpha = 0}, without_product));
  });
}

// DeepSeek-V3's first product: gathered block-fp8 rows, by expert, gated, into blocks of 1 x 128.
TEST_F(QuantizedOutput, CombinesWithAGatedLayerOfExperts) {
  using Fp8 = ck::float8_e4m3_t;
  static constexpr ck::GemmConfig config{
      .tile = {32, 256, 64}, .waves = {1, 4}, .stages = 1, .xdl_size = 32};
  constexpr int tokens = 9, rows = 40, experts = 3, n = 256, k = 128;
  const std::vector<std::int32_t> counts{34, 0, 3};
  const auto indices = drawn<std::int32_t>(rows, 1, [](auto& engine) { return engine() % tokens; });
  const auto x = whole_numbers<Fp8>(tokens * k, 2, 2),
             w = whole_numbers<Fp8>(experts * 2 * n * k, 2, 3);
  const auto power_of_two = [](auto& engine) {
    return 1.0F / static_cast<float>(1 << engine() % 4);
  };
  const auto x_scales = drawn<float>(tokens, 4, power_of_two);
  const auto w_scales = drawn<float>(experts * 2 * n / 128, 5, power_of_two);
  const std::vector<float> expected = table_of(counts[0] + counts[2], n, [&](int row, int col) {
    const auto sum = [&](int in_expert) {
      const int own = (row < counts[0] ? 0 : 2) * 2 * n + in_expert;
      return dot_of_rows(x, indices[row], w, own, k) * x_scales[indices[row]] * w_scales[own / 128];
    };
    return std::max(sum(col), 0.0F) * sum(n + col);
  });
  for_each_device([&] {
    const OnDevice<Fp8> given_x(x), given_w(w);
    const OnDevice<float> given_x_scales(x_scales), given_w_scales(w_scales);
    const OnDevice<std::int32_t> given_counts(counts), given_indices(indices);
    const auto a = ck::scaled<1, 128>(row_major(given_x.get(), tokens, k),
                                      row_major(given_x_scales.get(), tokens, 1));
    const auto b = ck::scaled<128, 128>(
        col_major(given_w.get(), k, 2 * n).batched(experts, 2 * n * k),
        col_major(given_w_scales.get(), 1, 2 * n / 128).batched(experts, 2 * n / 128));
    for (const int split_k : {1, 2}) {
      const Quantized<Fp8, float, 1, 128, ck::Order::row_major, ck::Order::col_major> output(
          {rows, n});
      ASSERT_TRUE(succeeds(ck::gemm<config>(
          ck::by_expert(ck::gathered(a, given_indices.get(), rows), given_counts.get()),
          ck::gated_joined(b), output.view(), ck::relu(),
          {.stream = thread_stream(), .split_k = split_k})));
      EXPECT_TRUE(output.holds(expected)) << "split_k " << split_k;
    }
  });
}

// A product without an epilogue, whose output has blocks of 1 x 128. One row of A holds an
// infinity.
template <class B, ck::GemmConfig... Config>
void expect_plain_product(int m, int n, int k, int split_k) {
  SCOPED_TRACE(testing::Message() << m << " x " << n << " x " << k << ", split_k " << split_k);
  auto a = whole_numbers<half_t>(m * k, 3, 1);
  const auto b = whole_numbers<B>(n * k, 3, 2);
  if (k != 0) a[k] = static_cast<half_t>(INFINITY);
  const OnDevice<half_t> given_a(a);
  const OnDevice<B> given_b(b);
  const Quantized<ck::float8_e4m3_t, float, 1, 128> output({m, n});
  ASSERT_TRUE(succeeds(ck::gemm<Config...>(row_major(given_a.get(), m, k),
                                           col_major(given_b.get(), k, n), output.view(),
                                           {.stream = thread_stream(), .split_k = split_k})));
  EXPECT_TRUE(output.holds(
      table_of(m, n, [&](int row, int col) { return dot_of_rows(a, row, b, col, k); })));
}

// Mixed inputs have the shortest table.
TEST_F(QuantizedOutput, TheDefaultCallFindsATileOfWholeBlocks) {
  for_each_device([] {
    expect_plain_product<std::int8_t>(20, 200, 256, 0);
    expect_plain_product<std::int8_t>(3, 129, 0, 0);
    expect_plain_product<std::int8_t>(17, 133, 37, 0);
  });
}

// That kernel's epilogue tile is narrower than a block.
TEST_F(QuantizedOutput, RunsOnTheWgmmaKernel) {
  static constexpr ck::GemmConfig config{
      .tile = {128, 256, 64}, .waves = {2, 1}, .stages = 4, .family = ck::Family::wgmma};
  if (!ck::detail::has_instruction(ck::detail::current_device().target, config))
    GTEST_SKIP() << "the device has no wgmma";
  for (const int split_k : {1, 3, ck::stream_k})
    expect_plain_product<half_t, config>(200, 421, 512, split_k);
}

TEST_F(QuantizedOutput, ABlockMayBeWiderThanTheEpilogueTile) {
  using namespace ck::detail;
  using Fp8 = ck::float8_e4m3_t;
  using Kernel = NarrowPartsKernel<QuantizingEpilogue<float, Unchanged, Fp8, float, 128>>;
  constexpr int m = 37, n = 421;
  const std::vector<float> values = whole_numbers<float>(m * n, 100000, 1);
  for_each_wave_size([&] {
    const OnDevice<float> a(values);
    for (const int slices : {1, 14}) {
      const Quantized<Fp8, float, 1, 128> output({m, n});
      const auto all = views(row_major(a.get(), m, n), row_major(a.get(), n, n), output.view(),
                             output.view(), Linear{});
      GemmCall call = canonical(all.call({.split_k = slices}));
      call.workspace_bytes = workspace_bytes(call.problem, slices);
      const OnDevice<std::uint8_t> workspace(std::vector<std::uint8_t>(call.workspace_bytes));
      call.workspace = workspace.get();
      const KSplit split(call.problem, Kernel::tile, slices, 1);
      ASSERT_EQ(std::max(split.slices, 1), slices);
      ASSERT_TRUE(succeeds(launch_whole(Kernel(call, split), thread_stream())));
      EXPECT_TRUE(output.holds(values)) << slices << " slices";
    }
  });
}

// So that a call without a config takes every valid problem, on every chip.
TEST(QuantizedOutputTables, HaveAnUnalignedKernelAndOnlyWholeBlocks) {
  using namespace ck::detail;
  using enum DataType;
  constexpr ScaleFormat mx{1, 32, e8m0};
  struct Operands {
    DataType a, b;
    ScaleFormat of_a{}, of_b{};
  };
  const Operands all[] = {{bf16, bf16},
                          {f16, i8},
                          {e4m3, e4m3},
                          {e5m2_fnuz, e5m2_fnuz},
                          {i8, i8},
                          {f32, f32},
                          {e4m3, e4m3, {1, 128, f32}, {128, 128, f32}},
                          {e4m3, e4m3, mx, mx},
                          {e2m1, e2m1, mx, mx},
                          {bf16, e2m1, {}, mx},
                          {f16, i4, {}, {1, 128, f16, true}},
                          {i4, f16, {1, 64, f16}}};
  for (int index = 0; index < target_count * 2 * 3 * 3; ++index) {
    const auto target = static_cast<Target>(index / 18);
    const int block = 32 << index % 3, gating = index / 3 % 3;
    const auto order = static_cast<ck::Order>(index / 9 % 2);
    for (const auto& [a, b, of_a, of_b] : all) {
      const DataType input = common_input(a, b);
      if (gating != 0 && !can_gate(input)) continue;
      Signature signature(input, ck::Order::row_major, order, a, b, usual_output(input), {of_a},
                          {.scales = of_b, .halves = gating == 2});
      signature.output_block = gating == 0 ? block : 2 * block;
      int unaligned = 0, aligned = 0;
      for_each_table_config(signature, target, Grouping::none, true,
                            [&](const ck::GemmConfig& config) {
                              EXPECT_EQ(config.tile.n % signature.output_block, 0);
                              ++(config.aligned ? aligned : unaligned);
                            });
      EXPECT_TRUE(unaligned > 0 && (aligned > 0 || targets::no_matrix_unit.has(target)))
          << info(a).name << " x " << info(b).name << " on " << info(target).name << ", blocks of "
          << block << ", gating " << gating << ": " << aligned << " aligned, " << unaligned
          << " unaligned";
    }
  }
}

TEST_F(QuantizedOutput, BadCallsAreRefusedAndWriteNothing) {
  constexpr int m = 4, n = 130, k = 16;
  const OnDevice<half_t> a(std::vector<half_t>(m * k));
  const OnDevice<std::int8_t> b(std::vector<std::int8_t>(n * k));
  const Quantized<ck::float8_e4m3_t, float, 1, 128> output({m, n});
  const auto refusal = [&](const auto& scales, const ck::GemmOptions& options, const char* cause) {
    return is_refused(ck::gemm(row_major(a.get(), m, k), col_major(b.get(), k, n),
                               ck::scaled<1, 128>(output.elements(), scales), options),
                      cause);
  };
  const auto scales = output.scales();
  const auto scales_at = [](void* data) { return row_major(static_cast<float*>(data), 4, 2); };
  EXPECT_TRUE(refusal(row_major(scales.data, m, 1), {}, "in blocks of 1 x 128 need 4 x 2"));
  EXPECT_TRUE(refusal(scales, {.beta = 1}, "takes no beta"));
  EXPECT_TRUE(refusal(scales_at(nullptr), {}, "scales is a null pointer"));
  EXPECT_TRUE(refusal(scales_at(b.get()), {}, "scales overlaps B"));
  EXPECT_TRUE(refusal(scales_at(output.elements().data), {}, "scales overlaps the output"));
  EXPECT_TRUE(
      refusal(scales, {.workspace = scales.data, .workspace_bytes = 16}, "overlaps the workspace"));
  EXPECT_TRUE(output.holds({}));
}

}  // namespace
}  // namespace profiler::selftest::layers
