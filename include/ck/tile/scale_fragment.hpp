// What one lane holds of a ScaleTile for one step of the main loop.
#pragma once

#include "ck/arch/arch.hpp"
#include "ck/tile/scale_tile.hpp"

namespace ck::inline v1::detail {

// Which scales a lane needs of those that one instruction covers.
struct ScaleMap {
  Layout lane_row;      // Its first row,
  Layout value_row;     // how far the row of each of its values lies from that,
  Layout lane_block{};  // and its block, if the instruction takes several.
  int mma_rows, waves;  // As in the operand's own fragment.
  int step_k, block_k;
};

// T is float for scales, a byte for the scaled MFMA's, and a word for zero points.
template <class T, ScaleTile Tile, ScaleMap Map>
class ScaleFragment {
  static constexpr Layout lane_row = Map.lane_row, lane_block = Map.lane_block;
  static constexpr Layout row_index = Map.value_row.compact(),
                          row_of_index = Map.value_row.distinct();
  static constexpr bool by_row = Tile.group == 1;
  static constexpr int pitch = Tile.pitch(), rows_per_repeat = Map.waves * Map.mma_rows;
  // One entry may serve several repeats, or a repeat may need several entries.
  static constexpr int repeats_per_entry = max_of(Tile.group / rows_per_repeat, 1);
  static constexpr int per_repeat = by_row ? Map.value_row.distinct_offsets() : 1;
  static constexpr int count =
      Tile.entries * Tile.group / rows_per_repeat / repeats_per_entry * per_repeat;
  static constexpr int width =
      by_row && row_of_index.modes[0].stride == 1 ? min_of(row_of_index.modes[0].extent, 4) : 1;

 public:
  using Held = std::conditional_t<sizeof(T) == 1, int, T>;  // A register for each.
  static constexpr int reads = count / width;

  // A step counts those of all waves along K.
  CK_DEVICE static int first_offset(int lane, int wave, int step) {
    const int entry =
        by_row ? wave * Map.mma_rows + apply<lane_row>(lane) : wave * Map.mma_rows / Tile.group;
    return entry * int{sizeof(T)} + (block_of(step) + apply<lane_block>(lane)) * pitch;
  }

  // `from` is the tile plus first_offset().
  template <int First, int Last>
  CK_DEVICE void read(const std::byte* from, int step) {
    CK_UNROLL
    for (int i = First; i < Last; ++i) {
      const int repeat = i * width / per_repeat * repeats_per_entry;
      const int entry =
          repeat * rows_per_repeat / Tile.group + apply<row_of_index>(i * width % per_repeat);
      const auto loaded =
          arch::lds_load<Vec<T, width>>(from + block_of(step) * pitch + entry * int{sizeof(T)});
      CK_UNROLL
      for (int j = 0; j < width; ++j) values_[i * width + j] = loaded[j];
    }
  }

  // For one of the lane's values in a repeat.
  [[nodiscard]] CK_DEVICE Held of(int repeat, int value) const {
    return values_[repeat / repeats_per_entry * per_repeat +
                   (by_row ? apply<row_index>(value) : 0)];
  }

 private:
  CK_DEVICE static int block_of(unsigned step) {
    return Tile.blocks == 1 ? 0 : static_cast<int>(step * Map.step_k / Map.block_k);
  }

  Held values_[count];
};

// For an operand that has none.
struct NoScaleFragment {
  static constexpr int reads = 0;
  CK_DEVICE static int first_offset(int /*lane*/, int /*wave*/, int /*step*/) { return 0; }
  template <int First, int Last>
  CK_DEVICE static void read(const std::byte* /*from*/, int /*step*/) {}
  CK_DEVICE static float of(int /*repeat*/, int /*value*/) { return 1; }
};

}  // namespace ck::inline v1::detail
