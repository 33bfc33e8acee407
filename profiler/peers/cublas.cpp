// Plain cuBLAS.
#include <set>

#include "peers/cublas_names.hpp"

namespace profiler {
namespace {

using namespace vendor;

// Kept to the end: static destructors may run after the driver has shut down.
cublasHandle_t handle() {
  static const cublasHandle_t created = [] {
    cublasHandle_t handle = nullptr;
    need(status_of(cublasCreate(&handle)));
    return handle;
  }();
  return created;
}

// In this order: setting the stream resets the workspace.
ck::Status set_stream_and_workspace(hipStream_t stream, void* workspace, std::size_t bytes) {
  if (ck::Status s = status_of(cublasSetStream(handle(), stream)); !s) return s;
  return status_of(cublasSetWorkspace(handle(), workspace, bytes));
}

ck::Status run(const Blas& blas, const Operands& given) {
  const GemmProblem& p = blas.p;
  const Operands x = blas.arrange(given);
  if (ck::Status s = set_stream_and_workspace(x.stream, x.workspace, x.workspace_bytes); !s)
    return s;
  const cudaDataType_t in = type_of(p.input), out = type_of(p.output);
  const cublasOperation_t op_a = operation(blas, p.a), op_b = operation(blas, p.b);
  const int m = int(p.m), n = int(p.n), k = int(p.k);
  const int lda = int(p.a.ld), ldb = int(p.b.ld), ldd = int(p.d.ld);
  if (p.batch == 1) {
    return status_of(cublasGemmEx(handle(), op_a, op_b, m, n, k, blas.alpha.data(), x.a, in, lda,
                                  x.b, in, ldb, blas.beta.data(), x.d, out, ldd,
                                  compute_type(p.input), CUBLAS_GEMM_DEFAULT));
  }
  return status_of(cublasGemmStridedBatchedEx(
      handle(), op_a, op_b, m, n, k, blas.alpha.data(), x.a, in, lda, p.a.batch_stride, x.b, in,
      ldb, p.b.batch_stride, blas.beta.data(), x.d, out, ldd, p.d.batch_stride, int(p.batch),
      compute_type(p.input), CUBLAS_GEMM_DEFAULT));
}

#if CUBLAS_VERSION >= 120500
// The copies in the graph that the stream is capturing. It is 0 outside a capture.
std::ptrdiff_t captured_copies(hipStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaGraph_t graph = nullptr;
  std::size_t count = 0;
  if (cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph) != cudaSuccess ||
      status != cudaStreamCaptureStatusActive ||
      cudaGraphGetNodes(graph, nullptr, &count) != cudaSuccess || count == 0) {
    return 0;
  }
  std::vector<cudaGraphNode_t> nodes(count);
  if (cudaGraphGetNodes(graph, nodes.data(), &count) != cudaSuccess) return 0;
  return std::ranges::count_if(nodes, [](cudaGraphNode_t node) {
    cudaGraphNodeType type{};
    return cudaGraphNodeGetType(node, &type) == cudaSuccess && type == cudaGraphNodeTypeMemcpy;
  });
}

// Each expert is a group of one matrix. The sizes stay on the host, and each launch first sends
// the matrices' addresses to the start of the workspace.
class GroupedGemm {
 public:
  explicit GroupedGemm(const Problem& problem)
      : groups_(groups_of(problem)), first_(groups_.at(0).gemm) {
    for (const Group& group : groups_) {
      const Blas blas(group.gemm);
      blas.need_plain("cuBLAS");
      const GemmProblem& p = blas.p;
      op_a_.push_back(operation(blas, p.a));
      op_b_.push_back(operation(blas, p.b));
      m_.push_back(int(p.m));
      n_.push_back(int(p.n));
      k_.push_back(int(p.k));
      lda_.push_back(int(p.a.ld));
      ldb_.push_back(int(p.b.ld));
      ldd_.push_back(int(p.d.ld));
      // A real type's factor is the first of the two parts.
      const int bytes = info(info(p.input).accumulator).bytes;
      alphas_.insert(alphas_.end(), blas.alpha.begin(), blas.alpha.begin() + bytes);
      betas_.insert(betas_.end(), blas.beta.begin(), blas.beta.begin() + bytes);
    }
    ones_.assign(groups_.size(), 1);
  }

  ck::Status run(const Operands& all) {
    const std::size_t count = groups_.size();
    std::vector<const void*> addresses(3 * count);
    for (std::size_t i = 0; i < count; ++i) {
      const Operands x = first_.arrange(operands_of(groups_[i], all));
      addresses[i] = x.a;
      addresses[count + i] = x.b;
      addresses[2 * count + i] = x.d;
    }
    const std::size_t bytes = addresses.size() * sizeof(void*);
    const void* const* kept = address_tables_.insert(addresses).first->data();
    const hipError_t sent = hipMemcpyAsync(all.workspace, static_cast<const void*>(kept), bytes,
                                           hipMemcpyHostToDevice, all.stream);
    if (sent != hipSuccess) return ck::detail::check(sent, "sending the experts' addresses");
    const std::size_t taken = ck::detail::round_up(bytes, 256);
    void* rest = static_cast<std::byte*>(all.workspace) + taken;
    if (ck::Status s = set_stream_and_workspace(all.stream, rest, all.workspace_bytes - taken); !s)
      return s;

    const std::ptrdiff_t copies = captured_copies(all.stream);
    void* const* table = static_cast<void* const*>(all.workspace);
    const cudaDataType_t in = type_of(first_.p.input), out = type_of(first_.p.output);
    ck::Status status = status_of(cublasGemmGroupedBatchedEx(
        handle(), op_a_.data(), op_b_.data(), m_.data(), n_.data(), k_.data(), alphas_.data(),
        table, in, lda_.data(), table + count, in, ldb_.data(), betas_.data(), table + 2 * count,
        out, ldd_.data(), int(count), ones_.data(), compute_type(first_.p.input)));
    if (!status || captured_copies(all.stream) == copies) return status;
    // Nothing says that the source of such a copy outlives the call.
    return ck::Status::error("it copies from memory of its own, so its graph is unsafe to replay");
  }

 private:
  std::vector<Group> groups_;
  Blas first_;
  std::vector<cublasOperation_t> op_a_, op_b_;
  std::vector<int> m_, n_, k_, lda_, ldb_, ldd_, ones_;
  std::vector<std::byte> alphas_, betas_;
  std::set<std::vector<const void*>> address_tables_;  // A graph reads them at every replay.
};
#endif

}  // namespace

std::optional<Kernel> grouped_blas_kernel([[maybe_unused]] const Problem& problem) {
#if CUBLAS_VERSION >= 120500
  const auto gemm = std::make_shared<GroupedGemm>(problem);
  handle();
  return Kernel{[=](const Operands& x) { return gemm->run(x); }, offered_workspace,
                "cuBLAS grouped"};
#else
  return std::nullopt;
#endif
}

Kernel blas_kernel(const Problem& problem) {
  const Blas blas(problem.gemm());
  const GemmProblem& p = blas.p;
  blas.need_plain("cuBLAS");
  if (p.reads_c() && !overwrites_c(problem)) throw Unsupported("cuBLAS has no C apart from D");
  handle();
  return {[=](const Operands& x) { return run(blas, x); }, offered_workspace, "cuBLAS"};
}

}  // namespace profiler
