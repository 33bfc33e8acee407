// The rules that a config must keep for every kernel. Each kernel checks these first.
#pragma once

#include "ck/kernel/common/config.hpp"

namespace ck::inline v1::detail {

inline constexpr int max_threads = 1024;
inline constexpr int max_prefetch = 8;

constexpr Rule first_broken_common_rule(const Plan& plan) {
  const GemmConfig& config = plan.config;
  const GemmShape tile = config.tile;
  if (tile.m <= 0 || tile.n <= 0 || tile.k <= 0 || config.occupancy <= 0) return Rule::positive;
  if (config.xdl_size != 16 && config.xdl_size != 32) return Rule::xdl_size;
  if (config.precision != Precision::full && plan.signature.input != DataType::f32) {
    return Rule::precision;
  }
  return plan.signature.has_whole_blocks_in(tile.n) ? Rule::none : Rule::output_blocks;
}

}  // namespace ck::inline v1::detail
