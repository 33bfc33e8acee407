// The compiled kernels, as C++17 sees them: clients' arguments with their types erased.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ck/client/interfaces.hpp"

namespace ck {
inline namespace v1 {
namespace detail::client {

enum class Type : std::uint8_t { f16, bf16, f32, f64, i8, i32, f8, unknown };

struct Operand {
  Type type;
  bool row_major;
  const void* data;
  std::int64_t ld;
  std::int64_t batch_stride = 0;
};

// E = last(alpha * A * B, with each D added or multiplied in turn).
struct Operation {
  enum class Last : std::uint8_t { none, relu, fast_gelu };

  std::string steps;  // '+' or '*' for each D.
  Last last = Last::none;
  float alpha = 1;
  std::optional<float> beta{};  // Of the one D, for Bilinear.
};

struct Gemm {
  std::int64_t m, n, k;
  Operand a, b, e;
  std::vector<Operand> ds;
  Operation operation;
  bool rounds_to_f8 = false;  // A and B, before they are multiplied.
  std::int64_t batch = 1;
};

struct Permute {
  Type type;
  std::vector<std::int64_t> lengths, in_strides, out_strides;
  const void* in;
  void* out;
  float scale;
};

struct Argument : tensor_operation::device::BaseArgument {
  std::vector<Gemm> gemms;
  std::optional<Permute> permute;
  int k_batch = 0;  // 0 leaves it to the library.
  bool stream_k = false;

  // Where the problems are in device memory, `gemms` only counts them, and this reads them.
  std::function<std::vector<Gemm>(const void*, hipStream_t)> fetch;
  const void* device_problems = nullptr;

  // A client never says how large its workspace is, and may raise k_batch after allocating it.
  // So this is the size that it was told.
  mutable std::optional<std::size_t> workspace_bytes;
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes(const Argument& argument) const = 0;
  [[nodiscard]] virtual bool supports(const Argument& argument) const = 0;
  virtual void enqueue(const Argument& argument, hipStream_t stream) const = 0;  // Or throws.

  [[nodiscard]] float run(const Argument& argument, const StreamConfig& config) const;
};

using Kernels = std::vector<std::shared_ptr<const Kernel>>;

// For the types, layouts and operation of `like`. The first takes every valid problem, and chooses
// among the others. Throws if there is no device.
Kernels gemm_kernels(const Gemm& like, bool grouped);
Kernels permute_kernels(Type type);

// Waits for the stream.
void copy_to_host(void* to, const void* from, std::size_t bytes, hipStream_t stream);

}  // namespace detail::client
}  // namespace v1
}  // namespace ck
