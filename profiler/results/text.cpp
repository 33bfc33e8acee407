// Results as text: the lines of progress, and the table that ends a sweep or a report.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "results/results.hpp"
#include "support/usage.hpp"

namespace profiler {
namespace {

std::vector<Cell> cells_of(const Run& run) {
  const Finalist best = run.best.value_or(Finalist{});
  const auto formatted = [](const char* format, std::optional<double> value, double scale = 1) {
    return value ? fmt::format(fmt::runtime(format), scale * *value) : "";
  };
  const std::string slices = best.split_k == ck::stream_k ? "stream" : std::to_string(best.split_k);
  return {
      {"type", false, printable(run.type)},
      {"layout", false, printable(run.layout)},
      {"shape", false, printable(run.shape)},
      {"calls", true, run.calls != 1 ? std::to_string(run.calls) : ""},
      {"instance", false, printable(best.name)},
      {"split-K", true, best.split_k != 1 ? slices : ""},
      {run.emulated ? "host ms*" : "ms", true, number_text(best.ms)},
      {"spread", true, formatted("{:.1f}%", best.spread, 100)},
      {run.emulated ? "TFLOP/s*" : "TFLOP/s", true, number_text(run.tflops())},
      {run.emulated ? "GB/s*" : "GB/s", true, run.is_permute ? number_text(run.gb_per_s()) : ""},
      {"peer ms", true, number_text(run.peer_ms())},
      {"best/peer", true, formatted("{:.3f}", ratio(run.best, run.peer))},
      {"pick/plain", true, formatted("{:.3f}", ratio(run.pick, run.plain_peer))},
      {"emulated", true, run.emulated && run.best ? fmt::format("{:.3g}%", 100 * best.share) : ""},
      {"checked", true, run.sampled() ? fmt::format("{:.3g}%", 100 * *run.checked) : ""},
      {"verdict", false, printable(run.verdict)},
  };
}

using Place = std::optional<Finalist> Run::*;

// Over the runs in which both were timed.
std::string comparison(std::span<const Run> runs, std::string_view label, Place ours, Place peer,
                       bool weighted) {
  int count = 0;
  double log_sum = 0, lowest = INFINITY, our_ms = 0, peer_ms = 0;
  for (const Run& run : runs) {
    const std::optional<double> value = ratio(run.*ours, run.*peer);
    if (!value) continue;
    ++count;
    log_sum += std::log(*value);
    lowest = std::min(lowest, *value);
    our_ms += static_cast<double>(run.calls) * (run.*ours)->ms;
    peer_ms += static_cast<double>(run.calls) * (run.*peer)->ms;
  }
  if (count == 0) return {};
  std::string text = fmt::format("{}: geometric mean {:.3f} over {} problems, lowest {:.3f}", label,
                                 std::exp(log_sum / count), count, lowest);
  if (weighted) {
    text += fmt::format("; weighted by calls {:.3f} ({} ms against {} ms)", peer_ms / our_ms,
                        number_text(our_ms), number_text(peer_ms));
  }
  return text + "\n";
}

// Such as "peer: hipBLASLt on 14, rocBLAS on 2". A name may end in the number of a heuristic.
std::string libraries(std::span<const Run> runs, std::string_view label, Place peer) {
  std::map<std::string, int> counts;
  for (const Run& run : runs) {
    if (const auto& one = run.*peer) ++counts[one->name.substr(0, one->name.find(" #"))];
  }
  return counts.empty() ? "" : fmt::format("{}: {}\n", label, tally(counts, "{0} on {1}"));
}

std::string weighted_total(std::span<const Run> runs) {
  double calls = 0, ms = 0, flop = 0;
  for (const Run& run : runs) {
    if (run.ms() <= 0) continue;
    calls += static_cast<double>(run.calls);
    ms += run.weighted_ms();
    flop += static_cast<double>(run.calls) * run.work.flop;
  }
  if (ms == 0) return {};
  return fmt::format("total weighted by {:.0f} calls: {} ms, {:.4g} TFLOP/s{}\n", calls,
                     number_text(ms), flop / 1e9 / ms, runs[0].emulated ? " (emulated)" : "");
}

std::string sampling(std::span<const Run> runs) {
  std::vector<double> parts;
  for (const Run& run : runs) {
    if (run.sampled()) parts.push_back(*run.checked);
  }
  if (parts.empty()) return {};
  return fmt::format("sampled: {} of {} problems, with {}{}; --full checks all of it\n",
                     parts.size(), runs.size(), parts.size() == 1 ? "" : "at least ",
                     sample_text(std::ranges::min(parts)));
}

}  // namespace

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

std::string tally(const std::map<std::string, int>& counts, const char* format) {
  std::string text;
  for (const auto& [name, count] : counts) {
    text += (text.empty() ? "" : ", ") + fmt::format(fmt::runtime(format), printable(name), count);
  }
  return text;
}

std::string csv_text(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view names[] = {"verified", "unverified", "wrong", "failed"};
  return names[static_cast<int>(verdict)];
}

std::string emulation_text(double share) {
  return share >= 1 ? "emulated" : fmt::format("emulated, {:.2g}% of workgroups", 100 * share);
}

std::string sample_text(double checked, const char* prefix) {
  if (checked <= 0 || checked >= 1) return {};
  return fmt::format("{}{:.3g}% of the output checked", prefix, 100 * checked);
}

std::string progress_text(const Result& result) {
  if (result.too_large) return "too large";
  const auto ran = std::ranges::count(result.attempts, false, &Attempt::refused);
  std::string text = fmt::format("{}, {}", name_of(result.verdict()), counted(ran, "kernel"));
  text += sample_text(result.checked, ", ");
  if (result.emulated && result.best) text += ", " + emulation_text(result.best->share);
  if (const std::optional<double> speedup = ratio(result.best, result.peer)) {
    text += fmt::format(", {:.3f} times the peer's speed", *speedup);
  }
  return text;
}

std::string failure_text(const Result& result, std::string_view prefix) {
  std::string text;
  for (const Attempt& attempt : result.attempts) {
    if (attempt.outcome.ok()) continue;
    const bool wrong = attempt.outcome.verdict == Verdict::wrong;
    text += fmt::format("{}{}, KBatch {}, {}{}\n", prefix, attempt.candidate.kernel.name,
                        attempt.candidate.split_k,
                        wrong ? "is wrong:\n" : "failed: ", attempt.outcome.message);
  }
  for (const std::string& error : result.errors) text += fmt::format("{}{}\n", prefix, error);
  return text;
}

std::string kernel_text(const Finalist& kernel, const char* separator) {
  if (kernel.split_k == 1) return kernel.name;
  return kernel.name + separator + ck::detail::split_text(kernel.split_k);
}

std::string number_text(double value) {
  if (!std::isfinite(value) || value <= 0) return {};
  const int decimals = std::max(3 - static_cast<int>(std::floor(std::log10(value))), 0);
  return fmt::format("{:.{}f}", value, decimals);
}

std::string table(std::span<const Run> runs) {
  if (runs.empty()) return "0 problems\n";
  std::vector<std::vector<Cell>> cells;
  for (const Run& run : runs) cells.push_back(cells_of(run));
  std::string text = aligned(cells);
  if (std::ranges::any_of(runs, [](const Run& run) { return run.emulated && run.ms() > 0; })) {
    text +=
        "* Emulated on the CPU: these times rank nothing, and the instance is ck::gemm's pick.\n";
  }
  return text + summary(runs);
}

std::string titled_tables(std::span<const Run> runs) {
  if (runs.empty()) return table(runs);
  std::string text;
  for (const std::span<const Run> section : sections(runs)) {
    text += fmt::format("{}{} on {}\n", text.empty() ? "" : "\n", printable(section[0].list),
                        printable(section[0].device));
    for (const std::string& setup : setups(section)) text += printable(setup) + "\n";
    text += table(section);
  }
  return text;
}

std::string summary(std::span<const Run> runs) {
  const bool weighted = std::ranges::any_of(runs, [](const Run& run) { return run.calls != 1; });
  std::string text = comparison(runs, "best/peer", &Run::best, &Run::peer, weighted) +
                     comparison(runs, "pick/plain", &Run::pick, &Run::plain_peer, weighted) +
                     libraries(runs, "peer", &Run::peer) +
                     libraries(runs, "plain", &Run::plain_peer);
  if (weighted) text += weighted_total(runs);
  text += sampling(runs);

  std::map<std::string, int> verdicts;
  for (const Run& run : runs) ++verdicts[run.verdict];
  return text + counted(runs.size(), "problem") + ": " + tally(verdicts, "{1} {0}") + "\n";
}

std::vector<std::span<const Run>> sections(std::span<const Run> runs) {
  std::vector<std::span<const Run>> parts;
  for (auto first = runs.begin(); first != runs.end();) {
    const auto end = std::find_if(first, runs.end(), [&](const Run& run) {
      return run.device != first->device || run.list != first->list ||
             run.emulated != first->emulated;
    });
    parts.emplace_back(first, end);
    first = end;
  }
  return parts;
}

std::vector<std::string> setups(std::span<const Run> runs) {
  std::vector<std::string> distinct;
  for (const Run& run : runs) {
    if (std::ranges::count(distinct, run.setup()) == 0) distinct.push_back(run.setup());
  }
  return distinct;
}

}  // namespace profiler
