// What `inspect` prints: who holds the memory, what is wrong and what to do, on one screen.
#pragma once

#include "core/analysis/hangs/job_hang.h"
#include "core/present/findings/verdict.h"

namespace vramscope {

/// Of one process.
struct Inspection {
    RecordingPtr recording;
    Verdicts verdicts;
    std::optional<Standing> standing;
};

Inspection inspectionOf(const RecordingPtr& recording);

struct Screen {
    std::size_t columns = 100, lines = 24;
    bool showsAllThreads = false;
};

/// Of several ranks, the one in the most trouble is shown in full. A hang comes first, with the stacks, and
/// may take more than the screen.
std::string inspectionText(const std::vector<Inspection>& ranks, Screen screen);
/// As `diagnose` gives it. Of several ranks, each row also has its `rank`.
std::string inspectionJson(const std::vector<Inspection>& ranks);

/// The largest owners and the accounts, for a reader with room. Empty without a census.
std::string ownersText(const Recording& recording, const Verdicts& verdicts);

} // namespace vramscope
