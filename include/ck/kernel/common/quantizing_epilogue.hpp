// The epilogue that quantises a functor's fp32 results, in blocks of neighbouring columns.
//
// Neighbouring lanes take neighbouring vectors of an epilogue tile's row. Since a tile holds whole
// blocks, the lanes of one block are an aligned group within a wave, and find its amax among
// themselves. Slices of K have been added by then.
#pragma once

#include <cstdint>

#include "ck/arch/lanes.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "ck/kernel/common/quantized_tensor.hpp"

namespace ck::inline v1::detail {

// The functor of a call that quantises its output, and does nothing else.
struct Unchanged {
  CK_HOST_DEVICE float operator()(float sum) const { return sum; }
};

template <class Acc, class Functor, class Element, class Scale, int Block, class... Extras>
class QuantizingEpilogue {
  using Fused = FusedEpilogue<Acc, Functor, float, Extras...>;
  static constexpr int sums = Fused::sums, vector_size = 8, outputs = vector_size / sums;
  using Elements = Slots<Packed<Extras, outputs>...>;

 public:
  static constexpr SumWidening widening = Fused::widening;
  static constexpr int block_cols = Block * sums;  // In accumulators.

  using Accumulator = Acc;
  using Output = Acc;  // No kernel may round the results by itself.
  using Prefetched = Elements;

  explicit QuantizingEpilogue(const GemmCall& call)
      : fused_(call),
        output_(call.d, call.problem.d, call.d_scales, call.problem.d_scales.storage,
                call.rounds_scales_up) {}

  [[nodiscard]] CK_DEVICE int cols() const { return fused_.cols(); }
  [[nodiscard]] CK_DEVICE bool reads_tensors() const { return fused_.reads_tensors(); }

  template <class F>
  CK_DEVICE void with_sink(int /*end_col*/, const F& use) const {
    use(Sink<block_cols, (sizeof(Elements) > 64 ? 1 : 2)>{*this});
  }

  // For an epilogue tile that holds only part of a block's width: see TeamStore. Each thread keeps
  // an amax for each of its vectors, which it raises while it `measures`, and else uses.
  template <EpilogueTile Tile, int Threads>
  CK_DEVICE void run_on_part(const std::byte* lds, int thread, OutputCorner at, bool measures,
                             PartMaxima& maxima) const {
    constexpr int count = ceil_div(Tile.rows * Tile.cols, vector_size * Threads);
    static_assert(sizeof(std::uint32_t) * count <= sizeof maxima);
    if (measures && at.col % block_cols == 0) maxima = {};
    Elements fetched[count] = {};
    store_epilogue_tile<Tile, Threads>(Sink<Tile.cols, count>{*this, &maxima, measures}, lds,
                                       thread, at, fetched, reads_tensors() ? 0 : never);
  }

 private:
  // For so many Cols of a block at a time. It is the only sink, so the last vector of a row may be
  // partial.
  template <int Cols, int AtOnce>
  struct Sink {
    using Accumulator = Acc;
    using Fetched = Elements;
    static constexpr int size = vector_size, at_once = AtOnce;
    const QuantizingEpilogue& epilogue;
    PartMaxima* maxima = nullptr;
    bool measures = false;

    struct Origin {
      Slots<const Extras*...> extras;
      BatchIndex batch;
      int row, col;  // The column is the output's.
    };
    [[nodiscard]] CK_DEVICE Origin locate(BatchIndex batch, int row, int col) const {
      return {epilogue.fused_.extras_at(batch, row, col / sums), batch, row, col / sums};
    }

    // How many outputs a row has from a vector's first on.
    [[nodiscard]] CK_DEVICE int outputs_left(const Origin& origin, int cols) const {
      return epilogue.cols() / sums - origin.col - cols / sums;
    }

    CK_DEVICE void fetch([[maybe_unused]] Fetched& fetched, const Origin& origin, int rows,
                         int cols) const {
      static_for<sizeof...(Extras)>([&](auto i) {
        slot<i.value>(fetched) = epilogue.fused_.extra(i.value).template load_some<outputs>(
            slot<i.value>(origin.extras), rows, cols / sums, outputs_left(origin, cols));
      });
    }

    // All lanes come here, since those past the output's edge take part in finding an amax.
    template <class Group>
    CK_DEVICE void finish(const Vec<Acc, size>* values, const Fetched* fetched,
                          const Origin& origin, const Group& group) const {
      Vec<float, outputs> results[Group::count] = {};
      group.for_each_stored([&](int i, int /*rows*/, int cols) CK_INLINE {
        const auto all = epilogue.fused_.template results_of<float>(values[i], fetched[i]);
        CK_UNROLL
        for (int j = 0; j < outputs; ++j)
          results[i][j] = j < outputs_left(origin, cols) ? all[j] : 0;
      });
      std::uint32_t amax[Group::count];
      CK_UNROLL
      for (int i = 0; i < Group::count; ++i) {
        amax[i] = amax_of(results[i]);
        if constexpr (Cols < block_cols) amax[i] = (*maxima)[i] = max_of((*maxima)[i], amax[i]);
      }
      if (Cols < block_cols && measures) return;
      CK_UNROLL
      for (std::uint32_t& own : amax) own = arch::max_over_lanes<Cols / size>(own);

      group.for_each_stored([&](int i, int rows, int cols) CK_INLINE {
        const auto& output = epilogue.output_;
        const int row = origin.row + rows, col = origin.col + cols / sums;
        const auto scale = output.scale_for(amax[i]);
        output.store(results[i], scale, origin.batch, row, col, outputs_left(origin, cols));
        if (col % Block == 0) output.store_scale(scale, origin.batch, row, col / Block);
      });
    }
  };

  Fused fused_;
  QuantizedTensor<Element, Scale> output_;
};

}  // namespace ck::inline v1::detail
