// How the emulator runs the calling thread's launches, and what it saw.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ck/core/matrix.hpp"

namespace ck::inline v1::detail::emu {

inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return value != nullptr ? value : "";
}

struct Settings {
  // Poison LDS, and look for races and stray accesses. A fault fails the launch, and names the
  // kernel's source line.
  bool checked = !environment("CK_EMU_CHECK").empty() && environment("CK_EMU_CHECK") != "0";
  bool counts_bank_conflicts = false;  // In checked launches, which it slows.

  // If not empty, only the workgroups that write into one of these regions run. Regions are in the
  // kernel's view of the output, which is row-major: swap rows and columns for a column-major one.
  std::vector<Region> sample;
};

// Sums over launches, until the caller resets them.
struct Counters {
  std::int64_t workgroups = 0;
  std::int64_t workgroups_run = 0;
  std::map<std::string, std::int64_t> bank_conflicts;  // Extra LDS cycles, by "file:line".
};

inline thread_local Settings settings;
inline thread_local Counters counters;

}  // namespace ck::inline v1::detail::emu
