// The checks of arguments that GEMM and permute share.
#pragma once

#include <cstdint>

#include "ck/core/status.hpp"
#include "ck/kernel/common/call.hpp"

namespace ck::inline v1::detail {

inline Status check_workgroups(std::int64_t count) {
  if (count <= max_size) return {};
  return failure({"the output has more tiles than one launch can count"});
}

// The most elements that a tensor may span. It leaves room to count their bytes in 64 bits.
inline constexpr double max_span = 0x1p56;

inline Status check_scalar(const char* name, Scalar value, DataType type, bool must_be_whole) {
  if (value.imag != 0 && !is_complex(type)) {
    return failure({name, " is complex, but the data are real"});
  }
  if (must_be_whole && !is_int32(value)) {
    return failure({name, " must be a 32-bit integer for integer data"});
  }
  // An integer output could not show a NaN.
  if (type == DataType::i8 && !is_real_below(value, 0x1.ffffffp127)) {
    return failure({name, " must be a finite fp32 number for int8 inputs"});
  }
  return {};
}

inline Status check_pointer(const char* name, const void* pointer, DataType type) {
  if (pointer == nullptr) return failure({name, " is a null pointer"});
  if (reinterpret_cast<std::uintptr_t>(pointer) % info(info(type).real).bytes != 0) {
    return failure({name, " is not aligned to its element type"});
  }
  return {};
}

}  // namespace ck::inline v1::detail
