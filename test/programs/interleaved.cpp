// The main loop in the order that AMD's compiler is given, one MMA at a time. The emulator
// otherwise takes a whole stretch at once, so this program is built with CK_EMU_INTERLEAVES, for
// gfx950.
#include <ck/gemm.hpp>

#include <complex>

#include "support.hpp"

namespace {

using namespace program;

// Every value is a small whole number, so the results are exact. A and B are both K-major, or
// neither is.
template <ck::GemmConfig Config, class T, bool KMajor>
void check(ck::Precision precision = ck::Precision::full) {
  constexpr bool is_complex = ck::detail::is_complex_v<T>;
  constexpr int parts = is_complex ? 2 : 1, m = Config.tile.m, n = Config.tile.n;
  using Out = std::conditional_t<is_complex, T, float>;
  using Real = std::conditional_t<is_complex, float, T>;
  constexpr int k = 5 * Config.tile.k + 8;
  const DeviceArray<Real> a{small_numbers<Real>(parts * m * k, 1)};
  const DeviceArray<Real> b{small_numbers<Real>(parts * n * k, 2)};
  const DeviceArray<float> c{std::vector<float>(parts * m * n)};
  const auto* in_a = reinterpret_cast<const T*>(a.data());
  const auto* in_b = reinterpret_cast<const T*>(b.data());
  const auto out = ck::row_major(reinterpret_cast<Out*>(c.data()), m, n);
  const ck::GemmOptions options{.split_k = 1, .precision = precision};
  if constexpr (KMajor) {
    expect_success(
        ck::gemm<Config>(ck::row_major(in_a, m, k), ck::col_major(in_b, k, n), out, options));
  } else {
    expect_success(
        ck::gemm<Config>(ck::col_major(in_a, m, k), ck::row_major(in_b, k, n), out, options));
  }

  const auto x = small_numbers<float>(parts * m * k, 1), y = small_numbers<float>(parts * n * k, 2);
  const std::vector<float> result = c.read();
  const auto at = [](const std::vector<float>& values, int index) {
    return std::complex(values[parts * index], is_complex ? values[parts * index + 1] : 0.0F);
  };
  for (int i = 0; i < m * n; ++i) {
    const int row = i / n, col = i % n;
    std::complex<float> sum;
    for (int j = 0; j < k; ++j) {
      sum += KMajor ? at(x, row * k + j) * at(y, col * k + j)
                    : at(x, j * m + row) * at(y, j * n + col);
    }
    expect(at(result, i) == sum, "tile M " + std::to_string(m) + ", element " + std::to_string(i));
  }
}

}  // namespace

int main() {
  using ck::GemmConfig;
  using ck::half_t;
  check<GemmConfig{.tile = {96, 128, 64}, .waves = {2, 2}, .direct = true}, half_t, false>();
  check<GemmConfig{.tile = {64, 32, 64}, .stages = 3, .direct = true}, half_t, true>();
  check<GemmConfig{.tile = {128, 128, 32}, .waves = {1, 2}}, half_t, true>();  // B bypasses LDS.
  check<GemmConfig{.tile = {80, 64, 64}, .stages = 1, .prefetch = 2}, half_t, false>();
  check<GemmConfig{.tile = {32, 32, 16}}, ck::complex<float>, true>();
  constexpr ck::Precision split = ck::Precision::split;
  check<GemmConfig{.tile = {48, 32, 32}, .stages = 1, .precision = split}, float, false>(split);
}
