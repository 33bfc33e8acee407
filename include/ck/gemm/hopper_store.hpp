// From wgmma's accumulators to the output. Each warp holds strips of 16 rows and sends them out by
// itself, through its own two buffers, so warps never wait for each other.
#pragma once

#include "ck/arch/nvidia/tma.hpp"
#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/gemm/epilogue.hpp"
#include "ck/gemm/hopper_layout.hpp"

namespace ck::inline v1::detail {

template <class T, int Cols, class Epilogue>
class HopperStore {
  static constexpr int strip_rows = 16;
  static constexpr int box_cols = min_of(power_of_two_in(Cols), 64);
  static constexpr int buffer_bytes = HopperLayout::store_buffer_bytes;

 public:
  using Sums = float[Cols / 2];

  // What a warp keeps between strips.
  struct Buffers {
    std::byte* memory;
    int lane;
    int turn = 0;
  };

  explicit HopperStore(const Epilogue& epilogue) : epilogue_(epilogue) {}

  Status describe(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    // The engine clips a row only to whole chunks, and takes strides below 2^40 bytes.
    by_tma_ = epilogue_.only_scales() && p.n % 8 == 0 && p.d.ld > 0 &&
              max_of(p.d.ld, p.d.batch_stride) < std::int64_t{1} << 39;
    if (!by_tma_) return {};
    return arch::encode(
        map_, {call.d, p.n, p.m, p.batch, p.d.ld, p.d.batch_stride, box_cols, strip_rows});
  }

  CK_DEVICE void prefetch_map() const {
    if (by_tma_) arch::prefetch(map_);
  }

  CK_DEVICE void write(const Sums& sums, Buffers& buffers, int batch, int row, int col) const {
    by_tma_ ? write_boxes(sums, buffers, batch, row, col)
            : write_slabs(sums, buffers, batch, row, col);
  }

 private:
  // Rounds in registers, and leaves the stores to the copy engine.
  CK_DEVICE void write_boxes(const Sums& sums, Buffers& buffers, int batch, int row,
                             int col) const {
    constexpr int line_bytes = 2 * box_cols;
    const float alpha = epilogue_.alpha();
    const int plain = buffers.lane % 16 * line_bytes + buffers.lane / 16 * chunk_bytes;
    const int own = plain ^ plain / 128 * chunk_bytes % line_bytes;
    CK_UNROLL
    for (int box = 0; box < Cols / box_cols; ++box) {
      const std::uint32_t buffer =
          arch::shared_address(buffers.memory) + buffers.turn * buffer_bytes;
      buffers.turn ^= 1;
      arch::wait_for_stores<1>();
      arch::sync_warp();
      CK_UNROLL
      for (int square = 0; square < box_cols / 16; ++square) {
        const float* from = sums + (box * box_cols + square * 16) / 2;
        Chunk pairs;
        CK_UNROLL
        for (int i = 0; i < 4; ++i)
          pairs[i] = arch::pack_pair<T>(alpha * from[2 * i], alpha * from[2 * i + 1]);
        arch::store_matrices(buffer + (own ^ square * 2 * chunk_bytes), pairs);
      }
      arch::fence_for_copies();
      arch::sync_warp();
      if (arch::elected()) arch::store_box(map_, {col + box * box_cols, row, batch}, buffer);
    }
  }

  // Any other output goes the way of the uniform kernel's.
  CK_DEVICE void write_slabs(const Sums& sums, Buffers& buffers, int batch, int row,
                             int col) const {
    constexpr int cols = min_of(box_cols, 32);
    constexpr Slab slab{strip_rows, cols, 4 * (cols + 8)};
    constexpr int pitch = slab.pitch_bytes;
    std::byte* own = buffers.memory + buffers.lane / 4 * pitch + buffers.lane % 4 * 8;
    CK_NO_UNROLL
    for (int pass = 0; pass < Cols / cols; ++pass) {
      arch::sync_warp();
      static_for<Cols / cols>([&](auto part) {
        if (part.value != pass) return;
        CK_UNROLL
        for (int i = 0; i < cols / 4; ++i) {
          const float* from = sums + part.value * cols / 2 + 2 * i;
          arch::lds_store(own + i % 2 * 8 * pitch + i / 2 * 32, Vec<float, 2>{from[0], from[1]});
        }
      });
      arch::sync_warp();
      drain_slab<slab, 32>(epilogue_, buffers.memory, buffers.lane, batch, row, col + pass * cols);
    }
  }

  arch::TensorMap map_;
  Epilogue epilogue_;
  bool by_tma_ = false;
};

}  // namespace ck::inline v1::detail
