// What PyTorch's flight recorder holds on one rank: its process groups and its latest collectives.
#pragma once

#include <map>

#include "core/formats/io/input.h"
#include "core/formats/io/unread.h"
#include "core/ingest/recording_builder.h"

namespace vramscope::flight {

struct Group {
    std::string description, members;
    std::int64_t size = kUnknown, highestRank = 0, completed = kUnknown;
};

struct Frame {
    std::string file, function;
    std::int32_t line;
};

struct Entry {
    std::int64_t number = 0; // It counts the rank's calls on this backend.
    std::string group, name, inputs;
    std::int64_t sequence = kUnknown, bytes = kUnknown;
    std::int64_t calledAt = 0, endedAt = 0; // Unix times. The end is 0 unless it was seen as it came.
    std::int64_t timesOutAt = kNever;       // When gloo raises an error in place of waiting on.
    bool isPointToPoint = false, isFinished = false;
    std::vector<Frame> frames; // Innermost first.
};

struct Dump {
    std::map<std::string, Group> groups; // By name.
    std::vector<Entry> entries;
    std::int64_t entriesLeftOut = 0, callsLeftBehind = 0;
    Unread unread;
};

/// Both give nothing for data of another kind, or that is cut short or damaged.
std::optional<Dump> parseJson(std::string_view text);
std::optional<Dump> parsePickle(Input& input);

/// `origin` is the Unix time at which the recording starts, and `seen` the dump's moment in it.
void addRows(const Dump& dump, std::int64_t origin, Timestamp seen, RecordingBuilder& builder);

} // namespace vramscope::flight
