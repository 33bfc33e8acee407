#pragma once

#include <gtest/gtest.h>

#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "ck/arch/device.hpp"
#include "lists/operation.hpp"

namespace profiler {

inline std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

inline std::vector<std::string> lines_with(const std::string& text, const std::string& part = "") {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) {
    if (line.contains(part)) lines.push_back(line);
  }
  return lines;
}

inline testing::AssertionResult holds(const std::string& text, const std::string& part) {
  if (text.contains(part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << part << "\" is not in: " << text;
}

inline Request parse(const std::string& line) { return parse_operation(words_of(line)); }

class DeviceTest : public testing::Test {
  void SetUp() override {
    const ck::Status& status = ck::detail::current_device().status;
    if (!status) GTEST_SKIP() << status.message();
  }
};

}  // namespace profiler
