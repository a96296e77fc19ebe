#include <iostream>

#include "app/cli/commands.h"
#include "core/analysis/overview.h"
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
    Diff diff = diffOf(first, profile(after));
    diff.notes.insert(diff.notes.end(), warnings.begin(), warnings.end());
    if (failAbove && !diff.measures[Diff::PeakAllocated].growth() && !diff.measures[Diff::StepTime].growth())
        throw Error("Cannot apply --fail-above: " + before + " and " + after +
                    " have neither a peak nor a step time in common. Record both with memory or with steps.");
    const std::vector<std::string> regressions =
        failAbove ? regressionsIn(diff, *failAbove) : std::vector<std::string>();
    std::cout << (asJson ? diffJson(diff, regressions) : diffText(diff, topRows)) << std::flush;
    if (!asJson) {
        for (const std::string& note : diff.notes) say("note: " + note);
    }
    for (const std::string& regression : regressions) say("above the limit. " + regression);
    return regressions.empty() ? kDone : kAboveLimit;
}

} // namespace vramscope::cli
