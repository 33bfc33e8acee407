#include "harness/values.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "harness/extents.hpp"
#include "harness/numbers.hpp"

namespace profiler {
namespace {

// A result that saturates hides its errors. So for such an int8 output, the integers that stand in
// for real inputs are only large enough to give results of about 100.
Distribution of_operand(const Problem& problem, Distribution given) {
  const auto* p = std::get_if<GemmProblem>(&problem.what);
  const bool saturates = p != nullptr && p->output == DataType::i8 && !p->wraps;
  if (!saturates || given.kind != Distribution::Kind::reals) return given;
  const double growth = std::abs(p->alpha.real) * std::sqrt(p->k);
  const auto reach = static_cast<int>(std::clamp(std::sqrt(300 / growth), 1.0, 127.0));
  return integers(-reach, reach);
}

}  // namespace

Values::Values(DataType type, Distribution distribution, std::uint64_t seed)
    : type_(type), palette_(1 << palette_bits) {
  using enum Distribution::Kind;
  // Fractions would all round to zero.
  if (is_integer(type) && distribution.kind != integers) distribution = {integers, -128, 127};

  std::mt19937_64 random(seed);
  salt_ = random();
  std::normal_distribution<double> bell;
  std::uniform_real_distribution<double> flat(
      distribution.low, distribution.high + (distribution.kind == integers ? 1 : 0));
  for (double& value : palette_) {
    value = distribution.kind == normal ? bell(random) : flat(random);
    if (distribution.kind == integers) value = std::floor(value);
    // No f16 subnormals: some matrix units flush them.
    if (std::abs(value) < 0x1p-14) value = 0;
  }

  encoded_ = encode(type, palette_);
  read_as(type);
  integral_ = distribution.kind == integers;
}

void Values::read_as(DataType narrow) {
  const std::vector<std::byte> rounded = encode(narrow, palette_);
  largest_ = 0;
  for (std::int64_t i = 0; i < std::ssize(palette_); ++i) {
    palette_[i] = decode(narrow, rounded.data(), i);
    largest_ = std::max(largest_, std::abs(palette_[i]));
  }
}

void Values::write(std::byte* array, std::int64_t first, std::int64_t count) const {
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
    : a(extents_of(problem).a.type, of_operand(problem, inputs.a), 3 * inputs.seed),
      b(extents_of(problem).b.type, of_operand(problem, inputs.b), 3 * inputs.seed + 1),
      c(extents_of(problem).c.type, inputs.c, 3 * inputs.seed + 2) {
  const auto* p = std::get_if<GemmProblem>(&problem.what);
  if (p == nullptr) return;
  if (is_float8(p->input)) {
    a.read_as(p->input);
    b.read_as(p->input);
  }
  for (int i = 0; i < p->extra_count; ++i) {
    const Extra& extra = p->extras[i];
    Distribution distribution = i == 0 ? inputs.c : inputs.other_extras;
    // A scale for the whole tensor that happened to be 0 or 1 would hide a fault.
    if (problem.recipe.steps[i].multiplies && extra == Extra{extra.type}) {
      distribution = constant(2 + i);
    }
    extras.emplace_back(extra.type, distribution, ~(ck::detail::max_extras * inputs.seed + i));
  }
}

}  // namespace profiler
