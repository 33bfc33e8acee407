// ckgemm from C99: a BLAS call, and then a layer with a bias and an activation in one kernel.
//
//   cc gemm_from_c.c $(pkg-config --cflags --libs ckgemm) -o gemm_from_c
#include <ckgemm.h>
#include <stdio.h>
#include <stdlib.h>

enum { m = 48, n = 40, k = 32 };

// All three are column-major, as in BLAS.
static float a[k][m], b[n][k], c[n][m];
static float bias[m];

static void check(ckgemm_status status) {
  if (status == CKGEMM_SUCCESS) return;
  fprintf(stderr, "ckgemm: %s\n", ckgemm_last_error());
  exit(1);
}

static float* copy_to_device(const void* host, size_t bytes) {
  void* device = NULL;
  check(ckgemm_malloc(&device, bytes));
  check(ckgemm_copy(device, host, bytes));
  return device;
}

static ckgemm_matrix col_major(const float* data, int rows, int cols) {
  const ckgemm_matrix matrix = {
      .data = data, .type = CKGEMM_F32, .order = CKGEMM_COL_MAJOR, .rows = rows, .cols = cols};
  return matrix;
}

// Small whole numbers make every sum exact, so the results can be compared as they are.
static float small_number(int row, int col) { return (float)((row * 7 + col * col) % 5 - 2); }

static float product_at(int row, int col) {
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[i][row] * b[col][i];
  return sum;
}

static float blas_result(int row, int col) { return 2 * product_at(row, col); }

static float layer_result(int row, int col) {
  const float sum = product_at(row, col) + bias[row];
  return sum > 0 ? sum : 0;
}

static int count_errors(const char* name, const float* device_c, float (*expected)(int, int)) {
  int errors = 0;
  check(ckgemm_copy(c, device_c, sizeof c));  // This waits for the product.
  for (int i = 0; i < m * n; ++i) errors += c[i / m][i % m] != expected(i % m, i / m);
  printf("%s: %d of %d values are wrong\n", name, errors, m * n);
  return errors;
}

int main(void) {
  for (int i = 0; i < m * k; ++i) a[i / m][i % m] = small_number(i % m, i / m);
  for (int i = 0; i < k * n; ++i) b[i / k][i % k] = small_number(i / k, i % k + 1);
  for (int i = 0; i < m; ++i) bias[i] = small_number(i, 3);
  float* const device_a = copy_to_device(a, sizeof a);
  float* const device_b = copy_to_device(b, sizeof b);
  float* const device_c = copy_to_device(c, sizeof c);
  float* const device_bias = copy_to_device(bias, sizeof bias);

  check(ckgemm_sgemm('N', 'N', m, n, k, 2, device_a, m, device_b, k, 0, device_c, m, NULL));
  int errors = count_errors("C = 2 A B", device_c, blas_result);

  // A bias of one column serves all columns. The fields that are left out keep their defaults.
  const ckgemm_product layer = {
      .a.matrix = col_major(device_a, m, k),
      .b.matrix = col_major(device_b, k, n),
      .d.matrix = col_major(device_c, m, n),
      .epilogue = {{CKGEMM_PLUS, col_major(device_bias, m, 1)}, {.operation = CKGEMM_RELU}}};
  check(ckgemm_gemm(&layer));
  errors += count_errors("C = relu(A B + bias)", device_c, layer_result);

  check(ckgemm_free(device_a));
  check(ckgemm_free(device_b));
  check(ckgemm_free(device_c));
  check(ckgemm_free(device_bias));
  return errors == 0 ? 0 : 1;
}
