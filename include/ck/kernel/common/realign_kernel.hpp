// Makes the aligned copies of A and B, in one launch. It moves bytes, so it serves every type.
#pragma once

#include "ck/kernel/common/operand_copy.hpp"
#include "ck/tile/unaligned_chunk.hpp"

namespace ck::inline v1::detail {

class RealignKernel {
  static constexpr int chunks_per_thread = 2;

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = 256;
  static constexpr int lds_bytes = 0;
  static constexpr int occupancy = 1;

  RealignKernel(const OperandCopy& a, const OperandCopy& b)
      : a_(a), b_(b), workgroups_of_a_(workgroups_for(a_)) {}

  [[nodiscard]] int workgroups() const { return workgroups_of_a_ + workgroups_for(b_); }

  CK_DEVICE void run() const {
    const int workgroup = arch::block_index();
    arch::begin_kernel();
    workgroup < workgroups_of_a_ ? move(a_, workgroup) : move(b_, workgroup - workgroups_of_a_);
  }

  static Region output_of(int /*workgroup*/) { return {}; }

 private:
  static int workgroups_for(const OperandCopy& copy) {
    return ceil_div(copy.chunks, threads * chunks_per_thread);
  }

  // What follows a line in its last chunk is junk, as it may be in any aligned operand.
  CK_DEVICE static void move(const OperandCopy& copy, int workgroup) {
    const int first = workgroup * threads * chunks_per_thread + arch::thread_index();
    const std::byte* from[chunks_per_thread];
    int bytes[chunks_per_thread];
    const std::byte* end = copy.from.begin;
    CK_UNROLL
    for (int i = 0; i < chunks_per_thread; ++i) {
      // Each take_digit() returns a remainder, and leaves the quotient in its argument.
      BatchIndex batch{0, min_of(first + i * threads, copy.chunks - 1)};
      int position = copy.chunks_per_line.take_digit(batch.outer) * chunk_bytes;
      const int line = copy.lines.take_digit(batch.outer);
      batch.inner = copy.batch.take_digit(batch.outer);
      if (position >= copy.line_bytes) position = 0;
      from[i] = copy.from.begin + copy.batch_strides.offset(batch) + line * copy.ld + position;
      bytes[i] = min_of(copy.line_bytes - position, chunk_bytes);
      end = max_of(end, from[i] + bytes[i]);
    }
    Chunk low[chunks_per_thread], high[chunks_per_thread];
    arch::with_chunk_load(copy.from, end, [&](const auto& load) CK_INLINE {
      CK_UNROLL
      for (int i = 0; i < chunks_per_thread; ++i) {
        const int shift = misalignment(from[i]);
        low[i] = load(from[i] - shift);
        high[i] = load(from[i] - shift + to_last_chunk(shift, bytes[i]));
      }
    });
    CK_UNROLL
    for (int i = 0; i < chunks_per_thread; ++i) {
      if (first + i * threads >= copy.chunks) break;
      arch::global_store(reinterpret_cast<Chunk*>(copy.to) + first + i * threads,
                         shifted(low[i], high[i], misalignment(from[i])));
    }
  }

  OperandCopy a_, b_;
  int workgroups_of_a_;
};

}  // namespace ck::inline v1::detail
