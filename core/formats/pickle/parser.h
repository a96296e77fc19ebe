// Reads a pickle as data. It has no way to import or call: the only classes that it knows are the standard
// dicts, which it takes for plain ones, and a file that names any other is refused.
#pragma once

#include "core/formats/io/input.h"
#include "core/formats/pickle/document.h"

namespace vramscope::pickle {

class Folder {
public:
    virtual ~Folder() = default;
    /// Sees the items of each new dict. Unless it gives kNoRecord, the dict is folded and they are not kept.
    virtual Record fold(Items items) = 0;
    /// Sees the items that are added to a list. If it gives true, it has folded them into that list's record.
    virtual bool foldInto(Value /*list*/, Items /*items*/) { return false; }
};

struct KeepEveryDict : Folder {
    Record fold(Items) override { return kNoRecord; }
};

/// Of protocol 2 to 5.
inline bool startsPickle(std::string_view start) {
    return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

/// Returns the root. Throws Unreadable.
Value parse(Input& input, Document& document, Folder& folder);

} // namespace vramscope::pickle
