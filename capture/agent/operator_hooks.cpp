#include "capture/agent/operator_hooks.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <variant>

#include "capture/agent/emitter.h"
#include "capture/agent/fork_guard.h"
#include "capture/agent/operator_inputs.h"
#include "capture/agent/step_clock.h"
#include "capture/agent/torch_layout.h"

namespace vramscope::agent::operator_hooks {
namespace {

using namespace torch_layout;
using protocol::Notice;
using protocol::Scope;

struct Torch {
    std::uint64_t (*addCallback)(Callback);
    std::uint64_t (*addThreadCallback)(Callback);
    void (*construct)(void*, TorchScope);
    void (*removeCallback)(std::uint64_t);
    const char* (*nameOf)(const RecordFunction*);
    std::uint64_t (*currentThread)();
    std::size_t sequenceOffset; // 0 if unknown.
} torch;

std::array<std::uint64_t, 3> handles{};

constexpr std::string_view kOptimizerStep = "Optimizer.step#";
/// The outermost, since one optimizer may wrap another.
thread_local const RecordFunction* optimizerCall = nullptr;
thread_local std::uint64_t optimizer = 0;
std::atomic<bool> lendsCallback = false;

constexpr const char* kConstructor = "_ZN2at14RecordFunctionC1ENS_11RecordScopeE";

/// Finds the sequence number by planting one in a RecordFunction of our own, and checks the fields after it.
std::size_t findSequenceOffset(const Library& library) {
    using Descriptor = std::variant<std::string_view, std::reference_wrapper<const int>>;
    void (*construct)(void*, TorchScope) = nullptr;
    void (*destroy)(void*) = nullptr;
    void (*setAsync)(void*) = nullptr;
    void (*beforeWithText)(void*, const char*, std::int64_t) = nullptr;
    void (*beforeWithVariant)(void*, Descriptor, std::int64_t) = nullptr;
    const bool found =
        library.bind(construct, kConstructor) && library.bind(destroy, "_ZN2at14RecordFunctionD1Ev") &&
        library.bind(setAsync, "_ZN2at14RecordFunction9_setAsyncEv") &&
        (library.bind(beforeWithText, "_ZN2at14RecordFunction6beforeEPKcl") ||
         library.bind(beforeWithVariant,
                      "_ZN2at14RecordFunction6beforeESt7variantIJSt17basic_string_viewIcSt11char_traitsIcEE"
                      "St17reference_wrapperIKN3c1014FunctionSchemaEEEEl"));
    if (!found) return 0;

    constexpr std::int64_t kMarker = 0x5652'414D'5343'4F50;
    std::array<std::int64_t, 512> object{};
    construct(object.data(), kFunction);
    if (beforeWithText != nullptr) {
        beforeWithText(object.data(), "vramscope", kMarker);
    } else {
        beforeWithVariant(object.data(), "vramscope", kMarker);
    }
    const auto index =
        static_cast<std::size_t>(std::find(object.begin(), object.end(), kMarker) - object.begin());
    const std::size_t flag = index + kToAsyncFlag / 8;
    const bool wasClear = flag < object.size() && (object[flag] & 0xFF) == 0;
    setAsync(object.data());
    const bool matches = wasClear && (object[flag] & 0xFF) == 1;
    destroy(object.data());
    return matches ? index * 8 : 0;
}

template <class T>
T afterSequence(const RecordFunction* call, std::size_t distance) {
    T value;
    std::memcpy(&value, reinterpret_cast<const char*>(call) + torch.sequenceOffset + distance, sizeof value);
    return value;
}

void noteRangeBegin(const RecordFunction* call) {
    if (optimizerCall != nullptr || !step_clock::countsOptimizers()) return;
    const std::string_view name = torch.nameOf(call);
    if (!name.starts_with(kOptimizerStep)) return;
    optimizerCall = call;
    withLog([](ThreadLog& log) { optimizer = log.currentOptimizer(); });
    if (optimizer == 0) optimizer = std::hash<std::string_view>()(name);
    withoutThrowing([] { step_clock::onOptimizerBegin(optimizer); });
}

template <Scope kScope, bool kWithInputs>
std::unique_ptr<ObserverContext> onStart(const RecordFunction* call) {
    if constexpr (kScope == Scope::Range) noteRangeBegin(call);
    withEventLog([call](ThreadLog& log) {
        const std::string_view name = torch.nameOf(call);
        std::uint32_t inputs = 0;
        if constexpr (kWithInputs) {
            const std::string text = operator_inputs::describe(
                call, afterSequence<operator_inputs::Values>(call, kToInputs), protocol::keepsValues(name));
            if (!text.empty()) inputs = log.intern(text);
        }
        protocol::CallBegin begin{.cookie = reinterpret_cast<std::uintptr_t>(call), .sequence = -1};
        begin.scope = kScope;
        begin.inputs = inputs;
        begin.name = log.intern(name);
        begin.stack = log.currentStack();
        if constexpr (kScope == Scope::Range) {
            if (name.starts_with(kOptimizerStep)) begin.owner = log.currentOptimizer();
        } else {
            const ThreadLog::Modules modules = log.currentModules();
            begin.moduleCall = modules.call;
            begin.startsOutermostModule = modules.startsOutermost;
            if (torch.sequenceOffset != 0) begin.sequence = afterSequence<std::int64_t>(call, 0);
            if (begin.sequence >= 0) {
                begin.owner = kScope == Scope::BackwardNode
                                  ? afterSequence<std::uint64_t>(call, kToForwardThread)
                                  : torch.currentThread();
            }
        }
        log.write(begin);
    });
    return nullptr;
}

template <Scope kScope>
void onEnd(const RecordFunction* call, ObserverContext*) {
    withEventLog([call](ThreadLog& log) {
        log.write(protocol::CallEnd{reinterpret_cast<std::uintptr_t>(call), kScope});
    });
    if (kScope != Scope::Range || call != optimizerCall) return;
    optimizerCall = nullptr;
    withoutThrowing([] { step_clock::onOptimizerEnd(optimizer); });
}

template <Scope kScope, bool kWithInputs = false>
Callback callbackFor(std::initializer_list<TorchScope> scopes) {
    Callback callback{
        .start = onStart<kScope, kWithInputs>, .end = onEnd<kScope>, .needsInputs = kWithInputs};
    for (const TorchScope scope : scopes) callback.scopes[scope] = true;
    return callback;
}

template <Scope kScope, bool kWithInputs = false>
void add(std::initializer_list<TorchScope> scopes) {
    const std::lock_guard lock(forkGuard());
    handles[static_cast<std::size_t>(kScope)] = torch.addCallback(callbackFor<kScope, kWithInputs>(scopes));
}

/// Autograd copies the list of callbacks for every node, so even one for ranges alone costs a small model 1%.
/// A range keeps the callbacks that it was made with, so ours need be there only for that moment.
void onConstruct(void* call, TorchScope scope) {
    if (scope != kUser || !lendsCallback || !step_clock::countsOptimizers())
        return torch.construct(call, scope);
    std::uint64_t handle = 0;
    withoutThrowing([&handle] { handle = torch.addThreadCallback(callbackFor<Scope::Range>({kUser})); });
    torch.construct(call, scope);
    if (handle != 0) torch.removeCallback(handle);
}

bool bindOnce(const Library& library) {
    static const bool bound = [&library] {
        torch.sequenceOffset = findSequenceOffset(library);
        return library.bind(torch.addCallback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") &&
               library.bind(torch.removeCallback, "_ZN2at14removeCallbackEm") &&
               library.bind(torch.nameOf, "_ZNK2at14RecordFunction4nameEv") &&
               library.bind(torch.currentThread, "_ZN2at14RecordFunction15currentThreadIdEv");
    }();
    return bound;
}

bool bindInputs(const Library& library) {
    static const operator_inputs::Support support = operator_inputs::bind(library);
    const bool hasShapes = support.shapes && torch.sequenceOffset != 0;
    if (!hasShapes) {
        emit(Notice{Notice::Inputs},
             "No shapes: this PyTorch keeps them in a way that vramscope does not know.");
    } else if (!support.typesAndValues) {
        emit(Notice{Notice::Inputs}, "Shapes have no types: this PyTorch was built with the old C++ ABI.");
    }
    return hasShapes;
}

} // namespace

void install(const Library& torchCpu, protocol::Level level) {
    if (!bindOnce(torchCpu)) {
        emit(Notice{Notice::Operators},
             "No operators or steps: this PyTorch has no RecordFunction callbacks.");
        return;
    }
    remove(); // A forked child inherits its parent's callbacks.
    add<Scope::Range>({kUser});
    if (level == protocol::Level::Memory) return;
    if (torch.sequenceOffset == 0) {
        emit(Notice{Notice::Backward},
             "Backward work is not charged to modules: this PyTorch's RecordFunction layout is unknown.");
    }
    add<Scope::BackwardNode>({kBackward});
    if (level == protocol::Level::Full && bindInputs(torchCpu)) {
        add<Scope::Operator, true>({kFunction, kScript, kCustomClass});
    } else {
        add<Scope::Operator>({kFunction, kScript, kCustomClass});
    }
    emit(protocol::Signal{protocol::Signal::OperatorsOn});
}

void countStepsOnly(const Library& torchCpu) {
    static const bool canLend =
        bindOnce(torchCpu) && torchCpu.bind(torch.construct, kConstructor) &&
        torchCpu.bind(torch.addThreadCallback,
                      "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE") &&
        torchCpu.redirect(kConstructor, reinterpret_cast<void*>(onConstruct));
    if (!canLend) return install(torchCpu, protocol::Level::Memory);
    remove();
    lendsCallback = true;
}

void remove() {
    lendsCallback = false;
    const std::lock_guard lock(forkGuard());
    for (std::uint64_t& handle : handles) {
        if (handle != 0) torch.removeCallback(handle);
        handle = 0;
    }
}

} // namespace vramscope::agent::operator_hooks
