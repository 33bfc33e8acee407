#include "time/relu.hpp"

#include <cstdint>

#include "ck/arch/arch.hpp"
#include "ck/arch/device.hpp"

#if defined(CK_BACKEND_EMU)
#include "ck/arch/emu/kernel_language.hpp"
#endif

namespace profiler {
namespace {

constexpr int relu_threads = 128;

struct alignas(16) Words {
  std::uint64_t low, high;
};

// `signs` has the top bit of each number in a word. A number in which that bit is set is cleared.
__global__ __launch_bounds__(relu_threads) void relu(Words* chunks, std::size_t count,
                                                     std::uint64_t signs, int top_bit) {
  namespace arch = ck::detail::arch;
  const std::size_t i =
      static_cast<std::size_t>(arch::block_index()) * relu_threads + arch::thread_index();
  if (i >= count) return;
  const auto clear_negatives = [=](std::uint64_t word) {
    const std::uint64_t negative = word & signs;
    return word & ~(negative | (negative - (negative >> top_bit)));
  };
  const Words chunk = chunks[i];
  chunks[i] = {clear_negatives(chunk.low), clear_negatives(chunk.high)};
}

}  // namespace

ck::Status launch_relu(void* numbers, std::size_t bytes, int number_bytes, hipStream_t stream) {
  const int bits = 8 * number_bytes;
  std::uint64_t signs = 0;
  for (int bit = bits - 1; bit < 64; bit += bits) signs |= std::uint64_t{1} << bit;
  const std::size_t count = bytes / sizeof(Words);
  if (count == 0) return {};
  const auto workgroups = static_cast<unsigned>((count - 1) / relu_threads + 1);

  static_cast<void>(hipGetLastError());  // Or this launch would take the blame for an earlier call.
  hipLaunchKernelGGL(relu, dim3(workgroups), dim3(relu_threads), 0, stream,
                     static_cast<Words*>(numbers), count, signs, bits - 1);
  return ck::detail::check(hipGetLastError(), "launching the kernel between two products");
}

}  // namespace profiler
