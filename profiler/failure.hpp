// How a program fails: its exit statuses, and the message for what went wrong.
#pragma once

#include <exception>

namespace profiler {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failed = 1;  // A wrong result, or a run that failed.
inline constexpr int exit_usage = 2;   // Bad arguments or input, or a write that failed.

// From here on, fmt::print throws at the very write that fails, be it to a full disk, to a closed
// descriptor or past `ulimit -f`. Call it before any file is opened or anything is printed.
void make_failed_writes_throw();

// Prints the cause to standard error, and returns the exit status for it.
int report_failure(const std::exception& error);

}  // namespace profiler
