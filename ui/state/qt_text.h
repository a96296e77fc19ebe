#pragma once

#include <QString>
#include <string_view>

namespace vramscope::ui {

inline QString qt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// For text from a job or file inside rich text.
inline QString escaped(std::string_view text) {
    return qt(text).toHtmlEscaped();
}

/// Qt guesses whether a tooltip is HTML. This one is, and shows exactly `text`.
inline QString plainToolTip(std::string_view text) {
    return "<p style='white-space:pre-wrap'>" + escaped(text) + "</p>";
}

} // namespace vramscope::ui
