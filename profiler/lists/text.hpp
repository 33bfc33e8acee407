// Files as numbered lines, within limits, and words as numbers.
#pragma once

#include "lists/lists.hpp"
#include "support/usage.hpp"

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
std::string read_file(const std::string& path);
Lines split_lines(std::string_view bytes, const std::string& name);

// A suite's `include: FILE` lines are not YAML: each stands for the text of the file.
void paste_includes(Lines& lines, const Words& include_dirs);

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
bool is_blank_or_comment(std::string_view line);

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

// Ends the reading of a file: none of its problems run.
struct BadFile : ListError {};

// How large a list may be. The limits lie far above real files and keep a refusal quick.
struct Limit {
  std::int64_t most;
  std::string_view unit;

  // Cross products are counted in doubles, which cannot wrap around.
  template <class Count>
  void check(Count count, const std::string& origin) const {
    if (static_cast<double>(count) <= static_cast<double>(most)) return;
    throw BadFile{{origin, "past the limit of " + std::to_string(most) + " " + std::string(unit)}};
  }
};

inline constexpr Limit max_bytes{16 << 20, "bytes"};
inline constexpr Limit max_lines{250'000, "lines"};
inline constexpr Limit max_line_bytes{1 << 20, "bytes in a line"};
inline constexpr Limit max_problems{250'000, "problems after expansion"};
inline constexpr Limit max_fields{300, "keys in a call or a problem type"};
inline constexpr Limit max_includes{100, "includes (does a file include itself?)"};
inline constexpr Limit max_nesting{200, "levels of nesting"};
inline constexpr Limit max_values{1'000'000, "YAML values, with aliases expanded"};

}  // namespace profiler::lists
