// What the tests of routed experts and of quantising share.
#pragma once

#include <algorithm>
#include <cstring>
#include <random>
#include <utility>
#include <vector>

#include "support.hpp"

namespace profiler::selftest::layers {

// Device memory that starts out as a copy of some values.
template <class T>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<T>& values) : size_(values.size()) {
    require(hipMalloc(&data_, std::max<std::size_t>(size_, 1) * sizeof(T)), "allocating");
    write(values);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { static_cast<void>(hipFree(data_)); }

  [[nodiscard]] T* get() const { return data_; }

  void write(const std::vector<T>& values) const {
    copy(data_, values.data(), hipMemcpyHostToDevice);
  }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    copy(values.data(), data_, hipMemcpyDeviceToHost);
    return values;
  }

 private:
  void copy(T* to, const T* from, hipMemcpyKind kind) const {
    require(hipDeviceSynchronize(), "waiting for the device");
    if (size_ != 0) require(hipMemcpy(to, from, size_ * sizeof(T), kind), "copying");
    require(hipDeviceSynchronize(), "waiting for a copy");
  }

  T* data_ = nullptr;
  std::size_t size_;
};

// So many results of draw(engine), which are the same on every run.
template <class T, class F>
std::vector<T> drawn(std::int64_t count, unsigned seed, const F& draw) {
  std::mt19937 engine(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(draw(engine));
  return values;
}

// Whole numbers up to `reach`, either way.
template <class T>
std::vector<T> whole_numbers(std::int64_t count, int reach, unsigned seed) {
  return drawn<T>(count, seed, [&](std::mt19937& engine) {
    return static_cast<float>(static_cast<int>(engine() % (2 * reach + 1)) - reach);
  });
}

// Compares bits, and names only the first difference.
template <class T>
testing::AssertionResult has_bits(const std::vector<T>& got, const std::vector<T>& expected) {
  if (got.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < got.size(); ++i) {
    std::uint64_t x = 0, y = 0;
    std::memcpy(&x, &got[i], sizeof(T));
    std::memcpy(&y, &expected[i], sizeof(T));
    if (x == y) continue;
    return testing::AssertionFailure() << (testing::Message() << "element " << i << " is 0x"
                                                              << std::hex << x << ", not 0x" << y);
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult is_refused(const ck::Status& status, const char* cause) {
  return status ? testing::AssertionFailure() << "no refusal" : contains(status.message(), cause);
}

// For kernels whose code is the same on all chips: on one device of each wave size.
inline void for_each_wave_size(const std::function<void()>& body) {
  int seen = 0;
  for_each_device([&] {
    const int wave = ck::detail::info(ck::detail::current_device().target).wave;
    if ((std::exchange(seen, seen | wave) & wave) == 0) body();
  });
}

}  // namespace profiler::selftest::layers
