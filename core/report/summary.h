// `vramscope summary`, for programs and for people.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The keys are a public interface: add to them, but never rename or remove one.
std::string summaryJson(const Recording& recording);
/// A folder has one table of collectives for all its ranks, which is more exact than each rank's own.
std::string summaryText(const Recording& recording, std::size_t topRows, bool isInFolder = false);

/// One of a folder's "runs".
std::string runJson(const std::string& path, const Recording& recording);

} // namespace vramscope
