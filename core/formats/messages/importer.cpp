// A log with PyTorch's out-of-memory errors or memory summaries. Message n takes place at tick n.
#include "core/formats/registry/importer.h"

#include <set>

#include "core/base/notice_codes.h"
#include "core/formats/io/limits.h"
#include "core/formats/messages/log_scanner.h"

namespace vramscope::messages {
namespace {

/// A launcher, or an exception that is raised again, prints the same error once more, and then with no rank.
std::int64_t dropRepeats(std::vector<Sighting>& sightings) {
    using Figures = std::array<std::int64_t, 7>;
    std::map<Figures, std::set<Writer>> writersByFigures;
    return static_cast<std::int64_t>(std::erase_if(sightings, [&](const Sighting& sighting) {
        const auto& [kind, device, capacity, retries, totals, peaks, report] = sighting.message;
        if (report.kind == ReportKind::Summary) return false;
        auto& writers =
            writersByFigures[{static_cast<int>(kind), static_cast<int>(report.kind), device, report.request,
                              report.deviceFree, totals.allocated, totals.reserved}];
        return (!writers.empty() && sighting.writer.kind < writers.rbegin()->kind) ||
               !writers.insert(sighting.writer).second;
    }));
}

/// Gives each writer's place among the recording's processes.
std::map<Writer, std::uint16_t> nameProcesses(const std::vector<Sighting>& sightings, Metadata& metadata) {
    std::map<Writer, std::uint16_t> places;
    for (const Sighting& sighting : sightings) places[sighting.writer];
    limits::checkCount(places.size(), limits::kProcesses, "processes");
    // print() has no prefix, so one process's summaries come with no rank, and its error with one.
    const auto isSameKind = [](const auto& a, const auto& b) { return a.first.kind == b.first.kind; };
    if (std::ranges::adjacent_find(places, isSameKind) == places.end()) {
        if (const Writer last = places.rbegin()->first; last.kind == Writer::Kind::Rank)
            metadata.rank = last.number;
        return places;
    }
    for (auto& [writer, place] : places) {
        place = static_cast<std::uint16_t>(metadata.processes.size());
        metadata.processes.push_back(writer.name());
    }
    return places;
}

void addRows(const Sighting& sighting, MemorySpace space, Timestamp time, RecordingBuilder& builder) {
    Store& store = builder.store();
    const Message& message = sighting.message;
    MemoryReport report = message.report;
    DeviceInfo& device = builder.metadata().devices[space];
    if (message.capacity > 0) device.capacity = message.capacity;
    MemoryEvent event{.time = time, .totals = message.totals, .action = MemoryAction::Baseline};
    if (report.kind != ReportKind::Summary) {
        event.action = MemoryAction::OutOfMemory;
        event.size = std::max<std::int64_t>(0, report.request);
        event.address = std::max<std::int64_t>(0, report.deviceFree);
        event.stack = sighting.stack;
        report.time = time;
        report.event = store.add(space, event);
        store.add(space, report);
        return;
    }
    const auto known = store.current().memory.find(space);
    const bool isFirst = known == store.current().memory.end();
    MemoryTotals highest = isFirst ? MemoryTotals() : known->second.peak;
    const MemoryTotals earlier = highest;
    const std::int64_t retries = message.retries - (isFirst ? 0 : known->second.retries);
    highest.raiseTo(message.peaks);
    if (highest != earlier)
        store.add(space, MemoryEvent{.time = time, .totals = message.peaks, .action = event.action});
    report.time = event.time += kTick / 2;
    report.event = store.add(space, event);
    store.add(space, report);
    device.countsRetries |= message.retries != kUnknown;
    if (retries > 0)
        store.add(
            space,
            MemoryEvent{
                .time = event.time, .size = retries, .totals = event.totals, .action = MemoryAction::Retry});
}

std::unique_ptr<Draft> readLog(Reading& reading) {
    RecordingBuilder& builder = reading.builder;
    std::vector<Sighting> sightings = scanLog(reading.input, builder.symbols(), reading.unread);
    if (sightings.empty()) throw ForeignFile("seems to be text of another kind");
    const std::int64_t repeats = dropRepeats(sightings);
    Metadata& metadata = builder.metadata();
    metadata.hasTime = metadata.hasLifetimes = false;
    const auto places = nameProcesses(sightings, metadata);
    Timestamp time = 0;
    for (const Sighting& sighting : sightings) {
        const Message& message = sighting.message;
        MemorySpace space =
            message.kind == DeviceKind::Cpu ? kCpu : accelerator(message.kind, message.device);
        space.process = places.at(sighting.writer);
        addRows(sighting, space, std::exchange(time, time + kTick), builder);
    }
    builder.store().extendTo(time);
    for (const auto& [space, memory] : builder.store().current().memory) {
        for (const MemoryReport& report : memory.reports)
            metadata.devices[space].countsOoms &= report.ooms <= std::ssize(memory.ooms);
    }
    std::vector<Notice> notices{Notice("log_figures")};
    if (repeats > 0) notices.push_back({"log_repeats", {repeats}});
    builder.setNotice("log", std::move(notices));
    return nullptr;
}

/// A log has runs of NULs where it was rotated, or where several machines wrote to it at once.
bool isMostlyText(std::string_view start) {
    constexpr std::ptrdiff_t kOneIn = 50;
    const std::ptrdiff_t nuls = std::ranges::count(start, '\0');
    const std::ptrdiff_t odd = std::ranges::count_if(start, [](char byte) {
        return byte > 0 && byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\x1B';
    });
    return nuls == 0 || odd * kOneIn <= std::ssize(start) - nuls;
}

const RegisteredImporter kLogImporter({
    .format = "log",
    .plural = "logs with an out-of-memory error or a memory summary",
    .traits = {.isMessageLog = true},
    .sniff = [](std::string_view start) { return isMostlyText(start) ? Claim::AnyText : Claim::No; },
    .read = readLog,
});

} // namespace
} // namespace vramscope::messages
