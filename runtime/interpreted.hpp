// An epilogue that reads its types and its Formula at run time. Formulas are too many to compile
// ahead, so the package pairs this with a kernel or two of each type: a machine that has no
// compiler then still gets a right result, though slowly.
#pragma once

#include "ck/kernel/common/epilogue.hpp"
#include "ck/kernel/common/functors.hpp"
#include "runtime/formula.hpp"

namespace ck::inline v1::runtime {

// It computes in fp32. A tensor or the output is f16, bf16 or f32, or else has the type Input.
template <detail::DataType Input>
class InterpretedEpilogue {
  using DataType = detail::DataType;
  using Extra = detail::Extra;

 public:
  using Accumulator = detail::AccumulatorOf<detail::TypeOf<Input>>;
  using Prefetched = detail::NothingFetched;

  explicit InterpretedEpilogue(const detail::GemmCall& call)
      : output_{call.d, extra_of(call.problem.output, call.problem.d)},
        alpha_(static_cast<float>(call.problem.alpha.real)),
        n_(static_cast<int>(call.problem.n)) {
    const detail::GemmProblem& p = call.problem;
    if (p.reads_c()) {
      steps_[count_++] = {{call.c, extra_of(p.output, p.c)}, static_cast<float>(p.beta.real)};
    }
    if (!p.fused) return;
    const Formula& formula = *static_cast<const Formula*>(call.functor);
    for (; count_ < p.extra_count; ++count_) {
      const auto [multiplies, factor] = formula.steps[count_];
      steps_[count_] = {
          {call.extras[count_], p.extras[count_]}, static_cast<float>(factor), multiplies};
    }
    activation_ = formula.activation;
  }

  [[nodiscard]] CK_DEVICE int cols() const { return n_; }
  [[nodiscard]] CK_DEVICE bool reads_tensors() const { return false; }

  template <class F>
  CK_DEVICE void with_sink(int /*end_col*/, const F& use) const {
    use(*this);
  }

  // It is its own sink, of single elements.
  using Fetched = detail::NothingFetched;
  static constexpr int size = 1, at_once = 1;

  struct Origin {
    detail::BatchIndex batch;
    int row, col;
  };

  [[nodiscard]] CK_DEVICE Origin locate(detail::BatchIndex batch, int row, int col) const {
    return {batch, row, col};
  }
  CK_DEVICE void fetch(Fetched& /*nothing*/, const Origin& /*origin*/, int /*rows*/,
                       int /*cols*/) const {}
  template <class Group>
  CK_DEVICE void finish(const detail::Vec<Accumulator, 1>* value, const Fetched* /*nothing*/,
                        const Origin& origin, const Group& one) const {
    if (!one.is_stored(0)) return;
    apply_and_store(alpha_ * static_cast<float>(value[0][0]), origin.batch, origin.row, origin.col);
  }

 private:
  struct Tensor {
    const void* data = nullptr;
    Extra layout{};

    // Calls use(pointer), with the pointer to one element in the tensor's own type.
    template <class F>
    CK_DEVICE void at(detail::BatchIndex batch, int row, int col, const F& use) const {
      const std::int64_t offset =
          detail::BatchStrides{layout.batch_stride, layout.outer_stride}.offset(batch) +
          row * layout.row_stride + col * layout.col_stride;
      void* const start = const_cast<void*>(data);
      if (layout.type == DataType::f16) return use(static_cast<half_t*>(start) + offset);
      if (layout.type == DataType::bf16) return use(static_cast<bfloat16_t*>(start) + offset);
      if (layout.type == DataType::f32) return use(static_cast<float*>(start) + offset);
      use(static_cast<detail::TypeOf<Input>*>(start) + offset);
    }
  };

  struct Step {
    Tensor tensor{};
    float factor = 1;
    bool multiplies = false;
  };

  CK_DEVICE void apply_and_store(float x, detail::BatchIndex batch, int row, int col) const {
    CK_UNROLL
    for (int i = 0; i < detail::max_extras; ++i) {
      if (i >= count_) continue;
      float term = steps_[i].factor;
      steps_[i].tensor.at(batch, row, col, [&](const auto* element) CK_INLINE {
        term *= detail::convert<float>(detail::arch::global_load(element));
      });
      x = steps_[i].multiplies ? x * term : x + term;
    }
    if (activation_ == Activation::relu) x = Relu{}(x);
    if (activation_ == Activation::gelu) x = Gelu{}(x);
    if (activation_ == Activation::fast_gelu) x = FastGelu{}(x);
    if (activation_ == Activation::silu) x = Silu{}(x);
    if (activation_ == Activation::sigmoid) x = Sigmoid{}(x);
    output_.at(batch, row, col, [x]<class T>(T* element) CK_INLINE {
      detail::arch::global_store(element, detail::convert<T>(x));
    });
  }

  Tensor output_;
  Step steps_[detail::max_extras]{};
  int count_ = 0;
  Activation activation_ = Activation::none;
  float alpha_;
  int n_;
};

}  // namespace ck::inline v1::runtime
