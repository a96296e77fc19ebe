// What `nsys export --type sqlite` writes. Any table or column may be absent.
#include "core/formats/registry/importer.h"

#include <fmt/core.h>

#include <filesystem>

#include "core/base/notice_codes.h"
#include "core/base/worker_pool.h"
#include "core/formats/io/limits.h"
#include "core/formats/io/whole_file.h"
#include "core/formats/nsight/activity.h"
#include "core/formats/nsight/database.h"
#include "core/formats/trace/collector.h"
#include "core/formats/trace/processes.h"

namespace vramscope::nsight {
namespace {

using trace::ProcessTrace;
using trace::Trace;

constexpr const char* kGraphTable = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";

/// Those that describe the machine or the export, or hold no work. The job's environment and the machine's
/// processes are among them, and are never read.
bool isHarmlessTable(std::string_view name) {
    constexpr std::array kPrefixes{"ENUM_",     "TARGET_INFO_", "META_DATA_",    "EXPORT_META_DATA",
                                   "ANALYSIS_", "sqlite_",      "NVTX_PAYLOAD_", "NVTX_SCOPES"};
    return std::ranges::any_of(kPrefixes, [name](const char* prefix) { return name.starts_with(prefix); }) ||
           isOneOf(name, {kStringTable, "PROCESSES", "ProcessStreams", "ThreadNames", "DIAGNOSTIC_EVENT",
                          "PROFILER_OVERHEAD", "CUPTI_ACTIVITY_KIND_OVERHEAD",
                          "CUPTI_ACTIVITY_KIND_CUDA_EVENT", "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"});
}

class ExportReader {
public:
    ExportReader(std::string path, Reading& reading)
        : path_(std::move(path)), reading_(reading), database_(path_), tables_(database_.tables()) {}

    std::unique_ptr<Draft> run() {
        refuseOtherDatabases();
        readActivity();
        countOtherTables();
        sayWhatItLacks();
        describeSession();
        std::vector<ProcessTrace> processes = groupProcesses();
        for (ProcessTrace& process : processes) settle(process.trace);
        return trace::draftOfProcesses(std::move(processes), reading_.builder);
    }

private:
    struct Process {
        Trace trace;
        trace::Collector collector{trace};
    };

    void refuseOtherDatabases() const {
        const auto has = [this](std::string_view prefix) {
            return std::ranges::any_of(tables_,
                                       [&](const std::string& name) { return name.starts_with(prefix); });
        };
        if (has("CUPTI_ACTIVITY_KIND_") || has(kNvtxTable) || has(kStringTable) || has("META_DATA_EXPORT"))
            return;
        if (tables_.contains("rocpd_op"))
            throw ForeignFile(
                "seems to be RPD's database; convert it with rpd2tracing.py, and open the JSON");
        if (has("rocpd_")) throw ForeignFile("seems to be rocprofv3's database");
        throw ForeignFile("seems to be an SQLite database, but not an export of Nsight Systems");
    }

    std::vector<Stretch> stretches() const {
        constexpr std::uint64_t kBytesForEach = 8 << 20;
        std::error_code ignored;
        const std::uint64_t most = 1 + std::filesystem::file_size(path_, ignored) / kBytesForEach;
        std::vector<Stretch> all;
        for (const char* table : kActivityTables) {
            if (!tables_.contains(table)) continue;
            Database::Query ends = database_.query(
                fmt::format("SELECT (SELECT min(rowid) FROM {0}), (SELECT max(rowid) FROM {0})", table));
            ends.next();
            const auto first = static_cast<std::uint64_t>(ends.number(0));
            const std::uint64_t span = static_cast<std::uint64_t>(ends.number(1)) - first;
            constexpr std::uint64_t kFewestRows = 1 << 15;
            const std::uint64_t step = std::max(kFewestRows, span / most);
            for (std::uint64_t done = 0;; done += step + 1) {
                const bool isLast = span - done <= step;
                all.push_back({table, static_cast<std::int64_t>(first + done),
                               static_cast<std::int64_t>(first + (isLast ? span : done + step))});
                if (isLast) break;
            }
        }
        return all;
    }

    void readActivity() {
        constexpr unsigned kMostReaders = 8;
        const unsigned readers = std::min(usableCores(), kMostReaders);
        const std::vector<Stretch> all = stretches();
        const StringTable::Rows stringRows = StringTable::rowsOf(database_);
        reading_.progress.begin("Reading", all.size());
        std::deque<std::future<Activity>> waiting;
        WorkerPool pool(readers);
        for (std::size_t next = 0; next < all.size() || !waiting.empty(); waiting.pop_front()) {
            for (; next < all.size() && waiting.size() < 2 * readers; ++next)
                waiting.push_back(pool.run([this, &stringRows, &stretch = all[next]] {
                    Progress own(&reading_.progress);
                    return readStretch(path_, stretch, stringRows, own);
                }));
            add(waiting.front().get());
            reading_.progress.advance(1);
        }
    }

    void add(Activity activity) {
        std::vector<StringId> strings(1);
        for (const std::string& text : activity.strings)
            strings.push_back(reading_.builder.symbols().string(validUtf8(text)));
        for (auto& [id, piece] : activity.processes) {
            piece.forEachString([&strings](StringId& text) { text = strings[text.raw()]; });
            processes_[id].collector.add(piece);
        }
        limits::checkCount(processes_.size(), limits::kProcesses, "processes");
        std::uint64_t held = 0;
        for (const auto& [id, process] : processes_) held += process.collector.bytes();
        if (reading_.isPacked) limits::checkHeld(held, reading_.input);
        reading_.unread += activity.unread;
    }

    void countOtherTables() {
        for (const std::string& table : tables_) {
            if (isHarmlessTable(table) || std::ranges::count(kActivityTables, table) > 0) continue;
            Database::Query count = database_.query("SELECT count(*) FROM " + Database::quoted(table));
            count.next();
            if (table == kGraphTable && count.number(0) > 0) {
                reading_.builder.setNotice(notice::kKernelGaps, {{"nsight_whole_graphs", {count.number(0)}}});
            } else {
                reading_.unread.add("row", table, count.number(0));
            }
        }
    }

    /// Tables and columns vary, but without these the figures are not what they seem.
    void sayWhatItLacks() {
        std::vector<std::string> lacks;
        if (!tables_.contains(kStringTable)) lacks.emplace_back("the table of names");
        if (!tables_.contains(kKernelTable)) lacks.emplace_back("the table of kernels");
        const auto need = [&](const char* table, std::initializer_list<const char*> columns) {
            if (!tables_.contains(table)) return;
            const auto present = database_.columnsOf(table);
            for (const char* column : columns) {
                if (!present.contains(column)) lacks.push_back(fmt::format("{}.{}", table, column));
            }
        };
        for (const char* table : {kKernelTable, kCopyTable, kMemsetTable})
            need(table, {"globalPid", "deviceId", "streamId", "correlationId"});
        need(kCallTable, {"globalTid", "correlationId", "nameId"});
        need(kNvtxTable, {"globalTid"});
        if (!lacks.empty())
            reading_.builder.setNotice("nsight_lacks", {{"nsight_lacks", {joined(lacks, ", ")}}});
    }

    void describeSession() {
        Metadata& metadata = reading_.builder.metadata();
        if (const char* table = "TARGET_INFO_GPU"; tables_.contains(table)) {
            for (Database::Query row = database_.select(table, {"id", "name", "totalMemory"}); row.next();) {
                if (!cuda(row.number(0)).isValid()) continue;
                DeviceInfo& device = metadata.devices[cuda(row.number(0))];
                device.name = validUtf8(row.text(1));
                if (row.number(2) > 0 && row.number(2) <= Store::kMaxBytes) device.capacity = row.number(2);
            }
        }
        if (const char* table = "TARGET_INFO_SESSION_START_TIME"; tables_.contains(table)) {
            Database::Query row = database_.select(table, {"utcEpochNs"});
            if (row.next() && row.number(0) > 0 && row.number(0) < kNever / 2) baseTime_ = row.number(0);
        }
        for (const char* table : {"META_DATA_EXPORT", "EXPORT_META_DATA"}) {
            if (!tables_.contains(table)) continue;
            for (Database::Query row = database_.select(table, {"name", "value"}); row.next();) {
                constexpr std::size_t kLongestVersion = 24;
                if (row.text(0) == "EXPORT_PRODUCT_VERSION")
                    metadata.versions["nsys"] = validUtf8(row.text(1).substr(0, kLongestVersion));
            }
        }
    }

    /// Each process with GPU work is a rank. The others, such as a launcher or a loader's workers, are put
    /// together, and join the rank if there is only one.
    std::vector<ProcessTrace> groupProcesses() {
        std::vector<ProcessTrace> ranks;
        Process others;
        std::set<std::string> names;
        for (auto& [id, process] : processes_) {
            if (process.trace.work.size() == 0) {
                for (std::vector<trace::Call>& run : process.trace.runs) {
                    for (trace::Call& call : run) {
                        if (call.kind == trace::CallKind::Launch) call.number = trace::kNoId;
                    }
                }
                others.collector.add(process.trace);
                continue;
            }
            std::string name = fmt::format("pid{}", id & kLowBits);
            if (!names.insert(name).second) name += fmt::format("_{}", id >> kThreadBits);
            ranks.push_back({name, std::nullopt, id & kLowBits, std::move(process.trace)});
        }
        if (ranks.size() == 1 && !others.trace.threads.empty()) {
            others.collector.add(ranks[0].trace);
            ranks[0].trace = std::move(others.trace);
        } else if (ranks.empty() || !others.trace.runs.empty() || !others.trace.markers.empty()) {
            ranks.push_back({.name = "other processes", .trace = std::move(others.trace)});
        }
        return ranks;
    }

    /// Nsight's times are sound, so the capture is all that they span.
    void settle(Trace& trace) const {
        TimeRange all{kNever, -kNever};
        for (const trace::Work& work : trace.work) all = all.united({work.row.start, work.row.end});
        for (const std::vector<trace::Call>& run : trace.runs) {
            for (const trace::Call& call : run)
                all = all.united({call.start, call.end == kNever ? call.start : call.end});
        }
        for (std::vector<trace::Call>& run : trace.runs) {
            for (trace::Call& call : run) call.end = std::min(call.end, all.end);
        }
        if (all.start <= all.end) trace.capture = all;
        trace.baseTime = baseTime_;
    }

    std::string path_;
    Reading& reading_;
    Database database_;
    std::set<std::string> tables_;
    std::map<std::int64_t, Process> processes_;
    std::optional<Timestamp> baseTime_;
};

std::unique_ptr<Draft> readExport(Reading& reading) {
    if (!reading.plainPath.empty() && reading.input.remaining()) {
        reading.hasReadByPath = true;
        return ExportReader(reading.plainPath, reading).run();
    }
    const TemporaryCopy copy(reading.input, limits::kUnpackedBytes);
    return ExportReader(copy.path(), reading).run();
}

const RegisteredImporter kNsightImporter({
    .format = "nsight",
    .plural = "SQLite exports of Nsight Systems",
    .suffixes = {".sqlite"},
    .traits = trace::kTraits,
    .sniff =
        [](std::string_view start) {
            using namespace std::string_view_literals;
            return start.starts_with("SQLite format 3\0"sv) ? Claim::Certain : Claim::No;
        },
    .read = readExport,
});

} // namespace
} // namespace vramscope::nsight
