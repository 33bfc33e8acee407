#include "support.hpp"

namespace profiler::selftest {
namespace {

Storage lay_out(Order order, std::int64_t rows, std::int64_t cols, int unit = 1) {
  const bool by_rows = order == Order::row_major;
  const std::int64_t ld = ck::detail::round_up(by_rows ? cols : rows, unit);
  return {order, ld, ld * (by_rows ? rows : cols)};
}

GemmCase with_aligned_inputs(GemmCase gemm) {
  GemmProblem& p = gemm.problem;
  const auto align = [&](Storage& storage, std::int64_t rows, std::int64_t cols) {
    const Storage padded =
        lay_out(storage.order, rows, cols, ck::detail::chunk_bytes / info(p.input).bytes);
    storage.ld = padded.ld;
    if (storage.batch_stride != 0) storage.batch_stride = padded.batch_stride;
  };
  align(p.a, p.m, p.k);
  align(p.b, p.k, p.n);
  gemm.shifts.a = gemm.shifts.b = 0;
  return gemm;
}

}  // namespace

void DeviceTest::SetUp() {
  int count = 0;
  if (!emulated && (hipGetDeviceCount(&count) != hipSuccess || count == 0)) {
    GTEST_SKIP() << "there is no GPU";
  }
  if (emulated) use_device(0);
}

testing::AssertionResult contains(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" does not say \"" << part << '"';
}

testing::AssertionResult succeeds(const ck::Status& status) {
  return status ? testing::AssertionSuccess() : testing::AssertionFailure() << status.message();
}

testing::AssertionResult is_right(const Case& any, Fit fit) {
  const std::string fault = fault_in(any, fit);
  if (fault.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << fault << "\n" << describe(any);
}

GemmCase packed(DataType type, std::int64_t m, std::int64_t n, std::int64_t k, int layout,
                std::int64_t batch) {
  const Storage output = lay_out(Order::row_major, m, n);
  return {.problem = {type, type, m, n, k, batch, lay_out(a_order(layout), m, k),
                      lay_out(b_order(layout), k, n), output, output},
          .in_place = true};
}

GemmCase fitted_to(const GemmInstance& instance, std::int64_t m, std::int64_t n, std::int64_t k) {
  const ck::detail::Signature signature = instance.plan.signature;
  GemmCase gemm = packed(signature.input, m, n, k, layout_code(signature));
  gemm.instance = &instance;
  return instance.plan.config.aligned ? with_aligned_inputs(gemm) : gemm;
}

GemmCase split(GemmCase gemm, int slices) {
  gemm.split_k = gemm.workspace_slices = slices;
  return gemm;
}

bool accepts(const GemmInstance& instance, const GemmCase& gemm) {
  alignas(256) static std::byte base[256];
  const ck::detail::GemmCall call{gemm.problem, base + gemm.shifts.a, base + gemm.shifts.b};
  return instance.refusal(canonical(call), current_device().target) == nullptr;
}

void for_each_device(const std::function<void()>& body) {
  for (int index = 0; index < device_count(); ++index) {
    SCOPED_TRACE(use_device(index).chip);
    body();
  }
}

void for_each_kernel(const GemmCase& gemm, const std::function<void(const GemmCase&)>& body) {
  const auto run = [&](GemmCase variant, const GemmInstance* instance) {
    if (instance != nullptr && !accepts(*instance, variant)) return false;
    variant.instance = instance;
    SCOPED_TRACE(describe(variant));
    body(variant);
    return true;
  };
  for_each_device([&] {
    run(gemm, nullptr);
    for (const GemmInstance& instance : built_instances(gemm.problem.signature())) {
      if (!run(gemm, &instance)) run(with_aligned_inputs(gemm), &instance);
    }
  });
}

void expect_right_everywhere(const GemmCase& gemm, Fit fit) {
  for_each_kernel(gemm, [fit](const GemmCase& one) { EXPECT_EQ(fault_in(one, fit), ""); });
}

void expect_everywhere(const GemmCase& gemm, const GemmValues& values, const Values& expected) {
  for_each_kernel(gemm, [&](const GemmCase& one) { expect_result(one, values, expected); });
}

void expect_result(const GemmCase& gemm, const GemmValues& values, const Values& expected) {
  const GemmTrial trial(gemm, values);
  ASSERT_TRUE(succeeds(trial.launch()));
  EXPECT_EQ(trial.output(), expected);  // As given, where difference() would round it first.
  EXPECT_EQ(trial.difference(expected), "");
}

void expect_right_on_random_cases(const GemmInstance& instance, int count, std::uint64_t seed) {
  for (int index = 0; index < count; ++index) {
    Draws draws(seed, index);
    ASSERT_TRUE(is_right(draw_gemm_for(instance, draws)));
  }
}

}  // namespace profiler::selftest
