// The rules that make a call valid.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "ck/core/status.hpp"
#include "ck/host/overlaps.hpp"
#include "ck/kernel/common/checks.hpp"

namespace ck::inline v1::detail {

// Strides may be 0 or make an input overlap itself, but addresses must not overflow.
[[gnu::noinline]] inline Status check_strides(const char* name, const GemmProblem& p,
                                              const Extra& tensor, std::int64_t batch,
                                              std::int64_t rows, std::int64_t cols) {
  double span = 0;
  for (const auto& [length, stride] : {std::pair{p.outer_batch, tensor.outer_stride},
                                       {batch, tensor.batch_stride},
                                       {rows, tensor.row_stride},
                                       {cols, tensor.col_stride}}) {
    if (stride < 0) return failure({name, " has a negative stride"});
    span += static_cast<double>(length - 1) * static_cast<double>(stride);
  }
  return span <= max_span ? Status{} : failure({name, "'s strides overflow the address space"});
}

// What operands of two types are multiplied as.
constexpr DataType common_input(DataType a, DataType b) {
  const auto is_narrow_float = [](DataType type) {
    return is_float8(type) || type == DataType::e2m1;
  };
  if (a == b && !is_4_bit(a)) return a;
  if (is_narrow_float(a) && is_narrow_float(b)) return DataType::bf16;
  return info(a).bytes > info(b).bytes ? a : b;
}

// Whether an operand of this type converts to the input's: a byte widens to 16 bits, or the
// reverse.
constexpr bool converts_to(DataType stored, DataType input) {
  const auto is_16_bit = [](DataType type) { return info(type).bytes == 2; };
  if (!is_number(input) || stored == DataType::e8m0) return false;
  return stored == input || (info(stored).bytes == 1 && is_16_bit(input)) ||
         (is_16_bit(stored) && is_float8(input));
}

constexpr bool has_output(const GemmProblem& p) {
  if (!p.d_scales.format.empty()) return is_float8(p.output) || p.output == DataType::e2m1;
  if (!is_number(p.output)) return false;
  if (p.fused || p.output == p.input || p.output == info(p.input).accumulator) return true;
  if (p.input == DataType::i8) return info(p.output).bytes == 2 || p.output == DataType::f32;
  const bool of_float8 = is_float8(p.input) || info(p.type_a()).bytes + info(p.type_b()).bytes == 2;
  return of_float8 && (info(p.output).bytes == 2 || is_float8(p.output));
}

inline Status check_fusion(const GemmProblem& p) {
  if (p.fused && p.beta != 0) {
    return failure({"a fused epilogue takes no beta: give it C as one of its tensors"});
  }
  for (int i = 0; i < p.extra_count; ++i) {
    Status s =
        check_strides("an epilogue's tensor", p, p.extras[i], p.batch_of_b(), p.m, p.cols_of_d());
    if (!s) return s;
  }
  return {};
}

inline constexpr std::int64_t most_experts = 1 << 16;  // Each workgroup goes through them all.
inline constexpr std::int64_t most_expert_rows = max_size / 2;

inline Status check_experts(const GemmProblem& p) {
  if (p.experts < 0 || p.experts > most_experts) {
    return failure({"there are ", p.experts, " experts, but at most ", most_experts, " can be"});
  }
  if (p.experts != 0 && (p.batch != 1 || p.outer_batch != 1 || p.a.batch_stride != 0 ||
                         p.d.order != Order::row_major)) {
    return failure({"with experts, A and the output are not batched, and the output is row-major"});
  }
  if (p.experts != 0 && p.m > most_expert_rows) return failure({"the experts have too many rows"});
  return {};
}

// Whether kernels can apply such scales to an operand of a product of this input.
constexpr bool can_scale(ScaleFormat scales, DataType stored, DataType input) {
  return scales.empty() || (scales.k >= 32 && info(stored).bytes == 1 && input != DataType::i8);
}

constexpr bool can_gate(DataType input) { return info(input).bytes == 2 || is_float8(input); }

// What concerns scales, gathered rows and gated layers.
inline Status check_forms(const GemmProblem& p) {
  if (!can_scale(p.a_scales.format, p.type_a(), p.input) ||
      !can_scale(p.b_scales.format, p.type_b(), p.input)) {
    return failure(
        {"scales need blocks of at least 32 along K, of an 8-bit or 4-bit operand, and no int8 "
         "product"});
  }
  if ((p.experts != 0 || p.source_rows) && p.a_scales.format.rows > 1 &&
      p.a_scales.format.rows != whole) {
    return failure({"an A that is gathered or by expert needs scales for each row, or for all"});
  }
  const auto has_words_along_k = [](const Storage& zeros, Order k_major) {
    return zeros.packing == Packing::gptq && zeros.order != k_major;
  };
  if (has_words_along_k(p.a_scales.zeros, Order::row_major) ||
      has_words_along_k(p.b_scales.zeros, Order::col_major)) {
    return failure(
        {"zero points with Packing::gptq must be row-major for A, and column-major for B"});
  }
  if (p.source_rows && p.type_a() == DataType::i4) return failure({"int4 rows cannot be gathered"});
  if (p.source_rows && (p.a.order != Order::row_major || p.d.order != Order::row_major)) {
    return failure({"with gathered rows, A and the output are row-major"});
  }
  if (p.gated &&
      (!p.fused || p.n % 2 != 0 || p.d.order != Order::row_major || !can_gate(p.input))) {
    return failure(
        {"a gated layer has an epilogue, an even number of columns in B, a row-major output, and "
         "floating-point inputs of at most 16 bits"});
  }
  return {};
}

[[gnu::noinline]] inline Status check_input(const GemmProblem& p, const InputMatrix& input) {
  const bool is_operand = input.is_operand;
  const Storage& storage = input.storage;
  Status status = check_strides(input.name, p, extra_of(input.type, storage), input.batch,
                                input.rows, input.cols);
  if (!status) return status;
  if (!is_operand && p.reads_inputs() &&
      span_of({"", nullptr, input.type, storage, 1, input.rows, input.cols}, 1) *
              info(input.type).bytes >
          max_size) {
    return failure({input.name, " must span less than ", is_4_bit(input.type) ? 1 : 2, " GiB"});
  }
  if (storage.packing == Packing::plain) return {};
  if (!is_4_bit(input.type)) return failure({input.name, " has a packing, but no 4-bit elements"});
  if (is_operand && storage.packing == Packing::minus_one) {
    return failure({input.name, " has a packing that is only for zero points"});
  }
  const std::int64_t in_words = storage.batch_stride | storage.outer_stride |
                                (storage.packing == Packing::awq ? storage.ld : 0);
  if (storage.packing == Packing::minus_one || in_words % 8 == 0) return {};
  return failure({input.name, " is packed in words, so its strides must be multiples of 8"});
}

inline Status validate(const GemmProblem& p) {
  if (p.input == DataType::i32 || !converts_to(p.type_a(), p.input) ||
      !converts_to(p.type_b(), p.input) || !has_output(p)) {
    const std::string_view a = info(p.type_a()).name, b = info(p.type_b()).name;
    const bool is_usual = p.input == common_input(p.type_a(), p.type_b());
    return failure({"there is no GEMM from ", a, a == b ? "" : " and ", a == b ? "" : b, " to ",
                    info(p.output).name, is_usual ? "" : " that multiplies them as ",
                    is_usual ? "" : info(p.input).name});
  }
  for (const auto& [name, size] : {std::pair{"M", p.m},
                                   {"N", p.n},
                                   {"K", p.k},
                                   {"the count of rows to gather from", p.rows_of_a()},
                                   {"the batch count", p.batch},
                                   {"the outer batch count", p.outer_batch}}) {
    if (size < 0 || size > max_size) {
      return failure({name, " is ", size, ", but must be from 0 to ", max_size});
    }
  }
  if (p.matrices() > max_size) {
    return failure(
        {"the batches hold ", p.matrices(), " matrices, but at most ", max_size, " can be"});
  }
  if (Status s = check_experts(p); !s) return s;
  if (Status s = check_fusion(p); !s) return s;
  const auto check = [&p](const char* name, const Storage& storage, std::int64_t batch,
                          std::int64_t rows, std::int64_t cols) {
    return check_strides(name, p, extra_of(p.output, storage), batch, rows, cols);
  };
  if (Status s = check_forms(p); !s) return s;
  Status status;
  for_each_input(p, {}, [&](const InputMatrix& input) {
    if (status) status = check_input(p, input);
  });
  if (!status) return status;
  if (Status s = check("C", p.c, p.batch, p.m, p.n); !s) return s;
  if (Status s = check("the output", p.d, p.batch, p.m, p.cols_of_d()); !s) return s;
  if (Status s = check_scalar("alpha", p.alpha, p.input, p.wraps_int8()); !s) return s;
  if (Status s = check_scalar("beta", p.beta, p.input, p.wraps_int8()); !s) return s;
  if (p.precision != Precision::full && p.input != DataType::f32) {
    return failure({"only f32 inputs have a choice of precision"});
  }
  if (p.reads_c() && p.c.order != p.d.order) return failure({"C and D differ in order"});
  if (p.c.conjugate || p.d.conjugate) return failure({"only A and B can be conjugated"});
  if (p.by_pointer && (p.fused || !p.signature().is_plain() || p.experts != 0)) {
    return failure({"arrays of pointers take plain matrices, and no epilogue but alpha and beta"});
  }
  if (output_footprint(p, nullptr).overlaps_itself()) {
    return failure({"the output's strides make its elements overlap"});
  }
  return {};
}

inline Status check_workspace_size(const GemmCall& call, std::size_t needed) {
  if (call.workspace_bytes >= needed) return {};
  return failure({"the workspace has ", call.workspace_bytes, " bytes, but split_k ", call.split_k,
                  " needs ", needed});
}

// What stream-K needs depends on the kernel, and is checked at its launch.
inline Status check_workspace(const GemmCall& call) {
  if (call.split_k < stream_k) return failure({"split_k is negative, and not ck::stream_k"});
  if (call.workspace_bytes == 0) return {};
  if (call.workspace == nullptr) return failure({"the workspace is a null pointer"});
  if (reinterpret_cast<std::uintptr_t>(call.workspace) % chunk_bytes != 0) {
    return failure({"the workspace is not aligned to 16 bytes"});
  }
  return check_workspace_size(call, workspace_bytes(call.problem, call.split_k));
}

// Whether an aligned kernel's 32-bit offsets reach so many lines of an operand.
constexpr bool fits_in_buffer(DataType type, const Storage& storage, std::int64_t lines) {
  return static_cast<double>(storage.ld + 1) * static_cast<double>(lines * info(type).bits()) <=
         8 * 0x1p31;
}

inline Status check_invariance(const GemmCall& call) {
  const GemmProblem& p = call.problem;
  if (!call.batch_invariant) return {};
  if (call.split_k != 0 && call.split_k != 1) {
    return failure({"batch_invariant does not split K: leave split_k at 0"});
  }
  // Only unaligned kernels can gather from 2 GiB or more, and those add in another order.
  if (!p.source_rows || fits_in_buffer(p.type_a(), p.a, *p.source_rows)) return {};
  return failure({"with batch_invariant, the source of gathered rows must span less than 2 GiB"});
}

// The host sees the arrays, and not the matrices that they point to.
inline Status check_arrays(const GemmCall& call) {
  const GemmProblem& p = call.problem;
  const auto [a, b, c, d] = call.arrays;
  const auto check = [&](bool is_read, const char* name, const void* array) -> Status {
    if (!is_read) return {};
    if (workspace_footprint(call).overlaps({array, p.batch * std::int64_t{sizeof(void*)}}))
      return failure({"the workspace overlaps ", name});
    return check_pointer(name, array, DataType::f64);  // That has the size of a pointer.
  };
  Status status = check(p.reads_inputs(), "A's array of pointers", a);
  if (status) status = check(p.reads_inputs(), "B's array of pointers", b);
  if (status) status = check(p.reads_c(), "C's array of pointers", c);
  if (status) status = check(!p.empty(), "the output's array of pointers", d);
  if (!status || !p.reads_inputs() || (d != a && d != b)) return status;
  return failure({"the output has the same array of pointers as ", d == a ? "A" : "B"});
}

inline Status validate(const GemmCall& call) {
  const GemmProblem& p = call.problem;
  if (Status s = validate(p); !s) return s;
  if (Status s = check_invariance(call); !s) return s;
  if (Status s = check_workspace(call); !s) return s;
  if (p.by_pointer) return check_arrays(call);
  if (p.reads_inputs()) {
    Status status;
    for_each_input(p, call.inputs(), [&](const InputMatrix& input) {
      if (status) status = check_pointer(input.name, input.data, input.type);
    });
    if (status && p.source_rows)
      status = check_pointer("the list of A's rows", call.row_indices, DataType::i32);
    if (!status) return status;
  }
  if (p.reads_c()) {
    if (Status s = check_pointer("C", call.c, p.output); !s) return s;
  }
  if (p.empty()) return {};
  for (int i = 0; i < p.extra_count; ++i) {
    if (Status s = check_pointer("an epilogue's tensor", call.extras[i], p.extras[i].type); !s)
      return s;
  }
  if (p.experts != 0) {
    if (Status s = check_pointer("the list of row counts", call.expert_rows, DataType::i32); !s)
      return s;
  }
  if (Status s = check_pointer("the output", call.d, p.output); !s) return s;
  return check_overlaps(call);
}

}  // namespace ck::inline v1::detail
