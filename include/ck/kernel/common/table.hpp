// The form of the tables that list the kernels among which ck::gemm chooses. Each family of
// instructions has its own table. Every row costs build time in each program, so each must earn it.
#pragma once

#include <cstdint>

#include "ck/kernel/common/config.hpp"

namespace ck::inline v1::detail {

// Input types that share their rows.
enum class Inputs : std::uint8_t {
  bits16,     // f16 and bf16.
  converted,  // Mixed types, and fp8 that the chip cannot multiply. LDS holds them in 16 bits.
  float8,     // fp8 that the chip multiplies as it is.
  widened,    // Narrow weights along K, and scaled inputs, multiplied in 16 bits. B is the narrower
              // one.
  scaled_float8,  // fp8 that the chip multiplies as it is, with scales.
  mx,             // What the scaled MFMA takes.
  int8,
  f32,
  f64,
  c32,
  c64,
};

// Which of the four layouts of A and B a row serves.
enum class Layouts : std::uint8_t { all, both_k_major, not_both_k_major, b_k_major, not_b_k_major };

struct TableRow {
  Inputs inputs{};
  TargetSet targets{};
  Layouts layouts = Layouts::all;
  int weight_bits = 0;  // If not 0, the narrower operand must have so many.
  GemmConfig config{};

  [[nodiscard]] constexpr bool serves(Signature signature) const {
    const int bits = min_of(info(signature.type_a).bits(), info(signature.type_b).bits());
    if (weight_bits != 0 && weight_bits != bits) return false;
    const bool a = signature.a_k_major(), b = signature.b_k_major();
    using enum Layouts;
    if (layouts == b_k_major || layouts == not_b_k_major) return b == (layouts == b_k_major);
    return layouts == all || (a && b) == (layouts == both_k_major);
  }
};

}  // namespace ck::inline v1::detail
