#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "runtime/files.hpp"

// A test with an empty folder of its own.
class InFolder : public testing::Test {
 protected:
  InFolder() {
    std::string name = testing::TempDir() + "ck runtime XXXXXX";
    ck::runtime::check_call(mkdtemp(name.data()) != nullptr, "make a folder");
    home_ = name;
  }
  ~InFolder() override { std::filesystem::remove_all(home_); }

  std::filesystem::path home_;
};
