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
  int dies = 1;                // Of that card.

  // RDNA pairs its compute units into workgroup processors, and HIP counts those.
  [[nodiscard]] constexpr int units_per_multiprocessor() const {
    return targets::rdna.has(target) ? 2 : 1;
  }
};

namespace chip_rows {
using enum Target;
inline constexpr bool dot = true, no_dot = false;

// LLVM's processors from gfx900 on.
// clang-format off
inline constexpr Chip table[] = {
    {"gfx900",  vega,   no_dot, "gfx9-generic",    64},
    {"gfx902",  vega,   no_dot, "gfx9-generic",    11},
    {"gfx904",  vega,   no_dot, "gfx9-generic",    20},
    {"gfx906",  vega,   dot,    "gfx9-generic",    60},
    {"gfx909",  vega,   no_dot, "gfx9-generic",    3},
    {"gfx90c",  vega,   no_dot, "gfx9-generic",    8},
    {"gfx908",  cdna1,  dot,    "",                120},
    {"gfx90a",  cdna2,  dot,    "",                104},
    {"gfx940",  cdna3,  dot,    "",                228, 6},
    {"gfx941",  cdna3,  dot,    "",                304, 8},
    {"gfx942",  cdna3,  dot,    "gfx9-4-generic",  304, 8},
    {"gfx950",  cdna4,  dot,    "gfx9-4-generic",  256, 8},
    {"gfx1010", rdna1,  no_dot, "gfx10-1-generic", 40},
    {"gfx1011", rdna1,  dot,    "gfx10-1-generic", 40},
    {"gfx1012", rdna1,  dot,    "gfx10-1-generic", 22},
    {"gfx1013", rdna1,  no_dot, "gfx10-1-generic", 24},
    {"gfx1030", rdna2,  dot,    "gfx10-3-generic", 80},
    {"gfx1031", rdna2,  dot,    "gfx10-3-generic", 40},
    {"gfx1032", rdna2,  dot,    "gfx10-3-generic", 32},
    {"gfx1033", rdna2,  dot,    "gfx10-3-generic", 8},
    {"gfx1034", rdna2,  dot,    "gfx10-3-generic", 16},
    {"gfx1035", rdna2,  dot,    "gfx10-3-generic", 12},
    {"gfx1036", rdna2,  dot,    "gfx10-3-generic", 2},
    {"gfx1100", rdna3,  dot,    "gfx11-generic",   96},
    {"gfx1101", rdna3,  dot,    "gfx11-generic",   60},
    {"gfx1102", rdna3,  dot,    "gfx11-generic",   32},
    {"gfx1103", rdna3,  dot,    "gfx11-generic",   12},
    {"gfx1150", rdna3,  dot,    "gfx11-generic",   16},
    {"gfx1151", rdna3,  dot,    "gfx11-generic",   40},
    {"gfx1152", rdna3,  dot,    "gfx11-generic",   8},
    {"gfx1153", rdna3,  dot,    "gfx11-generic",   4},
    {"gfx1200", rdna4,  dot,    "gfx12-generic",   32},
    {"gfx1201", rdna4,  dot,    "gfx12-generic",   64},
    {"gfx1250", gfx125, dot,    "",                256, 8},
    {"gfx1251", gfx125, dot,    "",                256, 8},

    {"gfx9-generic",    vega,         no_dot},
    {"gfx9-4-generic",  cdna_generic, dot},
    {"gfx10-1-generic", rdna1,        no_dot},
    {"gfx10-3-generic", rdna2,        dot},
    {"gfx11-generic",   rdna3,        dot},
    {"gfx12-generic",   rdna4,        dot},

    {"sm_90", sm_90, no_dot, "", 132},
};
// clang-format on

inline constexpr Chip any_other{"", unknown, no_dot, "", 60};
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
