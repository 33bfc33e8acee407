// The laws of the index arithmetic, over every small input.
#include <gtest/gtest.h>

#include <climits>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "ck/core/swizzle.hpp"
#include "ck/host/tables.hpp"
#include "ck/kernel/common/scheduler.hpp"
#include "ck/kernel/hopper/wgmma_tile.hpp"
#include "ck/tile/transposing_read.hpp"

namespace ck::detail {
namespace {

std::vector<int> offsets_of(const Layout& layout) {
  std::vector<int> offsets(layout.size());
  for (int i = 0; i < layout.size(); ++i) offsets[i] = layout(i);
  return offsets;
}

// Every layout of extents 1, 2 and 4 whose modes each repeat, or take their own digit in base 4.
std::vector<Layout> small_layouts() {
  std::vector<Layout> layouts;
  int strides[] = {1, 4, 16};
  do {
    for (int choice = 0; choice < 6 * 6 * 6; ++choice) {
      Layout& layout = layouts.emplace_back();
      for (int mode = 0, digits = choice; mode < 3; ++mode, digits /= 6) {
        layout.modes[mode] = {1 << digits % 3, digits % 6 < 3 ? strides[mode] : 0};
      }
    }
  } while (std::next_permutation(std::begin(strides), std::end(strides)));
  return layouts;
}

TEST(Layout, WeighsEachDigitByItsStride) {
  constexpr Layout layout{{{3, 1}, {2, 0}, {2, 8}}};
  const std::vector expected{0, 1, 2, 0, 1, 2, 8, 9, 10, 8, 9, 10};
  EXPECT_EQ(offsets_of(layout), expected);
  for (int i = 0; i < layout.size(); ++i) {
    EXPECT_EQ(apply<layout>(i), expected[i]);
    EXPECT_EQ(apply_unbounded<layout>(i), expected[i]);
  }
}

TEST(Layout, SplitsIntoRowAndColumn) {
  for (const Layout& layout : small_layouts()) {
    for (const int width : {1, 4, 16, 64}) {
      for (int i = 0; i < layout.size(); ++i) {
        ASSERT_EQ(layout.row(width)(i), layout(i) / width);
        ASSERT_EQ(layout.col(width)(i), layout(i) % width);
      }
    }
  }
}

TEST(Layout, CompactNumbersOffsetsAsTheyFirstAppear) {
  for (const Layout& layout : small_layouts()) {
    std::map<int, int> numbers;
    for (int i = 0; i < layout.size(); ++i) {
      ASSERT_EQ(layout.compact()(i), numbers.emplace(layout(i), numbers.size()).first->second);
    }
    ASSERT_EQ(layout.distinct_offsets(), std::ssize(numbers));
  }
}

TEST(Swizzle, XorsHigherBitsIntoLowerOnes) {
  constexpr Swizzle swizzle{.bits = 3, .base = 4, .shift = 3};  // CuTe's for lines of 128 bytes.
  EXPECT_EQ(swizzle(0b101'011'0110), 0b101'110'0110);
  EXPECT_EQ(swizzle_of({.unit = 16, .window = 128, .period = 128}), swizzle);
  EXPECT_EQ(tma_swizzle(128), swizzle);
  EXPECT_EQ(tma_swizzle(64), (Swizzle{.bits = 2, .base = 4, .shift = 3}));
  EXPECT_EQ(tma_swizzle(32), (Swizzle{.bits = 1, .base = 4, .shift = 3}));
  EXPECT_EQ(Swizzle{}(12345), 12345);
}

TEST(Swizzle, IsItsOwnInverseIsLinearAndMovesWholeUnitsWithinAWindow) {
  std::mt19937 random(2);  // NOLINT(*-msc32-c,*-msc51-cpp,*-seed)
  for (int i = 0; i < 5000; ++i) {
    const int unit = 1 << random() % 7, window = unit << random() % 5;
    const int period = window << random() % 6;
    const Swizzle swizzle = swizzle_of({.unit = unit, .window = window, .period = period});
    const unsigned x = random() % (1 << 20), y = random() % (1 << 20);
    ASSERT_EQ(swizzle(swizzle(x)), x);
    ASSERT_EQ(swizzle(x ^ y), swizzle(x) ^ swizzle(y));
    ASSERT_EQ(swizzle(x), x ^ x / period * unit % window);
  }
}

// A reciprocal's error grows with x, and shows first just below a multiple of the divisor.
TEST(Divisor, DividesEveryNumberBelow2To31) {
  std::vector<int> values{INT_MAX, INT_MAX - 1, 1000000007};
  for (int value = 1; value < 2000; ++value) values.push_back(value);
  for (int bits = 11; bits < 31; ++bits) {
    for (const int step : {-1, 0, 1}) values.push_back((1 << bits) + step);
  }
  for (const int value : values) {
    const int top = INT_MAX / value * value;
    for (const int x : {0, 1, value - 1, value, top - 1, top, INT_MAX}) {
      int rest = x;
      ASSERT_EQ(Divisor(value).take_digit(rest), x % value) << x << " / " << value;
      ASSERT_EQ(rest, x / value) << x << " / " << value;
    }
  }
}

struct AnyLdsTile {
  int rows, depth, element_bytes, bytes, k_pack;
  bool k_major;
  int (*offset)(int, int);
  int (*advance)(int, int, int);
};

template <concepts::Tile... Tile>
void add_tiles(std::vector<AnyLdsTile>& tiles) {
  (tiles.push_back({Tile::rows, Tile::depth, sizeof(typename Tile::Element), Tile::bytes,
                    Tile::k_pack, Tile::k_major, tile_offset<Tile>, advance_offset<Tile>}),
   ...);
}

constexpr Swizzles one_swizzle{{{.bits = 3, .base = 4, .shift = 3}}};
// The second changes a bit that the first reads.
constexpr Swizzles chained_swizzles{
    {{.bits = 1, .base = 4, .shift = 3}, {.bits = 3, .base = 5, .shift = 3}}};

std::vector<AnyLdsTile> lds_tiles() {
  std::vector<AnyLdsTile> tiles;
  // 16, 32 and 64 rows of 1 to 32 chunks, with elements of 1 to 16 bytes.
  static_for<3 * 5 * 6>([&](auto choice) {
    constexpr int rows = 16 << choice.value % 3, bytes = 1 << choice.value / 3 % 5;
    constexpr int depth = (chunk_bytes << choice.value / 15) / bytes;
    using T = Vec<char, bytes>;
    using Plain = KMajorTile<T, rows, depth>;
    add_tiles<Plain, typename Plain::template With<one_swizzle>,
              typename Plain::template With<chained_swizzles>>(tiles);
  });
  static_for<16>([&](auto size) {
    add_tiles<MnMajorTile<half_t, 16 * (size.value + 1), 32 << size.value % 2>>(tiles);
  });
  static_for<4>([&](auto size) {
    constexpr int rows = 16 * (size.value + 1);
    add_tiles<DotTile<std::int8_t, rows, 32, one_swizzle>,
              DotTile<half_t, rows, 8, chained_swizzles>, DotTile<float, rows, 16>,
              DotTile<double, rows, 4, one_swizzle>, OrderedTile<double, rows, 4, true>,
              OrderedTile<double, rows, 16, false>, OrderedTile<complex<double>, rows, 32, true>,
              OrderedTile<complex<double>, rows, 8, false>, WgmmaTile<half_t, rows, 32, rows, true>,
              WgmmaTile<half_t, 2 * rows, 64, rows, false>>(tiles);
  });
  return tiles;
}

TEST(LdsTile, GivesEachElementItsOwnPlaceAndKeepsChunksWhole) {
  for (const AnyLdsTile& tile : lds_tiles()) {
    std::vector<bool> taken(tile.bytes / tile.element_bytes);
    const int per_chunk = chunk_bytes / tile.element_bytes;
    const int chunk_k = tile.k_major ? per_chunk : tile.k_pack, chunk_rows = per_chunk / chunk_k;
    for (int row = 0; row < tile.rows; ++row) {
      for (int k = 0; k < tile.depth; ++k) {
        const int in_chunk = (row % chunk_rows * chunk_k + k % chunk_k) * tile.element_bytes;
        const int offset = tile.offset(row, k);
        ASSERT_EQ(offset, tile.offset(row - row % chunk_rows, k - k % chunk_k) + in_chunk);
        ASSERT_EQ(offset % chunk_bytes, in_chunk);
        ASSERT_FALSE(taken.at(offset / tile.element_bytes));
        taken[offset / tile.element_bytes] = true;
      }
    }
  }
}

TEST(EpilogueTile, KeepsEachRowInPlaceAndSpreadsAColumnOverTheBanks) {
  static_for<3>([](auto size) {
    constexpr int cols = 32 * (size.value + 1);
    constexpr SwizzledLayout layout =
        EpilogueTile{.rows = 16, .cols = cols, .element_bytes = 4}.layout();
    std::set<int> offsets;
    for (int col = 0; col < cols; ++col) {
      std::set<int> banks;
      for (int row = 0; row < 16; ++row) {
        const int offset = swizzled_offset<layout>(row, col);
        EXPECT_EQ(offset / (4 * cols), row);
        EXPECT_TRUE(offsets.insert(offset).second);
        banks.insert(offset % 128);
      }
      EXPECT_EQ(banks.size(), 128 / chunk_bytes);
    }
  });
}

TEST(LdsTile, AdvanceAddsCoordinatesThatDoNotCarry) {
  for (const AnyLdsTile& tile : lds_tiles()) {
    for (int row = 0; row < tile.rows; ++row) {
      for (int k = 0; k < tile.depth; k += k < 8 ? 1 : 4) {
        for (const int mask : {0, 1, 0b0111, 0b1100, 0b10101, ~0b1111, ~0}) {
          const int from = tile.offset(row & mask, k & ~mask);
          ASSERT_EQ(tile.advance(from, row & ~mask, k & mask), tile.offset(row, k));
        }
      }
    }
  }
}

TEST(Mma, EveryInstructionHasCompleteLaneMaps) {
  for (Mma mma : mma_rows::table) {
    EXPECT_TRUE(mma.has_complete_maps()) << mma.name;
    mma.k *= 2;
    EXPECT_FALSE(mma.has_complete_maps()) << mma.name;
  }
}

std::vector<Signature> quantised_signatures() {
  using enum DataType;
  constexpr Order row = Order::row_major, col = Order::col_major;
  constexpr OperandForm mx{{1, 32, e8m0}};
  return {{e4m3, row, col},
          {f16, row, col, f16, i8, f16},
          {f16, row, col, f16, i4, f16, {}, {{1, 128, f16}}},
          {bf16, row, col, bf16, e2m1, bf16, {}, mx},
          {bf16, row, col, e2m1, e2m1, bf16, mx, mx},
          {e4m3, row, col, e4m3, e4m3, bf16, mx, mx},
          {e4m3, row, col, e4m3, e4m3, bf16, {{1, 128, f32}}, {{128, 128, f32}}}};
}

// Rows leave the family automatic, so nothing else ties a row to the file that it is in.
TEST(FamilyTables, HoldOnlyLegalRowsOfTheirOwnFamily) {
  const auto expect_family = [](const auto& table, Family family) {
    for (const TableRow& row : table) {
      int plans = 0;
      for (int i = 0; i < target_count; ++i) {
        const auto target = static_cast<Target>(i);
        using enum DataType;
        for (const Signature signature : {Signature{f16, Order::row_major, Order::col_major},
                                          {f16, Order::row_major, Order::row_major, f16, i8, f16},
                                          {e4m3, Order::row_major, Order::col_major},
                                          {e4m3_fnuz, Order::row_major, Order::col_major},
                                          {i8, Order::row_major, Order::col_major},
                                          {i8, {}, {}},
                                          {f32, {}, {}},
                                          {f64, {}, {}},
                                          {c32, {}, {}},
                                          {c64, {}, {}}}) {
          const bool is_halved = signature.input == e4m3 && target == Target::cdna3;
          const Inputs inputs = is_halved ? Inputs::halved_float8 : inputs_of(signature, target);
          if (!row.targets.has(target) || inputs != row.inputs) continue;
          if (signature.input == i8 && !row.serves(signature)) continue;
          const Plan plan = make_plan(row.config, signature, target);
          EXPECT_EQ(plan.config.family, family) << info(target).name << ", row " << &row - table;
          EXPECT_EQ(first_broken_rule(plan, target), Rule::none)
              << info(target).name << ", row " << &row - table;
          ++plans;
        }
        // A row for quantised inputs is left out of the tables that it does not fit.
        for (const Signature& signature : quantised_signatures()) {
          if (!row.targets.has(target) || inputs_of(signature, target) != row.inputs) continue;
          const Plan plan = make_plan(row.config, signature, target);
          if (first_broken_rule(plan, target) != Rule::none) continue;
          EXPECT_EQ(plan.config.family, family) << info(target).name << ", row " << &row - table;
          ++plans;
        }
      }
      EXPECT_GT(plans, 0) << name_of(family) << ", row " << &row - table;
    }
  };
  expect_family(xdl_rows::table, Family::xdl);
  expect_family(wmma_rows::table, Family::wmma);
  expect_family(dl_rows::table, Family::dl);
  expect_family(mma_sync_rows::table, Family::mma_sync);
  expect_family(hopper_rows::table, Family::wgmma);
}

constexpr int resident = 12;

// Returns the K tiles of the busiest worker, if workers stay resident.
int expect_each_tile_once(const GemmProblem& p, GemmShape tile, int split_k, int dies) {
  const KSplit split(p, tile, split_k, resident);
  const TileScheduler scheduler(p, split, {.dies = dies});
  const auto room = static_cast<std::int64_t>(split.is_stream_k ? split.stream_k_bytes()
                                                                : workspace_bytes(p, split_k));
  const int workers = std::min(resident, scheduler.count());
  std::map<std::array<int, 4>, std::map<int, int>> ranges;
  std::set<std::int64_t> corners;
  int busiest = 0;
  for (int worker = 0; worker < workers; ++worker) {
    int load = 0;
    for (int index = worker; index < scheduler.count(); index = scheduler.next(index, workers)) {
      const Work work = scheduler.work(index);
      const auto [inner, outer] = work.batch;
      EXPECT_TRUE(inner >= 0 && inner < p.batch && outer >= 0 && outer < p.outer_batch);
      EXPECT_TRUE(work.row >= 0 && work.row < p.m && work.row % tile.m == 0);
      EXPECT_TRUE(work.col >= 0 && work.col < p.n && work.col % tile.n == 0);
      EXPECT_TRUE(work.depth > 0 && work.first_k % tile.k == 0 &&
                  work.is_slice() == (work.depth < p.k));
      auto& slices = ranges[{outer, inner, work.row, work.col}];
      EXPECT_TRUE(slices.emplace(work.first_k, work.depth).second);
      if (work.is_slice()) {
        // Its first sum and its counter have places of their own in the workspace.
        const SliceLayout& layout = split.layout;
        const int row = split.is_stream_k ? 0 : work.row, col = split.is_stream_k ? 0 : work.col;
        const std::int64_t start = (work.split_output * split.slices + work.slice) * layout.bytes;
        const std::int64_t sum = 4 * (row * layout.ld + col),
                           counter = layout.counter_of(row, col, 0);
        EXPECT_EQ(work.first_k, work.slice * split.slice_depth);
        EXPECT_TRUE(sum < layout.counters && counter + layout.counter_bytes <= layout.bytes);
        EXPECT_TRUE(start >= 0 && start + layout.bytes <= room);
        EXPECT_TRUE(corners.insert(start + sum).second && corners.insert(start + counter).second);
      }
      load += ceil_div(work.depth, tile.k);
    }
    busiest = std::max(busiest, load);
  }
  EXPECT_EQ(std::ssize(ranges), p.matrices() * ceil_div(p.m, tile.m) * ceil_div(p.n, tile.n));
  for (const auto& [where, slices] : ranges) {
    EXPECT_TRUE(split_k == stream_k || std::ssize(slices) <= split_k);
    int end = 0;
    for (const auto& [first_k, depth] : slices) EXPECT_EQ(std::exchange(end, end + depth), first_k);
    EXPECT_EQ(end, p.k);
  }
  return busiest;
}

TEST(TileScheduler, HandsOutEachTileAndAllOfKOnce) {
  for (int dies = 1; dies <= 9; ++dies) {
    for (int tiles_m = 1; tiles_m <= 19; ++tiles_m) {
      for (const int n : {1, 33, 160}) {
        for (const int split_k : {1, 3, 100, stream_k}) {
          const GemmProblem p{.m = 16 * tiles_m - dies,
                              .n = n,
                              .k = 65,
                              .batch = 1 + tiles_m % 3,
                              .outer_batch = 1 + dies % 2};
          expect_each_tile_once(p, {16, 32, 8}, split_k, dies);
          ASSERT_FALSE(HasFailure())
              << p.m << "x" << p.n << ", split_k " << split_k << ", " << dies << " dies";
        }
      }
    }
  }
}

TEST(TileScheduler, StreamKFillsTheLastWave) {
  constexpr int k_tiles = 600;
  for (int tiles = 1; tiles <= 3 * resident; ++tiles) {
    const GemmProblem p{.m = 16 * tiles, .n = 16, .k = 8 * k_tiles};
    const int even = tiles * k_tiles / resident;
    EXPECT_LE(expect_each_tile_once(p, {16, 16, 8}, stream_k, 1), even + k_tiles / 6) << tiles;
  }
}

// A random small tensor, and how often it takes each byte.
std::pair<Footprint, std::array<int, 1024>> draw_tensor(std::mt19937& random) {
  static const char memory[1024]{};
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  const int bytes = 1 << below(3), start = bytes * below(24);
  std::int64_t lengths[4], strides[4];
  std::vector<std::int64_t> offsets{0};
  for (int i = 0; i < 4; ++i) {
    lengths[i] = 1 + below(3);
    strides[i] = below(2) == 0 ? 4 * below(6) : below(24);
    for (const std::int64_t offset : std::vector(offsets)) {
      for (int j = 1; j < lengths[i]; ++j) offsets.push_back(offset + j * strides[i]);
    }
  }
  std::array<int, 1024> taken{};
  for (const std::int64_t offset : offsets) {
    for (int byte = 0; byte < bytes; ++byte) ++taken.at(start + offset * bytes + byte);
  }
  return {Footprint(memory + start, bytes, 4, lengths, strides), taken};
}

TEST(Footprint, FindsEveryOverlapAndInventsNone) {
  std::mt19937 random(1);  // NOLINT(*-msc32-c,*-msc51-cpp,*-seed)
  int interleaved = 0;
  for (int i = 0; i < 20000; ++i) {
    const auto [x, in_x] = draw_tensor(random);
    const auto [y, in_y] = draw_tensor(random);
    const bool share = std::inner_product(in_x.begin(), in_x.end(), in_y.begin(), 0) != 0;
    ASSERT_EQ(x.overlaps(y), share) << i;
    ASSERT_EQ(x.overlaps_itself(), std::ranges::max(in_x) > 1) << i;
    const int pitch = 1 + i % 40;
    ASSERT_TRUE(!share || x.columns(pitch).meet(y.columns(pitch), pitch)) << i;
    ASSERT_TRUE(x != y || in_x == in_y) << i;
    interleaved += !share && x.start() < y.start() && y.start() < x.end() ? 1 : 0;
  }
  EXPECT_GT(interleaved, 1000);
}

// Trying each pair of lines would never end.
TEST(Footprint, TellsHugeInterleavedTensorsApart) {
  const std::int64_t n = 1 << 18, lengths[] = {n, n, 8}, by_rows[] = {16 * n, 16, 1},
                     by_columns[] = {16, 16 * n, 1};
  const char memory[16]{};
  const Footprint left(memory, 1, 3, lengths, by_rows);
  EXPECT_FALSE(left.overlaps({memory + 8, 1, 3, lengths, by_columns}));
  EXPECT_EQ(left.pitch(), 16);
  EXPECT_FALSE(
      left.columns(16).meet(Footprint(memory + 8, 1, 3, lengths, by_rows).columns(16), 16));
  EXPECT_TRUE(left.overlaps({memory + 7, 1, 3, lengths, by_columns}));
  EXPECT_FALSE(Footprint(memory, 1, 3, lengths, by_columns).overlaps_itself());
}

}  // namespace
}  // namespace ck::detail
