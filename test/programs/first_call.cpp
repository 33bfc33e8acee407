// The program's first call is captured and needs scratch. Whatever the library sets up on first use
// must therefore be legal during a capture.
#include <cmath>

#include "ck/gemm.hpp"
#include "support.hpp"

namespace {

using program::DeviceArray, program::expect, program::expect_success;

constexpr ck::GemmConfig config{.tile = {64, 32, 16}, .waves = {2, 1}};
constexpr int m = 2, n = 3, k = 4096;

// The bits of their sums depend on the order of the additions.
std::vector<float> inexact_numbers(int count) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = std::sin(static_cast<float>(i + count));
  return values;
}

struct Operands {
  DeviceArray<float> a{inexact_numbers(m * k)}, b{inexact_numbers(k * n)},
      c{std::vector<float>(m * n)};

  void multiply(const ck::GemmOptions& options) const {
    expect_success(ck::gemm<config>(ck::row_major(a.data(), m, k), ck::col_major(b.data(), k, n),
                                    ck::row_major(c.data(), m, n), options));
  }

  // It also clears the output.
  [[nodiscard]] std::vector<float> result() const {
    expect_success(hipDeviceSynchronize());
    std::vector<float> values = c.read();
    expect_success(hipMemset(c.data(), 0, values.size() * sizeof(float)));
    expect_success(hipDeviceSynchronize());
    return values;
  }
};

std::vector<float> captured_result() {
  const Operands x;
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  expect_success(hipStreamCreate(&stream));
  expect_success(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  x.multiply({.stream = stream});
  expect_success(hipStreamEndCapture(stream, &graph));
  expect_success(hipGraphInstantiateWithFlags(&executable, graph, 0));
  expect_success(hipGraphDestroy(graph));

  expect_success(hipGraphLaunch(executable, stream));
  std::vector<float> first = x.result();
  for (int round = 0; round < 3; ++round) {
    x.multiply({.stream = round == 0 ? nullptr : stream});
    expect(x.result() == first, "a plain call gives the graph's bits");
    expect_success(hipGraphLaunch(executable, stream));
    expect(x.result() == first, "each replay gives the same bits");
  }
  x.multiply({.stream = stream, .may_allocate = false});
  const std::vector<float> unsplit = x.result();
  expect(unsplit != first, "the captured call has split K");
  for (int i = 0; i < m * n; ++i) expect(std::abs(first[i] - unsplit[i]) < 0.05F, "the sums agree");
  expect_success(hipGraphExecDestroy(executable));
  expect_success(hipStreamDestroy(stream));
  return first;
}

}  // namespace

int main() {
  [[maybe_unused]] const std::vector<float> first = captured_result();
#if defined(CK_BACKEND_CUDA)
  // A reset frees the scratch, and new allocations may then take its addresses.
  expect_success(hipDeviceReset());
  const std::vector<float> sevens(1 << 20, 7);
  const DeviceArray<float> bystander(sevens);
  const Operands x;
  x.multiply({});
  expect(x.result() == first, "a call after a reset gives the same bits");
  expect(bystander.read() == sevens, "that call leaves other memory alone");
#endif
  expect_success(ck::release_scratch());
}
