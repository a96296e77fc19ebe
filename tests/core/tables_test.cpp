// Properties that hold for every table, on seeded random recordings.
#include <QtTest/qtest.h>

#include <set>

#include "core/base/text.h"
#include "core/folder/contents.h"
#include "core/formats/vrs/writer.h"
#include "core/ingest/crop.h"
#include "core/ingest/merge.h"
#include "core/present/words/notices.h"
#include "core/torch/memory_state.h"
#include "tests/support/random_recording.h"
#include "tests/support/vrs_chunks.h"

using namespace vramscope;
using testing::RandomRecording;

namespace {

constexpr unsigned kSeeds = 20;

/// A hash of each row that does not depend on how rows are numbered: a reference counts as the row that it
/// leads to.
class Fingerprints {
public:
    /// As they would be after a move in time, and to another process.
    explicit Fingerprints(const Recording& recording, Duration shift = 0, std::uint16_t process = 0)
        : recording_(recording), shift_(shift), process_(process) {
        forEachTable([this]<class Row>(TableOf<Row>) {
            recording_.forEachPartOf<Row>([this](MemorySpace space, const auto& rows) {
                for (const Row& row : rows) add(moved(space), recording_.finished<Row>(row));
            });
        });
    }

    std::map<TableKey, std::vector<std::size_t>> tables;

private:
    MemorySpace moved(MemorySpace space) const {
        space.process += process_;
        return space;
    }

    template <class Row>
    void add(MemorySpace space, Row row) {
        moveTimes(row, [this](Timestamp time) { return time + shift_; });
        std::string text;
        ModuleId key;
        forEachField(row, [&]<class F>(F each) {
            if constexpr (F::kRole == Role::Key) {
                key = each.value;
            } else {
                text += describe(space, each) + ",";
            }
        });
        modules_[key] = tables[tableKey<Row>(space)].emplace_back(std::hash<std::string>()(text));
    }

    template <class F>
    std::string describe(MemorySpace space, F each) {
        using Type = typename F::Type;
        if constexpr (std::is_same_v<Type, ModuleId>) {
            return each.value ? std::to_string(modules_.at(each.value)) : "none";
        } else if constexpr (F::kIsReference) {
            return each.value
                       ? std::to_string(tables[tableKey<typename Type::Target>(space)].at(each.value.index()))
                       : "none";
        } else if constexpr (F::kRole == Role::Pool) {
            const PoolId pool =
                each.value == 0 ? PoolId{-1, -1} : recording_.metadata.pools.at(each.value - 1);
            return std::to_string(pool[0]) + " " + std::to_string(pool[1]);
        } else if constexpr (F::kRole == Role::LateEnd) {
            return std::to_string(each.value.get());
        } else if constexpr (std::is_same_v<Type, MemorySpace>) {
            return spaceKey(moved(each.value));
        } else if constexpr (std::is_same_v<Type, std::string>) {
            return each.value;
        } else {
            return std::to_string(static_cast<std::int64_t>(each.value));
        }
    }

    const Recording& recording_;
    Duration shift_;
    std::uint16_t process_;
    std::map<ModuleId, std::size_t> modules_;
};

std::string fileOf(const Recording& recording) {
    std::string bytes;
    vrs::Writer([&bytes](std::string_view part) { bytes += part; }).finish(recording);
    return bytes;
}

template <class Row, class... Rows>
constexpr bool kIsOneOf = (std::is_same_v<Row, Rows> || ...);

/// A census, an owner, a memory event, a dump and a group have no stand-in, so the rows that need one are
/// lost with it.
template <class Row, class Lost>
constexpr bool kGoesWith = (kIsOneOf<Lost, Census> && kIsOneOf<Row, Owner, Share, Holding>) ||
                           (kIsOneOf<Lost, ThreadDump> && kIsOneOf<Row, ThreadState>) ||
                           (kIsOneOf<Lost, ProcessGroup> && kIsOneOf<Row, Collective>) ||
                           (kIsOneOf<Lost, MemoryEvent> && kIsOneOf<Row, MemoryReport>) ||
                           (kIsOneOf<Lost, Owner, MemoryEvent> && kIsOneOf<Row, Holding>);

/// The rules of CropRule and crop.h, stated again row by row.
template <class Rows>
bool belongsIn(TimeRange range, const Recording& recording, const Rows& rows, std::size_t index) {
    using Row = typename Rows::Row;
    const Row& row = rows[index];
    auto [start, end] = extentOf(row);
    if constexpr (std::is_same_v<Row, GpuWork>) start = row.launched != kUnknown ? row.launched : start;
    if constexpr (std::is_same_v<Row, Step>) {
        if (row.kind != recording.steps()[0].kind) return false;
    }
    switch (kTableOf<Row>.crop) {
    case CropRule::Starting:
        return range.contains(start);
    case CropRule::Overlapping:
        return start == end ? range.contains(start) : start < range.end && end > range.start;
    case CropRule::Inside:
        return start >= range.start && end <= range.end;
    case CropRule::Sampled:
        return start <= range.end &&
               (index + 1 == rows.size() || extentOf(rows[index + 1]).start > range.start);
    default:
        return true;
    }
}

/// Holds a crop against its source.
class CropCheck {
public:
    CropCheck(const Recording& source, TimeRange range)
        : source_(source), range_(range), part_(crop(source, range)) {}

    template <class Rows>
    void check(MemorySpace space, const Rows& rows) {
        using Row = typename Rows::Row;
        const auto& result = part_->rows<Row>(space);
        std::vector<std::size_t> wanted;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            if (belongsIn(range_, source_, rows, i) && hasWhatItNeeds(space, rows[i])) wanted.push_back(i);
        }
        // Memory starts with rows that describe the state.
        QVERIFY2((std::is_same_v<Row, MemoryEvent> ? result.size() >= wanted.size()
                                                   : result.size() == wanted.size()),
                 std::string(kTableOf<Row>.name).c_str());
        std::size_t next = result.size() - wanted.size();
        for (const std::size_t index : wanted) {
            QCOMPARE(numbersOf(Row(result[next]), false),
                     numbersOf(source_.finished<Row>(rows[index]), true, space));
            places_[tableKey<Row>(space)][index] = next++;
        }
        if constexpr (std::is_same_v<Row, MemoryEvent>) placeOlderBlocks(space);
    }

private:
    /// They follow the row with the totals.
    void placeOlderBlocks(MemorySpace space) {
        const SpaceMemory& memory = source_.memory.at(space);
        std::size_t place = 1;
        for (const MemoryEventId id : blocksAliveAt(memory, memory.eventsBefore(range_.start)))
            places_[tableKey<MemoryEvent>(space)][id.index()] = place++;
    }

    template <class Row>
    bool hasWhatItNeeds(MemorySpace space, const Row& row) {
        bool hasAll = true;
        forEachField(row, [&]<class F>(F each) {
            if constexpr (F::kRole == Role::Need &&
                          !std::is_same_v<std::remove_const_t<typename F::Type>, ModuleId>)
                hasAll &= !each.value ||
                          places_[tableKey<typename F::Type::Target>(space)].contains(each.value.index());
        });
        return hasAll;
    }

    /// With `isOfSource`, as they should be in the crop.
    template <class Row>
    std::vector<std::int64_t> numbersOf(Row row, bool isOfSource, MemorySpace space = {}) {
        const Duration length = extentOf(row).duration();
        if (isOfSource)
            moveTimes(row, [this](Timestamp time) {
                return std::clamp(time, range_.start, range_.end) - range_.start;
            });
        if constexpr (std::is_same_v<Row, GpuWork>) row.end = length, row.start = 0;
        if constexpr (std::is_same_v<Row, Step>) row.isWhole |= isOfSource;
        if constexpr (std::is_same_v<Row, MemoryEvent>)
            row.origin = {}; // It may lead to a block that waits for its stream.
        std::vector<std::int64_t> numbers;
        forEachField(row, [&]<class F>(F each) {
            if constexpr (F::kIsReference && !std::is_same_v<typename F::Type, ModuleId>) {
                const auto& places = places_[tableKey<typename F::Type::Target>(space)];
                const auto found = places.find(each.value.index());
                if (isOfSource)
                    each.value = found != places.end() ? typename F::Type(found->second) : typename F::Type();
            }
            if constexpr (!std::is_same_v<Row, std::string>)
                numbers.push_back(static_cast<std::int64_t>(vrs::FieldCodec().encode(each)));
        });
        return numbers;
    }

    const Recording& source_;
    TimeRange range_;
    RecordingPtr part_;
    std::map<TableKey, std::map<std::size_t, std::size_t>> places_;
};

} // namespace

class TablesTest : public QObject {
    Q_OBJECT

private slots:
    void tablesAndTheirColumnsHaveNamesOfTheirOwn() {
        std::set<std::string_view> names{"META", "SEND", "TIME", "VIEW", "DONE"};
        forEachTable([&names]<class Row>(TableOf<Row>) {
            QVERIFY(names.insert(kTableOf<Row>.name).second && names.insert(kTableOf<Row>.tag).second);
            QCOMPARE(kTableOf<Row>.tag.size(), 4U);
            std::set<std::string_view> columns;
            bool hasStart = false;
            const Row row{};
            forEachField(row, [&]<class F>(F each) {
                QVERIFY2(columns.insert(each.name).second, each.name);
                hasStart |= F::kRole == Role::Start;
                if constexpr (F::kIsReference)
                    QVERIFY(TableOf<typename F::Type::Target>::kPlace <= TableOf<Row>::kPlace);
            });
            QCOMPARE(hasStart, kIsTimed<Row>);
        });
    }

    void aSpaceKeepsItsReleasedNumberAndKey() {
        QCOMPARE(kCpu.number(), -1);
        QCOMPARE(cuda(7).number(), 7);
        QCOMPARE(spaceKey(cuda(7)), "cuda:7");
        QCOMPARE(spaceKey({DeviceKind::Cpu, Allocator::Pinned}), "pinned");
        const MemorySpace far{DeviceKind::Xpu, Allocator::Driver, 1023, 16'383};
        QVERIFY(far.isValid() && MemorySpace::fromNumber(far.number()) == far);
        QCOMPARE(spaceKey(far), "process16383/xpu:1023/driver");
        QVERIFY(!cuda(1024).isValid() && !cuda(-1).isValid() && !MemorySpace::fromNumber(-2).isValid());
    }

    void savingAndLoadingKeepsEveryRow() {
        for (unsigned seed = 0; seed < kSeeds; ++seed) {
            const RecordingPtr recording = RandomRecording(seed).get();
            const RecordingPtr loaded = readRecording(fileOf(*recording), "test");
            QVERIFY(Fingerprints(*loaded).tables == Fingerprints(*recording).tables);
            QVERIFY(loaded->metadata == recording->metadata && loaded->range == recording->range);
        }
    }

    void aLostChunkCostsOnlyItsOwnRows() {
        const RecordingPtr recording = RandomRecording(1).get();
        const std::string whole = fileOf(*recording);
        forEachTable([&]<class Lost>(TableOf<Lost>) {
            const RecordingPtr rest = readRecording(
                testing::rewritten(whole,
                                   [](vrs::ChunkHeader& header, std::string& plain) {
                                       if (header.type == vrs::kChunkOf<Lost> && header.space == 0)
                                           plain = "?";
                                   }),
                "test");
            const std::string notice = noticeOn(*rest, "file");
            QVERIFY2(contains(notice, "Missing are " + formatCount(std::ssize(recording->rows<Lost>(cuda(0))),
                                                                   kTableOf<Lost>.noun)),
                     notice.c_str());
            forEachTable([&]<class Row>(TableOf<Row>) {
                recording->forEachPartOf<Row>([&](MemorySpace space, const auto& rows) {
                    // Salvage adds stand-ins and gaps.
                    if (tableKey<Row>(space) != tableKey<Lost>(cuda(0)) && !kGoesWith<Row, Lost>)
                        QVERIFY2(rest->rows<Row>(space).size() >= rows.size(), notice.c_str());
                });
            });
        });
    }

    void croppingKeepsTheRowsOfTheRange() {
        for (unsigned seed = 0; seed < kSeeds; ++seed) {
            const RecordingPtr recording = RandomRecording(seed).get();
            const Timestamp start = RandomRecording::kLength / kSeeds * seed;
            CropCheck crop(*recording, {start, start + RandomRecording::kLength / (1 + seed % 5)});
            forEachTable([&]<class Row>(TableOf<Row>) {
                recording->forEachPartOf<Row>(
                    [&crop](MemorySpace space, const auto& rows) { crop.check(space, rows); });
            });
        }
    }

    void mergingKeepsEveryRowOfEveryRank() {
        for (unsigned seed = 0; seed < kSeeds; seed += 3) {
            std::vector<std::pair<std::string, RecordingPtr>> ranks;
            for (unsigned i = 0; i < 3; ++i)
                ranks.emplace_back("rank " + std::to_string(i), RandomRecording(seed + i).get());
            // Saved, since only a merge has more than one process.
            const RecordingPtr merged = readRecording(fileOf(*mergeRanks(ranks)), "test");
            std::map<TableKey, std::multiset<std::size_t>> wanted, found;
            std::uint16_t process = 0;
            for (const auto& [name, rank] : ranks) {
                for (const auto& [key, rows] :
                     Fingerprints(*rank, *rank->metadata.startUnixNs - *merged->metadata.startUnixNs, process)
                         .tables) {
                    if (process == 0 || (key != tableKey<Step>() && key != tableKey<Phase>() &&
                                         key != tableKey<Stage>() && key != tableKey<Tally>()))
                        wanted[key].insert(rows.begin(), rows.end());
                }
                ++process;
            }
            for (const auto& [key, rows] : Fingerprints(*merged).tables)
                found[key].insert(rows.begin(), rows.end());
            const std::set names(wanted[tableKey<std::string>()].begin(),
                                 wanted[tableKey<std::string>()].end());
            wanted[tableKey<std::string>()] = {names.begin(), names.end()};
            QVERIFY(found == wanted);
            QCOMPARE(merged->metadata.devices.size(), 3 * ranks[0].second->metadata.devices.size());
        }
    }

    void aMergeWarnsOfWhatAnyRankLacks() {
        Store clean, lossy;
        lossy.add(Gap{{10, 20}, 1234});
        lossy.metadata().setNotice(notice::kKernelGaps, {Notice::verbatim("Some kernels are missing.")});
        const std::string warnings = joined(
            warningsOf(*mergeRanks({{"rank 0", clean.snapshot()}, {"rank 5", lossy.snapshot()}})), "\n");
        QVERIFY2(contains(warnings, "1,234 events came faster") &&
                     contains(warnings, "rank 5: Some kernels are missing."),
                 warnings.c_str());
    }
};

QTEST_APPLESS_MAIN(TablesTest)
#include "tables_test.moc"
