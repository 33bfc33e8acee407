// The calls that have the shape of BLAS's GEMM. netlib.sh tries many more sizes of four of them.
#include "encoding.hpp"

namespace c_test {
namespace {

using Blas = DeviceTest;

constexpr ckgemm_type blas_types[] = {CKGEMM_F32, CKGEMM_F64, CKGEMM_C32,
                                      CKGEMM_C64, CKGEMM_F16, CKGEMM_BF16};

enum class Form : std::uint8_t { single, strided, by_pointer };

// The arguments of a call of any type and form.
struct BlasCall {
  ckgemm_type type;
  Form form;
  char transa, transb;
  std::int64_t m, n, k;
  Number alpha, beta;
  void *a, *b, *c;
  std::int64_t lda, ldb, ldc, stride_a, stride_b, stride_c, count;

  template <class Element, class Factor>
  ckgemm_status with(Factor x, Factor y, auto single, auto strided, auto by_pointer) const {
    const auto *const pa = static_cast<Element*>(a), *const pb = static_cast<Element*>(b);
    auto* const pc = static_cast<Element*>(c);
    if (form == Form::single)
      return single(transa, transb, m, n, k, x, pa, lda, pb, ldb, y, pc, ldc, nullptr);
    if (form == Form::by_pointer)
      return by_pointer(transa, transb, m, n, k, x, a, lda, b, ldb, y, c, ldc, count, nullptr);
    return strided(transa, transb, m, n, k, x, pa, lda, stride_a, pb, ldb, stride_b, y, pc, ldc,
                   stride_c, count, nullptr);
  }

  [[nodiscard]] ckgemm_status run() const {
#define CK_FORMS(name) name, name##_strided_batched, name##_batched
    const std::complex<float> x(alpha), y(beta);
    if (type == CKGEMM_F32) return with<float>(x.real(), y.real(), CK_FORMS(ckgemm_sgemm));
    if (type == CKGEMM_F64) return with<double>(alpha.real(), beta.real(), CK_FORMS(ckgemm_dgemm));
    if (type == CKGEMM_C32) return with<void>(&x, &y, CK_FORMS(ckgemm_cgemm));
    if (type == CKGEMM_C64) return with<void>(&alpha, &beta, CK_FORMS(ckgemm_zgemm));
    if (type == CKGEMM_F16) return with<void>(x.real(), y.real(), CK_FORMS(ckgemm_hgemm));
    return with<void>(x.real(), y.real(), CK_FORMS(ckgemm_bgemm));
#undef CK_FORMS
  }
};

// A valid call with its matrices. A transposed matrix is the same memory in the other order.
struct BlasProblem {
  static constexpr int m = 11, n = 6, k = 9;

  ckgemm_type type;
  char transa = 'N', transb = 'N';
  int count = 1;
  Tensor a{type, {m, k, order_of(transa), count, 3}, 1};
  Tensor b{type, {k, n, order_of(transb), count, 7}, 2};
  Tensor c{type, {m, n, CKGEMM_COL_MAJOR, count, 2}, 3};
  BlasCall call{.type = type,
                .form = count == 1 ? Form::single : Form::strided,
                .transa = transa,
                .transb = transb,
                .m = m,
                .n = n,
                .k = k,
                .alpha = {2, is_complex(type) ? 1.0 : 0.0},
                .beta = {-1, is_complex(type) ? 3.0 : 0.0},
                .a = a.data(),
                .b = b.data(),
                .c = c.data(),
                .lda = a.ld(),
                .ldb = b.ld(),
                .ldc = c.ld(),
                .stride_a = a.stride(),
                .stride_b = b.stride(),
                .stride_c = c.stride(),
                .count = count};

  static ckgemm_order order_of(char op) {
    return op == 'N' || op == 'n' ? CKGEMM_COL_MAJOR : CKGEMM_ROW_MAJOR;
  }

  static Numbers conjugated_by(char op, const Numbers& numbers) {
    if (op != 'C' && op != 'c') return numbers;
    return [=](int row, int col, int matrix) { return std::conj(numbers(row, col, matrix)); };
  }

  void expect_right(const Numbers& a_at) const {
    ASSERT_TRUE(succeeds(call.run()));
    const Numbers sum = product(conjugated_by(transa, a_at), conjugated_by(transb, b.given()),
                                static_cast<int>(call.k));
    EXPECT_TRUE(c.holds([&](int row, int col, int matrix) {
      return call.alpha * sum(row, col, matrix) + call.beta * c.given()(row, col, matrix);
    }));
  }
  void expect_right() const { expect_right(a.given()); }
};

TEST_F(Blas, MultipliesEachTypeWithEachOperation) {
  for (const ckgemm_type type : blas_types) {
    for (const char* ops : {"NN", "nT", "Nc", "tn", "TT", "TC", "CN", "ct", "CC"}) {
      SCOPED_TRACE(testing::Message() << "type " << type << ", " << ops);
      BlasProblem{type, ops[0], ops[1]}.expect_right();
    }
  }
}

TEST_F(Blas, MultipliesStridedBatches) {
  for (const ckgemm_type type : blas_types) {
    SCOPED_TRACE(type);
    BlasProblem{type, 'N', 'C', 3}.expect_right();
    BlasProblem shared{type, 'T', 'N', 2};
    shared.call.stride_a = 0;
    shared.expect_right([&](int row, int col, int) { return shared.a.given()(row, col, 0); });
  }
}

// Each type and layout by pointer compiles a table, so one stands for all.
TEST_F(Blas, MultipliesBatchesByPointer) {
  BlasProblem p{CKGEMM_C32, 'C', 'N', 3};
  const Memory a(std::vector{p.a.data(2), p.a.data(0), p.a.data(2)});
  const Memory b(std::vector{p.b.data(0), p.b.data(1), p.b.data(2)});
  const Memory c(std::vector{p.c.data(0), p.c.data(1), p.c.data(2)});
  p.call.form = Form::by_pointer;
  p.call.a = a.data();
  p.call.b = b.data();
  p.call.c = c.data();
  p.expect_right([&](int row, int col, int i) { return p.a.given()(row, col, i == 1 ? 0 : 2); });
}

TEST_F(Blas, DoesNotReadCIfBetaIsZero) {
  for (const ckgemm_type type : blas_types) {
    BlasProblem p{type};
    const Tensor nans(type, {p.m, p.n, CKGEMM_COL_MAJOR, 1, 2});
    p.call.alpha = 1;
    p.call.beta = 0;
    p.call.c = nans.data();
    ASSERT_TRUE(succeeds(p.call.run()));
    EXPECT_TRUE(nans.holds(product(p.a.given(), p.b.given(), p.k))) << type;
  }
}

TEST_F(Blas, DoesNotReadAOrBIfAlphaOrKIsZero) {
  for (const ckgemm_type type : blas_types) {
    SCOPED_TRACE(type);
    BlasProblem no_alpha{type}, no_k{type};
    const Tensor nans(type, {16, 16});
    no_alpha.call.alpha = 0;
    no_alpha.call.a = nans.data();
    no_alpha.call.b = nullptr;
    no_alpha.expect_right();
    no_k.call.k = 0;
    no_k.call.a = no_k.call.b = nullptr;
    no_k.expect_right();
  }
}

TEST_F(Blas, TakesNullMatricesIfThereIsNothingToDo) {
  for (const ckgemm_type type : blas_types) {
    for (const Form form : {Form::strided, Form::by_pointer}) {
      for (const auto size : {&BlasCall::m, &BlasCall::n, &BlasCall::count}) {
        BlasCall call = BlasProblem{type}.call;
        call.form = form;
        call.a = call.b = call.c = nullptr;
        call.*size = 0;
        EXPECT_TRUE(succeeds(call.run())) << type;
      }
    }
  }
}

TEST_F(Blas, BeginsAMessageWithTheArgumentsName) {
  for (const ckgemm_type type : blas_types) {
    for (const Form form : {Form::single, Form::strided, Form::by_pointer}) {
      const BlasProblem p{type, 'N', 'T', 2};
      const auto expect_refusal = [&](auto argument, auto value, std::string_view start) {
        BlasCall call = p.call;
        call.form = form;
        call.*argument = value;
        EXPECT_TRUE(fails(call.run(), start));
        EXPECT_TRUE(std::string_view(ckgemm_last_error()).starts_with(start)) << start;
      };
      expect_refusal(&BlasCall::transa, 'X', "transa is ");
      expect_refusal(&BlasCall::transb, '\0', "transb is ");
      expect_refusal(&BlasCall::m, -1, "m is -1");
      expect_refusal(&BlasCall::n, -2, "n is -2");
      expect_refusal(&BlasCall::k, INT64_MIN, "k is -9223372036854775808");
      expect_refusal(&BlasCall::lda, 10, "lda is 10, but must be at least 11");
      expect_refusal(&BlasCall::ldb, 5, "ldb is 5, but must be at least 6");
      expect_refusal(&BlasCall::ldc, 0, "ldc is 0, but must be at least 11");
      if (form != Form::single) expect_refusal(&BlasCall::count, -1, "count is -1");
      EXPECT_TRUE(p.c.is_unchanged());
    }
  }
}

TEST_F(Blas, RefusesBadMatricesAndWritesNothing) {
  const BlasProblem p{CKGEMM_C64, 'N', 'N', 2};
  const auto run_with = [&](auto argument, auto value, Form form = Form::strided) {
    BlasCall call = p.call;
    call.form = form;
    call.*argument = value;
    return call.run();
  };
  EXPECT_TRUE(fails(run_with(&BlasCall::a, nullptr), "A is a null pointer"));
  EXPECT_TRUE(fails(run_with(&BlasCall::b, nullptr), "B is a null pointer"));
  EXPECT_TRUE(fails(run_with(&BlasCall::c, nullptr), "C is a null pointer"));
  EXPECT_TRUE(fails(run_with(&BlasCall::b, nullptr, Form::by_pointer), "B's array of pointers"));
  EXPECT_TRUE(fails(run_with(&BlasCall::a, p.c.data()), "the output overlaps A"));
  EXPECT_TRUE(fails(run_with(&BlasCall::stride_c, 1), "overlap"));
  EXPECT_TRUE(fails(run_with(&BlasCall::stride_b, -1), "B has a negative stride"));
  EXPECT_TRUE(fails(run_with(&BlasCall::lda, INT64_MAX), "overflow"));
  EXPECT_TRUE(fails(run_with(&BlasCall::n, INT64_MAX), "9223372036854775807"));
  for (const bool lacks_alpha : {true, false}) {
    const Number one = 1;
    EXPECT_TRUE(
        fails(ckgemm_zgemm('N', 'N', 1, 1, 1, lacks_alpha ? nullptr : &one, p.a.data(), 1,
                           p.b.data(), 1, lacks_alpha ? &one : nullptr, p.c.data(), 1, nullptr),
              lacks_alpha ? "alpha is a null pointer" : "beta is a null pointer"));
  }
  EXPECT_TRUE(p.c.is_unchanged());
}

}  // namespace
}  // namespace c_test
