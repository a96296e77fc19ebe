#include "core/report/folder_diagnosis.h"

#include <fmt/core.h>

#include <span>

#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/folder/hangs.h"
#include "core/present/compare/ranks.h"
#include "core/report/diagnosis.h"
#include "core/report/finding_json.h"
#include "core/report/iteration_json.h"
#include "core/report/threads.h"

namespace vramscope {
namespace {

struct Diagnosed {
    std::string path;
    Json rank, description;
};

/// The most urgent first: by their failures, then their troubles, then their peaks.
std::vector<Diagnosed> filesOf(const Folder& folder, const std::vector<Iteration>& iterations) {
    std::map<std::string_view, const RankSummary*> ranks;
    for (const Iteration& iteration : iterations) {
        for (const RankSummary& rank : iteration.ranks) {
            for (const std::string& path : rank.paths) ranks[path] = &rank;
        }
    }
    std::vector<Diagnosed> files;
    for (const Folder::File& file : folder.files()) {
        // The iterations leave out a file that is only a copy of another.
        if (const auto found = ranks.find(file.path); found != ranks.end())
            files.push_back({file.path, found->second->worker.empty() ? Json(found->second->rank) : Json(),
                             Json::parse(file.description)});
    }
    std::ranges::stable_sort(files, [](const Diagnosed& a, const Diagnosed& b) {
        return b.description["urgency"] < a.description["urgency"];
    });
    return files;
}

std::string hangsText(const Folder& folder) {
    constexpr std::size_t kColumns = 140, kMostFrames = 12;
    std::vector<std::string> parts;
    for (FolderHang& hang : hangsIn(folder)) {
        parts.push_back(findingText(Recording(), hang.verdict, folder.path()));
        std::erase_if(hang.threads, [](const ThreadGroup& group) { return !group.isTelling; });
        if (!hang.threads.empty())
            parts.push_back(joined(threadLines(hang.threads, kColumns, kMostFrames), "\n") + "\n");
    }
    return joined(parts, "\n");
}

} // namespace

std::string describeForDiagnosis(const std::string& path, const Recording& recording,
                                 std::optional<std::int64_t> capacity) {
    const Verdicts verdicts = verdictsOn(recording, capacity).withoutHang();
    const auto space = mainSpace(recording);
    const std::vector<std::string> titles = verdicts.titlesOfTroubles();
    return dumpJson({{"urgency",
                      {std::ranges::count(verdicts.withRepeats(), Verdict::Weight::Failure, &Verdict::weight),
                       verdicts.troubles(), space ? recording.memory.at(*space).peak.allocated : 0}},
                     {"brief", titles.empty() ? verdicts.allClear : joined(titles, "; ") + "."},
                     {"text", diagnosisText(recording, verdicts, std::filesystem::path(path).parent_path())},
                     {"data", diagnosisData(recording, verdicts)}});
}

std::string folderDiagnosisText(const Folder& folder) {
    constexpr std::size_t kMostNamed = 3;
    const std::vector<Iteration> iterations = folder.iterations();
    const std::vector<Diagnosed> files = filesOf(folder, iterations);
    std::string text = hangsText(folder);
    const auto isDump = [](const Folder::File& file) {
        return !file.summary || (file.standing && file.standing->isDump);
    };
    if (std::ranges::all_of(folder.files(), isDump) && !files.empty())
        return !text.empty() ? text
                             : fmt::format("No collective is unfinished in the {} that could be read.\n",
                                           formatCount(std::ssize(files), "dump"));
    if (files.empty()) return {};
    if (!text.empty()) text += "\n";
    const auto nameOfFile = [&folder](const Diagnosed& file) {
        return printable(std::filesystem::path(file.path).lexically_proximate(folder.path()).string());
    };
    text += "== " + nameOfFile(files[0]) + "\n" + files[0].description["text"].get<std::string>();
    std::vector<std::pair<std::string, std::vector<std::string>>> groups;
    for (const Diagnosed& file : std::span(files).subspan(1)) {
        const std::string brief = file.description["brief"];
        const auto known = std::ranges::find(groups, brief, [](const auto& group) { return group.first; });
        (known != groups.end() ? *known : groups.emplace_back(brief, 0)).second.push_back(nameOfFile(file));
    }
    if (!groups.empty()) text += "\n== The other files\n";
    for (auto& [brief, names] : groups) {
        const std::size_t more = names.size() - std::min(kMostNamed, names.size());
        names.resize(names.size() - more);
        text += fmt::format("{}{}: {}\n", joined(names, ", "),
                            more > 0 ? fmt::format(" and {} more", more) : "", brief);
    }
    for (const Iteration& iteration : iterations) {
        if (iteration.ranks.size() > 1)
            text +=
                fmt::format("\n== {}, {}\n{}\n", printable(nameOf(iteration)),
                            formatCount(std::ssize(iteration.ranks), "rank"), printable(describe(iteration)));
    }
    return text;
}

std::string folderDiagnosisJson(const Folder& folder) {
    const std::vector<Iteration> iterations = folder.iterations();
    Json all{{"findings", Json::array()},
             {"examined", Json::array()},
             {"limits", Json::array()},
             {"warnings", folder.problems()}};
    for (Diagnosed& file : filesOf(folder, iterations))
        addDiagnosis(all, std::move(file.description["data"]), {{"path", file.path}, {"rank", file.rank}});
    std::vector<Verdict> hangs;
    for (FolderHang& hang : hangsIn(folder)) hangs.push_back(std::move(hang.verdict));
    replaceHangs(all, hangs);
    for (Json& finding : all["findings"]) finding.emplace("path", folder.path());
    sortOwners(all);
    all["iterations"] = Json::array();
    for (const Iteration& iteration : iterations) all["iterations"].push_back(iterationJson(iteration));
    return dumpJson(all, 2) + "\n";
}

} // namespace vramscope
