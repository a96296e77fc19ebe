#include "core/formats/trace/dialects.h"

#include <charconv>

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/trace/categories.h"
#include "core/formats/trace/range_names.h"

namespace vramscope::trace {
namespace {

enum class Home { Other, AscendDevice, AscendRuntime, AscendCollectives, AscendSummary, RpdDevice, Xla };

struct Process {
    Home home = Home::Other;
    std::int16_t device = 0;
};

/// 2 for "GPU2" and "NPU 2".
std::optional<std::int16_t> deviceAfter(std::string_view prefix, std::string_view text) {
    std::int16_t index = -1;
    if (!text.starts_with(prefix)) return std::nullopt;
    const auto [end, error] = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), index);
    return end == text.data() + text.size() && index >= 0 && index < MemorySpace::kMaxIndexes
               ? std::optional(index)
               : std::nullopt;
}

Home homeNamed(std::string_view name) {
    if (name == "Ascend Hardware") return Home::AscendDevice;
    if (name == "CANN") return Home::AscendRuntime;
    if (isOneOf(name, {"Communication", "HCCL"})) return Home::AscendCollectives;
    if (name == "Overlap Analysis") return Home::AscendSummary;
    if (deviceAfter("GPU", name)) return Home::RpdDevice;
    return name.starts_with("/device:") || name.starts_with("/host:") ? Home::Xla : Home::Other;
}

Role roleOfAscendTask(std::string_view type) {
    const auto has = [type](std::string_view part) { return contains(type, part); };
    if (has("EVENT_") || has("NOTIFY_") || has("PROFIL") || has("PLACE_HOLDER") || has("MODEL_") ||
        has("_WAIT") || has("WRITE_VALUE"))
        return Role::Harmless;
    if (has("MEMCPY") || has("DMA")) return Role::Copy;
    if (has("MEMSET")) return Role::Memset;
    return type.empty() || type.starts_with("AI_") || type.starts_with("MIX_") ||
                   type.starts_with("KERNEL") ||
                   isOneOf(type, {"FFTS_PLUS", "DSA", "DSA_SQE", "DVPP", "HCCL", "COMMUNICATION"})
               ? Role::Kernel
               : Role::Unknown;
}

Role roleOfRpdTask(std::string_view type) {
    if (contains(type, "Kernel")) return Role::Kernel;
    if (type.starts_with("Copy") || type.starts_with("Memcpy")) return Role::Copy;
    if (type.starts_with("Fill") || type.starts_with("Memset")) return Role::Memset;
    // The export draws graphs and the user's ranges over the kernels that they span.
    return type.empty() || type.starts_with("UserMarker") || isOneOf(type, {"Barrier", "Marker"})
               ? Role::Harmless
               : Role::Unknown;
}

bool isRuntimeCall(std::string_view name) {
    return std::ranges::any_of(
        std::array<std::string_view, 4>{"hip", "cuda", "cu", "hsa_"}, [&](auto prefix) {
            return name.starts_with(prefix) && name.size() > prefix.size() &&
                   (prefix.ends_with('_') || (name[prefix.size()] >= 'A' && name[prefix.size()] <= 'Z'));
        });
}

class SpanPlacer {
public:
    SpanPlacer(Trace& trace, RecordingBuilder& builder)
        : trace_(trace), builder_(builder), symbols_(builder.symbols()) {
        for (const ProcessFact& fact : trace.processes) {
            Process& process = processes_[fact.process];
            if (fact.name) process.home = homeNamed(symbols_.text(fact.name));
            const auto device = fact.name ? deviceAfter("GPU", symbols_.text(fact.name))
                                          : deviceAfter("NPU ", symbols_.text(fact.labels));
            process.device = device.value_or(process.device);
        }
        isAscend_ = has(Home::AscendDevice);
        isRpd_ = has(Home::RpdDevice) || std::ranges::any_of(trace.threads, [this](const Thread& thread) {
                     return symbols_.text(thread.name).starts_with("Hip ");
                 });
    }

    void run() {
        if (has(Home::Xla) && trace_.runs.empty())
            throw ForeignFile("seems to be XLA's trace, which XProf opens");
        if (isAscend_) trace_.accelerator = DeviceKind::Npu;
        for (const Span& span : std::exchange(trace_.spans, {})) place(span);
        trace_.addRun(std::move(calls_));
        if (!unknown_.empty())
            builder_.setNotice("trace_categories", {{"trace_plain_ranges", unknown_.arguments()}});
        if (!deviceWork_.empty())
            builder_.setNotice(notice::kKernelGaps, {{"device_work_left_out", deviceWork_.arguments()}});
    }

private:
    bool has(Home home) const {
        return std::ranges::any_of(processes_,
                                   [home](const auto& entry) { return entry.second.home == home; });
    }

    void place(const Span& span) {
        const Process process = processes_[trace_.threads[span.thread].process];
        const std::string_view type = symbols_.text(span.type);
        if (process.home == Home::AscendDevice) return addTask(span, process, roleOfAscendTask(type));
        if (process.home == Home::RpdDevice && symbols_.text(span.category).empty())
            return addTask(span, process, roleOfRpdTask(type));
        if (isAscend_ && process.home == Home::AscendSummary) return;
        if (isAscend_ && process.home == Home::AscendCollectives)
            return deviceWork_.add("event", "Communication");
        addCall(span, process);
    }

    void addTask(const Span& span, Process process, Role role) {
        if (role == Role::Harmless) return;
        if (role == Role::Unknown) return deviceWork_.add("task", symbols_.text(span.type));
        trace_.work.append({.row = {.start = span.range.start,
                                    .end = span.range.end,
                                    .bytes = role == Role::Kernel ? 0 : kUnknown,
                                    .name = span.name,
                                    .kind = role == Role::Kernel ? GpuWorkKind::Kernel
                                            : role == Role::Copy ? GpuWorkKind::Copy
                                                                 : GpuWorkKind::Memset},
                            .stream = trace_.threads[span.thread].thread.number,
                            .thread = span.thread,
                            .device = process.device});
    }

    void addCall(const Span& span, Process process) {
        Call call{.start = span.range.start,
                  .end = span.range.end,
                  .name = span.name,
                  .thread = span.thread,
                  .kind = CallKind::Range};
        const std::string_view name = symbols_.text(span.name), category = symbols_.text(span.category);
        if ((isAscend_ && process.home == Home::AscendRuntime) || (isRpd_ && isRuntimeCall(name))) {
            call.kind = CallKind::Launch;
        } else if (isRpd_ && category.empty()) {
            const RangeName range(name);
            range.describe(call);
            call.name = symbols_.string(range.name);
        } else {
            unknown_.add(category.empty() ? "uncategorised event" : "event", category);
        }
        calls_.push_back(call);
    }

    Trace& trace_;
    RecordingBuilder& builder_;
    Symbols& symbols_;
    std::map<Label, Process> processes_;
    bool isAscend_ = false, isRpd_ = false;
    std::vector<Call> calls_;
    Unread unknown_, deviceWork_;
};

} // namespace

void placeSpans(Trace& trace, RecordingBuilder& builder) {
    if (trace.spans.size() > 0) SpanPlacer(trace, builder).run();
}

} // namespace vramscope::trace
