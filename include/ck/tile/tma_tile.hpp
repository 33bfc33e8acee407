// An operand's tile as Hopper's copy engine writes it and wgmma reads it.
#pragma once

#include "ck/arch/nvidia/tma.hpp"
#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/core/matrix.hpp"

namespace ck::inline v1::detail {

// Rows x 64 16-bit elements, in the order that they have in global memory: a line for each row if
// K is contiguous, else blocks of a few rows with a line for each k. One instruction reads Extent
// rows. The Sharers of a cluster that need the same tile each fetch a part of its lines for all.
template <int Rows, int Extent, bool AlongK, int Sharers>
class TmaTile {
  static constexpr int depth = 64;
  static constexpr int line_length = AlongK ? depth : min_of(power_of_two_in(Extent), 64);
  static constexpr int line_bytes = 2 * line_length;
  static constexpr int blocks = AlongK ? 1 : Rows / line_length;
  static constexpr int box_lines = (AlongK ? Rows : depth) / Sharers;

 public:
  static constexpr int bytes = Rows * depth * 2;

  Status describe(const void* data, const Storage& storage, std::int64_t rows, std::int64_t k,
                  std::int64_t batch) {
    batched_ = storage.batch_stride != 0;
    return arch::encode(map_, {data, AlongK ? k : rows, AlongK ? rows : k, batched_ ? batch : 1,
                               storage.ld, storage.batch_stride, line_length, box_lines});
  }

  CK_DEVICE void prefetch_map() const { arch::prefetch(map_); }

  CK_DEVICE void prefetch(int batch, int row, int k) const {
    CK_UNROLL
    for (int block = 0; block < blocks; ++block) {
      arch::prefetch_box(
          map_, {AlongK ? k : row + block * line_length, AlongK ? row : k, batched_ ? batch : 0});
    }
  }

  // This block is number `sharer` of those that have a bit in `sharers`.
  CK_DEVICE void load(std::uint32_t tile, int batch, int row, int k, arch::Mbarrier full,
                      int sharer, std::uint16_t sharers) const {
    const int first_line = sharer * box_lines;
    CK_UNROLL
    for (int block = 0; block < blocks; ++block) {
      const std::uint32_t to = tile + block * (bytes / blocks) + first_line * line_bytes;
      const arch::BoxOrigin at{AlongK ? k : row + block * line_length,
                               (AlongK ? row : k) + first_line, batched_ ? batch : 0};
      if constexpr (Sharers == 1) {
        arch::load_box(to, map_, at, full);
      } else {
        arch::multicast_box(to, map_, at, full, sharers);
      }
    }
  }

  CK_DEVICE static std::uint64_t descriptor(std::uint32_t address) {
    return arch::wgmma_descriptor(address, line_bytes, AlongK ? 0 : bytes / blocks);
  }

  // Of an instruction's first element: `row` is a multiple of Extent, and `k` of 16.
  CK_DEVICE static constexpr int offset(int row, int k) {
    return row * depth * 2 + k * (AlongK ? 2 : line_bytes);
  }

 private:
  arch::TensorMap map_;
  bool batched_;
};

}  // namespace ck::inline v1::detail
