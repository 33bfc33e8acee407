#include "tune/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>

#include "ck/host/tuned.hpp"
#include "runtime/runtime.hpp"

namespace profiler::tune {
namespace {

using ck::Family, ck::GemmConfig, ck::GemmShape;
using namespace ck::detail;
using Choices = std::set<int>;

Choices or_else(const Choices& given, const Choices& open) { return given.empty() ? open : given; }
Choices or_else(int given, const Choices& open) { return given == 0 ? open : Choices{given}; }

// Builds a cross product a field at a time: set(config, choice) for each config and each choice.
void vary(std::vector<GemmConfig>& configs, const Choices& choices, const auto& set) {
  for (GemmConfig config : std::exchange(configs, {})) {
    for (const int choice : choices) {
      set(config, choice);
      configs.push_back(config);
    }
  }
}

// The tile's M and N, and the waves that share them.
std::vector<GemmConfig> tilings_of(GemmConfig base, SearchSpace::Tiling tiling, Target target) {
  Choices sides = base.family == Family::wgmma
                      ? Choices{16, 32, 48, 64, 96, 128, 160, 192, 224, 256}
                      : Choices{16, 32, 48, 64, 96, 128, 192, 256};
  if (base.family == Family::dl) sides.insert(8);
  std::vector configs{base};
  vary(configs, or_else(tiling.m, sides), [](auto& c, int x) { c.tile.m = x; });
  vary(configs, or_else(tiling.n, sides), [](auto& c, int x) { c.tile.n = x; });
  if (base.family == Family::xdl) {
    vary(configs, or_else(tiling.xdl_size, {16, 32}), [](auto& c, int x) { c.xdl_size = x; });
  }
  if (base.family == Family::wgmma) {
    vary(configs, {1, 2, 3}, [](auto& c, int x) { c.waves.m = x; });
    vary(configs, {1, 2}, [](auto& c, int x) { c.waves.n = x; });
    return configs;
  }
  // Where waves are half as wide, twice as many have the same threads.
  const int more = 64 / info(target).wave;
  const auto counts = [&](int given) {
    return given == 0 ? Choices{1, 2, 4, 8} : Choices{given, more * given};
  };
  vary(configs, counts(tiling.waves_m), [](auto& c, int x) { c.waves.m = x; });
  vary(configs, counts(tiling.waves_n), [](auto& c, int x) { c.waves.n = x; });
  std::erase_if(configs, [&](const GemmConfig& c) {
    return tiling.waves_m != 0 && c.waves.m * c.waves.n > more * tiling.waves_m * tiling.waves_n;
  });
  return configs;
}

// Every pipeline for one tiling.
std::vector<GemmConfig> pipelines_of(const GemmConfig& tiling, const SearchSpace& space,
                                     int element_bytes, Target target) {
  std::vector configs{tiling};
  const int line = 128 / element_bytes;
  vary(configs, or_else(space.tile_k, {line / 4, line / 2, line, 2 * line, 4 * line}),
       [](auto& c, int x) { c.tile.k = x; });
  if (target == Target::sm_90) vary(configs, {1, 2}, [](auto& c, int x) { c.occupancy = x; });
  if (tiling.family == Family::wgmma) {
    vary(configs, {3, 4, 5, 6, 8, 10, 12, 14, 16}, [](auto& c, int x) { c.stages = x; });
    vary(configs, {0, 1}, [](auto& c, int x) { c.ping_pong = x != 0; });
    vary(configs, {1, 2}, [](auto& c, int x) { c.cluster.m = x; });
    vary(configs, {1, 2}, [](auto& c, int x) { c.cluster.n = x; });
    return configs;
  }
  // Waves split K only where the tile is too small to share.
  const bool is_small = tiling.tile.m * tiling.tile.n <= 64 * 64;
  vary(configs, or_else(space.waves_k, is_small ? Choices{1, 2, 4} : Choices{1}),
       [](auto& c, int x) { c.waves.k = x; });
  vary(configs, or_else(space.stages, {1, 2, 3, 4}), [](auto& c, int x) { c.stages = x; });
  vary(configs, or_else(space.prefetch, {1, 2, 4}), [](auto& c, int x) { c.prefetch = x; });
  vary(configs, or_else(space.direct, {0, 1}), [](auto& c, int x) { c.direct = x != 0; });
  vary(configs, or_else(space.ping_pong, {0, 1}), [](auto& c, int x) { c.ping_pong = x != 0; });
  return configs;
}

// Whether each field that is set can have an effect.
bool is_sensible(const Plan& plan, Target target) {
  const GemmConfig& config = plan.config;
  const int lds_in_use = config.occupancy * config.stages * stage_bytes(plan);
  if (lds_in_use > info(target).lds_bytes) return false;
  if (!config.aligned && (config.ping_pong || config.prefetch > 1)) return false;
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

// Plans resemble each other by the traits that they share. Each is its number, and then its values.
using Trait = std::array<int, 8>;
constexpr double trait_weights[] = {0.04, 0.06, 0.1, 0.02};

std::array<Trait, 4> traits_of(const GemmConfig& c) {
  return {
      {{0, c.tile.m, c.tile.n},
       {1, c.tile.m, c.tile.n, c.tile.k},
       {2, c.tile.m, c.tile.n, c.tile.k, c.waves.m, c.waves.n, c.waves.k, c.xdl_size},
       {3, c.stages, c.prefetch, c.direct, c.ping_pong, c.occupancy, c.cluster.m, c.cluster.n}}};
}

// Up to `count` plans, best first by the model. As that is rough, a plan counts for less the more
// it resembles those before it.
std::vector<Plan> most_promising(const std::vector<Plan>& plans, const Task& task,
                                 const Device& device, int count) {
  const GemmProblem p = Group{task.problem.gemm()}.as_kernels_see_it();
  std::vector<double> cycles;
  using Score = std::pair<double, std::size_t>;
  std::priority_queue<Score, std::vector<Score>, std::greater<>> queue;
  for (const Plan& plan : plans) {
    cycles.push_back(expected_cycles(plan, p, device));
    queue.emplace(cycles.back(), cycles.size() - 1);
  }
  // Scores only grow, so the least is the best unless it is out of date.
  std::vector<Plan> taken;
  std::map<Trait, double> penalties;
  while (!queue.empty() && std::ssize(taken) < count) {
    const auto [stored, i] = queue.top();
    queue.pop();
    double factor = 1;
    for (const Trait& trait : traits_of(plans[i].config)) factor += penalties[trait];
    if (cycles[i] * factor > stored) {
      queue.emplace(cycles[i] * factor, i);
      continue;
    }
    taken.push_back(plans[i]);
    for (const Trait& trait : traits_of(plans[i].config))
      penalties[trait] += trait_weights[trait[0]];
  }
  return taken;
}

constexpr std::size_t most_voters = 500;  // Ranking a whole space takes milliseconds.

// The plans of each space, which many problems share, without those that are built in.
struct Catalogue {
  Target target;
  std::map<std::tuple<const SearchSpace*, DataType, Order, Order, Order, ck::Precision, bool>,
           std::vector<Plan>>
      known{};

  // Of all the task's spaces.
  std::vector<Plan> plans_for(const Task& task) {
    const GemmProblem& p = task.problem.gemm();
    const int bytes = info(p.input).bytes;
    const GemmProblem seen = Group{p}.as_kernels_see_it();
    const bool aligned = in_whole_chunks(nullptr, seen.a, bytes) && seen.a.ld != 0 &&
                         in_whole_chunks(nullptr, seen.b, bytes) && seen.b.ld != 0;
    std::vector<Plan> all;
    std::set<std::string> keys;
    for (const auto& space : task.spaces) {
      const auto [entry, is_new] = known.try_emplace(
          {space.get(), p.input, p.a.order, p.b.order, p.d.order, p.precision, aligned});
      std::vector<Plan>& plans = entry->second;
      if (is_new) plans = list(space ? *space : SearchSpace{}, task.problem, aligned);
      if (task.spaces.size() == 1) return plans;
      std::ranges::copy_if(plans, std::back_inserter(all),
                           [&](const Plan& plan) { return keys.insert(kernel_key(plan)).second; });
    }
    return all;
  }

  [[nodiscard]] std::vector<Plan> list(const SearchSpace& space, const Problem& problem,
                                       bool aligned) const {
    std::vector<Plan> plans = plans_in(space, problem.gemm(), aligned, target);
    if (plans.empty()) {
      fmt::print(stderr, "{}: note: no kernel of this search space is legal on {}\n",
                 problem.origin, info(target).name);
    }
    for (const GemmInstance& built : runtime::describe(key_of(problem), target)) {
      std::erase_if(plans, [&](const Plan& plan) { return plan.config == built.plan.config; });
    }
    return plans;
  }
};

std::vector<int> split_ks_of(const Task& task) {
  std::set<int> all;
  for (const auto& space : task.spaces) {
    if (!space || space->split_k.empty()) return {};
    all.insert(space->split_k.begin(), space->split_k.end());
  }
  return {all.begin(), all.end()};
}

// Null if a table's row can serve the GEMM.
const char* why_no_row_serves(const Problem& problem) {
  const GemmProblem& p = problem.gemm();
  if (p.input == DataType::i8 && p.output != DataType::i8 && p.output != DataType::i32) {
    return "int8 GEMMs with a float output are not tuned";
  }
  if (problem.is_grouped() || p.fused || p.signature().mixed() || is_float8(p.input)) {
    return "fused, grouped, fp8 and mixed-input GEMMs are not tuned";
  }
  if (p.precision == ck::Precision::split && p.k < shortest_split_precision_k) {
    return "over so short a K, ck::gemm prefers full precision to split";
  }
  return nullptr;
}

}  // namespace

std::string kernel_key(const std::string& name, Signature signature) {
  return fmt::format("{} (layout {})", name, layout_code(signature));
}

std::string kernel_key(const Plan& plan) {
  return kernel_key(GemmInstance{plan, nullptr}.name(), plan.signature);
}

bool may_fit_registers(const Plan& plan, Target target) {
  constexpr int addresses = 32, simds = 4;
  const GemmConfig& config = plan.config;
  const bool wgmma = config.family == Family::wgmma;
  const int waves = plan.waves() * (wgmma ? 4 : 1);
  const int threads = waves * plan.wave;
  const int layers = wgmma ? 1 : wave_plan(plan).layers();
  const int accumulator_bytes = info(info(plan.lds_type).accumulator).bytes;
  int bytes = config.tile.m * config.tile.n * layers * accumulator_bytes / threads;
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
  const auto plan_for = [&](Family family, int xdl_size) {
    return make_plan(
        {.tile = {}, .family = family, .xdl_size = xdl_size, .precision = problem.precision},
        signature, target);
  };
  using enum Family;
  for (const Family family : {wgmma, xdl, wmma, mma_sync, dl}) {
    const GemmConfig base{
        .tile = {}, .family = family, .aligned = aligned, .precision = problem.precision};
    if (!has_instruction(target, base)) continue;
    // DL never beats a matrix instruction.
    if (family == Family::dl && plan_for(Family::automatic, 16).config.family != family) continue;
    for (SearchSpace::Tiling tiling :
         space.tilings.empty() ? std::set{SearchSpace::Tiling{}} : space.tilings) {
      if (problem.d.order == Order::col_major) {  // Kernels compute its transpose.
        tiling = {tiling.n, tiling.m, tiling.waves_n, tiling.waves_m, tiling.xdl_size};
      }
      if (plan_for(family, 32).mma == no_mma) tiling.xdl_size = 16;
      if (std::max(tiling.m, tiling.n) > 1024) continue;
      for (const GemmConfig& tiled : tilings_of(base, tiling, target)) {
        for (const GemmConfig& config :
             pipelines_of(tiled, space, info(problem.input).bytes, target)) {
          const Plan plan = make_plan(config, signature, target);
          if (first_broken_rule(plan, target) == Rule::none && is_sensible(plan, target) &&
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

std::vector<Task> tasks_of(List& list) {
  std::vector<Task> tasks;
  std::map<std::pair<TuningKey, ck::Precision>, std::size_t> places;
  for (const Problem& problem : list.problems) {
    if (problem.is_permute()) {
      list.errors.push_back({problem.origin, "a permute has nothing to tune"});
    } else if (const char* reason = why_no_row_serves(problem)) {
      list.notes.push_back({problem.origin, std::string("it is skipped: ") + reason});
    } else if (!problem.gemm().reads_inputs()) {
      list.notes.push_back({problem.origin, "it multiplies nothing, and is not tuned"});
    } else {
      const GemmProblem& p = problem.gemm();
      const auto [place, is_new] = places.try_emplace({tuning_key(p), p.precision}, tasks.size());
      Task& task = is_new ? tasks.emplace_back(Task{problem}) : tasks[place->second];
      if (problem.calls > task.problem.calls) task.problem = problem;
      if (std::ranges::count(task.spaces, problem.space) == 0) task.spaces.push_back(problem.space);
    }
  }
  std::multimap<double, Task, std::greater<>> by_weight;
  for (const Task& task : tasks) {
    by_weight.emplace(static_cast<double>(task.problem.calls) * work_of(task.problem).flop, task);
  }
  tasks.clear();
  for (const auto& [weight, task] : by_weight) tasks.push_back(task);
  return tasks;
}

// Problems vote for the kernels that they would try, and then each tries the best of those elected.
void choose_plans(std::vector<Task>& tasks, const Device& device, int candidates, int kernels) {
  if (candidates == 0 || kernels == 0) return;
  Catalogue catalogue{device.target};
  std::map<std::string, double> votes;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const std::vector<Plan> plans = catalogue.plans_for(tasks[i]);
    if (i % (1 + tasks.size() / most_voters) != 0) continue;
    int rank = 0;
    for (const Plan& plan : most_promising(plans, tasks[i], device, candidates)) {
      votes[kernel_key(plan)] += 1.0 / ++rank;
    }
  }
  std::multimap<double, std::string, std::greater<>> by_votes;
  for (const auto& [key, count] : votes) by_votes.emplace(count, key);
  std::set<std::string> elected;
  for (const auto& [count, key] : by_votes) {
    if (std::ssize(elected) < kernels) elected.insert(key);
  }
  for (auto& [space, plans] : catalogue.known) {
    std::erase_if(plans, [&](const Plan& plan) { return !elected.contains(kernel_key(plan)); });
  }
  for (Task& task : tasks) {
    task.plans = most_promising(catalogue.plans_for(task), task, device, candidates);
    task.split_ks = split_ks_of(task);
  }
}

}  // namespace profiler::tune
