#include "core/torch/segment_set.h"

namespace vramscope {

MemoryAction asExisting(MemoryAction reservation) {
    const bool isMapped =
        reservation == MemoryAction::SegmentMap || reservation == MemoryAction::ExistingMapping;
    return isMapped ? MemoryAction::ExistingMapping : MemoryAction::ExistingSegment;
}

const MemoryEvent* SegmentSet::pieceAt(std::uint64_t address) const {
    const auto next = pieces_.upper_bound(address);
    if (next == pieces_.begin()) return nullptr;
    const MemoryEvent& piece = std::prev(next)->second;
    return address - piece.address < static_cast<std::uint64_t>(piece.size) ? &piece : nullptr;
}

void SegmentSet::apply(const MemoryEvent& event) {
    const std::uint64_t end = event.address + static_cast<std::uint64_t>(event.size);
    switch (event.action) {
    case MemoryAction::Baseline:
        return pieces_.clear();
    case MemoryAction::ExistingSegment:
    case MemoryAction::ExistingMapping:
    case MemoryAction::SegmentAlloc:
    case MemoryAction::SegmentMap:
        pieces_[event.address] = event;
        return;
    case MemoryAction::SegmentFree:
    case MemoryAction::SegmentUnmap:
        for (auto next = pieces_.lower_bound(end); next != pieces_.begin(); next = pieces_.lower_bound(end)) {
            MemoryEvent piece = std::prev(next)->second;
            const std::uint64_t pieceEnd = piece.address + static_cast<std::uint64_t>(piece.size);
            if (pieceEnd <= event.address) break;
            pieces_.erase(piece.address);
            if (piece.address < event.address) {
                (pieces_[piece.address] = piece).size =
                    static_cast<std::int64_t>(event.address - piece.address);
            }
            piece.address = end;
            piece.size = static_cast<std::int64_t>(pieceEnd - end);
            if (pieceEnd > end) pieces_[end] = piece;
        }
        return;
    default:
        return;
    }
}

} // namespace vramscope
