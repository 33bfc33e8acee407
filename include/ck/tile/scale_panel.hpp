// The scales and zero points of the rows that one workgroup multiplies, in global memory.
#pragma once

#include <cstdint>

#include "ck/core/packed_matrix.hpp"
#include "ck/tile/copy.hpp"

namespace ck::inline v1::detail {

// They may have any strides, so they are loaded one by one. Past an edge, the last row or the last
// block stands in, which spares every branch: such a scale meets only zeros, or outputs that are
// never stored.
template <Operand Op>
struct ScalePanel {
  using Scale = TypeOf<Op.scales.type>;

  // In elements. One matrix of scales spans less than 2 GiB.
  struct Strides {
    std::uint32_t row, k;

    [[nodiscard]] CK_DEVICE std::uint32_t offset(int block_row, int block) const {
      return block_row * row + block * k;
    }
  };

  const Scale* scales;
  Strides scale_strides;
  const std::uint8_t* zeros;  // The word that holds the first,
  std::uint32_t first_zero;   // and its place there.
  Strides zero_strides;
  Packing zero_packing;
  int first_row, rows, first_k, last_block;
  RowIndices gather;

  // The row of scales for one of the panel's rows. It is negative if that is gathered from nowhere.
  [[nodiscard]] CK_DEVICE int block_row(int row) const {
    // One scale serves all rows, so it must be read even if this row's index is out of range.
    if constexpr (Op.scales.rows == whole) return 0;
    row = min_of(row, rows - 1);
    const int in_matrix = Op.gathered ? gather.source_of(row, rows) : first_row + row;
    if (Op.gathered && in_matrix < 0) return -1;
    return static_cast<int>(static_cast<unsigned>(in_matrix) / Op.scales.rows);
  }

  // The block that holds one of the panel's k.
  [[nodiscard]] CK_DEVICE int block(int k) const {
    const unsigned in_matrix = static_cast<unsigned>(first_k) + k;
    return Op.scales.k == whole ? 0 : min_of(static_cast<int>(in_matrix / Op.scales.k), last_block);
  }

  // A zero point as it was loaded. zero_of() gives its value, and so waits for the load.
  struct LoadedZero {
    std::uint8_t byte;
    std::uint32_t place;
  };

  // These two read nothing for a negative row.
  [[nodiscard]] CK_DEVICE Scale load_scale(int block_row, int block) const {
    if (Op.gathered && block_row < 0) return {};
    return arch::global_load(scales + scale_strides.offset(block_row, block));
  }

  [[nodiscard]] CK_DEVICE LoadedZero load_zero(int block_row, int block) const {
    if (Op.gathered && block_row < 0) return {};
    const int in_word = zero_packing == Packing::gptq ? block_row & 7 : 0;
    const std::uint32_t place =
        shuffled(first_zero + in_word + zero_strides.offset(block_row - in_word, block),
                 places_in_word(zero_packing));
    return {arch::global_load(zeros + place / 2), place};
  }

  [[nodiscard]] CK_DEVICE std::uint32_t zero_of(LoadedZero loaded) const {
    return ((loaded.byte >> 4 * (loaded.place & 1)) +
            (zero_packing == Packing::minus_one ? 1 : 0)) &
           0xf;
  }
};

}  // namespace ck::inline v1::detail
