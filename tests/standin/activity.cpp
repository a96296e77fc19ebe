#include "tests/standin/activity.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>

#include "tests/standin/machine.h"

namespace standin {
namespace {

const std::uint64_t kLoadedAt = now();
const std::uint64_t kWallClockLead =
    std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1) - now();

} // namespace

std::uint64_t Activity::timestamp() const {
    return clock_ != nullptr ? clock_() : now() + kWallClockLead;
}

void Activity::setClock(CUpti_TimestampCallbackFunc clock) {
    clock_ = clock;
    clockThen_ = clock();
    clockSetAt_ = now();
}

bool Activity::hasRoomForTimes(int device) {
    constexpr std::int64_t kFirstBuffers = std::int64_t{3} * 3'200'000;
    if (attributes[CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED] != 0) return true;
    if (!devicesWithBuffers_.contains(device) && reserve(device, kFirstBuffers))
        devicesWithBuffers_.insert(device);
    return devicesWithBuffers_.contains(device);
}

void Activity::addBytes(const void* record, std::size_t size, const std::vector<std::size_t>& timeOffsets) {
    // CUDA 13 has a buffer for each thread.
    const int thread = CUPTI_API_VERSION >= 130000 ? static_cast<int>(syscall(SYS_gettid)) : 0;
    auto buffer = buffers_.begin();
    while (buffer != buffers_.end() && buffer->thread != thread) ++buffer;
    if (buffer != buffers_.end() &&
        (buffer->used + size > buffer->size || buffer->records == buffer->maxRecords))
        buffer->isFull = true;
    if (buffer == buffers_.end() || buffer->isFull) {
        buffers_.remove_if(
            [this](Buffer& old) { return old.isFull && old.completeAt <= now() && (deliver(old), true); });
        Buffer fresh{thread};
        if (requestBuffer != nullptr) requestBuffer(&fresh.bytes, &fresh.size, &fresh.maxRecords);
        if (fresh.bytes == nullptr) return;
        buffer = buffers_.insert(buffers_.begin(), std::move(fresh));
    }
    std::uint8_t* place = buffer->bytes + buffer->used;
    std::memcpy(place, record, size);
    buffer->used += size;
    ++buffer->records;
    auto& times = buffer->times.emplace_back();
    for (const std::size_t offset : timeOffsets) {
        times.push_back(reinterpret_cast<std::uint64_t*>(place + offset));
        buffer->completeAt = std::max(buffer->completeAt, *times.back());
    }
}

void Activity::deliver(Buffer& buffer) const {
    static const bool isWrong = std::getenv("STANDIN_WRONG_CLOCK") != nullptr;
    // Of two readings, the second is not slowed by a cold cache.
    timestamp();
    const std::uint64_t ticks = timestamp(), time = now();
    const double rate = static_cast<double>(ticks - clockThen_) / static_cast<double>(time - clockSetAt_);
    for (const auto& times : buffer.times) {
        const bool isTimed = !times.empty() && *times.back() != 0 && *times.back() <= time;
        for (std::uint64_t* stamp : times) {
            const std::uint64_t moment = isWrong ? kLoadedAt + (*stamp - kLoadedAt) / 10 * 9 : *stamp;
            *stamp = !isTimed ? 0
                     : clock_ == nullptr
                         ? moment + kWallClockLead
                         : ticks - static_cast<std::uint64_t>(static_cast<double>(time - moment) * rate);
        }
    }
    completeBuffer(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
}

void Activity::flush(bool isForced) {
    buffers_.remove_if(
        [&](Buffer& buffer) { return (isForced || buffer.completeAt <= now()) && (deliver(buffer), true); });
}

} // namespace standin
