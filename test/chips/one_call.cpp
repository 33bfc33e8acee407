// The call whose machine code machine_code.sh reads.
#include <ck/gemm.hpp>

ck::Status multiply(const ck::half_t* a, const ck::half_t* b, ck::half_t* c, int size) {
  return ck::gemm(ck::row_major(a, size, size), ck::col_major(b, size, size),
                  ck::row_major(c, size, size));
}
