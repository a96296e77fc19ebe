#pragma once

#include "ui/panels/text_panel.h"
#include "ui/state/view_state.h"

namespace vramscope::ui {

/// The selected event: its facts, what belongs with it, and its stack.
class DetailsPanel : public TextPanel {
    Q_OBJECT

public:
    explicit DetailsPanel(ViewState& view);

    QAction* copyStackAction() const { return copyStack_; }
    QAction* libraryFramesAction() const { return libraryFrames_; }

private:
    void refresh() final;
    void follow(const QUrl& link);
    void copyStack() const;
    QString factsHtml(const std::vector<Fact>& facts);
    QString stackHtml(const QString& title, StackId stack) const;
    /// The innermost line of the job's own code, which leads, since the stack may be scrolled out of view.
    QString siteHtml(const Description& description) const;
    QString sourceHtml(StackId frame) const;

    ViewState& view_;
    std::vector<Selection> targets_; // Of the links on show.
    QAction *copyStack_, *libraryFrames_;
};

} // namespace vramscope::ui
