#include "core/formats/snapshot/decoder.h"

#include "core/formats/io/limits.h"
#include "core/formats/snapshot/vocabulary.h"
#include "core/torch/alloc_conf.h"
#include "core/torch/frames.h"
#include "core/torch/tracebacks.h"

namespace vramscope::snapshot {
namespace {

using pickle::Items;
using pickle::kNoRecord;
using pickle::Type;
using pickle::Value;

/// The keys of events and frames, in the order of kKeys.
enum Key : std::size_t {
    Action,
    Addr,
    Size,
    Stream,
    TimeUs,
    Frames,
    DeviceFree,
    PoolIdKey,
    Filename,
    Line,
    Name,
    ForwardFrames
};
constexpr std::array<std::string_view, 12> kKeys{"action",   "addr",   "size",        "stream",
                                                 "time_us",  "frames", "device_free", "pool_id",
                                                 "filename", "line",   "name",        "forward_frames"};

/// They are notes on an event or a frame, and change no figure.
constexpr auto kHarmlessKeys =
    std::to_array<std::string_view>({"compile_context", "user_metadata", "fx_node_op", "fx_node_name",
                                     "fx_node_target", "fx_original_trace"});
constexpr std::size_t kKnownKeys = kKeys.size() + kHarmlessKeys.size();

/// The keys, the harmless ones, kActionNames, and then the actions that change nothing.
std::vector<std::string_view> words() {
    std::vector<std::string_view> all(kKeys.begin(), kKeys.end());
    all.insert(all.end(), kHarmlessKeys.begin(), kHarmlessKeys.end());
    for (const auto& [name, action] : kActionNames) all.push_back(name);
    all.insert(all.end(), {"snapshot", "annotate"});
    return all;
}

[[noreturn, gnu::noinline]] void refuse(const std::string& fault) {
    throw Unreadable("is a damaged memory snapshot: " + fault + ". Dump it again.");
}

[[noreturn, gnu::noinline]] void refuseSize(const char* what) {
    refuse(std::string(what) + " has no size, or an impossible one");
}

Timestamp unixTimeOf(std::optional<std::int64_t> microseconds) {
    constexpr std::int64_t kYear2100 = 4'102'444'800'000'000;
    return microseconds && *microseconds >= 0 && *microseconds < kYear2100 ? *microseconds * kMicrosecond
                                                                           : kUnknown;
}

AllocatorSettings settingsOf(const pickle::Document& document, Value dict) {
    const auto number = [&](const char* key) { return document.integer(document.at(dict, key)).value_or(0); };
    // The rarer settings have no key of their own, so they are read from the variable's text.
    const Value text = document.at(dict, "PYTORCH_CUDA_ALLOC_CONF");
    AllocatorSettings settings =
        settingsOfJob(document.text(text ? text : document.at(dict, "PYTORCH_ALLOC_CONF")));
    settings.expandableSegments = number("expandable_segments") != 0;
    settings.maxSplitSize =
        number("max_split_size") > 0 ? std::optional(number("max_split_size")) : std::nullopt;
    const double threshold = document.number(document.at(dict, "garbage_collection_threshold")).value_or(0);
    if (threshold > 0 && threshold < 1) settings.garbageCollectionThreshold = threshold;
    const Value divisions = document.at(dict, "roundup_power2_divisions");
    for (std::size_t i = 0; i < settings.roundupDivisions.size(); ++i)
        settings.roundupDivisions[i] =
            document.integer(document.at(divisions, std::to_string(1 << i))).value_or(0);
    return settings;
}

} // namespace

struct Decoder::Fields {
    Value operator[](Key key) const { return layout.places[key] != 0 ? items[layout.places[key]] : Value(); }

    Items items;
    const Layout& layout;
};

/// Nearly every dict has the keys of the one before it, so those are only compared.
Decoder::Fields Decoder::fieldsOf(Items items, Layout& latest) {
    bool isSame = items.size() == 2 * latest.keys.size();
    if (isSame) {
#pragma GCC unroll 8
        for (std::size_t i = 0; i < items.size() / 2; ++i) isSame &= items[2 * i] == latest.keys[i];
    }
    if (!isSame) [[unlikely]]
        latest.learn(items);
    return {items, latest};
}

[[gnu::noinline]] void Decoder::Layout::learn(Items items) {
    static_assert(std::tuple_size_v<decltype(places)> == kKeys.size());
    keys.clear();
    places = {};
    hasOthers = false;
    for (std::size_t i = 0; i < items.size(); i += 2) {
        const auto key =
            items[i].type() == Type::String ? static_cast<std::size_t>(items[i].payload()) : SIZE_MAX;
        keys.push_back(items[i]);
        if (key < places.size()) places[key] = i + 1;
        hasOthers |= key >= kKnownKeys;
    }
}

[[gnu::noinline]] void Decoder::countOtherKeys(const Fields& fields, std::string_view noun) {
    for (std::size_t i = 0; i < fields.items.size(); i += 2) {
        const Value key = fields.items[i];
        if (key.type() == Type::String && static_cast<std::size_t>(key.payload()) < kKnownKeys) continue;
        ++otherKeys_[{noun, key.type() == Type::String ? key.payload() : kUnknown}];
    }
}

Decoder::Decoder(Symbols& symbols, Unread& unread) : symbols_(symbols), unread_(unread), document_(words()) {}

pickle::Record Decoder::makeRecord(RecordKind kind, std::size_t index) {
    constexpr auto kKinds = static_cast<std::size_t>(RecordKind::Count);
    if (index >= pickle::kMaxRecord / kKinds) limits::refuse("holds more than 400 million events");
    return static_cast<pickle::Record>(index * kKinds + static_cast<std::size_t>(kind));
}

[[gnu::flatten]] pickle::Record Decoder::fold(Items items) {
    const Fields fields = fieldsOf(items, layout_);
    if (fields[Action].type() == Type::String && fields[Size] && (fields[Addr] || fields[DeviceFree]))
        return makeRecord(RecordKind::Event, addEvent(fields));
    if (fields[Filename] && fields[Name] && fields[Line])
        return makeRecord(RecordKind::Frame, addFrame(fields));
    return kNoRecord;
}

/// A list that starts with a whole batch of events is a long history.
bool Decoder::foldInto(Value list, Items items) {
    constexpr std::size_t kBatch = 1000;
    if (document_.isEmpty(list) && items.size() >= kBatch && document_.record(items[0]) &&
        indexOf(items[0], RecordKind::Event) != kNoRecord) {
        document_.fold(list, makeRecord(RecordKind::History, histories_.size()));
        histories_.emplace_back();
    }
    const std::size_t history = indexOf(list, RecordKind::History);
    if (history != kNoRecord) extendHistory(histories_[history], items);
    return history != kNoRecord;
}

[[gnu::flatten]] void Decoder::extendHistory(std::vector<Run>& runs, Items events) {
    for (const Value event : events) {
        const std::size_t index = indexOf(event, RecordKind::Event);
        if (index == kNoRecord) refuse("its history holds something that is not an event");
        if (runs.empty() || runs.back().first + runs.back().count != index) {
            runs.push_back({static_cast<std::uint32_t>(index), 0});
            document_.countLooseBytes(sizeof(Run));
        }
        ++runs.back().count;
    }
}

inline std::size_t Decoder::indexOf(Value value, RecordKind kind) {
    constexpr auto kKinds = static_cast<pickle::Record>(RecordKind::Count);
    if (const auto record = document_.record(value)) [[likely]]
        return *record % kKinds == static_cast<pickle::Record>(kind) ? *record / kKinds : kNoRecord;
    return foldLate(value, kind);
}

/// For a frame or event that lacks a usual key, or whose items came in several batches.
[[gnu::noinline]] std::size_t Decoder::foldLate(Value value, RecordKind kind) {
    if (value.type() != Type::Dict) return kNoRecord;
    Layout layout; // An event that is being folded may be using the shared one.
    const Fields fields = fieldsOf(document_.dict(value), layout);
    const std::size_t index = kind == RecordKind::Frame ? addFrame(fields) : addEvent(fields);
    document_.fold(value, makeRecord(kind, index));
    return index;
}

StringId Decoder::stringOf(Value text) {
    if (text.type() != Type::String) return symbols_.string("");
    const auto index = static_cast<std::size_t>(text.payload());
    if (index >= strings_.size()) strings_.resize(index + 1);
    if (!strings_[index]) strings_[index] = symbols_.string(validUtf8(document_.text(text)));
    return strings_[index];
}

[[gnu::noinline]] std::size_t Decoder::addFrame(const Fields& fields) {
    if (fields.layout.hasOthers) countOtherKeys(fields, "frame key");
    const StackNode frame{{},
                          stringOf(fields[Filename]),
                          stringOf(fields[Name]),
                          static_cast<std::int32_t>(document_.integer(fields[Line]).value_or(0))};
    const auto [entry, isNew] = frameIndexes_.try_emplace(
        {std::uint64_t{frame.file.raw()} << 32 | frame.function.raw(), frame.line}, frames_.size());
    if (isNew) frames_.push_back(frame);
    return entry->second;
}

StackId Decoder::stackOf(Value frames) {
    if (frames.type() != Type::List) return {};
    if (document_.record(frames)) {
        const std::size_t stack = indexOf(frames, RecordKind::Stack);
        return stack != kNoRecord ? StackId::fromRaw(stack) : StackId();
    }
    return document_.isEmpty(frames) ? StackId() : addStack(frames);
}

[[gnu::noinline]] StackId Decoder::addStack(Value frames) {
    const Items items = document_.list(frames);
    if (items.empty()) return {};
    // Stacks that follow each other share their outer frames, which then need no lookup.
    StackId stack;
    for (std::size_t depth = 0; depth < items.size(); ++depth) {
        const std::size_t frame = indexOf(items[items.size() - 1 - depth], RecordKind::Frame);
        if (frame == kNoRecord) refuse("a stack holds something that is not a frame");
        if (depth == lastStack_.size() || lastStack_[depth].first != frame) {
            StackNode node = frames_[frame];
            node.parent = stack;
            lastStack_.resize(depth);
            lastStack_.emplace_back(frame, symbols_.stack(node));
        }
        stack = lastStack_[depth].second;
    }
    document_.fold(frames, makeRecord(RecordKind::Stack, stack.raw()));
    return stack;
}

/// Under anomaly detection, backward work lists its forward stack as the lines of a traceback, outermost
/// first.
StackId Decoder::stackOf(Value frames, Value forwardLines) {
    const StackId own = stackOf(frames);
    if (forwardLines.type() != Type::List) [[likely]]
        return own;
    return document_.record(forwardLines) ? stackOf(forwardLines) : addForwardStack(forwardLines, own);
}

[[gnu::noinline]] StackId Decoder::addForwardStack(Value forwardLines, StackId own) {
    StackId stack;
    for (const Value line : document_.list(forwardLines)) {
        if (const auto frame = parseTracebackLine(document_.text(line)))
            stack = symbols_.stack({stack, symbols_.string(validUtf8(frame->file)),
                                    symbols_.string(validUtf8(frame->function)), frame->line});
    }
    stack = stack ? symbols_.stack({stack, symbols_.string(""), symbols_.string(kBackwardFrame)}) : own;
    document_.fold(forwardLines, makeRecord(RecordKind::Stack, stack.raw()));
    return stack;
}

std::uint16_t Decoder::streamOf(Value stream) {
    const auto handle = static_cast<std::uint64_t>(document_.integer(stream).value_or(0));
    return !snapshot_.streams.empty() && snapshot_.streams.front() == handle ? 0 : otherStreamOf(handle);
}

[[gnu::noinline]] std::uint16_t Decoder::otherStreamOf(std::uint64_t handle) {
    const auto [entry, isNew] = streamIndexes_.try_emplace(handle, snapshot_.streams.size());
    if (isNew) snapshot_.streams.push_back(handle);
    if (snapshot_.streams.size() > UINT16_MAX) limits::refuse("uses more than 65,535 streams");
    return entry->second;
}

[[gnu::noinline]] std::uint16_t Decoder::poolOf(Value pair) {
    if (pair.type() != Type::List) return 0;
    if (document_.record(pair)) {
        const std::size_t pool = indexOf(pair, RecordKind::Pool);
        return static_cast<std::uint16_t>(pool != kNoRecord ? pool : 0);
    }
    const Items parts = document_.list(pair);
    if (parts.size() != 2) return 0;
    const PoolId id{document_.integer(parts[0]).value_or(0), document_.integer(parts[1]).value_or(0)};
    std::uint16_t number = 0;
    if (id != PoolId{}) {
        const auto [entry, isNew] = poolNumbers_.try_emplace({id[0], id[1]}, snapshot_.pools.size() + 1);
        if (isNew) snapshot_.pools.push_back(id);
        if (snapshot_.pools.size() > UINT16_MAX) limits::refuse("uses more than 65,535 private pools");
        number = entry->second;
    }
    document_.fold(pair, makeRecord(RecordKind::Pool, number)); // Every event may have a pair of its own.
    return number;
}

std::int64_t Decoder::bytesOf(Value size, const char* what) const {
    const std::int64_t bytes = document_.integer(size).value_or(kUnknown);
    if (bytes < 0 || bytes > Store::kMaxBytes) refuseSize(what);
    return bytes;
}

std::size_t Decoder::addEvent(const Fields& fields) {
    if (fields.layout.hasOthers) countOtherKeys(fields, "event key");
    // The events take one slab of these. Their rows need as much again as the events give back.
    if (constexpr std::size_t kRows = SlabArray<Event>::kRowsInSlab;
        snapshot_.events.size() % kRows == kRows / 2)
        snapshot_.stock->order(2);
    const Timestamp time = unixTimeOf(document_.integer(fields[TimeUs]));
    const std::size_t word =
        fields[Action].type() == Type::String ? fields[Action].payload() - kKnownKeys : SIZE_MAX;
    if (word >= kActionNames.size()) [[unlikely]] {
        if (word >= kActionNames.size() + 2) unread_.add("allocator event", document_.text(fields[Action]));
        snapshot_.events.append({.unixTime = time});
        return snapshot_.events.size() - 1;
    }
    const MemoryAction action = kActionNames[word].second;
    const bool isOom = action == MemoryAction::OutOfMemory;
    const auto address =
        static_cast<std::uint64_t>(document_.integer(fields[isOom ? DeviceFree : Addr]).value_or(0));
    // A job can ask for any amount, and be refused.
    const bool isAbsurd =
        isOom && static_cast<std::uint64_t>(document_.integer(fields[Size]).value_or(0)) > Store::kMaxBytes;
    const std::int64_t size = isAbsurd ? Store::kMaxBytes : bytesOf(fields[Size], "an event");
    const std::uint16_t stream = streamOf(fields[Stream]);
    const Value pool = fields[PoolIdKey];
    const StackId stack = stackOf(fields[Frames], fields[ForwardFrames]);
    snapshot_.eventsNamePools |= static_cast<bool>(pool);
    const std::uint16_t poolNumber = pool ? poolOf(pool) : 0;
    new (&snapshot_.events.appendUnset()) Event{address, time, size, action, stack, stream, poolNumber};
    return snapshot_.events.size() - 1;
}

bool Decoder::isSnapshot(Value root) const {
    const Items segments = document_.list(root);
    if (!segments.empty()) return document_.at(segments.front(), "blocks").type() == Type::List;
    const Value listed = document_.at(root, "segments");
    return listed.type() == Type::List &&
           (document_.list(listed).empty() || document_.at(document_.list(listed).front(), "blocks"));
}

/// A shared list is unfolded at each use, which could make a small file endless.
void Decoder::spend(std::uint64_t items) {
    if (items > itemsLeft_) limits::refuse("repeats its own lists until it has more items than bytes");
    itemsLeft_ -= items;
}

Items Decoder::take(Value list) {
    spend(document_.list(list).size());
    return document_.list(list);
}

void Decoder::addBlock(Device& device, Value block, MemoryEvent place) {
    const std::string_view state = document_.text(document_.at(block, "state"));
    pickle::countOtherKeys(
        document_, block,
        {"size", "requested_size", "address", "state", "frames", "forward_frames", "history"}, "block key",
        unread_);
    if (state == "inactive") return;
    if (!state.starts_with("active_")) return unread_.add("block", state);
    // PyTorch 2.0 keeps the request and the stack in a list of the block's tenants.
    const Items history = document_.list(document_.at(block, "history"));
    const Value tenant = history.empty() ? block : history.front();
    Value requested = document_.at(block, "requested_size");
    if (!requested) requested = document_.at(tenant, "real_size");
    place.requested = requested ? bytesOf(requested, "a block") : place.size;
    place.stack = stackOf(document_.at(tenant, "frames"), document_.at(tenant, "forward_frames"));
    place.action = state == "active_allocated" ? MemoryAction::ExistingBlock : MemoryAction::ExistingPending;
    device.finalState.push_back(place);
}

void Decoder::addSegment(Value segment, bool isPinned) {
    const auto number = [&](const char* key) { return document_.integer(document_.at(segment, key)); };
    const std::int64_t index = isPinned ? Snapshot::kPinned : number("device").value_or(0);
    if (!isPinned && (index < 0 || index >= MemorySpace::kMaxIndexes))
        refuse("a segment is on an impossible device");
    if (!number("address")) refuse("a segment has no address");
    // Its sums repeat its blocks.
    pickle::countOtherKeys(
        document_, segment,
        {"device", "address", "total_size", "allocated_size", "active_size", "requested_size", "stream",
         "segment_type", "segment_pool_id", "is_expandable", "frames", "forward_frames", "blocks",
         "expandable_segment_size", "expandable_segment_handle_type", "expandable_reservation_size",
         "expandable_segment_base"},
        "segment key", unread_);
    const MemoryEvent row{.address = static_cast<std::uint64_t>(*number("address")),
                          .size = bytesOf(document_.at(segment, "total_size"), "a segment"),
                          .stream = static_cast<std::uint64_t>(number("stream").value_or(0)),
                          .action = number("is_expandable").value_or(0) != 0 ? MemoryAction::ExistingMapping
                                                                             : MemoryAction::ExistingSegment,
                          .pool = poolOf(document_.at(segment, "segment_pool_id"))};
    Device& device = snapshot_.devices[static_cast<int>(index)];
    device.finalState.push_back(row);
    std::uint64_t address = row.address; // Blocks tile their segment, and did not always state an address.
    for (const Value block : take(document_.at(segment, "blocks"))) {
        const std::int64_t size = bytesOf(document_.at(block, "size"), "a block");
        addBlock(device, block, {.address = address, .size = size, .stream = row.stream});
        address += size;
    }
}

void Decoder::addHistory(std::int64_t device, Value trace, std::size_t& next) {
    if (trace.type() != Type::List) return;
    std::vector<Run> runs;
    if (const std::size_t folded = indexOf(trace, RecordKind::History); folded != kNoRecord) {
        runs = histories_[folded];
    } else {
        extendHistory(runs, document_.list(trace));
    }
    if (runs.empty()) return;
    if (device >= MemorySpace::kMaxIndexes) refuse("it has a history for an impossible device");
    std::uint64_t count = 0;
    for (const Run& run : runs) count += run.count;
    spend(count);
    snapshot_.devices[static_cast<int>(device)].history = EventList(runs);
    for (const Run& run : runs)
        snapshot_.isSequential &= run.first >= std::exchange(next, run.first + run.count);
}

void Decoder::addHistories(Value root) {
    const Items slots = document_.list(document_.at(root, "device_traces"));
    std::size_t next = 0;
    addHistory(Snapshot::kPinned, document_.at(root, "host_traces"), next);
    for (std::int64_t slot = 0; slot < std::ssize(slots); ++slot) addHistory(slot, slots[slot], next);
}

void Decoder::addAnnotations(Value annotations) {
    for (const Value item : take(annotations)) {
        const Timestamp time = unixTimeOf(document_.integer(document_.at(item, "time_us")));
        if (time == kUnknown) {
            unread_.add("annotation", "with no time");
            continue;
        }
        snapshot_.annotations.push_back({time, stringOf(document_.at(item, "name")),
                                         document_.text(document_.at(item, "stage")) == "START"});
    }
}

Snapshot Decoder::finish(Value root, std::uint64_t fileBytes) {
    itemsLeft_ = fileBytes;
    for (const Value segment : take(root.type() == Type::List ? root : document_.at(root, "segments")))
        addSegment(segment, false);
    for (const Value segment : take(document_.at(root, "host_segments"))) addSegment(segment, true);
    addHistories(root);
    addAnnotations(document_.at(root, "external_annotations"));
    if (const Value settings = document_.at(root, "allocator_settings")) {
        snapshot_.settings = settingsOf(document_, settings);
        if (document_.at(settings, "PYTORCH_ALLOC_CONF") && !document_.at(settings, "max_split_size"))
            snapshot_.accelerator = DeviceKind::Xpu;
    }
    pickle::countOtherKeys(document_, root,
                           {"segments", "host_segments", "device_traces", "host_traces",
                            "external_annotations", "allocator_settings", "categories"},
                           "key", unread_);
    for (const auto& [key, count] : otherKeys_)
        unread_.add(key.first, key.second == kUnknown ? "" : document_.text({Type::String, key.second}),
                    count);
    return std::move(snapshot_);
}

} // namespace vramscope::snapshot
