// What only the emulator can show: bank conflicts, unmapped pages, and a chip that was not built.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "support.hpp"

namespace profiler::selftest {
namespace {

namespace emu = ck::detail::emu;
using EmulatedChips = DeviceTest;

// The accumulators pass through LDS once, at the end.
bool is_in_k_loop(const std::string& site) { return !site.starts_with("epilogue_tile.hpp"); }

// The extra cycles that one K tile's accesses may take at a site, if they share banks in pairs.
// Scales may, which are few. So may narrow elements where a lane reads less than a chunk of them,
// since swizzles move whole chunks. Nothing else may.
int allowed_cycles(const ck::detail::WavePlan& plan, const std::string& site) {
  if (site.starts_with("scale_")) {
    const auto count = [](ck::detail::ScaleTile tile) { return tile.entries * tile.blocks; };
    return 2 + (count(plan.scale_tile(true)) + count(plan.scale_tile(false))) / 32;
  }
  const auto narrow_bytes = [&](ck::detail::Operand operand, int rows, int sharing_waves) {
    const bool is_short = operand.stays_narrow && plan.step < plan.chunk_depth(operand);
    return is_short ? plan.tile_bytes(operand, rows) * sharing_waves : 0;
  };
  return (narrow_bytes(plan.a, plan.tile.m, plan.waves.n) +
          narrow_bytes(plan.b, plan.tile.n, plan.waves.m)) /
         (4 * plan.lds_banks);
}

TEST_F(EmulatedChips, KernelsHaveNoBankConflictsInTheirKLoop) {
  if (!(ck::detail::built_targets & ck::detail::Target::sm_90).empty()) GTEST_SKIP() << "AMD only";
  int sites = 0;
  for_each_device([&] {
    emu::settings.counts_bank_conflicts = true;
    for (const Subject& subject : subjects_here()) {
      const ck::GemmConfig& config = subject.instance->plan.config;
      const DataType input = subject.key.signature.input;
      // The loops for other epilogues are the same as these. So are those for bf16, except with DL,
      // which widens it to fp32. Each quantised table has loops of its own.
      const bool is_repeated = subject.key.kind != Key::Kind::plain ||
                               subject.key.grouping != Grouping::none ||
                               (input == DataType::bf16 && config.family != ck::Family::dl);
      if (subject.key.signature.is_plain() ? is_repeated : !config.aligned) continue;
      const Case problem = case_for(subject, 1, subject.key.gated ? 2 : 1, config.tile.k + 1);
      emu::counters = {};
      ASSERT_TRUE(is_right(problem));
      for (const auto& [site, cycles] : emu::counters.bank_conflicts) {
        // The loop reads ahead into a third tile.
        const int allowed = 3 * allowed_cycles(wave_plan(subject.instance->plan), site);
        EXPECT_TRUE(!is_in_k_loop(site) || cycles <= allowed)
            << cycles << " at " << site << ", " << describe(problem);
        ++sites;
      }
    }
  });
  EXPECT_GT(sites, 0) << "epilogues have conflicts, so nothing was counted";
}

// The other launches, of one workgroup each, bring the list to the device.
TEST_F(EmulatedChips, AListIsOneGemmLaunch) {
  for_each_device([] {
    const Trial trial(list_of(std::vector(20, 3)));
    const Captured captured([&] { return trial.launch(); });
    std::vector<std::int64_t> workgroups;
    for (const auto& launch : *captured.graph()) {
      emu::counters = {};
      ASSERT_EQ(launch(), hipSuccess);
      workgroups.push_back(emu::counters.workgroups);
    }
    EXPECT_LT(workgroups.size(), 5);
    EXPECT_EQ(std::count(workgroups.begin(), workgroups.end(), 1), std::ssize(workgroups) - 1);
    EXPECT_GE(workgroups.back(), 20);
    EXPECT_EQ(trial.difference(), "");
  });
}

// A copy of an operand whose last byte is the last before an unmapped page.
class AtEndOfMemory {
 public:
  AtEndOfMemory(const void* operand, std::size_t bytes)
      : pages_(static_cast<std::byte*>(
            mmap(nullptr, 2 * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        data_(pages_ + room - bytes) {
    std::memcpy(data_, operand, bytes);
    EXPECT_EQ(mprotect(pages_ + room, room, PROT_NONE), 0);
  }
  AtEndOfMemory(const AtEndOfMemory&) = delete;
  ~AtEndOfMemory() { munmap(pages_, 2 * room); }

  [[nodiscard]] const void* data() const { return data_; }

 private:
  static constexpr std::size_t room = 65536;
  std::byte* pages_;
  std::byte* data_;
};

TEST_F(EmulatedChips, OperandsMayEndAtAnUnmappedPage) {
  for_each_device([] {
    emu::settings.checked = false;
    for (int layout = 0; layout < 4; ++layout) {
      const Case problem = packed(DataType::bf16, 16, 16, 94, layout);
      const GemmValues values = random_values(problem.gemm(), 0);
      Trial trial(problem, values);
      const AtEndOfMemory a(trial.call().a, 2 * values.a.size()),
          b(trial.call().b, 2 * values.b.size());
      trial.call().a = a.data();
      trial.call().b = b.data();
      ASSERT_TRUE(succeeds(trial.launch()));
      EXPECT_EQ(trial.difference(plain_gemm(problem.gemm(), values)), "");
    }
  });
}

// For all chips of the build, and without code, as each call here is refused before its launch.
std::vector<GemmInstance> every_instance(const Key& key) {
  return runtime::describe(key, ck::detail::targets::all);
}

[[noreturn]] void multiply_and_exit() {
  float x = 1, y = 0;
  const ck::detail::GemmCall call{packed(DataType::f32, 1, 1, 1).gemm(), &x, &x, &y, &y};
  const ck::Status status = run_best(every_instance({call.problem.signature()}), call);
  std::fputs(status.message().c_str(), stderr);
  std::_Exit(status ? 0 : 1);
}

// In a new process, since devices are described once.
TEST(EmulatedChipsDeathTest, AChipThatWasNotBuiltGetsAnErrorThatNamesBoth) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::string before(emu::environment("CK_EMU_TARGET"));
  setenv("CK_EMU_TARGET", "gfx803", 1);  // NOLINT(concurrency-mt-unsafe)
  EXPECT_EXIT(multiply_and_exit(), testing::ExitedWithCode(1),
              "gfx803.*" + std::string(emu::chips()[0]));
  setenv("CK_EMU_TARGET", before.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

TEST_F(EmulatedChips, AnInstanceRefusesAChipThatItWasNotBuiltFor) {
  int refusals = 0;
  for_each_device([&] {
    for (const GemmInstance& instance : every_instance({{DataType::f16, a_order(0), b_order(0)}})) {
      if (instance.plan.targets.has(current_device().target)) continue;
      EXPECT_TRUE(contains(fault_in(fitted_to(instance, 8, 8, 8)),
                           instance.name() + " refuses on " + current_device().chip));
      ++refusals;
    }
  });
  if (refusals == 0) GTEST_SKIP() << "all chips of this build share their instances";
}

}  // namespace
}  // namespace profiler::selftest
