#pragma once

#include "core/store/recording.h"

namespace vramscope {

/// A small recording that is drawn like this one when all of it is in view. Its events are made up, so it is
/// good for nothing else.
RecordingPtr previewOf(const Recording& recording);

} // namespace vramscope
