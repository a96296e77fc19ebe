#include "capture/agent/torch/cpu_memory_hooks.h"

#include "capture/agent/python/places.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/hot_data.h"
#include "capture/agent/runtime/young_blocks.h"
#include "capture/agent/torch/census.h"

namespace vramscope::agent::cpu_memory_hooks {
namespace {

using protocol::Memory;

constexpr const char* kAlloc = "_ZN3c109alloc_cpuEm";
constexpr const char* kFree = "_ZN3c108free_cpuEPv";

VRAMSCOPE_HOT_DATA void* (*realAlloc)(std::size_t) = nullptr;
VRAMSCOPE_HOT_DATA void (*realFree)(void*) = nullptr;
bool installed = false;

/// Whether the young blocks must hear of a change first. Their queue can hold one from just before a sample.
bool concernsYoungBlocks() {
    return memoryMode.load(std::memory_order_acquire) == MemoryMode::Totals ||
           !young_blocks::cpuQueue.isEmpty();
}

[[gnu::noinline]] void recordInFull(Memory::Action action, std::uint64_t address, std::size_t size) {
    const auto bytes = static_cast<std::int64_t>(size);
    Memory event{.address = address, .size = bytes, .requested = bytes, .action = action};
    if (concernsYoungBlocks() && young_blocks::take(event)) return;
    withLog([&event](ThreadLog& log) {
        event.stack = Places::stackOf(log);
        log.write(event);
    });
}

[[gnu::hot, gnu::noinline, gnu::flatten]] void recordBlock(std::uint64_t address, std::size_t size) {
    if (size > UINT32_MAX || concernsYoungBlocks()) [[unlikely]]
        return recordInFull(Memory::Alloc, address, size);
    withLog([=](ThreadLog& log) {
        log.write(protocol::CpuBlock{address, static_cast<std::uint32_t>(size), Places::stackOf(log)});
    });
}

[[gnu::hot, gnu::noinline, gnu::flatten]] void recordFree(std::uint64_t address) {
    if (concernsYoungBlocks()) [[unlikely]]
        return recordInFull(Memory::Free, address, 0);
    withLog([=](ThreadLog& log) { log.write(protocol::CpuFree{address, Places::stackOf(log)}); });
}

// Marked as cold, it makes GCC move the end of every allocation to another page.
[[gnu::noinline]] void onFailure(std::size_t size) {
    if (size == 0) return;
    recordInFull(Memory::OutOfMemory, 0, size);
    withoutThrowing(census::onOutOfMemory);
}

[[gnu::hot, gnu::flatten]] void* onAlloc(std::size_t size) {
    if (memoryMode.load(std::memory_order_relaxed) == MemoryMode::Off) [[unlikely]]
        return realAlloc(size);
    // This records a failure on the way out, so that its exception passes through untouched.
    struct Attempt {
        ~Attempt() {
            if (block == nullptr) onFailure(size);
        }
        std::size_t size;
        void* block;
    } attempt{size, nullptr};
    attempt.block = realAlloc(size);
    const auto address = reinterpret_cast<std::uintptr_t>(attempt.block);
    if (address != 0 && size != 0 && !young_blocks::cpuQueue.push(address, size)) recordBlock(address, size);
    return attempt.block;
}

// The free is recorded before it is made, or another thread could record an allocation at this address ahead
// of us.
[[gnu::hot, gnu::flatten]] void onFree(void* block) {
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    if (address != 0 && !young_blocks::cpuQueue.push(address, 0) &&
        memoryMode.load(std::memory_order_relaxed) != MemoryMode::Off)
        recordFree(address);
    realFree(block);
}

} // namespace

bool areInstalled() {
    return installed;
}

void install(const Library& c10) {
    installed = c10.bind(realAlloc, kAlloc) && c10.bind(realFree, kFree) &&
                c10.redirect(kFree, reinterpret_cast<void*>(onFree)) &&
                c10.redirect(kAlloc, reinterpret_cast<void*>(onAlloc));
    if (!installed) notify(protocol::Notice::CpuMemory, {"cpu_hidden"});
}

} // namespace vramscope::agent::cpu_memory_hooks
