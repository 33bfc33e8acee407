#include "harness/fill.hpp"

#include <cstring>

#include "harness/numbers.hpp"
#include "harness/parallel.hpp"

namespace profiler {

void fill(std::byte* array, const Extent& extent, const Values& values) {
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

void fill(std::byte* array, const Extent& extent, const Values& values, const Region& region,
          std::int64_t origin) {
  const std::int64_t first = origin + extent.storage.offset(region.batch, region.row, region.col);
  const auto lines = lines_of(extent.storage.order, region.rows, region.cols);
  const auto write_line = [&](std::int64_t line) {
    values.write(array, first + line * extent.storage.ld, lines.length);
  };
  if (extent.storage.ld >= lines.length) return parallel_for(lines.count, lines.length, write_line);
  // Lines that overlap must not be written at once.
  for (std::int64_t line = 0; line < lines.count; ++line) write_line(line);
}

}  // namespace profiler
