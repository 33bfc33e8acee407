// ckProfiler's entry, and how it ends when something fails.
#include <csignal>
#include <cstdio>

#include "commands/commands.hpp"
#include "runtime/runtime.hpp"
#include "support/files.hpp"

namespace {

// From here on, fmt::print throws at the very write that fails, be it to a full disk, to a closed
// descriptor or past `ulimit -f`.
void make_failed_writes_throw() {
  // The next file to be opened would get a closed stream's descriptor, and with it that stream's
  // text. A read-only /dev/null holds the place, and writes to it fail as they would have.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    profiler::check_call(open("/dev/null", O_RDONLY) >= 0, "open /dev/null");
  }
  std::signal(SIGXFSZ, SIG_IGN);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

int fail(int status, const std::string& cause) {
  std::fprintf(stderr, "%s\n", cause.c_str());
  return status;
}

}  // namespace

int main(int argc, char** argv) try {
  make_failed_writes_throw();
  return profiler::run_command_line({argv + 1, argv + argc});
} catch (const std::system_error& error) {
  if (std::ferror(stdout) == 0) return fail(profiler::exit_usage, error.what());
  return fail(profiler::exit_usage, "cannot write to standard output: " + error.code().message());
} catch (const profiler::UsageError& error) {
  return fail(profiler::exit_usage, error.what());
} catch (const ck::runtime::MissingKernels& error) {
  return fail(profiler::exit_usage, error.what());
} catch (const std::exception& error) {
  return fail(profiler::exit_failed, error.what());
}
