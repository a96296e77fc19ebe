// What `MemoryTracker.save_stats` pickles.
#include <cmath>

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/logs/operator_log.h"
#include "core/formats/pickle/parser.h"
#include "core/formats/registry/importer.h"

namespace vramscope::logs {
namespace {

using pickle::Document;
using pickle::Items;
using pickle::Value;

struct Sample {
    std::string_view name;
    MemoryTotals totals;
};

/// By the tracker's index.
std::map<std::int64_t, Sample> samplesOf(const Document& document, Value root) {
    std::map<std::int64_t, Sample> samples;
    for (const auto& [key, total] : {std::pair("memories_allocated", &MemoryTotals::allocated),
                                     std::pair("memories_active", &MemoryTotals::active),
                                     std::pair("memories_reserved", &MemoryTotals::reserved)}) {
        const Items items = document.dict(document.at(root, key));
        for (std::size_t i = 0; i < items.size(); i += 2) {
            const auto index = document.integer(items[i]);
            const Items pair = document.list(items[i + 1]);
            const double bytes = (pair.size() == 2 ? document.number(pair[1]).value_or(-1) : -1) * (1 << 20);
            if (!index || !(bytes >= 0 && bytes <= Store::kMaxBytes))
                throw Unreadable("is a damaged MemoryTracker file: an entry of " + std::string(key) +
                                 " is not a name and a size. Save it again.");
            if (total != &MemoryTotals::allocated && !samples.contains(*index)) continue;
            samples[*index].name = document.text(pair[0]);
            samples[*index].totals.*total = std::llround(bytes);
        }
    }
    return samples;
}

/// The tracker numbers each operator's calls, which would give every call a row of its own. It also leaves a
/// dot before an operator outside any module.
std::string withoutCallNumber(std::string_view name) {
    const std::size_t last = name.find_last_not_of("0123456789");
    if (last != std::string_view::npos && last + 1 < name.size() && name[last] == '_')
        name = name.substr(0, last);
    return validUtf8(name.substr(name.starts_with('.') ? 1 : 0));
}

void addMarkers(const Document& document, Value root, std::int64_t operators, RecordingBuilder& builder) {
    const Value markers = document.at(root, "markers");
    const auto timeOf = [&](Value index) {
        return std::clamp<std::int64_t>(document.integer(index).value_or(0), 0, operators) * kTick;
    };
    const Items items = document.dict(markers);
    for (std::size_t i = 0; i < items.size(); i += 2)
        builder.store().add(
            Marker{timeOf(items[i + 1]), builder.symbols().string(validUtf8(document.text(items[i])))});
    const Value start = document.at(markers, "fw_start");
    const Value end = document.at(markers, "fw_bw_boundary");
    if (start && end && timeOf(start) < timeOf(end))
        builder.store().add(Phase{{timeOf(start), timeOf(end)}, PhaseKind::Forward});
}

bool isMemoryTracker(const Document& document, Value root) {
    return document.at(root, "memories_allocated").type() == pickle::Type::Dict;
}

void importMemoryTracker(const Document& document, Value root, RecordingBuilder& builder) {
    const std::map<std::int64_t, Sample> samples = samplesOf(document, root);
    OperatorLog log(builder, samples.empty() ? MemoryTotals() : samples.begin()->second.totals);
    for (const auto& [index, sample] : samples) log.add(withoutCallNumber(sample.name), sample.totals);
    addMarkers(document, root, std::ssize(samples), builder);

    std::vector<Notice> notices{Notice("memory_tracker")};
    const auto retries = document.integer(document.at(root, "num_alloc_retries"));
    builder.metadata().devices[cuda(0)].countsRetries = retries.has_value();
    if (retries.value_or(0) > 0) {
        Store& store = builder.store();
        store.add(cuda(0), MemoryEvent{.time = store.current().range.end,
                                       .size = *retries,
                                       .totals = store.current().memory.at(cuda(0)).events.back().totals,
                                       .action = MemoryAction::Retry});
        notices.push_back({"memory_tracker_retries"});
    }
    builder.setNotice("memory_tracker", std::move(notices));
}

const RegisteredImporter kMemoryTrackerImporter({
    .format = "memory_tracker",
    .plural = "MemoryTracker's logs",
    .suffixes = {".pickle", ".pkl"},
    // The pickle is recognised by its first key.
    .sniff =
        [](std::string_view start) {
            return pickle::startsPickle(start) && contains(start, "memories_allocated") ? Claim::Certain
                                                                                        : Claim::No;
        },
    .read = [](Reading& reading) -> std::unique_ptr<Draft> {
        Document document;
        pickle::KeepEveryDict folder;
        const Value root = pickle::parse(reading.input, document, folder);
        if (!isMemoryTracker(document, root)) throw ForeignFile("seems to be a pickle of other data");
        importMemoryTracker(document, root, reading.builder);
        pickle::countOtherKeys(
            document, root,
            {"memories_allocated", "memories_active", "memories_reserved", "markers", "num_alloc_retries"},
            "key", reading.unread);
        return nullptr;
    },
});

} // namespace
} // namespace vramscope::logs
