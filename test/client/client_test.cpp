// Composable Kernel's client API, as its clients call it. The functors give the right results.
#include <gtest/gtest.h>

#include <functional>
#include <set>

#include "ck/ck.hpp"

namespace {

using namespace ck::tensor_operation::device;
using namespace ck::tensor_operation::element_wise;
using ck::bhalf_t;
using ck::f8_t;
using ck::half_t;
using ck::index_t;
using ck::Tuple;
using Row = ck::tensor_layout::gemm::RowMajor;
using Col = ck::tensor_layout::gemm::ColumnMajor;
using Pass = PassThrough;

template <class Op>
auto instances() {
  return instance::DeviceOperationInstanceFactory<Op>::GetInstances();
}

class Client : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (hipGetDeviceCount(&count) != hipSuccess || count == 0) GTEST_SKIP() << "there is no GPU";
  }
};

using Memory = std::shared_ptr<void>;

Memory allocate(std::size_t bytes, const void* contents = nullptr) {
  void* data = nullptr;
  EXPECT_EQ(hipMalloc(&data, bytes), hipSuccess);
  if (contents != nullptr) {
    EXPECT_EQ(hipMemcpy(data, contents, bytes, hipMemcpyHostToDevice), hipSuccess);
  }
  return {data, [](void* all) { EXPECT_EQ(hipFree(all), hipSuccess); }};
}

// As Composable Kernel decides it.
bool f8_is_ocp() {
#if defined(CK_BACKEND_CUDA)
  return false;
#else
  int device = 0;
  hipDeviceProp_t properties{};
  EXPECT_EQ(hipGetDevice(&device), hipSuccess);
  EXPECT_EQ(hipGetDeviceProperties(&properties, device), hipSuccess);
  const std::string chip = properties.gcnArchName;
  return chip.starts_with("gfx950") || chip.starts_with("gfx12");
#endif
}

// Of whole numbers from -2 to 2.
template <class T, class Layout = Row>
struct Tensor {
  Tensor(int rows, int cols, int padding = 0, int seed = 0)
      : ld((by_rows ? cols : rows) + padding), values((by_rows ? rows : cols) * ld) {
    std::vector<T> typed(values.size());
    [[maybe_unused]] const bool is_ocp = f8_is_ocp();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const int value = static_cast<int>((i * i / 3 + i / 11 + seed) % 5) - 2;
      values[i] = static_cast<float>(value);
      if constexpr (std::is_same_v<T, f8_t>) {
        constexpr std::uint8_t fnuz[] = {0xc8, 0xc0, 0, 0x40, 0x48};
        constexpr std::uint8_t ocp[] = {0xc0, 0xb8, 0, 0x38, 0x40};
        typed[i] = static_cast<f8_t>((is_ocp ? ocp : fnuz)[value + 2]);
      } else {
        Pass{}(typed[i], values[i]);
      }
    }
    memory = allocate(typed.size() * sizeof(T), typed.data());
  }

  void read() {
    std::vector<T> typed(values.size());
    EXPECT_EQ(hipMemcpy(typed.data(), data(), typed.size() * sizeof(T), hipMemcpyDeviceToHost),
              hipSuccess);
    for (std::size_t i = 0; i < values.size(); ++i) Pass{}(values[i], typed[i]);
  }

  [[nodiscard]] void* data() const { return memory.get(); }
  float operator()(int row, int col) const {
    return values[by_rows ? row * ld + col : col * ld + row];
  }

  static constexpr bool by_rows = std::is_same_v<Layout, Row>;
  index_t ld;
  std::vector<float> values;
  Memory memory;
};

template <class A, class B, class E>
struct Problem {
  Problem(int rows = 20, int cols = 24, int depth = 48, int padding = 0)
      : m(rows), n(cols), k(depth), a(m, k, padding, 1), b(k, n, padding, 2), e(m, n, padding) {}

  // The result must be finish(sum, row, col).
  void expect(const std::function<float(float, int, int)>& finish = {}, float tolerance = 0) {
    e.read();
    for (int row = 0; row < m; ++row) {
      for (int col = 0; col < n; ++col) {
        float sum = 0;
        for (int i = 0; i < k; ++i) sum += a(row, i) * b(i, col);
        const float right = finish ? finish(sum, row, col) : sum;
        ASSERT_NEAR(e(row, col), right, tolerance * (1 + std::abs(right))) << row << ", " << col;
      }
    }
  }

  index_t m, n, k;
  A a;
  B b;
  E e;
};

using Halves = Problem<Tensor<half_t>, Tensor<half_t, Col>, Tensor<half_t>>;

// Calls test(instance) for each, and there must be several.
template <class Op, class F>
void for_each_instance(const F& test) {
  const auto all = instances<Op>();
  ASSERT_GT(all.size(), 1U);
  for (const auto& op : all) {
    SCOPED_TRACE(op->GetTypeString());
    test(*op);
  }
}

template <class Op>
void run(Op& op, BaseArgument& argument, bool with_workspace = true) {
  const Memory workspace = allocate(with_workspace ? op.GetWorkSpaceSize(&argument) : 0);
  if (with_workspace) op.SetWorkSpacePointer(&argument, workspace.get());
  ASSERT_TRUE(op.IsSupportedArgument(&argument));
  EXPECT_EQ(op.MakeInvokerPointer()->Run(&argument), 0);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
}

template <template <class...> class Op>
using OfHalves = Op<Row, Col, Row, half_t, half_t, half_t, Pass, Pass, Pass>;

template <class Op, class P, class... Rest>
auto argument_for(Op& op, P& p, Rest... rest) {
  return op.MakeArgumentPointer(p.a.data(), p.b.data(), p.e.data(), p.m, p.n, p.k, p.a.ld, p.b.ld,
                                p.e.ld, rest...);
}

TEST_F(Client, RunsEveryGemmInstanceUnderItsOwnId) {
  std::set<std::string> ids;
  for_each_instance<OfHalves<DeviceGemm>>([&](auto& op) {
    EXPECT_TRUE(ids.insert(op.GetTypeIdHashCode()).second);
    Halves p;
    run(op, *argument_for(op, p, Pass{}, Pass{}, Pass{}), false);
    p.expect();
  });
}

TEST_F(Client, FirstInstanceTakesOddStridesAndScalesAColumnMajorOutput) {
  const auto all =
      instances<DeviceGemm<Col, Row, Col, bhalf_t, bhalf_t, float, Pass, Pass, Scale>>();
  Problem<Tensor<bhalf_t, Col>, Tensor<bhalf_t>, Tensor<float, Col>> p(19, 23, 41, 2);
  run(*all.at(0), *argument_for(*all[0], p, Pass{}, Pass{}, Scale{0.5}));
  p.expect([](float sum, int, int) { return sum / 2; });

  // An aligned kernel runs on copies in scratch, but no copy is made of rows that repeat.
  run(*all.at(1), *argument_for(*all[1], p, Pass{}, Pass{}, Scale{2}), false);
  p.expect([](float sum, int, int) { return sum * 2; });
  p.b.ld = 0;
  const auto refused = argument_for(*all[1], p, Pass{}, Pass{}, Scale{});
  EXPECT_FALSE(all[1]->IsSupportedArgument(refused.get()));
  EXPECT_THROW(all[1]->MakeInvokerPointer()->Run(refused.get()), std::runtime_error);
}

// Composable Kernel's int8 output wraps, where that of ck::gemm saturates.
TEST_F(Client, KeepsTheLowBitsOfAnInt8Result) {
  using std::int8_t;
  for_each_instance<DeviceGemm<Row, Col, Row, int8_t, int8_t, int8_t, Pass, Pass, Scale>>(
      [](auto& op) {
        Problem<Tensor<int8_t>, Tensor<int8_t, Col>, Tensor<int8_t>> p;
        run(op, *argument_for(op, p, Pass{}, Pass{}, Scale{100}));
        p.expect(
            [](float sum, int, int) { return static_cast<int8_t>(100 * static_cast<int>(sum)); });
      });
}

TEST_F(Client, RefusesAnInvalidProblem) {
  const auto all = instances<OfHalves<DeviceGemm>>();
  Halves p;
  p.e.ld = p.n - 1;
  const auto argument = argument_for(*all.at(0), p, Pass{}, Pass{}, Pass{});
  EXPECT_FALSE(all[0]->IsSupportedArgument(argument.get()));
  EXPECT_THROW(all[0]->MakeInvokerPointer()->Run(argument.get()), std::runtime_error);
}

TEST_F(Client, TimedRunsLeaveTheSameResult) {
  const auto all = instances<OfHalves<DeviceGemmV2>>();
  Halves p(20, 24, 256);
  const auto argument = argument_for(*all.at(0), p, 4, Pass{}, Pass{}, Pass{});
  const Memory workspace = allocate(all[0]->GetWorkSpaceSize(argument.get()));
  all[0]->SetWorkSpacePointer(argument.get(), workspace.get());
  EXPECT_GT(all[0]->MakeInvokerPointer()->Run(argument.get(), {nullptr, true, 0, 1, 2}), 0);
  p.expect();
}

TEST_F(Client, SplitsKWithAndWithoutAWorkspace) {
  for (const bool with_workspace : {true, false}) {
    for_each_instance<DeviceGemmSplitK<Row, Col, Row, half_t, half_t, half_t, Pass, Pass, Pass>>(
        [&](auto& op) {
          Halves p(20, 24, 256);
          const auto argument = argument_for(op, p, Pass{}, Pass{}, Pass{}, 2);
          // A slice has rows of 32 sums, and then a counter for each 4 x 4 of them, in whole lines.
          EXPECT_EQ(op.GetWorkSpaceSize(argument.get()), 2 * (sizeof(float) * p.m * 32 + 384));
          run(op, *argument, with_workspace);
          p.expect();
        });
  }
}

TEST_F(Client, RunsStreamK) {
  for_each_instance<OfHalves<DeviceGemmStreamK>>([](auto& op) {
    Halves p(20, 24, 512);
    run(op, *argument_for(op, p, Pass{}, Pass{}, Pass{}));
    p.expect();
  });
}

TEST_F(Client, TakesF8InEachChipsFlavour) {
  int devices = 0;
  ASSERT_EQ(hipGetDeviceCount(&devices), hipSuccess);
  for (int device = devices - 1; device >= 0; --device) {
    SCOPED_TRACE(device);
    ASSERT_EQ(hipSetDevice(device), hipSuccess);
    const auto all =
        instances<DeviceGemmV2<Row, Col, Row, f8_t, f8_t, bhalf_t, Pass, Pass, Pass>>();
    Problem<Tensor<f8_t>, Tensor<f8_t, Col>, Tensor<bhalf_t>> p;
    run(*all.at(0), *argument_for(*all[0], p, 1, Pass{}, Pass{}, Pass{}));
    p.expect();
  }
}

// Two batches of A and C, which share B, are one product of twice the rows.
TEST_F(Client, RunsBatches) {
  for_each_instance<OfHalves<DeviceBatchedGemm>>([](auto& op) {
    Halves p;
    p.m /= 2;
    run(op, *argument_for(op, p, p.m * p.a.ld, 0, p.m * p.e.ld, 2, Pass{}, Pass{}, Pass{}));
    p.m *= 2;
    p.expect();
  });
}

// D0 is a bias, by its stride of 0.
template <class Op>
void expect_fusion_of_two(Op fusion = {}) {
  using Gemm = DeviceGemmMultipleD<Row, Col, Tuple<Row, Col>, Row, half_t, half_t,
                                   Tuple<half_t, float>, half_t, Pass, Pass, Op>;
  const auto all = instances<Gemm>();
  Halves p;
  const Tensor<half_t> d0(1, p.n, 0, 3);
  const Tensor<float, Col> d1(p.m, p.n, 1, 4);
  run(*all.at(0),
      *all[0]->MakeArgumentPointer(p.a.data(), p.b.data(), {d0.data(), d1.data()}, p.e.data(), p.m,
                                   p.n, p.k, p.a.ld, p.b.ld, {0, d1.ld}, p.e.ld, {}, {}, fusion));
  const auto finish = [&](float sum, int row, int col) {
    fusion(sum, sum, d0(0, col), d1(row, col));
    return sum;
  };
  p.expect(finish, 1e-3);
}

template <class D, class Op>
void expect_fusion_of_one(Op fusion = {}) {
  using Gemm = DeviceGemmMultipleDSplitK<Row, Col, Tuple<Row>, Row, half_t, half_t, Tuple<D>,
                                         half_t, Pass, Pass, Op>;
  for_each_instance<Gemm>([&](auto& op) {
    Halves p;
    const Tensor<D> d(p.m, p.n, 8, 3);
    run(op, *op.MakeArgumentPointer(p.a.data(), p.b.data(), {d.data()}, p.e.data(), p.m, p.n, p.k,
                                    p.a.ld, p.b.ld, {d.ld}, p.e.ld, 2, {}, {}, fusion));
    const auto finish = [&](float sum, int row, int col) {
      fusion(sum, sum, d(row, col));
      return sum;
    };
    p.expect(finish, 1e-3);
  });
}

TEST_F(Client, FusesWhatEachFunctorComputes) {
  expect_fusion_of_two<AddAddFastGelu>();
  expect_fusion_of_two<AddMultiply>();
  expect_fusion_of_two<MultiplyMultiply>();
  expect_fusion_of_one<half_t>(Bilinear{0.5, -3});
  expect_fusion_of_one<float>(Bilinear{0.5, -3});
  expect_fusion_of_one<half_t, Add>();
  expect_fusion_of_one<half_t, AddRelu>();
  expect_fusion_of_one<bhalf_t, AddFastGelu>();
}

TEST(ClientFunctors, GiveKnownValues) {
  float y = 0;
  FastGelu{}(y, 1.0F);
  EXPECT_NEAR(y, 0.841192, 1e-6);
  AddMultiply{}(y, 1.0F, static_cast<half_t>(2.0F), bhalf_t{0x4080});
  EXPECT_EQ(y, 12);
  bhalf_t rounded = 0;
  Pass{}(rounded, 1 + 0x3p-8F);
  EXPECT_EQ(rounded, 0x3f82);
}

template <template <class...> class Op, class Fusion = Pass>
using Grouped = Op<Row, Col, Tuple<>, Row, half_t, half_t, Tuple<>, half_t, Pass, Pass, Fusion>;

struct Groups {
  Groups() {
    for (const Halves& p : problems) {
      a.push_back(p.a.data());
      b.push_back(p.b.data());
      e.push_back(p.e.data());
      descs.push_back({p.m, p.n, p.k, p.a.ld, p.b.ld, p.e.ld, {}});
    }
  }

  template <class Op>
  auto argument(Op& op) {
    return op.MakeArgumentPointer(a, b, ds, e, descs, {}, {}, {});
  }

  std::vector<Halves> problems{Halves(20, 24, 256), Halves(0, 8, 8), Halves(70, 8, 16)};
  std::vector<const void*> a, b;
  std::vector<std::array<const void*, 0>> ds;
  std::vector<void*> e;
  std::vector<GemmDesc> descs;
};

TEST_F(Client, RunsGroupsWithASplit) {
  for_each_instance<Grouped<DeviceGroupedGemm>>([](auto& op) {
    Groups groups;
    const auto argument = groups.argument(op);
    dynamic_cast<Grouped<DeviceGroupedGemmSplitK>&>(op).SetKBatchSize(argument.get(), 2);
    run(op, *argument);
    for (Halves& p : groups.problems) p.expect();

    groups.b.pop_back();
    EXPECT_THROW(groups.argument(op), std::runtime_error);
  });
}

TEST_F(Client, RunsGroupsWithoutAWorkspace) {
  for_each_instance<Grouped<DeviceGroupedGemm>>([](auto& op) {
    Groups groups;
    run(op, *groups.argument(op), false);
    for (Halves& p : groups.problems) p.expect();
  });
}

TEST_F(Client, RunsFusedGroups) {
  for_each_instance<Grouped<DeviceGroupedGemm, FastGelu>>([](auto& op) {
    Groups groups;
    run(op, *groups.argument(op));
    const auto finish = [](float sum, int, int) { return FastGelu{}(sum, sum), sum; };
    for (Halves& p : groups.problems) p.expect(finish, 1e-3);
  });
}

TEST_F(Client, ReadsGroupsFromTheDeviceAndKeepsToTheWorkspaceThatItAskedFor) {
  const auto all = instances<Grouped<DeviceGroupedGemmFixedNK>>();
  auto& op = *all.at(0);
  Groups groups;
  std::vector<GroupedGemmKernelArgument<>> table;
  table.reserve(groups.problems.size());
  for (const Halves& p : groups.problems) {
    table.push_back(
        {p.a.data(), p.b.data(), {}, p.e.data(), p.m, p.n, p.k, p.a.ld, p.b.ld, {}, p.e.ld});
  }
  groups.a.clear();
  const auto argument = groups.argument(op);
  const Memory problems = allocate(op.GetDeviceKernelArgSize(argument.get()), table.data());
  EXPECT_FALSE(op.IsSupportedArgument(argument.get()));

  const std::size_t bytes = op.GetWorkSpaceSize(argument.get());
  Tensor<float> workspace(2, static_cast<int>(bytes / sizeof(float)));
  const std::vector<float> before = workspace.values;
  op.SetWorkSpacePointer(argument.get(), workspace.data());
  op.SetDeviceKernelArgs(argument.get(), problems.get());
  op.SetKBatch(argument.get(), 4);
  run(op, *argument, false);
  for (Halves& p : groups.problems) p.expect();
  workspace.read();
  EXPECT_TRUE(std::equal(before.begin() + workspace.ld, before.end(),
                         workspace.values.begin() + workspace.ld));
}

TEST_F(Client, PermutesAndScales) {
  const auto all = instances<DeviceElementwise<Tuple<half_t>, Tuple<half_t>, Scale, 2>>();
  const Tensor<half_t> in(5, 9, 1, 1);
  Tensor<half_t, Col> out(5, 9);
  run(*all.at(0), *all[0]->MakeArgumentPointer({5, 9}, {{{in.ld, 1}}}, {{{1, out.ld}}}, {in.data()},
                                               {out.data()}, Scale{2}));
  out.read();
  for (int i = 0; i < 5 * 9; ++i) EXPECT_EQ(out(i / 9, i % 9), 2 * in(i / 9, i % 9));
}

// A D that is not laid out as E is needs a fused kernel, which the package lacks for f64.
TEST_F(Client, CompilesOnFirstUse) {
  using Gemm = DeviceGemmMultipleD<Row, Col, Tuple<Col>, Row, double, double, Tuple<double>, double,
                                   Pass, Pass, Bilinear>;
  for_each_instance<Gemm>([](auto& op) {
    Problem<Tensor<double>, Tensor<double, Col>, Tensor<double>> p;
    const Tensor<double, Col> d(p.m, p.n, 0, 3);
    run(op, *op.MakeArgumentPointer(p.a.data(), p.b.data(), {d.data()}, p.e.data(), p.m, p.n, p.k,
                                    p.a.ld, p.b.ld, {d.ld}, p.e.ld, {}, {}, Bilinear{0.5, -3}));
    p.expect([&](float sum, int row, int col) { return 0.5F * sum - 3 * d(row, col); });
  });
}

struct OwnFunctor : Pass {};

TEST_F(Client, HasNoInstancesOfWhatNoKernelCanDo) {
  using H = half_t;
  EXPECT_TRUE((instances<DeviceGemm<Row, Col, Row, H, H, H, Pass, Pass, OwnFunctor>>().empty()));
  EXPECT_TRUE((instances<DeviceGemm<Row, Col, Row, H, H, H, Scale, Pass, Pass>>().empty()));
  EXPECT_TRUE((instances<DeviceGemm<Row, Col, Row, H, H, H, Pass, Pass, AddRelu>>().empty()));
  EXPECT_TRUE((instances<DeviceGemm<Row, Col, Row, H, float, H, Pass, Pass, Pass>>().empty()));
  EXPECT_TRUE((instances<DeviceGemmMultipleD<Row, Col, Tuple<>, Row, double, double, Tuple<>,
                                             double, Pass, Pass, FastGelu>>()
                   .empty()));
  EXPECT_TRUE((instances<DeviceGemm<Row, Col, Row, long, long, long, Pass, Pass, Pass>>().empty()));
  EXPECT_TRUE((instances<DeviceGemm<Row, int, Row, H, H, H, Pass, Pass, Pass>>().empty()));
  EXPECT_TRUE((instances<DeviceElementwise<Tuple<H>, Tuple<float>, Pass, 2>>().empty()));
  EXPECT_TRUE((instances<DeviceElementwise<Tuple<long>, Tuple<long>, Pass, 2>>().empty()));
}

}  // namespace
