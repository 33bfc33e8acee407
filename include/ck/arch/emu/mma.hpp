// Matrix instructions in the emulator: gather the wave's registers by the lane maps, multiply, and
// scatter. A whole grid of instructions shares one meeting of the wave, which is the costly part.
#pragma once

#include <cmath>
#include <cstring>
#include <span>
#include <vector>

#include "ck/arch/emu/workgroup.hpp"
#include "ck/arch/registers.hpp"

namespace ck::inline v1::detail::emu {

// One lane's arguments to outer_product: d[rows][cols], a[steps][cols] and b[steps][rows].
struct ProductOperands {
  void* d;
  const void* a;
  const void* b;
  int steps, rows, cols;
};

#if !defined(__F16C__)
// Without hardware support, the compiler's own conversion is a slow library call.
inline float widen(half_t value) {
  const std::uint32_t bits = bit_cast<std::uint16_t>(value);
  const std::uint32_t magnitude = (bits & 0x7fffU) << 13;
  const std::uint32_t special = (bits & 0x7c00U) == 0x7c00U ? 0x7f800000U : 0;
  const float scaled = (bits & 0x7c00U) == 0
                           ? static_cast<float>(bits & 0x3ffU) * 0x1p-24F
                           : bit_cast<float>((magnitude + (112U << 23)) | special);
  return bit_cast<float>(bit_cast<std::uint32_t>(scaled) | (bits & 0x8000U) << 16);
}
#endif

template <class T>
AccumulatorOf<T> widen(T value) {
  return static_cast<AccumulatorOf<T>>(value);
}

// gfx90a's 16-bit matrix and dot instructions turn subnormal inputs and results into zero.
inline bool flushes_subnormals() { return Workgroup::running->launch->target == Target::cdna2; }

// `value` is held as a T.
template <class T>
float flushed(float value) {
  constexpr float smallest_normal = std::is_same_v<T, half_t> ? 0x1p-14F : 0x1p-126F;
  return std::abs(value) < smallest_normal ? value * 0 : value;
}

inline float flushing_dot(Vec<std::uint32_t, 1> a, Vec<std::uint32_t, 1> b, float sum) {
  const auto x = bit_cast<Vec<half_t, 2>>(a), y = bit_cast<Vec<half_t, 2>>(b);
  for (int i = 0; i < 2; ++i) {
    sum = multiply_add(flushed<half_t>(widen(x[i])), flushed<half_t>(widen(y[i])), sum);
  }
  return sum;
}

template <MmaId Id>
class WaveProduct {
 public:
  static void run(std::span<const Lane> wave) {
    static thread_local std::vector<Accumulator> a, b, d;
    const auto& shape = *static_cast<const ProductOperands*>(wave[0].operands);
    const int depth = shape.steps * mma.k;
    const int width = shape.cols * mma.m;
    const int height = shape.rows * mma.n;
    a.resize(depth * width);
    b.resize(depth * height);
    d.resize(height * width);

    gather<mma.a>(wave, &ProductOperands::a, shape.cols, mma.m, a.data());
    gather<mma.b>(wave, &ProductOperands::b, shape.rows, mma.n, b.data());
    flush<Input>(a);
    flush<Input>(b);
    for_each_accumulator(wave, d.data(),
                         [](Accumulator& held, Accumulator& gathered) { gathered = held; });
    for (int row = 0; row < height; ++row) {
      for (int col = 0; col < width; col += vector_size) {
        accumulate(&d[row * width + col], &a[col], width, &b[row], height, depth);
      }
    }
    flush<Accumulator>(d);
    for_each_accumulator(wave, d.data(),
                         [](Accumulator& held, Accumulator& gathered) { held = gathered; });
  }

 private:
  using Input = typename arch::Instruction<Id>::Input;
  using Accumulator = typename arch::Instruction<Id>::Accumulator;
  static constexpr Mma mma = mma_info(Id);
  static constexpr int vector_size = 16;

  static const ProductOperands& operands_of(const Lane& lane) {
    return *static_cast<const ProductOperands*>(lane.operands);
  }

  // Into a matrix with a row for each k. Where lanes repeat an element, they must agree.
  template <LaneMap Map>
  static void gather(std::span<const Lane> wave, const void* ProductOperands::* side, int count,
                     int extent, Accumulator* matrix) {
    constexpr int values = Map.values.size();
    constexpr int distinct_lanes = Map.lanes.distinct_offsets();
    const int steps = operands_of(wave[0]).steps;
    const int width = count * extent;
    for (int lane = 0; lane < mma.wave(); ++lane) {
      const auto* from = static_cast<const std::byte*>(operands_of(wave[lane]).*side);
      if (lane >= distinct_lanes) {
        const void* twin = operands_of(wave[lane - distinct_lanes]).*side;
        if (std::memcmp(from, twin, sizeof(Input) * values * steps * count) != 0) {
          Workgroup::running->report("lanes that share an element differ", wave[0].site);
        }
        continue;
      }
      int at[values];
      for (int v = 0; v < values; ++v) {
        const int element = apply<Map.lanes>(lane) + apply<Map.values>(v);
        at[v] = element % mma.k * width + element / mma.k;
      }
      for (int step = 0; step < steps; ++step) {
        for (int i = 0; i < count; ++i, from += sizeof(Input) * values) {
          Input held[values];
          std::memcpy(held, from, sizeof(held));
          Accumulator* to = matrix + step * mma.k * width + i * extent;
          for (int v = 0; v < values; ++v) to[at[v]] = widen(held[v]);
        }
      }
    }
  }

  // Pairs each accumulator with its place in a matrix that has a row for each column of D.
  template <class F>
  static void for_each_accumulator(std::span<const Lane> wave, Accumulator* matrix,
                                   const F& visit) {
    constexpr int values = mma.d.values.size();
    const ProductOperands shape = operands_of(wave[0]);
    const int width = shape.cols * mma.m;
    for (int lane = 0; lane < mma.wave(); ++lane) {
      auto* held = static_cast<Accumulator*>(operands_of(wave[lane]).d);
      const int first = apply<mma.d.lanes>(lane);
      for (int i = 0; i < shape.rows; ++i) {
        Accumulator* to = matrix + (i * mma.n + first % mma.n) * width + first / mma.n;
        for (int j = 0; j < shape.cols; ++j, held += values, to += mma.m) {
          static_for<values>([&](auto v) {
            constexpr int element = mma.d.values(v.value);
            visit(held[v.value], to[element % mma.n * width + element / mma.n]);
          });
        }
      }
    }
  }

  template <class T>
  static void flush(std::vector<Accumulator>& values) {
    if constexpr (sizeof(Input) == 2) {
      if (!flushes_subnormals()) return;
      for (float& value : values) value = flushed<T>(value);
    }
  }

  static void accumulate(Accumulator* d, const Accumulator* a, int a_pitch, const Accumulator* b,
                         int b_pitch, int depth) {
    Accumulator sums[vector_size];
    std::memcpy(sums, d, sizeof(sums));
    for (int k = 0; k < depth; ++k, a += a_pitch, b += b_pitch) {
#pragma GCC unroll 1  // Unrolled, the loop would not be vectorised.
      for (int i = 0; i < vector_size; ++i) sums[i] = multiply_add(a[i], *b, sums[i]);
    }
    std::memcpy(d, sums, sizeof(sums));
  }
};

// CDNA 4's scaled MFMA.
template <class A, class B>
struct MxProduct {
  struct Operands {
    float* d;
    const void *a, *b;
    int scale_a, scale_b;
  };

  static void run(std::span<const Lane> wave) {
    const auto of = [&](int lane) -> const Operands& {
      return *static_cast<const Operands*>(wave[lane].operands);
    };
    float a[16 * 128], b[16 * 128];
    for (int lane = 0; lane < 64; ++lane) {
      gather<A>(of(lane).a, lane, a);
      gather<B>(of(lane).b, lane, b);
    }
    const auto scale = [](int word) {
      return double{float(float8_e8m0_t{static_cast<std::uint8_t>(word)})};
    };
    constexpr LaneMap d_map = mma_info(find_mma(Target::cdna4, DataType::e4m3, Family::xdl, 16)).d;
    for (int i = 0; i < 64 * 4; ++i) {
      const int element = apply<d_map.lanes>(i / 4) + apply<d_map.values>(i % 4);
      const int row = element / 16, col = element % 16;
      double sum = of(i / 4).d[i % 4];
      for (int block = 0; block < 4; ++block) {
        float part = 0;
        for (int k = 32 * block; k < 32 * block + 32; ++k)
          part += a[128 * row + k] * b[128 * col + k];
        sum += part * scale(of(16 * block + row).scale_a) * scale(of(16 * block + col).scale_b);
      }
      of(i / 4).d[i % 4] = static_cast<float>(sum);
    }
  }

 private:
  template <class T>
  static void gather(const void* registers, int lane, float* matrix) {
    constexpr LaneMap map = mx_lane_map(data_type<T>);
    for (int v = 0; v < 32; ++v) {
      float& to = matrix[apply<map.lanes>(lane) + apply<map.values>(v)];
      if constexpr (is_4_bit(data_type<T>)) {
        constexpr float magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
        const int code = static_cast<const std::uint8_t*>(registers)[v / 2] >> 4 * (v % 2);
        to = (code & 8) != 0 ? -magnitudes[code & 7] : magnitudes[code & 7];
      } else {
        to = widen(static_cast<const T*>(registers)[v]);
      }
    }
  }
};

}  // namespace ck::inline v1::detail::emu

namespace ck::inline v1::detail::arch {

template <MmaId Id, class D, class A, class B, int Steps, int I, int J>
void outer_product(D (*d)[J], const A (&a)[Steps][J], const B (&b)[Steps][I],
                   emu::Site site = emu::Site::current()) {
  emu::Workgroup& workgroup = *emu::Workgroup::running;
  if (!mma_info(Id).targets.has(workgroup.launch->target)) {
    workgroup.fail("the chip has no such instruction", site);
  }
  if constexpr (Instruction<Id>::family == Family::dl) {
    if constexpr (mma_info(Id).input == DataType::f16) {
      if (emu::flushes_subnormals()) return for_each_dot<Id>(d, a, b, emu::flushing_dot);
    }
    for_each_dot<Id>(d, a, b, PlainDot<typename Instruction<Id>::Input>{});
  } else {
    const emu::ProductOperands operands{d, a, b, Steps, I, J};
    workgroup.join_wave(emu::WaveProduct<Id>::run, &operands, site);
  }
}

template <class A, class B, class D, class OfA, class OfB>
void multiply_mx(D& d, const OfA& a, const OfB& b, int scale_a, int scale_b,
                 emu::Site site = emu::Site::current()) {
  emu::Workgroup& workgroup = *emu::Workgroup::running;
  if (!targets::mx_products.has(workgroup.launch->target))
    workgroup.fail("the chip has no scaled MFMA", site);
  const typename emu::MxProduct<A, B>::Operands operands{&d[0], &a, &b, scale_a, scale_b};
  workgroup.join_wave(emu::MxProduct<A, B>::run, &operands, site);
}

template <MmaId Id, class D, class A, class B>
void multiply_one(D& d, const A& a, const B& b) {
  D sum[1][1] = {{d}};
  outer_product<Id, D, A, B, 1, 1, 1>(sum, {{a}}, {{b}});
  d = sum[0][0];
}

}  // namespace ck::inline v1::detail::arch
