// The partial accumulators of split-K slices, in the workspace.
#pragma once

#include "ck/kernel/common/epilogue.hpp"
#include "ck/kernel/common/k_split.hpp"

namespace ck::inline v1::detail {

// A GEMM kernel stores a slice through this in place of its Epilogue, and ReduceKernel loads it
// back. Rows are padded to whole chunks, so no access needs to be narrowed at the edge.
template <concepts::Epilogue Epilogue>
class Partials {
 public:
  using Accumulator = typename Epilogue::Accumulator;
  using Vector = AccumulatorVector<Epilogue>;
  static constexpr int vector_size = Epilogue::vector_size;

  Partials(const GemmCall& call, const KSplit& split)
      : data_(static_cast<Accumulator*>(call.workspace)),
        ld_(split.partial_ld),
        n_(static_cast<int>(call.problem.n)) {}

  // Selects a slice by its Work::partial_offset.
  [[nodiscard]] CK_DEVICE Partials at(std::int64_t offset) const {
    Partials moved = *this;
    moved.first_ = offset;
    return moved;
  }

  [[nodiscard]] CK_DEVICE bool covers(int col) const { return col < n_; }

  [[nodiscard]] CK_DEVICE Accumulator* address(int row, int col) const {
    return data_ + (first_ + std::int64_t{row} * ld_ + col);
  }

  CK_DEVICE void operator()(const Vector& values, BatchIndex /*batch*/, int row, int col) const {
    const auto pieces = bit_cast<Vec<Chunk, chunks>>(values);
    CK_UNROLL
    for (int i = 0; i < chunks; ++i) {
      if (col + i * per_chunk >= n_) break;
      arch::global_store(reinterpret_cast<Chunk*>(address(row, col)) + i, pieces[i]);
    }
  }

  // Columns past the matrix's edge come back as junk.
  [[nodiscard]] CK_DEVICE Vector load(int row, int col) const {
    Vec<Chunk, chunks> pieces;
    CK_UNROLL
    for (int i = 0; i < chunks; ++i) {
      const int nearest = col + i * per_chunk < n_ ? i : 0;
      pieces[i] = arch::global_load(reinterpret_cast<const Chunk*>(address(row, col)) + nearest);
    }
    return bit_cast<Vector>(pieces);
  }

 private:
  static constexpr int per_chunk = chunk_bytes / int{sizeof(Accumulator)};
  static constexpr int chunks = vector_size / per_chunk;

  Accumulator* data_;
  std::int64_t first_ = 0;
  int ld_;
  int n_;
};

}  // namespace ck::inline v1::detail
