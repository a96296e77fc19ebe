#include "capture/agent/torch/callback_lock.h"

#include <pthread.h>

#include <atomic>

#include "capture/agent/runtime/fork_guard.h"

namespace vramscope::agent::callback_lock {
namespace {

std::atomic<pthread_t> searcher = 0;
std::atomic<pthread_mutex_t*> listMutex = nullptr;
int locksSeen = 0;

int onLock(pthread_mutex_t* mutex) {
    if (searcher == pthread_self() && ++locksSeen == 1) listMutex = mutex;
    return pthread_mutex_lock(mutex);
}

} // namespace

// The mutex has no symbol, so we watch which one PyTorch takes to answer a question about the list.
bool find(const Library& torchCpu) {
    bool (*hasCallbacks)() = nullptr;
    if (!torchCpu.bind(hasCallbacks, "_ZN2at18hasGlobalCallbacksEv")) return false;
    const std::lock_guard lock(forkGuard());
    hasCallbacks(); // The first call may do more.
    if (!torchCpu.redirect("pthread_mutex_lock", reinterpret_cast<void*>(onLock))) return false;
    locksSeen = 0;
    searcher = pthread_self();
    hasCallbacks();
    searcher = 0;
    torchCpu.redirect("pthread_mutex_lock", reinterpret_cast<void*>(pthread_mutex_lock));
    if (locksSeen != 1 || !torchCpu.contains(listMutex)) listMutex = nullptr;
    return listMutex != nullptr;
}

void unlockInChild() {
    if (listMutex != nullptr) pthread_mutex_init(listMutex, nullptr);
}

} // namespace vramscope::agent::callback_lock
