#include "ui/plots/step_strip.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include "core/analysis/query/sampling.h"
#include "core/analysis/time/step_times.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "ui/plots/scale.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

constexpr std::size_t kMostBars = 400;
constexpr double kWidestBar = 14;

} // namespace

StepStrip::StepStrip(ViewState& view) : view_(view) {
    setFixedHeight(34);
    setMouseTracking(true);
    connect(&view, &ViewState::replaced, this, [this] {
        kind_ = StepKind::Count;
        pressed_.reset();
        updateBars();
    });
    connect(&view, &ViewState::grew, this, &StepStrip::updateBars);
    connect(&view, &ViewState::viewChanged, this, qOverload<>(&QWidget::update));
}

void StepStrip::updateBars() {
    const Column<Step>& steps = view_.recording().steps();
    const StepKind kind = steps.empty() ? StepKind::Count : steps[0].kind;
    std::size_t stepsEach = 1;
    while (steps.size() > stepsEach * kMostBars) stepsEach *= 2;
    if (steps.empty() || kind != kind_ || stepsEach != bars_.stepsEach) bars_ = {stepsEach};
    if (kind != kind_) pressed_.reset();
    kind_ = kind;
    for (std::size_t& i = bars_.stepsSeen; i < steps.size(); ++i) {
        if (i % stepsEach == 0) bars_.longest.push_back(i);
        if (steps[i].range.duration() > steps[bars_.longest.back()].range.duration())
            bars_.longest.back() = i;
    }
    update();
}

double StepStrip::barWidth() const {
    return std::min(kWidestBar,
                    Scale(view_, width()).width() / std::max(1.0, static_cast<double>(bars_.longest.size())));
}

std::optional<std::size_t> StepStrip::stepAt(int x) const {
    const auto bar = static_cast<std::size_t>(std::max(0, x - Scale::kLeft) / barWidth());
    return x >= Scale::kLeft && bar < bars_.longest.size() ? std::optional(bars_.longest[bar]) : std::nullopt;
}

void StepStrip::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    const Column<Step>& steps = view_.recording().steps();
    QPainter painter(this);
    painter.fillRect(rect(), theme.background);
    painter.fillRect(0, height() - 1, width(), 1, theme.line);
    painter.setPen(theme.text);
    painter.drawText(rect().adjusted(8, 0, 0, 0), Qt::AlignVCenter,
                     steps.empty()
                         ? tr("Steps")
                         : (view_.recording().isSampled() ? tr("%1 sampled") : tr("All %1"))
                               .arg(qt(formatCount(static_cast<std::int64_t>(steps.size()), "step"))));
    if (steps.empty()) {
        painter.setPen(theme.muted);
        painter.drawText(rect().adjusted(Scale::kLeft, 0, 0, 0), Qt::AlignVCenter,
                         view_.recording().isSampled()
                             ? tr("The budget has not allowed a whole step yet.")
                             : tr("None has ended. A step ends with the optimizer's step, or else with the "
                                  "outermost module call."));
    }

    Duration longest = 1;
    for (const std::size_t step : bars_.longest) longest = std::max(longest, steps[step].range.duration());
    const double width = barWidth();
    const StepNorm norm = stepNormOf(view_.recording());
    for (std::size_t bar = 0; bar < bars_.longest.size(); ++bar) {
        const TimeRange covered{steps[bar * bars_.stepsEach].range.start,
                                steps[std::min(bars_.stepsSeen, (bar + 1) * bars_.stepsEach) - 1].range.end};
        const TimeRange step = steps[bars_.longest[bar]].range;
        const auto excuse = norm.excuseOf(view_.recording(), step, step.duration());
        const double share = static_cast<double>(step.duration()) / static_cast<double>(longest);
        const bool isVisible = view_.visible().overlap(covered) > 0;
        const double barHeight = std::max(2.0, share * (height() - 9));
        painter.fillRect(
            QRectF(Scale::kLeft + static_cast<double>(bar) * width, height() - 4 - barHeight,
                   width - (width >= 4 ? 1 : 0), barHeight),
            step.duration() > norm.limit
                ? withAlpha(excuse ? theme.of(*excuse) : theme.of(PhaseKind::Backward), isVisible ? 255 : 130)
            : isVisible ? theme.accent
                        : theme.neutral);
    }
}

void StepStrip::mousePressEvent(QMouseEvent* event) {
    pressed_ = stepAt(event->pos().x());
    mouseMoveEvent(event);
}

void StepStrip::mouseMoveEvent(QMouseEvent* event) {
    const Column<Step>& steps = view_.recording().steps();
    const auto step = stepAt(event->pos().x());
    QToolTip::showText(event->globalPosition().toPoint(),
                       step ? tr("Step %1: %2")
                                  .arg(stepNumber(view_.recording(), *step))
                                  .arg(qt(spanLabel(view_.recording(), steps[*step].range.duration())))
                            : QString(),
                       this);
    if (step && pressed_ && event->buttons().testFlag(Qt::LeftButton)) {
        view_.show(
            {steps[std::min(*step, *pressed_)].range.start, steps[std::max(*step, *pressed_)].range.end});
    }
}

} // namespace vramscope::ui
