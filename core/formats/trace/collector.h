#pragma once

#include <map>

#include "core/formats/trace/trace.h"

namespace vramscope::trace {

/// Gathers pieces of a trace that were read apart, and gives their threads the numbers of the whole.
class Collector {
public:
    explicit Collector(Trace& whole) : whole_(whole) {}

    /// Uses up the piece, whose strings must already be those of the whole.
    void add(Trace& piece);
    /// About what the whole takes in memory.
    std::uint64_t bytes() const;

private:
    std::uint32_t addThread(const Thread& thread);

    Trace& whole_;
    std::map<std::pair<Label, Label>, std::uint32_t> threadNumbers_;
    std::vector<std::uint32_t> threads_; // Of the current piece.
    std::uint64_t calls_ = 0;
};

} // namespace vramscope::trace
