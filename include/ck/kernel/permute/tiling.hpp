// Cuts a permutation into tiles that are contiguous both in the input and in the output.
//
// A tile's extent in each dimension is a power of two, so each bit of an index into the tile is one
// bit of one coordinate. Reading orders those bits by input stride and writing by output stride;
// any address is then a sum, or an XOR, of one step for each bit that is set.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "ck/kernel/permute/call.hpp"

namespace ck::inline v1::detail {

inline constexpr int permute_tile_bytes = 16384;
inline constexpr int max_tile_bits = ceil_log2(permute_tile_bytes);

// What setting one bit of the index does.
struct BitStep {
  std::int64_t global;        // Added, in elements.
  std::uint32_t lds;          // XORed, in bytes.
  std::uint32_t coordinates;  // Added. Each dimension has a field, with a guard bit above it.
};

struct TiledDimension {
  std::int64_t length;
  std::int64_t in_stride;
  std::int64_t out_stride;
  int bits = 0;   // The tile's extent is 2^bits.
  int field = 0;  // Where its coordinate starts in BitStep::coordinates.
  Divisor tiles{};
};

struct PermuteTiling {
  int rank = 0;
  TiledDimension dimensions[max_rank]{};
  BitStep read[max_tile_bits]{};
  BitStep write[max_tile_bits]{};
  std::uint32_t guards = 0;
  std::int64_t tiles = 1;
  bool wide_reads = false;  // Whether the lowest bits make whole, aligned chunks.
  bool wide_writes = false;
};

class PermuteTiler {
 public:
  // For a valid call that is not empty.
  static PermuteTiling tile(const PermuteCall& call) {
    PermuteTiler tiler(call.problem);
    tiler.choose_bits();
    tiler.lay_out(call);
    return tiler.tiling_;
  }

 private:
  using Stride = std::int64_t TiledDimension::*;
  static constexpr Stride input = &TiledDimension::in_stride;
  static constexpr Stride output = &TiledDimension::out_stride;
  static constexpr int line_bytes = 128;

  struct Bit {
    int dimension;
    int position;
    std::uint32_t lds = 0;
  };

  // Sorts by output stride, and merges the dimensions that are adjacent on both sides.
  explicit PermuteTiler(const PermuteProblem& p)
      : element_bytes_(info(p.type).bytes),
        bit_count_(ceil_log2(permute_tile_bytes / element_bytes_)) {
    std::array<int, max_rank> order{0, 1, 2, 3, 4, 5, 6, 7};
    sort(std::span(order).first(p.rank), [&](int i) { return p.out_strides[i]; });
    for (const int i : std::span(order).first(p.rank)) {
      if (p.lengths[i] == 1) continue;
      TiledDimension& last = tiling_.dimensions[max_of(tiling_.rank - 1, 0)];
      if (tiling_.rank > 0 && p.in_strides[i] == last.length * last.in_stride &&
          p.out_strides[i] == last.length * last.out_stride) {
        last.length *= p.lengths[i];
      } else {
        tiling_.dimensions[tiling_.rank++] = {p.lengths[i], p.in_strides[i], p.out_strides[i]};
      }
    }
    if (tiling_.rank == 0) tiling_.dimensions[tiling_.rank++] = {1, 1, 1};
  }

  // A stable sort that does not allocate.
  template <class T, class Key>
  static void sort(std::span<T> items, const Key& key) {
    for (std::size_t i = 1; i < items.size(); ++i) {
      for (std::size_t j = i; j > 0 && key(items[j]) < key(items[j - 1]); --j) {
        std::swap(items[j], items[j - 1]);
      }
    }
  }

  std::span<TiledDimension> dimensions() {
    return std::span(tiling_.dimensions).first(tiling_.rank);
  }

  [[nodiscard]] std::int64_t step(const Bit& bit, Stride side) const {
    const TiledDimension& dimension = tiling_.dimensions[bit.dimension];
    return std::int64_t{1} << bit.position < dimension.length ? dimension.*side << bit.position : 0;
  }

  // The lower, the more a side wants the bit. A long run is not worth tiles that hang far over the
  // edge; and past the end of a small tensor, any bit will do.
  [[nodiscard]] std::pair<int, std::int64_t> rank_of(const Bit& bit, Stride side) const {
    const std::int64_t length = tiling_.dimensions[bit.dimension].length;
    const bool overhangs = 8 * round_up(length, std::int64_t{2} << bit.position) > 9 * length;
    const bool long_run = element_bytes_ << bit.position >= 2 * line_bytes;
    return {step(bit, side) == 0 ? 2 : overhangs && long_run ? 1 : 0, step(bit, side)};
  }

  [[nodiscard]] Bit next_bit(Stride side) const {
    Bit best{0, tiling_.dimensions[0].bits};
    for (int i = 1; i < tiling_.rank; ++i) {
      const Bit bit{i, tiling_.dimensions[i].bits};
      if (rank_of(bit, side) < rank_of(best, side)) best = bit;
    }
    return best;
  }

  // Each new bit goes to the side whose contiguous runs are shorter.
  void choose_bits() {
    for (int i = 0; i < bit_count_; ++i) {
      const Bit in = next_bit(input), out = next_bit(output);
      bits_[i] = rank_of(in, input) < rank_of(out, output) ? in : out;
      ++tiling_.dimensions[bits_[i].dimension].bits;
    }
    int field = 0;
    for (TiledDimension& dimension : dimensions()) {
      dimension.field = field;
      field += dimension.bits + 1;
      tiling_.guards |= 1U << (field - 1);
      const std::int64_t tiles =
          min_of(ceil_div(dimension.length, std::int64_t{1} << dimension.bits), max_size + 1);
      dimension.tiles = Divisor(static_cast<int>(tiles));
      tiling_.tiles = min_of(tiling_.tiles * tiles, max_size + 1);
    }
  }

  void lay_out(const PermuteCall& call) {
    std::array<Bit*, max_tile_bits> storage[2]{};
    const auto ordered = [&](int which, Stride side) {
      const auto order = std::span<Bit*>(storage[which]).first(bit_count_);
      for (int i = 0; i < bit_count_; ++i) order[i] = &bits_[i];
      sort(order, [&](const Bit* bit) { return static_cast<std::uint64_t>(step(*bit, side) - 1); });
      return order;
    };
    const auto reads = ordered(0, input), writes = ordered(1, output);
    for (int i = 0; i < bit_count_; ++i) reads[i]->lds = element_bytes_ << i;
    tiling_.wide_reads = makes_chunks(reads, input, call.in);
    tiling_.wide_writes = makes_chunks(writes, output, call.out);

    // Past one line of the output, lanes go on along the input, where they find other banks.
    const int line_bits = ceil_log2(line_bytes / element_bytes_);
    sort(writes.subspan(line_bits), [](const Bit* bit) { return bit->lds >= chunk_bytes; });
    spread_over_banks(writes.subspan(tiling_.wide_writes ? chunk_bits() : 0, 5));

    for (int i = 0; i < bit_count_; ++i) {
      tiling_.read[i] = bit_step(*reads[i], input);
      tiling_.write[i] = bit_step(*writes[i], output);
    }
  }

  // Gives each lane bit that would stay in one bank a bank bit that no other lane bit moves.
  static void spread_over_banks(std::span<Bit*> lane_bits) {
    std::uint32_t unused = line_bytes - chunk_bytes;
    for (const Bit* bit : lane_bits) unused &= ~bit->lds;
    for (Bit* bit : lane_bits) {
      if (bit->lds < line_bytes) continue;
      bit->lds |= unused & -unused;
      unused &= unused - 1;
    }
  }

  [[nodiscard]] int chunk_bits() const { return ceil_log2(chunk_bytes / element_bytes_); }

  // Whether the first bits run through aligned chunks, each wholly inside or outside the tensor.
  bool makes_chunks(std::span<Bit*> order, Stride side, const void* data) {
    std::array<int, max_rank> within{};
    for (int i = 0; i < chunk_bits(); ++i) {
      if (step(*order[i], side) != 1 << i) return false;
      ++within[order[i]->dimension];
    }
    for (int i = 0; i < tiling_.rank; ++i) {
      if (tiling_.dimensions[i].length % (1 << within[i]) != 0) return false;
      if (step({i, within[i]}, side) * element_bytes_ % chunk_bytes != 0) return false;
    }
    return reinterpret_cast<std::uintptr_t>(data) % chunk_bytes == 0;
  }

  [[nodiscard]] BitStep bit_step(const Bit& bit, Stride side) const {
    return {step(bit, side), bit.lds,
            1U << (tiling_.dimensions[bit.dimension].field + bit.position)};
  }

  int element_bytes_;
  int bit_count_;
  std::array<Bit, max_tile_bits> bits_{};
  PermuteTiling tiling_;
};

}  // namespace ck::inline v1::detail
