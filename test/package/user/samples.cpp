// Runs the manual's statements, with the names that they take for granted. Each call must succeed.
#include <ck/experts.hpp>
#include <ck/gemm.hpp>
#include <ck/permute.hpp>
#include <ck/quantize.hpp>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

void check(const ck::Status& status) {
  if (status) return;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  std::_Exit(1);
}

void check(hipError_t error) {
  if (error != hipSuccess) check(ck::Status::error(hipGetErrorString(error)));
}

template <class T>
T* zeros() {
  constexpr std::size_t bytes = 1 << 20;
  T* data = nullptr;
  check(hipMalloc(&data, bytes));
  check(hipMemset(static_cast<void*>(data), 0, bytes));
  return data;
}

// Eight pointers in device memory, each to zeros of its own.
template <class T>
T** array_of_zeros() {
  T* pointers[8];
  for (T*& pointer : pointers) pointer = zeros<T>();
  T** const array = zeros<T*>();
  check(hipMemcpy(static_cast<void*>(array), static_cast<void*>(pointers), sizeof pointers,
                  hipMemcpyHostToDevice));
  return array;
}

}  // namespace

int main() {
  constexpr int m = 48, n = 40, k = 64, experts = 3;
  using T = ck::half_t;
  T *const pa = zeros<T>(), *const pb = zeros<T>(), *const pc = zeros<T>();
  T *const pbias = zeros<T>(), *const pup = zeros<T>(), *const in = pa, *const out = pc;
  const ck::int4x2_t* const pcodes = zeros<ck::int4x2_t>();
  auto* const prepacked = zeros<ck::int4x2_t>();
  auto* const pfp8 = zeros<ck::float8_e4m3_t>();
  auto* const pfloats = zeros<float>();
  const std::int64_t* const pids = zeros<std::int64_t>();
  const T* const pscales = zeros<T>();
  const float* const pscale = zeros<float>();
  const std::int32_t* const row_counts = zeros<std::int32_t>();
  const auto a = ck::row_major(pa, m, k), a0 = a, a1 = ck::row_major(pa, 5, 8);
  const auto b = ck::col_major(pb, k, n), b0 = b, b1 = ck::col_major(pb, 8, 16);
  const auto c = ck::row_major(pc, m, n), c0 = c, c1 = ck::row_major(zeros<T>(), 5, 16);
  const auto d = ck::row_major(zeros<T>(), m, n), e = d;
  T **const a_array = array_of_zeros<T>(), **const b_array = array_of_zeros<T>();
  T** const c_array = array_of_zeros<T>();
  const double alpha = 2, beta = 1;
  constexpr int lda = k, ldb = k, ldc = m;
  hipStream_t stream = nullptr;

#if __has_include("statements.inc")  // The build writes it; a linter goes without.
#include "statements.inc"
#endif
}
