// One compiled kernel, as host code sees it.
#pragma once

#include <cstdint>
#include <string>

#include "ck/arch/device.hpp"
#include "ck/device/realign.hpp"

namespace ck::inline v1::detail {

struct GemmInstance {
  Plan plan;
  Status (*launch)(const GemmCall&, const Device&);  // Takes a canonical call that is supported.
  Status (*copy)(const PermuteCall&) = nullptr;      // For a Realignment.

  // Such as "xdl_f16_256x256x64_w2x2_s1". Unique for a signature and a target.
  [[nodiscard]] std::string name() const {
    const GemmConfig& config = plan.config;
    const auto text = [](GemmShape shape) {
      const std::string plane = std::to_string(shape.m) + "x" + std::to_string(shape.n);
      return shape.k == 1 ? plane : plane + "x" + std::to_string(shape.k);
    };
    std::string name = std::string(name_of(config.family)) + (config.xdl_size == 32 ? "32_" : "_") +
                       std::string(info(plan.signature.input).name) + "_" + text(config.tile) +
                       "_w" + text(config.waves) + "_s" + std::to_string(config.stages);
    if (config.prefetch != 1) name += "_p" + std::to_string(config.prefetch);
    if (config.direct) name += "_direct";
    if (config.ping_pong) name += "_pingpong";
    if (config.occupancy != 1) name += "_o" + std::to_string(config.occupancy);
    if (config.cluster != GemmShape{}) name += "_c" + text(config.cluster);
    return config.aligned ? name : name + "_unaligned";
  }

  // Why this kernel cannot take a valid, canonical call; null if it can.
  [[nodiscard]] const char* refusal(const GemmCall& call, Target target) const {
    const GemmProblem& p = call.problem;
    if (!plan.targets.has(target)) return "it was not built for this device";
    if (plan.signature != p.signature()) return "it was built for another type or layout";
    if (!plan.config.aligned || p.k == 0) return nullptr;

    const GemmShape tile = plan.config.tile;
    const char* a_refusal =
        operand_refusal(call.a, p.a, p.batch, plan.signature.a_along_k() ? tile.m : tile.k);
    if (a_refusal != nullptr) return a_refusal;
    return operand_refusal(call.b, p.b, p.batch, plan.signature.b_along_k() ? tile.n : tile.k);
  }

  // Whether the call is valid and this kernel can run it on the current device.
  [[nodiscard]] Status supports(const GemmCall& call) const {
    if (Status status = validate(call); !status) return status;
    const Device& device = current_device();
    if (!device.status) return device.status;
    const char* reason = refusal(canonical(call), device.target);
    if (reason == nullptr) return {};
    return Status::error(name() + " refuses on " + device.chip + ": " + reason);
  }

  // Checks the call and enqueues it.
  [[nodiscard]] Status run(const GemmCall& call) const {
    if (Status status = supports(call); !status) return status;
    return call.problem.empty() ? Status{} : launch(canonical(call), current_device());
  }

 private:
  [[nodiscard]] const char* operand_refusal(const void* data, const Storage& storage,
                                            std::int64_t batch, int lines_per_tile) const {
    if (!in_whole_chunks(data, storage, batch, plan.element_bytes())) {
      return "the pointers and strides of A and B must be multiples of 16 bytes";
    }
    if (storage.ld >= (std::int64_t{1} << 31) / lines_per_tile / plan.element_bytes()) {
      return "one tile of A or B must span less than 2 GiB";
    }
    // A line's last chunk is read whole, which only a later line keeps inside the operand.
    if (storage.ld == 0) return "the leading dimensions of A and B must be above 0";
    if (plan.config.family == Family::wgmma && batch > 1 &&
        storage.batch_stride >= std::int64_t{1} << 39) {
      return "tensor maps cannot describe the strides of A or B";
    }
    return nullptr;
  }
};

}  // namespace ck::inline v1::detail
