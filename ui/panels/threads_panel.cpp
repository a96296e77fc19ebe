#include "ui/panels/threads_panel.h"

#include <QScrollBar>

#include "core/present/words/labels.h"
#include "core/present/words/threads.h"
#include "core/torch/frames.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"
#include "ui/state/refresher.h"

namespace vramscope::ui {

ThreadsPanel::ThreadsPanel(const ViewState& view) : view_(view) {
    setObjectName("threads");
    new Refresher(this, view, [this] { refresh(); });
}

void ThreadsPanel::refresh() {
    const Recording& recording = view_.recording();
    const std::size_t processes = std::max<std::size_t>(1, recording.metadata.processes.size());
    QString html;
    for (std::size_t i = 0; i < processes; ++i) {
        const auto process = static_cast<std::uint16_t>(i);
        const ThreadDumpId dump =
            view_.moment() ? dumpNear(recording, *view_.moment(), process) : leadingDump(recording, process);
        if (!dump) continue;
        const std::vector<ThreadView> threads = threadsAt(recording, dump);
        html += "<p>" + (processes > 1 ? escaped(recording.metadata.processes[i]) + ": " : QString()) +
                tr("As they stood at %1.")
                    .arg(escaped(momentLabel(recording, recording.threadDumps[dump].time))) +
                "</p>" + threadsHtml(groupThreads({{std::nullopt, &threads}}), Theme(palette()));
    }
    if (html.isEmpty())
        html =
            tr("This recording has no threads. They are read from a job that vramscope is attached to, or "
               "has started.");
    if (html == html_) return;
    const int position = verticalScrollBar()->value();
    setHtml(html_ = html);
    verticalScrollBar()->setValue(position);
}

QString threadsHtml(const std::vector<ThreadGroup>& groups, const Theme& theme) {
    QString html;
    for (const ThreadGroup& group : groups) {
        html += "<p><b>" + escaped(group.who) + "</b> " + escaped(group.doing);
        for (std::size_t i = 0; i < group.frames.size(); ++i)
            html += "<br><span style='white-space:pre; color:" +
                    (i == group.own ? theme.accent : theme.muted).name() + "'>    " +
                    escaped(siteLabel(group.frames[i])) + "</span>";
        html += "</p>";
    }
    return html;
}

} // namespace vramscope::ui
