#include "core/formats/trace/times.h"

#include "core/base/median.h"
#include "core/base/text.h"

namespace vramscope::trace {
namespace {

constexpr Duration kHour = 3600 * kSecond;
constexpr Duration kMonth = 30 * 24 * kHour;

class Settler {
public:
    explicit Settler(Trace& trace) : trace_(trace), work_(trace.work) {}

    TimeRange run() {
        dropStrayCalls();
        findCpuRange();
        if (work_.size() > 0) {
            sortWork();
            markMisplacedWork();
            cutOverruns();
        }
        cutLongCalls();
        return hasExtent() ? extent_ : TimeRange();
    }

    std::string describe() const {
        std::vector<std::string> sentences;
        const auto say = [&](std::int64_t count, const char* before, const char* noun, const char* after) {
            if (count > 0) sentences.push_back(before + formatCount(count, noun) + after);
        };
        say(misplaced_, "Moved ", "GPU event",
            " stamped at time 0 or outside the capture to the time of the launch, or else to the start.");
        say(overruns_, "Shortened ", "GPU event", " that ran far past the end of the capture.");
        say(overlaps_, "Found ", "GPU event",
            " running into the next on the same stream, so kernel times add up to more than the busy time.");
        say(strayCalls_, "Left out ", "CPU event", " stamped at time 0 or far outside the capture.");
        say(longCalls_, "Shortened ", "CPU event", " that ran far past the end of the capture.");
        say(trace_.tally.negativeDurations, "Took ", "negative or unreadable duration", " as 0.");
        // With their leading zeros, one fraction in ten would be small.
        if (trace_.tally.longFractions > 500 && trace_.tally.smallFractions == 0)
            sentences.emplace_back(
                "Its fractions of a microsecond seem to lack their leading zeros, as in PyTorch builds of "
                "March 2024, so times may be up to 0.9 µs too high.");
        return joined(sentences, " ");
    }

private:
    bool hasExtent() const { return extent_.start <= extent_.end; }
    void include(TimeRange range) { extent_ = extent_.united(range); }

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
        window_ = extent_;
        const TimeRange near{window_.start - 24 * kHour, window_.end + 24 * kHour};
        if (trace_.capture && near.contains(trace_.capture->start) && near.contains(trace_.capture->end)) {
            window_ = window_.united(*trace_.capture);
            return;
        }
        for (const std::vector<Call>& run : trace_.runs) {
            for (const Call& call : run)
                window_.end = call.end <= extent_.end + kHour ? std::max(window_.end, call.end) : window_.end;
        }
    }

    void sortWork() {
        std::vector<std::pair<Timestamp, std::uint32_t>> keys;
        keys.reserve(work_.size());
        for (std::size_t i = 0; i < work_.size(); ++i) keys.emplace_back(work_[i].row.start, i);
        if (std::is_sorted(keys.begin(), keys.end())) return;
        std::sort(keys.begin(), keys.end());
        BigArray<Work> sorted;
        for (const auto& [start, index] : keys) sorted.append(work_[index]);
        work_ = std::move(sorted);
    }

    void markMisplacedWork() {
        // Time 0 is a real time only in a file that counts from its own start.
        const Timestamp reference = hasExtent() ? window_.start : (work_.end() - 1)->row.start - kHour;
        Work* first = work_.begin();
        if (reference > kMillisecond)
            first = std::find_if(first, work_.end(), [](const Work& work) { return work.row.start > 0; });
        // The bulk of the work is believed, however late, unless its clock is plainly another.
        Duration leastGap = 20 * kMillisecond;
        if (first != work_.end()) {
            const Timestamp middle = first[(work_.end() - first - 1) / 2].row.start;
            if (!hasExtent()) {
                window_ = {middle, middle};
                leastGap = kHour;
            }
            if (middle >= window_.start - kSecond && middle <= window_.end + kHour)
                window_ = window_.united({middle, middle});
        }
        const auto isNear = [&](Duration gap) {
            return gap <= std::max(leastGap, std::min(4 * window_.duration(), kHour));
        };
        Work* begin = std::find_if(first, work_.end(),
                                   [&](const Work& work) { return work.row.start >= window_.start; });
        for (; begin != first && isNear(window_.start - begin[-1].row.start); --begin)
            window_.start = begin[-1].row.start;
        Work* end = begin;
        for (Timestamp reach = window_.end; end != work_.end() && isNear(end->row.start - reach); ++end) {
            window_.end = std::max(window_.end, end->row.start);
            reach =
                std::max({reach, window_.end, end->row.end - end->row.start < kHour ? end->row.end : reach});
        }
        for (Work& work : work_) {
            work.isMisplaced = &work < begin || &work >= end;
            misplaced_ += work.isMisplaced ? 1 : 0;
        }
    }

    Duration slack() const { return std::max(window_.duration(), kMillisecond); }

    void cutOverruns() {
        std::map<std::pair<int, std::int64_t>, Timestamp> nextStarts; // By stream.
        const Timestamp limit = window_.end + slack();
        Timestamp lastEnd = window_.end;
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
            // The last may be a long kernel that nothing waited for.
            if (row.end > (isLast ? limit + 10 * kSecond : std::max(limit, lastEnd))) {
                row.end = isLast ? window_.end : next->second;
                ++overruns_;
            } else if (row.end - kMicrosecond > next->second) { // Times may be rounded to microseconds.
                ++overlaps_;
            }
            next->second = row.start;
            lastEnd = std::max(lastEnd, row.end);
            include({row.start, row.end});
        }
        window_.end = lastEnd;
    }

    void cutLongCalls() {
        const Timestamp limit = window_.end + slack();
        for (std::vector<Call>& run : trace_.runs) {
            Timestamp lastEnd = run.front().start;
            for (Call& call : run) {
                if (call.end > limit) {
                    call.end = window_.end;
                    ++longCalls_;
                }
                lastEnd = std::max(lastEnd, call.end);
            }
            include({lastEnd, lastEnd});
        }
    }

    Trace& trace_;
    BigArray<Work>& work_;
    TimeRange extent_{kNever, -kNever}; // Of the events.
    TimeRange window_;                  // In which events are believed.
    std::int64_t strayCalls_ = 0, longCalls_ = 0, misplaced_ = 0, overruns_ = 0, overlaps_ = 0;
};

} // namespace

TimeRange settleTimes(Trace& trace, Metadata& metadata) {
    Settler settler(trace);
    const TimeRange range = settler.run();
    if (std::string text = settler.describe(); !text.empty())
        metadata.setNoticeText("trace_times", std::move(text));
    return range;
}

} // namespace vramscope::trace
