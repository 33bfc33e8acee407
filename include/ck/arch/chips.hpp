// Each chip as a row of data, and which of them this build is for.
#pragma once

#include <cstddef>
#include <string_view>

#include "ck/arch/target.hpp"

namespace ck::inline v1::detail {

// A name that --offload-arch takes: a real chip, or a generic target whose code runs on several.
struct Chip {
  std::string_view name;
  Target target;
  bool has_dot;                // Instructions for dot products of packed numbers.
  std::string_view generic{};  // The generic target that covers it, if one does.
  int compute_units = 0;       // Of a whole, typical card. A real device reports its own.
  int dies = 1;                // The XCDs of that card.

  // RDNA pairs its compute units into workgroup processors, and HIP counts those.
  [[nodiscard]] constexpr int units_per_multiprocessor() const {
    return targets::rdna.has(target) ? 2 : 1;
  }
};

namespace chip_rows {
using enum Target;

// LLVM's processors from gfx900 on.
// clang-format off
inline constexpr Chip table[] = {
    {.name = "gfx900",  .target = vega,   .has_dot = false, .generic = "gfx9-generic",    .compute_units = 64},
    {.name = "gfx902",  .target = vega,   .has_dot = false, .generic = "gfx9-generic",    .compute_units = 11},
    {.name = "gfx904",  .target = vega,   .has_dot = false, .generic = "gfx9-generic",    .compute_units = 20},
    {.name = "gfx906",  .target = vega,   .has_dot = true,  .generic = "gfx9-generic",    .compute_units = 60},
    {.name = "gfx909",  .target = vega,   .has_dot = false, .generic = "gfx9-generic",    .compute_units = 3},
    {.name = "gfx90c",  .target = vega,   .has_dot = false, .generic = "gfx9-generic",    .compute_units = 8},
    {.name = "gfx908",  .target = cdna1,  .has_dot = true,  .compute_units = 120},
    {.name = "gfx90a",  .target = cdna2,  .has_dot = true,  .compute_units = 104},
    {.name = "gfx940",  .target = cdna3,  .has_dot = true,  .compute_units = 228, .dies = 6},
    {.name = "gfx941",  .target = cdna3,  .has_dot = true,  .compute_units = 304, .dies = 8},
    {.name = "gfx942",  .target = cdna3,  .has_dot = true,  .generic = "gfx9-4-generic",  .compute_units = 304, .dies = 8},
    {.name = "gfx950",  .target = cdna4,  .has_dot = true,  .generic = "gfx9-4-generic",  .compute_units = 256, .dies = 8},
    {.name = "gfx1010", .target = rdna1,  .has_dot = false, .generic = "gfx10-1-generic", .compute_units = 40},
    {.name = "gfx1011", .target = rdna1,  .has_dot = true,  .generic = "gfx10-1-generic", .compute_units = 40},
    {.name = "gfx1012", .target = rdna1,  .has_dot = true,  .generic = "gfx10-1-generic", .compute_units = 22},
    {.name = "gfx1013", .target = rdna1,  .has_dot = false, .generic = "gfx10-1-generic", .compute_units = 24},
    {.name = "gfx1030", .target = rdna2,  .has_dot = true,  .generic = "gfx10-3-generic", .compute_units = 80},
    {.name = "gfx1031", .target = rdna2,  .has_dot = true,  .generic = "gfx10-3-generic", .compute_units = 40},
    {.name = "gfx1032", .target = rdna2,  .has_dot = true,  .generic = "gfx10-3-generic", .compute_units = 32},
    {.name = "gfx1033", .target = rdna2,  .has_dot = true,  .generic = "gfx10-3-generic", .compute_units = 8},
    {.name = "gfx1034", .target = rdna2,  .has_dot = true,  .generic = "gfx10-3-generic", .compute_units = 16},
    {.name = "gfx1035", .target = rdna2,  .has_dot = true,  .generic = "gfx10-3-generic", .compute_units = 12},
    {.name = "gfx1036", .target = rdna2,  .has_dot = true,  .generic = "gfx10-3-generic", .compute_units = 2},
    {.name = "gfx1100", .target = rdna3,  .has_dot = true,  .generic = "gfx11-generic",   .compute_units = 96},
    {.name = "gfx1101", .target = rdna3,  .has_dot = true,  .generic = "gfx11-generic",   .compute_units = 60},
    {.name = "gfx1102", .target = rdna3,  .has_dot = true,  .generic = "gfx11-generic",   .compute_units = 32},
    {.name = "gfx1103", .target = rdna3,  .has_dot = true,  .generic = "gfx11-generic",   .compute_units = 12},
    {.name = "gfx1150", .target = rdna3,  .has_dot = true,  .generic = "gfx11-generic",   .compute_units = 16},
    {.name = "gfx1151", .target = rdna3,  .has_dot = true,  .generic = "gfx11-generic",   .compute_units = 40},
    {.name = "gfx1152", .target = rdna3,  .has_dot = true,  .generic = "gfx11-generic",   .compute_units = 8},
    {.name = "gfx1153", .target = rdna3,  .has_dot = true,  .generic = "gfx11-generic",   .compute_units = 4},
    {.name = "gfx1200", .target = rdna4,  .has_dot = true,  .generic = "gfx12-generic",   .compute_units = 32},
    {.name = "gfx1201", .target = rdna4,  .has_dot = true,  .generic = "gfx12-generic",   .compute_units = 64},
    {.name = "gfx1250", .target = gfx125, .has_dot = true,  .compute_units = 256, .dies = 8},
    {.name = "gfx1251", .target = gfx125, .has_dot = true,  .compute_units = 256, .dies = 8},

    {.name = "gfx9-generic",    .target = vega,         .has_dot = false},
    {.name = "gfx9-4-generic",  .target = cdna_generic, .has_dot = true},
    {.name = "gfx10-1-generic", .target = rdna1,        .has_dot = false},
    {.name = "gfx10-3-generic", .target = rdna2,        .has_dot = true},
    {.name = "gfx11-generic",   .target = rdna3,        .has_dot = true},
    {.name = "gfx12-generic",   .target = rdna4,        .has_dot = true},

    {.name = "sm_90",   .target = sm_90,  .has_dot = false, .compute_units = 132},
};
// clang-format on

inline constexpr Chip any_other{
    .name = "", .target = unknown, .has_dot = false, .compute_units = 60};
}  // namespace chip_rows

// "gfx90a" of "gfx90a:xnack-".
constexpr std::string_view without_features(std::string_view name) {
  return name.substr(0, name.find(':'));
}

constexpr const Chip& chip_named(std::string_view name) {
  name = without_features(name);
  for (const Chip& chip : chip_rows::table) {
    bool same = name.size() == chip.name.size();
    // The compiler's own macro writes "gfx11_generic".
    for (std::size_t i = 0; same && i < name.size(); ++i) {
      same = name[i] == chip.name[i] || (name[i] == '_' && chip.name[i] == '-');
    }
    if (same) return chip;
  }
  return chip_rows::any_other;
}

// The chips of this build, separated by spaces or commas. CMake sets it where it knows them. The
// HIP compilers do not tell host code, so otherwise the list is empty: host code is then ready for
// every family, and asks the runtime which one's kernels it has loaded.
#if defined(CK_GPU_TARGETS)
inline constexpr std::string_view built_chips = CK_GPU_TARGETS;
#elif defined(CK_BACKEND_CUDA)
inline constexpr std::string_view built_chips = "sm_90";
#elif defined(CK_BACKEND_EMU)
inline constexpr std::string_view built_chips = "gfx942";
#else
inline constexpr std::string_view built_chips;
#endif

// Calls visit(name) for each chip of this build.
template <class F>
constexpr void for_each_built_chip(const F& visit) {
  for (std::string_view rest = built_chips; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" ,"));
    if (!word.empty()) visit(without_features(word));
    rest.remove_prefix(word.size() < rest.size() ? word.size() + 1 : word.size());
  }
}

// Which of built_chips has the code that a chip runs. As in HIP's runtime, the chip's own code goes
// before its generic target's. Empty if there is neither.
constexpr std::string_view built_chip_for(std::string_view chip) {
  const std::string_view generic = chip_named(chip).generic;
  std::string_view found;
  for_each_built_chip([&](std::string_view built) {
    if (built == chip || (built == generic && found.empty())) found = built;
  });
  return found;
}

// The families whose kernels a chip may run in this build.
constexpr TargetSet targets_serving(std::string_view name) {
  if (built_chips.empty()) {
    const Chip& chip = chip_named(name);
    return chip.target | (chip.generic.empty() ? chip : chip_named(chip.generic)).target;
  }
  const std::string_view built = built_chip_for(name);
  return built.empty() ? TargetSet{} : chip_named(built).target;
}

inline constexpr TargetSet built_targets = [] {
  TargetSet built;
  for_each_built_chip([&](std::string_view chip) { built = built | chip_named(chip).target; });
  return built.empty() ? targets::amd : built;
}();

template <class F>
constexpr void for_each_built_target(const F& visit) {
  for (int i = 0; i < target_count; ++i) {
    if (built_targets.has(static_cast<Target>(i))) visit(static_cast<Target>(i));
  }
}

// The chip that this pass of a HIP compiler builds for. Any other pass builds for no family.
#if defined(__HIP_DEVICE_COMPILE__)
inline constexpr Chip compiling_chip = chip_named(__amdgcn_processor__);
inline constexpr TargetSet compiling_for = compiling_chip.target;
#else
inline constexpr Chip compiling_chip = chip_rows::any_other;
inline constexpr TargetSet compiling_for{};
#endif

constexpr bool compiling_for_any(TargetSet targets) { return !(compiling_for & targets).empty(); }

}  // namespace ck::inline v1::detail
