// Every multiply instruction as a row of data: shape, type, and which lane holds which element.
#pragma once

#include <cstdint>
#include <string_view>

#include "ck/arch/target.hpp"
#include "ck/core/layout.hpp"
#include "ck/core/types.hpp"

namespace ck::inline v1 {

// The kind of instruction that multiplies. `automatic` is the target's own matrix instruction
// where it has one for the type, and DL (per-lane FMA or dot products) where it has none.
enum class Family : std::uint8_t { automatic, xdl, wmma, mma_sync, dl, wgmma };

namespace detail {

constexpr std::string_view name_of(Family family) {
  constexpr std::string_view names[] = {"automatic", "xdl", "wmma", "mma", "dl", "wgmma"};
  return names[static_cast<int>(family)];
}

// Value v of lane l is element lanes(l) + values(v) of a row-major matrix.
struct LaneMap {
  Layout lanes;
  Layout values;

  constexpr int operator()(int lane, int value) const { return lanes(lane) + values(value); }
  [[nodiscard]] constexpr int elements() const {
    return lanes.distinct_offsets() * values.distinct_offsets();
  }
};

// D (m x n) += A (m x k) * B (k x n). B's map is of its transpose, so that k is always the column.
struct Mma {
  std::string_view name;
  Family family;
  DataType input;
  TargetSet targets;
  int m, n, k;
  LaneMap a, b, d;

  [[nodiscard]] constexpr int wave() const { return d.lanes.size(); }
  // So many lanes hold a part of each sum, each over its own share of K.
  [[nodiscard]] constexpr int lanes_along_k() const { return wave() / d.lanes.distinct_offsets(); }
  [[nodiscard]] constexpr bool has_complete_maps() const {
    return a.elements() == m * k && b.elements() == n * k && d.elements() == m * n;
  }
};

// What tells apart the instructions of one family. The functions below derive the lane maps.
struct MmaVariant {
  DataType input{};
  int size = 16;  // M and N, where the family has a choice.
  int k = 0;
  int k_vector = 0;  // On gfx12, how many consecutive k a lane holds.
  TargetSet targets{};
  int rows = 0, cols = 0;  // The block of the output that a narrow form of DL computes.
};

// A lane holds consecutive k of one row of A and of B. Of D it holds vectors of four consecutive
// rows in one column, but with fp64 every fourth row.
constexpr Mma mfma(std::string_view name, MmaVariant v) {
  const int size = v.size, k = v.k, groups = 64 / size;
  const LaneMap operand{.lanes = {{{size, k}, {groups, k / groups}}},
                        .values = {{{k / groups, 1}}}};
  const LaneMap vectors_of_four{.lanes = {{{size, 1}, {groups, 4 * size}}},
                                .values = {{{4, size}, {size / groups / 4, 4 * groups * size}}}};
  const LaneMap interleaved{.lanes = {{{16, 1}, {4, 16}}}, .values = {{{4, 64}}}};
  const LaneMap d = v.input == DataType::f64 ? interleaved : vectors_of_four;
  return {name, Family::xdl, v.input, v.targets, size, size, k, operand, operand, d};
}

// Both halves of the wave hold the whole of A and B.
constexpr Mma wmma_rdna3(std::string_view name, MmaVariant v) {
  const LaneMap operand{.lanes = {{{16, 16}, {2, 0}}}, .values = {{{16, 1}}}};
  const LaneMap d{.lanes = {{{16, 1}, {2, 16}}}, .values = {{{8, 32}}}};
  return {name, Family::wmma, v.input, Target::rdna3, 16, 16, 16, operand, operand, d};
}

// The halves of the wave alternate along K, `k_vector` elements at a time.
constexpr Mma wmma_gfx12(std::string_view name, MmaVariant v) {
  const int k = v.k, vector = v.k_vector;
  const LaneMap operand{.lanes = {{{16, k}, {2, vector}}},
                        .values = {{{vector, 1}, {k / 2 / vector, 2 * vector}}}};
  const LaneMap d{.lanes = {{{16, 1}, {2, 128}}}, .values = {{{8, 16}}}};
  return {name, Family::wmma, v.input, v.targets, 16, 16, k, operand, operand, d};
}

// Four neighbouring lanes share a row, and alternate along K one register at a time.
constexpr Mma mma_sync(std::string_view name, MmaVariant v) {
  const int k = v.k, vector = max_of(4 / info(v.input).bytes, 1);
  const Layout lanes{{{4, vector}, {8, k}}};
  const LaneMap a{.lanes = lanes,
                  .values = {{{vector, 1}, {2, 8 * k}, {k / (4 * vector), 4 * vector}}}};
  const LaneMap b{.lanes = lanes, .values = {{{vector, 1}, {k / (4 * vector), 4 * vector}}}};
  const LaneMap d{.lanes = {{{4, 2}, {8, 8}}}, .values = {{{2, 1}, {2, 64}}}};
  return {name, Family::mma_sync, v.input, Target::sm_90, 16, 8, k, a, b, d};
}

// DL has no wave-level instruction, so this row stands for a block of per-lane FMA or dot
// instructions. The lanes form a grid. Each has a chunk of A's rows and one of B's, and takes the
// dot product of every pair of their registers. A lane shares the one chunk with its neighbour and
// the other with the next but one, which lets NVIDIA's LDS serve twice as many lanes at once.
constexpr Mma dl(MmaVariant v) {
  const int k = max_of(4 / info(v.input).bytes, 1);
  const int rows = chunk_bytes / (k * info(v.input).bytes);
  const int across = (v.targets == targets::amd_wave64 ? 64 : 32) / 8, n = across * rows;
  const Layout values{{{k, 1}, {rows, k}}};
  const LaneMap a{.lanes = {{{2, rows * k}, {across, 0}, {4, 2 * rows * k}}}, .values = values};
  const LaneMap b{.lanes = {{{2, 0}, {across, rows * k}, {4, 0}}}, .values = values};
  const LaneMap d{.lanes = {{{2, rows * n}, {across, rows}, {4, 2 * rows * n}}},
                  .values = {{{rows, n}, {rows, 1}}}};
  return {"dot", Family::dl, v.input, v.targets, 8 * rows, n, k, a, b, d};
}

// For thin and tiny products, in which most of that grid would multiply padding. The block of the
// output is smaller, and the lanes that are left over take further K packs. The epilogue adds their
// sums, as it does those of waves along K.
constexpr Mma narrow_dl(MmaVariant v) {
  const int pack = max_of(4 / info(v.input).bytes, 1);
  const int rows = chunk_bytes / (pack * info(v.input).bytes);
  const int m = v.cols, n = v.rows, down = m / rows, across = n / rows;  // See lane_map_of().
  const int deep = (v.targets == targets::amd_wave64 ? 64 : 32) / (down * across), k = deep * pack;
  const Layout values{{{pack, 1}, {rows, k}}};
  // The grid's short side comes first, so that neighbouring lanes share their chunks, as above.
  const auto lanes = [=](int across_stride, int down_stride, int deep_stride) {
    const Layout::Mode x{across, across_stride}, y{down, down_stride}, z{deep, deep_stride};
    return across <= down ? Layout{{x, y, z}} : Layout{{y, x, z}};
  };
  const LaneMap a{.lanes = lanes(0, rows * k, pack), .values = values};
  const LaneMap b{.lanes = lanes(rows * k, 0, pack), .values = values};
  const LaneMap d{.lanes = lanes(rows, rows * n, 0), .values = {{{rows, n}, {rows, 1}}}};
  return {"dot", Family::dl, v.input, v.targets, m, n, k, a, b, d};
}

namespace mma_rows {
using enum DataType;
using enum Target;
using targets::cdna, targets::cdna2_up, targets::cdna3_up;
inline constexpr TargetSet wave32 = targets::amd_wave32 | sm_90, wave64 = targets::amd_wave64;

// Where several rows fit, the first is taken.
// clang-format off
inline constexpr Mma table[] = {
    mfma("v_mfma_f32_16x16x32_f16", {.input = f16, .size = 16, .k = 32, .targets = cdna4}),
    mfma("v_mfma_f32_32x32x16_f16", {.input = f16, .size = 32, .k = 16, .targets = cdna4}),
    mfma("v_mfma_f32_16x16x16_f16", {.input = f16, .size = 16, .k = 16, .targets = cdna}),
    mfma("v_mfma_f32_32x32x8_f16", {.input = f16, .size = 32, .k = 8, .targets = cdna}),
    mfma("v_mfma_f32_16x16x32_bf16", {.input = bf16, .size = 16, .k = 32, .targets = cdna4}),
    mfma("v_mfma_f32_32x32x16_bf16", {.input = bf16, .size = 32, .k = 16, .targets = cdna4}),
    mfma("v_mfma_f32_16x16x16_bf16", {.input = bf16, .size = 16, .k = 16, .targets = cdna2_up}),
    mfma("v_mfma_f32_32x32x8_bf16", {.input = bf16, .size = 32, .k = 8, .targets = cdna2_up}),
    mfma("v_mfma_f32_16x16x8_bf16", {.input = bf16, .size = 16, .k = 8, .targets = cdna1 | cdna2}),
    mfma("v_mfma_f32_32x32x4_bf16", {.input = bf16, .size = 32, .k = 4, .targets = cdna1 | cdna2}),
    mfma("v_mfma_i32_16x16x64_i8", {.input = i8, .size = 16, .k = 64, .targets = cdna4}),
    mfma("v_mfma_i32_32x32x32_i8", {.input = i8, .size = 32, .k = 32, .targets = cdna4}),
    mfma("v_mfma_i32_16x16x32_i8", {.input = i8, .size = 16, .k = 32, .targets = cdna3_up}),
    mfma("v_mfma_i32_32x32x16_i8", {.input = i8, .size = 32, .k = 16, .targets = cdna3_up}),
    mfma("v_mfma_i32_16x16x16_i8", {.input = i8, .size = 16, .k = 16, .targets = cdna1 | cdna2}),
    mfma("v_mfma_i32_32x32x8_i8", {.input = i8, .size = 32, .k = 8, .targets = cdna1 | cdna2}),
    mfma("v_mfma_f32_16x16x128_f8f6f4", {.input = e4m3, .size = 16, .k = 128, .targets = cdna4}),
    mfma("v_mfma_f32_32x32x64_f8f6f4", {.input = e4m3, .size = 32, .k = 64, .targets = cdna4}),
    mfma("v_mfma_f32_16x16x128_f8f6f4", {.input = e5m2, .size = 16, .k = 128, .targets = cdna4}),
    mfma("v_mfma_f32_32x32x64_f8f6f4", {.input = e5m2, .size = 32, .k = 64, .targets = cdna4}),
    mfma("v_mfma_f32_16x16x32_fp8_fp8", {.input = e4m3_fnuz, .size = 16, .k = 32, .targets = cdna3}),
    mfma("v_mfma_f32_32x32x16_fp8_fp8", {.input = e4m3_fnuz, .size = 32, .k = 16, .targets = cdna3}),
    mfma("v_mfma_f32_16x16x32_bf8_bf8", {.input = e5m2_fnuz, .size = 16, .k = 32, .targets = cdna3}),
    mfma("v_mfma_f32_32x32x16_bf8_bf8", {.input = e5m2_fnuz, .size = 32, .k = 16, .targets = cdna3}),
    mfma("v_mfma_f32_16x16x4_f32", {.input = f32, .size = 16, .k = 4, .targets = cdna}),
    mfma("v_mfma_f32_32x32x2_f32", {.input = f32, .size = 32, .k = 2, .targets = cdna}),
    mfma("v_mfma_f32_16x16x8_xf32", {.input = tf32, .size = 16, .k = 8, .targets = cdna3}),
    mfma("v_mfma_f64_16x16x4_f64", {.input = f64, .size = 16, .k = 4, .targets = cdna2_up}),
    wmma_rdna3("v_wmma_f32_16x16x16_f16", {.input = f16}),
    wmma_rdna3("v_wmma_f32_16x16x16_bf16", {.input = bf16}),
    wmma_rdna3("v_wmma_i32_16x16x16_iu8", {.input = i8}),
    wmma_gfx12("v_wmma_f32_16x16x16_f16", {.input = f16, .k = 16, .k_vector = 4, .targets = rdna4}),
    wmma_gfx12("v_wmma_f32_16x16x16_bf16", {.input = bf16, .k = 16, .k_vector = 4, .targets = rdna4}),
    wmma_gfx12("v_wmma_i32_16x16x16_iu8", {.input = i8, .k = 16, .k_vector = 8, .targets = rdna4}),
    wmma_gfx12("v_wmma_f32_16x16x16_fp8_fp8", {.input = e4m3, .k = 16, .k_vector = 8, .targets = rdna4}),
    wmma_gfx12("v_wmma_f32_16x16x16_bf8_bf8", {.input = e5m2, .k = 16, .k_vector = 8, .targets = rdna4}),
    wmma_gfx12("v_wmma_f32_16x16x32_f16", {.input = f16, .k = 32, .k_vector = 8, .targets = gfx125}),
    wmma_gfx12("v_wmma_f32_16x16x32_bf16", {.input = bf16, .k = 32, .k_vector = 8, .targets = gfx125}),
    wmma_gfx12("v_wmma_i32_16x16x64_iu8", {.input = i8, .k = 64, .k_vector = 16, .targets = gfx125}),
    wmma_gfx12("v_wmma_f32_16x16x64_fp8_fp8", {.input = e4m3, .k = 64, .k_vector = 16, .targets = gfx125}),
    wmma_gfx12("v_wmma_f32_16x16x64_bf8_bf8", {.input = e5m2, .k = 64, .k_vector = 16, .targets = gfx125}),
    wmma_gfx12("v_wmma_f32_16x16x4_f32", {.input = f32, .k = 4, .k_vector = 2, .targets = gfx125}),
    mma_sync("mma.m16n8k16.f16", {.input = f16, .k = 16}),
    mma_sync("mma.m16n8k16.bf16", {.input = bf16, .k = 16}),
    mma_sync("mma.m16n8k32.s8", {.input = i8, .k = 32}),
    mma_sync("mma.m16n8k8.tf32", {.input = tf32, .k = 8}),
    mma_sync("mma.m16n8k4.f64", {.input = f64, .k = 4}),
    dl({.input = f16, .targets = wave32}),
    dl({.input = i8, .targets = wave32}),
    dl({.input = f32, .targets = wave32}),
    dl({.input = f64, .targets = wave32}),
    dl({.input = f16, .targets = wave64}),
    dl({.input = i8, .targets = wave64}),
    dl({.input = f32, .targets = wave64}),
    dl({.input = f64, .targets = wave64}),
    narrow_dl({.input = f16, .targets = wave32, .rows = 8, .cols = 32}),
    narrow_dl({.input = f32, .targets = wave32, .rows = 8, .cols = 32}),
    narrow_dl({.input = f32, .targets = wave32, .rows = 32, .cols = 8}),
    narrow_dl({.input = f32, .targets = wave32, .rows = 16, .cols = 16}),
    narrow_dl({.input = f32, .targets = wave32, .rows = 8, .cols = 8}),
    narrow_dl({.input = f32, .targets = wave32, .rows = 4, .cols = 32}),
    narrow_dl({.input = f32, .targets = wave32, .rows = 32, .cols = 4}),
    narrow_dl({.input = f64, .targets = wave32, .rows = 8, .cols = 8}),
    narrow_dl({.input = f16, .targets = wave64, .rows = 8, .cols = 32}),
    narrow_dl({.input = f32, .targets = wave64, .rows = 8, .cols = 32}),
    narrow_dl({.input = f32, .targets = wave64, .rows = 32, .cols = 8}),
    narrow_dl({.input = f32, .targets = wave64, .rows = 16, .cols = 16}),
    narrow_dl({.input = f32, .targets = wave64, .rows = 8, .cols = 8}),
    narrow_dl({.input = f32, .targets = wave64, .rows = 4, .cols = 32}),
    narrow_dl({.input = f32, .targets = wave64, .rows = 32, .cols = 4}),
    narrow_dl({.input = f64, .targets = wave64, .rows = 8, .cols = 8}),
};
// clang-format on
}  // namespace mma_rows

// CDNA 4's scaled MFMA has the shape and the accumulators of its 16 x 16 x 128 one for fp8, but
// each operand has a type of its own, and the order of K matters. A lane holds consecutive k in
// whole chunks: one of 4-bit elements, or two of fp8. Lane l also gives the scale of row l % 16,
// for the block l / 16 of 32 k.
constexpr LaneMap mx_lane_map(DataType type) {
  const int per_chunk = chunk_bytes * info(type).pack;
  return {.lanes = {{{16, 128}, {4, per_chunk}, {1, 0}}},
          .values = {{{per_chunk, 1}, {32 / per_chunk, 64}, {1, 0}}}};
}

// Kernels name a row by its index, which keeps their symbols short.
using MmaId = int;
inline constexpr MmaId no_mma = -1;
inline constexpr int mma_count = sizeof(mma_rows::table) / sizeof(Mma);

constexpr const Mma& mma_info(MmaId id) { return mma_rows::table[id]; }

// `xdl_size` chooses between the 16 x 16 and 32 x 32 forms of an XDL instruction. Among the forms
// of DL, this takes the first that divides one wave's rows and columns, or else the first of all.
constexpr MmaId find_mma(Target target, DataType input, Family family, int xdl_size,
                         int wave_rows = 0, int wave_cols = 0) {
  MmaId first = no_mma;
  for (MmaId id = 0; id < mma_count; ++id) {
    const Mma& row = mma_info(id);
    if (!row.targets.has(target) || row.input != input) continue;
    if (family != Family::automatic && family != row.family) continue;
    if (row.family == Family::xdl && row.m != xdl_size) continue;
    if (row.family != Family::dl || (wave_rows % row.n == 0 && wave_cols % row.m == 0)) return id;
    if (first == no_mma) first = id;
  }
  return first;
}

}  // namespace detail
}  // namespace ck::inline v1
