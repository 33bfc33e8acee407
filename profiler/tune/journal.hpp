// What a run has found out so far, kept on disk so that it can go on after any interruption.
#pragma once

#include <algorithm>
#include <map>
#include <sstream>
#include <string>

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
  [[nodiscard]] const std::string& at(const std::string& key) const { return entries_.at(key); }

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

}  // namespace profiler::tune
