// ck::by_pointer: batches whose matrices lie anywhere. Each matrix has an allocation of its own
// that ends with its last element, so the checked emulator sees any access beyond it.
#include <complex>
#include <deque>

#include "typed_operands.hpp"

namespace typed {
namespace {

using ByPointer = DeviceTest;
using Complex = std::complex<float>;
using Shifts = std::vector<int>;

// Fills the gaps between lines, and what comes before a matrix.
constexpr float gap = -77;

// In device memory.
template <class T>
class Pointers {
 public:
  explicit Pointers(const std::vector<T*>& pointers)
      : entries_({pointers.begin(), pointers.end()}) {}

  [[nodiscard]] T** data() const { return reinterpret_cast<T**>(entries_.data()); }

 private:
  struct Entry {
    Entry(T* its_pointer) : pointer(its_pointer) {}
    T* pointer;
  };

  DeviceArray<Entry> entries_;
};

// Matrices of small whole numbers, with an array of pointers to them. Each starts so many elements
// after an aligned address, and its lines are whole multiples of 16 bytes apart.
template <class T, ck::Order Order>
class Scattered {
 public:
  Scattered(int rows, int cols, int seed, const Shifts& shifts)
      : rows_(rows), cols_(cols), seed_(seed), shifts_(shifts), array_(allocate()) {}

  [[nodiscard]] int count() const { return static_cast<int>(shifts_.size()); }
  [[nodiscard]] T* pointer(int matrix) const { return memory_[matrix].data() + shifts_[matrix]; }
  [[nodiscard]] ck::Matrix<T*, Order> first() const { return {array_.data(), rows_, cols_, ld()}; }
  [[nodiscard]] auto view() const { return ck::by_pointer(first(), count()); }

  // What it was given.
  double operator()(int row, int col, int matrix) const {
    return static_cast<int>(random_bits(seed_, row, col, matrix) % 5) - 2;
  }

  // Whether the matrices now hold these numbers, and all around them is as it was.
  [[nodiscard]] testing::AssertionResult holds(const ByElement<double>& expected) const {
    for (int matrix = 0; matrix < count(); ++matrix) {
      const std::vector<T> found = memory_[matrix].read(), wanted = image(matrix, expected);
      for (std::size_t i = 0; i < found.size(); ++i) {
        if (static_cast<float>(found[i]) == static_cast<float>(wanted[i])) continue;
        return testing::AssertionFailure()
               << "element " << i << " of allocation " << matrix << " is "
               << static_cast<float>(found[i]) << ", not " << static_cast<float>(wanted[i]);
      }
    }
    return testing::AssertionSuccess();
  }
  [[nodiscard]] testing::AssertionResult is_unchanged() const { return holds(std::cref(*this)); }

  void fill(int matrix, const ByElement<double>& number_at) const {
    const std::vector<T> values = image(matrix, number_at);
    program::expect_success(hipMemcpy(memory_[matrix].data(), values.data(),
                                      values.size() * sizeof(T), hipMemcpyHostToDevice));
  }

  [[nodiscard]] float read(int row, int col, int matrix) const {
    return static_cast<float>(memory_[matrix].read()[shifts_[matrix] + offset(row, col)]);
  }

 private:
  [[nodiscard]] int ld() const { return (Order == by_rows ? cols_ : rows_) / 8 * 8 + 8; }
  [[nodiscard]] int offset(int row, int col) const {
    return Order == by_rows ? row * ld() + col : col * ld() + row;
  }

  [[nodiscard]] std::vector<T> image(int matrix, const ByElement<double>& number_at) const {
    std::vector<T> values(shifts_[matrix] + offset(rows_ - 1, cols_ - 1) + 1, T(gap));
    for (int i = 0; i < rows_ * cols_; ++i) {
      const int row = i / cols_, col = i % cols_;
      values[shifts_[matrix] + offset(row, col)] =
          T(static_cast<float>(number_at(row, col, matrix)));
    }
    return values;
  }

  std::vector<T*> allocate() {
    std::vector<T*> pointers;
    for (int matrix = 0; matrix < count(); ++matrix) {
      memory_.emplace_back(image(matrix, std::cref(*this)));
      pointers.push_back(pointer(matrix));
    }
    return pointers;
  }

  int rows_, cols_, seed_;
  Shifts shifts_;
  std::deque<DeviceArray<T>> memory_;
  Pointers<T> array_;
};

// Both orders of the output use one table of kernels. All sums are exact in fp16.
template <ck::Order Output = by_rows>
struct ScatteredProduct {
  int m = 35, n = 24, k = 72;
  // One product is aligned throughout, four have one odd pointer each, and one has only those.
  Shifts of_a{0, 1, 0, 0, 0, 3}, of_b{0, 0, 4, 0, 0, 5}, of_c{0, 0, 0, 1, 0, 2};
  Shifts of_d{0, 0, 0, 0, 7, 1};
  Scattered<f16, by_rows> a{m, k, 1, of_a};
  Scattered<f16, by_cols> b{k, n, 2, of_b};
  Scattered<f16, Output> c{m, n, 3, of_c}, d{m, n, 4, of_d};

  [[nodiscard]] ByElement<double> result(double alpha, double beta) const {
    const ByElement<double> sum = product({m, n, a.count()}, k, std::cref(a), std::cref(b));
    return [this, alpha, beta, sum](int row, int col, int matrix) {
      return alpha * sum(row, col, matrix) + beta * c(row, col, matrix);
    };
  }

  void expect_right(const ck::GemmOptions& options) const {
    ASSERT_TRUE(succeeds(ck::gemm(a.view(), b.view(), c.view(), d.view(), options)));
    EXPECT_TRUE(d.holds(result(options.alpha.real, options.beta.real)));
    EXPECT_TRUE(c.is_unchanged());
  }
};

TEST_F(ByPointer, MultipliesAlignedAndOddMatricesInOneBatch) {
  for_each_device([] {
    ScatteredProduct<>{}.expect_right({});
    ScatteredProduct<>{}.expect_right({.alpha = 2, .beta = -3});
  });
}

TEST_F(ByPointer, WritesAColumnMajorOutput) {
  for_each_device([] { ScatteredProduct<by_cols>{}.expect_right({.alpha = -1, .beta = 2}); });
}

TEST_F(ByPointer, AddsToItsOwnOutputOnlyOnce) {
  const ScatteredProduct<> p;
  ASSERT_FALSE(ck::gemm_kernel_name(p.a.view(), p.b.view(), p.c.view()).ends_with("_unaligned"));
  ASSERT_TRUE(succeeds(ck::gemm(p.a.view(), p.b.view(), p.c.view(), {.beta = 2})));
  EXPECT_TRUE(p.c.holds(p.result(1, 2)));
}

TEST_F(ByPointer, TakesOddStrides) {
  const ScatteredProduct<> p;
  // A stride of one more than the memory's makes row i start at its column i.
  auto skewed = p.a.first();
  auto top = p.b.first();
  ++skewed.ld;
  skewed.cols = top.rows = p.k - p.m;
  ASSERT_TRUE(succeeds(ck::gemm(ck::by_pointer(skewed, 6), ck::by_pointer(top, 6), p.d.view())));
  const auto a_at = [&](int row, int col, int matrix) { return p.a(row, row + col, matrix); };
  EXPECT_TRUE(p.d.holds(product({p.m, p.n, 6}, p.k - p.m, a_at, std::cref(p.b))));
}

TEST_F(ByPointer, TakesInputsInAnyOrderAndMoreThanOnce) {
  const ScatteredProduct<> p;
  const std::vector<int> of_a{5, 0, 0, 5, 1, 0}, of_b{3, 3, 2, 3, 3, 0};
  std::vector<const f16*> to_a(6), to_b(6);
  for (int i = 0; i < 6; ++i) {
    to_a[i] = p.a.pointer(of_a[i]);
    to_b[i] = p.b.pointer(of_b[i]);
  }
  const Pointers<const f16> a_array(to_a), b_array(to_b);
  const f16* const* const constant = a_array.data();
  const auto a = ck::row_major(constant, p.m, p.k, p.a.first().ld);
  const auto b = ck::col_major(b_array.data(), p.k, p.n, p.b.first().ld);
  ASSERT_TRUE(succeeds(ck::gemm(ck::by_pointer(a, 6), ck::by_pointer(b, 6), p.d.view())));
  EXPECT_TRUE(p.d.holds(product(
      {p.m, p.n, 6}, p.k, [&](int row, int col, int i) { return p.a(row, col, of_a[i]); },
      [&](int row, int col, int i) { return p.b(row, col, of_b[i]); })));
}

// The model gives small problems to few of the table's kernels.
TEST_F(ByPointer, IsRightOnEveryKernelOfItsTable) {
  using namespace ck::detail;
  for_each_device([] {
    const ScatteredProduct<> p{.of_a{0, 0, 1}, .of_b{0, 0, 0}, .of_c{0, 1, 0}, .of_d{0, 3, 0}};
    const auto all = views(p.a.view(), p.b.view(), p.c.view(), p.d.view(), Linear{});
    auto [instances, call] = all.dispatch({.beta = 1});
    const ByElement<double> sums = p.result(1, 1);
    int kernels = 0;
    for (const GemmInstance& instance : instances) {
      if (!instance.plan.targets.has(current_device().target)) continue;
      const bool is_aligned = instance.plan.config.aligned;
      call.takes = is_aligned ? Takes::aligned : Takes::all;
      SCOPED_TRACE(choose({&instance, 1}, call, current_device()).name());
      for (int matrix = 0; matrix < 3; ++matrix) p.d.fill(matrix, std::cref(p.d));
      ASSERT_TRUE(succeeds(run_best({&instance, 1}, call)));
      EXPECT_TRUE(p.d.holds([&](int row, int col, int matrix) {
        return is_aligned && matrix == 2 ? p.d(row, col, matrix) : sums(row, col, matrix);
      }));
      ++kernels;
    }
    EXPECT_GT(kernels, 1);
  });
}

TEST_F(ByPointer, ConjugatesOnANamedConfig) {
  constexpr ck::GemmConfig config{.tile = {32, 32, 16}, .aligned = false};
  // The second output is aligned only to a float, which is all that a std::complex promises.
  const DeviceArray<Complex> x({{1, 2}, {3, -1}}), y({{0, 1}, {2, 2}});
  const DeviceArray<float> z({1, 1, gap, 1, 1});
  const Pointers<Complex> a({x.data(), y.data()}), b({y.data(), y.data()});
  const Pointers<Complex> c(
      {reinterpret_cast<Complex*>(z.data()), reinterpret_cast<Complex*>(z.data() + 3)});
  ASSERT_TRUE(succeeds(ck::gemm<config>(ck::by_pointer(ck::conj(ck::row_major(a.data(), 1, 2)), 2),
                                        ck::by_pointer(ck::col_major(b.data(), 2, 1), 2),
                                        ck::by_pointer(ck::row_major(c.data(), 1, 1), 2),
                                        {.beta = {0, 1}})));
  EXPECT_EQ(z.read(), (std::vector<float>{5, 10, gap, 8, 1}));
}

template <ck::Order Order>
auto null_array(int rows, int cols, int count) {
  return ck::by_pointer(ck::Matrix<f16*, Order>{nullptr, rows, cols, 1024}, count);
}

TEST_F(ByPointer, ReadsNoArrayThatItDoesNotNeed) {
  const ScatteredProduct<> p;
  const auto no_c = null_array<by_rows>(p.m, p.n, 6);
  ASSERT_TRUE(succeeds(ck::gemm(p.a.view(), p.b.view(), no_c, p.d.view(), {})));
  EXPECT_TRUE(p.d.holds(p.result(1, 0)));
  ASSERT_TRUE(succeeds(ck::gemm(null_array<by_rows>(p.m, p.k, 6), null_array<by_cols>(p.k, p.n, 6),
                                p.c.view(), p.d.view(), {.alpha = 0, .beta = 2})));
  EXPECT_TRUE(p.d.holds(p.result(0, 2)));
  ASSERT_TRUE(succeeds(ck::gemm(null_array<by_rows>(p.m, 0, 6), null_array<by_cols>(0, p.n, 6),
                                no_c, p.d.view(), {})));
  EXPECT_TRUE(p.d.holds(p.result(0, 0)));
  EXPECT_TRUE(succeeds(ck::gemm(null_array<by_rows>(p.m, p.k, 0), null_array<by_cols>(p.k, p.n, 0),
                                null_array<by_rows>(p.m, p.n, 0), {.beta = 1})));
}

// K is long enough to be split by the kernel with the deepest tile.
TEST_F(ByPointer, SplitsK) {
  for (const int split_k : {3, ck::stream_k}) {
    SCOPED_TRACE(split_k);
    ScatteredProduct<>{.m = 18, .k = 600}.expect_right({.beta = 2, .split_k = split_k});
  }
  const ScatteredProduct<> p{.m = 18, .k = 600};
  ck::GemmOptions options{.beta = 1, .split_k = 2, .may_allocate = false};
  options.workspace_bytes = ck::gemm_workspace_bytes(p.a.view(), p.b.view(), p.d.view(), options);
  ASSERT_GT(options.workspace_bytes, 0);
  const std::vector<char> untouched(options.workspace_bytes, -1);
  const DeviceArray<char> workspace(untouched);
  options.workspace = workspace.data();
  p.expect_right(options);
  EXPECT_TRUE(workspace.read() != untouched);
}

TEST_F(ByPointer, IsBatchInvariantWhereverTheMatricesLie) {
  const ScatteredProduct<> many{.m = 20, .n = 8, .k = 520};
  const ScatteredProduct<> one{.m = 3, .n = 8, .k = 520, .of_a{0}, .of_b{0}, .of_c{0}, .of_d{0}};
  // Huge terms that cancel swallow the others, so that even an fp16 sum shows its order.
  const auto a_at = [](int row, int k, int) { return k % 130 == 0 ? 0x1p13 : 1 + (row + k) % 3; };
  const auto b_at = [](int k, int col, int) {
    return k % 130 == 0 ? (k % 260 == 0 ? 0x1p13 : -0x1p13) : 0.25 * ((k + col) % 7);
  };
  for (const auto* p : {&many, &one}) {
    for (int matrix = 0; matrix < p->a.count(); ++matrix) {
      p->a.fill(matrix, a_at);
      p->b.fill(matrix, b_at);
    }
    ASSERT_TRUE(
        succeeds(ck::gemm(p->a.view(), p->b.view(), p->d.view(), {.batch_invariant = true})));
  }
  EXPECT_TRUE(many.d.holds([&](int row, int col, int) { return one.d.read(row % 3, col, 0); }));
  EXPECT_GT(one.d.read(0, 0, 0), 2);
}

TEST_F(ByPointer, RefusesByNameAndWritesNothing) {
  const ScatteredProduct<> p;
  const auto a = p.a.view(), c = p.c.view(), d = p.d.view();
  const auto b = p.b.view();
  const auto expect_refusal = [&](const ck::Status& status, const char* cause) {
    EXPECT_FALSE(status) << cause;
    EXPECT_NE(status.message().find(cause), std::string::npos) << status.message();
    EXPECT_TRUE(p.d.is_unchanged()) << cause;
  };
  expect_refusal(ck::gemm(ck::by_pointer(p.a.first(), 5), b, d), "the same count");
  expect_refusal(ck::gemm(a, ck::by_pointer(p.b.first(), 1), d), "the same count");
  expect_refusal(ck::gemm(a, b, ck::by_pointer(p.c.first(), 1), d, {.beta = 1}), "the same count");
  expect_refusal(ck::gemm(a, b, ck::by_pointer(p.d.first().batched(2, 3), 6)), "no other batch");
  expect_refusal(ck::gemm(ck::by_pointer(p.a.first(), -1), ck::by_pointer(p.b.first(), -1),
                          ck::by_pointer(p.d.first(), -1)),
                 "the batch count is -1");
  expect_refusal(ck::gemm(null_array<by_rows>(p.m, p.k, 6), b, d),
                 "A's array of pointers is a null");
  expect_refusal(ck::gemm(a, null_array<by_cols>(p.k, p.n, 6), d),
                 "B's array of pointers is a null");
  const auto none = null_array<by_rows>(p.m, p.n, 6);
  expect_refusal(ck::gemm(a, b, none, d, {.beta = 1}), "C's array of pointers is a null");
  expect_refusal(ck::gemm(a, b, none), "the output's array of pointers is a null");
  expect_refusal(ck::gemm(a, null_array<by_cols>(p.k + 1, p.n, 6), d), "B is 6 of 73 x 24");

  auto other = p.a.first();
  other.data = reinterpret_cast<f16**>(reinterpret_cast<char*>(other.data) + 4);
  expect_refusal(ck::gemm(ck::by_pointer(other, 6), b, d), "A's array of pointers is not aligned");
  other.data = p.d.first().data;
  expect_refusal(ck::gemm(ck::by_pointer(other, 6), b, d), "the same array of pointers as A");
  other = p.d.first();
  other.ld = p.n - 1;
  expect_refusal(ck::gemm(a, b, ck::by_pointer(other, 6)), "make its elements overlap");

  expect_refusal(ck::gemm(a, b, d, {.split_k = 2, .batch_invariant = true}), "does not split K");
  expect_refusal(
      ck::gemm(a, b, d, {.workspace = static_cast<void*>(p.b.first().data), .workspace_bytes = 16}),
      "the workspace overlaps B's array");
  expect_refusal(
      ck::gemm(a, b, c, d, {.split_k = 2, .workspace = p.c.pointer(0), .workspace_bytes = 16}),
      "the workspace has 16 bytes");
}

}  // namespace
}  // namespace typed
