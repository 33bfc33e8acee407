// The kernels of ck::quantize. They see a row-major output, so a column-major one is quantised as
// its transpose. Each thread takes vectors of neighbouring columns.
#pragma once

#include <cstdint>

#include "ck/arch/lanes.hpp"
#include "ck/kernel/common/epilogue.hpp"
#include "ck/kernel/common/quantized_tensor.hpp"

namespace ck::inline v1::detail {

inline constexpr int quantize_vector = 8;  // The most columns in a vector.

// A valid call that is not empty, with its types erased.
struct QuantizeCall {
  AnyMatrix input, output, scales;
  bool rounds_scales_up;

  // Whether one load can take each vector of an input with elements of so many bytes.
  [[nodiscard]] bool is_in_vectors(int bytes) const {
    return input.storage.order == Order::row_major && input.cols % quantize_vector == 0 &&
           in_whole_chunks(input.data, input.storage, bytes);
  }
};

// What both kernels are made of: the tensors, and a grid of tiles with a workgroup for each.
template <class In, class Element, class Scale, bool InVectors, int Size, int TileRows,
          int TileCols>
class QuantizeTiles {
 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = 256;
  static constexpr int occupancy = InVectors ? 4 : 1;

  explicit QuantizeTiles(const QuantizeCall& call)
      : output_(call.output.data, call.output.storage, call.scales.data, call.scales.storage,
                call.rounds_scales_up),
        input_(static_cast<const In*>(call.input.data)),
        strides_(extra_of(data_type<In>, call.input.storage)),
        rows_(static_cast<int>(call.input.rows)),
        cols_(static_cast<int>(call.input.cols)),
        outer_batch_(static_cast<int>(call.input.outer_batch)),
        along_cols_(static_cast<int>(blocks_in(cols_, TileCols))),
        along_rows_(static_cast<int>(blocks_in(rows_, TileRows))),
        batch_(static_cast<int>(call.input.batch)) {}

  // It is capped, so that it cannot overflow.
  [[nodiscard]] std::int64_t workgroups() const {
    const std::int64_t in_one = std::int64_t{along_cols_.value()} * along_rows_.value();
    return min_of(in_one, max_size + 1) * batch_.value() * outer_batch_;
  }

  static Region output_of(int /*workgroup*/) { return {}; }

 protected:
  using Vector = Vec<float, Size>;

  // Rows and columns count elements, but those of `place` count tiles.
  struct Tile : OutputCorner {
    int place_row, place_col;
  };

  [[nodiscard]] CK_DEVICE Tile own_tile() const {
    Tile tile{};
    tile.batch.outer = arch::block_index();
    tile.place_col = along_cols_.take_digit(tile.batch.outer);
    tile.place_row = along_rows_.take_digit(tile.batch.outer);
    tile.batch.inner = batch_.take_digit(tile.batch.outer);
    tile.row = tile.place_row * TileRows;
    tile.col = tile.place_col * TileCols;
    tile.end_row = tile.row + min_of(rows_ - tile.row, TileRows);
    tile.end_col = tile.col + min_of(cols_ - tile.col, TileCols);
    return tile;
  }

  // Loads Count vectors that lie so many rows and columns apart. Past the tile's edge it repeats
  // the last row or column, which needs no branch, and cannot change the amax of a block there.
  template <int RowStep, int ColStep, int Count>
  CK_DEVICE void load(Vector (&vectors)[Count], const Tile& tile, int row, int col) const {
    const In* const matrix =
        input_ + BatchStrides{strides_.batch_stride, strides_.outer_stride}.offset(tile.batch);
    const auto row_of = [&](int i) CK_INLINE {
      return matrix + min_of(row + i * RowStep, tile.end_row - 1) * strides_.row_stride;
    };
    if constexpr (InVectors) {
      CK_UNROLL
      for (int i = 0; i < Count; ++i) {
        const In* const from = row_of(i) + min_of(col + i * ColStep, tile.end_col - Size);
        vectors[i] = converted<float>(bit_cast<Vec<In, Size>>(
            arch::global_load(reinterpret_cast<const Packed<In, Size>*>(from))));
      }
    } else {
      CK_UNROLL
      for (int i = 0; i < Count * Size; ++i) {
        const int own = min_of(col + i / Size * ColStep + i % Size, tile.end_col - 1);
        vectors[i / Size][i % Size] =
            convert<float>(arch::global_load(row_of(i / Size) + own * strides_.col_stride));
      }
    }
  }

  QuantizedTensor<Element, Scale> output_;

 private:
  const In* input_;
  Extra strides_;
  int rows_, cols_, outer_batch_;
  Divisor along_cols_, along_rows_, batch_;
};

inline constexpr int short_block_tile_rows = 16;
inline constexpr int longest_short_block = quantize_vector * arch::most_lanes_together;

// For blocks of 1 x BlockCols that are short enough for a wave's neighbouring lanes to hold. It
// reads each element once.
template <class In, class Element, class Scale, bool InVectors, int BlockCols,
          class Tiles = QuantizeTiles<In, Element, Scale, InVectors, quantize_vector,
                                      short_block_tile_rows, longest_short_block>>
class ShortBlockKernel : public Tiles {
  static constexpr int lanes = arch::most_lanes_together, row_step = Tiles::threads / lanes;
  static constexpr int count = short_block_tile_rows / row_step;

 public:
  static constexpr int lds_bytes = 0;
  using Tiles::Tiles;

  CK_DEVICE void run() const {
    const auto tile = this->own_tile();
    const int first_row = tile.row + arch::thread_index() / lanes;
    const int col = tile.col + arch::thread_index() % lanes * quantize_vector;
    arch::begin_kernel();
    typename Tiles::Vector vectors[count];
    this->template load<row_step, 0>(vectors, tile, first_row, col);
    std::uint32_t amax[count];
    CK_UNROLL
    for (int i = 0; i < count; ++i)
      amax[i] = arch::max_over_lanes<BlockCols / quantize_vector>(amax_of(vectors[i]));
    CK_UNROLL
    for (int i = 0; i < count; ++i) {
      const int row = first_row + i * row_step;
      if (row >= tile.end_row || col >= tile.end_col) return;
      const auto scale = this->output_.scale_for(amax[i]);
      this->output_.store(vectors[i], scale, tile.batch, row, col, tile.end_col - col);
      if (col % BlockCols == 0) this->output_.store_scale(scale, tile.batch, row, col / BlockCols);
    }
  }
};

// For blocks of any shape, each of which is a tile. A workgroup reads its block once to find the
// amax, and again, from the cache, to quantise it.
template <class In, class Element, class Scale, bool InVectors, int BlockRows, int BlockCols,
          int Size = min_of(BlockCols, quantize_vector),
          class Tiles = QuantizeTiles<In, Element, Scale, InVectors, Size, BlockRows, BlockCols>>
class AnyBlockKernel : public Tiles {
  using Tile = typename Tiles::Tile;
  using Vector = typename Tiles::Vector;
  static constexpr int lanes = arch::most_lanes_together, groups = Tiles::threads / lanes;
  static constexpr int per_row = min_of(BlockCols / Size, Tiles::threads);  // In threads.
  // A thread's vectors in flight lie along a row if that is long, and else down a column.
  static constexpr int count = 4;
  static constexpr bool is_long = per_row == Tiles::threads;
  static constexpr int rows_at_once = Tiles::threads / per_row, cols_at_once = per_row * Size;
  static constexpr int row_step = is_long ? 0 : rows_at_once, col_step = is_long ? cols_at_once : 0;

 public:
  static constexpr int lds_bytes = 4 * groups;
  using Tiles::Tiles;

  CK_DEVICE void run() const {
    const Tile tile = this->own_tile();
    const int thread = arch::thread_index();
    std::byte* const lds = arch::shared_memory<lds_bytes>();
    arch::begin_kernel();
    std::uint32_t amax = 0;
    for_each_vector(tile, [&](const Vector& vector, int /*row*/, int /*col*/)
                              CK_INLINE { amax = max_of(amax, amax_of(vector)); });
    amax = arch::max_over_lanes<lanes>(amax);
    if (thread % lanes == 0) arch::lds_store(lds + thread / lanes * sizeof amax, amax);
    arch::barrier();
    const auto scale = this->output_.scale_for(amax_of(arch::lds_load<Vec<float, groups>>(lds)));
    if (thread == 0) this->output_.store_scale(scale, tile.batch, tile.place_row, tile.place_col);
    for_each_vector(tile, [&](const Vector& vector, int row, int col) CK_INLINE {
      if (row < tile.end_row && col < tile.end_col)
        this->output_.store(vector, scale, tile.batch, row, col, tile.end_col - col);
    });
  }

 private:
  // It also visits some places past the edge.
  template <class F>
  CK_DEVICE void for_each_vector(const Tile& tile, const F& visit) const {
    const int thread = arch::thread_index();
    CK_NO_UNROLL
    for (int row = tile.row + thread / per_row; row < tile.end_row;
         row += max_of(count * row_step, rows_at_once)) {
      CK_NO_UNROLL
      for (int col = tile.col + thread % per_row * Size; col < tile.end_col;
           col += max_of(count * col_step, cols_at_once)) {
        Vector vectors[count];
        this->template load<row_step, col_step>(vectors, tile, row, col);
        CK_UNROLL
        for (int i = 0; i < count; ++i) visit(vectors[i], row + i * row_step, col + i * col_step);
      }
    }
  }
};

template <class In, class Element, class Scale, bool InVectors, int BlockRows, int BlockCols>
using QuantizeKernel =
    std::conditional_t<BlockRows == 1 && BlockCols >= quantize_vector &&
                           BlockCols <= longest_short_block,
                       ShortBlockKernel<In, Element, Scale, InVectors, BlockCols>,
                       AnyBlockKernel<In, Element, Scale, InVectors, BlockRows, BlockCols>>;

}  // namespace ck::inline v1::detail
