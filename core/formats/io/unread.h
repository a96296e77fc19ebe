#pragma once

#include <map>

#include "core/store/notice.h"

namespace vramscope {

/// Counts and names what an importer was given and did not understand.
class Unread {
public:
    /// `noun` says what one of them is, as "counter event" does. `name` is the file's own, and may be empty.
    void add(std::string_view noun, std::string_view name, std::int64_t count = 1);
    void addTrailingBytes(std::uint64_t bytes) { add("trailing byte", "", static_cast<std::int64_t>(bytes)); }
    Unread& operator+=(const Unread& other);
    bool empty() const { return counts_.empty(); }

    /// For a notice: how many more there are, and then a count, a noun and a name for each of the most
    /// frequent.
    std::vector<Notice::Argument> arguments() const;
    /// Says that they were left out. Empty if there are none.
    std::vector<Notice> notices() const;

private:
    std::map<std::pair<std::string, std::string>, std::int64_t> counts_; // By noun and name.
};

} // namespace vramscope
