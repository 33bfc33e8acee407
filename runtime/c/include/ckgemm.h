// ckgemm from C99, and from any language that can call C. docs/c.md is the manual.
//
//   if (ckgemm_sgemm('N', 'T', m, n, k, 1, a, lda, b, ldb, 0, c, ldc, stream) != CKGEMM_SUCCESS)
//     fprintf(stderr, "%s\n", ckgemm_last_error());
//
// Matrices lie in the memory of the current device. A stream is a hipStream_t, or null for the
// default one. A call checks its arguments, enqueues kernels and returns. One that is refused has
// written nothing. Any thread may call any function.
#ifndef CKGEMM_H
#define CKGEMM_H

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C.
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ckgemm_status {
  CKGEMM_SUCCESS = 0,
  CKGEMM_INVALID_ARGUMENT = 1,
  CKGEMM_NO_DEVICE = 2,        // There is no GPU, or none that the library was built for.
  CKGEMM_MISSING_KERNELS = 3,  // They are not built in, and could not be compiled.
  CKGEMM_FAILED = 4            // HIP or the host failed, as when memory runs out.
} ckgemm_status;

// Why the calling thread's last failed call failed. It is valid until the thread's next failure.
const char* ckgemm_last_error(void);

// ---- BLAS: C = alpha * op(A) * op(B) + beta * C, in column-major order ----
//
// `transa` and `transb` are 'N', 'T' or 'C', in either case. The prefixes are BLAS's, with h for
// fp16 and b for bf16. A complex factor is two numbers in host memory.

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CKGEMM_DECLARE_BLAS(name, Factor, Element)                                                 \
  ckgemm_status name(char transa, char transb, int64_t m, int64_t n, int64_t k, Factor alpha,      \
                     const Element* a, int64_t lda, const Element* b, int64_t ldb, Factor beta,    \
                     Element* c, int64_t ldc, void* stream);                                       \
  ckgemm_status name##_strided_batched(                                                            \
      char transa, char transb, int64_t m, int64_t n, int64_t k, Factor alpha, const Element* a,   \
      int64_t lda, int64_t stride_a, const Element* b, int64_t ldb, int64_t stride_b, Factor beta, \
      Element* c, int64_t ldc, int64_t stride_c, int64_t count, void* stream);                     \
  /* a, b and c are arrays of `count` pointers. The arrays lie in device memory too. */            \
  ckgemm_status name##_batched(char transa, char transb, int64_t m, int64_t n, int64_t k,          \
                               Factor alpha, const void* a, int64_t lda, const void* b,            \
                               int64_t ldb, Factor beta, const void* c, int64_t ldc,               \
                               int64_t count, void* stream)

CKGEMM_DECLARE_BLAS(ckgemm_sgemm, float, float);
CKGEMM_DECLARE_BLAS(ckgemm_dgemm, double, double);
CKGEMM_DECLARE_BLAS(ckgemm_cgemm, const void*, void);
CKGEMM_DECLARE_BLAS(ckgemm_zgemm, const void*, void);
CKGEMM_DECLARE_BLAS(ckgemm_hgemm, float, void);
CKGEMM_DECLARE_BLAS(ckgemm_bgemm, float, void);
// NOLINTEND(bugprone-macro-parentheses)
#undef CKGEMM_DECLARE_BLAS

// ---- The general product ----
//
// Start each struct from zeros, which give the defaults, and set what you need.

typedef enum ckgemm_type {
  CKGEMM_ABSENT = 0,  // There is no such matrix.
  CKGEMM_F16 = 1,
  CKGEMM_BF16 = 2,
  CKGEMM_F32 = 3,
  CKGEMM_F64 = 4,
  CKGEMM_C32 = 5,  // Two floats.
  CKGEMM_C64 = 6,
  CKGEMM_INT8 = 7,
  CKGEMM_INT32 = 8,
  CKGEMM_INT64 = 9,  // Only for the ids of experts.
  CKGEMM_E4M3 = 10,
  CKGEMM_E5M2 = 11,
  CKGEMM_E4M3_FNUZ = 12,
  CKGEMM_E5M2_FNUZ = 13,
  CKGEMM_INT4 = 14,
  CKGEMM_E2M1 = 15,
  CKGEMM_E8M0 = 16  // Only for scales.
} ckgemm_type;

typedef enum ckgemm_order { CKGEMM_ROW_MAJOR = 0, CKGEMM_COL_MAJOR = 1 } ckgemm_order;

// How 4-bit elements share their words, as ck::Packing.
typedef enum ckgemm_packing {
  CKGEMM_PLAIN = 0,
  CKGEMM_AWQ = 1,
  CKGEMM_GPTQ = 2,
  CKGEMM_MINUS_ONE = 3
} ckgemm_packing;

typedef struct ckgemm_batch {
  int64_t count, stride;
} ckgemm_batch;

// Sizes and strides count elements.
typedef struct ckgemm_matrix {
  const void* data;  // An output is written through it.
  ckgemm_type type;
  ckgemm_order order;
  int64_t rows, cols;
  int64_t ld;  // 0 stands for the length of a row, or of a column if it is column-major.
  ckgemm_packing packing;
  int conjugate;
  int batch_levels;         // How many of `batches` are in use.
  ckgemm_batch batches[2];  // The inner level, and then the outer.
} ckgemm_matrix;

// As a side of a block: all of a matrix's rows, or all of its columns.
#define CKGEMM_WHOLE INT32_MAX

// A matrix, and perhaps a scale and a zero point for each of its blocks, as ck::scaled.
typedef struct ckgemm_operand {
  ckgemm_matrix matrix, scales, zeros;
  int32_t block_rows, block_cols;
} ckgemm_operand;

typedef enum ckgemm_operation {
  CKGEMM_END = 0,  // No step follows.
  CKGEMM_PLUS = 1,
  CKGEMM_TIMES = 2,
  CKGEMM_RELU = 3,
  CKGEMM_GELU = 4,
  CKGEMM_FAST_GELU = 5,
  CKGEMM_SILU = 6,
  CKGEMM_SIGMOID = 7
} ckgemm_operation;

// One step of an epilogue. Only CKGEMM_PLUS and CKGEMM_TIMES have a tensor. It has the output's
// shape, or one row or one column to serve them all.
typedef struct ckgemm_step {
  ckgemm_operation operation;
  ckgemm_matrix tensor;
} ckgemm_step;

// Four steps with tensors, and one activation.
#define CKGEMM_MAX_STEPS 5

// Where a gated layer's two matrices are. Its output is epilogue(A * gate) times A * up.
typedef enum ckgemm_gating {
  CKGEMM_UNGATED = 0,
  CKGEMM_GATED_APART = 1,       // In `b` and `up`.
  CKGEMM_GATED_JOINED = 2,      // `b` has the gate's columns, and then the others.
  CKGEMM_GATED_INTERLEAVED = 3  // `b` has the gate's in its even columns.
} ckgemm_gating;

// What fp32 inputs allow, as ck::Precision.
typedef enum ckgemm_precision {
  CKGEMM_PRECISION_FULL = 0,
  CKGEMM_PRECISION_SPLIT = 1,
  CKGEMM_PRECISION_TF32 = 2
} ckgemm_precision;

// As `split_k`: split K only for the last wave of tiles.
#define CKGEMM_STREAM_K (-1)

// As ck::GemmOptions.
typedef struct ckgemm_options {
  void* stream;
  void* workspace;
  size_t workspace_bytes;
  int no_scratch;  // The call may not borrow device memory.
  int split_k;
  ckgemm_precision precision;
  int batch_invariant;
  int round_scales_up;
} ckgemm_options;

typedef struct ckgemm_complex {
  double real, imag;
} ckgemm_complex;

// D = alpha * A * B + beta * C, or with an epilogue D = epilogue(alpha * A * B).
typedef struct ckgemm_product {
  ckgemm_operand a, b;
  ckgemm_operand d;  // If it has scales, the result is quantised.
  ckgemm_matrix c;   // It may be D's matrix.
  // In host memory. Null stands for an alpha of 1, and for a beta of 1 if there is a C.
  const ckgemm_complex *alpha, *beta;
  ckgemm_step epilogue[CKGEMM_MAX_STEPS];
  ckgemm_gating gating;
  ckgemm_operand up;
  // Unless this is null, row i of D takes row row_indices[i] of A. It is in device memory.
  const int32_t* row_indices;
  // Unless this is null, B is batched by expert, and each takes so many of the rows in turn. It is
  // in device memory.
  const int32_t* expert_rows;
  ckgemm_options options;
} ckgemm_product;

ckgemm_status ckgemm_gemm(const ckgemm_product* product);

// The workspace with which the product runs fastest. Often 0.
ckgemm_status ckgemm_workspace_bytes(const ckgemm_product* product, size_t* bytes);

// The kernel that the product runs, or "" if it has nothing to do. The text is valid until the
// thread's next call of this function.
ckgemm_status ckgemm_kernel_name(const ckgemm_product* product, const char** name);

// ---- Round a product: quantising, and routed experts ----

// Writes the elements and the scales of `output`, as ck::quantize.
ckgemm_status ckgemm_quantize(const ckgemm_matrix* input, const ckgemm_operand* output,
                              int round_scales_up, void* stream);

// Copies 4-bit elements from any order and packing to a plain one, as ck::repack.
ckgemm_status ckgemm_repack(const ckgemm_matrix* from, const ckgemm_matrix* to, void* stream);

// As ck::Routes: there are tokens * top_k rows, sorted by expert.
typedef struct ckgemm_routes {
  int64_t tokens, top_k, experts;
  void* memory;
  size_t memory_bytes;
} ckgemm_routes;

// The memory that its sizes need; 0 if they are out of range.
size_t ckgemm_routes_bytes(const ckgemm_routes* routes);

// Arrays in that memory, for a product's fields of the same names. Null if it is too small.
const int32_t* ckgemm_routes_row_indices(const ckgemm_routes* routes);
const int32_t* ckgemm_routes_expert_rows(const ckgemm_routes* routes);

// Fills the routes' memory from tokens x top_k row-major ids, as ck::route.
ckgemm_status ckgemm_route(const ckgemm_matrix* ids, const ckgemm_routes* routes, void* stream);

// Adds each token's rows, times their weights, as ck::combine.
ckgemm_status ckgemm_combine(const ckgemm_matrix* rows, const ckgemm_matrix* weights,
                             const ckgemm_routes* routes, const ckgemm_matrix* output,
                             void* stream);

// ---- The library and the device ----

// Such as "0.1.0".
const char* ckgemm_version(void);

// The current device's chip, such as "gfx942". The text stays valid.
ckgemm_status ckgemm_chip(const char** name);

// Later calls go by the rows of this file of `ckProfiler tune`, before those of earlier files.
ckgemm_status ckgemm_use_tuning_table(const char* path);

// As ck::release_scratch.
ckgemm_status ckgemm_release_scratch(void);

// Device memory, for programs that do not link HIP. ckgemm_copy copies to, from or within the
// device after the default stream's work, and waits.
ckgemm_status ckgemm_malloc(void** memory, size_t bytes);
ckgemm_status ckgemm_free(void* memory);
ckgemm_status ckgemm_copy(void* to, const void* from, size_t bytes);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)

#endif
