// What a user or a table row chooses about a kernel, the advice for choices that are illegal, and
// the plan that a config becomes for one problem and chip.
#pragma once

#include <cstdint>

#include "ck/arch/mma.hpp"
#include "ck/core/matrix.hpp"
#include "ck/tile/lds_tile.hpp"
#include "ck/tile/operand.hpp"

namespace ck::inline v1 {

struct GemmShape {
  int m = 1;
  int n = 1;
  int k = 1;

  friend constexpr bool operator==(const GemmShape&, const GemmShape&) = default;
};

struct GemmConfig {
  GemmShape tile;  // The output of one workgroup, and how much of K one pass of its loop takes.
  // The grid of waves over the tile's M, N and K. The epilogue adds the results of waves along K.
  // With wgmma it counts consumer warpgroups, of 128 threads each, and its K must be 1.
  GemmShape waves{};
  int stages = 2;          // K tiles held in LDS: 1 or 2, up to 4 if direct, and any with wgmma.
  int prefetch = 1;        // K tiles on their way from global memory, in registers.
  bool direct = false;     // Load straight into LDS where the chip and the layouts allow.
  bool ping_pong = false;  // Half of the waves multiply while the others load, or with wgmma store.
  Family family = Family::automatic;
  int xdl_size = 16;    // XDL instructions come as 16 x 16 and 32 x 32.
  bool aligned = true;  // Inputs are in whole chunks of 16 bytes. False takes any, more slowly.
  int occupancy = 1;    // Workgroups to fit on one compute unit, by limiting registers.
  GemmShape cluster{};  // wgmma only: workgroups that load what they have in common once.
  Precision precision = Precision::full;  // fp32 only.

  friend constexpr bool operator==(const GemmConfig&, const GemmConfig&) = default;
};

namespace detail {

// The rules that a config can break, in the order in which they are checked, and what the user is
// told. Each kernel's rules.hpp has the conditions. A macro lists them because static_assert needs
// each sentence as a literal.
#define CK_GEMM_RULES(RULE)                                                                        \
  RULE(positive, "make .tile's three sizes and .occupancy positive")                               \
  RULE(xdl_size, "set .xdl_size to 16 or 32")                                                      \
  RULE(precision, "leave .precision unset: only float inputs have a choice")                       \
  RULE(                                                                                            \
      output_blocks,                                                                               \
      "give the tile whole blocks of the output's scales: make .tile's N a multiple of a block's " \
      "columns, or of twice those in a gated layer (with wgmma, each warpgroup's share of N, "     \
      "and give it a multiple of 64 rows)")                                                        \
  RULE(instruction,                                                                                \
       "no instruction of this .family and .xdl_size takes this type and .precision: leave them "  \
       "at their defaults")                                                                        \
  RULE(tile_rows, "make .tile's M and N multiples of 16")                                          \
  RULE(wave_counts, "make each of .waves a power of two")                                          \
  RULE(threads, "use fewer .waves: a workgroup has at most 1024 threads")                          \
  RULE(wave_tile,                                                                                  \
       "give each wave whole instructions: make .tile's M and N multiples of 16 times those of "   \
       ".waves, or of 32 times for DL and an .xdl_size of 32")                                     \
  RULE(halves,                                                                                     \
       "give each wave whole instructions of both matrices of a gated layer: double .tile's N")    \
  RULE(tile_depth,                                                                                 \
       "make .tile's K a larger power of two: each lane of each wave reads 16 bytes of it")        \
  RULE(stages, "set .stages to 1 or 2 (up to 4 if loads are .direct; with wgmma, 2 or more)")      \
  RULE(two_stages, "set .stages to 2 for .direct and .ping_pong (.direct alone takes up to 4)")    \
  RULE(two_halves, "give .ping_pong at least two .waves, or with wgmma just one")                  \
  RULE(prefetch, "set .prefetch from 1 to 8")                                                      \
  RULE(cluster, "leave .cluster unset: only wgmma has clusters")                                   \
  RULE(                                                                                            \
      wgmma_shape,                                                                                 \
      "wgmma needs aligned inputs of a 16-bit or fp8 type, int8 that is contiguous along K, or "   \
      "floats with Precision::split; a .tile of at most 256 x 256 with a K of 64 (32 if split, "   \
      "128 if A and B are both int8, e4m3 or e5m2 and contiguous along K); and 1 to 3 warpgroups " \
      "in .waves, none along K, each with a multiple of 64 rows and of 16 columns (or the "        \
      "reverse, if A and B are contiguous along K and not converted)")                             \
  RULE(wgmma_operands,                                                                             \
       "leave .family unset: wgmma takes scales that change along K only for fp8 in blocks of at " \
       "least 128, or for weights with contiguous K whose scales have the 16-bit activations' "    \
       "type (or E8M0 beside bf16)")                                                               \
  RULE(wgmma_halves,                                                                               \
       "for a gated layer, give each warpgroup a multiple of 64 rows, and all columns of a .tile " \
       "whose N is a multiple of 32")                                                              \
  RULE(wgmma_registers,                                                                            \
       "give each of three warpgroups at most 192 rows and columns of .tile, and leave registers " \
       "for any scales")                                                                           \
  RULE(                                                                                            \
      wgmma_cluster,                                                                               \
      "use a .cluster of 1, 2 or 4 workgroups in all, none along K, that share no input which is " \
      "gathered, converted or split, and make .tile's N a multiple of 8 times the cluster's M")    \
  RULE(wgmma_occupancy,                                                                            \
       "leave .occupancy at 1: several warpgroups share out all of a multiprocessor's registers")  \
  RULE(lds, "the tiles do not fit in LDS: shrink .tile or use fewer .stages")

#define CK_RULE_NAME(name, advice) name,
enum class Rule { none, CK_GEMM_RULES(CK_RULE_NAME) };
#undef CK_RULE_NAME

// What to change in a config that breaks a rule; null for none.
constexpr const char* advice_for(Rule broken) {
#define CK_RULE_ADVICE(name, advice) \
  if (broken == Rule::name) return advice;
  CK_GEMM_RULES(CK_RULE_ADVICE)
#undef CK_RULE_ADVICE
  return nullptr;
}

// Turns a broken rule into one compiler error.
template <Rule Broken>
struct RequireLegalConfig {
#define CK_RULE_ASSERT(name, advice) static_assert(Broken != Rule::name, advice);
  CK_GEMM_RULES(CK_RULE_ASSERT)
#undef CK_RULE_ASSERT
  static constexpr bool value = Broken == Rule::none;
};

#undef CK_GEMM_RULES

// What one launch computes: a problem, a mixture of experts, a list of problems, or a batch that is
// given by arrays of pointers.
enum class Grouping : std::uint8_t { none, experts, list, pointers };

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
  OperandForm form_a{}, form_b{};
  int output_block = 0;  // If the output is quantised: the columns of the product in one block.

  constexpr Signature() = default;
  constexpr Signature(DataType type, Order of_a, Order of_b)
      : Signature(type, of_a, of_b, type, type, usual_output(type)) {}
  // nvcc's generated code rebuilds a value with this, so it must take every member, in order.
  constexpr Signature(DataType type, Order of_a, Order of_b, DataType in_a, DataType in_b,
                      DataType out, OperandForm a_form = {}, OperandForm b_form = {}, int block = 0)
      : input(type),
        // Aligned kernels take 4-bit elements only along K. Others are first copied to that order.
        a(is_4_bit(in_a) ? Order::row_major : of_a),
        b(is_4_bit(in_b) ? Order::col_major : of_b),
        type_a(in_a),
        type_b(in_b),
        output(out),
        form_a(a_form),
        form_b(b_form),
        output_block(block) {}

  [[nodiscard]] constexpr bool has_scales() const {
    return !form_a.scales.empty() || !form_b.scales.empty();
  }
  // Whether both operands are nothing but matrices of whole bytes.
  [[nodiscard]] constexpr bool is_plain() const {
    return operand_a().is_plain() && operand_b().is_plain();
  }
  [[nodiscard]] constexpr bool has_whole_blocks_in(int cols) const {
    return output_block == 0 || cols % output_block == 0;
  }
  // The most of K over which no scale changes.
  [[nodiscard]] constexpr int scale_depth() const {
    const auto depth = [](ScaleFormat scales) { return scales.empty() ? whole : scales.k; };
    return min_of(depth(form_a.scales), depth(form_b.scales));
  }
  [[nodiscard]] constexpr bool mixed() const { return type_a != input || type_b != input; }
  [[nodiscard]] constexpr bool a_k_major() const { return a == Order::row_major; }
  [[nodiscard]] constexpr bool b_k_major() const { return b == Order::col_major; }
  [[nodiscard]] constexpr Operand operand_a() const {
    return operand_of(type_a, a_k_major() ? Major::k : Major::mn, input, form_a);
  }
  [[nodiscard]] constexpr Operand operand_b() const {
    return operand_of(type_b, b_k_major() ? Major::k : Major::mn, input, form_b);
  }
  friend constexpr bool operator==(const Signature&, const Signature&) = default;
};

inline constexpr int largest_cluster = 8;

// How many clusters of this size a device runs at once, with a unit for each workgroup. A cluster
// must lie within one group of units, which NVIDIA calls a GPC. Each has at least 16, but for the
// last. One unit in eleven may belong to no group, and take only clusters of two.
constexpr int resident_clusters(int size, int compute_units) {
  constexpr int gpc = 16;
  if (size <= 2) return compute_units / size;
  const int in_gpcs = compute_units * 10 / 11;
  return in_gpcs / gpc * (gpc / size) + in_gpcs % gpc / size;
}

// A config resolved for a signature and a chip, as host code sees it. make_plan() makes one, and
// each kernel derives its own plan type from it. Chips with equal plans share a kernel.
struct Plan {
  Signature signature;
  GemmConfig config;   // Its family is never `automatic`, and `direct` is set only if possible.
  MmaId mma = no_mma;  // The wave kernel's instruction.
  int wave = 0;        // The lanes of a wave.
  int lds_banks = 0;
  TargetSet targets;
  DataType lds_type{};  // What the operands are converted to on their way into LDS.

  [[nodiscard]] constexpr int planes() const {
    return config.precision == Precision::split ? split_planes : 1;
  }
  [[nodiscard]] constexpr int accumulator_bytes() const {
    return info(info(signature.input).accumulator).bytes;
  }
  [[nodiscard]] constexpr int waves() const {
    return config.waves.m * config.waves.n * config.waves.k;
  }

  // A worker is what a scheduler gives a tile to: a workgroup, or a cluster of them.
  [[nodiscard]] constexpr int cluster_size() const { return config.cluster.m * config.cluster.n; }
  [[nodiscard]] constexpr GemmShape worker_tile() const {
    return {config.tile.m * config.cluster.m, config.tile.n * config.cluster.n, config.tile.k};
  }
  [[nodiscard]] constexpr int resident_workers(int compute_units) const {
    return max_of(resident_clusters(cluster_size(), compute_units) * config.occupancy, 1);
  }

  friend constexpr bool operator==(const Plan&, const Plan&) = default;
};

// The type in which LDS holds an input. fp8 that the kernel cannot multiply is widened once, on its
// way there.
constexpr DataType lds_type_for(DataType input, Precision precision, Target target,
                                bool multiplies_float8) {
  using enum DataType;
  if (precision != Precision::full) return precision == Precision::split ? bf16 : tf32;
  if (!is_float8(input) || multiplies_float8) return input;
  // E5M2's smallest numbers are subnormal halves, which gfx90a would flush.
  return target == Target::cdna2 && (input == e5m2 || input == e5m2_fnuz) ? bf16 : f16;
}

}  // namespace detail
}  // namespace ck::inline v1
