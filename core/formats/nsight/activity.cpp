#include "core/formats/nsight/activity.h"

#include <fmt/core.h>

#include "core/base/hash_map.h"
#include "core/formats/io/limits.h"
#include "core/formats/nsight/database.h"
#include "core/formats/trace/range_names.h"
#include "core/store/store.h"
#include "core/torch/names.h"

namespace vramscope::nsight {
namespace {

using trace::Call;
using trace::kNoId;
using trace::Trace;
using trace::Work;

/// Every query starts with the start, the end and the global id.
enum CommonColumn { Start, End, GlobalId, FirstOwn };

/// "cudaLaunchKernel" for "cudaLaunchKernel_v7000" and "cudaLaunchKernel_ptsz_v7000".
std::string_view withoutVersion(std::string_view call) {
    if (const std::string_view stem = withoutNumber(call); stem != call && stem.ends_with("_v"))
        call = stem.substr(0, stem.size() - 2);
    return call.substr(0, call.size() - (call.ends_with("_ptsz") || call.ends_with("_ptds") ? 5 : 0));
}

/// These give the words of torch.profiler for CUPTI's numbers.
std::string_view memoryKindName(std::int64_t kind) {
    constexpr std::array<std::string_view, 7> kNames{"Pageable", "Pinned",        "Device",        "Array",
                                                     "Managed",  "Device Static", "Managed Static"};
    return kind >= 0 && kind < std::ssize(kNames) ? kNames[kind] : "Unknown";
}

std::string_view copyKindName(std::int64_t kind) {
    constexpr std::array<std::string_view, 14> kNames{"Unknown", "HtoD", "DtoH", "HtoA", "AtoH",
                                                      "AtoA",    "AtoD", "DtoA", "DtoD", "HtoH",
                                                      "PtoP",    "HtoD", "DtoH", "DtoD"};
    return kNames[kind >= 0 && kind < std::ssize(kNames) ? kind : 0];
}

std::int64_t bytesOrUnknown(std::int64_t bytes) {
    return bytes >= 0 && bytes <= Store::kMaxBytes ? bytes : kUnknown;
}

class StretchReader {
public:
    StretchReader(const std::string& path, const Stretch& stretch, const StringTable::Rows& stringRows,
                  Progress& progress)
        : database_(path), stringTable_(database_, stringRows), stretch_(stretch), progress_(progress) {}

    Activity run() {
        if (stretch_.table == kKernelTable) readKernels();
        if (stretch_.table == kCopyTable || stretch_.table == kMemsetTable) readTransfers();
        if (stretch_.table == kCallTable) readCalls();
        if (stretch_.table == kNvtxTable) readRanges();
        for (auto& [process, calls] : calls_) {
            calls.shrink_to_fit();
            result_.processes[process].addRun(std::move(calls));
        }
        return std::move(result_);
    }

private:
    /// Where the rows of one thread go.
    struct Place {
        Trace* trace;
        std::vector<Call>* calls;
        std::uint32_t thread;
    };

    /// Calls `add(row, range, place)` for each row that has a start.
    template <class Add>
    void forEachRow(const char* idColumn, std::vector<std::string_view> columns, const Add& add) {
        // With --ts-normalize, times count from 1970.
        constexpr Timestamp kFurthest = 4'000'000'000 * kSecond;
        columns.insert(columns.begin(), {"start", "end", idColumn});
        Database::Query row = database_.select(
            stretch_.table, columns,
            fmt::format("WHERE rowid BETWEEN {} AND {}", stretch_.firstRow, stretch_.lastRow));
        for (std::uint64_t count = 0; row.next(); ++count) {
            progress_.tick(count);
            const TimeRange range{row.number(Start, kNever), row.number(End, kNever)};
            const Place place = placeOf(row.number(GlobalId));
            const bool mayBeOpen = range.end == kNever && stretch_.table == kNvtxTable;
            if (range.start < -Store::kMaxTime / 2 || range.start > kFurthest ||
                (range.end > kFurthest && !mayBeOpen)) {
                ++place.trace->tally.malformed;
                continue;
            }
            place.trace->tally.negativeDurations += range.end < range.start ? 1 : 0;
            add(row, TimeRange{range.start, std::max(range.start, range.end)}, place);
        }
    }

    Place placeOf(std::int64_t globalId) {
        if (const auto known = places_.find(globalId); known != places_.end()) return known->second;
        const std::int64_t process = globalId >> kThreadBits;
        Trace& trace = result_.processes[process];
        limits::checkCount(result_.processes.size(), limits::kProcesses, "processes");
        trace.threads.push_back({{process & kLowBits}, {globalId & kLowBits}});
        return places_[globalId] = {&trace, &calls_[process],
                                    static_cast<std::uint32_t>(trace.threads.size() - 1)};
    }

    StringId stringOf(std::string_view text) {
        if (const auto known = strings_.find(text); known != strings_.end()) return known->second;
        const StringId id(result_.strings.size());
        strings_.emplace(result_.strings.emplace_back(text), id);
        return id;
    }

    StringId nameWithId(std::int64_t id, std::string_view (*shorten)(std::string_view) = nullptr) {
        StringId& name = names_[id];
        if (!name)
            name = stringOf(shorten != nullptr ? shorten(stringTable_.textOf(id)) : stringTable_.textOf(id));
        return name;
    }

    /// Its first own columns are the device, the stream and the correlation.
    static Work workOf(const Database::Query& row, TimeRange range, Place place) {
        const std::int64_t device = row.number(FirstOwn);
        return {.row = {.start = range.start, .end = range.end},
                .stream = row.number(FirstOwn + 1),
                .correlation = row.number(FirstOwn + 2, kNoId),
                .thread = place.thread,
                .device =
                    static_cast<std::int16_t>(device >= 0 && device < MemorySpace::kMaxIndexes ? device : 0)};
    }

    void readKernels() {
        enum {
            Name = FirstOwn + 3,
            ShortName,
            Registers,
            StaticShared,
            DynamicShared,
            Graph,
            Grid,
            Block = Grid + 3
        };
        forEachRow("globalPid",
                   {"deviceId", "streamId", "correlationId", "demangledName", "shortName",
                    "registersPerThread", "staticSharedMemory", "dynamicSharedMemory", "graphId", "gridX",
                    "gridY", "gridZ", "blockX", "blockY", "blockZ"},
                   [this](const Database::Query& row, TimeRange range, Place place) {
                       const auto count = [&row](int column) {
                           return static_cast<std::uint32_t>(row.number(column));
                       };
                       Work work = workOf(row, range, place);
                       const std::int64_t name = row.number(Name, kNoId);
                       work.row.name = nameWithId(name != kNoId ? name : row.number(ShortName, kNoId));
                       work.row.registers = count(Registers);
                       work.row.sharedMemory = count(StaticShared) + count(DynamicShared);
                       work.row.graph = count(Graph);
                       for (int axis = 0; axis < 3; ++axis) {
                           work.row.grid[axis] = static_cast<std::int32_t>(count(Grid + axis));
                           work.row.block[axis] = static_cast<std::int32_t>(count(Block + axis));
                       }
                       place.trace->work.append(work);
                   });
    }

    void readTransfers() {
        enum { Bytes = FirstOwn + 3, CopyKind, From, To, SetKind };
        const bool isCopy = stretch_.table == kCopyTable;
        forEachRow(
            "globalPid",
            {"deviceId", "streamId", "correlationId", "bytes", "copyKind", "srcKind", "dstKind", "memKind"},
            [&](const Database::Query& row, TimeRange range, Place place) {
                const auto kindIn = [&row](int column) {
                    return memoryKindName(row.number(column, kUnknown));
                };
                const std::string name =
                    isCopy ? fmt::format("Memcpy {} ({} -> {})", copyKindName(row.number(CopyKind)),
                                         kindIn(From), kindIn(To))
                           : fmt::format("Memset ({})", kindIn(SetKind));
                Work work = workOf(row, range, place);
                work.row.name = stringOf(name);
                work.row.kind = isCopy ? GpuWorkKind::Copy : GpuWorkKind::Memset;
                work.row.bytes = bytesOrUnknown(row.number(Bytes, kUnknown));
                work.row.isPageable = isCopy && isPageableCopy(name);
                place.trace->work.append(work);
            });
    }

    void readCalls() {
        forEachRow(
            "globalTid", {"correlationId", "nameId"},
            [this](const Database::Query& row, TimeRange range, Place place) {
                place.calls->push_back({.start = range.start,
                                        .end = range.end,
                                        .number = row.number(FirstOwn, kNoId),
                                        .name = nameWithId(row.number(FirstOwn + 1, kNoId), withoutVersion),
                                        .thread = place.thread,
                                        .kind = trace::CallKind::Launch});
            });
    }

    void readRanges() {
        enum { Type = FirstOwn, Text, TextId };
        // As ENUM_NSYS_EVENT_TYPE numbers them.
        enum : std::int64_t {
            Category = 33,
            Mark,
            ThreadName = 39,
            PushPop = 59,
            StartEnd,
            DomainMade = 75,
            DomainGone
        };
        forEachRow("globalTid", {"eventType", "text", "textId"},
                   [this](const Database::Query& row, TimeRange range, Place place) {
                       const std::int64_t type = row.number(Type, PushPop);
                       if (type == Category || type == DomainMade || type == DomainGone) return;
                       if (type != PushPop && type != StartEnd && type != Mark && type != ThreadName)
                           return result_.unread.add("NVTX event", fmt::format("type {}", type));
                       std::string_view text = row.text(Text);
                       if (text.empty()) text = stringTable_.textOf(row.number(TextId, kNoId));
                       const trace::RangeName name(text);
                       Call call{.start = range.start,
                                 .end = range.end,
                                 .name = stringOf(name.name),
                                 .thread = place.thread};
                       name.describe(call);
                       if (type == Mark) {
                           place.trace->markers.push_back({range.start, call.name});
                       } else if (type == ThreadName) {
                           place.trace->threads[place.thread].name = call.name;
                       } else {
                           place.calls->push_back(call);
                       }
                   });
    }

    Database database_;
    StringTable stringTable_;
    const Stretch& stretch_;
    Progress& progress_;
    Activity result_;
    std::map<std::int64_t, std::vector<Call>> calls_; // By process.
    HashMap<std::uint64_t, Place> places_;            // By global id.
    HashMap<std::string_view, StringId> strings_;
    HashMap<std::uint64_t, StringId> names_; // By the file's own id.
};

} // namespace

Activity readStretch(const std::string& path, const Stretch& stretch, const StringTable::Rows& stringRows,
                     Progress& progress) {
    return StretchReader(path, stretch, stringRows, progress).run();
}

} // namespace vramscope::nsight
