#include "tune/words.hpp"

#include <fmt/format.h>

#include "problem/text.hpp"
#include "results/results.hpp"

namespace profiler::tune {
namespace {

// "; hipBLASLt #3 takes 13.1 us, best/peer 1.065"
std::string peer_text(const Result& result) {
  const std::optional<double> gain = ratio(result.best, result.peer);
  if (!gain) return {};
  return fmt::format("; {} takes {:.4g} us, best/peer {:.3f}", result.peer->name,
                     1000 * result.peer->ms, *gain);
}

// "; for M from 17 to 64"
std::string range_text(const TunedRange& range, const Problem& problem) {
  if (range == TunedRange{}) return {};
  const bool is_m = range.for_output(problem.gemm().d.order).m != ck::SizeRange{};
  return fmt::format("; for {} from {} to {}", is_m ? 'M' : 'N', range.sizes().first,
                     range.sizes().last);
}

}  // namespace

std::string winner_text(const Result& result) {
  std::string text = kernel_text(*result.best, " ") + sample_text(result.checked, ", ");
  if (result.emulated) return text + ", by the model alone";
  text += fmt::format(", {:.4g} us", 1000 * result.best->ms);
  if (const std::optional<double> gain = ratio(result.best, result.pick)) {
    text += fmt::format(", {:.2f} times the untuned speed", *gain);
  }
  return text;
}

std::string standings_line(const Problem& problem, const Standings& standings) {
  const Result& result = standings.result;
  return fmt::format("{} {} {}: {}{}{}{}\n", type_text(problem), layout_text(problem),
                     shape_text(problem), result.emulated ? "estimated: " : "", winner_text(result),
                     range_text(standings.range, problem), peer_text(result));
}

}  // namespace profiler::tune
