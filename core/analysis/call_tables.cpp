#include "core/analysis/call_tables.h"

#include "core/analysis/gpu_activity.h"
#include "core/analysis/labels.h"
#include "core/analysis/module_totals.h"
#include "core/analysis/why_missing.h"
#include "core/base/hash_map.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

/// Gives each distinct name, with its inputs, one entry in the table.
class NameIndex {
public:
    NameIndex(const Recording& recording, Table& table, bool shorten)
        : recording_(recording), table_(table), shorten_(shorten) {}

    std::uint32_t of(StringId name, StringId inputs = {}) {
        const auto [entry, isNew] = indexes_.try_emplace({name.raw(), inputs.raw()}, table_.names.size());
        if (isNew) {
            std::string full(recording_.text(name));
            if (inputs) full.append("(").append(recording_.text(inputs)) += ")";
            table_.names.push_back({shorten_ ? shortKernelName(full) : full, full});
        }
        return entry->second;
    }

private:
    const Recording& recording_;
    Table& table_;
    bool shorten_;
    HashMap<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t> indexes_;
};

Table::Heading firstHeading(Grouping grouping) {
    if (grouping != Grouping::ByCall) return {"Calls", Unit::Count, "How often it ran.", false};
    return {"Start", Unit::Moment, "When it started, from the start of the recording.", false};
}

void addSpreadHeadings(Table& table, const std::string& where) {
    for (const auto& [title, word] : {std::pair(" mean", "mean"), {" median", "median"}, {" max", "longest"}})
        table.headings.push_back({where + title, Unit::Time,
                                  "The " + std::string(word) + " total " + where + " time of a call.", false,
                                  true});
}

} // namespace

Table operatorTable(const Recording& recording, Grouping grouping, const Scope& scope) {
    const Metadata& metadata = recording.metadata;
    Table table{"Operator",
                {firstHeading(grouping),
                 {"Allocated", Unit::Bytes, "All that it allocated itself. Frees do not cancel it."},
                 {"Kept", Unit::Bytes, "The part still alive when its outermost operator returned."},
                 {"GPU self", Unit::Time, "The kernels, copies and memsets that it launched itself."},
                 {"CPU self", Unit::Time, "Its time on the CPU, less that of the operators it called."},
                 {"GPU total", Unit::Time, "With the GPU time of the operators it called."},
                 {"CPU total", Unit::Time, "From its start to its end."}},
                1};
    if (!metadata.hasMemory) table.rankedBy = recording.gpuWork.empty() ? 4 : 3;
    const bool countsCalls = grouping == Grouping::ByCall && !metadata.hasTime;
    if (countsCalls)
        table.headings[0] = {"Index", Unit::Count, "Its place in the order of operators.", false};
    table.whyEmpty = whyNoOperators(recording);
    NameIndex names(recording, table, false);
    const auto addRow = [&](std::uint32_t name, std::int64_t first, const OperatorCost& cost,
                            SliceId example) {
        OperatorCost known = knownPartOf(cost, metadata);
        if (recording.gpuWork.empty()) known.selfDevice = known.totalDevice = kUnknown;
        table.rows.push_back({name,
                              {first, known.allocated, known.kept, known.selfDevice, known.selfCpu,
                               known.totalDevice, known.totalCpu},
                              example});
    };
    if (grouping == Grouping::ByCall) {
        forEachOperatorCost(recording, scope, [&](SliceId id, const OperatorCost& cost) {
            const Slice& slice = recording.slices[id];
            addRow(names.of(slice.name), slice.start / (countsCalls ? kTick : 1), cost, id);
        });
        return table;
    }
    addSpreadHeadings(table, "GPU");
    addSpreadHeadings(table, "CPU");
    bool hasInputs = false;
    for (const OperatorTotals& row : operatorTotals(recording, scope, grouping == Grouping::ByShape)) {
        addRow(names.of(row.name, row.inputs), row.calls, row.cost, row.costliest);
        const Spread gpu = !recording.gpuWork.empty() ? row.device : Spread(),
                     cpu = metadata.hasTime ? row.cpu : Spread();
        const std::array spreads{gpu.mean, gpu.median, gpu.longest, cpu.mean, cpu.median, cpu.longest};
        std::copy(spreads.begin(), spreads.end(), table.rows.back().values.end() - spreads.size());
        hasInputs = hasInputs || row.inputs;
    }
    if (grouping == Grouping::ByShape && !hasInputs && !table.rows.empty())
        table.note =
            "These have no shapes. Record with --level full, or give torch.profiler record_shapes=True.";
    return table;
}

Table kernelTable(const Recording& recording, Grouping grouping, const Scope& scope) {
    Table table{"Kernel", {firstHeading(grouping), {"GPU time", Unit::Time, "Its time on the GPU."}}, 1};
    NameIndex names(recording, table, true);
    if (grouping == Grouping::ByCall) {
        table.headings.push_back({"Stream", Unit::Count, "The stream that it ran on.", false});
        forEachGpuWorkRunningIn(recording, scope.range, [&](GpuWorkId id, const GpuWork& work) {
            table.rows.push_back({names.of(work.name),
                                  {work.start, work.end - work.start, recording.tracks[work.track].number,
                                   tripleValue(work.grid), tripleValue(work.block),
                                   work.occupancy < 0 ? kUnknown : shareValue(work.occupancy, 100)},
                                  id});
        });
    } else {
        table.headings.push_back({"Mean", Unit::Time, "The mean time of a call."});
        table.headings.push_back({"Median", Unit::Time, "The median time of a call.", true, true});
        table.headings.push_back({"Longest", Unit::Time, "The time of its longest call."});
        for (const KernelTotals& row : kernelTotals(recording, scope.range, grouping == Grouping::ByShape)) {
            const GpuWork& longest = recording.gpuWork[row.longest];
            table.rows.push_back({names.of(row.name),
                                  {row.calls, row.total, row.spread.mean, row.spread.median,
                                   row.spread.longest, tripleValue(longest.grid), tripleValue(longest.block),
                                   row.occupancy ? std::llround(*row.occupancy * 100) : kUnknown},
                                  row.longest});
        }
    }
    const std::string whose = grouping == Grouping::ByName ? " Of its longest call." : "";
    table.headings.push_back({"Grid", Unit::Triple, "Its number of blocks." + whose, false, true});
    table.headings.push_back({"Block", Unit::Triple, "The threads in each block." + whose, false, true});
    table.headings.push_back(
        {"Occupancy", Unit::Share,
         "An estimate of the share of the GPU's threads that it keeps resident, weighted by time.", false});
    table.whyEmpty = recording.gpuWork.empty() ? whyNoKernels(recording) : "No kernels ran in this range.";
    return table;
}

Table moduleTable(const Recording& recording, Grouping grouping, const Scope& scope) {
    const Metadata& metadata = recording.metadata;
    Table table{
        "Module",
        {firstHeading(Grouping::ByName),
         {"Allocated", Unit::Bytes, "All that it and its submodules allocated, in forward and backward."},
         {"Forward", Unit::Time, "CPU time from its first operator to its last."},
         {"Backward", Unit::Time, "CPU time in the backward work of its operators."},
         {"Fwd GPU", Unit::Time, "The GPU work that it launched in forward."},
         {"Bwd GPU", Unit::Time, "The GPU work that it launched in backward."},
         {"Fwd alloc", Unit::Bytes, "What it allocated in forward."},
         {"Bwd alloc", Unit::Bytes, "What it allocated in backward."}},
        1};
    const auto bytes = [&](std::int64_t value) { return metadata.hasMemory ? value : kUnknown; };
    const auto gpuTime = [&](Duration value) { return metadata.hasKernels ? value : kUnknown; };
    for (const ModuleTotals& row : moduleTotals(recording, scope)) {
        std::string label = moduleLabel(recording, row.module.id);
        if (!label.starts_with(recording.text(row.module.className)))
            label.append(" (").append(recording.text(row.module.className)) += ")";
        table.add({label, label},
                  {row.calls, bytes(row.allocated()), row.forward.cpu, row.backward.cpu,
                   gpuTime(row.forward.device), gpuTime(row.backward.device), bytes(row.forward.allocated),
                   bytes(row.backward.allocated)},
                  row.firstCall);
        if (grouping == Grouping::AsTree) table.parents.push_back(row.parent);
    }
    table.whyEmpty = recording.operatorCount() == 0 ? recording.noticeOn(notice::kOperators) : "";
    if (metadata.isImported() && recording.modules.empty())
        table.whyEmpty = "This file names no modules. A torch.profiler trace with with_stack=True does.";
    if (table.whyEmpty.empty()) table.whyEmpty = "No modules were called in this range.";
    if (!metadata.hasMemory) table.rankedBy = 2;
    return table;
}

} // namespace vramscope
