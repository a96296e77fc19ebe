// What `inspect` prints: who holds the memory, what is wrong and what to do, on one screen.
#pragma once

#include "core/present/findings/verdict.h"

namespace vramscope {

/// Of one process.
struct Inspection {
    RecordingPtr recording;
    Verdicts verdicts;
};

struct Screen {
    std::size_t columns = 100, lines = 24;
};

/// Of several ranks, the one in the most trouble is shown in full.
std::string inspectionText(const std::vector<Inspection>& ranks, Screen screen);
/// As `diagnose` gives it. Of several ranks, each row also has its `rank`.
std::string inspectionJson(const std::vector<Inspection>& ranks);

/// The largest owners and the accounts, for a reader with room. Empty without a census.
std::string ownersText(const Recording& recording, const Verdicts& verdicts);

} // namespace vramscope
