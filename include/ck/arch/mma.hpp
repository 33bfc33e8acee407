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
};

constexpr Mma mfma(std::string_view name, DataType input, int size, int k, TargetSet targets) {
  const int groups = 64 / size;
  const LaneMap operand{{{{size, k}, {groups, k / groups}}}, {{{k / groups, 1}}}};
  const LaneMap runs_of_four{{{{size, 1}, {groups, 4 * size}}},
                             {{{4, size}, {size / groups / 4, 4 * groups * size}}}};
  const LaneMap interleaved{{{{16, 1}, {4, 16}}}, {{{4, 64}}}};
  const LaneMap d = input == DataType::f64 ? interleaved : runs_of_four;
  return {name, Family::xdl, input, targets, size, size, k, operand, operand, d};
}

// Both halves of the wave hold the whole of A and B.
constexpr Mma wmma_rdna3(std::string_view name, DataType input) {
  const LaneMap operand{{{{16, 16}, {2, 0}}}, {{{16, 1}}}};
  const LaneMap d{{{{16, 1}, {2, 16}}}, {{{8, 32}}}};
  return {name, Family::wmma, input, Target::rdna3, 16, 16, 16, operand, operand, d};
}

// The halves of the wave take turns along K, `run` elements at a time.
constexpr Mma wmma_gfx12(std::string_view name, DataType input, int k, int run, Target target) {
  const LaneMap operand{{{{16, k}, {2, run}}}, {{{run, 1}, {k / 2 / run, 2 * run}}}};
  const LaneMap d{{{{16, 1}, {2, 128}}}, {{{8, 16}}}};
  return {name, Family::wmma, input, target, 16, 16, k, operand, operand, d};
}

constexpr Mma mma_sync(std::string_view name, DataType input, int k) {
  const int run = max_of(4 / info(input).bytes, 1);
  const Layout lanes{{{4, run}, {8, k}}};
  const LaneMap a{lanes, {{{run, 1}, {2, 8 * k}, {k / (4 * run), 4 * run}}}};
  const LaneMap b{lanes, {{{run, 1}, {k / (4 * run), 4 * run}}}};
  const LaneMap d{{{{4, 2}, {8, 8}}}, {{{2, 1}, {2, 64}}}};
  return {name, Family::mma_sync, input, Target::sm_90, 16, 8, k, a, b, d};
}

// The lanes form a grid. Each has a chunk of A's rows and one of B's, and takes the dot product of
// every pair of their registers. A lane shares the one chunk with its neighbour and the other with
// the next but one, which lets NVIDIA's LDS serve twice as many lanes at once.
constexpr Mma dl(DataType input, int wave) {
  const int k = max_of(4 / info(input).bytes, 1);
  const int rows = chunk_bytes / (k * info(input).bytes);
  const int across = wave / 8, n = across * rows;
  const Layout values{{{k, 1}, {rows, k}}};
  const LaneMap a{{{{2, rows * k}, {across, 0}, {4, 2 * rows * k}}}, values};
  const LaneMap b{{{{2, 0}, {across, rows * k}, {4, 0}}}, values};
  const LaneMap d{{{{2, rows * n}, {across, rows}, {4, 2 * rows * n}}}, {{{rows, n}, {rows, 1}}}};
  const TargetSet where = wave == 64 ? targets::amd_wave64 : targets::amd_wave32 | Target::sm_90;
  return {"dot", Family::dl, input, where, 8 * rows, n, k, a, b, d};
}

// Whether operands go from LDS to registers one element at a time, and not in chunks along K.
constexpr bool reads_by_element(const Mma& mma) {
  return mma.family == Family::mma_sync && mma.input == DataType::f64;
}

namespace mma_rows {
using enum DataType;
using enum Target;
using targets::cdna, targets::cdna2_up, targets::cdna3_up;

// Where several rows fit, the first is taken.
inline constexpr Mma table[] = {
    mfma("v_mfma_f32_16x16x32_f16", f16, 16, 32, cdna4),
    mfma("v_mfma_f32_32x32x16_f16", f16, 32, 16, cdna4),
    mfma("v_mfma_f32_16x16x16_f16", f16, 16, 16, cdna),
    mfma("v_mfma_f32_32x32x8_f16", f16, 32, 8, cdna),
    mfma("v_mfma_f32_16x16x32_bf16", bf16, 16, 32, cdna4),
    mfma("v_mfma_f32_32x32x16_bf16", bf16, 32, 16, cdna4),
    mfma("v_mfma_f32_16x16x16_bf16", bf16, 16, 16, cdna2_up),
    mfma("v_mfma_f32_32x32x8_bf16", bf16, 32, 8, cdna2_up),
    mfma("v_mfma_f32_16x16x8_bf16", bf16, 16, 8, cdna1 | cdna2),
    mfma("v_mfma_f32_32x32x4_bf16", bf16, 32, 4, cdna1 | cdna2),
    mfma("v_mfma_i32_16x16x64_i8", i8, 16, 64, cdna4),
    mfma("v_mfma_i32_32x32x32_i8", i8, 32, 32, cdna4),
    mfma("v_mfma_i32_16x16x32_i8", i8, 16, 32, cdna3_up),
    mfma("v_mfma_i32_32x32x16_i8", i8, 32, 16, cdna3_up),
    mfma("v_mfma_i32_16x16x16_i8", i8, 16, 16, cdna1 | cdna2),
    mfma("v_mfma_i32_32x32x8_i8", i8, 32, 8, cdna1 | cdna2),
    mfma("v_mfma_f32_16x16x128_f8f6f4", e4m3, 16, 128, cdna4),
    mfma("v_mfma_f32_32x32x64_f8f6f4", e4m3, 32, 64, cdna4),
    mfma("v_mfma_f32_16x16x128_f8f6f4", e5m2, 16, 128, cdna4),
    mfma("v_mfma_f32_32x32x64_f8f6f4", e5m2, 32, 64, cdna4),
    mfma("v_mfma_f32_16x16x32_fp8_fp8", e4m3_fnuz, 16, 32, cdna3),
    mfma("v_mfma_f32_32x32x16_fp8_fp8", e4m3_fnuz, 32, 16, cdna3),
    mfma("v_mfma_f32_16x16x32_bf8_bf8", e5m2_fnuz, 16, 32, cdna3),
    mfma("v_mfma_f32_32x32x16_bf8_bf8", e5m2_fnuz, 32, 16, cdna3),
    mfma("v_mfma_f32_16x16x4_f32", f32, 16, 4, cdna),
    mfma("v_mfma_f32_32x32x2_f32", f32, 32, 2, cdna),
    mfma("v_mfma_f32_16x16x8_xf32", tf32, 16, 8, cdna3),
    mfma("v_mfma_f64_16x16x4_f64", f64, 16, 4, cdna2_up),
    wmma_rdna3("v_wmma_f32_16x16x16_f16", f16),
    wmma_rdna3("v_wmma_f32_16x16x16_bf16", bf16),
    wmma_rdna3("v_wmma_i32_16x16x16_iu8", i8),
    wmma_gfx12("v_wmma_f32_16x16x16_f16", f16, 16, 4, rdna4),
    wmma_gfx12("v_wmma_f32_16x16x16_bf16", bf16, 16, 4, rdna4),
    wmma_gfx12("v_wmma_i32_16x16x16_iu8", i8, 16, 8, rdna4),
    wmma_gfx12("v_wmma_f32_16x16x16_fp8_fp8", e4m3, 16, 8, rdna4),
    wmma_gfx12("v_wmma_f32_16x16x16_bf8_bf8", e5m2, 16, 8, rdna4),
    wmma_gfx12("v_wmma_f32_16x16x32_f16", f16, 32, 8, gfx125),
    wmma_gfx12("v_wmma_f32_16x16x32_bf16", bf16, 32, 8, gfx125),
    wmma_gfx12("v_wmma_i32_16x16x64_iu8", i8, 64, 16, gfx125),
    wmma_gfx12("v_wmma_f32_16x16x64_fp8_fp8", e4m3, 64, 16, gfx125),
    wmma_gfx12("v_wmma_f32_16x16x64_bf8_bf8", e5m2, 64, 16, gfx125),
    wmma_gfx12("v_wmma_f32_16x16x4_f32", f32, 4, 2, gfx125),
    mma_sync("mma.m16n8k16.f16", f16, 16),
    mma_sync("mma.m16n8k16.bf16", bf16, 16),
    mma_sync("mma.m16n8k32.s8", i8, 32),
    mma_sync("mma.m16n8k8.tf32", tf32, 8),
    mma_sync("mma.m16n8k4.f64", f64, 4),
    dl(f16, 32),
    dl(i8, 32),
    dl(f32, 32),
    dl(f64, 32),
    dl(f16, 64),
    dl(i8, 64),
    dl(f32, 64),
    dl(f64, 64),
};
}  // namespace mma_rows

// Kernels name a row by its index, which keeps their symbols short.
using MmaId = int;
inline constexpr MmaId no_mma = -1;
inline constexpr int mma_count = sizeof(mma_rows::table) / sizeof(Mma);

constexpr const Mma& mma_info(MmaId id) { return mma_rows::table[id]; }

// `xdl_size` chooses between the 16 x 16 and 32 x 32 forms of an XDL instruction.
constexpr MmaId find_mma(Target target, DataType input, Family family, int xdl_size) {
  for (MmaId id = 0; id < mma_count; ++id) {
    const Mma& row = mma_info(id);
    if (row.targets.has(target) && row.input == input &&
        (family == Family::automatic || family == row.family) &&
        (row.family != Family::xdl || row.m == xdl_size)) {
      return id;
    }
  }
  return no_mma;
}

// The elements of K that a step covers. A lane reads at least a whole chunk of consecutive k, which
// may feed several instructions. That reorders K, but alike for A and B, so the sum is the same.
constexpr int step_depth(const Mma& mma, int element_bytes) {
  if (mma.family == Family::dl || reads_by_element(mma)) return mma.k;
  const int per_lane = mma.a.values.col(mma.k).distinct_offsets();
  const int lane_bytes = mma.m == 32 ? 2 * chunk_bytes : chunk_bytes;  // As deep as for 16 x 16.
  return mma.k * max_of(lane_bytes / (per_lane * element_bytes), 1);
}

}  // namespace detail
}  // namespace ck::inline v1
