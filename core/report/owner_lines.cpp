#include "core/report/owner_lines.h"

#include <fmt/core.h>

#include "core/analysis/owners/censuses.h"
#include "core/analysis/owners/changes.h"
#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "core/present/words/owners.h"
#include "core/report/text_grid.h"

namespace vramscope {
namespace {

constexpr std::int64_t kTrifleOneIn = 200;
/// Trifles are shown too, while together they are more than this.
constexpr std::int64_t kLargestRestOneIn = 10;

/// Pinned and borrowed memory are shown with the CPU's.
MemorySpace shownUnder(MemorySpace space) {
    if (space.isHost()) space.allocator = Allocator::Torch;
    return space;
}

/// A container that has gained items is worth a word, also if that is too little evidence for a leak.
std::string growthOf(const Owner& owner, const OwnerTotal& earlier) {
    constexpr std::int64_t kLeastOneIn = 20;
    const std::int64_t bytes = owner.bytes - earlier.bytes;
    return earlier.items > 0 && owner.items > earlier.items && bytes > owner.bytes / kLeastOneIn
               ? "+" + formatBytes(bytes) + " since the first census"
               : "";
}

} // namespace

OwnerLines::OwnerLines(const Recording& recording, CensusId census, const Verdicts& verdicts) {
    gather(recording, census, verdicts);
    for (auto& [space, lines] : lines_) {
        std::ranges::stable_sort(lines, std::greater<>(), &Line::bytes);
        spaces_.push_back(space);
    }
    const auto main = mainSpace(recording);
    std::ranges::stable_sort(spaces_, {}, [main](MemorySpace space) {
        return space == main ? 0 : space.isHost() ? 2 : 1;
    });
}

void OwnerLines::gather(const Recording& recording, CensusId census, const Verdicts& verdicts) {
    std::map<std::tuple<MemorySpace, OwnerKind, StringId>, std::size_t> gathered;
    const CensusId first = firstCensusBefore(recording, mainSpace(recording).value_or(kCpu), census);
    const OwnerTotals before = totalsOf(recording, ownersIn(recording, first));
    for (const OwnerId id : ownersIn(recording, census)) {
        const Owner& owner = recording.owners[id];
        std::vector<Line>& lines = lines_[shownUnder(owner.space)];
        const std::string where = owner.space.allocator == Allocator::Pinned     ? "pinned"
                                  : owner.space.allocator == Allocator::Borrowed ? "borrowed memory"
                                                                                 : "";
        const char* all = labelOfAll(owner.kind);
        if (all != nullptr) {
            const auto [entry, isNew] =
                gathered.try_emplace({owner.space, owner.kind, owner.container}, lines.size());
            if (!isNew) {
                Line& line = lines[entry->second];
                line.path = recording.text(owner.container);
                line.bytes = std::min(line.bytes + owner.bytes, INT64_MAX / 8);
                line.tensors = std::min(line.tensors + owner.tensors, INT64_MAX / 8);
                continue;
            }
        }
        Line& line =
            lines.emplace_back(Line{std::string(recording.text(owner.path)), {}, owner.bytes, owner.tensors});
        std::vector<std::string> remarks{all != nullptr ? all : remarkOn(recording, owner), where};
        std::string growth = all == nullptr ? growthOf(owner, totalFor(before, keyOf(recording, owner))) : "";
        for (const Verdict& verdict : verdicts.findings) {
            if (!verdict.owner || verdict.kind == "peak" ||
                (verdict.owner != line.path && verdict.owner != recording.text(owner.container)))
                continue;
            line.isBlamed = verdict.owner == line.path;
            const auto pace = std::ranges::find_if(verdict.figures, [](const auto& figure) {
                return figure.first == std::string_view("bytes_per_step");
            });
            if (line.isBlamed && verdict.kind == "leak" && verdict.space == owner.space &&
                pace != verdict.figures.end())
                growth = "+" + formatBytes(pace->second) + " a step";
        }
        remarks.insert(remarks.begin(), growth);
        std::erase(remarks, "");
        line.remark = remarks.empty() ? std::string(recording.text(owner.shapes)) : joined(remarks, "; ");
    }
}

std::size_t OwnerLines::linesWanted(MemorySpace space) const {
    const std::vector<Line>& lines = lines_.at(space);
    std::int64_t total = 0;
    for (const Line& line : lines) total = std::min(total + line.bytes, INT64_MAX / 4);
    std::size_t wanted = 0;
    std::int64_t rest = total;
    for (const Line& line : lines) {
        if (line.isBlamed || line.bytes > total / kTrifleOneIn || rest > total / kLargestRestOneIn) ++wanted;
        rest = std::max<std::int64_t>(0, rest - line.bytes);
    }
    return std::min(lines.size(), wanted + 1);
}

std::vector<std::string> OwnerLines::lines(MemorySpace space, std::size_t most, std::size_t columns) const {
    std::vector<Line> shown = lines_.at(space);
    if (shown.size() > most && most > 0) {
        std::ranges::stable_partition(shown, &Line::isBlamed);
        Line rest{fmt::format("({} more)", formatCount(static_cast<std::int64_t>(shown.size() - most + 1)))};
        for (; shown.size() >= most; shown.pop_back()) {
            rest.bytes = std::min(rest.bytes + shown.back().bytes, INT64_MAX / 4);
            rest.tensors = std::min(rest.tensors + shown.back().tensors, INT64_MAX / 4);
        }
        std::ranges::stable_sort(shown, std::greater<>(), &Line::bytes);
        shown.push_back(rest);
    }
    shown.resize(std::min(shown.size(), most));
    std::size_t countWidth = 0;
    for (const Line& line : shown) countWidth = std::max(countWidth, formatCount(line.tensors).size());
    std::vector<std::string> text;
    for (const Line& line : shown) {
        std::string start = fmt::format("{:>10}  {:>{}} {:7}  ", formatBytes(line.bytes),
                                        line.tensors > 0 ? formatCount(line.tensors) : "", countWidth,
                                        line.tensors == 0   ? ""
                                        : line.tensors == 1 ? "tensor"
                                                            : "tensors");
        start += withoutMiddle(printable(line.path), columns - std::min(columns, start.size()));
        constexpr std::size_t kShortestRemark = 14;
        if (const std::size_t used = widthOf(start); !line.remark.empty() && used + kShortestRemark < columns)
            start += "   " + shortened(printable(line.remark), columns - used - 3);
        text.push_back(start);
    }
    return text;
}

} // namespace vramscope
