#include "verify/operands.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <stdexcept>

#include "support/parallel.hpp"

namespace profiler {
namespace {

double draw(const Distribution& distribution, std::uint64_t random) {
  const auto fraction = [](std::uint64_t bits) {
    return static_cast<double>(bits >> 11) * 0x1p-53;
  };
  const auto [kind, low, high, unit] = distribution;
  const double u = fraction(random);
  if (kind == Distribution::Kind::integers) return (low + std::floor(u * (high + 1 - low))) * unit;
  const double angle = 2 * std::numbers::pi * fraction(scramble(random));
  const double value = kind == Distribution::Kind::reals
                           ? low + u * (high - low)
                           : std::sqrt(-2 * std::log1p(-u)) * std::cos(angle);  // Box and Muller.
  // Some matrix units flush f16 subnormals.
  return std::abs(value * unit) < 0x1p-14 ? 0 : value * unit;
}

// A gated layer multiplies two sums. This keeps their product within f16's range, and the gate's
// where activations bend.
constexpr double gated_unit = 0x1p-6;

bool is_constant(const Distribution& values) {
  return values.kind == Distribution::Kind::integers && values.low == values.high;
}

// The scales beside an input's values. Beside integers they have so few bits that sums stay exact,
// even if a weight is scaled in bf16. E8M0 makes powers of two of them.
Distribution scales_beside(const Distribution& values, DataType type) {
  if (is_constant(values)) return constant(1);
  if (values.kind != Distribution::Kind::integers)
    return reals(type == DataType::e8m0 ? 0.125 : 0.5, 2);
  return {Distribution::Kind::integers, 1, 7, 0.125};
}

Distribution values_of_a(const Problem& problem, Distribution values) {
  const bool shrinks = !problem.is_permute() && problem.gemm().gated &&
                       problem.gemm().a_scales.format.empty() &&
                       !is_integer(problem.gemm().type_a());
  if (shrinks) values.unit *= gated_unit;
  return values;
}

// Of A or B. A result that saturates hides its errors. So for such an int8 output, the integers
// that stand in for real inputs are only large enough to give results of about 100.
RandomValues input_values(const Problem& problem, DataType type, Distribution distribution,
                          std::uint64_t seed) {
  if (problem.is_permute()) return {type, distribution, seed};
  const GemmProblem& p = problem.gemm();
  if (p.output == DataType::i8 && !p.wraps && distribution.kind == Distribution::Kind::reals) {
    const double growth = std::abs(p.alpha.real) * std::sqrt(p.k);
    const auto reach = static_cast<int>(std::clamp(std::sqrt(300 / growth), 1.0, 127.0));
    distribution = integers(-reach, reach);
  }
  return {type, distribution, seed, is_float8(p.input) ? p.input : type};
}

RandomValues part_values(const Problem& problem, Part part, DataType type, const Inputs& inputs) {
  const std::uint64_t seed = scramble(inputs.seed) + static_cast<int>(part);
  if (part == Part::up) return input_values(problem, type, inputs.b, seed);
  const Distribution& beside = part <= Part::a_zeros ? inputs.a : inputs.b;
  if (type == DataType::i4) return {type, is_constant(beside) ? constant(0) : beside, seed};
  Distribution scales = scales_beside(beside, type);
  if (part == Part::a_scales && problem.gemm().gated) scales.unit *= gated_unit;
  return {type, scales, seed};
}

// Writes one rectangle, and nothing else, of an operand that starts `origin` elements into `array`.
void fill(std::byte* array, const Extent& extent, const RandomValues& values, const Region& region,
          std::int64_t origin = 0) {
  const std::int64_t first = origin + extent.storage.offset(region.batch, region.row, region.col);
  const auto lines = lines_of(extent.storage.order, region.rows, region.cols);
  const auto write_line = [&](std::int64_t line) {
    values.write(array, first + line * extent.storage.ld, lines.length);
  };
  const bool in_whole_bytes = !is_4_bit(extent.type) || (first | extent.storage.ld) % 2 == 0;
  if (extent.storage.ld >= lines.length && in_whole_bytes) {
    return parallel_for(lines.count, lines.length, write_line);
  }
  // Lines that overlap, or share a byte, must not be written at once.
  for (std::int64_t line = 0; line < lines.count; ++line) write_line(line);
}

// Writes every element, with poison in the gaps between lines.
void fill(std::byte* array, const Extent& extent, const RandomValues& values) {
  if (extent.has_gaps()) {
    std::memset(array, poison_of(extent.type), extent.bytes());
    const std::int64_t matrices = extent.storage.batch_stride == 0 ? 1 : extent.batch;
    for (std::int64_t batch = 0; batch < matrices; ++batch) {
      fill(array, extent, values, {batch, 0, 0, extent.rows, extent.cols});
    }
    return;
  }
  constexpr std::int64_t piece = 1 << 16;
  const std::int64_t span = extent.span();
  parallel_for(ck::detail::ceil_div(span, piece), piece, [&](std::int64_t i) {
    values.write(array, i * piece, std::min(piece, span - i * piece));
  });
}

// Only the rows of A and the columns of B that reach a window matter: megabytes, not gigabytes.
void fill_windows(std::byte* array, const Group& group, const RandomValues& values, bool is_a,
                  const Sample& sample) {
  const GemmProblem& p = group.gemm;
  const Extents extents = group.extents();
  for (Region at : windows_in(group, sample)) {
    if (p.d.order == Order::col_major) at = {at.batch, at.col, at.row, at.cols, at.rows};
    if (is_a) {
      fill(array, extents.a, values, {at.batch, at.row, 0, at.rows, p.k}, group.a);
    } else {
      const int step = p.gated && !p.b_in_halves ? 2 : 1;
      fill(array, extents.b, values, {at.batch, 0, step * at.col, p.k, step * at.cols}, group.b);
    }
  }
}

}  // namespace

RandomValues::RandomValues(DataType type, Distribution distribution, std::uint64_t seed,
                           std::optional<DataType> read_as)
    : type_(type), salt_(scramble(seed)), palette_(1 << palette_bits) {
  // Fractions would all round to zero.
  if (is_integer(type) && distribution.kind != Distribution::Kind::integers) {
    distribution = integers(-128, 127);
  }
  std::uint64_t state = ~salt_;
  for (double& value : palette_) value = draw(distribution, scramble(++state));
  if (distribution.kind == Distribution::Kind::integers) unit_ = distribution.unit;
  if (is_4_bit(type)) {
    // Few codes lie in any range, so all sixteen are equally likely.
    for (std::size_t i = 0; i < palette_.size() && !is_constant(distribution); ++i) {
      const auto code = static_cast<std::byte>(i % 16);
      palette_[i] = decode(type, &code, 0);
    }
    unit_ = type == DataType::e2m1 ? 0.5 : 1;
  }
  encoded_ = encode(type, palette_);
  palette_ = rounded_to(type, palette_);
  if (read_as.value_or(type) != type) palette_ = rounded_to(*read_as, palette_);
  for (const double value : palette_) largest_ = std::max(largest_, std::abs(value));
}

void RandomValues::write(std::byte* array, std::int64_t first, std::int64_t count) const {
  if (is_4_bit(type_)) {
    for (std::int64_t byte = first / 2; count != 0 && 2 * byte < first + count; ++byte) {
      array[byte] = encoded_[pick(2 * byte)] | encoded_[pick(2 * byte + 1)] << 4;
    }
    return;
  }
  const int parts = parts_of(type_);
  visit_bits(type_, [&]<class Bits>(Bits) {
    const std::byte* palette = encoded_.data();
    const std::int64_t end = (first + count) * parts;
    for (std::int64_t i = first * parts; i < end; ++i) {
      store(array, i, load<Bits>(palette, pick(i)));
    }
  });
}

InputValues::InputValues(const Problem& problem, const Inputs& inputs)
    : a(input_values(problem, extents_of(problem).a.type, values_of_a(problem, inputs.a),
                     3 * inputs.seed)),
      b(input_values(problem, extents_of(problem).b.type, inputs.b, 3 * inputs.seed + 1)),
      c(extents_of(problem).c.type, inputs.c, 3 * inputs.seed + 2) {
  for (const GemmProblem& p : problem.gemms()) {
    if (p.source_rows || (problem.is_grouped() && (!p.signature().is_plain() || p.gated))) {
      throw std::runtime_error("only selftest checks gathered rows, and quantised or gated groups");
    }
  }
  for (const auto& [part, extent] : extents_of(problem).parts) {
    parts.emplace(part, part_values(problem, part, extent.type, inputs));
  }
  for (int i = 0; !problem.is_permute() && i < problem.gemm().extra_count; ++i) {
    const Extra& extra = problem.gemm().extras[i];
    Distribution distribution = i == 0 ? inputs.c : inputs.other_extras;
    // A scale for the whole tensor that happened to be 0 or 1 would hide a fault.
    if (problem.formula.steps[i].multiplies && extra == Extra{extra.type}) {
      distribution = constant(2 + i);
    }
    extras.emplace_back(extra.type, distribution, ~(ck::detail::max_extras * inputs.seed + i));
  }
}

DeviceOperands::DeviceOperands(const Problem& problem, const InputValues& values, int copies,
                               const Sample& sample)
    : in_place_(overwrites_c(problem)),
      output_type_(extents_of(problem).d.type),
      expert_rows_(sizeof(std::int32_t) * problem.expert_rows.size()) {
  const auto allocate = [&](const Extent& extent, int count, Fit fit) {
    const std::size_t pitch = ck::detail::round_up(extent.bytes(), 1024);
    const std::size_t bytes = pitch * (count - 1) + extent.bytes();
    return Ring{DeviceBuffer(bytes, 0, fit), pitch};
  };
  const bool by_windows = problem.is_list() || (!problem.is_permute() && !sample.empty());
  // Inputs get no guard bytes, so that the checked emulator sees any read past their ends.
  const auto up = values.parts.find(Part::up);
  const auto input = [&](const Extent& extent, const RandomValues& its, int count) {
    Ring ring = allocate(extent, count, Fit::exact);
    ring.memory.write(0, extent.bytes(), [&](std::byte* host) {
      const bool is_a = &its == &values.a;
      const bool is_b = &its == &values.b || (up != values.parts.end() && &its == &up->second);
      if (!by_windows || !(is_a || is_b)) return fill(host, extent, its);
      if (sample.empty()) std::memset(host, poison_of(extent.type), extent.bytes());
      for (const Group& group : groups_of(problem)) fill_windows(host, group, its, is_a, sample);
    });
    ring.repeat_first_copy();
    return ring;
  };
  const Extents extents = extents_of(problem);
  a_ = input(extents.a, values.a, copies);
  b_ = input(extents.b, values.b, copies);
  c_ = input(extents.c, values.c, in_place_ ? 1 : copies);
  d_ = allocate(extents.d, copies, Fit::guarded);
  for (std::size_t i = 0; i < extents.extras.size(); ++i) {
    extras_.push_back(input(extents.extras[i], values.extras[i], copies));
  }
  for (const auto& [part, extent] : extents.parts) {
    parts_[part] = input(extent, values.parts.at(part), copies);
  }
  expert_rows_.write(0, expert_rows_.size(), [&](std::byte* host) {
    std::memcpy(host, problem.expert_rows.data(), expert_rows_.size());
  });
}

void DeviceOperands::Ring::repeat_first_copy() const {
  const std::size_t size = memory.size();
  for (std::size_t done = pitch; done < size; done *= 2) {
    copy_bytes(at(0) + done, at(0), std::min(done, size - done));
  }
}

void DeviceOperands::reset_output() {
  d_.memory.poison(output_type_);
  if (!in_place_) return;
  copy_bytes(d_.at(0), c_.at(0), c_.memory.size());
  d_.repeat_first_copy();
}

Operands DeviceOperands::at(int copy) const {
  Operands operands{.problem = {},
                    .a = a_.at(copy),
                    .b = b_.at(copy),
                    .c = (in_place_ ? d_ : c_).at(copy),
                    .d = d_.at(copy),
                    .stream = thread_stream(),
                    .expert_rows = reinterpret_cast<const std::int32_t*>(expert_rows_.data())};
  for (std::size_t i = 0; i < extras_.size(); ++i) operands.extras[i] = extras_[i].at(copy);
  const auto part = [&](Part which) -> const void* {
    return parts_.contains(which) ? parts_.at(which).at(copy) : nullptr;
  };
  operands.a_scales = {part(Part::a_scales), part(Part::a_zeros)};
  operands.b_scales = {part(Part::b_scales), part(Part::b_zeros)};
  operands.up = part(Part::up);
  operands.up_scales = {part(Part::up_scales), part(Part::up_zeros)};
  return operands;
}

}  // namespace profiler
