// The calls that go round a product: quantising, repacking, routing and combining.
#include <cmath>

#include "support.hpp"

namespace c_test {
namespace {

using Layers = DeviceTest;

TEST_F(Layers, QuantiseBlocksWithEitherRounding) {
  // A block's largest magnitude is 7 times a power of two, and E2M1's is 6.
  const Numbers power = powers_of_two(1), small = small_numbers(CKGEMM_F32, 2);
  const auto element = [&](int row, int col) { return col % 32 == 0 ? 7 : small(row, col, 0); };
  const Tensor x(CKGEMM_F32, {3, 64}, [&](int row, int col, int) {
    return element(row, col) * power(row, col / 32, 0);
  });
  const Tensor codes(CKGEMM_E2M1, {3, 64}), scales(CKGEMM_E8M0, {3, 2});
  const ckgemm_matrix input = x.matrix();
  const ckgemm_operand output{codes.matrix(), scales.matrix(), {}, 1, 32};

  ASSERT_TRUE(succeeds(ckgemm_quantize(&input, &output, 0, nullptr)));
  EXPECT_TRUE(scales.holds(power, 0));
  EXPECT_TRUE(codes.holds(
      [&](int row, int col, int) { return col % 32 == 0 ? 6 : small(row, col, 0); }, 0));
  ASSERT_TRUE(succeeds(ckgemm_quantize(&input, &output, 1, nullptr)));
  EXPECT_TRUE(scales.holds([&](int row, int block, int) { return 2.0 * power(row, block, 0); }, 0));
  EXPECT_TRUE(codes.holds(
      [&](int row, int col, int) { return col % 32 == 0 ? 4 : small(row, col, 0) / 2.0; }, 0));
}

TEST_F(Layers, RepackAwqsWeights) {
  const Numbers weights = small_numbers(CKGEMM_INT4, 1);
  const Tensor stored(CKGEMM_INT4, {32, 16}, [&](int row, int col, int) {
    constexpr int order[] = {0, 2, 4, 6, 1, 3, 5, 7};
    return weights(row, col / 8 * 8 + order[col % 8], 0);
  });
  const Tensor plain(CKGEMM_INT4, {32, 16, CKGEMM_COL_MAJOR});
  ckgemm_matrix from = stored.matrix();
  from.packing = CKGEMM_AWQ;
  const ckgemm_matrix to = plain.matrix();
  ASSERT_TRUE(succeeds(ckgemm_repack(&from, &to, nullptr)));
  EXPECT_TRUE(plain.holds(weights, 0));
}

// Three tokens each choose two of three experts. One choice is of no expert.
struct Routing {
  static constexpr int choices[3][2] = {{2, 0}, {-1, 2}, {0, 1}};

  ckgemm_type type;
  Tensor ids{type, {3, 2}, [](int token, int i, int) { return choices[token][i]; }};
  ckgemm_routes routes{3, 2, 3, nullptr, 0};
  Memory memory{Bytes(ckgemm_routes_bytes(&routes), 0xee)};

  explicit Routing(ckgemm_type type_of_ids) : type(type_of_ids) {
    routes.memory = memory.data();
    routes.memory_bytes = ckgemm_routes_bytes(&routes);
  }

  [[nodiscard]] ckgemm_status route() const {
    const ckgemm_matrix matrix = ids.matrix();
    return ckgemm_route(&matrix, &routes, nullptr);
  }
};

std::vector<std::int32_t> integers_at(const std::int32_t* device, std::size_t count) {
  std::vector<std::int32_t> host(count);
  EXPECT_TRUE(succeeds(ckgemm_copy(host.data(), device, count * sizeof(std::int32_t))));
  return host;
}

TEST_F(Layers, RouteIdsOfEitherType) {
  for (const ckgemm_type type : {CKGEMM_INT32, CKGEMM_INT64}) {
    const Routing routing(type);
    ASSERT_TRUE(succeeds(routing.route()));
    EXPECT_EQ(integers_at(ckgemm_routes_expert_rows(&routing.routes), 3), (std::vector{2, 1, 2}));
    EXPECT_EQ(integers_at(ckgemm_routes_row_indices(&routing.routes), 6),
              (std::vector{0, 2, 2, 0, 1, -1}));
  }
}

TEST_F(Layers, CombineTheProductsOfRoutedExperts) {
  const Routing routing(CKGEMM_INT32);
  ASSERT_TRUE(succeeds(routing.route()));
  const Tensor x(CKGEMM_BF16, {3, 16}, 1), w(CKGEMM_BF16, {16, 8, CKGEMM_COL_MAJOR, 3}, 2);
  const Tensor rows(CKGEMM_BF16, {6, 8}), weights(CKGEMM_F32, {3, 2}, powers_of_two(3));
  const Tensor y(CKGEMM_BF16, {3, 8});
  ckgemm_product p = plain_product(x, w, rows);
  p.row_indices = ckgemm_routes_row_indices(&routing.routes);
  p.expert_rows = ckgemm_routes_expert_rows(&routing.routes);
  ASSERT_TRUE(succeeds(ckgemm_gemm(&p)));
  const ckgemm_matrix factors = weights.matrix(), output = y.matrix();
  ASSERT_TRUE(succeeds(ckgemm_combine(&p.d.matrix, &factors, &routing.routes, &output, nullptr)));

  const Numbers sum = product(x.given(), w.given(), 16);
  EXPECT_TRUE(y.holds([&](int token, int col, int) {
    Number total = 0;
    for (int i = 0; i < 2; ++i) {
      const int expert = Routing::choices[token][i];
      if (expert >= 0) total += weights.given()(token, i, 0) * sum(token, col, expert);
    }
    return total;
  }));
}

TEST_F(Layers, GiveNoArraysOfRoutesThatCannotHoldThem) {
  Routing routing(CKGEMM_INT32);
  const Bytes before = routing.memory.read();
  --routing.routes.memory_bytes;
  EXPECT_EQ(ckgemm_routes_row_indices(&routing.routes), nullptr);
  EXPECT_EQ(ckgemm_routes_expert_rows(&routing.routes), nullptr);
  EXPECT_TRUE(fails(routing.route(), "bytes"));
  routing.routes.experts = 0;
  EXPECT_EQ(ckgemm_routes_bytes(&routing.routes), 0);
  EXPECT_TRUE(fails(routing.route(), "experts"));
  EXPECT_EQ(routing.memory.read(), before);
  EXPECT_EQ(ckgemm_routes_bytes(nullptr), 0);
  EXPECT_EQ(ckgemm_routes_row_indices(nullptr), nullptr);
  EXPECT_EQ(ckgemm_routes_expert_rows(nullptr), nullptr);
}

TEST_F(Layers, RefuseToQuantiseOtherTypesAndShapes) {
  const Tensor x(CKGEMM_F32, {3, 64}, 1), codes(CKGEMM_E2M1, {3, 64}), scales(CKGEMM_E8M0, {3, 2});
  const auto quantize = [&](const std::function<void(ckgemm_matrix&, ckgemm_operand&)>& spoil) {
    ckgemm_matrix input = x.matrix();
    ckgemm_operand output{codes.matrix(), scales.matrix(), {}, 1, 32};
    spoil(input, output);
    return ckgemm_quantize(&input, &output, 0, nullptr);
  };
  EXPECT_TRUE(fails(quantize([](auto& in, auto&) { in = {}; }), "the input has no type"));
  EXPECT_TRUE(fails(quantize([](auto& in, auto&) { in.type = CKGEMM_F64; }), "only f32, f16 and"));
  EXPECT_TRUE(fails(quantize([](auto& in, auto&) { in.rows = 2; }), "2 x 64"));
  EXPECT_TRUE(fails(quantize([](auto& in, auto&) { in.data = nullptr; }), "is a null pointer"));
  EXPECT_TRUE(fails(quantize([](auto&, auto& out) { out = {}; }), "the output has no type"));
  EXPECT_TRUE(
      fails(quantize([](auto&, auto& out) { out = {out.matrix, {}, {}, 0, 0}; }), "no scales"));
  EXPECT_TRUE(
      fails(quantize([](auto&, auto& out) { out.matrix.type = CKGEMM_INT8; }), "fp8 or e2m1"));
  EXPECT_TRUE(
      fails(quantize([](auto&, auto& out) { out.scales.type = CKGEMM_F16; }), "f32 or e8m0"));
  EXPECT_TRUE(fails(quantize([](auto&, auto& out) { out.block_cols = 48; }), "power of two"));
  EXPECT_TRUE(fails(quantize([](auto&, auto& out) { out.scales.cols = 1; }), "3 x 2"));
  EXPECT_TRUE(
      fails(quantize([](auto&, auto& out) { out.matrix.order = CKGEMM_COL_MAJOR; }), "contiguous"));
  EXPECT_TRUE(fails(
      quantize([](auto&, auto& out) { out.zeros = out.scales, out.zeros.type = CKGEMM_INT4; }),
      "zero points"));
  EXPECT_TRUE(codes.is_unchanged() && scales.is_unchanged());
}

TEST_F(Layers, RefuseNullPointersAndOtherTypes) {
  const Routing routing(CKGEMM_INT32);
  const Bytes before = routing.memory.read();
  const Tensor output(CKGEMM_INT4, {32, 32});
  const auto as = [&](ckgemm_type type, ckgemm_order order = CKGEMM_ROW_MAJOR) {
    ckgemm_matrix matrix = output.matrix();
    matrix.type = type;
    matrix.order = order;
    return matrix;
  };
  const ckgemm_matrix int4 = as(CKGEMM_INT4), e2m1 = as(CKGEMM_E2M1), f32 = as(CKGEMM_F32);
  const ckgemm_matrix f64 = as(CKGEMM_F64), columns = as(CKGEMM_INT32, CKGEMM_COL_MAJOR);
  const ckgemm_matrix ids = routing.ids.matrix();
  const ckgemm_routes* const routes = &routing.routes;
  const ckgemm_operand operand{};

  EXPECT_TRUE(fails(ckgemm_quantize(nullptr, &operand, 0, nullptr), "the input is a null"));
  EXPECT_TRUE(fails(ckgemm_quantize(&f32, nullptr, 0, nullptr), "the output is a null"));
  EXPECT_TRUE(fails(ckgemm_repack(nullptr, &int4, nullptr), "the source is a null"));
  EXPECT_TRUE(fails(ckgemm_repack(&int4, nullptr, nullptr), "the copy is a null"));
  EXPECT_TRUE(fails(ckgemm_repack(&e2m1, &int4, nullptr), "one 4-bit type"));
  EXPECT_TRUE(fails(ckgemm_repack(&f32, &f32, nullptr), "one 4-bit type"));
  EXPECT_TRUE(fails(ckgemm_repack(&int4, &int4, nullptr), "overlaps"));
  EXPECT_TRUE(fails(ckgemm_route(nullptr, routes, nullptr), "ids is a null"));
  EXPECT_TRUE(fails(ckgemm_route(&ids, nullptr, nullptr), "`routes` is a null"));
  EXPECT_TRUE(fails(ckgemm_route(&f32, routes, nullptr), "int32 or int64"));
  EXPECT_TRUE(fails(ckgemm_route(&columns, routes, nullptr), "row-major"));
  EXPECT_TRUE(fails(ckgemm_combine(nullptr, &f32, routes, &f32, nullptr), "rows is a null"));
  EXPECT_TRUE(fails(ckgemm_combine(&f32, nullptr, routes, &f32, nullptr), "weights is a null"));
  EXPECT_TRUE(fails(ckgemm_combine(&f32, &f32, nullptr, &f32, nullptr), "`routes` is a null"));
  EXPECT_TRUE(fails(ckgemm_combine(&f32, &f32, routes, nullptr, nullptr), "the output is a null"));
  EXPECT_TRUE(fails(ckgemm_combine(&f32, &f64, routes, &f32, nullptr), "f32, f16 or bf16"));
  EXPECT_TRUE(output.is_unchanged());
  EXPECT_EQ(routing.memory.read(), before);
}

}  // namespace
}  // namespace c_test
