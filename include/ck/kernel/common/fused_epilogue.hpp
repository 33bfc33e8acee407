// The epilogue that runs a functor, with further tensors, on each sum.
#pragma once

#include <cstdint>
#include <utility>

#include "ck/kernel/common/epilogue.hpp"
#include "ck/kernel/common/functors.hpp"

namespace ck::inline v1::detail {

// In place of a tensor's type: any of these, as the call says. One kernel so serves many fusions,
// at some cost in speed. An input reaches the functor as a float, and as 0 if the call lacks it.
template <class... T>
struct OneOf {};

template <class T>
struct ElementTypes {
  static constexpr bool fixed = true;
  using Held = T;
  using Given = AccumulatorOf<T>;

  template <class F>
  CK_DEVICE static void visit(DataType /*type*/, const F& visitor) {
    visitor(T{});
  }
};

template <class... T>
struct ElementTypes<OneOf<T...>> {
  static constexpr bool fixed = false;
  using Held = float;
  using Given = float;

  template <class F>
  CK_DEVICE static void visit(DataType type, const F& visitor) {
    ((type == data_type<T> ? visitor(T{}) : void()), ...);
  }
};

class ExtraTensor {
 public:
  ExtraTensor() = default;
  ExtraTensor(const void* data, const Extra& extra)
      : data_(data),
        extra_(extra),
        in_chunks_(extra.col_stride == 1 &&
                   in_whole_chunks(data, extra.row_stride | extra.batch_stride | extra.outer_stride,
                                   info(extra.type).bytes)) {}

  [[nodiscard]] CK_HOST_DEVICE bool in_chunks() const { return in_chunks_; }
  [[nodiscard]] CK_DEVICE std::int64_t row_stride() const { return extra_.row_stride; }

  template <class T>
  [[nodiscard]] CK_DEVICE const T* at(BatchIndex batch, int row, int col) const {
    return static_cast<const T*>(data_) +
           (BatchStrides{extra_.batch_stride, extra_.outer_stride}.offset(batch) +
            row * extra_.row_stride + col * extra_.col_stride);
  }

  // The first `count` values of a run whose column is a multiple of N.
  template <class Types, class Held, int N>
  CK_DEVICE void load(Vec<Held, N>& values, BatchIndex batch, int row, int col, int count) const {
    if (!Types::fixed && data_ == nullptr) return;
    const std::int64_t step = extra_.col_stride;
    Types::visit(extra_.type, [&](auto zero) CK_INLINE {
      using T = decltype(zero);
      const T* from = at<T>(batch, row, col);
      Vec<T, N> run;
      if (in_chunks_ && count >= N) {
        run = arch::global_load(reinterpret_cast<const Vec<T, N>*>(from));
      } else {
        CK_UNROLL
        for (int i = 0; i < N; ++i) {
          run[i] = arch::global_load(from);
          from += i + 1 < count ? step : 0;
        }
      }
      values = converted<Held>(run);
    });
  }

 private:
  const void* data_ = nullptr;
  Extra extra_;
  bool in_chunks_ = false;
};

// D = functor(alpha * sum, extras...), rounded once.
template <class Sum, class Functor, class Out, class... Extras>
class FusedEpilogue {
  using Indices = std::make_integer_sequence<int, sizeof...(Extras)>;
  static constexpr bool fixed = ElementTypes<Out>::fixed && (ElementTypes<Extras>::fixed && ...);

 public:
  static constexpr SumWidening widening = [] {
    if constexpr (std::is_integral_v<Sum>) {
      return sum_widening<Functor, typename ElementTypes<Extras>::Given...>;
    }
    return SumWidening{};
  }();

  // What a kernel may round to by itself.
  using Output = std::conditional_t<fixed && std::is_same_v<Sum, float>, Out, Sum>;
  using Accumulator = Sum;
  static constexpr int run = max_of(
      chunk_bytes / min_of(max_of(int{sizeof(typename ElementTypes<Out>::Held)}, 2), sizeof(Sum)),
      1);
  using Run = Vec<Sum, run>;
  using Fetched = Slots<Vec<typename ElementTypes<Extras>::Held, run>...>;
  static constexpr int fetches_at_once = !fixed || sizeof(Fetched) > 64 ? 1
                                         : sizeof(Fetched) > 16         ? 2
                                                                        : 4;

  FusedEpilogue(const GemmProblem& p, const GemmCall& call)
      : functor_(*static_cast<const Functor*>(call.functor)),
        d_(call.d, p.d, info(p.output).bytes),
        n_(static_cast<int>(p.n)),
        scaling_(p, widening.needed),
        scales_(p.alpha != 1),
        output_(p.output),
        suits_boxes_(d_.aligned()) {
    for (int i = 0; i < int{sizeof...(Extras)}; ++i) {
      extras_[i] = {i < p.extra_count ? call.extras[i] : nullptr, p.extras[i]};
      suits_boxes_ = suits_boxes_ && (extras_[i].in_chunks() || p.extras[i].col_stride == 0);
    }
  }

  // Whether a kernel that stores by itself would find all tensors in whole chunks, or repeated.
  [[nodiscard]] CK_HOST_DEVICE bool suits_boxes() const { return suits_boxes_; }
  [[nodiscard]] CK_DEVICE int cols() const { return n_; }
  [[nodiscard]] CK_DEVICE const ExtraTensor& extra(int index) const { return extras_[index]; }

  [[nodiscard]] CK_DEVICE bool covers(int col) const { return col < n_; }
  [[nodiscard]] CK_DEVICE static bool is_regular_up_to(int /*col*/) { return true; }

  CK_DEVICE void operator()(const Run& sums, BatchIndex batch, int row, int col) const {
    Fetched fetched{};
    fetch(fetched, batch, row, col);
    finish(sums, fetched, batch, row, col);
  }

  CK_DEVICE void fetch(Fetched& fetched, BatchIndex batch, int row, int col) const {
    fetch_each(fetched, batch, row, col, Indices{});
  }

  CK_DEVICE void finish(const Run& sums, const Fetched& fetched, BatchIndex batch, int row,
                        int col) const {
    scaling_.visit([&]<class T>(const Factors<T>& factors) CK_INLINE {
      const auto results = apply_to(factors.alpha, converted<T>(sums), fetched, Indices{});
      ElementTypes<Out>::visit(output_, [&](auto zero) CK_INLINE {
        d_.store<decltype(zero)>(results, batch, row, col, n_ - col);
      });
    });
  }

  template <int N, class Inputs>
  [[nodiscard]] CK_DEVICE auto apply_to(const Vec<Sum, N>& sums, const Inputs& inputs) const {
    return apply_to(scaling_.alpha(), sums, inputs, Indices{});
  }

 private:
  template <int... I>
  CK_DEVICE void fetch_each([[maybe_unused]] Fetched& fetched, [[maybe_unused]] BatchIndex batch,
                            [[maybe_unused]] int row, [[maybe_unused]] int col,
                            std::integer_sequence<int, I...> /*all*/) const {
    (extras_[I].template load<ElementTypes<Extras>>(slot<I>(fetched), batch, row, col, n_ - col),
     ...);
  }

  template <class T, int N, class Inputs, int... I>
  [[nodiscard]] CK_DEVICE auto apply_to(T alpha, const Vec<T, N>& sums,
                                        [[maybe_unused]] const Inputs& fetched,
                                        std::integer_sequence<int, I...> /*all*/) const {
    Vec<decltype(apply_functor(functor_, T{}, typename ElementTypes<Extras>::Given{}...)), N>
        results;
    CK_UNROLL
    for (int i = 0; i < N; ++i) {
      // A real product with 1 is exact, and is free if the functor begins by adding.
      const T sum =
          std::is_floating_point_v<T> || scales_ ? held::Times{}(alpha, sums[i]) : sums[i];
      results[i] = apply_functor(
          functor_, sum, convert<typename ElementTypes<Extras>::Given>(slot<I>(fetched)[i])...);
    }
    return results;
  }

  Functor functor_;
  RowMajorTensor d_;
  ExtraTensor extras_[max_of(int{sizeof...(Extras)}, 1)];
  int n_;
  Scaling<Sum, std::conditional_t<widening.allowed, std::int64_t, Sum>> scaling_;
  bool scales_;
  DataType output_;
  bool suits_boxes_;
};

}  // namespace ck::inline v1::detail
