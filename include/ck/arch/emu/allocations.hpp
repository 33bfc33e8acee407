// The host memory that counts as device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

namespace ck::inline v1::detail::emu {

class Allocations {
 public:
  using Ranges = std::map<std::uintptr_t, std::size_t>;  // Start to size.

  void add(const void* start, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    ranges_[reinterpret_cast<std::uintptr_t>(start)] = bytes;
  }

  bool remove(const void* start) {
    const std::scoped_lock lock(mutex_);
    return ranges_.erase(reinterpret_cast<std::uintptr_t>(start)) != 0;
  }

  [[nodiscard]] Ranges snapshot() const {
    const std::scoped_lock lock(mutex_);
    return ranges_;
  }

  static bool contains(const Ranges& ranges, const void* start, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    auto range = ranges.upper_bound(address);
    if (range == ranges.begin()) return false;
    --range;
    return address + bytes <= range->first + range->second;
  }

 private:
  mutable std::mutex mutex_;
  Ranges ranges_;
};

inline Allocations own_allocations;

// A module of kernels that is loaded later points this at its loader's.
inline constinit Allocations* allocations = &own_allocations;

}  // namespace ck::inline v1::detail::emu
