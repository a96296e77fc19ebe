#pragma once

#include <istream>

#include "core/store/recording.h"

namespace vramscope::vrs {

/// Reads up to the first damage, which becomes a notice. Throws Error, naming `path`, if nothing can be read.
RecordingPtr read(std::istream& input, const std::string& path);

} // namespace vramscope::vrs
