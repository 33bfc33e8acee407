// What the tests that run kernels share.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "selftest/plain_loops.hpp"
#include "selftest/trial.hpp"

namespace profiler::selftest {

using ck::detail::current_device;
using ck::detail::emulated;
using ck::detail::gemm_inputs;

// Skips where there is no GPU. In the emulator, starts on the first chip, in checked mode.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override;
};

testing::AssertionResult contains(const std::string& text, std::string_view part);
testing::AssertionResult succeeds(const ck::Status& status);
testing::AssertionResult is_right(const Case& any, Fit fit = default_fit);

// With packed strides and a row-major output; `layout` is as a_order() and b_order() take it.
GemmCase packed(DataType type, std::int64_t m, std::int64_t n, std::int64_t k, int layout = 1,
                std::int64_t batch = 1);

// The same, for one instance, with strides that it accepts.
GemmCase fitted_to(const GemmInstance& instance, std::int64_t m, std::int64_t n, std::int64_t k);

GemmCase split(GemmCase gemm, int slices);

// On the current device.
bool accepts(const GemmInstance& instance, const GemmCase& gemm);

void for_each_device(const std::function<void()>& body);

// On every device: ck::gemm's own pick, and then each instance. One that needs aligned inputs gets
// them, with padded strides.
void for_each_kernel(const GemmCase& gemm, const std::function<void(const GemmCase&)>& body);

// Both through for_each_kernel(). The first takes random values and plain loops.
void expect_right_everywhere(const GemmCase& gemm, Fit fit = default_fit);
void expect_everywhere(const GemmCase& gemm, const GemmValues& values, const Values& expected);

// On the current device.
void expect_result(const GemmCase& gemm, const GemmValues& values, const Values& expected);

// Random cases, which are the same on every run.
void expect_right_on_random_cases(const GemmInstance& instance, int count, std::uint64_t seed);

}  // namespace profiler::selftest
