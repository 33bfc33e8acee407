// How the examples print, and how they end when something fails.
#pragma once

#include <hip/hip_runtime.h>

#include <ck/emulator.hpp>  // For ck::Status, without any kernel.
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace example {

inline constexpr int exit_failed = 1;  // A call failed, or its result is wrong.
inline constexpr int exit_usage = 2;   // The arguments are bad, or the output cannot be written.

[[noreturn]] inline void quit(int status, const std::string& cause) {
  std::fprintf(stderr, "%s\n", cause.c_str());
  std::_Exit(status);
}

inline void check(const ck::Status& status) {
  if (!status) quit(exit_failed, status.message());
}

inline void check(hipError_t error) {
  if (error == hipSuccess) return;
  int devices = 0;
  const bool found = hipGetDeviceCount(&devices) == hipSuccess && devices > 0;
  const std::string cause = hipGetErrorString(error);
  quit(exit_failed, found ? cause : "no GPU was found: " + cause);
}

// As printf, but a failed write ends the program.
// NOLINTNEXTLINE(*-variadic-function*): this form lets the compiler check the format.
[[gnu::format(printf, 1, 2)]] inline void print(const char* format, ...) {
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails like any other.
  std::va_list values;
  va_start(values, format);
  const bool written = std::vprintf(format, values) >= 0 && std::fflush(stdout) == 0;
  va_end(values);
  if (written) return;
  std::perror("cannot write to standard output");
  std::_Exit(exit_usage);
}

}  // namespace example
