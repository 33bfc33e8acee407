// Runs as one HTML page.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "results/results.hpp"
#include "support/files.hpp"

namespace profiler {
namespace {

// Pages are recognised by these three, so they must never change.
constexpr std::string_view opening =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n";
constexpr std::string_view title_start = "</style>\n<title>ckProfiler: ";
constexpr std::string_view ending = "</html>\n";

constexpr const char* head = R"(<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ours: #2f7ed8; --peer: #e08a1e; --faint: #8884 }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
h1, h2, p { overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; padding-top: 1rem; border-top: 2px solid var(--faint) }
.note { opacity: .75 }
.summary { white-space: pre-line; font-weight: 600 }
.warning { padding: .6rem 1rem; background: #e0b01e33; border-left: 4px solid #e0b01e }
.wide { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .5rem; text-align: right; white-space: nowrap }
tr { border-bottom: 1px solid var(--faint) }
.text { text-align: left }
.bars { width: 40%; min-width: 8rem }
.bars div { height: .45rem; margin: 1px 0; min-width: 1px }
.bad { color: #e0362c; font-weight: 600 }
div.ours { background: var(--ours) }
div.peer { background: var(--peer) }
b.ours { color: var(--ours) }
b.peer { color: var(--peer) }
svg { width: 100%; max-width: 56rem; font-size: 12px; fill: currentColor }
circle.ours { fill: var(--ours); fill-opacity: .7 }
circle.peer { fill: transparent; stroke: var(--peer); stroke-width: 1.5 }
.grid { stroke: var(--faint) }
.roof { fill: none; stroke: currentColor; stroke-width: 1.5 }
)";

std::string escaped(const std::string& text) {
  static const std::map<char, std::string> entities = {
      {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}};
  std::string html;
  for (const char c : text) html += entities.contains(c) ? entities.at(c) : std::string(1, c);
  return html;
}

// Follows every heading, axis and tooltip that shows a time or a rate.
const char* mark(const Run& run) { return run.emulated ? " (emulated)" : ""; }

std::string label(const Run& run) { return escaped(run.type + " " + run.layout + " " + run.shape); }

std::string problem_cell(const Run& run) {
  return fmt::format(R"(<td class="text" title="{}&#10;{}">{})", escaped(run.problem),
                     escaped(run.origin), label(run));
}

std::string bar(const char* side, double value, double longest) {
  if (value <= 0) return {};
  return fmt::format(R"(<div class="{}" style="width:{:.1f}%"></div>)", side,
                     100 * value / longest);
}

bool has_peer(std::span<const Run> runs) {
  return std::ranges::any_of(runs, [](const Run& run) { return run.peer_ms() > 0; });
}

const char* legend(std::span<const Run> runs) {
  return has_peer(runs) ? R"(<b class="ours">● ours</b> <b class="peer">○ the peer</b>)" : "";
}

std::string time_table(std::span<const Run> runs) {
  constexpr std::size_t most_rows = 12;
  std::map<std::string, Run> problems;  // With the calls of all their rows.
  for (const Run& run : runs) {
    if (run.ms() <= 0) continue;
    const auto [entry, is_new] = problems.try_emplace(run.problem, run);
    if (!is_new) entry->second.calls += run.calls;
  }
  std::multimap<double, const Run*, std::greater<>> longest_first;
  double total = 0;
  for (const auto& [problem, run] : problems) {
    longest_first.emplace(run.weighted_ms(), &run);
    total += run.weighted_ms();
  }
  if (total <= 0) return {};

  std::string rows;
  std::size_t shown = 0;
  double rest = 0;
  const auto share_cells = [&](double ms) {
    return fmt::format(R"(<td>{}<td>{:.1f}%<td class="bars">{})", number_text(ms), 100 * ms / total,
                       bar("ours", ms, total));
  };
  for (const auto& [ms, run] : longest_first) {
    if (++shown > most_rows) {
      rest += ms;
    } else {
      rows += fmt::format("<tr>{}<td>{}{}\n", problem_cell(*run), run->calls, share_cells(ms));
    }
  }
  if (shown > most_rows) {
    rows += fmt::format("<tr><td class=\"text\">the other {}<td>{}\n", shown - most_rows,
                        share_cells(rest));
  }
  return fmt::format(R"(<h3>Where the time goes{0}</h3>
<div class="wide"><table>
<tr><th class="text">problem<th>calls<th>calls × ms{0}<th>share<th>
{1}</table></div>
)",
                     mark(runs[0]), rows);
}

std::string speed_table(std::span<const Run> runs) {
  const auto speed = [](const Run& run, double ms) {
    return run.is_permute ? run.work.gb_per_s(ms) : run.work.tflops(ms);
  };
  std::map<std::string, double> fastest;  // Bars of one unit share a scale.
  const auto unit = [](const Run& run) { return run.is_permute ? "GB/s" : "TFLOP/s"; };
  for (const Run& run : runs) {
    double& most = fastest[unit(run)];
    most = std::max({most, speed(run, run.ms()), speed(run, run.peer_ms())});
  }
  const bool with_peer = has_peer(runs);

  std::string rows;
  for (const Run& run : runs) {
    const double ours = speed(run, run.ms());
    const double peer = speed(run, run.peer_ms());
    const Finalist best = run.best.value_or(Finalist{});
    rows += fmt::format(R"(<tr>{}<td class="bars">{}{}<td>{})", problem_cell(run),
                        bar("ours", ours, fastest[unit(run)]),
                        bar("peer", peer, fastest[unit(run)]), number_text(ours));
    if (with_peer) {
      rows += fmt::format(R"(<td title="{}">{}<td>{})", escaped(run.peer ? run.peer->name : ""),
                          number_text(peer), number_text(ratio(run.best, run.peer).value_or(0)));
    }
    rows +=
        fmt::format(R"(<td>{}<td>{}<td class="text">{}<td class="text{}">{})", number_text(best.ms),
                    best.spread ? fmt::format("{:.1f}%", 100 * *best.spread) : "",
                    escaped(kernel_text(best, ", ")), run.ok() ? "" : " bad",
                    escaped(run.verdict) + sample_text(run.checked.value_or(0), ", ") + "\n");
  }
  return fmt::format(R"(<h3>Speed per shape{0}</h3>
<div class="wide"><table>
<tr><th class="text">problem<th class="text">{1}<th>{2}{0}{3}<th>ms{0}<th>spread
<th class="text">instance<th class="text">verdict
{4}</table></div>
)",
                     mark(runs[0]), legend(runs),
                     fastest.size() == 1 ? unit(runs[0]) : "TFLOP/s; permutes GB/s",
                     with_peer ? "<th>peer<th>ratio" : "", rows);
}

// Maps values to pixels logarithmically, with a margin around those that it has been told to cover.
struct Axis {
  double first_pixel, last_pixel;
  double low = INFINITY, high = 0;

  void cover(double value) {
    low = std::min(low, value / 1.5);
    high = std::max(high, value * 1.5);
  }
  double operator()(double value) const {
    return first_pixel + (last_pixel - first_pixel) * std::log(value / low) / std::log(high / low);
  }
  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    for (int power = -15; power <= 15; ++power) {
      for (const int digit : {1, 2, 5}) {
        const double value = digit * std::pow(10.0, power);
        const bool has_room = digit == 1 || high / low < 1e4;
        if (has_room && value >= low && value <= high) values.push_back(value);
      }
    }
    return values;
  }
};

std::string grid(const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : x.ticks()) {
    svg += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>
<text x="{0:.1f}" y="{1}" dy="16" text-anchor="middle">{3:g}</text>)",
                       x(tick), y.first_pixel, y.last_pixel, tick);
  }
  for (const double tick : y.ticks()) {
    svg += fmt::format(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>
<text x="{1}" y="{0:.1f}" dx="-6" dy="4" text-anchor="end">{3:g}</text>)",
                       y(tick), x.first_pixel, x.last_pixel, tick);
  }
  return svg;
}

// The highest rates that any kernel reached on a device.
struct Reached {
  std::map<std::string, double> tflops;  // By type.
  double gb_per_s = 0;

  void add(const Run& run, double ms) {
    if (!run.is_permute) tflops[run.type] = std::max(tflops[run.type], run.work.tflops(ms));
    gb_per_s = std::max(gb_per_s, run.work.gb_per_s(ms));
  }
};

std::string roofline(std::span<const Run> runs, const Reached& reached, Peaks peaks) {
  const double gb_per_s = peaks.gb_per_s > 0 ? peaks.gb_per_s : reached.gb_per_s;
  const double slope = gb_per_s / 1000;  // TFLOP/s for each FLOP per byte.
  const auto intensity = [](const Run& run) { return run.work.flop / run.work.bytes; };
  Axis x{70, 740}, y{370, 10};
  std::vector<const Run*> points;
  std::map<std::string, double> roofs;
  for (const Run& run : runs) {
    if (run.tflops() <= 0) continue;
    points.push_back(&run);
    x.cover(intensity(run));
    y.cover(run.tflops());
    if (run.peer_ms() > 0) y.cover(run.work.tflops(run.peer_ms()));
    const bool is_given = peaks.tflops > 0;
    roofs[is_given ? "peak" : run.type] = is_given ? peaks.tflops : reached.tflops.at(run.type);
  }
  if (points.empty()) return {};
  for (const auto& [name, tflops] : roofs) {
    x.cover(tflops / slope);
    y.cover(tflops);
  }

  std::string svg = grid(x, y);
  const double start = std::max(x.low, y.low / slope);
  for (const auto& [name, tflops] : roofs) {
    svg += fmt::format(R"(<path class="roof" d="M{0:.1f} {1:.1f}L{2:.1f} {3:.1f}H{4}"/>
<text x="{4}" y="{3:.1f}" dx="6" dy="4">{5}: {6}</text>)",
                       x(start), y(start * slope), x(tflops / slope), y(tflops), x.last_pixel,
                       escaped(name), number_text(tflops));
  }
  const auto add_point = [&](const char* side, const Run& run, double ms) {
    if (ms <= 0) return;
    svg += fmt::format(R"(
<circle class="{0}" cx="{1:.1f}" cy="{2:.1f}" r="4"><title>{3}, {0}: {4} TFLOP/s{5}</title></circle>)",
                       side, x(intensity(run)), y(run.work.tflops(ms)), label(run),
                       number_text(run.work.tflops(ms)), mark(run));
  };
  for (const Run* run : points) add_point("peer", *run, run->peer_ms());
  for (const Run* run : points) add_point("ours", *run, run->ms());

  const auto source = [](double given) {
    return given > 0 ? "as given" : "the most that a run on this device reached, not its peak";
  };
  return fmt::format(R"svg(<h3>Roofline{0}</h3>
<p>{1} <span class="note">Slanted roof: {2} GB/s{0}, {3}. Flat roof: {4}.</span>
<p><svg viewBox="0 0 880 415" role="img" aria-label="Roofline">{5}
<text x="405" y="408" text-anchor="middle">FLOP per byte of A, B and the output</text>
<text transform="translate(14 190) rotate(-90)" text-anchor="middle">TFLOP/s{0}</text>
</svg>
)svg",
                     mark(runs[0]), legend(runs), number_text(gb_per_s), source(peaks.gb_per_s),
                     source(peaks.tflops), svg);
}

std::string heading(std::span<const Run> runs) {
  std::string html =
      fmt::format("<h2>{} on {}</h2>\n", escaped(runs[0].list), escaped(runs[0].device));
  if (runs[0].emulated) {
    html +=
        "<p class=\"warning\">Emulated on the CPU. These times are the host's: they say nothing "
        "of a GPU and rank nothing. The instance is ck::gemm's pick.\n";
  }
  html += "<p class=\"summary\">" + escaped(summary(runs));
  for (const std::string& setup : setups(runs)) html += "<p class=\"note\">" + escaped(setup);
  return html + "\n";
}

}  // namespace

std::string page(const std::string& title, std::span<const Run> runs, Peaks peaks) {
  std::map<std::string, Reached> reached;  // By device.
  for (const Run& run : runs) {
    reached[run.device].add(run, run.ms());
    reached[run.device].add(run, run.peer_ms());
  }
  std::string html = fmt::format("{0}{1}{2}{3}</title>\n<h1>ckProfiler: {3}</h1>\n", opening, head,
                                 title_start, escaped(title));
  if (runs.empty()) html += "<p>0 problems\n";
  for (const std::span<const Run> section : sections(runs)) {
    html += heading(section) + time_table(section) +
            roofline(section, reached[section[0].device], peaks) + speed_table(section);
  }
  return html.append(ending);
}

bool is_page(const std::string& path) {
  if (contents_of(path, opening.size()) != opening) return false;
  const std::string html = contents_of(path);
  return html.contains(title_start) && html.find(ending) == html.size() - ending.size();
}

}  // namespace profiler
