// ckProfiler's command line.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "commands.hpp"
#include "explain.hpp"
#include "instances.hpp"
#include "printable.hpp"
#include "results/build_info.hpp"
#include "results/compare.hpp"
#include "results/report.hpp"
#include "selftest/selftest.hpp"
#include "tune/command_line.hpp"

namespace profiler {
namespace {

constexpr const char* footer = R"(Examples:
  ckProfiler sweep onnx --peer
  ckProfiler sweep bert --db bert.db && ckProfiler report bert.db --html bert.html
  ckProfiler gemm 1 1 1 1 0 1 384 768 768 -1 -1 -1
  ckProfiler gemm --help

Exit status: 0 all is well; 1 a wrong result, a failed run or a regression; 2 bad usage, bad input
or a failed write.)";

std::string arguments_help(const Operation& operation) {
  std::vector<std::string> types;
  types.reserve(operation.types.size());
  for (const Operation::TypeCode& code : operation.types) types.push_back(code.text());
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
      "  layout    A and B are: 0 row, row; 1 row, column; 2 column, row; 3 column, column-major";
  if (operation.format == Format::experts) {
    return text + "\n  Ms        each expert's rows, separated by commas; 0 is allowed";
  }
  text += "\n  strides   in elements; -1 is packed, and 0 repeats a row or column of an input";
  if (operation.format == Format::grouped) {
    text += "\n  Ms to StrideCs  a number for each group, separated by commas";
  }
  if (operation.streams)
    text += "\n  numSKBlocks  0 turns stream-K off; the library chooses any other number itself";
  if (operation.split_ks.empty()) return text;
  return text +
         fmt::format("\n  KBatch    slices of K; 0 tries {}", fmt::join(operation.split_ks, " "));
}

void add_run_options(CLI::App& command, RunOptions& options) {
  command.add_flag("--json", options.json, "Print one JSON object a problem, a line each");
  command.add_flag("--peer", options.peer, "Time the vendor's library too");
  command.add_option("--instance", options.instance, "Run only this instance")->type_name("NAME");
  command
      .add_option_function<std::string>(
          "--shard", [&](const std::string& text) { options.shard = parse_shard(text); },
          "Run part I, from 0, of N parts of even work; auto asks srun or mpirun")
      ->type_name("I/N|auto");
  command
      .add_option_function<std::string>(
          "--db", [&](const std::string& path) { options.database = path; },
          "Store each run in this SQLite database")
      ->type_name("FILE");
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
      throw UsageError(
          fmt::format("{} is {}, but must be one of {}", name, in_quotes(word), listed));
    }
    value = choices.at(word);
  };
  command.add_option(name)->description(help)->type_name(listed)->each(set);
}

void add_overrides(CLI::App& command, Overrides& overrides) {
  std::map<std::string, DataType> types;
  for (const DataType type : ck::detail::gemm_inputs) types.emplace(info(type).name, type);
  add_choice(command, "--type", overrides.type, types, "Give every problem this type");
  command.add_option("--layout", "Give every problem this layout, packed: 1 is RCR")
      ->type_name("0-3|RCR|...")
      ->each([&](const std::string& name) {
        overrides.layout = orders_named(name);
        if (overrides.layout) return;
        throw UsageError(
            fmt::format("--layout is {}, but must be {}", in_quotes(name), layout_names));
      });
  using enum ck::Precision;
  add_choice(command, "--precision", overrides.precision,
             {{"full", full}, {"split", split}, {"tf32", tf32}}, "What f32 problems allow");
}

void add_explain_options(CLI::App& command, ExplainOptions& options) {
  const CLI::Range size(std::int64_t{1}, ck::detail::max_size, "");
  command.add_option("M", options.m)->required()->check(size);
  command.add_option("N", options.n)->required()->check(size);
  command.add_option("K", options.k)->required()->check(size);
  command.add_option("--batch", options.batch, "So many such problems")->check(size);
  command.add_option("--lda", options.lda, "A's leading dimension, if not packed")->check(size);
  command.add_option("--ldb", options.ldb, "B's")->check(size);
  command.add_option("--workspace", options.workspace_mib, "What the call is given; 256")
      ->type_name("MIB")
      ->check(CLI::Range(0, 1 << 20, ""));
  add_overrides(command, options.overrides);
  command.footer("The problem is f16 in layout 1, unless options say otherwise.");
}

void add_sweep_options(CLI::App& command, SweepOptions& sweep, ProfileOptions& profile) {
  command.add_option("LIST", sweep.lists, "onnx, bert, zgemm, permute or a file; or several")
      ->required();
  command.add_flag("--list", sweep.only_list, "Only print the problems, one a line");
  command
      .add_option_function<std::string>(
          "--include-dir", [&](const std::string& dir) { sweep.include_dirs.emplace_back(dir); },
          "Where else to seek a suite's include: files; may be repeated")
      ->trigger_on_parse()
      ->type_name("DIR");
  add_overrides(command, sweep.overrides);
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
  command.add_flag("--each", options.each, "Run every instance on a few small problems instead");
  command.add_flag("--exact-buffers", options.exact_buffers,
                   "Allocate each operand at its exact size, for a memory checker");
}

void add_report_options(CLI::App& command, ReportOptions& options) {
  command.add_option("DB", options.database, "A file that --db wrote")->required();
  CLI::Option* csv = command.add_flag("--csv", options.csv, "Print CSV");
  CLI::Option* json = command.add_flag("--json", options.json, "Print each run's --json line");
  CLI::Option* html = command.add_option("--html", options.page, "Write one self-contained page");
  html->type_name("FILE")->excludes(csv, json);
  csv->excludes(json);
  command.add_flag("--all", options.all, "With --csv or --json: not only each row's latest run");
  const CLI::Range positive(1e-6, 1e9, "");
  command.add_option("--peak-tflops", options.peaks.tflops, "The roofline's flat roof")
      ->check(positive)
      ->needs(html);
  command.add_option("--peak-gb-per-s", options.peaks.gb_per_s, "The roofline's slanted roof")
      ->check(positive)
      ->needs(html);
}

void add_compare_options(CLI::App& command, CompareOptions& options) {
  command.add_option("OLD", options.old_database, "The baseline's database")->required();
  command.add_option("NEW", options.new_database, "The database to judge")->required();
  command.add_option("--tolerance", options.tolerance_percent, "The least change that counts; 5")
      ->type_name("PERCENT")
      ->check(CLI::Range(0.0, 1e6, ""));
}

int list_operations() {
  fmt::print("arg1: tensor operation {{\n");
  for (const Operation& operation : operations()) {
    fmt::print("\t{}: {}\n", operation.name, operation.description);
  }
  fmt::print("}}\n");
  fmt::print(stderr, "ckProfiler --help also shows sweep, report and the other commands.\n");
  return exit_ok;
}

int run(std::vector<std::string> words) {
  if (words.empty()) return list_operations();
  RunOptions options;
  SweepOptions sweep;
  CLI::App app("Verifies and times ckgemm's kernels.", "ckProfiler");
  app.footer(footer)->require_subcommand(1);
  app.set_version_flag("--version", fmt::format("ckgemm {}, commit {}, built by {}", CK_VERSION,
                                                build_commit, build_compiler));
  CLI::App* sweep_command = app.add_subcommand("sweep", "Run lists of problems");
  add_sweep_options(*sweep_command, sweep, options.profile);
  add_run_options(*sweep_command, options);
  sweep_command->add_flag("--resume", sweep.resume, "Skip the rows that the database holds")
      ->needs("--db");
  ExplainOptions explain;
  CLI::App* explain_command = app.add_subcommand("explain", "Show how ck::gemm chooses a kernel");
  add_explain_options(*explain_command, explain);
  tune::Options tuning;
  CLI::App* tune_command = tune::add_command(app, tuning);
  add_overrides(*tune_command, tuning.overrides);
  ReportOptions report;
  CLI::App* report_command = app.add_subcommand("report", "Show stored runs: a table, CSV or HTML");
  add_report_options(*report_command, report);
  CompareOptions compare;
  CLI::App* compare_command = app.add_subcommand("compare", "List changes between two databases");
  add_compare_options(*compare_command, compare);
  std::string target;
  std::vector<std::string> sources;
  CLI::App* merge_command = app.add_subcommand("merge", "Add the runs of databases to another");
  merge_command->add_option("TARGET", target, "Created if there is none")->required();
  merge_command->add_option("SOURCE", sources, "Left as they are")->required();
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
  const auto is_named = [&](const CLI::App* command) { return command->get_name() == words[0]; };
  if (!is_option(words[0]) && app.get_subcommands(is_named).empty()) {
    throw UsageError("cannot find operation: " + words[0]);
  }
  if (find_operation(words[0]) != nullptr) {
    const auto first_option = std::find_if(words.begin(), words.end(), is_option);
    positionals.assign(words.begin(), first_option);
    words.erase(words.begin() + 1, first_option);
  }
  try {
    std::reverse(words.begin(), words.end());  // CLI11 takes them from the back.
    app.parse(words);
  } catch (const CLI::Success& help) {
    std::ostringstream text;
    app.exit(help, text);
    fmt::print("{}", text.str());
    return exit_ok;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }

  if (sweep_command->parsed()) return run_sweep(sweep, options);
  if (explain_command->parsed()) return run_explain(explain);
  if (tune_command->parsed()) return tune::run(tuning);
  if (report_command->parsed()) return run_report(report);
  if (compare_command->parsed()) return run_compare(compare);
  if (merge_command->parsed()) return run_merge(target, sources);
  if (selftest_command->parsed()) return run_selftest(self);
  if (instances_command->parsed()) return list_instances(options.json);
  return run_operation(parse_operation(positionals), options);
}

}  // namespace
}  // namespace profiler

int main(int argc, char** argv) {
  try {
    profiler::make_failed_writes_throw();
    return profiler::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    return profiler::report_failure(error);
  }
}
