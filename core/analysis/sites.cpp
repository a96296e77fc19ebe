#include "core/analysis/sites.h"

#include "core/analysis/labels.h"
#include "core/analysis/samplers.h"
#include "core/analysis/steps.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

/// How well a frame names the place of an allocation.
enum class Merit : std::uint8_t { None, NativeOperator, AutogradNode, LibraryPython, OwnCode };

Merit meritOf(const Recording& recording, const StackNode& frame) {
    if (isPythonFrame(recording.text(frame.file), frame.line))
        return isLibraryFrame(recording, frame) ? Merit::LibraryPython : Merit::OwnCode;
    const std::string_view function = recording.text(frame.function);
    if (function.starts_with("torch::autograd::") &&
        (contains(function, "Backward") || contains(function, "AccumulateGrad")))
        return Merit::AutogradNode;
    return function.starts_with("at::_ops::") && !contains(function, "::empty") ? Merit::NativeOperator
                                                                                : Merit::None;
}

std::string labelOf(const Recording& recording, const StackNode& frame) {
    const std::string_view file = recording.text(frame.file);
    const std::string_view function = recording.text(frame.function);
    if (isPythonFrame(file, frame.line)) return frameLocation(recording, frame).append(" ").append(function);
    std::string name = shortKernelName(function);
    for (const std::string_view prefix : {"torch::autograd::", "generated::", "at::_ops::"}) {
        if (name.starts_with(prefix)) name.erase(0, prefix.size());
    }
    return name.ends_with("::apply") || name.ends_with("::call") ? name.substr(0, name.rfind("::")) : name;
}

class SiteTable {
public:
    explicit SiteTable(const Recording& recording)
        : recording_(recording), rowOfStack_(recording.stacks.size() + 1, kNoRow) {}

    SiteTotals& rowFor(const MemoryEvent& event) {
        if (hasCategoriesForSites(recording_)) return rowNamed(categoryLabel(event.category));
        std::uint32_t& index = rowOfStack_[event.stack.raw()];
        if (index == kNoRow) index = findRow(event.stack);
        if (index != kNoSite) return rows_[index];
        if (event.action != MemoryAction::Alloc) return rowNamed("(older than the recording)");
        return rowNamed(phaseAt(recording_, event.time) == PhaseKind::Backward ? "(backward, no stack)"
                                                                               : "(no stack)");
    }

    std::vector<SiteTotals> take() { return std::move(rows_); }

private:
    static constexpr std::uint32_t kNoRow = UINT32_MAX;
    static constexpr std::uint32_t kNoSite = UINT32_MAX - 1;

    /// `label` must be a literal.
    SiteTotals& rowNamed(const char* label) {
        const auto [entry, isNew] = namedRows_.try_emplace(label, rows_.size());
        if (isNew) rows_.push_back({{}, label});
        return rows_[entry->second];
    }

    std::uint32_t findRow(StackId stack) {
        StackId best;
        Merit highest = Merit::None;
        for (; stack && highest != Merit::OwnCode; stack = recording_.stacks[stack].parent) {
            const StackNode& frame = recording_.stacks[stack];
            const auto [merit, isNew] = merits_.try_emplace({frame.file, frame.function, frame.line > 0});
            if (isNew) merit->second = meritOf(recording_, frame);
            if (merit->second <= highest) continue;
            highest = merit->second;
            best = stack;
        }
        if (!best) return kNoSite;
        const StackNode& frame = recording_.stacks[best];
        const auto [entry, isNew] = frameRows_.try_emplace(
            {frame.file, frame.function, highest >= Merit::LibraryPython ? frame.line : 0}, rows_.size());
        if (isNew) rows_.push_back({best, labelOf(recording_, frame)});
        return entry->second;
    }

    const Recording& recording_;
    std::vector<SiteTotals> rows_;
    std::vector<std::uint32_t> rowOfStack_; // By StackId::raw().
    std::map<std::tuple<StringId, StringId, bool>, Merit> merits_;
    std::map<std::tuple<StringId, StringId, int>, std::uint32_t> frameRows_;
    std::map<const char*, std::size_t> namedRows_;
};

/// The number of events up to and including the peak. A baseline's rows all describe the same moment.
std::size_t eventsUpToPeak(const DeviceMemory& memory, TimeRange range) {
    std::size_t count = highestEventIn(memory, range).raw();
    while (count > 0 && count < memory.events.size() &&
           memory.events[count].action >= MemoryAction::ExistingBlock &&
           memory.events[count].time == memory.events[count - 1].time)
        ++count;
    return count;
}

} // namespace

bool isLibraryFrame(const Recording& recording, const StackNode& frame) {
    if (!isPythonFrame(recording.text(frame.file), frame.line)) return true;
    const std::string path = lowerCase("/" + withForwardSlashes(recording.text(frame.file)));
    if (path.starts_with("/torch/") || contains(path, "-packages/torch/") ||
        contains(path, "/pytorch/torch/") || path.starts_with("/<frozen"))
        return true;
    return contains(path, "/lib/python3") && !contains(path, "-packages/");
}

bool hasCategoriesForSites(const Recording& recording) {
    return !recording.metadata.hasLifetimes && !recording.metadata.hasOperators;
}

bool hasSites(const Recording& recording) {
    return !recording.memory.empty() && (!recording.stacks.empty() || hasCategoriesForSites(recording));
}

std::vector<SiteTotals> siteTotals(const Recording& recording, int device, TimeRange range) {
    const DeviceMemory& memory = recording.memory.at(device);
    const std::size_t first = memory.eventsBefore(range.start);
    const std::size_t last = memory.eventsBefore(range.end + 1);
    const std::size_t peak = eventsUpToPeak(memory, range);
    const bool sumsChanges = hasCategoriesForSites(recording);
    SiteTable table(recording);
    for (std::size_t i = 0; i < last; ++i) {
        const MemoryEvent& event = memory.events[i];
        const bool isRise = event.makesBlock() || event.action == MemoryAction::CategoryJoined;
        if (!isRise && !(sumsChanges && (event.endsBlock() || event.action == MemoryAction::CategoryLeft)))
            continue;
        const MemoryEventId end = memory.endOf(MemoryEventId(i));
        if (end && end.index() < std::min(first, peak)) continue;
        SiteTotals& row = table.rowFor(event);
        const std::int64_t bytes = isRise ? event.size : -event.size;
        const bool isAtPeak = i < peak && (!end || end.index() >= peak);
        const bool isFirstAtPeak = isAtPeak && row.atPeak == 0;
        if (isRise && (!row.largest || isFirstAtPeak ||
                       ((isAtPeak || row.atPeak == 0) && event.size > memory.events[row.largest].size)))
            row.largest = MemoryEventId(i);
        row.atPeak += isAtPeak ? bytes : 0;
        row.atEnd += !end || end.index() >= last ? bytes : 0;
        if (i < first || event.action != MemoryAction::Alloc) continue;
        ++row.allocations;
        row.allocated += event.size;
    }

    std::vector<SiteTotals> rows = table.take();
    std::erase_if(rows, [](const SiteTotals& row) { return !row.largest; });
    if (!recording.metadata.hasLifetimes && !sumsChanges) {
        std::erase_if(rows, [](const SiteTotals& row) { return row.allocations == 0; });
        for (SiteTotals& row : rows) row.atPeak = row.atEnd = kUnknown;
    }
    std::sort(rows.begin(), rows.end(), [](const SiteTotals& a, const SiteTotals& b) {
        return std::tie(b.atPeak, b.allocated, a.label, a.frame) <
               std::tie(a.atPeak, a.allocated, b.label, b.frame);
    });
    return rows;
}

} // namespace vramscope
