// The floating-point operations in one call of a matrix product, a convolution or attention. A multiply-add
// is two.
#pragma once

#include <optional>
#include <string_view>

namespace vramscope {

enum class Precision : std::uint8_t { Fp64, Fp32, Fp16, Fp8, Int8, Unknown, Count };

struct Flops {
    double count = 0;
    double unmasked = 0; // As if no attention were causal, which is how torch.utils.flop_counter counts.
    Precision precision = Precision::Unknown;
};

bool hasFlopFormula(std::string_view op);
/// Nothing without a formula, or if the inputs do not say enough.
std::optional<Flops> flopsOf(std::string_view op, std::string_view inputs);

} // namespace vramscope
