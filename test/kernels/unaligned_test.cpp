// Odd pointers and strides, and the thin and tiny problems that come with them.
#include <cstring>

#include "support.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using ck::detail::chunk_bytes, ck::detail::GemmCall;
using Unaligned = DeviceTest;

// In the emulator, this moves an operand to where the checker allows no byte before it or after it.
class Fenced {
 public:
  Fenced([[maybe_unused]] const void*& operand, std::size_t bytes)
      : room_(bytes + 2 * chunk_bytes) {
#if defined(CK_BACKEND_EMU)
    const auto address = [](const void* data) { return reinterpret_cast<std::uintptr_t>(data); };
    start_ = room_.data() + (address(operand) - address(room_.data())) % chunk_bytes;
    operand = std::memcpy(start_, operand, bytes);
    require(hipHostRegister(start_, bytes, 0), "registering an operand");
#endif
  }
  Fenced(const Fenced&) = delete;
#if defined(CK_BACKEND_EMU)
  ~Fenced() { static_cast<void>(hipHostUnregister(start_)); }
#endif

 private:
  std::vector<std::byte> room_;
  [[maybe_unused]] std::byte* start_ = nullptr;
};

void expect_right_within_bounds(const Case& gemm,
                                const std::function<ck::Status(Trial&)>& launch = &Trial::launch) {
  const GemmProblem& p = gemm.gemm();
  Trial trial(gemm);
  const Fenced a(trial.call().a, p.span_of_a() * info(p.input).bytes),
      b(trial.call().b, p.span_of_b() * info(p.input).bytes);
  ASSERT_TRUE(succeeds(launch(trial))) << describe(gemm);
  EXPECT_EQ(trial.difference(), "") << describe(gemm);
}

// Each of A and B takes every shift, with odd strides and with aligned ones.
void for_each_shift(const Case& gemm, const std::function<void(const Case&)>& body) {
  const int step = part_bytes(gemm.gemm().input);
  for (Case shifted : {gemm, with_aligned_inputs(gemm)}) {
    for (int shift = 0; shift < chunk_bytes; shift += step) {
      shifted.shifts[0].a = shift;
      shifted.shifts[0].b = chunk_bytes - step - shift;
      body(shifted);
    }
  }
}

constexpr DataType of_each_width[] = {i8, f16, f32, f64, c32, c64};

void for_each_unaligned_instance(const std::function<void(const GemmInstance&)>& body) {
  for_each_device([&] {
    for (const DataType type : of_each_width) {
      for (const GemmInstance* instance : instances_here(type)) {
        if (!instance->plan.config.aligned) body(*instance);
      }
    }
  });
}

TEST_F(Unaligned, InputsMayHaveAnyShiftAndAreNotReadPast) {
  for_each_unaligned_instance([](const GemmInstance& instance) {
    // Layouts 0 and 3 have each operand in both orders.
    const ck::detail::Signature& s = instance.plan.signature;
    if (emulated && s.a != s.b) return;
    for_each_shift(fitted_to(instance, 7, 5, instance.plan.config.tile.k + 3),
                   [](const Case& gemm) { expect_right_within_bounds(gemm); });
  });
}

// Whether the cost model would copy so small a problem does not matter here.
TEST_F(Unaligned, CopiesOfInputsMayHaveAnyShiftAndAreNotReadPast) {
  const DeviceBuffer workspace(1 << 20);
  for (const DataType type : of_each_width) {
    for (const int layout : {0, 3}) {
      const GemmInstance& instance = smallest_instance(type, true, layout);
      const auto on_copies = [&](Trial& trial) {
        GemmCall call = canonical(trial.call());
        call.workspace = workspace.data();
        call.workspace_bytes = workspace.size();
        EXPECT_NE(ck::detail::Realignment(call).bytes, 0);
        return enqueue({.instance = &instance, .realigns = true}, call, current_device());
      };
      for_each_shift(packed(type, 7, 19, 35, layout, 2),
                     [&](const Case& gemm) { expect_right_within_bounds(gemm, on_copies); });
    }
  }
}

TEST_F(Unaligned, AVectorMayHaveALeadingDimensionOf1) {
  for_each_unaligned_instance([](const GemmInstance& instance) {
    const auto [m, n, k] = instance.plan.config.tile;
    const Case row = fitted_to(instance, 1, n + 1, k + 1),
               column = fitted_to(instance, m + 1, 1, k + 1);
    EXPECT_EQ(row.gemm().a.ld == 1, !instance.plan.signature.a_k_major());
    EXPECT_EQ(column.gemm().b.ld == 1, !instance.plan.signature.b_k_major());
    expect_right_within_bounds(row);
    expect_right_within_bounds(column);
  });
}

TEST_F(Unaligned, OutputsAndCMayHaveAnyShift) {
  for_each_device([] {
    for (const DataType type : of_each_width) {
      const int step = part_bytes(type);
      for (int shift = 0; shift < chunk_bytes; shift += step) {
        for (const int n : {16, 19}) {
          Case gemm = fitted_to(smallest_instance(type, true), 3, n, 2 * 256);
          gemm.gemm().k = 2 * gemm.instance->plan.config.tile.k;
          gemm.gemm().beta = 2;
          gemm.in_place = false;
          gemm.shifts[0].c = chunk_bytes - step - shift;
          gemm.shifts[0].d = shift;
          EXPECT_TRUE(is_right(split(gemm, 1 + shift / step % 2)));
        }
      }
    }
  });
}

// Where a wave has a tile to itself, a workgroup holds up to four.
TEST_F(Unaligned, TinyMatricesMayLeaveAWorkgroupPartlyIdle) {
  int instances = 0;
  for_each_unaligned_instance([&](const GemmInstance& instance) {
    if (instance.plan.waves() != 1 || layout_code(instance.plan.signature) != 1) return;
    ++instances;
    const auto [m, n, k] = instance.plan.config.tile;
    for (const int batch : {1, 2, 5, 7}) {
      Case gemm = fitted_to(instance, m - 1, n + batch % 2, 2 * k + 1);
      gemm.gemm().batch = batch;
      gemm.gemm().beta = 2;
      EXPECT_TRUE(is_right(gemm));
      EXPECT_TRUE(is_right(split(gemm, 3)));
    }
  });
  if (instances == 0) GTEST_SKIP() << "no table of this build gives a tile to one wave";
}

// The odd problem is tiny, and the others are large enough for an aligned kernel to be the faster.
TEST_F(Unaligned, OneOddProblemOfAListGetsAnInstanceOfItsOwn) {
  for_each_device([] {
    Case list = as_list(packed(f16, 4096, 4096, 4096), 3);
    list.gemms()[1] = packed(f16, 5, 7, 33).gemm();
    std::vector<GemmCall> calls;
    for (const GemmProblem& p : list.gemms()) calls.push_back({p});
    const auto parts = choose_parts(table_for(list), {calls}, current_device());
    ASSERT_TRUE(parts[0].instance != nullptr && parts[1].instance != nullptr);
    EXPECT_TRUE(parts[0].instance->plan.config.aligned && !parts[1].instance->plan.config.aligned);
    EXPECT_EQ(parts[0].takes, (std::vector{true, false, true}));
    EXPECT_EQ(parts[1].takes, (std::vector{false, true, false}));

    // Each launch follows the one that uploads its problem. Two problems might need two uploads.
    list = as_list(packed(f16, 1024, 1024, 256), 2);
    list.gemms()[1] = packed(f16, 5, 7, 33).gemm();
    const Trial trial(list);
    const Captured captured([&] { return trial.launch(); });
    EXPECT_EQ(captured.launches(), 4);
    captured.replay();
    EXPECT_EQ(trial.difference(), "");
  });
}

}  // namespace
}  // namespace profiler::selftest
