// From sums to the output. An epilogue takes runs of a row: see drain.hpp.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/gemm/call.hpp"

namespace ck::inline v1::detail {

// A batch of row-major matrices whose element type is known at the time of access.
class RowMajorTensor {
 public:
  RowMajorTensor(const void* data, const Storage& storage, std::int64_t batch, int element_bytes)
      : data_(const_cast<void*>(data)),
        ld_(storage.ld),
        batch_stride_(batch > 1 ? storage.batch_stride : 0),
        aligned_(in_whole_chunks(data, ld_ | batch_stride_, element_bytes)) {}

  [[nodiscard]] bool aligned() const { return aligned_; }

  template <class T>
  [[nodiscard]] CK_DEVICE T* at(int batch, int row, int col) const {
    return static_cast<T*>(data_) + batch * batch_stride_ + row * ld_ + col;
  }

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
    values = converted<Value>(run);
  }

  template <class T, class Value, int N>
  CK_DEVICE void store(const Vec<Value, N>& values, int batch, int row, int col, int count) const {
    T* to = at<T>(batch, row, col);
    const Vec<T, N> run = converted<T>(values);
    if (aligned_ && count >= N) return arch::global_store(reinterpret_cast<Vec<T, N>*>(to), run);
    CK_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < count) arch::global_store(to + i, run[i]);
    }
  }

 private:
  void* data_;
  std::int64_t ld_;
  std::int64_t batch_stride_;
  bool aligned_;
};

// D = alpha * sum + beta * C, rounded once, to Narrow or to the accumulator's type. Choosing
// between those at run time lets one kernel serve both.
template <class Narrow>
class LinearEpilogue {
 public:
  using Output = Narrow;
  using Accumulator = AccumulatorOf<Narrow>;
  static constexpr int run = min_of(chunk_bytes / int{sizeof(Narrow)}, 8);
  using Run = Vec<Accumulator, run>;

  LinearEpilogue(const GemmProblem& p, const GemmCall& call)
      : c_(call.c, p.c, p.batch, info(p.output).bytes),
        d_(call.d, p.d, p.batch, info(p.output).bytes),
        n_(static_cast<int>(p.n)),
        alpha_(from_scalar<Accumulator>(p.alpha)),
        beta_(from_scalar<Accumulator>(p.beta)),
        scales_(p.alpha != 1),
        reads_c_(p.reads_c()),
        wide_(p.output != data_type<Narrow>),
        regular_(!wide_ && d_.aligned() && (c_.aligned() || !reads_c_)) {}

  // Whether the output is narrow, and it and any C lie in whole chunks.
  [[nodiscard]] bool suits_boxes() const { return regular_; }
  [[nodiscard]] CK_DEVICE bool reads_c() const { return reads_c_; }
  [[nodiscard]] CK_DEVICE Accumulator alpha() const { return alpha_; }

  [[nodiscard]] CK_DEVICE bool covers(int col) const { return col < n_; }

  // Takes any run that it covers.
  CK_DEVICE void operator()(const Run& sums, int batch, int row, int col) const {
    const bool wide = !std::is_same_v<Narrow, Accumulator> && wide_;
    const int count = n_ - col;
    Run c{};
    if (reads_c_) {
      wide ? c_.load<Accumulator>(c, batch, row, col, count)
           : c_.load<Narrow>(c, batch, row, col, count);
    }
    const Run result = combine(sums, c);
    wide ? d_.store<Accumulator>(result, batch, row, col, count)
         : d_.store<Narrow>(result, batch, row, col, count);
  }

  // The same in two steps, so that several loads can be under way at once. Only for runs that are
  // one access each, as all are up to a regular column.
  using Fetched = Vec<Narrow, run>;
  static constexpr int fetches_at_once = 4;

  [[nodiscard]] CK_DEVICE bool is_regular_up_to(int col) const {
    return regular_ && min_of(col, n_) % run == 0;
  }

  CK_DEVICE void fetch(Fetched& c, int batch, int row, int col) const {
    if (reads_c_) c = arch::global_load(reinterpret_cast<Fetched*>(c_.at<Narrow>(batch, row, col)));
  }

  CK_DEVICE void finish(const Run& sums, const Fetched& c, int batch, int row, int col) const {
    arch::global_store(reinterpret_cast<Fetched*>(d_.at<Narrow>(batch, row, col)),
                       converted<Narrow>(combine(sums, converted<Accumulator>(c))));
  }

 private:
  [[nodiscard]] CK_DEVICE Run combine(Run sums, const Run& c) const {
    if (scales_) {
      CK_UNROLL
      for (int i = 0; i < run; ++i) sums[i] = multiply(alpha_, sums[i]);
    }
    if (reads_c_) {
      CK_UNROLL
      for (int i = 0; i < run; ++i) sums[i] = multiply_add(beta_, c[i], sums[i]);
    }
    return sums;
  }

  RowMajorTensor c_, d_;
  int n_;
  Accumulator alpha_, beta_;
  bool scales_;
  bool reads_c_;
  bool wide_;
  bool regular_;
};

}  // namespace ck::inline v1::detail
