#include "ui/state/diagnosis_state.h"

#include <QElapsedTimer>

namespace vramscope::ui {
namespace {

constexpr int kShortestPauseMs = 1000;

} // namespace

DiagnosisState::DiagnosisState(const ViewState& view, QObject* parent) : QObject(parent), view_(view) {
    connect(&view, &ViewState::grew, this, [this] {
        if (!view_.isLive()) return recompute();
        if (!pause_.isActive()) pause_.start();
    });
    connect(&view, &ViewState::replaced, this, [this] {
        job_.cancel();
        pause_.setInterval(kShortestPauseMs);
        diagnosis_.reset();
        emit changed();
        recompute();
    });
}

void DiagnosisState::recompute() {
    pause_.stop();
    QElapsedTimer clock;
    clock.start();
    job_.submit([recording = view_.snapshot()] { return verdictsOn(*recording); },
                [this, clock](Verdicts diagnosis) {
                    // It reads the whole recording, and must not take a core from the job.
                    pause_.setInterval(std::max(kShortestPauseMs, 8 * static_cast<int>(clock.elapsed())));
                    diagnosis_ = std::move(diagnosis);
                    emit changed();
                });
}

} // namespace vramscope::ui
