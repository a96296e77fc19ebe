#include "core/analysis/plan/module_calls.h"

#include <fnmatch.h>

#include "core/analysis/plan/refusal.h"
#include "core/analysis/query/gpu_activity.h"
#include "core/base/text.h"
#include "core/torch/frames.h"

namespace vramscope::plan {
namespace {

bool endsInNumber(std::string_view path) {
    const std::string_view last = path.substr(path.rfind('.') + 1);
    return !last.empty() && withoutNumber(last).empty();
}

void readModuleSlices(const Recording& recording, const SpaceMemory& memory, Timetable& table) {
    for (const Module& module : recording.modules) {
        const std::string path(recording.text(module.path ? module.path : module.className));
        table.names->push_back({path, std::string(recording.text(module.className)), endsInNumber(path)});
    }
    for (const Span& stretch : table.covered) {
        const std::size_t end = recording.slicesBefore(timeAt(memory, stretch.end) + 1);
        for (std::size_t i = recording.slicesBefore(timeAt(memory, stretch.start)); i < end; ++i) {
            const Slice slice = recording.slices[i];
            if (slice.kind != SliceKind::ModuleForward) continue;
            const TimeRange range = recording.rangeOf(SliceId(i));
            const Span span{momentAt(memory, range.start),
                            std::min(table.end, momentAt(memory, range.end + 1))};
            table.calls.push_back({span, slice.module.index(), slice.lane, range.duration()});
        }
    }
}

/// Finds the calls in the stacks of the allocations. A loop calls its layers from one line, so a new call
/// also begins where a forward() comes back to the line that it began with.
class StackCalls {
public:
    StackCalls(const Recording& recording, const SpaceMemory& memory, Timetable& table)
        : recording_(recording), memory_(memory), table_(table) {}

    void run() {
        const Pass* pass = nullptr;
        for (const Block& block : table_.blocks) {
            if (block.part != Part::Forward) continue;
            if (std::exchange(pass, table_.passAt(block.born)) != pass) {
                open_.clear();
                counts_.clear();
                firstAt_.clear();
            }
            enter(forwardFramesOf(memory_.events[block.event].stack), block.born);
        }
        for (ModuleCall& call : table_.calls)
            call.time = timeAt(memory_, call.span.end + 1) - timeAt(memory_, call.span.start + 1);
    }

private:
    struct Open {
        StackId first, latest;
        std::size_t call;
    };

    /// The outermost first. Decorators may stand between a module's call and its forward().
    const std::vector<StackId>& forwardFramesOf(StackId stack) {
        const auto [entry, isNew] = frames_.try_emplace(stack);
        StackId outermost, forward;
        for (StackId id = stack; isNew && id; id = recording_.stacks[id].parent) {
            if (!isPythonFrame(recording_.text(recording_.stacks[id].file), recording_.stacks[id].line))
                continue;
            if (!isModuleCall(id)) {
                outermost = id;
                if (withoutClass(recording_.text(recording_.stacks[id].function)) == kForwardMethod)
                    forward = id;
            } else if (outermost) {
                entry->second.insert(entry->second.begin(), forward ? forward : outermost);
                outermost = forward = {};
            }
        }
        return entry->second;
    }

    bool isModuleCall(StackId id) const {
        const StackNode& frame = recording_.stacks[id];
        return roleOfFrame(recording_.text(frame.file), recording_.text(frame.function)) == FrameRole::Module;
    }

    bool continues(const Open& open, StackId id) const {
        const StackNode &first = recording_.stacks[open.first], &frame = recording_.stacks[id];
        return first.parent == frame.parent && first.file == frame.file && first.function == frame.function &&
               (frame.line != first.line || frame.line == recording_.stacks[open.latest].line);
    }

    std::size_t nameOf(StackId id) {
        const StackNode& frame = recording_.stacks[id];
        const std::string_view function = recording_.text(frame.function);
        const std::string kind =
            withoutClass(function) != function
                ? std::string(function.substr(0, function.rfind('.')))
                : std::string(fileNameOf(recording_.text(frame.file))) + ":" + std::to_string(frame.line);
        const int number = counts_[kind]++;
        const auto [entry, isNew] = names_.try_emplace({kind, number}, table_.names->size());
        if (isNew) table_.names->push_back({kind + "#" + std::to_string(number), kind});
        // Modules that one line calls one after the other are the items of a list.
        const auto [first, isFirst] = firstAt_.try_emplace(id, entry->second);
        if (!isFirst)
            (*table_.names)[first->second].isNumbered = (*table_.names)[entry->second].isNumbered = true;
        return entry->second;
    }

    void enter(const std::vector<StackId>& frames, Moment moment) {
        std::size_t depth = 0;
        while (depth < std::min(frames.size(), open_.size()) && continues(open_[depth], frames[depth]))
            ++depth;
        open_.resize(depth);
        for (; depth < frames.size(); ++depth) {
            open_.push_back({frames[depth], frames[depth], table_.calls.size()});
            table_.calls.push_back({{moment - 0.5, 0}, nameOf(frames[depth]), depth});
        }
        for (depth = 0; depth < frames.size(); ++depth) {
            open_[depth].latest = frames[depth];
            table_.calls[open_[depth].call].span.end = moment + 0.5;
        }
    }

    const Recording& recording_;
    const SpaceMemory& memory_;
    Timetable& table_;
    std::vector<Open> open_;
    std::map<StackId, std::vector<StackId>> frames_;
    std::map<std::string, int> counts_;
    std::map<StackId, std::size_t> firstAt_;
    std::map<std::pair<std::string, int>, std::size_t> names_;
};

/// A call takes as long as its kernels, where they take longer than launching them.
void addKernelTimes(const Recording& recording, const SpaceMemory& memory, Timetable& table) {
    std::vector<std::pair<Moment, Duration>> launches;
    for (const Span& stretch : table.covered) {
        forEachGpuWorkLaunchedIn(recording, {timeAt(memory, stretch.start), timeAt(memory, stretch.end)},
                                 [&](GpuWorkId, const GpuWork& work) {
                                     launches.emplace_back(
                                         static_cast<Moment>(memory.eventsBefore(work.launched)) - 1,
                                         work.end - work.start);
                                 });
    }
    std::ranges::sort(launches);
    std::vector<Duration> sums{0};
    for (const auto& [moment, time] : launches) sums.push_back(std::min(sums.back() + time, INT64_MAX / 2));
    const auto before = [&](Moment moment) {
        return sums[std::ranges::lower_bound(launches, std::pair(moment, Duration{0})) - launches.begin()];
    };
    for (ModuleCall& call : table.calls)
        call.time = std::max(call.time, before(call.span.end) - before(call.span.start));
}

/// Gives the outermost calls that pass the test.
template <class Test>
std::vector<std::size_t> outermostCalls(const Timetable& table, const Test& passes) {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < table.calls.size(); ++i) {
        const bool isInside =
            !found.empty() && table.calls[i].span.start < table.calls[found.back()].span.end;
        if (!isInside && table.calls[i].span.length() > 0 && passes(i)) found.push_back(i);
    }
    return found;
}

} // namespace

void readModuleCalls(const Recording& recording, const SpaceMemory& memory, Timetable& table) {
    table.names = std::make_shared<std::vector<ModuleName>>();
    readModuleSlices(recording, memory, table);
    if (table.calls.empty()) StackCalls(recording, memory, table).run();
    if (!recording.hasTooMuchGpuWork()) addKernelTimes(recording, memory, table);
    // A call's locals are freed after its last operator, and before the next allocation.
    for (ModuleCall& call : table.calls) {
        const auto next = std::ranges::upper_bound(table.blocks, call.span.end, {}, &Block::born);
        const Pass* pass = table.passAt(call.span.end);
        if (next != table.blocks.end() && pass != nullptr && call.span.length() > 0)
            call.span.end = std::max(
                call.span.end, std::min(next->born - 0.5, pass->backwardStart.value_or(pass->whole.end)));
        const auto first = std::ranges::upper_bound(table.blocks, call.span.start, {}, &Block::born);
        if (first != table.blocks.end()) call.span.start = std::min(call.span.end, first->born - 0.5);
    }
}

std::vector<std::size_t> callsMatching(const Timetable& table, const std::vector<std::string>& patterns) {
    constexpr std::size_t kExamples = 3;
    const std::vector<ModuleName>& names = *table.names;
    if (table.calls.empty()) throw Refusal(Refusal::Reason::NoModules);
    std::vector<bool> isCalled(names.size()), matches(names.size());
    for (const ModuleCall& call : table.calls) isCalled[call.name] = true;
    for (const std::string& pattern : patterns) {
        bool matchesAny = false;
        for (const auto part : {&ModuleName::path, &ModuleName::className}) {
            for (std::size_t i = 0; i < names.size(); ++i) {
                if (isCalled[i] && !names[i].path.empty() &&
                    fnmatch(pattern.c_str(), (names[i].*part).c_str(), 0) == 0)
                    matches[i] = matchesAny = true;
            }
            if (matchesAny) break;
        }
        if (matchesAny) continue;
        std::vector<std::string> examples{pattern};
        for (const std::size_t layer : layersOf(table)) {
            const std::string& path = names[table.calls[layer].name].path;
            if (examples.size() <= kExamples && std::ranges::count(examples, path) == 0)
                examples.push_back(path);
        }
        throw Refusal(Refusal::Reason::NoSuchModule, {}, 0, std::move(examples));
    }
    return outermostCalls(table, [&](std::size_t i) { return matches[table.calls[i].name]; });
}

std::vector<std::size_t> layersOf(const Timetable& table) {
    // A call that is most of its model holds the layers, and is not one of them.
    constexpr double kLargestShare = 0.6;
    const std::vector<ModuleCall>& calls = table.calls;
    std::vector<bool> isPart(calls.size());
    for (std::size_t i = 0, model = 0; i < calls.size(); ++i) {
        if (calls[i].depth == 0) model = i;
        const bool isCutShort = table.failure && calls[model].span.end >= table.failure->moment;
        isPart[i] = i != model && (calls[i].span.length() <= kLargestShare * calls[model].span.length() ||
                                   (isCutShort && (*table.names)[calls[i].name].isNumbered));
    }
    const auto hasParts = [&](std::size_t i) {
        return i + 1 < calls.size() && calls[i + 1].depth > calls[i].depth;
    };
    const auto isNumbered = [&](std::size_t i) { return (*table.names)[calls[i].name].isNumbered; };
    auto layers =
        outermostCalls(table, [&](std::size_t i) { return isPart[i] && hasParts(i) && isNumbered(i); });
    if (layers.empty())
        layers =
            outermostCalls(table, [&](std::size_t i) { return isPart[i] && (hasParts(i) || isNumbered(i)); });
    return layers;
}

std::string patternOf(std::string_view path) {
    std::string pattern;
    for (const char letter : path) {
        if (contains("*?[\\", {&letter, 1})) pattern += '\\';
        pattern += letter;
    }
    return pattern;
}

} // namespace vramscope::plan
