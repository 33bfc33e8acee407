// The first heuristics of cuBLASLt or hipBLASLt, whose calls differ only in their prefix.
#include <fmt/format.h>

#if defined(CK_BACKEND_CUDA)
#include "peers/cublas_names.hpp"
#else
#include "peers/hipblaslt_names.hpp"
#endif

namespace profiler {
namespace {

using namespace vendor;
using Heuristic = CK_LT(MatmulHeuristicResult_t);
using Epilogue = CK_LT(Epilogue_t);

constexpr int heuristics = 16;

// Kept to the end: static destructors may run after the driver has shut down.
CK_LT(Handle_t) handle() {
  static const auto created = [] {
    CK_LT(Handle_t) handle = nullptr;
    need(status_of(CK_LT(Create)(&handle)));
    return handle;
  }();
  return created;
}

// A bias has one value for each element of a line of the output.
bool is_bias(const GemmProblem& p, const Extra& extra, const Formula::Step& step) {
  const DataType type = extra.type;
  return step == Formula::Step{} && takes_bias_type(p, type) &&
         extra == (p.d.order == Order::row_major ? Extra{type, 0, 1} : Extra{type, 1, 0});
}

// Whether the epilogue's tensors are just a scale for each row and then one for each column.
bool is_scaled_by_vectors([[maybe_unused]] const Problem& problem) {
#if defined(CK_LT_HAS_SCALE_VECTORS)
  const GemmProblem& p = problem.gemm();
  constexpr Formula::Step multiply{.multiplies = true};
  return is_float8(p.input) && !p.signature().has_scales() && p.batch == 1 && p.extra_count == 2 &&
         p.extras[0] == Extra{DataType::f32, 1, 0} && p.extras[1] == Extra{DataType::f32, 0, 1} &&
         problem.formula.steps[0] == multiply && problem.formula.steps[1] == multiply;
#else
  return false;
#endif
}

Epilogue epilogue_of(const Problem& problem) {
  const GemmProblem& p = problem.gemm();
  const bool biased = p.extra_count == 1 && is_bias(p, p.extras[0], problem.formula.steps[0]);
  if (p.extra_count != 0 && !biased && !is_scaled_by_vectors(problem)) {
    throw Unsupported(
        fmt::format("of an epilogue's tensors, {} is given only a bias, of a type that it takes, "
                    "or fp8's scales for rows and columns",
                    lt_name));
  }
  switch (problem.formula.activation) {
    case Activation::none:
      return biased ? CK_LT_CONSTANT(EPILOGUE_BIAS) : CK_LT_CONSTANT(EPILOGUE_DEFAULT);
    case Activation::relu:
      return biased ? CK_LT_CONSTANT(EPILOGUE_RELU_BIAS) : CK_LT_CONSTANT(EPILOGUE_RELU);
    case Activation::fast_gelu:
      return biased ? CK_LT_CONSTANT(EPILOGUE_GELU_BIAS) : CK_LT_CONSTANT(EPILOGUE_GELU);
#if defined(HIPBLASLT_VERSION_MAJOR) && HIPBLASLT_VERSION_MAJOR >= 1
    case Activation::silu:
      return biased ? HIPBLASLT_EPILOGUE_SWISH_BIAS_EXT : HIPBLASLT_EPILOGUE_SWISH_EXT;
#endif
    default:
      throw Unsupported(fmt::format("{} lacks this activation", lt_name));
  }
}

class LtMatmul {
 public:
  LtMatmul(const Blas& blas, Epilogue epilogue) : blas_(blas) {
    const GemmProblem& p = blas.p;
    CK_LT(MatmulDesc_t) matmul = nullptr;
    need(status_of(CK_LT(MatmulDescCreate)(&matmul, compute_type(p.input),
                                           type_of(info(p.input).accumulator))));
    matmul_.reset(matmul);
    need(set(CK_LT_CONSTANT(MATMUL_DESC_TRANSA), operation(blas, p.a)));
    need(set(CK_LT_CONSTANT(MATMUL_DESC_TRANSB), operation(blas, p.b)));
    // cuBLASLt's fast accumulation of fp8 stays off, as it is by default: like us, it then adds in
    // fp32 at intervals.
    need(set(CK_LT_CONSTANT(MATMUL_DESC_EPILOGUE), epilogue));
    if (p.extra_count == 1) {
      need(set(CK_LT_CONSTANT(MATMUL_DESC_BIAS_DATA_TYPE), type_of(p.extras[0].type)));
    }
#if defined(CK_LT_HAS_SCALE_VECTORS)
    if (p.extra_count == 2) {
      const std::int32_t mode = CK_LT_CONSTANT(MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
      need(set(CK_LT_CONSTANT(MATMUL_DESC_A_SCALE_MODE), mode));
      need(set(CK_LT_CONSTANT(MATMUL_DESC_B_SCALE_MODE), mode));
    }
    if (blas.is_scaled()) {
      need(set(CK_LT_CONSTANT(MATMUL_DESC_A_SCALE_MODE), scale_mode_of(blas.a_scales)));
      need(set(CK_LT_CONSTANT(MATMUL_DESC_B_SCALE_MODE), scale_mode_of(blas.b_scales)));
    }
#else
    if (blas.is_scaled()) throw Unsupported(fmt::format("this {} has no block scales", lt_name));
#endif
    // The heuristics see the tensors' addresses too, so they get one that is aligned as the real
    // ones are.
    if (p.extra_count != 0 || blas.is_scaled()) stand_in_ = DeviceBuffer(256);
    need(set_tensors(stand_in_.data(), stand_in_.data()));
    if (blas.is_scaled()) need(set_scales(stand_in_.data(), stand_in_.data()));
    std::ranges::transform(blas.extents(), layouts_, layout);
  }

  [[nodiscard]] std::vector<Heuristic> algorithms() const {
    CK_LT(MatmulPreference_t) preference = nullptr;
    need(status_of(CK_LT(MatmulPreferenceCreate)(&preference)));
    const Owned<CK_LT(MatmulPreference_t), CK_LT(MatmulPreferenceDestroy)> owner(preference);
    need(status_of(CK_LT(MatmulPreferenceSetAttribute)(
        preference, CK_LT_CONSTANT(MATMUL_PREF_MAX_WORKSPACE_BYTES), &offered_workspace,
        sizeof(offered_workspace))));
    std::vector<Heuristic> found(heuristics);
    int count = 0;
    const auto& [a, b, c, d] = layouts_;
    need(status_of(CK_LT(MatmulAlgoGetHeuristic)(handle(), matmul_.get(), a.get(), b.get(), c.get(),
                                                 d.get(), preference, heuristics, found.data(),
                                                 &count)));
    found.resize(count);
    return found;
  }

  [[nodiscard]] ck::Status run(const Heuristic& heuristic, const Operands& given) const {
    const Operands x = blas_.arrange(given);
    // Each copy of the operands has its own tensors.
    if (ck::Status status = set_tensors(x.extras[0], x.extras[1]); !status) return status;
    if (blas_.is_scaled()) {
      if (ck::Status s = set_scales(x.a_scales.scales, x.b_scales.scales); !s) return s;
    }
    const auto& [a, b, c, d] = layouts_;
    return status_of(CK_LT(Matmul)(handle(), matmul_.get(), blas_.alpha.data(), x.a, a.get(), x.b,
                                   b.get(), blas_.beta.data(), x.c, c.get(), x.d, d.get(),
                                   &heuristic.algo, x.workspace, x.workspace_bytes, x.stream));
  }

 private:
  using Layout = Owned<CK_LT(MatrixLayout_t), CK_LT(MatrixLayoutDestroy)>;

  template <class T>
  [[nodiscard]] ck::Status set(CK_LT(MatmulDescAttributes_t) attribute, const T& value) const {
    return status_of(CK_LT(MatmulDescSetAttribute)(matmul_.get(), attribute,
                                                   static_cast<const void*>(&value), sizeof(T)));
  }

  // epilogue_of() has checked that one tensor is a bias, and that two are the scales of the rows
  // and of the columns. Those trade places when A and B do.
  [[nodiscard]] ck::Status set_tensors(const void* first, const void* second) const {
    if (blas_.p.extra_count == 0) return {};
    if (blas_.p.extra_count == 1) return set(CK_LT_CONSTANT(MATMUL_DESC_BIAS_POINTER), first);
    if (blas_.swapped) std::swap(first, second);
    return set_scales(first, second);
  }

  [[nodiscard]] ck::Status set_scales(const void* of_a, const void* of_b) const {
    if (ck::Status s = set(CK_LT_CONSTANT(MATMUL_DESC_A_SCALE_POINTER), of_a); !s) return s;
    return set(CK_LT_CONSTANT(MATMUL_DESC_B_SCALE_POINTER), of_b);
  }

  // A layout describes the matrix as it is stored, before any transposition.
  static Layout layout(const Extent& extent) {
    CK_LT(MatrixLayout_t) created = nullptr;
    const auto [lines, length] = extent.lines();
    need(status_of(CK_LT(MatrixLayoutCreate)(&created, type_of(extent.type), length, lines,
                                             extent.storage.ld)));
    Layout owner(created);
    if (extent.batch == 1) return owner;
    const auto count = static_cast<std::int32_t>(extent.batch);
    need(status_of(CK_LT(MatrixLayoutSetAttribute)(
        created, CK_LT_CONSTANT(MATRIX_LAYOUT_BATCH_COUNT), &count, sizeof(count))));
    need(status_of(
        CK_LT(MatrixLayoutSetAttribute)(created, CK_LT_CONSTANT(MATRIX_LAYOUT_STRIDED_BATCH_OFFSET),
                                        &extent.storage.batch_stride, sizeof(std::int64_t))));
    return owner;
  }

  Blas blas_;
  Owned<CK_LT(MatmulDesc_t), CK_LT(MatmulDescDestroy)> matmul_;
  Layout layouts_[4];  // Of A, B, C and D.
  DeviceBuffer stand_in_;
};

}  // namespace

std::vector<Kernel> lt_kernels(const Problem& problem) {
  const Blas blas(problem.gemm());
  if (is_float8(blas.p.output)) {
    throw Unsupported(fmt::format("{} is not run with an fp8 output", lt_name));
  }
  const auto matmul = std::make_shared<const LtMatmul>(blas, epilogue_of(problem));
  std::vector<Kernel> kernels;
  for (const Heuristic& found : matmul->algorithms()) {
    if (!status_of(found.state)) continue;
    kernels.push_back({[=](const Operands& x) { return matmul->run(found, x); }, offered_workspace,
                       fmt::format("{} #{}", lt_name, kernels.size())});
  }
  if (kernels.empty()) throw Unsupported(fmt::format("{} has no algorithm for it", lt_name));
  return kernels;
}

}  // namespace profiler
