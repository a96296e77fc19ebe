#pragma once

#include "core/analysis/memory/site.h"
#include "core/analysis/memory/stack_flags.h"
#include "core/analysis/query/selection.h"

namespace vramscope {

/// "model.py:120", with the folders too if another file of the recording has that name.
std::string queryFor(const Recording& recording, const Site& site);

/// Matches a part of an operator's, kernel's, module's, file's or function's name in any case, a place such
/// as "model.py:120", or an address that starts with 0x.
class Search {
public:
    Search(const Recording& recording, std::string_view query);
    Search(const Search&) = delete;
    Search& operator=(const Search&) = delete;

    /// By its address, its stack, and the operators and modules that it was made in.
    bool matches(const MemoryEvent& block);

    /// Slices and GPU work by their own name, and the device's blocks. In order of time.
    std::vector<std::pair<Timestamp, Selection>> all(std::optional<MemorySpace> space);

private:
    bool matches(StringId text);
    bool matches(const StackNode& frame);
    bool isNamed(SliceId slice);

    const Recording& recording_;
    std::string text_;
    std::optional<std::uint64_t> address_;
    int line_ = 0;
    /// The file whose whole path the query gives, if any. Longer paths that contain it then do not match.
    StringId wholePath_;
    std::vector<std::int8_t> strings_; // By StringId::raw(): 1 if it matches, -1 if not, 0 if untested.
    StackFlags stacks_;
};

} // namespace vramscope
