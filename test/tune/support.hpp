#pragma once

#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "../profiler/support.hpp"
#include "support/files.hpp"

namespace profiler::tune {

// A folder of the test's own, whose name would trouble a shell.
class InFolder : public testing::Test {
 protected:
  InFolder() { fs::create_directories(folder_); }
  ~InFolder() override {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / name) << text;
  }
  [[nodiscard]] std::string read(const std::string& name) const {
    return contents_of(folder_ / name);
  }

  const fs::path folder_ = testing::TempDir() + "tune (" + std::to_string(getpid()) + ")";
};

}  // namespace profiler::tune
