// The back end in use, and the function and loop annotations that differ by compiler.
#pragma once

// CMake names the back end; without it, the compiler in use does.
#if !defined(CK_BACKEND_HIP) && !defined(CK_BACKEND_CUDA) && !defined(CK_BACKEND_EMU)
#if defined(__HIP__)
#define CK_BACKEND_HIP 1
#elif defined(__CUDACC__)
#define CK_BACKEND_CUDA 1
#else
#define CK_BACKEND_EMU 1
#endif
#endif

// A missing file stops the compiler at once, as in require_cpp20.hpp.
#if defined(__HIP__) && defined(CK_BACKEND_EMU)
#include <this file is HIP, but ckgemm was set up for its emulator: set CK_BACKEND to hip in CMake>
#elif defined(__HIP__) && defined(__SPIRV__)
#include <ckgemm needs a chip or a generic target in place of amdgcnspirv>
#endif

// Even at -O0, our kernels must make no calls. The compiler would mark their stack as dynamic, and
// the runtime of ROCm 6 cuts such a stack off at 16 KiB without an error.
#if defined(__HIP__) && !defined(__OPTIMIZE__)
#define CK_INLINE_CALLEES __attribute__((flatten))
#else
#define CK_INLINE_CALLEES
#endif

#if defined(__HIP__) || defined(__CUDACC__)
#define CK_DEVICE __attribute__((device)) __attribute__((always_inline)) CK_INLINE_CALLEES inline
#define CK_HOST_DEVICE __attribute__((host)) CK_DEVICE
#define CK_INLINE __attribute__((always_inline)) CK_INLINE_CALLEES  // The same, for a lambda.
#define CK_UNROLL _Pragma("unroll")
#define CK_NO_UNROLL _Pragma("unroll 1")
#else
#define CK_DEVICE inline
#define CK_HOST_DEVICE inline
#define CK_INLINE
#define CK_UNROLL
#define CK_NO_UNROLL
#endif
