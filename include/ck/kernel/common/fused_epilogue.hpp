// The epilogue that applies a functor to each accumulator, together with elements of up to four
// extra tensors, such as a bias or a residual.
#pragma once

#include <cstdint>
#include <utility>

#include "ck/kernel/common/functors.hpp"
#include "ck/kernel/common/linear_epilogue.hpp"

namespace ck::inline v1::detail {

// One extra tensor in global memory. It may have any strides, and a stride of 0 broadcasts it.
class ExtraTensor {
 public:
  ExtraTensor() = default;
  ExtraTensor(const void* data, const Extra& extra)
      : data_(data),
        extra_(extra),
        in_chunks_(extra.col_stride == 1 &&
                   in_whole_chunks(data, extra.row_stride | extra.batch_stride | extra.outer_stride,
                                   info(extra.type).bytes)) {}

  // Whether its rows are contiguous and allow 16-byte accesses.
  [[nodiscard]] CK_HOST_DEVICE bool in_chunks() const { return in_chunks_; }
  [[nodiscard]] CK_DEVICE std::int64_t row_stride() const { return extra_.row_stride; }

  template <class T>
  [[nodiscard]] CK_DEVICE const T* at(BatchIndex batch, int row, int col) const {
    return static_cast<const T*>(data_) +
           (BatchStrides{extra_.batch_stride, extra_.outer_stride}.offset(batch) +
            row * extra_.row_stride + col * extra_.col_stride);
  }

  // Loads the first `count` elements of a vector whose column is a multiple of N. The rest repeat
  // the last of those.
  template <class T, int N>
  CK_DEVICE void load(Vec<T, N>& values, BatchIndex batch, int row, int col, int count) const {
    const std::int64_t step = extra_.col_stride;
    const T* from = at<T>(batch, row, col);
    Vec<T, N> vector;
    if (in_chunks_ && count >= N) {
      vector = arch::global_load(reinterpret_cast<const Vec<T, N>*>(from));
    } else {
      CK_UNROLL
      for (int i = 0; i < N; ++i) {
        vector[i] = arch::global_load(from);
        from += i + 1 < count ? step : 0;
      }
    }
    values = converted<T>(vector);
  }

 private:
  const void* data_ = nullptr;
  Extra extra_;
  bool in_chunks_ = false;
};

// D = functor(alpha * accumulator, extras...), rounded once.
template <class Acc, class Functor, class Out, class... Extras>
class FusedEpilogue {
  using Indices = std::make_integer_sequence<int, sizeof...(Extras)>;

 public:
  static constexpr SumWidening widening = [] {
    if constexpr (std::is_integral_v<Acc>) return sum_widening<Functor, AccumulatorOf<Extras>...>;
    return SumWidening{};
  }();

  using Accumulator = Acc;
  // A kernel may round the results of apply_to() to this type by itself, if it has 16 bits.
  using Output = std::conditional_t<std::is_same_v<Acc, float>, Out, Acc>;
  // A vector fills a chunk of the output, but has at most 8 elements, and whole chunks of Acc.
  static constexpr int vector_size =
      max_of(chunk_bytes / min_of(max_of(int{sizeof(Out)}, 2), sizeof(Acc)), 1);
  using Vector = Vec<Acc, vector_size>;
  using Fetched = Slots<Vec<Extras, vector_size>...>;
  static constexpr int fetches_at_once = sizeof(Fetched) > 64 ? 1 : sizeof(Fetched) > 16 ? 2 : 4;

  explicit FusedEpilogue(const GemmCall& call)
      : functor_(*static_cast<const Functor*>(call.functor)),
        d_(call.d, call.problem.d, sizeof(Out)),
        n_(static_cast<int>(call.problem.n)),
        scaling_(call.problem, widening.needed),
        scales_(call.problem.alpha != 1),
        aligned_(d_.aligned()) {
    for (int i = 0; i < int{sizeof...(Extras)}; ++i) {
      const Extra& extra = call.problem.extras[i];
      extras_[i] = {call.extras[i], extra};
      aligned_ = aligned_ && (extras_[i].in_chunks() || extra.col_stride == 0);
    }
  }

  [[nodiscard]] CK_DEVICE bool covers(int col) const { return col < n_; }

  CK_DEVICE void operator()(const Vector& values, BatchIndex batch, int row, int col) const {
    Fetched fetched{};
    fetch(fetched, batch, row, col);
    finish(values, fetched, batch, row, col);
  }

  [[nodiscard]] CK_DEVICE bool can_prefetch(int /*end_col*/) const { return true; }

  CK_DEVICE void fetch(Fetched& fetched, BatchIndex batch, int row, int col) const {
    fetch_each(fetched, batch, row, col, Indices{});
  }

  CK_DEVICE void finish(const Vector& values, const Fetched& fetched, BatchIndex batch, int row,
                        int col) const {
    scaling_.visit([&]<class T>(const Factors<T>& factors) CK_INLINE {
      const auto results = apply_to(factors.alpha, converted<T>(values), fetched, Indices{});
      d_.store<Out>(results, batch, row, col, n_ - col);
    });
  }

  // The rest serves a kernel that loads the extras and stores the results by itself. It may do so
  // if is_aligned(): every tensor allows 16-byte accesses, or has one value for each row.
  [[nodiscard]] CK_HOST_DEVICE bool is_aligned() const { return aligned_; }
  [[nodiscard]] CK_DEVICE int cols() const { return n_; }
  [[nodiscard]] CK_DEVICE const ExtraTensor& extra(int index) const { return extras_[index]; }

  template <int N, class Elements>
  [[nodiscard]] CK_DEVICE auto apply_to(const Vec<Acc, N>& values, const Elements& extras) const {
    return apply_to(scaling_.alpha(), values, extras, Indices{});
  }

 private:
  template <int... I>
  CK_DEVICE void fetch_each([[maybe_unused]] Fetched& fetched, [[maybe_unused]] BatchIndex batch,
                            [[maybe_unused]] int row, [[maybe_unused]] int col,
                            std::integer_sequence<int, I...> /*all*/) const {
    (extras_[I].load(slot<I>(fetched), batch, row, col, n_ - col), ...);
  }

  template <class T, int N, class Elements, int... I>
  [[nodiscard]] CK_DEVICE auto apply_to(T alpha, const Vec<T, N>& values,
                                        [[maybe_unused]] const Elements& extras,
                                        std::integer_sequence<int, I...> /*all*/) const {
    Vec<decltype(apply_functor(functor_, T{}, AccumulatorOf<Extras>{}...)), N> results;
    CK_UNROLL
    for (int i = 0; i < N; ++i) {
      // Real numbers are scaled even if alpha is 1. That is exact, saves a branch, and folds into
      // an FMA if the functor begins by adding.
      const T scaled =
          std::is_floating_point_v<T> || scales_ ? held::Times{}(alpha, values[i]) : values[i];
      results[i] =
          apply_functor(functor_, scaled, convert<AccumulatorOf<Extras>>(slot<I>(extras)[i])...);
    }
    return results;
  }

  Functor functor_;
  RowMajorTensor d_;
  ExtraTensor extras_[max_of(int{sizeof...(Extras)}, 1)];
  int n_;
  Scaling<Acc, std::conditional_t<widening.allowed, std::int64_t, Acc>> scaling_;
  bool scales_;
  bool aligned_;
};

}  // namespace ck::inline v1::detail
