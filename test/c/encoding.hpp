// The bits of the C API's types.
#pragma once

#include "support.hpp"

namespace c_test {

int bits_of(ckgemm_type type);

inline bool is_complex(ckgemm_type type) { return type == CKGEMM_C32 || type == CKGEMM_C64; }

// These two count elements from the first byte. The type must hold the number that is stored.
Number load(ckgemm_type type, const Bytes& bytes, int index);
void store(ckgemm_type type, Number number, Bytes& bytes, int index);

}  // namespace c_test
