#include "ui/panels/headline_bar.h"

#include <QEvent>
#include <QHBoxLayout>
#include <QPushButton>

#include "core/base/text.h"
#include "core/present/words/notices.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

HeadlineBar::HeadlineBar(ViewState& view, const DiagnosisState& diagnosis)
    : view_(view),
      diagnosis_(diagnosis),
      cardLayout_(new QHBoxLayout),
      banner_(new QWidget),
      message_(new QLabel),
      show_(new QPushButton(tr("Show"))),
      notes_(new QPushButton) {
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    setFixedHeight(fontMetrics().height() * 3 + 12);
    buildBanner();
    cardLayout_->setSpacing(26);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(10, 4, 10, 4);
    layout->setSpacing(26);
    layout->addLayout(cardLayout_);
    layout->addWidget(banner_, 1);
    layout->addStretch();

    throttle_.setInterval(250);
    connect(&view, &ViewState::grew, this, [this] {
        if (!throttle_.isActive()) throttle_.start();
    });
    connect(&view, &ViewState::replaced, this, [this] {
        job_.cancel();
        recompute();
    });
    connect(&view, &ViewState::viewChanged, this, [this] {
        if (space_ != view_.space()) recompute();
    });
}

bool HeadlineBar::eventFilter(QObject*, QEvent* event) {
    if (event->type() == QEvent::Resize) refreshBanner();
    return false;
}

void HeadlineBar::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) throttle_.start();
}

void HeadlineBar::buildBanner() {
    banner_->setObjectName("banner");
    message_->setObjectName("message");
    message_->setTextFormat(Qt::RichText);
    message_->setWordWrap(true);
    message_->installEventFilter(this);
    message_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* layout = new QHBoxLayout(banner_);
    layout->setContentsMargins(10, 0, 6, 0);
    layout->addWidget(message_, 1);
    layout->addWidget(show_);
    layout->addWidget(notes_);
    connect(show_, &QPushButton::clicked, this,
            [this] { emit placeWanted(Verdict(diagnosis_.diagnosis()->findings[0])); });
    connect(notes_, &QPushButton::clicked, this, &HeadlineBar::notesWanted);
    connect(&diagnosis_, &DiagnosisState::changed, this, &HeadlineBar::refreshBanner);
}

void HeadlineBar::recompute() {
    space_ = view_.space();
    refreshBanner();
    job_.submit([recording = view_.snapshot(), space = space_,
                 live = view_.isLive()] { return headlinesOf(*recording, space, live); },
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

std::vector<std::string> HeadlineBar::warnings() const {
    const Recording& recording = view_.recording();
    std::vector<std::string> except;
    // The timeline explains missing kernels in their place, and the CPU's estimate matters only with its
    // curve.
    if (recording.gpuWork.empty()) except.emplace_back(notice::kKernels);
    if (!space_ || !space_->isHost()) except.emplace_back(notice::kCpuEstimate);
    return warningsOf(recording, except);
}

void HeadlineBar::addRemedyIfItFits(const Verdict& finding) {
    const QString brief = message_->text();
    message_->setText(brief + "<br><b>" + tr("Remedy:") + "</b> " + escaped(finding.remedy));
    if (message_->heightForWidth(message_->width()) > message_->height()) message_->setText(brief);
}

void HeadlineBar::refreshBanner() {
    const std::vector<std::string> notes = warnings();
    const auto& diagnosis = diagnosis_.diagnosis();
    const Verdict* finding =
        diagnosis && !diagnosis->foundNoTrouble() ? &diagnosis->findings.front() : nullptr;
    const std::string text = joined(notes, "\n");
    banner_->setVisible(finding != nullptr || !notes.empty());
    const QString style =
        finding != nullptr && finding->weight == Verdict::Weight::Failure
            ? "#banner { background: rgba(214, 60, 48, 26); border-left: 3px solid #D63C30; }"
            : "#banner { background: rgba(230, 159, 0, 28); border-left: 3px solid #E69F00; }";
    if (banner_->styleSheet() != style) banner_->setStyleSheet(style);
    message_->setText(finding != nullptr
                          ? "<b>" + escaped(finding->heading()) + ".</b> " + escaped(finding->message)
                          : escaped(text).replace('\n', "<br>"));
    if (finding != nullptr) addRemedyIfItFits(*finding);
    message_->setToolTip(plainToolTip(finding != nullptr ? finding->message + "\n" + finding->remedy : text));
    show_->setVisible(finding != nullptr);
    notes_->setVisible(finding != nullptr && !notes.empty());
    notes_->setText("⚠ " + qt(formatCount(std::ssize(notes), "note")));
    notes_->setToolTip(plainToolTip(text));
}

} // namespace vramscope::ui
