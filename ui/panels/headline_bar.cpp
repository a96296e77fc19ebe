#include "ui/panels/headline_bar.h"

#include <QHBoxLayout>

#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

HeadlineBar::HeadlineBar(ViewState& view) : view_(view), cardLayout_(new QHBoxLayout), warnings_(new QLabel) {
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    setFixedHeight(fontMetrics().height() * 3 + 12);
    warnings_->setObjectName("warnings");
    warnings_->setTextFormat(Qt::PlainText);
    warnings_->setWordWrap(true);
    warnings_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    warnings_->setStyleSheet(
        "#warnings { background: rgba(230, 159, 0, 28); border-left: 3px solid #E69F00; padding: 0 6px; }");
    cardLayout_->setSpacing(26);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(10, 4, 10, 4);
    layout->setSpacing(26);
    layout->addLayout(cardLayout_);
    layout->addWidget(warnings_, 1);
    layout->addStretch();

    throttle_.setSingleShot(true);
    throttle_.setInterval(250);
    connect(&throttle_, &QTimer::timeout, this, &HeadlineBar::recompute);
    connect(&view, &ViewState::grew, this, [this] {
        if (!throttle_.isActive()) throttle_.start();
    });
    connect(&view, &ViewState::replaced, this, [this] {
        job_.cancel();
        recompute();
    });
    connect(&view, &ViewState::viewChanged, this, [this] {
        if (device_ != view_.device()) recompute();
    });
}

void HeadlineBar::recompute() {
    device_ = view_.device();
    showWarnings();
    job_.submit([recording = view_.snapshot(), device = device_,
                 live = view_.isLive()] { return headlinesOf(*recording, device, live); },
                [this](const std::vector<Headline>& headlines) { showHeadlines(headlines); });
}

void HeadlineBar::showHeadlines(const std::vector<Headline>& headlines) {
    const Theme theme(palette());
    while (cards_.size() < headlines.size()) cardLayout_->addWidget(cards_.emplace_back(new QLabel));
    for (std::size_t i = 0; i < cards_.size(); ++i) {
        cards_[i]->setVisible(i < headlines.size());
        if (i >= headlines.size()) continue;
        const Headline& headline = headlines[i];
        cards_[i]->setText(
            QString("<span style='color:%1'>%2</span><br><b style='font-size:x-large; color:%3'>%4</b>")
                .arg(theme.muted.name(), escaped(headline.label),
                     (headline.isAlarming ? theme.alarm : theme.text).name(), escaped(headline.value)));
        cards_[i]->setToolTip(plainToolTip(headline.explanation));
    }
}

void HeadlineBar::showWarnings() {
    const Recording& recording = view_.recording();
    std::string text;
    for (const std::string& warning : warningsOf(recording)) {
        // The timeline explains missing kernels in their place, and the CPU's estimate matters only with its
        // curve.
        const bool isShownElsewhere =
            (warning == recording.noticeOn(notice::kKernels) && recording.gpuWork.empty()) ||
            (warning == recording.noticeOn(notice::kCpuEstimate) && device_ != kCpu);
        if (!isShownElsewhere) text += (text.empty() ? "" : "\n") + warning;
    }
    warnings_->setText(qt(text));
    warnings_->setToolTip(plainToolTip(text));
    warnings_->setVisible(!text.empty());
}

} // namespace vramscope::ui
