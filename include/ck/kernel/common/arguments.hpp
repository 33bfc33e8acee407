// What a kernel is given of a call.
#pragma once

#include "ck/kernel/common/partial_sums.hpp"
#include "ck/tile/panel.hpp"

namespace ck::inline v1::detail {

// A GEMM kernel is made from one of these, completed by describe(call), and launched as its
// workgroups() and options() say.
template <class Epilogue, class Scheduler>
struct GemmLaunch {
  const GemmCall& call;  // Canonical.
  KCuts cuts;
  Scheduler scheduler;
  Epilogue epilogue;
  PartialSums<Epilogue> partials;
  int compute_units;
  bool brief;  // A workgroup takes little longer than a launch.
};

// A, or B's transpose: `rows` x K. If not Aligned, its order is left to run time.
template <class T, bool AlongK, bool Aligned = true>
class GemmOperand {
 public:
  GemmOperand(const void* data, const Storage& storage, std::int64_t rows, Order along_k)
      : data_(static_cast<const T*>(data)),
        ld_(storage.ld),
        batch_strides_(storage.batch_strides()),
        rows_(static_cast<int>(rows)),
        conjugate_(storage.conjugate),
        along_k_(storage.order == along_k) {}

  [[nodiscard]] CK_DEVICE Panel<T> panel(BatchIndex batch, int row, int k) const {
    const bool along_k = Aligned ? AlongK : along_k_;
    return {data_ + batch_strides_.offset(batch) + (along_k ? row * ld_ + k : k * ld_ + row), ld_,
            rows_ - row, conjugate_, along_k};
  }

 private:
  const T* data_;
  std::int64_t ld_;
  BatchStrides batch_strides_;
  int rows_;
  bool conjugate_, along_k_;
};

template <Plan P>
struct GemmOperands {
  GemmOperand<TypeA<P>, P.signature.a_along_k(), P.config.aligned> a;
  GemmOperand<TypeB<P>, P.signature.b_along_k(), P.config.aligned> b;

  explicit GemmOperands(const GemmCall& call)
      : a(call.a, call.problem.a, call.problem.m, Order::row_major),
        b(call.b, call.problem.b, call.problem.n, Order::col_major) {}
};

}  // namespace ck::inline v1::detail
