// Each folder includes only those before it, only arch/ knows the hardware, Hopper's own kernel
// stays in its folder, and the tools reach kernels through runtime/.
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace {

namespace fs = std::filesystem;

// A file may include those of its own folder, and those of any folder with a lower level.
struct Folder {
  std::string_view path;  // From the repository's root. The longest one that matches applies.
  int level;
};

constexpr Folder folders[] = {
    {.path = "include/ck/core/", .level = 0},
    {.path = "include/ck/arch/", .level = 1},
    {.path = "include/ck/tile/", .level = 2},
    {.path = "include/ck/kernel/common/", .level = 3},
    {.path = "include/ck/kernel/wave/", .level = 4},
    {.path = "include/ck/kernel/hopper/", .level = 4},
    {.path = "include/ck/kernel/permute/", .level = 4},
    {.path = "include/ck/kernel/experts/", .level = 4},
    {.path = "include/ck/kernel/quantize/", .level = 4},
    {.path = "include/ck/host/", .level = 5},
    {.path = "include/ck/", .level = 6},  // The entry headers.
    {.path = "runtime/", .level = 7},
    {.path = "runtime/c/", .level = 8},
    {.path = "runtime/client/", .level = 8},
    {.path = "profiler/support/", .level = 8},
    {.path = "profiler/problem/", .level = 9},
    {.path = "profiler/lists/", .level = 10},
    {.path = "profiler/verify/", .level = 10},
    {.path = "profiler/model/", .level = 10},
    {.path = "profiler/peers/", .level = 11},
    {.path = "profiler/selftest/", .level = 11},
    {.path = "profiler/time/", .level = 12},
    {.path = "profiler/results/", .level = 13},
    {.path = "profiler/tune/", .level = 14},
    {.path = "profiler/commands/", .level = 15},
    {.path = "profiler/", .level = 16},  // main.cpp.
};

constexpr std::string_view library = "include/ck/";
constexpr std::string_view arch = "include/ck/arch/";
constexpr std::string_view nvidia = "include/ck/arch/nvidia/";
constexpr std::string_view hopper = "include/ck/kernel/hopper/";
constexpr std::string_view profiler = "profiler/";
constexpr std::string_view client = "runtime/client/";
constexpr std::string_view c_api = "runtime/c/";
constexpr int most_files_that_mention_hopper = 3;

// The text of each file, by its path from the repository's root.
using Tree = std::map<std::string, std::string>;

// Null for a file in a folder that the table lacks, and for a loose one in the profiler.
const Folder* folder_of(std::string_view file) {
  const Folder* best = nullptr;
  for (const Folder& folder : folders) {
    if (!file.starts_with(folder.path)) continue;
    if (folder.path == library && file.find('/', library.size()) != file.npos) continue;
    if (folder.path == profiler && file != "profiler/main.cpp") continue;
    if (best == nullptr || folder.path.size() > best->path.size()) best = &folder;
  }
  return best;
}

bool has_word_starting(std::string_view text, std::string_view start) {
  for (auto at = text.find(start); at != text.npos; at = text.find(start, at + 1)) {
    if (at == 0 || std::isalnum(static_cast<unsigned char>(text[at - 1])) == 0) return true;
  }
  return false;
}

// Whether a header brings kernels with it. Tools get their kernels from runtime/ alone.
bool compiles_kernels(std::string_view header) {
  constexpr std::string_view headers[] = {
      "/arch/arch.hpp",     "/host/launch.hpp",  "/host/op.hpp",           "/host/permute.hpp",
      "/host/views.hpp",    "/kernel.hpp",       "ck/block.hpp",           "ck/gemm.hpp",
      "ck/permute.hpp",     "ck/tuning.hpp",     "ck/experts.hpp",         "ck/quantize.hpp",
      "/host/quantize.hpp", "/host/experts.hpp", "runtime/instantiate.hpp"};
  return std::ranges::any_of(headers, [&](std::string_view end) { return header.ends_with(end); });
}

// The path from the repository's root of what a file includes by this name.
std::string resolved(std::string_view file, std::string_view name) {
  std::string_view root = file.starts_with(profiler) ? profiler : "include/";
  if (name.starts_with("ck/"))
    root = name.starts_with("ck/client/") ? "runtime/client/include/" : "include/";
  if (name.starts_with("runtime/")) root = "";
  return std::string(root).append(name);
}

bool may_include(std::string_view file, std::string_view included) {
  const Folder* from = folder_of(file);
  const Folder* to = folder_of(included);
  if (from == nullptr || to == nullptr || included.contains("..")) return false;
  // The kernel that runs between timed launches is the profiler's own.
  if (file == "profiler/time/relu.cpp" && included == "include/ck/arch/arch.hpp") return true;
  if (file.starts_with(profiler) || file.starts_with(client) || file.starts_with(c_api)) {
    if (compiles_kernels(included)) return false;
  }
  if (included.starts_with(nvidia)) {
    return file.starts_with(nvidia) || file.starts_with(hopper) ||
           file == "include/ck/arch/arch.hpp";
  }
  return to == from || to->level < from->level;
}

bool is_allowed(std::string_view file, std::string_view line) {
  const std::string_view code = line.substr(0, line.find("//"));
  if (code.starts_with("#include") && (code.contains('"') || code.contains("<ck/"))) {
    const std::string_view path = code.substr(code.find_first_of("\"<") + 1);
    if (path.contains(".inc")) return true;  // Data that the build writes.
    return may_include(file, resolved(file, path.substr(0, path.find_first_of("\">"))));
  }
  return file.starts_with(arch) ||
         !(has_word_starting(code, "asm") || has_word_starting(code, "__builtin_amdgcn") ||
           has_word_starting(code, "__gfx"));
}

bool mentions_hopper(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text.contains("hopper") || text.contains("wgmma") || has_word_starting(text, "tma");
}

std::vector<std::string> breaches_in(const Tree& tree) {
  std::vector<std::string> breaches, mentions;
  for (const auto& [file, text] : tree) {
    if (folder_of(file) == nullptr) breaches.push_back(file + " is in no folder of the table");
    std::istringstream lines(text);
    bool in_raw_string = false;  // Such as the text of a tuning table.
    for (std::string line; std::getline(lines, line);) {
      in_raw_string = (in_raw_string || line.contains("R\"(")) && !line.contains(")\"");
      if (!in_raw_string && !is_allowed(file, line))
        breaches.emplace_back(file).append(": ").append(line);
    }
    if (file.starts_with(library) && !file.starts_with(arch) && !file.starts_with(hopper) &&
        mentions_hopper(text)) {
      mentions.push_back(file + " is one of too many files that mention Hopper, wgmma or TMA");
    }
  }
  if (std::ssize(mentions) > most_files_that_mention_hopper) {
    breaches.insert(breaches.end(), mentions.begin(), mentions.end());
  }
  return breaches;
}

TEST(Layering, HoldsInEveryFile) {
  const fs::path root = CK_SOURCE_DIR;
  if (!fs::exists(root / library)) GTEST_SKIP() << "the sources are not in " << root;
  Tree tree;
  for (const Folder& folder : folders) {
    for (const auto& entry : fs::recursive_directory_iterator(root / folder.path)) {
      const std::string name = entry.path().filename();
      if (!name.contains(".h") && !name.contains(".cpp")) continue;
      std::ostringstream text;
      text << std::ifstream(entry.path()).rdbuf();
      tree[entry.path().lexically_relative(root).generic_string()] = text.str();
    }
  }
  EXPECT_FALSE(tree.empty());
  for (const std::string& breach : breaches_in(tree)) ADD_FAILURE() << breach;
}

// Whether a library of one file, with this path within include/ck, keeps the rules.
bool passes(const std::string& file, const std::string& text) {
  return breaches_in({{std::string(library) + file, text}}).empty();
}

bool passes_including(const std::string& file, const std::string& included) {
  return passes(file, "#include \"ck/" + included + '"');
}

TEST(Layering, AFolderIncludesOnlyThoseBeforeIt) {
  EXPECT_TRUE(passes_including("kernel/wave/x.hpp", "kernel/wave/y.hpp"));
  EXPECT_TRUE(passes_including("kernel/wave/x.hpp", "kernel/common/y.hpp"));
  EXPECT_TRUE(passes_including("gemm.hpp", "host/y.hpp"));
  EXPECT_FALSE(passes_including("tile/x.hpp", "kernel/common/y.hpp"));
  EXPECT_FALSE(passes_including("kernel/common/x.hpp", "kernel/wave/y.hpp"));
  EXPECT_FALSE(passes_including("kernel/permute/x.hpp", "host/y.hpp"));
  EXPECT_FALSE(passes_including("host/x.hpp", "gemm.hpp"));
}

TEST(Layering, KernelsDoNotIncludeEachOther) {
  EXPECT_FALSE(passes_including("kernel/wave/x.hpp", "kernel/hopper/y.hpp"));
  EXPECT_FALSE(passes_including("kernel/hopper/x.hpp", "kernel/wave/y.hpp"));
  EXPECT_FALSE(passes_including("kernel/permute/x.hpp", "kernel/wave/y.hpp"));
}

TEST(Layering, ToolsAreSortedAndReachKernelsThroughTheRuntime) {
  const auto tool_passes = [](const std::string& file, const std::string& included) {
    return breaches_in({{file, "#include \"" + included + '"'}}).empty();
  };
  EXPECT_TRUE(tool_passes("profiler/time/x.cpp", "verify/y.hpp"));
  EXPECT_TRUE(tool_passes("profiler/time/x.cpp", "runtime/runtime.hpp"));
  EXPECT_TRUE(tool_passes("runtime/x.hpp", "ck/host/op.hpp"));
  EXPECT_FALSE(tool_passes("profiler/verify/x.cpp", "time/y.hpp"));
  EXPECT_FALSE(tool_passes("profiler/loose.cpp", "time/y.hpp"));
  EXPECT_FALSE(tool_passes("profiler/time/x.cpp", "ck/gemm.hpp"));
  EXPECT_FALSE(tool_passes("runtime/client/x.cpp", "runtime/instantiate.hpp"));
  EXPECT_FALSE(tool_passes("runtime/c/x.cpp", "ck/gemm.hpp"));
  EXPECT_FALSE(tool_passes("runtime/x.cpp", "ck/client/y.hpp"));
  EXPECT_FALSE(tool_passes("include/ck/gemm.hpp", "runtime/runtime.hpp"));
}

TEST(Layering, NoOtherSpellingOrFolderEscapes) {
  EXPECT_FALSE(passes("core/x.hpp", R"(#include "../arch/arch.hpp")"));
  EXPECT_FALSE(passes("core/x.hpp", "#include <ck/arch/arch.hpp>"));
  EXPECT_FALSE(passes_including("core/x.hpp", "core/../arch/arch.hpp"));
  EXPECT_FALSE(passes("kernel/other/x.hpp", ""));
}

TEST(Layering, OnlyArchKnowsTheHardware) {
  EXPECT_TRUE(passes("arch/x.hpp", R"(asm volatile("");)"));
  EXPECT_FALSE(passes("kernel/wave/x.hpp", R"(asm volatile("");)"));
  EXPECT_FALSE(passes("tile/x.hpp", "__builtin_amdgcn_s_barrier();"));
  EXPECT_FALSE(passes("gemm.hpp", "#if defined(__gfx942__)"));
}

TEST(Layering, OnlyHopperAndTheSeamIncludeNvidia) {
  EXPECT_TRUE(passes_including("kernel/hopper/x.hpp", "arch/nvidia/y.hpp"));
  EXPECT_TRUE(passes_including("arch/arch.hpp", "arch/nvidia/y.hpp"));
  EXPECT_FALSE(passes_including("arch/device.hpp", "arch/nvidia/y.hpp"));
  EXPECT_FALSE(passes_including("kernel/wave/x.hpp", "arch/nvidia/y.hpp"));
  EXPECT_FALSE(passes_including("host/x.hpp", "arch/nvidia/y.hpp"));
}

TEST(Layering, AtMostThreeOtherFilesMentionHopper) {
  Tree tree{{"include/ck/host/a.hpp", "// Hopper"}, {"include/ck/host/b.hpp", "Family::wgmma"},
            {"include/ck/host/c.hpp", "TmaCopy"},   {"include/ck/host/d.hpp", "bitmap"},
            {"include/ck/arch/e.hpp", "wgmma"},     {"include/ck/kernel/hopper/f.hpp", "wgmma"}};
  EXPECT_TRUE(breaches_in(tree).empty());
  for (const char* mention : {"// on HOPPER", "// WGMMA", "// by TMA"}) {
    tree["include/ck/tile/g.hpp"] = mention;
    EXPECT_EQ(breaches_in(tree).size(), 4) << mention;
  }
}

}  // namespace
