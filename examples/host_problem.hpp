// What the GEMM examples have in common and a real program would do its own way: reading arguments,
// making inputs, checking the result and timing the call. support.cpp implements it. Neither file
// includes a kernel, so that is compiled once, as plain C++.
#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <ck/emulator.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "check.hpp"

namespace example {

using Bytes = std::vector<std::byte>;
using DeviceCopy = std::unique_ptr<void, void (*)(void*)>;
DeviceCopy copy_to_device(const Bytes& host);

// A real element type, for code that is not a template.
struct Element {
  std::int64_t size;
  bool is_integer;
  float (*load)(const std::byte* from);
  void (*store)(std::byte* to, float value);  // Rounds or saturates, as ck::gemm does.

  template <class T>
  static Element of() {
    const auto load = [](const std::byte* from) {
      T element;
      std::memcpy(static_cast<void*>(&element), from, sizeof(T));
      return static_cast<float>(element);
    };
    const auto store = [](std::byte* to, float value) {
      using Limits = std::numeric_limits<T>;
      if constexpr (Limits::is_integer)
        value = std::clamp<float>(value, Limits::min(), Limits::max());
      const auto element = static_cast<T>(value);
      std::memcpy(to, &element, sizeof(T));
    };
    return {sizeof(T), std::is_integral_v<T>, load, store};
  }
};

// C = A B on the host, with a row-major C. The arguments are [verify init time [M N K sA sB sC]].
class HostProblem {
 public:
  using Launch = std::function<ck::Status(const void* a, const void* b, void* c, hipStream_t)>;

  // Ends the program if the arguments are bad, or if there is no device.
  HostProblem(int argc, char** argv, Element element, bool row_major_a, bool row_major_b);

  // Times `launch` and checks `c`, if the arguments ask for that. Returns the exit status.
  [[nodiscard]] int time_and_check(const std::string& kernel_name, const Launch& launch) const;

  std::int64_t m = 0, n = 0, k = 0;
  std::int64_t lda = 0, ldb = 0, ldc = 0;
  bool a_is_row_major, b_is_row_major;
  Bytes a, b, c;

 private:
  [[nodiscard]] double milliseconds(const Launch& launch) const;
  [[nodiscard]] bool verify() const;

  Element element_;
  std::vector<ck::emulator::Window> windows_;  // What the emulator runs, if not all of C.
  bool verify_ = true;
  int runs_ = 0;  // 0 for no timing, and 1 for the default number.
};

}  // namespace example
