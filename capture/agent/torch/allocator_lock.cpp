#include "capture/agent/torch/allocator_lock.h"

#include <pthread.h>

#include <atomic>
#include <cerrno>

#include "capture/agent/python/api.h"

namespace vramscope::agent::allocator_lock {
namespace {

constexpr int kTriesInBriefTurn = 250;

std::atomic<bool> installed = false;
std::atomic<pthread_t> asker = 0;
Turn* askersTurn = nullptr;

// Only the devices' mutexes are recursive. The others guard a few instructions, and are taken under those.
int onLock(pthread_mutex_t* mutex) {
    if (asker.load(std::memory_order_relaxed) != pthread_self() ||
        (mutex->__data.__kind & 3) != PTHREAD_MUTEX_RECURSIVE || !python::holdsGil())
        return pthread_mutex_lock(mutex);
    for (int tries = 1;; ++tries) {
        const int result = pthread_mutex_trylock(mutex);
        // An error becomes an exception of our own call.
        if (result != EBUSY || askersTurn->isInterrupted() ||
            (askersTurn->isBrief() && tries == kTriesInBriefTurn))
            return result;
        askersTurn->yield();
    }
}

} // namespace

bool install(const Library& c10Cuda) {
    return installed = c10Cuda.redirect("pthread_mutex_lock", reinterpret_cast<void*>(onLock));
}

bool isInstalled() {
    return installed;
}

WithoutWaiting::WithoutWaiting(Turn& turn) {
    askersTurn = &turn;
    asker = pthread_self();
}

WithoutWaiting::~WithoutWaiting() {
    asker = 0;
}

} // namespace vramscope::agent::allocator_lock
