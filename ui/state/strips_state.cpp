#include "ui/state/strips_state.h"

namespace vramscope::ui {
namespace {

constexpr int kPauseForStripsMs = 60;

} // namespace

StripsState::StripsState(const ViewState& view) : view_(view) {
    connect(&view, &ViewState::grew, this, &StripsState::request);
    connect(&view, &ViewState::viewChanged, this, [this] {
        job_.cancelIfSlow();
        request();
    });
    connect(&view, &ViewState::replaced, this, [this] {
        job_.cancel();
        strips_ = {}; // Its bars refer to the old recording.
        emit changed();
        pause_.start(kPauseForStripsMs);
    });
}

void StripsState::request() {
    if (!pause_.isActive()) pause_.start();
}

void StripsState::recompute() {
    QElapsedTimer clock;
    clock.start();
    job_.submit([recording = view_.snapshot(),
                 range = view_.affordablePartOf(view_.visible())] { return stripsOf(*recording, range); },
                [this, clock](Strips strips) {
                    // While live, it must not take a core from the job.
                    pause_.setInterval(view_.isLive() ? std::max(500, 8 * static_cast<int>(clock.elapsed()))
                                                      : kPauseForStripsMs);
                    strips_ = std::move(strips);
                    emit changed();
                });
}

} // namespace vramscope::ui
