// Progress on standard error: a bar on a terminal, and plain lines anywhere else.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>

namespace ck::inline v1::runtime {

class Progress {
 public:
  using Clock = std::chrono::steady_clock;

  Progress(const char* activity, std::size_t total) : activity_(activity), total_(total) { draw(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  // Takes the bar away, before any other output.
  static void erase();

  void step(const std::string& what);

 private:
  [[nodiscard]] std::string status() const;
  void draw() const;

  const char* activity_;
  std::size_t total_;
  std::size_t done_ = 0;
  Clock::time_point start_ = Clock::now();
};

// Those that this process may run on, up to 16.
int usable_cores();

// Calls compile(0) to compile(count - 1) on so many threads, or with 0 on one for each core. Each
// call returns the name to show for it, or nothing if it did no work. An exception stops further
// calls, and is thrown again when those under way have ended.
void compile_in_parallel(std::size_t count, int jobs,
                         const std::function<std::string(std::size_t)>& compile);

}  // namespace ck::inline v1::runtime
