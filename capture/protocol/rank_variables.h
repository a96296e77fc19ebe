// A process's rank, as its environment gives it. The Python package must know the rank before it loads the
// agent, so its _ranks.py states the rule again. tests/e2e/test_rank_rule.py holds both to the same cases.
#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>
#include <utility>

namespace vramscope::protocol {

/// Each is negative if unknown.
struct RankVariables {
    std::int64_t rank = -1, worldSize = -1;
    std::int64_t localRank = -1; // Set by torchrun and Lightning, and not by Slurm or MPI.
};

/// `valueOf(name)` gives a variable's text, which is empty if it is not set.
template <class Lookup>
RankVariables readRankVariables(const Lookup& valueOf) {
    const auto number = [&valueOf](const char* name) {
        const std::string_view text = valueOf(name);
        std::int64_t value = -1;
        std::from_chars(text.data(), text.data() + text.size(), value);
        return value;
    };
    const RankVariables own{number("RANK"), number("WORLD_SIZE"), number("LOCAL_RANK")};
    if (own.rank >= 0) return own;
    RankVariables task{.localRank = own.localRank};
    for (const auto& [rank, size] : {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                                     {"PMI_RANK", "PMI_SIZE"},
                                     {"SLURM_PROCID", "SLURM_NTASKS"}}) {
        if (task.rank < 0 && number(rank) >= 0) task = {number(rank), number(size), own.localRank};
    }
    // Lightning starts several ranks inside one task of the scheduler, and gives each only a local rank.
    const bool sharesTask = own.localRank >= 0 && own.worldSize > 1 && own.worldSize != task.worldSize;
    if (!sharesTask) return task;
    const bool isOnFirstNode = number("NODE_RANK") <= 0 && number("GROUP_RANK") <= 0 && task.rank <= 0;
    return {isOnFirstNode ? own.localRank : -1, own.worldSize, own.localRank};
}

} // namespace vramscope::protocol
