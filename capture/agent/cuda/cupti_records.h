// Turns CUPTI's activity records into ours. They come from a buffer for each thread, in any order, so those
// whose order matters wait until all earlier ones have come.
#pragma once

#include <unordered_map>
#include <variant>
#include <vector>

#include "capture/agent/cuda/clock_map.h"
#include "capture/agent/cuda/cupti_api.h"
#include "capture/agent/cuda/graph_replays.h"
#include "capture/agent/runtime/thread_log.h"

namespace vramscope::agent {

class CuptiRecords {
public:
    struct Quirks {
        bool launchesComeLate = false; // As records, and perhaps after their work.
        bool graphIdsAreWrong = false;
    };

    CuptiRecords() = default;
    CuptiRecords(Quirks quirks, ClockMap clock) : quirks_(quirks), clock_(std::move(clock)) {}

    ClockMap& clock() { return clock_; }
    GraphReplays* graphReplays() { return quirks_.graphIdsAreWrong ? &replays_ : nullptr; }

    /// `made` is a time before the record was. Kinds that we did not ask for are ignored.
    void add(ThreadLog& log, const CUpti_Activity& activity, std::int64_t made);
    /// Every record that was made before `time` has been added. Returns the same for what has been sent.
    std::int64_t release(ThreadLog& log, std::int64_t time);

    /// Work without times is counted, unless it merely had not run when the capture ended.
    bool countsUntimedWork = true;

private:
    struct Held {
        std::int64_t time, made;
        std::variant<protocol::GpuWork, protocol::Memory> record;
    };
    enum class Call : std::uint8_t { Other, Launch, GraphLaunch };

    template <class Record>
    void addWork(ThreadLog& log, protocol::GpuWork work, const Record& record, std::string_view name,
                 std::int64_t made);
    template <class Record>
    void addWait(ThreadLog& log, std::optional<protocol::DriverWait::What> what, const Record& record,
                 std::int64_t stream) const;
    void addMemory(const CUpti_ActivityMemory3& record, std::int64_t made);
    void addCall(ThreadLog& log, const CUpti_ActivityAPI& record);
    std::int64_t timeOf(std::uint64_t timestamp) const {
        return clock_(static_cast<std::int64_t>(timestamp));
    }

    Quirks quirks_;
    ClockMap clock_;
    GraphReplays replays_;
    std::vector<Held> held_;
    std::int64_t lastStart_ = 0;
    std::unordered_map<std::uint64_t, Call> calls_; // By kind and id.
    std::uint32_t lastCall_ = 0;
};

} // namespace vramscope::agent
