#pragma once

#include "core/present/findings/verdict.h"
#include "ui/state/view_state.h"

namespace vramscope::ui {

/// The findings about the recording, kept up to date while it grows.
class DiagnosisState : public QObject {
    Q_OBJECT

public:
    DiagnosisState(const ViewState& view, QObject* parent);

    /// Nothing until the first has been worked out.
    const std::optional<Verdicts>& diagnosis() const { return diagnosis_; }

signals:
    void changed();

private:
    void recompute();

    const ViewState& view_;
    std::optional<Verdicts> diagnosis_;
    Delay pause_{[this] { recompute(); }};
    LatestJob job_{this};
};

} // namespace vramscope::ui
