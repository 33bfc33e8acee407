// Deals the package's groups out to CK_KERNEL_PARTS source files, which compile side by side.
#pragma once

#include "runtime/kernels.hpp"
#include "runtime/package.hpp"

namespace ck::inline v1::runtime {

// Part 0 is group 0 alone, so that a build can stop there.
constexpr int part_of(const Packaged& row) {
  return row.group == 0 ? 0 : 1 + (row.group - 1) % (CK_KERNEL_PARTS - 1);
}

// The kernels of package[index], which must be in this part.
template <int Part>
Kernels kernels_in_part(int index);

}  // namespace ck::inline v1::runtime
