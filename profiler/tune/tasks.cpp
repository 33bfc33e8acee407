#include "tune/tasks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "ck/host/tuned.hpp"
#include "harness/extents.hpp"
#include "instances.hpp"
#include "tune/race.hpp"

namespace profiler::tune {
namespace {

using ck::detail::GemmInstance;

constexpr std::size_t most_voters = 500;  // Ranking a whole space takes milliseconds.

const GemmProblem& gemm_of(const Task& task) { return std::get<GemmProblem>(task.problem.what); }

// The plans of each space, which many problems share, without those that are built in.
class Catalogue {
 public:
  explicit Catalogue(Target target) : target_(target) {}

  // Of all the task's spaces.
  std::vector<Plan> plans_for(const Task& task) {
    const GemmProblem& p = gemm_of(task);
    const int bytes = info(p.input).bytes;
    const GemmProblem seen = ck::detail::canonical({.problem = p}).problem;  // By a kernel.
    const bool aligned = in_whole_chunks(nullptr, seen.a, bytes) && seen.a.ld != 0 &&
                         in_whole_chunks(nullptr, seen.b, bytes) && seen.b.ld != 0;
    std::map<std::string, Plan> all;
    for (const auto& space : task.spaces) {
      const auto [entry, is_new] = known_.try_emplace(
          {space.get(), p.input, p.a.order, p.b.order, p.d.order, p.precision, aligned});
      if (is_new) entry->second = list(space ? *space : SearchSpace{}, task, aligned);
      if (task.spaces.size() == 1) return entry->second;
      for (const Plan& plan : entry->second) all.emplace(kernel_key(plan), plan);
    }
    std::vector<Plan> plans;
    plans.reserve(all.size());
    for (const auto& [key, plan] : all) plans.push_back(plan);
    return plans;
  }

  // From now on, it holds only these.
  void keep_only(std::set<std::string> keys) {
    kept_ = std::move(keys);
    for (auto& [key, plans] : known_) drop_others(plans);
  }

 private:
  [[nodiscard]] std::vector<Plan> list(const SearchSpace& space, const Task& task,
                                       bool aligned) const {
    std::vector<Plan> plans = plans_in(space, gemm_of(task), aligned, target_);
    if (plans.empty()) {
      fmt::print(stderr, "{}: note: no kernel of this search space is legal on {}\n",
                 task.problem.origin, info(target_).name);
    }
    for (const GemmInstance& built : built_instances(gemm_of(task).signature())) {
      if (!built.plan.targets.has(target_)) continue;
      std::erase_if(plans, [&](const Plan& plan) { return plan.config == built.plan.config; });
    }
    drop_others(plans);
    return plans;
  }

  void drop_others(std::vector<Plan>& plans) const {
    if (!kept_) return;
    std::erase_if(plans, [&](const Plan& plan) { return !kept_->contains(kernel_key(plan)); });
  }

  Target target_;
  std::map<std::tuple<const SearchSpace*, DataType, Order, Order, Order, ck::Precision, bool>,
           std::vector<Plan>>
      known_;
  std::optional<std::set<std::string>> kept_;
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
  const GemmProblem& p = first_gemm(problem);
  if (p.input == DataType::i8 && p.output != DataType::i8 && p.output != DataType::i32) {
    return "int8 GEMMs with a float output are not tuned";
  }
  if (is_grouped(problem) || p.fused || p.signature().mixed() || is_float8(p.input)) {
    return "fused, grouped, fp8 and mixed-input GEMMs are not tuned";
  }
  if (p.precision == ck::Precision::split && p.k < ck::detail::shortest_split_precision_k) {
    return "over so short a K, ck::gemm prefers full precision to split";
  }
  return nullptr;
}

}  // namespace

std::vector<Task> tasks_of(List& list, const Overrides& overrides) {
  std::vector<Task> tasks;
  std::map<std::pair<ck::detail::TuningKey, ck::Precision>, std::size_t> places;
  for (std::size_t i = 0; i < list.problems.size(); ++i) {
    Problem& problem = list.problems[i];
    const auto* p = std::get_if<GemmProblem>(&problem.what);
    if (std::holds_alternative<PermuteProblem>(problem.what)) {
      list.errors.push_back({problem.origin, "a permute has nothing to tune"});
    } else if (const ck::Status valid = overrides.apply_to(problem); !valid) {
      list.errors.push_back({problem.origin, valid.message()});
    } else if (const char* reason = why_no_row_serves(problem)) {
      list.notes.push_back({problem.origin, std::string("it is skipped: ") + reason});
    } else if (!p->reads_inputs()) {
      list.notes.push_back({problem.origin, "it multiplies nothing, and is not tuned"});
    } else {
      const auto [place, is_new] = places.try_emplace({tuning_key(*p), p->precision}, tasks.size());
      if (is_new) tasks.push_back({problem, i});
      Task& task = tasks[place->second];
      if (problem.calls > task.problem.calls) task = {problem, i, task.spaces};
      if (std::count(task.spaces.begin(), task.spaces.end(), list.spaces[i]) == 0) {
        task.spaces.push_back(list.spaces[i]);
      }
    }
  }
  const auto rank = [](const Task& task) {
    return std::pair(-static_cast<double>(task.problem.calls) * work_of(task.problem).flop,
                     task.position);
  };
  std::sort(tasks.begin(), tasks.end(),
            [&](const Task& a, const Task& b) { return rank(a) < rank(b); });
  return tasks;
}

// Problems vote for the kernels that they would try, and then each tries the best of those elected.
void choose_plans(std::vector<Task>& tasks, const ck::detail::Device& device, int candidates,
                  int kernels) {
  if (candidates == 0 || kernels == 0) return;
  Catalogue catalogue(device.target);
  const auto favourites = [&](const Task& task) {
    return most_promising(catalogue.plans_for(task), gemm_of(task), device, candidates);
  };
  std::map<std::string, double> votes;
  for (std::size_t i = 0; i < tasks.size(); i += 1 + tasks.size() / most_voters) {
    int rank = 0;
    for (const Plan& plan : favourites(tasks[i])) votes[kernel_key(plan)] += 1.0 / ++rank;
  }
  std::multimap<double, std::string, std::greater<>> by_votes;
  for (const auto& [key, count] : votes) by_votes.emplace(count, key);
  std::set<std::string> elected;
  for (const auto& [count, key] : by_votes) {
    if (std::ssize(elected) < kernels) elected.insert(key);
  }
  catalogue.keep_only(std::move(elected));
  for (Task& task : tasks) {
    task.plans = favourites(task);
    task.split_ks = split_ks_of(task);
  }
}

}  // namespace profiler::tune
