#include "lists/shell.hpp"

#include <algorithm>
#include <vector>

#include "lists/limits.hpp"

namespace profiler::lists {
namespace {

bool is_operator(char c) { return c == ';' || c == '|' || c == '&' || c == '<' || c == '>'; }

// Takes a word off the front of `rest`. A quote ends with its line, so that an apostrophe in a
// log's prose cannot swallow the commands below it.
std::string take_word(std::string_view& rest) {
  std::string word;
  for (char open_quote = 0; !rest.empty(); rest.remove_prefix(1)) {
    const char c = rest.front();
    if (open_quote == 0 && (c == ' ' || c == '\t' || is_operator(c))) break;
    if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '"' || c == '\'') &&
               rest.find(c, 1) != std::string_view::npos) {
      open_quote = c;
    } else {
      word += c;
    }
  }
  return word;
}

}  // namespace

void for_each_command(const Lines& lines, const std::function<void(Words, const Line&)>& visit) {
  std::vector<std::string> words;
  auto start = lines.begin();
  const auto finish = [&] {
    if (!words.empty()) visit(words, *start);
    words.clear();
  };
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    std::string_view rest = trim(line->text);
    const bool continues = rest.ends_with('\\');
    if (continues) rest.remove_suffix(1);
    while (!is_blank_or_comment(rest)) {
      rest = trim(rest);
      if (rest.starts_with('>') || rest.starts_with('<')) {
        rest.remove_prefix(std::min(rest.find_first_not_of("<>& \t"), rest.size()));
        take_word(rest);
      } else if (is_operator(rest.front())) {
        rest.remove_prefix(1);
        finish();
      } else {
        if (words.empty()) start = line;
        words.push_back(take_word(rest));
        if (rest.starts_with('>') && is_one_of(words.back(), "1 2")) words.pop_back();  // 2>log
        max_words.check(words.size(), line->origin);
      }
    }
    if (!continues || !trim(rest).empty()) finish();
  }
  finish();
}

}  // namespace profiler::lists
