// What the vendors' libraries share: BLAS's view of a problem.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "verify/operands.hpp"

namespace profiler {

// Says why a library cannot compute a problem.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void need(const ck::Status& status) {
  if (!status) throw Unsupported(status.message());
}

// The first heuristics of cuBLASLt or hipBLASLt, the most promising first. Throws Unsupported.
std::vector<Kernel> lt_kernels(const Problem& problem);

// cuBLAS or rocBLAS, with the kernel that it picks. Throws Unsupported.
Kernel blas_kernel(const Problem& problem);

// cuBLAS's one call for all of a problem's experts, of which some have rows. rocBLAS has none.
// Throws Unsupported.
std::optional<Kernel> grouped_blas_kernel(const Problem& problem);

// An expert's part of the operands.
inline Operands operands_of(const Group& group, Operands all) {
  const GemmProblem& p = group.gemm;
  all.a = static_cast<const std::byte*>(all.a) + group.a * info(p.type_a()).bytes;
  all.b = static_cast<const std::byte*>(all.b) + group.b * info(p.type_b()).bytes;
  all.c = all.d = static_cast<std::byte*>(all.d) + group.d * info(p.output).bytes;
  return all;
}

// An input's scales, whose rows are those of A or the columns of B.
struct BlockScales {
  ScaleFormat format;
  bool is_k_major = false;  // Of the input itself.
  std::int64_t rows = 0, along_k = 0;
  std::int64_t row_stride = 0, k_stride = 0;

  BlockScales(const GemmProblem& p, bool of_a) : format((of_a ? p.a_scales : p.b_scales).format) {
    if (format.empty()) return;
    const Extent extent = scale_extent(p, of_a);
    is_k_major = of_a ? p.a.order == Order::row_major : p.b.order == Order::col_major;
    rows = extent.rows;
    along_k = extent.cols;
    row_stride = extent.storage.offset(0, 1, 0);
    k_stride = extent.storage.offset(0, 0, 1);
    if (of_a) return;
    std::swap(rows, along_k);
    std::swap(row_stride, k_stride);
  }

  [[nodiscard]] bool has_strides(std::int64_t of_rows, std::int64_t of_k) const {
    return (rows == 1 || row_stride == of_rows) && (along_k == 1 || k_stride == of_k);
  }
};

// A problem in BLAS's terms, where the output is column-major. A row-major one is its transpose.
struct Blas {
  bool swapped;
  GemmProblem p;
  BlockScales a_scales, b_scales;      // In place of those in `p`.
  std::vector<std::byte> alpha, beta;  // In the accumulator's type.

  explicit Blas(const GemmProblem& given)
      : swapped(given.d.order == Order::row_major),
        p(given),
        a_scales(given, !swapped),
        b_scales(given, swapped) {
    alpha = encode(info(p.input).accumulator, std::array{p.alpha.real, p.alpha.imag});
    beta = encode(info(p.input).accumulator, std::array{p.beta.real, p.beta.imag});
    if (!p.reads_c()) p.c = p.d;
    if (swapped) {
      std::swap(p.m, p.n);
      std::swap(p.a, p.b);
      std::swap(p.stored_a, p.stored_b);
      for (Storage* s : {&p.a, &p.b, &p.c, &p.d}) s->order = ck::detail::flipped(s->order);
    }
    if (p.input == DataType::i8 && (p.output != DataType::i32 || !p.has_whole_factors())) {
      throw Unsupported("int8 inputs are compared only with an int32 output and whole factors");
    }
    if (p.gated) throw Unsupported("vendors have no gated layer in one call");
    if (is_scaled() && (a_scales.format.empty() || b_scales.format.empty() || p.batch != 1)) {
      throw Unsupported("block scales are compared only where A and B both have them, unbatched");
    }
    if (!is_scaled() && p.signature().mixed())
      throw Unsupported("vendors convert no input before they multiply");
    for (const Storage& input : {p.a, p.b}) {
      if (input.conjugate && is_complex(p.input) && input.order == Order::col_major) {
        throw Unsupported("BLAS conjugates only what it also transposes");
      }
    }
  }

  [[nodiscard]] bool is_scaled() const { return p.signature().has_scales(); }

  [[nodiscard]] Operands arrange(Operands operands) const {
    if (swapped) std::swap(operands.a, operands.b);
    if (swapped) std::swap(operands.a_scales, operands.b_scales);
    if (!p.reads_c()) operands.c = operands.d;
    return operands;
  }

  // Of A, B, C and D.
  [[nodiscard]] std::array<Extent, 4> extents() const {
    return {Extent{p.type_a(), p.a, p.batch, p.m, p.k},
            {p.type_b(), p.b, p.batch, p.k, p.n},
            {p.output, p.c, p.batch, p.m, p.n},
            {p.output, p.d, p.batch, p.m, p.n}};
  }

  // What the library without heuristics asks for.
  void need_plain(const std::string& library) const {
    if (p.fused || is_float8(p.input)) throw Unsupported(library + " has no epilogues and no fp8");
    if (is_scaled()) throw Unsupported(library + " has no block scales");
    for (const Extent& extent : extents()) {
      if (extent.storage.ld < extent.lines().length || extent.storage.ld > ck::detail::max_size) {
        throw Unsupported("BLAS needs strides of at least one line, and below 2^31");
      }
    }
  }

  // For A or B, given a library's names for the three operations.
  template <class Operation>
  [[nodiscard]] Operation operation(const Storage& input, Operation none, Operation transpose,
                                    Operation conjugate_transpose) const {
    if (input.order == Order::col_major) return none;
    return input.conjugate && is_complex(p.input) ? conjugate_transpose : transpose;
  }
};

}  // namespace profiler
