// The least that an operator must read and write, from its inputs' shapes.
#pragma once

#include <optional>
#include <string_view>

namespace vramscope {

bool hasTrafficFormula(std::string_view op);
/// In bytes. Nothing without a formula, or if the inputs do not say enough.
std::optional<double> trafficOf(std::string_view op, std::string_view inputs);

} // namespace vramscope
