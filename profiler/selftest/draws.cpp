// Random GEMMs, with sizes around the edges of one instance's tile, and permutes of every rank.
#include <cmath>
#include <numeric>

#include "selftest/cases.hpp"
#include "selftest/formats.hpp"

namespace profiler::selftest {
namespace {

using enum DataType;
using ck::GemmConfig;
using ck::detail::chunk_bytes, ck::detail::Dimensions, ck::detail::Plan, ck::detail::round_up;

// A size that needs `tiles` tiles of `edge`.
std::int64_t draw_size(Draws& draws, int tiles, int edge) {
  const int any = 1 + draws.below(edge);
  const int whole_chunks = round_up(any, 8);
  const int last = draws.among({any, 1, edge - 1, edge, edge, whole_chunks, whole_chunks,
                                whole_chunks - 1, whole_chunks + 1});
  return std::int64_t{tiles - 1} * edge + std::clamp(last, 1, edge);
}

// How many tile products a case may take. On a GPU the cost is the host's plain loops; in the
// emulator it is the kernel's, and there even the smallest tile takes its time.
int affordable_products(const Plan& plan) {
  const auto [m, n, k] = plan.config.tile;
  const int cost = m * n * k * (is_complex(plan.signature.input) ? 4 : 1);
  return std::max(emulated ? (16 << 20) / std::max(cost, 1 << 20) : (48 << 20) / cost, 4);
}

// Each size takes its turn at the budget first, so that each is sometimes long.
void draw_sizes(Draws& draws, const Plan& plan, int budget, GemmProblem& p) {
  const GemmConfig& config = plan.config;
  const int twice_round_the_pipeline = 2 * (config.stages + config.prefetch) + 1;
  const std::array most{twice_round_the_pipeline, draws.among({2, 3, 3, 11}), 3,
                        draws.among({1, 1, 6})};
  std::array<int, 4> tiles{};
  const int first = draws.among({0, 0, 1, 2, 3});
  for (int turn = first; turn < first + 4; ++turn) {
    tiles[turn % 4] = 1 + draws.below(std::min(most[turn % 4], budget));
    budget /= tiles[turn % 4];
  }
  p.k = draw_size(draws, tiles[0], config.tile.k);
  p.m = draw_size(draws, tiles[1], config.tile.m);
  p.n = draw_size(draws, tiles[2], config.tile.n);
  p.batch = tiles[3];
}

// More tiles than the GPU runs at once, so that persistent workgroups take several. A long batch of
// small matrices gives that cheaply.
void draw_crowded_sizes(Draws& draws, const GemmConfig& config, GemmProblem& p) {
  const int resident = current_device().compute_units * config.occupancy;
  const int tiles = resident + 1 + draws.below(resident + resident / 2);
  const bool one_matrix = draws.one_in(24);
  const int side = static_cast<int>(std::sqrt(resident)) + 1;
  p.k = draw_size(draws, 1 + draws.below(one_matrix ? 2 : 3), config.tile.k);
  p.m = one_matrix ? draw_size(draws, side + 1, config.tile.m) : draw_size(draws, 1, 24);
  p.n = one_matrix ? draw_size(draws, side, config.tile.n) : draw_size(draws, 1, 24);
  p.batch = one_matrix ? 1 : tiles;
}

// A few rows or columns, and mostly one, as in a product of a matrix and a vector.
void draw_thinness(Draws& draws, GemmProblem& p) {
  *draws.among({&p.m, &p.n}) = draws.among({1, 1, 2 + draws.below(7)});
}

// Several of these may share a workgroup, and the last workgroup may lack some.
void draw_tiny_sizes(Draws& draws, int budget, GemmProblem& p) {
  for (std::int64_t* size : {&p.m, &p.n, &p.k}) *size = draw_size(draws, 1, draws.among({8, 32}));
  p.batch = 2 + draws.below(emulated ? budget : 300);
}

// A small output, over a K that has a tile for each slice.
void draw_deep_sizes(Draws& draws, const GemmConfig& config, int slices, GemmProblem& p) {
  p.k = draw_size(draws, slices, config.tile.k);
  p.m = draw_size(draws, 1, std::min(config.tile.m + (emulated ? 0 : 8), 40));
  p.n = draw_size(draws, 1, std::min(config.tile.n + (emulated ? 0 : 8), 40));
  p.batch = emulated ? 1 : 1 + draws.below(2);
}

// Regroups a batch in two levels, of which either may have a count of 1.
void draw_outer_batch(Draws& draws, GemmProblem& p) {
  if (p.batch == 1 || !draws.one_in(2)) return;
  p.outer_batch = std::min<std::int64_t>(2 + draws.below(2), p.batch);
  p.batch = draws.one_in(4) ? p.batch / p.outer_batch : std::max(p.batch / p.outer_batch, 2L);
}

// Where a matrix may lie.
struct Freedom {
  bool aligned;      // Pointer and strides are whole chunks.
  bool overlapping;  // Lines and matrices may share elements, as only an input's may.
};

// Of one of a problem's tensors. Lines and the two levels of batches nest in any order, as those of
// attention's tensors do.
Storage draw_storage(Draws& draws, const GemmProblem& p, Order order, std::int64_t rows,
                     std::int64_t cols, DataType type, Freedom freedom) {
  const int unit = freedom.aligned ? 8 * chunk_bytes / info(type).bits() : 1;
  const auto [lines, length] = lines_of(order, rows, cols);
  Storage storage{order};
  std::array levels{std::pair{&storage.ld, lines}, std::pair{&storage.batch_stride, p.batch_of_b()},
                    std::pair{&storage.outer_stride, p.outer_batch}};
  if (draws.one_in(6)) std::swap(levels[0], levels[1]);
  if (draws.one_in(4)) std::swap(levels[draws.below(2)], levels[2]);
  std::int64_t covered = length;
  for (const auto& [stride, count] : levels) {
    *stride = round_up(covered, unit) + draws.among({0, 0, 1, 2, 5}) * unit;
    covered = *stride * count;
  }
  for (std::int64_t* stride : {&storage.batch_stride, &storage.outer_stride}) {
    if (freedom.overlapping && draws.one_in(5)) *stride = draws.among({0, 0, unit});
  }
  if ((freedom.overlapping || lines == 1) && draws.one_in(16)) storage.ld = unit;
  return storage;
}

// A complex number need only be aligned as its parts are.
int draw_shift(Draws& draws, DataType type, bool aligned) {
  return draws.among({0, 0, 1, 2, 3, 7}) * (aligned ? chunk_bytes : part_bytes(type));
}

// Of 4-bit elements. Words begin at multiples of 8 of them.
void pack_in_words(Storage& storage, ck::Packing packing) {
  storage.packing = packing;
  if (packing != ck::Packing::awq && packing != ck::Packing::gptq) return;
  if (packing == ck::Packing::awq) storage.ld = round_up(storage.ld, 8);
  storage.batch_stride = round_up(storage.batch_stride, 8);
  storage.outer_stride = round_up(storage.outer_stride, 8);
}

// Every kernel takes scales and zero points in any order and with any strides.
void draw_scales(Draws& draws, const GemmProblem& p, const StoredOperand& operand, Order k_major,
                 ck::detail::Scales& scales, int& shift) {
  using enum ck::Packing;
  if (scales.format.empty()) return;
  const Freedom freedom{.aligned = draws.one_in(2), .overlapping = true};
  const auto place = [&](DataType type) {
    return draw_storage(draws, p, draws.among({k_major, ck::detail::flipped(k_major)}),
                        operand.scale_rows(), operand.scale_cols(), type, freedom);
  };
  scales.storage = place(scales.format.type);
  shift = draw_shift(draws, scales.format.type, freedom.aligned);
  if (!scales.format.has_zeros) return;
  scales.zeros = place(i4);
  const ck::Packing across_lines = scales.zeros.order == k_major ? gptq : plain;
  pack_in_words(scales.zeros, draws.among({plain, minus_one, awq, across_lines}));
}

// Halves up to 2, which keep the result exact. A large whole number may overflow an int32.
Scalar draw_scalar(Draws& draws, const GemmProblem& p) {
  const DataType type = p.input;
  if (is_integer(type) && (p.wraps || !draws.one_in(2))) {
    return draws.among({1, -1, 2, 3, p.wraps || p.output == i32 ? 100003 : 1 << 26});
  }
  const double real = draws.among({1.0, -1.0, 2.0, 0.5, -1.5});
  if (!is_complex(type)) return real;
  return draws.among<Scalar>({real, {0, real}, {real, 1.5}, {1, real}});
}

// Slices meet in groups of 8, so these take two levels or three. It is mostly 0, for none.
int draw_many_slices(Draws& draws, const GemmConfig& config) {
  if (!draws.one_in(emulated ? 24 : 12)) return 0;
  const bool is_affordable = !emulated || config.tile.m * config.tile.n <= 64 * 32;
  return is_affordable && draws.one_in(3) ? 64 + draws.below(emulated ? 12 : 80)
                                          : 9 + draws.below(emulated ? 10 : 55);
}

void draw_split(Draws& draws, int many_slices, Case& gemm) {
  if (many_slices != 0) {
    gemm.split_k = gemm.workspace_slices = many_slices;
  } else if (draws.one_in(3)) {
    gemm.split_k = gemm.workspace_slices = draws.among({2, 2, 3, 4, 5, 9});
    if (draws.one_in(3)) {
      gemm.split_k = ck::stream_k;
      gemm.workspace_slices = as_queried;
    }
    if (draws.one_in(16)) gemm.workspace_slices = 1;
  }
  if (gemm.instance != nullptr) return;
  if (draws.one_in(2)) gemm.split_k = 0;
  if (draws.one_in(2)) gemm.workspace_slices = draws.among({as_queried, as_queried, 1});
  gemm.may_allocate = !draws.one_in(3);
  gemm.batch_invariant = draws.one_in(5);
  if (gemm.batch_invariant) gemm.split_k = draws.below(2);
}

// The strides of an epilogue's tensor: full, or broadcast along rows, columns or both.
void draw_extra(Draws& draws, const GemmProblem& p, Extra& extra, int& shift) {
  const std::int64_t rows = draws.one_in(2) ? p.m : 1, cols = draws.one_in(3) ? 1 : p.cols_of_d();
  const Order order = draws.one_in(4) ? Order::col_major : Order::row_major;
  const Freedom freedom{.aligned = !draws.one_in(3), .overlapping = true};
  extra = extra_of(extra.type, draw_storage(draws, p, order, rows, cols, extra.type, freedom));
  if (rows == 1) extra.row_stride = 0;
  if (cols == 1) extra.col_stride = 0;
  shift = draw_shift(draws, extra.type, freedom.aligned);
}

// They need not add up to M, nor even make sense.
Rows draw_expert_rows(Draws& draws, const GemmProblem& p, int tile_m) {
  Rows counts(p.experts);
  if (draws.one_in(16)) return counts;
  auto left = static_cast<int>(p.m);
  for (std::int32_t& count : counts) {
    const int any = draws.below(left + 1);
    count = std::min(draws.among({0, 1, any, any / 2, tile_m, tile_m + 1}), left);
    left -= count;
  }
  if (!draws.one_in(4)) counts[draws.below(p.experts)] += left;
  if (draws.one_in(8)) counts[draws.below(p.experts)] = draws.among({-1, INT32_MIN, INT32_MAX});
  return counts;
}

// An epilogue for an interpreted kernel, which takes any of these.
Key draw_formula(Draws& draws, DataType input) {
  using enum Activation;
  Key key{.output = draws.among({input, f32, f16, bf16}),
          .step_count = draws.below(ck::detail::max_extras + 1),
          .activation = draws.among({none, relu, gelu, fast_gelu, silu, sigmoid})};
  for (Key::Step& step : std::span(key.steps).first(key.step_count)) {
    step = {draws.among({f32, f16, bf16}), draws.one_in(2), draws.one_in(2)};
  }
  return key;
}

// An empty GEMM, with types and an epilogue that the subject takes.
Case draw_types(const Subject& subject, Draws& draws) {
  Case gemm = fitted_to(*subject.instance, 0, 0, 0);
  gemm.interpreted = subject.key.kind == Key::Kind::interpreted;
  GemmProblem& p = gemm.gemm();
  if (subject.key.kind == Key::Kind::plain) {
    if (draws.one_in(3) && p.output == usual_output(p.input)) p.output = info(p.input).accumulator;
    p.wraps = p.output == i8 && draws.one_in(2);
  } else if (gemm.interpreted && draws.one_in(3)) {
    p.output = draws.among({f32, f16, bf16});
    if (!validate(p)) p.output = p.input;
  } else {
    gemm = with_epilogue(gemm, gemm.interpreted ? draw_formula(draws, p.input) : subject.key);
    for (Formula::Step& step : gemm.formula.steps) {
      if (step.factor != 1) step.factor = draws.among({-1.0, 0.5});
    }
  }
  return gemm;
}

// The sizes, factors and strides of one of a case's GEMMs, which share its budget.
void draw_around(const Subject& subject, bool aligned_inputs, int many_slices, Case& any, int index,
                 Draws& draws) {
  const Plan& plan = subject.instance->plan;
  const auto problems = static_cast<int>(any.gemms().size());
  GemmProblem& p = any.gemms()[index];
  Shifts& shifts = any.shifts[index];
  const int budget = std::max(affordable_products(plan) / problems, 1);
  if (many_slices != 0) {
    draw_deep_sizes(draws, plan.config, many_slices, p);
  } else if (!emulated && draws.one_in(20 * problems)) {
    draw_crowded_sizes(draws, plan.config, p);
  } else if (draws.one_in(12 * problems)) {
    draw_tiny_sizes(draws, budget, p);
  } else {
    draw_sizes(draws, plan, budget, p);
    if (draws.one_in(10)) draw_thinness(draws, p);
  }
  if (p.gated) p.n = round_up(p.n, 2);
  if (p.source_rows) p.source_rows = 1 + draws.below(2 * p.m);
  if (draws.one_in(2)) p.alpha = draw_scalar(draws, p);
  if (draws.one_in(3) && !p.fused) p.beta = draw_scalar(draws, p);
  if (subject.key.grouping == Grouping::experts) {
    p.experts = std::exchange(p.batch, 1) + draws.among({0, 1, 2, 6});
    any.expert_rows = draw_expert_rows(draws, p, plan.worker_tile().m);
  }
  draw_outer_batch(draws, p);

  const auto place = [&](Storage& storage, std::int64_t rows, std::int64_t cols, DataType type,
                         Freedom freedom) {
    storage = draw_storage(draws, p, storage.order, rows, cols, type, freedom);
    return draw_shift(draws, type, freedom.aligned);
  };
  const Freedom input{.aligned = aligned_inputs, .overlapping = true};
  // An unaligned kernel takes 4-bit elements in either order.
  if (!aligned_inputs && is_4_bit(p.type_a()) && !p.source_rows && draws.one_in(2))
    p.a.order = Order::col_major;
  if (!aligned_inputs && is_4_bit(p.type_b()) && draws.one_in(2)) p.b.order = Order::row_major;
  const std::int64_t n = p.cols_of_d();
  shifts.a = place(p.a, p.rows_of_a(), p.k, p.type_a(), input);
  shifts.b = place(p.b, p.k, p.cols_of_b(), p.type_b(), input);
  shifts.c = place(p.c, p.m, n, p.output, {.aligned = !draws.one_in(3), .overlapping = true});
  shifts.d = place(p.d, p.m, n, p.output, {.aligned = !draws.one_in(3), .overlapping = false});
  if (p.b_in_halves) shifts.up = draw_shift(draws, p.type_b(), aligned_inputs);
  draw_scales(draws, p, stored_a(p), Order::row_major, p.a_scales, shifts.a_scales);
  draw_scales(draws, p, stored_b(p), Order::col_major, p.b_scales, shifts.b_scales);
  if (p.experts != 0) p.a.batch_stride = 0;
  p.a.conjugate = draws.one_in(3);
  p.b.conjugate = draws.one_in(3);
  if (draws.one_in(6)) p.c.ld = 0;
  if (any.in_place) p.c = p.d;
  for (int i = 0; i < p.extra_count; ++i) draw_extra(draws, p, p.extras[i], shifts.extras[i]);
}

void draw_emptiness(Draws& draws, GemmProblem& p) {
  *draws.among({&p.k, &p.k, &p.m, &p.n, p.experts == 0 ? &p.batch : &p.k,
                p.experts == 0 ? &p.outer_batch : &p.k}) = 0;
}

// What ck::gemm must take, though an instance may refuse it.
void draw_degeneracy(Draws& draws, GemmProblem& p, bool in_place) {
  if (draws.one_in(8)) draw_emptiness(draws, p);
  if (draws.one_in(16)) p.alpha = 0;
  if (p.source_rows && draws.one_in(16)) p.source_rows = 0;
  if (draws.one_in(6)) draws.among({&p.a, &p.b, in_place ? &p.a : &p.c})->ld = 0;
}

// One odd stride or pointer among aligned ones, which only its own check can find.
void draw_misalignment(Draws& draws, GemmProblem& p, Shifts& shifts) {
  if (draws.one_in(3)) {
    const bool of_a = !draws.one_in(2);
    int& of_b = p.b_in_halves && draws.one_in(2) ? shifts.up : shifts.b;
    (of_a ? shifts.a : of_b) += part_bytes(of_a ? p.type_a() : p.type_b());
  } else {
    ++*draws.among({&p.a.ld, &p.b.ld, p.experts == 0 ? &p.a.batch_stride : &p.a.ld,
                    &p.b.batch_stride, &p.a.outer_stride, &p.b.outer_stride});
  }
}

void draw_packings(Draws& draws, GemmProblem& p) {
  using enum ck::Packing;
  if (is_4_bit(p.type_a())) pack_in_words(p.a, draws.among({plain, plain, awq, gptq}));
  if (is_4_bit(p.type_b())) pack_in_words(p.b, draws.among({plain, plain, awq, gptq}));
}

// Unless `pinned` to the subject, the library chooses a kernel, and the case may be any valid one.
Case draw_with(const Subject& subject, bool pinned, Draws& draws) {
  Case any = draw_types(subject, draws);
  if (!pinned) any.instance = nullptr;
  any.in_place = draws.one_in(2);
  any.data_seed = draws.below(1000);
  any.garbage = draws.among({Garbage::poison, Garbage::zeros, Garbage::random});
  const int many_slices = draw_many_slices(draws, subject.instance->plan.config);
  if (subject.key.grouping == Grouping::list) {
    any = as_list(any, draws.one_in(16) ? 65 + draws.below(8) : 1 + draws.below(6));
    any.split_k = draws.among({1, 1, 0, ck::stream_k, 2, 2, 3, 9});
    if (many_slices != 0) any.split_k = many_slices;
  } else {
    draw_split(draws, many_slices, any);
  }
  for (int i = 0; i < std::ssize(any.gemms()); ++i) {
    const bool aligned = pinned ? subject.instance->plan.config.aligned : !draws.one_in(3);
    draw_around(subject, aligned, i == 0 ? many_slices : 0, any, i, draws);
    GemmProblem& p = any.gemms()[i];
    if (!pinned && draws.one_in(4)) draw_misalignment(draws, p, any.shifts[i]);
    if (!pinned) draw_degeneracy(draws, p, any.in_place);
    if (!aligned || (!pinned && draws.one_in(3))) draw_packings(draws, p);
    if (any.is_list() && draws.one_in(5)) draw_emptiness(draws, p);
  }
  const GemmProblem& first = any.gemm();
  const bool is_row_major = first.experts != 0 || first.source_rows || first.gated;
  return !is_row_major && draws.one_in(3) ? transposed(any) : any;
}

// Half are plain, and of those the 16-bit types have the most instances. The other half is shared
// evenly between quantised operands, interpreted epilogues and the rest.
Key draw_table(Draws& draws) {
  if (!draws.one_in(2)) {
    const DataType type = draws.among({f16, f16, bf16, bf16, f32, i8, f64, c32, c64});
    const int layout = draws.below(4);
    return {{type, a_order(layout), b_order(layout)}};
  }
  std::vector<Key> keys = tables_here();
  std::erase_if(keys, [third = draws.below(3)](const Key& key) {
    const int its = !key.signature.is_plain() ? 2 : key.kind == Key::Kind::interpreted ? 1 : 0;
    return is_plain(key) || its != third;
  });
  return keys[draws.below(std::ssize(keys))];
}

std::vector<int> draw_order(Draws& draws, int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 0; i < rank; ++i) std::swap(order[i], order[i + draws.below(rank - i)]);
  return order;
}

// Powers of two, which tiles are made of, their neighbours, and whole chunks.
void draw_lengths(Draws& draws, PermuteProblem& p) {
  std::int64_t budget = emulated ? 1 << 16 : 1 << 19;
  const bool whole_chunks = draws.one_in(2);
  int left = p.rank;
  for (const int i : draw_order(draws, p.rank)) {
    const int fair_bits = ck::detail::ceil_log2(budget) / left--;
    const int power = 1 << draws.below(fair_bits + 3);
    const int any = 1 + draws.below(power);
    const int length = whole_chunks ? draws.among({power, round_up(any, 8), 2})
                                    : draws.among({any, power, power - 1, power + 1, 2, 3});
    p.lengths[i] = std::clamp<std::int64_t>(length, 1, budget);
    budget /= p.lengths[i];
  }
  if (draws.one_in(64)) p.lengths[draws.below(p.rank)] = 0;
}

Dimensions draw_strides(Draws& draws, const PermuteProblem& p) {
  const int per_chunk = chunk_bytes / info(p.type).bytes;
  Dimensions strides{};
  std::int64_t next = draws.one_in(16) ? 2 : 1;
  for (const int i : draw_order(draws, p.rank)) {
    strides[i] = next;
    next *= std::max<std::int64_t>(p.lengths[i], 1);
    if (draws.one_in(2 * p.rank))
      next = draws.among({next + 1, (next / per_chunk + 1) * per_chunk});
  }
  return strides;
}

}  // namespace

Case draw_for(const Subject& subject, Draws& draws) { return draw_with(subject, true, draws); }

Case draw_gemm(const Key& table, Draws& draws) {
  const std::span<const GemmInstance> instances = runtime::instances(table);
  const Subject subject{&instances[draws.below(std::ssize(instances))], table};
  return draw_with(subject, !draws.one_in(4), draws);
}

Case draw_case(Draws& draws) {
  use_device(draws.below(device_count()));
  if (!draws.one_in(8)) return draw_gemm(draw_table(draws), draws);
  return draw_permute(draws.among({f32, f16}), draws);
}

Case draw_permute(DataType type, Draws& draws) {
  Case permute(PermuteProblem{type});
  auto& p = std::get<PermuteProblem>(permute.what);
  p.rank = 1 + draws.below(ck::detail::max_rank);
  draw_lengths(draws, p);
  p.in_strides = draw_strides(draws, p);
  p.out_strides = draw_strides(draws, p);
  if (draws.one_in(8)) p.in_strides[draws.below(p.rank)] = draws.among({0, 0, 1});
  p.scale = draws.among({1.0, -1.0, 2.0, is_integer(type) ? 100.0 : 1.5});
  if (is_complex(type)) p.scale.imag = draws.among({0.0, -0.5});
  for (int* shift : {&permute.shifts[0].a, &permute.shifts[0].d}) {
    *shift = draws.among({0, 0, 0, chunk_bytes, part_bytes(type), chunk_bytes / 2});
  }
  permute.in_place = draws.one_in(16);
  if (permute.in_place) p.in_strides = p.out_strides;
  permute.data_seed = draws.below(1000);
  return permute;
}

}  // namespace profiler::selftest
