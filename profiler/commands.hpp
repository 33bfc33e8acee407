// What ckProfiler's commands do. Each returns the exit status, or throws UsageError.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "operation.hpp"
#include "profile.hpp"

namespace profiler {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failed = 1;  // A wrong result, or a run that failed.
inline constexpr int exit_usage = 2;   // Bad arguments or input.

// What every command that runs problems takes.
struct RunOptions {
  bool json = false;
  bool peer = false;
  bool checked = false;
  std::string instance;  // Empty for all.
  int shard = 0;
  int shards = 1;
  ProfileOptions profile;
};

struct SweepOptions {
  std::string list;
  std::vector<std::filesystem::path> include_dirs;
  bool only_list = false;
  std::optional<int> layout;
  std::optional<DataType> type;
  std::optional<Distribution> init;
};

int run_operation(const Request& request, RunOptions options);
int run_sweep(const SweepOptions& sweep, RunOptions options);
int list_instances(bool json);

}  // namespace profiler
