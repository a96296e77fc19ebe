#include "core/present/words/notices.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace vramscope {
namespace {

/// A notice's arguments. They may come from a file, so one that is missing or of another type reads as 0 or
/// as empty.
class Arguments {
public:
    explicit Arguments(const Notice& notice) : values_(notice.arguments) {}

    std::size_t size() const { return values_.size(); }
    std::int64_t number(std::size_t place) const { return at<std::int64_t>(place); }
    std::string text(std::size_t place) const { return at<std::string>(place); }
    std::string count(std::size_t place, std::string_view noun) const {
        return formatCount(number(place), noun);
    }

private:
    template <class T>
    T at(std::size_t place) const {
        const T* value = place < values_.size() ? std::get_if<T>(&values_[place]) : nullptr;
        return value != nullptr ? *value : T();
    }

    const std::vector<Notice::Argument>& values_;
};

using Wording = std::string (*)(Arguments);

std::string damagedFile(Arguments a, const char* ending) {
    return fmt::format("The file is damaged at byte {} ({}){}{}. All that is intact was read.", a.number(0),
                       a.text(1), a.number(2) > 0 ? " and in " + a.count(2, "more place") : "", ending);
}

std::string missingRows(Arguments a) {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i + 1 < a.size(); i += 2) parts.push_back(a.count(i, a.text(i + 1)));
    return fmt::format("Missing are {}.", joined(parts, ", "));
}

const std::map<std::string_view, Wording>& wordings() {
    static const std::map<std::string_view, Wording> kWordings{
        {"text", [](Arguments a) { return a.text(0); }},
        {"of_process", [](Arguments a) { return a.text(0) + ":"; }},
        {"ranks_by_clock",
         [](Arguments) {
             return std::string("The ranks are placed by their machines' clocks, which may differ.");
         }},
        {"ranks_without_clock",
         [](Arguments) {
             return std::string("The files share no clock, so the ranks are shown as starting together.");
         }},
        {"ranks_summed",
         [](Arguments a) {
             return fmt::format(
                 "Steps are those of {}. Operators, kernels and modules are summed over the ranks.",
                 a.text(0));
         }},
        {"vrs_unfinished",
         [](Arguments a) {
             return fmt::format(
                 "The file is unfinished (it was cut short, its recorder was killed, or it is still being "
                 "written). What could be read reaches {} and may be incomplete near its end.",
                 formatDuration(a.number(0)));
         }},
        {"vrs_damaged", [](Arguments a) { return damagedFile(a, ""); }},
        {"vrs_damaged_without_end", [](Arguments a) { return damagedFile(a, ", and lacks its end"); }},
        {"salvage_unknown", [](Arguments) { return std::string("What that part held is not known."); }},
        {"salvage_missing", missingRows},
        {"salvage_refused",
         [](Arguments a) { return fmt::format("Left out {}.", a.count(0, "impossible row")); }},
        {"salvage_gaps",
         [](Arguments a) {
             return fmt::format(
                 "The gaps, between {} and {}, are hatched. Totals over them are too low, and a peak or a "
                 "block inside one is missing.",
                 formatMoment(a.number(0)), formatMoment(a.number(1)));
         }},
    };
    return kWordings;
}

} // namespace

std::string noticeText(const std::vector<Notice>& notices) {
    std::vector<std::string> sentences;
    for (const Notice& notice : notices) {
        const auto wording = wordings().find(notice.code);
        sentences.push_back(
            wording != wordings().end()
                ? wording->second(Arguments(notice))
                : fmt::format("A newer vramscope left a notice that this one cannot read ({}).",
                              notice.code));
    }
    return joined(sentences, " ");
}

std::string noticeOn(const Recording& recording, const std::string& topic) {
    const auto found = recording.metadata.notices.find(topic);
    return found != recording.metadata.notices.end() ? noticeText(found->second) : std::string();
}

std::vector<std::string> warningsOf(const Recording& recording, const std::vector<std::string>& except) {
    std::vector<std::string> warnings;
    if (recording.droppedEvents > 0) {
        warnings.push_back(fmt::format(
            "{} came faster than they could be read and were dropped, in {}. Totals are too low, and a peak "
            "inside a gap is missing.",
            formatCount(recording.droppedEvents, "event"), formatCount(std::ssize(recording.gaps), "gap")));
    }
    for (const auto& [topic, notices] : recording.metadata.notices) {
        if (std::find(except.begin(), except.end(), topic) == except.end())
            warnings.push_back(noticeText(notices));
    }
    return warnings;
}

} // namespace vramscope
