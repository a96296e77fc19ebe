// The allocated blocks over time, stacked with the oldest lowest, and reduced to pixels.
//
// A column shows its highest moment, so the top of the stack is the allocated curve. Every block takes its
// place in the stack; a pixel shows the one that covers its middle.
#pragma once

#include "core/analysis/memory/holders.h"
#include "core/present/words/labels.h"

namespace vramscope {

/// Gives groups colours that stay the same at every zoom and moment: those that hold most get the first.
class BlockPalette {
public:
    BlockPalette(const Recording& recording, const SpaceMemory& memory, GroupBy grouping);

    std::uint32_t groupOf(MemoryEventId block) { return grouper_.groupOf(block); }
    std::string labelOf(std::uint32_t group) const { return groupLabel(recording_, grouper_[group]); }
    /// Negative for a group that stands for the unknown. Otherwise any number, to be wrapped round.
    int colorOf(std::uint32_t group);

private:
    const Recording& recording_;
    BlockGrouper grouper_;
    HashMap<std::uint64_t, int> colors_;
};

struct PictureFrame {
    std::vector<Timestamp> edges;           // As for the samplers.
    double lowestByte = 0, highestByte = 0; // With no highest, the picture is fitted to its blocks.
    int rows = 0;
    std::string query; // If not empty, only the blocks that match it are stacked.
    bool operator==(const PictureFrame&) const = default;
};

struct BlockPicture {
    struct Run {
        int firstRow, endRow; // From the bottom.
        MemoryEventId block;  // None for what the recording does not list.
        int color;
    };
    struct Key {
        std::string label;
        int color;
    };

    PictureFrame frame;
    std::vector<std::vector<Run>> columns;
    std::vector<Key> legend; // The largest area first.
};

BlockPicture drawBlocks(const Recording& recording, const SpaceMemory& memory, GroupBy grouping,
                        const PictureFrame& frame);

} // namespace vramscope
