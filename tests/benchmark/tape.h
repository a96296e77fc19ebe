// A real job's records, to be played again at other times.
#pragma once

#include <span>

#include "capture/host/decode/record_decoder.h"

namespace vramscope::testing {

struct Taped {
    protocol::Record head;
    std::string body;

    protocol::Record record() const { return {head.kind, head.thread, head.time, body}; }
};

/// Attaches to the job, and both decodes and tapes its records for as long as `goesOn` says.
std::vector<Taped> tape(pid_t job, const protocol::Plan& plan, RecordingBuilder& builder,
                        RecordDecoder& decoder, const std::function<bool(std::span<const Taped>)>& goesOn);

/// The records from `first` up to `end`, with the kernels that were launched among them and no others.
std::vector<Taped> cut(std::span<const Taped> tape, std::size_t first, std::size_t end);

/// Sends records through a ring to a decoder, as the agent does.
class Player {
public:
    explicit Player(RecordDecoder& decoder) : decoder_(decoder) {}

    /// It leaves out definitions, which the decoder has from the taping.
    void play(const Taped& taped);
    /// Decodes what has been played. The ring holds about 50,000 records.
    void flush();

    /// What is added to each record's own.
    struct {
        Duration time = 0, cost = 0;
        std::int64_t steps = 0;
        std::uint32_t launches = 0;
    } shift;

private:
    static constexpr std::size_t kRingWords = 1 << 20;

    template <class Payload, class Adjust>
    void write(const Taped& taped, const Adjust& adjust);

    RecordDecoder& decoder_;
    Pages ring_{protocol::Ring::bytesFor(kRingWords)};
    protocol::RingWriter writer_{ring_.data(), kRingWords};
    protocol::RingReader reader_{ring_.data(), kRingWords};
};

/// A line of /proc/self/status, such as "VmRSS:", for people.
std::string ownMemory(std::string_view key);

} // namespace vramscope::testing
