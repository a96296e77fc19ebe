#include "capture/agent/runtime/exit_watch.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "capture/agent/runtime/fork_guard.h"
#include "capture/agent/runtime/library.h"
#include "capture/agent/runtime/safe_read.h"
#include "capture/processor/processor.h"

namespace vramscope::agent::exit_watch {
namespace {

std::atomic<void (*)(int)> exitHandler = nullptr;

} // namespace

void setHandler(void (*handler)(int)) {
    exitHandler = handler;
}

void renew() {
    const std::lock_guard lock(forkGuard());
    on_exit([](int status, void*) { exitHandler.load()(status); }, nullptr);
}

// glibc does not tell whether exit() has begun. But exit() never returns, so a return address inside it is on
// the stack only while it runs.
bool hasBegun() {
    constexpr std::uintptr_t kPage = 4096, kDepthToSearch = 128 << 10;
    const auto libc = Library::find("libc.so");
    const auto* stackEnd = static_cast<const std::uintptr_t*>(globalSymbol("__libc_stack_end"));
    Dl_info place{};
    void* entry = nullptr;
    if (!libc || stackEnd == nullptr || dladdr1(libc->symbol("exit"), &place, &entry, RTLD_DL_SYMENT) == 0 ||
        entry == nullptr)
        return false;
    const auto start = reinterpret_cast<std::uintptr_t>(place.dli_saddr);
    const std::uintptr_t end = start + static_cast<const ElfW(Sym)*>(entry)->st_size;
    const auto isInside = [=](std::uintptr_t address) { return address > start && address <= end; };
    std::array<std::uintptr_t, kPage / sizeof(std::uintptr_t)> words{};
    for (std::uintptr_t depth = kPage; depth <= kDepthToSearch; depth += kPage) {
        if (!readSafely(words.data(), kPage, *stackEnd - depth)) return false;
        if (std::ranges::any_of(words, isInside, processor::withoutSignature)) return true;
    }
    return false;
}

} // namespace vramscope::agent::exit_watch
