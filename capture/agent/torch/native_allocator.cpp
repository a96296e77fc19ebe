#include "capture/agent/torch/native_allocator.h"

#include "capture/elf/symbol_table.h"

namespace vramscope::agent {

void* const* currentAllocatorIn(const Library& c10Cuda) {
    return static_cast<void**>(c10Cuda.symbol("_ZN3c104cuda20CUDACachingAllocator9allocatorE"));
}

// The methods are not exported and their slots move between releases. So we take their addresses from the
// file's symbol table, and trust one only if the allocator in use has it in its vtable.
std::optional<NativeAllocator> NativeAllocator::find(const Library& c10Cuda) {
    void* const* current = currentAllocatorIn(c10Cuda);
    if (current == nullptr || *current == nullptr) return std::nullopt;
    NativeAllocator found{*current};
    void** vtable = *static_cast<void***>(found.object);
    const elf::SymbolTable symbols(c10Cuda.path());
    const auto slotOf = [&](const std::string& method) -> void** {
        constexpr int kMaxSlots = 128;
        const auto offset = symbols.functionStartingWith(
            "_ZN3c104cuda20CUDACachingAllocator6Native22NativeCachingAllocator" + method);
        for (int i = 0; offset && i < kMaxSlots && c10Cuda.contains(vtable + i); ++i) {
            if (reinterpret_cast<std::uintptr_t>(vtable[i]) == c10Cuda.base() + *offset) return vtable + i;
        }
        return nullptr;
    };
    void** tracker = slotOf("27attachAllocatorTraceTrackerESt8functionIFvRK");
    if (tracker == nullptr) return std::nullopt;
    found.attachTracker = reinterpret_cast<decltype(attachTracker)>(*tracker);
    if (void** observer = slotOf("25attachOutOfMemoryObserverESt8functionIFvl"))
        found.attachOomObserver = reinterpret_cast<decltype(attachOomObserver)>(*observer);
    // The function that fills in an entry gained a pair of numbers when the entry did.
    found.entriesNamePools = symbols.hasFunction(
        "_ZN3c104cuda20CUDACachingAllocator6Native22DeviceCachingAllocator12record_traceE", "St4pairIyyE");
    if (void** initialized = slotOf("11initializedEv")) {
        found.initialized = reinterpret_cast<decltype(found.initialized)>(*initialized);
        found.initSlot = slotOf("4initEi");
    }
    return found;
}

} // namespace vramscope::agent
