// Runs a list of unrelated problems in one launch, or in two if only some are aligned.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "ck/host/select.hpp"

namespace ck::inline v1::detail {

// The calls have the same types and orders. Of their own fields, they use the operands alone.
struct ListCall {
  std::span<const GemmCall> calls;
  int split_k = 1;  // For each problem. Below 2, K is not split: a list fills the device by itself.
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  hipStream_t stream = nullptr;

  [[nodiscard]] std::size_t table_bytes() const {
    return (calls.size() + 1) * list_bytes_per_problem;
  }

  // The table comes first, and then each problem's partial accumulators.
  [[nodiscard]] std::size_t needed_bytes() const {
    std::size_t bytes = table_bytes();
    for (const GemmCall& call : calls) {
      if (!validate(call.problem)) return 0;
      if (__builtin_add_overflow(bytes, detail::workspace_bytes(call.problem, split_k), &bytes)) {
        return std::numeric_limits<std::size_t>::max();
      }
    }
    return bytes;
  }
};

inline Status in_problem(std::size_t index, const Status& status) {
  if (status) return {};
  return failure({"problem ", index, ": ", status.message()});
}

inline Status validate(const ListCall& list) {
  for (std::size_t i = 0; i < list.calls.size(); ++i) {
    GemmCall call = list.calls[i];
    call.split_k = min_of(list.split_k, 1);
    call.workspace = list.workspace;
    call.workspace_bytes = list.workspace_bytes;
    if (Status status = in_problem(i, validate(call)); !status) return status;
  }
  return check_overlaps(list.calls);
}

// Why an instance cannot take a valid list; null if it can.
inline const char* refusal(const GemmInstance& instance, const ListCall& list, Target target) {
  for (const GemmCall& call : list.calls) {
    if (const char* reason = instance.refusal(canonical(call), target)) return reason;
  }
  return nullptr;
}

// Each problem counts as it would in a batch of its like, which is about as full a device.
inline double estimated_cycles(const Plan& plan, const ListCall& list, const Device& device) {
  double cycles = 0;
  for (const GemmCall& call : list.calls) {
    GemmProblem p = canonical(call).problem;
    p.batch *= static_cast<std::int64_t>(list.calls.size());
    cycles += estimated_cycles(plan, p, max_of(list.split_k, 1), device, false);
  }
  return cycles / static_cast<double>(max_of(list.calls.size(), 1));
}

// Null if all refuse.
inline const GemmInstance* choose(std::span<const GemmInstance> instances, const ListCall& list,
                                  const Device& device) {
  Choice best;
  for (const GemmInstance& instance : instances) {
    if (refusal(instance, list, device.target) != nullptr) continue;
    const double cycles = estimated_cycles(instance.plan, list, device);
    if (best.instance == nullptr || cycles < best.cycles)
      best = {.instance = &instance, .cycles = cycles};
  }
  return best.instance;
}

// The problems of a list that one launch runs.
struct ListPart {
  const GemmInstance* instance = nullptr;  // Null if it has none, or all instances refuse them.
  std::vector<bool> takes;
};

// The aligned problems and the others each get the instance that suits them, so that one odd stride
// does not slow the whole list. If that is the same one, the second part is empty.
inline std::array<ListPart, 2> choose_parts(std::span<const GemmInstance> instances,
                                            const ListCall& list, const Device& device) {
  std::array<ListPart, 2> parts;
  std::vector<GemmCall> calls[2];
  for (const GemmCall& call : list.calls) {
    const bool is_odd = Realignment::is_needed(canonical(call));
    calls[is_odd ? 1 : 0].push_back(call);
    parts[0].takes.push_back(!is_odd);
    parts[1].takes.push_back(is_odd);
  }
  for (int i = 0; i < 2 && !calls[0].empty() && !calls[1].empty(); ++i) {
    parts[i].instance =
        choose(instances, ListCall{{calls[i].data(), calls[i].size()}, list.split_k}, device);
  }
  if (parts[0].instance != parts[1].instance && parts[1].instance != nullptr &&
      parts[0].instance != nullptr)
    return parts;
  return {ListPart{choose(instances, list, device), std::vector<bool>(list.calls.size(), true)},
          ListPart{}};
}

// Enqueues the problems of a valid list one after another, or none if any would be refused.
inline Status run_sequentially(std::span<const Dispatch> problems) {
  const auto run_all = [&](bool dry_run) -> Status {
    for (std::size_t i = 0; i < problems.size(); ++i) {
      GemmCall call = problems[i].call;
      call.dry_run = dry_run;
      if (Status s = in_problem(i, run_best(problems[i].instances, call)); !s) return s;
    }
    return {};
  };
  const Status checked = problems.size() > 1 ? run_all(true) : Status{};
  return checked ? run_all(false) : checked;
}

// Checks the list, and enqueues it on the instance that should be fastest.
inline Status run_best(std::span<const GemmInstance> instances, const ListCall& list) {
  if (Status status = validate(list); !status || list.calls.empty()) return status;
  const Device& device = current_device();
  if (!device.status) return device.status;
  if (const std::size_t needed = list.needed_bytes(); list.workspace_bytes < needed) {
    return failure(
        {"the workspace has ", list.workspace_bytes, " bytes, but the list needs ", needed});
  }

  auto* const table = static_cast<std::byte*>(list.workspace);
  std::byte* partials = table + list.table_bytes();
  std::vector<GemmCall> calls;
  for (const GemmCall& given : list.calls) {
    GemmCall& call = calls.emplace_back(canonical(given));
    call.split_k = max_of(list.split_k, 1);
    call.workspace = partials;
    call.workspace_bytes = workspace_bytes(call.problem, call.split_k);
    call.stream = list.stream;
    partials += call.workspace_bytes;
  }
  const std::array<ListPart, 2> parts = choose_parts(instances, list, device);
  // Converting the vector itself would check the range concepts, which slows every compilation.
  const std::span<const GemmCall> all(calls.data(), calls.size());
  if (parts[0].instance == nullptr) return refusal_of_all(instances, all, device);
  std::span<std::byte> free_table(table, list.table_bytes());
  const auto launch = [&](const ListPart& part, bool dry_run) {
    return part.instance == nullptr
               ? Status{}
               : part.instance->launch_list(all, part.takes, free_table, device, dry_run);
  };
  // A refusal must come before anything is written.
  if (Status status = launch(parts[1], true); !status) return status;
  if (Status status = launch(parts[0], false); !status) return status;
  return launch(parts[1], false);
}

}  // namespace ck::inline v1::detail
