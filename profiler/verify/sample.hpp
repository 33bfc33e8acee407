// The emulator is too slow for large problems, so it runs only some windows of their output.
#pragma once

#include <functional>

#include "problem/problem.hpp"

namespace profiler {

// Disjoint regions of the output as kernels see it, row-major. None means all of it.
using Sample = std::vector<Region>;

// All of it on a real device, and wherever the emulator can afford that.
Sample choose_sample(const Problem& problem, std::uint64_t seed = 0);

// The part of the output's elements that a sample holds.
double share_of_output(const Problem& problem, const Sample& sample);

// The part of a sample that lies in a group's output, in the group's own coordinates. For an empty
// sample, that is each of its matrices.
std::vector<Region> windows_in(const Group& group, const Sample& sample);

struct SampledRun {
  ck::Status status;
  double share = 1;    // Of the workgroups, those that ran.
  double host_ms = 0;  // What all of them would have taken, at that pace.
};

// Calls `launch`, with the emulator held to the workgroups that write into the sample.
SampledRun run_sampled(const Sample& sample, const std::function<ck::Status()>& launch);

}  // namespace profiler
