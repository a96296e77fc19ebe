#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace vramscope {

/// Something that is missing, estimated or repaired. core/present/words/notices.cpp has the words for each
/// code. Codes and the order of their arguments are stored in .vrs files, so neither may change.
struct Notice {
    using Argument = std::variant<std::int64_t, std::string>;

    std::string code;
    std::vector<Argument> arguments;

    /// For words that come from elsewhere, such as a file of format 1.2 or earlier.
    static Notice verbatim(std::string text) { return {"text", {std::move(text)}}; }
    bool operator==(const Notice&) const = default;
};

/// By topic. The notices of one topic are shown together, and replaced together.
using Notices = std::map<std::string, std::vector<Notice>>;

} // namespace vramscope
