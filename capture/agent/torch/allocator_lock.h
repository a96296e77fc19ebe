// PyTorch's Python functions take a device's allocator mutex with the GIL held, and some allocators, such as
// vLLM's, take the GIL under that mutex. So our calls only ever try the mutex, and give up the GIL between
// tries.
#pragma once

#include "capture/agent/python/turn.h"
#include "capture/agent/runtime/library.h"

namespace vramscope::agent::allocator_lock {

/// False if the library's locking cannot be redirected. The allocator must then not be asked anything.
bool install(const Library& c10Cuda);
bool isInstalled();

/// While it lives, the calling thread never waits for the mutex. A call that cannot get it in time fails.
class WithoutWaiting {
public:
    explicit WithoutWaiting(Turn& turn);
    ~WithoutWaiting();
    WithoutWaiting(const WithoutWaiting&) = delete;
    WithoutWaiting& operator=(const WithoutWaiting&) = delete;
};

} // namespace vramscope::agent::allocator_lock
