// The kernel in which all waves do the same work: XDL, WMMA, DL and mma.sync.
#pragma once

#include "ck/gemm/epilogue.hpp"
#include "ck/gemm/pipeline.hpp"
#include "ck/gemm/scheduler.hpp"

namespace ck::inline v1::detail {

// A, or B's transpose: `rows` x K.
template <class T, bool AlongK>
class GemmOperand {
 public:
  GemmOperand(const void* data, const Storage& storage, std::int64_t rows)
      : data_(static_cast<const T*>(data)), storage_(storage), rows_(static_cast<int>(rows)) {}

  [[nodiscard]] CK_DEVICE Panel<T> panel(int batch, int row, int k) const {
    const std::int64_t ld = storage_.ld;
    return {data_ + batch * storage_.batch_stride + (AlongK ? row * ld + k : k * ld + row), ld,
            rows_ - row, storage_.conjugate};
  }

 private:
  const T* data_;
  Storage storage_;
  int rows_;
};

// The sums leave in slabs of as many bands as fit in the LDS that the pipeline had.
constexpr Slab slab_for(const Plan& plan) {
  const GemmConfig& config = plan.config;
  Slab slab{config.waves.m * mma_info(plan.mma).n, config.tile.n, plan.accumulator_bytes(),
            config.waves.k};
  while (config.tile.m % (2 * slab.rows) == 0 &&
         2 * slab.bytes() <= config.stages * plan.stage_bytes()) {
    slab.rows *= 2;
  }
  return slab;
}

constexpr int uniform_lds_bytes(const Plan& plan) {
  return max_of(plan.config.stages * plan.stage_bytes(), slab_for(plan).bytes());
}

template <Plan P, class Epilogue>
class UniformKernel {
  using T = TypeOf<P.signature.input>;
  static constexpr Slab slab = slab_for(P);

 public:
  static constexpr TargetSet targets = P.targets;
  static constexpr int threads = P.waves() * P.wave;
  static constexpr int lds_bytes = uniform_lds_bytes(P);
  static constexpr int occupancy = P.config.occupancy;

  static Status launch(const GemmCall& call, KSlices slices, const Epilogue& epilogue,
                       const Device& device) {
    const UniformKernel kernel(call, slices, epilogue, device);
    return arch::launch(kernel, kernel.scheduler_.count(), call.stream);
  }

  CK_DEVICE void run() const {
    const int thread = arch::thread_index();
    const Work work = scheduler_.work(arch::block_index());
    std::byte* lds = arch::shared_memory<lds_bytes>();
    typename Feed<P>::Product product(thread);
    Feed<P> feed(a_.panel(work.batch, work.row, work.first_k),
                 b_.panel(work.batch, work.col, work.first_k), lds, thread);
    arch::begin_kernel();
    Pipeline<P>::run(feed, product, work.depth);
    write_out(product, work, lds, thread);
  }

  [[nodiscard]] Region output_of(int workgroup) const { return scheduler_.output_of(workgroup); }

 private:
  UniformKernel(const GemmCall& call, KSlices slices, const Epilogue& epilogue,
                const Device& device)
      : a_(call.a, call.problem.a, call.problem.m),
        b_(call.b, call.problem.b, call.problem.n),
        scheduler_(call.problem, P.config.tile, slices, info(device.target).dies),
        epilogue_(epilogue) {}

  // The loop stays rolled, so that the epilogue's code appears once.
  template <class Product>
  CK_DEVICE void write_out(Product& product, const Work& work, std::byte* lds, int thread) const {
    constexpr int bands_per_slab = slab.rows / Product::band_rows;
    CK_NO_UNROLL
    for (int pass = 0; pass < Product::bands / bands_per_slab; ++pass) {
      arch::barrier();
      static_for<Product::bands>([&](auto band) {
        if (band.value / bands_per_slab != pass) return;
        product.template write_band<slab, band.value>(lds);
        arch::keep_branch_apart();
      });
      arch::barrier();
      drain_slab<slab, threads>(epilogue_, lds, thread, work.output, work.row + pass * slab.rows,
                                work.col);
    }
  }

  GemmOperand<T, P.signature.a_along_k()> a_;
  GemmOperand<T, P.signature.b_along_k()> b_;
  TileScheduler scheduler_;
  Epilogue epilogue_;
};

}  // namespace ck::inline v1::detail
