#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "runtime/progress.hpp"

namespace profiler {

void on_each_core(const std::function<void()>& work, std::int64_t most) {
  static const std::int64_t cores = ck::runtime::usable_cores();
  std::vector<std::future<void>> others(std::clamp<std::int64_t>(most, 1, cores) - 1);
  for (auto& other : others) other = std::async(std::launch::async, work);
  work();
  for (auto& other : others) other.get();
}

void parallel_for(std::int64_t count, std::int64_t elements,
                  const std::function<void(std::int64_t)>& body) {
  constexpr std::int64_t elements_per_chunk = 1 << 17;
  const std::int64_t chunk = elements_per_chunk / std::max<std::int64_t>(elements, 1) + 1;
  std::atomic<std::int64_t> next = 0;
  const auto work = [&] {
    for (std::int64_t first = 0; (first = next.fetch_add(chunk)) < count;) {
      for (std::int64_t i = first; i < std::min(first + chunk, count); ++i) body(i);
    }
  };
  on_each_core(work, count / chunk);
}

}  // namespace profiler
