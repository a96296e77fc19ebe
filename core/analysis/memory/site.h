#pragma once

#include <tuple>

#include "core/store/recording.h"

namespace vramscope {

/// The place that blocks come from. It needs no recording, so that the sites of two runs can be compared.
struct Site {
    enum class Kind : std::uint8_t {
        // With no stack and no operator.
        UnknownInBackward,
        Unknown,
        Older,     // The block is older than the recording.
        Unsampled, // It was made between a budget's samples.

        Operator, // With no stack. `function` is the operator's name.
        Native,   // `function` is its short name.
        Python,
    };

    Kind kind = Kind::Unknown;
    std::string file, function;
    int line = 0;            // Only in Python.
    bool isBackward = false; // The work was done in backward, for the forward operator that this line called.
    /// One of the recording's frames that it stands for. None without a stack.
    StackId frame;

    /// For a block whose making was not seen.
    static Kind kindOfFound(const MemoryEvent& block) {
        return block.action == MemoryAction::UnsampledBlock ? Kind::Unsampled : Kind::Older;
    }
    bool wasNotSeen() const { return kind == Kind::Older || kind == Kind::Unsampled; }
    bool isNamed() const { return kind >= Kind::Operator; }
    /// Tells it from all others. Two files may have the same name, so the whole path counts.
    auto key() const { return std::tie(kind, file, function, line, isBackward); }
    bool operator==(const Site& other) const { return key() == other.key(); }
    bool operator<(const Site& other) const { return key() < other.key(); }
};

Site siteOfFrame(const Recording& recording, const StackNode& frame);

} // namespace vramscope
