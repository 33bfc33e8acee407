// The commands on kernels that are missing. Each table takes seconds to compile, so there are
// few, of the types with the smallest tables.
#include "runtime/toolchain.hpp"
#include "shell.hpp"

namespace profiler {
namespace {

class Compiling : public InEmptyFolder {
  void SetUp() override {
    InEmptyFolder::SetUp();
    const ck::Status& status = ck::detail::current_device().status;
    if (!status) GTEST_SKIP() << status.message();
    std::ofstream("list.csv") << "M,N,K,type,out_type,bias,beta,activation\n"
                                 "9,8,7,f64,,1,0.1,relu\n8,8,8,f16,,,,\n";
  }
};

const std::string f64_table = "f64-f64-f64-RC-fused-plus_scaled_f64-plus_f64-relu";
const std::string with_compiler =
    " --cache cache --compiler '" + runtime::toolchain::compiler() + "'";

TEST_F(Compiling, ARowWithoutKernelsIsAnErrorAndIsNotStored) {
  const Output sweep = profiler("sweep list.csv --db a.db --resume");
  EXPECT_TRUE(gives(sweep, 2, "list.csv:2: error: the kernels " + f64_table + " are missing"));
  EXPECT_TRUE(holds(sweep.err, "ckProfiler compile --kernels " + f64_table));
  EXPECT_TRUE(holds(sweep.out, "1 problem: 1 verified"));
  EXPECT_TRUE(gives(profiler("report a.db"), 0, "1 problem: 1 verified"));
  std::ofstream("permute.csv") << "lengths,in_order,out_order,type\n8 16,0 1,1 0,c64\n";
  EXPECT_TRUE(
      gives(profiler("sweep permute.csv"), 2, "permute.csv:2: error: the kernels permute-c64"));
}

TEST_F(Compiling, NothingIsCompiledToListToExplainOrForAnotherShard) {
  EXPECT_TRUE(gives(profiler("sweep list.csv --list" + with_compiler), 0, "epilogue=+0.1*f64"));
  EXPECT_TRUE(gives(profiler("explain 8 8 8 --type e5m2 --layout 3"), 0, "pick: "));
  EXPECT_TRUE(gives(profiler("sweep list.csv --instance none" + with_compiler), 2, "--instance"));
  EXPECT_TRUE(gives(profiler("sweep list.csv --shard 1/2" + with_compiler), 0, "f16 RCR 8x8x8"));
  EXPECT_FALSE(fs::exists("cache"));
}

// No packaged table has this instance.
TEST_F(Compiling, InstanceTakesAnyOfTheProblemsOwn) {
  std::ofstream("mixed.csv") << "M,N,K,a_type,b_type,out_type\n8,8,8,int8,bf16,f32\n";
  const Output explained = profiler("explain 8 8 8 --type int8 --b-type bf16 --out-type f32");
  const std::string name = words_of(lines_with(explained.out, "_int8xbf16_").at(0)).at(0);
  EXPECT_TRUE(gives(profiler("sweep mixed.csv --instance " + name), 2, "are missing"));
}

TEST_F(Compiling, ACacheThatIsFilledAheadServesWithoutACompiler) {
  if (CK_CROSS_COMPILED) GTEST_SKIP() << "it runs the build's compiler";
  const std::string chip = " --target " + ck::detail::current_device().chip;
  const Output filled =
      profiler("compile list.csv --selftest --kernels permute-f32" + chip + with_compiler);
  ASSERT_TRUE(gives(filled, 0, "compiling 1 table"));
  EXPECT_TRUE(
      gives(profiler("sweep list.csv --init reals --cache cache"), 0, "2 problems: 2 verified"));
}

// It passes for a compiler, and notes what it is asked for.
TEST_F(Compiling, Fp8IsTheFlavourOfEachTarget) {
  if (CK_CROSS_COMPILED) GTEST_SKIP() << "it runs a script";
  std::ofstream("compiler") << "#!/bin/sh\n[ \"$1\" = --version ] || echo >kernel.so\n";
  fs::permissions("compiler", fs::perms::owner_all);
  const Output output = profiler("compile onnx --type fp8 --cache cache --compiler ./compiler");
  EXPECT_EQ(output.status, 0) << output.err;
  const std::string entries = shell("ls cache/*").out;
  bool fnuz = false, ocp = false;
  ck::detail::for_each_built_chip([&](std::string_view chip) {
    const bool is_old = chip == "gfx908" || chip == "gfx90a" || chip == "gfx942";
    fnuz = fnuz || is_old || chip == "gfx9-4-generic";
    ocp = ocp || !is_old;
  });
  EXPECT_EQ(bool(holds(entries, "e4m3fnuz-e4m3fnuz-e4m3fnuz-RC")), fnuz) << entries;
  EXPECT_EQ(bool(holds(entries, "e4m3-e4m3-e4m3-RC")), ocp) << entries;
}

}  // namespace
}  // namespace profiler
