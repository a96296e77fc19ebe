#include "app/cli/top/curves.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/text.h"
#include "core/present/words/labels.h"

namespace vramscope::cli::top {
namespace {

constexpr std::array kEighths{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr const char* kActiveShade = "▒";
constexpr const char* kReservedShade = "░";

/// The heights are in rows above the cell's floor.
const char* cellOf(double allocated, double active, double reserved) {
    if (allocated >= 0.5 || (allocated > 0 && reserved < 0.5 && active < 0.5))
        return kEighths[std::clamp<long>(std::lround(8 * allocated), 1, 8) - 1];
    return active >= 0.5 ? kActiveShade : reserved >= 0.5 ? kReservedShade : " ";
}

} // namespace

std::string curvesLegend(const Recording& recording, MemorySpace space) {
    const SpaceMemory& memory = recording.memory.at(space);
    const MemoryTotals now = memory.totalsAt(recording.range.end);
    const bool isEstimate = space == kCpu && recording.metadata.notices.contains(notice::kCpuEstimate);
    std::string text = spaceLabel(recording, space);
    const auto add = [&](const char* shade, const char* name, std::int64_t bytes) {
        if (bytes != kUnknown)
            text += fmt::format("  {} {} {}{}", shade, name, isEstimate ? "≈" : "", formatBytes(bytes));
    };
    add(kEighths.back(), "allocated", now.allocated);
    if (!space.isHost()) add(kActiveShade, "active", now.active);
    add(kReservedShade, "reserved", now.reserved);
    return text;
}

Lines curveLines(const Recording& recording, MemorySpace space, Size size) {
    constexpr std::size_t kAxis = 12;
    if (size.columns <= kAxis || size.rows == 0) return {};
    const SpaceMemory& memory = recording.memory.at(space);
    const std::size_t columns = size.columns - kAxis;
    std::vector<Timestamp> edges;
    for (std::size_t edge = 0; edge <= columns; ++edge)
        edges.push_back(std::llround(static_cast<double>(recording.range.end) * static_cast<double>(edge) /
                                     static_cast<double>(columns)));
    const std::vector<TotalsExtent> extents = memory.sample(edges, recording.range.end);
    const std::int64_t top =
        std::max<std::int64_t>({1, memory.peak.allocated, memory.peak.active, memory.peak.reserved});
    Lines lines;
    for (std::size_t row = size.rows; row-- > 0;) {
        const auto heightOf = [&](std::int64_t bytes) {
            return static_cast<double>(bytes) / static_cast<double>(top) * static_cast<double>(size.rows) -
                   static_cast<double>(row);
        };
        std::string text = fmt::format("{:>10} │", row + 1 == size.rows ? formatBytes(top)
                                                   : row == 0           ? "0"
                                                                        : "");
        for (const TotalsExtent& extent : extents)
            text += cellOf(heightOf(extent.high.allocated), heightOf(extent.high.active),
                           heightOf(extent.high.reserved));
        lines.push_back({std::move(text), Style::Curve});
    }
    return lines;
}

} // namespace vramscope::cli::top
