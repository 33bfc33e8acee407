// The wave kernel: the GEMM kernel of every AMD chip. It is named for its wave-level MMAs, which
// are XDL, WMMA or DL instructions, or on NVIDIA mma.sync. It has no wave specialisation: every
// wave loads, multiplies and stores. Nor is it persistent: a workgroup computes one tile, or one
// split-K slice of a tile. For tiny matrices, each wave of a workgroup may do that by itself.
//
// To read the XDL kernel from top to bottom, take these files in order:
//
//   kernel.hpp              this one: a workgroup finds its tile, multiplies it and stores it
//   xdl.hpp                 the LDS tile, what each lane reads of it, and the table of configs
//   tile_loader.hpp         the loads of the K tiles
//   main_loop.hpp           the loop over them, in the order that k_tile_schedule.hpp works out
//   tile/block_product.hpp  the accumulators, the LDS reads and the matrix instructions
//
// For another family, read wmma.hpp, dl.hpp or mma_sync.hpp in place of xdl.hpp.
//
// Those files use these terms:
//
//   chunk   16 bytes, the widest access of one lane
//   panel   the rows of A, or of B's transpose, that one workgroup multiplies
//   stage   the LDS that holds one K tile of A and one of B
//   step    the part of a K tile that a wave reads from LDS into fragments at once
//   move    about one instruction of the work that brings a K tile from global memory
//   repeat  one of a wave's instruction-sized blocks along M or N
//   plane   the tile of one of the three bf16 terms of a float, in Precision::split
#pragma once

#include "ck/kernel/common/arguments.hpp"
#include "ck/kernel/common/pointer_scheduler.hpp"
#include "ck/kernel/common/team_store.hpp"
#include "ck/kernel/wave/cache_policy.hpp"
#include "ck/kernel/wave/final_scales.hpp"
#include "ck/kernel/wave/main_loop.hpp"

namespace ck::inline v1::detail {

// An object of this class is the kernel's argument, and run() is its body: see arch/arch.hpp.
template <WavePlan P, concepts::Epilogue Epilogue, concepts::Scheduler Scheduler>
class WaveKernel {
  using Accumulator = typename Epilogue::Accumulator;
  static constexpr EpilogueTile epilogue_tile = P.epilogue_tile();
  static constexpr int rows_per_pass = epilogue_tile.rows, passes = P.tile.m / rows_per_pass;
  static constexpr int tile_threads = P.threads(), tile_lds_bytes = P.lds_bytes();
  static constexpr int factor_of_sums = P.factor_of_sums();
  static constexpr bool prefetches = P.prefetches_epilogue();
  static constexpr bool can_read_once = has_weights(P) && !arch::is_unoptimised &&
                                        compiling_for_any(detail::targets::non_temporal_loads);
  static constexpr bool always_once = always_reads_weights_once(P);
  static constexpr Side weights = weights_are_b(P) ? Side::b : Side::a;

 public:
  static constexpr TargetSet targets = P.targets;
  static constexpr int independent_waves = P.tiles_per_workgroup();
  static constexpr int threads = independent_waves * tile_threads;
  static constexpr int lds_bytes = independent_waves * tile_lds_bytes;
  static constexpr int occupancy = P.occupancy;

  explicit WaveKernel(const GemmLaunch<Epilogue, Scheduler>& launch)
      : operands_(launch.call),
        scheduler_(launch.scheduler),
        epilogue_(launch.epilogue),
        partials_(launch.partials),
        reads_once_(!(targets & detail::targets::non_temporal_loads).empty() &&
                    reads_weights_once(P, launch.call.problem)) {}

  static Status prepare(const GemmCall& /*call*/) { return {}; }
  [[nodiscard]] int workgroups() const { return ceil_div(scheduler_.count(), independent_waves); }
  // With programmatic dependent launch, which only NVIDIA has, workgroups can start while the
  // previous kernel ends. They then go wherever there is room, and may crowd a few compute units,
  // so that pays only if they are short.
  static LaunchOptions options(const GemmLaunch<Epilogue, Scheduler>& launch) {
    return {.starts_early = launch.short_workgroups};
  }
  static constexpr LaunchOptions list_options{.starts_early = false};

  CK_DEVICE void run(int workgroup = arch::block_index()) const {
    const int own = independent_waves == 1 ? 0 : arch::wave_index<tile_threads>();
    const int thread = static_cast<int>(static_cast<unsigned>(arch::thread_index()) % tile_threads);
    const int job = workgroup * independent_waves + own;
    if (independent_waves > 1 && job >= scheduler_.count()) return;
    const Work work = scheduler_.work(job);
    // The grid for experts is an upper bound, so some workgroups have no tile.
    if (Scheduler::by_expert && work.end_row == 0) return;
    std::byte* lds = arch::shared_memory<lds_bytes>() + own * tile_lds_bytes;
    if constexpr (!is_by_pointer<Scheduler>) {
      run_job(work, operands_, epilogue_, lds, thread);
    } else if (work.end_row != 0) {
      run_job(work, scheduler_.operands_for(work, operands_),
              scheduler_.epilogue_for(work, epilogue_), lds, thread);
    }
  }

  // Tells the CPU emulator which part of the output a job writes.
  [[nodiscard]] Region output_of(int job) const {
    return job < scheduler_.count() ? scheduler_.output_of(scheduler_.work(job)) : Region{};
  }

 private:
  using Store = TeamStore<epilogue_tile, tile_threads, (independent_waves > 1), 8, Epilogue>;

  CK_DEVICE void run_job(const Work& work, const OperandArguments<P.a, P.b>& operands,
                         const Epilogue& epilogue, std::byte* lds, int thread) const {
    ProductFor<P> product(thread);
    if constexpr (P.a.gathered) arch::await_previous_kernel();  // The loader reads the indices.
    typename MainLoop<P>::Loader loader(operands, work, lds, thread);
    arch::begin_kernel();  // Waits for the previous kernel, and lets the next one start early.
    Store store(epilogue, {work.batch, work.row, work.col, work.end_row, epilogue.cols()}, lds,
                thread);
    if constexpr (prefetches) store.prefetch();
    const FinalScales<P> scales(operands, work, lds, thread);
    multiply(loader, product, work.depth);
    scales.store();
    store.run(
        partials_, work, passes,
        [](int pass) { return typename Store::Part{pass * rows_per_pass, 0}; },
        [&](int pass, OutputCorner /*at*/)
            CK_INLINE { write_accumulators(product, scales, pass, lds); });
  }

  // A load's cache policy is part of its instruction, so each policy takes a copy of the loop.
  // These two are templates so that the plans of other chips instantiate none of their parts.
  template <class Loader, class Product>
  CK_DEVICE void multiply(Loader& loader, Product& product, int k) const {
    if constexpr (always_once) loader.template read_once<weights>();
    if constexpr (can_read_once) {
      if (reads_once_) {
        loader.template read_once<weights>();
        return MainLoop<P>::run(loader, product, k);
      }
    }
    MainLoop<P>::run(loader, product, k);
  }

  // Registers cannot be indexed, so branches select a pass's rows.
  template <class Product, class Scales>
  CK_DEVICE static void write_accumulators(const Product& product, const Scales& scales, int pass,
                                           std::byte* lds) {
    static_for<Product::m_repeats>([&](auto repeat) {
      if (repeat.value / (Product::m_repeats / passes) != pass) return;
      product.template write_m_repeat<epilogue_tile, repeat.value, factor_of_sums>(lds,
                                                                                   scales.read());
      // Merged branches would index the accumulators, which would move them to scratch memory.
      arch::keep_branch_apart();
    });
  }

  OperandArguments<P.a, P.b> operands_;
  Scheduler scheduler_;
  Epilogue epilogue_;
  Partials<Accumulator> partials_;
  bool reads_once_;
};

}  // namespace ck::inline v1::detail
