#include "core/present/words/values.h"

#include <cmath>

#include "core/base/text.h"

namespace vramscope {

std::int64_t shareValue(std::int64_t part, std::int64_t whole) {
    return whole > 0 ? std::llround(10'000 * static_cast<double>(part) / static_cast<double>(whole))
                     : kUnknown;
}

std::int64_t tripleValue(const std::array<std::int32_t, 3>& sizes) {
    const auto fits = [](std::int32_t size) { return size >= 0 && size <= UINT16_MAX; };
    return sizes[0] > 0 && fits(sizes[1]) && fits(sizes[2])
               ? std::int64_t{sizes[0]} << 32 | std::int64_t{sizes[1]} << 16 | sizes[2]
               : kUnknown;
}

std::int64_t rateValue(std::optional<double> rate) {
    return rate && *rate > 0 && *rate < 9e18 ? std::llround(*rate) : kUnknown;
}

std::string formatValue(std::int64_t value, Unit unit) {
    if (unit >= Unit::BytesChange) {
        if (value == kUnknownChange) return "–";
        return value == 0 ? "0"
                          : (value > 0 ? "+" : "") +
                                (unit == Unit::BytesChange ? formatBytes(value) : formatDuration(value));
    }
    if (value == kUnknown) return "–";
    if (unit == Unit::Share)
        return std::to_string((value + 5) / 100) + "." + std::to_string((value + 5) / 10 % 10) + " %";
    if (unit == Unit::Triple) {
        const std::int64_t y = value >> 16 & UINT16_MAX, z = value & UINT16_MAX;
        return std::to_string(value >> 32) + (y > 1 || z > 1 ? "×" + std::to_string(y) : "") +
               (z > 1 ? "×" + std::to_string(z) : "");
    }
    if (unit == Unit::FlopRate) return formatFlops(static_cast<double>(value)) + "/s";
    if (unit == Unit::ByteRate) return formatByteRate(static_cast<double>(value));
    if (unit == Unit::Moment) return formatMoment(value);
    return unit == Unit::Count   ? formatCount(value)
           : unit == Unit::Bytes ? formatBytes(value)
                                 : formatDuration(value);
}

std::string shareOf(std::int64_t part, std::int64_t whole) {
    return std::to_string(std::llround(100 * static_cast<double>(part) /
                                       static_cast<double>(std::max<std::int64_t>(1, whole)))) +
           " %";
}

} // namespace vramscope
