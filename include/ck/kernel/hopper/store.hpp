// From wgmma's accumulators to the output. Each warp stores its own strips of 16 rows, through its
// own buffers in shared memory, so warps never wait for each other. There are three paths:
//
//   a 16-bit output    is rounded in registers, written to a buffer, and stored by TMA in boxes
//   a split-K slice    goes straight from the registers to the workspace
//   anything else      goes through the buffers as an epilogue tile, as in the wave kernel
#pragma once

#include "ck/kernel/common/partials.hpp"
#include "ck/kernel/common/scheduler.hpp"
#include "ck/kernel/hopper/register_epilogue.hpp"
#include "ck/kernel/hopper/rules.hpp"
#include "ck/kernel/hopper/wgmma_tile.hpp"

namespace ck::inline v1::detail {

// The kernel's arguments for its output, with a tensor map if TMA can store it in boxes of BoxCols
// columns.
template <concepts::HopperEpilogue Epilogue, int BoxCols>
struct HopperOutput {
  arch::TensorMap map;
  Epilogue epilogue;
  Partials<Epilogue> partials;
  AddingC<Epilogue> with_c;
  bool by_tma = false;
  int tma_cols = 0;  // A tile that reaches beyond these columns cannot be stored by TMA.

  Status prepare(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    // TMA clips a row only at a whole chunk, so the map leaves out any columns past the last one.
    const std::int64_t cols = p.n / 8 * 8;
    if constexpr (sizeof(typename Epilogue::Output) == 2) {
      by_tma = epilogue.is_aligned() && cols > 0 && p.d.ld > 0 &&
               (p.d.ld | p.d.batch_stride | p.d.outer_stride) < tensor_map_stride_limit;
    }
    if (!by_tma) return {};
    tma_cols = cols == p.n ? std::numeric_limits<int>::max() : static_cast<int>(cols);
    return arch::encode(map, {call.d, cols, p.m, p.batch, p.outer_batch, p.d.ld, p.d.batch_stride,
                              p.d.outer_stride, BoxCols, warp_rows});
  }
};

// Stores one warp's share of each tile: Strips strips of Cols columns, which lie 64 rows apart.
//
// If all blocks stored their whole tiles at once, they would queue for memory while the tensor
// cores idle. So with Defers, a warp keeps as many rounded boxes as fit in its SpareRegisters, and
// stores one of them in each iteration of the next tile's main loop.
template <int Strips, int Cols, int BoxCols, int SpareRegisters, bool Defers, class Epilogue,
          bool ByExpert>
class WarpStore {
  static constexpr bool is_linear = requires(Epilogue epilogue) { epilogue.alpha(); };
  static constexpr bool is_16_bit = sizeof(typename Epilogue::Output) == 2;
  using InRegisters = std::conditional_t<is_linear || !is_16_bit, LinearInRegisters<Epilogue>,
                                         FusedInRegisters<Epilogue, Cols, SpareRegisters, !Defers>>;
  static constexpr int fragments_per_box = BoxCols / 16;
  static constexpr int boxes_per_strip = Cols / BoxCols;
  static constexpr int boxes = Strips * boxes_per_strip;
  static constexpr int deferred_boxes =
      Defers && is_16_bit ? max_of(min_of(SpareRegisters / (4 * fragments_per_box), boxes - 1), 0)
                          : 0;
  static constexpr int first_deferred = boxes - deferred_boxes;

  enum class Path : int { tma, tma_with_c, epilogue_tile };

  // A lane's share of one box, rounded.
  struct Box {
    Chunk pairs[fragments_per_box];
  };

 public:
  using Accumulators = float[Strips][Cols / 2];
  using Output = HopperOutput<Epilogue, BoxCols>;

  CK_DEVICE WarpStore(const Output& output, std::byte* buffers, int lane)
      : output_(output), buffers_(buffers), lane_(lane), in_registers_(output.epilogue, lane) {}

  // Chooses the tile's path before the main loop. The choice reads kernel arguments, whose first
  // read is slow, and opaque() keeps the compiler from delaying it until after the loop.
  CK_DEVICE void before_main_loop(OutputCorner at) {
    in_registers_.before_main_loop(at);
    if constexpr (is_16_bit)
      path_ = static_cast<Path>(arch::opaque(static_cast<int>(path_for(at))));
  }

  // Stores any boxes that are still deferred from the previous tile, which frees their registers.
  CK_DEVICE void during_last_wgmma(OutputCorner at) {
    store_all_deferred();
    in_registers_.during_last_wgmma(at);
  }

  // Stores or defers a finished tile. The accumulators are then free for the next one.
  CK_DEVICE void store_tile(const Accumulators& accumulators, const Work& work, OutputCorner at) {
    origin_ = {at.col, at.row, ByExpert ? BatchIndex{} : at.batch};
    if constexpr (is_16_bit) {
      if (!work.is_slice && path_ == Path::tma)
        return store_by_tma(accumulators, in_registers_, at);
      if constexpr (is_linear) {
        // What loads C exists only in this branch, so it takes no registers in the main loop.
        if (!work.is_slice && path_ == Path::tma_with_c)
          return store_by_tma(accumulators, adding_c(), at);
      }
    }
    work.is_slice ? store_partials(accumulators, output_.partials.at(work.partial_offset), at)
                  : store_by_epilogue_tile(accumulators, at);
    // Overwriting the deferred boxes tells the compiler that this path may use their registers.
    CK_UNROLL
    for (Box& box : deferred_) box = {};
  }

  // Stores the next deferred box, if there is one.
  CK_DEVICE void store_one_deferred() {
    if (deferred_boxes == 0 || next_ == boxes) return;
    static_for<deferred_boxes>([&](auto i) {
      if (next_ == first_deferred + i.value) write_to_buffer(deferred_[i.value]);
    });
    store_buffer(next_++);
  }

  CK_DEVICE void store_all_deferred() {
    CK_NO_UNROLL
    while (next_ < boxes) store_one_deferred();
  }

 private:
  CK_DEVICE static OutputCorner strip_at(OutputCorner first, int strip) {
    first.row += wgmma_rows * strip;
    return first;
  }

  [[nodiscard]] CK_DEVICE auto adding_c() const {
    using Fused = decltype(output_.with_c.fused);
    return FusedInRegisters<Fused, Cols, SpareRegisters, false>(output_.with_c.fused, lane_);
  }

  [[nodiscard]] CK_DEVICE Path path_for(OutputCorner at) const {
    const OutputCorner last = strip_at(at, Strips - 1);
    // TMA clips at the end of the whole output, and would overwrite the next expert's rows.
    const bool crosses = ByExpert && last.row + warp_rows > at.end_row;
    if (at.col + Cols > output_.tma_cols || crosses) return Path::epilogue_tile;
    if constexpr (is_linear) {
      if (output_.epilogue.reads_c())
        return adding_c().accepts(last) ? Path::tma_with_c : Path::epilogue_tile;
    }
    return in_registers_.accepts(last) ? Path::tma : Path::epilogue_tile;
  }

  // Runs the epilogue on the fragments one by one, and stores or defers each box as soon as it is
  // complete.
  template <class R>
  CK_DEVICE void store_by_tma(const Accumulators& accumulators, R&& in_registers, OutputCorner at) {
    in_registers.with_fragment_epilogue([&](const auto& apply_and_pack) CK_INLINE {
      Box box;
      static_for<boxes * fragments_per_box>([&](auto fragment) CK_INLINE {
        constexpr int index = fragment.value / fragments_per_box,
                      in_strip = fragment.value % (Cols / 16);
        constexpr int strip = index / boxes_per_strip;
        // A fused epilogue has already started its first strip, during the main loop.
        if (in_strip == 0 && (is_linear || strip > 0)) in_registers.start(strip_at(at, strip));
        box.pairs[fragment.value % fragments_per_box] = apply_and_pack(
            std::integral_constant<int, in_strip>{}, accumulators[strip] + 8 * in_strip);
        if (fragment.value % fragments_per_box != fragments_per_box - 1) return;
        if constexpr (index >= first_deferred) {
          deferred_[index - first_deferred] = box;
        } else {
          write_to_buffer(box);
          store_buffer(index);
        }
      });
    });
    next_ = first_deferred;
  }

  [[nodiscard]] CK_DEVICE std::uint32_t buffer() const {
    return arch::shared_address(buffers_) + buffer_index_ * warp_rows * BoxCols * 2;
  }

  // Writes a box to the current buffer, once the store that last used that buffer has read it.
  CK_DEVICE void write_to_buffer(const Box& box) const {
    // For stmatrix, each lane names 8 columns of one row of a fragment. Each further fragment is
    // two chunks on, which in a swizzled offset is an XOR.
    const int own =
        swizzled_offset<store_box_layout<warp_rows, BoxCols>>(lane_ % 16, lane_ / 16 * 8);
    arch::wait_for_stores<1>();
    arch::sync_warp();
    CK_UNROLL
    for (int i = 0; i < fragments_per_box; ++i) {
      arch::store_matrices(buffer() + (own ^ i * 2 * chunk_bytes), box.pairs[i]);
    }
  }

  // Has TMA store the current buffer as the box with this index, and moves on to the other buffer.
  CK_DEVICE void store_buffer(int index) {
    arch::fence_for_copies();
    arch::sync_warp();
    const arch::BoxOrigin at{origin_.position + index % boxes_per_strip * BoxCols,
                             origin_.line + index / boxes_per_strip * wgmma_rows, origin_.batch};
    if (arch::elected()) arch::store_box(output_.map, at, buffer());
    buffer_index_ ^= 1;
  }

  // Four lanes hold 32 consecutive bytes, which is a whole sector, so no pass through shared memory
  // is needed.
  CK_DEVICE void store_partials(const Accumulators& accumulators,
                                const Partials<Epilogue>& partials, OutputCorner at) const {
    const int lane = arch::opaque(lane_);
    const int col = at.col + lane % 4 * 2;
    CK_UNROLL
    for (int half = 0; half < 2 * Strips; ++half) {  // The top and bottom 8 rows of each strip.
      const int row = at.row + half / 2 * wgmma_rows + half % 2 * 8 + lane / 4;
      auto* to = reinterpret_cast<Vec<float, 2>*>(partials.address(row, col));
      CK_UNROLL
      for (int i = 0; i < Cols / 8; ++i) {
        const float* from = accumulators[half / 2] + 4 * i + half % 2 * 2;
        if (row < at.end_row && partials.covers(col + 8 * i)) {
          arch::global_store(to + 4 * i, {from[0], from[1]});
        }
      }
    }
  }

  // The two buffers together hold one box of floats, so each pass takes one box's worth.
  CK_DEVICE void store_by_epilogue_tile(const Accumulators& accumulators, OutputCorner at) const {
    constexpr EpilogueTile tile{.rows = warp_rows, .cols = BoxCols, .element_bytes = sizeof(float)};
    const int lane = arch::opaque(lane_);
    arch::wait_for_stores<0>();
    CK_NO_UNROLL
    for (int pass = 0; pass < boxes; ++pass) {
      arch::sync_warp();
      static_for<boxes>([&](auto index) {
        if (index.value != pass) return;
        const float* from = accumulators[index.value / boxes_per_strip] +
                            index.value % boxes_per_strip * BoxCols / 2;
        CK_UNROLL
        for (int i = 0; i < 4 * fragments_per_box; ++i) {
          write_epilogue_tile<tile>(buffers_, 0, i % 2 * 8 + lane / 4, i / 2 * 8 + lane % 4 * 2,
                                    Vec<float, 2>{from[2 * i], from[2 * i + 1]});
        }
      });
      arch::sync_warp();
      store_epilogue_tile<tile, 32>(output_.epilogue, buffers_, lane,
                                    {at.batch, at.row + pass / boxes_per_strip * wgmma_rows,
                                     at.col + pass % boxes_per_strip * BoxCols, at.end_row});
    }
  }

  const Output& output_;
  std::byte* buffers_;
  int lane_;
  InRegisters in_registers_;
  Path path_ = Path::epilogue_tile;
  int buffer_index_ = 0;
  int next_ = boxes;  // The first box that is still deferred.
  arch::BoxOrigin origin_{};
  Box deferred_[max_of(deferred_boxes, 1)];
};

}  // namespace ck::inline v1::detail
