// A case is a problem, the kernel to run it on, and where its operands lie.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "instances.hpp"
#include "problem.hpp"
#include "selftest/draws.hpp"

namespace profiler::selftest {

using ck::detail::GemmInstance;

// A workspace of the size that ck::gemm_workspace_bytes gives.
inline constexpr int as_queried = 0;

struct GemmCase {
  GemmProblem problem;
  const GemmInstance* instance = nullptr;  // Null leaves the choice to ck::gemm.
  int split_k = 1;                         // As in ck::GemmOptions.
  int workspace_slices = 1;                // What the workspace has room for; with 1 there is none.
  bool in_place = false;
  struct Shifts {
    int a = 0, b = 0, c = 0, d = 0;
  } shifts{};  // Bytes past an aligned address.
  int data_seed = 0;
};

struct PermuteCase {
  PermuteProblem problem;
  bool in_place = false;
  int in_shift = 0, out_shift = 0;
  int data_seed = 0;
  ck::Status (*run)(const ck::detail::PermuteCall&) = ck::detail::run_permute;
};

using Case = std::variant<GemmCase, PermuteCase>;

// The devices to test: every chip of the emulator, or else the first GPU.
int device_count();

// Makes it this thread's device; in the emulator, in checked mode. Throws if it cannot run kernels.
const ck::detail::Device& use_device(int index);

// Those of the current device, in all four layouts.
std::vector<const GemmInstance*> instances_here(DataType input);

// Moves this thread to a random device.
void draw_device(Draws& draws);

// These draw valid problems for the current device. The first keeps to what `instance` must accept.
GemmCase draw_gemm_for(const GemmInstance& instance, Draws& draws);
GemmCase draw_gemm(Draws& draws);
PermuteCase draw_permute(DataType type, Draws& draws);

// A device, and a GEMM or a permute for it.
Case draw_case(Draws& draws);

// The same product with a transposed output: (A B)' = B' A'.
GemmCase transposed(GemmCase gemm);

std::string describe(const Case& any);

}  // namespace profiler::selftest
