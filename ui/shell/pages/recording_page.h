#pragma once

#include <QWidget>

#include "ui/state/view_state.h"

namespace vramscope::ui {

class AnswerTabs;
class Timeline;

/// All the views of a recording.
class RecordingPage : public QWidget {
    Q_OBJECT

public:
    explicit RecordingPage(ViewState& view);

    AnswerTabs& tabs() const { return *tabs_; }
    Timeline& timeline() const { return *timeline_; }
    /// A PNG of the page, once all that it shows has been worked out.
    QByteArray toPng();

private:
    const ViewState& view_;
    AnswerTabs* tabs_ = nullptr;
    Timeline* timeline_ = nullptr;
};

} // namespace vramscope::ui
