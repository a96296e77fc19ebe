#pragma once

#include <QTextBrowser>

#include "ui/state/view_state.h"

namespace vramscope::ui {

/// The selected event: its facts, what belongs with it, and its stack.
class DetailsPanel : public QTextBrowser {
    Q_OBJECT

public:
    explicit DetailsPanel(ViewState& view);

protected:
    void changeEvent(QEvent* event) override;

private:
    void refresh();
    void follow(const QUrl& link);
    QString factsHtml(const std::vector<Fact>& facts);
    QString stackHtml(const QString& title, StackId stack) const;
    /// The innermost line of the job's own code, which leads, since the stack may be scrolled out of view.
    QString siteHtml(const Description& description) const;
    QString sourceHtml(StackId frame) const;

    ViewState& view_;
    std::vector<Selection> targets_; // Of the links on show.
    bool showsLibraryFrames_ = false;
};

} // namespace vramscope::ui
