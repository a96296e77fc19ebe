// What `top` shows, apart from any terminal.
#pragma once

#include <string>
#include <vector>

namespace vramscope::cli::top {

/// Styles only stress what the text says too, since a terminal may have neither colour nor bold.
enum class Style { Plain, Bar, Heading, Alarm, Curve, Faint };

struct Line {
    std::string text; // UTF-8
    Style style = Style::Plain;
};
using Lines = std::vector<Line>;

struct Size {
    std::size_t columns = 80, rows = 24;
};

} // namespace vramscope::cli::top
