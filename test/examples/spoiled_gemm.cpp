// Hands the examples' check a product of ones, made on the host, with the fault that the first
// argument names. The other arguments are those of an example.
#include <string_view>

#include "support.hpp"

int main(int argc, char** argv) {
  if (argc < 2) return example::exit_usage;
  const std::string_view fault = argv[1];
  using enum ck::Order;
  auto host = example::HostGemm::from_arguments<float>(argc - 1, argv + 1, row_major, col_major);

  const auto k = static_cast<float>(host.k);
  const auto set = [&](std::int64_t row, std::int64_t col, float value) {
    std::memcpy(&host.c[(row * host.ldc + col) * sizeof value], &value, sizeof value);
  };
  for (std::int64_t row = 0; row < host.m; ++row) {
    for (std::int64_t col = 0; col < host.n; ++col) {
      const bool last = row == host.m - 1 && col == host.n - 1;
      const bool in_last_tile = row >= host.m - 16 && col >= host.n - 16;
      if (fault == "unwritten" && last) continue;
      const bool wrong = (fault == "element" && last) || (fault == "tile" && in_last_tile);
      set(row, col, wrong ? k - 1 : k);
    }
  }
  if (fault == "gap") set(0, host.n, k);

  const ck::GemmConfig config{.tile = {fault == "config" ? 0 : 64, 64, 16}, .waves = {2, 2}};
  return host.report<float>(config, [](auto...) { return ck::Status::error("the call failed"); });
}
