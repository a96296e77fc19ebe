#include "capture/agent/cuda/library_memory.h"

#include <cupti_driver_cbid.h>
#include <link.h>
#include <unwind.h>

#include <map>
#include <mutex>

#include "capture/agent/python/places.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent::library_memory {
namespace {

using protocol::Memory;

enum class Effect : std::uint8_t {
    Allocates,
    AllocatesRows,
    Pins,
    Registers,
    Frees,
    Creates,
    Retains,
    Maps,
    Unmaps
};

struct Watched {
    CUpti_CallbackId id;
    Effect effect;
    const char* name;
};

#define VRAMSCOPE_WATCH(name, effect)                         \
    Watched {                                                 \
        CUPTI_DRIVER_TRACE_CBID_##name, Effect::effect, #name \
    }
constexpr std::array kWatched{
    VRAMSCOPE_WATCH(cuMemAlloc_v2, Allocates),
    VRAMSCOPE_WATCH(cuMemAllocManaged, Allocates),
    VRAMSCOPE_WATCH(cuMemAllocAsync, Allocates),
    VRAMSCOPE_WATCH(cuMemAllocAsync_ptsz, Allocates),
    VRAMSCOPE_WATCH(cuMemAllocFromPoolAsync, Allocates),
    VRAMSCOPE_WATCH(cuMemAllocFromPoolAsync_ptsz, Allocates),
    VRAMSCOPE_WATCH(cuMemAllocPitch_v2, AllocatesRows),
    VRAMSCOPE_WATCH(cuMemHostAlloc, Pins),
    VRAMSCOPE_WATCH(cuMemAllocHost_v2, Pins),
    VRAMSCOPE_WATCH(cuMemHostRegister_v2, Registers),
    VRAMSCOPE_WATCH(cuMemFree_v2, Frees),
    VRAMSCOPE_WATCH(cuMemFreeAsync, Frees),
    VRAMSCOPE_WATCH(cuMemFreeAsync_ptsz, Frees),
    VRAMSCOPE_WATCH(cuMemFreeHost, Frees),
    VRAMSCOPE_WATCH(cuMemHostUnregister, Frees),
    VRAMSCOPE_WATCH(cuMemCreate, Creates),
    VRAMSCOPE_WATCH(cuMemRetainAllocationHandle, Retains),
    VRAMSCOPE_WATCH(cuMemRelease, Frees),
    VRAMSCOPE_WATCH(cuMemMap, Maps),
    VRAMSCOPE_WATCH(cuMemUnmap, Unmaps),
};
#undef VRAMSCOPE_WATCH

/// Physical memory lives until its handle is released and all its mappings are gone.
struct Books {
    struct Allocation {
        std::int16_t device;
        int users = 1;
    };

    std::mutex mutex;                                 // Held only around the maps.
    std::map<std::uintptr_t, Allocation> allocations; // By address or handle.
    std::map<std::uintptr_t, std::uintptr_t> handleAt;
};
Books* known = new Books;

// dladdr would take the loader's main lock, which a thread may hold while it waits for the driver.
std::string libraryAt(std::uintptr_t address) {
    std::pair<std::uintptr_t, const char*> search{address, nullptr};
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* data) {
            auto& [wanted, path] = *static_cast<decltype(search)*>(data);
            for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
                if (segment.p_type == PT_LOAD && wanted - info->dlpi_addr - segment.p_vaddr < segment.p_memsz)
                    path = info->dlpi_name;
            }
            return path != nullptr ? 1 : 0;
        },
        &search);
    return search.second == nullptr ? "" : *search.second == '\0' ? "(the program)" : search.second;
}

std::string_view fileNameIn(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

/// The first on the stack that is neither ours nor part of CUDA's own way in.
std::string callingLibrary() {
    struct Trace {
        std::array<std::uintptr_t, 32> addresses{};
        std::size_t count = 0;
    } trace;
    _Unwind_Backtrace(
        [](_Unwind_Context* context, void* data) {
            auto& frames = *static_cast<Trace*>(data);
            frames.addresses[frames.count++] = _Unwind_GetIP(context) - 1;
            return frames.count < frames.addresses.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
        },
        &trace);
    for (std::size_t i = 0; i < trace.count; ++i) {
        std::string path = libraryAt(trace.addresses[i]);
        const auto isOnTheWay = [name = fileNameIn(path)](const char* start) {
            return name.starts_with(start);
        };
        if (!path.empty() &&
            std::ranges::none_of(std::array{"libvramscope-agent", "libcuda.so", "libcudart", "libcupti"},
                                 isOnTheWay))
            return path;
    }
    return "(unknown library)";
}

void allocate(const Watched& call, std::uintptr_t key, std::uint64_t bytes, std::int16_t device) {
    const std::string library = callingLibrary();
    if (fileNameIn(library) == "libc10_cuda.so") return; // Those are the allocator's segments.
    if (device == Memory::kCpu && fileNameIn(library) == "libtorch_cuda.so" && torchCountsPinned) {
        torchsPinnedHasChanged = true;
        return;
    }
    {
        const std::lock_guard lock(known->mutex);
        known->allocations[key] = {device};
    }
    withEventLog([&](ThreadLog& log) {
        const protocol::StackNode frame{++log.channel().lastStack, Places::stackOf(log), log.intern(library),
                                        log.intern(call.name), 0};
        const auto size = static_cast<std::int64_t>(bytes);
        log.write(frame);
        log.write(Memory{.address = key,
                         .size = size,
                         .requested = size,
                         .stack = frame.id,
                         .device = device,
                         .action = Memory::LibraryAlloc});
    });
}

/// The mutex must be held.
void changeUsers(std::uintptr_t key, int change) {
    const auto found = known->allocations.find(key);
    if (found == known->allocations.end() || (found->second.users += change) > 0) return;
    const Memory freed{.address = key, .device = found->second.device, .action = Memory::LibraryFree};
    known->allocations.erase(found);
    withEventLog([&freed](ThreadLog& log) { log.write(freed); });
}

void apply(const Watched& call, const CUpti_CallbackData& data) {
    // Each of the parameters that we read takes a word.
    const auto* parameters = static_cast<const std::uintptr_t*>(data.functionParams);
    const auto result = [parameters](int index) {
        return *reinterpret_cast<const std::uintptr_t*>(parameters[index]);
    };
    const auto deviceOfContext = [&data] {
        std::uint32_t device = 0;
        if (cupti.getDeviceId != nullptr) cupti.getDeviceId(data.context, &device);
        return static_cast<std::int16_t>(device);
    };
    switch (call.effect) {
    case Effect::Allocates:
        return allocate(call, result(0), parameters[1], deviceOfContext());
    case Effect::AllocatesRows:
        return allocate(call, result(0), result(1) * parameters[3], deviceOfContext());
    case Effect::Pins:
        return allocate(call, result(0), parameters[1], Memory::kCpu);
    case Effect::Registers:
        return allocate(call, parameters[0], parameters[1], Memory::kCpu);
    case Effect::Creates: {
        const CUmemLocation& place = reinterpret_cast<const CUmemAllocationProp*>(parameters[2])->location;
        return allocate(
            call, result(0), parameters[1],
            place.type == CU_MEM_LOCATION_TYPE_DEVICE ? static_cast<std::int16_t>(place.id) : Memory::kCpu);
    }
    default:
        break;
    }
    const std::lock_guard lock(known->mutex);
    if (call.effect == Effect::Retains) return changeUsers(result(0), 1);
    if (call.effect == Effect::Maps && known->allocations.contains(parameters[3])) {
        known->handleAt[parameters[0]] = parameters[3];
        changeUsers(parameters[3], 1);
    } else if (call.effect == Effect::Unmaps) {
        auto& mappings = known->handleAt;
        for (auto each = mappings.lower_bound(parameters[0]);
             each != mappings.end() && each->first - parameters[0] < parameters[1];
             each = mappings.erase(each))
            changeUsers(each->second, -1);
    } else if (call.effect == Effect::Frees) {
        const bool isOfHost = call.id == CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost ||
                              call.id == CUPTI_DRIVER_TRACE_CBID_cuMemHostUnregister;
        if (isOfHost) torchsPinnedHasChanged = true;
        changeUsers(parameters[0], -1);
    }
}

} // namespace

void start(void (*enable)(CUpti_CallbackId)) {
    {
        const std::lock_guard lock(known->mutex);
        known->allocations.clear();
        known->handleAt.clear();
    }
    for (const Watched& call : kWatched) enable(call.id);
}

void onCall(CUpti_CallbackId id, const CUpti_CallbackData& call) {
    const auto* watched = std::ranges::find(kWatched, id, &Watched::id);
    if (isWanted && watched != kWatched.end() && call.functionParams != nullptr)
        withoutThrowing([&] { apply(*watched, call); });
}

void abandon() {
    known = new Books; // Another thread may have held its mutex.
}

} // namespace vramscope::agent::library_memory
