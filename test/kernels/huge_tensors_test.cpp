// Offsets past 2 GiB, 4 GiB and 2^31 elements, where 32-bit arithmetic would wrap.
#include "ck/arch/emu/settings.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using ck::detail::chunk_bytes;

constexpr std::int64_t gib = std::int64_t{1} << 30;

class HugeTensors : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || emulated) return;
    std::size_t free = 0, total = 0;
    ASSERT_EQ(hipMemGetInfo(&free, &total), hipSuccess);
    if (free < 14 * gib) GTEST_SKIP() << "the GPU has less than 14 GiB free";
  }
};

TEST_F(HugeTensors, RowStrideOf2To30) {
  Case problem = packed(bf16, 3, 16, 64);
  problem.gemm().a.ld = gib;
  expect_right_everywhere(problem);
  expect_right_everywhere(transposed(problem));
}

TEST_F(HugeTensors, OutputRowsFarApart) {
  Case problem = packed(f16, 4, 24, 8);
  problem.gemm().c.ld = problem.gemm().d.ld = 3 * gib / 4;
  expect_right_everywhere(problem);
  problem.gemm().beta = 1;
  expect_right_everywhere(problem);
}

TEST_F(HugeTensors, BatchesFarApart) {
  for (const DataType type : {f16, i8}) {
    Case problem = packed(type, 16, 16, 16, 1, 3);
    for (Storage* storage :
         {&problem.gemm().a, &problem.gemm().b, &problem.gemm().c, &problem.gemm().d}) {
      storage->batch_stride = 2 * gib / info(type).bytes + 256;
    }
    expect_right_everywhere(problem);
  }
}

// An offset counts half bytes, and so passes 2^32 within 2 GiB.
TEST_F(HugeTensors, QuantisedWeightsFarApart) {
  int tested = 0;
  for (const Subject& subject : subjects_here()) {
    const ck::detail::Signature& signature = subject.key.signature;
    if (!is_4_bit(signature.type_b) || subject.key.grouping != Grouping::none) continue;
    Case problem = case_for(subject, 3, 4, 70);
    GemmProblem& p = problem.gemm();
    p.batch = 2;
    p.b.batch_stride = 4 * gib + 32;
    if (!subject.instance->plan.config.aligned) p.b.ld = 2 * gib + 1;
    EXPECT_TRUE(is_right(problem));
    ++tested;
  }
  EXPECT_GT(tested, 0);
}

// One input has three tiles along its leading dimension, and the longest stride that the instance
// accepts, up to 3 GiB for a tile. So the fast kernels too reach past 4 GiB.
Case stretched(const GemmInstance& instance, Storage GemmProblem::* operand) {
  const ck::detail::Plan& plan = instance.plan;
  const auto [m, n, k] = plan.config.tile;
  const bool is_a = operand == &GemmProblem::a;
  const bool along_k = is_a ? plan.signature.a_k_major() : plan.signature.b_k_major();
  const int lines = !along_k ? k : is_a ? m : n;
  const int size = 2 * lines + 3;
  Case problem = fitted_to(instance, along_k && is_a ? size : 9, along_k && !is_a ? size : 9,
                           along_k ? 9 : size);
  std::int64_t& ld = (problem.gemm().*operand).ld;
  ld = 0;
  for (std::int64_t bytes = gib; bytes >= chunk_bytes; bytes /= 2) {
    ld += bytes / info(plan.signature.input).bytes;
    if (ld * lines * info(plan.signature.input).bytes > 3 * gib || !accepts(instance, problem)) {
      ld -= bytes / info(plan.signature.input).bytes;
    }
  }
  EXPECT_GT(ld * size * info(plan.signature.input).bytes, 4 * gib) << instance.name();
  return problem;
}

TEST_F(HugeTensors, InputsAtEachInstancesLongestStride) {
  std::vector<const GemmInstance*> done;
  for_each_device([&] {
    for (const DataType type : {f16, i8, f64}) {
      for (const GemmInstance* instance : instances_here(type)) {
        if (std::ranges::count(done, instance) != 0) continue;
        done.push_back(instance);
        EXPECT_TRUE(is_right(stretched(*instance, &GemmProblem::a)));
        EXPECT_TRUE(is_right(stretched(*instance, &GemmProblem::b)));
      }
    }
  });
}

// The first and last `edge` rows and columns, as a matrix of twice that size.
constexpr std::int64_t edge = 4;

Offsets corners_of(const Storage& storage, std::int64_t rows, std::int64_t cols) {
  const std::int64_t down = storage.offset(0, 1, 0), right = storage.offset(0, 0, 1);
  return offsets_of(4, {2, edge, 2, edge},
                    {(rows - edge) * down, down, (cols - edge) * right, right});
}

// Packed tensors are too large to check in full. The corners of the output depend only on the first
// and last rows of A and columns of B; the emulator runs just the workgroups that write them.
void expect_right_corners(const Case& problem) {
  const GemmProblem& p = problem.gemm();
  const GemmProblem small = packed(p.input, 2 * edge, 2 * edge, p.k).gemm();
  const GemmValues values = random_values(small, 0);
  const auto workspace_size = static_cast<std::int64_t>(workspace_bytes(p, problem.split_k));
  DeviceTensor a(p.input, offsets_of(3, {2, edge, p.k}, {(p.m - edge) * p.a.ld, p.a.ld, 1}));
  DeviceTensor b(p.input, offsets_of(3, {p.k, 2, edge}, {1, (p.n - edge) * p.b.ld, p.b.ld}));
  DeviceTensor d(p.output, corners_of(p.d, p.m, p.n));
  const DeviceTensor workspace(i8, {workspace_size});
  a.write(values.a);
  b.write(values.b);
  d.write({});
  auto& sample = ck::detail::emu::settings.sample;
  sample = {{0, 0, 0, edge, edge},
            {0, 0, p.n - edge, edge, edge},
            {0, p.m - edge, 0, edge, edge},
            {0, p.m - edge, p.n - edge, edge, edge}};
  const ck::detail::GemmCall call{p,
                                  a.data(),
                                  b.data(),
                                  nullptr,
                                  d.data(),
                                  problem.split_k,
                                  workspace.data(),
                                  static_cast<std::size_t>(workspace_size),
                                  thread_stream()};
  const ck::Status status = problem.instance != nullptr ? problem.instance->run(call)
                                                        : run_best(table_for(problem), call);
  sample.clear();
  ASSERT_TRUE(succeeds(status));
  EXPECT_EQ(d.difference_in_elements(plain_gemm(small, values), slack_for(p)), "");
  EXPECT_EQ(d.broken_guard(), "");
}

TEST_F(HugeTensors, PackedOutput) {
  for_each_kernel(packed(f16, 65544, 32776, 8), expect_right_corners);
}

TEST_F(HugeTensors, PackedInputs) {
  constexpr std::int64_t length = (1 << 24) + 8;
  for_each_device([] {
    expect_right_corners(packed(f16, length, 8, 136));
    expect_right_corners(packed(f16, 8, length, 136));
  });
}

TEST_F(HugeTensors, Workspace) { expect_right_corners(split(packed(f16, 32776, 24584, 256), 2)); }

TEST_F(HugeTensors, PermuteWithFarStrides) {
  for_each_device([] {
    EXPECT_TRUE(
        is_right(Case(PermuteProblem{f16, 3, {3, 4, 8}, {gib + 8, 8, 1}, {8, 3 * gib / 4, 1}})));
    EXPECT_TRUE(is_right(Case(PermuteProblem{f16, 2, {260, 300}, {1 << 23, 1}, {1, 1 << 23}})));
  });
}

TEST_F(HugeTensors, PackedPermute) {
  constexpr std::int64_t rows = 65544, cols = 32776;
  const Storage from{Order::row_major, cols}, to{Order::col_major, rows};
  const Values values = random_values(packed(f16, 2 * edge, 1, 2 * edge).gemm(), 0).a;
  DeviceTensor in(f16, corners_of(from, rows, cols)), out(f16, corners_of(to, rows, cols));
  in.write(values);
  out.write({});
  ck::detail::emu::settings.sample = {{0, 0, 0, 1, edge * rows},
                                      {0, 0, (cols - edge) * rows, 1, edge * rows}};
  const PermuteProblem transpose{f16, 2, {rows, cols}, {cols, 1}, {1, rows}};
  ASSERT_TRUE(succeeds(runtime::permute({transpose, in.data(), out.data(), thread_stream()})));
  EXPECT_EQ(out.read(), values);
  EXPECT_EQ(out.broken_guard(), "");
}

}  // namespace
}  // namespace profiler::selftest
