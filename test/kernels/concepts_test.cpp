// The concepts accept the library's parts, and reject a part that lacks any one thing.
#include "ck/kernel/common/expert_scheduler.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "ck/kernel/common/partials.hpp"
#include "ck/kernel/wave/main_loop.hpp"

namespace ck::detail {
namespace {

using HalfTile = KMajorTile<half_t, 32, 32, 32, false>;
struct TooSmall : HalfTile {
  static constexpr int bytes = HalfTile::bytes / 2;
};
struct BreaksUpChunks : HalfTile {
  static constexpr SwizzledLayout layout{.swizzle = {.bits = 3, .base = 2, .shift = 5}};
};
static_assert(concepts::Tile<HalfTile> && concepts::Tile<DotTile<float, 32, 8, true>> &&
              concepts::Tile<OrderedTile<double, 48, 8, false>>);
static_assert(!concepts::Tile<DenseTile<half_t, 32, 32, true>>, "it has no layout");
static_assert(!concepts::Tile<TooSmall> && !concepts::Tile<BreaksUpChunks>);

constexpr MmaId mfma_f16 = find_mma(Target::cdna3, DataType::f16, Family::xdl, 16);
static_assert(concepts::Mma<arch::Instruction<mfma_f16>> && !concepts::Mma<HalfTile>);
static_assert(concepts::Fragment<ChunkFragment<HalfTile, mfma_f16, Side::a, 1>>);
static_assert(!concepts::Fragment<HalfTile>);

constexpr Operand halves = plain_operand(DataType::f16, Major::k, DataType::f16);
using HalfCopy = ChunkCopy<HalfTile, halves, 64>;
struct LoadsWithoutAsking : HalfCopy {
  using HalfCopy::HalfCopy;
  void load_next(Staged& staged);  // NOLINT(*-shadowing-*): that is the defect.
};
static_assert(concepts::Copy<HalfCopy> && concepts::Copy<ElementCopy<HalfTile, halves, 64>>);
static_assert(!concepts::Copy<LoadsWithoutAsking> && !concepts::Copy<HalfTile>);

// No copy takes an operand that it would misread.
template <Operand Op>
concept CanBeCopied = requires { typename ChunkCopy<HalfTile, Op, 64>::Staged; } ||
                      requires { typename ElementCopy<HalfTile, Op, 64>::Staged; };
static_assert(CanBeCopied<halves>);
static_assert(!CanBeCopied<Operand{.bits = 4}> &&
              !CanBeCopied<Operand{.bits = 16, .gathered = true}>);
static_assert(!CanBeCopied<Operand{.bits = 16, .scales = {.rows = 1, .k = 32}}>);

struct CannotReduce : TileScheduler {
  using TileScheduler::TileScheduler;
  static constexpr int first_slice_of = 0;
};
static_assert(concepts::Scheduler<TileScheduler> && concepts::Scheduler<ExpertScheduler>);
static_assert(!concepts::Scheduler<CannotReduce>);

template <int VectorSize>
struct LeastEpilogue {
  using Accumulator = float;
  static constexpr int vector_size = VectorSize;
  explicit LeastEpilogue(const GemmCall& call);
  [[nodiscard]] bool covers(int col) const;
  void operator()(const Vec<float, VectorSize>& values, BatchIndex batch, int row, int col) const;
};
static_assert(concepts::Epilogue<LeastEpilogue<4>> &&
              !concepts::PrefetchingEpilogue<LeastEpilogue<4>>);
static_assert(!concepts::Epilogue<LeastEpilogue<2>> && !concepts::Epilogue<LeastEpilogue<12>>);
static_assert(concepts::VectorSink<Partials<LeastEpilogue<4>>> &&
              !concepts::Epilogue<Partials<LeastEpilogue<4>>>);
// Prefetching is optional, so only these lines would notice if it were lost.
static_assert(concepts::PrefetchingEpilogue<LinearEpilogue<half_t>>);
static_assert(concepts::PrefetchingEpilogue<FusedEpilogue<float, held::Plus, half_t, float>>);

}  // namespace
}  // namespace ck::detail
