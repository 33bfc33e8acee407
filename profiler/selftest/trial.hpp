// Runs a case on the current device, and judges what it leaves in memory.
#pragma once

#include "selftest/cases.hpp"
#include "selftest/plain_loops.hpp"

namespace profiler::selftest {

inline constexpr Fit default_fit = emulated ? Fit::exact : Fit::guarded;

// Elements at any offsets in device memory, with poison between and around them. Of a tensor that
// spans many megabytes, only the surroundings of the elements are touched. One of 4-bit or E8M0
// elements can only be written.
class DeviceTensor {
 public:
  DeviceTensor(DataType type, Offsets offsets, int shift_bytes = 0, Fit fit = default_fit);

  // Where offset 0 is. Null without elements.
  [[nodiscard]] std::byte* data() const { return buffer_.data(); }
  [[nodiscard]] std::size_t size() const { return buffer_.size(); }

  // Without values, the elements are poison too.
  void write(const Values& values);
  [[nodiscard]] Values read() const;

  // Covers the elements and the gaps between them, but not the guards.
  void fill(Garbage garbage, int seed);

  // These say what is wrong, or return nothing. An element must be `expected`, rounded to its type,
  // or with some `slack` a number that close to it, rounded. The first also sees gaps and guards,
  // and wants poison in the elements past the end of `expected`.
  [[nodiscard]] std::string difference(const Values& expected, double slack = 0) const;
  [[nodiscard]] std::string difference_in_elements(const Values& expected, double slack) const;
  [[nodiscard]] std::string broken_guard() const;

 private:
  using Image = std::vector<std::byte>;  // On the host: the windows, one after the other.

  // A stretch of the buffer's bytes, and its place in an image.
  struct Window {
    std::int64_t first, end, in_image;
  };

  [[nodiscard]] std::int64_t image_index(std::int64_t offset) const;
  [[nodiscard]] Image download() const;

  DataType type_;
  int element_bytes_;
  Offsets offsets_;
  DeviceBuffer buffer_;
  std::vector<Window> windows_;
};

// How far from exact a sum of random_values() may be on the current device. Nearly always 0.
double slack_for(const GemmProblem& problem);

// The random values of a GEMM, or of the one at `index` in a list.
GemmValues values_of(const Case& any, int index = 0);

// The operands of a GEMM or a list on the device, and the call that multiplies them on
// thread_stream(). An `index` names a GEMM of a list.
class Trial {
 public:
  explicit Trial(const Case& any, Fit fit = default_fit);  // With random values.
  Trial(const Case& gemm, const GemmValues& values, Fit fit = default_fit);
  Trial(const Trial&) = delete;

  // Also poisons the output, and fills the workspace with the case's garbage.
  void write(const GemmValues& values, int index = 0);

  ck::Status launch() const;

  // What is wrong with the outputs or around them; empty if nothing. The first asks plain loops.
  [[nodiscard]] std::string difference() const;
  [[nodiscard]] std::string difference(const Values& expected, int index = 0) const;

  [[nodiscard]] Values output() const { return tensors_[0].d.read(); }
  [[nodiscard]] ck::detail::GemmCall& call() { return calls_[0]; }
  [[nodiscard]] const ck::detail::GemmCall& call() const { return calls_[0]; }

 private:
  struct Input {
    DeviceTensor elements, scales, zeros;

    Input(const StoredOperand& operand, int shift, int scale_shift, Fit fit);
    void write(const Values& of_elements, const ScaleValues& of_scales);
    [[nodiscard]] ck::detail::ScalePointers scale_pointers() const {
      return {scales.data(), zeros.data()};
    }
  };

  struct Tensors {
    Input a, b;
    DeviceTensor c, d, expert_rows, row_indices;
    std::optional<Input> up{};
    std::vector<DeviceTensor> extras{};
    GemmValues values{};
  };

  void add_gemm(const GemmProblem& p, const Shifts& shifts, Fit fit);
  [[nodiscard]] std::span<const GemmInstance> candidates() const;
  [[nodiscard]] std::size_t needed_workspace() const;
  [[nodiscard]] double slack_of(const Values& expected, int index) const;

  Case case_;
  std::vector<Tensors> tensors_;
  std::vector<ck::detail::GemmCall> calls_;
  DeviceTensor workspace_{DataType::f32, {}};
};

// Runs it on random values. Says what went wrong; empty if nothing.
std::string fault_in(const Case& any, Fit fit = default_fit);

}  // namespace profiler::selftest
