// Copies 4-bit elements to the order in which the aligned kernels take them.
#pragma once

#include "ck/kernel/common/operand_copy.hpp"
#include "ck/tile/load_codes.hpp"

namespace ck::inline v1::detail {

// A workgroup takes a tile of rows x K, and a thread one word of it at a time. The tile passes
// through LDS, so that neighbouring lanes read neighbouring bytes in either order, and write them.
template <int Threads = 256>
class RepackKernel {
  static constexpr int tile_rows = 64, tile_words = 32, pitch = 4 * (tile_words + 1);

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = Threads;
  static constexpr int lds_bytes = tile_rows * pitch;
  static constexpr int occupancy = 1;

  // Each line of the copy must have room for whole words.
  explicit RepackKernel(const Repacking& copy)
      : copy_(copy),
        tiles_along_k_(ceil_div(copy.k, 8 * tile_words)),
        tiles_along_rows_(ceil_div(copy.rows, tile_rows)),
        batch_(copy.batch) {}

  [[nodiscard]] std::int64_t workgroups() const {
    return std::int64_t{tiles_along_k_.value()} * tiles_along_rows_.value() * copy_.batch *
           copy_.outer_batch;
  }

  CK_DEVICE void run() const {
    // Each take_digit() returns a remainder, and leaves the quotient in its argument.
    BatchIndex batch{0, arch::block_index()};
    const int first_word = tiles_along_k_.take_digit(batch.outer) * tile_words;
    const int first_row = tiles_along_rows_.take_digit(batch.outer) * tile_rows;
    batch.inner = batch_.take_digit(batch.outer);
    std::byte* const lds = arch::shared_memory<lds_bytes>();
    arch::begin_kernel();

    const auto for_each_word = [&](bool along_k, const auto& visit) CK_INLINE {
      CK_UNROLL
      for (unsigned i = 0; i < tile_rows * tile_words / threads; ++i) {
        const unsigned index = i * threads + arch::thread_index();
        const int row = static_cast<int>(along_k ? index / tile_words : index % tile_rows);
        const int word = static_cast<int>(along_k ? index % tile_words : index / tile_rows);
        if (first_row + row >= copy_.rows || 8 * (first_word + word) >= copy_.k) continue;
        visit(first_row + row, first_word + word, lds + row * pitch + 4 * word);
      }
    };
    for_each_word(copy_.from.k_major, [&](int row, int word, std::byte* staged) CK_INLINE {
      arch::lds_store(staged, load_codes(copy_.from, copy_.batch_strides.offset(batch), row,
                                         8 * word, min_of(copy_.k - 8 * word, 8)));
    });
    arch::barrier();
    for_each_word(true, [&](int row, int word, const std::byte* staged) CK_INLINE {
      std::byte* const line = copy_.to + copy_.to_batch_strides.offset(batch) + row * copy_.to_ld;
      arch::global_store(reinterpret_cast<std::uint32_t*>(line) + word,
                         arch::lds_load<std::uint32_t>(staged));
    });
  }

  static Region output_of(int /*workgroup*/) { return {}; }

 private:
  Repacking copy_;
  Divisor tiles_along_k_, tiles_along_rows_, batch_;
};

}  // namespace ck::inline v1::detail
