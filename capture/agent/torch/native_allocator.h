// The methods of PyTorch's CUDA caching allocator that the agent calls.
#pragma once

#include <functional>
#include <optional>

#include "capture/agent/runtime/library.h"
#include "capture/agent/torch/layout.h"

namespace vramscope::agent {

struct NativeAllocator {
    /// Nothing if the job uses another allocator, or the library has no symbol table.
    static std::optional<NativeAllocator> find(const Library& c10Cuda);

    void* object = nullptr;
    void (*attachTracker)(void*, std::function<void(const torch_layout::TraceEntry&)>) = nullptr;
    /// May be null. An observer is given the device and three sizes.
    void (*attachOomObserver)(
        void*, std::function<void(std::int64_t, std::size_t, std::size_t, std::size_t)>) = nullptr;
    bool (*initialized)(void*) = nullptr;
    void** initSlot = nullptr; // In its vtable. Null unless `initialized` was found too.
    bool entriesNamePools = false;
};

/// Where PyTorch keeps the allocator in use, which the job may replace until CUDA starts. Null if unknown.
void* const* currentAllocatorIn(const Library& c10Cuda);

} // namespace vramscope::agent
