// Works out what a problem's output must hold, in double precision, a block at a time.
#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "support/parallel.hpp"
#include "verify/fixture.hpp"
#include "verify/scaled_input.hpp"

namespace profiler {
namespace {

using Block = Expected::Block;
using Number = ck::complex<double>;

constexpr std::int64_t block_side = 512;

// Hopper adds fp8 products with about 13 bits, and only the sum of each stretch of K in fp32.
constexpr double short_sum_epsilon = 0x1p-13;

double short_sum_length(DataType input) {
  return is_float8(input) && current_device().target == ck::detail::Target::sm_90 ? 128 : 0;
}

double size_of(Number x) { return std::abs(x.real) + std::abs(x.imag); }

Number number_at(const Values& parts, bool is_complex, std::int64_t i) {
  return is_complex ? Number{parts[2 * i], parts[2 * i + 1]} : Number{parts[i], 0};
}

Number element_of(const RandomValues& values, std::int64_t offset) {
  if (!is_complex(values.type())) return {values.part(offset), 0};
  return {values.part(2 * offset), values.part(2 * offset + 1)};
}

// A number in double precision, and how far each of its parts may be from it in a kernel.
struct Estimate {
  Number value;
  double error = 0;
};

// An epilogue's arithmetic in i32, f32 or f64, with the bound on the error carried along.
struct Arithmetic {
  DataType type;

  // An exact value that fp32 holds stays exact.
  [[nodiscard]] Estimate rounded(Estimate x) const {
    const auto fits = [](double part) { return static_cast<float>(part) == part; };
    if (x.error == 0 && fits(x.value.real) && fits(x.value.imag)) return x;
    return {x.value, x.error + epsilon_of(type) * (size_of(x.value) + x.error)};
  }

  [[nodiscard]] Estimate sum(Estimate x, Estimate y) const {
    return rounded({x.value + y.value, x.error + y.error});
  }

  [[nodiscard]] Estimate product(Estimate x, Estimate y) const {
    double error = x.error * size_of(y.value) + (size_of(x.value) + 2 * x.error) * y.error;
    // The real products within a complex one are rounded before they cancel.
    if (x.value.imag != 0 && y.value.imag != 0) {
      error += epsilon_of(type) * size_of(x.value) * size_of(y.value);
    }
    return rounded({x.value * y.value, error});
  }
};

// By the textbook formulas, and not the library's functors.
Estimate activated(Estimate input, Activation activation) {
  const double x = input.value.real;
  // No slope is above 1.13. The rest is for fitted curves, and the hardware's functions.
  const auto gated = [&](double share, double fit = 2e-6) {
    return Estimate{{x * share, 0}, 1.13 * input.error + fit + 0x1p-20 * std::abs(x * share)};
  };
  using enum Activation;
  if (activation == none) return input;
  if (activation == relu) return {{std::max(x, 0.0), 0}, x + input.error <= 0 ? 0 : input.error};
  if (activation == gelu) return gated(std::erfc(-x / std::numbers::sqrt2) / 2);
  if (activation == silu) return gated(1 / (1 + std::exp(-x)));
  if (activation == sigmoid) return {{1 / (1 + std::exp(-x)), 0}, input.error / 4 + 1e-6};
  const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return gated(0.5 + std::tanh(inner) / 2, fast_gelu_error);
}

// A rectangle of an input, packed, in the order that it is stored in.
struct Panel {
  Values parts;
  CBLAS_TRANSPOSE transpose = CblasNoTrans;
  int ld = 0;

  void load(const ScaledInput& input, const Region& region) {
    const RandomValues& values = input.elements;
    const Storage& storage = input.storage;
    const int per_element = parts_of(values.type());
    const auto [lines, elements] = lines_of(storage.order, region.rows, region.cols);
    transpose = storage.order == Order::row_major ? CblasNoTrans : CblasTrans;
    ld = static_cast<int>(elements);
    const std::int64_t length = ld * per_element;
    parts.resize(lines * length);
    const std::int64_t first = input.origin + storage.offset(region.batch, region.row, region.col);
    for (std::int64_t line = 0; line < lines; ++line) {
      const std::int64_t from = (first + line * storage.ld) * per_element;
      for (std::int64_t i = 0; i < length; ++i) parts[line * length + i] = values.part(from + i);
    }
    for (std::int64_t line = 0; input.scales != nullptr && line < lines; ++line) {
      for (std::int64_t i = 0; i < length; ++i) {
        const auto [row, col] = transpose == CblasNoTrans ? std::pair(line, i) : std::pair(i, line);
        double& part = parts[line * length + i];
        part = input.scaled(part, region.batch, region.row + row, region.col + col);
      }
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

// A scalar as the kernel gets it. Of an integer kernel's, the rounding is in the bound instead.
Number rounded(Scalar scalar, DataType type) {
  if (is_integer(type)) return {scalar.real, 0};
  const Values parts = rounded_to(info(type).accumulator, {scalar.real, scalar.imag});
  return {parts[0], parts[1]};
}

// A block of one product.
struct Sums {
  Values exact;       // A B
  Values magnitudes;  // |A| |B|, unless the sums are exact in a kernel too.
  Values if_rounded;  // A B, if the scaled elements are rounded to 16 bits, and that changes any.
};

class GemmReference {
 public:
  GemmReference(const Group& group, const Formula& formula, const InputValues& values)
      : group_(group), formula_(formula), values_(values) {
    // Multiples of a unit add up without rounding, in any order, up to 2 / epsilon of it.
    const auto whole = [](Number x) {
      return x.real == std::trunc(x.real) && x.imag == std::trunc(x.imag);
    };
    const double largest_sum = products_ * a_.largest() * b_.largest();
    const double largest_result =
        size_of(alpha_) * largest_sum + size_of(beta_) * values.c.largest();
    const double unit = a_.unit() * b_.unit();
    // Short sums are those of the elements, which are scaled afterwards.
    const RandomValues &a = a_.elements, &b = b_.elements;
    exact_sum_ =
        unit != 0 && largest_sum * epsilon_ <= 2 * unit && !device_may_round_exact_sums(p_.input) &&
        !may_round(a_) && !may_round(b_) &&
        short_products_ * a.largest() * b.largest() * short_sum_epsilon <= a.unit() * b.unit();
    exact_ = exact_sum_ && !p_.fused && (values.c.unit() == 1 || !p_.reads_c()) && whole(alpha_) &&
             whole(beta_) && largest_result * epsilon_ <= 2 * std::min(unit, 1.0);
  }

  void complete(Block& block) const {
    const Region& region = block.region;
    const std::int64_t count = region.rows * region.cols;
    const int parts = parts_of(p_.output);
    // An interleaved layer has the gate's sum and then the other for each output.
    const int step = p_.gated && !p_.b_in_halves ? 2 : 1;
    const Sums sums = multiply(
        b_, {region.batch, region.row, step * region.col, region.rows, step * region.cols});
    const Sums ups = p_.b_in_halves ? multiply(up(), region) : Sums{};
    Values low(count * parts), high(exact_ ? 0 : count * parts);

    Region at{region.batch, region.row, region.col, 1, 1};
    for (std::int64_t i = 0; i < count; ++i) {
      const Estimate sum = sum_at(sums, step * i);
      Estimate result = p_.fused ? fused(sum, at) : scaled(sum, at);
      if (p_.gated) result = gated(result, step == 2 ? sum_at(sums, 2 * i + 1) : sum_at(ups, i));
      const auto [value, error] = result;
      block.largest = std::max(block.largest, size_of(value));
      for (int part = 0; part < parts; ++part) {
        const double middle = part == 0 ? value.real : value.imag;
        low[i * parts + part] = middle - error;
        if (!exact_) high[i * parts + part] = middle + error;
      }
      if (++at.col == region.col + region.cols) at = {at.batch, at.row + 1, region.col, 1, 1};
    }
    // Rounding keeps order, so a value between the bounds is still between them afterwards.
    block.low = encode(p_.output, low);
    block.high = encode(p_.output, high);
  }

 private:
  // The A or the B of `p_`, from the parts that have its values.
  [[nodiscard]] ScaledInput input_of(bool is_a, const RandomValues& elements, Part scales,
                                     Part zeros) const {
    const auto part = [&](Part which) {
      return values_.parts.contains(which) ? &values_.parts.at(which) : nullptr;
    };
    const auto& [format, scale_storage, zero_storage] = is_a ? p_.a_scales : p_.b_scales;
    return {.elements = elements,
            .storage = is_a ? p_.a : p_.b,
            .origin = is_a != swapped_ ? group_.a : group_.b,
            .scales = part(scales),
            .zeros = part(zeros),
            .scale_storage = scale_storage,
            .zero_storage = zero_storage,
            .block_rows = is_a ? format.rows : format.k,
            .block_cols = is_a ? format.k : format.rows};
  }
  [[nodiscard]] ScaledInput input_of(bool is_a) const {
    return is_a != swapped_ ? input_of(is_a, values_.a, Part::a_scales, Part::a_zeros)
                            : input_of(is_a, values_.b, Part::b_scales, Part::b_zeros);
  }
  [[nodiscard]] ScaledInput up() const {
    return input_of(false, values_.parts.at(Part::up), Part::up_scales, Part::up_zeros);
  }

  // A kernel may scale weights before it multiplies them in 16 bits, with one rounding. That
  // changes nothing if the scales are powers of two, or the results have few enough bits.
  [[nodiscard]] bool may_round(const ScaledInput& input) const {
    return input.scales != nullptr && input.scales->type() != DataType::e8m0 &&
           info(p_.input).bytes == 2 && input.largest() * epsilon_of(p_.input) > 2 * input.unit();
  }

  [[nodiscard]] Sums multiply(const ScaledInput& b_input, const Region& region) const {
    const std::int64_t count = region.rows * region.cols;
    Sums sums{Values(count * parts_of(p_.input)), Values(exact_sum_ ? 0 : count),
              Values(may_round(a_) || may_round(b_input) ? count : 0)};
    Panel a, b;
    for (std::int64_t k = 0; k < p_.k; k += block_side) {
      const std::int64_t depth = std::min(block_side, p_.k - k);
      const ck::GemmShape shape{int(region.rows), int(region.cols), int(depth)};
      a.load(a_, {region.batch, region.row, k, region.rows, depth});
      b.load(b_input, {region.batch, k, region.col, depth, region.cols});
      accumulate(a, b, shape, complex_, sums.exact.data());
      if (exact_sum_) continue;
      if (!sums.if_rounded.empty()) {
        if (may_round(a_)) a.parts = rounded_to(p_.input, std::move(a.parts));
        if (may_round(b_input)) b.parts = rounded_to(p_.input, std::move(b.parts));
        accumulate(a, b, shape, false, sums.if_rounded.data());
      }
      a.take_magnitudes(complex_);
      b.take_magnitudes(complex_);
      accumulate(a, b, shape, false, sums.magnitudes.data());
    }
    return sums;
  }

  // If a kernel may round the scaled elements, the bounds reach from the one sum to the other.
  [[nodiscard]] Estimate sum_at(const Sums& sums, std::int64_t i) const {
    Estimate sum{number_at(sums.exact, complex_, i)};
    if (exact_sum_) return sum;
    const double half_way = sums.if_rounded.empty() ? 0 : (sums.if_rounded[i] - sum.value.real) / 2;
    sum.value.real += half_way;
    sum.error = std::abs(half_way) + error_in_sum(size_of(sum.value), sums.magnitudes[i]);
    return sum;
  }

  // The epilogue's result for the gate, times alpha and the other sum.
  [[nodiscard]] Estimate gated(Estimate gate, Estimate up) const {
    constexpr Arithmetic in{DataType::f32};
    return in.product(gate, alpha_ == Number{1, 0} ? up : in.product(up, {alpha_}));
  }

  // alpha * sum + beta * C, for one element.
  [[nodiscard]] Estimate scaled(Estimate sum, const Region& at) const {
    const Number old =
        p_.beta != 0 ? element_of(values_.c, p_.c.offset(at.batch, at.row, at.col)) : Number{};
    // Real factors meet int32 sums in fp32, or in fp64 for an int32 output.
    const DataType type = p_.output == DataType::i32 ? DataType::f64 : DataType::f32;
    const double epsilon = is_integer(p_.input) ? epsilon_of(type) : epsilon_;
    const double size = size_of(alpha_) * size_of(sum.value) + size_of(beta_) * size_of(old);
    const double error = exact_ ? 0 : size_of(alpha_) * sum.error + 2 * epsilon * size;
    if (!wraps_around(p_)) return {alpha_ * sum.value + beta_ * old, error};
    const auto wrap = [](Number x) { return std::uint32_t(static_cast<std::int64_t>(x.real)); };
    const std::uint32_t whole = wrap(alpha_) * wrap(sum.value) + wrap(beta_) * wrap(old);
    return {{low_bits(p_.output, whole), 0}, error};
  }

  // The epilogue of one element. As in C++, each step works in the wider type of its two numbers.
  // Only an int32 output could show that integers have stayed exact.
  [[nodiscard]] Estimate fused(Estimate x, const Region& at) const {
    using enum DataType;
    Arithmetic in{info(info(p_.input).accumulator).real};
    const auto widen_to = [&](DataType type) {
      const bool was_whole = in.type == i32;
      if (in.type != f64) in.type = info(type).real == f64 ? f64 : f32;
      if (was_whole) x = in.rounded(x);
    };
    if (p_.output != i32 || !p_.has_whole_factors()) widen_to(f32);
    if (alpha_ != Number{1, 0}) x = in.product(x, in.rounded({alpha_}));
    for (int i = 0; i < p_.extra_count; ++i) {
      const Extra& extra = p_.extras[i];
      const auto [multiplies, factor] = formula_.steps[i];
      const std::int64_t offset =
          at.batch * extra.batch_stride + at.row * extra.row_stride + at.col * extra.col_stride;
      Estimate term{element_of(values_.extras[i], offset)};
      if (!is_integer(extra.type) || factor != 1) widen_to(extra.type);
      const Arithmetic of_term{info(extra.type).real == f64 ? f64 : f32};
      if (factor != 1) term = of_term.product(of_term.rounded({{factor, 0}}), term);
      x = multiplies ? in.product(x, term) : in.sum(x, term);
    }
    return activated(x, formula_.activation);
  }

  // Each addition loses up to one epsilon of the partial sum, and matrix units truncate, so the
  // losses need not cancel. With random inputs a partial sum stays within the final one plus a
  // random walk, 4 |A||B| / sqrt(K). Taking |A||B| itself would let a dropped product pass.
  [[nodiscard]] double error_in_sum(double sum, double magnitude) const {
    if (products_ == 0) return 0;
    // tf32 rounds each factor by up to 2^-11 of it. Over a long K those errors mostly cancel.
    const double in_factors = p_.precision == ck::Precision::tf32
                                  ? 0x1p-10 / epsilon_ * std::min(1.0, 16 / std::sqrt(products_))
                                  : 0;
    const double in_sum = products_ * sum + (4 * std::sqrt(products_) + in_factors) * magnitude;
    // The same within each short sum, whose random walks add up as another.
    const double in_short_sums = short_products_ * (sum + 4 * magnitude / std::sqrt(products_));
    return epsilon_ * in_sum + short_sum_epsilon * in_short_sums;
  }

  const Group& group_;
  const Formula& formula_;
  const InputValues& values_;
  const GemmProblem p_ = group_.as_kernels_see_it();  // A and B follow its operands.
  const bool swapped_ = group_.gemm.d.order == Order::col_major;
  const ScaledInput a_ = input_of(true), b_ = input_of(false);
  const bool complex_ = is_complex(p_.input);
  const Number alpha_ = rounded(p_.alpha, p_.input), beta_ = rounded(p_.beta, p_.input);
  const double epsilon_ = epsilon_of(info(p_.input).accumulator);
  const double products_ = static_cast<double>(p_.k) * parts_of(p_.input);  // In a part of a sum.
  const double short_products_ = std::min(products_, short_sum_length(p_.input));
  bool exact_sum_, exact_;
};

// Cuts windows of a row-major output, which starts at `origin`, into blocks of at most that size.
void add_blocks(std::vector<Block>& blocks, const Storage& output, std::int64_t origin,
                const std::vector<Region>& windows, std::int64_t rows, std::int64_t cols) {
  for (const Region& whole : windows) {
    for (std::int64_t row = 0; row < whole.rows; row += rows) {
      for (std::int64_t col = 0; col < whole.cols; col += cols) {
        Block& block = blocks.emplace_back();
        block.region = {whole.batch, whole.row + row, whole.col + col,
                        std::min(rows, whole.rows - row), std::min(cols, whole.cols - col)};
        block.first = origin + output.offset(whole.batch, block.region.row, block.region.col);
        block.ld = output.ld;
      }
    }
  }
}

// The matrices of a batch may interleave, so their lines have to be sorted.
auto gaps_of(const std::vector<Group>& groups, std::int64_t span) {
  std::vector<std::pair<std::int64_t, std::int64_t>> taken = {{span, span}};  // From, up to.
  for (const Group& group : groups) {
    const Extent output = group.extents().d;
    if (!output.has_gaps()) {
      taken.emplace_back(group.d, group.d + output.span());
      continue;
    }
    for (std::int64_t batch = 0; batch < output.batch; ++batch) {
      for (std::int64_t line = 0; line < output.lines().count; ++line) {
        const std::int64_t first =
            group.d + batch * output.storage.batch_stride + line * output.storage.ld;
        taken.emplace_back(first, first + output.lines().length);
      }
    }
  }
  std::sort(taken.begin(), taken.end());
  decltype(taken) gaps;
  for (std::size_t i = 1; i < taken.size(); ++i) {
    const std::int64_t end = taken[i - 1].second;
    if (end < taken[i].first) gaps.emplace_back(end, taken[i].first);
  }
  return gaps;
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

Expected expect_permute(const PermuteProblem& p, const InputValues& values, const Sample& sample) {
  constexpr std::int64_t length = 1 << 16;
  const Extent output = extents_of({.what = p}).d;
  Expected expected;
  add_blocks(expected.blocks, output.storage, 0,
             sample.empty() ? Sample{{0, 0, 0, 1, output.span()}} : sample, 1, length);
  if (expected.blocks.empty()) return expected;
  std::vector<int> order = dimension_order(p.out_strides, p.rank);
  std::erase_if(order, [&](int i) { return p.lengths[i] == 1; });
  const Number scale = rounded(p.scale, p.type);
  const int bytes = info(p.type).bytes, parts = parts_of(p.type);

  parallel_for(std::ssize(expected.blocks), length, [&](std::int64_t index) {
    Block& block = expected.blocks[index];
    Values scaled(block.region.cols * parts);
    std::vector<std::int64_t> gaps;
    for (std::int64_t i = 0; i < block.region.cols; ++i) {
      const std::int64_t from = source_of(p, order, block.region.col + i);
      if (from < 0) gaps.push_back(i);
      const Number value = scale * element_of(values.a, from);
      std::copy_n(std::array{value.real, value.imag}.begin(), parts, &scaled[i * parts]);
    }
    block.low = encode(p.type, scaled);
    for (const std::int64_t i : gaps) std::memset(&block.low[i * bytes], poison_of(p.type), bytes);
  });
  return expected;
}

}  // namespace

Expected expect(const Problem& problem, const InputValues& values, const Sample& sample) {
  if (problem.is_permute()) return expect_permute(*problem.permute(), values, sample);
  // The blocks run side by side, which also spreads the work of making their inputs.
  [[maybe_unused]] static const bool serial = (openblas_set_num_threads(1), true);
  const std::vector<Group> groups = groups_of(problem);
  const Extent output = extents_of(problem).d;
  Expected expected{{}, gaps_of(groups, output.span())};
  std::vector<const Group*> owners;  // Of each block.
  std::int64_t most_work = 0;
  for (const Group& group : groups) {
    const GemmProblem p = group.as_kernels_see_it();
    add_blocks(expected.blocks, p.d, group.d, windows_in(group, sample), block_side, block_side);
    owners.resize(expected.blocks.size(), &group);
    const std::int64_t elements = std::min(p.m, block_side) * std::min(p.n, block_side);
    most_work = std::max(most_work, elements * (1 + p.k / 64));
  }
  parallel_for(std::ssize(expected.blocks), most_work, [&](std::int64_t i) {
    GemmReference(*owners[i], problem.formula, values).complete(expected.blocks[i]);
  });
  return expected;
}

}  // namespace profiler
