#include <fmt/core.h>

#include "core/present/findings/wording.h"
#include "core/store/store.h"

namespace vramscope {
namespace {

class ReportedOomWording {
public:
    ReportedOomWording(const Wording& words, const ReportedOom& oom)
        : words_(words),
          oom_(oom),
          report_(oom.report),
          asked_(fmt::format(
              "a request for {} on {}",
              report_.request == Store::kMaxBytes ? "a petabyte or more" : formatBytes(report_.request),
              words.space(oom))),
          verdict_(startVerdict(oom, "oom", "Out of memory")) {}

    Verdict run() {
        verdict_.weight = Verdict::Weight::Failure;
        verdict_.figures = {{"requested_bytes", report_.request},
                            {"allocated_bytes", oom_.totals.allocated},
                            {"reserved_bytes", oom_.totals.reserved},
                            {"device_free_bytes", report_.deviceFree},
                            {"cached_free_bytes", oom_.holes},
                            {"largest_hole_bytes", kUnknown},
                            {"private_pool_free_bytes", report_.pooled},
                            {"outside_torch_bytes", oom_.outside},
                            {"leaked_bytes", kUnknown},
                            {"log_line", report_.line}};
        describeFigures();
        verdict_.cause = oom_.cause ? namesOfCause(*oom_.cause).first : "unknown";
        if (!oom_.cause) {
            admitIgnorance();
            return std::move(verdict_);
        }
        verdict_.title += std::string(": ") + namesOfCause(*oom_.cause).second;
        if (oom_.cause == OomCause::Fragmentation) blameHoles();
        if (oom_.cause == OomCause::PrivatePool) blamePool();
        if (oom_.cause == OomCause::OutsideTorch) blameOthers();
        if (oom_.cause == OomCause::Capacity) blameSize();
        return std::move(verdict_);
    }

private:
    bool isMetal() const { return oom_.space.kind == DeviceKind::Mps; }

    void describeFigures() {
        std::vector<std::string>& details = verdict_.details;
        details.push_back(fmt::format("It is on line {} of the log{}.", formatCount(report_.line),
                                      oom_.site ? ", and came from " + words_.site(*oom_.site) : ""));
        std::vector<std::string> parts;
        const auto add = [&parts](std::int64_t bytes, const char* what) {
            if (bytes != kUnknown) parts.push_back(formatBytes(bytes) + what);
        };
        add(oom_.totals.allocated, " in tensors");
        add(oom_.holes > 0 ? oom_.holes : kUnknown, " unused in PyTorch's cache");
        add(report_.pooled > 0 ? report_.pooled : kUnknown, " unused in private pools");
        add(oom_.outside, " outside PyTorch");
        add(report_.deviceFree, " free");
        if (oom_.capacity && !parts.empty())
            details.push_back(fmt::format("Of the {}{}: {}.", isMetal() ? "allowed " : "device's ",
                                          formatBytes(*oom_.capacity), joined(parts, ", ")));
        if (oom_.capacity && oom_.totals.allocated > *oom_.capacity)
            details.emplace_back(
                "Tensors held more than the device has, so the driver had moved some to host memory.");
    }

    void admitIgnorance() {
        verdict_.remedy = "Record the job, which gives the cause.";
        if (report_.kind == ReportKind::Summary) {
            verdict_.message =
                fmt::format("A summary counts {} on {}, but the log does not have the error itself.",
                            formatCount(report_.ooms, "OOM"), words_.space(oom_));
            verdict_.remedy = "Add the error's own text, which has the figures of that moment.";
        } else if (report_.kind == ReportKind::DriverError) {
            verdict_.message =
                "The driver or a library found no memory for itself, outside PyTorch's allocator. "
                "That error has no figures, and names no device.";
            verdict_.remedy =
                "See with nvidia-smi whether the device is full. If it is this job that fills it, leave "
                "room with torch.cuda.set_per_process_memory_fraction().";
        } else if (oom_.hadRoom) {
            verdict_.message = fmt::format("The driver refused {}, though it then reported {} free.", asked_,
                                           formatBytes(report_.deviceFree));
            verdict_.remedy =
                "Another process may have held the memory just before. Otherwise look for a limit "
                "outside PyTorch: a shared or virtual GPU, ulimit -v, or on Windows the page file.";
        } else {
            verdict_.message = fmt::format(
                "{} failed. The message has too few figures to say why.",
                report_.request != kUnknown ? "A" + asked_.substr(1) : "A request on " + words_.space(oom_));
        }
    }

    void blameHoles() {
        verdict_.message = fmt::format("{} lay unused in PyTorch's cache, but in no hole that could take {}.",
                                       formatBytes(oom_.holes), asked_);
        verdict_.remedy =
            "Try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True (PyTorch 2.1 or later), which lets holes "
            "join. A log cannot show whether that is enough.";
        if (oom_.space.kind != DeviceKind::Cuda)
            verdict_.remedy =
                "Try the allocator's expandable_segments setting, or call empty_cache() before the largest "
                "step.";
    }

    void blamePool() {
        verdict_.message = fmt::format(
            "{} lay unused in private pools, such as those of CUDA graphs, and could not serve {}.",
            formatBytes(report_.pooled), asked_);
        verdict_.remedy = words_.remedy("private_pool");
    }

    void blameOthers() {
        verdict_.message =
            fmt::format("{} of the {} {} were held outside this job's PyTorch, and left no room for {}.",
                        formatBytes(oom_.outside), isMetal() ? "allowed" : "device's",
                        formatBytes(*oom_.capacity), asked_);
        verdict_.remedy =
            oom_.space.kind == DeviceKind::Cuda ? kRemedyForOthers
            : isMetal() ? "Metal holds them for this process, often in graphs that it keeps for each shape "
                          "of input. Use fewer shapes, or call torch.mps.empty_cache()."
                        : "Look for other processes on the device.";
        if (report_.listedBytes == kUnknown) return;
        const std::string listed = formatBytes(report_.listedBytes);
        if (report_.ownProcess == kUnknown) {
            verdict_.details.push_back(fmt::format(
                "The message lists {} with {}. In a container, the job itself is among them.",
                report_.listedProcesses == 1 ? "1 process"
                                             : formatCount(report_.listedProcesses) + " processes",
                listed));
            return;
        }
        verdict_.details.push_back(fmt::format(
            "{} held {}, and the job's own {}.",
            report_.listedProcesses == 1 ? "Another process"
                                         : formatCount(report_.listedProcesses) + " other processes",
            listed, formatBytes(report_.ownProcess)));
        if (2 * report_.listedBytes > oom_.outside)
            verdict_.remedy =
                "End the other processes, whose ids are in the message, or give each job a GPU of its own. "
                "If they are this job's ranks, have each call torch.cuda.set_device() first.";
    }

    void blameSize() {
        const std::int64_t allocated = oom_.totals.allocated;
        const std::string cap = report_.allowed > 0 ? " of " + formatBytes(report_.allowed) : "";
        verdict_.message =
            allocated == kUnknown
                ? fmt::format("There was no room for {}.", asked_)
                : fmt::format("Tensors in use held {}, and {} would have made {}{}.", formatBytes(allocated),
                              asked_, formatBytes(allocated + report_.request),
                              oom_.isCapped ? ", where the process has a cap" + cap : "");
        if (report_.request > oom_.capacity.value_or(Store::kMaxBytes - 1)) {
            verdict_.remedy = kRemedyForHugeTensor;
            return;
        }
        verdict_.details.emplace_back(
            "A log cannot tell tensors that are needed from those that have leaked.");
        verdict_.remedy = oom_.space.isHost()
                              ? "Check that tensor's shape. If it is right, use a smaller batch, fewer "
                                "loader workers, or a machine with more memory."
                              : kRemedyForSize;
        if (oom_.isCapped)
            verdict_.remedy = fmt::format(
                "The process has a cap{}: see set_per_process_memory_fraction. Raise it, or else: {}", cap,
                verdict_.remedy);
    }

    const Wording& words_;
    const ReportedOom& oom_;
    const MemoryReport& report_;
    const std::string asked_;
    Verdict verdict_;
};

} // namespace

Verdict word(const Wording& words, const ReportedOom& oom) {
    return ReportedOomWording(words, oom).run();
}

Verdict word(const Wording& words, const ReportedUse& use) {
    // Fewer may be a job that warms up.
    constexpr std::int64_t kTellingRises = 4;
    const std::int64_t peak = words.memory(use).peak.allocated;
    const auto [allocated, active, reserved, requested] = use.totals;
    Verdict verdict = startVerdict(use, "peak", "Peak");
    verdict.weight = Verdict::Weight::Information;
    verdict.message =
        fmt::format("Tensors held at most {} on {}, and {} at the summary on line {}.", formatBytes(peak),
                    words.space(use), formatBytes(allocated), formatCount(use.report.line));
    if (reserved >= allocated)
        verdict.details.push_back(fmt::format(
            "PyTorch had reserved {} then, {} of it unused.{}", formatBytes(reserved),
            formatBytes(reserved - allocated),
            use.report.unreleasable > 0
                ? fmt::format(" {} of that lay between tensors, where empty_cache() cannot free it.",
                              formatBytes(use.report.unreleasable))
                : ""));
    if (use.rises >= kTellingRises)
        verdict.details.push_back(
            fmt::format("Each of the last {} summaries shows more than the one before, {} in all. "
                        "If they are of the same point in a step, that is a leak.",
                        formatCount(use.rises), formatBytes(use.growth)));
    verdict.remedy = "To lower it, find the largest holder in a recording.";
    verdict.figures = {{"allocated_bytes", peak}, {"log_line", use.report.line}};
    return verdict;
}

} // namespace vramscope
