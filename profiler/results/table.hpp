// Runs as a table of text: the end of a sweep, and a report.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "results/run.hpp"

namespace profiler {

// Four significant digits, without an exponent. Empty for 0, which stands for not measured.
std::string number_text(double value);

// A line for each run, and then the summary.
std::string table(std::span<const Run> runs);

// A table for each of the sections, under its list, its device and its setups.
std::string titled_tables(std::span<const Run> runs);

// Lines with the means of the ratios, the weighted total, how much was sampled, and the count of
// verdicts.
std::string summary(std::span<const Run> runs);

// Cuts the runs wherever the device or the list changes: totals mean something only within those.
std::vector<std::span<const Run>> sections(std::span<const Run> runs);

// Each Run::setup() that occurs, once.
std::vector<std::string> setups(std::span<const Run> runs);

}  // namespace profiler
