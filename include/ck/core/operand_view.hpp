// Views of an operand that is more than a matrix: it has scales, its rows are gathered, or it is
// the two matrices of a gated layer. They nest in that order, and ck::by_expert goes round them.
// ck::by_pointer stands alone.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "ck/core/matrix.hpp"
#include "ck/core/types.hpp"

namespace ck::inline v1 {

// As a side of a block of ck::scaled: all of the matrix's rows, or all of its columns.
inline constexpr int whole = std::numeric_limits<int>::max();

namespace detail {

// How many blocks cover a size.
constexpr std::int64_t blocks_in(std::int64_t size, int block) {
  return block == whole ? 1 : ceil_div(size, block);
}

// A matrix without its type.
struct AnyMatrix {
  const void* data = nullptr;
  std::int64_t rows = 0, cols = 0, batch = 1, outer_batch = 1;
  Storage storage{};
  int batch_levels = 0;

  AnyMatrix() = default;
  template <class T, Order StorageOrder>
  constexpr AnyMatrix(const Matrix<T, StorageOrder>& matrix)  // NOLINT(*-explicit-*)
      : data(matrix.data),
        rows(matrix.rows),
        cols(matrix.cols),
        batch(matrix.batch),
        outer_batch(matrix.outer_batch),
        storage(storage_of(matrix)),
        batch_levels(max_of(matrix.batch_levels, matrix.batch_stride != 0 ? 1 : 0)) {}
};

// Where the columns of a gated layer's two matrices are.
enum class Gating : std::uint8_t { none, apart, joined, interleaved };

// What an OperandView's type says.
struct ViewForm {
  int block_rows = 0, block_cols = 0;  // These are 0 if it has no scales.
  DataType scale_type{};
  bool has_zeros = false;
  bool const_scales = false;  // If so, the view cannot be an output.
  bool gathered = false;
  Gating gating = Gating::none;
  bool by_expert = false;
  bool by_pointer = false;

  [[nodiscard]] constexpr ViewForm with(bool ViewForm::* flag) const {
    ViewForm form = *this;
    form.*flag = true;
    return form;
  }
  [[nodiscard]] constexpr ViewForm with(Gating how) const {
    ViewForm form = *this;
    form.gating = how;
    return form;
  }
  friend constexpr bool operator==(const ViewForm&, const ViewForm&) = default;
};

// What an OperandView holds besides its matrix. Its form says which of these are in use.
struct ViewParts {
  AnyMatrix scales{}, zeros{};
  AnyMatrix up{}, up_scales{}, up_zeros{};  // With Gating::apart.
  const std::int32_t* indices = nullptr;
  std::int64_t gathered_rows = 0;
  const std::int32_t* expert_rows = nullptr;
  // If the indices or the row counts are those of a ck::Routes, these are the sizes that it has.
  std::int64_t routed_tokens = -1, routed_experts = -1;

  [[nodiscard]] constexpr int scale_batch_levels() const {
    return max_of(scales.batch_levels, zeros.batch_levels);
  }
};

}  // namespace detail

template <class T, Order StorageOrder, detail::ViewForm Form>
struct OperandView {
  static constexpr detail::ViewForm form = Form;
  Matrix<T, StorageOrder> matrix;
  detail::ViewParts parts;
};

namespace detail {

template <class T, Order StorageOrder>
constexpr OperandView<T, StorageOrder, ViewForm{}> operand_view(Matrix<T, StorageOrder> matrix) {
  return {matrix, {}};
}

template <class T, Order StorageOrder>
constexpr auto operand_view(const ExpertRows<T, StorageOrder>& rows) {
  return OperandView<T, StorageOrder, ViewForm{.by_expert = true}>{rows.matrix,
                                                                   {.expert_rows = rows.rows}};
}

template <class T, Order StorageOrder, ViewForm Form>
constexpr auto operand_view(const OperandView<T, StorageOrder, Form>& view) {
  return view;
}

template <auto Change, class T, Order StorageOrder, ViewForm Form>
constexpr auto view_with(const OperandView<T, StorageOrder, Form>& view) {
  static_assert(!Form.gathered || Form.with(Change).by_expert, "gather rows once, and only of A");
  static_assert(Form.gating == Gating::none && !Form.by_expert && !Form.by_pointer,
                "put no other view round ck::gated or ck::by_expert, nor round ck::by_pointer");
  return OperandView<T, StorageOrder, Form.with(Change)>{view.matrix, view.parts};
}

template <int BlockRows, int BlockCols, class T, class Scale, bool HasZeros>
constexpr ViewForm scaled_form() {
  constexpr DataType scale = data_type<Scale>;
  static_assert(info(data_type<T>).bytes == 1, "scale only 8-bit and 4-bit matrices");
  static_assert((is_power_of_two(BlockRows) || BlockRows == whole) &&
                    (is_power_of_two(BlockCols) || BlockCols == whole),
                "make each side of a block of scales a power of two, or ck::whole");
  static_assert(scale == DataType::f32 || scale == DataType::e8m0 || info(scale).bytes == 2,
                "make scales float, a 16-bit type or ck::float8_e8m0_t");
  static_assert(!HasZeros || data_type<T> == DataType::i4, "only ck::int4x2_t has zero points");
  return {BlockRows, BlockCols, scale, HasZeros, std::is_const_v<Scale>};
}

}  // namespace detail

// Each block of BlockRows x BlockCols elements is multiplied by one of `scales`. The blocks at the
// edges may be partial.
template <int BlockRows, int BlockCols, class T, Order StorageOrder, class Scale, Order ScaleOrder>
constexpr auto scaled(Matrix<T, StorageOrder> matrix, Matrix<Scale, ScaleOrder> scales) {
  constexpr detail::ViewForm form = detail::scaled_form<BlockRows, BlockCols, T, Scale, false>();
  return OperandView<T, StorageOrder, form>{matrix, {.scales = scales}};
}

// The same, but each block first has its zero point subtracted.
template <int BlockRows, int BlockCols, class T, Order StorageOrder, class Scale, Order ScaleOrder,
          class Zero, Order ZeroOrder>
constexpr auto scaled(Matrix<T, StorageOrder> matrix, Matrix<Scale, ScaleOrder> scales,
                      Matrix<Zero, ZeroOrder> zeros) {
  static_assert(detail::data_type<Zero> == detail::DataType::i4, "make zero points ck::int4x2_t");
  constexpr detail::ViewForm form = detail::scaled_form<BlockRows, BlockCols, T, Scale, true>();
  return OperandView<T, StorageOrder, form>{matrix, {.scales = scales, .zeros = zeros}};
}

// An A of so many rows, of which row i is row indices[i] of a row-major `source`. The indices are
// in device memory. One that is out of range gives a row of zeros.
template <class Source>
constexpr auto gathered(const Source& source, const std::int32_t* indices, std::int64_t rows) {
  auto view = detail::view_with<&detail::ViewForm::gathered>(detail::operand_view(source));
  view.parts.indices = indices;
  view.parts.gathered_rows = rows;
  return view;
}

template <class T, Order StorageOrder, detail::ViewForm Form>
constexpr auto by_expert(const OperandView<T, StorageOrder, Form>& a, const std::int32_t* rows) {
  auto view = detail::view_with<&detail::ViewForm::by_expert>(a);
  view.parts.expert_rows = rows;
  return view;
}

// The B of a gated layer, whose output is epilogue(A * gate) times A * up. The two have one type
// and the same strides.
template <class View>
constexpr auto gated(const View& gate, const View& up) {
  auto view = detail::view_with<detail::Gating::apart>(detail::operand_view(gate));
  const auto other = detail::operand_view(up);
  view.parts.up = other.matrix;
  view.parts.up_scales = other.parts.scales;
  view.parts.up_zeros = other.parts.zeros;
  return view;
}

// The same from one matrix, which has the gate's columns and then the others,
template <class View>
constexpr auto gated_joined(const View& both) {
  return detail::view_with<detail::Gating::joined>(detail::operand_view(both));
}

// or the gate's in its even columns.
template <class View>
constexpr auto gated_interleaved(const View& both) {
  return detail::view_with<detail::Gating::interleaved>(detail::operand_view(both));
}

// A batch of `count` matrices that may lie anywhere. In place of its data, the view has an array of
// so many pointers, in device memory.
template <class Pointer, Order StorageOrder>
  requires std::is_pointer_v<Pointer>
auto by_pointer(Matrix<Pointer, StorageOrder> view, std::int64_t count) {
  using T = std::remove_pointer_t<Pointer>;
  // The array travels in the place of the elements, and the form says so.
  void* const array = const_cast<void*>(static_cast<const void*>(view.data));
  Matrix<T, StorageOrder> matrix{static_cast<T*>(array), view.rows, view.cols, view.ld, count};
  matrix.conjugate = view.conjugate;
  matrix.batch_levels = view.batched(count, 0).batch_levels;
  return OperandView<T, StorageOrder, detail::ViewForm{.by_pointer = true}>{matrix, {}};
}

}  // namespace ck::inline v1
