#include "core/formats/vrs/metadata_json.h"

#include "core/base/json.h"
#include "core/store/store.h"

namespace vramscope::vrs {
namespace {

std::optional<std::int64_t> optionalNumber(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? std::nullopt
                                                     : std::optional(found->get<std::int64_t>());
}

Metadata fromJson(const Json& json) {
    using Texts = std::map<std::string, std::string>;
    Metadata metadata{.command = json.value("command", ""),
                      .host = json.value("host", ""),
                      .pid = optionalNumber(json, "pid"),
                      .rank = optionalNumber(json, "rank"),
                      .startUnixNs = optionalNumber(json, "start_unix_ns"),
                      .versions = json.value("versions", Texts()),
                      .hasOperators = json.value("has_operators", false),
                      .hasKernels = json.value("has_kernels", false),
                      .notices = json.value("notices", Texts())};
    for (const Json& device : json.value("devices", Json::array())) {
        metadata.devices[device.at("index").get<int>()] = {device.value("name", ""), device.value("uuid", ""),
                                                           optionalNumber(device, "capacity"),
                                                           device.value("counts_retries", false)};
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
                           {"counts_retries", device.countsRetries}});
    }
    return dumpJson({{"command", metadata.command},
                     {"host", metadata.host},
                     {"pid", orNull(metadata.pid)},
                     {"rank", orNull(metadata.rank)},
                     {"start_unix_ns", orNull(metadata.startUnixNs)},
                     {"versions", metadata.versions},
                     {"has_operators", metadata.hasOperators},
                     {"has_kernels", metadata.hasKernels},
                     {"devices", devices},
                     {"notices", metadata.notices}});
}

Metadata decodeMetadata(std::string_view json) {
    // Copying a value recurses, so a file must not choose the depth.
    const auto isShallow = [](int depth, Json::parse_event_t, const Json&) { return depth < 32; };
    try {
        return fromJson(Json::parse(json, isShallow));
    } catch (const Json::exception&) {
        throw InvalidRow("the metadata is malformed");
    }
}

} // namespace vramscope::vrs
