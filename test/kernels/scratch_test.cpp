// The memory that a call borrows if it has no workspace, and the options that bear on that.
#include <algorithm>
#include <chrono>
#include <list>
#include <thread>

#include "ck/gemm.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using ck::detail::Scratch, ck::detail::scratch_per_call, ck::detail::scratch_per_device;

// It is the config of api_test.cpp, so that the two share their kernels.
constexpr ck::GemmConfig for_scratch{.tile = {64, 32, 16}, .waves = {2, 1}};

bool is_allocated(void* data) {
#if defined(CK_BACKEND_EMU)
  return ck::detail::emu::Allocations::contains(ck::detail::emu::allocations->snapshot(), data, 1);
#else
  return ck::detail::arch::allocation_id(data) != 0;
#endif
}

// The block that the next call on this thread's stream would get.
void* next_block(std::size_t bytes = 1) { return Scratch(bytes, thread_stream()).data(); }

// A graph that holds a block.
struct Holder {
  explicit Holder(std::size_t bytes = 1)
      : graph([this, bytes] {
          block = next_block(bytes);
          return ck::Status{};
        }) {}

  void* block = nullptr;
  Captured graph;
};

// A tiny output over a huge K, which is split wherever there is memory for that.
class Borrowing : public DeviceTest {
 protected:
  static constexpr int m = 2, n = 3, k = 4096;

  struct Memory {
    Array<float> a{inexact_values(DataType::f32, m* k, 1)},
        b{inexact_values(DataType::f32, k* n, 2)}, c{Values(m * n)};
  };

  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    memory = std::make_unique<Memory>();
    ASSERT_TRUE(succeeds(ck::release_scratch()));
  }
  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_TRUE(succeeds(ck::release_scratch()));
  }

  [[nodiscard]] auto rows(int first, int count) const {
    return ck::GemmGroup{ck::row_major(memory->a.get() + first * k, count, k),
                         ck::col_major(memory->b.get(), k, n),
                         ck::row_major(memory->c.get() + first * n, count, n)};
  }
  [[nodiscard]] ck::Status gemm(ck::GemmOptions options = {}) const {
    options.stream = thread_stream();
    const auto all = rows(0, m);
    return ck::gemm<for_scratch>(all.a, all.b, all.c, options);
  }
  [[nodiscard]] ck::Status list(ck::GemmOptions options = {}) const {
    options.stream = thread_stream();
    return ck::grouped_gemm<for_scratch>(std::vector{rows(0, 1), rows(1, 1)}, options);
  }

  // It checks the output roughly, and clears it.
  [[nodiscard]] Values result(const ck::Status& status = {}) const {
    EXPECT_TRUE(succeeds(status));

    const Values a = memory->a.read(), b = memory->b.read(), found = memory->c.read();
    for (int i = 0; i < m * n; ++i) {
      double sum = 0;
      for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[i % n * k + j];
      EXPECT_NEAR(found[i], sum, 0.01) << i;
    }
    memory->c.write({});
    return found;
  }

  // Whether some launches write into a block.
  static bool writes_to(void* block, const std::function<void()>& launch) {
    std::byte bytes[16]{};
    set_bytes(static_cast<std::byte*>(block), 0, sizeof(bytes));
    launch();
    copy_bytes(bytes, static_cast<std::byte*>(block), sizeof(bytes), hipMemcpyDeviceToHost);
    return std::ranges::any_of(bytes, [](std::byte x) { return x != std::byte{}; });
  }

  std::unique_ptr<Memory> memory;
};

TEST_F(Borrowing, GivesTheBitsOfAWorkspaceAndReusesItsBlock) {
  const auto all = rows(0, m);
  const DeviceBuffer workspace(ck::gemm_workspace_bytes<for_scratch>(all.a, all.b, all.c));
  const Values given =
      result(gemm({.workspace = workspace.data(), .workspace_bytes = workspace.size()}));
  EXPECT_TRUE(contains(ck::gemm_kernel_name<for_scratch>(all.a, all.b, all.c), " s"));
  void* const block = next_block();
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(writes_to(block, [&] { EXPECT_EQ(result(gemm()), given); }));
    EXPECT_TRUE(writes_to(block, [&] { static_cast<void>(result(list())); }));
    EXPECT_EQ(next_block(), block);
  }
  const Scratch lent(1, thread_stream());
  EXPECT_NE(next_block(), lent.data());
}

TEST_F(Borrowing, CanBeForbidden) {
  const Values unsplit = result(gemm({.split_k = 1}));
#if defined(CK_BACKEND_EMU)
  const auto before = ck::detail::emu::allocations->snapshot();
#endif
  const auto forbidden = [&] {
    for (const int split_k : {0, 4, ck::stream_k}) {
      EXPECT_EQ(result(gemm({.split_k = split_k, .may_allocate = false})), unsplit);
      EXPECT_EQ(result(list({.split_k = split_k, .may_allocate = false})), unsplit);
    }
  };
  forbidden();
#if defined(CK_BACKEND_EMU)
  EXPECT_EQ(ck::detail::emu::allocations->snapshot(), before);
#endif
  EXPECT_FALSE(writes_to(next_block(), forbidden));
  EXPECT_NE(result(gemm({.split_k = 4})), unsplit);
}

TEST_F(Borrowing, KeepsAGraphsBlockFromOtherGraphsAndFromPlainCalls) {
  const Values plain = result(gemm());
  const Holder one, other;
  const Captured captured([&] { return gemm(); });
  void* const for_plain_calls = next_block();
  ASSERT_TRUE(one.block != nullptr && other.block != nullptr && for_plain_calls != nullptr);
  EXPECT_NE(one.block, other.block);
  for (void* const block : {one.block, other.block, for_plain_calls}) {
    EXPECT_FALSE(writes_to(block, [&] { captured.replay(); }));
    EXPECT_EQ(result(), plain);
    EXPECT_EQ(writes_to(block, [&] { EXPECT_EQ(result(gemm()), plain); }),
              block == for_plain_calls);
  }
}

TEST_F(Borrowing, RunsWithoutOnceTheCapIsUsedUp) {
  const Values unsplit = result(gemm({.split_k = 1}));
  std::vector<std::unique_ptr<Holder>> graphs;
  for (std::size_t held = scratch_per_call; held < scratch_per_device; held += scratch_per_call) {
    ASSERT_NE(graphs.emplace_back(std::make_unique<Holder>(scratch_per_call))->block, nullptr);
  }
  EXPECT_EQ(Holder().block, nullptr);
  const Captured captured([&] { return gemm(); });
  captured.replay();
  EXPECT_EQ(result(), unsplit);

  // Graphs leave room for one call outside them.
  const Scratch last(scratch_per_call, thread_stream());
  ASSERT_NE(last.data(), nullptr);
  EXPECT_EQ(next_block(), nullptr);
  EXPECT_EQ(result(gemm()), unsplit);
  EXPECT_EQ(result(gemm({.split_k = 4})), unsplit);
  EXPECT_EQ(result(list()), unsplit);
  EXPECT_EQ(hipGetLastError(), hipSuccess);
}

// HIP would end the capture if it were asked about an event of that stream.
TEST_F(Borrowing, LeavesTheCaptureOfAStreamThatItHasUsedAlone) {
  const Values plain = result(gemm());
  const Captured captured([&] { return gemm(); });
  captured.replay();
  EXPECT_EQ(result(), plain);
}

TEST_F(Borrowing, ServesTheLargestCallAfterSmallOnesHaveFilledThePool) {
  {
    std::list<Scratch> held;
    while (held.emplace_back(scratch_per_call / 4, thread_stream()).data() != nullptr) {
      ASSERT_LE(held.size(), scratch_per_device / (scratch_per_call / 4));
    }
  }
  EXPECT_NE(next_block(scratch_per_call), nullptr);

  // The full pool's blocks go to other streams, and a stream that is gone is never touched.
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  hipStream_t streams[2]{};
  for (hipStream_t& stream : streams) ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
  for (const hipStream_t stream : streams) {
    EXPECT_NE(Scratch(1, stream).data(), nullptr);
    ASSERT_EQ(hipStreamDestroy(stream), hipSuccess);
  }
}

TEST_F(Borrowing, EndsWithReleaseScratch) {
  const Values before = result(gemm());
  const Scratch lent(1, thread_stream());
  void* const in_graph = Holder().block;
  void* const idle = next_block(2 << 20);
  ASSERT_TRUE(is_allocated(in_graph) && is_allocated(idle));
  ASSERT_TRUE(succeeds(ck::release_scratch()));
  EXPECT_FALSE(is_allocated(in_graph) || is_allocated(idle));
  EXPECT_TRUE(is_allocated(lent.data()));
  EXPECT_EQ(result(gemm()), before);
}

#if defined(CK_BACKEND_CUDA)
// CUDA tells of a graph's end from a thread of its own, and so a little later.
TEST_F(Borrowing, ReusesTheBlockOfADestroyedGraph) {
  void* const first = Holder().block;
  ASSERT_NE(first, nullptr);
  bool is_reused = false;
  for (int round = 0; round < 200 && !is_reused; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    is_reused = Holder().block == first;
  }
  EXPECT_TRUE(is_reused);
}
#endif

TEST_F(Borrowing, ChangesNoBitOfABatchInvariantCallOrList) {
  const Values whole = result(gemm({.batch_invariant = true}));
  const DeviceBuffer workspace(1 << 20);
  for (const std::size_t bytes : {std::size_t{0}, workspace.size()}) {
    for (const bool may_allocate : {true, false}) {
      ck::GemmOptions options{.workspace = workspace.data(),
                              .workspace_bytes = bytes,
                              .may_allocate = may_allocate,
                              .batch_invariant = true};
      EXPECT_EQ(result(gemm(options)), whole);
      EXPECT_EQ(result(list(options)), whole);
      options.split_k = 2;
      EXPECT_TRUE(contains(gemm(options).message(), "batch_invariant does not split K"));
      EXPECT_TRUE(contains(list(options).message(), "batch_invariant does not split K"));
    }
  }
}

}  // namespace
}  // namespace profiler::selftest
