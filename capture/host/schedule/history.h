// The latest of an agent's records, kept as they came. Older ones are folded into the state that they left
// behind: names, stacks and live blocks. So any stretch of what is kept makes a whole recording.
#pragma once

#include <deque>
#include <set>

#include "capture/host/decode/record_decoder.h"

namespace vramscope {

/// Records are numbered from 0.
using RecordNumber = std::uint64_t;

struct Stretch {
    RecordNumber first = 0, end = 0;
    bool startsWithStep = false;
    bool hasKernels = true;
};

class History {
    struct State {
        State() : decoder(builder) {}
        State(const State& other) : decoder(other.decoder, builder) {}
        RecordingBuilder builder;
        RecordDecoder decoder;
    };
    struct Chunk {
        RecordNumber first = 0;
        std::int64_t eventsBefore = 0;
        std::string bytes;
    };

public:
    /// All that is needed to build a stretch's recording, on any thread.
    class Excerpt {
    public:
        /// Roughly how much memory the excerpt keeps alive.
        std::size_t bytes() const;
        /// Uses the excerpt's records up, so it may be called only once.
        RecordingPtr build();

    private:
        friend History;

        Stretch stretch_;
        std::shared_ptr<State> state_;
        std::vector<std::shared_ptr<const Chunk>> chunks_;
        std::set<RecordNumber> withdrawn_;
    };

    Metadata& metadata() { return state_.builder.metadata(); }
    /// The number of the next record.
    RecordNumber end() const { return end_; }
    void push(const protocol::Record& record);
    /// No recording will show that record.
    void withdraw(RecordNumber record) { withdrawn_.insert(record); }
    void forgetBefore(RecordNumber record);

    /// Where the last so many calls, memory events and kernels begin, or the oldest record if there are
    /// fewer.
    RecordNumber startOfLast(std::int64_t events) const;
    /// The excerpt includes the records after the stretch, because kernels and the names of modules arrive
    /// late.
    Excerpt excerpt(const Stretch& stretch) const;

private:
    template <class Visit>
    static void forEachRecord(const Chunk& chunk, const Visit& visit);

    State state_;
    std::deque<std::shared_ptr<Chunk>> chunks_; // Only the last still changes.
    std::set<RecordNumber> withdrawn_;
    RecordNumber end_ = 0;
    std::int64_t events_ = 0;
};

} // namespace vramscope
