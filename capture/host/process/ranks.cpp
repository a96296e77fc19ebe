#include "capture/host/process/ranks.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <sstream>

#include "core/base/error.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

std::optional<std::int64_t> countIn(std::string_view text) {
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional<std::int64_t>(number) : std::nullopt;
}

/// The number after an option of torchrun's, which takes "-" and "_" alike. A range such as "1:4" gives its
/// upper end.
std::optional<std::int64_t> optionOf(const std::vector<std::string>& command, const std::string& name,
                                     std::optional<std::int64_t> otherwise) {
    for (std::size_t i = 0; i < command.size() && !command[i].ends_with(".py"); ++i) {
        std::string word = command[i];
        std::replace(word.begin(), word.end(), '_', '-');
        if (word == name && i + 1 < command.size()) word += "=" + command[i + 1];
        if (word.starts_with(name + "=")) return countIn(word.substr(word.find_last_of("=:") + 1));
    }
    return otherwise;
}

bool isTorchrun(const std::string& word) {
    return word.ends_with("torchrun") || word == "torch.distributed.run" ||
           word == "torch.distributed.launch";
}

bool startsTorchrun(const std::string& commandLine) {
    std::istringstream words(commandLine);
    return std::any_of(std::istream_iterator<std::string>(words), {}, isTorchrun);
}

} // namespace

RankChoice::RankChoice(const std::string& text) {
    std::istringstream parts(text + ",");
    for (std::string part; std::getline(parts, part, ',');) {
        const std::size_t dash = part.find('-');
        const auto first = countIn(trimmed(part.substr(0, dash)));
        const auto last = dash == std::string::npos ? first : countIn(trimmed(part.substr(dash + 1)));
        if (!first || !last || last < first)
            throw Error("\"" + text + "\" is not a list of ranks, such as 0,2-3.");
        ranges_.emplace_back(*first, *last);
    }
}

bool RankChoice::contains(std::int64_t rank) const {
    return ranges_.empty() || std::any_of(ranges_.begin(), ranges_.end(), [rank](const auto& range) {
               return rank >= range.first && rank <= range.second;
           });
}

std::int64_t RankChoice::highest() const {
    std::int64_t highest = -1;
    for (const auto& range : ranges_) highest = std::max(highest, range.second);
    return highest;
}

void RankChoice::requireWithin(std::int64_t worldSize, const std::string& advice) const {
    if (highest() >= worldSize)
        throw Error("There is no rank " + std::to_string(highest()) + ": the job has " +
                    formatCount(worldSize, "rank") + ", numbered from 0." + advice);
}

bool descendsFrom(pid_t pid, pid_t ancestor) {
    do pid = parentOf(pid);
    while (pid > 0 && pid != ancestor);
    return pid > 0;
}

bool inheritsRank(const ProcessInfo& process, const ProcessInfo& other) {
    return process.rank == other.rank && process.localRank == other.localRank &&
           descendsFrom(process.pid, other.pid);
}

std::vector<ProcessInfo> ranksStartedBy(pid_t launcher) {
    const auto root = inspectProcess(launcher);
    if (!root) return {};
    std::vector<ProcessInfo> candidates, ranks;
    for (const pid_t pid : listPids()) {
        const auto process = descendsFrom(pid, launcher) ? inspectProcess(pid) : std::nullopt;
        if (!process || !process->isAttachable()) continue;
        const bool hidesRank = process->hidesEnvironment && !root->hidesEnvironment &&
                               process->parent == launcher && !process->torchLibrary.empty() &&
                               startsTorchrun(root->command);
        if (hasProcessGroup(pid) || hidesRank) {
            ranks.push_back(*process);
        } else if (process->rank && !inheritsRank(*process, *root)) {
            candidates.push_back(*process);
        }
    }
    const std::vector<ProcessInfo> certain = ranks;
    for (const ProcessInfo& process : candidates) {
        // Under srun, torchrun has a rank too.
        const auto rulesOut = [&](const ProcessInfo& other) {
            return inheritsRank(process, other) ||
                   (!process.localRank && other.localRank && descendsFrom(other.pid, process.pid));
        };
        const auto isKin = [&](const ProcessInfo& rank) {
            return descendsFrom(process.pid, rank.pid) || descendsFrom(rank.pid, process.pid);
        };
        if (std::ranges::none_of(candidates, rulesOut) && std::ranges::none_of(certain, isKin))
            ranks.push_back(process);
    }
    // The launcher may itself be a rank, which has started the others.
    if (!ranks.empty() && (root->localRank || hasProcessGroup(launcher))) ranks.insert(ranks.begin(), *root);
    std::ranges::stable_sort(ranks, {}, &ProcessInfo::rank);
    return ranks;
}

pid_t firstRankOr(pid_t launcher) {
    const std::vector<ProcessInfo> ranks = ranksStartedBy(launcher);
    return ranks.empty() ? launcher : ranks.front().pid;
}

std::optional<std::int64_t> worldSizeOf(const std::vector<std::string>& command) {
    if (std::ranges::any_of(command, isTorchrun)) {
        const auto unlessSet = [](const char* name) {
            return std::getenv(name) == nullptr ? std::optional<std::int64_t>(1) : std::nullopt;
        };
        const auto nodes = optionOf(command, "--nnodes", unlessSet("PET_NNODES"));
        const auto each = optionOf(command, "--nproc-per-node",
                                   optionOf(command, "--nproc", unlessSet("PET_NPROC_PER_NODE")));
        return nodes && each ? std::optional(std::min<std::int64_t>(*nodes, INT32_MAX) * *each)
                             : std::nullopt;
    }
    const auto script = std::find_if(command.begin() + 1, command.end(),
                                     [](const std::string& word) { return !word.starts_with('-'); });
    const bool isScript = script != command.end() &&
                          command[0].substr(command[0].rfind('/') + 1).starts_with("python") &&
                          script->ends_with(".py");
    const auto self = inspectProcess(getpid());
    if (!isScript || !self) return std::nullopt;
    return self->rank ? self->worldSize : 1;
}

} // namespace vramscope
