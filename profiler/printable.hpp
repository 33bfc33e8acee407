// Users' text, made safe to print.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace profiler {

// With control characters replaced, so that it cannot break a line or steer a terminal.
inline std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

// The same, in double quotes. fmt's {:?} is not in fmt 8, which Ubuntu 22.04 has.
inline std::string in_quotes(std::string_view word) {
  return '"' + printable(std::string(word)) + '"';
}

}  // namespace profiler
