#include "tune/table_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "operation.hpp"
#include "tune/tokens.hpp"

namespace profiler::tune {
namespace {

using Kind = Token::Kind;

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
    while (!words.empty()) {
      const std::string_view word = words.substr(0, words.find(' '));
      words.remove_prefix(std::min(word.size() + 1, words.size()));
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
