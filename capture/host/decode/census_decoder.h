#pragma once

#include "capture/protocol/records.h"
#include "core/ingest/census_rows.h"
#include "core/ingest/recording_builder.h"

namespace vramscope {

/// Gathers the records of each census, which come long after its moment, and adds its rows.
class CensusDecoder {
public:
    explicit CensusDecoder(RecordingBuilder& builder) : builder_(builder) {}

    // All throw InvalidRow.
    void notePoint(const protocol::CensusPoint& point, Timestamp time);
    void add(const protocol::FoundOwner& owner, std::string_view text);
    void add(const protocol::FoundBlock& block);
    void add(const protocol::Share& share, std::string_view text);
    /// A census whose moment is not in the recording is dropped.
    void add(const protocol::CensusEnd& end);

private:
    RecordingBuilder& builder_;
    std::map<std::uint32_t, std::pair<Census, Moments>> points_; // By serial number.
    std::vector<FoundOwner> owners_;
    std::vector<std::pair<Share, std::string>> shares_;
};

} // namespace vramscope
