// A libFuzzer target: the readers may refuse any text, but only by reporting it, and every problem
// that they accept is valid.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "lists/lists.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const profiler::List list = profiler::read_list_text(std::string(data, data + size), "fuzz", {});
  if (list.problems.empty() && list.errors.empty()) std::abort();
  for (const profiler::Problem& problem : list.problems) {
    if (!validate(problem)) std::abort();
  }
  return 0;
}
