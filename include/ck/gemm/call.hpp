// One GEMM call with its types erased, and the rules that make it valid.
#pragma once

#include <hip/hip_runtime.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "ck/core/status.hpp"
#include "ck/gemm/config.hpp"

namespace ck::inline v1::detail {

// D = alpha * A * B + beta * C for each matrix of a batch. C and D have one type and one order.
struct GemmProblem {
  DataType input = DataType::f16;
  DataType output = DataType::f16;  // The input's type, or its accumulator's.
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  Storage a{}, b{}, c{}, d{};
  Scalar alpha = 1;
  Scalar beta = 0;

  // The kernels that serve it: a column-major output is computed as its transpose.
  [[nodiscard]] constexpr Signature signature() const {
    if (d.order == Order::row_major) return {input, a.order, b.order};
    return {input, flipped(b.order), flipped(a.order)};
  }
  [[nodiscard]] constexpr bool empty() const { return m == 0 || n == 0 || batch == 0; }
  [[nodiscard]] constexpr bool reads_inputs() const { return !empty() && k != 0 && alpha != 0; }
  [[nodiscard]] constexpr bool reads_c() const { return !empty() && beta != 0; }
  friend constexpr bool operator==(const GemmProblem&, const GemmProblem&) = default;
};

struct GemmCall {
  GemmProblem problem;
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  int split_k = 1;  // Slices of K, at most. Without a workspace there is one.
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  hipStream_t stream = nullptr;

  [[nodiscard]] int slices() const { return workspace_bytes == 0 ? 1 : max_of(split_k, 1); }
};

// The same call as kernels see it: D is row-major, and K is 0 if the inputs are not to be read.
inline GemmCall canonical(GemmCall call) {
  GemmProblem& p = call.problem;
  if (p.d.order == Order::col_major) {
    std::swap(p.m, p.n);
    std::swap(p.a, p.b);
    std::swap(call.a, call.b);
    for (Storage* storage : {&p.a, &p.b, &p.c, &p.d}) storage->order = flipped(storage->order);
  }
  if (!p.reads_inputs()) {
    p.k = 0;
    p.alpha = 0;
  }
  return call;
}

// Elements from the first of a batch of matrices to just past the last.
constexpr std::int64_t span_of(const Storage& storage, std::int64_t batch, std::int64_t rows,
                               std::int64_t cols) {
  if (batch == 0 || rows == 0 || cols == 0) return 0;
  return storage.offset(batch - 1, rows - 1, cols - 1) + 1;
}

// Leaves room to round a size up to whole tiles in an int.
inline constexpr std::int64_t max_size = std::numeric_limits<int>::max() - 65535;

// In elements; leaves room to count their bytes in 64 bits.
inline constexpr double max_span = 0x1p56;

// Strides may be 0 or make an input overlap itself, but addresses must not overflow.
inline Status check_storage(const char* name, const Storage& storage, std::int64_t batch,
                            std::int64_t rows, std::int64_t cols) {
  const auto lines = static_cast<double>(storage.order == Order::row_major ? rows : cols);
  if (storage.ld < 0 || storage.batch_stride < 0) {
    return Status::error(std::string(name) + " has a negative stride");
  }
  if ((lines - 1) * static_cast<double>(storage.ld) +
          static_cast<double>(batch - 1) * static_cast<double>(storage.batch_stride) >
      max_span) {
    return Status::error(std::string(name) + "'s strides overflow the address space");
  }
  return {};
}

// Whether two elements of the output share an address. Matrices of a batch may interleave.
inline bool overlaps_itself(const GemmProblem& p) {
  const bool by_rows = p.d.order == Order::row_major;
  const std::int64_t length = by_rows ? p.n : p.m;
  // Lines start at i * near.step + j * far.step; any two must be `length` apart.
  struct Axis {
    std::int64_t count, step;
  } near{by_rows ? p.m : p.n, p.d.ld}, far{p.batch, p.d.batch_stride};
  if (near.count == 1 || (far.count > 1 && far.step < near.step)) std::swap(near, far);
  if (near.count == 1) return false;
  if (near.step < length) return true;
  const std::int64_t reach = (near.count - 1) * near.step;
  for (std::int64_t j = 1; j < far.count && j * far.step < reach + length; ++j) {
    const std::int64_t past = j * far.step % near.step;
    if (j * far.step > reach || past < length || near.step - past < length) return true;
  }
  return false;
}

inline Status check_scalar(const char* name, Scalar value, DataType input) {
  if (value.imag != 0 && !is_complex(input)) {
    return Status::error(std::string(name) + " is complex, but the data are real");
  }
  const bool is_int32 = value.real == std::trunc(value.real) && std::abs(value.real) < 0x1p31;
  if (info(input).accumulator == DataType::i32 && !is_int32) {
    return Status::error(std::string(name) + " must be a 32-bit integer for integer data");
  }
  return {};
}

inline Status validate(const GemmProblem& p) {
  if (p.input == DataType::i32 || (p.output != p.input && p.output != info(p.input).accumulator)) {
    return Status::error("there is no GEMM from " + std::string(info(p.input).name) + " to " +
                         std::string(info(p.output).name));
  }
  for (const auto& [name, size] :
       {std::pair{"M", p.m}, {"N", p.n}, {"K", p.k}, {"the batch count", p.batch}}) {
    if (size < 0 || size > max_size) {
      return Status::error(std::string(name) + " is " + std::to_string(size) +
                           ", but must be from 0 to " + std::to_string(max_size));
    }
  }
  if (Status s = check_storage("A", p.a, p.batch, p.m, p.k); !s) return s;
  if (Status s = check_storage("B", p.b, p.batch, p.k, p.n); !s) return s;
  if (Status s = check_storage("C", p.c, p.batch, p.m, p.n); !s) return s;
  if (Status s = check_storage("the output", p.d, p.batch, p.m, p.n); !s) return s;
  if (Status s = check_scalar("alpha", p.alpha, p.input); !s) return s;
  if (Status s = check_scalar("beta", p.beta, p.input); !s) return s;
  if (p.reads_c() && p.c.order != p.d.order) return Status::error("C and D differ in order");
  if (p.c.conjugate || p.d.conjugate) return Status::error("only A and B can be conjugated");
  if (!p.empty() && overlaps_itself(p)) {
    return Status::error("the output's strides make its elements overlap");
  }
  return {};
}

inline Status check_pointer(const char* name, const void* pointer, DataType type) {
  if (pointer == nullptr) return Status::error(std::string(name) + " is a null pointer");
  if (reinterpret_cast<std::uintptr_t>(pointer) % info(info(type).real).bytes != 0) {
    return Status::error(std::string(name) + " is not aligned to its element type");
  }
  return {};
}

// Each slice of K leaves a row-major partial result, with rows padded to whole chunks.
constexpr std::int64_t partial_ld(std::int64_t n) { return round_up(n, chunk_bytes / 4); }

// The workspace that a call with so many slices of K needs.
inline std::size_t workspace_bytes(const GemmProblem& problem, int split_k) {
  const GemmProblem p = canonical({.problem = problem}).problem;
  const std::int64_t slices = min_of<std::int64_t>(split_k, p.k);
  if (slices <= 1) return 0;
  const std::int64_t elements = p.batch * p.m * partial_ld(p.n);
  std::size_t bytes = 0;
  const bool overflows =
      __builtin_mul_overflow(elements, slices * info(info(p.input).accumulator).bytes, &bytes);
  return overflows ? std::numeric_limits<std::size_t>::max() : bytes;
}

inline Status check_workspace(const GemmCall& call) {
  if (call.split_k < 0) return Status::error("split_k is negative");
  if (call.workspace_bytes == 0) return {};
  if (call.workspace == nullptr) return Status::error("the workspace is a null pointer");
  if (reinterpret_cast<std::uintptr_t>(call.workspace) % chunk_bytes != 0) {
    return Status::error("the workspace is not aligned to 16 bytes");
  }
  const std::size_t needed = workspace_bytes(call.problem, call.split_k);
  if (call.workspace_bytes >= needed) return {};
  return Status::error("the workspace has " + std::to_string(call.workspace_bytes) +
                       " bytes, but split_k " + std::to_string(call.split_k) + " needs " +
                       std::to_string(needed));
}

inline Status validate(const GemmCall& call) {
  const GemmProblem& p = call.problem;
  if (Status s = validate(p); !s) return s;
  if (Status s = check_workspace(call); !s) return s;
  if (p.reads_inputs()) {
    if (Status s = check_pointer("A", call.a, p.input); !s) return s;
    if (Status s = check_pointer("B", call.b, p.input); !s) return s;
  }
  if (p.reads_c()) {
    if (Status s = check_pointer("C", call.c, p.output); !s) return s;
  }
  return p.empty() ? Status{} : check_pointer("the output", call.d, p.output);
}

}  // namespace ck::inline v1::detail
