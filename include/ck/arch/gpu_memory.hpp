// Plain loads and stores, which need nothing particular on a real GPU.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>

#include "ck/arch/registers.hpp"

namespace ck::inline v1::detail::arch {

// A T moves in the widest units that its alignment allows; left to itself, the compiler may split
// the access by element.
#if defined(__HIP__)
using Bytes8 = Registers<std::uint32_t, 2>;
using Bytes16 = Registers<std::uint32_t, 4>;
#else
using Bytes8 = uint2;
using Bytes16 = uint4;
#endif

template <class T>
using UnitOf = typename TypeList<std::uint8_t, std::uint16_t, std::uint32_t, Bytes8,
                                 Bytes16>::template Nth<ceil_log2(alignof(T))>;

template <class T>
CK_DEVICE T global_load(const T* from) {
  constexpr int count = sizeof(T) / alignof(T);
  UnitOf<T> units[count];
  CK_UNROLL
  for (int i = 0; i < count; ++i) units[i] = reinterpret_cast<const UnitOf<T>*>(from)[i];
  return bit_cast<T>(units);
}

template <class T>
CK_DEVICE void global_store(T* to, const T& value) {
  constexpr int count = sizeof(T) / alignof(T);
  UnitOf<T> units[count];
  __builtin_memcpy(units, &value, sizeof(T));
  CK_UNROLL
  for (int i = 0; i < count; ++i) reinterpret_cast<UnitOf<T>*>(to)[i] = units[i];
}

template <class T>
CK_DEVICE T lds_load(const std::byte* from) {
  return global_load(reinterpret_cast<const T*>(from));
}

template <class T>
CK_DEVICE void lds_store(std::byte* to, const T& value) {
  global_store(reinterpret_cast<T*>(to), value);
}

// A buffer load for chips without the instruction.
CK_DEVICE Chunk load_chunk_if_in_range(Buffer buffer, std::uint32_t offset) {
  Chunk chunk{};
  if (offset < buffer.size)
    chunk = global_load(reinterpret_cast<const Chunk*>(buffer.base + offset));
  return chunk;
}

}  // namespace ck::inline v1::detail::arch
