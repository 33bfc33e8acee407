// A GEMM in plain loops on the host, with faults to plant in it.
#pragma once

#include <cmath>
#include <complex>
#include <cstring>
#include <functional>

#include "verify/device.hpp"
#include "verify/numbers.hpp"
#include "verify/operands.hpp"

namespace profiler {

struct PlainGemm {
  using Number = std::complex<double>;

  Problem problem;
  bool truncate = false;  // Round each partial sum toward zero, to a float, as matrix units do.
  // Changes a result, given the last product in its sum and whether it is the last element.
  std::function<Number(Number result, Number last_product, bool is_last)> spoil{};

  ck::Status operator()(const Operands& x) const {
    const auto& p = problem.gemm();
    const Extents extents = extents_of(problem);
    const Matrix a(extents.a, x.a), b(extents.b, x.b), c(extents.c, x.c);
    Matrix d(extents.d, x.d);
    for (std::int64_t batch = 0; batch < p.batch; ++batch) {
      for (std::int64_t i = 0; i < p.m * p.n; ++i) {
        const std::int64_t row = i / p.n, col = i % p.n;
        Number sum, product;
        for (std::int64_t k = 0; k < p.k; ++k) {
          product = a.at(batch, row, k) * b.at(batch, k, col);
          sum += product;
          if (truncate) sum = toward_zero(sum.real());
        }
        Number result = Number(p.alpha.real, p.alpha.imag) * sum;
        if (p.reads_c()) result += Number(p.beta.real, p.beta.imag) * c.at(batch, row, col);
        if (spoil) result = spoil(result, product, batch == p.batch - 1 && i == p.m * p.n - 1);
        if (wraps_around(p)) result = low_bits(p.output, std::llround(result.real()));
        d.set(batch, row, col, result);
      }
    }
    return ck::detail::check(hipMemcpy(x.d, d.bytes.data(), d.bytes.size(), hipMemcpyHostToDevice),
                             "copying");
  }

 private:
  struct Matrix {
    Extent extent;
    std::vector<std::byte> bytes;

    Matrix(const Extent& where, const void* device) : extent(where), bytes(where.bytes()) {
      require(hipMemcpy(bytes.data(), device, bytes.size(), hipMemcpyDeviceToHost), "copying");
    }

    [[nodiscard]] Number at(std::int64_t batch, std::int64_t row, std::int64_t col) const {
      const std::int64_t i = extent.storage.offset(batch, row, col);
      if (!is_complex(extent.type)) return decode(extent.type, bytes.data(), i);
      const double imag = decode(extent.type, bytes.data(), 2 * i + 1);
      return {decode(extent.type, bytes.data(), 2 * i), extent.storage.conjugate ? -imag : imag};
    }

    void set(std::int64_t batch, std::int64_t row, std::int64_t col, Number value) {
      const int size = info(extent.type).bytes;
      const auto parts = encode(extent.type, std::array{value.real(), value.imag()});
      std::memcpy(&bytes[extent.storage.offset(batch, row, col) * size], parts.data(), size);
    }
  };

  static double toward_zero(double x) {
    const auto nearest = static_cast<float>(x);
    return std::abs(nearest) > std::abs(x) ? std::nextafter(nearest, 0.0F) : nearest;
  }
};

// Row-major A and C, column-major B.
inline Problem packed_gemm(DataType type, std::int64_t m, std::int64_t n, std::int64_t k) {
  const Storage c{Order::row_major, n};
  return {GemmProblem{type, type, m, n, k, 1, {Order::row_major, k}, {Order::col_major, k}, c, c}};
}

}  // namespace profiler
