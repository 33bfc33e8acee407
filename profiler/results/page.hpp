// Runs as one HTML page, which holds no script and loads nothing.
#pragma once

#include <span>
#include <string>

#include "files.hpp"
#include "results/run.hpp"

namespace profiler {

// The roofline's roofs. Where one is 0, the highest rate among the device's runs stands in.
struct Peaks {
  double tflops = 0;
  double gb_per_s = 0;
};

std::string page(const std::string& title, std::span<const Run> runs, Peaks peaks);

// Whether the file holds one whole page from any release, with nothing before or after it.
bool is_page(const fs::path& path);

}  // namespace profiler
