// What host code knows about the device that it is about to use.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "ck/arch/chips.hpp"
#include "ck/core/math.hpp"
#include "ck/core/status.hpp"

#if defined(__HIP__) && !defined(CK_GPU_TARGETS)
#include "ck/arch/amd/loaded_target.hpp"
#endif

namespace ck::inline v1::detail {

#if defined(CK_BACKEND_EMU)
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

struct Device {
  Status status;        // Why no kernel of this build can run; if so, the rest may be unset.
  std::string product;  // "AMD Instinct MI300X"
  std::string chip;     // "gfx942"
  Target target = Target::unknown;  // The family whose kernels it runs.
  int compute_units = 0;
  int dies = 1;  // XCDs. The hardware gives them workgroups round-robin, and each has its own L2.
  std::int64_t l2_bytes = 0;
};

// Only Hopper has these choices.
struct LaunchOptions {
  int cluster = 1;
  bool starts_early = true;  // Set up while the kernel before this one ends.
};

// See arch.hpp.
template <class Kernel>
inline constexpr int independent_waves_of = 1;

template <class Kernel>
  requires requires { Kernel::independent_waves; }
inline constexpr int independent_waves_of<Kernel> = Kernel::independent_waves;

inline Status check(hipError_t error, const char* action) {
  if (error == hipSuccess) return {};
  return HipFailure::from(failure({action, " failed: ", hipGetErrorString(error)}));
}

// The fewest equal dies that hold so many units. An MI300A, or a partition of a card, has fewer
// dies than the whole chip.
constexpr int dies_holding(int compute_units, const Chip& chip) {
  int dies = min_of(ceil_div(max_of(compute_units, 1), chip.compute_units / chip.dies), chip.dies);
  while (dies < chip.dies && compute_units % dies != 0) ++dies;
  return dies;
}

inline int count_dies([[maybe_unused]] int index, int compute_units, const Chip& chip) {
#if defined(CK_BACKEND_HIP) && HIP_VERSION_MAJOR >= 7
  int dies = 0;
  const hipError_t error = hipDeviceGetAttribute(&dies, hipDeviceAttributeNumberOfXccs, index);
  if (error == hipSuccess && dies > 0) return dies;
#endif
  return dies_holding(compute_units, chip);
}

// Sets the current device's target, if this build has code for its chip.
inline Status find_target(Device& device) {
#if defined(__HIP__) && !defined(CK_GPU_TARGETS)
  const hipError_t error = arch::get_loaded_target(&device.target);
  if (error == hipSuccess) return {};
  return failure({"this device is ", device.chip, ", but no code for it could be loaded (",
                  hipGetErrorString(error), "): compile with --offload-arch=", device.chip});
#else
  const std::string_view built = built_chip_for(device.chip);
  device.target = chip_named(built).target;
  if (!built.empty()) return {};
  return failure({"this device is ", device.chip, ", but the build is for ", built_chips,
                  ": add it to GPU_TARGETS, or with CMake's HIP language to ",
                  "CMAKE_HIP_ARCHITECTURES"});
#endif
}

inline Device describe_current_device(int index) {
  hipDeviceProp_t properties{};
  Device device;
  device.status = check(hipGetDeviceProperties(&properties, index), "reading device properties");
  if (!device.status) return device;
#if defined(CK_BACKEND_CUDA)
  device.chip = "sm_" + std::to_string(properties.major * 10 + properties.minor);
#else
  device.chip = without_features(properties.gcnArchName);
#endif
  const Chip& chip = chip_named(device.chip);
  device.product = properties.name;
  device.compute_units = properties.multiProcessorCount * chip.units_per_multiprocessor();
  device.dies = count_dies(index, device.compute_units, chip);
  device.l2_bytes = properties.l2CacheSize;
  device.status = find_target(device);
  return device;
}

inline Device missing_device(hipError_t error) {
#if defined(CK_BACKEND_HIP)
  const char* missing = "no AMD GPU was found: ";
#elif defined(CK_BACKEND_CUDA)
  const char* missing = "no NVIDIA GPU was found: ";
#else
  const char* missing = "the emulator cannot start: ";
#endif
  Device device;
  device.status = failure({missing, hipGetErrorString(error)});
  return device;
}

// The calling thread's device. Each is described once, when it is first used.
inline const Device& current_device() {
  struct Described {
    std::once_flag once;
    Device device;
  };
  static int count = 0;
  static const hipError_t error = hipGetDeviceCount(&count);
  static std::vector<Described> devices(max_of(count, 1));

  int index = 0;
  if (count > 1) static_cast<void>(hipGetDevice(&index));
  Described& described = devices[index];
  std::call_once(described.once, [&] {
    const bool exists = error == hipSuccess && count > 0;
    described.device = exists ? describe_current_device(index) : missing_device(error);
  });
  return described.device;
}

}  // namespace ck::inline v1::detail
