#include "core/report/folder_report.h"

#include "core/base/text.h"
#include "core/folder/hangs.h"
#include "core/present/compare/ranks.h"
#include "core/present/tables/bottleneck_tables.h"
#include "core/report/html_page.h"
#include "core/report/iteration_json.h"
#include "core/report/text_grid.h"

namespace vramscope {

std::string folderJson(const Folder& folder) {
    std::string text = "{\"runs\": [";
    for (const Folder::File& file : folder.files()) {
        if (file.summary) text.append(text.ends_with('[') ? "\n" : ",\n") += file.description;
    }
    Json iterations = Json::array();
    for (const Iteration& iteration : folder.iterations()) iterations.push_back(iterationJson(iteration));
    return text.append("\n],\n\"iterations\": ").append(dumpJson(iterations, 2)) += "}\n";
}

std::string folderHtml(const Folder& folder) {
    const std::vector<Iteration> iterations = folder.iterations();
    Json tables = Json::array();
    for (auto iteration = iterations.rbegin(); iteration != iterations.rend(); ++iteration) {
        Table ranks = rankTable(*iteration);
        ranks.note = (iteration == iterations.rbegin() ? describeHangs(folder) : "") + describe(*iteration);
        tables.push_back(sectionOf(ranks, "Ranks of " + nameOf(*iteration), true));
        if (iteration != iterations.rbegin()) continue;
        for (const Table& table : {operatorsAcrossRanks(*iteration), kernelsAcrossRanks(*iteration),
                                   collectiveTable(iteration->collectives())}) {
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
            for (Table table : {operatorsAcrossRanks(iteration), kernelsAcrossRanks(iteration),
                                collectiveTable(iteration.collectives())}) {
                table.rows.resize(std::min(topRows, table.rows.size()));
                text += tableText(table);
            }
        }
        text += tableText(rankTable(iteration)) + "\n" + printable(describe(iteration)) + "\n\n";
    }
    return text;
}

} // namespace vramscope
