// The copy that Hopper's copy engine makes.
#pragma once

#include <limits>

#include "ck/arch/nvidia/tma.hpp"
#include "ck/core/matrix.hpp"

namespace ck::inline v1::detail {

// Into a WgmmaTile. The Sharers of a cluster that need the same tile each fetch a part of its lines
// for all. Only InCluster can a block lie wholly past the matrix.
template <class Tile, int Sharers, bool InCluster>
class TmaCopy {
  static constexpr bool along_k = Tile::along_k;
  static constexpr int box_lines = (along_k ? Tile::rows : Tile::depth) / Sharers;

 public:
  // What one block fetches of a panel's tiles.
  struct Share {
    const arch::TensorMap* map;  // Null if nothing.
    BatchIndex batch;
    int row, first_line;
    int bytes;  // That all sharers bring together.
  };

  // Filling the rows past a matrix with zeros takes longer than loading real ones. So if tiles
  // start `on_grid`, at multiples of their height, a second map with a shorter box serves the last.
  Status describe(const void* data, const Storage& storage, std::int64_t rows, std::int64_t k,
                  std::int64_t batch, std::int64_t outer_batch, bool on_grid = true) {
    batched_ = storage.batch_stride != 0;
    outer_batched_ = storage.outer_stride != 0;
    if (along_k && on_grid) end_row_ = static_cast<int>(rows);
    const auto encode = [&](arch::TensorMap& map, int lines) {
      return arch::encode(map,
                          {data, along_k ? k : rows, along_k ? rows : k, batched_ ? batch : 1,
                           outer_batched_ ? outer_batch : 1, storage.ld, storage.batch_stride,
                           storage.outer_stride, Tile::line_length, lines, Tile::element_bytes});
    };
    if (end_row_ % box_lines != 0) {
      if (Status status = encode(edge_map_, end_row_ % box_lines); !status) return status;
    }
    return end_row_ < box_lines ? Status{} : encode(map_, box_lines);
  }

  template <class F>
  CK_DEVICE void for_each_map(const F& visit) const {
    if (end_row_ >= box_lines) visit(map_);
    if (end_row_ % box_lines != 0) visit(edge_map_);
  }

  [[nodiscard]] CK_DEVICE Share share(BatchIndex batch, int row, int sharer) const {
    batch = {batched_ ? batch.inner : 0, outer_batched_ ? batch.outer : 0};
    Share share{&map_, batch, row, sharer * box_lines, Tile::bytes};
    if (along_k && end_row_ - row < Tile::rows) {
      const int own_rows = end_row_ - row - share.first_line;
      if (own_rows < box_lines) share.map = own_rows > 0 ? &edge_map_ : nullptr;
      share.bytes = max_of(end_row_ - row, 0) * Tile::line_bytes;
    }
    return share;
  }

  CK_DEVICE static void prefetch(const Share& share, int k) {
    CK_UNROLL
    for (int block = 0; block < Tile::blocks; ++block) {
      arch::prefetch_box(*share.map, origin(share, k, block));
    }
  }

  // To each block that has a bit in `sharers`.
  CK_DEVICE static void load(std::uint32_t tile, const Share& share, int k, arch::Mbarrier full,
                             std::uint16_t sharers) {
    if (InCluster && share.map == nullptr) return;
    CK_UNROLL
    for (int block = 0; block < Tile::blocks; ++block) {
      const std::uint32_t to =
          tile + block * Tile::block_bytes + share.first_line * Tile::line_bytes;
      if constexpr (Sharers == 1) {
        arch::load_box(to, *share.map, origin(share, k, block), full);
      } else {
        arch::multicast_box(to, *share.map, origin(share, k, block), full, sharers);
      }
    }
  }

 private:
  CK_DEVICE static arch::BoxOrigin origin(const Share& share, int k, int block) {
    return {along_k ? k : share.row + block * Tile::line_length,
            (along_k ? share.row : k) + share.first_line, share.batch};
  }

  arch::TensorMap map_{}, edge_map_{};
  int end_row_ = std::numeric_limits<int>::max() / box_lines * box_lines;  // No edge.
  bool batched_ = false, outer_batched_ = false;  // A map has one matrix where the stride is 0.
};

}  // namespace ck::inline v1::detail
