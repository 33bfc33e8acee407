// How this build compiles a kernel. CMake writes the definitions: see toolchain.cmake.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ck::inline v1::runtime::toolchain {

std::string compiler();

// They make a shared object, in a folder that holds headers().
std::vector<std::string> flags();

// The text of each header that kernels need, by its path in the repository. A program carries
// these, so it compiles the very headers that it was built from, wherever it is moved.
std::map<std::string, std::string_view> headers();

}  // namespace ck::inline v1::runtime::toolchain
