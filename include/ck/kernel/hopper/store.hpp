// From wgmma's accumulators to the output. Each warp holds strips of 16 rows and sends them out by
// itself, through its own two buffers, so warps never wait for each other.
#pragma once

#include "ck/kernel/common/partial_sums.hpp"
#include "ck/kernel/hopper/layout.hpp"
#include "ck/kernel/hopper/rounding.hpp"

namespace ck::inline v1::detail {

// The output, with a tensor map if the copy engine can write it in boxes of BoxCols.
template <class Epilogue, int BoxCols>
struct HopperOutput {
  arch::TensorMap map;
  Epilogue epilogue;
  PartialSums<Epilogue> partials;
  AddingC<Epilogue> with_c;
  bool by_tma = false;
  int tma_cols = 0;  // Tiles that reach beyond these go another way.

  Status describe(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    // The engine clips a row only to whole chunks, and takes strides below 2^40 bytes.
    const std::int64_t cols = p.n / 8 * 8;
    if constexpr (sizeof(typename Epilogue::Output) == 2) {
      by_tma = epilogue.suits_boxes() && cols > 0 && p.d.ld > 0 &&
               (p.d.ld | p.d.batch_stride | p.d.outer_stride) < std::int64_t{1} << 39;
    }
    if (!by_tma) return {};
    tma_cols = cols == p.n ? std::numeric_limits<int>::max() : static_cast<int>(cols);
    return arch::encode(map, {call.d, cols, p.m, p.batch, p.outer_batch, p.d.ld, p.d.batch_stride,
                              p.d.outer_stride, BoxCols, strip_rows});
  }
};

// One warp's Strips strips, 64 rows apart. If all blocks stored whole tiles at once, they would
// queue for memory while the matrix units idle. So if it Holds, boxes wait, rounded, in the
// SpareRegisters, and leave one at a time during the next tile's products.
template <int Strips, int Cols, int BoxCols, int SpareRegisters, bool Holds, class Epilogue,
          bool ByExpert>
class WarpStore {
  static constexpr bool scales = requires(Epilogue epilogue) { epilogue.alpha(); };
  static constexpr bool in_boxes = sizeof(typename Epilogue::Output) == 2;
  using Rounding = std::conditional_t<scales || !in_boxes, ScaledRounding<Epilogue>,
                                      FusedRounding<Epilogue, Cols, SpareRegisters, !Holds>>;
  static constexpr int squares = BoxCols / 16;
  static constexpr int boxes_per_strip = Cols / BoxCols;
  static constexpr int boxes = Strips * boxes_per_strip;
  static constexpr int held_boxes =
      Holds && in_boxes ? max_of(min_of(SpareRegisters / (4 * squares), boxes - 1), 0) : 0;
  static constexpr int first_held = boxes - held_boxes;

  enum class Way : int { boxes, boxes_with_c, slabs };

  struct Box {
    Chunk pairs[squares];
  };

 public:
  using Sums = float[Strips][Cols / 2];
  using Output = HopperOutput<Epilogue, BoxCols>;

  CK_DEVICE WarpStore(const Output& output, std::byte* buffers, int lane)
      : output_(output), buffers_(buffers), lane_(lane), rounding_(output.epilogue, lane) {}

  // Settles the tile's way out early: the first read of each argument takes long.
  CK_DEVICE void before_products(SlabPlace at) {
    rounding_.before_products(at);
    if constexpr (in_boxes) way_ = static_cast<Way>(arch::opaque(static_cast<int>(way_for(at))));
  }

  // Sends what is left of the tile before.
  CK_DEVICE void during_last_products(SlabPlace at) {
    send_all();
    rounding_.during_last_products(at);
  }

  // Leaves the sums free for the next tile.
  CK_DEVICE void take(const Sums& sums, const Work& work, SlabPlace at) {
    origin_ = {at.col, at.row, ByExpert ? BatchIndex{} : at.batch};
    if constexpr (in_boxes) {
      if (!work.cut && way_ == Way::boxes) return take_boxes(sums, rounding_, at);
      if constexpr (scales) {
        // This rounding lives only here, so that products without a C keep their registers.
        if (!work.cut && way_ == Way::boxes_with_c) return take_boxes(sums, adding_c(), at);
      }
    }
    work.cut ? write_partials(sums, output_.partials.at(work.partial), at) : write_slabs(sums, at);
    // Tells the compiler that it had these registers to use.
    CK_UNROLL
    for (Box& box : held_) box = {};
  }

  CK_DEVICE void send_one() {
    if (held_boxes == 0 || next_ == boxes) return;
    static_for<held_boxes>([&](auto i) {
      if (next_ == first_held + i.value) stage(held_[i.value]);
    });
    send(next_++);
  }

  CK_DEVICE void send_all() {
    CK_NO_UNROLL
    while (next_ < boxes) send_one();
  }

 private:
  CK_DEVICE static SlabPlace strip_at(SlabPlace first, int strip) {
    first.row += 64 * strip;
    return first;
  }

  [[nodiscard]] CK_DEVICE auto adding_c() const {
    using Fused = decltype(output_.with_c.fused);
    return FusedRounding<Fused, Cols, SpareRegisters, false>(output_.with_c.fused, lane_);
  }

  [[nodiscard]] CK_DEVICE Way way_for(SlabPlace at) const {
    const SlabPlace last = strip_at(at, Strips - 1);
    // The engine would not stop at the next expert's rows.
    const bool crosses = ByExpert && last.row + strip_rows > at.end_row;
    if (at.col + Cols > output_.tma_cols || crosses) return Way::slabs;
    if constexpr (scales) {
      if (output_.epilogue.reads_c())
        return adding_c().accepts(last) ? Way::boxes_with_c : Way::slabs;
    }
    return rounding_.accepts(last) ? Way::boxes : Way::slabs;
  }

  template <class R>
  CK_DEVICE void take_boxes(const Sums& sums, R&& rounding, SlabPlace at) {
    rounding.give_to([&](const auto& round) CK_INLINE {
      Box box;
      static_for<boxes * squares>([&](auto square) CK_INLINE {
        constexpr int index = square.value / squares, in_strip = square.value % (Cols / 16);
        constexpr int strip = index / boxes_per_strip;
        if (in_strip == 0 && (scales || strip > 0)) rounding.start(strip_at(at, strip));
        box.pairs[square.value % squares] =
            round(std::integral_constant<int, in_strip>{}, sums[strip] + 8 * in_strip);
        if (square.value % squares != squares - 1) return;
        if constexpr (index >= first_held) {
          held_[index - first_held] = box;
        } else {
          stage(box);
          send(index);
        }
      });
    });
    next_ = first_held;
  }

  [[nodiscard]] CK_DEVICE std::uint32_t buffer() const {
    return arch::shared_address(buffers_) + turn_ * strip_rows * BoxCols * 2;
  }

  CK_DEVICE void stage(const Box& box) const {
    constexpr int line_bytes = 2 * BoxCols;
    const int plain = lane_ % 16 * line_bytes + lane_ / 16 * chunk_bytes;
    const int own = plain ^ plain / 128 * chunk_bytes % line_bytes;
    arch::wait_for_stores<1>();
    arch::sync_warp();
    CK_UNROLL
    for (int i = 0; i < squares; ++i) {
      arch::store_matrices(buffer() + (own ^ i * 2 * chunk_bytes), box.pairs[i]);
    }
  }

  CK_DEVICE void send(int index) {
    arch::fence_for_copies();
    arch::sync_warp();
    const arch::BoxOrigin at{origin_.position + index % boxes_per_strip * BoxCols,
                             origin_.line + index / boxes_per_strip * 64, origin_.batch};
    if (arch::elected()) arch::store_box(output_.map, at, buffer());
    turn_ ^= 1;
  }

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
    constexpr Slab slab{strip_rows, BoxCols, sizeof(float)};
    const int lane = arch::opaque(lane_);
    arch::wait_for_stores<0>();
    CK_NO_UNROLL
    for (int pass = 0; pass < boxes; ++pass) {
      arch::sync_warp();
      static_for<boxes>([&](auto index) {
        if (index.value != pass) return;
        const float* from =
            sums[index.value / boxes_per_strip] + index.value % boxes_per_strip * BoxCols / 2;
        CK_UNROLL
        for (int i = 0; i < 4 * squares; ++i) {
          const int offset = slab_offset<slab>(0, i % 2 * 8 + lane / 4, i / 2 * 8 + lane % 4 * 2);
          arch::lds_store(buffers_ + offset, Vec<float, 2>{from[2 * i], from[2 * i + 1]});
        }
      });
      arch::sync_warp();
      drain_slab<slab, 32>(output_.epilogue, buffers_, lane,
                           {at.batch, at.row + pass / boxes_per_strip * 64,
                            at.col + pass % boxes_per_strip * BoxCols, at.end_row});
    }
  }

  const Output& output_;
  std::byte* buffers_;
  int lane_;
  Rounding rounding_;
  Way way_ = Way::slabs;
  int turn_ = 0;
  int next_ = boxes;
  arch::BoxOrigin origin_{};
  Box held_[max_of(held_boxes, 1)];
};

}  // namespace ck::inline v1::detail
