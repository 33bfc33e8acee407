// From wgmma's accumulators to the output. Each warp stores its own strips of 16 rows, through its
// own buffers in shared memory, so a block's warps never wait for each other. There are two paths:
//
//   a 16-bit output    is rounded in registers, written to a buffer, and stored by TMA in boxes
//   anything else      goes through the buffers as an epilogue tile, as in the wave kernel, and
//                      so does a slice of K, for which each warp is a team
//
// If the plan transposes, a strip is 16 columns of the output, and always takes the second path.
#pragma once

#include "ck/kernel/common/team_store.hpp"
#include "ck/kernel/hopper/cluster_sum.hpp"
#include "ck/kernel/hopper/register_epilogue.hpp"
#include "ck/kernel/hopper/staged_tensor.hpp"

namespace ck::inline v1::detail {

// The kernel's arguments for its output, with a tensor map if TMA can store it.
template <HopperPlan P, concepts::Epilogue Epilogue>
struct HopperOutput {
  arch::TensorMap map;
  StagedTensor<P> staged;
  Epilogue epilogue;
  Partials<typename Epilogue::Accumulator> partials;
  ClusterSum cluster_sum;
  bool by_tma = false;
  int tma_cols = 0;  // A tile that reaches beyond these columns cannot be stored by TMA.

  Status prepare(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    // TMA clips a row only at a whole chunk, so the map leaves out any columns past the last one.
    const std::int64_t cols = p.cols_of_d() / 8 * 8;
    if constexpr (runs_in_registers<Epilogue, P.matrices_of_b()> && !P.transposes()) {
      by_tma = epilogue.is_aligned() && cols > 0 && p.d.ld > 0 &&
               (p.d.ld | p.d.batch_stride | p.d.outer_stride) < tensor_map_stride_limit;
    }
    if (!by_tma) return {};
    if (Status status = staged.prepare(call); !status) return status;
    if (p.reads_c() && staged.index() < 0) {
      by_tma = false;
      return {};
    }
    tma_cols = cols == p.cols_of_d() ? std::numeric_limits<int>::max()
                                     : static_cast<int>(cols) * P.matrices_of_b();
    return arch::encode(map, {call.d, cols, p.m, p.batch, p.outer_batch, p.d.ld, p.d.batch_stride,
                              p.d.outer_stride, P.box_cols(), warp_rows});
  }
};

// Stores one warp's share of each tile: strips of 16 of wgmma's rows, which lie 64 apart.
//
// If all blocks stored their whole tiles at once, they would queue for memory while the tensor
// cores idle. So a warp with a large share keeps as many rounded boxes as fit in its spare
// registers, and stores one of them in each iteration of the next tile's main loop.
template <HopperPlan P, class Epilogue, bool ByExpert>
class WarpStore {
  using Accumulator = typename Epilogue::Accumulator;
  using Staged = typename StagedTensor<P>::Reader;
  static constexpr int strips = P.strips(), wgmma_cols = P.wgmma_cols();
  static constexpr bool transposes = P.transposes();
  static constexpr int box_cols = P.box_cols(), halves = P.matrices_of_b();
  static constexpr bool adds_slices_on_chip = P.adds_slices_on_chip() && !ByExpert;
  // What a consumer has left in the main loop, after its accumulators, addresses and indices,
  static constexpr int spare_registers = P.consumer_registers() - P.accumulator_registers() -
                                         (P.promotes_each_stage() ? P.scale_registers() : 0) -
                                         (ByExpert ? 64 : 48);
  // and after that loop, which frees any temporary accumulators.
  static constexpr int late_registers = spare_registers + P.temporary_registers();
  // The main loop of a small tile has no time to spare for stores, and ping-pong hides them anyway.
  static constexpr bool defers = P.reallocates_registers() && !P.ping_pong;
  static constexpr bool is_linear = requires(Epilogue epilogue) { epilogue.factors(); };
  static constexpr bool has_tma_path = runs_in_registers<Epilogue, halves> && !transposes;
  using InRegisters =
      std::conditional_t<is_linear || !has_tma_path, LinearInRegisters<Epilogue>,
                         FusedInRegisters<Epilogue, wgmma_cols,
                                          defers ? late_registers - 24 : spare_registers, !defers>>;
  static constexpr int fragments_per_box = box_cols / 16;
  // Each pass through the epilogue tile takes a box of accumulators. TMA stores boxes of outputs.
  static constexpr int passes_per_strip = P.boxes_per_strip(), passes = strips * passes_per_strip;
  static constexpr int boxes_per_strip = passes_per_strip / halves,
                       boxes = strips * boxes_per_strip;
  static constexpr int deferred_boxes =
      defers && has_tma_path
          ? max_of(min_of(spare_registers / (4 * fragments_per_box), boxes - 1), 0)
          : 0;
  static constexpr int first_deferred = boxes - deferred_boxes;

  static constexpr EpilogueTile epilogue_tile{.rows = transposes ? box_cols : warp_rows,
                                              .cols = transposes ? warp_rows : box_cols,
                                              .element_bytes = sizeof(Accumulator)};

  // A lane's share of one box, rounded.
  struct Box {
    Chunk pairs[fragments_per_box];
  };

 public:
  using Accumulators = Accumulator[strips][wgmma_cols / 2];
  using Output = HopperOutput<P, Epilogue>;

  CK_DEVICE WarpStore(const Output& output, std::byte* buffers, int lane)
      : output_(output),
        buffers_(buffers),
        lane_(lane),
        in_registers_(output.epilogue, lane, output.staged.index()) {}

  // Chooses the tile's path before the main loop. The choice reads kernel arguments, whose first
  // read is slow, and opaque() keeps the compiler from delaying it until after the loop.
  CK_DEVICE void before_main_loop(const Work& work, OutputCorner at) {
    in_registers_.before_main_loop(at);
    if constexpr (has_tma_path)
      by_tma_ = arch::opaque(!work.is_slice() && fits_tma(at) ? 1 : 0) != 0;
  }

  // Stores any boxes that are still deferred from the previous tile, which frees their registers.
  CK_DEVICE void during_last_wgmma(OutputCorner at) {
    store_all_deferred();
    in_registers_.during_last_wgmma(at);
  }

  // Stores or defers a finished tile. The accumulators are then free for the next one.
  CK_DEVICE void store_tile(const Accumulators& accumulators, const Work& work, OutputCorner at,
                            const Staged& staged) {
    origin_ = {at.col / halves, at.row, ByExpert ? BatchIndex{} : at.batch};
    if constexpr (has_tma_path) {
      if (by_tma_) return store_by_tma(accumulators, at, staged);
    }
    store_by_epilogue_tile(accumulators, work, at);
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

  [[nodiscard]] CK_DEVICE bool fits_tma(OutputCorner at) const {
    // TMA clips at the end of the whole output, and would overwrite the next expert's rows.
    const bool crosses = ByExpert && strip_at(at, strips - 1).row + warp_rows > at.end_row;
    return at.col + wgmma_cols <= output_.tma_cols && !crosses;
  }

  // Runs the epilogue on the fragments one by one, and stores or defers each box as soon as it is
  // complete.
  CK_DEVICE void store_by_tma(const Accumulators& accumulators, OutputCorner at,
                              const Staged& staged) {
    in_registers_.with_fragment_epilogue([&](const auto& apply_and_pack) CK_INLINE {
      Box box;
      static_for<boxes * fragments_per_box>([&](auto fragment) CK_INLINE {
        constexpr int index = fragment.value / fragments_per_box,
                      in_strip = fragment.value % (wgmma_cols / halves / 16);
        constexpr int strip = index / boxes_per_strip;
        // A fused epilogue has already started its first strip, during the main loop.
        if (in_strip == 0 && strip > 0) in_registers_.start(strip_at(at, strip));
        box.pairs[fragment.value % fragments_per_box] = apply_and_pack(
            std::integral_constant<int, in_strip>{}, accumulators[strip] + 8 * in_strip,
            [&] { return staged.read(strip, in_strip); });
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
    return arch::shared_address(buffers_) + buffer_index_ * warp_rows * box_cols * 2;
  }

  // Writes a box to the current buffer, once the store that last used that buffer has read it.
  CK_DEVICE void write_to_buffer(const Box& box) const {
    // For stmatrix, each lane names 8 columns of one row of a fragment. Each further fragment is
    // two chunks on, which in a swizzled offset is an XOR.
    const int own =
        swizzled_offset<store_box_layout<warp_rows, box_cols>>(lane_ % 16, lane_ / 16 * 8);
    arch::wait_for_stores<1>();
    arch::wave_barrier();
    CK_UNROLL
    for (int i = 0; i < fragments_per_box; ++i) {
      arch::store_matrices(buffer() + (own ^ i * 2 * chunk_bytes), box.pairs[i]);
    }
  }

  // Has TMA store the current buffer as the box with this index, and moves on to the other buffer.
  CK_DEVICE void store_buffer(int index) {
    arch::fence_for_copies();
    arch::wave_barrier();
    const arch::BoxOrigin at{origin_.position + index % boxes_per_strip * box_cols,
                             origin_.line + index / boxes_per_strip * wgmma_rows, origin_.batch};
    if (arch::elected()) arch::store_box(output_.map, at, buffer());
    buffer_index_ ^= 1;
  }

  // The two buffers together hold one box of accumulators, so each pass takes one box's worth.
  CK_DEVICE void store_by_epilogue_tile(const Accumulators& accumulators, const Work& work,
                                        OutputCorner at) const {
    constexpr int loads = late_registers >= 96 ? 16 : late_registers >= 48 ? 8 : 2;
    using Store = TeamStore<epilogue_tile, 32, true, loads, Epilogue>;
    const int lane = arch::opaque(lane_);
    arch::wait_for_stores<0>();
    // A partial last box must not reach into the next tile.
    if (transposes) at.end_row = min_of(at.end_row, at.row + wgmma_cols);
    Store store(output_.epilogue, at, buffers_, lane);
    const bool on_chip = adds_slices_on_chip && output_.cluster_sum.is_used();
    if (late_registers >= 96 && !on_chip) store.prefetch();
    const auto part_of = [](int pass) {
      const int strip = pass / passes_per_strip * wgmma_rows,
                box = pass % passes_per_strip * box_cols;
      return typename Store::Part{transposes ? box : strip, transposes ? strip : box};
    };
    const auto write = [&](int pass, OutputCorner& part) CK_INLINE {
      write_box(accumulators, pass, lane);
      if (!on_chip) return;
      output_.cluster_sum.template add<epilogue_tile, Accumulator, loads>(buffers_, lane,
                                                                          work.slice, part);
    };
    Work seen = work;  // On the chip, write() leaves complete sums, as of a whole tile.
    if (on_chip) seen.slice = -1;
    store.run(output_.partials, seen, passes, part_of, write);
  }

  // Registers cannot be indexed, so branches select a box's accumulators. The columns of B's halves
  // alternate in the epilogue tile.
  CK_DEVICE void write_box(const Accumulators& accumulators, int box, int lane) const {
    const int own_row = lane / 4, own_col = lane % 4 * 2 * halves;
    const int own = epilogue_tile_offset<epilogue_tile>(transposes ? own_col : own_row,
                                                        transposes ? own_row : own_col);
    static_for<passes>([&](auto index) {
      if (index.value != box) return;
      constexpr int first_col = index.value % passes_per_strip * box_cols;
      const Accumulator* from =
          accumulators[index.value / passes_per_strip] + first_col / halves / 2;
      // A lane has pairs of neighbouring columns, which transposing takes apart.
      constexpr int width = transposes ? 1 : 2;
      CK_UNROLL
      for (int i = 0; i < min_of(wgmma_cols - first_col, box_cols) / halves / 2; i += width) {
        Vec<Accumulator, width * halves> values;
        CK_UNROLL
        for (int j = 0; j < width * halves; ++j)
          values[j] = from[i + j / halves + j % halves * wgmma_cols / 4];
        const int row = i / 2 % 2 * 8, col = (i / 4 * 8 + i % 2) * halves;
        write_epilogue_tile<epilogue_tile>(buffers_, 0,
                                           advance_in_epilogue_tile<epilogue_tile>(
                                               own, transposes ? col : row, transposes ? row : col),
                                           values);
      }
    });
  }

  const Output& output_;
  std::byte* buffers_;
  int lane_;
  InRegisters in_registers_;
  bool by_tma_ = false;
  int buffer_index_ = 0;
  int next_ = boxes;  // The first box that is still deferred.
  arch::BoxOrigin origin_{};
  Box deferred_[max_of(deferred_boxes, 1)];
};

}  // namespace ck::inline v1::detail
