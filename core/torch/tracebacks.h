#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace vramscope {

struct TracebackFrame {
    std::string_view file, function;
    std::int32_t line = 0;
};

/// `  File "train.py", line 12, in step`, and then perhaps the source.
std::optional<TracebackFrame> parseTracebackLine(std::string_view text);

} // namespace vramscope
