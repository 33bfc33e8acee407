// A problem's operands: their random values, their memory on the device, and what is run on them.
#pragma once

#include "problem/method.hpp"
#include "verify/device.hpp"
#include "verify/numbers.hpp"

namespace profiler {

// SplitMix64's output function: the same on every machine, unlike the standard distributions.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// The contents of an endless array: a hash of each index picks from a palette, drawn once. So any
// piece of an operand can be made on any thread, and a reference needs no copy of it.
class RandomValues {
 public:
  // part() gives what is left of an element after rounding to `read_as`, if that is given.
  RandomValues(DataType type, Distribution distribution, std::uint64_t seed,
               std::optional<DataType> read_as = {});

  // A complex element at offset i has the parts 2i and 2i + 1.
  [[nodiscard]] double part(std::int64_t index) const { return palette_[pick(index)]; }

  // Writes the elements from `first` on, each at its own offset in `array`. With a 4-bit element it
  // writes the other one of that byte.
  void write(std::byte* array, std::int64_t first, std::int64_t count) const;

  [[nodiscard]] DataType type() const { return type_; }
  // Each value is a whole multiple of this. It is 0 if they are arbitrary reals.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] double largest() const { return largest_; }  // In magnitude.

 private:
  static constexpr int palette_bits = 12;

  [[nodiscard]] std::int64_t pick(std::int64_t index) const {
    const std::uint64_t mixed = (salt_ + index) * 0x9e3779b97f4a7c15;
    return static_cast<std::int64_t>((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >>
                                     (64 - palette_bits));
  }

  DataType type_;
  std::uint64_t salt_;
  Values palette_;
  std::vector<std::byte> encoded_;
  double unit_ = 0;
  double largest_ = 0;
};

struct InputValues {
  // Throws std::runtime_error for gathered rows, and for groups that are not plain matrices.
  InputValues(const Problem& problem, const Inputs& inputs);

  RandomValues a, b, c;
  std::vector<RandomValues> extras;
  std::map<Part, RandomValues> parts;
};

// What an application is taken to spare: ck::gemm and the peer are offered the same.
inline constexpr std::size_t offered_workspace = std::size_t{256} << 20;

// The pointers and the stream of one launch, as a call whose problem is not yet set. A permute
// reads `a` and writes `d`.
using Operands = ck::detail::GemmCall;

// Something that computes a problem: one of our instances, or a peer's.
struct Kernel {
  std::function<ck::Status(const Operands&)> launch;  // Enqueues it, and does not wait.
  std::size_t workspace_bytes = 0;
  std::string name{};
};

// One or more copies of the operands, with their values, on the device.
class DeviceOperands {
 public:
  // Of A and B, only what reaches the sample is filled.
  DeviceOperands(const Problem& problem, const InputValues& values, int copies = 1,
                 const Sample& sample = {});

  // Poisons the output and its guards. If the result overwrites C, the output then holds C.
  void reset_output();

  // They have no workspace.
  [[nodiscard]] Operands at(int copy) const;

  [[nodiscard]] const DeviceBuffer& output() const { return d_.memory; }

 private:
  // The copies of one operand.
  struct Ring {
    DeviceBuffer memory;
    std::size_t pitch = 0;

    [[nodiscard]] std::byte* at(int copy) const { return memory.data() + copy * pitch; }
    void repeat_first_copy() const;
  };

  bool in_place_;
  DataType output_type_;
  Ring a_, b_, c_, d_;
  std::vector<Ring> extras_;
  std::map<Part, Ring> parts_;
  DeviceBuffer expert_rows_;
};

}  // namespace profiler
