#include "ui/plots/theme.h"

namespace vramscope::ui {
namespace {

/// The first four are from Paul Tol's light scheme. The rest were searched for, to differ under each kind of
/// colour blindness.
constexpr std::array<QRgb, Theme::kGroupColors> kColors{0x77AADD, 0xEE8866, 0x44BB99, 0xEEDD88,
                                                        0x77DDFF, 0xEEBB44, 0xBBEECC, 0x8888EE,
                                                        0xDD66BB, 0x88DD99, 0xBB8811, 0x449944};

} // namespace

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

QColor Theme::of(StageKind stage) const {
    constexpr std::array<QRgb, kStageKinds> kStageColors{0x0E7C86, 0x8A6D00, 0xB8268A, 0x6B7484, 0x7A4B2A,
                                                         0x4A5568, 0x5B4FC4, 0x3D7A2E, 0x7A3FA0, 0xC62F25};
    const QColor color(kStageColors[static_cast<std::size_t>(stage)]);
    return isDark ? color.lighter(130) : color;
}

QColor Theme::forGroup(int color) const {
    return color < 0 ? neutral : QColor(kColors[color % kGroupColors]);
}

QColor Theme::of(PathCause cause) {
    switch (cause) {
    case PathCause::Compute:
        return 0x7FD1B0;
    case PathCause::Operator:
        return 0x9CC9EE;
    case PathCause::Communication:
    case PathCause::HostCollective:
        return 0xE0A6CB;
    case PathCause::Copy:
        return 0xF2E97C;
    case PathCause::Data:
        return 0xF5BE5A;
    case PathCause::Synchronisation:
    case PathCause::Allocation:
    case PathCause::Interruption:
        return 0xF29B72;
    default:
        return 0xCDD1DA;
    }
}

QColor Theme::forName(std::string_view name) {
    constexpr std::size_t kLightest = 7;
    return kColors[std::hash<std::string_view>{}(name.substr(0, 96)) % kLightest];
}

} // namespace vramscope::ui
