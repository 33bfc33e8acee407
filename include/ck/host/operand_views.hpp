// Erases what an OperandView adds to its matrix: scales, gathered rows, and a gated layer's halves.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ck/host/shapes.hpp"
#include "ck/kernel/common/call.hpp"

namespace ck::inline v1::detail {

// A view counts its blocks in rows and columns, and kernels count them along and across K.
constexpr ScaleFormat scale_format_of(ViewForm form, bool is_a) {
  return {is_a ? form.block_rows : form.block_cols, is_a ? form.block_cols : form.block_rows,
          form.scale_type, form.has_zeros};
}

constexpr bool is_in_halves(ViewForm form) {
  return form.gating == Gating::apart || form.gating == Gating::joined;
}

// Where a joined matrix's second half begins, in elements from its first.
constexpr std::int64_t start_of_second_half(const AnyMatrix& both) {
  const Storage& storage = both.storage;
  const bool has_a_word_for_each_column =
      storage.packing == Packing::gptq && storage.order == Order::row_major;
  return has_a_word_for_each_column ? both.cols / 2 * 8 : storage.offset(0, 0, both.cols / 2);
}

// B's two halves, if it has them, with their scales and zero points.
class Halves {
 public:
  Halves(ViewForm form, DataType type, const AnyMatrix& matrix, const ViewParts& parts)
      : form_(form), type_(type), matrix_(matrix), parts_(parts) {}

  [[nodiscard]] Status check() const {
    if (form_.gating == Gating::apart) {
      if (are_alike(matrix_, parts_.up) && are_alike(parts_.scales, parts_.up_scales) &&
          are_alike(parts_.zeros, parts_.up_zeros)) {
        return {};
      }
      return failure(
          {"give both matrices of ck::gated the same sizes and strides, and their scales too"});
    }
    if (matrix_.cols % 2 != 0) {
      return failure({"B has ", matrix_.cols, " columns, but a gated layer needs an even number"});
    }
    const int block = form_.block_cols == whole ? 1 : max_of(form_.block_cols, 1);
    if (form_.gating == Gating::interleaved ||
        (matrix_.cols / 2 % block == 0 && (!is_4_bit(type_) || splits_whole(matrix_)) &&
         (!form_.has_zeros || splits_whole(parts_.zeros)))) {
      return {};
    }
    return failure(
        {"the second half of a joined B must begin with a block of scales, a byte and any "
         "packed word: give the halves apart"});
  }

  void add_to(GemmCall& call) const {
    if (form_.gating == Gating::apart) {
      call.up = parts_.up.data;
      call.up_scales = {parts_.up_scales.data, parts_.up_zeros.data};
    } else if (form_.gating == Gating::joined) {
      call.up = second_half(matrix_, type_);
      call.up_scales = {second_half(parts_.scales, form_.scale_type),
                        second_half(parts_.zeros, DataType::i4)};
    }
  }

 private:
  static bool are_alike(const AnyMatrix& x, const AnyMatrix& y) {
    return x.rows == y.rows && x.cols == y.cols && x.batch == y.batch &&
           x.outer_batch == y.outer_batch && x.storage == y.storage;
  }

  // For 4-bit elements.
  static bool splits_whole(const AnyMatrix& both) {
    const Storage& storage = both.storage;
    const bool by_rows = storage.order == Order::row_major;
    const bool words_span_columns = storage.packing == (by_rows ? Packing::awq : Packing::gptq);
    return start_of_second_half(both) % 2 == 0 && (!words_span_columns || both.cols / 2 % 8 == 0);
  }

  // The strides have not been checked yet, so this counts in unsigned numbers.
  static const void* second_half(const AnyMatrix& both, DataType type) {
    if (both.data == nullptr) return nullptr;
    const auto bits = static_cast<std::uint64_t>(start_of_second_half(both)) * info(type).bits();
    return static_cast<const std::byte*>(both.data) + bits / 8;
  }

  ViewForm form_;
  DataType type_;
  const AnyMatrix& matrix_;
  const ViewParts& parts_;
};

}  // namespace ck::inline v1::detail
