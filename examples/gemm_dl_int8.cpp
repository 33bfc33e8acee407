// int8 without matrix units. Accumulators are int32, and saturate when stored as int8.
#include "variant.hpp"

constexpr ck::GemmConfig config{.tile = {64, 128, 32}, .waves = {2, 2}, .family = ck::Family::dl};

int main(int argc, char** argv) {
  using enum ck::Order;
  return example::run_variant<std::int8_t, config, col_major, row_major>(argc, argv);
}
