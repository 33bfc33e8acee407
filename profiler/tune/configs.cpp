#include "tune/configs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <queue>

#include "ck/host/select.hpp"

namespace profiler::tune {
namespace {

using ck::Family;
using ck::GemmConfig;
using ck::GemmShape;
using namespace ck::detail;
using Values = std::set<int>;

Values or_else(const Values& given, const Values& open) { return given.empty() ? open : given; }
Values or_else(int given, const Values& open) { return given == 0 ? open : Values{given}; }

// A cross product, built a field at a time.
struct Configs {
  std::vector<GemmConfig> all;

  template <class F>
  void vary(const Values& values, const F& set) {
    std::vector<GemmConfig> varied;
    for (GemmConfig config : all) {
      for (const int value : values) {
        set(config, value);
        varied.push_back(config);
      }
    }
    all = std::move(varied);
  }
};

// The tile's M and N, and the waves that share them.
std::vector<GemmConfig> tilings_of(GemmConfig base, SearchSpace::Tiling tiling, Target target) {
  const Values sides = base.family == Family::wgmma
                           ? Values{16, 32, 48, 64, 96, 128, 160, 192, 224, 256}
                           : Values{16, 32, 48, 64, 96, 128, 192, 256};
  Configs configs{{base}};
  configs.vary(or_else(tiling.m, sides), [](GemmConfig& c, int x) { c.tile.m = x; });
  configs.vary(or_else(tiling.n, sides), [](GemmConfig& c, int x) { c.tile.n = x; });
  if (base.family == Family::xdl) {
    configs.vary(or_else(tiling.xdl_size, {16, 32}), [](GemmConfig& c, int x) { c.xdl_size = x; });
  }
  if (base.family == Family::wgmma) {
    configs.vary({1, 2, 3}, [](GemmConfig& c, int x) { c.waves.m = x; });
    configs.vary({1, 2}, [](GemmConfig& c, int x) { c.waves.n = x; });
    return configs.all;
  }
  // Where waves are half as wide, twice as many have the same threads.
  const int more = 64 / info(target).wave;
  const auto counts = [&](int given) {
    return given == 0 ? Values{1, 2, 4, 8} : Values{given, more * given};
  };
  configs.vary(counts(tiling.waves_m), [](GemmConfig& c, int x) { c.waves.m = x; });
  configs.vary(counts(tiling.waves_n), [](GemmConfig& c, int x) { c.waves.n = x; });
  std::erase_if(configs.all, [&](const GemmConfig& c) {
    return tiling.waves_m != 0 && c.waves.m * c.waves.n > more * tiling.waves_m * tiling.waves_n;
  });
  return configs.all;
}

// Every pipeline for one tiling.
std::vector<GemmConfig> pipelines_of(const GemmConfig& tiling, const SearchSpace& space,
                                     int element_bytes, Target target) {
  Configs configs{{tiling}};
  const int line = 128 / element_bytes;
  configs.vary(or_else(space.tile_k, {line / 4, line / 2, line, 2 * line, 4 * line}),
               [](GemmConfig& c, int x) { c.tile.k = x; });
  if (target == Target::sm_90) configs.vary({1, 2}, [](GemmConfig& c, int x) { c.occupancy = x; });
  if (tiling.family == Family::wgmma) {
    configs.vary({3, 4, 5, 6, 8, 10, 12, 14, 16}, [](GemmConfig& c, int x) { c.stages = x; });
    configs.vary({0, 1}, [](GemmConfig& c, int x) { c.ping_pong = x != 0; });
    configs.vary({1, 2}, [](GemmConfig& c, int x) { c.cluster.m = x; });
    configs.vary({1, 2}, [](GemmConfig& c, int x) { c.cluster.n = x; });
    return configs.all;
  }
  // Waves split K only where the tile is too small to share.
  const bool is_small = tiling.tile.m * tiling.tile.n <= 64 * 64;
  configs.vary(or_else(space.waves_k, is_small ? Values{1, 2, 4} : Values{1}),
               [](GemmConfig& c, int x) { c.waves.k = x; });
  configs.vary(or_else(space.stages, {1, 2}), [](GemmConfig& c, int x) { c.stages = x; });
  configs.vary(or_else(space.prefetch, {1, 2, 4}), [](GemmConfig& c, int x) { c.prefetch = x; });
  configs.vary(or_else(space.direct, {0, 1}), [](GemmConfig& c, int x) { c.direct = x != 0; });
  configs.vary(or_else(space.ping_pong, {0, 1}),
               [](GemmConfig& c, int x) { c.ping_pong = x != 0; });
  return configs.all;
}

// Whether each field that is set can have an effect.
bool is_sensible(const Plan& plan, Target target) {
  const GemmConfig& config = plan.config;
  const int lds_in_use = config.occupancy * config.stages * stage_bytes(plan);
  if (lds_in_use > info(target).lds_bytes) return false;
  if (config.family != Family::wgmma) {
    return (!config.ping_pong || plan.waves() >= 8) && (!config.direct || config.prefetch == 1);
  }
  if (config.occupancy > 1 && config.cluster != GemmShape{}) return false;
  return 2 * lds_in_use > info(target).lds_bytes;
}

// The model's time with the best number of slices, and a little more for waves that it cannot tell
// apart: few or many, or with oblong shares, which read more of LDS.
double expected_cycles(const Plan& plan, const GemmProblem& p, const Device& device) {
  const GemmConfig& config = plan.config;
  double cycles = std::min(estimated_cycles(plan, p, 1, device),
                           estimated_cycles(plan, p, ck::stream_k, device));
  for (int slices = 2; slices <= 64 && slices * config.tile.k <= p.k; slices *= 2) {
    cycles = std::min(cycles, estimated_cycles(plan, p, slices, device));
  }
  if (config.family == Family::wgmma) return cycles;
  const double crowd = std::log2(plan.waves() * plan.wave / 256.0);
  const double aspect =
      std::log2(1.0 * config.tile.m * config.waves.n / (config.tile.n * config.waves.m));
  return cycles * (1 + 0.03 * crowd * crowd + 0.02 * aspect * aspect);
}

// How much the plans taken so far count against one more.
class Resemblance {
 public:
  void add(const Plan& plan) {
    for (const Trait& trait : traits_of(plan.config)) ++taken_[trait];
  }

  [[nodiscard]] double factor(const Plan& plan) const {
    constexpr double weights[] = {0.04, 0.06, 0.1, 0.02};
    double factor = 1;
    for (const Trait& trait : traits_of(plan.config)) {
      const auto found = taken_.find(trait);
      if (found != taken_.end()) factor += weights[trait[0]] * found->second;
    }
    return factor;
  }

 private:
  using Trait = std::array<int, 8>;  // Which trait it is, and its values.

  static std::array<Trait, 4> traits_of(const GemmConfig& c) {
    return {
        {{0, c.tile.m, c.tile.n},
         {1, c.tile.m, c.tile.n, c.tile.k},
         {2, c.tile.m, c.tile.n, c.tile.k, c.waves.m, c.waves.n, c.waves.k, c.xdl_size},
         {3, c.stages, c.prefetch, c.direct, c.ping_pong, c.occupancy, c.cluster.m, c.cluster.n}}};
  }

  std::map<Trait, int> taken_;
};

}  // namespace

std::string config_text(const GemmConfig& config) {
  const auto shape = [](GemmShape x) {
    using ck::detail::joined;
    return joined({"{", x.m, ", ", x.n, x.k == 1 ? "" : joined({", ", x.k}), "}"});
  };
  const std::string family(family_names[static_cast<int>(config.family)]);
  const GemmConfig usual{};
  std::string text = "{.tile = " + shape(config.tile);
  if (config.waves != usual.waves) text += ", .waves = " + shape(config.waves);
  if (config.stages != usual.stages) text += ", .stages = " + std::to_string(config.stages);
  if (config.prefetch != usual.prefetch) text += ", .prefetch = " + std::to_string(config.prefetch);
  if (config.direct) text += ", .direct = true";
  if (config.ping_pong) text += ", .ping_pong = true";
  if (config.family != usual.family) text += ", .family = ck::Family::" + family;
  if (config.xdl_size != usual.xdl_size) text += ", .xdl_size = " + std::to_string(config.xdl_size);
  if (!config.aligned) text += ", .aligned = false";
  if (config.occupancy != usual.occupancy)
    text += ", .occupancy = " + std::to_string(config.occupancy);
  if (config.cluster != usual.cluster) text += ", .cluster = " + shape(config.cluster);
  if (config.precision != usual.precision) {
    text.append(", .precision = ck::Precision::").append(name_of(config.precision));
  }
  return text + "}";
}

bool may_fit_registers(const Plan& plan, Target target) {
  constexpr int addresses = 32, simds = 4;
  const GemmConfig& config = plan.config;
  const bool wgmma = config.family == Family::wgmma;
  const int waves = plan.waves() * (wgmma ? 4 : 1);
  const int threads = waves * plan.wave;
  int bytes = config.tile.m * config.tile.n * config.waves.k * plan.accumulator_bytes() / threads;
  if (!wgmma) {
    const Mma& mma = mma_info(plan.mma);
    bytes += (config.ping_pong ? 1 : 2) * chunk_bytes *
             (config.tile.m / (config.waves.m * mma.n) + config.tile.n / (config.waves.n * mma.m));
    if (!config.direct) bytes += config.prefetch * stage_bytes(plan) / threads;
  }
  const int in_a_simd = targets::amd_wave32.has(target) ? 1024 : 512;
  const int addressable = targets::cdna.has(target) ? 512 : 256;
  const int neighbours = (waves * config.occupancy + simds - 1) / simds;
  return bytes / 4 + addresses <= std::min(addressable, in_a_simd / neighbours);
}

std::vector<Plan> plans_in(const SearchSpace& space, const GemmProblem& problem, bool aligned,
                           Target target) {
  const Signature signature = problem.signature();
  std::vector<Plan> plans;
  std::set<std::string> names;
  for (const Family family :
       {Family::wgmma, Family::xdl, Family::wmma, Family::mma_sync, Family::dl}) {
    const auto has_instruction = [&](int xdl_size) {
      const GemmConfig config{
          .tile = {}, .family = family, .xdl_size = xdl_size, .precision = problem.precision};
      return make_plan(config, signature, target).mma != no_mma;
    };
    if (family == Family::wgmma ? target != Target::sm_90 : !has_instruction(16)) continue;
    // DL never beats a matrix instruction.
    const GemmConfig usual{.tile = {}, .precision = problem.precision};
    if (family == Family::dl && make_plan(usual, signature, target).config.family != family)
      continue;
    for (SearchSpace::Tiling tiling :
         space.tilings.empty() ? std::set{SearchSpace::Tiling{}} : space.tilings) {
      if (problem.d.order == Order::col_major) {  // Kernels compute its transpose.
        tiling = {tiling.n, tiling.m, tiling.waves_n, tiling.waves_m, tiling.xdl_size};
      }
      if (!has_instruction(32)) tiling.xdl_size = 16;
      if (std::max(tiling.m, tiling.n) > 1024) continue;
      const GemmConfig base{
          .tile = {}, .family = family, .aligned = aligned, .precision = problem.precision};
      for (const GemmConfig& tiled : tilings_of(base, tiling, target)) {
        for (const GemmConfig& config :
             pipelines_of(tiled, space, info(problem.input).bytes, target)) {
          const Plan plan = make_plan(config, signature, target);
          if (is_legal(plan, target) && is_sensible(plan, target) &&
              may_fit_registers(plan, target) &&
              names.insert(GemmInstance{plan, nullptr}.name()).second) {
            plans.push_back(plan);
          }
        }
      }
    }
  }
  return plans;
}

std::vector<Plan> most_promising(const std::vector<Plan>& plans, const GemmProblem& problem,
                                 const Device& device, int count) {
  const GemmProblem p = canonical(GemmCall{.problem = problem}).problem;
  std::vector<double> cycles;
  using Score = std::pair<double, std::size_t>;
  std::priority_queue<Score, std::vector<Score>, std::greater<>> queue;
  for (const Plan& plan : plans) {
    cycles.push_back(expected_cycles(plan, p, device));
    queue.emplace(cycles.back(), cycles.size() - 1);
  }
  // Scores only grow, so the least is the best unless it is out of date.
  std::vector<Plan> taken;
  Resemblance resemblance;
  while (!queue.empty() && std::ssize(taken) < count) {
    const auto [stored, i] = queue.top();
    queue.pop();
    if (const double score = cycles[i] * resemblance.factor(plans[i]); score > stored) {
      queue.emplace(score, i);
    } else {
      taken.push_back(plans[i]);
      resemblance.add(plans[i]);
    }
  }
  return taken;
}

}  // namespace profiler::tune
