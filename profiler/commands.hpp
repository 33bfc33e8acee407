// What ckProfiler's commands do. Each returns the exit status, or throws UsageError.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "failure.hpp"
#include "operation.hpp"
#include "overrides.hpp"
#include "profile.hpp"
#include "selftest/selftest.hpp"
#include "shard.hpp"

namespace profiler {

// What every command that runs problems takes.
struct RunOptions {
  bool json = false;
  bool peer = false;
  bool checked = false;
  std::string instance;  // Empty for all.
  Shard shard;
  std::optional<std::filesystem::path> database;
  ProfileOptions profile;
};

struct SweepOptions {
  std::vector<std::string> lists;
  std::vector<std::filesystem::path> include_dirs;
  bool only_list = false;
  bool resume = false;
  Overrides overrides;
  std::optional<Distribution> init;
};

int run_operation(const Request& request, RunOptions options);
int run_sweep(const SweepOptions& sweep, RunOptions options);
int run_selftest(const selftest::Options& options);
int list_instances(bool json);

}  // namespace profiler
