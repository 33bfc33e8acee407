// What a user or an instance table chooses about a kernel, and what follows from it.
#pragma once

#include <cstdint>

#include "ck/arch/mma.hpp"
#include "ck/core/matrix.hpp"
#include "ck/tile/lds_tile.hpp"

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
  bool ping_pong = false;  // Half of the waves multiply while the others load, or with wgmma store.
  Family family = Family::automatic;
  int xdl_size = 16;    // XDL instructions come as 16 x 16 and 32 x 32.
  bool aligned = true;  // Load 16 bytes at a time. False takes any pointer and stride, more slowly.
  int occupancy = 1;    // Workgroups to fit on one compute unit, by limiting registers.
  GemmShape cluster{};  // wgmma only: workgroups that load what they have in common once.
  Precision precision = Precision::full;  // fp32 only.

  friend constexpr bool operator==(const GemmConfig&, const GemmConfig&) = default;
};

namespace detail {

constexpr DataType usual_output(DataType input) {
  return is_float8(input) ? DataType::bf16 : input;
}

// What selects the kernels for a problem. Kernels write a row-major output.
struct Signature {
  DataType input{};  // What is multiplied. An operand of another type is converted as it is loaded.
  Order a{};
  Order b{};
  DataType type_a{};
  DataType type_b{};
  DataType output{};  // The same kernels write the accumulator's type too.

  constexpr Signature() = default;
  constexpr Signature(DataType type, Order of_a, Order of_b)
      : Signature(type, of_a, of_b, type, type, usual_output(type)) {}
  constexpr Signature(DataType type, Order of_a, Order of_b, DataType in_a, DataType in_b,
                      DataType out)
      : input(type), a(of_a), b(of_b), type_a(in_a), type_b(in_b), output(out) {}

  [[nodiscard]] constexpr bool mixed() const { return type_a != input || type_b != input; }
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
  DataType staged{};  // In LDS.

  [[nodiscard]] constexpr bool converts() const {
    return signature.mixed() || staged != signature.input;
  }
  [[nodiscard]] constexpr int planes() const {
    return config.precision == Precision::split ? split_planes : 1;
  }
  [[nodiscard]] constexpr int accumulator_bytes() const {
    return info(info(signature.input).accumulator).bytes;
  }
  [[nodiscard]] constexpr int waves() const {
    return config.waves.m * config.waves.n * config.waves.k;
  }
  [[nodiscard]] constexpr int tile_bytes(int rows) const {
    const int row_bytes = config.tile.k * info(staged).bytes;
    const int chunks = max_of(row_bytes / chunk_bytes, 1);
    const int gaps = config.family == Family::dl ? chunks * dot_tile_gap(chunks) : 0;
    return rows * row_bytes * planes() + gaps;
  }
  [[nodiscard]] constexpr int stage_bytes() const {
    return tile_bytes(config.tile.m) + tile_bytes(config.tile.n);
  }

  // The K tiles after which the uniform kernel's buffers are back in their first roles.
  [[nodiscard]] constexpr int loop_period() const {
    return config.prefetch * (config.stages == 2 && config.prefetch % 2 == 1 ? 2 : 1);
  }

  // A worker is a workgroup, or a cluster of them.
  [[nodiscard]] constexpr int cluster_size() const { return config.cluster.m * config.cluster.n; }
  [[nodiscard]] constexpr GemmShape worker_tile() const {
    return {config.tile.m * config.cluster.m, config.tile.n * config.cluster.n, config.tile.k};
  }
  [[nodiscard]] constexpr int resident_workers(int compute_units) const {
    return max_of(compute_units * config.occupancy / cluster_size(), 1);
  }

  friend constexpr bool operator==(const Plan&, const Plan&) = default;
};

// Whether a family of a chip's instructions takes an fp8 problem as it is.
constexpr bool multiplies_float8(Signature signature, Target target, Family family) {
  if (family != Family::wgmma) return find_mma(target, signature.input, family, 16) != no_mma;
  return (signature.input == DataType::e4m3 || signature.input == DataType::e5m2) &&
         !signature.mixed() && signature.a_along_k() && signature.b_along_k();
}

// An input that no instruction takes is widened once, on its way into LDS.
constexpr DataType staged_type(const GemmConfig& config, Signature signature, Target target) {
  using enum DataType;
  if (config.precision != Precision::full)
    return config.precision == Precision::split ? bf16 : tf32;
  DataType type = signature.input;
  if (is_float8(type) && !multiplies_float8(signature, target, config.family)) {
    // E5M2's smallest numbers are subnormal halves, which gfx90a would flush.
    type = target == Target::cdna2 && (type == e5m2 || type == e5m2_fnuz) ? bf16 : f16;
  }
  const bool lacks_bf16 =
      config.family != Family::wgmma && find_mma(target, bf16, config.family, 16) == no_mma;
  return type == bf16 && lacks_bf16 ? f32 : type;
}

// Whether both tiles in LDS are made of the chunks that the inputs have in global memory.
constexpr bool lies_as_in_memory(const Plan& plan) {
  const Signature& s = plan.signature;
  const bool even = is_power_of_two(plan.config.tile.m) && is_power_of_two(plan.config.tile.n);
  if (plan.mma != no_mma && reads_by_element(mma_info(plan.mma))) return even;
  if (is_complex(s.input) || plan.converts()) return false;
  if (plan.config.family != Family::dl) return s.a_along_k() && s.b_along_k();
  return even && info(s.input).bytes >= 4 && !s.a_along_k() && !s.b_along_k();
}

constexpr Plan make_plan(GemmConfig config, Signature signature, Target target) {
  const DataType staged = staged_type(config, signature, target);
  const MmaId mma = find_mma(target, info(staged).real, config.family, config.xdl_size);
  if (mma != no_mma) config.family = mma_info(mma).family;
  Plan plan{signature, config, mma, info(target).wave, info(target).lds_banks, target, staged};
  plan.config.direct = config.direct && config.aligned && lies_as_in_memory(plan) &&
                       targets::direct_loads.has(target);
  return plan;
}

// The plan whose code runs this one. An unaligned kernel takes its layout at run time.
constexpr Plan kernel_plan(Plan plan) {
  if (!plan.config.aligned) {
    plan.signature.a = Order::row_major;
    plan.signature.b = Order::col_major;
  }
  return plan;
}

// An operand's elements, as a copy is to read them.
template <DataType Stored, DataType Input>
using OperandOf = std::conditional_t<(info(Stored).bytes > info(Input).bytes),
                                     Rounded<TypeOf<Stored>, TypeOf<Input>>, TypeOf<Stored>>;
template <Plan P>
using TypeA = OperandOf<P.signature.type_a, P.signature.input>;
template <Plan P>
using TypeB = OperandOf<P.signature.type_b, P.signature.input>;

}  // namespace detail
}  // namespace ck::inline v1
