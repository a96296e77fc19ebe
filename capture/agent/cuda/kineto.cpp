#include "capture/agent/cuda/kineto.h"

#include <array>
#include <utility>

#include "capture/agent/runtime/safe_read.h"

namespace vramscope::agent::kineto {
namespace {

// LibkinetoApi begins with a reference and then the pointer to its profiler. That profiler's virtual
// functions begin with two destructors, init() and isInitialized().
constexpr std::uintptr_t kProfilerOffset = 8, kVtableHeader = 16;
constexpr std::size_t kIsInitializedSlot = 3;

void (*beforeCuptiCall)() = nullptr;
bool isWatched = false;
const char* (*api)() = nullptr;
bool (*isActive)(void*) = nullptr;
const char* profilerVtable = nullptr;

using Word = std::uintptr_t;
constexpr std::array kCalls{"cuptiSubscribe",
                            "cuptiSubscribe_v2",
                            "cuptiActivityRegisterCallbacks",
                            "cuptiActivityRegisterTimestampCallback",
                            "cuptiActivitySetAttribute",
                            "cuptiActivityEnable",
                            "cuptiSetThreadIdType",
                            "cuptiFinalize"};
std::array<int (*)(Word, Word, Word, Word), kCalls.size()> realCalls{};

/// All of these calls take at most four integers or pointers.
template <std::size_t kIndex>
int onCall(Word a, Word b, Word c, Word d) {
    beforeCuptiCall();
    return realCalls[kIndex](a, b, c, d);
}

template <std::size_t... kIndex>
void redirectCalls(const Library& torchCpu, std::index_sequence<kIndex...>) {
    const auto redirect = [&torchCpu](std::size_t index, void* replacement) {
        if (bindGlobal(realCalls[index], kCalls[index]) || torchCpu.bind(realCalls[index], kCalls[index]))
            torchCpu.redirect(kCalls[index], replacement);
    };
    (redirect(kIndex, reinterpret_cast<void*>(onCall<kIndex>)), ...);
}

} // namespace

void watch(const Library& torchCpu, void (*giveWay)()) {
    if (std::exchange(isWatched, true)) return;
    beforeCuptiCall = giveWay;
    redirectCalls(torchCpu, std::make_index_sequence<kCalls.size()>());
    torchCpu.bind(api, "_ZN9libkineto3apiEv");
    torchCpu.bind(isActive, "_ZN9libkineto21ActivityProfilerProxy8isActiveEv");
    torchCpu.bind(profilerVtable, "_ZTVN9libkineto21ActivityProfilerProxyE");
}

State state() {
    if (!isWatched) return State::Unused;
    if (api == nullptr || isActive == nullptr || profilerVtable == nullptr) return State::Unknown;
    const auto profiler = readSafely<Word>(reinterpret_cast<Word>(api()) + kProfilerOffset);
    if (profiler == Word{0}) return State::Unused;
    if (!profiler || readSafely<const char*>(*profiler) != profilerVtable + kVtableHeader)
        return State::Unknown;
    auto* object = reinterpret_cast<void*>(*profiler);
    const auto* functions = reinterpret_cast<bool (*const*)(void*)>(profilerVtable + kVtableHeader);
    if (!functions[kIsInitializedSlot](object)) return State::Idle; // isActive() would crash.
    return isActive(object) ? State::Active : State::Idle;
}

} // namespace vramscope::agent::kineto
