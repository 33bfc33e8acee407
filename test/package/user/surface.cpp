// Every public name, field and signature. Programs rely on them: add to this file, but never edit
// what it holds.
#include <array>
#include <ck/block.hpp>
#include <ck/emulator.hpp>
#include <ck/experts.hpp>
#include <ck/gemm.hpp>
#include <ck/permute.hpp>
#include <ck/quantize.hpp>
#include <ck/tuning.hpp>
#include <concepts>
#include <vector>

namespace {

using ck::Matrix;
using ck::Order;
using ck::Status;
using std::same_as;

static_assert(sizeof(ck::half_t) == 2 && sizeof(ck::complex<double>) == 16);
static_assert(ck::complex<float>{.real = 0, .imag = 1} * ck::complex<float>{0, 1} +
                  ck::complex<float>{1, 2} ==
              ck::complex<float>{0, 2});

template <class T, int Bytes>
concept Bits = sizeof(T) == Bytes && requires(T x) {
  T(1.0F);
  static_cast<float>(x);
  x.bits;
};
static_assert(Bits<ck::bfloat16_t, 2> && Bits<ck::float8_e4m3_t, 1> && Bits<ck::float8_e5m2_t, 1> &&
              Bits<ck::float8_e4m3_fnuz_t, 1> && Bits<ck::float8_e5m2_fnuz_t, 1>);

constexpr float* data = nullptr;
constexpr Matrix<float, Order::row_major> a = ck::row_major(data, 2, 3);
constexpr Matrix<float, Order::col_major> b = ck::conj(ck::col_major(data, 3, 4, 5).batched(6, 7));
static_assert(a.ld == 3 && ck::row_major(data, 2, 3, 8).ld == 8 &&
              ck::col_major(data, 2, 3).ld == 2);
static_assert(b.data == data && b.rows == 3 && b.cols == 4 && b.ld == 5 && b.batch == 6 &&
              b.batch_stride == 7 && b.conjugate);
static_assert(b.batched(8, 9).batch == 6 && b.batched(8, 9).outer_batch == 8 &&
              b.batched(8, 9).outer_stride == 9);
constexpr ck::ExpertRows<float, Order::row_major> experts = ck::by_expert(a, nullptr);
static_assert(experts.matrix.rows == 2 && experts.rows == nullptr);

constexpr ck::GemmOptions options{.alpha = {1, 2},
                                  .beta = ck::Scalar(3),
                                  .stream = nullptr,
                                  .split_k = ck::stream_k,
                                  .workspace = nullptr,
                                  .workspace_bytes = 0,
                                  .precision = ck::Precision::split,
                                  .may_allocate = false,
                                  .batch_invariant = true};
static_assert(ck::GemmOptions{}.may_allocate && !ck::GemmOptions{}.batch_invariant);
static_assert(std::is_same_v<decltype(ck::release_scratch()), ck::Status>);
static_assert(options.alpha.real == 1 && options.alpha.imag == 2);
static_assert(ck::GemmOptions{}.alpha == 1 && ck::GemmOptions{}.beta == 0 &&
              ck::GemmOptions{}.split_k == 0 && ck::GemmOptions{}.precision == ck::Precision::full);

constexpr ck::GemmConfig config{.tile = ck::GemmShape{.m = 64, .n = 64, .k = 32},
                                .waves = {1, 1, 1},
                                .stages = 2,
                                .prefetch = 1,
                                .direct = false,
                                .ping_pong = false,
                                .family = ck::Family::automatic,
                                .xdl_size = 16,
                                .aligned = true,
                                .occupancy = 1,
                                .cluster = {1, 1},
                                .precision = ck::Precision::full};
static_assert(config == ck::GemmConfig{.tile = {64, 64, 32}});
static_assert(ck::Family::xdl != ck::Family::wmma && ck::Family::dl != ck::Family::mma_sync &&
              ck::Family::wgmma != config.family && ck::Precision::tf32 != config.precision);

struct Functor {
  CK_HOST_DEVICE float operator()(float sum, float x) const {
    return ck::Relu{}(sum) + ck::Gelu{}(x) + ck::FastGelu{}(x) + ck::Silu{}(x) + ck::Sigmoid{}(x);
  }
};
using Fusion = decltype(ck::fuse(Functor{}, a) | ck::plus(a) | ck::times(b) | ck::relu() |
                        ck::gelu() | ck::fast_gelu() | ck::silu() | ck::sigmoid());
static_assert(same_as<decltype(ck::relu()), ck::Epilogue<ck::Relu>>);

template <ck::GemmConfig... Config>
constexpr bool takes_calls = requires(Fusion fusion) {
  { ck::gemm<Config...>(a, b, a) } -> same_as<Status>;
  { ck::gemm<Config...>(experts, b, a, options) } -> same_as<Status>;
  { ck::gemm<Config...>(a, b, a, a, options) } -> same_as<Status>;
  { ck::gemm<Config...>(a, b, a, fusion, options) } -> same_as<Status>;
  { ck::gemm_workspace_bytes<Config...>(a, b, a, options) } -> same_as<std::size_t>;
  { ck::gemm_workspace_bytes<Config...>(a, b, a, fusion) } -> same_as<std::size_t>;
  { ck::gemm_kernel_name<Config...>(a, b, a, options) } -> same_as<std::string>;
  { ck::gemm_kernel_name<Config...>(a, b, a, fusion) } -> same_as<std::string>;
  { ck::grouped_gemm<Config...>(std::vector{ck::GemmGroup{a, b, a}}, options) } -> same_as<Status>;
  {
    ck::grouped_gemm_workspace_bytes<Config...>(std::array{ck::GemmGroup{a, b, a, fusion}})
  } -> same_as<std::size_t>;
  {
    ck::grouped_gemm_kernel_name<Config...>(std::array{ck::GemmGroup{a, b, a}}, options)
  } -> same_as<std::string>;
};
static_assert(takes_calls<> && takes_calls<config>);

static_assert(requires(Status status, std::vector<int> lengths, ck::Extents strides) {
  static_cast<bool>(status);
  { status.message() } -> same_as<const std::string&>;
  { Status::error("") } -> same_as<Status>;
  { ck::permute(data, data, lengths, {1}, strides) } -> same_as<Status>;
  ck::PermuteOptions{.scale = 2, .stream = nullptr};
});

// Programs may also give fields by position, and store the values of enumerations.
constexpr ck::GemmOptions by_position{1, 2, nullptr, 3, nullptr, 4, ck::Precision::tf32};
static_assert(by_position.beta == 2 && by_position.split_k == 3 &&
              by_position.workspace_bytes == 4);
static_assert(ck::GemmConfig{{1, 2, 3},
                             {4, 5, 6},
                             7,
                             8,
                             true,
                             false,
                             ck::Family::dl,
                             9,
                             false,
                             10,
                             {11, 12},
                             ck::Precision::split} ==
              ck::GemmConfig{.tile = {.m = 1, .n = 2, .k = 3},
                             .waves = {4, 5, 6},
                             .stages = 7,
                             .prefetch = 8,
                             .direct = true,
                             .family = ck::Family::dl,
                             .xdl_size = 9,
                             .aligned = false,
                             .occupancy = 10,
                             .cluster = {11, 12},
                             .precision = ck::Precision::split});
static_assert(ck::PermuteOptions{2, nullptr}.scale == ck::complex<float>{2, 0});
static_assert(Matrix<float, Order::row_major>{data, 1, 2, 3, 4, 5, true}.batch_stride == 5);

template <auto... Values>
constexpr bool count_from_0() {
  int next = 0;
  return ((static_cast<int>(Values) == next++) && ...);
}
static_assert(count_from_0<Order::row_major, Order::col_major>());
static_assert(count_from_0<ck::Precision::full, ck::Precision::split, ck::Precision::tf32>());
static_assert(count_from_0<ck::Family::automatic, ck::Family::xdl, ck::Family::wmma,
                           ck::Family::mma_sync, ck::Family::dl, ck::Family::wgmma>());

static_assert(requires(ck::GemmGroup<decltype(a), decltype(b), decltype(a), Fusion> group) {
  group.a, group.b, group.c, group.epilogue.functor, group.epilogue.tensors;
});

// The library's inner functions do not compete with a program's own.
template <class T>
int run(const T& /*groups*/, const ck::GemmOptions& /*options*/);
template <class To, class From>
int convert(From /*value*/);
static_assert(requires(Fusion fusion) {
  { run(ck::GemmGroup{a, b, a}, options) } -> same_as<int>;
  { run(fusion, options) } -> same_as<int>;
  { convert<float>(ck::float8_e4m3_t{}) } -> same_as<int>;
});

using Product = ck::BlockGemm<ck::half_t, ck::GemmShape{64, 64, 32}, 256>;
static_assert(requires(Product product, Product::TileA tile_a, Product::TileB tile_b) {
  tile_a.load(ck::row_major<ck::half_t>(nullptr, 1, 1), ck::block_index(), 0);
  tile_b.set(0, 0, 1.0F);
  ck::block_barrier();
  product.add(tile_a, tile_b);
  product.for_each(std::declval<void(int, int, float)>());
});

constexpr ck::TunedGemm rows[] = {{.chip = "gfx942",
                                   .type = "f16",
                                   .layout = "RCR",
                                   .m = 1,
                                   .n = 2,
                                   .k = 3,
                                   .batch = 1,
                                   .config = config,
                                   .split_k = 1}};
constexpr ck::TunedCalls calls{.m = ck::SizeRange{.first = 1, .last = 2},
                               .n = {},
                               .epilogue = "relu()",
                               .experts = 3,
                               .list = 0,
                               .precision = ck::Precision::full};
static_assert(rows[0].calls.m != calls.m);
static_assert(CK_TUNING_FORMAT >= 2 && std::default_initializable<ck::TuningTable<rows>>);

static_assert(same_as<decltype(ck::gemm_kernel_name(config, a, b, a)), std::string>);

constexpr ck::emulator::Window window{.row = 1, .col = 2, .rows = 3, .cols = 4, .matrix = 5};
static_assert(same_as<decltype(ck::emulator::active), const bool> &&
              same_as<decltype(ck::emulator::run_only({window})), void> &&
              same_as<decltype(ck::emulator::fraction_run()), double>);

static_assert(sizeof(ck::int4x2_t{.bits = 0x21}) == 1 &&
              sizeof(ck::float4_e2m1x2_t{.bits = 0x21}) == 1);
static_assert(requires { static_cast<float>(ck::float8_e8m0_t{.bits = 127}); });
static_assert(count_from_0<ck::Packing::plain, ck::Packing::awq, ck::Packing::gptq,
                           ck::Packing::minus_one>());

constexpr auto halves = ck::row_major<ck::half_t>(nullptr, 1, 1);
constexpr auto codes = ck::col_major<ck::int4x2_t>(nullptr, 1, 1).packed_as(ck::Packing::awq);
constexpr auto weights = ck::scaled<128, 1>(codes, halves, codes);
static_assert(codes.batched(2, 8).packing == ck::Packing::awq);
static_assert(requires(const std::int32_t* indices) {
  { ck::gemm(halves, ck::scaled<ck::whole, 1>(codes, a), a) } -> same_as<Status>;
  {
    ck::gemm(ck::by_expert(ck::gathered(halves, indices, 1), indices), ck::gated(weights, weights),
             a, ck::silu())
  } -> same_as<Status>;
  { ck::gemm(halves, ck::gated_joined(weights), a, ck::silu()) } -> same_as<Status>;
  { ck::gemm(halves, ck::gated_interleaved(halves), a, ck::silu()) } -> same_as<Status>;
  { ck::grouped_gemm(std::array{ck::GemmGroup{halves, weights, a}}) } -> same_as<Status>;
});

constexpr auto bytes = ck::scaled<1, 128>(ck::row_major<ck::float8_e4m3_t>(nullptr, 1, 1),
                                          ck::row_major<float>(nullptr, 1, 1));
constexpr ck::Routes routes{
    .tokens = 1, .top_k = 2, .experts = 3, .memory = nullptr, .memory_bytes = 4};
static_assert(requires(ck::Matrix<const std::int64_t, ck::Order::row_major> ids) {
  {
    ck::quantize(halves, bytes, ck::QuantizeOptions{.stream = nullptr, .round_scales_up = true})
  } -> same_as<Status>;
  { ck::gemm(halves, halves, bytes, {.round_scales_up = true}) } -> same_as<Status>;
  { ck::repack(codes, codes, nullptr) } -> same_as<Status>;
  { ck::route(ids, routes, nullptr) } -> same_as<Status>;
  {
    ck::gemm(ck::by_expert(ck::gathered(halves, routes), routes), halves, halves)
  } -> same_as<Status>;
  { ck::combine(halves, halves, routes, halves, nullptr) } -> same_as<Status>;
  { routes.bytes_needed() } -> same_as<std::size_t>;
  { routes.rows() } -> same_as<std::int64_t>;
  {
    std::array{routes.counts(), routes.row_tokens(), routes.choice_rows()}
  } -> same_as<std::array<const std::int32_t*, 3>>;
});

static_assert(requires(const float* const* inputs, float** outputs) {
  {
    ck::gemm(ck::by_pointer(ck::row_major(inputs, 1, 1), 2),
             ck::by_pointer(ck::conj(ck::col_major(inputs, 1, 1)), 2),
             ck::by_pointer(ck::row_major(outputs, 1, 1), 2))
  } -> same_as<Status>;
});

}  // namespace
