#include "runtime/progress.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "ck/core/status.hpp"

namespace ck::inline v1::runtime {
namespace {

using detail::joined;

bool is_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace

// A container sees all of its host's cores, and memory is the limit well before that.
int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? std::min(CPU_COUNT(&cores), 16) : 16;
}

void Progress::erase() {
  if (is_terminal()) std::fputs("\r\033[K", stderr);
}

void Progress::step(const std::string& what) {
  ++done_;
  if (!is_terminal()) std::fprintf(stderr, "%s: %s\n", status().c_str(), what.c_str());
  draw();
}

std::string Progress::status() const {
  std::string counts = joined({activity_, " ", done_, "/", total_});
  if (done_ == 0 || done_ >= total_) return counts;
  const auto left = (Clock::now() - start_) / done_ * (total_ - done_);
  return joined({counts, ", ", std::chrono::round<std::chrono::seconds>(left).count(), " s left"});
}

void Progress::draw() const {
  constexpr std::size_t width = 30;
  if (!is_terminal() || done_ >= total_) return;
  std::string bar(width * done_ / total_, '#');
  bar.resize(width, '-');
  erase();
  std::fprintf(stderr, "[%s] %s", bar.c_str(), status().c_str());
}

void compile_in_parallel(std::size_t count, int jobs,
                         const std::function<std::string(std::size_t)>& compile) {
  Progress progress("compiling", count);
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) {
        const std::string name = compile(i);
        const std::scoped_lock lock(mutex);
        if (!name.empty()) progress.step(name);
      }
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> workers(
        std::min<std::size_t>(jobs > 0 ? jobs : usable_cores(), count));
    for (std::jthread& worker : workers) worker = std::jthread(work);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ck::inline v1::runtime
