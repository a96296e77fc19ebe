#include "core/folder/hangs.h"

#include "core/present/findings/hang.h"

namespace vramscope {

std::vector<FolderHang> hangsIn(const Folder& folder) {
    std::vector<FolderHang> hangs;
    for (const std::vector<const Standing*>& job : folder.standings()) {
        const std::optional<JobHang> hang = hangOf(job);
        if (!hang) continue;
        // PyTorch's dumps beside our recordings are of the same hang, and say less about it.
        if (hang->isOfDumps && !hangs.empty() && !hangs[0].threads.empty()) continue;
        std::vector<RankThreads> threads;
        for (const Standing* rank : job)
            threads.push_back({hang->hasRanks ? std::optional(rank->rank) : std::nullopt, &rank->threads});
        Verdict verdict = verdictOn(*hang);
        std::vector<ThreadGroup> groups = groupThreads(threads, verdict.ranks.value_or(Ranks()));
        hangs.push_back({std::move(verdict), std::move(groups)});
    }
    return hangs;
}

std::string describeHangs(const Folder& folder) {
    std::string text;
    for (const FolderHang& hang : hangsIn(folder))
        text += hang.verdict.title + ". " + hang.verdict.message + " ";
    return text;
}

} // namespace vramscope
