// Divides a permutation into tiles that are contiguous both in the input and in the output.
//
// A tile's extent in each dimension is a power of two, so each bit of an index into the tile is one
// bit of one coordinate. Reading orders those bits by input stride and writing by output stride;
// any address is then a sum, or an XOR, of one step for each bit that is set.
#pragma once

#include <cstdint>
#include <utility>

#include "ck/core/swizzle.hpp"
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

// Runs on the host. It chooses which bits of the coordinates make up a tile, and then the tile's
// layout in LDS: the order of the reads, composed with swizzles that spread the writes over the
// banks.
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
    int position;           // Within that dimension's coordinate.
    std::uint32_t lds = 0;  // The offset in LDS of the element that has only this bit set.
  };

  // Sorts by output stride, and merges the dimensions that are adjacent on both sides.
  explicit PermuteTiler(const PermuteProblem& p)
      : element_bytes_(info(p.type).bytes),
        bit_count_(ceil_log2(permute_tile_bytes / element_bytes_)) {
    int order[max_rank]{0, 1, 2, 3, 4, 5, 6, 7};
    sort(order, p.rank, [&](int i) { return p.out_strides[i]; });
    for (int place = 0; place < p.rank; ++place) {
      const int i = order[place];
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
  static void sort(T* items, int count, const Key& key) {
    for (int i = 1; i < count; ++i) {
      for (int j = i; j > 0 && key(items[j]) < key(items[j - 1]); --j) {
        std::swap(items[j], items[j - 1]);
      }
    }
  }

  // How far a bit moves on one side, in elements. That is 0 for a bit beyond the dimension's
  // length.
  [[nodiscard]] std::int64_t step(const Bit& bit, Stride side) const {
    const TiledDimension& dimension = tiling_.dimensions[bit.dimension];
    return std::int64_t{1} << bit.position < dimension.length ? dimension.*side << bit.position : 0;
  }

  // The lower its rank, the more a side wants a bit in the tile. Bits with small steps come first,
  // since they make accesses contiguous. A bit comes later if accesses are already long and it
  // would make tiles hang far over the edge. Last come bits beyond the length, which only fill up
  // the tile of a small tensor.
  [[nodiscard]] std::pair<int, std::int64_t> rank_of(const Bit& bit, Stride side) const {
    const std::int64_t length = tiling_.dimensions[bit.dimension].length;
    const bool overhangs = 8 * round_up(length, std::int64_t{2} << bit.position) > 9 * length;
    const bool already_long = element_bytes_ << bit.position >= 2 * line_bytes;
    return {step(bit, side) == 0 ? 2 : overhangs && already_long ? 1 : 0, step(bit, side)};
  }

  [[nodiscard]] Bit next_bit(Stride side) const {
    Bit best{0, tiling_.dimensions[0].bits};
    for (int i = 1; i < tiling_.rank; ++i) {
      const Bit bit{i, tiling_.dimensions[i].bits};
      if (rank_of(bit, side) < rank_of(best, side)) best = bit;
    }
    return best;
  }

  // Each new bit goes to the side, input or output, whose contiguous accesses are shorter so far.
  void choose_bits() {
    for (int i = 0; i < bit_count_; ++i) {
      const Bit in = next_bit(input), out = next_bit(output);
      bits_[i] = rank_of(in, input) < rank_of(out, output) ? in : out;
      ++tiling_.dimensions[bits_[i].dimension].bits;
    }
    int field = 0;
    for (int i = 0; i < tiling_.rank; ++i) {
      TiledDimension& dimension = tiling_.dimensions[i];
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
    // Subtracting 1 as unsigned puts the bits with a step of 0 last.
    const auto order_by = [&](Bit** order, Stride side) {
      for (int i = 0; i < bit_count_; ++i) order[i] = &bits_[i];
      sort(order, bit_count_,
           [&](const Bit* bit) { return static_cast<std::uint64_t>(step(*bit, side) - 1); });
    };
    Bit* reads[max_tile_bits]{};
    Bit* writes[max_tile_bits]{};
    order_by(reads, input);
    order_by(writes, output);
    for (int i = 0; i < bit_count_; ++i) reads[i]->lds = element_bytes_ << i;
    tiling_.wide_reads = makes_chunks(reads, input, call.in);
    tiling_.wide_writes = makes_chunks(writes, output, call.out);

    // Once the lanes of a write fill a cache line of the output, the next lanes take the bits that
    // lie within one chunk of LDS, as those reach other banks without a swizzle.
    const int line_bits = ceil_log2(line_bytes / element_bytes_);
    sort(writes + line_bits, bit_count_ - line_bits,
         [](const Bit* bit) { return bit->lds >= chunk_bytes; });
    spread_over_banks(writes + (tiling_.wide_writes ? chunk_bits() : 0));

    for (int i = 0; i < bit_count_; ++i) {
      tiling_.read[i] = bit_step(*reads[i], input);
      tiling_.write[i] = bit_step(*writes[i], output);
    }
  }

  // Takes the five bits that tell apart the 32 lanes that read LDS together for a write. Lanes that
  // differ only in a bit above the banks would conflict. So each such bit gets a one-bit swizzle,
  // onto a bank bit that no other lane bit moves. The layout is known only at run time, and so the
  // swizzle is applied here, once, to the only step that it changes.
  static void spread_over_banks(Bit* const* lane_bits) {
    constexpr int count = 5;
    std::uint32_t unused = line_bytes - chunk_bytes;
    for (int i = 0; i < count; ++i) unused &= ~lane_bits[i]->lds;
    for (int i = 0; i < count && unused != 0; ++i) {
      std::uint32_t& lds = lane_bits[i]->lds;
      if (lds < line_bytes) continue;
      const int bank_bit = largest_pow2_divisor(static_cast<int>(unused));
      lds = swizzle_of({.unit = bank_bit, .window = 2 * bank_bit, .period = static_cast<int>(lds)})(
          lds);
      unused -= bank_bit;
    }
  }

  [[nodiscard]] int chunk_bits() const { return ceil_log2(chunk_bytes / element_bytes_); }

  // Whether the first bits of an order span aligned chunks, each wholly inside or outside the
  // tensor.
  bool makes_chunks(Bit* const* order, Stride side, const void* data) {
    int within[max_rank]{};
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
  Bit bits_[max_tile_bits]{};
  PermuteTiling tiling_;
};

}  // namespace ck::inline v1::detail
