// How a run goes on after an interruption, a crash or a hang. A journal on disk keeps what it has
// found out. A fault on the device ruins its process, and a hung kernel cannot be stopped from
// within, so the work runs in a child, which says what it is about to risk and is started again.
#pragma once

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <sstream>

#include "support/files.hpp"

namespace profiler::tune {

// A map of strings, as lines of "key<tab>value". A later line replaces an earlier one.
class Journal {
 public:
  explicit Journal(const fs::path& path)
      : path_(path), file_(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW) {
    std::istringstream lines(file_.read());
    std::size_t whole_lines = 0;
    for (std::string line; std::getline(lines, line) && !lines.eof();) {
      const std::size_t tab = line.find('\t');
      entries_[line.substr(0, tab)] = line.substr(tab + 1);
      whole_lines += line.size() + 1;
    }
    fs::resize_file(path, whole_lines);
  }

  [[nodiscard]] bool has(const std::string& key) const { return entries_.contains(key); }
  [[nodiscard]] std::string get(const std::string& key) const {
    return has(key) ? entries_.at(key) : "";
  }

  void set(const std::string& key, std::string value) {
    std::replace(value.begin(), value.end(), '\n', ' ');
    file_.write(key + '\t' + value + '\n');
    entries_[key] = std::move(value);
  }

  // The next run starts afresh. Returns where this one's lines can still be read.
  [[nodiscard]] fs::path retire() const {
    fs::path log = fs::path(path_).replace_extension("log");
    fs::rename(path_, log);
    return log;
  }

 private:
  fs::path path_;
  OpenFile file_;
  std::map<std::string, std::string> entries_;
};

struct Death {
  std::string suspect;  // Empty if there was none.
  std::string cause;
};

// While one lives, the process's death is blamed on its name, and so is taking too long.
class Suspect {
 public:
  Suspect(std::string name, double seconds)
      : name_(std::move(name)), seconds_(static_cast<unsigned>(std::clamp(seconds, 1.0, 1e6))) {
    innermost = this;
    publish();
  }
  Suspect(const Suspect&) = delete;
  Suspect& operator=(const Suspect&) = delete;
  ~Suspect() {
    innermost = outer_;
    publish();
  }

  // For when the device is lost.
  [[noreturn]] static void die(const std::string& cause) {
    std::snprintf(record->cause, sizeof(record->cause), "%s", cause.c_str());
    std::_Exit(EXIT_FAILURE);
  }

 private:
  friend int supervise(const std::function<int(const Death&)>& work);

  struct Record {
    char name[512], cause[512];
  };

  static void publish() {
    std::snprintf(record->name, sizeof(record->name), "%s",
                  innermost != nullptr ? innermost->name_.c_str() : "");
    alarm(innermost != nullptr ? innermost->seconds_ : 0);
  }

  static inline Record unsupervised;
  static inline Record* record = &unsupervised;  // Shared with the parent, if there is one.
  static inline const Suspect* innermost = nullptr;
  const Suspect* outer_ = innermost;
  std::string name_;
  unsigned seconds_;
};

// Runs `work` in child after child, each told how the one before died, and returns its exit status.
// It returns in the last child too, and both must then leave main(). No device may be in use yet.
inline int supervise(const std::function<int(const Death&)>& work) {
  void* shared = mmap(nullptr, sizeof(Suspect::Record), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  check_call(shared != MAP_FAILED, "share memory");
  Suspect::Record& record = *(Suspect::record = static_cast<Suspect::Record*>(shared));
  for (Death death;;) {
    record = {};
    const pid_t child = fork();
    check_call(child >= 0, "start a process");
    if (child == 0) {
      const rlimit no_core_dump{};
      setrlimit(RLIMIT_CORE, &no_core_dump);
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      return work(death);
    }
    int status = 0;
    check_call(waitpid(child, &status, 0) == child, "wait for a process");
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    const bool was_stopped =
        signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGPIPE;
    if (record.name[0] == '\0' || was_stopped) {
      if (signal == 0) return WEXITSTATUS(status);
      throw std::runtime_error("the run was ended by signal " + std::to_string(signal));
    }
    death = {record.name, signal == SIGALRM ? "hangs"
                          : signal != 0     ? "crashes with signal " + std::to_string(signal)
                          : record.cause[0] != '\0' ? std::string("crashes: ") + record.cause
                                                    : "ends the process"};
  }
}

}  // namespace profiler::tune
