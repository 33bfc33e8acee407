#include "failure.hpp"

#include <csignal>
#include <cstdio>

#include "files.hpp"
#include "operation.hpp"

namespace profiler {

void make_failed_writes_throw() {
  // The next file to be opened would get a closed stream's descriptor, and with it that stream's
  // text. A read-only /dev/null holds the place, and writes to it fail as they would have.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) check_call(open("/dev/null", O_RDONLY) >= 0, "open /dev/null");
  }
  std::signal(SIGXFSZ, SIG_IGN);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

int report_failure(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  if (system != nullptr && std::ferror(stdout) != 0) {
    std::fprintf(stderr, "cannot write to standard output: %s\n", system->code().message().c_str());
  } else {
    std::fprintf(stderr, "%s\n", error.what());
  }
  const bool is_usage = dynamic_cast<const UsageError*>(&error) != nullptr;
  return system != nullptr || is_usage ? exit_usage : exit_failed;
}

}  // namespace profiler
