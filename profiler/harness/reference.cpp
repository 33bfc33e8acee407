// Works out what a problem's output must hold, in double precision, a block at a time.
#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "harness/exactness.hpp"
#include "harness/expected.hpp"
#include "harness/extents.hpp"
#include "harness/numbers.hpp"
#include "harness/parallel.hpp"

namespace profiler {
namespace {

using Block = Expected::Block;
using Number = ck::complex<double>;

constexpr std::int64_t block_side = 512;

double size_of(Number x) { return std::abs(x.real) + std::abs(x.imag); }

Number number_at(const std::vector<double>& parts, bool is_complex, std::int64_t i) {
  return is_complex ? Number{parts[2 * i], parts[2 * i + 1]} : Number{parts[i], 0};
}

// A rectangle of an input, packed, in the order that it is stored in.
struct Panel {
  std::vector<double> parts;
  CBLAS_TRANSPOSE transpose = CblasNoTrans;
  int ld = 0;

  void load(const Values& values, const Storage& storage, const Region& region) {
    const bool by_rows = storage.order == Order::row_major;
    const int per_element = parts_of(values.type());
    const std::int64_t lines = by_rows ? region.rows : region.cols;
    transpose = by_rows ? CblasNoTrans : CblasTrans;
    ld = static_cast<int>(by_rows ? region.cols : region.rows);
    const std::int64_t length = ld * per_element;
    parts.resize(lines * length);
    const std::int64_t first = storage.offset(region.batch, region.row, region.col);
    for (std::int64_t line = 0; line < lines; ++line) {
      const std::int64_t from = (first + line * storage.ld) * per_element;
      for (std::int64_t i = 0; i < length; ++i) parts[line * length + i] = values.part(from + i);
    }
    if (storage.conjugate && per_element == 2) {
      for (std::size_t i = 1; i < parts.size(); i += 2) parts[i] = -parts[i];
    }
  }

  // Leaves a real matrix.
  void take_magnitudes(bool is_complex) {
    const std::int64_t count = std::ssize(parts) / (is_complex ? 2 : 1);
    for (std::int64_t i = 0; i < count; ++i) parts[i] = size_of(number_at(parts, is_complex, i));
  }
};

// sum += a * b
void accumulate(const Panel& a, const Panel& b, ck::GemmShape shape, bool is_complex, double* sum) {
  const auto [m, n, k] = shape;
  if (is_complex) {
    const Number one{1, 0};
    cblas_zgemm(CblasRowMajor, a.transpose, b.transpose, m, n, k, &one, a.parts.data(), a.ld,
                b.parts.data(), b.ld, &one, sum, n);
  } else {
    cblas_dgemm(CblasRowMajor, a.transpose, b.transpose, m, n, k, 1, a.parts.data(), a.ld,
                b.parts.data(), b.ld, 1, sum, n);
  }
}

// A scalar as the kernel gets it.
Number rounded(Scalar scalar, DataType type) {
  const DataType accumulator = info(type).accumulator;
  const auto bytes = encode(accumulator, std::array{scalar.real, scalar.imag});
  return {decode(accumulator, bytes.data(), 0), decode(accumulator, bytes.data(), 1)};
}

class GemmReference {
 public:
  // `p` is canonical, and `a` and `b` follow its operands.
  GemmReference(const GemmProblem& p, const Values& a, const Values& b, const Values& c)
      : p_(p),
        a_(a),
        b_(b),
        c_(c),
        complex_(is_complex(p.input)),
        alpha_(rounded(p.alpha, p.input)),
        beta_(rounded(p.beta, p.input)),
        epsilon_(epsilon_of(info(p.input).accumulator)),
        products_(static_cast<double>(p.k) * parts_of(p.input)) {
    // Integers up to 2 / epsilon add up without rounding, in any order.
    const auto whole = [](Number x) {
      return x.real == std::trunc(x.real) && x.imag == std::trunc(x.imag);
    };
    const double largest_sum = products_ * a.largest() * b.largest();
    const double largest_result = size_of(alpha_) * largest_sum + size_of(beta_) * c.largest();
    exact_sum_ = a.integral() && b.integral() && largest_sum * epsilon_ <= 2 &&
                 !device_may_round_exact_sums(p.input);
    exact_ = exact_sum_ && (c.integral() || !p.reads_c()) && whole(alpha_) && whole(beta_) &&
             largest_result * epsilon_ <= 2;
  }

  void complete(Block& block) const {
    const std::int64_t count = block.region.rows * block.region.cols;
    const int parts = parts_of(p_.input);
    std::vector<double> low(count * parts);  // Starts as A B.
    std::vector<double> high(exact_ ? 0 : count * parts);
    std::vector<double> magnitudes(exact_sum_ ? 0 : count);  // |A| |B|
    multiply(block.region, low, magnitudes);
    Panel c;
    if (p_.reads_c()) c.load(c_, p_.c, block.region);

    double largest = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const Number sum = number_at(low, complex_, i);
      const Number old = p_.reads_c() ? number_at(c.parts, complex_, i) : Number{};
      const Number value = result(sum, old);
      const double error = exact_ ? 0 : error_bound(sum, exact_sum_ ? 0 : magnitudes[i], old);
      largest = std::max(largest, size_of(value));
      for (int part = 0; part < parts; ++part) {
        const double middle = part == 0 ? value.real : value.imag;
        low[i * parts + part] = middle - error;
        if (!exact_) high[i * parts + part] = middle + error;
      }
    }
    // Rounding keeps order, so a value between the bounds is still between them afterwards.
    block.low = encode(p_.output, low);
    block.high = encode(p_.output, high);
    block.largest = largest;
  }

 private:
  void multiply(const Region& region, std::vector<double>& sum,
                std::vector<double>& magnitudes) const {
    Panel a;
    Panel b;
    for (std::int64_t k = 0; k < p_.k; k += block_side) {
      const std::int64_t depth = std::min(block_side, p_.k - k);
      const ck::GemmShape shape{int(region.rows), int(region.cols), int(depth)};
      a.load(a_, p_.a, {region.batch, region.row, k, region.rows, depth});
      b.load(b_, p_.b, {region.batch, k, region.col, depth, region.cols});
      accumulate(a, b, shape, complex_, sum.data());
      if (exact_sum_) continue;
      a.take_magnitudes(complex_);
      b.take_magnitudes(complex_);
      accumulate(a, b, shape, false, magnitudes.data());
    }
  }

  [[nodiscard]] Number result(Number sum, Number old) const {
    if (!is_integer(p_.input)) return alpha_ * sum + beta_ * old;
    const auto wrap = [](Number x) { return std::uint32_t(static_cast<std::int64_t>(x.real)); };
    return {static_cast<double>(wrap(alpha_) * wrap(sum) + wrap(beta_) * wrap(old)), 0};
  }

  // Each addition loses up to one epsilon of the partial sum, and matrix units truncate, so the
  // losses need not cancel. With random inputs a partial sum stays within the final one plus a
  // random walk, 4 |A||B| / sqrt(K). Taking |A||B| itself would let a dropped product pass.
  [[nodiscard]] double error_bound(Number sum, double magnitude, Number old) const {
    const double in_sum =
        exact_sum_ ? 0 : products_ * size_of(sum) + 4 * std::sqrt(products_) * magnitude;
    const double in_scaling = 2 * (size_of(alpha_) * size_of(sum) + size_of(beta_) * size_of(old));
    return epsilon_ * (size_of(alpha_) * in_sum + in_scaling);
  }

  GemmProblem p_;
  const Values& a_;
  const Values& b_;
  const Values& c_;
  bool complex_;
  Number alpha_;
  Number beta_;
  double epsilon_;
  double products_;  // In each part of a sum.
  bool exact_sum_;
  bool exact_;
};

// Cuts the sample, or else the whole output, into blocks of at most `rows` x `cols`.
std::vector<Block> blocks_of(const Extent& output, Sample sample, std::int64_t rows,
                             std::int64_t cols) {
  if (sample.empty() && output.span() != 0) {
    for (std::int64_t batch = 0; batch < output.batch; ++batch) {
      sample.push_back({batch, 0, 0, output.rows, output.cols});
    }
  }
  std::vector<Block> blocks;
  for (const Region& whole : sample) {
    for (std::int64_t row = 0; row < whole.rows; row += rows) {
      for (std::int64_t col = 0; col < whole.cols; col += cols) {
        blocks.emplace_back().region = {whole.batch, whole.row + row, whole.col + col,
                                        std::min(rows, whole.rows - row),
                                        std::min(cols, whole.cols - col)};
      }
    }
  }
  return blocks;
}

// The matrices of a batch may interleave, so their rows have to be sorted.
std::vector<Expected::Gap> gaps_of(const Extent& output) {
  if (!output.has_gaps()) return {};
  std::vector<std::int64_t> starts;
  for (std::int64_t batch = 0; batch < output.batch; ++batch) {
    for (std::int64_t row = 0; row < output.rows; ++row) {
      starts.push_back(output.storage.offset(batch, row, 0));
    }
  }
  std::sort(starts.begin(), starts.end());
  std::vector<Expected::Gap> gaps;
  for (std::size_t i = 1; i < starts.size(); ++i) {
    const std::int64_t end = starts[i - 1] + output.cols;
    if (end < starts[i]) gaps.push_back({end, starts[i] - end});
  }
  return gaps;
}

Expected expect(const GemmProblem& given, const InputValues& values, const Sample& sample) {
  // The blocks run side by side, which also spreads the work of making their inputs.
  [[maybe_unused]] static const bool serial = (openblas_set_num_threads(1), true);
  const GemmProblem p = ck::detail::canonical({.problem = given}).problem;
  const bool swapped = given.d.order == Order::col_major;
  const GemmReference reference(p, swapped ? values.b : values.a, swapped ? values.a : values.b,
                                values.c);
  const Extent output = extents_of({.what = p}).d;
  Expected expected{p.output, p.d, blocks_of(output, sample, block_side, block_side),
                    gaps_of(output)};
  const std::int64_t elements = std::min(p.m, block_side) * std::min(p.n, block_side);
  parallel_for(std::ssize(expected.blocks), elements * (1 + p.k / 64),
               [&](std::int64_t i) { reference.complete(expected.blocks[i]); });
  return expected;
}

// The dimensions longer than 1, from the output's slowest to its fastest.
std::vector<int> output_order(const PermuteProblem& p) {
  std::vector<int> order;
  for (int i = 0; i < p.rank; ++i) {
    if (p.lengths[i] > 1) order.push_back(i);
  }
  std::sort(order.begin(), order.end(),
            [&](int i, int j) { return p.out_strides[i] > p.out_strides[j]; });
  std::int64_t reach = 0;
  for (auto i = order.rbegin(); i != order.rend(); ++i) {
    if (p.out_strides[*i] <= reach) throw std::runtime_error("the output's dimensions interleave");
    reach += (p.lengths[*i] - 1) * p.out_strides[*i];
  }
  return order;
}

// The input offset that lands at an output offset; -1 in a gap.
std::int64_t source_of(const PermuteProblem& p, const std::vector<int>& order, std::int64_t to) {
  std::int64_t from = 0;
  for (const int i : order) {
    const std::int64_t index = to / p.out_strides[i];
    if (index >= p.lengths[i]) return -1;
    to -= index * p.out_strides[i];
    from += index * p.in_strides[i];
  }
  return to == 0 ? from : -1;
}

Expected expect(const PermuteProblem& p, const InputValues& values, const Sample& sample) {
  constexpr std::int64_t length = 1 << 16;
  const Extent output = extents_of({.what = p}).d;
  Expected expected{p.type, output.storage, blocks_of(output, sample, 1, length), {}};
  if (expected.blocks.empty()) return expected;
  const std::vector<int> order = output_order(p);
  const double scale = rounded(p.scale, p.type).real;
  const int bytes = info(p.type).bytes;

  parallel_for(std::ssize(expected.blocks), length, [&](std::int64_t index) {
    Block& block = expected.blocks[index];
    std::vector<double> scaled(block.region.cols);
    std::vector<std::int64_t> gaps;
    for (std::int64_t i = 0; i < block.region.cols; ++i) {
      const std::int64_t from = source_of(p, order, block.region.col + i);
      if (from < 0) gaps.push_back(i);
      if (from >= 0) scaled[i] = scale * values.a.part(from);
    }
    block.low = encode(p.type, scaled);
    for (const std::int64_t i : gaps) std::memset(&block.low[i * bytes], poison_of(p.type), bytes);
  });
  return expected;
}

}  // namespace

Expected expect(const Problem& problem, const InputValues& values, const Sample& sample) {
  return std::visit([&](const auto& p) { return expect(p, values, sample); }, problem.what);
}

}  // namespace profiler
