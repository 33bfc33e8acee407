// Hands the examples' check a quantised matrix of sevens, made on the host, with the fault that the
// argument names.
#include <string_view>
#include <vector>

#include "block_fp8.hpp"

int main(int argc, char** argv) {
  if (argc != 2) return example::exit_usage;
  const std::string_view fault = argv[1];
  constexpr int rows = 3, cols = 130;
  std::vector codes(std::size_t{rows} * cols, ck::float8_e4m3_t(448));
  std::vector scales(std::size_t{rows} * 2, 7.0F / 448);
  if (fault == "code") --codes.back().bits;
  if (fault == "scale") scales.back() *= 2;
  if (fault == "nan") scales.front() = NAN;

  example::BlockFp8<1> matrix(rows, cols);
  example::check(
      hipMemcpy(matrix.codes().view().data, codes.data(), codes.size(), hipMemcpyHostToDevice));
  example::check(hipMemcpy(matrix.scales().view().data, scales.data(),
                           scales.size() * sizeof(float), hipMemcpyHostToDevice));
  matrix.verify("sevens", [](int /*row*/, int /*col*/) { return 7; });
}
