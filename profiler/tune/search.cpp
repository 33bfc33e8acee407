#include "tune/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>

#include "ck/host/select.hpp"
#include "runtime/runtime.hpp"
#include "tune/space.hpp"

namespace profiler::tune {
namespace {

using ck::Family, ck::GemmConfig;
using namespace ck::detail;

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

// What the model is asked about. A list counts as a batch of its average problem.
GemmProblem typical_gemm(const Problem& problem) {
  const TableRow row = row_for("", problem);
  GemmProblem p = Group{row.problem}.as_kernels_see_it();
  if (row.listed == 0) return p;
  p.m = ceil_div(p.m, row.listed);
  p.batch = row.listed;
  return p;
}

// Whether the aligned kernels take the problem without copying an input.
bool is_aligned(const GemmProblem& given) {
  const GemmCall call = canonical({given});
  const GemmProblem& p = call.problem;
  return p.k == 0 || (!Realignment::is_needed(call) && p.a.ld != 0 && p.b.ld != 0 &&
                      (p.experts == 0 || p.a.order == Order::row_major));
}

// Up to `count` plans, best first by the model. As that is rough, a plan counts for less the more
// it resembles those before it.
std::vector<Plan> most_promising(const std::vector<Plan>& plans, const Task& task,
                                 const Device& device, int count) {
  const GemmProblem p = typical_gemm(task.problem);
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
  struct Shelf {
    Key key;
    std::vector<Plan> plans{};
  };
  std::map<std::tuple<const SearchSpace*, std::string, Order, ck::Precision, bool>, Shelf> known{};

  // Of all the task's spaces.
  std::vector<Plan> plans_for(const Task& task) {
    const Key key = key_of(task.problem);
    GemmProblem p = task.problem.gemm();
    p.precision = searched_precision(task.problem, target);
    const bool aligned = std::ranges::all_of(task.problem.gemms(), is_aligned);
    std::vector<Plan> all;
    std::set<std::string> keys;
    for (const auto& space : task.spaces) {
      const auto [entry, is_new] = known.try_emplace(
          {space.get(), name_of(key), p.d.order, p.precision, aligned}, Shelf{key});
      std::vector<Plan>& plans = entry->second.plans;
      if (is_new) plans = list(space ? *space : SearchSpace{}, task.problem, p, aligned);
      if (task.spaces.size() == 1) return plans;
      std::ranges::copy_if(plans, std::back_inserter(all), [&](const Plan& plan) {
        return keys.insert(kernel_key(key, plan)).second;
      });
    }
    return all;
  }

  [[nodiscard]] std::vector<Plan> list(const SearchSpace& space, const Problem& problem,
                                       const GemmProblem& searched, bool aligned) const {
    std::vector<Plan> plans = plans_in(space, searched, aligned, target, key_of(problem).grouping);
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
  if (task.problem.is_list()) return {1, 2, 4, 8};  // The library never splits a list by itself.
  std::set<int> all;
  for (const auto& space : task.spaces) {
    if (!space || space->split_k.empty()) return {};
    all.insert(space->split_k.begin(), space->split_k.end());
  }
  return {all.begin(), all.end()};
}

}  // namespace

std::string kernel_key(const Key& key, const std::string& name) {
  return fmt::format("{} ({})", name, name_of(key));
}

std::string kernel_key(const Key& key, const Plan& plan) {
  return kernel_key(key, GemmInstance{plan, nullptr}.name());
}

// Problems vote for the kernels that they would try, and then each tries the best of those elected.
void choose_plans(std::vector<Task>& tasks, const Device& device, int candidates, int kernels) {
  for (Task& task : tasks) task.split_ks = split_ks_of(task);
  if (candidates == 0 || kernels == 0) return;
  Catalogue catalogue{device.target};
  std::map<std::string, double> votes;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const std::vector<Plan> plans = catalogue.plans_for(tasks[i]);
    if (i % (1 + tasks.size() / most_voters) != 0) continue;
    int rank = 0;
    for (const Plan& plan : most_promising(plans, tasks[i], device, candidates)) {
      votes[kernel_key(key_of(tasks[i].problem), plan)] += 1.0 / ++rank;
    }
  }
  std::multimap<double, std::string, std::greater<>> by_votes;
  for (const auto& [key, count] : votes) by_votes.emplace(count, key);
  std::set<std::string> elected;
  for (const auto& [count, key] : by_votes) {
    if (std::ssize(elected) < kernels) elected.insert(key);
  }
  for (auto& entry : catalogue.known) {
    Catalogue::Shelf& shelf = entry.second;
    std::erase_if(shelf.plans,
                  [&](const Plan& plan) { return !elected.contains(kernel_key(shelf.key, plan)); });
  }
  for (Task& task : tasks) {
    task.plans = most_promising(catalogue.plans_for(task), task, device, candidates);
  }
}

}  // namespace profiler::tune
