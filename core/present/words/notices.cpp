#include "core/present/words/notices.h"

#include <fmt/core.h>

#include "core/analysis/query/sampling.h"
#include "core/present/words/notice_catalogue.h"

namespace vramscope {
namespace {

std::string wordsOfNotice(const Notice& notice) {
    for (const auto wordings : {fileNoticeWordings(), hostNoticeWordings(), agentNoticeWordings()}) {
        const auto found = std::ranges::find(wordings, std::string_view(notice.code), &NoticeWording::code);
        if (found != wordings.end()) return found->of(notice);
    }
    return fmt::format("A newer vramscope left a notice that this one cannot read ({}).", notice.code);
}

} // namespace

std::string noticeText(const std::vector<Notice>& notices) {
    std::vector<std::string> sentences;
    for (const Notice& notice : notices) sentences.push_back(wordsOfNotice(notice));
    return joined(sentences, " ");
}

std::string noticeOn(const Recording& recording, const std::string& topic) {
    const auto found = recording.metadata.notices.find(topic);
    return found != recording.metadata.notices.end() ? noticeText(found->second) : std::string();
}

std::string describeSampling(const Recording& recording) {
    const std::string budget =
        fmt::format("Under a budget of {:g}%,", recording.metadata.budgetPercent().value_or(0));
    if (recording.tallySums.back().steps == 0)
        return fmt::format(
            "{} {} of {} was sampled. Memory totals are of all that time. Steps, operators, kernels and "
            "allocating lines are of the samples.",
            budget, formatDuration(recording.range.duration() - recording.tallySums.back().time),
            formatDuration(recording.range.duration()));
    return fmt::format(
        "{} {} of {} were sampled. Memory totals and step times are of them all. Operators, kernels and "
        "allocating lines are of the samples.",
        budget, formatCount(std::ssize(recording.steps())), formatCount(stepsDoneAt(recording), "step"));
}

std::vector<std::string> warningsOf(const Recording& recording, const std::vector<std::string>& except) {
    std::vector<std::string> warnings;
    if (recording.droppedEvents > 0) {
        warnings.push_back(fmt::format(
            "{} came faster than they could be read and were dropped, in {}. Totals are too low, and a peak "
            "inside a gap is missing.",
            formatCount(recording.droppedEvents, "event"), formatCount(std::ssize(recording.gaps), "gap")));
    }
    if (recording.isSampled()) warnings.push_back(describeSampling(recording));
    for (const auto& [topic, notices] : recording.metadata.notices) {
        if (std::find(except.begin(), except.end(), topic) == except.end())
            warnings.push_back(noticeText(notices));
    }
    return warnings;
}

} // namespace vramscope
