#include "capture/agent/cuda/cupti_buffers.h"

#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "capture/agent/cuda/raw_buffers.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent::cupti_buffers {
namespace {

constexpr std::int64_t kNever = INT64_MAX;

struct State {
    std::mutex mutex;                                           // Never held while CUPTI may call us.
    std::unordered_map<const std::uint8_t*, std::int64_t> lent; // With the time of its request.
    CuptiRecords records;
    RawBuffers raw;
};
std::atomic<State*> state = nullptr;

/// Reads both clocks a few times and takes the tightest reading, since any one may be interrupted.
ClockMap::Reading readClocks() {
    ClockMap::Reading best{.uncertainty = kNever};
    for (int i = 0; i < 5; ++i) {
        std::uint64_t theirs = 0;
        const std::int64_t before = protocol::now();
        cupti.getTimestamp(&theirs);
        const std::int64_t half = (protocol::now() - before) / 2;
        if (half < best.uncertainty) best = {static_cast<std::int64_t>(theirs), before + half, half};
    }
    return best;
}

void onBufferWanted(std::uint8_t** buffer, std::size_t* size, std::size_t* maxRecords) {
    // Buffers are small, because one unfinished kernel holds back its whole buffer.
    constexpr std::size_t kRecords = 256, kBytes = kRecords * 256;
    *buffer = nullptr;
    *size = 0;
    *maxRecords = kRecords;
    withoutThrowing([&] {
        std::unique_ptr<std::uint8_t, void (*)(void*)> memory(
            static_cast<std::uint8_t*>(std::calloc(1, kBytes)), std::free);
        State* known = state;
        if (!memory || known == nullptr) return;
        const std::lock_guard lock(known->mutex);
        known->lent[memory.get()] = protocol::now();
        *buffer = memory.release();
        *size = kBytes;
    });
}

void onBufferFilled(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t,
                    std::size_t used) {
    State* known = state;
    if (known == nullptr) return;
    std::size_t dropped = 0;
    if (cupti.droppedRecords(context, stream, &dropped) != CUPTI_SUCCESS) dropped = 0;
    const std::lock_guard lock(known->mutex);
    const auto loan = known->lent.extract(buffer);
    if (!loan) return; // Another profiler left this buffer with CUPTI, and still owns it.
    withLog([&](ThreadLog& log) {
        CUpti_Activity* activity = nullptr;
        while (used != 0 && cupti.nextRecord(buffer, used, &activity) == CUPTI_SUCCESS)
            known->records.add(log, *activity, std::min(loan.mapped(), protocol::now()));
        if (dropped != 0) log.countLost(dropped);
        known->raw.keep(buffer, used);
    });
    std::free(buffer);
}

} // namespace

CUptiResult start(CuptiRecords::Quirks quirks) {
    if (state == nullptr) state = new State;
    const ClockMap::Reading first = readClocks();
    usleep(2000);
    const ClockMap clock(first, readClocks());
    {
        const std::lock_guard lock(state.load()->mutex);
        state.load()->records = CuptiRecords(quirks, clock);
    }
    return cupti.registerBuffers(onBufferWanted, onBufferFilled);
}

void onGraphLaunch(CUgraphExec executable, std::uint32_t correlation) {
    State* known = state;
    if (known == nullptr) return;
    std::uint32_t graph = 0;
    if (cupti.getGraphExecId != nullptr && cupti.getGraphExecId(executable, &graph) != CUPTI_SUCCESS)
        graph = 0;
    const std::lock_guard lock(known->mutex);
    if (GraphReplays* replays = known->records.graphReplays()) replays->onLaunch(graph, correlation);
}

void flush(Flush how) {
    State* known = state;
    if (known == nullptr) return;
    const ClockMap::Reading reading = readClocks();
    std::unique_lock lock(known->mutex);
    known->records.clock().add(reading);
    known->records.countsUntimedWork = how != Flush::Last;
    lock.unlock();
    cupti.flush(how == Flush::Finished ? 0 : CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    lock.lock();
    std::int64_t complete = reading.ours;
    for (auto& [buffer, requested] : known->lent) {
        if (how != Flush::Finished && requested < reading.ours) requested = kNever; // CUPTI keeps it empty.
        complete = std::min(complete, requested);
    }
    withLog([&](ThreadLog& log) {
        const std::int64_t sent = known->records.release(log, how == Flush::Finished ? complete : kNever);
        log.write(protocol::GpuProgress{how == Flush::Last ? kNever : std::min(complete, sent)});
    });
}

void abandon() {
    state = nullptr; // Its mutex may be locked.
}

} // namespace vramscope::agent::cupti_buffers
