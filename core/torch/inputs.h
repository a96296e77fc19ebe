// An operator's arguments as one line of text, which is how a recording keeps and shows them:
//
//   bf16[8,3,224,224], bf16[64,3,7,7], _, [2,2], False, (f32[4] f32[4])
//
// That is a tensor's type and shape, "_" for an argument that is absent or not kept, a value, and a list of
// tensors.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/torch/names.h"

namespace vramscope {

using Shape = std::vector<std::int64_t>;

class InputsWriter {
public:
    void clear();
    /// `type` is PyTorch's name, such as "c10::Half", or empty if unknown.
    void addTensor(std::string_view type, std::span<const std::int64_t> shape);
    void addTensorList(std::span<const Shape> shapes);
    /// As Python prints it. What is not made of numbers and truth values is not kept.
    void addValue(std::string_view value);
    /// Without the "_" at its end.
    std::string_view text() const { return std::string_view(text_).substr(0, keptSize_); }

private:
    void separate();
    void appendShape(std::span<const std::int64_t> shape);

    std::string text_;
    std::size_t keptSize_ = 0;
};

struct OperatorInput {
    std::string_view type; // Empty unless it is a tensor; "?" if it is one of unknown type.
    Shape numbers;         // A tensor's shape, or the value's integers, with 1 and 0 for True and False.
    std::string_view text;
};

std::vector<OperatorInput> parseInputs(std::string_view text);

/// "c10::Half" for "f16".
std::string_view torchTypeName(std::string_view shortName);

} // namespace vramscope
