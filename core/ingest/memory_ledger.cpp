#include "core/ingest/memory_ledger.h"

#include <utility>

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

MemoryEventId MemoryLedger::write(MemoryEvent event) {
    if (!started_) return {};
    event.time = lastTime_ = std::max(event.time, lastTime_);
    const bool isReported = reportedAllocated_ != kUnknown;
    const std::int64_t allocated = isReported ? reportedAllocated_ : liveBytes_;
    event.totals = {allocated, allocated + pendingBytes_, reserved_, requestedBytes_};
    if (isReported && !knowsAllBlocks_) event.totals.active = event.totals.requested = kUnknown;
    return store_.add(device_, event);
}

std::optional<MemoryLedger::Block> MemoryLedger::takeBlock(std::uint64_t address) {
    const auto node = live_.extract(address);
    if (!node) return std::nullopt;
    liveBytes_ -= node.mapped().size;
    requestedBytes_ -= node.mapped().requested;
    return node.mapped();
}

void MemoryLedger::addBlock(const MemoryEvent& event) {
    if (const auto stale = takeBlock(event.address)) {
        write({.time = event.time,
               .address = event.address,
               .size = stale->size,
               .origin = stale->origin,
               .action = MemoryAction::Vanished});
    }
    const std::int64_t requested = event.requested != kUnknown ? event.requested : event.size;
    liveBytes_ += event.size;
    requestedBytes_ += requested;
    live_[event.address] = {event.size, requested, event.stream, write(event)};
}

void MemoryLedger::free(MemoryEvent event) {
    if (const auto block = takeBlock(event.address)) {
        event.size = block->size;
        event.requested = block->requested;
        event.origin = block->origin;
    } else if (reportedAllocated_ == kUnknown) {
        return; // It was never counted, so the total stays.
    }
    if (event.action == MemoryAction::FreeRequested &&
        pending_.emplace(event.address, Block{event.size, event.requested, event.stream, event.origin})
            .second) {
        pendingBytes_ += event.size;
    }
    write(event);
}

void MemoryLedger::completeFree(MemoryEvent event) {
    const auto node = pending_.extract(event.address);
    if (!node) return;
    pendingBytes_ -= node.mapped().size;
    event.size = node.mapped().size;
    event.requested = node.mapped().requested;
    event.origin = node.mapped().origin;
    write(event);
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
        break;
    }
    default:
        break;
    }
    write(change);
}

void MemoryLedger::setRetryCount(Timestamp time, std::int64_t total) {
    const std::int64_t before = std::exchange(retryCount_, total).value_or(total);
    const std::int64_t retries = total >= before ? total - before : total;
    store_.metadata().devices[device_].countsRetries = true;
    if (retries > 0) apply({.time = time, .size = retries, .action = MemoryAction::Retry});
}

void MemoryLedger::markBaselinePoint(Timestamp time) {
    abandonBaseline();
    baselinePoint_ = time;
}

void MemoryLedger::endBaseline(Timestamp time, bool isExact) {
    if (isExact && !baselinePoint_) return abandonBaseline(); // Its start was lost, and perhaps more.
    time = std::exchange(baselinePoint_, std::nullopt).value_or(time);

    Blocks before = std::exchange(live_, {});
    pending_.clear();
    segments_ = {};
    liveBytes_ = requestedBytes_ = pendingBytes_ = 0;
    if (isExact) reserved_ = 0;
    for (const MemoryEvent& item : baseline_) {
        Block block{item.size, item.requested, item.stream};
        if (item.action == MemoryAction::ExistingSegment) {
            segments_.apply(item);
            reserved_ += item.size;
        } else if (item.action == MemoryAction::ExistingPending) {
            pending_[item.address] = block;
            pendingBytes_ += item.size;
        } else {
            const auto known = before.find(item.address);
            if (known != before.end() && known->second.size == item.size)
                block.origin = before.extract(known).mapped().origin;
            live_.emplace(item.address, block);
        }
    }
    if (!isExact)
        std::erase_if(before, [this](const auto& entry) {
            return !entry.second.isDoubtful && live_.insert(entry).second;
        });
    for (const auto& [address, block] : live_) {
        liveBytes_ += block.size;
        requestedBytes_ += block.requested;
    }
    reportedAllocated_ = isExact ? liveBytes_ : kUnknown;
    knowsAllBlocks_ = true;

    writeBaseline(time);
    for (const auto& [address, block] : before) {
        write({.time = time,
               .address = address,
               .size = block.size,
               .origin = block.origin,
               .action = MemoryAction::Vanished});
    }
    abandonBaseline();
}

void MemoryLedger::writeBaseline(Timestamp time) {
    // A device that the job can see but does not use stays out of the recording.
    if (live_.empty() && segments_.pieces().empty() && !store_.current().memory.contains(device_)) return;
    write({.time = time, .action = MemoryAction::Baseline});
    for (const auto& [address, segment] : segments_.pieces()) {
        write({.time = time,
               .address = address,
               .size = segment.size,
               .stream = segment.stream,
               .action = MemoryAction::ExistingSegment});
    }
    for (const auto& [address, block] : pending_) {
        write({time,
               address,
               block.size,
               block.requested,
               block.stream,
               {},
               {},
               {},
               {},
               MemoryAction::ExistingPending});
    }
    for (auto& [address, block] : live_) {
        if (block.origin) continue;
        block.origin = write({time,
                              address,
                              block.size,
                              block.requested,
                              block.stream,
                              {},
                              {},
                              {},
                              {},
                              MemoryAction::ExistingBlock});
    }
}

void MemoryLedger::abandonBaseline() {
    baselinePoint_.reset();
    baseline_.clear();
    for (const MemoryEvent& change : std::exchange(heldBack_, {})) apply(change);
}

void MemoryLedger::markGap() {
    abandonBaseline();
    knowsAllBlocks_ = false;
    for (auto& [address, block] : live_) block.isDoubtful = true;
}

} // namespace vramscope
