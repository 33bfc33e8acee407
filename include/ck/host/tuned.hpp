// The rows of a program's tuning tables, and how a call finds its own.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ck/host/list.hpp"
#include "ck/host/select.hpp"
#include "ck/host/tuning_key.hpp"

namespace ck::inline v1::detail {

struct TunedRow {
  TuningKey key;
  SizeRange range;  // Of the size that the key leaves open, if it does.
  Chain epilogue;
  std::string_view chip;
  std::span<const GemmInstance> instances;  // For the families that may serve the chip.
  Precision precision;                      // Of the calls that it serves.
  int split_k;
  const char* broken_rule;  // What to change, if the config is illegal; else null.
};

struct TunedRows {
  std::span<const TunedRow> sorted;  // By key, and then as goes_before() orders their ranges.
  const TunedRows* next;
};

// Only a TuningTable adds to it.
inline constinit const TunedRows* tuning_tables = nullptr;

// A row for a call's problem that the call passed over.
struct UnusedRow {
  const TunedRow* row = nullptr;
  const char* cause = nullptr;  // Null if the row is for another chip.

  // What follows the name of the call's kernel.
  [[nodiscard]] std::string note() const {
    if (row == nullptr) return {};
    return joined({" (tuning row not used: ",
                   cause != nullptr ? cause : joined({"it is for the chip ", row->chip}), ")"});
  }
};

// Finds the row that serves one call of ck::gemm, or one list.
class RowSearch {
 public:
  RowSearch(const GemmCall& call, const Chain& epilogue)
      : key_(tuning_key(call.problem)), epilogue_(epilogue), call_(call) {}

  // The list must not be empty. Its first call has the options that all of them share.
  RowSearch(const ListCall& list, const Chain& epilogue)
      : key_(tuning_key(list.calls)), epilogue_(epilogue), call_(list.calls[0]), list_(&list) {}

  // A row for the very problem goes first, then a range of the key's M, and then one of its N.
  // If none takes the call as it stands, this returns null and sets `unused`.
  const TunedRow* find(UnusedRow* unused) {
    TuningKey any_m = key_, any_n = key_;
    any_m.m = any_n.n = TuningKey::any_size;
    const TunedRow* row = find_under(key_, 0);
    if (row == nullptr) row = find_under(any_m, key_.m);
    if (row == nullptr) row = find_under(any_n, key_.n);
    if (row == nullptr && unused != nullptr) *unused = passed_;
    return row;
  }

 private:
  // Among the rows with a key whose ranges hold a size. A row without a range holds just 0.
  const TunedRow* find_under(const TuningKey& key, std::int64_t size) {
    const TunedRow* best = nullptr;
    for (const TunedRows* table = tuning_tables; table != nullptr; table = table->next) {
      const TunedRow* const end = table->sorted.data() + table->sorted.size();
      const TunedRow* row =
          std::partition_point(table->sorted.data(), end, [&](const TunedRow& other) {
            const std::strong_ordering order = other.key <=> key;
            return std::is_eq(order) ? other.range.last < size : std::is_lt(order);
          });
      for (; row != end && row->key == key; ++row) {
        if (best != nullptr && !goes_before(row->range, best->range)) break;
        if (row->range.first <= size && serves(*row)) best = row;
      }
    }
    return best;
  }

  // Of the rows that do not serve, it remembers the one that comes nearest: for this chip, and
  // then for this epilogue and precision.
  bool serves(const TunedRow& row) {
    const Device& device = current_device();
    const bool is_for_chip = row.chip == device.chip;
    const char* cause = is_for_chip ? refusal(row, device.target) : nullptr;
    if (is_for_chip && cause == nullptr) return true;
    const bool is_for_call = row.epilogue == epilogue_ && row.precision == call_.problem.precision;
    const int nearness = !is_for_chip ? 1 : !is_for_call ? 2 : 3;
    if (nearness > nearness_) {
      passed_ = {&row, cause};
      nearness_ = nearness;
    }
    return false;
  }

  // Why the call cannot run the kernel of a row for its problem and chip; null if it can.
  [[nodiscard]] const char* refusal(const TunedRow& row, Target target) const {
    if (row.epilogue != epilogue_) return "it is for another epilogue";
    const GemmInstance* instance = nullptr;
    for (const GemmInstance& one : row.instances) {
      if (instance == nullptr && one.plan.targets.has(target)) instance = &one;
    }
    if (instance == nullptr) {
      return row.broken_rule != nullptr ? row.broken_rule
                                        : "the chip lacks its config's family or precision";
    }
    if (row.split_k < stream_k) return "its split_k is negative, and not ck::stream_k";
    if (row.precision != call_.problem.precision) {
      return row.precision == instance->plan.config.precision
                 ? "the call's precision is not its config's"
                 : "the call's precision is not the row's";
    }
    const char* reason = list_ != nullptr ? detail::refusal(*instance, *list_, target)
                                          : instance->refusal(canonical(call_), target);
    if (reason != nullptr) return reason;
    if (call_.split_k != 0 && call_.split_k != row.split_k) return "the call names another split_k";
    if (call_.batch_invariant) return "the call is batch_invariant";
    if (list_ != nullptr) {
      return has_room_for_list(row) ? nullptr : "the list has less workspace than one launch needs";
    }
    return has_room_for_call(row) ? nullptr
                                  : "it splits K, and the call has less workspace than that needs";
  }

  [[nodiscard]] bool has_room_for_call(const TunedRow& row) const {
    if (row.split_k == 1) return true;
    GemmCall split = call_;
    split.split_k = row.split_k;
    return best_workspace_bytes(row.instances, split) <= room_for(call_);
  }

  // A list borrows scratch only if it has no workspace at all.
  [[nodiscard]] bool has_room_for_list(const TunedRow& row) const {
    const bool borrows = list_->workspace_bytes == 0 && call_.may_allocate;
    return ListCall{list_->calls, row.split_k}.needed_bytes() <=
           (borrows ? scratch_per_call : list_->workspace_bytes);
  }

  TuningKey key_;
  const Chain& epilogue_;
  const GemmCall& call_;
  const ListCall* list_ = nullptr;
  UnusedRow passed_;
  int nearness_ = 0;
};

// Narrows the choice to a tuned kernel, if there is one that takes the call as it stands.
inline Dispatch apply_tuning(const Dispatch& untuned, const Chain& epilogue, UnusedRow* unused) {
  if (tuning_tables == nullptr) return untuned;
  const TunedRow* row = RowSearch(untuned.call, epilogue).find(unused);
  if (row == nullptr) return untuned;
  Dispatch tuned{row->instances, untuned.call};
  tuned.call.split_k = row->split_k;
  // A call that names its split borrows scratch only if it has no workspace at all. This split is
  // the row's and not the caller's, so a workspace that is too small is dropped.
  std::size_t& given = tuned.call.workspace_bytes;
  if (given != 0 && row->split_k != 1 && best_workspace_bytes(row->instances, tuned.call) > given)
    given = 0;
  return tuned;
}

// As ck::gemm_kernel_name, for a valid problem.
inline std::string kernel_name_of(const Dispatch& dispatch, const UnusedRow& unused) {
  const auto& [instances, call] = dispatch;
  const Device& device = current_device();
  if (!device.status || call.problem.empty()) return {};
  std::string name = choose(instances, call, device).name();
  if (name.empty()) return name;
  name += unused.note();
  if (device.target != Target::unknown) return name;
  return joined({name, " (plain kernels: ", device.chip, " is an unknown chip)"});
}

// Gives a list the split of its row, and returns the row's instances; none if no row serves.
inline std::span<const GemmInstance> apply_tuning(ListCall& list, const Chain& epilogue,
                                                  UnusedRow* unused) {
  if (tuning_tables == nullptr || list.calls.empty()) return {};
  const TunedRow* row = RowSearch(list, epilogue).find(unused);
  if (row == nullptr) return {};
  list.split_k = row->split_k;
  return row->instances;
}

}  // namespace ck::inline v1::detail
