#include "ui/plots/theme.h"

namespace vramscope::ui {

Theme::Theme(const QPalette& palette)
    : isDark(palette.base().color().lightness() < 128),
      background(palette.base().color()),
      text(palette.text().color()),
      muted(isDark ? 0x9AA3B2 : 0x5F6B7F),
      line(isDark ? 0x3A3F4A : 0xE1E5EB),
      accent(isDark ? 0x5B9BFF : 0x2463C9),
      alarm(isDark ? 0xFF7A70 : 0xC62F25),
      neutral(isDark ? 0x6B7484 : 0xC5CAD6),
      prediction(isDark ? 0xF28BD0 : 0xB8268A) {}

QColor Theme::of(Series series) const {
    if (series == Series::Allocated) return accent;
    if (series == Series::Active) return isDark ? 0x9AD7F7 : 0x56B4E9;
    return isDark ? 0xC3CAD6 : 0x4A5568;
}

QColor Theme::of(PhaseKind phase) const {
    const QColor color(phase == PhaseKind::Forward    ? 0x008F68
                       : phase == PhaseKind::Backward ? 0xC85800
                                                      : 0x9A5CB0);
    return isDark ? color.lighter(140) : color;
}

QColor Theme::forGroup(int color) const {
    constexpr std::array<QRgb, kGroupColors> kColors{0x77AADD, 0xEE8866, 0x44BB99, 0xEEDD88,
                                                     0xC9A3DA, 0x99DDFF, 0xFFAABB, 0xBBCC33,
                                                     0xE6A84A, 0x9D9BE8, 0xA8DDB5, 0xC7A98A};
    return color < 0 ? neutral : QColor(kColors[color % kGroupColors]);
}

QColor Theme::forName(std::string_view name) {
    constexpr std::array<QRgb, 7> kColors{0x8FB4EE, 0xF0B866, 0x7CC9AD, 0xC9A3DA,
                                          0x94CDEC, 0xF0A183, 0xD6D27E};
    return kColors[std::hash<std::string_view>{}(name.substr(0, 96)) % kColors.size()];
}

} // namespace vramscope::ui
