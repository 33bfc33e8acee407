// From sums to the output. An epilogue takes runs of a row: see drain.hpp.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/kernel/common/factors.hpp"

namespace ck::inline v1::detail {

// A batch of row-major matrices whose element type is known at the time of access.
class RowMajorTensor {
 public:
  RowMajorTensor(const void* data, const Storage& storage, int element_bytes)
      : data_(const_cast<void*>(data)),
        ld_(storage.ld),
        batch_strides_(storage.batch_strides()),
        aligned_(in_whole_chunks(data, storage, element_bytes)) {}

  [[nodiscard]] bool aligned() const { return aligned_; }

  template <class T>
  [[nodiscard]] CK_DEVICE T* at(BatchIndex batch, int row, int col) const {
    return static_cast<T*>(data_) + batch_strides_.offset(batch) + row * ld_ + col;
  }

  // Both take the first `count` values of a run whose column is a multiple of N.
  template <class T, class Value, int N>
  CK_DEVICE void load(Vec<Value, N>& values, BatchIndex batch, int row, int col, int count) const {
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
  CK_DEVICE void store(const Vec<Value, N>& values, BatchIndex batch, int row, int col,
                       int count) const {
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
  BatchStrides batch_strides_;
  bool aligned_;
};

// D = alpha * sum + beta * C, rounded once, to Narrow or to Narrow's accumulator. Choosing between
// those at run time lets one kernel serve both. Sum is another type where int8 inputs give reals.
template <class Narrow, class Sum = AccumulatorOf<Narrow>>
class LinearEpilogue {
  static constexpr bool may_be_wide =
      std::is_same_v<Sum, AccumulatorOf<Narrow>> && !std::is_same_v<Sum, Narrow>;

 public:
  using Output = Narrow;
  using Accumulator = Sum;
  static constexpr int run = min_of(chunk_bytes / int{sizeof(Narrow)}, 8);
  using Run = Vec<Sum, run>;

  LinearEpilogue(const GemmProblem& p, const GemmCall& call)
      : c_(call.c, p.c, info(p.output).bytes),
        d_(call.d, p.d, info(p.output).bytes),
        n_(static_cast<int>(p.n)),
        scaling_(p),
        scales_(p.alpha != 1),
        reads_c_(p.reads_c()),
        wide_(p.output != data_type<Narrow>),
        regular_(!wide_ && d_.aligned() && (c_.aligned() || !reads_c_)),
        wraps_(p.wraps_int8()) {}

  // Whether the output is narrow, and it and any C lie in whole chunks.
  [[nodiscard]] bool suits_boxes() const { return regular_; }
  [[nodiscard]] CK_DEVICE bool reads_c() const { return reads_c_; }
  [[nodiscard]] CK_DEVICE Sum alpha() const { return scaling_.alpha(); }

  [[nodiscard]] CK_DEVICE bool covers(int col) const { return col < n_; }

  // Takes any run that it covers.
  CK_DEVICE void operator()(const Run& sums, BatchIndex batch, int row, int col) const {
    const bool wide = may_be_wide && wide_;
    const int count = n_ - col;
    scaling_.visit([&]<class T>(const Factors<T>& factors) CK_INLINE {
      Vec<T, run> c{};
      if (reads_c_) {
        wide ? c_.load<Sum>(c, batch, row, col, count) : c_.load<Narrow>(c, batch, row, col, count);
      }
      const Vec<T, run> result = combine(factors, converted<T>(sums), c);
      wide ? d_.store<Sum>(result, batch, row, col, count)
           : d_.store<Narrow>(result, batch, row, col, count);
    });
  }

  // The same in two steps, so that several loads can be under way at once. Only for runs that are
  // one access each, as all are up to a regular column.
  using Fetched = Vec<Narrow, run>;
  static constexpr int fetches_at_once = 4;

  [[nodiscard]] CK_DEVICE bool is_regular_up_to(int col) const {
    return regular_ && min_of(col, n_) % run == 0;
  }

  CK_DEVICE void fetch(Fetched& c, BatchIndex batch, int row, int col) const {
    if (reads_c_) c = arch::global_load(reinterpret_cast<Fetched*>(c_.at<Narrow>(batch, row, col)));
  }

  CK_DEVICE void finish(const Run& sums, const Fetched& c, BatchIndex batch, int row,
                        int col) const {
    scaling_.visit([&]<class T>(const Factors<T>& factors) CK_INLINE {
      arch::global_store(reinterpret_cast<Fetched*>(d_.at<Narrow>(batch, row, col)),
                         converted<Narrow>(combine(factors, converted<T>(sums), converted<T>(c))));
    });
  }

 private:
  template <class T>
  [[nodiscard]] CK_DEVICE Vec<T, run> combine(const Factors<T>& factors, Vec<T, run> sums,
                                              const Vec<T, run>& c) const {
    if (scales_) {
      CK_UNROLL
      for (int i = 0; i < run; ++i) sums[i] = multiply(factors.alpha, sums[i]);
    }
    if (reads_c_) {
      CK_UNROLL
      for (int i = 0; i < run; ++i) sums[i] = multiply_add(factors.beta, c[i], sums[i]);
    }
    if constexpr (std::is_integral_v<T>) {
      if (wraps_) {
        CK_UNROLL
        for (int i = 0; i < run; ++i) sums[i] = sums[i] << 24 >> 24;
        arch::keep_branch_apart();
      }
    }
    return sums;
  }

  RowMajorTensor c_, d_;
  int n_;
  // A double holds every whole result that could fit an int8, and takes a real C as it is.
  Scaling<Sum, std::conditional_t<std::is_integral_v<Sum>, double, Sum>> scaling_;
  bool scales_;
  bool reads_c_;
  bool wide_;
  bool regular_;
  bool wraps_;
};

template <DataType Input, DataType Output>
using LinearEpilogueFor = LinearEpilogue<TypeOf<Output>, AccumulatorOf<TypeOf<Input>>>;

}  // namespace ck::inline v1::detail
