#pragma once

#include <set>

#include "capture/protocol/records.h"
#include "core/ingest/recording_builder.h"

namespace vramscope {

/// Puts the parts of PyTorch's flight recorder together, and adds the collectives that are new.
class CollectiveDecoder {
public:
    explicit CollectiveDecoder(RecordingBuilder& builder) : builder_(builder) {}

    /// What was called after `now` is left out.
    void add(const protocol::CollectiveLog& part, std::string_view bytes, Timestamp now);

private:
    RecordingBuilder& builder_;
    std::string text_;
    std::map<std::string, std::set<std::int64_t>> finished_; // By group, as of its latest reading.
};

} // namespace vramscope
