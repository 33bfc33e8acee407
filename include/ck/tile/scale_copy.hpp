// Moves the scales and zero points of a K tile from global memory, through registers, to a
// ScaleTile.
#pragma once

#include "ck/tile/halves_copy.hpp"
#include "ck/tile/scale_panel.hpp"
#include "ck/tile/scale_tile.hpp"

namespace ck::inline v1::detail {

// For Entries of the tile. Neighbouring lanes take neighbouring blocks, as they lie in most
// formats.
template <ScaleTile Tile, Operand Op, int Threads, int Entries = Tile.entries>
class ScaleCopy {
  static constexpr int items = Entries * Tile.blocks, rounds = ceil_div(items, Threads);
  static constexpr int pitch = Tile.pitch(), zeros_offset = Tile.zeros_offset();
  static_assert(Threads % Tile.blocks == 0 || Tile.blocks % Threads == 0);

 public:
  using Panel = ScalePanel<Op>;

  struct Staged {
    typename Panel::Scale scales[rounds];
    typename Panel::LoadedZero zeros[Tile.has_zeros ? rounds : 1];
  };

  CK_DEVICE ScaleCopy(const Panel& panel, int thread) : panel_(panel), thread_(thread) {
    CK_UNROLL
    for (int i = 0; i < rounds; ++i) block_rows_[i] = panel.block_row(entry_of(i) * Tile.group);
  }

  // For the K tile that begins at one of the panel's k, which may lie past the end.
  CK_DEVICE void load(Staged& staged, int k) const {
    CK_UNROLL
    for (int i = 0; i < rounds; ++i) {
      const int block = panel_.block(k + (Tile.blocks == 1 ? 0 : block_of(i) * Op.scales.k));
      staged.scales[i] = panel_.load_scale(block_rows_[i], block);
      if constexpr (Tile.has_zeros) staged.zeros[i] = panel_.load_zero(block_rows_[i], block);
    }
  }

  // The tile begins at Offset in a stage. A thread that has no scale to store in a round writes to
  // its own word from Spare on, which is quicker than a branch.
  template <int Offset, int Spare>
  CK_DEVICE void store(const Staged& staged, std::byte* stage) const {
    CK_UNROLL
    for (int i = 0; i < rounds; ++i) {
      const auto place = [&](int first) {
        const int offset = first + block_of(i) * pitch + entry_of(i) * Tile.entry_bytes;
        return stage + (has_item<items, Threads>(thread_, i)
                            ? offset
                            : Spare + 4 * static_cast<int>(thread_));
      };
      if constexpr (Tile.entry_bytes == 1) {
        arch::lds_store(place(Offset), staged.scales[i]);
      } else {
        arch::lds_store(place(Offset), static_cast<float>(staged.scales[i]));
      }
      if constexpr (Tile.has_zeros)
        arch::lds_store(place(Offset + zeros_offset), panel_.zero_of(staged.zeros[i]));
    }
  }

 private:
  [[nodiscard]] CK_DEVICE int block_of(unsigned round) const {
    return static_cast<int>(thread_ % Tile.blocks + round * Threads % Tile.blocks);
  }
  [[nodiscard]] CK_DEVICE int entry_of(unsigned round) const {
    return static_cast<int>(thread_ / Tile.blocks + round * Threads / Tile.blocks);
  }

  Panel panel_;
  unsigned thread_;
  int block_rows_[rounds];
};

// For an operand in halves.
template <ScaleTile Tile, Operand Op, int Threads>
class HalvesScaleCopy {
  using Half = ScaleCopy<Tile, Op, Threads, Tile.entries / 2>;

 public:
  using Panel = Both<typename Half::Panel>;
  using Staged = Both<typename Half::Staged>;

  CK_DEVICE HalvesScaleCopy(const Panel& panel, int thread)
      : gate_(panel.gate, thread), up_(panel.up, thread) {}

  CK_DEVICE void load(Staged& staged, int k) const {
    gate_.load(staged.gate, k);
    up_.load(staged.up, k);
  }

  template <int Offset, int Spare>
  CK_DEVICE void store(const Staged& staged, std::byte* stage) const {
    gate_.template store<Offset, Spare>(staged.gate, stage);
    up_.template store<Offset + Tile.entries / 2 * Tile.entry_bytes, Spare>(staged.up, stage);
  }

 private:
  Half gate_, up_;
};

// For an operand without scales.
struct NoScaleCopy {
  struct Staged {};

  template <class Panel>
  CK_DEVICE NoScaleCopy(const Panel& /*panel*/, int /*thread*/) {}
  CK_DEVICE static void load(Staged& /*staged*/, int /*k*/) {}
  template <int Offset, int Spare>
  CK_DEVICE static void store(const Staged& /*staged*/, std::byte* /*stage*/) {}
};

template <ScaleTile Tile, Operand Op, int Threads>
using ScaleCopyFor =
    std::conditional_t<Tile.entries == 0, NoScaleCopy,
                       std::conditional_t<Op.halves, HalvesScaleCopy<Tile, Op, Threads>,
                                          ScaleCopy<Tile, Op, Threads>>>;

}  // namespace ck::inline v1::detail
