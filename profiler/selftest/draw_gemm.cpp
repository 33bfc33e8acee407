// Random GEMMs, with sizes around the edges of one instance's tile.
#include <array>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "harness/numbers.hpp"
#include "selftest/cases.hpp"

namespace profiler::selftest {
namespace {

using ck::GemmConfig;
using ck::detail::chunk_bytes;
using ck::detail::emulated;
using ck::detail::Plan;
using ck::detail::round_up;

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
  const int resident = ck::detail::current_device().compute_units * config.occupancy;
  const int tiles = resident + 1 + draws.below(resident + resident / 2);
  const bool one_matrix = draws.one_in(24);
  const int side = static_cast<int>(std::sqrt(resident)) + 1;
  p.k = draw_size(draws, 1 + draws.below(one_matrix ? 2 : 3), config.tile.k);
  p.m = one_matrix ? draw_size(draws, side + 1, config.tile.m) : draw_size(draws, 1, 24);
  p.n = one_matrix ? draw_size(draws, side, config.tile.n) : draw_size(draws, 1, 24);
  p.batch = one_matrix ? 1 : tiles;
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
  const int unit = freedom.aligned ? chunk_bytes / info(type).bytes : 1;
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

// Halves up to 2, which keep the result exact. A large whole number may overflow an int32.
Scalar draw_scalar(Draws& draws, const GemmProblem& p) {
  const DataType type = p.input;
  if (is_integer(type) && (p.wraps || !draws.one_in(2))) {
    return draws.among({1, -1, 2, 3, p.wraps || p.output == DataType::i32 ? 100003 : 1 << 26});
  }
  const double real = draws.among({1.0, -1.0, 2.0, 0.5, -1.5});
  if (!is_complex(type)) return real;
  return draws.among<Scalar>({real, {0, real}, {real, 1.5}, {1, real}});
}

void draw_split(Draws& draws, GemmCase& gemm) {
  if (!draws.one_in(3)) return;
  gemm.split_k = gemm.workspace_slices = draws.among({2, 2, 3, 4, 5, 9});
  if (draws.one_in(3)) {
    gemm.split_k = ck::stream_k;
    gemm.workspace_slices = as_queried;
  }
  if (draws.one_in(16)) gemm.workspace_slices = 1;
}

// Full, or broadcast along rows, columns or both.
void draw_extra(Draws& draws, DataType type, GemmCase& gemm) {
  GemmProblem& p = gemm.problem;
  const int index = p.extra_count++;
  const std::int64_t rows = draws.one_in(2) ? p.m : 1, cols = draws.one_in(3) ? 1 : p.n;
  const Order order = draws.one_in(4) ? Order::col_major : Order::row_major;
  const Freedom freedom{.aligned = !draws.one_in(3), .overlapping = true};
  const Storage storage = draw_storage(draws, p, order, rows, cols, type, freedom);
  p.extras[index] = {type, rows == 1 ? 0 : storage.offset(0, 1, 0),
                     cols == 1 ? 0 : storage.offset(0, 0, 1), storage.batch_stride,
                     storage.outer_stride};
  gemm.shifts.extras[index] = draw_shift(draws, type, freedom.aligned);
  gemm.recipe.steps[index] = {draws.one_in(2), draws.among({1.0F, 1.0F, -1.0F, 0.5F})};
}

void draw_fusion(Draws& draws, Fusion fusion, GemmCase& gemm) {
  using enum DataType;
  using enum ck::detail::Activation;
  if (fusion == Fusion::bias_gelu) {
    draw_extra(draws, gemm.problem.input, gemm);
    gemm.recipe = Recipe::bias_gelu();
    return;
  }
  for (int left = draws.below(ck::detail::max_extras + 1); left > 0; --left)
    draw_extra(draws, draws.among({f32, f16, bf16}), gemm);
  gemm.recipe.activation = draws.among({none, relu, gelu, fast_gelu, silu, sigmoid});
}

// They need not add up to M, nor even make sense.
Values draw_expert_rows(Draws& draws, const GemmProblem& p, int tile_m) {
  Values counts(p.experts);
  if (draws.one_in(16)) return counts;
  auto left = static_cast<int>(p.m);
  for (double& count : counts) {
    const int any = draws.below(left + 1);
    const int rows = std::min(draws.among({0, 1, any, any / 2, tile_m, tile_m + 1}), left);
    count = rows;
    left -= rows;
  }
  if (!draws.one_in(4)) counts[draws.below(p.experts)] += left;
  if (draws.one_in(8)) counts[draws.below(p.experts)] = draws.among({-1, INT32_MIN, INT32_MAX});
  return counts;
}

GemmProblem draw_types(const Kernel& kernel, Draws& draws) {
  using enum DataType;
  const Plan& plan = kernel.instance->plan;
  GemmProblem p = problem_of(plan.signature, kernel.fusion != Fusion::plain);
  p.precision = plan.config.precision;
  if (kernel.fusion == Fusion::fused) {
    p.output = draws.among({p.input, f32, f16, bf16});
  } else if (!p.fused && draws.one_in(3) && p.output == usual_output(p.input)) {
    p.output = info(p.input).accumulator;
  }
  p.wraps = p.output == i8 && !p.fused && draws.one_in(2);
  return p;
}

// One of `problems` that share a case's budget.
GemmCase draw_around(const Kernel& kernel, const GemmProblem& types, bool aligned_inputs,
                     int problems, Draws& draws) {
  const Plan& plan = kernel.instance->plan;
  GemmCase gemm{types};
  GemmProblem& p = gemm.problem;
  if (!emulated && draws.one_in(20 * problems)) {
    draw_crowded_sizes(draws, plan.config, p);
  } else {
    draw_sizes(draws, plan, std::max(affordable_products(plan) / problems, 1), p);
  }
  if (draws.one_in(2)) p.alpha = draw_scalar(draws, p);
  if (draws.one_in(3) && !p.fused) p.beta = draw_scalar(draws, p);
  draw_split(draws, gemm);
  if (kernel.grouping == Grouping::experts) {
    p.experts = std::exchange(p.batch, 1) + draws.among({0, 1, 2, 6});
    gemm.expert_rows = draw_expert_rows(draws, p, plan.worker_tile().m);
  }
  draw_outer_batch(draws, p);

  const auto place = [&](Order order, std::int64_t rows, std::int64_t cols, DataType type,
                         Freedom freedom) {
    const Storage storage = draw_storage(draws, p, order, rows, cols, type, freedom);
    return std::pair{storage, draw_shift(draws, type, freedom.aligned)};
  };
  const Freedom input{.aligned = aligned_inputs, .overlapping = true};
  const Freedom c{.aligned = !draws.one_in(3), .overlapping = true};
  const Freedom d{.aligned = !draws.one_in(3), .overlapping = false};
  std::tie(p.a, gemm.shifts.a) = place(plan.signature.a, p.m, p.k, p.type_a(), input);
  std::tie(p.b, gemm.shifts.b) = place(plan.signature.b, p.k, p.n, p.type_b(), input);
  std::tie(p.c, gemm.shifts.c) = place(Order::row_major, p.m, p.n, p.output, c);
  std::tie(p.d, gemm.shifts.d) = place(Order::row_major, p.m, p.n, p.output, d);
  if (p.experts != 0) p.a.batch_stride = 0;
  p.a.conjugate = draws.one_in(3);
  p.b.conjugate = draws.one_in(3);
  gemm.in_place = draws.one_in(2);
  if (gemm.in_place) p.c = p.d;
  gemm.data_seed = draws.below(1000);
  if (p.fused) draw_fusion(draws, kernel.fusion, gemm);
  return gemm;
}

void draw_emptiness(Draws& draws, GemmProblem& p) {
  *draws.among({&p.k, &p.k, &p.m, &p.n, p.experts == 0 ? &p.batch : &p.k,
                p.experts == 0 ? &p.outer_batch : &p.k}) = 0;
}

// What ck::gemm must take, though an instance may refuse it.
void draw_degeneracy(Draws& draws, GemmProblem& p, bool in_place) {
  if (draws.one_in(8)) draw_emptiness(draws, p);
  if (draws.one_in(16)) p.alpha = 0;
  if (draws.one_in(6)) draws.among({&p.a, &p.b, in_place ? &p.a : &p.c})->ld = 0;
}

// One odd stride or pointer among aligned ones, which only its own check can find.
void draw_misalignment(Draws& draws, GemmCase& gemm) {
  GemmProblem& p = gemm.problem;
  if (draws.one_in(3)) {
    const bool of_a = !draws.one_in(2);
    (of_a ? gemm.shifts.a : gemm.shifts.b) += part_bytes(of_a ? p.type_a() : p.type_b());
  } else {
    ++*draws.among({&p.a.ld, &p.b.ld, p.experts == 0 ? &p.a.batch_stride : &p.a.ld,
                    &p.b.batch_stride, &p.a.outer_stride, &p.b.outer_stride});
  }
}

// Unless `pinned` to the kernel, the library chooses one, and the problem may be any valid one.
GemmCase draw_problem(const Kernel& kernel, bool pinned, const GemmProblem& types, int problems,
                      Draws& draws) {
  const bool aligned = pinned ? kernel.instance->plan.config.aligned : !draws.one_in(3);
  GemmCase gemm = draw_around(kernel, types, aligned, problems, draws);
  if (pinned) {
    gemm.instance = kernel.instance;
    return gemm;
  }
  if (draws.one_in(4)) draw_misalignment(draws, gemm);
  draw_degeneracy(draws, gemm.problem, gemm.in_place);
  if (draws.one_in(2)) gemm.split_k = 0;
  if (draws.one_in(2)) gemm.workspace_slices = as_queried;
  return gemm;
}

ListCase draw_list(const Kernel& kernel, bool pinned, const GemmProblem& types, Draws& draws) {
  ListCase list{{}, pinned ? kernel.instance : nullptr};
  const int problems = draws.one_in(16) ? 65 + draws.below(8) : 1 + draws.below(6);
  const bool transposes = draws.one_in(3);
  list.split_k = draws.among({1, 1, 0, ck::stream_k, 2, 2, 3, 9});
  for (int i = 0; i < problems; ++i) {
    GemmCase gemm = draw_problem(kernel, pinned, types, problems, draws);
    if (draws.one_in(5)) draw_emptiness(draws, gemm.problem);
    list.gemms.push_back(transposes ? transposed(gemm) : gemm);
  }
  return list;
}

Case draw_with(const Kernel& kernel, bool pinned, Draws& draws) {
  const GemmProblem types = draw_types(kernel, draws);
  if (kernel.grouping == Grouping::list) return draw_list(kernel, pinned, types, draws);
  const GemmCase gemm = draw_problem(kernel, pinned, types, 1, draws);
  return kernel.grouping == Grouping::none && draws.one_in(3) ? transposed(gemm) : gemm;
}

}  // namespace

Case draw_for(const Kernel& kernel, Draws& draws) { return draw_with(kernel, true, draws); }

Case draw_gemm(const Variant& variant, Draws& draws) {
  const std::vector<Kernel> kernels = kernels_here(variant);
  if (kernels.empty()) throw std::runtime_error("a variant has no instance for this device");
  const Kernel& kernel = kernels[draws.below(std::ssize(kernels))];
  return draw_with(kernel, !draws.one_in(4), draws);
}

}  // namespace profiler::selftest
