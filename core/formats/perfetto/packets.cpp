#include "core/formats/perfetto/packets.h"

#include <fmt/core.h>

#include "core/base/json.h"
#include "core/formats/io/limits.h"
#include "core/formats/io/protobuf.h"
#include "core/formats/perfetto/annotations.h"

namespace vramscope::perfetto {
namespace {

// The numbers of fields are those of Perfetto's .proto files, whose messages are named beside them.
constexpr std::uint32_t kPacket = 1; // Trace

namespace packet { // TracePacket
constexpr std::uint32_t kChromeEvents = 5, kClockSnapshot = 6, kTimestamp = 8, kSequence = 10,
                        kTrackEvent = 11, kInternedData = 12, kSequenceFlags = 13, kGpuCounters = 52,
                        kRenderStage = 53, kTrackDescriptor = 60;
constexpr std::uint64_t kForgetsInterned = 1;
} // namespace packet

namespace event { // TrackEvent
constexpr std::uint32_t kCategoryId = 3, kAnnotation = 4, kType = 9, kNameId = 10, kTrack = 11,
                        kCategory = 22, kName = 23;
constexpr std::uint64_t kBegin = 1, kEnd = 2, kInstant = 3;
} // namespace event

namespace stage { // GpuRenderStageEvent
constexpr std::uint32_t kDuration = 2, kExtra = 6, kGpu = 11, kLane = 13, kKind = 14, kNameId = 20,
                        kLaunch = 21;
} // namespace stage

/// What one writer has interned.
struct Sequence {
    InternedNames categories, eventNames, annotationNames, stageKinds, launchArguments;
};

std::string tripleIn(Message sizes) {
    return fmt::format("[{},{},{}]", sizes.number(1), sizes.number(2), sizes.number(3));
}

class PacketReader {
public:
    PacketReader(Input& input, Unread& unread) : input_(input), unread_(unread) {}

    Content run() {
        constexpr std::size_t kLongestHeader = 20;
        while (const auto header = fieldHeaderIn(input_.peek(kLongestHeader))) {
            if (header->number != kPacket) break;
            limits::checkSize(header->size, limits::kJsonPartBytes, "a packet");
            const std::string_view bytes =
                input_.peek(header->headerBytes + header->size).substr(header->headerBytes);
            if (bytes.size() < header->size) break;
            try {
                readPacket(bytes.substr(0, header->size));
            } catch (const protozero::exception&) {
                unread_.add("damaged packet", "");
            }
            input_.skip(header->headerBytes + header->size);
            limits::checkHeld(held_, input_);
        }
        content_.isCutShort = input_.peek(1).starts_with('\n'); // How a packet starts.
        return std::move(content_);
    }

private:
    void readPacket(std::string_view bytes) {
        const Message whole(bytes);
        Sequence& sequence = sequences_[whole.number(packet::kSequence)];
        limits::checkCount(sequences_.size(), limits::kMembers, "sequences of packets");
        if ((whole.number(packet::kSequenceFlags) & packet::kForgetsInterned) != 0) sequence = {};
        whole.forEach(packet::kInternedData, [&](std::string_view data) { intern(Message(data), sequence); });
        const std::uint64_t time = whole.number(packet::kTimestamp);
        for (protozero::pbf_reader fields(bytes.data(), bytes.size()); fields.next();) {
            if (fields.wire_type() != protozero::pbf_wire_type::length_delimited) {
                fields.skip(); // Numbers only qualify a packet's content.
                continue;
            }
            const std::uint32_t field = fields.tag();
            const Message content(bytesIn(fields));
            if (field == packet::kTrackEvent) {
                addEvent(content, time, sequence);
            } else if (field == packet::kRenderStage) {
                addStage(content, time, sequence);
            } else if (field == packet::kTrackDescriptor) {
                addTrack(content);
            } else if (field == packet::kChromeEvents) {
                addRootKeys(content);
            } else if (field == packet::kGpuCounters) {
                unread_.add("packet", "GPU counters");
            } else if (field != packet::kInternedData && field != packet::kClockSnapshot) {
                unread_.add("packet", fmt::format("field {}", field));
            }
        }
    }

    /// InternedData. Each entry has its id and then its name.
    static void intern(Message data, Sequence& sequence) {
        for (const auto& [field, names] : {std::pair(1, &sequence.categories),
                                           {2, &sequence.eventNames},
                                           {3, &sequence.annotationNames},
                                           {24, &sequence.stageKinds},
                                           {1001, &sequence.launchArguments}}) {
            data.forEach(field, [names = names](std::string_view entry) {
                (*names)[Message(entry).number(1)] = jsonString(Message(entry).bytes(2));
            });
        }
    }

    /// TrackDescriptor, with a ProcessDescriptor or a ThreadDescriptor.
    void addTrack(Message descriptor) {
        Content::Track& track = content_.tracks[descriptor.number(1)];
        const Message process = descriptor.message(3), thread = descriptor.message(4);
        track.parent = descriptor.number(5);
        track.isThread = !thread.empty();
        track.pid = static_cast<std::int32_t>((track.isThread ? thread : process).number(1));
        track.tid = static_cast<std::int32_t>(thread.number(2));
        track.name = track.isThread    ? thread.bytes(5)
                     : process.empty() ? descriptor.bytes(2)
                                       : process.bytes(6);
    }

    /// ChromeEventBundle, whose ChromeMetadata have a name and a value in JSON.
    void addRootKeys(Message bundle) {
        bundle.forEach(2, [this](std::string_view bytes) {
            const Message entry(bytes);
            if (entry.bytes(1) == "traceEvents") return;
            content_.isPyTorchs |= entry.bytes(1) == "schemaVersion";
            content_.rootKeys +=
                "," + jsonString(entry.bytes(1)) + ":" + dumpJson(parseShallowJson(entry.bytes(5)));
            limits::checkSize(content_.rootKeys.size(), limits::kJsonPartBytes, "metadata");
        });
    }

    /// The profiler's overhead and CUDA's synchronisations have no category here, but processes of their own.
    std::string_view categoryByProcess(const Content::Track& track) const {
        const auto process = content_.tracks.find(track.parent);
        const std::string_view name =
            process != content_.tracks.end() ? std::string_view(process->second.name) : "";
        return name == "Overhead" ? "\"overhead\"" : "\"\"";
    }

    void addEvent(Message message, std::uint64_t time, const Sequence& sequence) {
        const auto textOf = [&](std::uint32_t spelled, std::uint32_t id, const InternedNames& names) {
            const std::string_view text = message.bytes(spelled);
            return text.empty() ? std::string(nameWithId(names, message.number(id))) : jsonString(text);
        };
        const std::uint64_t type = message.number(event::kType);
        if (type != event::kBegin && type != event::kEnd)
            return unread_.add(type == event::kInstant ? "instant event" : "counter sample", "");
        Content::Track& track = content_.tracks[message.number(event::kTrack)];
        held_ += sizeof(Edge);
        if (type == event::kEnd) return track.edges.push_back({time, Edge::kEnd});

        std::string arguments;
        message.forEach(event::kAnnotation, [&](std::string_view annotation) {
            appendAnnotation(arguments, annotation, sequence.annotationNames);
        });
        std::string category = textOf(event::kCategory, event::kCategoryId, sequence.categories);
        if (category == "\"\"")
            category =
                contains(arguments, "\"cuda_sync_kind\":") ? "\"cuda_sync\"" : categoryByProcess(track);
        content_.isPyTorchs |= isOneOf(category, {"\"cpu_op\"", "\"cuda_runtime\"", "\"user_annotation\""});
        keep(content_.slices,
             fmt::format(R"("name":{},"cat":{},"args":{{{}}})",
                         textOf(event::kName, event::kNameId, sequence.eventNames), category, arguments));
        track.edges.push_back({time, content_.slices.size() - 1});
    }

    /// ComputeKernelLaunch. Its shared memory is only the dynamic part, and so is left out.
    static std::string launchArguments(Message launch, const Sequence& sequence) {
        if (launch.empty()) return {};
        std::string json =
            fmt::format(R"(,"grid":{},"block":{})", tripleIn(launch.message(1)), tripleIn(launch.message(2)));
        launch.forEach(3, [&](std::string_view bytes) {
            const Message argument(bytes);
            if (nameWithId(sequence.launchArguments, argument.number(1)) == "\"registers_per_thread\"")
                json += fmt::format(R"(,"registers per thread":{})",
                                    std::max(argument.number(3), argument.number(4)));
        });
        return json;
    }

    void addStage(Message message, std::uint64_t time, const Sequence& sequence) {
        constexpr std::array kCategories{
            "", "kernel", "gpu_memcpy", "gpu_memset", "gpu_user_annotation", "graph_event_node"};
        const std::uint64_t kind = message.number(stage::kKind), nameId = message.number(stage::kNameId);
        const std::string_view kindName = nameWithId(sequence.stageKinds, kind);
        if (kind == 0 || kind >= kCategories.size())
            return unread_.add("GPU event", kindName.substr(1, kindName.size() - 2));
        std::string arguments = fmt::format(R"("device":{})", message.number(stage::kGpu));
        message.forEach(stage::kExtra, [&](std::string_view bytes) {
            const std::string_view name = Message(bytes).bytes(1);
            arguments += "," + jsonString(name == "stream id" ? "stream" : name) + ":" +
                         jsonString(Message(bytes).bytes(2));
        });
        keep(content_.gpuEvents,
             fmt::format(R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},{},"args":{{{}{}}}}})",
                         kCategories[kind], nameId != 0 ? nameWithId(sequence.eventNames, nameId) : kindName,
                         message.number(stage::kGpu), message.number(stage::kLane),
                         timeMembers(time, message.number(stage::kDuration)), arguments,
                         launchArguments(message.message(stage::kLaunch), sequence)));
    }

    void keep(std::deque<std::string>& list, std::string json) {
        held_ += sizeof(std::string) + json.size();
        list.push_back(std::move(json));
    }

    Input& input_;
    Unread& unread_;
    Content content_;
    std::map<std::uint64_t, Sequence> sequences_;
    std::uint64_t held_ = 0;
};

} // namespace

bool startsTrace(std::string_view start) {
    // There is no magic number, and text that starts with a line break can pass for a packet. Small numbers
    // cannot be text.
    const auto isSmall = [](char byte) { return byte >= 0 && byte < '\t'; };
    const auto header = fieldHeaderIn(start);
    const auto first = firstMessageIn(start, kPacket);
    if (!first || first->size() < header->size || std::ranges::none_of(*first, isSmall)) return false;
    const std::string_view rest = start.substr(header->headerBytes + header->size);
    try {
        const Message message(*first);
        message.number(0); // It throws unless all the fields are well formed.
        return (rest.empty() || rest.starts_with('\n')) &&
               (message.number(packet::kSequence) != 0 || !message.bytes(packet::kTrackDescriptor).empty() ||
                !message.bytes(packet::kClockSnapshot).empty());
    } catch (const protozero::exception&) {
        return false;
    }
}

Content readPackets(Input& input, Unread& unread) {
    return PacketReader(input, unread).run();
}

std::string timeMembers(std::uint64_t start, std::uint64_t duration) {
    return fmt::format(R"("ts":"{}.{:03}","dur":"{}.{:03}")", start / 1000, start % 1000, duration / 1000,
                       duration % 1000);
}

} // namespace vramscope::perfetto
