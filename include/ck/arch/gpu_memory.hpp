// Plain loads and stores, which need nothing particular on a real GPU.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>

#include "ck/arch/registers.hpp"

namespace ck::inline v1::detail::arch {

// A T moves in the widest units that its alignment allows; left to itself, the compiler may split
// the access by element. Units are built word by word, since clang 15 would cast through scratch.
template <int Words>
struct Unit {
#if defined(__HIP__)
  Registers<std::uint32_t, Words> words;
#else
  alignas(4 * Words) std::uint32_t words[Words];
#endif
};

template <class T>
CK_DEVICE T global_load(const T* from) {
  constexpr int per_unit = alignof(T) / 4;
  if constexpr (per_unit == 0) {
    return *from;
  } else {
    Vec<std::uint32_t, sizeof(T) / 4> words;
    CK_UNROLL
    for (int u = 0; u < int{sizeof(T) / alignof(T)}; ++u) {
      const auto unit = reinterpret_cast<const Unit<per_unit>*>(from)[u];
      CK_UNROLL
      for (int i = 0; i < per_unit; ++i) words[u * per_unit + i] = unit.words[i];
    }
    return bit_cast<T>(words);
  }
}

template <class T>
CK_DEVICE void global_store(T* to, const T& value) {
  constexpr int per_unit = alignof(T) / 4;
  if constexpr (per_unit == 0) {
    *to = value;
  } else {
    const auto words = bit_cast<Vec<std::uint32_t, sizeof(T) / 4>>(value);
    CK_UNROLL
    for (int u = 0; u < int{sizeof(T) / alignof(T)}; ++u) {
      Unit<per_unit> unit{};
      CK_UNROLL
      for (int i = 0; i < per_unit; ++i) unit.words[i] = words[u * per_unit + i];
#if defined(__CUDA_ARCH__)
      // nvcc may split the store of any vector but its own.
      using Native = std::conditional_t<per_unit == 4, uint4,
                                        std::conditional_t<per_unit == 2, uint2, unsigned>>;
      reinterpret_cast<Native*>(to)[u] = bit_cast<Native>(unit);
#else
      reinterpret_cast<Unit<per_unit>*>(to)[u] = unit;
#endif
    }
  }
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
  if (offset < buffer.size) {
    chunk = global_load(reinterpret_cast<const Chunk*>(buffer.base + offset));
  }
  return chunk;
}

}  // namespace ck::inline v1::detail::arch
