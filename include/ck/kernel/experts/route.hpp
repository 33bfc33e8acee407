// Sorts the tokens' choices by expert, with a stable counting sort.
//
// A workgroup takes one segment of the choices, and one window of the experts. It counts how often
// each of those experts is chosen before its segment and from there on, which tells it the first
// row that its segment gives to each. It then places its choices, one for each thread in a round.
//
// No workgroup waits for another. While the choices are few, each workgroup counts them all by
// itself. If they are many, an earlier launch counts each segment, and the workgroups add those up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ck/arch/lanes.hpp"
#include "ck/kernel/experts/route_plan.hpp"

namespace ck::inline v1::detail {

// What a launch does: all of the sort, or the first or the second of two launches.
enum class RouteStep : std::uint8_t { all, count, place };

template <class Id>
class RouteKernel {
  static constexpr int window = RoutePlan::window, buckets = RoutePlan::buckets;
  // The threads whose choices share one mask, and the buckets that share one subtotal.
  static constexpr int mask_bits = 32, masks = RoutePlan::threads / mask_bits, group = 16;
  // The arrays in LDS, in words. The first two have a count for each bucket.
  static constexpr int earlier = 0, later = earlier + round_up(buckets, 4),
                       subtotals = later + round_up(buckets, 4),
                       choosers = subtotals + window / group;
  static constexpr int no_expert = INT32_MAX;

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = RoutePlan::threads;
  static constexpr int lds_bytes = 4 * (choosers + masks * window);
  static constexpr int occupancy = 1;

  // The ids are row-major, with `top_k` in each row.
  RouteKernel(RouteStep step, const RoutePlan& plan, const Id* ids, int top_k, std::int64_t ld,
              std::int32_t* memory)
      : step_(step),
        ids_(ids),
        gap_(plan.choices <= top_k ? 0 : ld - top_k),
        top_k_(max_of(top_k, 1)),
        segments_(plan.segments()),
        choices_(plan.choices),
        experts_(plan.experts),
        segment_length_(plan.segment_length()),
        counts_(memory),
        row_tokens_(memory + plan.row_tokens()),
        choice_rows_(memory + plan.choice_rows()),
        segment_counts_(memory + plan.segment_counts()) {}

  CK_DEVICE void run() const {
    int window_index = arch::block_index();
    const int segment = segments_.take_digit(window_index), first = segment * segment_length_;
    const Share own{arch::shared_memory<lds_bytes>(),
                    arch::thread_index(),
                    window_index * window,
                    segment,
                    first,
                    min_of(first + segment_length_, choices_)};
    std::int32_t* const window_counts =
        segment_counts_ + window_index * segments_.value() * buckets;
    if (own.thread < choosers) own.store(own.thread, 0);
    arch::begin_kernel();
    const Id first_id = choices_ == 0 ? 0 : id_of(own.first + own.thread, own.end);
    arch::barrier();

    if (step_ == RouteStep::place) {
      add_segments(own, window_counts);
    } else {
      const bool counts_all = step_ == RouteStep::all;
      count(own, counts_all ? 0 : own.first, counts_all ? choices_ : own.end);
    }
    arch::barrier();
    if (step_ != RouteStep::count) return place(own, first_id);
    if (own.thread < buckets) {
      arch::global_store(window_counts + segment * buckets + own.thread,
                         own.load(later + own.thread));
    }
  }

  static Region output_of(int /*workgroup*/) { return {}; }

 private:
  // A thread, with its workgroup's part of the work and its LDS.
  struct Share {
    std::byte* lds;
    int thread, first_expert, segment;
    int first, end;  // The segment's choices.

    [[nodiscard]] CK_DEVICE std::byte* at(int word) const {
      return lds + static_cast<std::ptrdiff_t>(4 * word);
    }
    [[nodiscard]] CK_DEVICE int load(int word) const { return arch::lds_load<int>(at(word)); }
    CK_DEVICE void store(int word, int value) const { arch::lds_store(at(word), value); }

    // Of the first `count` words of a group.
    [[nodiscard]] CK_DEVICE int sum(int word, int count) const {
      const auto values = arch::lds_load<Vec<int, group>>(at(word));
      int total = 0;
      CK_UNROLL
      for (int i = 0; i < group; ++i) total += i < count ? values[i] : 0;
      return total;
    }
  };

  // Past the end this gives the last id before it, which needs no branch.
  [[nodiscard]] CK_DEVICE Id id_of(int choice, int end) const {
    choice = min_of(choice, end - 1);
    return arch::global_load(ids_ + (choice + top_k_.quotient(choice) * gap_));
  }

  [[nodiscard]] CK_DEVICE int expert_of(Id id, int choice, int end) const {
    using Unsigned = std::make_unsigned_t<Id>;
    const bool exists = choice < end && static_cast<Unsigned>(id) < static_cast<Unsigned>(experts_);
    return exists ? static_cast<int>(id) : no_expert;
  }

  // Counts a range of choices into the buckets.
  CK_DEVICE void count(const Share& own, int first, int end) const {
    constexpr int many = 16, few = 4;
    CK_NO_UNROLL
    for (; gap_ == 0 && first + many * threads <= end; first += many * threads) {
      const Id* const from = ids_ + first + own.thread;
      count_rounds<many>(own, first, INT32_MAX,
                         [&](int offset) CK_INLINE { return arch::global_load(from + offset); });
    }
    CK_NO_UNROLL
    for (; first < end; first += few * threads) {
      count_rounds<few>(own, first, end, [&](int offset) CK_INLINE {
        return id_of(first + offset + own.thread, end);
      });
    }
  }

  // The loads of all Rounds are in flight together.
  template <int Rounds, class F>
  CK_DEVICE void count_rounds(const Share& own, int first, int end, const F& load) const {
    Id ids[Rounds];
    CK_UNROLL
    for (int i = 0; i < Rounds; ++i) ids[i] = load(i * threads);
    int before_window = 0;
    CK_UNROLL
    for (int i = 0; i < Rounds; ++i, first += threads) {
      const int bucket = expert_of(ids[i], first + own.thread, end) - own.first_expert;
      const int counts = first < own.first ? earlier : later;
      before_window += bucket < 0 ? 1 : 0;
      if (bucket >= 0 && bucket < window) arch::lds_add(own.at(counts + bucket), 1);
    }
    if (before_window != 0) arch::lds_add(own.at(later + window), before_window);
  }

  // The same for all choices, from the counts of the first launch.
  CK_DEVICE void add_segments(const Share& own, const std::int32_t* window_counts) const {
    constexpr int rounds = 8;
    const int end = segments_.value() * buckets;
    CK_NO_UNROLL
    for (int first = own.thread; first < end; first += rounds * threads) {
      int counts[rounds];
      CK_UNROLL
      for (int i = 0; i < rounds; ++i) {
        counts[i] = arch::global_load(window_counts + min_of(first + i * threads, end - 1));
      }
      CK_UNROLL
      for (int i = 0; i < rounds; ++i) {
        const int index = first + i * threads;
        const int to = (index / buckets < own.segment ? earlier : later) + index % buckets;
        if (index < end) arch::lds_add(own.at(to), counts[i]);
      }
    }
  }

  // The first threads each keep the next free row of one expert.
  CK_DEVICE void place(const Share& own, Id id) const {
    const bool has_expert = own.thread < min_of(experts_ - own.first_expert, window);
    const bool is_last_window = own.first_expert + window >= experts_;
    const int before_window = own.load(earlier + window) + own.load(later + window);
    int next_row = 0;
    if (has_expert) {
      next_row = own.load(earlier + own.thread);
      const int total = next_row + own.load(later + own.thread);
      own.store(later + own.thread, total);
      arch::lds_add(own.at(subtotals + own.thread / group), total);
      if (own.segment == 0) arch::global_store(counts_ + own.first_expert + own.thread, total);
    }
    arch::barrier();
    if (has_expert) {
      next_row += before_window + own.sum(subtotals, own.thread / group) +
                  own.sum(later + own.thread / group * group, own.thread % group);
    }
    const int rows_in_use = before_window + own.sum(subtotals, window / group);

    CK_NO_UNROLL
    for (int first = own.first; first < own.end; first += threads) {
      const int choice = first + own.thread, expert = expert_of(id, choice, own.end);
      if (first + threads < own.end) id = id_of(choice + threads, own.end);
      const int row = take_row(own, expert - own.first_expert, min_of(own.end - first, threads),
                               has_expert, next_row);
      if (row >= 0) {
        arch::global_store(choice_rows_ + choice, row);
        arch::global_store(row_tokens_ + row, top_k_.quotient(choice));
      }
      // As many rows are left over as there are choices of no expert.
      if (is_last_window && choice < own.end) {
        if (expert == no_expert) arch::global_store(choice_rows_ + choice, -1);
        if (choice >= rows_in_use) arch::global_store(row_tokens_ + choice, -1);
      }
    }
  }

  // One round of so many choices. Returns the row of this thread's, or -1 if that is not in the
  // window. Each 32 threads mark themselves in one mask for each expert, which ranks them among
  // each other. The expert's thread then replaces each of its masks by its threads' first row.
  CK_DEVICE static int take_row(const Share& own, int bucket, int choices, bool has_expert,
                                int& next_row) {
    constexpr int at_once = 4;
    CK_UNROLL
    for (int word = 0; word < masks * window; word += 4 * threads)
      arch::lds_store(own.at(choosers + word + 4 * own.thread), Chunk{});
    arch::barrier();
    const bool in_window = bucket >= 0 && bucket < window;
    const int mask = in_window ? choosers + own.thread / mask_bits * window + bucket : 0;
    const std::uint32_t bit = 1U << own.thread % mask_bits;
    if (in_window) arch::lds_add(own.at(mask), bit);
    arch::barrier();
    const int rank = in_window ? arch::count_ones(own.load(mask) & (bit - 1)) : 0;
    arch::barrier();
    CK_NO_UNROLL
    for (int first = 0; has_expert && first * mask_bits < choices; first += at_once) {
      const int word = choosers + first * window + own.thread;
      int marked[at_once];
      CK_UNROLL
      for (int i = 0; i < at_once; ++i) marked[i] = arch::count_ones(own.load(word + i * window));
      CK_UNROLL
      for (int i = 0; i < at_once; next_row += marked[i++]) own.store(word + i * window, next_row);
    }
    arch::barrier();
    const int row = in_window ? own.load(mask) + rank : -1;
    arch::barrier();
    return row;
  }

  RouteStep step_;
  const Id* ids_;
  std::int64_t gap_;  // The elements between one token's ids and the next's.
  Divisor top_k_, segments_;
  int choices_, experts_, segment_length_;
  std::int32_t* counts_;
  std::int32_t* row_tokens_;
  std::int32_t* choice_rows_;
  std::int32_t* segment_counts_;
};

}  // namespace ck::inline v1::detail
