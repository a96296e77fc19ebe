// `vramscope summary`, for programs and for people.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// The keys are a public interface: add to them, but never rename or remove one.
std::string summaryJson(const Recording& recording);
std::string summaryText(const Recording& recording, std::size_t topRows);

/// One of a folder's "runs".
std::string runJson(const std::string& path, const Recording& recording);

} // namespace vramscope
