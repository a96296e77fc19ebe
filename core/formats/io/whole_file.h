// For formats that cannot be read as a stream.
#pragma once

#include "core/base/file.h"
#include "core/formats/io/input.h"

namespace vramscope {

/// The rest of an input, in a file that only this user can read, and that is gone with this object.
class TemporaryCopy {
public:
    /// Refuses more than `limit` bytes. Throws Unreadable.
    TemporaryCopy(Input& input, std::uint64_t limit);

    const std::string& path() const { return name_.path; }

private:
    struct Name {
        ~Name();
        std::string path;
    };

    void write(std::string_view bytes);

    Name name_;
    UniqueFd file_;
};

/// The rest of the input. More than limits::kWholeFileBytes are refused before they are in memory.
std::string readWhole(Input& input);

} // namespace vramscope
