#include "core/report/folder_report.h"

#include "core/base/text.h"
#include "core/report/html_page.h"
#include "core/report/json_values.h"
#include "core/report/text_grid.h"

namespace vramscope {
namespace {

Json jsonOf(const RankSummary& rank) {
    return {{"rank", rank.worker.empty() ? Json(rank.rank) : Json()},
            {"name", rank.name()},
            {"paths", rank.paths},
            {"peak_allocated", ifKnown(rank.peakAllocated)},
            {"peak_reserved", ifKnown(rank.peakReserved)},
            {"ooms", ifKnown(rank.ooms)},
            {"step_ns", ifKnown(rank.stepTime)},
            {"compute_ns", ifKnown(rank.compute)},
            {"collective_ns", ifKnown(rank.communication)},
            {"data_wait_ns", ifKnown(rank.dataWait)}};
}

Json costsOf(const Table& table) {
    constexpr std::array kKeys{"mean_device_ns",       "max_device_ns",       "mean_cpu_ns", "max_cpu_ns",
                               "mean_allocated_bytes", "max_allocated_bytes", "slowest_rank"};
    Json rows = Json::array();
    for (const Table::Row& row : table.rows) {
        Json& json = rows.emplace_back(Json{{"name", table.names[row.name].full}});
        for (std::size_t i = 0; i < kKeys.size(); ++i) json[kKeys[i]] = ifKnown(row.values[i]);
    }
    return rows;
}

Json jsonOf(const Iteration& iteration) {
    Json ranks = Json::array();
    for (const RankSummary& rank : iteration.ranks) ranks.push_back(jsonOf(rank));
    const auto numberOf = [](const RankSummary* rank) { return rank != nullptr ? Json(rank->rank) : Json(); };
    return {{"name", iteration.name},
            {"iteration", orNull(iteration.number)},
            {"worst_rank", numberOf(iteration.worstInMemory())},
            {"straggler", numberOf(iteration.straggler())},
            {"message", joined(iteration.verdict(), " ")},
            {"ranks", ranks},
            {"operators", costsOf(operatorsAcrossRanks(iteration))},
            {"kernels", costsOf(kernelsAcrossRanks(iteration))}};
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
        ranks.note = joined(iteration->verdict(), " ");
        tables.push_back(sectionOf(ranks, "Ranks of " + iteration->name, true));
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
        text += "== " + printable(iteration.name) + ", " + formatCount(std::ssize(iteration.ranks), "rank") +
                "\n";
        if (&iteration == &iterations.back()) {
            for (Table table : {operatorsAcrossRanks(iteration), kernelsAcrossRanks(iteration)}) {
                table.rows.resize(std::min(topRows, table.rows.size()));
                text += tableText(table);
            }
        }
        text += tableText(rankTable(iteration)) + "\n" + printable(joined(iteration.verdict(), " ")) + "\n\n";
    }
    return text;
}

} // namespace vramscope
