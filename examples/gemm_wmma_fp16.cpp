// fp16 on the WMMA units of gfx1100 and gfx1201. On any other device the call says why it refuses.
#include "variant.hpp"

constexpr ck::GemmConfig config{
    .tile = {128, 128, 32}, .waves = {2, 2}, .family = ck::Family::wmma};

int main(int argc, char** argv) {
  using enum ck::Order;
  return example::run_variant<ck::half_t, config, row_major, col_major>(argc, argv);
}
