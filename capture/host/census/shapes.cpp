#include "capture/host/census/shapes.h"

#include <algorithm>
#include <vector>

#include "core/base/text.h"
#include "core/torch/element_types.h"

namespace vramscope::census {

std::int64_t bytesOf(const protocol::heap::Tensor& tensor, const protocol::heap::Storage& storage) {
    const std::int64_t each = elementTypeOf(tensor.type).bytes;
    return each == 0 || tensor.elements < 0 || tensor.elements > storage.bytes / each
               ? storage.bytes
               : tensor.elements * each;
}

void ShapeTally::add(const protocol::heap::Tensor& tensor, std::int64_t bytes) {
    const bool hasShape = tensor.dimensions >= 0 && tensor.dimensions <= std::ssize(tensor.shape);
    std::string text = std::string(elementTypeOf(tensor.type).name) + (hasShape ? "[" : "[…");
    for (int i = 0; hasShape && i < tensor.dimensions; ++i)
        text += (i > 0 ? "," : "") + std::to_string(tensor.shape[i]);
    Total& total = totals_[text + "]"];
    total = {total.tensors + 1, std::min(total.bytes + bytes, INT64_MAX / 2)};
}

std::string ShapeTally::text() const {
    constexpr std::size_t kListed = 3;
    std::vector<std::pair<std::string, Total>> all(totals_.begin(), totals_.end());
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& a, const auto& b) { return a.second.bytes > b.second.bytes; });
    std::vector<std::string> parts;
    for (const auto& [shape, total] : all) {
        if (parts.size() == kListed) return joined(parts, ", ") + ", …";
        parts.push_back(total.tensors > 1 ? formatCount(total.tensors) + " × " + shape : shape);
    }
    return joined(parts, ", ");
}

} // namespace vramscope::census
