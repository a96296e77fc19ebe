#pragma once

#include <mutex>

namespace vramscope::agent {

/// fork() waits for this mutex. We hold it around short calls that take a lock of the loader's or PyTorch's,
/// which would stay locked for ever in a child forked at that moment.
inline std::mutex& forkGuard() {
    static std::mutex mutex;
    return mutex;
}

} // namespace vramscope::agent
