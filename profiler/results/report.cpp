#include "results/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands.hpp"
#include "files.hpp"
#include "results/database.hpp"
#include "results/table.hpp"

namespace profiler {
namespace {

// Spreadsheets take a cell that starts with = + - or @ for a formula, even in quotes.
std::string csv_text(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::vector<std::pair<const char*, std::string>> csv_cells(const Run& run) {
  const auto number = [](std::optional<double> x) { return x ? fmt::format("{:.6g}", *x) : ""; };
  const auto measured = [&](double x) { return x > 0 ? number(x) : ""; };
  const Finalist best = run.best.value_or(Finalist{});
  const Finalist pick = run.pick.value_or(Finalist{});
  const Finalist peer = run.peer.value_or(Finalist{});
  return {
      {"list", csv_text(run.list)},
      {"origin", csv_text(run.origin)},
      {"problem", csv_text(run.problem)},
      {"type", csv_text(run.type)},
      {"layout", csv_text(run.layout)},
      {"shape", csv_text(run.shape)},
      {"calls", std::to_string(run.calls)},
      {"verdict", csv_text(run.verdict)},
      {"instance", csv_text(best.name)},
      {"split_k", run.best ? std::to_string(best.split_k) : ""},
      {"emulated", run.emulated ? "true" : "false"},
      {"ms", measured(best.ms)},
      {"spread", number(best.spread)},
      {"tflops", measured(run.is_permute ? 0 : run.work.tflops(best.ms))},
      {"gb_per_s", measured(run.work.gb_per_s(best.ms))},
      {"peer", csv_text(peer.name)},
      {"peer_ms", measured(peer.ms)},
      {"peer_spread", number(peer.spread)},
      {"ratio", number(ratio(run.best, run.peer))},
      {"pick", csv_text(pick.name)},
      {"pick_ms", measured(pick.ms)},
      {"pick_ratio", number(ratio(run.pick, run.plain_peer))},
      {"device", csv_text(run.device)},
      {"compiler", csv_text(run.compiler)},
      {"commit", csv_text(run.commit)},
      {"method", csv_text(run.method)},
      {"finished", csv_text(run.finished)},
      {"checked", number(run.checked)},
  };
}

void print_csv(std::span<const Run> runs) {
  const auto print_line = [](const Run& run, auto part) {
    std::vector<std::string> cells;
    for (const auto& cell : csv_cells(run)) cells.emplace_back(cell.*part);
    fmt::print("{}\n", fmt::join(cells, ","));
  };
  using Cell = std::pair<const char*, std::string>;
  print_line({}, &Cell::first);
  for (const Run& run : runs) print_line(run, &Cell::second);
}

// Replaces nothing but an empty file or an earlier page.
void write_page(const fs::path& path, const std::string& html) {
  // Behind /dev/stdout there may be a file that the shell has opened, perhaps to append to it.
  if (leads_to(path, STDOUT_FILENO)) return fmt::print("{}", html);
  const fs::file_status status = fs::status(path);
  if (fs::is_fifo(status) || fs::is_character_file(status)) {
    return OpenFile(path, O_WRONLY).write(html);
  }
  if (fs::exists(status) &&
      !(fs::is_regular_file(status) && (fs::is_empty(path) || is_page(path)))) {
    throw UsageError(
        path.string() +
        " is not a page of ckProfiler's, and is left as it is: give --html another name");
  }
  replace_file(path, html);
}

}  // namespace

int run_report(const ReportOptions& options) {
  if (options.all && !options.csv && !options.json) {
    throw UsageError("--all needs --csv or --json: totals would count a row more than once");
  }
  if (options.page && same_file(*options.page, options.database)) {
    throw UsageError("--html names the database itself");
  }
  const Database database = Database::to_read(options.database);
  const std::int64_t stored = database.size();
  const std::vector<Run> runs = database.runs(options.all);
  if (options.page) {
    const std::string title = fs::path(options.database).filename().string();
    write_page(*options.page, page(title, runs, options.peaks));
  } else if (options.csv) {
    print_csv(runs);
  } else if (options.json) {
    for (const Run& run : runs) fmt::print("{}\n", run.json);
  } else {
    fmt::print("{}", titled_tables(runs));
  }
  if (stored > std::ssize(runs)) {
    fmt::print(stderr, "Showing each row's latest run: {} of {}. --csv --all prints them all.\n",
               runs.size(), stored);
  }
  return exit_ok;
}

int run_merge(const std::string& target, const std::vector<std::string>& sources) {
  for (const std::string& source : sources) Database::to_read(source);  // Fail before any change.
  Database database = Database::to_write(target);
  for (const std::string& source : sources) {
    fmt::print("{}: {} added\n", source, same_file(source, target) ? 0 : database.merge(source));
  }
  fmt::print("{}: {} in all\n", target, database.size());
  return exit_ok;
}

}  // namespace profiler
