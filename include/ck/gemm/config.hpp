// What a user or an instance table chooses about a kernel, and what follows from it.
#pragma once

#include <cstdint>

#include "ck/arch/mma.hpp"
#include "ck/core/matrix.hpp"

namespace ck::inline v1 {

struct GemmShape {
  int m = 1;
  int n = 1;
  int k = 1;

  friend constexpr bool operator==(const GemmShape&, const GemmShape&) = default;
};

struct GemmConfig {
  GemmShape tile;     // The output of one workgroup, and how much of K one pass of its loop takes.
  GemmShape waves{};  // How the workgroup's waves share that out.
  int stages = 2;     // K tiles held in LDS: 1 or 2, or with wgmma the length of its ring.
  int prefetch = 1;   // K tiles on their way from global memory, in registers.
  bool direct = false;     // Load straight into LDS where the chip and the layouts allow.
  bool ping_pong = false;  // Half of the waves multiply while the other half move data.
  Family family = Family::automatic;
  int xdl_size = 16;    // XDL instructions come as 16 x 16 and 32 x 32.
  bool aligned = true;  // Load 16 bytes at a time. False takes any pointer and stride, more slowly.
  int occupancy = 1;    // Workgroups to fit on one compute unit, by limiting registers.
  GemmShape cluster{};  // wgmma only: workgroups that load what they have in common once.

  friend constexpr bool operator==(const GemmConfig&, const GemmConfig&) = default;
};

namespace detail {

// What selects the kernels for a problem. Kernels write a row-major output.
struct Signature {
  DataType input{};
  Order a{};
  Order b{};

  [[nodiscard]] constexpr bool a_along_k() const { return a == Order::row_major; }
  [[nodiscard]] constexpr bool b_along_k() const { return b == Order::col_major; }
  friend constexpr bool operator==(const Signature&, const Signature&) = default;
};

// A config resolved for a chip: all that a kernel depends on. Chips with equal plans share code.
struct Plan {
  Signature signature;
  GemmConfig config;   // Its family is never `automatic`.
  MmaId mma = no_mma;  // Unused by wgmma.
  int wave = 0;
  int lds_banks = 0;
  TargetSet targets;

  [[nodiscard]] constexpr int element_bytes() const { return info(signature.input).bytes; }
  // In LDS. DL has no instruction for bf16, which it takes as floats, widened once on the way in.
  [[nodiscard]] constexpr DataType staged_type() const {
    return config.family == Family::dl && signature.input == DataType::bf16 ? DataType::f32
                                                                            : signature.input;
  }
  [[nodiscard]] constexpr int accumulator_bytes() const {
    return info(info(signature.input).accumulator).bytes;
  }
  [[nodiscard]] constexpr int waves() const {
    return config.waves.m * config.waves.n * config.waves.k;
  }
  [[nodiscard]] constexpr int stage_bytes() const {
    return (config.tile.m + config.tile.n) * config.tile.k * info(staged_type()).bytes;
  }
  friend constexpr bool operator==(const Plan&, const Plan&) = default;
};

constexpr Plan make_plan(GemmConfig config, Signature signature, Target target) {
  MmaId mma = find_mma(target, info(signature.input).real, config.family, config.xdl_size);
  if (mma == no_mma && signature.input == DataType::bf16 &&
      (config.family == Family::automatic || config.family == Family::dl)) {
    mma = find_mma(target, DataType::f32, Family::dl, config.xdl_size);
  }
  if (mma != no_mma) config.family = mma_info(mma).family;
  Plan plan{signature, config, mma, info(target).wave, info(target).lds_banks, target};
  const bool copied_as_it_is = signature.a_along_k() && signature.b_along_k() &&
                               !is_complex(signature.input) &&
                               plan.staged_type() == signature.input;
  plan.config.direct =
      config.direct && config.aligned && copied_as_it_is && targets::direct_loads.has(target);
  return plan;
}

}  // namespace detail
}  // namespace ck::inline v1
