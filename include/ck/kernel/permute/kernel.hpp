// The permute kernel. A workgroup reads one tile in the input's order into LDS, and writes it,
// scaled, in the output's order. tiling.hpp explains the BitSteps from which it builds addresses.
#pragma once

#include "ck/arch/arch.hpp"
#include "ck/kernel/permute/tiling.hpp"

namespace ck::inline v1::detail {

// WideReads and WideWrites say whether a lane moves 16 bytes at a time on that side, or one
// element.
template <class T, bool WideReads, bool WideWrites>
class PermuteKernel {
  using Factor = AccumulatorOf<T>;
  static constexpr int per_chunk = chunk_bytes / int{sizeof(T)};
  static constexpr int read_width = WideReads ? per_chunk : 1;
  static constexpr int write_width = WideWrites ? per_chunk : 1;

 public:
  static constexpr TargetSet targets = detail::targets::all;
  static constexpr int threads = 256;
  static constexpr int lds_bytes = permute_tile_bytes;
  static constexpr int occupancy = 4;

  static Status launch(const PermuteCall& call, const PermuteTiling& tiling) {
    if (Status status = check_workgroups(tiling.tiles); !status) return status;
    return arch::launch(PermuteKernel(call, tiling), static_cast<int>(tiling.tiles), call.stream);
  }

  CK_DEVICE void run() const {
    const Origin origin = origin_of(arch::block_index());
    std::byte* lds = arch::shared_memory<lds_bytes>();
    arch::begin_kernel();
    read(origin, lds);
    arch::barrier();
    scales_ ? write<true>(origin, lds) : write<false>(origin, lds);
  }

  // For the emulator, the output counts as one long row, of which a tile spans a range.
  [[nodiscard]] Region output_of(int workgroup) const {
    std::int64_t reach = 0;
    for (const BitStep& step : tiling_.write) reach += step.global;
    return {0, 0, origin_of(workgroup).out, 1, reach + 1};
  }

 private:
  // What a lane moves at once. A single complex number may be aligned only as its parts are.
  template <bool Wide>
  struct alignas(Wide ? chunk_bytes : alignof(T)) Access {
    T values[Wide ? per_chunk : 1];
  };

  // Where a tile starts. For each dimension in which the tile hangs over the tensor's edge,
  // `excess` holds the overhang in that coordinate's field. Added to an element's coordinates, it
  // carries into a guard bit exactly if the element lies outside, so one AND tests all dimensions.
  struct Origin {
    std::int64_t in, out;
    std::uint32_t excess;
  };

  // Any int8 but 0 saturates under a scale of 128, so a larger one could only overflow the product.
  static Factor factor_for(Scalar scale) {
    if (std::is_same_v<T, std::int8_t>) scale.real = max_of(min_of(scale.real, 128), -128);
    return from_scalar<Factor>(scale);
  }

  PermuteKernel(const PermuteCall& call, const PermuteTiling& tiling)
      : in_(static_cast<const T*>(call.in)),
        out_(static_cast<T*>(call.out)),
        scale_(factor_for(call.problem.scale)),
        scales_(call.problem.scale != 1),
        tiling_(tiling) {}

  [[nodiscard]] CK_HOST_DEVICE Origin origin_of(int tile) const {
    Origin origin{};
    CK_UNROLL
    for (int i = 0; i < max_rank; ++i) {
      if (i >= tiling_.rank) continue;
      const TiledDimension& dimension = tiling_.dimensions[i];
      const std::int64_t first = std::int64_t{dimension.tiles.take_digit(tile)} << dimension.bits;
      const std::int64_t outside = first + (1 << dimension.bits) - dimension.length;
      origin.in += first * dimension.in_stride;
      origin.out += first * dimension.out_stride;
      origin.excess += static_cast<std::uint32_t>(max_of<std::int64_t>(outside, 0))
                       << dimension.field;
    }
    return origin;
  }

  // Moves `place` by the steps of the Bits lowest bits of `index`.
  template <int Bits>
  CK_DEVICE static BitStep moved(BitStep place, const BitStep* steps, int index) {
    CK_UNROLL
    for (int bit = 0; bit < Bits; ++bit) {
      const int set = index >> bit & 1;
      place.global += steps[bit].global & -std::int64_t{set};
      place.lds ^= steps[bit].lds & -set;
      place.coordinates += steps[bit].coordinates & -set;
    }
    return place;
  }

  // A thread's accesses to the tile, one in each round. In an element's index, the lowest bits
  // count within one access, the next are the thread's number, and the highest are the round's.
  template <int Width>
  struct Walk {
    static constexpr int rounds = lds_bytes / (threads * Width * int{sizeof(T)});
    static constexpr int width_bits = ceil_log2(Width);
    static constexpr int thread_bits = ceil_log2(threads);
    const BitStep* steps;
    BitStep first;

    CK_DEVICE Walk(const BitStep* all_steps, std::int64_t global, std::uint32_t excess)
        : steps(all_steps),
          first(moved<thread_bits>({global, 0, excess}, steps + width_bits, arch::thread_index())) {
    }

    [[nodiscard]] CK_DEVICE BitStep at(int round) const {
      return moved<ceil_log2(rounds)>(first, steps + width_bits + thread_bits, round);
    }
  };

  [[nodiscard]] CK_DEVICE bool inside(const BitStep& place) const {
    return (place.coordinates & tiling_.guards) == 0;
  }

  // All loads of a group are issued before any is waited for. A place outside the tensor reads the
  // tile's first element instead, which needs no branch.
  CK_DEVICE void read(const Origin& origin, std::byte* lds) const {
    using Vector = Access<WideReads>;
    using Reads = Walk<read_width>;
    const Reads walk(tiling_.read, origin.in, origin.excess);
    constexpr int group = min_of(Reads::rounds, 8);
    CK_NO_UNROLL
    for (int first = 0; first < Reads::rounds; first += group) {
      Vector vectors[group];
      CK_UNROLL
      for (int i = 0; i < group; ++i) {
        const BitStep place = walk.at(first + i);
        vectors[i] = arch::global_load(
            reinterpret_cast<const Vector*>(in_ + (inside(place) ? place.global : origin.in)));
      }
      CK_UNROLL
      for (int i = 0; i < group; ++i) arch::lds_store(lds + walk.at(first + i).lds, vectors[i]);
    }
  }

  // Without Scales, every bit is copied. A multiplication by 1 would change NaNs, and a complex one
  // would also change infinities and -0.
  template <bool Scales>
  CK_DEVICE void write(const Origin& origin, const std::byte* lds) const {
    using Vector = Access<WideWrites>;
    using Writes = Walk<write_width>;
    const Writes walk(tiling_.write, origin.out, origin.excess);
    constexpr int group = min_of(Writes::rounds, 4);
    CK_NO_UNROLL
    for (int first = 0; first < Writes::rounds; first += group) {
      CK_UNROLL
      for (int round = first; round < first + group; ++round) {
        const BitStep place = walk.at(round);
        Vector vector;
        CK_UNROLL
        for (int i = 0; i < write_width; ++i) {
          const T value =
              arch::lds_load<T>(lds + moved<Writes::width_bits>(place, tiling_.write, i).lds);
          vector.values[i] = Scales ? convert<T>(multiply(scale_, convert<Factor>(value))) : value;
        }
        if (inside(place))
          arch::global_store(reinterpret_cast<Vector*>(out_ + place.global), vector);
      }
    }
  }

  const T* in_;
  T* out_;
  Factor scale_;
  bool scales_;
  PermuteTiling tiling_;
};

}  // namespace ck::inline v1::detail
