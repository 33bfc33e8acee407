// Runs the statements of docs/c.md, with the names that they take for granted. Each call must
// succeed.
#include <ckgemm.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ckgemm_status status) {
  if (status == CKGEMM_SUCCESS) return;
  fprintf(stderr, "%s\n", ckgemm_last_error());
  exit(1);
}

static void* zeros(void) {
  static char host[1 << 18];
  void* device = NULL;
  check(ckgemm_malloc(&device, sizeof host));
  check(ckgemm_copy(device, host, sizeof host));
  return device;
}

int main(void) {
  const int m = 12, n = 16, k = 256;
  void *const pa = zeros(), *const pb = zeros(), *const pc = zeros(), *const prows = zeros();
  const void *const pbias = zeros(), *const pscales = zeros(), *const pids = zeros();
  void* const stream = NULL;

#include "statements.inc"
  return 0;
}
