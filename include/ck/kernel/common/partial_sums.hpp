// The sums of a cut tile, on their way through the workspace.
#pragma once

#include "ck/arch/arch.hpp"
#include "ck/kernel/common/scheduler.hpp"

namespace ck::inline v1::detail {

// Stands in for the Epilogue. Rows are padded to whole chunks, so no access is narrower.
template <class Epilogue>
class PartialSums {
 public:
  using Accumulator = typename Epilogue::Accumulator;
  using Run = typename Epilogue::Run;
  static constexpr int run = Epilogue::run;

  PartialSums(const GemmCall& call, const KCuts& cuts)
      : data_(static_cast<Accumulator*>(call.workspace)),
        ld_(cuts.partial_ld),
        n_(static_cast<int>(call.problem.n)) {}

  [[nodiscard]] CK_DEVICE PartialSums at(std::int64_t partial) const {
    PartialSums moved = *this;
    moved.first_ = partial;
    return moved;
  }

  [[nodiscard]] CK_DEVICE bool covers(int col) const { return col < n_; }

  [[nodiscard]] CK_DEVICE Accumulator* address(int row, int col) const {
    return data_ + (first_ + std::int64_t{row} * ld_ + col);
  }

  CK_DEVICE void operator()(const Run& sums, BatchIndex /*batch*/, int row, int col) const {
    const auto pieces = bit_cast<Vec<Chunk, chunks>>(sums);
    CK_UNROLL
    for (int i = 0; i < chunks; ++i) {
      if (col + i * per_chunk >= n_) break;
      arch::global_store(reinterpret_cast<Chunk*>(address(row, col)) + i, pieces[i]);
    }
  }

  // Past the matrix's edge, the run holds junk.
  [[nodiscard]] CK_DEVICE Run load(int row, int col) const {
    Vec<Chunk, chunks> pieces;
    CK_UNROLL
    for (int i = 0; i < chunks; ++i) {
      const int nearest = col + i * per_chunk < n_ ? i : 0;
      pieces[i] = arch::global_load(reinterpret_cast<const Chunk*>(address(row, col)) + nearest);
    }
    return bit_cast<Run>(pieces);
  }

 private:
  static constexpr int per_chunk = chunk_bytes / int{sizeof(Accumulator)};
  static constexpr int chunks = run / per_chunk;

  Accumulator* data_;
  std::int64_t first_ = 0;
  int ld_;
  int n_;
};

}  // namespace ck::inline v1::detail
