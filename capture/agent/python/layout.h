// Byte offsets in CPython's x86-64 release builds. tests/versions checks them against each version's headers,
// and the agent against the interpreter that it finds.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "capture/protocol/support.h"

namespace vramscope::agent::python_layout {

inline constexpr int kAbsent = -1;

struct Layout {
    std::string_view version;
    int threadFrame, frameIndirection;                  // PyThreadState
    int previous, instruction, code, locals, owner;     // the frame
    int filename, name, lineTable, firstLine, bytecode; // PyCodeObject
    int asciiData, compactData;                         // str
    bool dictsHaveVersions;
};

inline constexpr std::array kLayouts{
    Layout{"3.10.", 24, kAbsent, 24, 96, 32, 352, kAbsent, 104, 112, 120, 40, kAbsent, 48, 72, true},
    Layout{"3.11.", 56, 8, 48, 56, 32, 72, kAbsent, 112, 128, 136, 72, 184, 48, 72, true},
    Layout{"3.12.", 56, 0, 8, 56, 0, 72, 70, 112, 128, 136, 68, 192, 40, 56, true},
    Layout{"3.13.", 72, kAbsent, 8, 56, 0, 72, 70, 112, 128, 136, 68, 200, 40, 56, true},
    Layout{"3.14.", 72, kAbsent, 8, 56, 0, 80, 74, 112, 128, 136, 68, 208, 40, 56, false},
    Layout{"3.15.", 72, kAbsent, 8, 56, 0, 80, 74, 112, 128, 136, 68, 208, 40, 56, false},
};
static_assert(kLayouts.size() == support::kNewestPython - support::kOldestPython + 1);

// These are the same in every version.
inline constexpr int kObjectType = 8;
inline constexpr int kTypeName = 24, kTypeAncestors = 344;
inline constexpr int kLength = 16;
inline constexpr int kStringState = 32;
inline constexpr int kDictTag = 24;
inline constexpr char kFirstInternalOwner = 3;

/// An object that the cycle collector tracks, from the links in front of it on.
struct CollectedObject {
    std::uintptr_t next, previous;
    std::intptr_t references;
    std::uintptr_t type;
};

inline constexpr std::uintptr_t kIsBeingCollected = 2; // In `previous`.

struct Generation {
    std::uintptr_t next, previous;
    int threshold, count;
};

} // namespace vramscope::agent::python_layout
