// Kernels and the emulator share the lane maps, so an error in one would cancel out in every other
// test. These compare them with the tables of AMD's Matrix Instruction Calculator.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "ck/arch/chips.hpp"
#include "ck/arch/mma.hpp"

namespace ck::detail {
namespace {

using Placement = std::array<int, 5>;  // Matrix (as a letter), row, column, lane, value.
using Placements = std::set<Placement>;

Placements placements_of(const Mma& mma) {
  Placements all;
  for (int lane = 0; lane < mma.wave(); ++lane) {
    for (int v = 0; v < mma.a.values.size(); ++v) {
      all.insert({'A', mma.a(lane, v) / mma.k, mma.a(lane, v) % mma.k, lane, v});
    }
    for (int v = 0; v < mma.b.values.size(); ++v) {
      all.insert({'B', mma.b(lane, v) % mma.k, mma.b(lane, v) / mma.k, lane, v});
    }
    for (int v = 0; v < mma.d.values.size(); ++v) {
      all.insert({'D', mma.d(lane, v) / mma.n, mma.d(lane, v) % mma.n, lane, v});
    }
  }
  return all;
}

// How many registers hold each element of a matrix: 0 unless it is the same for all.
int copies_of_each(const LaneMap& map, int elements) {
  std::map<int, int> copies;
  for (int lane = 0; lane < map.lanes.size(); ++lane) {
    for (int v = 0; v < map.values.size(); ++v) ++copies[map(lane, v)];
  }
  for (int element = 0; element < elements; ++element) {
    if (copies[element] != copies[0]) return 0;
  }
  return std::ssize(copies) == elements ? copies[0] : 0;
}

TEST(LaneMaps, CoverEachElement) {
  for (const Mma& mma : mma_rows::table) {
    SCOPED_TRACE(mma.name);
    const bool dl = mma.family == Family::dl;
    const int halves = mma.targets == Target::rdna3 ? 2 : 1;
    // The lanes of DL form a grid, and each takes a chunk's rows of both operands and one K pack.
    const int bytes = info(mma.input).bytes, pack = std::max(4 / bytes, 1);
    const int rows = chunk_bytes / (pack * bytes);
    EXPECT_EQ(copies_of_each(mma.a, mma.m * mma.k), dl ? mma.n / rows : halves);
    EXPECT_EQ(copies_of_each(mma.b, mma.n * mma.k), dl ? mma.m / rows : halves);
    EXPECT_EQ(copies_of_each(mma.d, mma.m * mma.n), dl ? mma.k / pack : 1);
    EXPECT_EQ(mma.lanes_along_k(), dl ? mma.k / pack : 1);
    for (int i = 0; i < target_count; ++i) {
      const auto target = static_cast<Target>(i);
      EXPECT_TRUE(!mma.targets.has(target) || info(target).wave == mma.wave()) << info(target).name;
    }
  }
}

// The calculator predates CDNA 4. Its longer instructions extend CDNA 3's pattern.
TEST(LaneMaps, OfGfx950FollowTheFormula) {
  int rows = 0;
  for (const Mma& mma : mma_rows::table) {
    if (mma.targets != Target::cdna4) continue;
    const int size = mma.m;
    const int per_lane = is_float8(mma.input) ? 32 : 16 / info(mma.input).bytes;
    Placements expected;
    for (int lane = 0; lane < 64; ++lane) {
      for (int e = 0; e < per_lane; ++e) {
        expected.insert({'A', lane % size, per_lane * (lane / size) + e, lane, e});
        expected.insert({'B', per_lane * (lane / size) + e, lane % size, lane, e});
      }
      for (int r = 0; r < size * size / 64; ++r) {
        expected.insert({'D', 8 * (r / 4) + 4 * (lane / size) + r % 4, lane % size, lane, r});
      }
    }
    EXPECT_TRUE(placements_of(mma) == expected) << mma.name;
    ++rows;
  }
  EXPECT_GT(rows, 0);
}

// As the tables in Composable Kernel's test/mx_mfma_op have them, for the 16 x 16 x 128 form.
TEST(LaneMaps, OfTheScaledMfmaFollowTheFormula) {
  for (int lane = 0; lane < 64; ++lane) {
    const int row = lane % 16, group = lane / 16;
    for (int v = 0; v < 32; ++v) {
      EXPECT_EQ(mx_lane_map(DataType::e2m1)(lane, v), 128 * row + 32 * group + v);
      for (const DataType type : {DataType::e4m3, DataType::e5m2}) {
        EXPECT_EQ(mx_lane_map(type)(lane, v), 128 * row + 16 * group + (v < 16 ? v : 64 + v - 16));
      }
    }
  }
}

// The calculator predates gfx125x too. Each half of the wave has half of K, in any order that A and
// B share, and D lies as on RDNA 4.
TEST(LaneMaps, OfGfx125KeepTheRowsAndColumnsOfRdna4) {
  const Mma& rdna4 = mma_info(find_mma(Target::rdna4, DataType::f16, Family::wmma, 16));
  int rows = 0;
  for (const Mma& mma : mma_rows::table) {
    if (mma.targets != Target::gfx125) continue;
    for (int lane = 0; lane < 32; ++lane) {
      for (int v = 0; v < mma.k / 2; ++v) {
        EXPECT_EQ(mma.a(lane, v) / mma.k, lane % 16) << mma.name;
        EXPECT_EQ(mma.b(lane, v), mma.a(lane, v)) << mma.name;
      }
      for (int v = 0; v < 8; ++v) EXPECT_EQ(mma.d(lane, v), rdna4.d(lane, v)) << mma.name;
    }
    ++rows;
  }
  EXPECT_GT(rows, 0);
}

class AmdTables : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder_ / "index.csv")) {
      GTEST_SKIP() << "AMD's lane tables are not in " << folder_;
    }
    for (const auto& row : read_csv("index.csv")) {
      files_[{chip_named(row[1]).target, plain_name(row[2])}] = row[3];
    }
  }

  // Empty if the family has no such instruction. CDNA 4 keeps those of CDNA 3.
  [[nodiscard]] std::string file_for(const Mma& mma, Target target) const {
    const auto found =
        files_.find({targets::cdna3_up.has(target) ? Target::cdna3 : target, plain_name(mma.name)});
    return found == files_.end() ? "" : found->second;
  }

  [[nodiscard]] Placements placements_in(const std::string& file) const {
    Placements all;
    for (const auto& row : read_csv(file)) {
      const auto number = [&](int column) { return std::stoi(row[column]); };
      const int bits = number(7) - number(6) + 1;
      all.insert({row[0][0], number(2), number(3), number(4), (32 * number(5) + number(6)) / bits});
    }
    return all;
  }

  static bool is_listed(const Mma& mma) {
    return (mma.family == Family::xdl || mma.family == Family::wmma) &&
           mma.targets != Target::cdna4 && mma.targets != Target::gfx125;
  }

 private:
  // Generations differ in their underscores, and gfx90a marks its longer bf16 forms "_1k".
  static std::string plain_name(std::string_view name) {
    std::string plain(name.substr(0, name.find("_1k")));
    std::erase(plain, '_');
    return plain;
  }

  [[nodiscard]] std::vector<std::vector<std::string>> read_csv(const std::string& file) const {
    std::ifstream in(folder_ / file);
    std::vector<std::vector<std::string>> rows;
    std::string line;
    std::getline(in, line);  // The header.
    while (std::getline(in, line)) {
      std::istringstream cells(line);
      rows.emplace_back();
      for (std::string cell; std::getline(cells, cell, ',');) rows.back().push_back(cell);
    }
    return rows;
  }

  const std::filesystem::path folder_ = CK_SHARED_DIR "/lanes";
  std::map<std::pair<Target, std::string>, std::string> files_;
};

TEST_F(AmdTables, EqualOurLaneMaps) {
  for (const Mma& mma : mma_rows::table) {
    for (int i = 0; i < target_count && is_listed(mma); ++i) {
      const auto target = static_cast<Target>(i);
      if (!mma.targets.has(target)) continue;
      EXPECT_TRUE(placements_of(mma) == placements_in(file_for(mma, target)))
          << mma.name << " on " << info(target).name;
    }
  }
}

TEST_F(AmdTables, ListEachInstructionForTheSameTargets) {
  for (const Mma& mma : mma_rows::table) {
    if (mma.family != Family::xdl && mma.family != Family::wmma) continue;
    for (int i = 0; i < target_count; ++i) {
      const auto target = static_cast<Target>(i);
      // CDNA 4 and gfx125x have instructions that the tables lack. CDNA 4 dropped xf32, and FNUZ.
      const bool serves_cdna4 = target == Target::cdna4 || target == Target::cdna_generic;
      if (serves_cdna4 && (!is_listed(mma) || mma.input >= DataType::tf32)) continue;
      if (target == Target::gfx125) continue;
      const bool ours = std::ranges::any_of(mma_rows::table, [&](const Mma& row) {
        return row.name == mma.name && row.targets.has(target);
      });
      EXPECT_EQ(ours, !file_for(mma, target).empty()) << mma.name << " on " << info(target).name;
    }
  }
}

// The likely slip: f64's D laid out as f32's is. It covers each element, so only a table can tell.
TEST_F(AmdTables, ExposeAWrongLaneMap) {
  Mma wrong = mma_info(find_mma(Target::cdna3, DataType::f64, Family::xdl, 16));
  const Placements table = placements_in(file_for(wrong, Target::cdna3));
  ASSERT_TRUE(placements_of(wrong) == table);
  wrong.d = mma_info(find_mma(Target::cdna3, DataType::f32, Family::xdl, 16)).d;
  EXPECT_EQ(copies_of_each(wrong.d, wrong.m * wrong.n), 1);
  EXPECT_FALSE(placements_of(wrong) == table);
}

}  // namespace
}  // namespace ck::detail
