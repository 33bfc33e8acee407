// The wave kernel: the GEMM kernel of every AMD chip. It is named for its wave-level MMAs, which
// are XDL, WMMA or DL instructions, or on NVIDIA mma.sync. It has no wave specialisation: every
// wave loads, multiplies and stores. Nor is it persistent: a workgroup computes one tile, or one
// split-K slice of a tile.
//
// To read the XDL kernel from top to bottom, take these four files in order:
//
//   kernel/wave/kernel.hpp     this one: a workgroup finds its tile, multiplies it and stores it
//   kernel/wave/xdl.hpp        the LDS tile, what each lane reads of it, and the table of configs
//   kernel/wave/main_loop.hpp  the loads of the K tiles, and the loop over them
//   tile/block_product.hpp     the accumulators, the LDS reads and the matrix instructions
//
// For another family, read wmma.hpp, dl.hpp or mma_sync.hpp in place of xdl.hpp.
//
// Those files use these terms:
//
//   chunk   16 bytes, the widest access of one lane
//   panel   the rows of A, or of B's transpose, that one workgroup multiplies
//   stage   an LDS buffer for one K tile of both operands
//   step    the part of a K tile that a wave reads from LDS into fragments at once
//   repeat  one of a wave's instruction-sized blocks along M or N
//   plane   the tile of one of the three bf16 terms of a float, in Precision::split
#pragma once

#include "ck/kernel/common/arguments.hpp"
#include "ck/kernel/wave/main_loop.hpp"

namespace ck::inline v1::detail {

// An object of this class is the kernel's argument, and run() is its body: see arch/arch.hpp.
template <WavePlan P, concepts::Epilogue Epilogue, concepts::Scheduler Scheduler>
class WaveKernel {
  using Product = ProductFor<P>;
  static constexpr EpilogueTile epilogue_tile = P.epilogue_tile();

 public:
  static constexpr TargetSet targets = P.targets;
  static constexpr int threads = P.threads();
  static constexpr int lds_bytes = P.lds_bytes();
  static constexpr int occupancy = P.occupancy;

  explicit WaveKernel(const GemmLaunch<Epilogue, Scheduler>& launch)
      : operands_(launch.call),
        scheduler_(launch.scheduler),
        epilogue_(launch.epilogue),
        partials_(launch.partials) {}

  static Status prepare(const GemmCall& /*call*/) { return {}; }
  [[nodiscard]] int workgroups() const { return scheduler_.count(); }
  // With programmatic dependent launch, which only NVIDIA has, workgroups can start while the
  // previous kernel ends. They then go wherever there is room, and may crowd a few compute units,
  // so that pays only if they are short.
  static LaunchOptions options(bool short_workgroups) { return {.starts_early = short_workgroups}; }

  CK_DEVICE void run(int workgroup = arch::block_index()) const {
    const int thread = arch::thread_index();
    const Work work = scheduler_.work(workgroup);
    // The grid for experts is an upper bound, so some workgroups have no tile.
    if (Scheduler::by_expert && work.end_row == 0) return;
    std::byte* lds = arch::shared_memory<lds_bytes>();
    Product product(thread);
    TileLoader<P> loader(operands_.a.panel(work.batch, work.row, work.first_k),
                         operands_.b.panel(work.batch, work.col, work.first_k), lds, thread);
    arch::begin_kernel();  // Waits for the previous kernel, and lets the next one start early.
    MainLoop<P>::run(loader, product, work.depth);
    store_accumulators(product, work, lds, thread);
  }

  // Tells the CPU emulator which part of the output a workgroup writes.
  [[nodiscard]] Region output_of(int workgroup) const {
    return scheduler_.output_of(scheduler_.work(workgroup));
  }

 private:
  // In each pass, the waves write some rows of accumulators to the epilogue tile in LDS, and then
  // all threads read those back as vectors, add those of the waves along K, and store them. The
  // loop stays rolled, so that the epilogue's code appears once. Registers cannot be indexed, so
  // branches select a pass's rows.
  CK_DEVICE void store_accumulators(const Product& product, const Work& work, std::byte* lds,
                                    int thread) const {
    constexpr int repeats_per_pass = epilogue_tile.rows / Product::rows_per_m_repeat;
    CK_NO_UNROLL
    for (int pass = 0; pass < Product::m_repeats / repeats_per_pass; ++pass) {
      arch::barrier();
      static_for<Product::m_repeats>([&](auto repeat) {
        if (repeat.value / repeats_per_pass != pass) return;
        product.template write_m_repeat<epilogue_tile, repeat.value>(lds);
        // Merged branches would index the accumulators, which would move them to scratch memory.
        arch::keep_branch_apart();
      });
      arch::barrier();
      const OutputCorner at{work.batch, work.row + pass * epilogue_tile.rows, work.col,
                            work.end_row};
      if (work.is_slice) {
        store_epilogue_tile<epilogue_tile, threads>(partials_.at(work.partial_offset), lds, thread,
                                                    at);
      } else {
        // opaque() keeps the epilogue's addresses from being computed early and held in registers.
        store_epilogue_tile<epilogue_tile, threads>(epilogue_, lds, arch::opaque(thread), at);
      }
    }
  }

  OperandArguments<P.a, P.b> operands_;
  Scheduler scheduler_;
  Epilogue epilogue_;
  Partials<Epilogue> partials_;
};

}  // namespace ck::inline v1::detail
