#include "core/present/tables/bottleneck_tables.h"

#include <fmt/core.h>

#include "core/analysis/flops/roofline.h"
#include "core/analysis/path/critical_path.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/time/graph_operators.h"
#include "core/analysis/time/python_lines.h"
#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "core/present/words/site_names.h"
#include "core/present/words/why_missing.h"

namespace vramscope {
namespace {

std::string describeRoofline(const Roofline& roofline) {
    Duration covered = 0;
    for (const RooflineRow& row : roofline.rows) covered += row.time;
    const std::string device = !roofline.gpu ? "the CPU" : roofline.gpu->empty() ? "this GPU" : *roofline.gpu;
    const std::string peaks = !roofline.ratesError.empty() ? roofline.ratesError
                              : roofline.peakBandwidth > 0
                                  ? fmt::format("The memory of {} gives {} at best.", device,
                                                formatByteRate(roofline.peakBandwidth))
                                  : fmt::format(
                                        "The memory bandwidth of {} is not known, so neither is the time to "
                                        "win. --peak-rates can give it.",
                                        device);
    return fmt::format("These take {} of the {} time. Bytes are estimated from shapes. {}",
                       shareOf(covered, roofline.total), roofline.gpu ? "kernels'" : "operators'", peaks);
}

} // namespace

Table pathTable(const Recording& recording, Grouping grouping, TimeRange range) {
    Table table{"Critical path",
                {{"On the path", Unit::Time, "For how long a step depends on it."},
                 {"Share", Unit::Share, "Its share of a step.", false},
                 {"Step if free", Unit::Time,
                  "An estimate of a step's time, were it to take none. Another chain of work may then be the "
                  "longest.",
                  false}}};
    const CriticalPath path = criticalPathOf(recording, range, PathDetail::WithEstimates);
    table.whyEmpty = recording.metadata.lacksSomeKernels() ? whyMissing(recording, Lack::Kernels)
                     : recording.metadata.hasTime && recording.operatorCount() > 0
                         ? "Nothing ran in this range, or it has too many events."
                         : "A critical path needs operators or kernels with times.";
    if (path.spans.empty()) return table;
    const std::int64_t steps = path.stepCount();
    table.note = path.steps.empty()
                     ? fmt::format("Over {} with no steps.", formatDuration(path.range.duration()))
                     : fmt::format("The mean of {}{}{}, of {} each.", path.isCut ? "the last " : "",
                                   formatCount(steps, "step"), recording.isSampled() ? " in one sample" : "",
                                   formatDuration(path.range.duration() / steps));
    for (const PathShare& share : grouping == Grouping::ByCall ? path.parts : path.causes) {
        const std::string name = pathLabel(recording, share.part);
        table
            .add({name, share.part.name ? std::string(recording.text(share.part.name)) : name},
                 {share.time / steps, shareValue(share.time, path.range.duration()),
                  share.saved != kUnknown ? (path.range.duration() - share.saved) / steps : kUnknown},
                 selectionOf(share.longest.event))
            .range = share.longest.range;
    }
    return table;
}

Table pythonTable(const Recording& recording, TimeRange range) {
    Table table{"Line outside operators",
                {{"Time", Unit::Time, "An estimate from samples of the stack. Workers' times add up."},
                 {"Share", Unit::Share, "Its share of the range.", false},
                 {"Running", Unit::Share, "The part in which it ran, and did not sleep or wait.", false}}};
    table.whyEmpty =
        recording.samples.empty()
            ? "This recording has no samples of Python's stacks. vramscope takes them at its default level."
            : "No sample in this range found the job's own code outside an operator.";
    if (recording.areTooMany(recording.slices.size())) return {.whyEmpty = whyMissing(recording, Lack::Room)};
    constexpr std::array kParts{"", " (loading data)", " (in workers)", " (holding the GIL)"};
    const Duration sampled = range.duration() - unsampledTimeIn(recording, range);
    if (sampled < range.duration())
        table.note = fmt::format("Of the {} that the budget sampled.", formatDuration(sampled));
    for (const LineTime& line : pythonLinesOf(recording, CpuWaits(recording), range)) {
        const char* part = kParts[static_cast<std::size_t>(line.part)];
        table
            .add({siteLabel(line.site) + part, fullSiteLabel(line.site) + part},
                 {line.time, shareValue(line.time, sampled), shareValue(line.running, line.time)})
            .range = line.longest;
    }
    return table;
}

Table rooflineTable(const Recording& recording, TimeRange range) {
    Table table{"Roofline",
                {{"Calls", Unit::Count, "How often it ran with these inputs.", false, true},
                 {"Time", Unit::Time, "Of its kernels, or without a GPU its own."},
                 {"To win", Unit::Time,
                  "Its time beyond what the device's peaks allow. No kernel quite reaches them."},
                 {"Arithmetic", Unit::FlopRate, "What it achieves.", false},
                 {"Of peak", Unit::Share, "The share of the device's peak for its type.", false},
                 {"Memory", Unit::ByteRate, "The least that it must read and write, over its time.", false},
                 {"Of bandwidth", Unit::Share,
                  "The share of the memory's peak. What stays in the cache can pass it.", false}}};
    table.whyEmpty =
        "No operator with a formula has shapes here. Capture with --level full, or trace with "
        "record_shapes=True.";
    const Roofline roofline = rooflineOf(recording, range);
    if (roofline.rows.empty()) return table;
    table.note = describeRoofline(roofline);
    table.rankedBy = roofline.rows[0].toWin != kUnknown ? 2 : 1;
    for (const RooflineRow& row : roofline.rows) {
        const auto rateOf = [&row](std::optional<double> amount) {
            return amount ? rateValue(*amount * kSecond / static_cast<double>(row.time)) : kUnknown;
        };
        const auto shareOfPeak = [](std::int64_t rate, double peak) {
            return rate != kUnknown ? shareValue(rate, rateValue(peak)) : kUnknown;
        };
        const std::string name = fmt::format("{} {}", recording.text(row.name), recording.text(row.inputs));
        table.add(
            {name, name},
            {row.calls, row.time, row.toWin, rateOf(row.flops), shareOfPeak(rateOf(row.flops), row.peakFlops),
             rateOf(row.bytes), shareOfPeak(rateOf(row.bytes), roofline.peakBandwidth)},
            row.example);
    }
    return table;
}

Table collectiveTable(const std::vector<CollectiveTime>& times) {
    Table table{"Collective",
                {{"Size", Unit::Bytes, "Of its input or its output, whichever is larger.", false},
                 {"Ranks", Unit::Count, "In its process group.", false, true},
                 {"Calls", Unit::Count, "On one rank.", false},
                 {"Time", Unit::Time, "Of all calls on one rank."},
                 {"Transfer", Unit::Time, "The part in which all ranks were there."},
                 {"Waiting", Unit::Time, "The part spent waiting for other ranks."},
                 {"Bus bandwidth", Unit::ByteRate, "During the transfer, as nccl-tests reckons it.", false}},
                3};
    table.whyEmpty = "No collective ran in this range.";
    for (const CollectiveTime& row : times) {
        const std::string name = row.key.name + (row.key.group.empty() ? "" : " in group " + row.key.group);
        table
            .add({name, fmt::format("{}, {} bytes", name, row.key.bytes)},
                 {row.key.bytes, row.key.groupSize, row.calls, row.time, row.transfer,
                  row.transfer != kUnknown ? row.time - row.transfer : kUnknown,
                  rateValue(row.busBandwidth())})
            .range = row.longest;
        if (!row.isFromAllRanks && row.transfer != kUnknown)
            table.note =
                "Without the same calls from all ranks of a group, the quickest call of each size stands for "
                "the transfer. That is an estimate.";
    }
    table.matchingRows = table.rows.size();
    return table;
}

Table collectiveTable(const Recording& recording, TimeRange range) {
    const CollectiveCalls calls = collectiveCallsOf(recording, range);
    return collectiveTable(collectiveTimesOf({&calls}));
}

Table graphTable(const Recording& recording, TimeRange range) {
    Table table{"Operator in a CUDA graph",
                {{"Kernels", Unit::Count, "How many of its kernels and copies were replayed.", false},
                 {"GPU time", Unit::Time, "Their time."}},
                1};
    table.whyEmpty = "No CUDA graph was replayed in this range.";
    for (const GraphOperator& row : graphOperatorsOf(recording, range)) {
        const std::string name =
            row.name || row.site ? fmt::format("{}{}", row.name ? recording.text(row.name) : "(no operator)",
                                               row.site ? " at " + siteLabel(*row.site) : "")
                                 : "(captured before the recording)";
        table.add({name, name}, {row.calls, row.time}, row.longest);
    }
    return table;
}

} // namespace vramscope
