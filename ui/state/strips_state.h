#pragma once

#include "core/present/views/strips.h"
#include "ui/state/view_state.h"

namespace vramscope::ui {

/// The critical path and the other strips of the visible range, worked out off the GUI thread.
class StripsState : public QObject {
    Q_OBJECT

public:
    explicit StripsState(const ViewState& view);

    const Strips& strips() const { return strips_; }

signals:
    void changed();

private:
    void request();
    void recompute();

    const ViewState& view_;
    Strips strips_;
    Delay pause_{[this] { recompute(); }};
    LatestJob job_{this};
};

} // namespace vramscope::ui
