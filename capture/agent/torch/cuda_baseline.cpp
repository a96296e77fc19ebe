#include "capture/agent/torch/cuda_baseline.h"

#include "capture/agent/cuda/driver.h"
#include "capture/agent/cuda/library_memory.h"
#include "capture/agent/python/api.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/young_blocks.h"
#include "capture/agent/torch/allocator_lock.h"
#include "capture/agent/torch/cuda_memory_hooks.h"

namespace vramscope::agent::cuda_baseline {
namespace {

using protocol::Memory;
using python::Object;

/// A snapshot holds the GIL throughout, for about a microsecond for each block.
constexpr std::int64_t kMostBlocks = 25'000;

bool mayAsk() {
    return allocator_lock::isInstalled() && Object::imported("torch.cuda").attribute("_initialized").isTrue();
}

Object statisticsOf(int device) {
    return Object::imported("torch._C").attribute("_cuda_memoryStats").callWith("(i)", device);
}

std::int64_t countBlocks() {
    std::int64_t blocks = 0;
    for (int device = 0, count = cuda_driver::deviceCount(); device < count; ++device) {
        const Object statistics = statisticsOf(device);
        for (const char* kind : {"active", "inactive_split"})
            blocks += statistics.item(kind).item("all").item("current").integer().value_or(0);
    }
    return blocks;
}

void sendSettingsIn(const Object& snapshot) {
    cuda_memory_hooks::sendSettingsVariable();
    if (const Object settings = snapshot.item("allocator_settings").item("PYTORCH_CUDA_ALLOC_CONF"))
        emit(protocol::Fact{protocol::Fact::AllocConf}, settings.text());
}

Object takeSnapshot() {
    const Object function = Object::imported("torch._C").attribute("_cuda_memorySnapshot");
    // The newest signature first: it can leave out the job's own history, which may be large.
    Object snapshot = function.callWith("((iii))", 0, 0, 0);
    if (!snapshot) snapshot = function.callWith("((ii))", 0, 0);
    if (!snapshot) snapshot = function.call();
    return snapshot;
}

void sendSegment(const Object& segment, Turn& turn) {
    const auto number = [](const Object& dict, const char* key) {
        return dict.item(key).integer().value_or(0);
    };
    Memory event{
        .address = static_cast<std::uint64_t>(number(segment, "address")),
        .size = number(segment, "total_size"),
        .stream = static_cast<std::uint64_t>(number(segment, "stream")),
        .device = static_cast<std::int16_t>(number(segment, "device")),
        .action = segment.item("is_expandable").isTrue() ? Memory::BaselineMapping : Memory::BaselineSegment};
    for (const int i : {0, 1})
        event.pool[i] =
            static_cast<std::uint32_t>(segment.item("segment_pool_id").at(i).integer().value_or(0));
    emit(event);
    const Object blocks = segment.item("blocks");
    for (std::size_t i = 0, count = blocks.listSize(); i < count; ++i) {
        turn.goOn(); // Half a baseline is worth nothing, so this only shares the GIL.
        const Object block = blocks.listItem(i);
        const std::string state = block.item("state").text();
        event.size = number(block, "size");
        event.requested = number(block, "requested_size");
        event.action = state == "active_allocated" ? Memory::BaselineBlock : Memory::BaselinePendingBlock;
        if (state != "inactive") emit(event);
        event.address += static_cast<std::uint64_t>(event.size);
    }
}

} // namespace

void sendBlocks(Turn& turn) {
    const allocator_lock::WithoutWaiting guard(turn);
    if (!mayAsk() || !cuda_memory_hooks::attachTracker()) return;
    if (const std::int64_t blocks = countBlocks(); blocks > kMostBlocks) {
        return notify(protocol::Notice::CudaMemory, {"cuda_too_many_blocks", blocks});
    }
    const young_blocks::Suspension suspension;
    cuda_memory_hooks::markSnapshots(true);
    const Object snapshot = takeSnapshot();
    cuda_memory_hooks::markSnapshots(false);
    if (!snapshot && turn.isInterrupted()) return;
    sendSettingsIn(snapshot);
    const Object segments = snapshot.item("segments");
    for (std::size_t i = 0, count = segments.listSize(); i < count; ++i)
        sendSegment(segments.listItem(i), turn);
    for (int device = 0, count = cuda_driver::deviceCount(); device < count; ++device) {
        emit(Memory{.device = static_cast<std::int16_t>(device),
                    .action = segments ? Memory::BaselineEnd : Memory::BaselineFailed});
    }
}

void sendRetryCounts(Turn& turn) {
    const allocator_lock::WithoutWaiting guard(turn);
    for (int device = 0, count = mayAsk() ? cuda_driver::deviceCount() : 0; device < count; ++device) {
        if (const auto retries = statisticsOf(device).item("num_alloc_retries").integer())
            emit(Memory{
                .size = *retries, .device = static_cast<std::int16_t>(device), .action = Memory::RetryCount});
    }
}

void sendPinnedTotals() {
    static bool hasSentAny = false;
    const Object function = Object::imported("torch._C").global("_cuda_hostMemoryStats");
    library_memory::torchCountsPinned = static_cast<bool>(function);
    const Object statistics = mayAsk() ? function.call() : Object();
    const auto current = [&statistics](const char* key) {
        return statistics.item(key).item("current").integer();
    };
    // The first names were those of the device's allocator. Now "allocated" takes in the cache.
    const bool hasFirstNames = current("reserved_bytes").has_value();
    const auto reserved = current(hasFirstNames ? "reserved_bytes" : "allocated_bytes");
    const auto used = current(hasFirstNames ? "allocated_bytes" : "active_bytes");
    if (!reserved || !used || (*reserved == 0 && !hasSentAny)) return;
    hasSentAny = true;
    emit(Memory{.allocated = std::clamp<std::int64_t>(*used, 0, *reserved),
                .reserved = *reserved,
                .action = Memory::PinnedTotals});
}

void sendSettings(Turn& turn, bool mayTakeSnapshot) {
    const allocator_lock::WithoutWaiting guard(turn);
    if (!mayAsk()) return;
    if (const Object settings =
            Object::imported("torch._C").attribute("_accelerator_getAllocatorSettings").call()) {
        emit(protocol::Fact{protocol::Fact::AllocConf}, settings.text());
    } else if (mayTakeSnapshot && countBlocks() <= kMostBlocks) {
        sendSettingsIn(takeSnapshot());
    }
}

} // namespace vramscope::agent::cuda_baseline
