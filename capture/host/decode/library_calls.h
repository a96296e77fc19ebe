#pragma once

#include <map>

#include "core/ingest/recording_builder.h"

namespace vramscope {

/// Makes slices of CUDA calls and NVTX ranges. They lie beside the operators, and end no step or phase.
class LibraryCalls {
public:
    explicit LibraryCalls(RecordingBuilder& builder) : builder_(builder) {}

    struct Call {
        Timestamp time;
        ThreadId thread;
        StringId name;
        StackId stack;
    };

    void beginCudaCall(const Call& call);
    void endCudaCall(ThreadId thread, Timestamp time);
    /// A range with no id is on the stack of its thread and domain.
    void beginRange(const Call& call, std::uint32_t domain, std::uint64_t id);
    /// An end with no beginning is ignored, since a capture starts inside ranges.
    void endRange(ThreadId thread, Timestamp time, std::uint32_t domain, std::uint64_t id);
    /// Ends all that is running, because its end will not be seen.
    void interrupt(Timestamp time);

private:
    using Key = std::tuple<ThreadId, std::uint32_t, std::uint64_t>;
    static Key keyOf(ThreadId thread, std::uint32_t domain, std::uint64_t id) {
        return id != 0 ? Key(0, 0, id) : Key(thread, domain, 0);
    }
    SliceId begin(const Call& call, TrackKind track, SliceKind kind);

    RecordingBuilder& builder_;
    std::map<ThreadId, SliceId> cudaCalls_;
    std::map<Key, std::vector<SliceId>> ranges_;
};

} // namespace vramscope
