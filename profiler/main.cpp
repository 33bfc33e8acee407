// ckProfiler's command line.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <iostream>

#include "commands.hpp"
#include "instances.hpp"
#include "selftest/selftest.hpp"

namespace profiler {
namespace {

constexpr const char* footer = R"(Examples:
  ckProfiler sweep onnx --peer
  ckProfiler gemm 1 1 1 1 0 1 384 768 768 -1 -1 -1
  ckProfiler gemm --help

Exit status: 0 all is well; 1 a wrong result or a failed run; 2 bad usage or input.)";

std::string arguments_help(const Operation& operation) {
  std::vector<std::string> types;
  for (const auto& [code, type] : operation.types) {
    if (type) types.push_back(fmt::format("{} {}", code, info(*type).name));
  }
  std::string text = fmt::format(
      "Arguments, before any option:\n  {}\n\n"
      "  type      {}\n"
      "  verify, log, time: 0 is off, anything else on\n"
      "  init      0 constants, 1 integers, 2 reals\n",
      operation.usage(), fmt::join(types, ", "));
  if (operation.format == Format::permute) {
    return text + "  orders    the dimensions from slowest to fastest, counted from 0";
  }
  text +=
      "  layout    A and B are: 0 row, row; 1 row, column; 2 column, row; 3 column, column-major\n"
      "  strides   in elements; -1 is packed";
  if (operation.format != Format::split_k) return text;
  return text +
         fmt::format("\n  KBatch    slices of K; 0 tries {}", fmt::join(operation.split_ks, " "));
}

void parse_shard(const std::string& text, RunOptions& options) {
  const auto parse = [](std::string_view word, int& value) {
    const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return error == std::errc{} && stop == word.data() + word.size();
  };
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos || !parse(text.substr(0, slash), options.shard) ||
      !parse(text.substr(slash + 1), options.shards) || options.shard < 0 ||
      options.shard >= options.shards) {
    throw UsageError(fmt::format("--shard is {:?}, but must be I/N, with I from 0 to N - 1", text));
  }
}

void add_run_options(CLI::App& command, RunOptions& options) {
  command.add_flag("--json", options.json, "Print one JSON object a problem, a line each");
  command.add_flag("--peer", options.peer, "Time the vendor's library too");
  command.add_option("--instance", options.instance, "Run only this instance")->type_name("NAME");
  command
      .add_option_function<std::string>(
          "--shard", [&](const std::string& text) { parse_shard(text, options); },
          "Run every Nth problem, starting with number I, from 0")
      ->type_name("I/N");
  command.add_flag("--full", options.profile.full, "Emulator: run every workgroup, not a sample");
  command.add_flag("--checked", options.checked, "Emulator: look for races and stray accesses");
}

// An option whose value is one of some names.
template <class T>
void add_choice(CLI::App& command, const char* name, std::optional<T>& value,
                const std::map<std::string, T>& choices, const char* help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const std::string listed = fmt::to_string(fmt::join(names, "|"));
  const auto set = [=, &value](const std::string& word) {
    if (!choices.contains(word)) {
      throw UsageError(fmt::format("{} is {:?}, but must be one of {}", name, word, listed));
    }
    value = choices.at(word);
  };
  command.add_option(name)->description(help)->type_name(listed)->each(set);
}

void add_sweep_options(CLI::App& command, SweepOptions& sweep, ProfileOptions& profile) {
  std::map<std::string, DataType> types;
  for (const DataType type : ck::detail::gemm_inputs) types.emplace(info(type).name, type);

  command.add_option("LIST", sweep.list, "onnx, bert, zgemm, permute, or a file")->required();
  command.add_flag("--list", sweep.only_list, "Only print the problems, one a line");
  command
      .add_option_function<std::string>(
          "--include-dir", [&](const std::string& dir) { sweep.include_dirs.emplace_back(dir); },
          "Where else to seek a suite's include: files; may be repeated")
      ->trigger_on_parse()
      ->type_name("DIR");
  add_choice(command, "--type", sweep.type, types, "Give every problem this type");
  add_choice(command, "--layout", sweep.layout, {{"0", 0}, {"1", 1}, {"2", 2}, {"3", 3}},
             "Give every problem this layout, packed");
  add_choice(command, "--init", sweep.init,
             {{"integers", integers(-5, 5)}, {"reals", reals(-1, 1)}, {"normal", normal()}},
             "The inputs to verify with; for a GEMM, integers by default");
  command.add_flag_callback("--no-verify", [&] { profile.verify = false; }, "Skip verification");
  command.add_flag_callback("--no-time", [&] { profile.time = false; }, "Skip timing");
}

void add_selftest_options(CLI::App& command, selftest::Options& options) {
  const CLI::Range natural(std::int64_t{0}, INT64_MAX, "");
  command.add_option("--seconds", options.seconds, "Stop after this time; 10 without --count")
      ->check(CLI::Range(0.0, 1e9, ""));
  command.add_option("--count", options.count, "Stop after so many problems")->check(natural);
  command.add_option("--seed", options.seed, "Chooses the problems; 1 by default")->check(natural);
  command.add_option("--case", options.only_case, "Run only this problem")->check(natural);
  command.add_option("--draws", options.draws, "Run only the problem that a failed test printed")
      ->delimiter(',');
  command.add_flag("--exact-buffers", options.exact_buffers,
                   "Allocate each operand at its exact size, for a memory checker");
}

int list_operations() {
  fmt::print("arg1: tensor operation {{\n");
  for (const Operation& operation : operations()) {
    fmt::print("\t{}: {}\n", operation.name, operation.description);
  }
  fmt::print("}}\n");
  std::fflush(stdout);
  fmt::print(stderr, "ckProfiler --help also shows the commands sweep, selftest and instances.\n");
  return exit_ok;
}

int run(std::vector<std::string> words) {
  if (words.empty()) return list_operations();
  RunOptions options;
  SweepOptions sweep;
  CLI::App app("Verifies and times ckgemm's kernels.", "ckProfiler");
  app.footer(footer)->require_subcommand(1);
  CLI::App* sweep_command = app.add_subcommand("sweep", "Run a list of problems");
  add_sweep_options(*sweep_command, sweep, options.profile);
  add_run_options(*sweep_command, options);
  selftest::Options self;
  CLI::App* selftest_command =
      app.add_subcommand("selftest", "Check random problems on this device");
  add_selftest_options(*selftest_command, self);
  CLI::App* instances_command = app.add_subcommand("instances", "List the kernels that are built");
  instances_command->add_flag("--json", options.json, "Print one JSON object a line");
  for (const Operation& operation : operations()) {
    CLI::App* command =
        app.add_subcommand(std::string(operation.name), std::string(operation.description));
    command->group("Operations")->footer(arguments_help(operation));
    add_run_options(*command, options);
  }

  // An operation's positional arguments have a parser of their own, as lists hold them too.
  const auto is_option = [](const std::string& word) {
    return word.starts_with("--") || word == "-h";
  };
  std::vector<std::string> positionals;
  if (!is_option(words[0]) && words[0] != "sweep" && words[0] != "selftest" &&
      words[0] != "instances") {
    if (find_operation(words[0]) == nullptr) throw UsageError("cannot find operation: " + words[0]);
    const auto first_option = std::find_if(words.begin(), words.end(), is_option);
    positionals.assign(words.begin(), first_option);
    words.erase(words.begin() + 1, first_option);
  }
  try {
    std::reverse(words.begin(), words.end());  // CLI11 takes them from the back.
    app.parse(words);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }

  if (sweep_command->parsed()) return run_sweep(sweep, options);
  if (selftest_command->parsed()) return selftest::run(self, std::cout) ? exit_ok : exit_failed;
  if (instances_command->parsed()) return list_instances(options.json);
  return run_operation(parse_operation(positionals), options);
}

}  // namespace
}  // namespace profiler

int main(int argc, char** argv) {
  try {
    return profiler::run({argv + 1, argv + argc});
  } catch (const profiler::UsageError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return profiler::exit_usage;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return profiler::exit_failed;
  }
}
