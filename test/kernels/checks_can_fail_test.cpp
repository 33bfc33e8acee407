// A small GEMM kernel, made of the library's parts, into which each test plants one defect. The
// emulator or the comparison must catch it, or the other tests prove nothing.

#include <random>
#include <set>

#include "ck/kernel/common/linear_epilogue.hpp"
#include "ck/kernel/wave/kernel.hpp"
#include "support.hpp"

namespace profiler::selftest {
namespace {

using namespace ck::detail;

enum class Defect {
  none,
  wrong_lane_map,
  no_barrier_before_reads,
  no_barrier_before_writes,
  dropped_k_tail,
  write_past_output,
  read_past_input,
  misaligned_read,
  read_past_lds,
  read_before_write,
  direct_load_left_behind,
  direct_load_not_aimed,
  divergent_barrier,
  bank_conflict,
};

constexpr Target first_target = chip_named(built_chips.substr(0, built_chips.find(' '))).target;
constexpr Plan plan = make_plan({.tile = {32, 32, 32}, .waves = {2, 2}},
                                {DataType::f32, Order::row_major, Order::col_major}, first_target);

Defect planted = Defect::none;
int defect_line = 0;

// True if this defect is the planted one. Notes the line, which the emulator must name.
bool has(Defect defect, emu::Site site = emu::Site::current()) {
  if (defect == planted) defect_line = static_cast<int>(site.line());
  return defect == planted;
}

// One workgroup and one tile.
struct SmallGemm {
  static constexpr WavePlan wave = wave_plan(plan);
  using Copy = OperandParts<wave, Side::a>::Copy;
  using Tile = Copy::Tile;
  using Product = ProductFor<wave>;
  static constexpr EpilogueTile epilogue_tile{
      .rows = 32, .cols = 32, .element_bytes = sizeof(float)};
  static constexpr TargetSet targets = plan.targets;
  static constexpr int threads = plan.waves() * plan.wave;
  static constexpr int lds_bytes = 2 * Tile::bytes + epilogue_tile.bytes();

  GemmCall call;

  [[nodiscard]] static Region output_of(int /*workgroup*/) { return {0, 0, 0, 32, 32}; }

  void run() const {
    const GemmProblem& p = call.problem;
    const int thread = arch::thread_index();
    std::byte* lds = arch::shared_memory<lds_bytes>();
    if (has(Defect::read_before_write)) arch::lds_load<float>(lds);

    Product product(thread);
    const Product reader(has(Defect::wrong_lane_map) ? thread ^ 1 : thread);
    const auto depth = static_cast<int>(has(Defect::dropped_k_tail) ? p.k / 32 * 32 : p.k);
    for (int k = 0; k < depth; k += 32) {
      stage(call.a, p.a.ld, p.m, k, lds);
      stage(call.b, p.b.ld, p.n, k, lds + Tile::bytes);
      if (!has(Defect::no_barrier_before_reads)) arch::barrier();
      for (int step = 0; step < Product::steps; ++step) {
        Product::Fragments fragments;
        reader.read(fragments, lds, lds + Tile::bytes, step);
        product.multiply<0, Product::m_repeats>(fragments);
      }
      if (!has(Defect::no_barrier_before_writes)) arch::barrier();
    }

    std::byte* accumulators = lds + 2 * Tile::bytes;
    static_for<Product::m_repeats>(
        [&](auto repeat) { product.write_m_repeat<epilogue_tile, repeat.value>(accumulators); });
    arch::barrier();
    run_epilogue<epilogue_tile, threads>(LinearEpilogue<float>(call), accumulators, thread,
                                         {{}, 0, 0, static_cast<int>(p.m), static_cast<int>(p.n)});
    stray_accesses(thread, lds);
  }

  void stage(const void* operand, std::int64_t ld, std::int64_t rows, int k, std::byte* to) const {
    const auto* const origin = static_cast<const float*>(operand);
    const Copy copy({origin, ld, static_cast<int>(rows), false, true, {}, stride_times(ld, 4)},
                    arch::thread_index());
    const int depth = min_of(static_cast<int>(call.problem.k) - k, 32);
    Copy::Staged staged;
    copy.load(staged, k, depth);
    copy.finish(staged, depth);
    copy.store(staged, to);
  }

  void stray_accesses(int thread, std::byte* lds) const {
    const GemmProblem& p = call.problem;
    const auto* a = static_cast<const float*>(call.a);
    auto* d = static_cast<float*>(call.d);
    if (has(Defect::write_past_output)) arch::global_store(d + span_of(p.d, 1, p.m, p.n), 0.0F);
    if (has(Defect::read_past_input)) arch::global_load(a + span_of(p.a, 1, p.m, p.k));
    if (has(Defect::misaligned_read)) arch::global_load(reinterpret_cast<const Chunk*>(a + 1));
    if (has(Defect::read_past_lds)) arch::lds_load<float>(lds + lds_bytes);
    const arch::SlidingBuffer nothing(lds);
    const arch::DirectTarget to{.base = lds, .place = arch::direct_place(thread)};
    if (planted != Defect::direct_load_not_aimed) arch::aim_direct_loads(to);
    if (has(Defect::direct_load_not_aimed)) arch::load_chunk_to_lds<0>(nothing, 0, to);
    if (has(Defect::direct_load_left_behind)) arch::load_chunk_to_lds<0>(nothing, 0, to);
    if (has(Defect::divergent_barrier) && thread < plan.wave) arch::barrier();
    if (has(Defect::bank_conflict)) arch::lds_load<float>(lds + thread % 2 * 4 * plan.lds_banks);
  }
};

class ChecksCanFail : public DeviceTest {
 protected:
  static std::string fault_with(Defect defect, Fit fit = Fit::exact) {
    const auto launch = [](const GemmCall& call, const Device& /*device*/) {
      return arch::launch(SmallGemm{call}, 1, call.stream);
    };
    const GemmInstance instance{plan, launch, nullptr};
    planted = defect;
    return fault_in(fitted_to(instance, 31, 29, 70), fit);
  }

  static std::string site() { return "checks_can_fail_test.cpp:" + std::to_string(defect_line); }

  static void expect_report(Defect defect, const std::string& report) {
    const std::string fault = fault_with(defect);
    EXPECT_TRUE(contains(fault, site() + ": "));
    EXPECT_TRUE(contains(fault, report));
  }
};

TEST_F(ChecksCanFail, ButNotWithoutADefect) {
  EXPECT_EQ(fault_with(Defect::none, Fit::exact), "");
  EXPECT_EQ(fault_with(Defect::none, Fit::guarded), "");
}

TEST_F(ChecksCanFail, OnAWrongLaneMap) {
  EXPECT_TRUE(contains(fault_with(Defect::wrong_lane_map), "values are wrong"));
}

TEST_F(ChecksCanFail, OnADroppedKTail) {
  EXPECT_TRUE(contains(fault_with(Defect::dropped_k_tail), "values are wrong"));
}

// Lanes run one after another, so the first may find its data not yet written.
TEST_F(ChecksCanFail, OnAMissingBarrierBeforeReads) {
  const std::string fault = fault_with(Defect::no_barrier_before_reads);
  EXPECT_TRUE(contains(fault, "block_product.hpp:"));
  EXPECT_TRUE(contains(fault, "an LDS read"));
}

TEST_F(ChecksCanFail, OnAMissingBarrierBeforeWrites) {
  const std::string fault = fault_with(Defect::no_barrier_before_writes);
  for (const char* part : {"an LDS write", "read at block_product.hpp:", "a barrier is missing"}) {
    EXPECT_TRUE(contains(fault, part));
  }
}

// The checker keeps one history for as many bytes as it can. This model keeps one for each byte.
TEST_F(ChecksCanFail, OnExactlyTheBytesThatRaceInAccessesOfAnyWidth) {
  struct Byte {
    bool is_written = false;
    std::set<int> writers, readers;  // Since the last barrier.
  };
  std::mt19937 engine(1);  // NOLINT(*-msc32-c,*-msc51-cpp,*-seed): the same on every run.
  const auto below = [&](int bound) { return static_cast<int>(engine() % bound); };
  emu::LdsChecker checker;
  int allowed = 0;
  for (int workgroup = 0; workgroup < 3000; ++workgroup) {
    std::vector<Byte> lds(32 + 16 * below(3));
    checker.begin_workgroup(static_cast<int>(lds.size()));
    for (bool is_allowed = true; is_allowed; allowed += is_allowed ? 1 : 0) {
      if (below(3) == 0) {
        checker.end_epoch();
        for (Byte& byte : lds) byte = {byte.is_written, {}, {}};
      }
      const int thread = below(3), width = 1 << below(5), bytes = width * (1 + below(2));
      const int offset = width * below((static_cast<int>(lds.size()) - bytes) / width + 1);
      const bool write = below(4) != 0;
      const auto has_others = [&](const std::set<int>& all) {
        return all.size() > all.count(thread);
      };
      for (Byte& byte : std::span(lds).subspan(offset, bytes)) {
        if (has_others(byte.writers) || (write ? has_others(byte.readers) : !byte.is_written))
          is_allowed = false;
        byte.is_written = byte.is_written || write;
        (write ? byte.writers : byte.readers).insert(thread);
      }
      ASSERT_EQ(checker.allows({thread, offset, bytes, write, {}}), is_allowed) << workgroup;
    }
  }
  EXPECT_GT(allowed, 3000);
}

TEST_F(ChecksCanFail, OnAWritePastTheOutput) {
  expect_report(Defect::write_past_output, "a global write is outside every allocation");
  emu::settings.checked = false;  // As on a GPU, where only the guard bytes can tell.
  EXPECT_TRUE(
      contains(fault_with(Defect::write_past_output, Fit::guarded), "belongs to no element"));
}

TEST_F(ChecksCanFail, OnAStrayAccess) {
  expect_report(Defect::read_past_input, "a global read is outside every allocation");
  expect_report(Defect::misaligned_read, "a global read is misaligned");
  expect_report(Defect::read_past_lds, "is outside the kernel's");
  expect_report(Defect::read_before_write, "comes before any write");
}

TEST_F(ChecksCanFail, OnADirectLoadThatTheChipLacksOrNothingWaitsFor) {
  const bool has_it = targets::direct_loads.has(first_target);
  expect_report(Defect::direct_load_left_behind, has_it ? "never waited for" : "the chip cannot");
}

TEST_F(ChecksCanFail, OnADirectLoadWithoutItsAim) {
  expect_report(Defect::direct_load_not_aimed, "aimed elsewhere");
}

TEST_F(ChecksCanFail, OnADivergentBarrier) {
  expect_report(Defect::divergent_barrier, "divergent barrier");
}

// Each group of lanes that LDS serves together reads two words of one bank.
TEST_F(ChecksCanFail, OnABankConflict) {
  emu::settings.counts_bank_conflicts = true;
  emu::counters = {};
  EXPECT_EQ(fault_with(Defect::bank_conflict), "");
  EXPECT_EQ(emu::counters.bank_conflicts[site()], SmallGemm::threads / plan.lds_banks);
}

TEST_F(ChecksCanFail, OnOneWrongBitOrAWriteIntoAGap) {
  DeviceTensor tensor(DataType::f32, {0, 2});
  tensor.write({1, 2});
  EXPECT_EQ(tensor.difference({1, 2}), "");
  EXPECT_TRUE(contains(tensor.difference({1, 2 + 0x1p-22}), "1 of 2 values are wrong"));
  EXPECT_EQ(tensor.difference({1, 2.25}, 0.25), "");
  EXPECT_TRUE(contains(tensor.difference({1, 2.5}, 0.25), "1 of 2 values are wrong"));
  EXPECT_TRUE(contains(tensor.difference({1}), "byte 8 was written"));
  tensor.data()[5] = {};
  EXPECT_TRUE(contains(tensor.difference({1, 2}), "byte 5 was written"));
  tensor.write({});
  EXPECT_TRUE(contains(tensor.difference({1, 2}, 100), "2 of 2 values are wrong"));
}

template <int Threads, int LdsBytes>
struct EmptyKernel {
  static constexpr TargetSet targets = targets::all;
  static constexpr int threads = Threads;
  static constexpr int lds_bytes = LdsBytes;
  static void run() {}
  static Region output_of(int /*workgroup*/) { return {}; }
};

TEST_F(ChecksCanFail, OnALaunchBeyondTheChipsLimits) {
  constexpr int lds = info(first_target).lds_bytes;
  EXPECT_TRUE(succeeds(arch::launch(EmptyKernel<1024, lds>{}, 1, nullptr)));
  EXPECT_TRUE(contains(arch::launch(EmptyKernel<1088, lds>{}, 1, nullptr).message(), "1024"));
  EXPECT_TRUE(contains(arch::launch(EmptyKernel<64, lds + 1>{}, 1, nullptr).message(), "LDS"));
}

// A fault in the first kernel of split-K must not be hidden by the second one's success.
TEST_F(ChecksCanFail, AndTheLibraryPassesTheErrorOn) {
  Trial trial(split(packed(DataType::f32, 8, 8, 256), 2), {});
  const std::vector<float> not_device_memory(8 * 256);
  trial.call().a = not_device_memory.data();
  EXPECT_TRUE(contains(trial.launch().message(), "outside every allocation"));
}

}  // namespace
}  // namespace profiler::selftest
