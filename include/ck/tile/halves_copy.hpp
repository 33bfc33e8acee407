// The copy for an operand in halves: two copies, each of one matrix to one half of the tile.
#pragma once

#include "ck/tile/copy.hpp"

namespace ck::inline v1::detail {

template <class T>
struct Both {
  T gate, up;
};

// It has whichever members its Copy has, and those do for both halves in turn what they do for one.
template <concepts::Copy Copy>
class HalvesCopy {
  static constexpr int half_bytes = Copy::Tile::bytes;
  static constexpr int half_moves = [] {
    if constexpr (requires { Copy::moves; }) return Copy::moves;
    return 0;
  }();

 public:
  using Tile = HalvesTile<typename Copy::Tile>;
  using Source = typename Copy::Source;
  using Panel = Both<typename Copy::Panel>;
  using Staged = Both<typename Copy::Staged>;
  static constexpr int moves = 2 * half_moves;

  CK_DEVICE HalvesCopy(const Panel& panel, int thread)
      : gate_(panel.gate, thread), up_(panel.up, thread) {}

  CK_DEVICE void read_once() {
    gate_.read_once();
    up_.read_once();
  }

  CK_DEVICE void load(Staged& staged, int first_k, int depth) const {
    gate_.load(staged.gate, first_k, depth);
    up_.load(staged.up, first_k, depth);
  }

  CK_DEVICE void finish(Staged& staged, int depth) const {
    gate_.finish(staged.gate, depth);
    up_.finish(staged.up, depth);
  }

  CK_DEVICE void load_next(Staged& staged, int tiles_left) {
    gate_.load_next(staged.gate, tiles_left);
    up_.load_next(staged.up, tiles_left);
  }

  CK_DEVICE void store(const Staged& staged, std::byte* tile) const {
    gate_.store(staged.gate, tile);
    up_.store(staged.up, tile + half_bytes);
  }

  template <int First, int Last>
  CK_DEVICE void move(Staged& staged, std::byte* tile, int tiles_left) {
    if constexpr (First < half_moves) {
      gate_.template move<First, min_of(Last, half_moves)>(staged.gate, tile, tiles_left);
    }
    if constexpr (Last > half_moves) {
      up_.template move<max_of(First - half_moves, 0), Last - half_moves>(
          staged.up, tile + half_bytes, tiles_left);
    }
  }

  CK_DEVICE static constexpr int direct_loads_in(int first_moves) {
    return Copy::direct_loads_in(first_moves) + Copy::direct_loads_in(first_moves - half_moves);
  }

  CK_DEVICE static Chunk chunk_of(const Staged& staged, int step, int piece, int pieces) {
    const int half = pieces / 2;
    if (piece < half) return Copy::chunk_of(staged.gate, step, piece, half);
    return Copy::chunk_of(staged.up, step, piece - half, half);
  }

 private:
  Copy gate_, up_;
};

}  // namespace ck::inline v1::detail
