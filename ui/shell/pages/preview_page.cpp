#include "ui/shell/pages/preview_page.h"

#include <QBoxLayout>
#include <QLabel>

#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/present/views/headlines.h"
#include "ui/plots/memory_plot.h"
#include "ui/plots/timeline.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

PreviewPage::PreviewPage(QWidget* parent, RecordingPtr preview) : QWidget(parent) {
    setObjectName("preview");
    setAutoFillBackground(true);
    auto* title =
        new QLabel(tr("%1 · an overview, until all of it is read").arg(qt(printable(titleOf(*preview)))));
    title->setTextFormat(Qt::PlainText);
    title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    title->setMargin(8);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(1);
    layout->addWidget(title);
    layout->addWidget(new MemoryPlot(view_), 1);
    layout->addWidget(new Timeline(view_), 1);
    view_.reset(std::move(preview), false);
    view_.setAxisMode(AxisMode::Time);
    setGeometry(parent->rect());
    show();
}

// The plots refer to the view, so they go first.
PreviewPage::~PreviewPage() {
    view_.blockSignals(true);
    hide();
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

} // namespace vramscope::ui
