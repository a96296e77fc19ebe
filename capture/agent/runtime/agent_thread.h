#pragma once

#include <pthread.h>

#include <csignal>

namespace vramscope::agent {

/// Starts a detached thread that never receives the job's signals.
inline bool startThread(const char* name, void (*body)()) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto enter = [](void* function) -> void* {
        reinterpret_cast<void (*)()>(function)();
        return nullptr;
    };
    pthread_t thread{};
    const bool started = pthread_create(&thread, nullptr, enter, reinterpret_cast<void*>(body)) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

} // namespace vramscope::agent
