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
  if (a == b) return a;
  if (is_float8(a) && is_float8(b)) return DataType::bf16;
  return info(a).bytes > info(b).bytes ? a : b;
}

// Whether an operand of this type converts to the input's: a byte widens to 16 bits, or the
// reverse.
constexpr bool converts_to(DataType stored, DataType input) {
  const auto is_16_bit = [](DataType type) { return info(type).bytes == 2; };
  return stored == input || (info(stored).bytes == 1 && is_16_bit(input)) ||
         (is_16_bit(stored) && is_float8(input));
}

constexpr bool has_output(const GemmProblem& p) {
  if (p.fused || p.output == p.input || p.output == info(p.input).accumulator) return true;
  if (p.input == DataType::i8) return info(p.output).bytes == 2 || p.output == DataType::f32;
  const bool of_float8 = is_float8(p.input) || (is_float8(p.type_a()) && is_float8(p.type_b()));
  return of_float8 && (info(p.output).bytes == 2 || is_float8(p.output));
}

inline Status check_fusion(const GemmProblem& p) {
  if (p.fused && p.beta != 0) {
    return failure({"a fused epilogue takes no beta: give it C as one of its tensors"});
  }
  for (int i = 0; i < p.extra_count; ++i) {
    Status s = check_strides("an epilogue's tensor", p, p.extras[i], p.batch_of_b(), p.m, p.n);
    if (!s) return s;
  }
  return {};
}

inline Status check_experts(const GemmProblem& p) {
  constexpr std::int64_t most = 1 << 16;  // Each workgroup goes through them all.
  if (p.experts < 0 || p.experts > most) {
    return failure({"there are ", p.experts, " experts, but at most ", most, " can be"});
  }
  if (p.experts != 0 && (p.batch != 1 || p.outer_batch != 1 || p.a.batch_stride != 0 ||
                         p.d.order != Order::row_major)) {
    return failure({"with experts, A and the output are not batched, and the output is row-major"});
  }
  if (p.experts != 0 && p.m > max_size / 2) return failure({"the experts have too many rows"});
  return {};
}

inline Status validate(const GemmProblem& p) {
  if (p.input == DataType::i32 || !converts_to(p.type_a(), p.input) ||
      !converts_to(p.type_b(), p.input) || !has_output(p)) {
    const std::string_view a = info(p.type_a()).name, b = info(p.type_b()).name;
    return failure({"there is no GEMM from ", a, a == b ? "" : " and ", a == b ? "" : b, " to ",
                    info(p.output).name});
  }
  for (const auto& [name, size] : {std::pair{"M", p.m},
                                   {"N", p.n},
                                   {"K", p.k},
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
  if (Status s = check("A", p.a, p.batch, p.m, p.k); !s) return s;
  if (Status s = check("B", p.b, p.batch_of_b(), p.k, p.n); !s) return s;
  if (Status s = check("C", p.c, p.batch, p.m, p.n); !s) return s;
  if (Status s = check("the output", p.d, p.batch, p.m, p.n); !s) return s;
  if (Status s = check_scalar("alpha", p.alpha, p.input, p.wraps_int8()); !s) return s;
  if (Status s = check_scalar("beta", p.beta, p.input, p.wraps_int8()); !s) return s;
  if (p.precision != Precision::full && p.input != DataType::f32) {
    return failure({"only f32 inputs have a choice of precision"});
  }
  if (p.reads_c() && p.c.order != p.d.order) return failure({"C and D differ in order"});
  if (p.c.conjugate || p.d.conjugate) return failure({"only A and B can be conjugated"});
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
  if (call.batch_invariant && call.split_k != 0 && call.split_k != 1) {
    return failure({"batch_invariant does not split K: leave split_k at 0"});
  }
  if (call.workspace_bytes == 0) return {};
  if (call.workspace == nullptr) return failure({"the workspace is a null pointer"});
  if (reinterpret_cast<std::uintptr_t>(call.workspace) % chunk_bytes != 0) {
    return failure({"the workspace is not aligned to 16 bytes"});
  }
  return check_workspace_size(call, workspace_bytes(call.problem, call.split_k));
}

inline Status validate(const GemmCall& call) {
  const GemmProblem& p = call.problem;
  if (Status s = validate(p); !s) return s;
  if (Status s = check_workspace(call); !s) return s;
  if (p.reads_inputs()) {
    if (Status s = check_pointer("A", call.a, p.type_a()); !s) return s;
    if (Status s = check_pointer("B", call.b, p.type_b()); !s) return s;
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
