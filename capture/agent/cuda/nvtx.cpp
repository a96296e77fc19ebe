// The layouts and numbers are those of nvtx3/nvtxDetail, which NVIDIA keeps stable for tools.
#include "capture/agent/cuda/nvtx.h"

#include <cstring>
#include <cwchar>
#include <set>

#include "capture/agent/python/places.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/elf/symbol_table.h"
#include "capture/protocol/python_layout.h"

namespace vramscope::agent::nvtx {
namespace {

struct CallbackTable {
    std::size_t size;
    int (*functionsOf)(int module, void**** slots, unsigned* count);
};

struct Globals {
    enum State : unsigned { Fresh, Starting, Complete } state;
    CallbackTable callbacks;
    std::size_t versionInfoSize;
    std::uint32_t version;
};

struct Attributes {
    std::uint16_t version, size;
    std::array<std::uint32_t, 7> looks;
    enum Type : std::int32_t { Text = 1, WideText, Registered } type;
    const void* message;
};
static_assert(offsetof(Attributes, message) == 40);

constexpr int kCoreModule = 1, kDomainModule = 5;
constexpr unsigned kPushSlot = 9, kInitializeSlot = 15;
/// What a push and a pop return without a tool. A job may print it.
constexpr int kNoTracking = -2;

std::atomic<std::uint64_t> lastRangeId = 0;

// A domain's handle, and a registered string's, is a copy of its text. Those from before the attach are null.
const char* keep(const char* text) {
    constexpr std::size_t kMostKeptBytes = std::size_t{16} << 20;
    static std::atomic<std::size_t> kept = 0;
    return text != nullptr && (kept += std::strlen(text) + 1) <= kMostKeptBytes ? strdup(text) : nullptr;
}

std::string textOf(const char* text) {
    return text != nullptr ? text : "";
}

std::string textOf(const wchar_t* text) {
    if (text == nullptr) return {};
    return python_layout::StringForm(sizeof *text << 2)
        .utf8Of({reinterpret_cast<const char*>(text), std::wcslen(text) * sizeof *text});
}

std::string textOf(const Attributes* event) {
    if (event == nullptr || event->size < sizeof *event) return {};
    if (event->type == Attributes::WideText) return textOf(static_cast<const wchar_t*>(event->message));
    const bool hasText = event->type == Attributes::Text || event->type == Attributes::Registered;
    return hasText ? textOf(static_cast<const char*>(event->message)) : "";
}

template <class Message>
std::string labelOf(const char* domain, const Message* message) {
    const std::string text = textOf(message);
    return (domain != nullptr ? textOf(domain) + ": " : "") + (text.empty() ? "(no name)" : text);
}

template <class Message>
void begin(const char* domain, const Message* message, std::uint64_t id) {
    withEventLog([=](ThreadLog& log) {
        if (log.channel().withStacks)
            log.write(
                protocol::NvtxRange{id, log.intern(labelOf(domain, message)), Places::stackOf(log),
                                    static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(domain)), 0});
    });
}

void end(const char* domain, std::uint64_t id) {
    withEventLog([=](ThreadLog& log) {
        if (log.channel().withStacks)
            log.write(protocol::NvtxRange{
                id, 0, 0, static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(domain)), 1});
    });
}

/// The calls that take one kind of message.
template <class Message>
struct Handlers {
    static void markIn(const char* domain, const Message* message) {
        withEventLog([=](ThreadLog& log) { log.write(protocol::Marker{}, labelOf(domain, message)); });
    }
    static std::uint64_t startIn(const char* domain, const Message* message) {
        const std::uint64_t id = ++lastRangeId;
        begin(domain, message, id);
        return id;
    }
    static int pushIn(const char* domain, const Message* message) {
        begin(domain, message, 0);
        return kNoTracking;
    }
    static void mark(const Message* message) { markIn(nullptr, message); }
    static std::uint64_t start(const Message* message) { return startIn(nullptr, message); }
    static int push(const Message* message) { return pushIn(nullptr, message); }
};

void endIn(const char* domain, std::uint64_t id) {
    if (id != 0) end(domain, id); // A range from before the attach has none.
}

void endRange(std::uint64_t id) {
    endIn(nullptr, id);
}

int popIn(const char* domain) {
    end(domain, 0);
    return kNoTracking;
}

int pop() {
    return popIn(nullptr);
}

const char* registerString(const char*, const char* text) {
    return keep(text);
}

/// Null if the table has no such slot.
void** slotOf(const CallbackTable& table, int module, unsigned number) {
    void*** slots = nullptr;
    unsigned count = 0;
    return table.functionsOf(module, &slots, &count) != 0 && number < count ? slots[number] : nullptr;
}

/// The handlers are in the order of their slots, from 1 on.
template <class... Functions>
void fill(const CallbackTable& table, int module, Functions... handlers) {
    unsigned number = 0;
    const auto put = [&](auto handler) {
        void** slot = slotOf(table, module, ++number);
        if constexpr (!std::is_null_pointer_v<decltype(handler)>) {
            if (slot != nullptr) std::atomic_ref(*slot).store(reinterpret_cast<void*>(handler));
        }
    };
    (put(handlers), ...);
}

void install(const CallbackTable& table) {
    using Full = Handlers<Attributes>;
    using Plain = Handlers<char>;
    using Wide = Handlers<wchar_t>;
    fill(table, kCoreModule, Full::mark, Plain::mark, Wide::mark, Full::start, Plain::start, Wide::start,
         endRange, Full::push, Plain::push, Wide::push, pop);
    fill(table, kDomainModule, Full::markIn, Full::startIn, endIn, Full::pushIn, popIn, nullptr, nullptr,
         nullptr, nullptr, registerString, nullptr, keep);
}

void installIn(const std::string& path) {
    // Few variables are as large, so that few names need be read from the disk.
    constexpr std::uint64_t kLeastSize = 1000;
    const auto offset = elf::SymbolTable(path).variable("nvtxGlobals_v3", kLeastSize);
    const auto library = offset ? Library::find(path.substr(path.rfind('/') + 1)) : std::nullopt;
    if (!offset || !library || library->path() != path) return;
    auto* globals = reinterpret_cast<Globals*>(library->base() + *offset);
    // The file may have been replaced since it was loaded.
    if (!library->contains(globals) || !library->contains(globals + 1) || globals->version != 3 ||
        globals->callbacks.size != sizeof(CallbackTable) ||
        !library->contains(reinterpret_cast<void*>(globals->callbacks.functionsOf)))
        return;
    // The library's own start would empty the table, so it comes first. It may find another tool.
    void** initialize = slotOf(globals->callbacks, kDomainModule, kInitializeSlot);
    if (void* call = initialize != nullptr ? std::atomic_ref(*initialize).load() : nullptr;
        call != nullptr && globals->state != Globals::Complete)
        reinterpret_cast<void (*)(const void*)>(call)(nullptr);
    void** push = slotOf(globals->callbacks, kCoreModule, kPushSlot);
    if (globals->state == Globals::Complete && push != nullptr && *push == nullptr)
        install(globals->callbacks);
}

class NvtxSource final : public Source {
public:
    void poll(const Situation& situation) override {
        if (situation.level == protocol::Level::Memory || situation.isPaused() ||
            situation.isDriverStarting || (situation.isReady && !situation.isHeartbeat))
            return;
        const std::uint64_t loads = Library::loadCount();
        if (std::exchange(librariesSeen_, loads) == loads) return;
        for (const std::string& path : Library::allPaths()) {
            if (searched_.insert(path).second) installIn(path);
        }
    }

    void stop(Ending) override {}
    void afterFork() override { new (this) NvtxSource; } // The control thread may have been changing it.

private:
    std::uint64_t librariesSeen_ = 0;
    std::set<std::string> searched_;
};

} // namespace

bool onInjection(const void* (*getExportTable)(std::uint32_t)) {
    constexpr std::uint32_t kCallbacksId = 1;
    const auto* table = static_cast<const CallbackTable*>(getExportTable(kCallbacksId));
    if (table == nullptr || table->size < sizeof *table) return false;
    install(*table);
    return true;
}

Source& source() {
    static auto* instance = new NvtxSource;
    return *instance;
}

} // namespace vramscope::agent::nvtx
