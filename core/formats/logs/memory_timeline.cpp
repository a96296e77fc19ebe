// What `export_memory_timeline` writes: rows of [time, action, bytes, category], or [times, sizes by
// category].
#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/io/whole_file.h"
#include "core/formats/json/opening.h"
#include "core/formats/json/parsed.h"
#include "core/formats/json/repair.h"
#include "core/formats/json/values.h"
#include "core/formats/registry/importer.h"

namespace vramscope::logs {
namespace {

using simdjson::dom::element;

constexpr std::size_t kCategories = 8;

[[noreturn]] void refuse() {
    throw ForeignFile("seems to be JSON, but its arrays are not those of a memory timeline");
}

/// A script that rewrote the file may have spelled it as 12.0 or "12".
std::optional<std::int64_t> wholeNumberOf(element value) {
    if (value.is_string()) {
        const std::string_view text = json::textOf(value);
        return json::parseInteger(text.substr(0, text.size() - (text.ends_with(".0") ? 2 : 0)));
    }
    if (value.is_int64()) return json::integerOf(value);
    const auto number = json::integerOf(value);
    return number && static_cast<double>(*number) == value.get_double().value_unsafe() ? number
                                                                                       : std::nullopt;
}

/// False unless it is an array of `size` whole numbers, or of any number if that is 0.
bool readNumbers(element value, std::vector<std::int64_t>& numbers, std::size_t size) {
    simdjson::dom::array array;
    if (value.get(array) != simdjson::SUCCESS) return false;
    numbers.clear();
    for (const element item : array) {
        const auto number = wholeNumberOf(item);
        if (!number) return false;
        numbers.push_back(*number);
    }
    return size == 0 || numbers.size() == size;
}

/// PyTorch lists its categories in our order, but with "unknown" last.
MemoryCategory categoryOf(std::uint64_t index) {
    return index < kCategories - 1 ? static_cast<MemoryCategory>(index + 1) : MemoryCategory::Unknown;
}

struct Change {
    Timestamp unixTime; // Negative for what existed beforehand.
    std::int64_t bytes;
    MemoryCategory category;
    bool isNewVersion = false;
};

std::vector<Change> rawChanges(simdjson::dom::array rows, std::int64_t& badRows) {
    constexpr std::int64_t kExisting = 1;
    // Takes a tensor's bytes from one category and gives them to the next.
    constexpr std::int64_t kNewVersion = 3;
    std::vector<Change> changes;
    std::vector<std::int64_t> row;
    for (const element value : rows) {
        if (!readNumbers(value, row, 4) || row[1] < 1 || row[1] > 4 || row[2] < -Store::kMaxBytes ||
            row[2] > Store::kMaxBytes) {
            ++badRows;
        } else if (row[1] == kNewVersion && !changes.empty() && changes.back().isNewVersion &&
                   changes.back().bytes == -row[2] && row[2] > 0 &&
                   changes.back().category == categoryOf(row[3])) {
            changes.pop_back();
        } else {
            changes.push_back(
                {row[1] == kExisting ? -1 : row[0], row[2], categoryOf(row[3]), row[1] == kNewVersion});
        }
    }
    if (2 * badRows > static_cast<std::int64_t>(rows.size())) refuse();
    return changes;
}

/// Falls come before rises, so that no total between two rows is above both.
std::vector<Change> summedChanges(element timeList, simdjson::dom::array rows) {
    std::vector<std::int64_t> times;
    std::vector<std::int64_t> row;
    std::vector<std::int64_t> before(kCategories + 1);
    if (!readNumbers(timeList, times, 0)) refuse();
    std::vector<Change> changes;
    auto time = times.begin();
    for (const element value : rows) {
        const auto isBytes = [](std::int64_t bytes) {
            return bytes >= -Store::kMaxBytes && bytes <= Store::kMaxBytes;
        };
        if (time == times.end() || !readNumbers(value, row, before.size()) ||
            !std::all_of(row.begin(), row.end(), isBytes))
            refuse();
        const Timestamp unixTime = std::clamp<std::int64_t>(*time++, 0, kNever / kMicrosecond) * kMicrosecond;
        for (const bool rises : {false, true}) {
            for (std::size_t i = 1; i < row.size(); ++i) {
                if (row[i] != before[i] && (row[i] > before[i]) == rises)
                    changes.push_back({unixTime, row[i] - before[i], categoryOf(i - 1)});
            }
        }
        before = row;
    }
    if (time != times.end()) refuse();
    return changes;
}

void write(const std::vector<Change>& changes, RecordingBuilder& builder) {
    Metadata& metadata = builder.metadata();
    metadata.hasLifetimes = metadata.devices[cuda(0)].countsOoms = false;
    std::int64_t existing = 0;
    const auto addTo = [](std::int64_t total, std::int64_t bytes) {
        return std::clamp<std::int64_t>(total + bytes, -2 * Store::kMaxBytes, 2 * Store::kMaxBytes);
    };
    for (const Change& change : changes) {
        if (change.unixTime < 0) existing = addTo(existing, change.bytes);
        if (change.unixTime >= 0 && !metadata.startUnixNs) metadata.startUnixNs = change.unixTime - kTick;
    }
    Store& store = builder.store();
    MemoryEvent event{.totals = {.allocated = std::max<std::int64_t>(0, existing)},
                      .action = MemoryAction::ExistingBlock};
    for (const bool isExisting : {true, false}) {
        for (const Change& change : changes) {
            if ((change.unixTime < 0) != isExisting) continue;
            event.size = std::abs(change.bytes);
            event.category = change.category;
            if (!isExisting) {
                event.time = std::max(
                    event.time,
                    std::min(change.unixTime - kTick - *metadata.startUnixNs, Store::kMaxTime / 2) + kTick);
                event.totals.allocated = std::max<std::int64_t>(
                    0, existing = addTo(existing, change.isNewVersion ? 0 : change.bytes));
                event.action = change.bytes > 0 ? MemoryAction::Alloc : MemoryAction::Free;
                if (change.isNewVersion)
                    event.action =
                        change.bytes > 0 ? MemoryAction::CategoryJoined : MemoryAction::CategoryLeft;
            }
            store.add(cuda(0), event);
        }
    }
    store.extendTo(event.time + kTick);
}

void importMemoryTimeline(std::string_view text, RecordingBuilder& builder, json::Repairs& repairs) {
    const json::Repaired repaired = json::repairElements(text, json::Elements::Arrays, true);
    repairs += repaired.repairs;
    if (!repaired.isClosed) repairs.add(json::Repair::CutShort);
    if (repaired.isClosed && !trimmed(text.substr(repaired.used)).empty())
        repairs.add(json::Repair::StrayText);
    simdjson::dom::parser parser;
    simdjson::dom::array root;
    if (!json::isParsed(parser.parse(repaired.json).get(root))) refuse();
    if (root.size() == 0)
        throw Unreadable(
            "is JSON that is cut short inside its first array. Copy it again, or export it again.");

    simdjson::dom::array sizes;
    const bool isSummed = root.size() == 2 && root.at(1).get(sizes) == simdjson::SUCCESS &&
                          (sizes.size() == 0 || sizes.at(0).is_array());
    if (root.size() == 1 && !repaired.isClosed && root.at(0).get(sizes) == simdjson::SUCCESS &&
        sizes.size() != 4)
        throw Unreadable(
            "seems to be a memory timeline that is cut short among its sizes. Copy it again, or export it "
            "again.");
    std::int64_t badRows = 0;
    write(isSummed ? summedChanges(root.at(0).value_unsafe(), sizes) : rawChanges(root, badRows), builder);
    if (badRows > 0) builder.setNotice("timeline_rows", {{"timeline_rows_left_out", {badRows}}});
}

const RegisteredImporter kMemoryTimelineImporter({
    .format = "memory_timeline",
    .plural = "memory timelines",
    .suffixes = {".json"},
    .sniff =
        [](std::string_view start) {
            const json::Opening opening(start);
            return opening.first == '[' && opening.second == '[' ? Claim::Likely : Claim::No;
        },
    .read = [](Reading& reading) -> std::unique_ptr<Draft> {
        // The rows start after the outermost bracket.
        reading.input.skip(json::Opening(reading.input.peek(kSniffedBytes)).offset + 1);
        importMemoryTimeline(readWhole(reading.input), reading.builder, reading.repairs);
        return nullptr;
    },
});

} // namespace
} // namespace vramscope::logs
