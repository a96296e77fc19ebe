#include "core/formats/registry/importer.h"

#include <charconv>

#include "core/base/notice_codes.h"
#include "core/formats/flight/dump.h"
#include "core/formats/io/whole_file.h"
#include "core/formats/json/opening.h"
#include "core/formats/pickle/parser.h"
#include "core/formats/rank_files.h"

namespace vramscope::flight {
namespace {

Claim sniffDump(std::string_view start) {
    const auto has = [start](std::string_view word) { return contains(start, word); };
    const bool isPickle = pickle::startsPickle(start);
    // A trace has a pg_config too.
    if (!isPickle && (json::Opening(start).first != '{' || has("traceEvents") || has("distributedInfo")))
        return Claim::No;
    constexpr std::size_t kBeforeAnyTellingKey = 100;
    const bool isCutEarly = start.size() < kBeforeAnyTellingKey &&
                            !trimmed(start).ends_with(isPickle ? '.' : '}') &&
                            has(isPickle ? "version" : "_version\"");
    return has("collective_seq_id") || (has("profiling_name") && has("seq_id")) || has("pg_status") ||
                   (has("pg_config") && (isPickle || has("version\""))) || isCutEarly
               ? Claim::Certain
               : Claim::No;
}

/// The rank is only in the file's name: after "rank", or else as its last number.
std::optional<std::int64_t> rankInName(std::string_view path) {
    const std::string_view name = fileNameOf(path);
    if (const auto rank = parseRankFileName(std::string(name)).rank) return rank;
    const std::string_view upToNumber = name.substr(0, name.find_last_of("0123456789") + 1);
    std::uint32_t rank = 0;
    if (std::from_chars(name.data() + withoutNumber(upToNumber).size(), upToNumber.end(), rank).ec ==
        std::errc())
        return rank;
    return parseRankFileName(std::string(endOfPath(path, 1))).rank;
}

std::unique_ptr<Draft> readDump(Reading& reading) {
    const std::optional<Dump> dump = pickle::startsPickle(reading.input.peek(2))
                                         ? parsePickle(reading.input)
                                         : parseJson(withoutByteOrderMark(readWhole(reading.input)));
    Metadata& metadata = reading.builder.metadata();
    metadata.rank = rankInName(reading.name);
    metadata.hasMemory = false;
    if (!dump) {
        reading.input.skipRest();
        metadata.isCutShort = true;
        metadata.setNotice("flight", {{"flight_cut_short"}});
        return nullptr;
    }
    TimeRange span{kNever, 0};
    for (const Entry& entry : dump->entries) {
        if (entry.calledAt > 0) span = span.united({entry.calledAt, std::max(entry.calledAt, entry.endedAt)});
    }
    if (span.start == kNever) span = {};
    if (span.start > 0) metadata.startUnixNs = span.start;
    for (const auto& [name, group] : dump->groups) {
        if (group.description == "default_pg" && group.size != kUnknown)
            metadata.worldSize = group.highestRank + 1;
    }
    addRows(*dump, span.start, std::min(span.duration(), Store::kMaxTime), reading.builder);
    if (dump->entriesLeftOut > 0)
        metadata.setNotice("flight", {{"flight_entries_left_out", {dump->entriesLeftOut}}});
    if (dump->callsLeftBehind > 0)
        metadata.setNotice("flight_calls", {{"flight_calls_left_behind", {dump->callsLeftBehind}}});
    reading.unread += dump->unread;
    return nullptr;
}

const RegisteredImporter kFlightRecorderImporter({
    .format = "flight_recorder",
    .plural = "flight recorder dumps",
    .suffixes = {".json", ".pickle", ".pkl"},
    .traits = {.isCollectiveLog = true},
    .sniff = sniffDump,
    .read = readDump,
});

} // namespace
} // namespace vramscope::flight
