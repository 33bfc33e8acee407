// A workgroup's accumulators, and the matrix instructions that add the product of two LDS tiles to
// them. The waves form a grid over M, N and K. fragment.hpp explains steps and repeats.
#pragma once

#include "ck/arch/arch.hpp"
#include "ck/tile/convert_and_store.hpp"
#include "ck/tile/epilogue_tile.hpp"
#include "ck/tile/fragment.hpp"

namespace ck::inline v1::detail {

namespace concepts {

// One multiply instruction, such as arch::Instruction<Id>: a row of the table in arch/mma.hpp, and
// a lane's registers for it. Its lane maps must cover A, B and D.
template <class I>
concept Mma = requires {
  typename I::Input;
  typename I::Accumulator;
  typename I::A;
  typename I::B;
  typename I::D;
  { I::id } -> Value<MmaId>;
  requires mma_info(I::id).has_complete_maps();
};

}  // namespace concepts

// A thread's lane, and its wave's place in a grid of waves.
template <int WaveSize, int WavesM, int WavesN, int WavesK>
struct WavePlace {
  static constexpr int waves_k = WavesK;
  int lane, wave_m, wave_n, wave_k;

  CK_DEVICE explicit WavePlace(unsigned thread)
      : lane(static_cast<int>(thread % WaveSize)),
        wave_m(static_cast<int>(thread / WaveSize / WavesN % WavesM)),
        wave_n(static_cast<int>(thread / WaveSize % WavesN)),
        wave_k(static_cast<int>(thread / WaveSize / (WavesN * WavesM) % WavesK)) {}
};

// A fragment's inputs may be so many times smaller than its elements.
template <class F>
inline constexpr int shrinkage_of = 1;
template <class F>
  requires(F::shrinkage > 1)
inline constexpr int shrinkage_of<F> = F::shrinkage;

// Leaves the sums as they are on their way to the epilogue tile.
struct NoFactors {
  template <class T>
  CK_DEVICE static T scaled(T sum, int /*m_repeat*/, int /*n_repeat*/, int /*value*/) {
    return sum;
  }
};

// With VectorSums, ordinary vector instructions add to the accumulators: see scaled_product.hpp.
template <concepts::Mma Mma, concepts::Fragment FragmentA, concepts::Fragment FragmentB, int WavesK,
          bool VectorSums = false>
class BlockProduct {
  using T = typename FragmentA::Element;
  static constexpr int wave_size = mma_info(Mma::id).wave();
  static constexpr int waves_m = FragmentA::waves, waves_n = FragmentB::waves;
  static constexpr int mma_rows = instruction_rows(Mma::id, Side::a);
  static constexpr int mma_cols = instruction_rows(Mma::id, Side::b);
  static constexpr int planes = FragmentA::Tile::planes;
  static constexpr int parts = is_complex_v<T> ? 2 : 1;  // Real and imaginary.
  static constexpr int reads_of_a = requires { FragmentA::bypasses_lds; } ? 0 : FragmentA::reads;
  static constexpr int reads_of_b = requires { FragmentB::bypasses_lds; } ? 0 : FragmentB::reads;

  // Where each lane's accumulators lie in an instruction's block of the output. Rows and columns
  // trade places, because our A is the instruction's B: see lane_map_of().
  static constexpr Layout lane_row = mma_info(Mma::id).d.lanes.col(mma_rows);
  static constexpr Layout lane_col = mma_info(Mma::id).d.lanes.row(mma_rows);
  static constexpr Layout value_row = mma_info(Mma::id).d.values.col(mma_rows);
  static constexpr Layout value_col = mma_info(Mma::id).d.values.row(mma_rows);
  // A lane writes this many accumulators to the epilogue tile at once. They must be consecutive in
  // a row, and fit in one chunk, since the tile's swizzle keeps no more than that together.
  static constexpr int vector_size =
      min_of(value_col.modes[0].stride == 1 ? value_col.modes[0].extent : 1,
             chunk_bytes / int{sizeof(AccumulatorOf<T>)});

 public:
  using Instruction = Mma;
  using Accumulator = AccumulatorOf<T>;
  using Place = WavePlace<wave_size, waves_m, waves_n, WavesK>;
  static constexpr int waves_k = WavesK, n_repeats = FragmentB::repeats;
  // Each sum is spread over so many waves and lanes, which write a layer of the epilogue tile each.
  static constexpr int lanes_along_k = mma_info(Mma::id).lanes_along_k();
  // A wave's steps in one K tile. Waves along K take the tile's steps round-robin.
  static constexpr int steps = FragmentA::Tile::depth / (WavesK * FragmentA::depth);
  // One repeat along M, of all waves together, is a range of consecutive rows of the output.
  static constexpr int m_repeats = FragmentA::repeats;
  static constexpr int rows_per_m_repeat = waves_m * mma_rows;
  // The main loop needs these counts of one step's instructions, to interleave them. In split
  // precision, all of an M repeat's instructions count as one.
  static constexpr int reads_per_step = planes * (reads_of_a + reads_of_b);
  static constexpr int mmas_per_step =
      m_repeats * (planes == 1 ? parts * parts * FragmentA::instructions * n_repeats : 1);

  // With at most four waves, each has a SIMD's VGPRs and AGPRs to itself. Large accumulators then
  // go to the AGPRs, which leaves the VGPRs to the fragments.
  static constexpr bool fills_matrix_registers =
      !VectorSums && Mma::family == Family::xdl && waves_m * waves_n * WavesK <= 4 && planes == 1 &&
      sizeof(typename Mma::D) * parts * m_repeats * n_repeats >= 96 * sizeof(float);

  struct Fragments {
    FragmentA a[planes];
    FragmentB b[planes];
  };

  CK_DEVICE BlockProduct() : BlockProduct(arch::thread_index()) {}

  CK_DEVICE explicit BlockProduct(int thread) : thread_(thread) {
    const Place own(thread);
    // If the compiler knew their bits, it would merge the constants that are added to these with
    // those that are XORed into them, and so need a register for each read.
    a_offset_ = arch::opaque_on_amd(FragmentA::first_offset(own.lane, own.wave_m, own.wave_k));
    b_offset_ = arch::opaque_on_amd(FragmentB::first_offset(own.lane, own.wave_n, own.wave_k));
    place_accumulators();
  }

  // Reads one step's fragments from the LDS tiles at `a` and `b`, or only some of their pieces. In
  // each plane, those of B come first.
  template <int First = 0, int Last = reads_per_step>
  CK_DEVICE void read(Fragments& fragments, const std::byte* a, const std::byte* b,
                      int step) const {
    static_for<planes>([&](auto index) CK_INLINE {
      constexpr int plane = decltype(index)::value;
      constexpr int of_b = plane * (reads_per_step / planes), of_a = of_b + reads_of_b;
      read_pieces<max_of(First - of_b, 0), min_of(Last - of_b, reads_of_b)>(
          fragments.b[plane], b, plane, b_offset_, step * WavesK);
      read_pieces<max_of(First - of_a, 0), min_of(Last - of_a, reads_of_a)>(
          fragments.a[plane], a, plane, a_offset_, step * WavesK);
    });
  }

  // Waits until both fragments are complete.
  CK_DEVICE static void await(const Fragments& fragments) {
    if constexpr (reads_of_b == 0) {
      arch::have_ready(fragments.b[0].pieces[FragmentB::reads - 1][0]);
    }
    arch::have_ready(fragments.a[planes - 1].pieces[FragmentA::reads - 1][0]);
  }

  // Adds one step's products to the M repeats from First up to, but without, Last.
  template <int First, int Last>
  CK_DEVICE void multiply(const Fragments& fragments) {
    if constexpr (planes > 1) {
      static_for<Last - First>([&](auto i)
                                   CK_INLINE { multiply_split<First + i.value>(fragments); });
    } else if constexpr (First < Last) {
      const auto& a = fragments.a[0];
      const auto& b = fragments.b[0];
      multiply_parts<First, Last, 0, 0>(accumulators_[0] + First, a, b);
      if constexpr (parts == 2) {
        multiply_parts<First, Last, 0, 1>(accumulators_[1] + First, a, b);
        multiply_parts<First, Last, 1, 1>(accumulators_[0] + First, a, b);
        multiply_parts<First, Last, 1, 0>(accumulators_[1] + First, a, b);
      }
    }
  }

  // Issues one step's MMAs from First up to Last, one by one. Each sum gets its products in the
  // same order as from multiply().
  template <int First, int Last>
  CK_DEVICE void multiply_in_order(const Fragments& fragments) {
    if constexpr (planes > 1) {
      multiply<First, Last>(fragments);
    } else if constexpr (First < Last) {
      // An M repeat is finished before the next begins, which soon frees its registers of A.
      constexpr int j = First % n_repeats, along_k = First / n_repeats % FragmentA::instructions;
      constexpr int term = First / (n_repeats * FragmentA::instructions) % (parts * parts);
      constexpr int i = First / (mmas_per_step / m_repeats);
      constexpr int part_a = term / 2, part_b = term == 1 || term == 2 ? 1 : 0;
      arch::multiply_one<Mma::id>(
          accumulators_[term % 2][i][j], fragments.b[0].template input<along_k, part_b>(j),
          fragments.a[0].template input<along_k, part_a, part_a + part_b == 2>(i));
      hold<term % 2, i, j>();
      multiply_in_order<First + 1, Last>(fragments);
    }
  }

  // Multiplies the real (0) or imaginary (1) part of A by such a part of B. A complex product is
  // four of these, and that of the two imaginary parts is subtracted.
  template <int First, int Last, int PartA, int PartB>
  CK_DEVICE static void multiply_parts(typename Mma::D (*accumulators)[n_repeats],
                                       const FragmentA& of_a, const FragmentB& of_b) {
    typename FragmentA::Input a[FragmentA::instructions][Last - First];
    typename FragmentB::Input b[FragmentB::instructions][n_repeats];
    static_for<FragmentA::instructions>([&](auto along_k) CK_INLINE {
      constexpr int s = decltype(along_k)::value;
      CK_UNROLL
      for (int i = First; i < Last; ++i) {
        a[s][i - First] = of_a.template input<s, PartA, PartA + PartB == 2>(i);
      }
      CK_UNROLL
      for (int j = 0; j < n_repeats; ++j) b[s][j] = of_b.template input<s, PartB>(j);
    });
    arch::outer_product<Mma::id>(accumulators, b, a);
  }

  // These two serve the products that apply scales. hold() must follow an MMA's write.
  CK_DEVICE typename Mma::D& accumulators(int m_repeat, int n_repeat) {
    return accumulators_[0][m_repeat][n_repeat];
  }

  template <int Part, int I, int J>
  CK_DEVICE void hold() {
    if constexpr (fills_matrix_registers) {
      arch::keep_in_matrix_registers_at<(Part * m_repeats + I) * n_repeats + J>(
          accumulators_[Part][I][J]);
    }
  }

  // Writes the accumulators of one M repeat to an epilogue tile that holds whole repeats, times a
  // Factor and any Factors. Floats that were multiplied as doubles are rounded here. If B comes in
  // halves, their columns alternate in that tile.
  template <EpilogueTile Tile, int Repeat, int Factor = 1, class Factors = NoFactors>
  CK_DEVICE void write_m_repeat(std::byte* lds, const Factors& factors = {}) const {
    constexpr int halves = requires { FragmentB::Tile::in_halves; } ? 2 : 1;
    constexpr int factor = Factor * shrinkage_of<FragmentA> * shrinkage_of<FragmentB>;
    constexpr int together = parts * halves, width = max_of(vector_size / halves, 1);
    // Worked out anew, or it would take up registers all through the main loop.
    const auto [lane, wave_m, wave_n, wave_k] = Place(arch::opaque_on_amd(thread_));
    constexpr int first_row = Repeat * rows_per_m_repeat % Tile.rows;
    const int own =
        epilogue_tile_offset<Tile>(wave_m * mma_rows + apply<lane_row>(lane),
                                   halves * (wave_n * mma_cols + apply<lane_col>(lane)));
    const int layer = wave_k * lanes_along_k + lane / (wave_size / lanes_along_k) % lanes_along_k;
    CK_UNROLL
    for (int j = 0; j < n_repeats / halves; ++j) {
      CK_UNROLL
      for (int first = 0; first < Mma::d_values; first += width) {
        Vec<typename Mma::Accumulator, width * together> values;
        CK_UNROLL
        for (int i = 0; i < width * together; ++i) {
          const int n_repeat = j + i % halves * n_repeats / 2, value = first + i / together;
          values[i] = accumulators_[i % parts][Repeat][n_repeat][value];
          if constexpr (factor != 1) values[i] *= factor;
          values[i] = factors.scaled(values[i], Repeat, n_repeat, value);
          // Adding 0 forces a copy. A vector store needs aligned registers, and if DL's fp32
          // accumulators had to be those, they would share register banks with the FMAs' inputs.
          if (Mma::family == Family::dl && sizeof(typename Mma::Input) == 4) values[i] += 0;
        }
        const int offset = advance_in_epilogue_tile<Tile>(
            own, first_row + apply<value_row>(first),
            halves * (j * waves_n * mma_cols + apply<value_col>(first)));
        write_epilogue_tile<Tile>(lds, layer, offset, converted<RealOf<AccumulatorOf<T>>>(values));
      }
    }
  }

  // Calls visit(row, col, value) for each of this thread's accumulators.
  template <class F>
  CK_DEVICE void for_each_accumulator(const F& visit) const {
    static_assert(parts == 1 && WavesK == 1 && lanes_along_k == 1);
    const auto [lane, wave_m, wave_n, wave_k] = Place(thread_);
    CK_UNROLL
    for (int index = 0; index < m_repeats * n_repeats * Mma::d_values; ++index) {
      const int i = index / Mma::d_values / n_repeats, j = index / Mma::d_values % n_repeats;
      const int value = index % Mma::d_values;
      visit(i * rows_per_m_repeat + wave_m * mma_rows + apply<lane_row>(lane) +
                apply<value_row>(value),
            (j * waves_n + wave_n) * mma_cols + apply<lane_col>(lane) + apply<value_col>(value),
            Accumulator{accumulators_[0][i][j][value]});
    }
  }

 private:
  CK_DEVICE void place_accumulators() {
    if constexpr (fills_matrix_registers) {
      CK_UNROLL
      for (int i = 0; i < m_repeats * parts * n_repeats; ++i) {
        arch::keep_in_matrix_registers(
            accumulators_[i % parts][i / parts / n_repeats][i / parts % n_repeats]);
      }
    }
  }

  template <int First, int Last, class F>
  CK_DEVICE static void read_pieces(F& fragment, const std::byte* tile, int plane, int first_offset,
                                    int step) {
    if constexpr (First < Last) {
      tile += plane * (F::Tile::bytes / planes);
      CK_UNROLL
      for (int i = First; i < Last; ++i) {
        const std::byte* const from = tile + F::offset(first_offset, step, i);
        if constexpr (requires { F::transposes; }) {
          fragment.pieces[i] = arch::lds_load_transposed<typename F::Piece>(from);
        } else {
          fragment.pieces[i] = arch::lds_load<typename F::Piece>(from);
        }
      }
    }
  }

  // In split precision, a step's six products go to temporary accumulators first. The running total
  // is then rounded once a step and not six times, and by an ordinary addition, which rounds to
  // nearest where a matrix instruction may not.
  template <int Repeat>
  CK_DEVICE void multiply_split(const Fragments& fragments) {
    typename Mma::D step_sum[1][n_repeats] = {};
    static_for<split_products>([&](auto i) CK_INLINE {
      // Unless the pair is constexpr, clang 20 indexes the fragments in scratch memory.
      constexpr PlanePair pair = split_product(decltype(i)::value);
      multiply_parts<Repeat, Repeat + 1, 0, 0>(step_sum, fragments.a[pair.a], fragments.b[pair.b]);
    });
    CK_UNROLL
    for (int j = 0; j < n_repeats; ++j) {
      CK_UNROLL
      for (int i = 0; i < Mma::d_values; ++i) accumulators_[0][Repeat][j][i] += step_sum[0][j][i];
    }
  }

  int thread_;
  int a_offset_;
  int b_offset_;
  typename Mma::D accumulators_[parts][m_repeats][n_repeats] = {};
};

}  // namespace ck::inline v1::detail
