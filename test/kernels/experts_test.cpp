// Routing tokens to experts, adding their results back, and a whole layer in one graph.
#include "ck/experts.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "ck/gemm.hpp"
#include "layers.hpp"

namespace profiler::selftest::layers {
namespace {

using ck::col_major;
using ck::row_major;
using std::int32_t;
using std::int64_t;

using Experts = DeviceTest;

constexpr int32_t garbage = 0x5a5a5a5a;

// Routes whose memory holds garbage.
struct OwnedRoutes {
  ck::Routes routes;
  OnDevice<int32_t> memory;

  OwnedRoutes(int64_t tokens, int64_t top_k, int64_t experts)
      : routes{tokens, top_k, experts},
        memory(std::vector<int32_t>(routes.bytes_needed() / sizeof(int32_t), garbage)) {
    routes.memory = memory.get();
    routes.memory_bytes = routes.bytes_needed();
  }

  [[nodiscard]] std::vector<int32_t> read(const int32_t* array, int64_t count) const {
    const std::vector<int32_t> all = memory.read();
    const auto first = all.begin() + (array - memory.get());
    return {first, first + count};
  }
};

// Compares ck::route with the standard library's sort. Each token's ids are followed by
// `gap` that are not to be read.
template <class Id, class F>
void expect_sorted(int tokens, int top_k, int experts, const F& draw, int gap = 0) {
  SCOPED_TRACE(testing::Message() << tokens << " x " << top_k << " of " << experts);
  const int ld = top_k + gap, choices = tokens * top_k;
  const std::vector<Id> ids = drawn<Id>(int64_t{tokens} * ld, choices, draw);
  const auto id_of = [&](int choice) { return ids[choice / top_k * ld + choice % top_k]; };
  std::vector<int32_t> order, counts(experts), row_tokens(choices, -1), choice_rows(choices, -1);
  for (int choice = 0; choice < choices; ++choice) {
    if (id_of(choice) >= 0 && id_of(choice) < experts) order.push_back(choice);
  }
  std::sort(order.begin(), order.end(),
            [&](int x, int y) { return std::pair(id_of(x), x) < std::pair(id_of(y), y); });
  for (int row = 0; row < std::ssize(order); ++row) {
    ++counts[id_of(order[row])];
    row_tokens[row] = order[row] / top_k;
    choice_rows[order[row]] = row;
  }

  const OnDevice<Id> given(ids);
  const OwnedRoutes owned(tokens, top_k, experts);
  const ck::Routes& routes = owned.routes;
  ASSERT_TRUE(
      succeeds(ck::route(row_major(given.get(), tokens, top_k, ld), routes, thread_stream())));
  EXPECT_TRUE(has_bits(owned.read(routes.counts(), experts), counts));
  EXPECT_TRUE(has_bits(owned.read(routes.row_tokens(), choices), row_tokens));
  EXPECT_TRUE(has_bits(owned.read(routes.choice_rows(), choices), choice_rows));
}

// Ids from `first` on, of which there are so many.
auto ids_from(int first, int count) {
  return [=](std::mt19937& engine) { return first + static_cast<int>(engine() % count); };
}

TEST_F(Experts, RouteIsAStableSort) {
  for_each_wave_size([] {
    expect_sorted<int32_t>(16, 8, 64, ids_from(0, 64));
    expect_sorted<int32_t>(1, 1, 1, ids_from(0, 1));
    expect_sorted<int32_t>(700, 3, 5, ids_from(3, 1));  // All take one expert.
    expect_sorted<int64_t>(345, 6, 256, ids_from(0, 256), 5);
    expect_sorted<int32_t>(150, 7, 1000, ids_from(0, 1000));
    expect_sorted<int32_t>(0, 8, 300, ids_from(0, 1));
    expect_sorted<int32_t>(5, 0, 3, ids_from(0, 1));
  });
}

TEST_F(Experts, AnIdOutOfRangeGetsNoRow) {
  for_each_wave_size([] {
    expect_sorted<int32_t>(300, 4, 7, ids_from(-3, 13));
    expect_sorted<int32_t>(300, 4, 257, ids_from(-100, 700));
    expect_sorted<int32_t>(9, 2, 4, ids_from(4, 1));
    expect_sorted<int64_t>(50, 2, 4, [](std::mt19937& engine) {
      constexpr int64_t ids[] = {2, INT64_MIN, INT64_MAX, INT32_MAX, (int64_t{1} << 32) + 1, -1, 0};
      return ids[engine() % std::size(ids)];
    });
  });
}

// The first has enough choices for a workgroup to load a whole batch of ids without bounds. The
// others take two launches, and the last has several rounds in each workgroup.
TEST_F(Experts, RouteTakesManyChoices) {
  expect_sorted<int32_t>(2100, 8, 64, ids_from(-1, 66));
  expect_sorted<int64_t>(4100, 8, 300, ids_from(-1, 302), 1);
  expect_sorted<int32_t>(22000, 6, 9, ids_from(0, 10));
}

// The reference has the same order of additions, so the bits must be equal. The weights of choices
// without a row are NaN, and so are the rows that no choice has.
template <class In, class Weight, class Out>
void expect_combined(int top_k, int cols, int ld, int shift = 0) {
  SCOPED_TRACE(testing::Message() << "top " << top_k << ", " << cols << " columns of " << ld);
  constexpr int tokens = 7, experts = 5;
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const int choices = tokens * top_k;
  const OnDevice<int32_t> ids(drawn<int32_t>(choices, 1, ids_from(-1, experts + 1)));
  const OwnedRoutes owned(tokens, top_k, experts);
  const ck::Routes& routes = owned.routes;
  ASSERT_TRUE(succeeds(ck::route(row_major(ids.get(), tokens, top_k), routes, thread_stream())));
  const std::vector<int32_t> choice_rows = owned.read(routes.choice_rows(), choices);

  std::uniform_real_distribution<float> any(-1, 1);
  std::vector<In> rows = drawn<In>(shift + choices * ld, 2, std::ref(any));
  std::vector<Weight> weights = drawn<Weight>(choices, 3, std::ref(any));
  const auto unused = std::count(choice_rows.begin(), choice_rows.end(), -1);
  std::fill(rows.end() - unused * ld, rows.end(), static_cast<In>(nan));
  std::vector<Out> expected(tokens * ld, static_cast<Out>(7.0F));
  const OnDevice<Out> output(expected);
  for (int i = 0; i < tokens * cols; ++i) {
    const int token = i / cols, col = i % cols;
    float sum = 0;
    for (int choice = 0; choice < top_k; ++choice) {
      const int row = choice_rows[token * top_k + choice];
      Weight& weight = weights[choice * tokens + token];
      if (row < 0) weight = static_cast<Weight>(nan);
      if (row < 0) continue;
      sum = std::fma(static_cast<float>(weight), static_cast<float>(rows[shift + row * ld + col]),
                     sum);
    }
    expected[token * ld + col] = static_cast<Out>(sum);
  }

  const OnDevice<In> given_rows(rows);
  const OnDevice<Weight> given_weights(weights);
  ASSERT_TRUE(succeeds(ck::combine(row_major(given_rows.get() + shift, choices, cols, ld),
                                   col_major(given_weights.get(), tokens, top_k), routes,
                                   row_major(output.get(), tokens, cols, ld), thread_stream())));
  EXPECT_TRUE(has_bits(output.read(), expected));
}

TEST_F(Experts, CombineAddsInTheOrderOfTheChoices) {
  using ck::bfloat16_t, ck::half_t;
  for_each_wave_size([] {
    expect_combined<bfloat16_t, float, bfloat16_t>(8, 520, 528);
    expect_combined<bfloat16_t, float, bfloat16_t>(3, 77, 80);
    expect_combined<bfloat16_t, float, bfloat16_t>(3, 64, 64, 1);
    expect_combined<bfloat16_t, float, bfloat16_t>(0, 8, 8);
    expect_combined<half_t, half_t, float>(19, 72, 72);
    expect_combined<half_t, half_t, float>(2, 72, 73);
    expect_combined<float, bfloat16_t, half_t>(9, 260, 264);
  });
}

// Its numbers are whole and small, so every sum is exact.
TEST_F(Experts, ALayerReplaysWithOtherRoutes) {
  using ck::half_t;
  constexpr int tokens = 21, top_k = 3, experts = 6, width = 32, inner = 40;
  static constexpr ck::GemmConfig config{.tile = {32, 64, 32}, .stages = 1};
  const auto x = whole_numbers<half_t>(tokens * width, 1, 1);
  const auto w13 = whole_numbers<half_t>(experts * 2 * inner * width, 1, 2);
  const auto w2 = whole_numbers<half_t>(experts * width * inner, 1, 3);
  const auto dot = [](const auto* a, const half_t* b, int k) {
    return std::inner_product(a, a + k, b, 0.0F, std::plus{}, [](auto p, half_t q) {
      return static_cast<float>(p) * static_cast<float>(q);
    });
  };
  const auto layer = [&](const std::vector<int32_t>& ids, const std::vector<float>& weights) {
    std::vector<float> y(tokens * width), hidden(inner);
    for (int choice = 0; choice < tokens * top_k; ++choice) {
      const int token = choice / top_k, expert = ids[choice];
      if (expert < 0 || expert >= experts) continue;
      for (int i = 0; i < inner; ++i) {
        const half_t* const gate = &w13[(expert * 2 * inner + i) * width];
        hidden[i] = std::max(dot(&x[token * width], gate, width), 0.0F) *
                    dot(&x[token * width], gate + inner * width, width);
      }
      for (int i = 0; i < width; ++i) {
        y[token * width + i] +=
            weights[choice] * dot(hidden.data(), &w2[(expert * width + i) * inner], inner);
      }
    }
    return y;
  };

  for_each_wave_size([&] {
    const OwnedRoutes owned(tokens, top_k, experts);
    const ck::Routes& routes = owned.routes;
    const int64_t rows = routes.rows();
    const OnDevice<half_t> given_x(x), given_w13(w13), given_w2(w2);
    const OnDevice<half_t> hidden(std::vector<half_t>(rows * inner));
    const OnDevice<int32_t> ids{std::vector<int32_t>(rows)};
    const OnDevice<float> weights{std::vector<float>(rows)}, down(std::vector<float>(rows * width));
    const OnDevice<float> y(std::vector<float>(tokens * width));
    const auto h = row_major(hidden.get(), rows, inner);
    const auto d = row_major(down.get(), rows, width);
    const ck::GemmOptions options{.stream = thread_stream(), .split_k = 1};
    const auto up_projection = [&](int source_rows, int matrices) {
      const auto both = col_major(given_w13.get(), width, 2 * inner);
      return ck::gemm<config>(
          ck::by_expert(ck::gathered(row_major(given_x.get(), source_rows, width), routes), routes),
          ck::gated_joined(both.batched(matrices, 2 * inner * width)), h, ck::relu(), options);
    };
    const Captured graph([&] {
      ck::Status status = ck::route(row_major(ids.get(), tokens, top_k), routes, options.stream);
      if (status) status = up_projection(tokens, experts);
      if (!status) return status;
      status = ck::gemm<config>(
          ck::by_expert(h, routes),
          col_major(given_w2.get(), inner, width).batched(experts, width * inner), d, options);
      if (!status) return status;
      return ck::combine(d, row_major(weights.get(), tokens, top_k), routes,
                         row_major(y.get(), tokens, width), options.stream);
    });
    EXPECT_EQ(graph.launches(), 4);

    // All experts; a single one; some ids out of range; and only such ids.
    for (const auto& [first, count] : {std::pair{0, experts}, {4, 1}, {-2, experts + 4}, {-1, 1}}) {
      const auto new_ids = drawn<int32_t>(rows, count, ids_from(first, count));
      const auto new_weights = whole_numbers<float>(rows, 4, count);
      ids.write(new_ids);
      weights.write(new_weights);
      graph.replay();
      EXPECT_EQ(y.read(), layer(new_ids, new_weights)) << "ids from " << first;
    }
    EXPECT_TRUE(is_refused(up_projection(tokens - 1, experts), "21 tokens, but A has 20 rows"));
    EXPECT_TRUE(is_refused(up_projection(tokens, experts - 1), "6 experts, but B has 5 matrices"));
  });
}

TEST_F(Experts, BadCallsAreRefusedAndWriteNothing) {
  using ck::bfloat16_t;
  const OwnedRoutes owned(4, 2, 3);
  const ck::Routes& routes = owned.routes;
  const OnDevice<int32_t> id_memory(std::vector<int32_t>(8));
  const auto ids = row_major(id_memory.get(), 4, 2);
  const auto with = [&](auto ck::Routes::* field, auto value) {
    ck::Routes changed = routes;
    changed.*field = value;
    return changed;
  };
  const ck::Routes short_of_memory = with(&ck::Routes::memory_bytes, routes.memory_bytes - 1);
  EXPECT_TRUE(is_refused(ck::route(ids, short_of_memory), "has 75 bytes, but they need 76"));
  EXPECT_EQ(short_of_memory.counts(), nullptr);
  EXPECT_TRUE(is_refused(ck::route(ids, with(&ck::Routes::memory, nullptr)), "is a null pointer"));
  EXPECT_TRUE(is_refused(ck::route(ids, with(&ck::Routes::experts, 0)), "1 to 65536 experts"));
  EXPECT_TRUE(is_refused(ck::route(ids, with(&ck::Routes::tokens, INT64_MAX)), "must be from 0"));
  EXPECT_TRUE(is_refused(ck::route(row_major(ids.data, 2, 4), routes), "routes need 4 x 2"));
  EXPECT_TRUE(is_refused(ck::route(ids.batched(2, 0), routes), "is 2 of 4 x 2"));
  EXPECT_TRUE(is_refused(ck::route(row_major(ids.data, 4, 2, -2), routes), "negative stride"));
  EXPECT_TRUE(is_refused(ck::route(row_major(routes.choice_rows(), 4, 2), routes), "overlaps"));
  EXPECT_TRUE(has_bits(owned.memory.read(), std::vector<int32_t>(19, garbage)));

  const auto ones = std::vector(96, bfloat16_t(1));
  const OnDevice<bfloat16_t> memory(ones);
  const OnDevice<float> weight_memory(std::vector<float>(8));
  const auto rows = row_major(memory.get(), 8, 8), y = row_major(memory.get() + 64, 4, 8);
  const auto weights = row_major(weight_memory.get(), 4, 2);
  const auto combine = [&](const auto& from, const auto& times, const auto& to) {
    return ck::combine(from, times, routes, to, thread_stream());
  };
  EXPECT_TRUE(is_refused(combine(row_major(rows.data, 7, 8), weights, y), "routes need 8 x 8"));
  EXPECT_TRUE(is_refused(combine(rows, row_major(weights.data, 2, 4), y), "routes need 4 x 2"));
  EXPECT_TRUE(is_refused(combine(rows, weights, row_major(y.data, 4, 7)), "rows need 4 x 8"));
  EXPECT_TRUE(is_refused(combine(rows, weights, row_major(y.data, 4, 8, 7)), "elements overlap"));
  EXPECT_TRUE(is_refused(combine(rows, weights, row_major(rows.data, 4, 8)), "matrix of rows"));
  EXPECT_TRUE(has_bits(memory.read(), ones));

  // Routes that were never made hold garbage, and even that is not followed out of the rows.
  ASSERT_TRUE(succeeds(combine(rows, weights, y)));
  EXPECT_EQ(static_cast<float>(memory.read().back()), 0);
}

}  // namespace
}  // namespace profiler::selftest::layers
