// Finds the tuning tables in a file's text, and the rows in those.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "lists/text.hpp"
#include "tune/table.hpp"

namespace profiler::tune {
namespace {

// A word, a literal, a comment, a directive or one other character.
struct Token {
  std::string_view text;  // A part of the source.
  int line;               // Where it starts, counted from 1.
};

// Thrown for a source that cannot be read with certainty.
struct SyntaxError {
  int line;
  const char* cause;
};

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

std::size_t token_length(std::string_view rest, int line) {
  const auto up_to = [&](const std::string& end, const char* cause) {
    const std::size_t at = rest.find(end, 2);
    if (at == npos) throw SyntaxError{line, cause};
    return at + end.size();
  };
  if (rest.starts_with("//")) return line_length(rest);
  if (rest.starts_with("/*")) return up_to("*/", "a comment that never ends");
  if (rest.starts_with("R\"")) {
    return up_to(fmt::format("){}\"", rest.substr(2, rest.find('(') - 2)),
                 "a string that never ends");
  }
  if (rest[0] == '#') return std::min({line_length(rest), rest.find("//"), rest.find("/*")});
  if (rest[0] == '"' || rest[0] == '\'') return literal_length(rest);
  return std::max<std::size_t>(word_length(rest), 1);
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

class Reader {
 public:
  // Cuts C++ into tokens, less what `#if 0` turns off. Other conditions are taken to hold.
  explicit Reader(std::string_view source) {
    std::vector<Condition> open;
    for (int line = 1; !source.empty();) {
      const std::size_t blanks = source.find_first_not_of(" \t\r\n");
      const Token token{source.substr(0, blanks != 0 ? blanks : token_length(source, line)), line};
      const bool was_on = std::ranges::none_of(open, &Condition::is_off);
      if (token.text[0] == '#') follow(token, open);
      if (blanks == 0 && was_on && std::ranges::none_of(open, &Condition::is_off)) {
        (token.text.size() > 1 && token.text[0] == '/' ? comments_ : code_).push_back(token);
      }
      line += static_cast<int>(std::ranges::count(token.text, '\n'));
      source.remove_prefix(token.text.size());
    }
    if (!open.empty()) throw SyntaxError{open.back().line, "an #if without an #endif"};
    code_.push_back({source, 0});  // This empty token marks the end.
  }

  // The highest that a table's first line names, or 0 if there is no such line.
  [[nodiscard]] int format() const {
    int highest = 0;
    for (const auto& [text, line] : comments_) {
      if (!text.starts_with(first_words)) continue;
      const std::string_view rest = text.substr(first_words.size());
      highest = std::max(highest, to_number<int>(rest.substr(0, word_length(rest))).value_or(0));
    }
    return highest;
  }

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
  [[nodiscard]] const Token& peek() const { return code_[next_]; }
  const Token& take() { return code_[peek().text.empty() ? next_ : next_++]; }

  // Takes all of the words, or else none. A * matches any word, and leaves it in `name_`.
  bool take_all(std::string_view words) {
    const std::size_t start = next_;
    for (const std::string& word : lists::split(words)) {
      const std::string_view found = take().text;
      if (word == "*") name_ = found;
      if (word == "*" || word == found) continue;
      next_ = start;
      return false;
    }
    return true;
  }

  // The text from a token through the one taken last, and the comments that end that one's line.
  [[nodiscard]] Passage passage_from(const Token& first) const {
    const Token& last = code_[next_ - 1];
    Passage passage{{first.text.begin(), last.text.end()}};
    const auto start = [](const Token& token) { return token.text.data(); };
    for (auto comment = std::ranges::lower_bound(comments_, start(first), {}, start);
         comment != comments_.end() && comment->line <= last.line &&
         start(*comment) < start(peek());
         ++comment) {
      passage.comments.push_back(comment->text);
      passage.text = {first.text.begin(), std::max(last.text.end(), comment->text.end())};
    }
    return passage;
  }

  void read_rows(Table& table) {
    const Token& brace = code_[next_ - 1];
    const std::string array(name_);
    table.opening = passage_from(brace).text;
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
    if (first.text[0] == '#') throw SyntaxError{first.line, "a directive among its rows"};
    Row row{meaning_of(read_initializer(first.line, 0)), first.line};
    row.braces = {first.text.begin(), code_[next_ - 1].text.end()};
    row.has_comma = take_all(",");
    row.whole = passage_from(first);
    return row;
  }

  Initializer read_initializer(int line, int depth) {
    const SyntaxError broken{line, "no whole row"};
    Initializer result;
    if (take_all(". * =") || take_all(". *")) result.field = name_;
    for (int open = 0; open > 0 || peek().text.find_first_of(",{}") != 0;) {
      const Token& token = take();
      if (token.text.empty() || token.text == ";" || token.text[0] == '#') throw broken;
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

  std::vector<Token> code_, comments_;
  std::size_t next_ = 0;
  std::string_view name_;
};

}  // namespace

std::size_t word_length(std::string_view rest) {
  const auto is_in_word = [&](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || (c == '\'' && rest[0] >= '0' && rest[0] <= '9');
  };
  return std::ranges::find_if_not(rest, is_in_word) - rest.begin();
}

std::vector<Table> read_tables(std::string_view text, const std::string& name) {
  const auto refusal = [&](const std::string& cause) {
    return UsageError(fmt::format("{} {}, and is left as it is", name, cause));
  };
  if (text.empty()) return {};
  try {
    const bool may_be_one = text.contains(first_words) && !text.contains('\0');
    Reader reader(may_be_one ? text : "");
    const int format = reader.format();
    if (format == 0) throw refusal("is not a tuning table");
    if (format > table_format) {
      throw refusal(
          fmt::format("has format {}, newer than this release's {}", format, table_format));
    }
    std::vector<Table> tables = reader.tables();
    if (tables.empty() && !text.contains(no_rows)) throw refusal("lacks its rows");
    return tables;
  } catch (const SyntaxError& error) {
    throw refusal(fmt::format("has {} in line {}", error.cause, error.line));
  }
}

}  // namespace profiler::tune
