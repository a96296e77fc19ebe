#include "core/formats/trace/times.h"

#include "core/base/median.h"
#include "core/base/notice_codes.h"
#include "core/base/sorting.h"

namespace vramscope::trace {
namespace {

constexpr Duration kHour = 3600 * kSecond;
constexpr Duration kMonth = 30 * 24 * kHour;
/// The profiler's own span is believed if it lies this near the events. Otherwise it is on another clock.
constexpr Duration kNearTheEvents = 24 * kHour;
/// GPU work still belongs to the capture after a gap of this many times the capture's length, or of kLeastGap
/// for a very short one. A GPU runs behind its CPU, but not by much more than it was given to do.
constexpr int kGapInCaptures = 4;
constexpr Duration kLeastGap = 20 * kMillisecond;
/// The last work of a stream may be a long kernel that nothing waited for, so it may overrun by this much
/// more.
constexpr Duration kLongLastKernel = 10 * kSecond;

class Settler {
public:
    explicit Settler(Trace& trace) : trace_(trace), work_(trace.work) {}

    TimeRange run() {
        dropStrayCalls();
        findCpuRange();
        if (work_.size() > 0) {
            markMisplacedWork();
            cutOverruns();
        }
        cutLongCalls();
        return hasExtent() ? extent_ : TimeRange();
    }

    std::vector<Notice> notices() const {
        std::vector<Notice> said;
        const auto say = [&said](NoticeCode code, std::int64_t count) {
            if (count > 0) said.push_back({code, {count}});
        };
        say("trace_work_moved", misplaced_);
        say("trace_work_shortened", overruns_);
        say("trace_work_overlaps", overlaps_);
        say("trace_calls_left_out", strayCalls_);
        say("trace_calls_shortened", longCalls_);
        say("trace_bad_durations", trace_.tally.negativeDurations);
        // With their leading zeros, one fraction in ten would be below 0.1. This many without one is no
        // chance.
        constexpr std::int64_t kEnoughFractions = 500;
        if (trace_.tally.longFractions > kEnoughFractions && trace_.tally.smallFractions == 0)
            said.push_back({"trace_lacks_zeros"});
        return said;
    }

private:
    bool hasExtent() const { return extent_.start <= extent_.end; }
    void include(TimeRange range) { extent_ = extent_.united(range); }

    /// Drops calls that are over a month from the median, or at time 0 in a file that counts from long
    /// before. A few samples of each run are enough for the median.
    void dropStrayCalls() {
        if (trace_.runs.empty()) return;
        std::vector<Timestamp> samples;
        for (const std::vector<Call>& run : trace_.runs) {
            for (std::size_t i = 0; i < run.size(); i += 1 + run.size() / 8) samples.push_back(run[i].start);
        }
        const Timestamp middle = upperMedian(std::move(samples));
        const TimeRange plausible{middle > kHour ? std::max<Timestamp>(1, middle - kMonth) : middle - kMonth,
                                  middle + kMonth};
        for (std::vector<Call>& run : trace_.runs) {
            if (plausible.contains(run.front().start) && plausible.contains(run.back().start)) continue;
            strayCalls_ += static_cast<std::int64_t>(
                std::erase_if(run, [&](const Call& call) { return !plausible.contains(call.start); }));
        }
        std::erase_if(trace_.runs, [](const std::vector<Call>& run) { return run.empty(); });
    }

    /// The profiler's own span says how long calls can have lasted. Without it, they are believed up to an
    /// hour.
    void findCpuRange() {
        for (const std::vector<Call>& run : trace_.runs) include({run.front().start, run.back().start});
        if (!hasExtent()) return;
        believed_ = extent_;
        const TimeRange near{believed_.start - kNearTheEvents, believed_.end + kNearTheEvents};
        if (trace_.capture && near.contains(trace_.capture->start) && near.contains(trace_.capture->end)) {
            believed_ = believed_.united(*trace_.capture);
            return;
        }
        for (const std::vector<Call>& run : trace_.runs) {
            for (const Call& call : run)
                believed_.end =
                    call.end <= extent_.end + kHour ? std::max(believed_.end, call.end) : believed_.end;
        }
    }

    void markMisplacedWork() {
        // Time 0 is a real time only in a file that counts from its own start.
        const Timestamp reference = hasExtent() ? believed_.start : (work_.end() - 1)->row.start - kHour;
        Work* first = work_.begin();
        if (reference > kMillisecond)
            first = std::find_if(first, work_.end(), [](const Work& work) { return work.row.start > 0; });
        // The bulk of the work is believed, however late, unless its clock is plainly another.
        Duration leastGap = kLeastGap;
        if (first != work_.end()) {
            const Timestamp middle = first[(work_.end() - first - 1) / 2].row.start;
            if (!hasExtent()) {
                believed_ = {middle, middle};
                leastGap = kHour;
            }
            if (middle >= believed_.start - kSecond && middle <= believed_.end + kHour)
                believed_ = believed_.united({middle, middle});
        }
        const auto isNear = [&](Duration gap) {
            return gap <= std::max(leastGap, std::min(kGapInCaptures * believed_.duration(), kHour));
        };
        Work* begin = std::find_if(first, work_.end(),
                                   [&](const Work& work) { return work.row.start >= believed_.start; });
        for (; begin != first && isNear(believed_.start - begin[-1].row.start); --begin)
            believed_.start = begin[-1].row.start;
        Work* end = begin;
        for (Timestamp reach = believed_.end; end != work_.end() && isNear(end->row.start - reach); ++end) {
            believed_.end = std::max(believed_.end, end->row.start);
            reach = std::max(
                {reach, believed_.end, end->row.end - end->row.start < kHour ? end->row.end : reach});
        }
        for (Work& work : work_) {
            work.isMisplaced = &work < begin || &work >= end;
            misplaced_ += work.isMisplaced ? 1 : 0;
        }
    }

    /// How far an event may reach beyond the capture before its end counts as wrong.
    Duration slack() const { return std::max(believed_.duration(), kMillisecond); }

    void cutOverruns() {
        std::map<std::pair<int, std::int64_t>, Timestamp> nextStarts; // By stream.
        const Timestamp limit = believed_.end + slack();
        Timestamp lastEnd = believed_.end;
        for (std::size_t i = work_.size(); i-- > 0;) {
            GpuWork& row = work_[i].row;
            if (work_[i].isMisplaced) { // With a start of 0, the duration may be the time of its end.
                if (row.end - row.start > slack()) {
                    row.end = row.start;
                    ++overruns_;
                }
                continue;
            }
            const auto [next, isLast] = nextStarts.try_emplace({work_[i].device, work_[i].stream}, kNever);
            if (row.end > (isLast ? limit + kLongLastKernel : std::max(limit, lastEnd))) {
                row.end = isLast ? believed_.end : next->second;
                ++overruns_;
            } else if (row.end - kMicrosecond > next->second) { // Times may be rounded to microseconds.
                ++overlaps_;
            }
            next->second = row.start;
            lastEnd = std::max(lastEnd, row.end);
            include({row.start, row.end});
        }
        believed_.end = lastEnd;
    }

    void cutLongCalls() {
        const Timestamp limit = believed_.end + slack();
        for (std::vector<Call>& run : trace_.runs) {
            Timestamp lastEnd = run.front().start;
            for (Call& call : run) {
                if (call.end > limit) {
                    call.end = believed_.end;
                    ++longCalls_;
                }
                lastEnd = std::max(lastEnd, call.end);
            }
            include({lastEnd, lastEnd});
        }
    }

    Trace& trace_;
    BigArray<Work>& work_;
    TimeRange extent_{kNever, -kNever}; // From the first event to the last.
    TimeRange believed_;                // Events outside this range have wrong times.
    std::int64_t strayCalls_ = 0, longCalls_ = 0, misplaced_ = 0, overruns_ = 0, overlaps_ = 0;
};

} // namespace

void sortWork(BigArray<Work>& work) {
    std::vector<std::pair<Timestamp, std::uint32_t>> keys;
    keys.reserve(work.size());
    for (std::size_t i = 0; i < work.size(); ++i) keys.emplace_back(work[i].row.start, i);
    sortNearlySorted(keys, std::less<>());
    // Each cycle of the permutation is followed, so that no second copy is needed.
    for (std::uint32_t first = 0; first < keys.size(); ++first) {
        if (keys[first].second == first) continue;
        const Work displaced = work[first];
        for (std::uint32_t place = first;;) {
            const std::uint32_t from = std::exchange(keys[place].second, place);
            work[place] = from == first ? displaced : work[from];
            if ((place = from) == first) break;
        }
    }
}

TimeRange settleTimes(Trace& trace, Metadata& metadata) {
    Settler settler(trace);
    const TimeRange range = settler.run();
    metadata.setNotice("trace_times", settler.notices());
    return range;
}

} // namespace vramscope::trace
