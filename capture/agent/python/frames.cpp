#include "capture/agent/python/frames.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstring>

#include "capture/agent/runtime/hot_data.h"
#include "capture/agent/runtime/library.h"
#include "capture/protocol/python_layout.h"

namespace vramscope::agent::python_frames {
namespace {

using namespace python_layout;

struct Interpreter {
    const char* (*threadState)();
    Layout layout;
    std::size_t layoutIndex;
    bool isNewerThanLayout;
    int (*lineOf)(const void* code, int instruction);
    const void* (*tupleItem)(const void* tuple, long index);
    const char *codeType, *tupleType, *dictType;
};
VRAMSCOPE_HOT_DATA Interpreter python;
VRAMSCOPE_HOT_DATA std::atomic<bool> enabled = false;
std::atomic<bool> disabledForGood = false;

template <class T>
T field(const void* object, int offset) {
    T value;
    std::memcpy(&value, static_cast<const char*>(object) + offset, sizeof value);
    return value;
}

/// 3.14 keeps flags in the low bits of a reference.
const char* reference(const void* object, int offset) {
    return reinterpret_cast<const char*>(field<std::uintptr_t>(object, offset) & ~std::uintptr_t{3});
}

bool hasType(const char* object, const char* type) {
    return object != nullptr && reference(object, kObjectType) == type;
}

bool runsOwnCode(const char* frame) {
    const Layout& layout = python.layout;
    // Until frames had owners, each had code.
    return layout.owner == kAbsent || (frame[layout.owner] < kFirstInternalOwner &&
                                       hasType(reference(frame, layout.code), python.codeType));
}

std::uintptr_t fingerprintOf(const char* code, const Layout& layout) {
    return field<std::uintptr_t>(code, layout.filename) * 9 + field<std::uintptr_t>(code, layout.name) * 4 +
           field<std::uintptr_t>(code, layout.lineTable) + field<std::uint32_t>(code, layout.firstLine);
}

/// Reads a str's characters directly, because PyUnicode_AsUTF8 may allocate, which needs the GIL.
std::string charactersOf(const char* string) {
    const StringForm form(field<std::uint32_t>(string, kStringState));
    if (!form.isCompact) return "?";
    return form.utf8Of({string + (form.isAscii ? python.layout.asciiData : python.layout.compactData),
                        field<std::size_t>(string, kLength) * form.width});
}

/// Probes the address with an invalid request about signals: the kernel reads the signal set before it
/// objects, so its error tells whether the address can be read.
bool isReadable(const char* address, int offset = 0) {
    const int before = errno;
    const bool faults =
        address == nullptr ||
        (syscall(SYS_rt_sigprocmask, ~0, address + offset, nullptr, 8) != 0 && errno == EFAULT);
    errno = before;
    return !faults;
}

std::uintptr_t numberOf(const char* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

std::string_view fullVersion() {
    // The version is asked for once, because older interpreters rewrite a shared buffer on every call.
    static const std::string& text = *new std::string([] {
        const char* (*getVersion)() = nullptr;
        return bindGlobal(getVersion, "Py_GetVersion") ? getVersion() : "";
    }());
    return text;
}

} // namespace

std::string version() {
    const std::string_view text = fullVersion();
    return std::string(text.substr(0, text.find(' ')));
}

protocol::PackedNotice whyUnsupported() {
    if (enabled) return {};
    const std::string_view text = fullVersion();
    if (text.empty()) return {"python_absent"};
    if (text.find("free-threading") != std::string_view::npos) return {"python_free_threaded"};
    if (globalSymbol("_Py_RefTotal") != nullptr || globalSymbol("_Py_GetGlobalRefTotal") != nullptr) {
        return {"python_debug_build"};
    }
    int minor = 0;
    if (text.starts_with("3.")) std::from_chars(text.data() + 2, text.data() + text.size(), minor);
    if (minor < support::kOldestPython) return {"python_too_old", version(), support::kOldestPython};
    python.isNewerThanLayout = minor > support::kNewestPython;
    python.layoutIndex = std::min(minor, support::kNewestPython) - support::kOldestPython;
    python.layout = kLayouts[python.layoutIndex];
    const bool isBound =
        bindGlobal(python.threadState, "PyGILState_GetThisThreadState") &&
        bindGlobal(python.lineOf, "PyCode_Addr2Line") && bindGlobal(python.tupleItem, "PyTuple_GetItem") &&
        bindGlobal(python.codeType, "PyCode_Type") && bindGlobal(python.tupleType, "PyTuple_Type") &&
        bindGlobal(python.dictType, "PyDict_Type");
    return isBound ? protocol::PackedNotice() : protocol::PackedNotice("python_no_api");
}

void disable() {
    disabledForGood = true;
    enabled = false;
}

bool isNewerThanKnown() {
    return python.isNewerThanLayout;
}

bool isEnabled() {
    return enabled;
}

bool enableIfItSees(const Expectation& expected) {
    const Layout& layout = python.layout;
    const auto follow = [](const char* object, int offset) {
        return isReadable(object, offset) ? reference(object, offset) : nullptr;
    };
    const char* frame = follow(python.threadState(), layout.threadFrame);
    if (layout.frameIndirection != kAbsent) frame = follow(frame, layout.frameIndirection);
    const char* code = follow(frame, layout.code);
    const char* caller = follow(frame, layout.previous);
    // With torch.compile's or a debugger's evaluator, there is an entry frame between the two.
    if (layout.owner != kAbsent && isReadable(caller, layout.owner) &&
        caller[layout.owner] >= kFirstInternalOwner)
        caller = follow(caller, layout.previous);
    if (numberOf(code) != expected.code || numberOf(follow(caller, layout.code)) != expected.callersCode ||
        numberOf(follow(code, layout.filename)) != expected.filename ||
        numberOf(follow(frame, layout.locals)) != expected.firstArgument ||
        follow(follow(frame, layout.locals + 16), kObjectType) != python.dictType ||
        follow(follow(code, layout.name), kObjectType) != follow(follow(code, layout.filename), kObjectType))
        return false;
    if (layout.owner != kAbsent && frame[layout.owner] >= kFirstInternalOwner) return false;
    const Source source = sourceOf(positionOf(frame));
    enabled = !disabledForGood && source.file == expected.source.file &&
              source.function == expected.source.function && source.line == expected.source.line;
    return enabled || disabledForGood;
}

const char* threadState() {
    return enabled.load(std::memory_order_acquire) ? python.threadState() : nullptr;
}

Top topOf(const char* thread) {
    if (thread == nullptr || !enabled.load(std::memory_order_acquire)) return {};
    const Layout& layout = python.layout;
    const char* frame = reference(thread, layout.threadFrame);
    if (frame != nullptr && layout.frameIndirection != kAbsent)
        frame = reference(frame, layout.frameIndirection);
    if (frame == nullptr) return {};
    return {frame, field<std::uintptr_t>(frame, layout.code),
            field<std::uint32_t>(frame, layout.instruction)};
}

const char* ownFrom(const char* frame) {
    while (frame != nullptr && !runsOwnCode(frame)) frame = reference(frame, python.layout.previous);
    return frame;
}

const char* callerOf(const char* frame) {
    return ownFrom(reference(frame, python.layout.previous));
}

std::size_t list(const char* top, std::span<const char*, kMaxFrames> frames) {
    std::size_t count = 0;
    for (const char* frame = ownFrom(top); frame != nullptr && count < kMaxFrames; frame = callerOf(frame))
        frames[count++] = frame;
    return count;
}

Seen see(const char* frame) {
    const Layout& layout = python.layout;
    return {
        {frame, field<std::uintptr_t>(frame, layout.code), field<std::uint32_t>(frame, layout.instruction)},
        fingerprintOf(reference(frame, layout.code), layout)};
}

// Each address comes from `stack` and is only confirmed by its callee, so the processor reads all frames at
// once, where a walk would wait for each in turn.
std::optional<std::size_t> countUnmoved(std::span<const Seen> stack) {
    const Layout layout = python.layout;
    std::size_t unmoved = stack.size();
    for (std::size_t level = stack.size(); level-- > 0;) {
        const auto& [was, fingerprint] = stack[level];
        // Unlike see(), this follows the frame's pointer only once it is known to be the same code's address.
        if (field<std::uintptr_t>(was.frame, layout.code) != was.code ||
            field<std::uint32_t>(was.frame, layout.instruction) != was.instruction ||
            fingerprintOf(reference(&was.code, 0), layout) != fingerprint) [[unlikely]] {
            if (!runsOwnCode(was.frame)) return std::nullopt;
            unmoved = level;
        }
        if (level == 0) break;
        const char* caller = stack[level - 1].top.frame;
        if (field<const char*>(was.frame, layout.previous) != caller) [[unlikely]] {
            if (callerOf(was.frame) != caller) return std::nullopt;
        }
    }
    return callerOf(stack.front().top.frame) == nullptr ? std::optional(unmoved) : std::nullopt;
}

Position positionOf(const char* frame) {
    const Layout& layout = python.layout;
    const char* code = reference(frame, layout.code);
    const auto instruction =
        layout.bytecode == kAbsent
            ? field<int>(frame, layout.instruction) * 2
            : static_cast<int>(field<const char*>(frame, layout.instruction) - (code + layout.bytecode));
    return {code, fingerprintOf(code, layout), instruction};
}

Source sourceOf(const Position& position) {
    return {charactersOf(reference(position.code, python.layout.filename)),
            charactersOf(reference(position.code, python.layout.name)),
            python.lineOf(position.code, position.instruction)};
}

std::string textOf(std::uintptr_t string) {
    return charactersOf(reinterpret_cast<const char*>(string));
}

std::size_t layoutIndex() {
    return python.layoutIndex;
}

const void* firstArgument(const char* frame) {
    return reference(frame, python.layout.locals);
}

const void* firstPackedArgument(const char* frame) {
    const char* arguments = reference(frame, python.layout.locals);
    if (!hasType(arguments, python.tupleType) || field<long>(arguments, kLength) < 1) return nullptr;
    return python.tupleItem(arguments, 0);
}

// Two calls in a row reuse the same frame address and objects. But each gets a new `kwargs` dict, and up to
// 3.13 a new dict has a new version number. 3.14 dropped the number: it zeroes the field, and only
// free-threaded builds use its upper half, so we keep our own number there.
std::uint64_t callIdentity(const char* frame) {
    const char* keywords = reference(frame, python.layout.locals + 2 * static_cast<int>(sizeof(void*)));
    if (!hasType(keywords, python.dictType)) return 0;
    if (python.layout.dictsHaveVersions) return field<std::uint64_t>(keywords, kDictTag);
    if (python.isNewerThanLayout) return numberOf(keywords);
    static std::atomic<std::uint32_t> calls = 0;
    auto number = field<std::uint32_t>(keywords, kDictTag + 4);
    if (number == 0) {
        number = ++calls;
        std::memcpy(const_cast<char*>(keywords) + kDictTag + 4, &number, sizeof number);
    }
    return number;
}

const char* classNameOf(const void* object) {
    return field<const char*>(reference(object, kObjectType), kTypeName);
}

} // namespace vramscope::agent::python_frames
