// Two sums that close, at a census: a device as nvidia-smi shows it, and the host against its limit.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

struct Account {
    enum class Kind : std::uint8_t {
        Tensors,
        Cache,   // PyTorch has reserved it, and no tensor uses it.
        Library, // It took this from the driver while we watched.
        Pinned,
        SharedMemory,
        Untouched, // Below zero: tensors that were never written to take no pages yet.
        RestOfProcess,
        Workers,
        OtherProcess,
        FileCache,
        Remainder,
        Count
    };
    struct Part {
        Kind kind;
        std::int64_t bytes;
        std::string name;        // Of a library or a process.
        std::int64_t number = 0; // A process's id, or how many workers.
    };

    MemorySpace space;
    std::int64_t used = 0, capacity = 0;
    bool isOfCgroup = false;
    bool knowsOwnProcess = true; // Otherwise the remainder has the rest of it, and all other processes.
    std::vector<Part> parts;     // They add up to `used`.
};

/// Nothing if the system said nothing about that space.
std::optional<Account> accountOf(const Recording& recording, CensusId census, MemorySpace space);
/// Those of all spaces, devices first.
std::vector<Account> accountsAt(const Recording& recording, CensusId census);

} // namespace vramscope
