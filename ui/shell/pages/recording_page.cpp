#include "ui/shell/pages/recording_page.h"

#include <QBoxLayout>
#include <QBuffer>
#include <QPainter>

#include "core/base/text.h"
#include "ui/panels/answer_tabs.h"
#include "ui/panels/headline_bar.h"
#include "ui/panels/remembered_splitter.h"
#include "ui/plots/memory_plot.h"
#include "ui/plots/step_strip.h"
#include "ui/plots/timeline.h"
#include "ui/state/pending_work.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

RecordingPage::RecordingPage(ViewState& view) : view_(view) {
    const auto* diagnosis = new DiagnosisState(view, this);
    auto* headlines = new HeadlineBar(view, *diagnosis);
    tabs_ = new AnswerTabs(view, *diagnosis);
    connect(headlines, &HeadlineBar::placeWanted, tabs_, &AnswerTabs::showPlaceOf);
    connect(headlines, &HeadlineBar::notesWanted, this, [this] { tabs_->open(AnswerTabs::Findings); });
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(1);
    layout->addWidget(headlines);
    auto* strip = new StepStrip(view);
    auto* memory = new MemoryPlot(view);
    auto* timeline = timeline_ = new Timeline(view);
    auto* rows = new RememberedSplitter(Qt::Vertical, {memory, timeline, tabs_});
    layout->addWidget(strip);
    layout->addWidget(rows, 1);
    connect(&view, &ViewState::replaced, this, [=, &view] {
        const Recording& recording = view.recording();
        const bool isImported = recording.metadata.isImported();
        strip->setVisible(!isImported || recording.steps().size() > 1);
        timeline->setVisible(!isImported || !recording.steps().empty() || !recording.tracks.empty());
        memory->setCollapsed(isImported && recording.memory.empty());
        if (isImported && !recording.metadata.hasKernels) {
            rows->arrange("rowsOfMemory", {5500, 1, 4000});
        } else if (recording.metadata.hasMemory) {
            rows->arrange("rows", {3300, 3500, 3200});
        } else {
            rows->arrange("rowsOfTime", {1, 6200, 3600});
        }
    });
}

QByteArray RecordingPage::toPng() {
    PendingWork::finishAll();
    // The toolbar names the job, but is not part of the page.
    const int titleHeight = 2 * fontMetrics().height();
    QPixmap picture((size() + QSize(0, titleHeight)) * devicePixelRatioF());
    picture.setDevicePixelRatio(devicePixelRatioF());
    picture.fill(palette().window().color());
    QPainter painter(&picture);
    painter.setPen(palette().windowText().color());
    painter.drawText(QRect(10, 0, width() - 20, titleHeight), Qt::AlignVCenter,
                     qt(printable(titleOf(view_.recording()))));
    painter.drawPixmap(0, titleHeight, grab());
    painter.end();
    QBuffer png;
    picture.save(&png, "PNG");
    return png.data();
}

} // namespace vramscope::ui
