// HIP's and the standard's number types. Each has the bits of one of ours, and so shares its
// kernels.
#pragma once

#include <hip/hip_runtime.h>

#include <complex>

#include "ck/core/types.hpp"

// Only declared, as their headers are slow to compile and not every ROCm has them all.
// NOLINTBEGIN(*-reserved-identifier): HIP's names.
struct __half;
struct hip_bfloat16;
struct __hip_bfloat16;
struct __hip_fp8_e4m3;
struct __hip_fp8_e5m2;
struct __hip_fp8_e4m3_fnuz;
struct __hip_fp8_e5m2_fnuz;
// NOLINTEND(*-reserved-identifier)
#if defined(CK_BACKEND_EMU)
struct float2;
struct double2;
#endif

namespace ck::inline v1::detail {

// clang-format off
template <> struct SameBits<__half> : std::type_identity<half_t> {};
template <> struct SameBits<hip_bfloat16> : std::type_identity<bfloat16_t> {};
template <> struct SameBits<__hip_bfloat16> : std::type_identity<bfloat16_t> {};
template <> struct SameBits<__hip_fp8_e4m3> : std::type_identity<float8_e4m3_t> {};
template <> struct SameBits<__hip_fp8_e5m2> : std::type_identity<float8_e5m2_t> {};
template <> struct SameBits<__hip_fp8_e4m3_fnuz> : std::type_identity<float8_e4m3_fnuz_t> {};
template <> struct SameBits<__hip_fp8_e5m2_fnuz> : std::type_identity<float8_e5m2_fnuz_t> {};
template <> struct SameBits<float2> : std::type_identity<complex<float>> {};    // hipFloatComplex
template <> struct SameBits<double2> : std::type_identity<complex<double>> {};  // hipDoubleComplex
template <> struct SameBits<std::complex<float>> : std::type_identity<complex<float>> {};
template <> struct SameBits<std::complex<double>> : std::type_identity<complex<double>> {};
// clang-format on

}  // namespace ck::inline v1::detail
