// A fusion of your own: the gate of a SwiGLU layer, on fp8 weights with a scale for each column.
#include <ck/gemm.hpp>

#include "arrays.hpp"

struct Gate {
  float limit;

  CK_HOST_DEVICE float operator()(float accumulator, float scale, float up) const {
    const float gate = accumulator * scale;
    return ck::Silu{}(gate < limit ? gate : limit) * up;
  }
};

constexpr ck::GemmConfig config{.tile = {64, 64, 32}, .waves = {2, 2}};

int main() {
  constexpr int m = 50, n = 200, k = 256;
  constexpr float limit = 7;
  const example::Array<ck::half_t> x(m, k), up(m, n);
  const example::Array<ck::float8_e4m3_t> weights(n, k, 448);
  const example::Array<float> scales(1, n, 0.005F);
  example::Array<ck::half_t> y(m, n);

  example::check(ck::gemm<config>(x.view(), weights.transposed(), y.view(),
                                  ck::fuse(Gate{limit}, scales.view(), up.view())));

  y.verify("y", [&](int row, int col) {
    const double gate = std::fmin(x.dot(row, weights, col) * scales(0, col), limit);
    return gate / (1 + std::exp(-gate)) * up(row, col);
  });
}
