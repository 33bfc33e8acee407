// `ckProfiler selftest`: random cases on whatever device is present.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace profiler::selftest {

struct Options {
  std::uint64_t seed = 1;
  std::optional<std::int64_t> count;  // The run ends at whichever limit comes first;
  std::optional<double> seconds;      // with neither, after ten seconds.
  std::optional<std::int64_t> only_case;
  std::vector<int> draws;  // If not empty, run only the case that these choices make.
  bool each = false;       // In place of random cases, a few small ones for every instance.
  bool exact_buffers = false;
};

// Prints each failure and then a summary. True if cases ran and all were right.
bool run(const Options& options);

// The command line that runs one case again, in the same build.
std::string repeat_command(std::vector<int> draws);

}  // namespace profiler::selftest
