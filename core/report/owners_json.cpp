#include "core/report/owners_json.h"

#include <sstream>

#include "core/analysis/owners/censuses.h"
#include "core/analysis/owners/changes.h"
#include "core/present/words/owners.h"
#include "core/report/json_values.h"

namespace vramscope {
namespace {

Json ownerJson(const Recording& recording, const Owner& owner) {
    Json others = Json::array();
    std::istringstream lines{std::string(recording.text(owner.otherHolders))};
    for (std::string line; std::getline(lines, line);) others.push_back(line);
    const auto textOrNull = [&recording](StringId id) { return id ? Json(recording.text(id)) : Json(); };
    return {{"path", recording.text(owner.path)},
            {"kind", keyOf(owner.kind)},
            {"device", spaceKey(owner.space)},
            {"bytes", owner.bytes},
            {"tensors", owner.tensors},
            {"freed_bytes", ifKnown(owner.freedBytes)},
            {"also_held_by", others},
            {"shapes", textOrNull(owner.shapes)},
            {"viewed_bytes", owner.viewedBytes},
            {"graph_nodes", owner.graphNodes},
            {"container", textOrNull(owner.container)},
            {"bound", ifKnown(owner.bound, owner.bound > 0)}};
}

Json accountJson(const Account& account) {
    constexpr std::array<const char*, static_cast<std::size_t>(Account::Kind::Count)> kKinds{
        "tensors",         "cache",   "library",       "pinned",     "shared_memory", "untouched",
        "rest_of_process", "workers", "other_process", "file_cache", "remainder"};
    Json parts = Json::array();
    for (const Account::Part& part : account.parts)
        parts.push_back({{"kind", kKinds[static_cast<std::size_t>(part.kind)]},
                         {"name", partLabel(account, part)},
                         {"pid", ifKnown(part.number, part.kind == Account::Kind::OtherProcess)},
                         {"bytes", part.bytes}});
    return {{"device", spaceKey(account.space)},
            {"used", account.used},
            {"capacity", account.capacity},
            {"is_cgroup_limit", account.isOfCgroup},
            {"parts", parts}};
}

} // namespace

Json ownersJson(const Recording& recording) {
    if (recording.censuses.empty()) return Json::object();
    Json json{{"owners", Json::array()}, {"censuses", Json::array()}, {"accounts", Json::array()}};
    const std::vector<OwnerId> owners = leadingOwners(recording);
    const OwnerTotals after = totalsOf(recording, owners);
    std::map<CensusId, std::optional<OwnerTotals>> before;
    for (const OwnerId id : owners) {
        const Owner& owner = recording.owners[id];
        const auto [entry, isNew] = before.try_emplace(owner.census);
        std::optional<OwnerTotals>& earlier = entry->second;
        if (const CensusId first =
                isNew ? firstCensusBefore(recording, owner.space, owner.census) : CensusId())
            earlier = totalsOf(recording, ownersIn(recording, first));
        const OwnerKey key = keyOf(recording, owner);
        json["owners"].emplace_back(ownerJson(recording, owner))["change_bytes"] =
            earlier ? Json(totalFor(after, key).bytes - totalFor(*earlier, key).bytes) : Json();
    }
    if (before.empty()) before[leadingCensus(recording, kCpu)];
    for (std::size_t index = 0; index < recording.censuses.size(); ++index) {
        const Census& census = recording.censuses[index];
        const bool isShown = before.contains(CensusId(index));
        json["censuses"].push_back({{"time_ns", census.time},
                                    {"reason", keyOf(census.reason)},
                                    {"pause_ns", census.pause},
                                    {"objects", census.objects},
                                    {"whole", census.isWhole},
                                    {"shown", isShown}});
        if (!isShown) continue;
        for (const Account& account : accountsAt(recording, CensusId(index)))
            json["accounts"].push_back(accountJson(account));
    }
    return json;
}

} // namespace vramscope
