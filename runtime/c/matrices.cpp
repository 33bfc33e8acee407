#include "runtime/c/matrices.hpp"

namespace ck::inline v1::runtime::c {
namespace {

using detail::DataType;

static_assert(CKGEMM_WHOLE == whole && CKGEMM_COL_MAJOR == static_cast<int>(Order::col_major) &&
              CKGEMM_AWQ == static_cast<int>(Packing::awq) &&
              CKGEMM_GPTQ == static_cast<int>(Packing::gptq) &&
              CKGEMM_MINUS_ONE == static_cast<int>(Packing::minus_one));

DataType type_of(const char* name, const ckgemm_matrix& matrix) {
  using enum DataType;
  switch (checked(name, "type", matrix.type, CKGEMM_E8M0)) {
    case CKGEMM_F16:
      return f16;
    case CKGEMM_BF16:
      return bf16;
    case CKGEMM_F32:
      return f32;
    case CKGEMM_F64:
      return f64;
    case CKGEMM_C32:
      return c32;
    case CKGEMM_C64:
      return c64;
    case CKGEMM_INT8:
      return i8;
    case CKGEMM_INT32:
      return i32;
    case CKGEMM_E4M3:
      return e4m3;
    case CKGEMM_E5M2:
      return e5m2;
    case CKGEMM_E4M3_FNUZ:
      return e4m3_fnuz;
    case CKGEMM_E5M2_FNUZ:
      return e5m2_fnuz;
    case CKGEMM_INT4:
      return i4;
    case CKGEMM_E2M1:
      return e2m1;
    case CKGEMM_E8M0:
      return e8m0;
    case CKGEMM_INT64:
      refuse({name, " is int64, which only the ids of experts can be"});
    default:
      refuse({name, " has no type"});
  }
}

}  // namespace

detail::AnyMatrix untyped_matrix(const char* name, const ckgemm_matrix& matrix) {
  const auto order = static_cast<Order>(checked(name, "order", matrix.order, CKGEMM_COL_MAJOR));
  const std::int64_t line = detail::lines_of(order, matrix.rows, matrix.cols).length;
  auto view = row_major(matrix.data, matrix.rows, matrix.cols, matrix.ld != 0 ? matrix.ld : line);
  view.packing = static_cast<Packing>(checked(name, "packing", matrix.packing, CKGEMM_MINUS_ONE));
  if (view.packing != Packing::plain && number_in(matrix.type) != CKGEMM_INT4 &&
      number_in(matrix.type) != CKGEMM_E2M1) {
    refuse({name, " has a packing, but no 4-bit elements"});
  }
  view.conjugate = matrix.conjugate != 0;
  if (matrix.batch_levels < 0 || matrix.batch_levels > 2) {
    refuse({name, " has ", matrix.batch_levels, " levels of batches, but from 0 to 2 can be"});
  }
  for (int level = 0; level < 2; ++level) {
    const auto [count, stride] = matrix.batches[level];
    if (level < matrix.batch_levels) {
      view = view.batched(count, stride);
    } else if (count != 0 && count != 1) {
      refuse({name, " has a batch of ", count, ", but its batch_levels is ", matrix.batch_levels});
    }
  }
  detail::AnyMatrix erased = view;
  erased.storage.order = order;
  return erased;
}

detail::Argument typed_matrix(const char* name, const ckgemm_matrix& matrix) {
  return {name, type_of(name, matrix), untyped_matrix(name, matrix)};
}

Operand::Operand(const OperandNames& names, const ckgemm_operand& given)
    : type(type_of(names.matrix, given.matrix)),
      matrix(untyped_matrix(names.matrix, given.matrix)) {
  if (!is_given(given.scales)) {
    if (!is_given(given.zeros) && given.block_rows == 0 && given.block_cols == 0) return;
    refuse({names.matrix, " has zero points or blocks, but no scales"});
  }
  if (given.block_rows <= 0 || given.block_cols <= 0) {
    refuse(
        {names.matrix, " has scales, but blocks of ", given.block_rows, " x ", given.block_cols});
  }
  form = {given.block_rows, given.block_cols, type_of(names.scales, given.scales),
          is_given(given.zeros)};
  scales = untyped_matrix(names.scales, given.scales);
  if (!form.has_zeros) return;
  if (type_of(names.zeros, given.zeros) != DataType::i4) refuse({names.zeros, " must be int4"});
  zeros = untyped_matrix(names.zeros, given.zeros);
}

}  // namespace ck::inline v1::runtime::c
