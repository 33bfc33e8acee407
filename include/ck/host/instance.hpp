// One compiled kernel, as host code sees it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ck/arch/device.hpp"
#include "ck/host/cost.hpp"
#include "ck/host/realign.hpp"
#include "ck/host/validate.hpp"

namespace ck::inline v1::detail {

// The workspace that each problem of a list needs for its kernels' arguments. One more such share
// leaves room to align them.
inline constexpr std::size_t list_bytes_per_problem = 2560;

struct GemmInstance {
  using Launch = Status (*)(const GemmCall&, const Device&);
  using LaunchList = Status (*)(std::span<const GemmCall>, const std::vector<bool>& taken,
                                std::span<std::byte>& table, const Device&, bool dry_run);
  using Realign = Status (*)(const Realignment&);

  Plan plan;
  PlanCosts costs;
  // An instance has one of these two. They take canonical calls that are supported.
  Launch launch;
  LaunchList launch_list = nullptr;
  Realign realign;  // Launches the copies.

  constexpr GemmInstance(const Plan& its_plan, Launch its_launch, Realign its_realign = nullptr)
      : plan(its_plan), costs(its_plan), launch(its_launch), realign(its_realign) {}

  // Such as "xdl_f16_256x256x64_w2x2_s1". Unique for a signature and a target.
  [[nodiscard]] std::string name() const {
    const GemmConfig& config = plan.config;
    const auto text = [](const char* prefix, GemmShape shape) {
      return shape.k == 1 ? joined({prefix, shape.m, "x", shape.n})
                          : joined({prefix, shape.m, "x", shape.n, "x", shape.k});
    };
    const bool full = config.precision == Precision::full;
    return joined({name_of(config.family), config.xdl_size == 32 ? "32_" : "_", type_text(),
                   text("_", config.tile), text("_w", config.waves), "_s", config.stages,
                   config.prefetch == 1 ? "" : joined({"_p", config.prefetch}),
                   config.direct ? "_direct" : "", config.ping_pong ? "_pingpong" : "",
                   config.occupancy == 1 ? "" : joined({"_o", config.occupancy}), full ? "" : "_",
                   full ? "" : name_of(config.precision),
                   config.cluster == GemmShape{} ? "" : text("_c", config.cluster),
                   config.aligned ? "" : "_unaligned"});
  }

  // Why this kernel cannot take a valid, canonical call; null if it can.
  [[nodiscard]] const char* refusal(const GemmCall& call, Target target) const {
    const GemmProblem& p = call.problem;
    if (!plan.targets.has(target)) return "it was not built for this device";
    if (plan.signature != p.signature()) return "it was built for another type or layout";
    if (plan.config.precision > p.precision) return "the call does not allow its precision";
    if (!plan.config.aligned || p.k == 0) return nullptr;
    if (p.experts != 0 && !plan.signature.a_k_major()) {
      return "an expert's rows may start anywhere, so A must be row-major";
    }

    if (!is_a_aligned(call) || !is_b_aligned(call)) {
      return is_4_bit(p.type_a()) || is_4_bit(p.type_b())
                 ? "the pointers and strides of A and B must be multiples of 16 bytes, and 4-bit "
                   "elements must be packed plainly along K"
                 : "the pointers and strides of A and B must be multiples of 16 bytes";
    }

    // A tile of gathered rows may span the whole matrix.
    const GemmShape tile = plan.config.tile;
    const char* a_refusal = operand_refusal(
        p.type_a(), p.a, plan.signature.a_k_major() ? p.source_rows.value_or(tile.m) : tile.k);
    if (a_refusal != nullptr) return a_refusal;
    return operand_refusal(p.type_b(), p.b, plan.signature.b_k_major() ? tile.n : tile.k);
  }

  // Whether the call is valid and this kernel can run it on the current device.
  [[nodiscard]] Status supports(const GemmCall& call) const {
    if (Status status = validate(call); !status) return status;
    const Device& device = current_device();
    if (!device.status) return device.status;
    const char* reason = refusal(canonical(call), device.target);
    if (reason == nullptr) return {};
    return failure({name(), " refuses on ", device.chip, ": ", reason});
  }

  // Checks the call and enqueues it.
  [[nodiscard]] Status run(const GemmCall& call) const {
    if (Status status = supports(call); !status) return status;
    return call.problem.empty() ? Status{} : launch(canonical(call), current_device());
  }

 private:
  // "f16", "f16xint8", or "f16xf16ase4m3" if neither operand has the type that is multiplied.
  [[nodiscard]] std::string type_text() const {
    const DataType input = plan.signature.input;
    const DataType type_a = plan.signature.type_a, type_b = plan.signature.type_b;
    if (!plan.signature.mixed()) return std::string(info(input).name);
    const bool neither = input != type_a && input != type_b;
    return joined({info(type_a).name, "x", info(type_b).name, neither ? "as" : "",
                   neither ? info(input).name : ""});
  }

  [[nodiscard]] const char* operand_refusal(DataType type, const Storage& storage,
                                            std::int64_t lines_per_tile) const {
    if (!fits_in_buffer(type, storage, lines_per_tile)) {
      return "one tile of A or B must span less than 2 GiB";
    }
    // A line's last chunk is read whole, which only a later line keeps inside the operand.
    if (storage.ld == 0) return "the leading dimensions of A and B must be above 0";
    return kernel_refusal(plan, storage);
  }
};

}  // namespace ck::inline v1::detail
