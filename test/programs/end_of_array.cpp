// A loop like the emulator's over accumulators, on rows that end where the memory does. On a CPU
// with AVX-512, GCC 16 makes it crash without the flag that our CMake target gives.
#include <sys/mman.h>

#include <numeric>
#include <vector>

namespace {

constexpr int row = 16, taken = 4, most_rows = 40;

[[gnu::noinline]] void gather(float* __restrict to, const float* __restrict from, int rows) {
  for (int i = 0; i < rows; ++i, to += taken, from += row) {
    for (int j = 0; j < taken; ++j) to[j] = from[j];
  }
}

}  // namespace

int main() {
  constexpr int page = 4096, floats = page / sizeof(float);
  auto* const begin = static_cast<float*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  float* const end = begin + floats;
  if (mprotect(end, page, PROT_NONE) != 0) return 1;
  std::iota(begin, end, 0.F);

  std::vector<float> gathered(taken * most_rows);
  for (int rows = 1; rows <= most_rows; ++rows) {
    gather(gathered.data(), end - rows * row + (row - taken), rows);
    if (gathered[rows * taken - 1] != end[-1]) return 1;
  }
}
