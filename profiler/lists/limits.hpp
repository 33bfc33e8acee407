// How large a list may be. The limits lie far above real files and keep a refusal quick.
#pragma once

#include "lists/lists.hpp"

namespace profiler::lists {

// Ends the reading of a file: none of its problems run.
struct BadFile : ListError {};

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
