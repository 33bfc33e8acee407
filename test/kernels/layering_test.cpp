// Each folder of include/ck builds only on those before it, and only arch/ knows the hardware.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace {

namespace fs = std::filesystem;

constexpr std::string_view layers[] = {"core/", "arch/", "tile/", "kernel/", "host/"};

// The entry headers come after all folders.
auto layer_of(std::string_view header) {
  return std::ranges::find_if(layers, [&](auto folder) { return header.starts_with(folder); });
}

bool has_word_starting(std::string_view code, std::string_view start) {
  for (auto at = code.find(start); at != code.npos; at = code.find(start, at + 1)) {
    if (at == 0 || std::isalnum(code[at - 1]) == 0) return true;
  }
  return false;
}

// `header` is a path within include/ck.
bool is_allowed(std::string_view header, std::string_view line) {
  const std::string_view code = line.substr(0, line.find("//"));
  if (code.starts_with("#include") && code.find('"') != code.npos) {
    const std::string_view path = code.substr(code.find('"') + 1);
    return path.starts_with("ck/") && layer_of(path.substr(3)) <= layer_of(header);
  }
  return header.starts_with("arch/") ||
         !(has_word_starting(code, "asm") || has_word_starting(code, "__builtin_amdgcn") ||
           has_word_starting(code, "__gfx"));
}

TEST(Layering, HoldsInEveryHeader) {
  const fs::path root = CK_SOURCE_DIR "/include/ck";
  if (!fs::exists(root)) GTEST_SKIP() << "the sources are not in " << root;
  int lines = 0;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    const std::string header = entry.path().lexically_relative(root).generic_string();
    std::ifstream in(entry.path());
    for (std::string line; std::getline(in, line); ++lines) {
      EXPECT_TRUE(is_allowed(header, line)) << header << ": " << line;
    }
  }
  EXPECT_GT(lines, 0);
}

TEST(Layering, RuleRejectsEachKindOfBreach) {
  EXPECT_FALSE(is_allowed("tile/copy.hpp", R"(#include "ck/kernel/common/config.hpp")"));
  EXPECT_FALSE(is_allowed("device/op.hpp", R"(#include "ck/gemm.hpp")"));
  EXPECT_FALSE(is_allowed("core/math.hpp", R"(#include "../arch/arch.hpp")"));
  EXPECT_FALSE(is_allowed("gemm/pipeline.hpp", R"(  asm volatile("");)"));
  EXPECT_FALSE(is_allowed("gemm/pipeline.hpp", "  __builtin_amdgcn_s_barrier();"));
  EXPECT_FALSE(is_allowed("gemm.hpp", "#if defined(__gfx942__)"));
}

}  // namespace
