// One problem's inputs on the device and its reference, against which any kernel can be run.
#pragma once

#include "verify/operands.hpp"

namespace profiler {

// What an output must hold, worked out once so that each kernel's check is little more than memcmp.
struct Expected {
  // Rows of the output, with the least and the greatest value that each part may have.
  struct Block {
    Region region{};         // In its group's output.
    std::int64_t first = 0;  // In elements, from the start of the whole output.
    std::int64_t ld = 0;
    std::vector<std::byte> low;
    std::vector<std::byte> high;  // Empty if only `low` will do.
    double largest = 0;           // In magnitude.
  };

  std::vector<Block> blocks;
  // From and up to which elements the output has gaps, which must still be poison.
  std::vector<std::pair<std::int64_t, std::int64_t>> gaps;
};

// The reference, over the sample: by BLAS in double precision, with bounds on the error.
Expected expect(const Problem& problem, const InputValues& values, const Sample& sample);

enum class Verdict : std::uint8_t { verified, unverified, wrong, failed };

struct Outcome {
  Verdict verdict = Verdict::unverified;
  std::string message{};  // Why it is wrong, or failed.
  double share = 1;       // Emulator only: the part of the workgroups that ran.
  double host_ms = 0;     // Emulator only: the host's time for all of them.

  [[nodiscard]] bool ok() const { return verdict != Verdict::wrong && verdict != Verdict::failed; }
};

class Fixture {
 public:
  // The problem must be valid. Throws std::runtime_error if the device fails. Without a
  // sample from choose_sample(), all of the output runs and is checked.
  explicit Fixture(const Problem& problem, const Method& method = {}, Sample sample = {});

  // Poisons the output and the workspace, launches the kernel once, waits, and checks the result
  // and the guard bytes around it. `roundings` allows so many more, each at the size of the largest
  // element, for a peer that adds partial sums in the output's type.
  Outcome run(const Kernel& kernel, int roundings = 0);

  // Each in memory order, and `output` as the latest run left it.
  struct Contents {
    Values a, b, expected, output;
  };
  [[nodiscard]] Contents contents() const;

 private:
  [[nodiscard]] ck::Status check(const DeviceBuffer& workspace, int roundings) const;

  bool verifies_;
  int sums_per_output_;  // The emulator's windows count sums, of which a gated layer has two.
  Sample sample_;
  Extents extents_;
  InputValues values_;
  DeviceOperands operands_;
  Expected expected_;
};

}  // namespace profiler
