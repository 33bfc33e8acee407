#include "tune/tokens.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>
#include <string>

namespace profiler::tune {
namespace {

using Kind = Token::Kind;
constexpr std::size_t npos = std::string_view::npos;

// Up to the line break. A backslash before one carries the line on.
std::size_t line_length(std::string_view rest) {
  for (std::size_t end = rest.find('\n'); end != npos; end = rest.find('\n', end + 1)) {
    const std::size_t length = rest.substr(0, end).ends_with('\r') ? end - 1 : end;
    if (!rest.substr(0, length).ends_with('\\')) return length;
  }
  return rest.size();
}

// A quote that its line does not close stands alone, as in the prose under an `#if 0`.
std::size_t literal_length(std::string_view rest) {
  const std::size_t line = line_length(rest);
  for (std::size_t i = 1; i < line; i += rest[i] == '\\' ? 2 : 1) {
    if (rest[i] == rest[0]) return i + 1;
  }
  return 1;
}

// A name, or a number such as 16'384.
std::size_t word_length(std::string_view rest) {
  const auto is_in_word = [&](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || (c == '\'' && rest[0] >= '0' && rest[0] <= '9');
  };
  return std::ranges::find_if_not(rest, is_in_word) - rest.begin();
}

Token first_token(std::string_view rest, int line) {
  const auto token = [&](Kind kind, std::size_t length) {
    return Token{kind, rest.substr(0, length), line};
  };
  const auto up_to = [&](Kind kind, const std::string& end, const char* cause) {
    const std::size_t at = rest.find(end, 2);
    if (at == npos) throw SyntaxError{line, cause};
    return token(kind, at + end.size());
  };
  if (rest.starts_with("//")) return token(Kind::comment, line_length(rest));
  if (rest.starts_with("/*")) return up_to(Kind::comment, "*/", "a comment that never ends");
  if (rest.starts_with("R\"")) {
    const std::string delimiter(rest.substr(2, rest.find('(') - 2));
    return up_to(Kind::code, ")" + delimiter + '"', "a string that never ends");
  }
  if (rest[0] == '#') {
    const std::string_view whole = rest.substr(0, line_length(rest));
    return token(Kind::directive, std::min({whole.size(), whole.find("//"), whole.find("/*")}));
  }
  if (rest[0] == '"' || rest[0] == '\'') return token(Kind::code, literal_length(rest));
  return token(Kind::code, std::max<std::size_t>(word_length(rest), 1));
}

// Follows #if, #else and #endif.
class Conditions {
 public:
  [[nodiscard]] bool are_off() const { return std::ranges::any_of(open_, &Condition::is_off); }

  void read(const Token& directive) {
    std::string name, argument, more;
    std::istringstream(std::string(directive.text.substr(1))) >> name >> argument >> more;
    if (name.starts_with("if")) {
      open_.push_back({directive.line, name == "if" && argument == "0" && more.empty()});
    } else if (name.starts_with("el") || name == "endif") {
      if (open_.empty()) throw SyntaxError{directive.line, "an #else or #endif without an #if"};
      open_.back().is_off = false;
      if (name == "endif") open_.pop_back();
    }
  }

  void finish() const {
    if (!open_.empty()) throw SyntaxError{open_.back().line, "an #if without an #endif"};
  }

 private:
  struct Condition {
    int line;
    bool is_off;
  };
  std::vector<Condition> open_;
};

}  // namespace

std::vector<Token> tokens_of(std::string_view source) {
  std::vector<Token> tokens;
  Conditions conditions;
  for (int line = 1; !source.empty();) {
    std::string_view taken = source.substr(0, source.find_first_not_of(" \t\r\n"));
    if (taken.empty()) {
      const Token token = first_token(source, line);
      const bool was_off = conditions.are_off();
      if (token.kind == Kind::directive) conditions.read(token);
      if (!was_off && !conditions.are_off()) tokens.push_back(token);
      taken = token.text;
    }
    line += static_cast<int>(std::ranges::count(taken, '\n'));
    source.remove_prefix(taken.size());
  }
  conditions.finish();
  return tokens;
}

}  // namespace profiler::tune
