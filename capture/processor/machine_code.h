// The code that the injector copies into a job, and the data that this code works on. Each piece finds its
// data kLargestPage bytes after its own start.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <string_view>

#include "capture/processor/system_call.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const char vramscope_loader_start[], vramscope_loader_end[],
    vramscope_completion_start[], vramscope_completion_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace vramscope::processor {

/// A thread's whole program, which loads a library and calls its entry, and the thread's fork handlers. A
/// child forked in the middle of dlopen would have a locked, half-built list of libraries, so forks and the
/// loading take turns.
inline std::string_view loaderCode() {
    return {vramscope_loader_start, vramscope_loader_end};
}

struct LoaderData {
    std::uint64_t dlopen, dlsym, dlerror, pthreadDetach, registerAtfork;
    std::uint64_t thread = 0;
    enum : std::uint64_t { Loading, Loaded, Failed } outcome = Loading;
    std::int32_t forksUnderWay = 0;
    std::int32_t isLoading = 0;
    /// How often forks may still sleep while dlopen runs, all together. They cannot wait for ever, since one
    /// may hold the lock that dlopen waits for.
    std::int32_t forkNapsLeft = 1000;
    timespec nap{0, 2'000'000};
    std::array<char, 16> threadName{"vramscope-load"};
    std::array<char, 88> entry{};
    std::array<char, 832> error{};
    std::array<char, 3072> library{};
};

#define VRAMSCOPE_LOADER_OFFSETS  \
    ".set .Ldlopen, 0\n"          \
    ".set .Ldlsym, 8\n"           \
    ".set .Ldlerror, 16\n"        \
    ".set .LpthreadDetach, 24\n"  \
    ".set .LregisterAtfork, 32\n" \
    ".set .Lthread, 40\n"         \
    ".set .Loutcome, 48\n"        \
    ".set .LforksUnderWay, 56\n"  \
    ".set .LisLoading, 60\n"      \
    ".set .LforkNapsLeft, 64\n"   \
    ".set .Lnap, 72\n"            \
    ".set .LthreadName, 88\n"     \
    ".set .Lentry, 104\n"         \
    ".set .Lerror, 192\n"         \
    ".set .Llibrary, 1024\n"
static_assert(offsetof(LoaderData, thread) == 40 && offsetof(LoaderData, forksUnderWay) == 56 &&
              offsetof(LoaderData, nap) == 72 && offsetof(LoaderData, entry) == 104 &&
              offsetof(LoaderData, error) == 192 && offsetof(LoaderData, library) == 1024);

/// Starts with a system call, for the rest of a transfer. It adds up the counts, and returns from the
/// original call. It leaves the stack alone.
inline std::string_view completionCode() {
    return {vramscope_completion_start, vramscope_completion_end};
}

struct CompletionData {
    std::uint64_t done;
    SystemCall original;
};
static_assert(offsetof(CompletionData, original.number) == 8 &&
              offsetof(CompletionData, original.arguments) == 16 &&
              offsetof(CompletionData, original.returnAddress) == 64);

} // namespace vramscope::processor
