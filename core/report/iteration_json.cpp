#include "core/report/iteration_json.h"

#include "core/present/compare/ranks.h"
#include "core/report/bottlenecks_json.h"
#include "core/report/json_values.h"

namespace vramscope {
namespace {

Json jsonOf(const RankSummary& rank) {
    return {{"rank", rank.worker.empty() ? Json(rank.rank) : Json()},
            {"name", nameOf(rank)},
            {"paths", rank.paths},
            {"peak_allocated", ifKnown(rank.peakAllocated)},
            {"peak_reserved", ifKnown(rank.peakReserved)},
            {"ooms", ifKnown(rank.ooms)},
            {"step_ns", ifKnown(rank.stepTime)},
            {"compute_ns", ifKnown(rank.compute)},
            {"collective_ns", ifKnown(rank.communication)},
            {"data_wait_ns", ifKnown(rank.dataWait)}};
}

Json costsOf(const Iteration& iteration, decltype(&RankSummary::operators) costs) {
    Json rows = Json::array();
    for (const CostAcrossRanks& row : costsAcrossRanks(iteration, costs))
        rows.push_back({{"name", row.name},
                        {"mean_device_ns", ifKnown(row.mean.gpu)},
                        {"max_device_ns", ifKnown(row.most.gpu)},
                        {"mean_cpu_ns", ifKnown(row.mean.cpu)},
                        {"max_cpu_ns", ifKnown(row.most.cpu)},
                        {"mean_allocated_bytes", ifKnown(row.mean.allocated)},
                        {"max_allocated_bytes", ifKnown(row.most.allocated)},
                        {"slowest_rank", ifKnown(row.slowestRank)}});
    return rows;
}

} // namespace

Json iterationJson(const Iteration& iteration) {
    Json ranks = Json::array();
    for (const RankSummary& rank : iteration.ranks) ranks.push_back(jsonOf(rank));
    const auto late = iteration.straggler();
    const auto numberOf = [](const RankSummary* rank) { return rank != nullptr ? Json(rank->rank) : Json(); };
    return {{"name", nameOf(iteration)},
            {"iteration", orNull(iteration.number)},
            {"worst_rank", numberOf(iteration.worstInMemory())},
            {"straggler", numberOf(late ? late->rank : nullptr)},
            {"straggler_is_guess", late ? Json(late->isGuess) : Json()},
            {"message", describe(iteration)},
            {"ranks", ranks},
            {"operators", costsOf(iteration, &RankSummary::operators)},
            {"kernels", costsOf(iteration, &RankSummary::kernels)},
            {"collectives", collectivesJson(iteration.collectives())}};
}

} // namespace vramscope
