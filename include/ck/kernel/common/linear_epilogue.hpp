// The epilogue of a plain GEMM, D = alpha * A * B + beta * C.
#pragma once

#include <cstdint>

#include "ck/kernel/common/epilogue.hpp"
#include "ck/kernel/common/factors.hpp"

namespace ck::inline v1::detail {

// A batch of row-major matrices in global memory. Each access names the element type, so that one
// kernel can choose between two types at run time.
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

  // load() and store() move the first `count` elements of a vector whose column is a multiple of N.
  // They use one wide access if the tensor is aligned and the vector is whole.
  template <class T, class Value, int N>
  CK_DEVICE void load(Vec<Value, N>& values, BatchIndex batch, int row, int col, int count) const {
    const T* from = at<T>(batch, row, col);
    Vec<T, N> vector;
    if (aligned_ && count >= N) {
      vector = arch::global_load(reinterpret_cast<const Vec<T, N>*>(from));
    } else {
      CK_UNROLL
      for (int i = 0; i < N; ++i) vector[i] = arch::global_load(from + min_of(i, count - 1));
    }
    values = converted<Value>(vector);
  }

  template <class T, class Value, int N>
  CK_DEVICE void store(const Vec<Value, N>& values, BatchIndex batch, int row, int col,
                       int count) const {
    T* to = at<T>(batch, row, col);
    const Vec<T, N> vector = converted<T>(values);
    if (aligned_ && count >= N) return arch::global_store(reinterpret_cast<Vec<T, N>*>(to), vector);
    CK_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < count) arch::global_store(to + i, vector[i]);
    }
  }

 private:
  void* data_;
  std::int64_t ld_;
  BatchStrides batch_strides_;
  bool aligned_;
};

// The result is rounded once, either to Narrow or to the accumulators' type Acc: f16 inputs may
// give f16 or fp32, for example. Choosing between the two at run time lets one kernel serve both.
// Where int8 inputs give a floating-point output, Narrow is the only choice.
template <class Narrow, class Acc = AccumulatorOf<Narrow>>
class LinearEpilogue {
  static constexpr bool may_store_acc =
      std::is_same_v<Acc, AccumulatorOf<Narrow>> && !std::is_same_v<Acc, Narrow>;

 public:
  using Output = Narrow;
  using Accumulator = Acc;
  static constexpr int vector_size = min_of(chunk_bytes / int{sizeof(Narrow)}, 8);
  using Vector = Vec<Acc, vector_size>;

  explicit LinearEpilogue(const GemmCall& call) : LinearEpilogue(call.problem, call) {}

  // Whether the output has the type Output, and it and any C allow 16-byte accesses.
  [[nodiscard]] bool is_aligned() const { return aligned_; }
  [[nodiscard]] CK_DEVICE bool reads_c() const { return reads_c_; }
  [[nodiscard]] CK_DEVICE Acc alpha() const { return scaling_.alpha(); }

  [[nodiscard]] CK_DEVICE bool covers(int col) const { return col < n_; }

  CK_DEVICE void operator()(const Vector& values, BatchIndex batch, int row, int col) const {
    const bool stores_acc = may_store_acc && stores_acc_;
    const int count = n_ - col;
    scaling_.visit([&]<class T>(const Factors<T>& factors) CK_INLINE {
      Vec<T, vector_size> c{};
      if (reads_c_) {
        stores_acc ? c_.load<Acc>(c, batch, row, col, count)
                   : c_.load<Narrow>(c, batch, row, col, count);
      }
      const Vec<T, vector_size> result = combine(factors, converted<T>(values), c);
      stores_acc ? d_.store<Acc>(result, batch, row, col, count)
                 : d_.store<Narrow>(result, batch, row, col, count);
    });
  }

  // The rest makes this a PrefetchingEpilogue, for tiles in which each vector is one access.
  using Fetched = Vec<Narrow, vector_size>;
  static constexpr int fetches_at_once = 4;

  [[nodiscard]] CK_DEVICE bool can_prefetch(int end_col) const {
    return aligned_ && min_of(end_col, n_) % vector_size == 0;
  }

  CK_DEVICE void fetch(Fetched& c, BatchIndex batch, int row, int col) const {
    if (reads_c_) c = arch::global_load(reinterpret_cast<Fetched*>(c_.at<Narrow>(batch, row, col)));
  }

  CK_DEVICE void finish(const Vector& values, const Fetched& c, BatchIndex batch, int row,
                        int col) const {
    scaling_.visit([&]<class T>(const Factors<T>& factors) CK_INLINE {
      arch::global_store(
          reinterpret_cast<Fetched*>(d_.at<Narrow>(batch, row, col)),
          converted<Narrow>(combine(factors, converted<T>(values), converted<T>(c))));
    });
  }

 private:
  LinearEpilogue(const GemmProblem& p, const GemmCall& call)
      : c_(call.c, p.c, info(p.output).bytes),
        d_(call.d, p.d, info(p.output).bytes),
        n_(static_cast<int>(p.n)),
        scaling_(p),
        scales_(p.alpha != 1),
        reads_c_(p.reads_c()),
        stores_acc_(p.output != data_type<Narrow>),
        aligned_(!stores_acc_ && d_.aligned() && (c_.aligned() || !reads_c_)),
        wraps_(p.wraps_int8()) {}

  template <class T>
  [[nodiscard]] CK_DEVICE Vec<T, vector_size> combine(const Factors<T>& factors,
                                                      Vec<T, vector_size> values,
                                                      const Vec<T, vector_size>& c) const {
    if (scales_) {
      CK_UNROLL
      for (int i = 0; i < vector_size; ++i) values[i] = multiply(factors.alpha, values[i]);
    }
    if (reads_c_) {
      CK_UNROLL
      for (int i = 0; i < vector_size; ++i) values[i] = multiply_add(factors.beta, c[i], values[i]);
    }
    if constexpr (std::is_integral_v<T>) {
      if (wraps_) {  // Keeps the low 8 bits, so that the conversion to int8 does not saturate.
        CK_UNROLL
        for (int i = 0; i < vector_size; ++i) values[i] = values[i] << 24 >> 24;
        arch::keep_branch_apart();
      }
    }
    return values;
  }

  RowMajorTensor c_, d_;
  int n_;
  // For int8 inputs, Scaling's Wide type is double. It holds every integer result that could fit an
  // int8, and also takes a floating-point C as it is.
  Scaling<Acc, std::conditional_t<std::is_integral_v<Acc>, double, Acc>> scaling_;
  bool scales_;
  bool reads_c_;
  bool stores_acc_;
  bool aligned_;
  bool wraps_;
};

template <DataType Input, DataType Output>
using LinearEpilogueFor = LinearEpilogue<TypeOf<Output>, AccumulatorOf<TypeOf<Input>>>;

}  // namespace ck::inline v1::detail
