// Composable Kernel's abstract device operations.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "ck/client/types.hpp"

namespace ck {
inline namespace v1 {
namespace tensor_operation::device {

struct BaseArgument {
  virtual ~BaseArgument() = default;

  void* p_workspace_ = nullptr;
};

struct BaseInvoker {
  virtual ~BaseInvoker() = default;

  // Timed, it gives the mean milliseconds of a launch. Untimed, it enqueues one and gives 0.
  virtual float Run(const BaseArgument* argument, const StreamConfig& config = StreamConfig()) = 0;
};

struct BaseOperator {
  virtual ~BaseOperator() = default;

  virtual bool IsSupportedArgument(const BaseArgument* /*argument*/) { return false; }
  [[nodiscard]] virtual std::string GetTypeString() const { return {}; }

  // Instances share their C++ type, so these two include the instance's name.
  [[nodiscard]] virtual std::string GetTypeIdName() const {
    return typeid(*this).name() + GetTypeString();
  }
  [[nodiscard]] virtual std::string GetTypeIdHashCode() const {
    return std::to_string(std::hash<std::string>{}(GetTypeIdName()));
  }

  virtual std::size_t GetWorkSpaceSize(const BaseArgument* /*argument*/) const { return 0; }
  virtual void SetWorkSpacePointer(BaseArgument* argument, void* workspace,
                                   const StreamConfig& /*config*/ = StreamConfig()) const {
    argument->p_workspace_ = workspace;
  }
};

}  // namespace tensor_operation::device

namespace detail::client {

struct Invocable : tensor_operation::device::BaseOperator {
  virtual std::unique_ptr<tensor_operation::device::BaseInvoker> MakeInvokerPointer() = 0;
};

}  // namespace detail::client

namespace tensor_operation::device {

template <class ALayout, class BLayout, class CLayout, class A, class B, class C, class AOp,
          class BOp, class COp>
struct DeviceGemm : detail::client::Invocable {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, AOp, BOp, COp) = 0;
};

template <class ALayout, class BLayout, class CLayout, class A, class B, class C, class AOp,
          class BOp, class COp, class Compute = C>
struct DeviceGemmSplitK : detail::client::Invocable {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, AOp, BOp, COp,
                                                            index_t k_batch) = 0;
};

template <class ALayout, class BLayout, class CLayout, class A, class B, class C, class AOp,
          class BOp, class COp>
struct DeviceGemmV2 : detail::client::Invocable {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, index_t k_batch, AOp,
                                                            BOp, COp) = 0;
};

template <class ALayout, class BLayout, class CLayout, class A, class B, class C, class AOp,
          class BOp, class COp>
struct DeviceGemmStreamK : detail::client::Invocable {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(const void* a, const void* b, void* c,
                                                            index_t m, index_t n, index_t k,
                                                            index_t stride_a, index_t stride_b,
                                                            index_t stride_c, AOp, BOp, COp,
                                                            index_t ignored_blocks = 0) = 0;
};

template <class ALayout, class BLayout, class CLayout, class A, class B, class C, class AOp,
          class BOp, class COp>
struct DeviceBatchedGemm : detail::client::Invocable {
  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, void* c, index_t m, index_t n, index_t k, index_t stride_a,
      index_t stride_b, index_t stride_c, index_t batch_stride_a, index_t batch_stride_b,
      index_t batch_stride_c, index_t batch, AOp, BOp, COp) = 0;
};

template <class ALayout, class BLayout, class DsLayout, class ELayout, class A, class B, class Ds,
          class E, class AOp, class BOp, class EOp>
struct DeviceGemmMultipleD : detail::client::Invocable {
  static constexpr index_t NumDTensor = Ds::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, std::array<const void*, NumDTensor> ds, void* e, index_t m,
      index_t n, index_t k, index_t stride_a, index_t stride_b,
      std::array<index_t, NumDTensor> stride_ds, index_t stride_e, AOp, BOp, EOp) = 0;
};

template <class ALayout, class BLayout, class DsLayout, class ELayout, class A, class B, class Ds,
          class E, class AOp, class BOp, class EOp>
struct DeviceGemmMultipleDSplitK : detail::client::Invocable {
  static constexpr index_t NumDTensor = Ds::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      const void* a, const void* b, std::array<const void*, NumDTensor> ds, void* e, index_t m,
      index_t n, index_t k, index_t stride_a, index_t stride_b,
      std::array<index_t, NumDTensor> stride_ds, index_t stride_e, index_t k_batch, AOp, BOp,
      EOp) = 0;
};

struct GemmDesc {
  index_t M_, N_, K_;
  index_t stride_A_, stride_B_, stride_C_;
  std::vector<index_t> stride_Ds_;
};

template <class ALayout, class BLayout, class DsLayout, class ELayout, class A, class B, class Ds,
          class E, class AOp, class BOp, class EOp>
struct DeviceGroupedGemm : detail::client::Invocable {
  static constexpr index_t NumDTensor = Ds::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      std::vector<const void*>& a, std::vector<const void*>& b,
      std::vector<std::array<const void*, NumDTensor>>& ds, std::vector<void*>& e,
      std::vector<GemmDesc>& descs, AOp, BOp, EOp) = 0;
};

template <class... Q>
struct DeviceGroupedGemmSplitK : DeviceGroupedGemm<Q...> {
  virtual void SetKBatchSize(BaseArgument* argument, index_t k_batch) const = 0;
};

template <index_t NumDTensor = 0>
struct GroupedGemmKernelArgument {
  const void* p_a_grid;
  const void* p_b_grid;
  std::array<const void*, NumDTensor> p_ds_grid;
  void* p_e_grid;
  index_t M, N, K;
  index_t StrideA, StrideB;
  std::array<index_t, NumDTensor> StrideDs;
  index_t StrideE;
};

// Its problems are an array of GroupedGemmKernelArgument, in device memory.
template <class... Q>
struct DeviceGroupedGemmFixedNK : DeviceGroupedGemm<Q...> {
  virtual void SetDeviceKernelArgs(BaseArgument* argument, const void* problems) const = 0;
  virtual std::size_t GetDeviceKernelArgSize(const BaseArgument* argument) const = 0;
  virtual void SetKBatch(BaseArgument* argument, index_t k_batch) const = 0;
};

template <class Ins, class Outs, class Op, index_t NumDim>
struct DeviceElementwise : detail::client::Invocable {
  static constexpr int NumInput = Ins::Size();
  static constexpr int NumOutput = Outs::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      std::array<index_t, NumDim> lengths,
      std::array<std::array<index_t, NumDim>, NumInput> in_strides,
      std::array<std::array<index_t, NumDim>, NumOutput> out_strides,
      std::array<const void*, NumInput> in, std::array<void*, NumOutput> out, Op) = 0;
};

}  // namespace tensor_operation::device
}  // namespace v1
}  // namespace ck
