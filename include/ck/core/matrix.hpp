// Views of matrices in device memory. A view owns nothing.
#pragma once

#include <cstdint>

#include "ck/core/math.hpp"

namespace ck::inline v1 {

enum class Order : std::uint8_t { row_major, col_major };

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

  // `count` such matrices, `stride` elements apart. Stride 0 gives every product the same input.
  // A second call nests: it gives `count` such batches.
  [[nodiscard]] constexpr Matrix batched(std::int64_t count, std::int64_t stride) const {
    const int set_by_hand = outer_batch != 1 ? 2 : batch != 1 ? 1 : 0;
    const int levels = detail::max_of(batch_levels, set_by_hand) + 1;
    if (levels == 1) return {data, rows, cols, ld, count, stride, conjugate, 1, 0, levels};
    return {data, rows, cols, ld, batch, batch_stride, conjugate, count, stride, levels};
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

  [[nodiscard]] constexpr BatchStrides batch_strides() const {
    return {batch_stride, outer_stride};
  }

  // Within the first outer batch.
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
