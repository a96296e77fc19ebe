#pragma once

#include <memory>

#include "core/formats/trace/trace.h"

namespace vramscope::trace {

/// The events of one piece of a file. Its strings, threads and memory changes are numbered within it.
struct Batch {
    Trace trace;
    std::vector<std::string_view> strings;
};

/// Turns JSON text into a Batch. Each thread needs a decoder of its own.
class EventDecoder {
public:
    /// The JSON parser reads this far beyond the end of its text.
    static constexpr std::size_t kPadding = 64;

    EventDecoder();
    EventDecoder(const EventDecoder&) = delete;
    EventDecoder& operator=(const EventDecoder&) = delete;
    ~EventDecoder();

    /// Takes an array of events. Null if it is not valid JSON. The batch lasts until the next call, and its
    /// strings may point into `json`.
    Batch* decode(std::string_view json);

private:
    class Implementation;
    std::unique_ptr<Implementation> implementation_;
};

} // namespace vramscope::trace
