// The types that Composable Kernel's clients name.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#if defined(CK_BACKEND_CUDA)
#include <cuda_fp16.h>
#endif

struct StreamConfig {
  hipStream_t stream_id_ = nullptr;
  bool time_kernel_ = false;
  int log_level_ = 0;  // Ignored, as are the last two.
  int cold_niters_ = 5;
  int nrepeat_ = 50;
  bool flush_cache = false;
  int rotating_count = 1;
};

namespace ck {
inline namespace v1 {

using index_t = std::int32_t;
using long_index_t = std::int64_t;

#if defined(CK_BACKEND_CUDA)
using half_t = __half;
#else
using half_t = _Float16;
#endif

using bhalf_t = unsigned short;  // The bits of a bf16.

// The bits of an E4M3: OCP on gfx950 and gfx12, and FNUZ on other chips.
#if defined(__clang__)
__extension__ using f8_t = _BitInt(8);
#else
enum class f8_t : std::uint8_t {};
#endif

template <class... T>
struct Tuple {
  static constexpr index_t Size() { return sizeof...(T); }
};

namespace tensor_layout::gemm {

struct RowMajor {
  static constexpr const char* name = "RowMajor";
};

struct ColumnMajor {
  static constexpr const char* name = "ColumnMajor";
};

}  // namespace tensor_layout::gemm
}  // namespace v1
}  // namespace ck
