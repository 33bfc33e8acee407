// Random permutations, of every rank.
#include <numeric>
#include <span>

#include "harness/numbers.hpp"
#include "selftest/cases.hpp"

namespace profiler::selftest {
namespace {

using ck::detail::chunk_bytes;
using ck::detail::Dimensions;

std::vector<int> draw_order(Draws& draws, int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 0; i < rank; ++i) std::swap(order[i], order[i + draws.below(rank - i)]);
  return order;
}

// Powers of two, which tiles are made of, their neighbours, and whole chunks.
void draw_lengths(Draws& draws, PermuteProblem& p) {
  std::int64_t budget = ck::detail::emulated ? 1 << 16 : 1 << 19;
  const bool whole_chunks = draws.one_in(2);
  int left = p.rank;
  for (const int i : draw_order(draws, p.rank)) {
    const int fair_bits = ck::detail::ceil_log2(budget) / left--;
    const int power = 1 << draws.below(fair_bits + 3);
    const int any = 1 + draws.below(power);
    const int length = whole_chunks ? draws.among({power, ck::detail::round_up(any, 8), 2})
                                    : draws.among({any, power, power - 1, power + 1, 2, 3});
    p.lengths[i] = std::clamp<std::int64_t>(length, 1, budget);
    budget /= p.lengths[i];
  }
  if (draws.one_in(64)) p.lengths[draws.below(p.rank)] = 0;
}

Dimensions draw_strides(Draws& draws, const PermuteProblem& p) {
  const int per_chunk = chunk_bytes / info(p.type).bytes;
  Dimensions strides{};
  std::int64_t next = draws.one_in(16) ? 2 : 1;
  for (const int i : draw_order(draws, p.rank)) {
    strides[i] = next;
    next *= std::max<std::int64_t>(p.lengths[i], 1);
    if (draws.one_in(2 * p.rank))
      next = draws.among({next + 1, (next / per_chunk + 1) * per_chunk});
  }
  return strides;
}

}  // namespace

PermuteCase draw_permute(DataType type, Draws& draws) {
  PermuteCase permute;
  PermuteProblem& p = permute.problem;
  p.type = type;
  p.rank = 1 + draws.below(ck::detail::max_rank);
  draw_lengths(draws, p);
  p.in_strides = draw_strides(draws, p);
  p.out_strides = draw_strides(draws, p);
  if (draws.one_in(8)) p.in_strides[draws.below(p.rank)] = draws.among({0, 0, 1});
  p.scale = draws.among({1.0, -1.0, 2.0, is_integer(type) ? 100.0 : 1.5});
  if (is_complex(type)) p.scale.imag = draws.among({0.0, -0.5});
  for (int* shift : {&permute.in_shift, &permute.out_shift}) {
    *shift = draws.among({0, 0, 0, chunk_bytes, part_bytes(type), chunk_bytes / 2});
  }
  permute.in_place = draws.one_in(16);
  if (permute.in_place) p.in_strides = p.out_strides;
  permute.data_seed = draws.below(1000);
  return permute;
}

}  // namespace profiler::selftest
