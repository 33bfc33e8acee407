// Views of matrices in device memory. A view owns nothing.
#pragma once

#include <cstdint>

#include "ck/core/math.hpp"

namespace ck::inline v1 {

enum class Order : std::uint8_t { row_major, col_major };

// How the 4-bit elements of a matrix share its 32-bit words. A line is a row of a row-major matrix.
enum class Packing : std::uint8_t {
  plain,      // A word holds 8 neighbours of one line, in order from its lowest bits.
  awq,        // The same, but in the order 0, 2, 4, 6, 1, 3, 5, 7.
  gptq,       // A word holds one element of each of 8 neighbouring lines.
  minus_one,  // As plain, but each holds one less, modulo 16: the zero points of GPTQ's format 1.
};

template <class T, Order StorageOrder>
struct Matrix {
  T* data;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t ld;  // Elements from one row (row-major) or column (column-major) to the next.
  std::int64_t batch = 1;
  std::int64_t batch_stride = 0;
  bool conjugate = false;
  std::int64_t outer_batch = 1;  // So many such batches.
  std::int64_t outer_stride = 0;
  int batch_levels = 0;  // How often it was batched. A call refuses more than twice.
  Packing packing = Packing::plain;

  // `count` such matrices, `stride` elements apart. Stride 0 gives every product the same input.
  // A second call nests: it gives `count` such batches.
  [[nodiscard]] constexpr Matrix batched(std::int64_t count, std::int64_t stride) const {
    const int set_by_hand = outer_batch != 1 ? 2 : batch != 1 ? 1 : 0;
    const int levels = detail::max_of(batch_levels, set_by_hand) + 1;
    if (levels == 1) return {data, rows, cols, ld, count, stride, conjugate, 1, 0, levels, packing};
    return {data, rows, cols, ld, batch, batch_stride, conjugate, count, stride, levels, packing};
  }

  [[nodiscard]] constexpr Matrix packed_as(Packing how) const {
    Matrix packed = *this;
    packed.packing = how;
    return packed;
  }
};

template <class T>
constexpr Matrix<T, Order::row_major> row_major(T* data, std::int64_t rows, std::int64_t cols,
                                                std::int64_t ld) {
  return {data, rows, cols, ld};
}

template <class T>
constexpr Matrix<T, Order::row_major> row_major(T* data, std::int64_t rows, std::int64_t cols) {
  return {data, rows, cols, cols};
}

template <class T>
constexpr Matrix<T, Order::col_major> col_major(T* data, std::int64_t rows, std::int64_t cols,
                                                std::int64_t ld) {
  return {data, rows, cols, ld};
}

template <class T>
constexpr Matrix<T, Order::col_major> col_major(T* data, std::int64_t rows, std::int64_t cols) {
  return {data, rows, cols, rows};
}

// The complex conjugate of an input. Real matrices are their own.
template <class T, Order StorageOrder>
constexpr Matrix<T, StorageOrder> conj(Matrix<T, StorageOrder> matrix) {
  matrix.conjugate = !matrix.conjugate;
  return matrix;
}

// The A of a mixture of experts: its first rows[0] rows are for B's first matrix, and so on.
template <class T, Order StorageOrder>
struct ExpertRows {
  Matrix<T, StorageOrder> matrix;
  const std::int32_t* rows;  // In device memory.
};

template <class T, Order StorageOrder>
constexpr ExpertRows<T, StorageOrder> by_expert(Matrix<T, StorageOrder> matrix,
                                                const std::int32_t* rows) {
  return {matrix, rows};
}

namespace detail {

constexpr Order flipped(Order order) {
  return order == Order::row_major ? Order::col_major : Order::row_major;
}

// A matrix's rows or columns, whichever are contiguous.
struct Lines {
  std::int64_t count, length;
};

constexpr Lines lines_of(Order order, std::int64_t rows, std::int64_t cols) {
  return order == Order::row_major ? Lines{rows, cols} : Lines{cols, rows};
}

// A matrix's place in two levels of batches.
struct BatchIndex {
  int inner, outer;
};

struct BatchStrides {
  std::int64_t inner, outer;

  [[nodiscard]] CK_HOST_DEVICE std::int64_t offset(BatchIndex index) const {
    return index.inner * inner + index.outer * outer;
  }
};

// How a matrix lies in memory, in elements.
struct Storage {
  Order order = Order::row_major;
  std::int64_t ld = 0;
  std::int64_t batch_stride = 0;
  bool conjugate = false;
  std::int64_t outer_stride = 0;
  Packing packing = Packing::plain;

  [[nodiscard]] constexpr BatchStrides batch_strides() const {
    return {batch_stride, outer_stride};
  }

  // Within the first outer batch, and as if the packing were plain.
  [[nodiscard]] constexpr std::int64_t offset(std::int64_t batch, std::int64_t row,
                                              std::int64_t col) const {
    return batch * batch_stride + (order == Order::row_major ? row * ld + col : col * ld + row);
  }
  friend constexpr bool operator==(const Storage&, const Storage&) = default;
};

// Whether each line of each matrix starts at a multiple of 16 bytes.
inline bool in_whole_chunks(const void* data, const Storage& storage, int element_bytes) {
  return in_whole_chunks(data, storage.ld | storage.batch_stride | storage.outer_stride,
                         element_bytes);
}

template <class T, Order StorageOrder>
constexpr Storage storage_of(const Matrix<T, StorageOrder>& matrix) {
  return {StorageOrder,
          matrix.ld,
          matrix.batch == 1 ? 0 : matrix.batch_stride,
          matrix.conjugate,
          matrix.outer_batch == 1 ? 0 : matrix.outer_stride,
          matrix.packing};
}

// A rectangle of one matrix, which is counted through all batches.
struct Region {
  std::int64_t batch;
  std::int64_t row;
  std::int64_t col;
  std::int64_t rows;
  std::int64_t cols;

  [[nodiscard]] constexpr bool overlaps(const Region& other) const {
    return batch == other.batch && row < other.row + other.rows && other.row < row + rows &&
           col < other.col + other.cols && other.col < col + cols;
  }
};

}  // namespace detail
}  // namespace ck::inline v1
