// The product of two tiles in LDS, for use inside a kernel of your own.
//
//   using Product = ck::BlockGemm<ck::half_t, ck::GemmShape{64, 64, 32}, 256>;
//   __shared__ Product::TileA a;
//   __shared__ Product::TileB b;
//   Product product;
//   a.load(matrix_a, row, k);
//   b.load(matrix_b, k, col);
//   ck::block_barrier();
//   product.add(a, b);
//   product.for_each([](int row, int col, float sum) { ... });
//
// The workgroup is one-dimensional, and all of its threads make each call but set().
#pragma once

#include "ck/core/hide_macros.hpp"
#include "ck/core/require_cpp20.hpp"

#include <cstddef>
#include <cstdint>

#include "ck/kernel/wave/operand_parts.hpp"
#include "ck/kernel/wave/rules.hpp"

#if defined(CK_BACKEND_EMU)
#include "ck/arch/emu/kernel_language.hpp"
#endif

namespace ck::inline v1 {

// blockIdx.x and __syncthreads() for LDS, which unlike HIP's need no device library.
CK_DEVICE int block_index() { return detail::arch::block_index_x(); }
CK_DEVICE void block_barrier() { detail::arch::barrier(); }

namespace detail {

// A thread must hold whole sums, which in the narrow forms of DL it does not.
constexpr Rule first_broken_block_rule(const Plan& plan, Target target) {
  const Rule rule = first_broken_wave_rule(plan, target);
  return rule == Rule::none && wave_plan(plan).layers() != 1 ? Rule::wave_tile : rule;
}

// The legal plan whose waves have the squarest shares, if there is one.
constexpr Plan block_plan(DataType input, GemmShape tile, int threads, Target target) {
  const Signature signature{input, Order::row_major, Order::col_major};
  GemmConfig config{.tile = tile, .waves = {threads / info(target).wave, 1}, .stages = 1};
  Plan best = resolve_for_wave_kernel(config, signature, target);
  for (int fewest_rows = INT32_MAX; config.waves.m >= 1; config.waves.m /= 2, config.waves.n *= 2) {
    const Plan plan = resolve_for_wave_kernel(config, signature, target);
    const int rows = tile.m / config.waves.m + tile.n / config.waves.n;
    if (rows >= fewest_rows || first_broken_block_rule(plan, target) != Rule::none) continue;
    fewest_rows = rows;
    best = plan;
  }
  return best;
}

// A caller's tiles hold what is multiplied, so no operand stays narrow, or passes LDS by.
constexpr WavePlan block_wave_plan(const Plan& plan) {
  WavePlan wave = wave_plan(plan);
  wave.a.stays_narrow = wave.b.stays_narrow = false;
  if (wave.mma != no_mma) wave.step = step_of(wave, whole);
  return wave;
}

// Calls visit(Constant<target>{}) for the chip that runs this code.
template <class F>
CK_DEVICE void on_this_chip(const F& visit) {
  static_for<target_count>([&](auto target) CK_INLINE {
    if constexpr ((arch::possible_targets.bits >> decltype(target)::value & 1U) != 0) {
      if (arch::runs_on(static_cast<Target>(target.value))) visit(target);
    }
  });
}

}  // namespace detail

// Accumulators for Shape.m x Shape.n sums, in the registers of so many Threads. They start at 0.
template <class Input, GemmShape Shape, int Threads>
class BlockGemm {
  using T = detail::TypeOf<detail::data_type<Input>>;
  static_assert(!detail::is_complex_v<T>, "give BlockGemm a real type");
  static_assert(Threads >= 64 && detail::is_power_of_two(Threads),
                "give BlockGemm 64, 128, 256, 512 or 1024 threads");

  template <int Chip, detail::Target Target = static_cast<detail::Target>(Chip)>
  struct On {
    static constexpr detail::Plan plan =
        detail::block_plan(detail::data_type<T>, Shape, Threads, Target);
    static_assert(detail::RequireLegalConfig<first_broken_block_rule(plan, Target)>::value);
    static constexpr detail::WavePlan wave = detail::block_wave_plan(plan);
    template <bool IsA>
    using Tile = typename detail::OperandParts<wave, IsA ? detail::Side::a : detail::Side::b>::Tile;
    using Product = detail::ProductFor<wave>;
    // It is 4 if LDS holds half of each element: see as_halved_fnuz().
    static constexpr int factor_of_sums = wave.factor_of_sums();
  };

  template <bool IsA>
  class Tile {
    static constexpr int rows = IsA ? Shape.m : Shape.n;
    template <bool KMajor>
    static constexpr detail::Operand operand = detail::operand_of(
        detail::data_type<T>, KMajor ? detail::Major::k : detail::Major::mn, detail::data_type<T>);

   public:
    // Takes the tile whose corner is (row, col) of a matrix in global memory. Past the end of K
    // come zeros; past the matrix's other edge, junk, which only reaches sums beyond that edge.
    template <class U, Order StorageOrder>
    CK_DEVICE void load(const Matrix<U, StorageOrder>& matrix, int row, int col) {
      using namespace detail;
      static_assert(data_type<U> == data_type<T> || !is_supported<U>,
                    "give the matrix the product's type");
      constexpr bool by_rows = StorageOrder == Order::row_major, k_major = by_rows == IsA;
      const std::int64_t ld = matrix.ld;
      const auto below = static_cast<int>(matrix.rows - row),
                 right = static_cast<int>(matrix.cols - col);
      const auto* data = reinterpret_cast<const T*>(matrix.data);
      const T* const end = data + (by_rows ? (matrix.rows - 1) * ld + matrix.cols
                                           : (matrix.cols - 1) * ld + matrix.rows);
      const Panel<T> panel{
          data + (by_rows ? row * ld + col : col * ld + row),
          ld,
          IsA ? below : right,
          false,
          k_major,
          {reinterpret_cast<const std::byte*>(data), reinterpret_cast<const std::byte*>(end)},
          stride_times(ld, sizeof(T))};
      const int depth = min_of(IsA ? right : below, Shape.k);
      const bool in_chunks = in_whole_chunks(panel.origin, ld, sizeof(T)) && ld > 0 &&
                             ld < (1 << 30) / std::int64_t{sizeof(T) * max_of(rows, Shape.k)};
      on_this_chip([&](auto chip) CK_INLINE {
        using LdsTile = typename On<decltype(chip)::value>::template Tile<IsA>;
        // ChunkCopy loads nothing of a tile that lies wholly outside the matrix.
        in_chunks || below <= 0 || right <= 0
            ? copy<ChunkCopy<LdsTile, operand<k_major>, Threads>>(panel, depth)
            : copy<UnalignedCopy<LdsTile, operand<k_major>, Threads>>(panel, depth);
      });
    }

    // Rounds one element to T.
    template <class U>
    CK_DEVICE void set(int row, int col, U value) {
      using namespace detail;
      on_this_chip([&](auto chip) CK_INLINE {
        using LdsTile = typename On<decltype(chip)::value>::template Tile<IsA>;
        using Element = typename LdsTile::Element;
        std::byte* const to = bytes_ + tile_offset<LdsTile>(IsA ? row : col, IsA ? col : row);
        if constexpr (On<decltype(chip)::value>::factor_of_sums == 1) {
          arch::lds_store(to, convert<Element>(convert<T>(value)));
        } else {
          arch::lds_store(to, convert<Element>(convert<float>(convert<T>(value)) / 2));
        }
      });
    }

   private:
    friend BlockGemm;

    template <detail::concepts::Copy Copy>
    CK_DEVICE void copy(const detail::Panel<T>& panel, int depth) {
      const Copy copy(panel, detail::arch::thread_index());
      typename Copy::Staged staged;
      copy.load(staged, 0, depth);
      copy.finish(staged, depth);
      copy.store(staged, bytes_);
    }

    // What the chip that is being compiled for needs. Host code gets the most of any chip's, so
    // that its sizeof is enough for dynamic shared memory.
    static constexpr int size = [] {
      using namespace detail;
      const TargetSet chips = compiling_for.empty() ? built_targets : compiling_for;
      int most = 0;
      for (int i = 0; i < target_count; ++i) {
        const auto target = static_cast<Target>(i);
        if (!chips.has(target)) continue;
        const WavePlan plan = block_wave_plan(block_plan(data_type<T>, Shape, Threads, target));
        most = max_of(most, plan.tile_bytes(IsA ? plan.a : plan.b, rows));
      }
      return most;
    }();

    alignas(256) std::byte bytes_[size];
  };

 public:
  using TileA = Tile<true>;   // Shape.m x Shape.k
  using TileB = Tile<false>;  // Shape.k x Shape.n

  CK_DEVICE BlockGemm() : products_{} {}

  // A barrier must come between writing a tile and this, and between this and writing it again.
  CK_DEVICE void add(const TileA& a, const TileB& b) {
    detail::on_this_chip([&](auto chip) CK_INLINE {
      using Product = typename On<decltype(chip)::value>::Product;
      Product& product = detail::slot<decltype(chip)::value>(products_);
      CK_UNROLL
      for (int step = 0; step < Product::steps; ++step) {
        typename Product::Fragments fragments;
        product.read(fragments, a.bytes_, b.bytes_, step);
        product.template multiply<0, Product::m_repeats>(fragments);
      }
    });
  }

  // Calls visit(row, col, sum) for each sum, in the thread that holds it.
  template <class F>
  CK_DEVICE void for_each(const F& visit) const {
    detail::on_this_chip([&](auto chip) CK_INLINE {
      detail::slot<decltype(chip)::value>(products_).for_each_accumulator(
          [&](int row, int col, auto sum)
              CK_INLINE { visit(row, col, sum * On<decltype(chip)::value>::factor_of_sums); });
    });
  }

 private:
  struct Absent {
    struct Product {};
  };

  // Only the emulator has more than one.
  template <int... Chip>
  static detail::Slots<typename std::conditional_t<
      (detail::arch::possible_targets.bits >> Chip & 1U) != 0, On<Chip>, Absent>::Product...>
      products_for(std::integer_sequence<int, Chip...>);

  decltype(products_for(std::make_integer_sequence<int, detail::target_count>{})) products_;
};

}  // namespace ck::inline v1

#include "ck/core/restore_macros.hpp"
