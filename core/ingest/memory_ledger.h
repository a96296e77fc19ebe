// Keeps one device's live blocks and totals, and writes a memory event for each change.
//
// Totals that the allocator reports are taken as they are; the rest follow from the blocks. A baseline is a
// description of every block and segment. It arrives some time after the moment that it describes, so changes
// in between are held back and applied after it.
#pragma once

#include <optional>
#include <vector>

#include "core/base/hash_map.h"
#include "core/store/store.h"
#include "core/torch/segment_set.h"

namespace vramscope {

class EventRelay;

class MemoryLedger {
public:
    MemoryLedger(Store& store, MemorySpace space) : store_(&store), space_(space) {}
    /// Copies a ledger that has not started, and writes to another store from then on.
    MemoryLedger(Store& store, const MemoryLedger& other) : MemoryLedger(other) { store_ = &store; }

    /// Until this is called, changes are only counted. It writes the state that they led to, as a baseline.
    void start();

    /// The device's caching allocator has just been made.
    void markEmpty();
    /// `change` gives the action and what it knows; its `totals` may give `allocated` and `reserved`.
    /// A free may leave the size out.
    void apply(const MemoryEvent& change);
    /// Until it is set back to null, apply() writes through `relay`, and nothing else may be called.
    void writeThrough(EventRelay* relay) { relay_ = relay; }
    /// `total` is the allocator's own count, which the job may reset.
    void setRetryCount(Timestamp time, std::int64_t total);

    /// The coming baseline describes this moment, and not the moment of its arrival.
    void markBaselinePoint(Timestamp time);
    /// The coming baseline is read while the job runs, and may list blocks that are freed from now on.
    void openBaseline();
    /// Takes ExistingSegment, ExistingMapping, ExistingBlock and ExistingPending.
    void addToBaseline(const MemoryEvent& item) { baseline_.push_back(item); }
    /// An exact baseline replaces all that is known. An estimate adds to the blocks that are certainly alive.
    void endBaseline(Timestamp time, bool isExact);
    /// For a block from a baseline. It is too late once the ledger has started.
    void categorise(std::uint64_t address, MemoryCategory category);
    /// After an exact baseline: the changes to come report no totals, so those follow from the blocks.
    void countBlocks() { reportedAllocated_ = kUnknown; }
    /// Gives up on a baseline that is under way.
    void abandonBaseline();
    /// Events were lost, so nothing but the allocator's own totals is certain until the next baseline.
    void markGap();

    /// What the blocks add up to that the agent keeps to itself, between a budget's samples.
    struct Young {
        MemoryTotals now, most; // `reserved` is of all blocks, or unknown.
        std::int64_t least = 0;
        std::int64_t allAllocated = kUnknown; // As the allocator reports it.
    };
    /// While it folds, segments get no rows. Only their state does, at the next settle().
    void fold(bool isOn) { isFolding_ = isOn; }
    void applyYoung(const Young& young);
    /// Takes over one of those blocks, as UnsampledBlock or ExistingPending.
    void listYoung(const MemoryEvent& block);
    /// Writes the highest, lowest and latest totals since the last call, if any have come.
    void writeTotals(Timestamp time);
    /// For a moment at which the agent has listed all its blocks.
    void settle(Timestamp time);

private:
    struct Block {
        std::int64_t size;
        std::int64_t requested;
        std::uint64_t stream;
        MemoryEventId origin;
        StackId stack; // Only of a block that has no row yet.
        bool isDoubtful = false;
        MemoryCategory category = MemoryCategory::Unknown;
    };
    using Blocks = HashMap<std::uint64_t, Block>;

    /// A free takes its sizes and its origin from `freed`.
    MemoryEventId write(const MemoryEvent& event, const Block* freed = nullptr);
    void complete(MemoryEvent& row, const Block* freed) const;
    MemoryEventId write(Timestamp time, std::uint64_t address, const Block& block, MemoryAction action);
    void writeBaseline(Timestamp time);
    void addBlock(const MemoryEvent& event);
    void forget(Blocks::iterator block);
    void free(const MemoryEvent& event);
    void completeFree(const MemoryEvent& event);
    void putTotals(MemoryTotals& totals) const;
    void widenExtremes(MemoryTotals high, MemoryTotals low);

    Store* store_;
    EventRelay* relay_ = nullptr;
    MemorySpace space_;
    Blocks live_;
    Blocks pending_;
    SegmentSet segments_;
    bool started_ = false;
    std::int64_t liveBytes_ = 0;
    std::int64_t requestedBytes_ = 0;
    std::int64_t pendingBytes_ = 0;
    std::int64_t reportedAllocated_ = kUnknown;
    std::int64_t reserved_ = kUnknown;
    bool knowsAllBlocks_ = false;
    std::optional<std::int64_t> retryCount_;
    Timestamp lastTime_ = 0;

    MemoryTotals young_{0, 0, kUnknown, 0};
    std::optional<TotalsExtent> extremes_; // That have no rows yet.
    bool isFolding_ = false, hasFoldedSegments_ = false;

    std::optional<Timestamp> baselinePoint_;
    bool isBaselineOpen_ = false;
    std::vector<MemoryEvent> baseline_;
    std::vector<MemoryEvent> heldBack_;
    // A baseline with no point is made while the job runs, so it may list blocks that have been freed since.
    // For each freed address, this holds how many items had arrived by then.
    HashMap<std::uint64_t, std::size_t> staleItems_;
};

} // namespace vramscope
