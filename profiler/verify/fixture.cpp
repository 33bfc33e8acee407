#include "verify/fixture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>

#include "ck/emulator.hpp"
#include "support/parallel.hpp"

namespace profiler {
namespace {

using Block = Expected::Block;

constexpr std::int64_t errors_shown = 4;

struct Errors {
  std::int64_t count = 0;
  double largest = 0;
  std::vector<std::string> shown;
};

// An integer that orders numbers as their values do. NaNs lie beyond the infinities.
template <class Bits>
auto rank_of(DataType type, Bits bits) {
  using Signed = std::make_signed_t<Bits>;
  const auto as_signed = static_cast<Signed>(bits);
  if (is_integer(type) || as_signed >= 0) return +as_signed;
  return -static_cast<Signed>(bits & std::numeric_limits<Signed>::max());
}

// Calls visit(place in the block, place in the output, length) for each of its rows, in parts.
void for_each_row(const Block& block, DataType type, const auto& visit) {
  const std::int64_t parts = parts_of(type), length = block.region.cols * parts;
  for (std::int64_t row = 0; row < block.region.rows; ++row) {
    visit(row * length, (block.first + row * block.ld) * parts, length);
  }
}

const std::byte* high_of(const Block& block) {
  return (block.high.empty() ? block.low : block.high).data();
}

double middle_of(const Block& block, DataType type, std::int64_t i) {
  return decode(type, block.low.data(), i) / 2 + decode(type, high_of(block), i) / 2;
}

template <class Bits>
void check_block(const Block& block, DataType type, const std::byte* output, double slack,
                 Errors& errors) {
  const std::byte *low = block.low.data(), *high = high_of(block);
  for_each_row(block, type, [&](std::int64_t i, std::int64_t at, std::int64_t length) {
    constexpr std::size_t size = sizeof(Bits);
    if (std::memcmp(output + at * size, low + i * size, length * size) == 0) return;
    for (const std::int64_t end = i + length; i < end; ++i, ++at) {
      const Bits bits = load<Bits>(output, at);
      const bool within = rank_of(type, load<Bits>(low, i)) <= rank_of(type, bits) &&
                          rank_of(type, bits) <= rank_of(type, load<Bits>(high, i));
      // FNUZ's NaN has the bits of -0.
      if (within && !(is_fnuz(type) && bits == poison_of(type))) continue;

      const double value = decode(type, output, at), right = middle_of(block, type, i);
      const double error = std::abs(value - right);
      if (error <= slack) continue;
      errors.largest = std::max(errors.largest, std::isnan(error) ? INFINITY : error);
      if (++errors.count > errors_shown) continue;
      errors.shown.push_back(
          fmt::format("Error: Incorrect results! out[{0}] != ref[{0}]: {1:.9g} != {2:.9g}",
                      at / parts_of(type), value, right));
    }
  });
}

ck::Status check_elements(std::span<const Block> blocks, DataType type, const std::byte* output,
                          int roundings) {
  double slack = 0;
  std::int64_t checked = 0;
  for (const Block& block : blocks) {
    slack = std::max(slack, roundings * epsilon_of(type) / 2 * block.largest);
    checked += block.region.rows * block.region.cols * parts_of(type);
  }
  std::vector<Errors> found(blocks.size());
  parallel_for(std::ssize(blocks), checked / (std::ssize(blocks) + 1), [&](std::int64_t i) {
    visit_bits(type, [&]<class Bits>(Bits) {
      check_block<Bits>(blocks[i], type, output, slack, found[i]);
    });
  });

  Errors all;
  for (const Errors& errors : found) {
    all.count += errors.count;
    all.largest = std::max(all.largest, errors.largest);
    all.shown.insert(all.shown.end(), errors.shown.begin(), errors.shown.end());
  }
  if (all.count == 0) return {};
  all.shown.resize(std::min(all.count, errors_shown));
  return ck::Status::error(fmt::format(
      "{}\nmax err: {:g}, number of errors: {}, {:g}% wrong values", fmt::join(all.shown, "\n"),
      all.largest, all.count, 100 * static_cast<double>(all.count) / static_cast<double>(checked)));
}

}  // namespace

Fixture::Fixture(const Problem& problem, const Method& method, Sample sample)
    : verifies_(method.verify),
      sums_per_output_(!problem.is_permute() && problem.gemm().gated ? 2 : 1),
      sample_(std::move(sample)),
      extents_(extents_of(problem)),
      values_(problem, method.inputs),
      operands_(problem, values_, 1, sample_) {
  if (verifies_) expected_ = expect(problem, values_, sample_);
}

Outcome Fixture::run(const Kernel& kernel, int roundings) {
  operands_.reset_output();
  DeviceBuffer workspace;
  if (kernel.workspace_bytes != 0)
    workspace = DeviceBuffer(kernel.workspace_bytes, 0, Fit::guarded);
  workspace.poison(info(extents_.d.type).accumulator);
  Operands given = operands_.at(0);
  given.workspace = workspace.data();
  given.workspace_bytes = workspace.size();

  std::vector<ck::emulator::Window> windows;
  windows.reserve(sample_.size());
  for (const Region& r : sample_) {
    windows.push_back(
        {r.row, sums_per_output_ * r.col, r.rows, sums_per_output_ * r.cols, r.batch});
  }
  ck::emulator::run_only(windows);
  const auto start = std::chrono::steady_clock::now();
  ck::Status status = kernel.launch(given);
  if (status) status = ck::detail::check(hipDeviceSynchronize(), "running the kernel");
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  const double share = ck::emulator::fraction_run();
  ck::emulator::run_only({});
  if (!status) return {Verdict::failed, status.message()};

  if (verifies_) status = check(workspace, roundings);
  const Verdict if_right = verifies_ ? Verdict::verified : Verdict::unverified;
  return {status ? if_right : Verdict::wrong, status.message(), share, time.count() / share};
}

ck::Status Fixture::check(const DeviceBuffer& workspace, int roundings) const {
  const DataType type = extents_.d.type;
  if (const char* side = workspace.broken_guard(info(type).accumulator)) {
    return ck::Status::error(fmt::format("Error: memory {} of the workspace was written", side));
  }
  if (const char* side = operands_.output().broken_guard(type)) {
    return ck::Status::error(fmt::format("Error: memory {} of the output was written", side));
  }
  const std::byte* output = operands_.output().read(0, extents_.d.bytes());
  if (ck::Status s = check_elements(expected_.blocks, type, output, roundings); !s) return s;
  const int size = info(type).bytes;
  for (const auto& [first, end] : expected_.gaps) {
    for (std::int64_t byte = first * size; byte < end * size; ++byte) {
      if (output[byte] == std::byte{poison_of(type)}) continue;
      return ck::detail::failure(
          {"Error: out[", byte / size, "] was written, but lies in a stride gap"});
    }
  }
  return {};
}

Fixture::Contents Fixture::contents() const {
  const auto tabulate = [](const Extent& extent, const auto& part) {
    Values all(extent.span() * parts_of(extent.type));
    for (std::int64_t i = 0; i < std::ssize(all); ++i) all[i] = part(i);
    return all;
  };
  const DataType type = extents_.d.type;
  Values expected(extents_.d.span() * parts_of(type), NAN);
  for (const Block& block : expected_.blocks) {
    for_each_row(block, type, [&](std::int64_t i, std::int64_t at, std::int64_t length) {
      while (length-- > 0) expected[at++] = middle_of(block, type, i++);
    });
  }
  const std::byte* output = operands_.output().read(0, extents_.d.bytes());
  return {tabulate(extents_.a, [&](std::int64_t i) { return values_.a.part(i); }),
          tabulate(extents_.b, [&](std::int64_t i) { return values_.b.part(i); }), expected,
          tabulate(extents_.d, [&](std::int64_t i) { return decode(type, output, i); })};
}

}  // namespace profiler
