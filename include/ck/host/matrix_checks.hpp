// The checks of calls that take a few matrices and multiply none. They are those of a GEMM's inputs
// and output, for one matrix at a time.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "ck/host/shapes.hpp"
#include "ck/host/validate.hpp"

namespace ck::inline v1::detail {

constexpr bool is_float_or_16_bit(DataType type) {
  return type == DataType::f32 || info(type).bytes == 2;
}

// A matrix of a call, and what messages call it.
struct Argument {
  const char* name;
  DataType type;
  AnyMatrix matrix;

  [[nodiscard]] bool empty() const {
    return matrix.rows == 0 || matrix.cols == 0 || matrix.batch == 0 || matrix.outer_batch == 0;
  }

  // A GEMM's checks take the count of outer batches from a problem.
  [[nodiscard]] GemmProblem batches() const {
    GemmProblem problem;
    problem.outer_batch = matrix.outer_batch;
    return problem;
  }
  [[nodiscard]] InputMatrix as_input() const {
    return {name, matrix.data, type, matrix.storage, matrix.batch, matrix.rows, matrix.cols, true};
  }

  // These two are for a valid matrix.
  [[nodiscard]] Access read() const {
    return {name, empty() ? Footprint{} : footprint_of(batches(), as_input())};
  }
  [[nodiscard]] Access written() const {
    if (empty()) return {name};
    return {name, written_footprint(batches(), matrix.data, type, matrix.storage, matrix.batch,
                                    matrix.rows, matrix.cols)};
  }
};

template <class T, Order StorageOrder>
Argument argument(const char* name, const Matrix<T, StorageOrder>& matrix) {
  return {name, data_type<T>, matrix};
}

[[gnu::noinline]] inline Status check_matrix(const Argument& given) {
  const auto& [name, type, matrix] = given;
  if (matrix.batch_levels > 2) {
    return failure(
        {name, " has ", matrix.batch_levels, " levels of batches, but at most 2 can be"});
  }
  for (const std::int64_t size : {matrix.rows, matrix.cols, matrix.batch, matrix.outer_batch}) {
    if (size >= 0 && size <= max_size) continue;
    return failure(
        {name, " is ", shape_of(matrix).text(), ", but sizes must be from 0 to ", max_size});
  }
  if (matrix.batch * matrix.outer_batch > max_size) {
    return failure({name, " has more than ", max_size, " matrices"});
  }
  const Status status = check_input(given.batches(), given.as_input());
  return !status || given.empty() ? status : check_pointer(name, matrix.data, type);
}

inline Status check_matrices(std::initializer_list<Argument> all) {
  for (const Argument& one : all) {
    if (Status status = check_matrix(one); !status) return status;
  }
  return {};
}

// Unlike an input of a GEMM, this matrix cannot serve a whole batch.
[[gnu::noinline]] inline Status expect_exactly(const Argument& given, BatchShape needed,
                                               const char* source) {
  const BatchShape shape = shape_of(given.matrix);
  if (shape.serves(needed) && needed.serves(shape)) return {};
  return failure({given.name, " is ", shape.text(), ", but ", source, " ", needed.text()});
}

// For 4-bit elements that are written so many at a time. No two lines may share those.
[[gnu::noinline]] inline Status check_written_in(int elements, const Argument& given) {
  const auto& [name, type, matrix] = given;
  const Storage& storage = matrix.storage;
  if (storage.packing != Packing::plain) return failure({name, " must be packed plainly"});
  const std::int64_t ld =
      lines_of(storage.order, matrix.rows, matrix.cols).count > 1 ? storage.ld : 0;
  if ((ld | storage.batch_stride | storage.outer_stride) % elements != 0) {
    return failure({name, " has 4-bit elements, so its strides must be multiples of ", elements});
  }
  if (reinterpret_cast<std::uintptr_t>(matrix.data) % (elements / 2) == 0) return {};
  return failure({name, " is not aligned to ", elements / 2, " bytes"});
}

// What is written must overlap neither itself nor any other tensor of the call.
[[gnu::noinline]] inline Status check_apart(const Access& written,
                                            std::initializer_list<Access> others) {
  if (written.footprint.overlaps_itself()) {
    return failure({written.name, "'s strides make its elements overlap"});
  }
  for (const Access& other : others) {
    if (written.footprint.overlaps(other.footprint))
      return failure({written.name, " overlaps ", other.name});
  }
  return {};
}

}  // namespace ck::inline v1::detail
