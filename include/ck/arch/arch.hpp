// The seam between kernels and hardware. Each back end supplies, in ck::detail::arch:
//
//   thread_index(), block_index()   launch()'s grids and workgroups are one-dimensional
//   block_index_x()                 blockIdx.x, in a user's grid of any shape
//   uniform(x)                      x, which all lanes of the wave agree on
//   barrier()                       for the workgroup; orders LDS accesses
//   wave_barrier()                  the same for one wave, in a kernel of independent_waves
//   wave_index<Lanes>()             which wave of so many lanes this thread is in
//   begin_kernel()                  comes before the first global access
//   await_previous_kernel()         as begin_kernel(), but does not yet let the next one start
//   read_only(p)                    p, for what the whole wave reads alike and no thread writes
//   possible_targets, runs_on(t)    the chips that this code may find itself on, and which it is
//   shared_memory<Bytes>(), lds_load<T>(p), lds_store(p, x), global_load(p), global_store(p, x)
//   lds_load_transposed<T>(p)       where targets::transposing_reads has the chip
//   Buffer, SlidingBuffer, load_chunk(buffer, offset)
//   load_partial_chunk(buffer, offset, bytes)
//                                   must replace that at an operand's end, if loads_partial_chunks
//   with_chunk_load(extent, end, use)
//                                   calls use(load), where load(p) gives the aligned chunk at p,
//                                   which must hold a byte of the extent that lies before `end`
//   direct_place(chunk), aim_direct_loads(to), load_chunk_to_lds<Index>(buffer, offset, to)
//                                   see DirectTarget. end_direct_tile() follows a tile's last
//   wait_for_direct_loads<Tiles, Loads>()
//                                   for all but the newest: so many ended Tiles, or so many Loads
//   fence_workgroup()               on both sides of a barrier, extends it to global accesses
//   load_counter(p), store_counter(p, x), replace_counter(p, old, x), increment_counter(p)
//                                   atomic across the device; only the last releases and acquires
//   permute_bytes(low, high, selector)
//   outer_product<MmaId>(d, a, b)   a grid of matrix instructions
//   multiply_one<MmaId>(d, a, b)    one of them
//   multiply_mx<A, B>(d, a, b, scale_a, scale_b)
//                                   the scaled MFMA, where targets::mx_products has the chip
//   launch(kernel, workgroups, stream, options)
//
// A kernel is a struct that holds its arguments and has the constants `targets`, `threads`,
// `lds_bytes` and `occupancy`, a device function run(), and output_of(workgroup) for the emulator:
// the Region that it writes, or an empty one if it must run in every sample. If the kernel has the
// constant `independent_waves`, a workgroup is so many waves that never meet, and output_of() takes
// the number of a wave in the whole grid.
#pragma once

#include "ck/core/macros.hpp"

#if (defined(CK_BACKEND_HIP) && !defined(__HIP__)) || \
    (defined(CK_BACKEND_CUDA) && !defined(__CUDACC__))
// One fatal error, and not hundreds. CMake scans HIP files for modules as if they were plain C++,
// and clang's scanner skips a #warning, where it would stop at a missing file.
#if defined(__clang__)
#pragma clang diagnostic fatal "-W#warnings"
#warning this file holds kernels, but is plain C++: make it HIP, or name it in ck_kernel_sources()
#else
#include <this file holds kernels, but is plain C++: make it HIP, or name it in ck_kernel_sources()>
#endif
#endif

#include "ck/arch/foreign_types.hpp"
#include "ck/arch/math.hpp"
#include "ck/arch/pairs.hpp"
#include "ck/arch/schedule.hpp"

#if defined(CK_BACKEND_HIP)
#include "ck/arch/amd/launch.hpp"
#include "ck/arch/amd/memory.hpp"
#include "ck/arch/amd/mma.hpp"
#elif defined(CK_BACKEND_CUDA)
#include "ck/arch/nvidia/launch.hpp"
#include "ck/arch/nvidia/memory.hpp"
#include "ck/arch/nvidia/mma.hpp"
#else
#include "ck/arch/emu/launch.hpp"
#include "ck/arch/emu/memory.hpp"
#include "ck/arch/emu/mma.hpp"
#endif
