#pragma once

#include <QWidget>

#include "ui/state/view_state.h"

namespace vramscope::ui {

/// Covers its parent with the plots of a long file's preview, while the file is read.
class PreviewPage : public QWidget {
public:
    PreviewPage(QWidget* parent, RecordingPtr preview);
    ~PreviewPage() override;

private:
    ViewState view_;
};

} // namespace vramscope::ui
