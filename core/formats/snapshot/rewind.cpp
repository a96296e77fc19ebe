#include "core/formats/snapshot/rewind.h"

#include "core/torch/segment_set.h"

namespace vramscope::snapshot {
namespace {

class Rewinder {
public:
    Rewinder(const Snapshot& snapshot, const Device& device) : snapshot_(snapshot) {
        for (const MemoryEvent& row : device.finalState) {
            segments_.apply(row);
            const bool isOwned = row.action == MemoryAction::ExistingBlock;
            if (isOwned || row.action == MemoryAction::ExistingPending)
                blocks_[row.address] = {row.size, row.requested, row.stream, row.stack, isOwned};
        }
    }

    void undo(const Event& event, MemoryAction action, std::size_t position) {
        bool agrees = true;
        switch (action) {
        case MemoryAction::Alloc:
            agrees = undoAllocation(event, position);
            break;
        case MemoryAction::Free:
        case MemoryAction::FreeCompleted:
            agrees = blocks_
                         .try_emplace(event.address, Block{kUnknown,
                                                           event.size,
                                                           snapshot_.streams[event.stream],
                                                           {},
                                                           action == MemoryAction::Free})
                         .second;
            break;
        case MemoryAction::FreeRequested: {
            const auto found = blocks_.find(event.address);
            agrees =
                found != blocks_.end() && !found->second.isOwned && found->second.requested == event.size;
            if (agrees) found.value().isOwned = true;
            break;
        }
        case MemoryAction::SegmentAlloc:
        case MemoryAction::SegmentMap:
            agrees = undoReservation(event, position);
            break;
        case MemoryAction::SegmentFree:
        case MemoryAction::SegmentUnmap:
            agrees = !segments_.pieces().contains(event.address);
            if (agrees)
                segments_.apply(segmentOf(event, action == MemoryAction::SegmentFree
                                                     ? MemoryAction::ExistingSegment
                                                     : MemoryAction::ExistingMapping));
            break;
        default:
            break;
        }
        result_.conflicts += agrees ? 0 : 1;
    }

    Rewound finish() {
        for (const auto& [address, piece] : segments_.pieces()) result_.initialState.push_back(piece);
        for (const auto& [address, block] : blocks_) {
            result_.initialState.push_back(
                {.address = address,
                 .size = block.size,
                 .requested = block.requested,
                 .stream = block.stream,
                 .stack = block.stack,
                 .action = block.isOwned ? MemoryAction::ExistingBlock : MemoryAction::ExistingPending});
        }
        return std::move(result_);
    }

private:
    struct Block {
        std::int64_t size, requested;
        std::uint64_t stream;
        StackId stack;
        bool isOwned; // A tensor still owns the block.
    };

    MemoryEvent segmentOf(const Event& event, MemoryAction action) const {
        return {.address = event.address,
                .size = event.size,
                .stream = snapshot_.streams[event.stream],
                .action = action,
                .pool = event.pool};
    }

    bool undoAllocation(const Event& event, std::size_t position) {
        const auto found = blocks_.find(event.address);
        if (found == blocks_.end() || !found->second.isOwned || found->second.requested != event.size)
            return false;
        if (found->second.size != kUnknown) result_.survivors.emplace_back(position, found->second.size);
        blocks_.erase(found);
        return true;
    }

    bool undoReservation(const Event& event, std::size_t position) {
        const MemoryEvent* piece = segments_.pieceAt(event.address);
        if (piece == nullptr) return event.size == 0;
        if (event.action == MemoryAction::SegmentAlloc &&
            (piece->address != event.address || piece->size != event.size))
            return false;
        if (piece->pool != 0) result_.pools[position] = piece->pool;
        segments_.apply(segmentOf(event, MemoryAction::SegmentUnmap));
        return true;
    }

    const Snapshot& snapshot_;
    HashMap<std::uint64_t, Block> blocks_;
    SegmentSet segments_;
    Rewound result_;
};

} // namespace

[[gnu::flatten]] Rewound rewind(const Snapshot& snapshot, const Device& device, const History& history) {
    Rewinder rewinder(snapshot, device);
    for (std::size_t i = history.size(); i-- > 0;) rewinder.undo(history[i], history.actionAt(i), i);
    return rewinder.finish();
}

} // namespace vramscope::snapshot
