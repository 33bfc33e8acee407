// From sums to the output. Kernels pass their accumulators through LDS in row-major slabs, so an
// epilogue sees runs of a row, whatever the instruction, and one short loop serves every case.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/gemm/call.hpp"
#include "ck/tile/slab.hpp"

namespace ck::inline v1::detail {

// A batch of row-major matrices whose element type is known at the time of access.
class RowMajorTensor {
 public:
  RowMajorTensor(const void* data, const Storage& storage, std::int64_t batch, int element_bytes)
      : data_(const_cast<void*>(data)),
        ld_(storage.ld),
        batch_stride_(batch > 1 ? storage.batch_stride : 0),
        aligned_((reinterpret_cast<std::uintptr_t>(data) | (ld_ | batch_stride_) * element_bytes) %
                     chunk_bytes ==
                 0) {}

  [[nodiscard]] bool aligned() const { return aligned_; }

  // Both take the first `count` values of a run whose column is a multiple of N.
  template <class T, class Value, int N>
  CK_DEVICE void load(Vec<Value, N>& values, int batch, int row, int col, int count) const {
    const T* from = at<T>(batch, row, col);
    Vec<T, N> run;
    if (aligned_ && count >= N) {
      run = arch::global_load(reinterpret_cast<const Vec<T, N>*>(from));
    } else {
      CK_UNROLL
      for (int i = 0; i < N; ++i) run[i] = arch::global_load(from + min_of(i, count - 1));
    }
    CK_UNROLL
    for (int i = 0; i < N; ++i) values[i] = static_cast<Value>(run[i]);  // NOLINT(*-char-misuse)
  }

  template <class T, class Value, int N>
  CK_DEVICE void store(const Vec<Value, N>& values, int batch, int row, int col, int count) const {
    T* to = at<T>(batch, row, col);
    Vec<T, N> run;
    CK_UNROLL
    for (int i = 0; i < N; ++i) run[i] = static_cast<T>(values[i]);
    if (aligned_ && count >= N) return arch::global_store(reinterpret_cast<Vec<T, N>*>(to), run);
    CK_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < count) arch::global_store(to + i, run[i]);
    }
  }

 private:
  template <class T>
  [[nodiscard]] CK_DEVICE T* at(int batch, int row, int col) const {
    return static_cast<T*>(data_) + batch * batch_stride_ + row * ld_ + col;
  }

  void* data_;
  std::int64_t ld_;
  std::int64_t batch_stride_;
  bool aligned_;
};

// D = alpha * sum + beta * C, rounded once, to the input's type or the accumulator's. Choosing
// between those at run time lets one kernel serve both, and write the partial sums of split-K.
template <class Input>
class LinearEpilogue {
 public:
  using Accumulator = AccumulatorOf<Input>;
  static constexpr int run = min_of(chunk_bytes / int{sizeof(Input)}, 8);
  using Run = Vec<Accumulator, run>;

  LinearEpilogue(const GemmProblem& p, const void* c, void* d)
      : c_(c, p.c, p.batch, info(p.output).bytes),
        d_(d, p.d, p.batch, info(p.output).bytes),
        m_(static_cast<int>(p.m)),
        n_(static_cast<int>(p.n)),
        alpha_(from_scalar<Accumulator>(p.alpha)),
        beta_(from_scalar<Accumulator>(p.beta)),
        scales_(p.alpha != 1),
        reads_c_(p.reads_c()),
        wide_(p.output != p.input) {}

  // Whether the output is just the scaled sum, in the input's type and in whole chunks.
  [[nodiscard]] bool only_scales() const { return !reads_c_ && !wide_ && d_.aligned(); }
  [[nodiscard]] CK_DEVICE Accumulator alpha() const { return alpha_; }

  [[nodiscard]] CK_DEVICE bool covers(int row, int col) const { return row < m_ && col < n_; }

  CK_DEVICE void operator()(Run sums, int batch, int row, int col) const {
    const bool wide = !std::is_same_v<Input, Accumulator> && wide_;
    const int count = n_ - col;
    if (scales_) {
      CK_UNROLL
      for (int i = 0; i < run; ++i) sums[i] = multiply(alpha_, sums[i]);
    }
    if (reads_c_) {
      Run c;
      wide ? c_.load<Accumulator>(c, batch, row, col, count)
           : c_.load<Input>(c, batch, row, col, count);
      CK_UNROLL
      for (int i = 0; i < run; ++i) sums[i] = multiply_add(beta_, c[i], sums[i]);
    }
    wide ? d_.store<Accumulator>(sums, batch, row, col, count)
         : d_.store<Input>(sums, batch, row, col, count);
  }

 private:
  RowMajorTensor c_, d_;
  int m_, n_;
  Accumulator alpha_, beta_;
  bool scales_;
  bool reads_c_;
  bool wide_;
};

// Gives all of a slab's sums to the epilogue.
template <Slab S, int Threads, class Epilogue>
CK_DEVICE void drain_slab(const Epilogue& epilogue, const std::byte* slab, int thread, int batch,
                          int first_row, int first_col) {
  constexpr unsigned runs_per_row = S.cols / Epilogue::run;
  CK_NO_UNROLL
  for (unsigned i = thread; i < S.rows * runs_per_row; i += Threads) {
    const auto row = static_cast<int>(i / runs_per_row);
    const auto col = static_cast<int>(i % runs_per_row) * Epilogue::run;
    if (!epilogue.covers(first_row + row, first_col + col)) continue;
    epilogue(read_slab<S, typename Epilogue::Accumulator, Epilogue::run>(slab, row, col), batch,
             first_row + row, first_col + col);
  }
}

}  // namespace ck::inline v1::detail
