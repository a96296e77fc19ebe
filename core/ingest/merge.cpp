#include "core/ingest/merge.h"

#include <deque>
#include <queue>

#include "core/base/hash_map.h"
#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/ingest/row_copier.h"

namespace vramscope {
namespace {

/// Clocks that differ by more are of different runs, or are not set.
constexpr Duration kFurthestApart = 3600 * kSecond;

class Merger {
public:
    explicit Merger(const std::vector<std::pair<std::string, RecordingPtr>>& ranks) {
        Timestamp earliest = kNever;
        Timestamp latest = 0;
        for (const auto& [name, recording] : ranks) {
            earliest = std::min(earliest, recording->metadata.startUnixNs.value_or(0));
            latest = std::max(latest, recording->metadata.startUnixNs.value_or(kNever));
        }
        const bool hasClocks = earliest > 0 && latest - earliest < kFurthestApart;
        Metadata& metadata = store_.metadata() = ranks[0].second->metadata;
        metadata.pid = metadata.rank = std::nullopt;
        metadata.command.clear();
        metadata.devices.clear();
        metadata.pools.clear();
        metadata.processes.clear();
        metadata.notices.clear();
        if (hasClocks) metadata.startUnixNs = earliest;
        for (const auto& [name, recording] : ranks)
            addPart(name, *recording, hasClocks ? *recording->metadata.startUnixNs - earliest : 0);
        metadata.sourceName = joined(metadata.processes, " + ");
        metadata.setNotice(notice::kRanks,
                           {hasClocks ? Notice("ranks_by_clock") : Notice("ranks_without_clock"),
                            {"ranks_summed", {ranks[0].first}}});
    }

    RecordingPtr run() {
        forEachTable([this]<class Row>(TableOf<Row>) {
            if constexpr (kTableOf<Row>.order == RowOrder::ByStart && !TableOf<Row>::kIsPerSpace) {
                interleave<Row>();
            } else {
                for (Part& part : parts_) {
                    part.source.forEachPartOf<Row>([&](MemorySpace space, const auto& rows) {
                        for (std::size_t i = 0; i < rows.size(); ++i) copy(part, space, i, Row(rows[i]));
                    });
                    if (kTableOf<Row>.order == RowOrder::Disjoint && !TableOf<Row>::kIsPerSpace) break;
                }
            }
        });
        for (const Part& part : parts_) store_.extendTo(part.source.range.end + part.shift);
        return store_.snapshot();
    }

private:
    struct Part {
        const Recording& source;
        Duration shift;
        std::size_t firstProcess, firstPool;
        RowCopier copier;

        MemorySpace moved(MemorySpace space) const {
            space.process = static_cast<std::uint16_t>(
                std::min<std::size_t>(space.process + firstProcess, MemorySpace::kMaxProcesses));
            return space;
        }
    };

    void addPart(const std::string& name, const Recording& source, Duration shift) {
        Metadata& all = store_.metadata();
        const Metadata& own = source.metadata;
        const Part& part = parts_.emplace_back(
            Part{source, shift, all.processes.size(), all.pools.size(), RowCopier(store_)});
        all.processes.insert(all.processes.end(), own.processes.begin(), own.processes.end());
        if (own.processes.empty()) all.processes.push_back(name);
        all.pools.insert(all.pools.end(), own.pools.begin(), own.pools.end());
        for (const auto& [space, info] : own.devices) all.devices[part.moved(space)] = info;
        all.hasOperators |= own.hasOperators;
        all.hasKernels |= own.hasKernels;
        all.hasMemory |= own.hasMemory;
        all.hasLifetimes &= own.hasLifetimes;
        for (const auto& [topic, notices] : own.notices) {
            // Most notices are the same for all ranks, and are said once, for the first.
            const auto saysTheSame = [&own, &key = topic](const Part& earlier) {
                const Notices& theirs = earlier.source.metadata.notices;
                return theirs.contains(key) && theirs.at(key) == own.notices.at(key);
            };
            if (std::any_of(parts_.begin(), std::prev(parts_.end()), saysTheSame)) continue;
            std::vector<Notice>& said = all.notices[topic];
            said.push_back({"of_process", {name}});
            said.insert(said.end(), notices.begin(), notices.end());
        }
    }

    template <class Row>
    void interleave() {
        using Next = std::tuple<Timestamp, std::size_t, std::size_t>; // A start, a part and a row.
        std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
        const auto offer = [&](std::size_t part, std::size_t row) {
            const auto& rows = parts_[part].source.rows<Row>();
            if (row < rows.size()) queue.emplace(extentOf(rows[row]).start + parts_[part].shift, part, row);
        };
        for (std::size_t part = 0; part < parts_.size(); ++part) offer(part, 0);
        while (!queue.empty()) {
            const auto [start, part, row] = queue.top();
            queue.pop();
            copy(parts_[part], {}, row, Row(parts_[part].source.rows<Row>()[row]));
            offer(part, row + 1);
        }
    }

    template <class Row>
    void copy(Part& part, MemorySpace space, std::size_t number,
              Row row) requires(!std::is_same_v<Row, std::string>) {
        row = part.source.finished(row);
        moveTimes(row, [&part](Timestamp time) { return time + part.shift; });
        forEachField(row, [&part]<class F>(F each) {
            if constexpr (std::is_same_v<typename F::Type, MemorySpace>) each.value = part.moved(each.value);
            if constexpr (F::kRole == Role::Pool) {
                if (each.value != 0)
                    each.value = static_cast<std::uint16_t>(
                        std::min<std::size_t>(each.value + part.firstPool, UINT16_MAX));
            }
        });
        part.copier.copy(part.moved(space), number, row);
    }

    /// Equal names become one, so that a table of totals has one row for them.
    void copy(Part& part, MemorySpace, std::size_t number, const std::string&) {
        const std::string& text = part.source.strings[number];
        StringId& id = strings_[text];
        if (!id) id = store_.add(text);
        part.copier.mapOf<std::string>().add(number, id.index());
    }

    Store store_;
    std::deque<Part> parts_;
    HashMap<std::string_view, StringId> strings_;
};

} // namespace

RecordingPtr mergeRanks(const std::vector<std::pair<std::string, RecordingPtr>>& ranks) {
    return Merger(ranks).run();
}

} // namespace vramscope
