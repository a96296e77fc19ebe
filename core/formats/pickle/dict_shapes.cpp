#include "core/formats/pickle/dict_shapes.h"

#include <bit>

#include "core/formats/pickle/opcodes.h"

namespace vramscope::pickle {
namespace {

struct Operand {
    std::size_t offset = 1, size = 0; // In its instruction. The size is 0 for other instructions.
    bool isReference = false, isSigned = false;
};

Operand operandOf(const char* instruction) {
    const auto length = static_cast<std::uint8_t>(instruction[1]);
    switch (static_cast<Opcode>(instruction[0])) {
    case Opcode::BinGet:
        return {.size = 1, .isReference = true};
    case Opcode::LongBinGet:
        return {.size = 4, .isReference = true};
    case Opcode::BinInt1:
        return {.size = 1};
    case Opcode::BinInt2:
        return {.size = 2};
    case Opcode::BinInt:
        return {.size = 4, .isSigned = true};
    case Opcode::Long1:
        return {.offset = 2, .size = length < 8 ? length : 0U, .isSigned = true};
    default:
        return {};
    }
}

} // namespace

DictShapes::Shape DictShapes::shapeOf(const char* bytes, const Memo& memo) {
    constexpr std::size_t kLongestInstruction = 9;
    Shape shape;
    std::array<char, kWords * sizeof(Word)> fixed{};
    for (; shape.itemCount < kMostItems && shape.size + kLongestInstruction < fixed.size();
         ++shape.itemCount) {
        const auto [offset, size, isReference, isSigned] = operandOf(bytes + shape.size);
        const Slot slot{(Word{1} << 8 * size) - 1, static_cast<std::uint32_t>(shape.size + offset),
                        static_cast<std::uint32_t>(shape.itemCount)};
        const bool isKey = shape.itemCount % 2 == 0;
        if (size == 0 || (isKey && (!isReference || slot.in(bytes) >= memo.size())) ||
            (isSigned && slot.in(bytes) > slot.mask / 2))
            break;
        std::fill_n(&fixed[shape.size], isKey ? offset + size : offset, '\xFF');
        shape.size += offset + size;
        if (isSigned) fixed[shape.size - 1] = '\x80'; // A negative number has no shape.
        if (isKey) {
            shape.keys[slot.item] = memo[slot.in(bytes)];
        } else if (isReference) {
            shape.references[shape.referenceCount++] = slot;
        } else {
            shape.numbers[shape.numberCount++] = slot;
        }
    }
    fixed[shape.size] = '\xFF'; // Otherwise a short shape would also match every longer one.
    shape.fixed = std::bit_cast<decltype(shape.fixed)>(fixed);
    for (std::size_t i = 0; i < kWords; ++i)
        shape.expected[i] = wordAt(bytes + i * sizeof(Word)) & shape.fixed[i];
    return shape;
}

[[gnu::noinline]] void DictShapes::find(const char* bytes, const Memo& memo) {
    const Shape*& follower = followers_[latest_ - shapes_.data()];
    if (follower == nullptr || !follower->matches(bytes)) {
        follower =
            std::ranges::find_if(shapes_, [bytes](const Shape& shape) { return shape.matches(bytes); });
        if (follower == shapes_.end())
            follower = &(shapes_[learnt_++ % shapes_.size()] = shapeOf(bytes, memo));
    }
    latest_ = follower;
}

} // namespace vramscope::pickle
