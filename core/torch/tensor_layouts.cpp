#include "core/torch/tensor_layouts.h"

#include <fmt/format.h>

#include <algorithm>

namespace vramscope {

double TensorLayout::elements() const {
    double count = 1;
    for (const std::int64_t size : sizes) count *= static_cast<double>(size);
    return count;
}

double TensorLayout::storedElements() const {
    double count = 1;
    for (std::size_t i = 0; i < sizes.size(); ++i)
        count *= strides[i] > 0 ? static_cast<double>(sizes[i]) : 1;
    return count;
}

std::string TensorLayout::text() const {
    return fmt::format("{}[{}]", type.name, fmt::join(sizes, ","));
}

std::optional<TensorLayout> parseLayout(std::string_view text) {
    constexpr std::size_t kMostDimensions = 16;
    constexpr double kMostElements = 1e15;
    const std::size_t slash = text.find('/');
    if (slash == std::string_view::npos) return std::nullopt;
    const auto sizes = parseInputs(text.substr(0, slash)), strides = parseInputs(text.substr(slash + 1));
    if (sizes.size() != 1 || strides.size() != 1) return std::nullopt;
    const auto* type = std::ranges::find(kElementTypes, sizes[0].type, &ElementType::name);
    TensorLayout layout{type != kElementTypes.end() ? *type : ElementType{"?", 1}, sizes[0].numbers,
                        strides[0].numbers};
    const auto isNegative = [](std::int64_t number) { return number < 0; };
    if (layout.sizes.size() != layout.strides.size() || layout.sizes.size() > kMostDimensions ||
        std::ranges::any_of(layout.sizes, isNegative) || std::ranges::any_of(layout.strides, isNegative) ||
        !(layout.elements() <= kMostElements))
        return std::nullopt;
    return layout;
}

} // namespace vramscope
