// The quick way out of Hopper's kernel for 16-bit outputs: in boxes, by the copy engine.
#pragma once

#include "ck/arch/nvidia/tma.hpp"
#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/gemm/drain.hpp"
#include "ck/gemm/hopper_layout.hpp"
#include "ck/gemm/partial_sums.hpp"

namespace ck::inline v1::detail {

// A warp holds strips of 16 of wgmma's 64 rows. Of each square of a strip, a lane holds four pairs:
// top left, bottom left, top right and bottom right. A box is up to four squares.
inline constexpr int strip_rows = 16;
constexpr int box_cols_for(int cols) { return min_of(power_of_two_in(cols), 64); }

// The output, with a tensor map if the copy engine can write it in boxes of BoxCols.
template <class Epilogue, int BoxCols>
struct HopperOutput {
  arch::TensorMap map;
  Epilogue epilogue;
  PartialSums<Epilogue> partials;
  bool by_tma = false;
  int tma_cols = 0;  // Tiles that reach beyond these go another way.

  Status describe(const GemmCall& call) {
    const GemmProblem& p = call.problem;
    // The engine clips a row only to whole chunks, and takes strides below 2^40 bytes.
    const std::int64_t cols = p.n / 8 * 8;
    by_tma = sizeof(typename Epilogue::Output) == 2 && epilogue.suits_boxes() && cols > 0 &&
             p.d.ld > 0 && max_of(p.d.ld, p.d.batch_stride) < std::int64_t{1} << 39;
    if (!by_tma) return {};
    tma_cols = cols == p.n ? std::numeric_limits<int>::max() : static_cast<int>(cols);
    return arch::encode(
        map, {call.d, cols, p.m, p.batch, p.d.ld, p.d.batch_stride, BoxCols, strip_rows});
  }
};

// Fills a warp's two buffers in turn, and sends them.
template <int BoxCols>
class BoxWriter {
 public:
  CK_DEVICE BoxWriter(std::byte* buffers, int lane) : buffers_(buffers), lane_(lane) {}

  CK_DEVICE static void open() {
    arch::wait_for_stores<1>();
    arch::sync_warp();
  }

  CK_DEVICE void put(int square, const Chunk& pairs) const {
    constexpr int line_bytes = 2 * BoxCols;
    const int plain = lane_ % 16 * line_bytes + lane_ / 16 * chunk_bytes;
    const int own = plain ^ plain / 128 * chunk_bytes % line_bytes;
    arch::store_matrices(buffer() + (own ^ square * 2 * chunk_bytes), pairs);
  }

  CK_DEVICE void send(const arch::TensorMap& map, arch::BoxOrigin at) {
    arch::fence_for_copies();
    arch::sync_warp();
    if (arch::elected()) arch::store_box(map, at, buffer());
    turn_ ^= 1;
  }

 private:
  [[nodiscard]] CK_DEVICE std::uint32_t buffer() const {
    return arch::shared_address(buffers_) + turn_ * HopperLayout::store_buffer_bytes;
  }

  std::byte* buffers_;
  int lane_;
  int turn_ = 0;
};

}  // namespace ck::inline v1::detail
