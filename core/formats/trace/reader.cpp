#include "core/formats/trace/reader.h"

#include "core/base/notice_codes.h"
#include "core/formats/io/limits.h"
#include "core/formats/json/parsed.h"
#include "core/formats/json/repair.h"
#include "core/formats/json/scanning.h"
#include "core/formats/json/values.h"
#include "core/formats/trace/categories.h"
#include "core/formats/trace/dialects.h"

namespace vramscope::trace {
namespace {

using json::Element;
using json::integerOf;
using json::textOf;

/// Takes all up to the bracket after "traceEvents", and returns what came before that key. It is searched for
/// as text, so that nothing that is broken before it can hide the events.
std::string takeHeader(Input& input) {
    constexpr std::string_view kKey = "traceEvents";
    constexpr std::size_t kLookAhead = 4096;
    for (std::size_t searched = 0, wanted = kLookAhead; searched <= limits::kJsonPartBytes; wanted *= 2) {
        const std::string_view text = input.peek(wanted);
        for (std::size_t at = text.find(kKey, searched); at != std::string_view::npos;
             at = text.find(kKey, at + 1)) {
            const std::size_t end = at + kKey.size();
            const std::size_t colon = json::skipSpaces(
                text, end + (json::hasAt(text, end, '"') || json::hasAt(text, end, '\'') ? 1 : 0));
            const std::size_t bracket = json::skipSpaces(text, colon + 1);
            if (!json::hasAt(text, colon, ':') || !json::hasAt(text, bracket, '[')) continue;
            std::string header(text.substr(0, at));
            const bool isQuoted = header.ends_with('"') && text[end] == '"';
            if (header.ends_with('"') || header.ends_with('\'')) header.pop_back();
            // An unquoted key counts only at the start of a line. Elsewhere it may be part of a string.
            const std::size_t before = header.find_last_not_of(" \t");
            if (!isQuoted && before != std::string::npos && header[before] != '\n') continue;
            input.skip(bracket + 1);
            return header;
        }
        if (text.size() < wanted) break;
        searched = text.size() - kLookAhead;
    }
    const std::string_view start = input.peek(0).substr(0, kLookAhead);
    if (contains(start, "\"schemaVersion\"") && contains(start, "\"deviceProperties\""))
        throw Unreadable("is a trace that ends before its first event. Copy it again, or export it again.");
    throw ForeignFile(contains(start, "\"nodes\"") && contains(start, "\"schema\"")
                          ? "seems to be an execution trace, which has no times"
                          : "seems to be JSON, but has no \"traceEvents\"");
}

std::optional<std::int64_t> countAt(Element object, const char* key) {
    Element value;
    const auto number = object[key].get(value) == simdjson::SUCCESS ? integerOf(value) : std::nullopt;
    return number.value_or(-1) >= 0 ? number : std::nullopt;
}

void readDevices(Element properties, Metadata& metadata) {
    simdjson::dom::array devices;
    if (properties.get(devices) != simdjson::SUCCESS) return;
    for (const Element device : devices) {
        const std::int64_t id = countAt(device, "id").value_or(MemorySpace::kMaxIndexes);
        if (id >= MemorySpace::kMaxIndexes) continue;
        DeviceInfo& info = metadata.devices[cuda(id)];
        if (Element name; device["name"].get(name) == simdjson::SUCCESS) info.name = textOf(name);
        if (const auto bytes = countAt(device, "totalGlobalMem"); bytes > 0 && bytes <= Store::kMaxBytes)
            info.capacity = bytes;
    }
}

/// Returns whether the object's closing brace was there.
bool readRootKeys(std::string_view text, const ReadOptions& options, Trace& trace, Metadata& metadata,
                  json::Repairs& repairs, Unread& otherKeys) {
    constexpr std::array<std::string_view, 4> kLibraries{"cuda_runtime_version", "cupti_version",
                                                         "hip_runtime_version", "roctracer_version"};
    const json::Repaired repaired = json::repairMembers(text);
    repairs += repaired.repairs;
    if (text.find_first_not_of(std::string_view(", \t\r\n\0", 6), repaired.used) != std::string_view::npos)
        repairs.add(json::Repair::StrayText);
    simdjson::dom::parser parser;
    simdjson::dom::object root;
    if (!json::isParsed(parser.parse(repaired.json).get(root))) {
        trace.unread.add("byte", "", std::ssize(text));
        return repaired.isClosed;
    }
    for (const auto [key, value] : root) {
        if (key == "deviceProperties") {
            readDevices(value, metadata);
        } else if (key == "distributedInfo") {
            metadata.rank = countAt(value, "rank");
            metadata.worldSize = countAt(value, "world_size");
        } else if (key == "baseTimeNanoseconds") {
            constexpr Timestamp kLatest = kNever / 8 * 3;
            if (const auto base = integerOf(value); base >= 0 && base <= kLatest) trace.baseTime = base;
        } else if (value.is_number() &&
                   std::find(kLibraries.begin(), kLibraries.end(), key) != kLibraries.end()) {
            metadata.versions[std::string(key.substr(0, key.rfind('_')))] =
                simdjson::minify(value).substr(0, 12);
        } else if (options.keepsUserMetadata) {
            metadata.userMetadata[std::string(key)] = simdjson::minify(value);
        } else if (!isHarmlessRootKey(key)) {
            otherKeys.add("key", key);
        }
    }
    return repaired.isClosed;
}

/// Where files were joined with cat, the place after the first one's closing brace.
std::size_t endBeforeNextTrace(std::string_view trailer) {
    const std::size_t key = trailer.find("\"traceEvents\"");
    for (std::size_t at = trailer.find('}'); key != std::string_view::npos && at < key;
         at = trailer.find('}', at + 1)) {
        if (json::hasAt(trailer, json::skipSpaces(trailer, at + 1), '{')) return at + 1;
    }
    return trailer.size();
}

void countLaterTraces(std::string_view text, Trace& trace) {
    trace.unread.add("byte", "another trace after the first", std::ssize(text));
}

} // namespace

Trace read(Input& input, const ReadOptions& options, RecordingBuilder& builder, json::Repairs& repairs) {
    Trace trace;
    Unread otherKeys;
    const bool isBareArray = input.peek(1).starts_with('[');
    input.skip(1);
    if (!isBareArray) readRootKeys(takeHeader(input), options, trace, builder.metadata(), repairs, otherKeys);
    const auto trailer =
        readEvents(input, isBareArray, trace, builder.symbols(), repairs, options.pieceBytes);
    bool isWhole = trailer.has_value();
    if (trailer && isBareArray) {
        if (!trimmed(*trailer).empty()) repairs.add(json::Repair::StrayText);
        if (contains(*trailer, "\"ph\"")) countLaterTraces(*trailer, trace);
    } else if (trailer) {
        std::string_view members = trimmed(*trailer);
        if (const std::size_t end = endBeforeNextTrace(members); end < members.size()) {
            countLaterTraces(members.substr(end), trace);
            members = members.substr(0, end);
        }
        if (members.starts_with(',') !=
            (json::hasAt(members, json::skipSpaces(members, members.starts_with(',') ? 1 : 0), '"')))
            repairs.add(json::Repair::Comma);
        members.remove_prefix(members.starts_with(',') ? 1 : 0);
        isWhole = readRootKeys(members, options, trace, builder.metadata(), repairs, otherKeys);
    }
    if (!isWhole) repairs.add(json::Repair::CutShort);
    if (trace.tally.events == 0 && !trailer)
        throw Unreadable("is JSON that ends before its first event. Copy it again, or export it again.");
    if (trace.tally.events == 0 && isBareArray)
        throw ForeignFile("seems to be JSON, but holds no trace events");
    if (!otherKeys.empty()) builder.setNotice("trace_keys", {{"trace_keys_left_out", otherKeys.arguments()}});
    placeSpans(trace, builder);
    return trace;
}

} // namespace vramscope::trace
