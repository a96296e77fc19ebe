#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace vramscope {

/// Is defined in core/base/notice_codes.h. Only the files that make notices include that header, so a new
/// code recompiles few others.
class NoticeCode;

/// Something that is missing, estimated or repaired. core/present/words has the words for each code. Codes
/// and the order of their arguments are stored in .vrs files, so neither may change.
struct Notice {
    using Argument = std::variant<std::int64_t, std::string>;

    Notice(const NoticeCode& listed, std::vector<Argument> values = {});
    /// For a code that comes from a file or a job, and that a newer vramscope may have written.
    static Notice received(std::string code, std::vector<Argument> values = {});
    /// For words that come from elsewhere, such as a file of format 1.2 or earlier.
    static Notice verbatim(std::string text);
    bool operator==(const Notice&) const = default;

    std::string code;
    std::vector<Argument> arguments;
};

/// By topic. The notices of one topic are shown together, and replaced together.
using Notices = std::map<std::string, std::vector<Notice>>;

} // namespace vramscope
