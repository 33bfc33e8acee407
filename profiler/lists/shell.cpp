// Splits shell into words. Libraries for that refuse a log's prose, or run what they expand.
#include <algorithm>
#include <utility>

#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// Takes a word off the front of `rest`. A quote that nothing closes is an apostrophe.
std::string take_word(std::string_view& rest) {
  std::string word;
  while (!rest.empty() && !is_among(rest[0], " \t;|&)<>")) {
    const std::size_t close = is_among(rest[0], "\"'") ? rest.find(rest[0], 1) : std::string::npos;
    word += close == std::string::npos ? rest.substr(0, 1) : rest.substr(1, close - 1);
    rest.remove_prefix(close == std::string::npos ? 1 : close + 1);
  }
  return word;
}

}  // namespace

std::string_view without_comment(std::string_view text) {
  if (is_blank_or_comment(text)) return {};
  char open_quote = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && is_among(text[i], "\"'")) {
      open_quote = text[i];
    }
    if (text[i] != '#' || open_quote != 0 || !is_among(text[i - 1], " \t:")) continue;
    // A worker's number, a progress bar and root's prompt, as in "host:~ # ", are no comments.
    const bool is_prompt = i < 100 && !match(text.substr(0, i), R"(\S+:[~/]\S* )").empty();
    if (!is_prompt && match(text.substr(i, 3), R"(#\d.?|###)").empty()) return text.substr(0, i);
  }
  return text;
}

std::vector<Words> split_commands(std::string_view text) {
  std::vector<Words> commands(1);
  for (text = trim(text); !text.empty(); text = trim(text)) {
    if (text.starts_with("1>") || text.starts_with("2>") || is_among(text[0], "<>")) {
      text.remove_prefix(std::min(text.find_first_not_of("<>&", 1), text.size()));
      commands.back().emplace_back(">");
    } else if (is_among(text[0], ";|&)")) {
      // The flags after $(which rocblas-bench) are that program's.
      const bool goes_on =
          commands.back().empty() || (text[0] == ')' && commands.back().back().ends_with("-bench"));
      text.remove_prefix(1);
      if (!goes_on) commands.emplace_back();
    } else {
      commands.back().push_back(take_word(text));
    }
  }
  return commands;
}

void track_variables(Words& words, Variables& variables) {
  const auto with_value = [&](const std::string& word) {
    const Words use = match(word, R"(\$\{?(\w+)(?:\S*?\})?(.*))", "$");
    if (use.empty() || !variables.contains(use[1])) return word;
    return "$" + use[1] + "=" + variables[use[1]] + use[2];
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Words set = match(words[i], R"((\w+)(\+?)=(.*))", "=");
    words[i] = with_value(words[i]);
    if (set.empty() || words[0] == "alias") continue;
    std::string value = (set[2].empty() ? "" : variables[set[1]]) + with_value(set[3]);
    for (std::size_t j = i + 1; set[3].starts_with('(') && j < words.size(); ++j) {
      value.append(" ").append(std::exchange(words[j], ""));  // The rest of an array.
    }
    variables[set[1]] =
        value.substr(0, 500);  // Doubling it again and again must not fill the memory.
    if (!holds(set[3], "$(")) words[i].clear();
  }
}

}  // namespace profiler::lists
