#include "core/formats/trace/event_decoder.h"

#include "core/base/hash_map.h"
#include "core/formats/io/limits.h"
#include "core/formats/json/scanner.h"
#include "core/formats/trace/categories.h"
#include "core/formats/trace/input_arguments.h"
#include "core/store/store.h"
#include "core/torch/collectives.h"
#include "core/torch/device_types.h"
#include "core/torch/names.h"

namespace vramscope::trace {
namespace {

using json::integerOf;
using json::parseInteger;
using json::Scanner;
using json::textOf;
using json::Token;

static_assert(EventDecoder::kPadding >= simdjson::SIMDJSON_PADDING);

/// The year 2096, in Unix time. Two such times still add up.
constexpr std::int64_t kMaxMicroseconds = 4'000'000'000'000'000;
/// From this many on, a double no longer holds every nanosecond.
constexpr double kExactMicroseconds = 8e12;
constexpr Timestamp kNoTime = kNoId;

Timestamp nanosecondsOf(double microseconds) {
    if (!(std::abs(microseconds) < kMaxMicroseconds)) return kNoTime;
    // Multiplying the whole value would round it a second time.
    const auto whole = static_cast<std::int64_t>(microseconds);
    const double fraction = (microseconds - static_cast<double>(whole)) * kMicrosecond;
    return whole * kMicrosecond + static_cast<std::int64_t>(fraction + (fraction < 0 ? -0.5 : 0.5));
}

[[gnu::noinline]] Timestamp nanosecondsOf(std::string_view digits) {
    const auto toDouble = [](std::string_view text) {
        double number = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
        return error == std::errc() && end == text.data() + text.size() ? nanosecondsOf(number) : kNoTime;
    };
    const std::size_t point = digits.find('.');
    const auto whole = parseInteger(digits.substr(0, point));
    if (!whole || *whole <= 0 || point == std::string_view::npos ||
        digits.find_first_of("eE") != std::string_view::npos)
        return toDouble(digits);
    const Timestamp fraction = toDouble(digits.substr(point));
    return *whole < kMaxMicroseconds && fraction != kNoTime ? *whole * kMicrosecond + fraction : kNoTime;
}

Timestamp timeOf(const Token& value) {
    if (value.kind == Token::Kind::Thousandths)
        return value.integer < kMaxMicroseconds * kMicrosecond ? value.integer : kNoTime;
    if (value.kind == Token::Kind::Real)
        return std::abs(value.real) < kExactMicroseconds ? nanosecondsOf(value.real)
                                                         : nanosecondsOf(trimmed(value.text));
    if (value.kind == Token::Kind::String) return nanosecondsOf(value.text);
    const std::int64_t whole = integerOf(value).value_or(kMaxMicroseconds);
    return whole > -kMaxMicroseconds && whole < kMaxMicroseconds ? whole * kMicrosecond : kNoTime;
}

using Triple = std::array<std::int32_t, 3>;

Triple tripleIn(simdjson::dom::array items) {
    Triple sizes{};
    auto* size = sizes.begin();
    for (auto item = items.begin(); item != items.end() && size != sizes.end(); ++item)
        *size++ = static_cast<std::int32_t>(integerOf(*item).value_or(0));
    return sizes;
}

Triple tripleIn(std::string_view text) {
    Triple sizes{};
    const char* next = text.begin();
    for (std::int32_t& size : sizes) {
        next = std::find_if(next, text.end(), json::isDigit);
        next = std::from_chars(next, text.end(), size).ptr;
    }
    return sizes;
}

std::int64_t externalIdOf(const Token& value) {
    const std::int64_t id = integerOf(value).value_or(0);
    return id == 0 ? kNoId : id;
}

std::int64_t flowIdOf(const Token& value) {
    if (const auto number = integerOf(value)) return *number;
    return value.kind == Token::Kind::String ? static_cast<std::int64_t>(StirredHash()(textOf(value)))
                                             : kNoId;
}

bool isExternalId(std::string_view key) {
    return key == "External id" || key == "external id";
}

std::int64_t bytesOf(const Token& value) {
    const std::int64_t bytes = integerOf(value).value_or(kUnknown);
    return bytes >= 0 && bytes <= Store::kMaxBytes ? bytes : kUnknown;
}

struct Event {
    std::string_view phase, category, name;
    Label process, thread;
    Timestamp start = kNoTime;
    Duration duration = 0;
    std::int64_t id = kNoId;
    std::span<const json::Member> args;

    template <class Visit>
    void forEachArgument(const Visit& visit) const {
        for (const auto& [key, value] : args) visit(key, value);
    }
};

} // namespace

class EventDecoder::Implementation {
public:
    // simdjson's accessors are cheap only when they are inlined, which the compiler gives up on in a large
    // file.
    [[gnu::flatten]] Batch* decode(std::string_view json) {
        reset();
        if (!scanner_.forEachElement(json, [this](Scanner::Value& fields) { add(read(fields)); }))
            return nullptr;
        trace_.addRun(calls_);
        return &batch_;
    }

private:
    /// Keeps the room that the last batch needed.
    [[gnu::noinline]] void reset() {
        trace_.runs.clear();
        calls_.clear();
        trace_.spans.clear();
        trace_.markers.clear();
        trace_.processes.clear();
        trace_.unread = {};
        trace_.accelerator = DeviceKind::Cuda;
        trace_.work.clear();
        trace_.memory.clear();
        trace_.flows.clear();
        trace_.collectives.clear();
        trace_.threads.clear();
        trace_.capture.reset();
        trace_.tally = {};
        batch_.strings.clear();
        strings_.clear();
        inputs_.trim();
        triples_.clear();
        threads_.clear();
    }

    [[gnu::noinline]] StringId stringOf(std::string_view text) {
        const auto [entry, isNew] = strings_.try_emplace(text, batch_.strings.size());
        if (isNew) batch_.strings.push_back(text);
        return entry->second;
    }

    Label labelOf(const Token& value) {
        const auto number = integerOf(value);
        return number ? Label{*number} : Label{0, stringOf(textOf(value))};
    }

    std::uint32_t threadOf(const Event& event) {
        const bool isLatest = latestThread_ < trace_.threads.size() &&
                              trace_.threads[latestThread_].thread == event.thread &&
                              trace_.threads[latestThread_].process == event.process;
        return isLatest ? latestThread_ : findThread(event);
    }

    [[gnu::noinline]] std::uint32_t findThread(const Event& event) {
        const auto pack = [](Label label) {
            return static_cast<std::uint64_t>(label.number) ^ std::uint64_t{label.text.raw()} << 40;
        };
        const auto [entry, isNew] =
            threads_.try_emplace({pack(event.process), pack(event.thread)}, trace_.threads.size());
        if (isNew) trace_.threads.push_back({event.process, event.thread});
        return latestThread_ = entry->second;
    }

    [[gnu::noinline, gnu::flatten]] std::span<const json::Member> readArguments(Scanner::Value& object) {
        std::size_t count = 0;
        scanner_.forEachMember(object, [&](std::string_view key, Scanner::Value& value) {
            if (count == arguments_.size()) arguments_.resize(2 * count + 1);
            arguments_[count].key = key;
            scanner_.read(value, arguments_[count++].value);
        });
        return std::span(arguments_).first(count);
    }

    Event read(Scanner::Value& fields) {
        Event event;
        scanner_.forEachMember(fields, [&](std::string_view key, Scanner::Value& unread) {
            if (key == "args" && Scanner::isObject(unread)) {
                event.args = readArguments(unread);
                return;
            }
            Token value;
            scanner_.read(unread, value);
            if (key == "ph") {
                event.phase = textOf(value);
            } else if (key == "ts") {
                event.start = timeOf(value);
            } else if (key == "id") {
                event.id = flowIdOf(value);
            } else if (key == "cat") {
                event.category = textOf(value);
            } else if (key == "pid") {
                event.process = labelOf(value);
            } else if (key == "tid") {
                event.thread = labelOf(value);
            } else if (key == "dur") {
                event.duration = timeOf(value);
            } else if (key == "name") {
                event.name = textOf(value);
            } else if (!isHarmlessEventKey(key)) {
                trace_.unread.add("event key", key);
            }
        });
        return event;
    }

    [[gnu::noinline, gnu::flatten]] void add(const Event& event) {
        if (event.phase.empty()) {
            // Writers end an array with {}, to spare themselves the last comma.
            trace_.tally.malformed += event.name.empty() && event.start == kNoTime ? 0 : 1;
            return;
        }
        ++trace_.tally.events;
        const char phase = event.phase.size() == 1 ? event.phase[0] : '?';
        const bool isMemory =
            (phase == 'i' || phase == 'I') && (event.name == "[memory]" || event.name == "[OutOfMemory]");
        const bool isFlow = phase == 's' || phase == 'f';
        if (phase == 'M') {
            addMetadata(event);
        } else if (phase != 'X' && !isMemory && !isFlow) {
            addOther(event, phase);
        } else if (event.start == kNoTime || (isFlow && event.id == kNoId)) {
            ++trace_.tally.malformed;
        } else if (isMemory) {
            addMemory(event);
        } else if (!isFlow) {
            addSpan(event);
        } else if (!isHarmlessFlow(event.category)) {
            trace_.flows.append({event.start, event.id, threadOf(event), phase == 's',
                                 event.category == "fwdbwd" || event.category.starts_with("forward")});
        }
    }

    StringId textArgument(const Event& event, std::string_view wanted) {
        StringId text;
        event.forEachArgument([&](std::string_view key, const Token& value) {
            if (key == wanted) text = stringOf(textOf(value));
        });
        return text;
    }

    [[gnu::noinline]] void addMetadata(const Event& event) {
        if (event.name == "thread_name") {
            const std::uint32_t thread = threadOf(event);
            trace_.threads[thread].name = textArgument(event, "name");
        } else if (event.name == "process_name" || event.name == "process_labels") {
            trace_.processes.push_back(
                {event.process, textArgument(event, "name"), textArgument(event, "labels")});
        } else if (!isHarmlessMetadata(event.name)) {
            trace_.unread.add("metadata event", event.name);
        }
    }

    [[gnu::noinline]] void addOther(const Event& event, char phase) {
        if (phase == 'C') {
            if (!isHarmlessCounter(event.category, event.name))
                trace_.unread.add("counter sample", event.name);
        } else if (phase != 'i' && phase != 'I') {
            // An arrow's steps lie between the ends that it has anyway.
            if (phase != 't') trace_.unread.add("event", "ph: " + std::string(event.phase));
        } else if (event.category == "marker" && event.start != kNoTime) {
            trace_.markers.push_back({event.start, stringOf(event.name)});
        } else if (!isHarmlessInstant(event.name)) {
            trace_.unread.add("instant event", event.name);
        }
    }

    /// The old autograd profiler has no categories, and says in its `pid` what an event is.
    Role roleOfUnnamed(const Event& event) const {
        const std::string_view process = event.process.text ? batch_.strings[event.process.text.index()] : "";
        return process == "CPU functions"    ? Role::Operator
               : process == "CUDA functions" ? Role::Kernel
                                             : Role::Unknown;
    }

    void addSpan(const Event& event) {
        Tally& tally = trace_.tally;
        const TimeRange range{event.start, event.start + std::max<Duration>(0, event.duration)};
        const Role role = event.category.empty() ? roleOfUnnamed(event) : roleOf(event.category, event.name);
        if (role == Role::Capture) trace_.capture = range.united(trace_.capture.value_or(range));
        if (role == Role::CounterRange) ++tally.counterRanges;
        if (role >= Role::Capture) return;
        const Duration fraction = range.duration() % kMicrosecond;
        tally.negativeDurations += event.duration < 0 ? 1 : 0;
        tally.longFractions += fraction % 10 != 0 ? 1 : 0;
        tally.smallFractions += fraction > 0 && fraction < 100 ? 1 : 0;
        if (role >= Role::Launch && acceleratorOf(event.category) != DeviceKind::Cuda)
            trace_.accelerator = acceleratorOf(event.category);
        if (role >= Role::Kernel) return addWork(event, range, role);
        if (role == Role::Unknown) {
            const StringId type = textArgument(event, "Task Type");
            return trace_.spans.append({range, stringOf(event.name), stringOf(event.category),
                                        type ? type : textArgument(event, "desc"), threadOf(event)});
        }

        Call& call = calls_.emplace_back(); // Copying a row that was just written would stall the processor.
        call.start = range.start;
        call.end = range.end;
        call.name = stringOf(event.name);
        call.thread = threadOf(event);
        call.kind = role == Role::Operator ? CallKind::Operator
                    : role == Role::Launch ? CallKind::Launch
                    : role == Role::Python ? CallKind::Python
                                           : CallKind::Range;
        if (role == Role::Operator || role == Role::Launch) applyArguments(event, call);
    }

    void applyArguments(const Event& event, Call& call) {
        const bool isLaunch = call.kind == CallKind::Launch;
        InputArguments inputs;
        event.forEachArgument([&](std::string_view key, const Token& value) {
            if (isExternalId(key)) {
                call.externalId = externalIdOf(value);
            } else if (isLaunch ? key == "correlation" : key == "Sequence number") {
                call.number = integerOf(value).value_or(kNoId);
            } else if (key == "Fwd thread id") {
                call.forwardThread = static_cast<std::uint16_t>(
                    std::clamp<std::int64_t>(integerOf(value).value_or(0), 0, UINT16_MAX));
            } else if (key == "Call stack") {
                call.callStack = stringOf(textOf(value));
            } else {
                inputs.offer(key, value);
            }
        });
        const std::string_view text = inputs_.read(event.name, inputs);
        if (!text.empty()) call.inputs = stringOf(text);
    }

    /// An array of numbers, or that as a string.
    [[gnu::noinline]] Triple tripleOf(const Token& value) {
        if (value.kind != Token::Kind::Array) return tripleIn(textOf(value));
        const auto [entry, isNew] = triples_.try_emplace(value.integer);
        if (isNew) entry.value() = tripleIn(scanner_.itemsOf(value));
        return entry->second;
    }

    void addWork(const Event& event, TimeRange range, Role role) {
        Work work{.row = {.start = range.start,
                          .end = range.end,
                          .bytes = role == Role::Kernel ? 0 : kUnknown,
                          .name = stringOf(event.name)},
                  .stream = event.thread.number,
                  .thread = threadOf(event)};
        GpuWork& row = work.row;
        row.kind = role == Role::Kernel ? GpuWorkKind::Kernel
                   : role == Role::Copy ? GpuWorkKind::Copy
                                        : GpuWorkKind::Memset;
        if (event.thread.text) { // "stream 7"
            const std::string_view text = batch_.strings[event.thread.text.index()];
            work.stream = parseInteger(text.substr(text.rfind(' ') + 1)).value_or(0);
        }
        std::int64_t device =
            event.process.text && !event.thread.text ? event.thread.number : event.process.number;
        const auto count = [](const Token& value) {
            return static_cast<std::uint32_t>(integerOf(value).value_or(0));
        };
        event.forEachArgument([&](std::string_view key, const Token& value) {
            if (isExternalId(key)) {
                work.externalId = externalIdOf(value);
            } else if (key == "correlation") {
                work.correlation = integerOf(value).value_or(kNoId);
            } else if (key == "device") {
                device = integerOf(value).value_or(device);
            } else if (key == "stream") {
                work.stream = integerOf(value).value_or(work.stream);
            } else if (key == "grid" || key == "block") {
                (key == "grid" ? row.grid : row.block) = tripleOf(value);
            } else if (key == "bytes" || (key == "size" && role == Role::Copy)) {
                row.bytes = bytesOf(value);
            } else if (key == "pageable") { // Our own, since CUPTI's names do not say it.
                row.isPageable = integerOf(value) == 1;
            } else if (key == "registers per thread") {
                row.registers = count(value);
            } else if (key == "shared memory") {
                row.sharedMemory = count(value);
            } else if (key == "est. achieved occupancy %") {
                row.occupancy = static_cast<std::int8_t>(
                    std::clamp<std::int64_t>(integerOf(value).value_or(kUnknown), kUnknown, 100));
            } else if (key == "graph id") {
                row.graph = count(value);
            } else if (key == "Collective name") {
                work.collective = addCollective(event);
            }
        });
        // The profiler writes 0 for any kernel that has asked for more shared memory than this.
        constexpr std::int64_t kDefaultSharedMemory = 48 * 1024;
        if (row.occupancy == 0 && row.sharedMemory > kDefaultSharedMemory) row.occupancy = kUnknown;
        work.device =
            static_cast<std::int16_t>(device >= 0 && device < MemorySpace::kMaxIndexes ? device : 0);
        row.isPageable = role == Role::Copy && (row.isPageable || isPageableCopy(event.name));
        trace_.work.append(work);
    }

    [[gnu::noinline]] std::uint32_t addCollective(const Event& event) {
        WorkCollective found;
        std::int64_t elements = kUnknown, elementBytes = 0;
        event.forEachArgument([&](std::string_view key, const Token& value) {
            if (key == "Collective name") found.name = stringOf(textOf(value));
            if (key == "Process Group Name") found.group = stringOf(textOf(value));
            if (key == "Process Group Description") found.groupDescription = stringOf(textOf(value));
            if (key == "Process Group Ranks") found.members = stringOf(textOf(value));
            if (key == "Group size") found.groupSize = bytesOf(value);
            if (key == "In msg nelems" || key == "Out msg nelems")
                elements = std::max(elements, bytesOf(value));
            if (key == "dtype") elementBytes = elementTypeNamed(textOf(value)).bytes;
        });
        if (elements != kUnknown && elementBytes > 0)
            found.bytes = std::min(elements * elementBytes, Store::kMaxBytes);
        trace_.collectives.push_back(found);
        return static_cast<std::uint32_t>(trace_.collectives.size());
    }

    void addMemory(const Event& event) {
        MemoryChange change{.bytes = kNoId, .isOom = event.name == "[OutOfMemory]"};
        std::int64_t type = 0;
        std::int64_t device = 0;
        event.forEachArgument([&](std::string_view key, const Token& value) {
            if (key == "Bytes") change.bytes = integerOf(value).value_or(kNoId);
            if (key == "Addr") change.address = integerOf(value).value_or(0);
            if (key == "Total Allocated") change.allocated = bytesOf(value);
            if (key == "Total Reserved") change.reserved = bytesOf(value);
            if (key == "Device Type") type = integerOf(value).value_or(0);
            if (key == "Device Id") device = integerOf(value).value_or(0);
        });
        if (change.isOom) change.bytes = std::min(change.bytes, Store::kMaxBytes);
        if (change.bytes < -Store::kMaxBytes || change.bytes > Store::kMaxBytes ||
            device >= MemorySpace::kMaxIndexes) {
            ++trace_.tally.malformed;
            return;
        }
        const DeviceKind kind = kindOfDeviceType(type);
        change.space = kind == DeviceKind::Cpu ? kCpu : accelerator(kind, std::max<std::int64_t>(0, device));
        if (change.space.isHost()) change.reserved = kUnknown; // The CPU has no cache, and reports 0.
        calls_.push_back({.start = event.start,
                          .end = event.start,
                          .number = static_cast<std::int64_t>(trace_.memory.size()),
                          .thread = threadOf(event),
                          .kind = CallKind::Memory});
        trace_.memory.append(change);
    }

    Scanner scanner_{limits::kNesting - 3}; // The array, an event and its arguments are around a token.
    std::vector<json::Member> arguments_;   // Of the current event.
    Batch batch_;
    Trace& trace_ = batch_.trace;
    std::vector<Call> calls_;
    HashMap<std::string_view, StringId> strings_; // The keys point into the text, `scanner_` or `inputs_`.
    InputsReader inputs_;
    HashMap<std::uint64_t, Triple> triples_; // By the number of their array.
    HashMap<std::pair<std::uint64_t, std::uint64_t>, std::uint32_t> threads_;
    std::uint32_t latestThread_ = 0;
};

EventDecoder::EventDecoder() : implementation_(std::make_unique<Implementation>()) {}
EventDecoder::~EventDecoder() = default;

Batch* EventDecoder::decode(std::string_view json) {
    return implementation_->decode(json);
}

} // namespace vramscope::trace
