// Times kernels on a real device, side by side and all by one method.
#pragma once

#include "verify/operands.hpp"

namespace profiler {

struct Timing {
  ck::Status status;
  double ms = 0;  // Of one launch, in the median replay.
  // The replays' interquartile range over their median. Fewer than three have none.
  std::optional<double> spread{};
};

// From the times of at least one replay, each of so many launches.
Timing timing_of(std::vector<float> replays, int launches);

class Timer {
 public:
  enum class Effort : std::uint8_t { rank, report };

  // Fills the copies with random normal values. Throws std::runtime_error if the device fails.
  Timer(const Problem& problem, const TimerOptions& options);

  // The kernels take turns, so that a drifting clock treats them alike.
  std::vector<Timing> measure(std::span<const Kernel> kernels, Effort effort);

  [[nodiscard]] int copies() const { return copies_; }

  // The device memory that a timer takes, workspaces aside.
  static double bytes_for(const Problem& problem, const TimerOptions& options);

 private:
  using Graph = Owned<hipGraphExec_t, hipGraphExecDestroy>;

  [[nodiscard]] ck::Status launch(const Kernel& kernel, int index) const;
  [[nodiscard]] Timing probe(const Kernel& kernel) const;
  [[nodiscard]] ck::Status capture(const Kernel& kernel, int launches, Graph& graph) const;
  [[nodiscard]] std::vector<std::vector<float>> replay(std::span<const Graph> graphs,
                                                       int rounds) const;

  TimerOptions options_;
  int copies_;
  DeviceOperands operands_;
  hipStream_t stream_ = thread_stream();
  DeviceBuffer workspace_;
  DeviceBuffer eviction_;  // Overwritten before each replay, if the copies would fit in the cache.
};

}  // namespace profiler
