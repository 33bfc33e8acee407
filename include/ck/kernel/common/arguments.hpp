// The parts of a call from which the GEMM kernels build their arguments.
#pragma once

#include "ck/kernel/common/partials.hpp"
#include "ck/kernel/common/scheduler.hpp"
#include "ck/tile/copy.hpp"

namespace ck::inline v1::detail {

// The host constructs a GEMM kernel from one of these, and calls its prepare(call) for whatever may
// fail. It then launches the kernel as its workgroups() and options() say.
template <concepts::Epilogue Epilogue, concepts::Scheduler Scheduler>
struct GemmLaunch {
  const GemmCall& call;  // Canonical.
  KSplit split;
  bool slices_meet_on_chip;
  Scheduler scheduler;
  Epilogue epilogue;
  Partials<typename Epilogue::Accumulator> partials;
  int compute_units;
  int resident_workers;   // How many workers the device can run at once.
  bool short_workgroups;  // Whether a workgroup takes little longer than a launch does.
};

// Where an operand lies in global memory.
template <Operand Op>
class OperandArgument {
  using T = ElementOf<Op>;

 public:
  // `span` counts the elements from the first to just past the last.
  OperandArgument(const void* data, const Storage& storage, std::int64_t rows, std::int64_t span,
                  bool k_major)
      : data_(static_cast<const T*>(data)),
        end_(data_ + span),
        ld_(storage.ld),
        batch_strides_(storage.batch_strides()),
        rows_(static_cast<int>(rows)),
        conjugate_(storage.conjugate),
        k_major_(k_major) {
    // A contiguous vector is K-major, whatever its view says, and has no stride to misalign it.
    if (Op.order == Major::run_time && rows == 1 && (k_major || ld_ == 1)) {
      k_major_ = true;
      ld_ = 0;
    }
    ld_bytes_ = stride_times(ld_, sizeof(T));
  }

  [[nodiscard]] CK_DEVICE Panel<T> panel(BatchIndex batch, int row, int k) const {
    const bool k_major = Op.order == Major::run_time ? k_major_ : Op.order == Major::k;
    return {data_ + batch_strides_.offset(batch) + (k_major ? row * ld_ + k : k * ld_ + row),
            ld_,
            rows_ - row,
            conjugate_,
            k_major,
            {reinterpret_cast<const std::byte*>(data_), reinterpret_cast<const std::byte*>(end_)},
            ld_bytes_};
  }

 private:
  const T* data_;
  const T* end_;
  std::int64_t ld_, ld_bytes_;
  BatchStrides batch_strides_;
  int rows_;
  bool conjugate_, k_major_;
};

template <Operand A, Operand B>
struct OperandArguments {
  OperandArgument<A> a;
  OperandArgument<B> b;

  explicit OperandArguments(const GemmCall& call) : OperandArguments(call, call.problem) {}

 private:
  OperandArguments(const GemmCall& call, const GemmProblem& p)
      : a(call.a, p.a, p.m, p.span_of_a(), p.a.order == Order::row_major),
        b(call.b, p.b, p.n, p.span_of_b(), p.b.order == Order::col_major) {}
};

}  // namespace ck::inline v1::detail
