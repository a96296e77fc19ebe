#include "capture/agent/torch/cuda_baseline.h"

#include "capture/agent/cuda/driver.h"
#include "capture/agent/python/api.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/torch/cuda_memory_hooks.h"

namespace vramscope::agent::cuda_baseline {
namespace {

using protocol::Memory;
using python::Object;

bool cudaIsInUse() {
    return Object::imported("torch.cuda").attribute("_initialized").isTrue();
}

Object takeSnapshot() {
    const Object function = Object::imported("torch._C").attribute("_cuda_memorySnapshot");
    cuda_memory_hooks::markSnapshots(true);
    // The newest signature first: it can leave out the job's own history, which may be large.
    Object snapshot = function.callWith("((iii))", 0, 0, 0);
    if (!snapshot) snapshot = function.callWith("((ii))", 0, 0);
    if (!snapshot) snapshot = function.call();
    cuda_memory_hooks::markSnapshots(false);
    return snapshot;
}

void sendSegment(const Object& segment) {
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

void sendBlocks() {
    if (!cudaIsInUse() || !cuda_memory_hooks::attachTracker()) return;
    const Object snapshot = takeSnapshot();
    if (const Object settings = snapshot.item("allocator_settings").item("PYTORCH_CUDA_ALLOC_CONF"))
        emit(protocol::Fact{protocol::Fact::AllocConf}, settings.text());
    const Object segments = snapshot.item("segments");
    for (std::size_t i = 0, count = segments.listSize(); i < count; ++i) sendSegment(segments.listItem(i));
    for (int device = 0, count = cuda_driver::deviceCount(); device < count; ++device) {
        emit(Memory{.device = static_cast<std::int16_t>(device),
                    .action = segments ? Memory::BaselineEnd : Memory::BaselineFailed});
    }
}

void sendRetryCounts() {
    if (!cudaIsInUse()) return;
    const Object statistics = Object::imported("torch._C").attribute("_cuda_memoryStats");
    for (int device = 0, count = cuda_driver::deviceCount(); device < count; ++device) {
        if (const auto retries = statistics.callWith("(i)", device).item("num_alloc_retries").integer()) {
            emit(Memory{
                .size = *retries, .device = static_cast<std::int16_t>(device), .action = Memory::RetryCount});
        }
    }
}

} // namespace vramscope::agent::cuda_baseline
