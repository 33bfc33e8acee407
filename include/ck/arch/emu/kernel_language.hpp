// Enough of HIP's kernel language for users' own one-dimensional kernels to run in the emulator.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "ck/arch/emu/launch.hpp"

struct dim3 {
  unsigned x;

  constexpr dim3(unsigned size = 1) : x(size) {}  // NOLINT(*-explicit-*): as HIP's.
};

// NOLINTBEGIN(*-reserved-identifier): HIP's names.
#define __global__
#define __launch_bounds__(...)
#define __shared__ static thread_local  // A host thread runs one workgroup at a time.
#define __syncthreads() ck::detail::arch::barrier()
// NOLINTEND(*-reserved-identifier)
#define threadIdx dim3(ck::detail::arch::thread_index())
#define blockIdx dim3(ck::detail::arch::block_index())

// A fault ends the program, as it would on a GPU.
template <class... Parameters, class... Arguments>
void hipLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                        std::size_t /*dynamic_lds_bytes*/, hipStream_t stream,
                        Arguments... arguments) {
  using namespace ck::detail;
  const ck::Status status = emu::launch(
      targets::all, {{}, static_cast<int>(block.x), 0, {}, {}, [=] { kernel(arguments...); }},
      static_cast<int>(grid.x), [](int) { return Region{}; }, stream);
  if (status) return;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  std::abort();
}
