// HIP's number types for the back ends that lack HIP's headers: their storage, and conversions to
// and from float. Each of the shims' hip_fp16.h, hip_bf16.h and so on leads here.
#pragma once

#include "ck/core/hide_macros.hpp"

#include <hip/hip_runtime.h>

#include "ck/arch/foreign_types.hpp"

namespace ck::inline v1::detail::held {

// As HIP's types do, it converts implicitly.
template <class T>
class ShimNumber {
 public:
  ShimNumber() = default;
  CK_HOST_DEVICE ShimNumber(float value) : value_(static_cast<T>(value)) {}  // NOLINT(*-explicit-*)
  CK_HOST_DEVICE operator float() const {
    return static_cast<float>(value_);
  }  // NOLINT(*-explicit-*)

 private:
  T value_;
};

}  // namespace ck::inline v1::detail::held

#define CK_SHIM_NUMBER(name)                                              \
  struct name : ck::detail::held::ShimNumber<ck::detail::OwnType<name>> { \
    using ShimNumber::ShimNumber;                                         \
  };

// NOLINTBEGIN(*-reserved-identifier): HIP's names.
CK_SHIM_NUMBER(hip_bfloat16)
CK_SHIM_NUMBER(__hip_bfloat16)
CK_SHIM_NUMBER(__hip_fp8_e4m3)
CK_SHIM_NUMBER(__hip_fp8_e5m2)
CK_SHIM_NUMBER(__hip_fp8_e4m3_fnuz)
CK_SHIM_NUMBER(__hip_fp8_e5m2_fnuz)
CK_HOST_DEVICE __hip_bfloat16 __float2bfloat16(float x) { return x; }
CK_HOST_DEVICE float __bfloat162float(__hip_bfloat16 x) { return x; }

#if defined(CK_BACKEND_EMU)  // CUDA has these.
CK_SHIM_NUMBER(__half)
inline __half __float2half(float x) { return x; }
inline float __half2float(__half x) { return x; }

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) double2 {
  double x, y;
};
#endif
// NOLINTEND(*-reserved-identifier)
#undef CK_SHIM_NUMBER

using hipFloatComplex = float2;
using hipComplex = float2;
using hipDoubleComplex = double2;

CK_HOST_DEVICE hipFloatComplex make_hipFloatComplex(float real, float imag) { return {real, imag}; }
CK_HOST_DEVICE float hipCrealf(hipFloatComplex z) { return z.x; }
CK_HOST_DEVICE float hipCimagf(hipFloatComplex z) { return z.y; }
CK_HOST_DEVICE hipDoubleComplex make_hipDoubleComplex(double real, double imag) {
  return {real, imag};
}
CK_HOST_DEVICE double hipCreal(hipDoubleComplex z) { return z.x; }
CK_HOST_DEVICE double hipCimag(hipDoubleComplex z) { return z.y; }

#include "ck/core/restore_macros.hpp"
