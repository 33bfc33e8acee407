// How a problem is verified and timed.
#pragma once

#include <cstdint>
#include <optional>

#include "ck/arch/device.hpp"

namespace profiler {

// What an input is filled with.
struct Distribution {
  enum class Kind : std::uint8_t { integers, reals, normal };
  Kind kind = Kind::normal;
  double low = 0;  // Both ends are included. A normal distribution is the standard one.
  double high = 0;
  double unit = 1;  // Each value is multiplied by this.
};

constexpr Distribution integers(int low, int high) {
  return {Distribution::Kind::integers, static_cast<double>(low), static_cast<double>(high)};
}
constexpr Distribution constant(int value) { return integers(value, value); }
constexpr Distribution reals(double low, double high) {
  return {Distribution::Kind::reals, low, high};
}
constexpr Distribution normal() { return {}; }

// A permute's input is `a`.
struct Inputs {
  Distribution a = integers(-5, 5);
  Distribution b = a;
  Distribution c = a;  // Also an epilogue's first tensor.
  Distribution other_extras = c;
  std::uint64_t seed = 0;
};

// A replay runs a kernel's graph once. What is unset follows from the problem and the device.
struct TimerOptions {
  std::optional<int> warmup{};      // Untimed replays.
  std::optional<int> iterations{};  // Timed replays.
  std::optional<int> rotate_mib{};  // The memory that the copies of the operands fill.
};

struct Method {
  Inputs inputs{};
  bool verify = true;
  bool time = true;
  bool full = false;  // Emulate every workgroup, however long that takes.
  bool log = false;   // Keep the values of each attempt.
  TimerOptions timer{};
  // There is no timer: a time is the host's, from the one launch that verifies, and ranks nothing.
  bool emulated = ck::detail::emulated;
};

}  // namespace profiler
