#include "core/ingest/memory_ledger.h"

#include <utility>

#include "core/ingest/event_relay.h"

namespace vramscope {

void MemoryLedger::start() {
    started_ = true;
    writeBaseline(0);
}

void MemoryLedger::markEmpty() {
    knowsAllBlocks_ = true;
    reserved_ = 0;
    retryCount_ = 0;
}

[[gnu::always_inline]] inline void MemoryLedger::putTotals(MemoryTotals& totals) const {
    const bool isReported = reportedAllocated_ != kUnknown;
    const std::int64_t allocated = isReported ? reportedAllocated_ : liveBytes_ + young_.allocated;
    totals = {allocated, allocated + pendingBytes_ + young_.active - young_.allocated, reserved_,
              requestedBytes_ + young_.requested};
    if (isReported && !knowsAllBlocks_) totals.active = totals.requested = kUnknown;
}

[[gnu::always_inline]] inline void MemoryLedger::complete(MemoryEvent& row, const Block* freed) const {
    row.time = lastTime_;
    putTotals(row.totals);
    if (freed == nullptr) return;
    row.size = freed->size;
    row.requested = freed->requested;
    row.origin = freed->origin;
}

[[gnu::always_inline]] inline MemoryEventId MemoryLedger::write(const MemoryEvent& event,
                                                                const Block* freed) {
    if (!started_) return {};
    lastTime_ = std::max(event.time, lastTime_);
    if (relay_ != nullptr) {
        // Changing a row and then copying it stalls the processor, so it is completed in its place.
        complete(relay_->add(event), freed);
        return relay_->latest();
    }
    MemoryEvent row = event;
    complete(row, freed);
    return store_->add(space_, row);
}

MemoryEventId MemoryLedger::write(Timestamp time, std::uint64_t address, const Block& block,
                                  MemoryAction action) {
    return write({time,
                  address,
                  block.size,
                  block.requested,
                  block.stream,
                  {},
                  block.stack,
                  {},
                  block.origin,
                  action,
                  block.category});
}

[[gnu::always_inline]] inline void MemoryLedger::forget(Blocks::iterator block) {
    liveBytes_ -= block->second.size;
    requestedBytes_ -= block->second.requested;
    live_.erase(block);
}

[[gnu::always_inline]] inline void MemoryLedger::addBlock(const MemoryEvent& event) {
    auto [entry, isNew] = live_.try_emplace(event.address);
    if (!isNew) [[unlikely]] {
        const Block vanished = entry->second;
        forget(entry);
        write(event.time, event.address, vanished, MemoryAction::Vanished);
        entry = live_.try_emplace(event.address).first;
    }
    const std::int64_t requested = event.requestedOrSize();
    liveBytes_ += event.size;
    requestedBytes_ += requested;
    entry.value() = {event.size, requested, event.stream, write(event), started_ ? StackId() : event.stack};
}

[[gnu::always_inline]] inline void MemoryLedger::free(const MemoryEvent& event) {
    if (isBaselineOpen_) {
        staleItems_[event.address] = SIZE_MAX;
    } else if (!baseline_.empty()) {
        staleItems_[event.address] = baseline_.size();
    }
    Block block{event.size, event.requested, event.stream, event.origin};
    if (const auto found = live_.find(event.address); found != live_.end()) {
        block.size = found->second.size;
        block.requested = found->second.requested;
        block.origin = found->second.origin;
        forget(found);
    } else if (reportedAllocated_ == kUnknown) {
        return; // It was never counted, so the total stays.
    }
    if (event.action == MemoryAction::FreeRequested && pending_.emplace(event.address, Block(block)).second)
        pendingBytes_ += block.size;
    write(event, &block);
}

void MemoryLedger::completeFree(const MemoryEvent& event) {
    const auto found = pending_.find(event.address);
    if (found == pending_.end()) return;
    const Block block = found->second;
    pending_.erase(found);
    pendingBytes_ -= block.size;
    write(event, &block);
}

void MemoryLedger::apply(const MemoryEvent& change) {
    if (baselinePoint_) return heldBack_.push_back(change);
    if (change.totals.allocated != kUnknown) reportedAllocated_ = change.totals.allocated;
    if (change.totals.reserved != kUnknown) reserved_ = change.totals.reserved;
    switch (change.action) {
    case MemoryAction::Alloc:
        return addBlock(change);
    case MemoryAction::Free:
    case MemoryAction::FreeRequested:
        return free(change);
    case MemoryAction::FreeCompleted:
        return completeFree(change);
    case MemoryAction::SegmentAlloc:
    case MemoryAction::SegmentMap:
    case MemoryAction::SegmentFree:
    case MemoryAction::SegmentUnmap: {
        if (reserved_ == kUnknown) return; // Nothing is known yet; the baseline will include it.
        segments_.apply(change);
        const bool grows =
            change.action == MemoryAction::SegmentAlloc || change.action == MemoryAction::SegmentMap;
        reserved_ = std::max<std::int64_t>(0, reserved_ + (grows ? change.size : -change.size));
        if (!isFolding_) break;
        hasFoldedSegments_ = true;
        MemoryTotals now;
        putTotals(now);
        return widenExtremes(now, now);
    }
    case MemoryAction::OutOfMemory:
        settle(change.time);
        break;
    default:
        break;
    }
    write(change);
}

void MemoryLedger::setRetryCount(Timestamp time, std::int64_t total) {
    const std::int64_t before = std::exchange(retryCount_, total).value_or(total);
    const std::int64_t retries = total >= before ? total - before : total;
    store_->metadata().devices[space_].countsRetries = true;
    if (retries > 0) apply({.time = time, .size = retries, .action = MemoryAction::Retry});
}

void MemoryLedger::markBaselinePoint(Timestamp time) {
    abandonBaseline();
    baselinePoint_ = time;
}

void MemoryLedger::openBaseline() {
    abandonBaseline();
    isBaselineOpen_ = true;
}

void MemoryLedger::endBaseline(Timestamp time, bool isExact) {
    if (isExact && !baselinePoint_) return abandonBaseline(); // Its start was lost, and perhaps more.
    time = std::exchange(baselinePoint_, std::nullopt).value_or(time);

    Blocks before = std::exchange(live_, {});
    pending_.clear();
    segments_ = {};
    liveBytes_ = requestedBytes_ = pendingBytes_ = 0;
    if (isExact) reserved_ = 0;
    for (std::size_t index = 0; index < baseline_.size(); ++index) {
        const MemoryEvent& item = baseline_[index];
        if (const auto stale = staleItems_.find(item.address);
            stale != staleItems_.end() && index < stale->second)
            continue;
        Block block{item.size, item.requested, item.stream, {}, item.stack};
        if (item.action == MemoryAction::ExistingSegment || item.action == MemoryAction::ExistingMapping) {
            segments_.apply(item);
            reserved_ += item.size;
        } else if (item.action == MemoryAction::ExistingPending) {
            pending_[item.address] = block;
            pendingBytes_ += item.size;
        } else {
            const auto known = before.find(item.address);
            if (known != before.end() && known->second.size == item.size) {
                block.origin = known->second.origin;
                before.erase(known);
            }
            live_.emplace(item.address, block);
        }
    }
    std::vector<std::pair<std::uint64_t, Block>> vanished;
    for (const auto& entry : before) {
        if (isExact || entry.second.isDoubtful || !live_.insert(entry).second) vanished.push_back(entry);
    }
    for (const auto& [address, block] : live_) {
        liveBytes_ += block.size;
        requestedBytes_ += block.requested;
    }
    reportedAllocated_ = isExact ? liveBytes_ : kUnknown;
    knowsAllBlocks_ = true;

    writeBaseline(time);
    for (const auto& [address, block] : vanished) write(time, address, block, MemoryAction::Vanished);
    abandonBaseline();
}

void MemoryLedger::writeBaseline(Timestamp time) {
    // A device that the job can see but does not use stays out of the recording.
    if (live_.empty() && pending_.empty() && segments_.pieces().empty() && reserved_ <= 0 &&
        !store_->current().memory.contains(space_))
        return;
    write({.time = time, .action = MemoryAction::Baseline});
    for (const auto& [address, segment] : segments_.pieces()) {
        write({.time = time,
               .address = address,
               .size = segment.size,
               .stream = segment.stream,
               .action = asExisting(segment.action),
               .pool = segment.pool});
    }
    for (auto [address, block] : pending_) {
        block.origin = {};
        write(time, address, block, MemoryAction::ExistingPending);
    }
    for (auto entry = live_.begin(); entry != live_.end(); ++entry) {
        Block& block = entry.value();
        if (!block.origin) block.origin = write(time, entry.key(), block, MemoryAction::ExistingBlock);
    }
}

void MemoryLedger::categorise(std::uint64_t address, MemoryCategory category) {
    if (const auto found = live_.find(address); found != live_.end()) found.value().category = category;
}

void MemoryLedger::abandonBaseline() {
    baselinePoint_.reset();
    isBaselineOpen_ = false;
    baseline_.clear();
    staleItems_.clear();
    for (const MemoryEvent& change : std::exchange(heldBack_, {})) apply(change);
}

void MemoryLedger::widenExtremes(MemoryTotals high, MemoryTotals low) {
    if (extremes_) high.raiseTo(extremes_->high);
    extremes_.emplace(TotalsExtent{
        .low = extremes_ && extremes_->low.allocated < low.allocated ? extremes_->low : low, .high = high});
}

void MemoryLedger::applyYoung(const Young& young) {
    young_ = young.now;
    if (young.allAllocated != kUnknown) reportedAllocated_ = young.allAllocated;
    if (young.now.reserved != kUnknown) reserved_ = young.now.reserved;
    MemoryTotals high;
    putTotals(high);
    MemoryTotals low = high;
    for (const auto part : {&MemoryTotals::allocated, &MemoryTotals::active, &MemoryTotals::requested}) {
        if (high.*part == kUnknown) continue;
        high.*part += young.most.*part - young.now.*part;
        low.*part = std::max<std::int64_t>(0, low.*part + young.least - young.now.allocated);
    }
    high.reserved = std::max(high.reserved, young.most.reserved);
    widenExtremes(high, low);
}

void MemoryLedger::listYoung(const MemoryEvent& block) {
    writeTotals(block.time);
    MemoryEvent row = block;
    row.time = lastTime_; // All of one list describe the same moment.
    young_.active -= block.size;
    if (block.action == MemoryAction::UnsampledBlock) {
        young_.allocated -= block.size;
        young_.requested -= block.requestedOrSize();
        return addBlock(row);
    }
    if (pending_.emplace(block.address, Block{block.size, block.requested, block.stream}).second)
        pendingBytes_ += block.size;
    write(row);
}

// The highest totals come first, so that the curve runs along them.
void MemoryLedger::writeTotals(Timestamp time) {
    const auto extremes = std::exchange(extremes_, std::nullopt);
    if (!extremes || !started_) return;
    const Timestamp start = std::clamp(time, lastTime_, lastTime_ + 1);
    lastTime_ = std::max(time, lastTime_);
    store_->add(space_, MemoryEvent{.time = start, .totals = extremes->high, .action = MemoryAction::Totals});
    store_->add(space_,
                MemoryEvent{.time = lastTime_, .totals = extremes->low, .action = MemoryAction::Totals});
    write({.time = time, .action = MemoryAction::Totals});
}

void MemoryLedger::settle(Timestamp time) {
    writeTotals(time);
    if (std::exchange(hasFoldedSegments_, false)) writeBaseline(lastTime_);
}

void MemoryLedger::markGap() {
    abandonBaseline();
    knowsAllBlocks_ = false;
    young_ = {0, 0, kUnknown, 0};
    for (auto entry = live_.begin(); entry != live_.end(); ++entry) entry.value().isDoubtful = true;
}

} // namespace vramscope
