// Byte offsets in the objects that a census reads. tests/versions checks them against each version's headers.
#pragma once

#include "capture/protocol/python_layout.h"

namespace vramscope::python_layout {

/// Where an instance keeps its attributes while nobody has asked for its __dict__.
enum class Values { Nowhere, BeforeObject, InPlaceOfDict, AfterObject };

struct ObjectLayout {
    int frameGlobals;
    int localNames, stackSize; // PyCodeObject. In 3.10 the names of free and cell variables follow.
    int generatorFrame;
    int traceback;  // Of an exception. Its context and its cause follow.
    int sharedKeys; // PyHeapTypeObject
    Values values;
};

/// In the order of kLayouts.
inline constexpr std::array kObjectLayouts{
    ObjectLayout{48, 72, 32, kAbsent, 32, kAbsent, Values::Nowhere},
    ObjectLayout{8, 96, 68, 80, 40, 872, Values::BeforeObject},
    ObjectLayout{24, 96, 64, 72, 40, 880, Values::InPlaceOfDict},
    ObjectLayout{24, 96, 64, 72, 40, 880, Values::AfterObject},
    ObjectLayout{24, 96, 64, 72, 40, 880, Values::AfterObject},
    ObjectLayout{24, 96, 64, 72, 40, 888, Values::AfterObject},
};
static_assert(kObjectLayouts.size() == kLayouts.size());

// These are the same in every version.
inline constexpr int kTypeSize = 32, kTypeFlags = 168, kTypeTraverse = 184, kTypeMembers = 240;
inline constexpr int kTypeGetters = 248, kTypeBase = 256, kTypeDict = 264, kTypeDictOffset = 288;
inline constexpr int kListItems = 24;
inline constexpr int kFunctionCode = 48, kFunctionDefaults = 56, kFunctionClosure = 72;
inline constexpr int kExceptionArguments = 24;
inline constexpr int kFrameData = 24; // From 3.11 on, a frame object only points to its frame.

enum TypeFlag : std::uint64_t {
    kHasInlineValues = 1 << 2,
    kHasManagedDict = 1 << 4,
    kIsHeapType = 1 << 9,
    kIsCollected = 1 << 14,
    kIsTuple = 1 << 26,
    kIsException = 1 << 30,
    kIsType = 1U << 31,
};

/// PyMemberDef.
struct Member {
    static constexpr int kObject = 6, kObjectOrError = 16;

    const char* name;
    int type;
    std::intptr_t offset;
    int flags;
    const char* doc;
};

/// PyGetSetDef.
struct Getter {
    const char* name;
    void* (*get)(void* self, void* closure);
    void* set;
    const char* doc;
    void* closure;
};

// No header that C++ can include has these. The tests of each version read them from real objects.
inline constexpr int kManagedDict = -24, kManagedValues = -32;
inline constexpr int kValuesAreValid = 3, kInlineValues = 8;
inline constexpr int kKeysIndexBits = 9, kKeysCount = 24, kKeysIndices = 32;
inline constexpr int kDequeLimit = 64;
// Of NumPy's arrays, and of their types.
inline constexpr int kArrayData = 16, kArrayRank = 24, kArrayShape = 32, kArrayBase = 48, kArrayType = 56;
inline constexpr int kArrayFlags = 64, kArrayOwnsData = 4, kKindOfItems = 24;

} // namespace vramscope::python_layout
