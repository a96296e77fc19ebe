#include "core/report/folder_report.h"

#include "core/base/text.h"
#include "core/present/compare/ranks.h"
#include "core/report/html_page.h"
#include "core/report/json_values.h"
#include "core/report/text_grid.h"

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

Json jsonOf(const Iteration& iteration) {
    Json ranks = Json::array();
    for (const RankSummary& rank : iteration.ranks) ranks.push_back(jsonOf(rank));
    const auto late = iteration.straggler();
    const auto numberOf = [](const RankSummary* rank) { return rank != nullptr ? Json(rank->rank) : Json(); };
    return {{"name", nameOf(iteration)},
            {"iteration", orNull(iteration.number)},
            {"worst_rank", numberOf(iteration.worstInMemory())},
            {"straggler", numberOf(late ? late->rank : nullptr)},
            {"message", describe(iteration)},
            {"ranks", ranks},
            {"operators", costsOf(iteration, &RankSummary::operators)},
            {"kernels", costsOf(iteration, &RankSummary::kernels)}};
}

} // namespace

std::string folderJson(const Folder& folder) {
    std::string text = "{\"runs\": [";
    for (const Folder::File& file : folder.files()) {
        if (file.summary) text.append(text.ends_with('[') ? "\n" : ",\n") += file.description;
    }
    Json iterations = Json::array();
    for (const Iteration& iteration : folder.iterations()) iterations.push_back(jsonOf(iteration));
    return text.append("\n],\n\"iterations\": ").append(dumpJson(iterations, 2)) += "}\n";
}

std::string folderHtml(const Folder& folder) {
    const std::vector<Iteration> iterations = folder.iterations();
    Json tables = Json::array();
    for (auto iteration = iterations.rbegin(); iteration != iterations.rend(); ++iteration) {
        Table ranks = rankTable(*iteration);
        ranks.note = describe(*iteration);
        tables.push_back(sectionOf(ranks, "Ranks of " + nameOf(*iteration), true));
        if (iteration != iterations.rbegin()) continue;
        for (const Table& table : {operatorsAcrossRanks(*iteration), kernelsAcrossRanks(*iteration)}) {
            if (!table.rows.empty())
                tables.push_back(sectionOf(table, table.nameTitle + "s across these ranks", true));
        }
    }
    const std::filesystem::path path = std::filesystem::weakly_canonical(folder.path());
    return pageWith({{"title", path.filename()},
                     {"subtitle", formatCount(std::ssize(iterations), "iteration")},
                     {"warnings", folder.problems()},
                     {"tables", tables}});
}

std::string ranksText(const Folder& folder, std::size_t topRows) {
    std::string text;
    const std::vector<Iteration> iterations = folder.iterations();
    for (const Iteration& iteration : iterations) {
        if (iteration.ranks.size() < 2) continue;
        text += "== " + printable(nameOf(iteration)) + ", " +
                formatCount(std::ssize(iteration.ranks), "rank") + "\n";
        if (&iteration == &iterations.back()) {
            for (Table table : {operatorsAcrossRanks(iteration), kernelsAcrossRanks(iteration)}) {
                table.rows.resize(std::min(topRows, table.rows.size()));
                text += tableText(table);
            }
        }
        text += tableText(rankTable(iteration)) + "\n" + printable(describe(iteration)) + "\n\n";
    }
    return text;
}

} // namespace vramscope
