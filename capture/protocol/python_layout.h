// Byte offsets in CPython's 64-bit release builds. tests/versions checks them against each version's headers,
// and the agent against the interpreter that it finds.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "capture/protocol/support.h"

namespace vramscope::python_layout {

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

/// The way from _PyRuntime to each thread and to the GIL, for reading them from outside the process.
struct RuntimeLayout {
    int interpreters, threads; // From 3.13 on these are the places in _PyRuntime that hold the offsets.
    int pthread, nativeThread; // PyThreadState
    int gil;                   // In _PyRuntime, or from 3.12 on a pointer in the interpreter.
};

inline constexpr std::array kRuntimeLayouts{
    RuntimeLayout{32, 8, 176, kAbsent, 352}, RuntimeLayout{40, 16, 152, 160, 360},
    RuntimeLayout{40, 72, 136, 144, 384},    RuntimeLayout{40, 72, 152, 160, 16},
    RuntimeLayout{40, 72, 152, 160, 16},     RuntimeLayout{40, 72, 176, 184, 16},
};
static_assert(kRuntimeLayouts.size() == kLayouts.size());
inline constexpr int kIsFreeThreaded = 16; // In _PyRuntime, from 3.13 on.

// These are the same in every version.
inline constexpr int kObjectType = 8;
inline constexpr int kTypeName = 24, kTypeAncestors = 344;
inline constexpr int kLength = 16;
inline constexpr int kStringState = 32;
inline constexpr int kDictTag = 24;
inline constexpr int kBytesData = 32;
inline constexpr int kThreadNext = 8, kThreadInterpreter = 16;
inline constexpr int kGilHolder = 8, kGilIsLocked = 16, kGilSwitches = 24;
inline constexpr int kGilSize = 32 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));
inline constexpr char kFirstInternalOwner = 3;

/// How a str keeps its characters.
struct StringForm {
    explicit StringForm(std::uint32_t state)
        : width(std::clamp<std::size_t>(state >> 2 & 7, 1, 4)),
          isCompact((state & 0x20) != 0),
          isAscii((state & 0x40) != 0) {}

    std::string utf8Of(std::string_view characters) const {
        if (isAscii) return std::string(characters);
        constexpr std::array<std::uint32_t, 4> kLead{0x00, 0xC0, 0xE0, 0xF0};
        std::string text;
        for (std::size_t at = 0; at + width <= characters.size(); at += width) {
            std::uint32_t point = 0;
            std::memcpy(&point, characters.data() + at, width);
            const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
            text += static_cast<char>(kLead[trailing] | point >> (6 * trailing));
            for (int i = trailing - 1; i >= 0; --i)
                text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
        }
        return text;
    }

    std::size_t width;
    bool isCompact, isAscii;
};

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

} // namespace vramscope::python_layout
