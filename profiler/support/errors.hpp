// How ckProfiler fails.
#pragma once

#include <stdexcept>

namespace profiler {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failed = 1;  // A wrong result, or a run that failed.
inline constexpr int exit_usage = 2;   // Bad arguments or input, or a write that failed.

// Ends a command with exit_usage. Its text is one line, which names the argument at fault.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace profiler
