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

  // Elements that lie between those of the output, and must still be poison.
  struct Gap {
    std::int64_t first;
    std::int64_t count;
  };

  DataType type = DataType::f32;
  std::vector<Block> blocks;
  std::vector<Gap> gaps;

  // `output` is host memory. `roundings` allows so many more, each at the size of the largest
  // element, for a peer that adds partial sums in the output's type.
  [[nodiscard]] ck::Status check(const std::byte* output, int roundings = 0) const;

  // The parts of the first `span` elements; NaN where nothing is expected.
  [[nodiscard]] Values parts(std::int64_t span) const;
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

struct FixtureOptions {
  Inputs inputs{};
  bool verify = true;
  Sample sample{};  // From choose_sample(). By default all of the output runs and is checked.
  int offset = 0;   // Moves every operand so many elements off its aligned address.
};

class Fixture {
 public:
  // The problem must be valid. Throws std::runtime_error if the device fails.
  explicit Fixture(const Problem& problem, FixtureOptions options = {});

  // Poisons the output and the workspace, launches the kernel once, waits, and checks the result
  // and the guard bytes around it. For `roundings`, see Expected::check.
  Outcome run(const Kernel& kernel, int roundings = 0);

  // Each in memory order, and `output` as the latest run left it.
  struct Contents {
    Values a, b, expected, output;
  };
  [[nodiscard]] Contents contents() const;

 private:
  [[nodiscard]] ck::Status check(const DeviceBuffer& workspace, int roundings) const;

  FixtureOptions options_;
  Extents extents_;
  InputValues values_;
  DeviceOperands operands_;
  Expected expected_;
};

}  // namespace profiler
