// Loads the K tiles of one operand with TMA, the tensor copy engine.
#pragma once

#include <limits>

#include "ck/arch/nvidia/tma.hpp"
#include "ck/kernel/hopper/wgmma_tile.hpp"

namespace ck::inline v1::detail {

// The Tile is a WgmmaTile, and each of its subtiles is one box of the tensor map. In a cluster,
// several thread blocks (the Sharers) need the same tile. Each then loads a share of its lines, and
// multicasts that to all of them. Only InCluster can a thread block's tile lie wholly past the
// matrix's edge, since the scheduler hands out the tiles of whole clusters.
template <concepts::Tile Tile, int Sharers, bool InCluster>
class TmaCopy {
  static constexpr bool k_major = Tile::k_major;
  static constexpr int box_lines = (k_major ? Tile::rows : Tile::depth) / Sharers;

 public:
  // What this thread block loads of each K tile of one job.
  struct Share {
    const arch::TensorMap* map;  // Null if the share lies wholly past the edge.
    BatchIndex batch;
    int row, first_line;
    int bytes;  // That all sharers load together, which the stage's barrier must expect.
  };

  // Encodes the tensor maps, on the host. TMA takes longer to fill rows past a matrix's edge with
  // zeros than to load real ones. So if the tiles start at multiples of their height (`on_grid`),
  // as all but experts' do, a second map with a shorter box serves the last tile.
  Status prepare(const void* data, const Storage& storage, std::int64_t rows, std::int64_t k,
                 std::int64_t batch, std::int64_t outer_batch, bool on_grid = true) {
    batched_ = storage.batch_stride != 0;
    outer_batched_ = storage.outer_stride != 0;
    if (k_major && on_grid) end_row_ = static_cast<int>(rows);
    const auto encode = [&](arch::TensorMap& map, int lines) {
      return arch::encode(map,
                          {data, k_major ? k : rows, k_major ? rows : k, batched_ ? batch : 1,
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
    if (k_major && end_row_ - row < Tile::rows) {
      const int own_rows = end_row_ - row - share.first_line;
      if (own_rows < box_lines) share.map = own_rows > 0 ? &edge_map_ : nullptr;
      share.bytes = max_of(end_row_ - row, 0) * Tile::line_bytes;
    }
    return share;
  }

  // Brings the share of the K tile at `k` into L2.
  CK_DEVICE static void prefetch(const Share& share, int k) {
    CK_UNROLL
    for (int subtile = 0; subtile < Tile::subtiles; ++subtile) {
      arch::prefetch_box(*share.map, origin(share, k, subtile));
    }
  }

  // Starts to load the share of the K tile at `k`, for each thread block that has a bit in
  // `sharers`.
  CK_DEVICE static void load(std::uint32_t tile, const Share& share, int k, arch::Mbarrier full,
                             std::uint16_t sharers) {
    if (InCluster && share.map == nullptr) return;
    CK_UNROLL
    for (int subtile = 0; subtile < Tile::subtiles; ++subtile) {
      const std::uint32_t to =
          tile + subtile * Tile::subtile_bytes + share.first_line * Tile::line_bytes;
      if constexpr (Sharers == 1) {
        arch::load_box(to, *share.map, origin(share, k, subtile), full);
      } else {
        arch::multicast_box(to, *share.map, origin(share, k, subtile), full, sharers);
      }
    }
  }

 private:
  CK_DEVICE static arch::BoxOrigin origin(const Share& share, int k, int subtile) {
    return {k_major ? k : share.row + subtile * Tile::line_length,
            (k_major ? share.row : k) + share.first_line, share.batch};
  }

  arch::TensorMap map_{}, edge_map_{};
  // Where no edge map is used, this stays a multiple of the box that no tile reaches.
  int end_row_ = std::numeric_limits<int>::max() / box_lines * box_lines;
  bool batched_ = false, outer_batched_ = false;  // A map has one matrix where the stride is 0.
};

}  // namespace ck::inline v1::detail
