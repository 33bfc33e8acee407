// Command lines of rocblas-bench, hipblaslt-bench and ckProfiler, among other shell and prose.
// Libraries that split shell into words refuse a log's prose, or run what they expand.
#include <algorithm>
#include <locale>
#include <utility>

#include "lists/operation.hpp"
#include "lists/readers.hpp"

namespace profiler::lists {
namespace {

bool is_among(char c, std::string_view set) { return set.contains(c); }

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

// The commands on a line, as words. Nothing is expanded, and a redirection starts with ">".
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

// Empties the words that set a variable, and writes those that use one as "$NAME=value".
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
    // Doubling a value again and again must not fill the memory.
    variables[set[1]] = value.substr(0, 500);
    if (!set[3].contains("$(")) words[i].clear();
  }
}

const std::string trace_it = "; run the script under `bash -x`, and sweep that log";

bool is_flag(std::string_view word) {
  const std::size_t dashes = word.find_first_not_of('-');
  return (dashes == 1 || dashes == 2) && std::isalpha(word[dashes], std::locale::classic());
}

bool is_value(const std::string& word) { return to_integer(word) || word.starts_with('$'); }

bool has_any(WordSpan words, std::string_view wanted) {
  return std::ranges::any_of(words, [&](const auto& word) { return is_one_of(word, wanted); });
}

// The program that a word ends in. A path or a launcher's label may stand before it.
std::string program_in(const std::string& word) {
  const std::string name = lower(word.substr(0, word.find_last_not_of(")}") + 1));
  for (const std::string program : {"rocblas-bench", "hipblaslt-bench", "ckprofiler"}) {
    if (name.ends_with(program) || name.ends_with(program + ".exe")) return program;
  }
  return "";
}

// The one tool that has these flags, if they tell.
std::string program_taking(WordSpan words) {
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string flag = lower(words[i]), value = lower(words[i + 1]);
    const bool is_function = is_one_of(flag, "-f --function");
    if (flag.starts_with("--transpose") || (is_function && value.starts_with("gemm"))) {
      return "rocblas-bench";
    }
    if (is_one_of(flag, "--transa --transb --api_method") || (is_function && value == "matmul")) {
      return "hipblaslt-bench";
    }
  }
  return "";
}

// Flags that follow no known program. Only a variable may stand for it, if they tell which it is.
std::optional<Command> find_nameless_call(const Words& words) {
  const auto flags = std::ranges::find_if(words, is_flag);
  const std::string before = flags == words.begin() ? "" : flags[-1];
  const bool is_variable = before.size() > 1 && before.starts_with('$');
  const bool has_sizes = has_any(words, "-m") && has_any(words, "-n");
  const std::string program = program_taking(words);
  if (program.empty() && !(has_sizes && (is_variable || flags == words.begin()))) return {};
  if (!is_variable) return Command{.fault = "these flags follow no bench tool; put its name first"};
  if (!program.empty() && !before.contains(" -")) return Command{program, {flags, words.end()}};
  return Command{.fault = quote(before) + " may hold any program and flags" + trace_it};
}

// Anything may stand before the program: `time`, a launcher, a prompt or a log's labels.
std::optional<Command> find_call(const Words& words) {
  // `bash -x` shows a function's call or an eval, and then the command that it comes to.
  const bool is_traced = has_any(words, "+ ++ +++");
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (is_one_of(*word, "echo printf grep make ninja")) return {};
    if (is_traced && *word == "eval") return {};
    if (!match(*word, R"(.*((rocblas|hipblaslt)-bench\S*\s+[-$]|ckprofiler ).*)", " ").empty()) {
      return Command{.fault = "the call is inside quotes or a variable" + trace_it};
    }
    const auto count_next = [&](std::ptrdiff_t count, const auto& test) {
      return std::count_if(word + 1, word + std::min(count + 1, words.end() - word), test);
    };
    const std::string program = program_in(*word);
    if (!program.empty() && count_next(2, is_flag) + count_next(2, is_value) > 0) {
      const bool is_fed = has_any({words.begin(), word}, "xargs parallel");
      const char* fault = is_fed ? "the call takes more flags from its input; write them out" : "";
      return Command{program, {word + 1, words.end()}, fault};
    }
    // Lists of ckProfiler's arguments leave the program out.
    const std::string name = lower(unlabelled(*word));
    const bool is_operation = find_operation(name) != nullptr;
    const std::ptrdiff_t needed = is_operation && word == words.begin() ? 2 : 6;
    if ((is_operation || name.contains("gemm") || name.starts_with("conv")) &&
        count_next(needed, is_value) == needed) {
      return Command{"ckprofiler", {word, words.end()}};
    }
  }
  return is_traced ? std::nullopt : find_nameless_call(words);
}

// Whether the words read as the rest of the command above: they are no call, and either only values
// and labels come before their flags, or they have a flag that only the bench tools take.
bool is_tail(const Words& words) {
  if (const auto call = find_call(words); call && !call->program.empty()) return false;
  constexpr const char* gemm_flag =
      R"(--(trans\w*[ab]|ld[a-d]|stride_[a-d]|batch_count|scale[ab]\w*)"
      R"(|([a-d]|compute|bias|activation)_type|bias_vector)(=.*)?)";
  bool has_command = false;
  for (const std::string& word : words) {
    if (word == "echo" || (word.size() > 1 && word.starts_with('$'))) return false;
    if (!match(word, gemm_flag, "--").empty()) return true;
    if (is_flag(word) && !has_command) {
      return word == words[0] || role_of(key_of(word.substr(0, word.find('=')))) != Role::unknown;
    }
    has_command = has_command || match(word, R"(.|[\d_].*|\w+_\w+|.*[:\]])").empty();
  }
  return false;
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

std::vector<Command> take_commands(LineSpan& lines, Variables& variables) {
  std::string text;
  for (bool continues = true; continues && !lines.empty(); lines = lines.subspan(1)) {
    text += trim(without_comment(lines[0].text));
    continues = text.ends_with('\\');
    if (continues) text.back() = ' ';
  }
  std::vector<Command> commands;
  for (Words& words : split_commands(text)) {
    track_variables(words, variables);
    if (auto command = find_call(words)) commands.push_back(std::move(*command));
  }
  if (commands.empty()) return {};
  const auto next = std::ranges::find_if_not(lines, is_blank_or_comment, &Line::text);
  const std::string_view below = next == lines.end() ? "" : without_comment(next->text);
  const bool is_number_cut = text.size() == 80 && to_integer(below);  // By a terminal's width.
  if (is_number_cut || std::ranges::any_of(split_commands(below), is_tail)) {
    commands.back().fault = "the next line seems to continue this one; join them";
  }
  return commands;
}

Problem command_problem(const Command& command, Row& row) {
  if (!command.fault.empty()) throw BadRow(command.fault);
  Words words;  // Less redirections. A prompt's > before a flag is none.
  for (const std::string& word : command.arguments) {
    if (word.starts_with('#')) break;
    const bool is_redirected = !words.empty() && words.back() == ">";
    if (is_redirected) words.pop_back();
    if (is_redirected && !is_flag(word)) continue;
    // A variable after a switch may hold more flags. After these it is only a setting.
    if (word.contains("$") &&
        (words.empty() || !is_one_of(key_of(words.back()), "iters cold_iters device"))) {
      throw BadRow(quote(word) + " is a variable" + trace_it);
    }
    words.push_back(word);
  }
  if (command.program == "ckprofiler") return operation_problem(words);

  if (command.program == "hipblaslt-bench") row.set("function", "matmul");
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!is_flag(word)) throw BadRow(quote(word) + " is neither a flag nor its value; remove it");
    // --flag=value, -m64 or a value in the next word
    const std::size_t end = word[1] == '-' ? word.find('=') : word.find_first_of("=0123456789");
    const std::string key = key_of(word.substr(0, end));
    std::string value;
    if (end != std::string::npos) {
      value = word.substr(word[end] == '=' ? end + 1 : end);
    } else if (i + 1 < words.size() && !is_flag(words[i + 1]) && program_in(words[i + 1]).empty()) {
      value = words[++i];
    }
    if (is_one_of(key, "yaml data")) throw BadRow("the problems are in another file; sweep that");
    if (is_one_of(key, "h help version")) throw BadRow(quote(word) + " runs no problem; remove it");
    row.set(key, value);
  }
  return blas_problem(row, Source::command_line);
}

Problem operation_problem(Words arguments) try {
  if (!arguments.empty()) arguments[0] = lower(unlabelled(arguments[0]));
  return parse_operation(arguments).problem;
} catch (const UsageError& error) {
  throw BadRow(error.what());
}

}  // namespace profiler::lists
