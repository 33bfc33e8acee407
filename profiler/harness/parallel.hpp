#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <future>
#include <thread>
#include <vector>

namespace profiler {

// Calls body(0) ... body(count - 1) on the host's cores. `elements` is what one call handles: small
// jobs stay on this thread, as starting another would cost more than it saves.
template <class F>
void parallel_for(std::int64_t count, std::int64_t elements, const F& body) {
  constexpr std::int64_t elements_per_turn = 1 << 17;
  // A container sees all of its host's cores, and memory is the limit well before that.
  static const std::int64_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  const std::int64_t turn = elements_per_turn / std::max<std::int64_t>(elements, 1) + 1;

  std::atomic<std::int64_t> next = 0;
  const auto work = [&] {
    for (std::int64_t first = 0; (first = next.fetch_add(turn)) < count;) {
      for (std::int64_t i = first; i < std::min(first + turn, count); ++i) body(i);
    }
  };
  std::vector<std::future<void>> workers;
  for (std::int64_t i = 1; i < std::min(cores, count / turn); ++i) {
    workers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& worker : workers) worker.get();
}

}  // namespace profiler
