// Adds up each token's rows, times their weights, in fp32 and in the order of the token's choices.
#pragma once

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/kernel/common/epilogue.hpp"

namespace ck::inline v1::detail {

// A thread takes Width neighbouring columns of one token. More than one need rows that are aligned,
// and whole vectors long.
template <class In, class Weight, class Out, int Width>
class CombineKernel {
  static constexpr int lanes = 64, tokens_per_workgroup = 4;
  static constexpr int at_once = 8;  // The choices whose loads are in flight together.

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = lanes * tokens_per_workgroup;
  static constexpr int lds_bytes = 0;
  static constexpr int occupancy = 4;

  // The matrices are valid, and the output is not empty.
  CombineKernel(const AnyMatrix& rows, const AnyMatrix& weights, const std::int32_t* choice_rows,
                const AnyMatrix& output)
      : rows_(rows),
        weights_(weights),
        output_(output),
        choice_rows_(choice_rows),
        tokens_(static_cast<int>(output.rows)),
        top_k_(static_cast<int>(weights.cols)),
        cols_(static_cast<int>(output.cols)),
        tiles_per_row_(ceil_div(cols_, lanes * Width)) {}

  [[nodiscard]] std::int64_t workgroups() const {
    return std::int64_t{tiles_per_row_.value()} * ceil_div(tokens_, tokens_per_workgroup);
  }

  CK_DEVICE void run() const {
    int tile = arch::block_index();
    const int col =
        (tiles_per_row_.take_digit(tile) * lanes + arch::thread_index() % lanes) * Width;
    const int token = tile * tokens_per_workgroup + arch::wave_index<lanes>();
    arch::begin_kernel();
    if (token >= tokens_ || col >= cols_) return;
    Vec<float, Width> sums{};
    CK_NO_UNROLL
    for (int first = 0; first < top_k_; first += at_once) add_choices(sums, token, col, first);
    arch::global_store(reinterpret_cast<Vec<Out, Width>*>(output_.at(token, col)),
                       arch::rounded<Out>(sums));
  }

  static Region output_of(int /*workgroup*/) { return {}; }

 private:
  template <class T>
  struct Strided {
    T* data;
    std::int64_t row_stride, col_stride;

    explicit Strided(const AnyMatrix& matrix)
        : data(static_cast<T*>(const_cast<void*>(matrix.data))),
          row_stride(matrix.storage.offset(0, 1, 0)),
          col_stride(matrix.storage.offset(0, 0, 1)) {}

    [[nodiscard]] CK_DEVICE T* at(int row, int col) const {
      return data + (row * row_stride + col * col_stride);
    }
  };

  // A choice without a row adds nothing, whatever its weight is. It loads the first row and drops
  // that, since AMD's compiler would wait at the end of each branch round a load.
  CK_DEVICE void add_choices(Vec<float, Width>& sums, int token, int col, int first) const {
    int rows[at_once];
    Weight weights[at_once];
    CK_UNROLL
    for (int i = 0; i < at_once; ++i) {
      // Past the last choice these repeat it, which needs no branch.
      const int choice = min_of(first + i, top_k_ - 1);
      rows[i] = arch::global_load(choice_rows_ + (token * top_k_ + choice));
      weights[i] = arch::global_load(weights_.at(token, choice));
    }
    const auto has_row = [&](int i) CK_INLINE {
      return first + i < top_k_ &&
             static_cast<unsigned>(rows[i]) < static_cast<unsigned>(tokens_ * top_k_);
    };
    using Vector = Packed<In, Width>;
    Vector loaded[at_once];
    CK_UNROLL
    for (int i = 0; i < at_once; ++i) {
      const In* const from = rows_.at(has_row(i) ? rows[i] : 0, col);
      loaded[i] = arch::global_load(reinterpret_cast<const Vector*>(from));
    }
    CK_UNROLL
    for (int i = 0; i < at_once; ++i) {
      const float weight = convert<float>(weights[i]);
      const auto values = converted<float>(bit_cast<Vec<In, Width>>(loaded[i]));
      CK_UNROLL
      for (int j = 0; j < Width; ++j) {
        const float sum = multiply_add(weight, values[j], sums[j]);
        sums[j] = has_row(i) ? sum : sums[j];
      }
    }
  }

  Strided<const In> rows_;
  Strided<const Weight> weights_;
  Strided<Out> output_;
  const std::int32_t* choice_rows_;
  int tokens_, top_k_, cols_;
  Divisor tiles_per_row_;
};

}  // namespace ck::inline v1::detail
