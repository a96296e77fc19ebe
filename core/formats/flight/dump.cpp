#include "core/formats/flight/dump.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/formats/flight/nodes.h"
#include "core/formats/io/limits.h"
#include "core/formats/json/parsed.h"
#include "core/formats/pickle/parser.h"
#include "core/torch/collectives.h"

namespace vramscope::flight {
namespace {

// A pickle can share one long list or string among all its entries, so each entry takes only so much.
constexpr std::size_t kMostTensors = 64, kMostSizes = 16, kMostEntryFrames = 64, kLongestDumpName = 400;
constexpr std::size_t kMostMembersText = std::size_t{16} << 20;

template <class Node>
std::string nameIn(Node node) {
    return validUtf8(node.text().substr(0, kLongestDumpName));
}

struct Tensors {
    std::string text;
    std::int64_t bytes = 0;
};

template <class Node>
Tensors tensorsIn(Node sizes, Node types) {
    const std::vector<Node> shapes = sizes.items(kMostTensors + 1), names = types.items(kMostTensors + 1);
    std::vector<std::string> parts;
    double bytes = 0;
    bool isKnown = shapes.size() <= kMostTensors;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const ElementType type = elementTypeNamed(i < names.size() ? names[i].text() : "");
        std::vector<std::int64_t> shape;
        auto size = static_cast<double>(type.bytes);
        for (const Node& each : shapes[i].items(kMostSizes))
            size *= static_cast<double>(shape.emplace_back(each.integer().value_or(0)));
        parts.push_back(fmt::format("{}[{}]", type.name, fmt::join(shape, ",")));
        bytes += size;
        isKnown = isKnown && type.bytes > 0;
    }
    return {joined(parts, ", "),
            isKnown && bytes >= 0 && bytes <= Store::kMaxBytes ? static_cast<std::int64_t>(bytes) : kUnknown};
}

template <class Node>
std::int64_t numberIn(Node node, std::int64_t most = Store::kMaxBytes) {
    const std::int64_t number = node.integer().value_or(kUnknown);
    return number >= 0 && number <= most ? number : kUnknown;
}

bool isOfGloo(const Entry& entry) {
    return entry.name.starts_with("gloo:");
}

template <class Node>
void readOutcome(Node node, Entry& entry) {
    const std::int64_t ended = numberIn(node.at("time_discovered_completed_ns"), INT64_MAX);
    const std::int64_t timeout = numberIn(node.at("timeout_ms"), INT32_MAX);
    // NCCL's watchdog notices an end up to a tenth of a second late.
    if (isOfGloo(entry) && ended >= entry.calledAt) entry.endedAt = ended;
    if (isOfGloo(entry) && timeout > 0 && entry.calledAt < kNever - timeout * kMillisecond)
        entry.timesOutAt = entry.calledAt + timeout * kMillisecond;
    // Some versions of gloo call a collective completed once it has timed out.
    const bool hasTimedOut = entry.endedAt >= entry.timesOutAt;
    entry.isFinished =
        (node.at("state").text() == "completed" || node.at("retired").integer() == 1) && !hasTimedOut;
}

template <class Node>
std::optional<Entry> entryIn(Node node) {
    const std::vector<Node> group = node.at("process_group").items(2);
    Entry entry{.number = numberIn(node.at("record_id")),
                .group = group.empty() ? "" : nameIn(group[0]),
                .name = nameIn(node.at("profiling_name")),
                .sequence = std::max(numberIn(node.at("collective_seq_id")), numberIn(node.at("seq_id"))),
                .calledAt = std::max<std::int64_t>(0, numberIn(node.at("time_created_ns"), INT64_MAX))};
    if (entry.group.empty() || entry.name.empty() || entry.sequence == kUnknown) return std::nullopt;
    const CollectiveKind kind = collectiveKindOf(entry.name);
    entry.isPointToPoint =
        node.at("is_p2p").integer() == 1 || kind == CollectiveKind::Send || kind == CollectiveKind::Receive;
    const Tensors inputs = tensorsIn(node.at("input_sizes"), node.at("input_dtypes"));
    entry.inputs = inputs.text;
    entry.bytes = std::max(inputs.bytes, tensorsIn(node.at("output_sizes"), node.at("output_dtypes")).bytes);
    readOutcome(node, entry);
    return entry;
}

template <class Node>
void readFrames(Node node, Entry& entry) {
    for (const Node& frame : node.at("frames").items(kMostEntryFrames))
        entry.frames.push_back({nameIn(frame.at("filename")), nameIn(frame.at("name")),
                                static_cast<std::int32_t>(numberIn(frame.at("line"), INT32_MAX))});
}

/// pg_status is by a number of the rank's own. Entries tell it for their groups. For the others, both numbers
/// and names count up as groups are made, which is trusted if it agrees with all entries.
template <class Node>
void readStatus(Node status, std::map<std::string, std::int64_t> numbers, Dump& dump) {
    std::map<std::int64_t, std::int64_t> completed;
    for (const auto& [key, value] : status.members())
        completed[json::parseInteger(key).value_or(kUnknown)] =
            numberIn(value.at("last_completed_collective"));
    std::map<std::int64_t, std::string> inOrder;
    for (const auto& [name, group] : dump.groups) {
        if (const auto place = json::parseInteger(name)) inOrder[*place] = name;
    }
    if (inOrder.size() == dump.groups.size() && inOrder.size() == completed.size()) {
        std::map<std::string, std::int64_t> guessed;
        auto number = completed.begin();
        for (const auto& [place, name] : inOrder) guessed[name] = number++->first;
        if (std::ranges::includes(guessed, numbers)) numbers = guessed;
    }
    for (const auto& [name, number] : numbers) {
        if (completed.contains(number)) dump.groups[name].completed = completed[number];
    }
}

/// gloo leaves a call unfinished for good if it fails, or if its group is destroyed just after it. Such a
/// call is known by the work that its rank has done since.
void dropCallsLeftBehind(std::vector<Entry>& entries) {
    constexpr std::ptrdiff_t kEnoughCalls = 8; // A few may only overlap one that is asynchronous.
    std::ptrdiff_t finishedSince = std::ranges::count(entries, true, &Entry::isFinished);
    std::vector<Entry> kept;
    for (Entry& entry : entries) {
        finishedSince -= entry.isFinished ? 1 : 0;
        if (entry.isFinished || !isOfGloo(entry) || finishedSince < kEnoughCalls)
            kept.push_back(std::move(entry));
    }
    entries = std::move(kept);
}

template <class Node>
std::optional<Dump> dumpIn(Node root) {
    if (!root.at("entries").exists() && !root.at("pg_config").exists()) return std::nullopt;
    Dump dump;
    std::size_t membersText = 0;
    for (const auto& [name, config] : root.at("pg_config").members()) {
        const std::string_view text = config.at("ranks").text();
        if ((membersText += text.size()) > kMostMembersText) {
            dump.unread.add("process group", "");
            continue;
        }
        const std::vector<std::int64_t> members =
            contains(text, "-") ? std::vector<std::int64_t>() : parseRankList(text);
        dump.groups[validUtf8(name.substr(0, kLongestDumpName))] = {
            nameIn(config.at("desc")), rankListText(members),
            members.empty() ? kUnknown : std::ssize(members),
            members.empty() ? 0 : std::ranges::max(members)};
    }
    std::map<std::string, std::int64_t> numbers;
    std::set<std::string> waiting;
    const std::vector<Node> entries = root.at("entries").items(SIZE_MAX);
    for (const Node& node : entries) {
        std::optional<Entry> entry = entryIn(node);
        if (!entry) {
            ++dump.entriesLeftOut;
            continue;
        }
        // Only these say where the rank stands.
        if (&node == &entries.back() || (!entry->isFinished && waiting.insert(entry->group).second))
            readFrames(node, *entry);
        if (const auto number = node.at("pg_id").integer()) numbers[entry->group] = *number;
        if (const auto [group, isNew] = dump.groups.try_emplace(entry->group); isNew)
            group->second.description = nameIn(node.at("process_group").items(2).back());
        dump.entries.push_back(std::move(*entry));
    }
    dump.callsLeftBehind = std::ssize(dump.entries);
    dropCallsLeftBehind(dump.entries);
    dump.callsLeftBehind -= std::ssize(dump.entries);
    for (const auto& [key, value] : root.members()) {
        if (!isOneOf(key, {"entries", "pg_config", "pg_status", "nccl_comm_state"}) &&
            !key.ends_with("version"))
            dump.unread.add("key", key);
    }
    readStatus(root.at("pg_status"), std::move(numbers), dump);
    return dump;
}

} // namespace

std::optional<Dump> parseJson(std::string_view text) {
    simdjson::dom::parser parser;
    json::Element root;
    if (!json::isParsed(parser.parse(simdjson::padded_string(text)).get(root))) return std::nullopt;
    return dumpIn(JsonNode(root));
}

std::optional<Dump> parsePickle(Input& input) {
    pickle::Document document;
    pickle::KeepEveryDict folder;
    try {
        return dumpIn(PickleNode(document, pickle::parse(input, document, folder)));
    } catch (const limits::Exceeded&) {
        throw;
    } catch (const Unreadable&) {
        return std::nullopt;
    }
}

void addRows(const Dump& dump, std::int64_t origin, Timestamp seen, RecordingBuilder& builder) {
    Symbols& symbols = builder.symbols();
    const auto textOrNone = [&symbols](const std::string& text) {
        return text.empty() ? StringId() : symbols.string(text);
    };
    std::map<std::string, ProcessGroupId> groups;
    for (const auto& [name, group] : dump.groups)
        groups[name] =
            builder.store().add(ProcessGroup{seen, group.size, group.completed, symbols.string(name),
                                             textOrNone(group.description), textOrNone(group.members)});
    for (const Entry& entry : dump.entries) {
        StackId stack;
        for (auto frame = entry.frames.rbegin(); frame != entry.frames.rend(); ++frame)
            stack = symbols.stack(
                {stack, symbols.string(frame->file), symbols.string(frame->function), frame->line});
        const Timestamp start = std::clamp<Timestamp>(entry.calledAt - origin, 0, seen);
        const bool hasEnd = entry.isFinished && entry.calledAt >= origin;
        builder.store().add(Collective{
            .range = {start, hasEnd ? std::clamp<Timestamp>(entry.endedAt - origin, start, seen) : start},
            .calledAt = entry.calledAt,
            .sequence = entry.sequence,
            .bytes = entry.bytes,
            .group = groups.at(entry.group),
            .name = symbols.string(entry.name),
            .inputs = textOrNone(entry.inputs),
            .stack = stack,
            .isPointToPoint = entry.isPointToPoint,
            .isFinished = entry.isFinished});
    }
}

} // namespace vramscope::flight
