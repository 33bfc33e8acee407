// ckProfiler's commands and their options.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/case_conv.hpp>

#include "commands/commands.hpp"
#include "lists/readers.hpp"
#include "lists/text.hpp"
#include "model/prediction.hpp"
#include "runtime/runtime.hpp"
#include "selftest/selftest.hpp"
#include "tune/tune.hpp"

namespace profiler {
namespace {

constexpr const char* footer = R"(Examples:
  ckProfiler versus broad
  ckProfiler sweep onnx --peer
  ckProfiler sweep bert --db bert.db && ckProfiler report bert.db --html bert.html
  ckProfiler gemm 1 1 1 1 0 1 384 768 768 -1 -1 -1
  ckProfiler gemm --help

Exit status: 0 all is well; 1 a wrong result, a failed run or a regression; 2 bad usage, bad input
or a failed write.)";

std::string arguments_help(const Operation& operation) {
  std::string text = fmt::format(
      "Arguments, before any option:\n  {}\n\n"
      "  type      {}\n"
      "  verify, log, time: 0 is off, anything else on\n"
      "  init      0 constants, 1 integers, 2 reals\n",
      operation.usage(), operation.type_codes());
  if (operation.format == Format::permute) {
    return text + "  orders    the dimensions from slowest to fastest, counted from 0";
  }
  text += fmt::format(
      "  layout    A and B are: 0 row, row; 1 row, column; 2 {}; 3 column, column-major",
      operation.format == Format::mx ? "as 1" : "column, row");
  if (!operation.block_help.empty()) text += fmt::format("\n  block     {}", operation.block_help);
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

// An option whose value the help shows as `type`. Only a positional one takes several words.
CLI::Option* add(CLI::App& command, const char* name, auto& value, const char* type,
                 const char* help) {
  return command.add_option(name, value, help)->type_name(type)->allow_extra_args(name[0] != '-');
}

// The same for a value that `read` takes from each word.
CLI::Option* add_parsed(CLI::App& command, const char* name, const std::string& type,
                        const char* help, const std::function<void(std::string)>& read) {
  return command.add_option(name)->description(help)->type_name(type)->each(read);
}

// An option whose value is one of some names. `choose` gets its place among them.
void add_choice(CLI::App& command, const char* name, const std::vector<std::string>& names,
                const char* help, const std::function<void(std::ptrdiff_t)>& choose) {
  const std::string listed = fmt::to_string(fmt::join(names, "|"));
  add_parsed(command, name, listed, help, [=](const std::string& word) {
    const auto found = std::ranges::find(names, word);
    if (found != names.end()) return choose(found - names.begin());
    throw UsageError(fmt::format("{} is {}, but must be one of {}", name, in_quotes(word), listed));
  });
}

// For the commands that may have to compile kernels.
void add_compiler_options(CLI::App& command, runtime::Options& options) {
  add(command, "--cache", options.cache, "DIR", "For compiled kernels; ~/.cache/ckgemm");
  add(command, "--compiler", options.compiler, "FILE", "The build's compiler, if it has moved");
  add(command, "--jobs", options.jobs, "N", "Compilers to run at once; one a core, up to 16")
      ->check(CLI::Range(1, 1024, ""));
}

// For the commands that run problems: which of them, and where their results go.
void add_result_options(CLI::App& command, auto& options) {
  command.add_flag("--json", options.json, "Print one JSON object a problem, a line each");
  add_parsed(command, "--shard", "I/N|auto",
             "Take part I, from 0, of N parts of even work; auto asks srun or mpirun",
             [&](const std::string& text) { options.shard = parse_shard(text); });
  add_parsed(command, "--db", "FILE", "Store each run in this SQLite database",
             [&](const std::string& path) { options.database = path; });
}

void add_run_options(CLI::App& command, RunOptions& options) {
  add_result_options(command, options);
  command.add_flag("--peer", options.peer, "Time the vendor's library too");
  add(command, "--instance", options.instance, "NAME", "Run only this instance");
  command.add_flag("--full", options.method.full, "Emulator: run every workgroup, not a sample");
  command.add_flag("--checked", options.checked, "Emulator: look for races and stray accesses");
}

void add_overrides(CLI::App& command, Overrides& overrides) {
  static constexpr const char* types =
      "f16|bf16|f32|f64|int8|int32|c32|c64|fp8|bf8|e4m3|e5m2|e4m3fnuz|e5m2fnuz|int4|e2m1";
  const auto add_type = [&](const char* option, const char* shown, const char* help,
                            std::string& type) {
    add_parsed(command, option, shown, help, [option, &type](const std::string& name) {
      type = boost::to_lower_copy(name);
      if (lists::is_one_of(type, "tf32 xf32 xf32_r x")) {
        throw UsageError(
            fmt::format("{} is {}: give --type f32 --precision tf32", option, in_quotes(name)));
      }
      if (lists::is_type_name(type)) return;
      throw UsageError(
          fmt::format("{} is {}, but must be one of {}", option, in_quotes(name), types));
    });
  };
  add_type("--type", types, "Give every problem this type", overrides.type);
  add_type("--b-type", "TYPE", "Give every B this type instead", overrides.b_type);
  add_type("--out-type", "TYPE", "Give every output this type instead", overrides.out_type);
  add_choice(command, "--scaling", {std::begin(scaling_names), std::end(scaling_names)},
             "Give every problem these scales",
             [&](std::ptrdiff_t i) { overrides.scaling = static_cast<Scaling>(i); });
  command.add_flag("--zero-points", overrides.zero_points, "Give int4 weights zero points");
  const auto read_layout = [&](const std::string& name) {
    overrides.layout = orders_named(name);
    if (overrides.layout) return;
    throw UsageError(fmt::format("--layout is {}, but must be {}", in_quotes(name), layout_names));
  };
  add_parsed(command, "--layout", "0-3|RCR|...", "Give every problem this layout, packed: 1 is RCR",
             read_layout);
  add_choice(command, "--precision", {"full", "split", "tf32"}, "What f32 problems allow",
             [&](std::ptrdiff_t i) { overrides.precision = static_cast<ck::Precision>(i); });
}

CLI::Option* add_lists(CLI::App& command, ListOptions& lists, const char* help) {
  add(command, "--include-dir", lists.include_dirs, "DIR",
      "Where else to seek a suite's include: files; may be repeated");
  add_overrides(command, lists.overrides);
  return add(command, "LIST", lists.names, "", help);
}

void add_explain_options(CLI::App& command, ExplainOptions& options) {
  const CLI::Range size(std::int64_t{1}, ck::detail::max_size, "");
  command.add_option("M", options.m)->required()->check(size);
  command.add_option("N", options.n)->required()->check(size);
  command.add_option("K", options.k)->required()->check(size);
  command.add_option("--batch", options.batch, "So many such problems")->check(size);
  command.add_option("--lda", options.lda, "A's leading dimension, if not packed")->check(size);
  command.add_option("--ldb", options.ldb, "B's")->check(size);
  add(command, "--workspace", options.workspace_mib, "MIB", "What the call is given; 256")
      ->check(CLI::Range(0, 1 << 20, ""));
  command.add_flag("--no-scratch", options.no_scratch, "The call may not allocate");
  add_overrides(command, options.overrides);
  add(command, "--target", options.target, "CHIP", "Such as gfx950; by default this device");
  add(command, "--cus", options.compute_units, "N", "Its compute units, if not a whole card's")
      ->check(CLI::Range(1, most_compute_units, ""));
  add_parsed(command, "--tile", "MxNxK", "Predict for this tile, be it in the table or not",
             [&](const std::string& text) { options.tile = tile_named(text); });
  add(command, "--split-k", options.split_k, "N",
      "Slices of K; 0 is the best, and -1 stream-K. By default 0, or 1 with --tile")
      ->check(CLI::Range(ck::stream_k, ck::detail::max_slices, ""));
  command.add_flag("--json", options.json, "Print one JSON object");
  command.footer("The problem is f16 in layout 1, unless options say otherwise.");
}

void add_skips(CLI::App& command, Method& method) {
  command.add_flag_callback("--no-verify", [&] { method.verify = false; }, "Skip verification");
  command.add_flag_callback("--no-time", [&] { method.time = false; }, "Skip timing");
}

void add_sweep_options(CLI::App& command, SweepOptions& sweep, RunOptions& options) {
  add_lists(command, sweep.lists, "broad, onnx, bert, zgemm, permute or a file; or several")
      ->required();
  command.add_flag("--list", sweep.only_list, "Only print the problems, one a line");
  add_choice(command, "--init", {"integers", "reals", "normal"},
             "The inputs to verify with; for a GEMM, integers by default", [&](std::ptrdiff_t i) {
               sweep.init = std::array{integers(-5, 5), reals(-1, 1), normal()}[i];
             });
  add_skips(command, options.method);
  add_run_options(command, options);
  command.add_flag("--resume", sweep.resume, "Skip the rows that the database has")->needs("--db");
}

void add_versus_options(CLI::App& command, VersusOptions& options) {
  add_lists(command, options.lists, "broad, broad:SEED, onnx, bert, zgemm or a file; or several")
      ->required();
  add(command, "--family", options.families, "NAME", "Run only this family; may be repeated");
  command.add_flag("--back-to-back", options.back_to_back, "Run no kernel between the launches");
  command.add_flag("--batch-invariant", options.call.batch_invariant,
                   "Set that option in both calls");
  command.add_flag("--no-scratch", options.call.no_scratch,
                   "The call without a workspace may not allocate");
  add_skips(command, options.method);
  CLI::Option* json =
      command.add_flag("--json", options.json, "Print one JSON object a problem, a line each");
  command.add_flag("--csv", options.csv, "Print CSV")->excludes(json);
}

void add_tune_options(CLI::App& command, tune::Options& options) {
  const CLI::Range seconds(1e-3, 1e8, "");
  add_lists(command, options.lists, "broad, onnx, bert, zgemm or files; or one M N K")->required();
  add(command, "--output", options.table, "FILE", "The table to write or add to; tuning_table.hpp");
  add(command, "--budget", options.budget, "SECONDS", "Stop after this time, to go on later")
      ->check(seconds);
  add(command, "--candidates", options.candidates, "N", "More kernels a problem; 64, or emulated 4")
      ->check(CLI::Range(0, 1000, ""));
  add(command, "--kernels", options.kernels, "N", "Kernels to compile in all; 256")
      ->check(CLI::Range(0, 100000, ""));
  add(command, "--timeout", options.timeout, "SECONDS", "Of a launch; 10, or emulated 120")
      ->check(seconds);
  add_choice(command, "--m-ranges", {"auto", "always", "never"},
             "Whether a row also covers smaller Ms; auto, if the lists have several",
             [&](std::ptrdiff_t i) { options.ranges = static_cast<tune::Ranges>(i); });
  command.add_flag("--peer", options.peer, "Time the vendor's library beside each winner");
  add_result_options(command, options);
  command.footer(R"(Examples:
  ckProfiler tune app.log --output tuned.hpp --budget 300
  ckProfiler tune 384 768 3072 --type bf16 --layout RCR)");
}

void add_compile_options(CLI::App& command, CompileOptions& options) {
  add_lists(command, options.lists, "Lists whose problems' kernels are wanted");
  add(command, "--kernels", options.kernels, "NAME", "As an error names them; may be repeated");
  add(command, "--target", options.targets, "CHIP",
      "May be repeated; by default all of the build's");
  command.add_flag("--selftest", options.selftest, "The kernels that selftest runs");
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
  add(command, "--tolerance", options.tolerance_percent, "PERCENT",
      "The least change that counts; 5")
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

}  // namespace

int run_command_line(std::vector<std::string> words) {
  if (words.empty()) return list_operations();
  CLI::App app("Verifies and times ckgemm's kernels.", "ckProfiler");
  app.footer(footer)->require_subcommand(1);
  app.set_version_flag("--version", fmt::format("ckgemm {}, commit {}, built by {}", build_version,
                                                build_commit, build_compiler));
  const auto command = [&](std::string_view name, std::string_view help) -> CLI::App& {
    return *app.add_subcommand(std::string(name), std::string(help));
  };
  RunOptions options;
  SweepOptions sweep;
  add_sweep_options(command("sweep", "Run lists of problems"), sweep, options);
  VersusOptions versus;
  add_versus_options(command("versus", "Time the default call against the vendor's"), versus);
  ExplainOptions explain;
  add_explain_options(command("explain", "Show how ck::gemm chooses a kernel"), explain);
  std::string chip;
  command("predict", "Answer a script's questions to the model, as JSON lines")
      .add_option("CHIP", chip, "Such as gfx950")
      ->required();
  tune::Options tuning;
  add_tune_options(command("tune", "Search kernels for lists, and write a table"), tuning);
  CompileOptions compile;
  add_compile_options(command("compile", "Fill the cache of kernels ahead"), compile);
  ReportOptions report;
  add_report_options(command("report", "Show stored runs: a table, CSV or HTML"), report);
  CompareOptions compare;
  add_compare_options(command("compare", "List changes between two databases"), compare);
  std::string target;
  std::vector<std::string> sources;
  CLI::App& merge = command("merge", "Add the runs of databases to another");
  merge.add_option("TARGET", target, "Created if there is none")->required();
  merge.add_option("SOURCE", sources, "Left as they are")->required();
  selftest::Options self;
  add_selftest_options(command("selftest", "Check random problems on this device"), self);
  command("instances", "List the kernels of an installed package")
      .add_flag("--json", options.json, "Print one JSON object a line");

  runtime::Options compiler;
  for (const char* name : {"sweep", "versus", "tune", "compile", "selftest"}) {
    add_compiler_options(*app.get_subcommand(name), compiler);
  }
  add(*app.get_subcommand("tune"), "--headers", compiler.headers, "DIR",
      "An include folder to compile in place of ckProfiler's own headers");
  for (const Operation& operation : operations()) {
    CLI::App& its = command(operation.name, operation.description);
    its.group("Operations")->footer(arguments_help(operation));
    add_run_options(its, options);
    add_compiler_options(its, compiler);
  }

  // An operation's positional arguments have a parser of their own, as lists hold them too.
  const auto is_option = [](const std::string& word) {
    return word.starts_with("--") || word == "-h";
  };
  std::vector<std::string> positionals;
  const auto is_named = [&](const CLI::App* its) { return its->get_name() == words[0]; };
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

  runtime::configure(compiler);
  tuning.jobs = compiler.jobs;
  if (app.got_subcommand("sweep")) return run_sweep(sweep, options);
  if (app.got_subcommand("versus")) return run_versus(versus);
  if (app.got_subcommand("explain")) return run_explain(explain);
  if (app.got_subcommand("predict")) return run_predict(chip);
  if (app.got_subcommand("tune")) return tune::run(tuning);
  if (app.got_subcommand("compile")) return run_compile(compile);
  if (app.got_subcommand("report")) return run_report(report);
  if (app.got_subcommand("compare")) return run_compare(compare);
  if (app.got_subcommand("merge")) return run_merge(target, sources);
  if (app.got_subcommand("selftest")) return selftest::run(self) ? exit_ok : exit_failed;
  if (app.got_subcommand("instances")) return run_instances(options.json);
  return run_operation(parse_operation(positionals), options);
}

}  // namespace profiler
