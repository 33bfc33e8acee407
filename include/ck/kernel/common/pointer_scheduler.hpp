// The scheduler for a batch whose matrices are given by arrays of pointers in device memory.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ck/arch/arch.hpp"
#include "ck/kernel/common/scheduler.hpp"

namespace ck::inline v1::detail {

// The host cannot see which of the pointers are aligned, so a launch may be told to take only some
// of the matrices: see host/pointers.hpp. The jobs of the others get an end_row of 0.
class PointerScheduler {
 public:
  static constexpr bool by_expert = false;

  PointerScheduler(const GemmCall& call, const KSplit& split, Raster raster)
      : tiles_(call.problem, split, raster),
        arrays_(call.arrays),
        span_of_a_(call.problem.span_of_a()),
        span_of_b_(call.problem.span_of_b()),
        takes_(call.takes) {
    if (!call.problem.reads_c()) arrays_.c = arrays_.d;  // Its own may be null.
  }

  [[nodiscard]] CK_HOST_DEVICE int count() const { return tiles_.count(); }
  [[nodiscard]] CK_DEVICE int next(int index, int resident) const {
    return tiles_.next(index, resident);
  }

  [[nodiscard]] CK_DEVICE Work work(int index) const {
    Work work = tiles_.work(index);
    arch::await_previous_kernel();
    if (takes_ == Takes::all) return work;
    const auto bits = reinterpret_cast<std::uintptr_t>(entry(arrays_.a, work)) |
                      reinterpret_cast<std::uintptr_t>(entry(arrays_.b, work));
    if ((bits % chunk_bytes == 0) != (takes_ == Takes::aligned)) work.end_row = 0;
    return work;
  }

  [[nodiscard]] Region output_of(Work work) const { return tiles_.output_of(work); }

  // These two copy a kernel's arguments, and point the copy at one job's matrices.
  template <class Operands>
  [[nodiscard]] CK_DEVICE Operands operands_for(const Work& work, Operands operands) const {
    operands.a.move_to(entry(arrays_.a, work), span_of_a_);
    operands.b.move_to(entry(arrays_.b, work), span_of_b_);
    return operands;
  }

  template <class Epilogue>
  [[nodiscard]] CK_DEVICE Epilogue epilogue_for(const Work& work, Epilogue epilogue) const {
    epilogue.move_to(entry(arrays_.c, work), entry(arrays_.d, work));
    return epilogue;
  }

 private:
  CK_DEVICE static const void* entry(const void* array, const Work& work) {
    return *arch::read_only(static_cast<const void* const*>(array) + work.batch.inner);
  }

  TileScheduler tiles_;
  PointerArrays arrays_;
  std::int64_t span_of_a_, span_of_b_;
  Takes takes_;
};

template <class Scheduler>
inline constexpr bool is_by_pointer = std::is_same_v<Scheduler, PointerScheduler>;

}  // namespace ck::inline v1::detail
