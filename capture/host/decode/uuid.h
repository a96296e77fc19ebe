#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace vramscope {

/// As NVML spells it, without "GPU-".
inline std::string formatUuid(const std::array<std::uint8_t, 16>& bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string text;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
        text += {kDigits[bytes[i] >> 4], kDigits[bytes[i] & 15]};
    }
    return text;
}

} // namespace vramscope
