#include "ui/panels/details_panel.h"

#include <QAction>
#include <QClipboard>
#include <QGuiApplication>

#include "core/analysis/memory/site_finder.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QString clipped(const std::string& text, qsizetype length) {
    const QString whole = qt(text);
    return (whole.size() > length ? whole.left(length) + "…" : whole).toHtmlEscaped();
}

/// Every frame, as Python prints them, which editors and terminals make into links.
std::string traceback(const ViewState& view, const std::string& title, StackId stack) {
    if (!stack) return {};
    const Recording& recording = view.recording();
    std::string lines;
    for (; stack; stack = recording.stacks[stack].parent) {
        const StackNode& frame = recording.stacks[stack];
        std::string text = "  File \"" + printable(recording.text(frame.file)) + "\", line " +
                           std::to_string(frame.line) + ", in " + printable(recording.text(frame.function)) +
                           "\n";
        const auto source = view.links().sourceLines.find(stack);
        if (source != view.links().sourceLines.end() && !source->second.empty())
            text += "    " + printable(source->second) + "\n";
        lines.insert(0, text);
    }
    return title + " (most recent call last):\n" + lines;
}

} // namespace

DetailsPanel::DetailsPanel(ViewState& view)
    : view_(view),
      copyStack_(addAction(tr("Copy the &stack"), {"Ctrl+Alt+C"})),
      libraryFrames_(addAction(tr("Show &library frames"), Qt::Key_L)) {
    copyStack_->setObjectName("copyStack");
    libraryFrames_->setCheckable(true);
    connect(copyStack_, &QAction::triggered, this, &DetailsPanel::copyStack);
    connect(libraryFrames_, &QAction::toggled, this, &DetailsPanel::refresh);
    connect(this, &QTextBrowser::anchorClicked, this, &DetailsPanel::follow);
    connect(&view, &ViewState::selectionChanged, this, &DetailsPanel::refresh);
    refresh();
}

void DetailsPanel::follow(const QUrl& link) {
    if (link.scheme() == "event") {
        const Selection target = targets_.at(link.path().toUInt()); // A copy: revealing it refills the list.
        return view_.reveal(target);
    }
    libraryFrames_->toggle();
}

void DetailsPanel::copyStack() const {
    const Description description = describe(view_.recording(), view_.selection());
    const std::string& title = description.fullTitle.empty() ? description.title : description.fullTitle;
    QGuiApplication::clipboard()->setText(qt(printable(title) + "\n" +
                                             traceback(view_, "Forward stack", description.forwardStack) +
                                             traceback(view_, "Stack", description.stack)));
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
        if (isLibrary && !libraryFrames_->isChecked()) continue;
        lines += QString("<span class=%1 title=\"%2\"><b>%3</b> %4</span><br>")
                     .arg(isLibrary ? "muted" : "own", plainToolTip(file).toHtmlEscaped(),
                          escaped(frameLocation(recording, frame)),
                          clipped(shortKernelName(recording.text(frame.function)), 120)) +
                 sourceHtml(stack);
    }
    const QString toggle = tr(" · <a href='frames:'>%1 %2</a>")
                               .arg(libraryFrames_->isChecked() ? tr("hide") : tr("show"),
                                    qt(formatCount(libraryFrames, "library frame")));
    return "<span class=muted>" + title + "</span>" + (libraryFrames > 0 ? toggle : "") + "<br>" + lines;
}

void DetailsPanel::refresh() {
    const Theme theme(palette());
    document()->setDefaultStyleSheet(QString(".muted { color: %1; } a { color: %2; text-decoration: none; }")
                                         .arg(theme.muted.name(), theme.accent.name()));
    targets_.clear();
    copyStack_->setEnabled(false);
    if (view_.selection().index() == 0) {
        return setHtml(
            tr("<p class=muted>Click the curve, an operator, a kernel or a row to see its stack and what "
               "belongs with it.</p>"
               "<p class=muted>The wheel zooms, dragging pans, and shift-dragging marks a range. "
               "W, A, S and D move the view, and F fits the selection.</p>"));
    }
    const Description description = describe(view_.recording(), view_.selection());
    copyStack_->setEnabled(description.stack || description.forwardStack);
    QString html = "<b>" + clipped(description.title, 160) + "</b> <span class=muted>" +
                   escaped(description.context) + "</span><br>";
    html += siteHtml(description) + factsHtml(description.facts);
    html += factsHtml(view_.links().facts);
    setHtml(html + stackHtml(tr("Forward stack"), description.forwardStack) +
            stackHtml(tr("Stack"), description.stack));
}

} // namespace vramscope::ui
