// The instance factory: each of Composable Kernel's interfaces, over the compiled kernels.
#pragma once

#include "ck/core/hide_macros.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "ck/client/erasure.hpp"

namespace ck {
inline namespace v1 {
namespace detail::client {

namespace device = tensor_operation::device;
using ArgumentPointer = std::unique_ptr<device::BaseArgument>;

inline const Argument& own(const device::BaseArgument* base) {
  const auto* argument = dynamic_cast<const Argument*>(base);
  if (argument == nullptr) throw std::runtime_error("the argument is not MakeArgumentPointer's");
  return *argument;
}

inline Argument& own(device::BaseArgument* base) {
  return const_cast<Argument&>(own(static_cast<const device::BaseArgument*>(base)));
}

inline std::unique_ptr<Argument> argument_of(std::vector<Gemm> gemms, int k_batch = 0) {
  auto argument = std::make_unique<Argument>();
  argument->gemms = std::move(gemms);
  argument->k_batch = k_batch;
  return argument;
}

struct Invoker : device::BaseInvoker {
  explicit Invoker(std::shared_ptr<const Kernel> its_kernel) : kernel(std::move(its_kernel)) {}

  float Run(const device::BaseArgument* argument, const StreamConfig& config) override {
    return kernel->run(own(argument), config);
  }

  std::shared_ptr<const Kernel> kernel;
};

template <class Interface>
struct Operator : Interface {
  std::unique_ptr<device::BaseInvoker> MakeInvokerPointer() override {
    return std::make_unique<Invoker>(kernel);
  }

  bool IsSupportedArgument(const device::BaseArgument* argument) override {
    return kernel->supports(own(argument));
  }

  [[nodiscard]] std::string GetTypeString() const override { return kernel->name(); }

  std::size_t GetWorkSpaceSize(const device::BaseArgument* argument) const override {
    return own(argument).workspace_bytes.emplace(kernel->workspace_bytes(own(argument)));
  }

  void SetWorkSpacePointer(device::BaseArgument* argument, void* workspace,
                           const StreamConfig& /*config*/) const override {
    if (!own(argument).workspace_bytes) GetWorkSpaceSize(argument);
    argument->p_workspace_ = workspace;
  }

  std::shared_ptr<const Kernel> kernel;
};

template <class Interface, class T, bool Grouped = false>
struct GemmOperator : Operator<Interface> {
  static constexpr bool known = T::known;

  static Kernels kernels() { return gemm_kernels(T::gemm({}, {}), Grouped); }
};

template <class Interface>
struct Adaptor {
  static constexpr bool known = false;
};

template <class... P>
struct Adaptor<device::DeviceGemm<P...>>
    : GemmOperator<device::DeviceGemm<P...>, PlainTypes<P...>> {
  using T = PlainTypes<P...>;

  ArgumentPointer MakeArgumentPointer(const void* a, const void* b, void* c, index_t m, index_t n,
                                      index_t k, index_t lda, index_t ldb, index_t ldc,
                                      typename T::AOp /*a_op*/, typename T::BOp /*b_op*/,
                                      typename T::Op op) override {
    return argument_of({T::gemm({a, b, {}, c, m, n, k, lda, ldb, {}, ldc}, op)});
  }
};

template <class... P>
struct Adaptor<device::DeviceGemmSplitK<P...>>
    : GemmOperator<device::DeviceGemmSplitK<P...>, PlainTypes<P...>> {
  using T = PlainTypes<P...>;

  ArgumentPointer MakeArgumentPointer(const void* a, const void* b, void* c, index_t m, index_t n,
                                      index_t k, index_t lda, index_t ldb, index_t ldc,
                                      typename T::AOp /*a_op*/, typename T::BOp /*b_op*/,
                                      typename T::Op op, index_t k_batch) override {
    return argument_of({T::gemm({a, b, {}, c, m, n, k, lda, ldb, {}, ldc}, op)}, k_batch);
  }
};

template <class... P>
struct Adaptor<device::DeviceGemmV2<P...>>
    : GemmOperator<device::DeviceGemmV2<P...>, PlainTypes<P...>> {
  using T = PlainTypes<P...>;

  ArgumentPointer MakeArgumentPointer(const void* a, const void* b, void* c, index_t m, index_t n,
                                      index_t k, index_t lda, index_t ldb, index_t ldc,
                                      index_t k_batch, typename T::AOp /*a_op*/,
                                      typename T::BOp /*b_op*/, typename T::Op op) override {
    return argument_of({T::gemm({a, b, {}, c, m, n, k, lda, ldb, {}, ldc}, op)}, k_batch);
  }
};

template <class... P>
struct Adaptor<device::DeviceGemmStreamK<P...>>
    : GemmOperator<device::DeviceGemmStreamK<P...>, PlainTypes<P...>> {
  using T = PlainTypes<P...>;

  ArgumentPointer MakeArgumentPointer(const void* a, const void* b, void* c, index_t m, index_t n,
                                      index_t k, index_t lda, index_t ldb, index_t ldc,
                                      typename T::AOp /*a_op*/, typename T::BOp /*b_op*/,
                                      typename T::Op op, index_t /*blocks*/) override {
    auto argument = argument_of({T::gemm({a, b, {}, c, m, n, k, lda, ldb, {}, ldc}, op)});
    argument->stream_k = true;
    return argument;
  }
};

template <class... P>
struct Adaptor<device::DeviceBatchedGemm<P...>>
    : GemmOperator<device::DeviceBatchedGemm<P...>, PlainTypes<P...>> {
  using T = PlainTypes<P...>;

  ArgumentPointer MakeArgumentPointer(const void* a, const void* b, void* c, index_t m, index_t n,
                                      index_t k, index_t lda, index_t ldb, index_t ldc,
                                      index_t stride_a, index_t stride_b, index_t stride_c,
                                      index_t batch, typename T::AOp /*a_op*/,
                                      typename T::BOp /*b_op*/, typename T::Op op) override {
    Gemm gemm = T::gemm({a, b, {}, c, m, n, k, lda, ldb, {}, ldc}, op);
    gemm.a.batch_stride = stride_a;
    gemm.b.batch_stride = stride_b;
    gemm.e.batch_stride = stride_c;
    gemm.batch = batch;
    return argument_of({gemm});
  }
};

template <class... Q>
struct Adaptor<device::DeviceGemmMultipleD<Q...>>
    : GemmOperator<device::DeviceGemmMultipleD<Q...>, FusedTypes<Q...>> {
  using T = FusedTypes<Q...>;

  ArgumentPointer MakeArgumentPointer(const void* a, const void* b, typename T::Pointers ds,
                                      void* e, index_t m, index_t n, index_t k, index_t lda,
                                      index_t ldb, typename T::Strides ldds, index_t lde,
                                      typename T::AOp /*a_op*/, typename T::BOp /*b_op*/,
                                      typename T::Op op) override {
    return argument_of({T::gemm({a, b, ds, e, m, n, k, lda, ldb, ldds, lde}, op)});
  }
};

template <class... Q>
struct Adaptor<device::DeviceGemmMultipleDSplitK<Q...>>
    : GemmOperator<device::DeviceGemmMultipleDSplitK<Q...>, FusedTypes<Q...>> {
  using T = FusedTypes<Q...>;

  ArgumentPointer MakeArgumentPointer(const void* a, const void* b, typename T::Pointers ds,
                                      void* e, index_t m, index_t n, index_t k, index_t lda,
                                      index_t ldb, typename T::Strides ldds, index_t lde,
                                      index_t k_batch, typename T::AOp /*a_op*/,
                                      typename T::BOp /*b_op*/, typename T::Op op) override {
    return argument_of({T::gemm({a, b, ds, e, m, n, k, lda, ldb, ldds, lde}, op)}, k_batch);
  }
};

template <class... Q>
struct Adaptor<device::DeviceGroupedGemmSplitK<Q...>>
    : GemmOperator<device::DeviceGroupedGemmSplitK<Q...>, FusedTypes<Q...>, true> {
  using T = FusedTypes<Q...>;

  ArgumentPointer MakeArgumentPointer(std::vector<const void*>& a, std::vector<const void*>& b,
                                      std::vector<typename T::Pointers>& ds, std::vector<void*>& e,
                                      std::vector<device::GemmDesc>& descs,
                                      typename T::AOp /*a_op*/, typename T::BOp /*b_op*/,
                                      typename T::Op op) override {
    std::vector<Gemm> gemms;
    for (std::size_t i = 0; i < descs.size(); ++i) {
      const device::GemmDesc& desc = descs[i];
      typename T::Strides ldds{};
      if (i >= std::min({a.size(), b.size(), e.size()}) || (!ldds.empty() && i >= ds.size()) ||
          desc.stride_Ds_.size() < ldds.size()) {
        throw std::runtime_error("group " + std::to_string(i) + " lacks a pointer or a stride");
      }
      std::copy_n(desc.stride_Ds_.begin(), ldds.size(), ldds.begin());
      gemms.push_back(
          T::gemm({a[i], b[i], ldds.empty() ? typename T::Pointers{} : ds[i], e[i], desc.M_,
                   desc.N_, desc.K_, desc.stride_A_, desc.stride_B_, ldds, desc.stride_C_},
                  op));
    }
    return argument_of(std::move(gemms));
  }

  void SetKBatchSize(device::BaseArgument* argument, index_t k_batch) const override {
    own(argument).k_batch = k_batch;
  }
};

// Clients cast these down to set the split.
template <class... Q>
struct Adaptor<device::DeviceGroupedGemm<Q...>> : Adaptor<device::DeviceGroupedGemmSplitK<Q...>> {};

template <class... Q>
struct Adaptor<device::DeviceGroupedGemmFixedNK<Q...>>
    : GemmOperator<device::DeviceGroupedGemmFixedNK<Q...>, FusedTypes<Q...>, true> {
  using T = FusedTypes<Q...>;

  // Only the first is sure to take problems that it has not seen.
  static Kernels kernels() {
    Kernels all = gemm_kernels(T::gemm({}, {}), true);
    if (all.size() > 1) all.resize(1);
    return all;
  }

  ArgumentPointer MakeArgumentPointer(std::vector<const void*>& /*a*/,
                                      std::vector<const void*>& /*b*/,
                                      std::vector<typename T::Pointers>& /*ds*/,
                                      std::vector<void*>& /*e*/,
                                      std::vector<device::GemmDesc>& descs,
                                      typename T::AOp /*a_op*/, typename T::BOp /*b_op*/,
                                      typename T::Op op) override {
    auto argument = argument_of(std::vector(descs.size(), T::gemm({}, op)));
    argument->fetch = [op, count = descs.size()](const void* from, hipStream_t stream) {
      std::vector<typename T::Problem> problems(count);
      copy_to_host(problems.data(), from, count * sizeof problems[0], stream);
      std::vector<Gemm> gemms(count);
      for (std::size_t i = 0; i < count; ++i) gemms[i] = T::gemm(problems[i], op);
      return gemms;
    };
    return argument;
  }

  void SetDeviceKernelArgs(device::BaseArgument* argument, const void* problems) const override {
    own(argument).device_problems = problems;
  }

  std::size_t GetDeviceKernelArgSize(const device::BaseArgument* argument) const override {
    return own(argument).gemms.size() * sizeof(typename T::Problem);
  }

  void SetKBatch(device::BaseArgument* argument, index_t k_batch) const override {
    own(argument).k_batch = k_batch;
  }
};

template <class T, class Op, index_t Rank>
struct Adaptor<device::DeviceElementwise<Tuple<T>, Tuple<T>, Op, Rank>>
    : Operator<device::DeviceElementwise<Tuple<T>, Tuple<T>, Op, Rank>> {
  using Dimensions = std::array<index_t, Rank>;

  static constexpr bool known = is_one_of<Op, ops::PassThrough, ops::Scale>;

  static Kernels kernels() { return permute_kernels(type_of<T>()); }

  ArgumentPointer MakeArgumentPointer(Dimensions lengths, std::array<Dimensions, 1> in_strides,
                                      std::array<Dimensions, 1> out_strides,
                                      std::array<const void*, 1> in, std::array<void*, 1> out,
                                      Op op) override {
    const auto wide = [](const Dimensions& all) {
      return std::vector<std::int64_t>(all.begin(), all.end());
    };
    auto argument = std::make_unique<Argument>();
    argument->permute = {type_of<T>(), wide(lengths), wide(in_strides[0]),   wide(out_strides[0]),
                         in[0],        out[0],        operation_of(op).alpha};
    return argument;
  }
};

}  // namespace detail::client

namespace tensor_operation::device::instance {

template <class Op, class Tag = void>
struct DeviceOperationInstanceFactory {
  // Empty if no kernel takes these types and functors. The first call may compile them.
  static std::vector<std::unique_ptr<Op>> GetInstances() {
    using Adaptor = detail::client::Adaptor<Op>;
    std::vector<std::unique_ptr<Op>> instances;
    if constexpr (Adaptor::known) {
      for (auto& kernel : Adaptor::kernels()) {
        auto instance = std::make_unique<Adaptor>();
        instance->kernel = std::move(kernel);
        instances.push_back(std::move(instance));
      }
    }
    return instances;
  }
};

}  // namespace tensor_operation::device::instance
}  // namespace v1
}  // namespace ck

#include "ck/core/restore_macros.hpp"
