#include <iostream>

#include "app/cli/commands.h"
#include "core/analysis/query/overview.h"
#include "core/base/error.h"
#include "core/present/compare/changes.h"
#include "core/present/words/notices.h"
#include "core/report/diff_report.h"

namespace vramscope::cli {

int diff(const std::string& before, const std::string& after, std::optional<double> failAbove,
         std::size_t topRows, bool asJson) {
    std::vector<std::string> warnings;
    // One at a time, so that only one is ever in memory.
    const auto profile = [&warnings](const std::string& path) {
        const RecordingPtr recording = open({{path}});
        for (const std::string& warning : warningsOf(*recording))
            warnings.emplace_back(path).append(": ").append(warning);
        return profileOf(*recording);
    };
    const Profile first = profile(before);
    const Diff diff = diffOf(first, profile(after));
    const std::vector<std::string> notes = notesOf(diff);
    warnings.insert(warnings.begin(), notes.begin(), notes.end());
    if (failAbove && !diff.measures[Measure::PeakAllocated].growth() &&
        !diff.measures[Measure::StepTime].growth())
        throw Error("Cannot apply --fail-above: " + before + " and " + after +
                    " have neither a peak nor a step time in common. Record both with memory or with steps.");
    const std::vector<Regression> regressions =
        failAbove ? regressionsIn(diff, *failAbove) : std::vector<Regression>();
    std::cout << (asJson ? diffJson(diff, regressions, warnings) : diffText(diff, topRows)) << std::flush;
    if (!asJson) {
        for (const std::string& warning : warnings) note(warning);
    }
    for (const Regression& regression : regressions) say("above the limit. " + describe(regression, diff));
    return regressions.empty() ? kDone : kAboveLimit;
}

} // namespace vramscope::cli
