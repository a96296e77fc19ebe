#include "core/analysis/memory/search.h"

#include <fmt/core.h>

#include <charconv>

#include "core/analysis/memory/site_finder.h"
#include "core/base/budget.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

template <class Number>
std::optional<Number> numberIn(std::string_view text, int base) {
    Number number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

} // namespace

std::string queryFor(const Recording& recording, const Site& site) {
    if (site.line <= 0) return site.function;
    std::string_view file = fileNameOf(site.file);
    for (const StackNode& frame : recording.stacks) {
        if (frame.line == site.line && recording.text(frame.file) != site.file &&
            recording.text(frame.file).ends_with(fileNameOf(site.file)))
            file = site.file;
    }
    return fmt::format("{}:{}", file, site.line);
}

Search::Search(const Recording& recording, std::string_view query)
    : recording_(recording),
      text_(lowerCase(trimmed(query))),
      strings_(recording.strings.size() + 1),
      stacks_(recording, [this](const StackNode& frame) { return matches(frame) ? 1U : 0U; }) {
    constexpr std::size_t kDigitsOfAnAddress = 12; // As data_ptr() prints it.
    const std::string_view text = text_;
    if (text.starts_with("0x")) address_ = numberIn<std::uint64_t>(text.substr(2), 16);
    if (!address_ && text.size() >= kDigitsOfAnAddress) address_ = numberIn<std::uint64_t>(text, 10);
    const std::size_t colon = text.rfind(':');
    if (colon != std::string_view::npos && contains(text, ".py"))
        line_ = numberIn<int>(text.substr(colon + 1), 10).value_or(0);
    if (line_ == 0) return;
    text_.resize(colon);
    const std::string_view path = trimmed(query).substr(0, colon);
    for (const StackNode& frame : recording.stacks) {
        if (frame.line == line_ && recording.text(frame.file) == path) wholePath_ = frame.file;
    }
}

bool Search::matches(const StackNode& frame) {
    if (line_ == 0) return matches(frame.file) || matches(frame.function);
    return frame.line == line_ &&
           (wholePath_ ? recording_.text(frame.file) == recording_.text(wholePath_) : matches(frame.file));
}

bool Search::matches(StringId text) {
    std::int8_t& known = strings_[text.raw()];
    if (known == 0) known = contains(lowerCase(recording_.text(text)), text_) ? 1 : -1;
    return known > 0;
}

bool Search::isNamed(SliceId id) {
    const Slice& slice = recording_.slices[id];
    return line_ == 0 &&
           (matches(slice.name) || (slice.module && matches(recording_.modules[slice.module.index()].path)));
}

bool Search::matches(const MemoryEvent& block) {
    if (address_) return *address_ - block.address < static_cast<std::uint64_t>(block.size);
    if (stacks_.of(block.stack) != 0 || stacks_.of(stackOfBlock(recording_, block).stack) != 0) return true;
    for (SliceId id : {block.op, block.op ? recording_.slices[block.op].moduleCall : SliceId()}) {
        for (; id; id = recording_.slices[id].parent) {
            if (isNamed(id)) return true;
        }
    }
    return false;
}

std::vector<std::pair<Timestamp, Selection>> Search::all(std::optional<MemorySpace> space) {
    std::vector<std::pair<Timestamp, Selection>> found;
    if (text_.empty()) return found;
    const auto hasRoom = [&found, most = budget::eventsAtOnce()] { return found.size() < most; };
    for (std::size_t i = 0; i < recording_.slices.size() && !address_ && hasRoom(); ++i) {
        if (isNamed(SliceId(i))) found.emplace_back(recording_.slices[i].start, SliceId(i));
    }
    for (std::size_t i = 0; i < recording_.gpuWork.size() && !address_ && line_ == 0 && hasRoom(); ++i) {
        if (matches(recording_.gpuWork[i].name))
            found.emplace_back(recording_.gpuWork[i].start, GpuWorkId(i));
    }
    for (std::size_t i = 0; space && i < recording_.memory.at(*space).events.size() && hasRoom(); ++i) {
        const MemoryEvent& event = recording_.memory.at(*space).events[i];
        if (event.makesBlock() && matches(event))
            found.emplace_back(event.time, MemoryEventRef{*space, MemoryEventId(i)});
    }
    std::stable_sort(found.begin(), found.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    return found;
}

} // namespace vramscope
