// Cuts C++ into tokens: enough of the language to find the rows of a tuning table.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace profiler::tune {

struct Token {
  enum class Kind : std::uint8_t { code, comment, directive };

  Kind kind;
  std::string_view text;  // A part of the source. Code is a word, a literal or one other character.
  int line;               // Where it starts, counted from 1.
};

// Thrown for a source that cannot be read with certainty.
struct SyntaxError {
  int line;
  const char* cause;
};

// Leaves out what `#if 0` turns off. Other conditions are taken to hold.
std::vector<Token> tokens_of(std::string_view source);

}  // namespace profiler::tune
