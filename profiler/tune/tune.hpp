// `ckProfiler tune`: searches kernels for a list's problems, and writes a tuning table.
#pragma once

#include "ck/arch/device.hpp"
#include "tune/tasks.hpp"

namespace profiler::tune {

struct Options {
  ListOptions lists;  // In place of their names, it may have one problem's M, N and K.
  std::string table = "tuning_table.hpp";
  std::optional<double> budget, timeout;  // In seconds.
  int candidates = ck::detail::emulated ? 4 : 64;
  int kernels = 256;
  Ranges ranges = Ranges::automatic;
  bool peer = false;
  int jobs = 0;  // As in runtime::Options.
  Shard shard;
  std::optional<std::string> database;
  bool json = false;
};

// Returns the exit status, or throws UsageError.
int run(const Options& options);

}  // namespace profiler::tune
