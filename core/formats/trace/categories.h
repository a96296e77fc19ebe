// What the categories and names of a Chrome trace's events mean.
#pragma once

#include <string_view>

#include "core/store/schema/memory_space.h"

namespace vramscope::trace {

enum class Role {
    Operator,
    Range,
    Python,
    Launch,
    Unknown,
    Kernel,
    Copy,
    Memset,
    Capture,
    CounterRange,
    Harmless // It repeats what other events say, or is no work.
};

/// For an event with a duration.
Role roleOf(std::string_view category, std::string_view name);
/// CUDA for a category that names no other.
DeviceKind acceleratorOf(std::string_view category);

// These say what is left out without a warning. docs/opening-files.md lists them.
bool isHarmlessInstant(std::string_view name);
bool isHarmlessCounter(std::string_view category, std::string_view name);
bool isHarmlessMetadata(std::string_view name);
bool isHarmlessFlow(std::string_view category);
bool isHarmlessEventKey(std::string_view key);
bool isHarmlessRootKey(std::string_view key);

} // namespace vramscope::trace
