// What views.hpp does for one problem, for a list: from a caller's groups to their launches.
#pragma once

#include <cstddef>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "ck/host/list.hpp"
#include "ck/host/views.hpp"

namespace ck::inline v1::detail {

// A range of GemmGroup with its types erased, and its tuning row applied.
template <class Views, GemmConfig... Config>
class ListViews {
 public:
  template <class Groups>
  ListViews(const Groups& groups, const GemmOptions& options) : options_(options) {
    all_.reserve(std::distance(std::begin(groups), std::end(groups)));
    for (const auto& g : groups) all_.push_back(detail::views(g.a, g.b, g.c, g.c, g.epilogue));
    calls_.reserve(all_.size());
    for (const Views& one : all_) calls_.push_back(one.template call_for<Config...>(options));
    list_ = {{calls_.data(), calls_.size()},
             options.split_k,
             options.workspace,
             options.workspace_bytes,
             options.stream};
    if (sizeof...(Config) == 0) tuned_ = apply_tuning(list_, Views::chain, &unused_);
  }
  ListViews(const ListViews&) = delete;  // Its members point into each other.
  ListViews& operator=(const ListViews&) = delete;

  [[nodiscard]] std::size_t needed_bytes() const { return list_.needed_bytes(); }

  Status run() const {
    if (Status status = check(); !status) return status;
    if (runs_in_workspace()) return run_best(instances(), list_);
    if (Status status = validate(list_); !status) return status;
    if (wants_scratch()) {
      const std::size_t bytes = list_.needed_bytes();
      if (const Scratch scratch(bytes, list_.stream); scratch.data() != nullptr) {
        return run_best(instances(),
                        ListCall{list_.calls, list_.split_k, scratch.data(), bytes, list_.stream});
      }
    }
    std::vector<Dispatch> problems;
    problems.reserve(all_.size());
    for (const Views& one : all_) problems.push_back(one.template dispatch<Config...>(options_));
    return run_sequentially({problems.data(), problems.size()});
  }

  [[nodiscard]] std::string kernel_name() const {
    const Device& device = current_device();
    if (all_.empty() || !check() || !validate(list_) || !device.status) return {};
    const std::size_t bytes = list_.needed_bytes();
    if (runs_in_workspace() && list_.workspace_bytes < bytes) return {};
    const bool is_joint = runs_in_workspace() || (wants_scratch() && bytes <= scratch_per_call);
    const std::string name = is_joint ? joint_name(device) : sequential_name();
    return name.empty() ? name : name + unused_.note();
  }

 private:
  Status check() const {
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (Status status = in_problem(i, all_[i].check(options_)); !status) return status;
    }
    return {};
  }

  [[nodiscard]] std::span<const GemmInstance> instances() const {
    return tuned_.empty() ? Views::template instances<Grouping::list, Config...>() : tuned_;
  }

  [[nodiscard]] bool runs_in_workspace() const {
    return list_.workspace_bytes != 0 && !options_.batch_invariant;
  }

  // A single problem gains nothing by a list's launch, unless that has been tuned.
  [[nodiscard]] bool wants_scratch() const {
    return options_.may_allocate && !options_.batch_invariant &&
           (all_.size() > 1 || !tuned_.empty()) && current_device().status;
  }

  [[nodiscard]] std::string joint_name(const Device& device) const {
    const auto [first, second] = choose_parts(instances(), list_, device);
    if (first.instance == nullptr) return {};
    return joined({first.instance->name(),
                   second.instance == nullptr ? "" : joined({"+", second.instance->name()}),
                   list_.split_k > 1 ? joined({" ", split_text(list_.split_k)}) : ""});
  }

  [[nodiscard]] std::string sequential_name() const {
    std::string names;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (calls_[i].problem.empty()) continue;
      const std::string name = detail::kernel_name<Config...>(all_[i], options_);
      if (name.empty()) return {};
      names += joined({names.empty() ? "" : ", ", name});
    }
    return names;
  }

  GemmOptions options_;
  std::vector<Views> all_;
  std::vector<GemmCall> calls_;
  ListCall list_;
  std::span<const GemmInstance> tuned_;
  UnusedRow unused_;
};

template <GemmConfig... Config, class Groups>
auto list_views(const Groups& groups, const GemmOptions& options) {
  const auto views_of = [](const auto& g) { return detail::views(g.a, g.b, g.c, g.c, g.epilogue); };
  return ListViews<decltype(views_of(*std::begin(groups))), Config...>(groups, options);
}

}  // namespace ck::inline v1::detail
