// Explains one event, and finds the events that belong with it.
#pragma once

#include "core/analysis/query/arrows.h"
#include "core/analysis/query/selection.h"
#include "core/store/recording.h"

namespace vramscope {

struct Fact {
    std::string label, value;
    Selection link;
};

struct Description {
    std::string title;
    std::string context; // "backward · step 139"
    std::vector<Fact> facts;
    TimeRange range;
    StackId stack;
    StackId forwardStack;  // For backward work: where its forward operator was called.
    std::string fullTitle; // If the title is shortened.
};

/// Quick enough for a tooltip.
Description describe(const Recording& recording, const Selection& selection);

struct Links {
    SliceId op; // The operator that launched or allocated the selected event.
    std::vector<GpuWorkId> gpuWork;
    std::vector<MemoryEventRef> allocations;
    std::vector<Arrow> arrows;
    std::vector<Fact> facts;                    // A line for each of the first few, and their totals.
    std::map<StackId, std::string> sourceLines; // Of the job's own frames, where the file is at hand.
};

/// For a slice: all that was launched and allocated inside it. Scans the events in its time, and reads source
/// files.
Links linksOf(const Recording& recording, const Selection& selection, const std::string& sourceFolder = {});

} // namespace vramscope
