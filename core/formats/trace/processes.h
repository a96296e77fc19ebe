// A trace of several ranks. Their ids and steps repeat, so each must become a recording of its own.
#pragma once

#include "core/formats/registry/importer.h"
#include "core/formats/trace/trace.h"

namespace vramscope::trace {

/// Of every format that gives a Trace.
inline constexpr SourceTraits kTraits{
    .part = SourceTraits::Part::Timeline, .seesEarlierCpuMemory = false, .givesStreamsOfBlocks = false};

struct ProcessTrace {
    std::string name;
    std::optional<std::int64_t> rank, pid;
    Trace trace;
};

/// Reads a Chrome trace from `input`. It is split into ranks if its `pid`s or their names say whose they are,
/// as SGLang's "[TP01] 4711" does.
std::unique_ptr<Draft> readRanks(Input& input, Reading& reading);

/// The strings of all the traces are those of `builder`.
std::unique_ptr<Draft> draftOfProcesses(std::vector<ProcessTrace> processes, RecordingBuilder& builder);

} // namespace vramscope::trace
