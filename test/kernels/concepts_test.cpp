// The concepts accept the library's parts, and reject a part that lacks any one thing.
#include "ck/kernel/common/expert_scheduler.hpp"
#include "ck/kernel/common/fused_epilogue.hpp"
#include "ck/kernel/common/linear_epilogue.hpp"
#include "ck/kernel/common/partials.hpp"
#include "ck/kernel/wave/main_loop.hpp"

namespace ck::detail {
namespace {

using HalfTile = KMajorTile<half_t, 32, 32>;
struct TooSmall : HalfTile {
  static constexpr int bytes = HalfTile::bytes / 2;
};
struct BreaksUpChunks : HalfTile {
  static constexpr SwizzledLayout layout{.swizzles = {{{.bits = 3, .base = 2, .shift = 5}}}};
};
struct BreaksUpChunksLater : HalfTile {
  static constexpr SwizzledLayout layout{
      .swizzles = {{{.bits = 1, .base = 6, .shift = 4}, {.bits = 3, .base = 2, .shift = 5}}}};
};
static_assert(!concepts::Tile<BreaksUpChunksLater>);
static_assert(concepts::Tile<HalfTile> && concepts::Tile<DotTile<float, 32, 8>> &&
              concepts::Tile<OrderedTile<double, 48, 8, false>>);
static_assert(!concepts::Tile<DenseTile<half_t, 32, 32, true>>, "it has no layout");
static_assert(!concepts::Tile<TooSmall> && !concepts::Tile<BreaksUpChunks>);

constexpr MmaId mfma_f16 = find_mma(Target::cdna3, DataType::f16, Family::xdl, 16);
static_assert(concepts::Mma<arch::Instruction<mfma_f16>> && !concepts::Mma<HalfTile>);
static_assert(concepts::Fragment<ChunkFragment<HalfTile, mfma_f16, Side::a, 1>>);
static_assert(!concepts::Fragment<HalfTile>);

constexpr Operand halves = operand_of(DataType::f16, Major::k, DataType::f16);
using HalfCopy = ChunkCopy<HalfTile, halves, 64>;
struct LoadsWithoutADepth : HalfCopy {
  using HalfCopy::HalfCopy;
  void load(Staged& staged, int first_k) const;  // NOLINT(*-shadowing-*): that is the defect.
};
static_assert(concepts::Copy<HalfCopy> && concepts::Copy<UnalignedCopy<HalfTile, halves, 64>>);
static_assert(!concepts::Copy<LoadsWithoutADepth> && !concepts::Copy<HalfTile>);

// No copy takes an operand that it would misread.
template <template <class, Operand, int> class Copy, Operand Op>
concept Copies = requires { typename Copy<HalfTile, Op, 64>::Staged; };
constexpr Operand codes = operand_of(DataType::i4, Major::run_time, DataType::f16);
static_assert(Copies<UnalignedCopy, halves> && !Copies<UnalignedCopy, codes>);
static_assert(Copies<PackedCopy, codes> && !Copies<PackedCopy, halves>);
static_assert(concepts::Copy<PackedCopy<HalfTile, codes, 64>> &&
              concepts::Copy<HalvesCopy<HalfCopy>>);

struct CannotAdvance : TileScheduler {
  using TileScheduler::TileScheduler;
  static constexpr int next = 0;
};
static_assert(concepts::Scheduler<TileScheduler> && concepts::Scheduler<ExpertScheduler>);
static_assert(!concepts::Scheduler<CannotAdvance>);

template <int Size>
struct LeastSink {
  using Accumulator = float;
  using Fetched = NothingFetched;
  using Origin = float*;
  static constexpr int size = Size, at_once = 1;
  [[nodiscard]] Origin locate(BatchIndex batch, int row, int col) const;
  void fetch(Fetched& fetched, const Origin& origin, int rows, int cols) const;
  template <class Group>
  void finish(const Vec<float, Size>* values, const Fetched* fetched, const Origin& origin,
              const Group& group) const;
};
struct CannotFetch : LeastSink<4> {
  static constexpr int fetch = 0;
};
static_assert(concepts::Sink<LeastSink<1>> && concepts::Sink<LeastSink<8>>);
static_assert(!concepts::Sink<LeastSink<16>> && !concepts::Sink<CannotFetch>);
static_assert(concepts::Sink<SliceTree<float>> && !concepts::Epilogue<SliceTree<float>>);

struct LeastEpilogue {
  using Accumulator = float;
  using Prefetched = NothingFetched;
  explicit LeastEpilogue(const GemmCall& call);
  [[nodiscard]] int cols() const { return 0; }
  [[nodiscard]] bool reads_tensors() const { return false; }
};
struct HasNoColumns : LinearEpilogue<half_t> {
  using LinearEpilogue::LinearEpilogue;
  static constexpr int cols = 0;
};
static_assert(concepts::Epilogue<LeastEpilogue> && !concepts::Epilogue<HasNoColumns>);
static_assert(concepts::Epilogue<LinearEpilogue<half_t>>);
static_assert(concepts::Epilogue<FusedEpilogue<float, held::Plus, half_t, float>>);

}  // namespace
}  // namespace ck::detail
