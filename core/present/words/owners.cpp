#include "core/present/words/owners.h"

#include <fmt/core.h>

#include "core/analysis/owners/piles.h"
#include "core/base/text.h"

namespace vramscope {

std::string remarkOn(const Recording& recording, const Owner& owner) {
    std::vector<std::string> remarks;
    if (isSmallView(owner))
        remarks.push_back(fmt::format("{} of {} that {} storage", owner.tensors == 1 ? "a view" : "views",
                                      formatBytes(owner.viewedBytes),
                                      owner.tensors == 1 ? "keeps all of its" : "keep all of their"));
    if (owner.kind == OwnerKind::Garbage) remarks.emplace_back("only the cycle collector frees it");
    if (owner.kind == OwnerKind::Native) remarks.emplace_back("no Python object leads to it");
    if (owner.graphNodes >= kFewestGraphNodes)
        remarks.push_back(formatCount(owner.graphNodes, "autograd node"));
    // One item's graph can lead to any number of older ones.
    if (owner.bound > 0 && owner.kind != OwnerKind::Autograd)
        remarks.push_back("bounded at " + formatCount(owner.bound, "item"));
    if (owner.isShared) {
        std::string others(recording.text(owner.otherHolders));
        for (std::size_t at = 0; (at = others.find('\n', at)) != std::string::npos;)
            others.replace(at, 1, " and ");
        remarks.push_back("also held by " + others);
    }
    return joined(remarks, "; ");
}

std::string describeCensus(const Recording& recording, CensusId id) {
    constexpr std::array<const char*, static_cast<std::size_t>(CensusReason::Count)> kOccasions{
        "on request", "at the attach", "on a suspected leak",
        "at an OOM",  "at the detach", "at the job's exit"};
    const Census& census = recording.censuses[id];
    return fmt::format("Census {}, at {}: {}{}.{}", kOccasions[static_cast<std::size_t>(census.reason)],
                       formatDuration(census.time), formatCount(census.objects, "object"),
                       census.pause > 0 ? " in a pause of " + formatDuration(census.pause) : "",
                       census.isWhole ? "" : " It is not whole.");
}

std::string partLabel(const Account& account, const Account::Part& part) {
    using Kind = Account::Kind;
    const bool isHost = account.space.isHost();
    switch (part.kind) {
    case Kind::Tensors:
        return "tensors";
    case Kind::Cache:
        return "PyTorch's free cache";
    case Kind::Library:
        return part.name.empty() ? "an unknown library" : part.name;
    case Kind::Pinned:
        return part.name.empty() ? "pinned" : "pinned by " + part.name;
    case Kind::SharedMemory:
        return "shared";
    case Kind::Untouched:
        return "tensors' untouched pages";
    case Kind::RestOfProcess:
        return isHost ? "rest of the process" : "context and earlier libraries";
    case Kind::Workers:
        return formatCount(part.number, "worker");
    case Kind::OtherProcess:
        return fmt::format("pid {}{}", part.number, part.name.empty() ? "" : " (" + part.name + ")");
    case Kind::FileCache:
        return "file cache";
    default:
        return isHost                    ? "other processes and the kernel"
               : account.knowsOwnProcess ? "unattributed"
                                         : "context, libraries and other processes";
    }
}

std::string describeAccount(const Account& account) {
    std::vector<std::string> parts;
    for (const Account::Part& part : account.parts)
        parts.push_back(partLabel(account, part) + (part.bytes < 0 ? " −" : " ") +
                        formatBytes(std::abs(part.bytes)));
    return fmt::format("{} of {}{} in use: {}.", formatBytes(account.used),
                       account.isOfCgroup       ? "the cgroup's "
                       : account.space.isHost() ? "the machine's "
                                                : "",
                       formatBytes(account.capacity), joined(parts, ", "));
}

} // namespace vramscope
