#pragma once

#include <map>

#include "core/store/tables/tables.h"

namespace vramscope {

/// The action that describes, in a baseline, the piece that `reservation` made.
MemoryAction asExisting(MemoryAction reservation);

/// The reserved stretches of a device's addresses. Expandable segments are unmapped in other pieces than they
/// were mapped in, so a release may cut a piece in two.
class SegmentSet {
public:
    /// Ignores events that are not about segments.
    void apply(const MemoryEvent& event);
    /// By address: the event that reserved each piece, with the piece's own address and size.
    const std::map<std::uint64_t, MemoryEvent>& pieces() const { return pieces_; }
    /// Null if the address is not reserved.
    const MemoryEvent* pieceAt(std::uint64_t address) const;

private:
    std::map<std::uint64_t, MemoryEvent> pieces_;
};

} // namespace vramscope
