// What the tests that run kernels share.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "ck/host/list.hpp"
#include "runtime/package.hpp"
#include "selftest/trial.hpp"

namespace profiler::selftest {

using runtime::plain_types;

// Skips where there is no GPU. In the emulator, starts on the first chip, in checked mode.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override;
};

testing::AssertionResult contains(const std::string& text, std::string_view part);
testing::AssertionResult succeeds(const ck::Status& status);
testing::AssertionResult is_right(const Case& any, Fit fit = default_fit);

// What some launches put on thread_stream(), as a graph. Throws if they fail.
class Captured {
 public:
  explicit Captured(const std::function<ck::Status()>& launch);

  void replay() const;
  [[nodiscard]] hipGraph_t graph() const { return graph_.get(); }
  [[nodiscard]] std::size_t launches() const;

 private:
  Owned<hipGraph_t, hipGraphDestroy> graph_;
  Owned<hipGraphExec_t, hipGraphExecDestroy> executable_;
};

// Packed device memory that starts out as `values`.
template <class T>
class Array : public DeviceTensor {
 public:
  explicit Array(const Values& values)
      : DeviceTensor(type, offsets_of(1, {std::ssize(values) / (is_complex(type) ? 2 : 1)}, {1})) {
    write(values);
  }
  [[nodiscard]] T* get() const { return reinterpret_cast<T*>(data()); }

 private:
  static constexpr DataType type = ck::detail::data_type<T>;
};

// Of f16 problems with N = K = 64 and these numbers of rows.
Case list_of(const std::vector<int>& rows);

// With the output and the epilogue of the table of this name.
Case fused_as(const Case& problem, std::string_view table);

// On the runtime's interpreted kernels.
Case interpreted(Case problem);

// The instances of a table, or of all tables_here(), or of plain GEMM on a type in all layouts.
std::vector<Subject> subjects_of(const Key& table);
std::vector<Subject> subjects_here();
std::vector<const GemmInstance*> instances_here(DataType input);

// The plain instance of a type and a layout whose tile is quickest to emulate.
const GemmInstance& smallest_instance(DataType input, bool aligned, int layout = 1);

// Numbers that fill their significands, so that the bits of a sum depend on its order.
Values inexact_values(DataType type, std::int64_t elements, int seed);
GemmValues inexact_values(const Case& gemm);

// The output of a GEMM on the current device. Throws if the launch fails.
Values output_of(const Case& gemm, const GemmValues& values);

// On the current device.
bool accepts(const GemmInstance& instance, const Case& problem);

void for_each_device(const std::function<void()>& body);

// On every device: ck::gemm's own pick, and then each instance. One that needs aligned inputs gets
// them, with padded strides.
void for_each_kernel(const Case& problem, const std::function<void(const Case&)>& body);

// Both through for_each_kernel(). The first takes random values and plain loops.
void expect_right_everywhere(const Case& problem, Fit fit = default_fit);
void expect_everywhere(const Case& problem, const GemmValues& values, const Values& expected);

// On the current device.
void expect_result(const Case& problem, const GemmValues& values, const Values& expected);

// Random cases, which are the same on every run.
void expect_right_on_random_cases(const Subject& subject, int count, std::uint64_t seed);

}  // namespace profiler::selftest
