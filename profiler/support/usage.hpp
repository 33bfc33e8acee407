// Reading users' words, quoting them safely in messages, and the ways in which a command ends.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <stdexcept>
#include <string>

namespace profiler {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failed = 1;  // A wrong result, or a run that failed.
inline constexpr int exit_usage = 2;   // Bad arguments or input, or a write that failed.

// Ends a command with exit_usage. Its text is one line, which names the argument at fault.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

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
