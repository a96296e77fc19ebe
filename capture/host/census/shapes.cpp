#include "capture/host/census/shapes.h"

#include <algorithm>
#include <vector>

#include "core/base/text.h"

namespace vramscope::census {
namespace {

struct ElementType {
    std::string_view name;
    std::int64_t bytes;
};

/// In the order of c10::ScalarType, and named as in an operator's inputs.
constexpr std::array<ElementType, 30> kElementTypes{{
    {"u8", 1},       {"i8", 1},         {"i16", 2},        {"i32", 4},   {"i64", 8},      {"f16", 2},
    {"f32", 4},      {"f64", 8},        {"c32", 4},        {"c64", 8},   {"c128", 16},    {"bool", 1},
    {"qint8", 1},    {"quint8", 1},     {"qint32", 4},     {"bf16", 2},  {"quint4x2", 1}, {"quint2x4", 1},
    {"bits1x8", 1},  {"bits2x4", 1},    {"bits4x2", 1},    {"bits8", 1}, {"bits16", 2},   {"f8e5m2", 1},
    {"f8e4m3fn", 1}, {"f8e5m2fnuz", 1}, {"f8e4m3fnuz", 1}, {"u16", 2},   {"u32", 4},      {"u64", 8},
}};

ElementType typeOf(const protocol::heap::Tensor& tensor) {
    const bool isKnown = tensor.type >= 0 && tensor.type < std::ssize(kElementTypes);
    return isKnown ? kElementTypes[tensor.type] : ElementType{"?", 0};
}

} // namespace

std::int64_t bytesOf(const protocol::heap::Tensor& tensor, const protocol::heap::Storage& storage) {
    const std::int64_t each = typeOf(tensor).bytes;
    return each == 0 || tensor.elements < 0 || tensor.elements > storage.bytes / each
               ? storage.bytes
               : tensor.elements * each;
}

void ShapeTally::add(const protocol::heap::Tensor& tensor, std::int64_t bytes) {
    const bool hasShape = tensor.dimensions >= 0 && tensor.dimensions <= std::ssize(tensor.shape);
    std::string text = std::string(typeOf(tensor).name) + (hasShape ? "[" : "[…");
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
