// Users' words: read as numbers, and made safe to print.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace profiler {

// Returns nothing unless the whole word is a number that the type can hold.
template <class Number>
std::optional<Number> to_number(std::string_view word) {
  Number value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc{} || end != word.data() + word.size()) return std::nullopt;
  return value;
}

// Such as "1 problem" or "2 problems".
inline std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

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
