#include "tune/table_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "lists/text.hpp"
#include "support/errors.hpp"

namespace profiler::tune {
namespace {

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

// An #if that has not yet met its #endif.
struct Condition {
  int line;
  bool is_off;
};

void follow(const Token& directive, std::vector<Condition>& open) {
  const lists::Words words = lists::split(directive.text, "# \t\r");
  if (words.empty()) return;
  if (words[0].starts_with("if")) {
    open.push_back({directive.line, words == lists::Words{"if", "0"}});
  } else if (words[0].starts_with("el") || words[0] == "endif") {
    if (open.empty()) throw SyntaxError{directive.line, "an #else or #endif without an #if"};
    open.back().is_off = false;
    if (words[0] == "endif") open.pop_back();
  }
}

// Cuts C++ into tokens, less what `#if 0` turns off. Other conditions are taken to hold.
std::vector<Token> tokens_of(std::string_view source) {
  std::vector<Token> tokens;
  std::vector<Condition> open;
  const auto is_off = [&] { return std::ranges::any_of(open, &Condition::is_off); };
  for (int line = 1; !source.empty();) {
    std::string_view taken = source.substr(0, source.find_first_not_of(" \t\r\n"));
    if (taken.empty()) {
      const Token token = first_token(source, line);
      const bool was_off = is_off();
      if (token.kind == Kind::directive) follow(token, open);
      if (!was_off && !is_off()) tokens.push_back(token);
      taken = token.text;
    }
    line += static_cast<int>(std::ranges::count(taken, '\n'));
    source.remove_prefix(taken.size());
  }
  if (!open.empty()) throw SyntaxError{open.back().line, "an #if without an #endif"};
  return tokens;
}

std::string_view from_to(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

// Walks through the code and the directives. Comments are passed over, unless they are asked for.
class Reader {
 public:
  explicit Reader(const std::vector<Token>& tokens) : tokens_(tokens) {}

  std::vector<Table> tables() {
    std::vector<Table> tables;
    std::set<std::string_view> ids;
    Table current;
    while (!peek().text.empty()) {
      if (take_all("constexpr ck : : TunedGemm * [ ] = {")) {
        read_rows(tables.emplace_back(current));
        continue;
      }
      const Token& token = take();
      if (token.text == "TunedGemm" || token.text == "TuningTable") {
        throw SyntaxError{token.line, "a table that is not declared as tune declares one"};
      }
      if (token.text == "namespace" && peek().text.starts_with(namespace_prefix)) {
        current.id = peek().text.substr(namespace_prefix.size());
        current.is_shut_out = !ids.insert(current.id).second;
      }
    }
    return tables;
  }

 private:
  // At the end, its text is empty.
  [[nodiscard]] const Token& peek() const {
    const auto found = std::find_if(tokens_.begin() + next_, tokens_.end(),
                                    [](const Token& token) { return token.kind != Kind::comment; });
    return found == tokens_.end() ? end_ : *found;
  }

  const Token& take() {
    const Token& token = peek();
    if (&token != &end_) next_ = &token - tokens_.data() + 1;
    return token;
  }

  // Takes all of the words, or else none. A * matches any word, and leaves it in `name_`.
  bool take_all(std::string_view words) {
    const std::ptrdiff_t start = next_;
    for (const std::string& word : lists::split(words)) {
      const std::string_view found = take().text;
      if (word == "*") name_ = found;
      if (word == "*" || word == found) continue;
      next_ = start;
      return false;
    }
    return true;
  }

  // Takes the comments that start on the line of the token taken last. Returns the last of all.
  std::string_view take_line_comments() {
    const int line = tokens_[next_ - 1].line;
    while (next_ < std::ssize(tokens_) && tokens_[next_].kind == Kind::comment &&
           tokens_[next_].line == line) {
      ++next_;
    }
    return tokens_[next_ - 1].text;
  }

  void read_rows(Table& table) {
    const Token& brace = tokens_[next_ - 1];
    const std::string array(name_);
    table.opening = from_to(brace.text, take_line_comments());
    while (!take_all("} ;")) {
      if (peek().text.empty()) throw SyntaxError{brace.line, "rows that never end"};
      if (!table.rows.empty() && !table.rows.back().has_comma) {
        throw SyntaxError{table.rows.back().line, "no whole row"};
      }
      table.rows.push_back(read_row());
    }
    if (!take_all("const ck : : TuningTable < " + array + " > * ;")) {
      throw SyntaxError{brace.line, "rows that no ck::TuningTable follows"};
    }
  }

  Row read_row() {
    const Token& first = peek();
    if (first.kind == Kind::directive) throw SyntaxError{first.line, "a directive among its rows"};
    Row row{meaning_of(read_initializer(first.line, 0)), first.line};
    row.braces = from_to(first.text, tokens_[next_ - 1].text);
    row.has_comma = take_all(",");
    row.whole = from_to(first.text, take_line_comments());
    for (const Token* token = &first; token != tokens_.data() + next_; ++token) {
      if (token->kind == Kind::comment) row.comments.push_back(token->text);
    }
    return row;
  }

  Initializer read_initializer(int line, int depth) {
    const SyntaxError broken{line, "no whole row"};
    Initializer result;
    if (take_all(". * =") || take_all(". *")) result.field = name_;
    for (int open = 0; open > 0 || peek().text.find_first_of(",{}") != 0;) {
      const Token& token = take();
      if (token.text.empty() || token.text == ";" || token.kind == Kind::directive) throw broken;
      open += token.text == "(" ? 1 : token.text == ")" ? -1 : 0;
      result.value += token.text;
    }
    if (!take_all("{")) {
      if (result.value.empty()) throw broken;
      return result;
    }
    if (depth > 8) throw broken;
    if (!result.value.empty() && !result.value.starts_with("ck::")) throw broken;
    result.value.clear();  // It was the name of the list's type.
    while (!take_all("}")) {
      result.items.push_back(read_initializer(line, depth + 1));
      if (!take_all(",") && peek().text != "}") throw broken;
    }
    return result;
  }

  const std::vector<Token>& tokens_;
  const Token end_{Kind::code, "", 0};
  std::ptrdiff_t next_ = 0;
  std::string_view name_;
};

// The highest that a table's first line names, or 0 if there is no such line.
int format_of(const std::vector<Token>& tokens) {
  int highest = 0;
  for (const Token& token : tokens) {
    if (!token.text.starts_with(first_words)) continue;
    int format = 0;
    std::from_chars(token.text.data() + first_words.size(), std::to_address(token.text.end()),
                    format);
    highest = std::max(highest, format);
  }
  return highest;
}

}  // namespace

std::vector<Table> read_tables(std::string_view text, const std::string& name) {
  const auto refusal = [&](const std::string& cause) {
    return UsageError(fmt::format("{} {}, and is left as it is", name, cause));
  };
  if (text.empty()) return {};
  try {
    const bool may_be_one = text.find(first_words) != text.npos && text.find('\0') == text.npos;
    const std::vector<Token> tokens = tokens_of(may_be_one ? text : "");
    const int format = format_of(tokens);
    if (format == 0) throw refusal("is not a tuning table");
    if (format > table_format) {
      throw refusal(
          fmt::format("has format {}, newer than this release's {}", format, table_format));
    }
    std::vector<Table> tables = Reader(tokens).tables();
    if (tables.empty() && text.find(no_rows) == text.npos) throw refusal("lacks its rows");
    return tables;
  } catch (const SyntaxError& error) {
    throw refusal(fmt::format("has {} in line {}", error.cause, error.line));
  }
}

}  // namespace profiler::tune
