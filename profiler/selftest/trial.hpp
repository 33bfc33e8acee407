// Runs a case on the current device, and judges what it leaves in memory.
#pragma once

#include <string>

#include "selftest/cases.hpp"
#include "selftest/device_tensor.hpp"

namespace profiler::selftest {

// How far from exact a sum of random_values() may be on the current device. Nearly always 0.
double slack_for(const GemmProblem& problem);

// A GEMM's operands on the device, and the call that multiplies them on thread_stream().
class GemmTrial {
 public:
  GemmTrial(const GemmCase& gemm, const GemmValues& values, Fit fit = default_fit);

  // Also poisons the output and the workspace.
  void write(const GemmValues& values);

  ck::Status launch() const;

  // What is wrong with the output or around it; empty if nothing.
  [[nodiscard]] std::string difference(const Values& expected) const;

  [[nodiscard]] Values output() const { return d_.read(); }

  ck::detail::GemmCall call;

 private:
  const GemmInstance* instance_;
  DeviceTensor a_, b_, c_, d_, workspace_;
};

// Runs it on random values. Says what went wrong; empty if nothing.
std::string fault_in(const Case& any, Fit fit = default_fit);

}  // namespace profiler::selftest
