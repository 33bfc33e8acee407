// A and B as a kernel's arguments, from which each workgroup gets its panels.
#pragma once

#include "ck/kernel/common/scheduler.hpp"
#include "ck/tile/halves_copy.hpp"
#include "ck/tile/packed_copy.hpp"

namespace ck::inline v1::detail {

// One matrix of a canonical call, as rows x K: A, B, or one of B's halves.
struct GivenMatrix {
  const void* data;
  const Storage& storage;
  Order k_major;  // The order in which K would be contiguous.
  std::int64_t rows, k;
  std::int64_t span;  // The elements from its first to just past its last.
  const Scales& scales;
  ScalePointers scale_pointers;
  RowIndices gather{};
};

// Where a workgroup's panel begins, and where its rows end.
struct PanelCorner {
  BatchIndex batch;
  int row, end_row, k;
};

// Takes no room in the arguments of a kernel that does not need it.
struct Unused {
  template <class T>
  CK_HOST_DEVICE explicit Unused(const T& /*given*/) {}
};

template <bool IsUsed, class T>
using UsedIf = std::conditional_t<IsUsed, T, Unused>;

template <Operand Op>
class ScalesArgument {
  using Panel = ScalePanel<Op>;

 public:
  explicit ScalesArgument(const GivenMatrix& given)
      : pointers_(given.scale_pointers),
        scale_strides_(strides_of(given.scales.storage, given.k_major)),
        zero_strides_(strides_of(given.scales.zeros, given.k_major)),
        scale_batches_(given.scales.storage.batch_strides()),
        zero_batches_(given.scales.zeros.batch_strides()),
        zero_packing_(given.scales.zeros.packing),
        last_block_(static_cast<int>(blocks_in(given.k, Op.scales.k) - 1)) {}

  [[nodiscard]] CK_DEVICE Panel panel(PanelCorner at, RowIndices gather) const {
    const std::int64_t first_zero = Op.scales.has_zeros ? zero_batches_.offset(at.batch) : 0;
    return {static_cast<const typename Panel::Scale*>(pointers_.scales) +
                scale_batches_.offset(at.batch),
            scale_strides_,
            static_cast<const std::uint8_t*>(pointers_.zeros) + first_zero / 8 * 4,
            static_cast<std::uint32_t>(first_zero % 8),
            zero_strides_,
            zero_packing_,
            at.row,
            at.end_row - at.row,
            at.k,
            last_block_,
            gather};
  }

 private:
  static typename Panel::Strides strides_of(const Storage& storage, Order k_major) {
    const auto ld = static_cast<std::uint32_t>(storage.ld);
    // Each block of K then takes a word, which eight rows share.
    if (storage.packing == Packing::gptq) return {ld, 8};
    return storage.order == k_major ? typename Panel::Strides{ld, 1}
                                    : typename Panel::Strides{1, ld};
  }

  ScalePointers pointers_;
  typename Panel::Strides scale_strides_, zero_strides_;
  BatchStrides scale_batches_, zero_batches_;
  Packing zero_packing_;
  int last_block_;
};

template <Operand Op>
class MatrixArgument {
  using T = ElementOf<Op>;
  // An aligned kernel counts 4-bit elements in pairs. An unaligned one has a copy that does not.
  static constexpr bool is_packed_anyhow = Op.bits == 4 && !Op.stays_narrow;
  static constexpr int pack = Op.bits == 4 && Op.stays_narrow ? 2 : 1;

 public:
  explicit MatrixArgument(const GivenMatrix& given)
      : data_(static_cast<const T*>(given.data)),
        end_(data_ == nullptr ? data_ : data_ + ceil_div(given.span, Op.bits == 4 ? 2 : 1)),
        ld_(given.storage.ld / pack),
        batch_strides_{given.storage.batch_stride / pack, given.storage.outer_stride / pack},
        rows_(static_cast<int>(given.rows)),
        conjugate_(given.storage.conjugate),
        k_major_(given.storage.order == given.k_major),
        packing_(given.storage.packing),
        gather_(given.gather),
        scales_(given) {
    // A contiguous vector is K-major, whatever its view says, and has no stride to misalign it.
    if (Op.order == Major::run_time && Op.bits > 4 && rows_ == 1 && (k_major_ || ld_ == 1)) {
      k_major_ = true;
      ld_ = 0;
    }
    ld_bytes_ = stride_times(ld_, sizeof(T));
  }

  // For a call by pointer, which has made this without a matrix.
  CK_DEVICE void move_to(const void* data, std::int64_t span) {
    data_ = static_cast<const T*>(data);
    end_ = data_ + span;
  }

  [[nodiscard]] CK_DEVICE auto panel(BatchIndex batch, int row, int k) const {
    if constexpr (is_packed_anyhow) {
      PackedPanel<Op> panel{{reinterpret_cast<const std::uint8_t*>(data_), ld_, k_major_, packing_},
                            batch_strides_.offset(batch),
                            row,
                            rows_ - row,
                            k,
                            gather(row),
                            {}};
      if constexpr (Op.scales.has_zeros) panel.scales = scales(batch, row, k);
      return panel;
    } else {
      const bool k_major = Op.order == Major::run_time ? k_major_ : Op.order == Major::k;
      const int first_row = Op.gathered ? 0 : row;
      return Panel<T>{
          data_ + batch_strides_.offset(batch) +
              (k_major ? first_row * ld_ + k / pack : k * ld_ + row),
          ld_,
          rows_ - row,
          conjugate_,
          k_major,
          {reinterpret_cast<const std::byte*>(data_), reinterpret_cast<const std::byte*>(end_)},
          ld_bytes_,
          gather(row)};
    }
  }

  [[nodiscard]] CK_DEVICE auto scales([[maybe_unused]] BatchIndex batch, [[maybe_unused]] int row,
                                      [[maybe_unused]] int k) const {
    if constexpr (Op.scales.k == 0) {
      return scales_;
    } else {
      return scales_.panel({batch, row, rows_, k}, gather(row));
    }
  }

 private:
  [[nodiscard]] CK_DEVICE RowIndices gather([[maybe_unused]] int row) const {
    if constexpr (Op.gathered) return {gather_.indices + row, gather_.source_rows};
    return {};
  }

  const T* data_;
  const T* end_;
  std::int64_t ld_, ld_bytes_;
  BatchStrides batch_strides_;
  int rows_;
  bool conjugate_, k_major_;
  Packing packing_;
  UsedIf<Op.gathered, RowIndices> gather_;
  UsedIf<Op.scales.k != 0, ScalesArgument<Op>> scales_;
};

// A tile's first row is even, and half of it is its first in each matrix.
template <Operand Op>
class HalvesArgument {
 public:
  HalvesArgument(const GivenMatrix& gate, const GivenMatrix& up) : gate_(gate), up_(up) {}

  [[nodiscard]] CK_DEVICE auto panel(BatchIndex batch, int row, int k) const {
    return both(gate_.panel(batch, row / 2, k), up_.panel(batch, row / 2, k));
  }
  [[nodiscard]] CK_DEVICE auto scales(BatchIndex batch, int row, int k) const {
    return both(gate_.scales(batch, row / 2, k), up_.scales(batch, row / 2, k));
  }

 private:
  template <class T>
  CK_DEVICE static Both<T> both(const T& gate, const T& up) {
    return {gate, up};
  }

  MatrixArgument<Op> gate_, up_;
};

inline GivenMatrix given_a(const GemmCall& call) {
  const GemmProblem& p = call.problem;
  return {call.a,     p.a,           Order::row_major,
          p.m,        p.k,           p.span_of_a(),
          p.a_scales, call.a_scales, {call.row_indices, static_cast<int>(p.rows_of_a())}};
}

inline GivenMatrix given_b(const GemmCall& call, bool is_up = false) {
  const GemmProblem& p = call.problem;
  return {is_up ? call.up : call.b,
          p.b,
          Order::col_major,
          p.cols_of_b(),
          p.k,
          p.span_of_b(),
          p.b_scales,
          is_up ? call.up_scales : call.b_scales};
}

template <Operand A, Operand B>
struct OperandArguments {
  MatrixArgument<A> a;
  std::conditional_t<B.halves, HalvesArgument<B>, MatrixArgument<B>> b;

  explicit OperandArguments(const GemmCall& call)
    requires(!B.halves)
      : a(given_a(call)), b(given_b(call)) {}
  explicit OperandArguments(const GemmCall& call)
    requires(B.halves)
      : a(given_a(call)), b(given_b(call), given_b(call, true)) {}
};

}  // namespace ck::inline v1::detail
