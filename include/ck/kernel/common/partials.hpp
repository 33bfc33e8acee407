// How the slices of a split K are added, inside the launch that computes them.
//
// A "team" is the threads that store a block of the output together: a workgroup, or a wave that
// works by itself. Each slice's team stores its partial sums in the workspace, and
// counts itself as arrived. The team that arrives last adds the slices in the order of K, and runs
// the epilogue. So the result does not depend on who is last, and since no team ever waits for
// another, nothing hangs when workgroups are not all resident.
//
// One team would be slow to add many slices. They therefore meet in groups of 8, whose sums meet
// in groups of 8 again, and so on.
#pragma once

#include "ck/kernel/common/epilogue.hpp"
#include "ck/kernel/common/scheduler.hpp"

namespace ck::inline v1::detail {

// Counts one team of `members`, and returns whether it is the last. One thread of the team calls
// this, with what it has `seen` in the counter at any earlier time in this launch.
//
// A workspace arrives holding anything, and clearing it would take a launch of its own. So a
// counter that is in use has a 60-bit mark above its count, and whoever finds none sets it. The
// last team wipes the mark. No floating-point sum gives it: it is a signalling NaN as fp64, and so
// is its lower half as fp32. Other data has one chance in 2^60.
CK_DEVICE bool arrives_last(arch::Counter* counter, arch::Counter seen, int members) {
  constexpr arch::Counter mark = 0xfff5c3a9ffb6d2e0, count_bits = 0xf;
  if ((seen & ~count_bits) != mark) arch::replace_counter(counter, seen, mark);
  const bool is_last =
      static_cast<int>(arch::increment_counter(counter) & count_bits) == members - 1;
  if (is_last) arch::store_counter(counter, 0);
  return is_last;
}

// One team's way from its own slice up to the sum of all. It is also the Sink for its partial sums,
// with rows and columns that count from the team's corner.
template <class Acc>
class SliceTree {
  static constexpr int radix_bits = slice_tree_radix_bits, radix = slice_tree_radix;

 public:
  using Accumulator = Acc;
  static constexpr int size = chunk_bytes / int{sizeof(Acc)};
  using Vector = Vec<Acc, size>;

  SliceTree() = default;  // Of a whole tile, which is complete at once.

  // The pointers are those of the team's corner in slice 0.
  CK_DEVICE SliceTree(std::byte* sums, std::byte* counter, std::int64_t slice_bytes, int ld,
                      int slices, int slice)
      : sums_(sums),
        counter_(counter),
        slice_bytes_(slice_bytes),
        ld_(ld),
        slices_(slices),
        slot_(slice) {}

  // Whether the sums that this team has last added cover all of K.
  [[nodiscard]] CK_DEVICE bool is_complete() const {
    return (slices_ - 1) >> (step_bits_ + radix_bits) == 0;
  }

  // Moves up the tree once the team has stored, and returns the counter of the group that it joins.
  CK_DEVICE arch::Counter* join_next_group() {
    do {  // A group of one has nothing to add.
      step_bits_ += radix_bits;
      slot_ &= -(radix << step_bits_);
      members_ = min_of(((slices_ - 1 - slot_) >> step_bits_) + 1, radix);
    } while (members_ == 1);
    // A group has the counter of its second member, since the first may head further groups.
    return reinterpret_cast<arch::Counter*>(counter_ + (slot_ + (1 << step_bits_)) * slice_bytes_);
  }

  [[nodiscard]] CK_DEVICE int members() const { return members_; }

  // Adds a thread's vectors of each member of that group, in order. The loads of AtOnce members are
  // in flight together.
  template <int AtOnce, int Count, class Vectors>
  CK_DEVICE void add_members(Vector (&sums)[Count], const Vectors& vectors, OutputCorner at) const {
    const std::byte* from = locate({}, at.row + vectors.row, at.col + vectors.col);
    CK_NO_UNROLL
    for (int first = 0; first < members_; first += AtOnce) {
      Vector loaded[AtOnce][Count] = {};
      CK_UNROLL
      for (int member = 0; member < AtOnce; ++member, from += slice_bytes_ << step_bits_) {
        CK_UNROLL
        for (int i = 0; i < Count; ++i) {
          if (first + member >= members_ || !vectors.is_stored(i)) continue;
          loaded[member][i] = arch::global_load(reinterpret_cast<const Vector*>(
              from + offset_of(vectors.rows_to(i), vectors.cols_to(i))));
        }
      }
      CK_UNROLL
      for (int i = 0; i < AtOnce * Count * size; ++i) {
        Acc& sum = sums[i / size % Count][i % size];
        sum = add(sum, loaded[i / size / Count][i / size % Count][i % size]);
      }
    }
  }

  // The rest makes it a Sink.
  using Fetched = NothingFetched;
  using Origin = std::byte*;
  static constexpr int at_once = 4;

  [[nodiscard]] CK_DEVICE Origin locate(BatchIndex /*batch*/, int row, int col) const {
    return sums_ + slot_ * slice_bytes_ + offset_of(row, col);
  }
  CK_DEVICE void fetch(Fetched& /*nothing*/, const Origin& /*origin*/, int /*rows*/,
                       int /*cols*/) const {}
  template <class Group>
  CK_DEVICE void finish(const Vector* values, const Fetched* /*nothing*/, const Origin& origin,
                        const Group& group) const {
    group.for_each_stored([&](int i, int rows, int cols) CK_INLINE {
      arch::global_store(reinterpret_cast<Vector*>(origin + offset_of(rows, cols)), values[i]);
    });
  }

 private:
  [[nodiscard]] CK_DEVICE std::int64_t offset_of(int row, int col) const {
    return (std::int64_t{row} * ld_ + col) * std::int64_t{sizeof(Acc)};
  }

  std::byte* sums_ = nullptr;
  std::byte* counter_ = nullptr;
  std::int64_t slice_bytes_ = 0;
  int ld_ = 0;
  int slices_ = 1;
  int slot_ = 0;  // The slice in whose place the team stores: the first that its sums cover.
  // The group that the team has last joined. Its members' slots are 2^step_bits_ apart.
  int step_bits_ = -radix_bits, members_ = 0;
};

// The workspace as a kernel's argument. SliceLayout says what it holds for each slice.
template <class Acc>
class Partials {
 public:
  Partials(const GemmCall& call, const KSplit& split)
      : data_(static_cast<std::byte*>(call.workspace)),
        layout_(split.layout),
        slices_(split.slices),
        by_expert_(call.problem.experts != 0),
        // With stream-K, a slice holds one tile and not the whole matrix.
        tile_m_(split.is_stream_k ? split.tile.m : static_cast<int>(max_size)),
        tile_n_(split.is_stream_k ? split.tile.n : static_cast<int>(max_size)) {}

  // For the team whose block of a slice has its corner at (row, col), inside the output.
  [[nodiscard]] CK_DEVICE SliceTree<Acc> tree(const Work& work, int row, int col) const {
    row = tile_m_.take_digit(row);
    col = tile_n_.take_digit(col);
    std::byte* const slice = data_ + std::int64_t{work.split_output} * slices_ * layout_.bytes;
    const std::int64_t sums = (std::int64_t{row} * layout_.ld + col) * std::int64_t{sizeof(Acc)};
    const std::int64_t counter = layout_.counter_of(row, col, by_expert_ ? work.batch.inner : 0);
    return {slice + sums, slice + counter, layout_.bytes, layout_.ld, slices_, work.slice};
  }

 private:
  std::byte* data_;
  SliceLayout layout_;
  int slices_;
  bool by_expert_;
  Divisor tile_m_, tile_n_;
};

}  // namespace ck::inline v1::detail
