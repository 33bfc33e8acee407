// Command lines of rocblas-bench, hipblaslt-bench and ckProfiler, among other shell.
#include <fmt/format.h>

#include <algorithm>

#include "lists/readers.hpp"
#include "lists/row_problem.hpp"
#include "lists/shell.hpp"
#include "operation.hpp"

namespace profiler::lists {
namespace {

enum class Program : std::uint8_t { other, rocblas, hipblaslt, ck_profiler };

// What each shell variable was last set to, if that is one of the programs.
using Variables = std::map<std::string, Program>;

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word[1] != '.' && (word[1] < '0' || word[1] > '9');
}

Program program_named(const std::string& word, const Variables& variables) {
  std::string name = word.substr(word.find_last_of("/\\=") + 1);
  if (name.starts_with('$')) {
    std::erase_if(name, [](char c) { return c == '$' || c == '{' || c == '}'; });
    const auto found = variables.find(name);
    return found == variables.end() ? Program::other : found->second;
  }
  name = lower(name);
  if (name.ends_with(".exe")) name.resize(name.rfind('.'));
  if (name == "rocblas-bench") return Program::rocblas;
  if (name == "hipblaslt-bench") return Program::hipblaslt;
  return name == "ckprofiler" ? Program::ck_profiler : Program::other;
}

// Lists of ckProfiler's arguments leave the program out.
bool looks_like_operation(Words words) {
  if (words.empty()) return false;
  const std::string name = lower(words[0]);
  if (find_operation(name) != nullptr) return true;
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos &&
         !to_integer(name) && words.size() > 6 &&
         std::ranges::all_of(words.subspan(1, 6),
                             [](const auto& word) { return to_integer(word).has_value(); });
}

// For a program that is a variable from outside the file, or has another name.
Program program_taking(Words arguments) {
  const auto has = [&](std::string_view flags) {
    return std::ranges::any_of(arguments,
                               [&](const auto& word) { return is_one_of(lower(word), flags); });
  };
  if (has("--transa --transb --api_method matmul")) return Program::hipblaslt;
  if (has("--transposea --transposeb --function")) return Program::rocblas;
  if (has("-m --sizem") && has("-n --sizen -f"))
    return has("-f") ? Program::rocblas : Program::hipblaslt;
  return Program::other;
}

std::string flag_key(std::string_view flag) {
  static const std::map<std::string_view, std::string_view> letters = {
      {"f", "function"}, {"r", "precision"}, {"i", "iters"}, {"j", "cold_iters"}, {"v", "verify"}};
  const std::string key = key_of(flag.substr(flag.starts_with("--") ? 2 : 1));
  const auto found = letters.find(key);
  return found == letters.end() ? key : std::string(found->second);
}

Problem bench_problem(Program program, Words arguments, Row& row) {
  if (program == Program::hipblaslt) row.values["function"] = "matmul";
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (!is_flag(word))
      throw BadRow(fmt::format("{} is neither a flag nor the value of one", quote(word)));
    // --flag=value, -m64 or a value in the next word
    const std::size_t end = word[1] == '-' ? word.find('=') : word.find_first_of("=0123456789");
    const std::string flag = word.substr(0, end);
    std::string value;
    if (end != std::string::npos) {
      value = word.substr(word[end] == '=' ? end + 1 : end);
    } else if (i + 1 < arguments.size() && !is_flag(arguments[i + 1])) {
      value = arguments[++i];
    }
    const std::string key = flag_key(flag);
    if (is_one_of(key, "yaml data")) throw BadRow("the problems are in another file; sweep that");
    if (is_one_of(key, "h help version")) throw BadRow(quote(flag) + " runs no problem");
    if (!is_known(key)) row.notes.push_back(fmt::format("the flag {} is ignored", quote(flag)));
    row.values[key] = lower(value);
  }
  return blas_problem(row, Source::command_line);
}

Problem ck_profiler_problem(Words arguments) try {
  std::vector<std::string> words(arguments.begin(), arguments.end());
  if (!words.empty()) words[0] = lower(words[0]);
  return parse_operation(words).problem;
} catch (const UsageError& error) {
  throw BadRow(error.what());
}

struct Call {
  Program program = Program::other;
  Words arguments;
};

Call find_call(Words words, const Variables& variables) {
  if (is_one_of(words[0], "echo printf")) return {};
  // `time`, `env`, `do` or a log's prefix may come before the program.
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Words rest = words.subspan(i + 1);
    const Program program = program_named(words[i], variables);
    const bool takes_rest = program == Program::ck_profiler ? looks_like_operation(rest)
                                                            : !rest.empty() && is_flag(rest[0]);
    if (program != Program::other && (i == 0 || takes_rest)) return {program, rest};
    if (words[i].starts_with('$') && looks_like_operation(rest))
      return {Program::ck_profiler, rest};
  }
  if (looks_like_operation(words)) return {Program::ck_profiler, words};
  const Words flags(std::ranges::find_if(words, is_flag), words.end());
  return {program_taking(flags), flags};
}

// Takes any NAME=value words off the front.
Words assign(Words words, Variables& variables) {
  if (words[0] == "export") words = words.subspan(1);
  for (; !words.empty() && !is_flag(words[0]); words = words.subspan(1)) {
    const std::size_t equals = words[0].find('=');
    if (equals == std::string::npos) break;
    variables[words[0].substr(0, equals)] = program_named(words[0], variables);
  }
  return words;
}

}  // namespace

void read_commands(const Lines& lines, ListBuilder& list) {
  std::int64_t commands = 0;  // Counted first, so that a refusal is quick.
  for_each_command(lines,
                   [&](Words, const Line& line) { max_commands.check(++commands, line.origin); });

  Variables variables;
  for_each_command(lines, [&](Words words, const Line& line) {
    words = assign(words, variables);
    const Call call = words.empty() ? Call{} : find_call(words, variables);
    if (call.program == Program::other) return;
    list.add(line.origin, {}, [&](Row& row) {
      if (call.program == Program::ck_profiler) return ck_profiler_problem(call.arguments);
      return bench_problem(call.program, call.arguments, row);
    });
  });
}

}  // namespace profiler::lists
