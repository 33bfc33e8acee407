#include "verify/fixture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/parallel.hpp"

namespace profiler {
namespace {

constexpr std::size_t errors_shown = 4;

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

// One line of a block, and of the output.
struct Line {
  const std::byte* low;
  const std::byte* high;
  const std::byte* output;
  std::int64_t first;  // In parts, from the start of the output.
  std::int64_t length;

  [[nodiscard]] double middle(DataType type, std::int64_t i) const {
    return decode(type, low, i) / 2 + decode(type, high, i) / 2;
  }
};

Line line_of(const Expected& expected, const Expected::Block& block, std::int64_t row) {
  const Region& region = block.region;
  const int parts = parts_of(expected.type);
  const std::int64_t at = row * region.cols * info(expected.type).bytes;
  return {.low = block.low.data() + at,
          .high = (block.high.empty() ? block.low : block.high).data() + at,
          .output = nullptr,
          .first = (block.first + row * block.ld) * parts,
          .length = region.cols * parts};
}

template <class Bits>
void check_line(DataType type, const Line& line, double slack, Errors& errors) {
  if (std::memcmp(line.output, line.low, line.length * sizeof(Bits)) == 0) return;
  for (std::int64_t i = 0; i < line.length; ++i) {
    const Bits bits = load<Bits>(line.output, i);
    const Bits low = load<Bits>(line.low, i);
    const Bits high = load<Bits>(line.high, i);
    const bool within =
        rank_of(type, low) <= rank_of(type, bits) && rank_of(type, bits) <= rank_of(type, high);
    // FNUZ's NaN has the bits of -0.
    if (within && !(is_fnuz(type) && bits == poison_of(type))) continue;

    const double value = decode(type, line.output, i);
    const double error = std::abs(value - line.middle(type, i));
    if (error <= slack) continue;
    ++errors.count;
    errors.largest = std::max(errors.largest, std::isnan(error) ? INFINITY : error);
    if (errors.shown.size() < errors_shown) {
      errors.shown.push_back(
          fmt::format("Error: Incorrect results! out[{0}] != ref[{0}]: {1:.9g} != {2:.9g}",
                      (line.first + i) / parts_of(type), value, line.middle(type, i)));
    }
  }
}

ck::Status check_gaps(const Expected& expected, const std::byte* output) {
  const int bytes = info(expected.type).bytes;
  const auto written = [&](std::byte byte) { return byte != std::byte{poison_of(expected.type)}; };
  for (const auto [first, count] : expected.gaps) {
    const std::byte* end = output + (first + count) * bytes;
    const std::byte* found = std::find_if(output + first * bytes, end, written);
    if (found == end) continue;
    return ck::Status::error(fmt::format("Error: out[{}] was written, but lies in a stride gap",
                                         (found - output) / bytes));
  }
  return {};
}

}  // namespace

ck::Status Expected::check(const std::byte* output, int roundings) const {
  double largest = 0;
  std::int64_t checked = 0;
  for (const Block& block : blocks) {
    largest = std::max(largest, block.largest);
    checked += block.region.rows * block.region.cols * parts_of(type);
  }
  const double slack = roundings * epsilon_of(type) / 2 * largest;

  std::vector<Errors> found(blocks.size());
  parallel_for(std::ssize(blocks), checked / (std::ssize(blocks) + 1), [&](std::int64_t i) {
    for (std::int64_t row = 0; row < blocks[i].region.rows; ++row) {
      Line line = line_of(*this, blocks[i], row);
      line.output = output + line.first * part_bytes(type);
      visit_bits(type, [&]<class Bits>(Bits) { check_line<Bits>(type, line, slack, found[i]); });
    }
  });

  Errors all;
  for (const Errors& errors : found) {
    all.count += errors.count;
    all.largest = std::max(all.largest, errors.largest);
    for (const std::string& text : errors.shown) {
      if (all.shown.size() < errors_shown) all.shown.push_back(text);
    }
  }
  if (all.count == 0) return check_gaps(*this, output);
  return ck::Status::error(fmt::format(
      "{}\nmax err: {:g}, number of errors: {}, {:g}% wrong values", fmt::join(all.shown, "\n"),
      all.largest, all.count, 100 * static_cast<double>(all.count) / static_cast<double>(checked)));
}

Values Expected::parts(std::int64_t span) const {
  Values all(span * parts_of(type), NAN);
  for (const Block& block : blocks) {
    for (std::int64_t row = 0; row < block.region.rows; ++row) {
      const Line line = line_of(*this, block, row);
      for (std::int64_t i = 0; i < line.length; ++i) all[line.first + i] = line.middle(type, i);
    }
  }
  return all;
}

Fixture::Fixture(const Problem& problem, FixtureOptions options)
    : options_(std::move(options)),
      extents_(extents_of(problem)),
      values_(problem, options_.inputs),
      operands_(problem, values_, 1, options_.sample, options_.offset) {
  if (options_.verify) expected_ = expect(problem, values_, options_.sample);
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

  const SampledRun run = run_sampled(options_.sample, [&] {
    if (ck::Status status = kernel.launch(given); !status) return status;
    return ck::detail::check(hipDeviceSynchronize(), "running the kernel");
  });
  if (!run.status) return {Verdict::failed, run.status.message()};
  if (!options_.verify) return {Verdict::unverified, {}, run.share, run.host_ms};
  const ck::Status status = check(workspace, roundings);
  return {status ? Verdict::verified : Verdict::wrong, status.message(), run.share, run.host_ms};
}

ck::Status Fixture::check(const DeviceBuffer& workspace, int roundings) const {
  const DeviceBuffer& output = operands_.output();
  if (const char* side = workspace.broken_guard(info(extents_.d.type).accumulator)) {
    return ck::Status::error(fmt::format("Error: memory {} of the workspace was written", side));
  }
  if (const char* side = output.broken_guard(extents_.d.type)) {
    return ck::Status::error(fmt::format("Error: memory {} of the output was written", side));
  }
  return expected_.check(output.read(0, output.size()), roundings);
}

Fixture::Contents Fixture::contents() const {
  const auto tabulate = [](const Extent& extent, const auto& part) {
    Values all(extent.span() * parts_of(extent.type));
    for (std::int64_t i = 0; i < std::ssize(all); ++i) all[i] = part(i);
    return all;
  };
  const std::byte* output = operands_.output().read(0, extents_.d.bytes());
  return {tabulate(extents_.a, [&](std::int64_t i) { return values_.a.part(i); }),
          tabulate(extents_.b, [&](std::int64_t i) { return values_.b.part(i); }),
          expected_.parts(extents_.d.span()),
          tabulate(extents_.d, [&](std::int64_t i) { return decode(extents_.d.type, output, i); })};
}

}  // namespace profiler
