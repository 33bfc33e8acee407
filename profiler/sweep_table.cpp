#include "sweep_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "text.hpp"

namespace profiler {
namespace {

struct Cell {
  std::string_view heading;
  bool numeric;
  std::string text;  // A column that is empty in every row is left out.
};

std::string number(std::optional<double> value) {
  if (!value || *value <= 0) return {};
  // Four significant digits, without an exponent.
  const int decimals = std::max(3 - static_cast<int>(std::floor(std::log10(*value))), 0);
  return fmt::format("{:.{}f}", *value, decimals);
}

std::string verdict_text(const Result& result) {
  return result.too_large ? "too large" : std::string(name_of(result.verdict()));
}

std::vector<Cell> cells_of(const SweepRow& row) {
  const auto& [problem, result] = row;
  const Finalist best = result.best.value_or(Finalist{});
  const Work work = work_of(problem);
  const bool is_gemm = std::holds_alternative<GemmProblem>(problem.what);
  const auto ratio_text = [](std::optional<double> value) {
    return value ? fmt::format("{:.3f}", *value) : "";
  };
  return {
      {"type", false, type_text(problem)},
      {"layout", false, layout_text(problem)},
      {"shape", false, shape_text(problem)},
      {"calls", true, problem.calls != 1 ? std::to_string(problem.calls) : ""},
      {"instance", false, best.name},
      {"split-K", true, best.split_k != 1 ? std::to_string(best.split_k) : ""},
      {result.emulated ? "host ms*" : "ms", true, number(best.ms)},
      {result.emulated ? "TFLOP/s*" : "TFLOP/s", true, number(is_gemm ? work.tflops(best.ms) : 0)},
      {result.emulated ? "GB/s*" : "GB/s", true, number(is_gemm ? 0 : work.gb_per_s(best.ms))},
      {"peer ms", true, number(result.peer ? result.peer->ms : 0)},
      {"best/peer", true, ratio_text(ratio(result.best, result.peer))},
      {"pick/plain", true, ratio_text(ratio(result.pick, result.plain_peer))},
      {"emulated", true,
       result.emulated && result.best ? fmt::format("{:.3g}%", 100 * best.share) : ""},
      {"verdict", false, verdict_text(result)},
  };
}

std::string aligned(const std::vector<std::vector<Cell>>& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (std::size_t column = 0; column < rows[0].size(); ++column) {
    std::size_t width = 0;
    for (const auto& row : rows) width = std::max(width, row[column].text.size());
    if (width == 0) continue;
    const Cell& first = rows[0][column];
    width = std::max(width, first.heading.size());
    for (std::size_t i = 0; i < lines.size(); ++i) {
      std::string_view text = i == 0 ? first.heading : rows[i - 1][column].text;
      if (text.empty()) text = "-";
      lines[i] += first.numeric ? fmt::format("{:>{}}  ", text, width)
                                : fmt::format("{:<{}}  ", text, width);
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

using Place = std::optional<Finalist> Result::*;

// Over the rows in which both were timed.
std::string comparison(std::span<const SweepRow> rows, std::string_view label, Place ours,
                       Place peer, bool weighted) {
  int count = 0;
  double log_sum = 0, lowest = INFINITY, our_ms = 0, peer_ms = 0;
  for (const auto& [problem, result] : rows) {
    const std::optional<double> value = ratio(result.*ours, result.*peer);
    if (!value) continue;
    ++count;
    log_sum += std::log(*value);
    lowest = std::min(lowest, *value);
    our_ms += static_cast<double>(problem.calls) * (result.*ours)->ms;
    peer_ms += static_cast<double>(problem.calls) * (result.*peer)->ms;
  }
  if (count == 0) return {};
  std::string text = fmt::format("{}: geometric mean {:.3f} over {} problems, lowest {:.3f}", label,
                                 std::exp(log_sum / count), count, lowest);
  if (weighted) {
    text += fmt::format("; weighted by calls {:.3f} ({} ms against {} ms)", peer_ms / our_ms,
                        number(our_ms), number(peer_ms));
  }
  return text + "\n";
}

std::string weighted_total(std::span<const SweepRow> rows) {
  double calls = 0, ms = 0, flop = 0;
  for (const auto& [problem, result] : rows) {
    if (!result.best || result.best->ms <= 0) continue;
    const auto weight = static_cast<double>(problem.calls);
    calls += weight;
    ms += weight * result.best->ms;
    flop += weight * work_of(problem).flop;
  }
  if (ms == 0) return {};
  return fmt::format("total weighted by {:.0f} calls: {} ms, {:.4g} TFLOP/s{}\n", calls, number(ms),
                     flop / 1e9 / ms, rows[0].result.emulated ? " (emulated)" : "");
}

}  // namespace

std::string sweep_table(std::span<const SweepRow> rows) {
  if (rows.empty()) return "0 problems\n";
  std::vector<std::vector<Cell>> cells;
  std::map<std::string, int> verdicts;
  bool weighted = false;
  bool host_times = false;
  for (const SweepRow& row : rows) {
    cells.push_back(cells_of(row));
    ++verdicts[verdict_text(row.result)];
    weighted = weighted || row.problem.calls != 1;
    host_times = host_times || (row.result.emulated && row.result.best && row.result.best->ms > 0);
  }

  std::string text = aligned(cells);
  if (host_times) {
    text +=
        "* Emulated on the CPU: these times rank nothing, and the instance is ck::gemm's pick.\n";
  }
  text += comparison(rows, "best/peer", &Result::best, &Result::peer, weighted);
  text += comparison(rows, "pick/plain", &Result::pick, &Result::plain_peer, weighted);
  if (weighted) text += weighted_total(rows);

  std::vector<std::string> counts;
  counts.reserve(verdicts.size());
  for (const auto& [verdict, count] : verdicts)
    counts.push_back(fmt::format("{} {}", count, verdict));
  return text + fmt::format("{} problem{}: {}\n", rows.size(), rows.size() == 1 ? "" : "s",
                            fmt::join(counts, ", "));
}

}  // namespace profiler
