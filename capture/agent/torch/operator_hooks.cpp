#include "capture/agent/torch/operator_hooks.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <variant>

#include "capture/agent/python/places.h"
#include "capture/agent/runtime/costs.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/first_work.h"
#include "capture/agent/runtime/fork_guard.h"
#include "capture/agent/runtime/hot_data.h"
#include "capture/agent/runtime/step_clock.h"
#include "capture/agent/torch/callback_lock.h"
#include "capture/agent/torch/census.h"
#include "capture/agent/torch/data_flow.h"
#include "capture/agent/torch/layout.h"
#include "capture/agent/torch/operator_inputs.h"
#include "capture/agent/torch/optimizer_identity.h"
#include "capture/agent/torch/version.h"
#include "core/torch/names.h"

namespace vramscope::agent::operator_hooks {
namespace {

using namespace torch_layout;
using protocol::Notice;
using protocol::PackedNotice;
using protocol::Scope;

struct Torch {
    std::uint64_t (*addCallback)(Callback);
    std::uint64_t (*addThreadCallback)(Callback);
    void (*construct)(void*, TorchScope);
    void (*removeCallback)(std::uint64_t);
    const char* (*nameOf)(const RecordFunction*);
    std::uint64_t (*currentThread)();
    std::uint64_t (*nodesMade)();
    std::size_t sequenceOffset; // 0 if unknown.
    std::size_t nameOffset;     // 0 unless the whole layout is known.
};
VRAMSCOPE_HOT_DATA Torch torch;

std::array<std::uint64_t, 3> handles{};

constexpr std::string_view kOptimizerStep = "Optimizer.step#";
/// The outermost call of an optimizer on this thread, since one optimizer may wrap another.
thread_local const RecordFunction* optimizerCall = nullptr;
/// To which ranges, while we have no callback of our own.
enum class Lending { None, ForSteps, All };
std::atomic<Lending> lending = Lending::None;
std::atomic<bool> hasStepped = false, followsData = false;

constexpr const char* kConstructor = "_ZN2at14RecordFunctionC1ENS_11RecordScopeE";

/// A RecordFunction of our own, begun on this thread.
class TestCall {
public:
    static constexpr std::int64_t kSequence = 0x5652'414D'5343'4F50;
    static constexpr const char* kName = "vramscope";

    static bool bind(const Library& library) {
        return library.bind(torch.construct, kConstructor) &&
               library.bind(destroy, "_ZN2at14RecordFunctionD1Ev") &&
               library.bind(setAsync, "_ZN2at14RecordFunction9_setAsyncEv") &&
               (library.bind(beforeWithText, "_ZN2at14RecordFunction6beforeEPKcl") ||
                library.bind(
                    beforeWithVariant,
                    "_ZN2at14RecordFunction6beforeESt7variantIJSt17basic_string_viewIcSt11char_traitsIcEE"
                    "St17reference_wrapperIKN3c1014FunctionSchemaEEEEl"));
    }

    explicit TestCall(TorchScope scope) {
        torch.construct(words_.data(), scope);
        beforeWithText != nullptr ? beforeWithText(words_.data(), kName, kSequence)
                                  : beforeWithVariant(words_.data(), kName, kSequence);
    }
    TestCall(const TestCall&) = delete;
    TestCall& operator=(const TestCall&) = delete;
    ~TestCall() { destroy(words_.data()); }

    /// Where the sequence number is, if the fields after it are as we think. Otherwise 0.
    std::size_t findSequenceOffset() {
        const auto index =
            static_cast<std::size_t>(std::find(words_.begin(), words_.end(), kSequence) - words_.begin());
        const std::size_t flag = index + kToAsyncFlag / 8;
        if (flag >= words_.size() || (words_[flag] & 0xFF) != 0) return 0;
        setAsync(words_.data());
        return (words_[flag] & 0xFF) == 1 ? index * 8 : 0;
    }

    /// Where the pointer to its name is, or 0.
    std::size_t findNameOffset() const {
        const auto name = reinterpret_cast<std::intptr_t>(
            torch.nameOf(reinterpret_cast<const RecordFunction*>(words_.data())));
        const auto* found = std::ranges::find(words_, name);
        return found != words_.end() ? static_cast<std::size_t>(found - words_.begin()) * 8 : 0;
    }

private:
    using Descriptor = std::variant<std::string_view, std::reference_wrapper<const int>>;

    static inline void (*destroy)(void*) = nullptr;
    static inline void (*setAsync)(void*) = nullptr;
    static inline void (*beforeWithText)(void*, const char*, std::int64_t) = nullptr;
    static inline void (*beforeWithVariant)(void*, Descriptor, std::int64_t) = nullptr;

    std::array<std::int64_t, 512> words_{};
};

/// Whether a callback is called at the start and the end of its own scope's calls, and of no others.
bool callbacksWork() {
    static int starts = 0, ends = 0;
    Callback callback{.start = [](const RecordFunction* call) -> std::unique_ptr<ObserverContext> {
                          starts += std::string_view(torch.nameOf(call)) == TestCall::kName ? 1 : 0;
                          return nullptr;
                      },
                      .end = [](const RecordFunction*, ObserverContext*) { ++ends; }};
    callback.scopes[kBackward] = callback.scopes[kUser] = true;
    const std::uint64_t handle = torch.addThreadCallback(callback);
    for (const TorchScope scope : {kFunction, kBackward, kScript, kUser}) const TestCall call(scope);
    torch.removeCallback(handle);
    return starts == 2 && ends == 2;
}

template <class T>
T fieldOf(const void* object, std::size_t offset) {
    T value;
    std::memcpy(&value, static_cast<const char*>(object) + offset, sizeof value);
    return value;
}

template <class T>
T afterSequence(const RecordFunction* call, std::size_t distance) {
    return fieldOf<T>(call, torch.sequenceOffset + distance);
}

/// Null if the call has a name of its own, or if we cannot tell.
const void* schemaOf(const RecordFunction* call) {
    const bool hasOne =
        torch.nameOffset != 0 && fieldOf<std::uint8_t>(call, torch.sequenceOffset - kFromNameKind) == 1;
    return hasOne ? fieldOf<const void*>(call, torch.nameOffset) : nullptr;
}

[[gnu::hot, gnu::noinline]] std::uint32_t internName(ThreadLog& log, const RecordFunction* call,
                                                     const void* schema) {
    const std::string_view name = torch.nameOf(call);
    const std::uint32_t id = log.intern(name);
    // Other libraries can be unloaded, and a new schema may then get the same address.
    if (schema != nullptr && id != 0 && name.starts_with("aten::")) log.lastingNames().set(schema, id);
    return id;
}

std::uint32_t nameIdOf(ThreadLog& log, const RecordFunction* call) {
    const void* schema = schemaOf(call);
    const std::uint32_t id = log.lastingNames().find(schema);
    return id != 0 ? id : internName(log, call, schema);
}

[[gnu::noinline]] OptimizerCall noteRangeBegin(const RecordFunction* call) {
    const std::string_view name = torch.nameOf(call);
    if (name.starts_with("Optimizer.")) first_work::note(first_work::Sign::Training);
    if (optimizerCall != nullptr || !name.starts_with(kOptimizerStep)) return {};
    hasStepped.store(true, std::memory_order_relaxed);
    optimizerCall = call;
    OptimizerCall found;
    withoutThrowing([&] {
        found = identifyOptimizer(name, torch.nodesMade());
        if (step_clock::countsOptimizers()) step_clock::onOptimizerBegin(found.optimizer, found.jumpsBack);
    });
    return found;
}

template <Scope kScope, bool kWithInputs>
std::unique_ptr<ObserverContext> onStart(const RecordFunction* call) {
    OptimizerCall optimizer;
    if constexpr (kScope == Scope::Range) optimizer = noteRangeBegin(call);
    withEventLog([&](ThreadLog& log) {
        std::uint32_t inputs = 0;
        if constexpr (kWithInputs) {
            const std::string text =
                operator_inputs::describe(call, afterSequence<operator_inputs::Values>(call, kToInputs),
                                          keepsValues(torch.nameOf(call)));
            if (!text.empty()) inputs = log.intern(text);
        }
        protocol::CallBegin begin{.cookie = reinterpret_cast<std::uintptr_t>(call), .sequence = -1};
        begin.scope = kScope;
        begin.inputs = inputs;
        log.lastingNames().prefetch(schemaOf(call));
        if constexpr (kScope == Scope::Range) {
            begin.stack = Places::stackOf(log);
            begin.owner = optimizer.optimizer;
            begin.jumpsBack = optimizer.jumpsBack;
        } else {
            const Places::Place place = Places::of(log).enterOperator(call);
            begin.stack = place.stack;
            begin.moduleCall = place.moduleCall;
            begin.startsOutermostModule = place.startsOutermostModule;
            if (torch.sequenceOffset != 0) begin.sequence = afterSequence<std::int64_t>(call, 0);
            if (begin.sequence >= 0) {
                begin.owner = kScope == Scope::BackwardNode
                                  ? afterSequence<std::uint64_t>(call, kToForwardThread)
                              : torch.nameOffset != 0 ? fieldOf<std::uint64_t>(call, kCallsThread)
                                                      : torch.currentThread();
            }
        }
        const std::int64_t time = log.now(); // The name's entry arrives meanwhile.
        begin.name = nameIdOf(log, call);
        if (kScope == Scope::Operator && !kWithInputs && begin.sequence < 0) {
            log.writeAt(time, protocol::OperatorBegin{begin.cookie, begin.name, begin.stack, begin.moduleCall,
                                                      begin.startsOutermostModule});
            return;
        }
        if (log.writeAt(time, begin) && kWithInputs && followsData.load(std::memory_order_relaxed))
            data_flow::write(log, afterSequence<Values>(call, kToInputs), false);
    });
    return nullptr;
}

template <Scope kScope, bool kWithInputs>
void onEnd(const RecordFunction* call, ObserverContext*) {
    if (kWithInputs && followsData.load(std::memory_order_relaxed)) {
        withEventLog([call](ThreadLog& log) {
            const auto results = afterSequence<ValueVector>(call, kToOutputs);
            data_flow::write(log, {results.first, static_cast<std::size_t>(results.last - results.first)},
                             true);
        });
    }
    // An operator is left even between windows, or its place would be given to the next.
    if (kScope != Scope::Range || !isPaused.load(std::memory_order_relaxed))
        withLog([call](ThreadLog& log) {
            if (kScope != Scope::Range) Places::of(log).leaveOperator(call);
            if (isPaused.load(std::memory_order_relaxed)) return;
            const auto cookie = reinterpret_cast<std::uintptr_t>(call);
            kScope == Scope::Operator ? log.write(protocol::OperatorEnd{cookie})
                                      : log.write(protocol::CallEnd{cookie, kScope});
        });
    if (kScope == Scope::Range && census::awaitsStepEnd() &&
        std::string_view(torch.nameOf(call)).starts_with(kOptimizerStep))
        withoutThrowing(census::onStepEnd);
    if (kScope != Scope::Range || call != optimizerCall) return;
    optimizerCall = nullptr;
    if (step_clock::countsOptimizers()) withoutThrowing(step_clock::onOptimizerEnd);
}

template <Scope kScope, bool kWithInputs = false>
Callback callbackFor(std::initializer_list<TorchScope> scopes) {
    Callback callback{.start = onStart<kScope, kWithInputs>,
                      .end = onEnd<kScope, kWithInputs>,
                      .needsInputs = kWithInputs,
                      .needsOutputs = kWithInputs && followsData};
    for (const TorchScope scope : scopes) callback.scopes[scope] = true;
    return callback;
}

template <Scope kScope, bool kWithInputs = false>
void add(std::initializer_list<TorchScope> scopes) {
    const std::lock_guard lock(forkGuard());
    handles[static_cast<std::size_t>(kScope)] = torch.addCallback(callbackFor<kScope, kWithInputs>(scopes));
}

// Only the operators' path is made into one piece of code. Doing that to a range's, which leads to steps and
// censuses, would take the compiler minutes.
[[gnu::noinline]] std::unique_ptr<ObserverContext> onRangeStart(const RecordFunction* call) {
    return onStart<Scope::Range, false>(call);
}

[[gnu::noinline]] void onRangeEnd(const RecordFunction* call) {
    onEnd<Scope::Range, false>(call, nullptr);
}

[[gnu::hot, gnu::flatten]] std::unique_ptr<ObserverContext> onAnyStart(const RecordFunction* call) {
    const auto scope = fieldOf<TorchScope>(call, kCallsScope);
    if (scope == kUser) [[unlikely]]
        return onRangeStart(call);
    return scope == kBackward ? onStart<Scope::BackwardNode, false>(call)
                              : onStart<Scope::Operator, false>(call);
}

[[gnu::hot, gnu::flatten]] void onAnyEnd(const RecordFunction* call, ObserverContext*) {
    const auto scope = fieldOf<TorchScope>(call, kCallsScope);
    if (scope == kUser) [[unlikely]]
        return onRangeEnd(call);
    scope == kBackward ? onEnd<Scope::BackwardNode, false>(call, nullptr)
                       : onEnd<Scope::Operator, false>(call, nullptr);
}

/// Autograd goes through each callback for each scope, twice a node. So where we can read a call's scope, one
/// callback serves them all.
void addOneForAll() {
    Callback callback{.start = onAnyStart, .end = onAnyEnd};
    for (const TorchScope scope : {kFunction, kBackward, kScript, kUser}) callback.scopes[scope] = true;
    const std::lock_guard lock(forkGuard());
    handles[0] = torch.addCallback(callback);
}

/// Autograd copies the list of callbacks for every node, so even one for ranges alone costs a small model 1%.
/// A range keeps the callbacks that it was made with, so ours need be there only for that moment.
[[gnu::noinline]] void constructRange(void* call) {
    const bool isWanted =
        lending == Lending::All ||
        (lending == Lending::ForSteps && (step_clock::countsOptimizers() || first_work::isAwaited()));
    if (!isWanted) return torch.construct(call, kUser);
    costs::lentCallbacks.fetch_add(1, std::memory_order_relaxed);
    std::uint64_t handle = 0;
    withoutThrowing([&handle] { handle = torch.addThreadCallback(callbackFor<Scope::Range>({kUser})); });
    torch.construct(call, kUser);
    if (handle != 0) torch.removeCallback(handle);
}

[[gnu::hot]] void onConstruct(void* call, TorchScope scope) {
    scope == kUser ? constructRange(call) : torch.construct(call, scope);
}

/// Why PyTorch's callbacks cannot be used, or nothing.
const PackedNotice& testOnce(const Library& library) {
    static const PackedNotice problem = [&library]() -> PackedNotice {
        if (const TorchVersion version(library); !version.mayBeTested())
            return version.asUnknown("operators_unknown_torch");
        const bool isBound =
            TestCall::bind(library) &&
            library.bind(torch.addCallback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") &&
            library.bind(torch.addThreadCallback,
                         "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE") &&
            library.bind(torch.removeCallback, "_ZN2at14removeCallbackEm") &&
            library.bind(torch.nameOf, "_ZNK2at14RecordFunction4nameEv") &&
            library.bind(torch.nodesMade, "_ZN2at15sequence_number4peekEv") &&
            library.bind(torch.currentThread, "_ZN2at14RecordFunction15currentThreadIdEv");
        if (isBound && !callback_lock::find(library)) return {"operators_could_deadlock"};
        const std::lock_guard lock(forkGuard());
        if (!isBound || !callbacksWork()) return {"operators_callbacks_fail"};
        TestCall call(kFunction);
        torch.sequenceOffset = call.findSequenceOffset();
        if (torch.sequenceOffset != 0 && TorchVersion(library).isChecked())
            torch.nameOffset = call.findNameOffset();
        return {};
    }();
    return problem;
}

/// Whether an operator's arguments are where we think, going by one call on a tensor of our own.
bool inputsWork(const Library& library) {
    static const void* knownTensor = nullptr;
    static bool matches = false;
    Callback callback{.start = [](const RecordFunction* call) -> std::unique_ptr<ObserverContext> {
                          if (std::string_view(torch.nameOf(call)) == operator_inputs::kTestOperator)
                              matches = operator_inputs::areTestInputs(
                                  call, afterSequence<Values>(call, kToInputs), knownTensor);
                          return nullptr;
                      },
                      .needsInputs = true};
    callback.scopes[kFunction] = true;
    const std::uint64_t handle = torch.addThreadCallback(callback);
    operator_inputs::callTestOperator(library, knownTensor);
    torch.removeCallback(handle);
    return matches;
}

bool bindInputs(const Library& library) {
    static const operator_inputs::Support support = operator_inputs::bind(library);
    static const bool hasShapes = support.shapes && torch.sequenceOffset != 0 &&
                                  (TorchVersion(library).isChecked() || inputsWork(library));
    // Nothing in the job can confirm where a tensor keeps its storage, so only a known version is read.
    static const bool hasFlow = hasShapes && TorchVersion(library).isChecked() && data_flow::bind(library);
    followsData = hasFlow;
    if (!hasShapes) {
        notify(Notice::Inputs, {"shapes_unknown_layout"});
    } else if (!followsData) {
        notify(Notice::Inputs, {"flow_unknown_layout"});
    } else if (!support.typesAndValues) {
        notify(Notice::Inputs, {"shapes_old_abi"});
    }
    return hasShapes;
}

bool canLend(const Library& torchCpu) {
    static const bool can =
        !testOnce(torchCpu) && torchCpu.redirect(kConstructor, reinterpret_cast<void*>(onConstruct));
    static std::uint64_t librariesSeen = 0;
    const std::uint64_t loads = Library::loadCount();
    if (!can || std::exchange(librariesSeen, loads) == loads) return can;
    for (const char* name : {"libtorch_python.so", "libtorch_cuda.so", "libtorch_hip.so"}) {
        if (const auto library = Library::find(name))
            library->redirect(kConstructor, reinterpret_cast<void*>(onConstruct));
    }
    return true;
}

void lend(const Library& torchCpu, Lending to) {
    if (const PackedNotice& problem = testOnce(torchCpu)) return notify(Notice::Operators, problem);
    remove();
    if (!canLend(torchCpu)) return add<Scope::Range>({kUser});
    lending = to;
}

} // namespace

void prepare(const Library& torchCpu, protocol::Level level) {
    if (!testOnce(torchCpu) && level == protocol::Level::Full) bindInputs(torchCpu);
}

void install(const Library& torchCpu, protocol::Level level) {
    if (level == protocol::Level::Memory) return lend(torchCpu, Lending::All);
    if (const PackedNotice& problem = testOnce(torchCpu)) return notify(Notice::Operators, problem);
    remove(); // A forked child inherits its parent's callbacks.
    if (torch.sequenceOffset == 0) notify(Notice::Backward, {"backward_unknown_layout"});
    const bool withInputs = level == protocol::Level::Full && bindInputs(torchCpu);
    if (torch.nameOffset != 0 && !withInputs) {
        addOneForAll();
    } else {
        add<Scope::Range>({kUser});
        add<Scope::BackwardNode>({kBackward});
        withInputs ? add<Scope::Operator, true>({kFunction, kScript})
                   : add<Scope::Operator>({kFunction, kScript});
    }
    emit(protocol::Signal{protocol::Signal::OperatorsOn});
}

void countStepsOnly(const Library& torchCpu) {
    lend(torchCpu, Lending::ForSteps);
}

void remove() {
    lending = Lending::None;
    const std::lock_guard lock(forkGuard());
    for (std::uint64_t& handle : handles) {
        if (handle != 0) torch.removeCallback(handle);
        handle = 0;
    }
}

bool jobHasStepped() {
    return hasStepped;
}

} // namespace vramscope::agent::operator_hooks
