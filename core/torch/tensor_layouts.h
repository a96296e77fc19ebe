// A tensor's type, sizes and strides as one line of text, which is how a recording keeps them:
//
//   f32[4,128]/[128,1]
#pragma once

#include <optional>

#include "core/torch/element_types.h"
#include "core/torch/inputs.h"

namespace vramscope {

struct TensorLayout {
    ElementType type;
    Shape sizes, strides;

    double elements() const;
    /// Without those that expand() only repeats.
    double storedElements() const;
    /// "f32[4,128]"
    std::string text() const;
};

/// Nothing for a text that is no layout, or for sizes that are symbolic or absurd.
std::optional<TensorLayout> parseLayout(std::string_view text);

} // namespace vramscope
