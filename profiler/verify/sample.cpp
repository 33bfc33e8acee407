#include "verify/sample.hpp"

#include <algorithm>
#include <chrono>
#include <random>

#include "ck/arch/device.hpp"
#include "ck/arch/emu/settings.hpp"

namespace profiler {
namespace {

using ck::detail::ceil_div;

// Flop times the bytes of an input element, as wider types are slower to emulate: 4 GFLOP of f16.
constexpr double gemm_budget = 8e9;
constexpr std::int64_t permute_budget = 1 << 26;  // Elements.

void add_once(Sample& sample, const Region& window) {
  const auto overlaps = [&](const Region& other) { return other.overlaps(window); };
  if (std::none_of(sample.begin(), sample.end(), overlaps)) sample.push_back(window);
}

// Of the output. However short K is, a tile has to be loaded and stored.
double element_cost(const GemmProblem& p) {
  return (is_complex(p.input) ? 8.0 : 2.0) * std::max(info(p.input).bytes, 2) *
         static_cast<double>(std::max<std::int64_t>(p.k, 64));
}

Sample sample_of(const GemmProblem& given, std::mt19937_64& random) {
  const GemmProblem p = ck::detail::canonical({.problem = given}).problem;
  const double affordable = gemm_budget / element_cost(p);
  if (extents_of({.what = p}).d.elements() <= affordable) return {};

  // Windows lie on a grid that tiles line up with, so that few workgroups run for each.
  const std::int64_t side = affordable >= 6 * 256 * 256 ? 256 : 128;
  const std::int64_t bottom = ceil_div(p.m, side) - 1;
  const std::int64_t right = ceil_div(p.n, side) - 1;
  const std::int64_t last = p.batch - 1;
  const auto any = [&](std::int64_t most) { return std::int64_t(random() % (most + 1)); };
  const auto window = [&](std::int64_t batch, std::int64_t i, std::int64_t j) {
    return Region{batch, i * side, j * side, std::min(side, p.m - i * side),
                  std::min(side, p.n - j * side)};
  };

  // The corners hold each kind of partial tile, and are taken whatever they cost.
  Sample sample;
  for (const Region& needed :
       {window(0, 0, 0), window(last, bottom, right), window(any(last), 0, right),
        window(any(last), bottom, 0), window(any(last), any(bottom), any(right))}) {
    add_once(sample, needed);
  }
  for (const Region& wanted :
       {window(any(last), bottom, any(right)), window(any(last), any(bottom), right),
        window(any(last), 0, any(right)), window(any(last), any(bottom), 0),
        window(any(last), any(bottom), any(right))}) {
    const auto elements = static_cast<double>((std::ssize(sample) + 1) * side * side);
    if (elements <= affordable) add_once(sample, wanted);
  }
  return sample;
}

// The first and the last corner of the first group, the last, and as many others as are affordable.
Sample sample_of(std::vector<Group> groups, std::mt19937_64& random) {
  std::erase_if(groups, [](const Group& group) { return group.gemm.empty(); });
  double cost = 0;
  for (const Group& group : groups) cost += group.extents().d.elements() * element_cost(group.gemm);
  if (cost <= gemm_budget) return {};
  if (groups.size() > 2) {
    std::swap(groups[1], groups.back());
    std::shuffle(groups.begin() + 2, groups.end(), random);
  }

  constexpr std::int64_t side = 128;
  Sample sample;
  cost = 0;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const Group& group = groups[i];
    const GemmProblem& p = group.gemm;
    cost += 2 * side * side * element_cost(p);
    if (i >= 2 && cost > gemm_budget) break;
    const auto window = [&](std::int64_t row, std::int64_t col) {
      return Region{group.first_matrix, group.first_row + row, col, std::min(side, p.m - row),
                    std::min(side, p.n - col)};
    };
    add_once(sample, window(0, 0));
    add_once(sample, window((p.m - 1) / side * side, (p.n - 1) / side * side));
  }
  return sample;
}

Sample sample_of(const PermuteProblem& p, std::mt19937_64& random) {
  constexpr std::int64_t length = 1 << 13;
  const std::int64_t span = extents_of({.what = p}).d.span();
  if (span <= permute_budget) return {};
  const std::int64_t count = ceil_div(span, length);
  const auto window = [&](std::int64_t i) {
    return Region{0, 0, i * length, 1, std::min(length, span - i * length)};
  };
  Sample sample = {window(0), window(count - 1)};
  for (int i = 0; i < 6; ++i) add_once(sample, window(std::int64_t(random() % count)));
  return sample;
}

}  // namespace

Sample choose_sample(const Problem& problem, std::uint64_t seed) {
  if (!ck::detail::emulated) return {};
  std::mt19937_64 random(seed);
  if (const auto* p = problem.permute()) return sample_of(*p, random);
  return problem.is_grouped() ? sample_of(groups_of(problem), random)
                              : sample_of(problem.gemm(), random);
}

double share_of_output(const Problem& problem, const Sample& sample) {
  if (sample.empty()) return 1;
  double sampled = 0, all = 0;
  for (const Region& window : sample) sampled += static_cast<double>(window.rows * window.cols);
  for (const Group& group : groups_of(problem)) all += group.extents().d.elements();
  return sampled / (problem.is_permute() ? extents_of(problem).d.elements() : all);
}

std::vector<Region> windows_in(const Group& group, const Sample& sample) {
  const GemmProblem p = ck::detail::canonical({.problem = group.gemm}).problem;
  std::vector<Region> windows;
  if (p.empty()) return windows;
  for (std::int64_t batch = 0; sample.empty() && batch < p.batch; ++batch) {
    windows.push_back({batch, 0, 0, p.m, p.n});
  }
  for (Region window : sample) {
    window.batch -= group.first_matrix;
    window.row -= group.first_row;
    if (window.batch >= 0 && window.batch < p.batch && window.row >= 0 && window.row < p.m) {
      windows.push_back(window);
    }
  }
  return windows;
}

SampledRun run_sampled(const Sample& sample, const std::function<ck::Status()>& launch) {
  namespace emu = ck::detail::emu;
  using Clock = std::chrono::steady_clock;
  emu::counters.workgroups = emu::counters.workgroups_run = 0;
  emu::settings.sample = sample;
  const Clock::time_point start = Clock::now();
  SampledRun run{launch()};
  const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
  emu::settings.sample.clear();

  if (const auto ran = static_cast<double>(emu::counters.workgroups_run); ran != 0) {
    run.share = ran / static_cast<double>(emu::counters.workgroups);
  }
  run.host_ms = elapsed.count() / run.share;
  return run;
}

}  // namespace profiler
