#include "core/torch/tracebacks.h"

#include <charconv>

namespace vramscope {

std::optional<TracebackFrame> parseTracebackLine(std::string_view text) {
    constexpr std::string_view kBeforeLine = "\", line ";
    constexpr std::string_view kBeforeFunction = ", in ";
    text = text.substr(0, text.find('\n'));
    const std::size_t quote = text.find('"');
    const std::size_t line = text.rfind(kBeforeLine);
    const std::size_t function = text.find(kBeforeFunction, line);
    if (function == std::string_view::npos || quote >= line) return std::nullopt;
    TracebackFrame frame{text.substr(quote + 1, line - quote - 1),
                         text.substr(function + kBeforeFunction.size())};
    std::from_chars(text.data() + line + kBeforeLine.size(), text.data() + function, frame.line);
    return frame;
}

} // namespace vramscope
