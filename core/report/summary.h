// `vramscope summary`, for programs and for people.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The keys are a public interface: add to them, but never rename or remove one.
std::string summaryJson(const Recording& recording);
std::string summaryText(const Recording& recording, std::size_t topRows);

/// Gathers `{"runs": [...]}` for a folder, without keeping its recordings in memory.
class FolderSummaryJson {
public:
    void add(const std::string& path, const Recording& recording);
    std::string finish() const;

private:
    std::string runs_;
};

} // namespace vramscope
