#include "capture/agent/torch/cpu_memory_hooks.h"

#include "capture/agent/python/places.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/torch/census.h"

namespace vramscope::agent::cpu_memory_hooks {
namespace {

using protocol::Memory;

constexpr const char* kAlloc = "_ZN3c109alloc_cpuEm";
constexpr const char* kFree = "_ZN3c108free_cpuEPv";

void* (*realAlloc)(std::size_t) = nullptr;
void (*realFree)(void*) = nullptr;
bool installed = false;

[[gnu::hot, gnu::noinline, gnu::flatten]] void record(Memory::Action action, void* address,
                                                      std::size_t size) {
    withLog([&](ThreadLog& log) {
        const auto bytes = static_cast<std::int64_t>(size);
        log.write(Memory{.address = reinterpret_cast<std::uintptr_t>(address),
                         .size = bytes,
                         .requested = bytes,
                         .stack = Places::stackOf(log),
                         .action = action});
    });
}

void* onAlloc(std::size_t size) {
    if (isPaused.load(std::memory_order_relaxed)) return realAlloc(size);
    // Records on the way out, so that an out-of-memory exception passes through untouched.
    struct Outcome {
        ~Outcome() {
            if (size == 0) return;
            record(address != nullptr ? Memory::Alloc : Memory::OutOfMemory, address, size);
            if (address == nullptr) withoutThrowing(census::onOutOfMemory);
        }
        std::size_t size;
        void* address;
    } outcome{size, nullptr};
    outcome.address = realAlloc(size);
    return outcome.address;
}

void onFree(void* address) {
    // The free is recorded before it is made, or another thread could record an allocation at this address
    // ahead of us.
    if (address != nullptr && !isPaused.load(std::memory_order_relaxed)) record(Memory::Free, address, 0);
    realFree(address);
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
