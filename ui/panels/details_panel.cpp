#include "ui/panels/details_panel.h"

#include <QEvent>

#include "core/analysis/labels.h"
#include "core/analysis/memory/site_finder.h"
#include "core/base/text.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QString clipped(const std::string& text, qsizetype length) {
    const QString whole = qt(text);
    return (whole.size() > length ? whole.left(length) + "…" : whole).toHtmlEscaped();
}

} // namespace

DetailsPanel::DetailsPanel(ViewState& view) : view_(view) {
    setFrameShape(QFrame::NoFrame);
    setOpenLinks(false);
    document()->setDocumentMargin(8);
    connect(this, &QTextBrowser::anchorClicked, this, &DetailsPanel::follow);
    connect(&view, &ViewState::selectionChanged, this, &DetailsPanel::refresh);
    refresh();
}

void DetailsPanel::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) refresh();
}

void DetailsPanel::follow(const QUrl& link) {
    if (link.scheme() == "event") {
        const Selection target = targets_.at(link.path().toUInt()); // A copy: revealing it refills the list.
        return view_.reveal(target);
    }
    showsLibraryFrames_ = !showsLibraryFrames_;
    refresh();
}

QString DetailsPanel::factsHtml(const std::vector<Fact>& facts) {
    QString html;
    for (const Fact& fact : facts) {
        QString value = clipped(fact.value, 80);
        if (fact.link.index() != 0) {
            value = "<a href='event:" + QString::number(targets_.size()) + "'>" + value + "</a>";
            targets_.push_back(fact.link);
        }
        html += "<span class=muted>" + escaped(fact.label) + "</span> " + value + "<br>";
    }
    return html;
}

QString DetailsPanel::sourceHtml(StackId frame) const {
    const auto line = view_.links().sourceLines.find(frame);
    if (line == view_.links().sourceLines.end() || line->second.empty()) return {};
    return "&nbsp;&nbsp;<code>" + escaped(line->second) + "</code><br>";
}

QString DetailsPanel::siteHtml(const Description& description) const {
    const Recording& recording = view_.recording();
    StackId frame = description.forwardStack ? description.forwardStack : description.stack;
    while (frame && isLibraryFrame(recording, recording.stacks[frame]))
        frame = recording.stacks[frame].parent;
    if (!frame) return {};
    return "<span class=muted>" + (description.forwardStack ? tr("Backward of") : tr("From")) +
           "</span> <b>" + clipped(frameLabel(recording, recording.stacks[frame]), 120) + "</b><br>" +
           sourceHtml(frame);
}

QString DetailsPanel::stackHtml(const QString& title, StackId stack) const {
    if (!stack) return {};
    const Recording& recording = view_.recording();
    QString lines;
    std::int64_t libraryFrames = 0;
    for (; stack; stack = recording.stacks[stack].parent) {
        const StackNode& frame = recording.stacks[stack];
        const std::string_view file = recording.text(frame.file);
        const bool isLibrary = isLibraryFrame(recording, frame);
        libraryFrames += isLibrary ? 1 : 0;
        if (isLibrary && !showsLibraryFrames_) continue;
        lines += QString("<span class=%1 title=\"%2\"><b>%3</b> %4</span><br>")
                     .arg(isLibrary ? "muted" : "own", plainToolTip(file).toHtmlEscaped(),
                          escaped(frameLocation(recording, frame)),
                          clipped(shortKernelName(recording.text(frame.function)), 120)) +
                 sourceHtml(stack);
    }
    const QString toggle = tr(" · <a href='frames:'>%1 %2</a>")
                               .arg(showsLibraryFrames_ ? tr("hide") : tr("show"),
                                    qt(formatCount(libraryFrames, "library frame")));
    return "<span class=muted>" + title + "</span>" + (libraryFrames > 0 ? toggle : "") + "<br>" + lines;
}

void DetailsPanel::refresh() {
    const Theme theme(palette());
    document()->setDefaultStyleSheet(QString(".muted { color: %1; } a { color: %2; text-decoration: none; }")
                                         .arg(theme.muted.name(), theme.accent.name()));
    targets_.clear();
    if (view_.selection().index() == 0) {
        return setHtml(
            tr("<p class=muted>Click the curve, an operator, a kernel or a row to see its stack and what "
               "belongs with it.</p>"
               "<p class=muted>The wheel zooms, dragging pans, and shift-dragging marks a range. "
               "W, A, S and D move the view, and F fits the selection.</p>"));
    }
    const Description description = describe(view_.recording(), view_.selection());
    QString html = "<b>" + clipped(description.title, 160) + "</b> <span class=muted>" +
                   escaped(description.context) + "</span><br>";
    html += siteHtml(description) + factsHtml(description.facts);
    html += factsHtml(view_.links().facts);
    setHtml(html + stackHtml(tr("Forward stack"), description.forwardStack) +
            stackHtml(tr("Stack"), description.stack));
}

} // namespace vramscope::ui
