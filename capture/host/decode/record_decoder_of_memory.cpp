// The records of memory: the allocators' events, the tensors that operators use, and samples of usage.
#include <cstring>

#include "capture/host/decode/record_decoder.h"
#include "capture/host/decode/space_of.h"

namespace vramscope {
namespace {

using protocol::Memory;

/// The recording's action for each of the agent's that is a plain change.
std::optional<MemoryAction> changeOf(Memory::Action action) {
    constexpr std::array kChanges{
        MemoryAction::Alloc,         MemoryAction::Free,         MemoryAction::FreeRequested,
        MemoryAction::FreeCompleted, MemoryAction::SegmentAlloc, MemoryAction::SegmentFree,
        MemoryAction::SegmentMap,    MemoryAction::SegmentUnmap, MemoryAction::OutOfMemory};
    static_assert(kChanges.size() == Memory::OutOfMemory + 1);
    return action < kChanges.size() ? std::optional(kChanges[action]) : std::nullopt;
}

std::uint16_t poolNumber(Metadata& metadata, PoolId id) {
    if (id == PoolId()) return 0;
    std::vector<PoolId>& pools = metadata.pools;
    auto found = std::find(pools.begin(), pools.end(), id);
    if (found == pools.end()) found = pools.size() < UINT16_MAX ? pools.insert(found, id) : found - 1;
    return static_cast<std::uint16_t>(found - pools.begin() + 1);
}

} // namespace

void RecordDecoder::handle(const protocol::Tensors& tensors, std::string_view items) {
    protocol::Tensors::Tensor tensor{};
    require(items.size() % sizeof tensor == 0);
    const SliceId op = builder_.calls().currentOperator(thread_);
    for (; op && !items.empty(); items.remove_prefix(sizeof tensor)) {
        std::memcpy(&tensor, items.data(), sizeof tensor);
        const MemorySpace space = spaceOf({.device = tensor.device, .deviceType = tensor.deviceType});
        if (!builder_.store().current().memory.contains(space)) continue;
        builder_.store().add(
            space, TensorUse{now_, tensor.address, op, symbols_.string(tensor.layout), tensor.position,
                             tensors.areResults != 0, tensor.needsGradient != 0});
    }
}

void RecordDecoder::handle(const Memory& memory) {
    const auto isBytes = [](std::int64_t bytes) { return bytes >= kUnknown && bytes <= Store::kMaxBytes; };
    const MemorySpace space = spaceOf(memory);
    require(space.isValid() && isBytes(memory.requested) && isBytes(memory.allocated) &&
            isBytes(memory.reserved));
    // An out-of-memory error often comes from an absurd request.
    require(memory.size >= 0 && (isBytes(memory.size) || memory.action == Memory::OutOfMemory));
    MemoryLedger& ledger = builder_.memory(space);
    MemoryEvent event{.time = now_,
                      .address = memory.address,
                      .size = std::min(memory.size, Store::kMaxBytes),
                      .requested = memory.requested,
                      .stream = memory.stream,
                      .totals = {.allocated = memory.allocated, .reserved = memory.reserved},
                      .stack = symbols_.stack(memory.stack),
                      .op = builder_.calls().currentOperator(thread_),
                      .pool = poolNumber(builder_.metadata(), {memory.pool[0], memory.pool[1]})};
    const auto as = [&event](MemoryAction action) -> const MemoryEvent& {
        event.action = action;
        return event;
    };
    if (space == kCpu && memory.action != Memory::BaselineStart && std::exchange(cpuIsUncertain_, false))
        builder_.setNotice(notice::kCpuEstimate, {{"cpu_estimate"}});
    if (const auto change = changeOf(memory.action)) return ledger.apply(as(*change));
    switch (memory.action) {
    case Memory::RetryCount:
        return ledger.setRetryCount(end_.value_or(now_), memory.size);
    case Memory::BaselinePoint:
        return ledger.markBaselinePoint(now_);
    case Memory::BaselineStart:
        return ledger.openBaseline();
    case Memory::LibraryAlloc:
        return ledger.apply(as(MemoryAction::Alloc));
    case Memory::LibraryFree:
        return ledger.apply(as(MemoryAction::Free));
    case Memory::PinnedTotals:
        return ledger.apply(as(MemoryAction::Baseline));
    case Memory::YoungBlock:
    case Memory::YoungPendingBlock:
        event.op = {};
        return ledger.listYoung(as(memory.action == Memory::YoungBlock ? MemoryAction::UnsampledBlock
                                                                       : MemoryAction::ExistingPending));
    case Memory::BaselineSegment:
        return ledger.addToBaseline(as(MemoryAction::ExistingSegment));
    case Memory::BaselineMapping:
        return ledger.addToBaseline(as(MemoryAction::ExistingMapping));
    case Memory::IsParameter:
        return ledger.categorise(memory.address, MemoryCategory::Parameter);
    case Memory::IsOptimizerState:
        return ledger.categorise(memory.address, MemoryCategory::OptimizerState);
    case Memory::BaselineBlock:
        return ledger.addToBaseline(as(MemoryAction::ExistingBlock));
    case Memory::BaselinePendingBlock:
        return ledger.addToBaseline(as(MemoryAction::ExistingPending));
    case Memory::BaselineEnd:
        return ledger.endBaseline(now_, !space.isHost());
    case Memory::BaselineFailed:
        builder_.setNotice("cuda_baseline", {{"cuda_no_snapshot"}});
        return ledger.abandonBaseline();
    case Memory::DriverAlloc:
    case Memory::DriverFree:
        if (attachedLate_) builder_.setNotice("driver_memory", {{"driver_memory_late"}});
        event.time = std::min(now_, sinceOrigin(memory.happened));
        event.op = {};
        return ledger.apply(
            as(memory.action == Memory::DriverAlloc ? MemoryAction::Alloc : MemoryAction::Free));
    default:
        return require(false);
    }
}

void RecordDecoder::handle(const protocol::YoungTotals& totals) {
    const MemorySpace space = spaceOf({.device = totals.device, .deviceType = totals.deviceType});
    const auto& [now, most] = std::pair(totals.now, totals.most);
    require(space.isValid());
    for (const std::int64_t bytes :
         {now.allocated, now.active, now.requested, most.allocated, most.active, most.requested, totals.least,
          totals.allocated, totals.reserved, totals.mostReserved})
        require(bytes >= kUnknown && bytes <= Store::kMaxBytes);
    builder_.memory(space).applyYoung({{now.allocated, now.active, totals.reserved, now.requested},
                                       {most.allocated, most.active, totals.mostReserved, most.requested},
                                       totals.least,
                                       totals.allocated});
}

void RecordDecoder::handle(const protocol::Usage& usage) {
    require(usage.device >= 0 && usage.device <= INT16_MAX && usage.total >= 0 &&
            usage.total <= Store::kMaxBytes);
    const auto device = cuda(usage.device);
    if (!builder_.store().current().memory.contains(device)) return;
    builder_.metadata().devices[device].capacity = usage.total;
    // The sample comes from another thread, so its time may be ahead of the records read so far.
    builder_.store().add(device, DeviceUsage{std::min(now_, sinceOrigin(usage.time)), usage.used});
}

void RecordDecoder::handle(const protocol::HostSample& sample) {
    if (builder_.store().current().memory.empty()) return;
    builder_.store().add(kCpu, HostUsage{std::min(now_, sinceOrigin(sample.time)), sample.resident,
                                         sample.anonymous, sample.workers});
}

void RecordDecoder::handle(const protocol::CensusPoint& point) {
    builder_.settleMemory(now_);
    if (hasStarted()) censuses_.notePoint(point, end_.value_or(now_));
}

} // namespace vramscope
