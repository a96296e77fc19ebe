#include "core/formats/vrs/metadata_json.h"

#include "core/base/json.h"
#include "core/formats/registry/importer.h"
#include "core/store/store.h"
#include "core/torch/alloc_conf.h"

namespace vramscope::vrs {
namespace {

std::optional<std::int64_t> optionalNumber(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? std::nullopt
                                                     : std::optional(found->get<std::int64_t>());
}

Json toJson(const AllocatorSettings& settings) {
    return {{"text", settings.text},
            {"expandable_segments", settings.expandableSegments},
            {"max_split_size", orNull(settings.maxSplitSize)},
            {"garbage_collection_threshold", settings.garbageCollectionThreshold},
            {"roundup_divisions", settings.roundupDivisions}};
}

AllocatorSettings settingsFrom(const Json& json) {
    // The rarer settings have no key of their own, so they are read from the variable's text.
    AllocatorSettings settings = settingsOfJob(json.value("text", ""));
    settings.expandableSegments = json.value("expandable_segments", false);
    settings.maxSplitSize = optionalNumber(json, "max_split_size");
    settings.garbageCollectionThreshold = json.value("garbage_collection_threshold", 0.0);
    settings.roundupDivisions = json.value("roundup_divisions", settings.roundupDivisions);
    return settings;
}

/// Each notice is a list of its code and its arguments.
Json toJson(const Notices& notices) {
    Json topics = Json::object();
    for (const auto& [topic, said] : notices) {
        for (const Notice& notice : said) {
            Json& list = topics[topic].emplace_back(Json::array({notice.code}));
            for (const Notice::Argument& argument : notice.arguments)
                std::visit([&list](const auto& value) { list.push_back(value); }, argument);
        }
    }
    return topics;
}

Notices noticesFrom(const Json& json) {
    Notices notices;
    // Up to version 1.2, a file held the sentences themselves.
    for (const auto& [topic, text] : json.value("notices", std::map<std::string, std::string>()))
        notices[topic] = {Notice::verbatim(text)};
    for (const auto& [topic, lists] :
         json.value("coded_notices", std::map<std::string, std::vector<Json>>())) {
        for (const Json& list : lists) {
            Notice& notice = notices[topic].emplace_back(Notice::received(list.at(0).get<std::string>()));
            for (std::size_t i = 1; i < list.size(); ++i)
                notice.arguments.push_back(list[i].is_string() ? Notice::Argument(list[i].get<std::string>())
                                                               : list[i].get<std::int64_t>());
        }
    }
    return notices;
}

Metadata fromJson(const Json& json) {
    using Texts = std::map<std::string, std::string>;
    Metadata metadata{.sourceFormat = json.value("source_format", kNativeFormat),
                      .sourceName = json.value("source_name", ""),
                      .command = json.value("command", ""),
                      .host = json.value("host", ""),
                      .pid = optionalNumber(json, "pid"),
                      .rank = optionalNumber(json, "rank"),
                      .worldSize = optionalNumber(json, "world_size"),
                      .startUnixNs = optionalNumber(json, "start_unix_ns"),
                      .processes = json.value("processes", std::vector<std::string>()),
                      .versions = json.value("versions", Texts()),
                      .hasOperators = json.value("has_operators", false),
                      .hasKernels = json.value("has_kernels", false),
                      .hasMemory = json.value("has_memory", true),
                      .hasLifetimes = json.value("has_lifetimes", true),
                      .hasTime = json.value("has_time", true),
                      .allocConfVariable = json.value("alloc_conf_variable", ""),
                      .jobHasEnded = json.value("job_has_ended", false),
                      .eventsNamePools = json.value("events_name_pools", false),
                      .pools = json.value("pools", std::vector<PoolId>()),
                      .notices = noticesFrom(json),
                      .userMetadata = json.value("user_metadata", Texts())};
    if (const auto kind = optionalNumber(json, "step_kind");
        kind && *kind >= 0 && *kind < static_cast<int>(StepKind::Count))
        metadata.stepKind = static_cast<StepKind>(*kind);
    metadata.budgetMillionths = optionalNumber(json, "budget_millionths");
    if (const Json settings = json.value("allocator", Json()); !settings.is_null())
        metadata.allocator = settingsFrom(settings);
    for (const Json& device : json.value("devices", Json::array())) {
        const MemorySpace space = MemorySpace::fromNumber(device.at("index").get<std::int64_t>());
        if (!space.isValid()) continue;
        metadata.devices[space] = {device.value("name", ""),           device.value("uuid", ""),
                                   optionalNumber(device, "capacity"), device.value("counts_retries", false),
                                   device.value("counts_ooms", true),  device.value("is_lower_bound", false)};
    }
    metadata.source = traitsOfFormat(metadata.sourceFormat);
    return metadata;
}

} // namespace

std::string encodeMetadata(const Metadata& metadata) {
    Json devices = Json::array();
    for (const auto& [space, device] : metadata.devices) {
        devices.push_back({{"index", space.number()},
                           {"name", device.name},
                           {"uuid", device.uuid},
                           {"capacity", orNull(device.capacity)},
                           {"counts_retries", device.countsRetries},
                           {"counts_ooms", device.countsOoms},
                           {"is_lower_bound", device.isLowerBound}});
    }
    return dumpJson({{"source_format", metadata.sourceFormat},
                     {"source_name", metadata.sourceName},
                     {"command", metadata.command},
                     {"host", metadata.host},
                     {"pid", orNull(metadata.pid)},
                     {"rank", orNull(metadata.rank)},
                     {"world_size", orNull(metadata.worldSize)},
                     {"start_unix_ns", orNull(metadata.startUnixNs)},
                     {"versions", metadata.versions},
                     {"has_operators", metadata.hasOperators},
                     {"has_kernels", metadata.hasKernels},
                     {"alloc_conf_variable", metadata.allocConfVariable},
                     {"budget_millionths", orNull(metadata.budgetMillionths)},
                     {"job_has_ended", metadata.jobHasEnded},
                     {"has_memory", metadata.hasMemory},
                     {"has_lifetimes", metadata.hasLifetimes},
                     {"has_time", metadata.hasTime},
                     {"step_kind", orNull(metadata.stepKind)},
                     {"devices", devices},
                     {"allocator", metadata.allocator ? toJson(*metadata.allocator) : Json()},
                     {"events_name_pools", metadata.eventsNamePools},
                     {"pools", metadata.pools},
                     {"coded_notices", toJson(metadata.notices)},
                     {"processes", metadata.processes},
                     {"user_metadata", metadata.userMetadata}});
}

Metadata decodeMetadata(std::string_view json) {
    try {
        return fromJson(parseShallowJson(json));
    } catch (const Json::exception&) {
        throw InvalidRow("the metadata is malformed");
    }
}

} // namespace vramscope::vrs
