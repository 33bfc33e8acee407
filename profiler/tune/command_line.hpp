// The options of `ckProfiler tune`. A header, so that CLI11 is compiled only once.
#pragma once

#include <CLI/CLI.hpp>

#include "tune/tune.hpp"

namespace profiler::tune {

inline CLI::App* add_command(CLI::App& app, Options& options) {
  CLI::App* command = app.add_subcommand("tune", "Search kernels for lists, and write a table");
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command->add_option(name, value, help)->type_name(type);
  };
  const CLI::Range seconds(1e-3, 1e8, "");
  add("LIST", options.lists, "", "onnx, bert, zgemm or files; or one problem's M N K")->required();
  add("--output", options.table, "FILE", "The table to write or add to")->capture_default_str();
  add("--budget", options.budget, "SECONDS", "Stop after this time; the same command goes on")
      ->check(seconds);
  add("--candidates", options.candidates, "N", "Kernels to try on a problem, besides the built-in")
      ->check(CLI::Range(0, 1000, ""))
      ->capture_default_str();
  add("--kernels", options.kernels, "N", "Kernels to compile in all")
      ->check(CLI::Range(0, 100000, ""))
      ->capture_default_str();
  add("--jobs", options.jobs, "N", "Compilers to run at once; one a core, up to 16")
      ->check(CLI::Range(1, 1024, ""));
  add("--timeout", options.timeout, "SECONDS", "When a launch counts as hung; 10, or emulated 120")
      ->check(seconds);
  add("--cache", options.cache, "DIR", "For compiled kernels; ~/.cache/ckgemm");
  add("--compiler", options.compiler, "FILE", "The build's compiler, if it has moved");
  add("--headers", options.headers, "DIR", "ckgemm's include folder, if it has moved");
  add("--include-dir", options.include_dirs, "DIR", "Where else to seek a suite's include: files")
      ->allow_extra_args(false);
  command->add_option("--shard", "Tune part I, from 0, of N; auto asks srun or mpirun")
      ->type_name("I/N|auto")
      ->each([&](const std::string& text) { options.shard = parse_shard(text); });
  command->add_option("--db", "Store each problem's final in this SQLite database")
      ->type_name("FILE")
      ->each([&](const std::string& path) { options.database = path; });
  command->add_flag("--json", options.json, "Print one JSON object a problem, a line each");
  return command->footer(R"(Examples:
  ckProfiler tune app.log --output tuned.hpp --budget 300
  ckProfiler tune 384 768 3072 --type bf16 --layout RCR)");
}

}  // namespace profiler::tune
