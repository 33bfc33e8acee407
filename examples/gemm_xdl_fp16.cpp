// fp16 on the matrix units, with B row-major too.
#include "variant.hpp"

constexpr ck::GemmConfig config{.tile = {256, 128, 32}, .waves = {4, 2}, .stages = 2};

int main(int argc, char** argv) {
  using enum ck::Order;
  return example::run_variant<ck::half_t, config, row_major, row_major>(argc, argv);
}
