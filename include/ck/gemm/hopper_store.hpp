// From wgmma's accumulators to the output. Each warp holds strips of 16 rows and sends them out by
// itself, through its own two buffers, so warps never wait for each other.
#pragma once

#include "ck/gemm/hopper_fused_queue.hpp"
#include "ck/gemm/hopper_plain_queue.hpp"

namespace ck::inline v1::detail {

template <class Epilogue>
concept FusesInRegisters = Epilogue::fixed && sizeof(typename Epilogue::Output) == 2 &&
                           std::is_same_v<typename Epilogue::Accumulator, float>;

// One warp's Strips strips, 64 rows apart. The usual tile goes into a queue, which it leaves piece
// by piece during the next tile's products.
template <int Strips, int Cols, int SpareRegisters, class Epilogue, bool ByExpert>
class WarpStore {
  static constexpr int box_cols = box_cols_for(Cols);
  using Queue = std::conditional_t<Strips == 1 && FusesInRegisters<Epilogue>,
                                   FusedQueue<Cols, SpareRegisters, Epilogue, ByExpert>,
                                   PlainQueue<Strips, Cols, SpareRegisters, Epilogue, ByExpert>>;

 public:
  using Sums = float[Strips][Cols / 2];
  using Output = HopperOutput<Epilogue, box_cols>;

  CK_DEVICE WarpStore(const Output& output, std::byte* buffers, int lane)
      : output_(output), buffers_(buffers), lane_(lane), queue_(output, buffers, lane) {}

  CK_DEVICE void before_products(SlabPlace at) { queue_.before_products(at); }

  // The tile before must have left.
  CK_DEVICE void during_last_products(SlabPlace at) { queue_.during_last_products(at); }

  // Leaves the sums free for the next tile. The tile before must have left.
  CK_DEVICE void take(const Sums& sums, const Work& work, SlabPlace at) {
    if (!work.cut && queue_.accepts(at)) return queue_.take(sums, at);
    work.cut ? write_partials(sums, output_.partials.at(work.partial), at) : write_slabs(sums, at);
    queue_.take_nothing();  // Tells the compiler that it had the queue's registers to use.
  }

  CK_DEVICE void send_one() {
    if (!queue_.empty()) queue_.send_one();
  }

  CK_DEVICE void send_all() {
    CK_NO_UNROLL
    while (!queue_.empty()) queue_.send_one();
  }

 private:
  // Straight from the registers, as four lanes fill a sector.
  CK_DEVICE void write_partials(const Sums& sums, const PartialSums<Epilogue>& partials,
                                SlabPlace at) const {
    const int lane = arch::opaque(lane_);
    const int col = at.col + lane % 4 * 2;
    CK_UNROLL
    for (int half = 0; half < 2 * Strips; ++half) {
      const int row = at.row + half / 2 * 64 + half % 2 * 8 + lane / 4;
      auto* to = reinterpret_cast<Vec<float, 2>*>(partials.address(row, col));
      CK_UNROLL
      for (int i = 0; i < Cols / 8; ++i) {
        const float* from = sums[half / 2] + 4 * i + half % 2 * 2;
        if (row < at.end_row && partials.covers(col + 8 * i)) {
          arch::global_store(to + 4 * i, {from[0], from[1]});
        }
      }
    }
  }

  // Any other output goes the way of the uniform kernel's.
  CK_DEVICE void write_slabs(const Sums& sums, SlabPlace at) const {
    constexpr Slab slab{strip_rows, box_cols, sizeof(float)};
    constexpr int boxes_per_strip = Cols / box_cols, boxes = Strips * boxes_per_strip;
    const int lane = arch::opaque(lane_);
    arch::wait_for_stores<0>();
    CK_NO_UNROLL
    for (int pass = 0; pass < boxes; ++pass) {
      arch::sync_warp();
      static_for<boxes>([&](auto index) {
        if (index.value != pass) return;
        const float* from =
            sums[index.value / boxes_per_strip] + index.value % boxes_per_strip * box_cols / 2;
        CK_UNROLL
        for (int i = 0; i < box_cols / 4; ++i) {
          const int offset = slab_offset<slab>(0, i % 2 * 8 + lane / 4, i / 2 * 8 + lane % 4 * 2);
          arch::lds_store(buffers_ + offset, Vec<float, 2>{from[2 * i], from[2 * i + 1]});
        }
      });
      arch::sync_warp();
      drain_slab<slab, 32>(output_.epilogue, buffers_, lane,
                           {at.batch, at.row + pass / boxes_per_strip * 64,
                            at.col + pass % boxes_per_strip * box_cols, at.end_row});
    }
  }

  const Output& output_;
  std::byte* buffers_;
  int lane_;
  Queue queue_;
};

}  // namespace ck::inline v1::detail
