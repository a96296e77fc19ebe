#include "core/formats/vrs/metadata_json.h"

#include "core/base/json.h"
#include "core/store/alloc_conf.h"
#include "core/store/store.h"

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
    // The rarer settings are only in the text.
    AllocatorSettings settings = settingsOfJob(json.value("text", ""));
    settings.expandableSegments = json.value("expandable_segments", false);
    settings.maxSplitSize = optionalNumber(json, "max_split_size");
    settings.garbageCollectionThreshold = json.value("garbage_collection_threshold", 0.0);
    settings.roundupDivisions = json.value("roundup_divisions", settings.roundupDivisions);
    return settings;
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
                      .versions = json.value("versions", Texts()),
                      .hasOperators = json.value("has_operators", false),
                      .hasKernels = json.value("has_kernels", false),
                      .hasMemory = json.value("has_memory", true),
                      .hasLifetimes = json.value("has_lifetimes", true),
                      .hasTime = json.value("has_time", true),
                      .eventsNamePools = json.value("events_name_pools", false),
                      .pools = json.value("pools", std::vector<PoolId>()),
                      .notices = json.value("notices", Texts()),
                      .userMetadata = json.value("user_metadata", Texts())};
    if (const auto kind = optionalNumber(json, "step_kind");
        kind && *kind >= 0 && *kind < static_cast<int>(StepKind::Count))
        metadata.stepKind = static_cast<StepKind>(*kind);
    if (const Json settings = json.value("allocator", Json()); !settings.is_null())
        metadata.allocator = settingsFrom(settings);
    for (const Json& device : json.value("devices", Json::array())) {
        metadata.devices[device.at("index").get<int>()] = {
            device.value("name", ""),           device.value("uuid", ""),
            optionalNumber(device, "capacity"), device.value("counts_retries", false),
            device.value("counts_ooms", true),  device.value("is_lower_bound", false)};
    }
    return metadata;
}

} // namespace

std::string encodeMetadata(const Metadata& metadata) {
    Json devices = Json::array();
    for (const auto& [index, device] : metadata.devices) {
        devices.push_back({{"index", index},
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
                     {"has_memory", metadata.hasMemory},
                     {"has_lifetimes", metadata.hasLifetimes},
                     {"has_time", metadata.hasTime},
                     {"step_kind", orNull(metadata.stepKind)},
                     {"devices", devices},
                     {"allocator", metadata.allocator ? toJson(*metadata.allocator) : Json()},
                     {"events_name_pools", metadata.eventsNamePools},
                     {"pools", metadata.pools},
                     {"notices", metadata.notices},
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
