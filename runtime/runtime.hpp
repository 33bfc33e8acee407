// The one way to the kernels for code that learns its types at run time.
//
//   const auto instances = runtime::instances(key_of(call.problem, formula));
//   run_best(instances, call);  // With call.functor = &formula.
//
// These are the instances among which a program's own ck::gemm would choose. They are built in, or
// else compiled on first use into a cache. Any thread may call any of this, except configure().
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "runtime/kernels.hpp"

namespace ck::inline v1::runtime {

// Each is empty or 0 for its default.
struct Options {
  std::string compiler{};  // CK_COMPILER, or else the build's own.
  std::string cache{};     // CK_CACHE, or else ckgemm in the user's cache folder.
  std::string headers{};   // An include folder to compile in place of the built-in headers.
  int jobs = 0;            // Compilers to run at once: by default the cores, up to 16.
};

// It must come before any other call.
void configure(const Options& options);

// The kernels are neither built in nor in the cache, and cannot be compiled. Its text says why,
// and how to get them.
struct MissingKernels : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The instances of a valid key for the current device, which must be usable. They stay valid for
// good. If they cannot be had, the interpreted kernel stands in where it can, with a note on
// standard error. Throws MissingKernels.
std::span<const GemmInstance> instances(const Key& key);

// The same for a valid key of any kind.
const Kernels& kernels_of(const Key& key);

// Compiles a file that `ckProfiler tune` wrote, unless the cache has it, and adds its rows to those
// that dispatch() goes by. Throws MissingKernels, or another exception if the file is at fault.
void use_tuning_table(const std::string& path);

// For a valid call and its key: the kernel of its tuning row, or else instances(key).
detail::Dispatch dispatch(const detail::GemmCall& call, const Key& key,
                          detail::UnusedRow* unused = nullptr);

// If instances() gives an interpreted stand-in for a key: why its own kernels are missing. Else
// empty.
std::string why_interpreted(const Key& key);

// ck::permute. It fails if the kernels are missing.
Status permute(const detail::PermuteCall& call);

// Compiles, side by side, what the current device lacks of these valid keys, so that later calls
// need not wait one by one. What fails here shows in those calls.
void prepare(std::span<const Key> keys);

// Compiles what some of the build's chips lack of these valid keys. It needs no device, and throws
// at any failure. Returns the cache's folder.
std::string fill_cache(std::span<const Key> keys, std::span<const std::string> chips);

// The same instances as instances() gives, without their code: to list, to rank and to explain.
std::vector<GemmInstance> describe(const Key& key, TargetSet targets);

// A kernel outside the tables, which `ckProfiler tune` wants to try on a chip.
class TrialKernel {
 public:
  // The key gives the epilogue and the grouping. No step of it may be scaled.
  TrialKernel(const Key& key, const detail::Plan& plan, std::string chip)
      : key_(key), plan_(plan), chip_(std::move(chip)) {}

  // Where such kernels go. Throws std::system_error if the compiler or the cache cannot be used.
  static std::string folder();

  // Whether it is compiled, and of use.
  [[nodiscard]] bool is_ready() const;

  // Returns why it is of no use, or nothing. Throws std::system_error if the disk is full.
  [[nodiscard]] std::string compile() const;

  // Throws std::runtime_error if it is not ready, or does not load.
  [[nodiscard]] GemmInstance load() const;

 private:
  Key key_;
  detail::Plan plan_;
  std::string chip_;
};

}  // namespace ck::inline v1::runtime
