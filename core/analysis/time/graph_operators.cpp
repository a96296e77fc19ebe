#include "core/analysis/time/graph_operators.h"

#include "core/analysis/memory/site_finder.h"
#include "core/analysis/query/gpu_activity.h"

namespace vramscope {

std::vector<GraphOperator> graphOperatorsOf(const Recording& recording, TimeRange range) {
    SiteFinder sites(recording);
    std::map<std::pair<StringId, std::optional<std::uint32_t>>, GraphOperator> rows;
    forEachGpuWorkRunningIn(recording, range, [&](GpuWorkId id, const GpuWork& work) {
        if (work.graph == 0) return;
        const auto site =
            work.capturedStack ? std::optional(sites.indexOf({.stack = work.capturedStack})) : std::nullopt;
        GraphOperator& row = rows[{work.capturedOp, site}];
        if (row.calls++ == 0)
            row = {work.capturedOp, site ? std::optional(sites[*site]) : std::nullopt, 1, 0, id};
        row.time += work.end - work.start;
        if (work.end - work.start > extentOf(recording.gpuWork[row.longest]).duration()) row.longest = id;
    });
    std::vector<GraphOperator> ranked;
    for (auto& [key, row] : rows) ranked.push_back(std::move(row));
    std::ranges::stable_sort(ranked, std::greater<>(), &GraphOperator::time);
    return ranked;
}

} // namespace vramscope
