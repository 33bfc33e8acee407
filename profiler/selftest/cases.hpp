// A case is a problem, the kernel to run it on, and where its operands lie.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "instances.hpp"
#include "problem.hpp"
#include "selftest/draws.hpp"
#include "selftest/values.hpp"

namespace profiler::selftest {

using ck::detail::Fusion;
using ck::detail::GemmInstance;
using ck::detail::Grouping;
using ck::detail::Recipe;
using ck::detail::Variant;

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
    int extras[ck::detail::max_extras]{};
  } shifts{};  // Bytes past an aligned address.
  int data_seed = 0;
  Recipe recipe{};  // If the problem is fused.
  Values expert_rows{};
};

// Not empty. The instance and the split_k here stand for those of each problem.
struct ListCase {
  std::vector<GemmCase> gemms;
  const GemmInstance* instance = nullptr;
  int split_k = 1;
};

struct PermuteCase {
  PermuteProblem problem;
  bool in_place = false;
  int in_shift = 0, out_shift = 0;
  int data_seed = 0;
  ck::Status (*run)(const ck::detail::PermuteCall&) = ck::detail::run_permute;
};

using Case = std::variant<GemmCase, ListCase, PermuteCase>;

// An instance, with what only its variant says of it.
struct Kernel {
  const GemmInstance* instance;
  Fusion fusion = Fusion::plain;
  Grouping grouping = Grouping::none;
};

// The devices to test: every chip of the emulator, or else the first GPU.
int device_count();

// Makes it this thread's device; in the emulator, in checked mode. Throws if it cannot run kernels.
const ck::detail::Device& use_device(int index);

// Those of the current device, in all four layouts. The last has only plain GEMM's.
std::vector<Kernel> kernels_here();
std::vector<Kernel> kernels_here(const Variant& variant);
std::vector<const GemmInstance*> instances_here(DataType input);

// Whether it is one of gemm_inputs, and nothing more.
bool is_plain(const Variant& variant);

// Null if the library chooses, and for a permute.
const GemmInstance* instance_of(const Case& any);

// An empty problem of these types and orders.
GemmProblem problem_of(const ck::detail::Signature& signature, bool fused = false);

// Moves this thread to a random device.
void draw_device(Draws& draws);

// These draw valid problems for the current device. The first keeps to what `kernel` must accept.
Case draw_for(const Kernel& kernel, Draws& draws);
Case draw_gemm(const Variant& variant, Draws& draws);
PermuteCase draw_permute(DataType type, Draws& draws);

// A device, and a GEMM, a list or a permute for it.
Case draw_case(Draws& draws);

// The same product with a transposed output: (A B)' = B' A'.
GemmCase transposed(GemmCase gemm);

std::string describe(const Case& any);

}  // namespace profiler::selftest
