// A program against Composable Kernel's client API, in C++17: runs each instance that takes a
// problem, and checks its result.
#include <csignal>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include "ck/ck.hpp"
#include "ck/library/tensor_operation_instance/gpu/gemm.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"

namespace {

namespace device = ck::tensor_operation::device;
using Row = ck::tensor_layout::gemm::RowMajor;
using Col = ck::tensor_layout::gemm::ColumnMajor;
using Pass = ck::tensor_operation::element_wise::PassThrough;
using Gemm = device::DeviceGemm<Row, Col, Row, float, float, float, Pass, Pass, Pass>;

constexpr ck::index_t m = 70, n = 40, k = 24;

void check(hipError_t error) {
  if (error != hipSuccess) throw std::runtime_error(hipGetErrorString(error));
}

int count_wrong(const std::vector<float>& host) {
  const float *a = host.data(), *b = a + m * k, *c = b + k * n;
  int wrong = 0;
  for (int at = 0; at < m * n; ++at) {
    float sum = 0;
    for (int i = 0; i < k; ++i) sum += a[at / n * k + i] * b[at % n * k + i];
    wrong += c[at] == sum ? 0 : 1;
  }
  return wrong;
}

}  // namespace

int main() try {
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails like any other.
  const auto instances = device::instance::DeviceOperationInstanceFactory<Gemm>::GetInstances();

  constexpr std::size_t count = m * k + k * n + m * n, bytes = count * sizeof(float);
  std::vector<float> given(count), result(count);
  for (std::size_t i = 0; i < count; ++i) given[i] = static_cast<float>(i % 7) - 3;
  float* a = nullptr;
  check(hipMalloc(&a, bytes));
  float *b = a + m * k, *c = b + k * n;

  int ran = 0, wrong = 0;
  for (const auto& gemm : instances) {
    const auto argument = gemm->MakeArgumentPointer(a, b, c, m, n, k, k, k, n, {}, {}, {});
    if (!gemm->IsSupportedArgument(argument.get())) continue;
    check(hipMemcpy(a, given.data(), bytes, hipMemcpyHostToDevice));
    gemm->MakeInvokerPointer()->Run(argument.get());
    check(hipMemcpy(result.data(), a, bytes, hipMemcpyDeviceToHost));
    const int its_wrong = count_wrong(result);
    if (std::printf("%s: %d values are wrong\n", gemm->GetTypeString().c_str(), its_wrong) < 0 ||
        std::fflush(stdout) != 0) {
      std::perror("cannot write to standard output");
      return 2;
    }
    wrong += its_wrong;
    ++ran;
  }
  check(hipFree(a));
  return ran > 0 && wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
