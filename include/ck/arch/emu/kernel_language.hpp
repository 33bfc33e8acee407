// Enough of HIP's kernel language for users' own kernels to run in the emulator. A grid may have
// three dimensions, and a workgroup one.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "ck/arch/emu/launch.hpp"

struct dim3 {
  unsigned x, y, z;

  // NOLINTNEXTLINE(*-explicit-*): as HIP's.
  constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
};

namespace ck::inline v1::detail::emu {

inline dim3 place_in_grid() {
  const Launch& launch = *Workgroup::running->launch;
  const int row = arch::block_index() / launch.grid_x;
  return dim3(arch::block_index_x(), row % launch.grid_y, row / launch.grid_y);
}

}  // namespace ck::inline v1::detail::emu

// NOLINTBEGIN(*-reserved-identifier): HIP's names.
#define __global__
#define __launch_bounds__(...)
#define __shared__ static thread_local  // A host thread runs one workgroup at a time.
#define __syncthreads() ck::detail::arch::barrier()
// NOLINTEND(*-reserved-identifier)
#define threadIdx dim3(ck::detail::arch::thread_index(), 0, 0)
#define blockIdx ck::detail::emu::place_in_grid()

// A fault ends the program, as it would on a GPU.
template <class... Parameters, class... Arguments>
void hipLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                        std::size_t /*dynamic_lds_bytes*/, hipStream_t stream,
                        Arguments... arguments) {
  using namespace ck::detail;
  emu::Launch what{{}, static_cast<int>(block.x), 0, {}, {}, [=] { kernel(arguments...); }};
  what.grid_x = static_cast<int>(grid.x);
  what.grid_y = static_cast<int>(grid.y);
  const ck::Status status =
      block.y * block.z != 1 ? failure({"the emulator runs only one-dimensional workgroups"})
                             : emu::launch(
                                   targets::all, what, static_cast<int>(grid.x * grid.y * grid.z),
                                   [](int) { return Region{}; }, stream);
  if (status) return;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  std::abort();
}
