// The default calls that benchmark_layers.py times. It builds this file once for each LAYER.
#include <ck/block.hpp>  // For the kernel language.
#include <ck/experts.hpp>
#include <ck/gemm.hpp>
#include <cstdint>
#include <cstdio>

#ifndef LAYER
#define LAYER elementwise
#endif

// The Python class Call has the same fields. B and its scales are contiguous along K, as
// checkpoints store them, except that int4's scales and zero points lie as GPTQ's do.
struct Call {
  void *a, *a_scales, *b, *b_scales, *zeros, *output;
  void *ids, *weights, *down, *hidden, *rows, *routes;  // For experts.
  hipStream_t stream;
  std::int64_t m, n, k, experts, top_k, route_bytes;
  char kernel[128];  // Set by the call, if it is a single product.
};

namespace {

enum class Layer : std::uint8_t { block_fp8, int4, mxfp4, int8, fp8, gated, experts, elementwise };

using ck::col_major;
using ck::row_major;
using bf16 = ck::bfloat16_t;
using fp8 = ck::float8_e4m3_t;

template <class T>
T* as(void* data) {
  return static_cast<T*>(data);
}

template <class... Views>
ck::Status product(Call& call, const Views&... views) {
  const ck::GemmOptions options{.stream = call.stream};
  std::snprintf(call.kernel, sizeof(call.kernel), "%s",
                ck::gemm_kernel_name(views..., options).c_str());
  return ck::gemm(views..., options);
}

template <class T>
ck::Status routed_experts(const Call& c) {
  const ck::Routes routes{.tokens = c.m,
                          .top_k = c.top_k,
                          .experts = c.experts,
                          .memory = c.routes,
                          .memory_bytes = static_cast<std::size_t>(c.route_bytes)};
  const auto gate_and_up = col_major(as<T>(c.b), c.k, c.n).batched(c.experts, c.k * c.n);
  const auto down = col_major(as<T>(c.down), c.n / 2, c.k).batched(c.experts, c.k * c.n / 2);
  const auto hidden = row_major(as<T>(c.hidden), routes.rows(), c.n / 2);
  const auto rows = row_major(as<T>(c.rows), routes.rows(), c.k);
  const auto tokens = ck::gathered(row_major(as<T>(c.a), c.m, c.k), routes);
  const ck::GemmOptions options{.stream = c.stream};

  ck::Status status = ck::route(row_major(as<std::int64_t>(c.ids), c.m, c.top_k), routes, c.stream);
  if (status)
    status = ck::gemm(ck::by_expert(tokens, routes), ck::gated_joined(gate_and_up), hidden,
                      ck::silu(), options);
  if (status) status = ck::gemm(ck::by_expert(hidden, routes), down, rows, options);
  if (!status) return status;
  return ck::combine(rows, row_major(as<T>(c.weights), c.m, c.top_k), routes,
                     row_major(as<T>(c.output), c.m, c.k), c.stream);
}

constexpr int threads = 256;

struct alignas(16) Eight {
  bf16 values[8];
};

// The peers' element-wise kernel: silu of each row's first half, times its second half.
__global__ void swiglu(const Eight* both, Eight* output, std::int64_t count, std::int64_t per_row) {
  const std::int64_t index = std::int64_t{blockIdx.x} * threads + threadIdx.x;
  if (index >= count) return;
  const std::int64_t first = index + index / per_row * per_row;
  const Eight gate = both[first], up = both[first + per_row];
  Eight result;
  for (int i = 0; i < 8; ++i) {
    const auto x = static_cast<float>(gate.values[i]);
    result.values[i] = bf16(x / (1 + expf(-x)) * static_cast<float>(up.values[i]));
  }
  output[index] = result;
}

// These are templates so that no other layer's kernels are compiled.
template <Layer L, class T = bf16>
ck::Status run_layer(Call& c) {
  const std::int64_t m = c.m, n = c.n, k = c.k, blocks = (k + 127) / 128;
  const auto a = row_major(as<T>(c.a), m, k);
  const auto d = row_major(as<T>(c.output), m, L == Layer::gated ? n / 2 : n);
  if constexpr (L == Layer::block_fp8) {
    // The scales lie as cuBLASLt needs them.
    const auto of_b = col_major(as<float>(c.b_scales), blocks, (n + 127) / 128);
    return product(c,
                   ck::scaled<1, 128>(row_major(as<fp8>(c.a), m, k),
                                      col_major(as<float>(c.a_scales), m, blocks)),
                   ck::scaled<128, 128>(col_major(as<fp8>(c.b), k, n), of_b), d);
  } else if constexpr (L == Layer::int4) {
    return product(c, a,
                   ck::scaled<128, 1>(col_major(as<ck::int4x2_t>(c.b), k, n),
                                      row_major(as<T>(c.b_scales), blocks, n),
                                      row_major(as<ck::int4x2_t>(c.zeros), blocks, n)),
                   d);
  } else if constexpr (L == Layer::mxfp4) {
    return product(c, a,
                   ck::scaled<32, 1>(col_major(as<ck::float4_e2m1x2_t>(c.b), k, n),
                                     col_major(as<ck::float8_e8m0_t>(c.b_scales), k / 32, n)),
                   d);
  } else if constexpr (L == Layer::int8 || L == Layer::fp8) {
    using Weight = std::conditional_t<L == Layer::int8, std::int8_t, fp8>;
    return product(c, a,
                   ck::scaled<ck::whole, 1>(col_major(as<Weight>(c.b), k, n),
                                            row_major(as<T>(c.b_scales), 1, n)),
                   d);
  } else if constexpr (L == Layer::gated) {
    return product(c, a, ck::gated_joined(col_major(as<T>(c.b), k, n)), d, ck::silu());
  } else if constexpr (L == Layer::experts) {
    return routed_experts<T>(c);
  } else {
    const std::int64_t count = m * n / 16;
    hipLaunchKernelGGL(swiglu, (count + threads - 1) / threads, threads, 0, c.stream,
                       as<Eight>(c.a), as<Eight>(c.output), count, n / 16);
    return {};
  }
}

}  // namespace

extern "C" __attribute__((visibility("default"))) bool run(Call* call) {
  const ck::Status status = run_layer<Layer::LAYER>(*call);
  if (!status) std::fprintf(stderr, "%s\n", status.message().c_str());
  return static_cast<bool>(status);
}
