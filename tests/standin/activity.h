// CUPTI's activity records and buffers, as cupti_activity.h and NVIDIA's release notes describe them.
#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>

#include <list>
#include <map>
#include <mutex>
#include <set>
#include <vector>

namespace standin {

class Activity {
public:
    /// A record is made at the launch, with times of now(). It is complete once its end has passed.
    template <class Record>
    void add(const Record& record, std::initializer_list<const std::uint64_t*> times = {}) {
        std::vector<std::size_t> offsets;
        for (const std::uint64_t* time : times)
            offsets.push_back(reinterpret_cast<const char*>(time) - reinterpret_cast<const char*>(&record));
        addBytes(&record, sizeof record, offsets);
    }
    /// A plain flush withholds every buffer with an incomplete record. A forced one gives those records no
    /// times.
    void flush(bool isForced);

    std::uint64_t timestamp() const;
    void setClock(CUpti_TimestampCallbackFunc clock);
    /// Whether there is room for a kernel's timestamps. Unless they are pinned, its buffers take device
    /// memory.
    bool hasRoomForTimes(int device);

    std::recursive_mutex mutex;
    std::set<CUpti_ActivityKind> kinds;
    CUpti_BuffersCallbackRequestFunc requestBuffer = nullptr;
    CUpti_BuffersCallbackCompleteFunc completeBuffer = nullptr;
    std::map<CUpti_ActivityAttribute, std::size_t> attributes{
        {CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, 250}};

private:
    struct Buffer {
        int thread;
        std::uint8_t* bytes = nullptr;
        std::size_t size = 0, maxRecords = 0, used = 0, records = 0;
        bool isFull = false;
        std::vector<std::vector<std::uint64_t*>> times; // Of each record.
        std::uint64_t completeAt = 0;
    };

    void addBytes(const void* record, std::size_t size, const std::vector<std::size_t>& timeOffsets);
    void deliver(Buffer& buffer) const;

    std::list<Buffer> buffers_; // Newest first.
    CUpti_TimestampCallbackFunc clock_ = nullptr;
    std::uint64_t clockSetAt_ = 0, clockThen_ = 0;
    std::set<int> devicesWithBuffers_;
};

inline Activity& activity = *new Activity;

} // namespace standin
