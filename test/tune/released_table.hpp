// ckgemm tuning table, format 1
// Include it in one kernel source, or pass it to ck_use_tuning_table() in CMake.
// `ckProfiler tune` rewrites this file, and keeps the rows that it does not tune anew.
// clang-format off
#pragma once
#include <ck/tuning.hpp>

static_assert(CK_TUNING_FORMAT >= 1, "this tuning table is newer than ckgemm: update ckgemm, or tune again");

#if CK_TUNING_FORMAT >= 1 && !defined(CK_TUNING_TABLE_d95ee2d4bff7fee6)
#define CK_TUNING_TABLE_d95ee2d4bff7fee6
namespace ck_tuning_table_d95ee2d4bff7fee6 {
// chip, type, layout, m, n, k, batch, config, split_k
constexpr ck::TunedGemm rows[] = {
    {"gfx942", "f32", "CRC", 16, 16, 256, 2, {.tile = {64, 64, 16}, .waves = {2, 2}, .family = ck::Family::xdl, .aligned = false}, 8},  // estimated: xdl_f32_64x64x16_w2x2_s2_unaligned split_k=8, by the model alone; t.csv:3
    {"gfx942", "f64", "RCR", 48, 32, 64, 1, {.tile = {32, 32, 16}, .waves = {2, 2}, .family = ck::Family::xdl, .aligned = false}, 1},  // estimated: xdl_f64_32x32x16_w2x2_s2_unaligned, by the model alone; t.csv:2
};
const ck::TuningTable<rows> table;
}
#endif
