// The cost model's predictions for any chip and any tile, whatever this build has kernels for.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ck/host/select.hpp"

namespace profiler {

// The limits keep the model's counts of bytes within an int.
inline constexpr int most_compute_units = 1 << 16, longest_tile_side = 4096;

// From "MxNxK". Both throw a UsageError for a side that is out of range.
ck::GemmShape tile_named(const std::string& text);
ck::GemmShape checked_tile(std::int64_t m, std::int64_t n, std::int64_t k);

// A whole, typical card with this chip. A generic target gets the first chip that it covers. From
// now on, "fp8" means that chip's flavour. Throws a UsageError if there is no such chip.
ck::detail::Device assume_card(const std::string& chip);

// The instances among which a plain ck::gemm chooses on a target, without their code.
std::vector<ck::detail::GemmInstance> table_of(ck::detail::Signature signature,
                                               ck::detail::Target target);

struct Prediction {
  const ck::detail::GemmInstance* instance = nullptr;  // Null for a tile that the table lacks.
  ck::GemmShape tile;
  int split_k = 1;  // As it runs: K may have fewer slices than were asked for.
  bool realigns = false;
  std::size_t workspace_bytes = 0;
  double us = 0;
};

// Of ck::gemm's choice, which must have an instance.
Prediction prediction_of(const ck::detail::Choice& choice, const ck::detail::GemmProblem& problem,
                         const ck::detail::Device& device);

// Predicts for one valid problem that is not empty, whose table it is given.
class Predictor {
 public:
  Predictor(const ck::detail::GemmProblem& problem, std::span<const ck::detail::GemmInstance> table,
            const ck::detail::Device& device, const ck::detail::CardRates& rates);

  // In both, a split_k of 0 asks for the best. Neither heeds the size of the workspace.
  [[nodiscard]] Prediction of(const ck::detail::GemmInstance& instance, int split_k) const;
  // For the table's best instance with this tile, or else for a well-made kernel that had it.
  [[nodiscard]] Prediction of(ck::GemmShape tile, int split_k) const;
  // The same, but as a call for this problem would run it, with its split and within its memory.
  // Throws if no kernel with the tile takes the call.
  [[nodiscard]] Prediction of(ck::GemmShape tile, const ck::detail::GemmCall& call) const;

 private:
  [[nodiscard]] ck::detail::GemmInstance imagined(ck::GemmShape tile) const;

  ck::detail::GemmCall call_;
  std::span<const ck::detail::GemmInstance> table_;
  const ck::detail::Device& device_;
  const ck::detail::CardRates& rates_;
};

}  // namespace profiler
