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
        ld_bytes_(stride_times(storage.ld, element_bytes)),
        batch_strides_(storage.batch_strides()),
        aligned_(in_whole_chunks(data, storage, element_bytes)),
        in_whole_elements_(reinterpret_cast<std::uintptr_t>(data) % element_bytes == 0) {}

  [[nodiscard]] CK_HOST_DEVICE bool aligned() const { return aligned_; }

  // For a call by pointer, which has made this without a matrix.
  CK_DEVICE void move_to(const void* data, int element_bytes) {
    data_ = const_cast<void*>(data);
    aligned_ = aligned_ && in_whole_chunks(data, 0, 1);
    in_whole_elements_ = reinterpret_cast<std::uintptr_t>(data) % element_bytes == 0;
  }

  template <class T>
  [[nodiscard]] CK_DEVICE T* at(BatchIndex batch, int row, int col) const {
    return static_cast<T*>(data_) + batch_strides_.offset(batch) + row * ld_ + col;
  }

  // These move N elements, so many rows and columns from an address that at() gave. They take one
  // access, so several need an aligned tensor, and a column that is a multiple of N.
  template <int N, class T>
  [[nodiscard]] CK_DEVICE Packed<T, N> load(const T* origin, int rows, int cols) const {
    const T* const from = moved(origin, rows, cols);
    if constexpr (N == 1 && is_complex_v<T>) {
      if (!in_whole_elements_) return bit_cast<Packed<T, N>>(arch::global_load(from));
    }
    return arch::global_load(reinterpret_cast<const Packed<T, N>*>(from));
  }

  template <class T, int N>
  CK_DEVICE void store(const Vec<T, N>& values, T* origin, int rows, int cols) const {
    T* const to = moved(origin, rows, cols);
    if constexpr (N == 1 && is_complex_v<T>) {
      if (!in_whole_elements_) return arch::global_store(to, values[0]);
    }
    arch::global_store(reinterpret_cast<Vec<T, N>*>(to), values);
  }

  // Stores those of a VectorGroup's vectors that lie in the output. Each address is one step from
  // the last, and is worked out before the branch.
  template <class T, int N, class Group>
  CK_DEVICE void store_group(const Vec<T, N>* vectors, T* to, const Group& group) const {
    CK_UNROLL
    for (int i = 0; i < Group::count; ++i) {
      const int last = max_of(i - 1, 0);
      to =
          moved(to, group.rows_to(i) - group.rows_to(last), group.cols_to(i) - group.cols_to(last));
      to = static_cast<T*>(arch::opaque_address(to));
      if (group.is_stored(i)) store(vectors[i], to, 0, 0);
    }
  }

 private:
  // It counts in bytes, or the compiler would fold this into at(), and repeat that for each vector.
  template <class T>
  [[nodiscard]] CK_DEVICE T* moved(T* origin, int rows, int cols) const {
    using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
    return reinterpret_cast<T*>(reinterpret_cast<Byte*>(origin) + stride_times(ld_bytes_, rows)) +
           cols;
  }

  void* data_;
  std::int64_t ld_, ld_bytes_;
  BatchStrides batch_strides_;
  bool aligned_;
  bool in_whole_elements_;  // A complex number need only be aligned as its parts are.
};

// How many elements of T a vector has: a chunk of them, but at most 8.
template <class T>
inline constexpr int vector_size_of = min_of(chunk_bytes / int{sizeof(T)}, 8);

// The result is rounded once, either to Narrow or to the accumulators' type Acc: f16 inputs may
// give f16 or fp32, for example. Choosing between the two at run time lets one kernel serve both.
// Where int8 inputs give a floating-point output, Narrow is the only choice.
template <class Narrow, class Acc = AccumulatorOf<Narrow>>
class LinearEpilogue {
  static constexpr bool may_store_acc =
      std::is_same_v<Acc, AccumulatorOf<Narrow>> && !std::is_same_v<Acc, Narrow>;

  // For vectors of Size elements of the output's type T.
  template <class T, int Size>
  struct Sink {
    using Accumulator = Acc;
    using Fetched = Packed<T, Size>;
    static constexpr int size = Size;
    static constexpr int at_once = Size > 1 || sizeof(T) > 4 ? 4 : 8;
    const LinearEpilogue& epilogue;

    struct Origin {
      const T* c;
      T* d;
    };
    [[nodiscard]] CK_DEVICE Origin locate(BatchIndex batch, int row, int col) const {
      return {epilogue.reads_c_ ? epilogue.c_.template at<T>(batch, row, col) : nullptr,
              epilogue.d_.template at<T>(batch, row, col)};
    }

    CK_DEVICE void fetch(Fetched& c, const Origin& origin, int rows, int cols) const {
      c = epilogue.c_.template load<Size>(origin.c, rows, cols);
    }

    // It works on the whole group first, so that each vector's branch holds nothing but a store.
    template <class Group>
    CK_DEVICE void finish(const Vec<Acc, Size>* values, const Fetched* c, const Origin& origin,
                          const Group& group) const {
      Vec<T, Size> results[Group::count];
      epilogue.scaling_.visit([&]<class U>(const Factors<U>& factors) CK_INLINE {
        constexpr int together = sizeof(U) > sizeof(Acc) ? 1 : Group::count;  // To spare registers.
        CK_UNROLL
        for (int first = 0; first < Group::count; first += together) {
          Vec<U, Size> sums[together];
          CK_UNROLL
          for (int i = 0; i < together; ++i) sums[i] = converted<U>(values[first + i]);
          epilogue.template combine<T>(factors, sums, c + first);
          CK_UNROLL
          for (int i = 0; i < together; ++i) results[first + i] = arch::rounded<T>(sums[i]);
        }
      });
      epilogue.d_.store_group(results, origin.d, group);
    }
  };

 public:
  using Output = Narrow;
  using Accumulator = Acc;
  using Prefetched = Packed<Narrow, vector_size_of<Narrow>>;

  explicit LinearEpilogue(const GemmCall& call) : LinearEpilogue(call.problem, call) {}

  // Whether the output has the type Output, and it and any C allow 16-byte accesses.
  [[nodiscard]] bool is_aligned() const { return aligned_ && !stores_acc_; }
  [[nodiscard]] CK_DEVICE bool reads_tensors() const { return reads_c_; }
  [[nodiscard]] CK_DEVICE Factors<Acc> factors() const { return scaling_.factors(); }
  [[nodiscard]] CK_DEVICE int cols() const { return n_; }

  CK_DEVICE void move_to(const void* c, const void* d) {
    c_.move_to(c, sizeof(Narrow));  // The size matters only for complex types, whose Acc is Narrow.
    d_.move_to(d, sizeof(Narrow));
    aligned_ = aligned_ && d_.aligned() && (c_.aligned() || !reads_c_);
  }

  template <class F>
  CK_DEVICE void with_sink(int end_col, const F& use) const {
    if constexpr (may_store_acc) {
      if (stores_acc_) return with_sink_for<Acc>(end_col, use);
    }
    with_sink_for<Narrow>(end_col, use);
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
        aligned_(d_.aligned() && (c_.aligned() || !reads_c_)),
        wraps_(p.wraps_int8()) {}

  template <class T, class F>
  CK_DEVICE void with_sink_for(int end_col, const F& use) const {
    constexpr int size = vector_size_of<T>;
    if constexpr (size > 1) {
      if (aligned_ && min_of(end_col, n_) % size == 0) return use(Sink<T, size>{*this});
    }
    use(Sink<T, 1>{*this});
  }

  // Turns vectors of sums into alpha * sums + beta * c, where C has the type T.
  template <class T, class U, int N, int Count>
  CK_DEVICE void combine(const Factors<U>& factors, Vec<U, N> (&sums)[Count],
                         const Packed<T, N>* c) const {
    // The compiler would otherwise compute what a plain product does not need, and then discard it.
    const auto update_if = [&](bool is_needed, const auto& updated) CK_INLINE {
      if (!is_needed) return;
      CK_UNROLL
      for (int i = 0; i < Count * N; ++i) sums[i / N][i % N] = updated(sums[i / N][i % N], i);
      arch::keep_branch_apart();
    };
    update_if(scales_, [&](U sum, int /*i*/) CK_INLINE { return multiply(factors.alpha, sum); });
    update_if(reads_c_, [&](U sum, int i) CK_INLINE {
      return multiply_add(factors.beta, converted<U>(bit_cast<Vec<T, N>>(c[i / N]))[i % N], sum);
    });
    if constexpr (std::is_integral_v<U>) {
      // This keeps the low 8 bits, so that the conversion to int8 does not saturate.
      update_if(wraps_, [](U sum, int /*i*/) CK_INLINE { return sum << 24 >> 24; });
    }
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
