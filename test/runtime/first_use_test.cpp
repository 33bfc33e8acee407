// From a key to running kernels, with the real compiler. Only the few kernels are built in here.
#include <gmock/gmock.h>

#include <cstdio>
#include <vector>

#include "ck/host/select.hpp"
#include "runtime/runtime.hpp"
#include "support.hpp"

namespace {

using namespace ck::runtime;
using testing::ExitedWithCode;

// Prints 2 * A * B - 3 * bias after ReLU, for A of 1 x 2 and B of 2 x 2, in f64.
void print_product() {
  const double host[] = {1, 2, /* B */ 3, 4, 5, 6, /* bias */ 0.1, 20, /* D */ -1, -1};
  double* x = nullptr;
  double d[2]{};
  ASSERT_EQ(hipMalloc(&x, sizeof(host)), hipSuccess);
  ASSERT_EQ(hipMemcpy(x, host, sizeof(host), hipMemcpyHostToDevice), hipSuccess);
  const ck::detail::Storage rows{ck::Order::row_major, 2};
  const Formula formula{{{.factor = -3}}, Activation::relu};
  ck::detail::GemmCall call{{DataType::f64, DataType::f64, 1, 2, 2, 1, rows, rows, rows, rows, 2},
                            x,
                            x + 2,
                            nullptr,
                            x + 8};
  call.problem.fused = true;
  call.problem.extras[call.problem.extra_count++] = {DataType::f64, 0, 1};
  call.extras[0] = x + 6;
  call.functor = &formula;
  try {
    const ck::Status status = run_best(instances(key_of(call.problem, formula)), call);
    ASSERT_EQ(hipMemcpy(d, x + 8, sizeof(d), hipMemcpyDeviceToHost), hipSuccess);
    std::fprintf(stderr, "%s%.12g %.12g\n", status.message().c_str(), d[0], d[1]);
  } catch (const MissingKernels& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  ASSERT_EQ(hipFree(x), hipSuccess);
}

class FirstUse : public InFolder {
 protected:
  // The runtime is configured once, so each use needs a new process.
  [[noreturn]] void use(const char* compiler, void (*work)()) const {
    configure({.compiler = compiler, .cache = home_ / "cache"});
    if (!ck::detail::current_device().status) std::_Exit(no_device);
    work();
    std::_Exit(HasFailure() ? 1 : 0);
  }

  void SetUp() override {
    bool has_device = false;
    const auto note = [&](int status) {
      has_device = ExitedWithCode(0)(status);
      return true;
    };
    EXPECT_EXIT(use("absent", [] {}), note, "");
    if (!has_device) GTEST_SKIP() << "there is no device";
  }

  static constexpr int no_device = 77;
};

TEST_F(FirstUse, CompilesOnceAndThenNeedsNoCompiler) {
  EXPECT_EXIT(use("absent", print_product), ExitedWithCode(0),
              "cannot run the compiler absent.*`ckProfiler compile --kernels "
              "f64-f64-f64-RR-fused-plus_scaled_f64-relu --cache DIR`");
  EXPECT_EXIT(use("", print_product), ExitedWithCode(0), "compiling 1/1: f64.*\n25.7 0\n$");
  EXPECT_EXIT(use("", print_product), ExitedWithCode(0), "^25.7 0\n$");
  EXPECT_EXIT(use("absent", print_product), ExitedWithCode(0), "^25.7 0\n$");
}

TEST_F(FirstUse, ACompilerThatFailsIsNamedAndRunsOnce) {
  const auto twice = [] {
    print_product();
    print_product();
  };
  // `true` has a version, and makes no file.
  EXPECT_EXIT(use("true", twice), ExitedWithCode(0),
              "^ckgemm: compiling[^\n]*\ncompiling 1/1[^\n]*\n"
              "(the kernels [^\n]*does not compile: see [^\n]*\n){2}$");
}

TEST_F(FirstUse, BuiltInKernelsTouchNoCache) {
  const auto work = [] { EXPECT_FALSE(instances(key_of(GemmProblem())).empty()); };
  EXPECT_EXIT(use("absent", work), ExitedWithCode(0), "^$");
  EXPECT_FALSE(fs::exists(home_ / "cache"));
}

}  // namespace
