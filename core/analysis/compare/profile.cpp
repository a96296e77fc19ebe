#include "core/analysis/compare/profile.h"

#include "core/analysis/memory/holders.h"
#include "core/analysis/memory/moments.h"
#include "core/analysis/owners/censuses.h"
#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/module_totals.h"
#include "core/analysis/query/names.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/steps.h"
#include "core/analysis/time/step_times.h"
#include "core/base/text.h"
#include "core/torch/frames.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

class Profiler {
public:
    explicit Profiler(const Recording& recording)
        : recording_(recording), scope_{recording.range, mainSpace(recording)}, sites_(recording) {
        const Column<Step>& steps = recording.steps();
        const auto [first, end] = typicalSteps(recording);
        profile_ = {.space = scope_.space,
                    .stepTime = stepPace(recording, scope_.space).value_or(kUnknown),
                    .steps = static_cast<std::int64_t>(end - first)};
        if (first < end) scope_.range = {steps[first].range.start + 1, steps[end - 1].range.end};
        const Metadata& metadata = recording.metadata;
        profile_.omitsEarlierMemory = !metadata.source.seesEarlierCpuMemory && scope_.space == kCpu;
        none_ = {scope_.space && metadata.hasLifetimes ? 0 : kUnknown, scope_.space ? 0 : kUnknown,
                 recording.gpuWork.empty() ? kUnknown : 0,
                 metadata.hasTime && recording.operatorCount() > 0 ? 0 : kUnknown};
    }

    Profile run() {
        if (scope_.space) addMemory(recording_.memory.at(*scope_.space));
        std::vector<TimeRange> inOperators;
        forEachOperatorCost(recording_, scope_, [&](SliceId id, const OperatorCost& cost) {
            const Slice& slice = recording_.slices[id];
            if (!slice.parent) inOperators.push_back(recording_.rangeOf(id));
            const std::size_t nameHash = std::hash<std::string_view>()(recording_.text(slice.name));
            const auto charge = [&](ProfileItem& item) {
                item.operators.set(nameHash % item.operators.size());
                item.cost.gpu += item.cost.gpu != kUnknown ? cost.selfDevice : 0;
                item.cost.cpu += item.cost.cpu != kUnknown ? std::max<Duration>(0, cost.selfCpu) : 0;
            };
            forEachItemOf({.time = slice.start, .stack = slice.stack, .op = id}, charge);
        });
        if (none_.cpu != kUnknown && profile_.steps > 0) {
            const TimeRange range = scope_.range;
            profile_.dataWait = CpuWaits(recording_).within(WaitKind::Data, range) / profile_.steps;
            profile_.outsideOperators =
                (range.duration() - Intervals(std::move(inOperators)).within(range)) / profile_.steps;
        }
        for (const KernelTotals& row : kernelTotals(recording_, scope_.range)) {
            const std::string name = shortKernelName(recording_.text(row.name));
            ProfileItem& item = named(Subject::Kernels, name);
            item.cost = {.gpu = item.cost.gpu + row.total};
        }
        for (std::vector<ProfileItem>& items : profile_.items) {
            for (ProfileItem& item : items) {
                for (std::int64_t* value :
                     {&item.cost.allocated, &item.cost.gpu, &item.cost.cpu, &item.allocations})
                    *value /= *value > 0 ? std::max<std::int64_t>(1, profile_.steps) : 1;
            }
        }
        return std::move(profile_);
    }

private:
    std::vector<ProfileItem>& itemsOf(Subject subject) {
        return profile_.items[static_cast<std::size_t>(subject)];
    }

    ProfileItem& named(Subject subject, std::string_view name) {
        auto& indexes = indexes_[static_cast<std::size_t>(subject)];
        auto found = indexes.find(name);
        if (found == indexes.end()) {
            found = indexes.emplace(name, itemsOf(subject).size()).first;
            itemsOf(subject).push_back({std::string(name), {std::string(name)}, 0, none_});
        }
        return itemsOf(subject)[found->second];
    }

    ProfileItem& siteOf(const MemoryEvent& event) {
        const std::uint32_t index = sites_.indexOf(event);
        std::vector<ProfileItem>& items = itemsOf(Subject::Sites);
        if (index < items.size()) return items[index];
        const Site& site = sites_[index];
        const Family family =
            site.kind == Site::Kind::Python
                ? Family{std::string(fileNameOf(site.file)), std::string(withoutClass(site.function)),
                         site.kind, site.isBackward, site.file}
                : Family{site.function, {}, site.kind, site.isBackward};
        return items.emplace_back(ProfileItem{site, family, site.line, none_});
    }

    /// A module's cost is its own, without that of its submodules, so that a change shows where it is.
    template <class Charge>
    void forEachItemOf(const MemoryEvent& event, const Charge& charge) {
        if (!recording_.stacks.empty()) charge(siteOf(event));
        if (!event.op) return;
        const Slice& op = recording_.slices[event.op];
        charge(named(Subject::Operators, recording_.text(op.name)));
        if (op.moduleCall) charge(named(Subject::Modules, sliceName(recording_, op.moduleCall)));
    }

    void addMemory(const SpaceMemory& memory) {
        if (!recording_.deviceInfo(*scope_.space).isLowerBound)
            profile_.peakAllocated = memory.peak.allocated;
        profile_.peakReserved = memory.peak.reserved;
        if (recording_.metadata.hasLifetimes) {
            for (const MemoryEventId id : blocksAliveAt(memory, momentAt(memory, std::nullopt)))
                forEachItemOf(memory.events[id],
                              [&](ProfileItem& item) { item.cost.atPeak += memory.events[id].size; });
        }
        const std::size_t last = memory.eventsBefore(scope_.range.end + 1);
        for (std::size_t i = memory.eventsBefore(scope_.range.start); i < last; ++i) {
            if (memory.events[i].action != MemoryAction::Alloc) continue;
            forEachItemOf(memory.events[i], [&](ProfileItem& item) {
                item.cost.allocated += memory.events[i].size;
                ++item.allocations;
            });
        }
    }

    const Recording& recording_;
    Scope scope_;
    SiteFinder sites_;
    Cost none_; // What an item starts with.
    Profile profile_;
    std::array<std::map<std::string, std::size_t, std::less<>>, static_cast<std::size_t>(Subject::Count)>
        indexes_;
};

} // namespace

Profile profileOf(const Recording& recording) {
    Profile profile = Profiler(recording).run();
    if (!recording.censuses.empty()) profile.owners = totalsOf(recording, leadingOwners(recording));
    return profile;
}

} // namespace vramscope
