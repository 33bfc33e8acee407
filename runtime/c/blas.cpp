// The calls that have the shape of BLAS's GEMM. A message about an argument begins with its name.
#include "runtime/c/product.hpp"

namespace ck::inline v1::runtime::c {
namespace {

using detail::AnyMatrix;
using detail::DataType;

struct BlasMatrix {
  const void* data;
  std::int64_t ld;
  std::int64_t stride = 0;
};

struct BlasBatch {
  std::int64_t count = 1;
  bool by_pointer = false;
};

// In capitals.
char checked_op(const char* name, char op) {
  const auto place = std::string_view("NTCntc").find(op);
  if (place != std::string_view::npos) return "NTC"[place % 3];
  refuse({name, " is the character ", static_cast<int>(op), ", but must be 'N', 'T' or 'C'"});
}

void require_at_least(const char* name, std::int64_t value, std::int64_t least) {
  if (value < least) refuse({name, " is ", value, ", but must be at least ", least});
}

// op(matrix), which has so many rows and columns.
AnyMatrix blas_matrix(const char* name_of_ld, const BlasMatrix& given, char op, std::int64_t rows,
                      std::int64_t cols, std::int64_t count) {
  require_at_least(name_of_ld, given.ld, detail::max_of(op == 'N' ? rows : cols, 1));
  AnyMatrix matrix = col_major(given.data, rows, cols, given.ld).batched(count, given.stride);
  if (op != 'N') matrix.storage.order = Order::row_major;
  matrix.storage.conjugate = op == 'C';
  return matrix;
}

template <DataType Type>
Scalar blas_factor(const char* /*name*/, double factor) {
  return factor;
}

// It need be aligned only as a real number is.
template <DataType Type>
Scalar blas_factor(const char* name, const void* factor) {
  const auto* parts = &pointee(name, static_cast<const detail::TypeOf<info(Type).real>*>(factor));
  return {parts[0], parts[1]};
}

template <DataType Type, class Factor>
ckgemm_status blas_gemm(char transa, char transb, std::int64_t m, std::int64_t n, std::int64_t k,
                        Factor alpha, BlasMatrix a, BlasMatrix b, Factor beta, BlasMatrix c,
                        BlasBatch batch, void* stream) {
  return guarded([&] {
    // The checks come in the order of the reference BLAS, which reports the first that fails.
    const char op_a = checked_op("transa", transa), op_b = checked_op("transb", transb);
    for (const auto& [name, size] : {std::pair{"m", m}, {"n", n}, {"k", k}, {"count", batch.count}})
      require_at_least(name, size, 0);
    Product product{};
    auto& [views, options, formula] = product;
    views.a = blas_matrix("lda", a, op_a, m, k, batch.count);
    views.b = blas_matrix("ldb", b, op_b, k, n, batch.count);
    views.c = views.d = blas_matrix("ldc", c, 'N', m, n, batch.count);
    const detail::ViewForm form{.by_pointer = batch.by_pointer};
    views.types = {Type, Type, Type, views.a.storage.order, views.b.storage.order, Order::col_major,
                   form, form, form};
    options.alpha = blas_factor<Type>("alpha", alpha);
    options.beta = blas_factor<Type>("beta", beta);
    options.stream = static_cast<hipStream_t>(stream);
    const bool leaves_c = (options.alpha == 0 || k == 0) && options.beta == 1;
    if (!leaves_c) product.run();
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CK_DEFINE_BLAS(name, type, Factor, Element)                                                \
  ckgemm_status name(char transa, char transb, int64_t m, int64_t n, int64_t k, Factor alpha,      \
                     const Element* a, int64_t lda, const Element* b, int64_t ldb, Factor beta,    \
                     Element* c, int64_t ldc, void* stream) {                                      \
    return blas_gemm<type>(transa, transb, m, n, k, alpha, {a, lda}, {b, ldb}, beta, {c, ldc}, {}, \
                           stream);                                                                \
  }                                                                                                \
  ckgemm_status name##_strided_batched(                                                            \
      char transa, char transb, int64_t m, int64_t n, int64_t k, Factor alpha, const Element* a,   \
      int64_t lda, int64_t stride_a, const Element* b, int64_t ldb, int64_t stride_b, Factor beta, \
      Element* c, int64_t ldc, int64_t stride_c, int64_t count, void* stream) {                    \
    return blas_gemm<type>(transa, transb, m, n, k, alpha, {a, lda, stride_a}, {b, ldb, stride_b}, \
                           beta, {c, ldc, stride_c}, {count}, stream);                             \
  }                                                                                                \
  ckgemm_status name##_batched(char transa, char transb, int64_t m, int64_t n, int64_t k,          \
                               Factor alpha, const void* a, int64_t lda, const void* b,            \
                               int64_t ldb, Factor beta, const void* c, int64_t ldc,               \
                               int64_t count, void* stream) {                                      \
    return blas_gemm<type>(transa, transb, m, n, k, alpha, {a, lda}, {b, ldb}, beta, {c, ldc},     \
                           {count, true}, stream);                                                 \
  }

extern "C" {
CK_DEFINE_BLAS(ckgemm_sgemm, DataType::f32, float, float)
CK_DEFINE_BLAS(ckgemm_dgemm, DataType::f64, double, double)
CK_DEFINE_BLAS(ckgemm_cgemm, DataType::c32, const void*, void)
CK_DEFINE_BLAS(ckgemm_zgemm, DataType::c64, const void*, void)
CK_DEFINE_BLAS(ckgemm_hgemm, DataType::f16, float, void)
CK_DEFINE_BLAS(ckgemm_bgemm, DataType::bf16, float, void)
}
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace ck::inline v1::runtime::c
