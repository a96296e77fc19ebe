// Viewers drop a slice that partly overlaps another on its thread, so such slices go to extra threads.
#include "core/formats/trace/export.h"

#include <set>

#include "core/base/json.h"
#include "core/formats/io/output.h"
#include "core/formats/trace/input_arguments.h"
#include "core/ingest/step_detector.h"
#include "core/torch/device_types.h"
#include "core/torch/names.h"

namespace vramscope::trace {
namespace {

/// Above every device's number, which is its pid.
constexpr std::int64_t kSparePid = 1 << 22;

/// A trace has no place for processes, so the devices of a merged recording's later ones get numbers beyond
/// any machine's.
int deviceNumber(MemorySpace space) {
    constexpr int kDevicesOfAMachine = 16;
    return space.isHost() ? -1 : space.index + space.process * kDevicesOfAMachine;
}

std::string jsonText(std::string_view text) {
    return dumpJson(Json(text));
}

std::string microseconds(Duration time) {
    return std::to_string(time / kMicrosecond) + "." +
           std::to_string(kMicrosecond + time % kMicrosecond).substr(1);
}

class TraceExporter {
public:
    TraceExporter(const Recording& recording, Output& output, Progress& progress)
        : recording_(recording),
          metadata_(recording.metadata),
          out_(output),
          progress_(progress),
          pid_(metadata_.pid > MemorySpace::kMaxIndexes ? *metadata_.pid : kSparePid),
          names_(recording.strings.size() + 1) {}

    void write() {
        writeHeader();
        nameProcess(pid_, metadata_.command.empty() ? "CPU" : metadata_.command);
        writeSteps();
        for (std::size_t i = 0; i < recording_.slices.size(); ++i) writeSlice(SliceId(i));
        for (std::size_t i = 0; i < recording_.gpuWork.size(); ++i) writeWork(i);
        for (const auto& [device, memory] : recording_.memory) writeMemory(device, memory);
        for (const Marker& marker : recording_.markers) {
            begin("i", "marker", nameOf(marker.name), {pid_, 0}, marker.time);
            out_ << R"(,"s":"g"})";
        }
        out_ << "\n]}\n";
    }

private:
    struct Place {
        std::int64_t pid, tid;
    };
    /// One row in a viewer, with the ends of the slices that are open in it.
    struct Row {
        std::int64_t tid;
        std::vector<Timestamp> ends;
    };

    void writeHeader() {
        Json header{{"schemaVersion", 1}, {"displayTimeUnit", "ms"}, {"deviceProperties", Json::array()}};
        for (const auto& [index, device] : metadata_.devices) {
            if (!index.isHost())
                header["deviceProperties"].push_back({{"id", deviceNumber(index)},
                                                      {"name", device.name},
                                                      {"totalGlobalMem", device.capacity.value_or(0)}});
        }
        if (metadata_.rank) header["distributedInfo"]["rank"] = *metadata_.rank;
        if (metadata_.worldSize) header["distributedInfo"]["world_size"] = *metadata_.worldSize;
        if (metadata_.startUnixNs) header["baseTimeNanoseconds"] = *metadata_.startUnixNs;
        std::string text = dumpJson(header);
        text.pop_back();
        for (const auto& [key, json] : metadata_.userMetadata) {
            // The check of the syntax stops at a NUL, and would pass whatever follows one.
            const bool isWellFormed = json.find('\0') == std::string::npos && Json::accept(json);
            if (!header.contains(key) && key != "traceEvents" && isWellFormed)
                text += "," + jsonText(key) + ":" + withControlsEscaped(json);
        }
        out_ << text << R"(,"traceEvents":[)";
    }

    const std::string& nameOf(StringId id) {
        std::string& name = names_[id.raw()];
        if (name.empty()) name = jsonText(recording_.text(id));
        return name;
    }

    const std::string& inputsOf(StringId id) {
        const auto [entry, isNew] = inputs_.try_emplace(id);
        if (isNew) entry->second = inputArgumentsJson(recording_.text(id));
        return entry->second;
    }

    template <class Number>
    void field(std::string_view key, Number value) {
        out_ << ",\"" << key << "\":" << std::to_string(value);
    }

    void begin(std::string_view phase, std::string_view category, std::string_view name, Place place,
               Timestamp time) {
        out_ << (std::exchange(isFirst_, false) ? "\n" : ",\n") << R"({"ph":")" << phase << R"(","cat":")"
             << category << R"(","name":)" << name;
        field("pid", place.pid);
        field("tid", place.tid);
        out_ << R"(,"ts":)" << microseconds(time);
    }

    void beginSpan(std::string_view category, std::string_view name, Place place, TimeRange range) {
        begin("X", category, name, place, range.start);
        out_ << R"(,"dur":)" << microseconds(range.duration());
    }

    void writeName(const char* what, Place place, std::string_view name) {
        begin("M", "__metadata", jsonText(what), place, 0);
        out_ << R"(,"args":{"name":)" << jsonText(name) << "}}";
    }

    void nameProcess(std::int64_t pid, std::string_view name) {
        if (namedProcesses_.insert(pid).second) writeName("process_name", {pid, 0}, name);
    }

    /// The first of `rows` in which the range nests. Ranges must come in order of their start.
    Place placeIn(std::vector<Row>& rows, std::int64_t pid, std::int64_t wantedTid, const std::string& name,
                  TimeRange range, bool mayNest) {
        for (Row& row : rows) {
            while (!row.ends.empty() && row.ends.back() <= range.start) row.ends.pop_back();
            if (!row.ends.empty() && (!mayNest || row.ends.back() < range.end) &&
                &row - rows.data() < static_cast<int>(Store::kMaxLanes))
                continue;
            row.ends.push_back(range.end);
            return {pid, row.tid};
        }
        std::int64_t tid = wantedTid;
        while (tid <= 0 || tid > INT32_MAX || !takenTids_.insert({pid, tid}).second) tid = ++spareTid_;
        writeName("thread_name", {pid, tid}, rows.empty() ? name : name + " (overlapping)");
        rows.push_back({tid, {range.end}});
        return {pid, tid};
    }

    void writeSteps() {
        std::vector<Row> stepRows;
        std::vector<Row> phaseRows;
        const Column<Step>& steps = recording_.steps();
        for (std::size_t i = 0; i < steps.size() && recording_.stepsOf(StepKind::Profiler).empty(); ++i) {
            beginSpan("user_annotation", jsonText(std::string(kProfilerStepPrefix) + std::to_string(i + 1)),
                      placeIn(stepRows, pid_, 0, "steps", steps[i].range, true), steps[i].range);
            out_ << "}";
        }
        for (const Phase& phase : recording_.phases) {
            constexpr std::array kNames{"forward", "backward", "optimizer"};
            beginSpan("phase", jsonText(kNames[static_cast<std::size_t>(phase.kind)]),
                      placeIn(phaseRows, pid_, 0, "phases", phase.range, true), phase.range);
            out_ << "}";
        }
    }

    void writeArrow(std::string_view category, std::size_t id, Place from, Timestamp start, Place to,
                    Timestamp end) {
        const std::string name = jsonText(category);
        begin("s", category, name, from, start);
        field("id", id);
        out_ << "}";
        begin("f", category, name, to, end);
        field("id", id);
        out_ << R"(,"bp":"e"})";
    }

    Place placeOf(SliceId id) const { return {pid_, sliceTids_[id.index()]}; }

    /// Traces from 2021 give a step as an operator, and it is then kept as a range too.
    bool isAlsoOperator(SliceId id) const {
        const Slice& slice = recording_.slices[id];
        if (slice.kind != SliceKind::Range || id.index() + 1 == recording_.slices.size()) return false;
        const Slice& next = recording_.slices[id.index() + 1];
        return next.isOperator() && next.name == slice.name && next.start == slice.start;
    }

    void writeSlice(SliceId id) {
        constexpr std::array<const char*, static_cast<std::size_t>(SliceKind::Count)> kCategories{
            "cpu_op", "cpu_op",       "user_annotation", "module",
            "module", "cuda_runtime", "python_function", "module"};
        progress_.tick(id.index());
        const Slice& slice = recording_.slices[id];
        const Track& track = recording_.tracks[slice.track];
        const TimeRange range = recording_.rangeOf(id);
        const std::vector<std::string>& processes = metadata_.processes;
        const std::string thread =
            (track.space.process < processes.size() ? processes[track.space.process] + " " : "") +
            std::string(recording_.text(track.name)) + (slice.isModule() ? " modules" : "");
        const Place place =
            placeIn(threadRows_[{track.thread(), slice.isModule()}], pid_,
                    slice.isModule() || track.space.process != 0 ? 0 : track.number, thread, range, true);
        sliceTids_.push_back(static_cast<std::int32_t>(place.tid));
        if (isAlsoOperator(id)) return;
        const StringId path = slice.isModule() ? recording_.modules[slice.module.index()].path : StringId();
        beginSpan(kCategories[static_cast<std::size_t>(slice.kind)],
                  nameOf(recording_.text(path).empty() ? slice.name : path), place, range);
        if (slice.isOperator())
            out_ << R"(,"args":{"External id":)" << std::to_string(id.raw()) << inputsOf(slice.inputs) << "}";
        out_ << "}";
        if (slice.kind == SliceKind::BackwardNode && slice.forward &&
            !isAccumulateGrad(recording_.text(slice.name)))
            writeArrow("fwdbwd", id.raw(), placeOf(slice.forward), recording_.slices[slice.forward].start,
                       place, slice.start);
    }

    void writeWork(std::size_t index) {
        constexpr std::array kCategories{"kernel", "gpu_memcpy", "gpu_memset"};
        progress_.tick(index);
        const GpuWork& work = recording_.gpuWork[index];
        const Track& track = recording_.tracks[work.track];
        const TimeRange range{work.start, work.end};
        const int device = deviceNumber(track.space);
        nameProcess(device, "GPU " + std::to_string(device));
        const Place place = placeIn(streamRows_[work.track], device, track.number,
                                    "stream " + std::to_string(track.number), range, false);
        // A correlation never equals an external id, because readers would then distrust the external ids.
        const std::size_t correlation = recording_.slices.size() + 1 + index;
        beginSpan(kCategories[static_cast<std::size_t>(work.kind)], nameOf(work.name), place, range);
        out_ << R"(,"args":{"External id":)" << std::to_string(work.op.raw());
        field("correlation", correlation);
        field("device", device);
        field("stream", track.number);
        if (work.kind == GpuWorkKind::Kernel) {
            out_ << R"(,"grid":)" << dumpJson(work.grid) << R"(,"block":)" << dumpJson(work.block);
            field("registers per thread", work.registers);
            field("shared memory", work.sharedMemory);
            if (work.occupancy != kUnknown) field("est. achieved occupancy %", int{work.occupancy});
        } else if (work.bytes != kUnknown) {
            field("bytes", work.bytes);
        }
        if (work.isPageable && !isPageableCopy(recording_.text(work.name))) field("pageable", 1);
        if (work.graph != 0) field("graph id", work.graph);
        out_ << "}}";
        if (work.op && work.launched != kUnknown && work.launched <= work.start)
            writeArrow("ac2g", correlation, placeOf(work.op), work.launched, place, work.start);
    }

    /// Writes memory twice: as a counter for viewers, and as the events that torch.profiler writes.
    void writeMemory(MemorySpace device, const SpaceMemory& memory) {
        const std::string counter = jsonText("Memory " + spaceKey(device));
        const bool hasTotals = !recording_.deviceInfo(device).isLowerBound;
        for (std::size_t i = 0; i < memory.events.size(); ++i) {
            progress_.tick(i);
            const MemoryEvent& event = memory.events[i];
            const MemoryTotals& totals = event.totals;
            const bool isOom = event.action == MemoryAction::OutOfMemory;
            if (totals.allocated == kUnknown || (i > 0 && totals == memory.events[i - 1].totals && !isOom))
                continue;
            begin("C", "memory", counter, {pid_, 0}, event.time);
            out_ << R"(,"args":{"allocated":)" << std::to_string(totals.allocated);
            if (totals.active != kUnknown) field("active", totals.active);
            if (totals.reserved != kUnknown) field("reserved", totals.reserved);
            out_ << "}}";

            // These events name only a device, so a reader would mix any other space with that device's own.
            if (device != kCpu && (device.isHost() || device.allocator != Allocator::Torch)) continue;
            begin("i", "cpu_instant_event", isOom ? R"("[OutOfMemory]")" : R"("[memory]")",
                  event.op ? placeOf(event.op) : Place{pid_, 0}, event.time);
            const std::int64_t bytes = isOom || event.action == MemoryAction::Alloc ? event.size
                                       : event.endsBlock()                          ? -event.size
                                                                                    : 0;
            out_ << R"(,"s":"t","args":{"Bytes":)" << std::to_string(bytes);
            field("Device Type", deviceTypeOf(device.kind));
            field("Device Id", deviceNumber(device));
            if (metadata_.hasLifetimes && !isOom && bytes != 0) field("Addr", event.address);
            if (hasTotals) field("Total Allocated", totals.allocated);
            if (totals.reserved != kUnknown) field("Total Reserved", totals.reserved);
            out_ << "}}";
        }
    }

    const Recording& recording_;
    const Metadata& metadata_;
    Output& out_;
    Progress& progress_;
    std::int64_t pid_;
    std::vector<std::string> names_; // As JSON, by StringId::raw().
    std::map<StringId, std::string> inputs_;
    bool isFirst_ = true;
    std::map<std::pair<std::pair<int, std::int64_t>, bool>, std::vector<Row>>
        threadRows_; // Modules have rows of their own.
    std::map<TrackId, std::vector<Row>> streamRows_;
    std::set<std::pair<std::int64_t, std::int64_t>> takenTids_;
    std::set<std::int64_t> namedProcesses_;
    std::int64_t spareTid_ = kSparePid;
    std::vector<std::int32_t> sliceTids_;
};

} // namespace

void save(const Recording& recording, const std::string& path, Progress& progress) {
    Output output(path);
    TraceExporter(recording, output, progress).write();
    output.finish();
}

} // namespace vramscope::trace
