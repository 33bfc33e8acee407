// Lets a program try a large problem in the CPU emulator, by running only part of each launch.
// On a GPU these calls do nothing. This header holds no kernels, so plain C++ files may include it.
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <cstdint>
#include <vector>

#include "ck/core/macros.hpp"
#include "ck/core/status.hpp"
#include "ck/core/types.hpp"

#if defined(CK_BACKEND_EMU)
#include "ck/arch/emu/settings.hpp"
#endif

namespace ck::inline v1::emulator {

// A rectangle of a row-major output. For a column-major output, swap its rows and columns.
struct Window {
  std::int64_t row = 0;
  std::int64_t col = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t matrix = 0;  // Counted through all batches.
};

#if defined(CK_BACKEND_EMU)

inline constexpr bool active = true;

// From now on, this thread's GEMMs run only the workgroups that write into one of these windows.
// With no windows, all of them run again.
inline void run_only(const std::vector<Window>& windows) {
  detail::emu::settings.sample.clear();
  for (const Window& w : windows) {
    detail::emu::settings.sample.push_back({w.matrix, w.row, w.col, w.rows, w.cols});
  }
  detail::emu::counters.workgroups = detail::emu::counters.workgroups_run = 0;
}

// Of the workgroups that this thread has launched since run_only(), the fraction that ran.
inline double fraction_run() {
  const detail::emu::Counters& counters = detail::emu::counters;
  if (counters.workgroups == 0) return 1;
  return static_cast<double>(counters.workgroups_run) / static_cast<double>(counters.workgroups);
}

#else

inline constexpr bool active = false;
inline void run_only(const std::vector<Window>& /*windows*/) {}
inline double fraction_run() { return 1; }

#endif

}  // namespace ck::inline v1::emulator

#include "ck/core/restore_macros.hpp"
