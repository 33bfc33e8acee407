// Runs the built programs, as a user does.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "support.hpp"
#include "support/files.hpp"

namespace profiler {

inline std::string read_file(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& name, const std::string& text = "")
      : path(testing::TempDir() + std::to_string(getpid()) + name) {
    std::ofstream(path) << text;
  }
  ~TemporaryFile() { unlink(path.c_str()); }

  [[nodiscard]] std::string read() const { return read_file(path); }

  std::string path;
};

struct Output {
  int status;
  std::string out, err;
};

inline Output shell(const std::string& command) {
  const TemporaryFile out(".out"), err(".err");
  // NOLINTNEXTLINE(concurrency-mt-unsafe, bugprone-command-processor): the tests' own commands.
  const int status = std::system(("(" + command + ") >" + out.path + " 2>" + err.path).c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, out.read(), err.read()};
}

// Unless a test names one, there is no compiler. So it compiles nothing by accident, and runs as an
// installed package does on a machine without one.
inline const std::string ck_profiler = "env CK_COMPILER=/bin/false CK_CACHE='" CK_TEST_CACHE
                                       "' " CK_LAUNCHER " '" CK_BIN_DIR "/ckProfiler' ";

inline Output profiler(const std::string& arguments) { return shell(ck_profiler + arguments); }

inline testing::AssertionResult gives(const Output& output, int status, const std::string& part) {
  if (output.status == status) return holds(output.out + output.err, part);
  return testing::AssertionFailure()
         << "exit " << output.status << ": " << output.out << output.err;
}

// Each test works in an empty directory of its own.
class InEmptyFolder : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(directory_);
    fs::current_path(directory_);
  }
  void TearDown() override {
    fs::current_path(previous_);
    fs::remove_all(directory_);
  }

 private:
  fs::path previous_ = fs::current_path();
  fs::path directory_ = testing::TempDir() + "results" + std::to_string(getpid());
};

}  // namespace profiler
