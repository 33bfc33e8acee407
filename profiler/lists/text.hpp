// Files as numbered lines, and words as numbers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace profiler::lists {

struct Line {
  std::string text;
  std::string origin;  // "file:line"
};
using Lines = std::vector<Line>;
using LineSpan = std::span<const Line>;
using Words = std::vector<std::string>;
using WordSpan = std::span<const std::string>;

// Both throw BadFile. The lines have lost a terminal's colours.
std::string read_file(const std::filesystem::path& path);
Lines split_lines(std::string_view bytes, const std::string& name);
std::string join_lines(LineSpan lines);

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
bool is_blank_or_comment(std::string_view line);
bool holds(std::string_view text, std::string_view part);

// The text, less the labels that a launcher or a tool put before it, as in "3: [0]:transA".
std::string unlabelled(const std::string& text);

// The words of `text` between any of the `separators`. None is empty.
Words split(std::string_view text, std::string_view separators = " \n");

// Whether `word` is one of the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);

// The groups of a regular expression that matches all of `text` in either case, or else none.
// To save time, it is only tried on a text that holds `part`.
Words match(std::string_view text, const char* pattern, std::string_view part = "");

// A user's text, made short and printable for a message.
std::string quote(std::string_view text);

std::optional<std::int64_t> to_integer(std::string_view text);
std::optional<double> to_real(std::string_view text);

}  // namespace profiler::lists
