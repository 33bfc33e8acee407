// `ckProfiler tune`: searches kernels for a list's problems, and writes a tuning table.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ck/arch/device.hpp"
#include "overrides.hpp"
#include "shard.hpp"

namespace profiler::tune {

struct Options {
  std::vector<std::string> lists;  // Their names, or one problem's M, N and K.
  Overrides overrides;
  std::vector<std::string> include_dirs;
  std::string table = "tuning_table.hpp";
  std::optional<double> budget, timeout;  // In seconds.
  int candidates = ck::detail::emulated ? 4 : 64;
  int kernels = 256;
  std::optional<int> jobs;
  std::string compiler, headers, cache;  // Each is empty for its default.
  Shard shard;
  std::optional<std::filesystem::path> database;
  bool json = false;
};

// Returns the exit status, or throws UsageError.
int run(const Options& options);

}  // namespace profiler::tune
