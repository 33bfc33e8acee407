// A whole layer of routed experts, from each token's choices and their weights, in four kernels.
// The host never reads the routes, so these calls could be captured in one graph.
#include <ck/experts.hpp>
#include <ck/gemm.hpp>

#include "arrays.hpp"

using example::check;
using Halves = example::Array<ck::half_t>;

constexpr ck::GemmConfig config{.tile = {32, 64, 32}};

int main() {
  constexpr int tokens = 30, top_k = 2, experts = 5, width = 64, inner = 48;
  std::vector<std::int32_t> chosen(std::size_t{tokens} * top_k);  // A router's kernel would choose.
  for (int i = 0; i < tokens * top_k; ++i) chosen[i] = i * i % experts;
  const example::Array<std::int32_t> ids(tokens, top_k, chosen);
  const example::Array<float> weights(tokens, top_k);
  const Halves x(tokens, width), w13(experts * 2 * inner, width, 0.3F),
      w2(experts * width, inner, 0.2F);
  const auto each_w13 = ck::col_major(w13.view().data, width, std::int64_t{2} * inner)
                            .batched(experts, std::int64_t{2} * inner * width);
  const auto each_w2 =
      ck::col_major(w2.view().data, inner, width).batched(experts, std::int64_t{width} * inner);

  ck::Routes routes{.tokens = tokens, .top_k = top_k, .experts = experts};
  routes.memory_bytes = routes.bytes_needed();
  check(hipMalloc(&routes.memory, routes.memory_bytes));
  Halves hidden(tokens * top_k, inner), rows(tokens * top_k, width), y(tokens, width);

  check(ck::route(ids.view(), routes));
  check(ck::gemm<config>(ck::by_expert(ck::gathered(x.view(), routes), routes),
                         ck::gated_joined(each_w13), hidden.view(), ck::silu()));
  check(ck::gemm<config>(ck::by_expert(hidden.view(), routes), each_w2, rows.view()));
  check(ck::combine(rows.view(), weights.view(), routes, y.view()));

  y.verify("y", [&](int token, int col) {
    double sum = 0;
    for (int choice = 0; choice < top_k; ++choice) {
      const int expert = chosen[token * top_k + choice], first = expert * 2 * inner;
      for (int i = 0; i < inner; ++i) {
        const double gate = x.dot(token, w13, first + i), up = x.dot(token, w13, first + inner + i);
        sum += weights(token, choice) * gate / (1 + std::exp(-gate)) * up *
               w2(expert * width + col, i);
      }
    }
    return sum;
  });
  check(hipFree(routes.memory));
}
