// The page is resources/report. This file only gathers its data, which the page's script inserts as text.
#include "core/report/html.h"

#include <set>

#include "core/analysis/allocator/advice.h"
#include "core/analysis/memory/sites.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/query/stages.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/present/allocator/replays.h"
#include "core/present/tables/tables.h"
#include "core/present/views/headlines.h"
#include "core/present/words/labels.h"
#include "core/present/words/notices.h"
#include "core/present/words/why_missing.h"
#include "core/report/html_comparison.h"
#include "core/report/html_findings.h"
#include "core/report/html_page.h"
#include "core/report/plan.h"
#include "core/store/lane_view.h"

namespace vramscope {
namespace {

constexpr std::size_t kMaxCurveGroups = 15'000;
constexpr std::size_t kMaxTimelineItems = 240'000;
constexpr std::size_t kMostBottlenecks = 200;
constexpr std::size_t kMaxIntervals = 60'000;
constexpr std::size_t kMaxShapes = 1000;

/// Of each group of events, those with the extremes and the last. So every point is real, and the peak is
/// one.
Json curveOf(const MemoryEvents& events, std::size_t groupSize) {
    Json points = Json::array();
    for (std::size_t first = 0; first < events.size(); first += groupSize) {
        const std::size_t last = std::min(first + groupSize, events.size()) - 1;
        const auto best = [&](std::int64_t MemoryTotals::*total, std::int64_t sign) {
            std::size_t found = first;
            for (std::size_t i = first; i <= last; ++i) {
                if (sign * (events[i].totals.*total) > sign * (events[found].totals.*total)) found = i;
            }
            return found;
        };
        for (const std::size_t i :
             std::set{best(&MemoryTotals::allocated, 1), best(&MemoryTotals::allocated, -1),
                      best(&MemoryTotals::active, 1), best(&MemoryTotals::reserved, 1), last}) {
            const MemoryTotals& totals = events[i].totals;
            points.push_back({events[i].time, totals.allocated, totals.active, totals.reserved});
        }
    }
    return points;
}

class ReportData {
public:
    explicit ReportData(const Recording& recording)
        : recording_(recording), warnings_(warningsOf(recording)) {
        if (const auto space = mainSpace(recording); !lackOfReplay(recording, space))
            advice_ = adviceFrom(whatIf_.emplace(recording, *space));
    }

    Json gather() {
        Json data{{"title", titleOf(recording_)},
                  {"subtitle", subtitle()},
                  {"duration", recording_.range.end},
                  {"tick", recording_.metadata.hasTime ? 0 : kTick},
                  {"whyNoMemory", whyMissing(recording_, Lack::Memory)},
                  {"markers", markers()},
                  {"steps", intervals(recording_.steps(), "steps", [](const Step&) { return 0; })},
                  {"phases", intervals(recording_.phases, "phases",
                                       [](const Phase& phase) { return static_cast<int>(phase.kind); })},
                  {"stages", stages()},
                  {"gaps", intervals(recording_.gaps, "gaps", [](const Gap& gap) { return gap.events; })},
                  {"headlines", headlines(std::nullopt)},
                  {"diagnosis", findingsForPage(recording_)},
                  {"plan", planForPage(recording_, whatIf_ ? &*whatIf_ : nullptr)},
                  {"devices", devices()},
                  {"tracks", tracks()},
                  {"tables", tables()}};
        data["names"] = names_;
        data["warnings"] = warnings_;
        return data;
    }

private:
    std::string subtitle() const {
        std::string text = spanLabel(recording_, recording_.range.duration());
        if (!recording_.steps().empty()) text += " · " + formatCount(stepsDoneAt(recording_), "step");
        if (!recording_.metadata.host.empty()) text += " · " + recording_.metadata.host;
        for (const auto& [name, version] : recording_.metadata.versions)
            text.append(" · ").append(name).append(" ").append(version);
        return text;
    }

    Json stages() {
        Json kinds = Json::array();
        for (const StageKind kind : kStagesOutermostFirst) {
            if (recording_.stagesOf(kind).empty()) continue;
            kinds.push_back(
                {{"key", keyOf(kind)},
                 {"label", stageLabel(kind)},
                 {"ranges", intervals(recording_.stagesOf(kind), std::string("phases of ") + stageLabel(kind),
                                      [](const Stage&) { return 0; })}});
        }
        return kinds;
    }

    template <class Row, class Extra>
    Json intervals(const Column<Row>& rows, const std::string& what, const Extra& extra) {
        Json list = Json::array();
        for (std::size_t i = 0; i < std::min(rows.size(), kMaxIntervals); ++i) {
            list.push_back({rows[i].range.start, rows[i].range.end, extra(rows[i])});
        }
        if (rows.size() > kMaxIntervals)
            warnings_.push_back("This page marks only the first " + formatCount(kMaxIntervals) + " " + what +
                                ".");
        return list;
    }

    Json headlines(std::optional<MemorySpace> space) const {
        Json list = Json::array();
        for (const Headline& headline : headlinesOf(recording_, space)) {
            list.push_back({{"label", headline.label},
                            {"value", headline.value},
                            {"explanation", headline.explanation},
                            {"alarming", headline.isAlarming}});
        }
        return list;
    }

    /// The main device comes first.
    Json devices() {
        Json list = Json::array();
        for (const auto& [space, memory] : recording_.memory) {
            if (!memory.peakEvent) continue;
            const std::size_t groupSize =
                memory.events.size() <= 3 * kMaxCurveGroups ? 1 : memory.events.size() / kMaxCurveGroups;
            if (groupSize > 1) {
                warnings_.push_back("This page draws " + spaceLabel(recording_, space) +
                                    " from the highest, lowest and last of every " +
                                    std::to_string(groupSize) + " memory events.");
            }
            Json ooms = Json::array();
            for (const MemoryEventId oom : memory.ooms) ooms.push_back(memory.events[oom].time);
            list.insert(space == mainSpace(recording_) ? list.begin() : list.end(),
                        Json{{"key", spaceKey(space)},
                             {"label", spaceLabel(recording_, space)},
                             {"headlines", headlines(space)},
                             {"capacity", orNull(recording_.deviceInfo(space).capacity)},
                             {"peak", {memory.events[memory.peakEvent].time, memory.peak.allocated}},
                             {"ooms", ooms},
                             {"prediction", advice_ && advice_->best && space == mainSpace(recording_)
                                                ? predictionForPage(advice_->trials[*advice_->best])
                                                : Json()},
                             {"points", curveOf(memory.events, groupSize)}});
        }
        return list;
    }

    /// Longer is heavier. Equal durations are told apart by a hash, so that thinning spreads evenly over
    /// them.
    using Weight = std::pair<Duration, std::uint64_t>;
    static Weight weightOf(TimeRange range) {
        return {range.duration(), static_cast<std::uint64_t>(range.start) * 0x9E3779B97F4A7C15ULL};
    }

    Weight lightestShown(TrackId track, std::size_t limit) const {
        std::vector<Weight> weights;
        for (std::size_t index = 0; index < recording_.lanes[track.index()].size(); ++index) {
            const LaneView lane(recording_, track, index);
            for (std::size_t i = 0; i < lane.size(); ++i) weights.push_back(weightOf(lane[i].range));
        }
        if (weights.size() <= limit) return {};
        const auto cut = weights.begin() + static_cast<std::ptrdiff_t>(limit - 1);
        std::nth_element(weights.begin(), cut, weights.end(), std::greater<>());
        return *cut;
    }

    std::size_t nameOf(const LaneView& lane, std::size_t position) {
        const std::string name = barLabel(recording_, lane[position].label, lane.isStream());
        const auto [entry, isNew] = nameIndexes_.try_emplace(name, names_.size());
        if (isNew) names_.push_back(name);
        return entry->second;
    }

    Json tracks() {
        const std::vector<TrackId> tracks = tracksInDisplayOrder(recording_);
        const std::size_t limit =
            std::max<std::size_t>(100, kMaxTimelineItems / std::max<std::size_t>(4, tracks.size()));
        bool isThinned = false;
        Json list = Json::array();
        for (const TrackId track : tracks) {
            const Weight lightest = lightestShown(track, limit);
            isThinned |= lightest != Weight();
            Json lanes = Json::array();
            for (std::size_t index = 0; index < recording_.lanes[track.index()].size(); ++index) {
                const LaneView lane(recording_, track, index);
                Json items = Json::array();
                for (std::size_t i = 0; i < lane.size(); ++i) {
                    const TimeRange range = lane[i].range;
                    if (weightOf(range) >= lightest)
                        items.push_back({range.start, range.duration(), nameOf(lane, i)});
                }
                if (!items.empty()) lanes.push_back(std::move(items));
            }
            if (!lanes.empty())
                list.push_back({{"label", trackLabel(recording_, track)}, {"lanes", std::move(lanes)}});
        }
        if (isThinned) {
            warnings_.push_back("This page's timeline shows only each track's " +
                                formatCount(static_cast<std::int64_t>(limit)) +
                                " longest events. The tables count them all.");
        }
        return list;
    }

    Json markers() const {
        Json list = Json::array();
        for (const Marker& marker : recording_.markers)
            list.push_back({marker.time, recording_.text(marker.name)});
        return list;
    }

    /// A table that an opened file can never fill is left out.
    Json tables() const {
        Json list = Json::array();
        for (const auto& [space, memory] : recording_.memory) {
            if (space.allocator != Allocator::Torch || recording_.censuses.empty()) continue;
            const Table owners = makeTable(recording_, TableKind::Owners, Grouping::ByName, {.space = space});
            if (!owners.rows.empty())
                list.insert(space == mainSpace(recording_) ? list.begin() : list.end(),
                            sectionOf(owners, "Owners on " + spaceLabel(recording_, space)));
        }
        for (const TableKind kind : {TableKind::Operators, TableKind::Kernels, TableKind::Modules,
                                     TableKind::Sites, TableKind::Steps, TableKind::Idle}) {
            if (kind == TableKind::Idle && recording_.gpuWork.empty()) continue;
            if (kind == TableKind::Sites && !hasSites(recording_)) continue;
            Json section =
                sectionOf(makeTable(recording_, kind, Grouping::ByName, {recording_.range},
                                    {.limit = kind == TableKind::Steps ? kMaxIntervals / 10 : SIZE_MAX}),
                          kind == TableKind::Idle ? "Why the GPU was idle" : "");
            if (!section["rows"].empty() ||
                (kind == TableKind::Steps && !section["note"].get<std::string>().empty()) ||
                !recording_.metadata.isImported())
                list.push_back(std::move(section));
        }
        for (const TableKind kind : {TableKind::Path, TableKind::Python, TableKind::Roofline,
                                     TableKind::Collectives, TableKind::Graphs}) {
            const Table table = makeTable(recording_, kind, Grouping::ByName, {recording_.range},
                                          {.limit = kMostBottlenecks});
            if (!table.rows.empty())
                list.push_back(sectionOf(table, kind == TableKind::Python   ? "Python lines outside operators"
                                                : kind == TableKind::Graphs ? "Operators in CUDA graphs"
                                                : kind == TableKind::Collectives ? "Collectives"
                                                                                 : table.nameTitle));
        }
        const Table shapes = makeTable(recording_, TableKind::Operators, Grouping::ByShape,
                                       {recording_.range}, {.limit = kMaxShapes});
        if (shapes.note.empty() && !shapes.rows.empty())
            list.push_back(sectionOf(shapes, "Operators by shape"));
        for (const GroupBy holders : {GroupBy::Category, GroupBy::Module}) {
            const Table alive =
                makeTable(recording_, TableKind::Alive, Grouping::ByName, {.holders = holders});
            if (!alive.rows.empty())
                list.push_back(sectionOf(alive, "At the peak, by " + lowerCase(alive.nameTitle)));
        }
        if (advice_) {
            list.push_back(sectionOf(trialsTable(advice_->trials), "What if"));
            std::vector<std::string> notes = notesOf(recording_, advice_->trials[advice_->best.value_or(0)]);
            notes.insert(notes.begin(), conclusionOf(recording_, *advice_));
            list.back()["note"] = joined(notes, " ");
        }
        return list;
    }

    const Recording& recording_;
    std::vector<std::string> warnings_;
    std::optional<WhatIf> whatIf_; // For the main device, as is the advice.
    std::optional<Advice> advice_;
    std::vector<std::string> names_;
    std::map<std::string, std::size_t> nameIndexes_;
};

} // namespace

std::string htmlReport(const Recording& recording, const Recording* earlierRun) {
    Json data = ReportData(recording).gather();
    if (earlierRun != nullptr) addComparison(data, recording, *earlierRun);
    return pageWith(data);
}

} // namespace vramscope
