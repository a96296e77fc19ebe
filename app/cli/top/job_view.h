// The screens of one job.
#pragma once

#include "app/cli/top/screen.h"
#include "core/present/findings/verdict.h"
#include "core/present/tables/table.h"

namespace vramscope::cli::top {

/// What takes a pass over the events, and so is worked out beside the screen.
struct Answers {
    RecordingPtr recording;
    Verdicts verdicts;
    Table operators, kernels;
};

Answers answersOn(RecordingPtr recording);

enum class Page { Overview, Findings, Owners, Operators, Kernels };

struct JobView {
    Page page = Page::Overview;
    std::size_t scrolled = 0;
    std::optional<MemorySpace> space; // The main one if none is chosen.
    std::string state, message;

    void showNextSpace(const Recording& recording);
    /// `recording` is the newest, and `answers` may lag behind it or have none yet.
    Lines lines(const Recording& recording, const Answers& answers, Size size);
};

} // namespace vramscope::cli::top
