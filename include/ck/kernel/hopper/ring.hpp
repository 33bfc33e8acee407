// The ring of stages in shared memory, which the producers fill and the consumers multiply.
#pragma once

#include "ck/arch/nvidia/tma.hpp"
#include "ck/kernel/hopper/plan.hpp"
#include "ck/kernel/hopper/wgmma_tile.hpp"
#include "ck/tile/fragment.hpp"

namespace ck::inline v1::detail {

// A position in the ring. Each stage holds a K tile of A and of B, and has two mbarriers: producers
// signal "full", and consumers signal "empty". A wait names the parity of the barrier's phase,
// which flips with each trip round the ring. Producers wait on the opposite parity, so that all
// stages count as empty on the first trip.
template <int Stages, int StageBytes, int BarriersOffset>
struct RingCursor {
  std::uint32_t ring;  // Its address in shared memory.
  int stage = 0;
  int phase = 0;

  [[nodiscard]] CK_DEVICE int offset() const { return stage * StageBytes; }
  [[nodiscard]] CK_DEVICE arch::Mbarrier full() const {
    return {ring + BarriersOffset + 8 * stage};
  }
  [[nodiscard]] CK_DEVICE arch::Mbarrier empty() const { return {full().address + 8 * Stages}; }

  template <int Count = 1>
  CK_DEVICE void advance() {
    stage += Count;
    if (Count == 1 ? stage == Stages : stage >= Stages) {
      stage = Count == 1 ? 0 : stage - Stages;
      phase ^= 1;
    }
  }

  CK_DEVICE void skip(unsigned count) {
    phase ^= (stage + count) / Stages % 2;
    stage = (stage + count) % Stages;
  }
};

// The tiles that a stage holds, and where this thread block sits in its cluster.
template <HopperPlan P>
struct Ring {
  using Element = TypeOf<P.lds_type>;
  using Cursor = RingCursor<P.ring_stages, P.stage_bytes(), P.barriers_offset()>;
  static constexpr int tile_m = P.tile.m, tile_n = P.tile.n, tile_k = P.tile.k;
  static constexpr int cluster_m = P.cluster.m, cluster_n = P.cluster.n;
  static constexpr int cluster_size = P.cluster_size();
  static constexpr int scales_offset = P.scales_offset(), scale_bytes = P.scale_bytes();
  using A = WgmmaTile<Element, tile_m, tile_k, wgmma_rows, P.a.order == Major::k, P.planes>;
  using B =
      WgmmaTile<Element, tile_n, tile_k, P.cols_per_matrix(), P.b.order == Major::k, P.planes>;
  // The part of an operand's tile that one matrix in memory fills: all of it, or a half.
  template <Side S>
  using MatrixTile =
      std::conditional_t<S == Side::a, A,
                         WgmmaTile<Element, tile_n / P.matrices_of_b(), tile_k, P.cols_per_matrix(),
                                   P.b.order == Major::k, P.planes>>;

  // The scales of a stage, in the block's shared memory.
  CK_DEVICE static std::byte* scales_of(std::byte* lds, Cursor at) {
    return lds + scales_offset + at.stage * scale_bytes;
  }

  CK_DEVICE static int rank_m() { return static_cast<unsigned>(arch::block_index()) % cluster_m; }
  CK_DEVICE static int rank_n() {
    return static_cast<unsigned>(arch::block_index()) / cluster_m % cluster_n;
  }
};

}  // namespace ck::inline v1::detail
