// Files as numbered lines, and words as numbers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace profiler::lists {

struct Line {
  std::string text;
  std::string origin;  // "file:line"
};
using Lines = std::vector<Line>;

// Both throw BadFile.
std::string read_file(const std::filesystem::path& path);
Lines split_lines(std::string_view bytes, const std::string& name);

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
bool is_blank_or_comment(std::string_view line);

// Whether `word` is one of the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);

// A user's text, made short and printable for a message.
std::string quote(std::string_view text);

std::optional<std::int64_t> to_integer(std::string_view text);
std::optional<double> to_real(std::string_view text);

}  // namespace profiler::lists
