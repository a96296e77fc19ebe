#include "core/analysis/findings/reported.h"

#include "core/store/store.h"

namespace vramscope {
namespace {

/// Whether the figures that the message lacks could stand for enough memory to be the cause.
bool mayHideAnotherCause(const ReportedOom& oom) {
    if (oom.outside != kUnknown) return false;
    if (!oom.capacity) return true;
    const std::int64_t free = std::max<std::int64_t>(0, oom.report.deviceFree);
    // With no figure for the free bytes, just too few are assumed.
    const std::int64_t unexplained = *oom.capacity - std::max(oom.totals.allocated, oom.totals.reserved) -
                                     (oom.report.deviceFree == kUnknown ? oom.report.request : free);
    return causeOfOom({.request = oom.report.request,
                       .whole = *oom.capacity,
                       .free = free,
                       .outside = std::max<std::int64_t>(0, unexplained)}) != OomCause::Capacity;
}

void explainError(ReportedOom& oom, bool isHost) {
    // The driver keeps some of what it calls free, and a message's figures are rounded.
    constexpr std::int64_t kUnusableFree = 256 << 20;
    const MemoryReport& report = oom.report;
    const auto [allocated, active, stated, requested] = oom.totals;
    const std::int64_t reserved = std::max(allocated, stated),
                       pooled = std::max<std::int64_t>(0, report.pooled);
    if (allocated != kUnknown && stated != kUnknown)
        oom.holes = std::max<std::int64_t>(0, reserved - allocated - pooled);
    if (oom.holes != kUnknown && oom.capacity && report.deviceFree != kUnknown)
        oom.outside = std::max<std::int64_t>(0, *oom.capacity - reserved - report.deviceFree);
    if (report.request == kUnknown) return;

    const bool fits = report.deviceFree == kUnknown || report.deviceFree >= report.request;
    oom.isCapped = report.allowed != kUnknown && fits &&
                   std::max<std::int64_t>(0, reserved) + report.request > report.allowed;
    oom.hadRoom = !oom.isCapped && report.deviceFree >= report.request + kUnusableFree;
    if (isHost || report.request > oom.capacity.value_or(Store::kMaxBytes - 1) ||
        (oom.isCapped && allocated == kUnknown)) {
        oom.cause = OomCause::Capacity;
    } else if (allocated != kUnknown && !oom.hadRoom) {
        const std::int64_t free =
            oom.isCapped ? 0 : std::clamp<std::int64_t>(report.deviceFree, 0, report.request);
        oom.cause = causeOfOom({.request = report.request,
                                .whole = oom.capacity.value_or(reserved + free),
                                .free = free,
                                .outside = oom.isCapped ? 0 : std::max<std::int64_t>(0, oom.outside),
                                .holes = std::max<std::int64_t>(0, oom.holes),
                                .pooled = pooled});
        if (oom.cause == OomCause::Capacity && !oom.isCapped && mayHideAnotherCause(oom)) oom.cause.reset();
    }
}

} // namespace

std::vector<ReportedOom> ReportedOom::find(Examination& exam) {
    std::vector<ReportedOom> ooms;
    const MemoryReport* mostCounted = nullptr;
    const auto add = [&](const MemoryReport& report) -> ReportedOom& {
        return ooms.emplace_back(ReportedOom{exam.placeAt(report.event), report,
                                             exam.memory.events[report.event].totals, std::nullopt,
                                             exam.capacity});
    };
    for (const MemoryReport& report : exam.memory.reports) {
        if (report.kind == ReportKind::Summary) {
            if (report.ooms > (mostCounted != nullptr ? mostCounted->ooms : 0)) mostCounted = &report;
            continue;
        }
        ReportedOom& oom = add(report);
        explainError(oom, exam.space.isHost());
        if (const Site* site = locatedSite(exam.sites[exam.sites.groupOf(report.event)])) oom.site = *site;
    }
    if (ooms.empty() && mostCounted != nullptr) add(*mostCounted);
    return ooms;
}

std::vector<ReportedUse> ReportedUse::find(Examination& exam) {
    std::vector<ReportedUse> last;
    for (const MemoryReport& report : exam.memory.reports) {
        if (report.kind != ReportKind::Summary) continue;
        ReportedUse use{exam.placeAt(report.event), report, exam.memory.events[report.event].totals};
        if (!last.empty() && use.totals.allocated > last[0].totals.allocated) {
            use.rises = last[0].rises + 1;
            use.growth = last[0].growth + use.totals.allocated - last[0].totals.allocated;
        }
        last = {use};
    }
    return last;
}

} // namespace vramscope
