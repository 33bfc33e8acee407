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

  template <class T>
  [[nodiscard]] CK_DEVICE const T* at(BatchIndex batch, int row, int col) const {
    return static_cast<const T*>(data_) +
           (BatchStrides{extra_.batch_stride, extra_.outer_stride}.offset(batch) +
            row * extra_.row_stride + col * extra_.col_stride);
  }

  // Loads a vector that lies so many rows and columns from an address that at() gave. Its column is
  // a multiple of N.
  template <int N, class T>
  [[nodiscard]] CK_DEVICE Packed<T, N> load(const T* origin, int rows, int cols) const {
    const T* from = origin + rows * extra_.row_stride + cols * extra_.col_stride;
    if (N > 1 && in_chunks_) return arch::global_load(reinterpret_cast<const Packed<T, N>*>(from));
    Vec<T, N> vector;
    CK_UNROLL
    for (int i = 0; i < N; ++i) vector[i] = arch::global_load(from + i * extra_.col_stride);
    return bit_cast<Packed<T, N>>(vector);
  }

  // The same, but where a row has only `count` elements left, the last of those is repeated.
  template <int N, class T>
  [[nodiscard]] CK_DEVICE Packed<T, N> load_some(const T* origin, int rows, int cols,
                                                 int count) const {
    const T* from = origin + rows * extra_.row_stride + cols * extra_.col_stride;
    if (in_chunks_ && count >= N)
      return arch::global_load(reinterpret_cast<const Packed<T, N>*>(from));
    Vec<T, N> vector;
    CK_UNROLL
    for (int i = 0; i < N; ++i)
      vector[i] = arch::global_load(from + min_of(i, count - 1) * extra_.col_stride);
    return bit_cast<Packed<T, N>>(vector);
  }

 private:
  const void* data_ = nullptr;
  Extra extra_;
  bool in_chunks_ = false;
};

// D = functor(alpha * accumulator, extras...), rounded once. A gated functor takes two neighbouring
// accumulators, so that a kernel's columns are twice those of D and of the extras.
template <class Acc, class Functor, class Out, class... Extras>
class FusedEpilogue {
  using Indices = std::make_integer_sequence<int, sizeof...(Extras)>;

 public:
  static constexpr int sums = sums_per_output<Functor>;

 private:
  // A vector fills a chunk of the output, but has at most 8 accumulators, in whole chunks. A
  // complex tile may be just 4 wide.
  static constexpr int vector_size =
      min_of(max_of(chunk_bytes / min_of(int{sizeof(Out)}, sizeof(Acc)), 1),
             (is_complex_v<Acc> ? 4 : 8) / sums);

  // For vectors of Size outputs.
  template <int Size>
  struct Sink {
    using Accumulator = Acc;
    using Fetched = Slots<Packed<Extras, Size>...>;
    static constexpr int size = Size * sums;
    static constexpr int at_once = sizeof(Fetched) > 64 ? 1 : sizeof(Fetched) > 16 ? 2 : 4;
    const FusedEpilogue& epilogue;

    struct Origin {
      Slots<const Extras*...> extras;
      Out* d;
    };
    [[nodiscard]] CK_DEVICE Origin locate(BatchIndex batch, int row, int col) const {
      col /= sums;
      return {epilogue.extras_at(batch, row, col), epilogue.d_.template at<Out>(batch, row, col)};
    }

    CK_DEVICE void fetch(Fetched& fetched, const Origin& origin, int rows, int cols) const {
      static_for<sizeof...(Extras)>([&](auto i) {
        slot<i.value>(fetched) = epilogue.extras_[i.value].template load<Size>(
            slot<i.value>(origin.extras), rows, cols / sums);
      });
    }

    template <class Group>
    CK_DEVICE void finish(const Vec<Acc, size>* values, const Fetched* fetched,
                          const Origin& origin, const Group& group) const {
      // A branch for each single element would take longer than its store.
      constexpr bool shortcut = Size == 1 && Group::count > 2;
      group.template for_each_stored<shortcut>([&](int i, int rows, int cols) CK_INLINE {
        epilogue.d_.store(epilogue.template results_of<Out>(values[i], fetched[i]), origin.d, rows,
                          cols / sums);
      });
    }
  };

 public:
  static constexpr SumWidening widening = [] {
    if constexpr (std::is_integral_v<Acc>) return sum_widening<Functor, AccumulatorOf<Extras>...>;
    return SumWidening{};
  }();

  using Accumulator = Acc;
  // A kernel may round the results of apply_to() to this type by itself, if it has 16 bits.
  using Output = std::conditional_t<std::is_same_v<Acc, float>, Out, Acc>;
  using Prefetched = Slots<Packed<Extras, vector_size>...>;

  explicit FusedEpilogue(const GemmCall& call)
      : functor_(*static_cast<const GivenFunctor<Functor>*>(call.functor)),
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

  [[nodiscard]] CK_DEVICE int cols() const { return n_; }
  [[nodiscard]] CK_DEVICE bool reads_tensors() const { return sizeof...(Extras) > 0; }

  template <class F>
  CK_DEVICE void with_sink(int end_col, const F& use) const {
    if constexpr (vector_size > 1) {
      if (d_.aligned() && min_of(end_col, n_) % (vector_size * sums) == 0) {
        return use(Sink<vector_size>{*this});
      }
    }
    use(Sink<1>{*this});
  }

  // These two serve the sinks, and an epilogue that stores the results in another way.
  [[nodiscard]] CK_DEVICE Slots<const Extras*...> extras_at([[maybe_unused]] BatchIndex batch,
                                                            [[maybe_unused]] int row,
                                                            [[maybe_unused]] int col) const {
    Slots<const Extras*...> origins{};
    static_for<sizeof...(Extras)>([&](auto i) {
      using T = typename TypeList<Extras...>::template Nth<decltype(i)::value>;
      slot<i.value>(origins) = extras_[i.value].template at<T>(batch, row, col);
    });
    return origins;
  }

  template <class To, int N, class Elements>
  [[nodiscard]] CK_DEVICE Vec<To, N / sums> results_of(const Vec<Acc, N>& values,
                                                       const Elements& extras) const {
    Vec<To, N / sums> results;
    scaling_.visit([&]<class T>(const Factors<T>& factors) CK_INLINE {
      results = arch::rounded<To>(apply_to(factors.alpha, converted<T>(values), extras, Indices{}));
    });
    return results;
  }

  // The rest serves a kernel that loads the extras and stores the results by itself. It may do so
  // if is_aligned(): every tensor allows 16-byte accesses, or has one value for each row.
  [[nodiscard]] CK_HOST_DEVICE bool is_aligned() const { return aligned_; }
  [[nodiscard]] CK_DEVICE const ExtraTensor& extra(int index) const { return extras_[index]; }

  template <int N, class Elements>
  [[nodiscard]] CK_DEVICE auto apply_to(const Vec<Acc, N>& values, const Elements& extras) const {
    return apply_to(scaling_.factors().alpha, values, extras, Indices{});
  }

 private:
  template <class T, int N, class Elements>
  CK_DEVICE static AccumulatorOf<T> element_of(const Elements& elements, int i) {
    return convert<AccumulatorOf<T>>(bit_cast<Vec<T, N>>(elements)[i]);
  }

  template <class T, int N, class Elements, int... I>
  [[nodiscard]] CK_DEVICE auto apply_to(T alpha, const Vec<T, N>& values,
                                        [[maybe_unused]] const Elements& extras,
                                        std::integer_sequence<int, I...> /*all*/) const {
    const auto result_at = [&](int i) CK_INLINE {
      // Real numbers are scaled even if alpha is 1. That is exact, saves a branch, and folds into
      // an FMA if the functor begins by adding.
      const auto scaled = [&](T value) CK_INLINE -> T {
        return std::is_floating_point_v<T> || scales_ ? held::Times{}(alpha, value) : value;
      };
      if constexpr (sums == 1) {
        return apply_functor(functor_, scaled(values[i]),
                             element_of<Extras, N>(slot<I>(extras), i)...);
      } else {
        return functor_(scaled(values[2 * i]), scaled(values[2 * i + 1]),
                        element_of<Extras, N / 2>(slot<I>(extras), i)...);
      }
    };
    Vec<decltype(result_at(0)), N / sums> results;
    CK_UNROLL
    for (int i = 0; i < N / sums; ++i) results[i] = result_at(i);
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
